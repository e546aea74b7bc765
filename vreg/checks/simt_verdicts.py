"""Whether a SIMT access that meets a rival is a race (`vreg.checks.simt_races`), and whether it is defined.

While all stores to an element have one value, a thread that has made one of them reads that value in any
order. So its read is no race.
"""

from __future__ import annotations

from vreg.checks import bits, definedness, simt_shadow, workspaces
from vreg.checks.simt_shadow import event_of, has_one_value
from vreg.native.functions import native
from vreg.native.structs import Words
from vreg.state.addresses import PLACE_BITS, PLACE_MASK
from vreg.state.codes import Problem, Use
from vreg.state.core import Core, owner, place
from vreg.state.findings import complain
from vreg.state.simt import (
    EVENT_SHIFT,
    KIND_BITS,
    LANES,
    MANY,
    OTHERS,
    READS,
    WRITES,
    Kind,
    Shadow,
    Threads,
    Trouble,
    View,
)

THREAD, WHO = MANY - 1, 2 * MANY - 1  # masks of a token
LOOK_AHEAD = 1 << 16  # bytes, for a range that is defined


def since_of(simt: Threads, shadow: Shadow) -> int:
    """No earlier token is a rival."""
    return simt.interval_start if shadow.in_ub else simt.phase_start


def defined_since(simt: Threads, shadow: Shadow) -> int:
    return simt.call_start if shadow.in_ub else simt.launch_start


def is_rival(simt: Threads, token: int, since: int, thread: int) -> bool:
    return token >= since and (
        token < simt.core_start or (token >= simt.interval_start and token & WHO != thread)
    )


@native
def is_published(simt: Threads, token: int, thread: int) -> bool:
    """Whether a fence followed that access, and `thread` has since read a flag."""
    access, until = event_of(simt, token), max(simt.acquired[thread], simt.core_acquired)
    for number in range((token >> EVENT_SHIFT) + 1, until >> EVENT_SHIFT):
        event = simt.events[number]
        if event.block != access.block:
            return False
        if event.kind == Kind.FENCE:
            is_own = event.lanes >> LANES == token & THREAD & -LANES and event.lanes >> (token & 31) & 1 != 0
            if is_own or event.interval > access.interval:
                return True
    return False


def keeps_value(simt: Threads, view: View, mine: int, offset: int, size: int) -> bool:
    old, new, changes = view.host + offset, simt.values + (mine & 31) * size, 0
    for at in range(size):
        changes |= old[at] ^ new[at]
    return changes == 0


def has_stored(simt: Threads, shadow: Shadow, index: int, thread: int) -> bool:
    """Whether a store to an element that has a rival is known to come before what `thread` does now."""
    first = Words(shadow.planes[WRITES])[index]
    last = Words(shadow.planes[WRITES + OTHERS])[index] if first & MANY else first
    if not (is_rival(simt, first & ~MANY, 0, thread) and is_rival(simt, last & ~MANY, 0, thread)):
        return True
    return simt_shadow.is_sharer(simt, shadow, index, thread)


def is_harmless(simt: Threads, view: View, token: int, mine: int, offset: int, size: int) -> bool:
    earlier, later = event_of(simt, token), event_of(simt, mine)
    if earlier.kind & 3 == WRITES and later.kind & 3 == WRITES:
        if (earlier.stamp ^ later.stamp) & PLACE_MASK == 0:
            return True
        if keeps_value(simt, view, mine, offset, size):
            return True
    elif Kind.FLAG in (earlier.kind, later.kind) and Kind.READ not in (earlier.kind, later.kind):
        return True
    return is_published(simt, token, mine & THREAD)


@native
def judge(core: Core, view: View, plane: int, index: int, mine: int, offset: int, size: int) -> None:
    """The access with the token `mine`, at `offset`, has met a rival."""
    simt, shadow, thread = core.launch.simt, view.shadow, mine & THREAD
    is_read = event_of(simt, mine).kind & 3 == READS
    if (is_read or plane == READS) and has_one_value(simt, shadow, index, since_of(simt, shadow)):
        if is_read and has_stored(simt, shadow, index, thread):
            return
        if not is_read and keeps_value(simt, view, mine, offset, size):
            return
    for turn in range(1 + (Words(shadow.planes[plane])[index] & MANY != 0)):
        token = Words(shadow.planes[plane + OTHERS * turn])[index] & ~MANY
        if is_rival(simt, token, 0, thread) and not is_harmless(simt, view, token, mine, offset, size):
            earlier, later = event_of(simt, token), event_of(simt, mine)
            core.simt_thread = thread + 1
            complain(
                core,
                Problem.SIMT,
                later.stamp & PLACE_MASK,
                Trouble.RACE,
                later.kind << KIND_BITS | earlier.kind,
                (earlier.block << 11 | token & THREAD) << PLACE_BITS | earlier.stamp & PLACE_MASK,
                view.origin,
                offset,
                size,
            )


@native
def require_defined(core: Core, view: View, offset: int, size: int, site: int, thread: int) -> None:
    """For bytes that no thread wrote. What is learned here saves the next reads this call."""
    start = view.shadow.start + view.lead
    end = start + min(offset + LOOK_AHEAD, view.size)
    core.simt_thread = thread + 1
    if view.shadow.in_ub:
        buffer, at = owner(core, view.origin), start + offset
        definedness.require_defined(core, buffer, Use.V_READ, at, at + size, site)
        stop = bits.first_set(core.undefined, at, end) - start
    else:
        stop = workspaces.defined_until(core, start + offset, end) - start
        if stop < offset + size:
            why = workspaces.gap_at(core, start + stop, end, site)[1]
            complain(core, Problem.UNDEFINED_IN_GM, place(core, site), Use.V_READ, start + stop, why)
    stop = max(stop, offset + size)  # the user may have allowed the fault
    if offset <= view.known_end and stop >= view.known_start:
        offset, stop = min(offset, view.known_start), max(stop, view.known_end)
    view.known_start, view.known_end = offset, stop
