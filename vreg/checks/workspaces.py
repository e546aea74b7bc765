"""Undefined bytes that a copy takes to a workspace, where they do no harm until they are read and used.

They are spans in `LaunchState.settled`, stamped with the copy's place, or with 0 once they are written again.
All cores share them at once: a read that is not ordered with such a write is a race in any case.
Bytes that a SIMT thread has written count as defined.
"""

from vreg.checks import bits, gm, simt_shadow, spans
from vreg.checks.definedness import origin
from vreg.native.functions import atomic, native
from vreg.state.codes import Origin, Use
from vreg.state.core import MUST_BE_WRITTEN, PADDED, STARTS_UNDEFINED, Core, TensorState

UNDEFINED = Use.DIRTY  # a use under which `LaunchState.settled` keeps nothing else


def is_workspace(tensor: TensorState) -> bool:
    """A program's device memory is none: it outlives the launch, and may be a result."""
    return tensor.flags & (STARTS_UNDEFINED | MUST_BE_WRITTEN | PADDED) == STARTS_UNDEFINED


def lock(core: Core) -> None:
    while atomic("xchg", core.launch, "undefined_lock", 1):
        pass


def unlock(core: Core) -> None:
    atomic("xchg", core.launch, "undefined_lock", 0)


@native
def carry(core: Core, first: int, length: int, address: int, site: int) -> None:
    """Note the undefined ones among the UB bytes from `first`, which were copied to `address`."""
    end = first + length
    at = bits.first_set(core.undefined, first, end)
    while at < end:
        stop = bits.first_unlike(core.undefined, at, end, bits.FULL)
        lock(core)
        core.launch.has_undefined = 1
        why = origin(Origin.THROUGH_WORKSPACE, site)
        spans.insert(core, core.launch.settled, UNDEFINED, address + at - first, address + stop - first, why)
        unlock(core)
        at = bits.first_set(core.undefined, stop, end)


@native
def overwrite(core: Core, start: int, length: int, pitch: int, rows: int) -> None:
    lock(core)
    for row in range(rows):
        first = start + row * pitch
        if spans.find(core.launch.settled, UNDEFINED, first, first + length, 0).address:
            spans.insert(core, core.launch.settled, UNDEFINED, first, first + length, 0)
    unlock(core)


def by_threads_until(core: Core, start: int, end: int, written: bool) -> int:
    if core.launch.simt.shadow_count and start < end:
        return simt_shadow.written_until(core.launch.simt, start, end, written)
    return start if written else end


@native
def defined_until(core: Core, start: int, end: int) -> int:
    """Where the bytes from `start` stop being both written and defined."""
    end = gm.written_until(core, start, end, True)
    while core.launch.has_undefined and start < end:
        lock(core)
        span = spans.find(core.launch.settled, UNDEFINED, start, end, 0)
        at = max(start, span.start) if span.address else end
        unlock(core)
        start = by_threads_until(core, at, end, True)
        if start == at:
            return at
    return end


def gap_at(core: Core, at: int, end: int, site: int) -> tuple[int, int]:
    """The end and the origin of the gap that `defined_until` found, for a copy at `site` that reads it."""
    stop, why = gm.written_until(core, at, end, False), origin(Origin.UNWRITTEN_GM, site)
    if stop == at:
        lock(core)
        span = spans.find(core.launch.settled, UNDEFINED, at, at + 1, 0)
        stop, why = (min(span.end, end), span.stamp) if span.address else (at + 1, why)
        unlock(core)
        stop = max(by_threads_until(core, at, stop, False), at + 1)
    return stop, why
