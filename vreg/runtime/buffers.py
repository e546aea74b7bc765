"""The UB's buffers: laying them out, and keeping accesses inside them."""

from vreg.checks import definedness, ub_races
from vreg.native.functions import fill, native, trailing_zeros
from vreg.state.addresses import (
    GENERATIONS,
    INDEX_BITS,
    MARGIN,
    MAX_OWNERS,
    POSITIONS,
    position_of,
    round_up,
    word_for,
)
from vreg.state.codes import Caution, Limit, Problem
from vreg.state.core import (
    ALLOCATED,
    FIXED,
    MAX_BUFFERS,
    MAX_POOLS,
    STACK,
    Buffer,
    Core,
    owner,
    place,
    tensor_of,
)
from vreg.state.findings import complain, fail, warn

CROWDED = 48  # with this many buffers, tensors at fixed addresses get no more of their own


def pointer_to(buffer: Buffer) -> int:
    return word_for(buffer.tag, buffer.start)


def require_aligned(core: Core, word: int, align: int, use: int, site: int) -> None:
    if word & (align - 1) and word >= 0:
        fail(core, Problem.MISALIGNED, place(core, site), use, word, align)


def require_in_ub(core: Core, word: int, start: int, end: int, use: int, site: int) -> None:
    if start < MARGIN or end > core.ub_end:
        fail(core, Problem.OUTSIDE_UB, place(core, site), use, word, start, end)


def require_inside(core: Core, word: int, start: int, end: int, use: int, site: int) -> Buffer:
    """Fault unless [start, end) is in the UB and, with checks on, in the buffer of the pointer `word`."""
    require_in_ub(core, word, start, end, use, site)
    buffer = owner(core, word)
    if core.checks and (start < buffer.start or end > buffer.end):
        complain(core, Problem.OUTSIDE_BUFFER, place(core, site), use, word, start, end)
    return buffer


def bit_of(buffer: Buffer) -> int:
    index = buffer.tag & MAX_OWNERS - 1
    return (index <= MAX_BUFFERS) << (index - 1 & 63)


@native
def cover(core: Core, buffer: Buffer, start: int, end: int) -> None:
    """Give a buffer its range. It takes over the history of those bytes, and shares what is to come."""
    for index in range(1, core.buffer_count + 1):
        other = core.buffers[index]
        if other.start < end and start < other.end:
            ub_races.retire(core, other)
            if other.address != buffer.address:
                buffer.overlaps |= bit_of(other)
                other.overlaps |= bit_of(buffer)
    buffer.start, buffer.end = start, end
    if core.checks:
        ub_races.inherit(core, buffer)


def holds_data(core: Core, buffer: Buffer) -> bool:
    return buffer.kind != STACK and not (buffer.pool and core.pools[buffer.pool % MAX_POOLS].is_reset)


@native
def clear(core: Core, start: int, end: int) -> None:
    """Make undefined the blocks of a range that no buffer holds."""
    while start < end:
        first, stop = start, end
        for index in range(1, core.buffer_count + 1):
            other = core.buffers[index]
            if other.end > first and holds_data(core, other):
                if other.start <= first:
                    start = max(start, round_up(other.end, 32))
                else:
                    stop = min(stop, other.start)
        if start == first:
            fill(core.ub + start, core.poison, round_up(stop - start, 32))
            if core.checks:
                definedness.undefine(core, start, round_up(stop, 32), 0)
            start = stop


@native
def create(core: Core, index: int, start: int, end: int, site: int) -> Buffer:
    """Make a buffer in a free record. It is undefined, except where it overlaps another."""
    buffer = core.buffers[index]
    buffer.tag, buffer.place = core.generation % GENERATIONS << INDEX_BITS | index, site
    buffer.start = buffer.end = buffer.queue = buffer.slot = buffer.pool = buffer.overlaps = 0
    buffer.kind, buffer.stored_start, buffer.user_tag = ALLOCATED, POSITIONS, -1
    clear(core, start, end)
    cover(core, buffer, start, end)
    if index <= MAX_BUFFERS:
        core.buffer_count = max(core.buffer_count, index)
    return buffer


@native
def free_records(core: Core, count: int, site: int) -> int:
    """The index of the first of `count` free records in a row."""
    found = 0
    for index in range(1, MAX_BUFFERS + 1 if count > 0 else 0):
        found = 0 if core.buffers[index].tag else found + 1
        if found == count:
            return index - count + 1
    fail(core, Problem.OVER_LIMIT, site, Limit.BUFFER_COUNT, count + core.buffer_count * (count > 0))


def require_length(core: Core, nbytes: int, site: int) -> None:
    if nbytes < 0:
        fail(core, Problem.OVER_LIMIT, site, Limit.BUFFER_LENGTH, nbytes)
    if not nbytes and core.checks:
        warn(core, Caution.EMPTY_BUFFER, site, 0)


