"""Taking notes while a call of a vector function is checked, for `vreg.checks.vector.memos`.

The checks say here what they read and what they change. Reads become *watched* ranges of the core's memory:

    LoadAlign(a, p)    watches the tag and the ends of p's buffer, and eight words of `Core.undefined`
    StoreAlign(q, ...) watches q's buffer, and marks its bytes in `Memos.written`

A call that warns, that has an allowed fault, or that leaves a verdict to a retrial, is given up.
"""

from vreg.checks import bits
from vreg.native.functions import copy, fill, native
from vreg.native.structs import Bytes, Words, ctype, size_of
from vreg.state.accesses import Access, running
from vreg.state.addresses import TAG_SHIFT, index_of, is_private
from vreg.state.codes import Use
from vreg.state.core import Buffer, Core, PrivateObject
from vreg.state.memos import CHUNK, MAX_RANGES, POOL_BYTES, Call, Memos, Pool, Ranges, Touch

EXTENT_BYTES = 24  # a buffer's tag, start and end
assert [getattr(ctype(Buffer), name).offset for name in ("tag", "start", "end")] == [0, 8, 16]


def memos(core: Core) -> Memos:
    return running(core).memos


def is_on(core: Core) -> bool:
    return memos(core).call.address != 0


def give_up(core: Core) -> None:
    memos(core).has_failed = 1


def take(core: Core, pool: Pool, nbytes: int) -> Bytes:
    """Memory from a pool. If there is too little, the call is given up and the result is null."""
    start = pool.used
    pool.used = min(start + (nbytes + CHUNK - 1 & -CHUNK), POOL_BYTES)
    if pool.used == POOL_BYTES:
        give_up(core)
        return Bytes(0)
    return pool.memory + start


@native
def add_range(core: Core, ranges: Ranges, start: int, end: int) -> bool:
    """Returns whether there was room."""
    bounds, near = ranges.bounds, -1
    for index in range(0, 2 * ranges.count, 2):
        if bounds[index] <= start and end <= bounds[index + 1]:
            return True
        if bounds[index] <= end and start <= bounds[index + 1]:
            near = index
    ranges.has_grown = 1
    if near >= 0:
        bounds[near], bounds[near + 1] = min(bounds[near], start), max(bounds[near + 1], end)
    elif ranges.count < MAX_RANGES:
        bounds[2 * ranges.count], bounds[2 * ranges.count + 1] = start, end
        ranges.count += 1
    else:
        give_up(core)
        return False
    return True


def watch(core: Core, address: int, nbytes: int) -> None:
    if is_on(core):
        add_range(core, memos(core).watched, address, address + nbytes)


def watch_buffer(core: Core, word: int) -> None:
    watch(core, core.buffers[index_of(word)].address, EXTENT_BYTES)


def watch_object(core: Core, word: int) -> None:
    """A C++ pointer is followed. It must lead to a variable."""
    watch(core, core.objects[word >> TAG_SHIFT & 0xFFFF].address, size_of(PrivateObject))
    if not is_private(word):
        give_up(core)


def watch_definedness(core: Core, start: int, end: int) -> None:
    first, last = bits.blocks_of(start, end)
    watch(core, (core.undefined + first).address, 4 * (last - first))


def doubt(load: Access, start: int, end: int) -> None:
    """A load takes bytes of [start, end) that may be undefined, and so may be left out of its record."""
    if start < end:
        load.doubted_start = min(load.doubted_start, start) if load.doubted_end else start
        load.doubted_end = max(load.doubted_end, end)


@native
def note_origin(core: Core, block: int) -> None:
    state = memos(core)
    state.blamed[block] = 1
    state.first_blamed = min(state.first_blamed, block) if state.end_of_blamed else block
    state.end_of_blamed = max(state.end_of_blamed, block + 1)
    watch(core, core.address + CALLER, 8)  # an origin holds its place


CALLER = ctype(Core).caller.offset


@native
def note_touch(core: Core, access: Access, plane: Words, start: int, end: int) -> None:
    """A site's bytes are committed: those of [start, end) that `plane` has, or all if it is null."""
    state = memos(core)
    first, last = bits.blocks_of(start, end)
    while plane.address and not plane[last - 1]:
        last -= 1
    end = min(end, 32 * last)
    if access.use == Use.V_READ:
        watch_definedness(core, start, end)
    if not state.memo.address or state.has_failed:
        return
    if access.use == Use.V_WRITE and add_range(core, state.written_blocks, first, last):
        if plane.address:
            bits.combine(state.written, plane, first, last, True)
        else:
            bits.assign(state.written, start, end, bits.FULL)
    touch = Touch(take(core, state.steps, size_of(Touch)).address)
    kept = Words(take(core, state.data, 4 * (last - first) if plane.address else 0).address)
    if not state.has_failed:
        touch.buffer, touch.history = access.buffer, access.buffer.history[access.use]
        touch.use, touch.site, touch.start, touch.end = access.use, access.site, start, end
        touch.plane, touch.newer, touch.rows = Words(0), Touch(0), 1
        if plane.address:
            copy(kept, plane + first, 4 * (last - first))
            touch.plane = kept + -first


@native
def stop(core: Core) -> None:
    """End the recording, and clear its marks."""
    state = memos(core)
    ranges = state.written_blocks
    for index in range(0, 2 * ranges.count, 2):
        bits.fill_words(state.written, ranges.bounds[index], ranges.bounds[index + 1], 0)
    if state.end_of_blamed:
        fill(state.blamed + state.first_blamed, 0, state.end_of_blamed - state.first_blamed)
    state.call, ranges.count, state.end_of_blamed = Call(0), 0, 0
