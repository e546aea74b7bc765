"""Accesses to GM that some core has waited for, and that may still race with a core that has not.

`LaunchState.covers` has rows of clocks, each with one for every core's work. Row 0 is what any core has
waited for, and row 1 what all that are not finished have. Row 2 + n is what core n knows in this phase.
After a SyncAll the first two are equal, and nothing is kept. No span is of pipe V, so a clock has in its
place the stamp for scalar reads and atomic operations, which are over sooner than scalar writes.
"""

from __future__ import annotations

from vreg.checks import spans
from vreg.checks.spans import Chunk, allocated
from vreg.native.functions import extern, fill, native
from vreg.native.structs import Array, Ints, Struct, embedded, size_of
from vreg.state.addresses import PLACE_MASK
from vreg.state.codes import USES, Use, V
from vreg.state.core import Core, LaunchState, SpanMap

ANY, EVERY, EACH = range(3)


class Retired(Struct):
    """One core's."""

    latest: Ints = embedded(USES)  # by use, the latest stamp among them
    accesses: SpanMap = embedded()


class RetiredByBlock(Array[Retired]):
    item = Retired


def of(launch: LaunchState, block: int) -> Retired:
    return RetiredByBlock(launch.retired)[block]


def awaited(launch: LaunchState, row: int, block: int, use: int) -> int:
    """The stamp up to which the accesses of `block` are over. Those with no time always are."""
    column = V if use in (Use.S_READ, Use.S_ATOMIC) else use & 3
    return max(launch.covers[row * launch.blocks + block].seen[column], PLACE_MASK)


@native
def keep(core: Core, block: int, use: int, chunk: Chunk) -> None:
    """Take the accesses of a chunk that only some cores have waited for."""
    launch = core.launch
    since, until = awaited(launch, EVERY, block, use), awaited(launch, ANY, block, use)
    for index in range(chunk.count if since < until else 0):
        span = chunk.spans[index]
        if since < span.stamp <= until:
            if not launch.retired:
                launch.retired = allocated(core, extern("calloc", launch.blocks, size_of(Retired)))
            own, at = of(launch, block), span.start
            spans.reserve(core, own.accesses, launch.watched_size)
            own.latest[use] = max(own.latest[use], span.stamp)
            while at < span.end:  # a later access to the same bytes may be here already
                later = spans.find(own.accesses, use, at, span.end, span.stamp)
                stop, following = (later.start, later.end) if later.address else (span.end, span.end)
                if at < stop:
                    spans.insert(core, own.accesses, use, at, stop, span.stamp)
                at = following


@native
def remaining_uses(launch: LaunchState, block: int) -> int:
    """A bit for each use that some core has yet to wait for. If there is none, all is dropped."""
    own, uses = of(launch, block), 0
    for use in range(USES):
        uses |= (own.latest[use] > awaited(launch, EVERY, block, use)) << use
    if not uses:
        spans.discard(spans.detach(own.accesses))
        fill(own.latest, 0, 8 * USES)
    return uses


@native
def discard(launch: LaunchState) -> None:
    for block in range(launch.blocks if launch.retired else 0):
        spans.discard(spans.detach(of(launch, block).accesses))
        extern("free", of(launch, block).accesses.directory)
    extern("free", launch.retired)
    launch.retired = 0


def clear_times(chunk: Chunk, start: int, end: int, until: int) -> None:
    index = spans.first_ending_after(chunk, start)
    while index < chunk.count and chunk.spans[index].start < end:
        if chunk.spans[index].stamp <= until:
            chunk.spans[index].stamp &= PLACE_MASK
        index += 1


@native
def withdraw(core: Core, flags: Ints) -> None:
    """Stores that a poll has seen are over. `flags` has their count, then five numbers for each."""
    launch = core.launch
    for number in range(flags[0]):
        flag = flags + (1 + 5 * number)
        block, use, start, end, until = flag[0], flag[1], flag[2], flag[3], flag[4]
        chunk = Chunk(launch.exports[block])
        while chunk.address:
            if chunk.slot % USES == use:
                clear_times(chunk, start, end, until)
            chunk = Chunk(chunk.next)
        for address in (start, end - 1):
            if launch.retired and of(launch, block).latest[use]:
                chunk = Chunk(of(launch, block).accesses.directory[spans.slot_of(use, address)])
                if chunk.address:
                    clear_times(chunk, start, end, until)