@native
def reserve(core: Core, count: int, size: int, site: int) -> int:
    """Take `count` times `size` bytes from the bottom of the free UB. Returns where they start."""
    start, limit = core.ub_top, core.launch.declared_size if core.checks else core.launch.ub_size
    if start + count * size > MARGIN + limit:
        fail(core, Problem.UB_FULL, site, count, size, start - MARGIN, limit)
    core.ub_top += count * size
    for index in range(1, core.buffer_count + 1):
        stack = core.buffers[index]
        if stack.kind == STACK:
            ub_races.retire(core, stack)
            stack.start = min(core.ub_top, stack.end)
    return start


@native
def lay_out(core: Core, first: int, count: int, start: int, size: int, site: int) -> Buffer:
    """Make `count` buffers end to end. Returns the first."""
    for slot in range(count):
        create(core, first + slot, start + slot * size, start + (slot + 1) * size, site).slot = slot
    return core.buffers[first]


@native
def allocate(core: Core, count: int, nbytes: int, site: int) -> Buffer:
    """TPipe.InitBuffer."""
    require_length(core, nbytes, site)
    size, first = round_up(nbytes, 32), free_records(core, count, site)
    return lay_out(core, first, count, reserve(core, count, size, site), size, site)


@native
def release(core: Core, buffer: Buffer) -> None:
    others = buffer.overlaps
    while others:
        core.buffers[trailing_zeros(others) + 1].overlaps &= ~bit_of(buffer)
        others &= others - 1
    buffer.tag = buffer.queue = buffer.start = buffer.end = buffer.overlaps = buffer.pool = 0
    buffer.kind = ALLOCATED


@native
def release_all(core: Core, keeps_fixed: bool) -> None:
    count, core.buffer_count = core.buffer_count, 0
    for index in range(1, count + 1):
        if keeps_fixed and core.buffers[index].kind == FIXED:
            core.buffer_count = index
        else:
            release(core, core.buffers[index])
    for index in range(MAX_POOLS if core.pools_made else 0):
        core.pools[index].handle = 0
    core.generation += 1
    core.queue_mutexes = core.fill_count = 0
    core.pools_made *= keeps_fixed
    core.ub_top = MARGIN


@native
def borrow_stack(core: Core, site: int) -> int:
    """PopStackBuffer: a pointer to all the UB above the buffers of InitBuffer. It reserves nothing."""
    end = MARGIN + core.launch.declared_size & -32
    if core.ub_top >= end:
        fail(core, Problem.OVER_LIMIT, place(core, site), Limit.STACK_EMPTY, core.ub_top - MARGIN)
    for index in range(1, core.buffer_count + 1):
        if core.buffers[index].kind == STACK:
            return pointer_to(core.buffers[index])
    stack = create(core, free_records(core, 1, site), core.ub_top, end, site)
    stack.kind = STACK
    return pointer_to(stack)


@native
def tensor_at(core: Core, address: int, nbytes: int, site: int) -> int:
    """A tensor at a fixed address. It belongs to the buffer that holds it, if one does.

    Else it gets a buffer, which grows to take in any later such tensor that overlaps it.
    """
    position = MARGIN + address
    start = max(min(position, core.ub_end - 32), MARGIN) & -32
    end = max(min(round_up(position + nbytes, 32), core.ub_end), start + 32)
    found, is_crowded = Buffer(0), core.buffer_count >= CROWDED
    for index in range(1, core.buffer_count + 1):
        other = core.buffers[index]
        if other.start <= start and end <= round_up(other.end, 32) and holds_data(core, other):
            return word_for(other.tag, position)
        meets = other.start < end and start < other.end
        if other.kind == FIXED and (meets or (is_crowded and not found.address)):
            found = other
    if found.address:
        start, end = min(start, found.start), max(end, found.end)
        clear(core, start, end)
        cover(core, found, start, end)
    else:
        found = create(core, free_records(core, 1, site), start, end, site)
        found.kind = FIXED
    return word_for(found.tag, position)


@native
def bytes_left(core: Core, word: int) -> int:
    """From a pointer to the end of its buffer or GM tensor."""
    return max((tensor_of(core, word).size or owner(core, word).end) - position_of(word), 0)


@native
def allocate_one(core: Core, nbytes: int, site: int) -> int:
    return pointer_to(allocate(core, 1, nbytes, site))


@native
def part_of(core: Core, word: int, offset: int, nbytes: int, site: int) -> int:
    """TBuf.Get. `word` is the pointer that InitBuffer gave, if it was called."""
    buffer = owner(core, word)
    if not buffer.tag:
        fail(core, Problem.NO_BUFFER, site)
    if core.checks and buffer.start + offset + nbytes > buffer.end:
        fail(core, Problem.OVER_LIMIT, site, Limit.TENSOR_LENGTH, offset + nbytes)
    return word + offset
