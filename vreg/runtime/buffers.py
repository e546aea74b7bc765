"""The UB's buffers: laying them out, and keeping accesses inside them."""

from vreg.checks import definedness, ub_races
from vreg.native.functions import fill, native
from vreg.state.addresses import GENERATIONS, INDEX_BITS, MARGIN, POSITIONS, round_up, word_for
from vreg.state.codes import Limit, Problem
from vreg.state.core import MAX_BUFFERS, Buffer, Core, fail, owner, place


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
        fail(core, Problem.OUTSIDE_BUFFER, place(core, site), use, word, start, end)
    return buffer


@native
def create(core: Core, index: int, start: int, end: int, site: int) -> Buffer:
    """Make an undefined buffer."""
    buffer = core.buffers[index]
    buffer.tag = core.generation % GENERATIONS << INDEX_BITS | index
    buffer.start, buffer.end, buffer.place = start, end, site
    buffer.queue = buffer.slot = 0
    buffer.stored_start = POSITIONS
    fill(core.ub + start, core.poison, round_up(end - start, 32))
    if core.checks:
        definedness.forget(core, buffer)
        ub_races.inherit(core, buffer)
    return buffer


@native
def allocate(core: Core, count: int, nbytes: int, site: int) -> Buffer:
    """InitBuffer: `count` buffers end to end. Returns the first."""
    if nbytes <= 0:
        fail(core, Problem.OVER_LIMIT, site, Limit.BUFFER_LENGTH, nbytes)
    if count <= 0 or count > MAX_BUFFERS - core.buffer_count:
        total = count if count <= 0 else core.buffer_count + count
        fail(core, Problem.OVER_LIMIT, site, Limit.BUFFER_COUNT, total)
    size, first = round_up(nbytes, 32), core.buffer_count + 1
    limit = core.launch.declared_size if core.checks else core.launch.ub_size
    if core.ub_top + count * size > MARGIN + limit:
        fail(core, Problem.UB_FULL, site, count, size, core.ub_top - MARGIN, limit)
    for slot in range(count):
        create(core, first + slot, core.ub_top, core.ub_top + size, site).slot = slot
        core.ub_top += size
    core.buffer_count += count
    return core.buffers[first]


@native
def release_all(core: Core) -> None:
    for index in range(1, core.buffer_count + 1):
        core.buffers[index].tag = core.buffers[index].queue = 0
    core.generation += 1
    core.buffer_count = core.queue_mutexes = core.fill_count = 0
    core.ub_top = MARGIN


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
