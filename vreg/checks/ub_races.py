"""Races between pipes over the UB, exact to the byte.

Each buffer knows the latest stamp of each use, so an access that is ordered after all of them costs
five comparisons. Only otherwise are the stamps of its own bytes looked at. Scalar reads are not
recorded: they are over before anything later is issued. A conflict with a register load is only a
suspect: see `vreg.checks.suspects`. Stamps go by address, so buffers that overlap need only tell each
other their latest.
"""

from vreg.checks import journal, suspects
from vreg.checks.bits import FULL, blocks_of, clear_blocks, combine, fill_words, first_set, first_unlike
from vreg.checks.clocks import auto_synced, horizon
from vreg.checks.stamps import end_of_stamp, first_later, stamp_at, stamp_plane, stamp_range
from vreg.native.functions import copy, native, trailing_zeros
from vreg.native.structs import Words
from vreg.state.accesses import running
from vreg.state.addresses import MAX_OWNERS, PLACE_MASK
from vreg.state.codes import Problem, Use, V
from vreg.state.core import SCATTERED, Buffer, Core, History
from vreg.state.findings import complain
from vreg.state.memos import PARKED

READS = (Use.V_READ, Use.MTE3_READ)
WRITES = (Use.S_WRITE, Use.V_WRITE, Use.MTE2_WRITE)

LONG_STREAK = 32


def unordered_uses(core: Core, buffer: Buffer, use: int) -> int:
    """A bit for each use of `buffer` that conflicts with `use` and may not be over."""
    found = 0
    for other in WRITES:
        found |= (buffer.history[other].latest > horizon(core, use, other)) << other
    if use >= Use.S_WRITE:
        for other in READS:
            found |= (buffer.history[other].latest > horizon(core, use, other)) << other
    return found


def is_ordered(core: Core, buffer: Buffer, use: int) -> bool:
    """`not unordered_uses`, for where that is nearly always so."""
    for other in WRITES + READS if use >= Use.S_WRITE else WRITES:
        if other & 3 != use & 3 and buffer.history[other].latest > horizon(core, use, other):
            return False
    return True


@native
def flush(core: Core, buffer: Buffer, use: int) -> None:
    """Write the access that waits in a buffer's history to the stamps of its bytes."""
    history, stamps = buffer.history[use], core.stamps[use]
    if history.journal:
        journal.write_out(history, stamps)
    for row in range(history.rows):
        start = history.start + row * history.pitch
        if history.pitch == SCATTERED:
            stamp_plane(stamps, stamps.waiting, start, start + history.length, history.latest)
        else:
            stamp_range(stamps, start, start + history.length, history.latest)
    history.rows = 0


@native
def last_stamp(core: Core, buffer: Buffer, use: int, position: int) -> int:
    flush(core, buffer, use)
    return stamp_at(core.stamps[use], position)


@native
def check_range(core: Core, buffer: Buffer, use: int, others: int, start: int, end: int, stamp: int) -> None:
    """Fault if one of the uses in `others` touched [start, end) and may not be over."""
    while others:
        other = trailing_zeros(others)
        others &= others - 1
        history, stamps, bound = buffer.history[other], core.stamps[other], horizon(core, use, other)
        if history.rows | history.journal:
            flush(core, buffer, other)
        at = first_later(stamps, start, end, bound)
        if at < end and auto_synced(core, use, other):
            continue
        while at < end:
            earlier, stop = stamp_at(stamps, at), end_of_stamp(stamps, at, end)
            if not _put_off(core, use, stamp, other, earlier, at, stop):
                complain(core, Problem.UB_RACE, stamp & PLACE_MASK, use, other, earlier, buffer.tag, at, stop)
            at = first_later(stamps, stop, end, bound)


def _put_off(core: Core, use: int, stamp: int, other: int, earlier: int, start: int, end: int) -> bool:
    """Make a suspect of a conflict, if one side may be a register load."""
    if use == Use.V_READ:
        since, write, where = earlier & ~PLACE_MASK, other, earlier & PLACE_MASK
    elif other == Use.V_READ:
        since, write, where = horizon(core, use, other) + 1, use, stamp & PLACE_MASK
    else:
        return False
    since -= core.began
    return suspects.note(core, suspects.BETWEEN_PIPES, 0, since, start, end, write, write == other, where)


@native
def are_over(core: Core, buffer: Buffer, use: int, start: int, end: int) -> bool:
    """Whether `check_range` would find nothing."""
    others = unordered_uses(core, buffer, use)
    while others:
        other = trailing_zeros(others)
        others &= others - 1
        flush(core, buffer, other)
        if first_later(core.stamps[other], start, end, horizon(core, use, other)) < end:
            return False
    return True


def make_room(core: Core, buffer: Buffer, use: int) -> None:
    """Take the waiting access out of a buffer's history. Vector functions come again to the same bytes."""
    history = buffer.history[use]
    if use & 3 == V and history.pitch != SCATTERED:
        own = running(core).parked + PARKED * (2 * (buffer.tag & MAX_OWNERS - 1) + (use == Use.V_WRITE))
        journal.park(history, core.stamps[use], own)
    else:
        flush(core, buffer, use)


def _is_next_row(history: History, start: int) -> bool:
    if history.rows == 1:
        return start > history.start + history.length
    return start == history.start + history.rows * history.pitch


def record(
    core: Core, buffer: Buffer, use: int, start: int, length: int, pitch: int, rows: int, stamp: int
) -> None:
    history = buffer.history[use]
    if history.rows:
        old_start = history.start
        old_end = old_start + (history.rows - 1) * history.pitch + history.length
        if rows == 1:
            replaced = start <= old_start and old_end <= start + length
            if not replaced and history.latest == stamp and history.pitch != SCATTERED:
                if history.rows == 1 and start == old_end:
                    start, length, replaced = old_start, length + history.length, True
                elif length == history.length and _is_next_row(history, start):
                    history.pitch = start - old_start if history.rows == 1 else history.pitch
                    history.rows += 1
                    return
        else:
            replaced = start == old_start and pitch == history.pitch
            replaced = replaced and length >= history.length and rows >= history.rows
        if not replaced:
            make_room(core, buffer, use)
    history.start, history.length, history.pitch, history.rows = start, length, pitch, rows
    history.latest = stamp
    if buffer.overlaps:
        share(core, buffer, use)


def record_range(core: Core, buffer: Buffer, use: int, start: int, length: int, stamp: int) -> None:
    """`record` for one range of a buffer that overlaps none. The same range or the next one takes no call."""
    history = buffer.history[use]
    if history.rows == 1 and history.pitch != SCATTERED:
        if history.start == start and history.length <= length:
            history.length, history.latest = length, stamp
            return
        if history.start + history.length == start and history.latest == stamp:
            history.length += length
            return
    _record_apart(core, buffer, use, start, length, stamp)


@native
def _record_apart(core: Core, buffer: Buffer, use: int, start: int, length: int, stamp: int) -> None:
    record(core, buffer, use, start, length, 0, 1, stamp)


@native
def share(core: Core, buffer: Buffer, use: int) -> None:
    """Show a buffer's last access to those that overlap it. None of them ever has an access waiting."""
    flush(core, buffer, use)
    others = buffer.overlaps
    while others:
        core.buffers[trailing_zeros(others) + 1].history[use].latest = buffer.history[use].latest
        others &= others - 1


def record_element(core: Core, buffer: Buffer, start: int, size: int, stamp: int) -> None:
    """A scalar write. Those of a loop gather in one plane, once there are enough to pay for its size."""
    history, waiting = buffer.history[Use.S_WRITE], core.stamps[Use.S_WRITE].waiting
    history.streak = history.streak + 1 if history.latest == stamp else 0
    if history.streak < LONG_STREAK or buffer.overlaps:
        return record(core, buffer, Use.S_WRITE, start, size, 0, 1, stamp)
    if not history.rows or history.pitch != SCATTERED:
        flush(core, buffer, Use.S_WRITE)
        clear_blocks(waiting, buffer.start, buffer.end)
        history.start, history.length = buffer.start, buffer.end - buffer.start
        history.pitch, history.rows = SCATTERED, 1
    waiting[start >> 5] |= (1 << size) - 1 << (start & 31)


def record_plane(
    core: Core, buffer: Buffer, use: int, plane: Words, start: int, end: int, stamp: int
) -> None:
    history, waiting = buffer.history[use], core.stamps[use].waiting
    first, last = blocks_of(start, end)
    if history.rows and history.pitch == SCATTERED:
        old_start, old_end = history.start, history.start + history.length
        old_first, old_last = blocks_of(old_start, old_end)
        if history.latest == stamp:  # one access, in the parts that barriers cut it into
            fill_words(waiting, first, old_first, 0)
            fill_words(waiting, old_last, last, 0)
            combine(waiting, plane, first, last, True)
            history.start = min(start, old_start)
            history.length = max(end, old_end) - history.start
            return
        combine(waiting, plane, max(first, old_first), min(last, old_last), False)  # these need no old stamp
    flush(core, buffer, use)
    copy(waiting + first, plane + first, 4 * (last - first))
    history.start, history.length, history.pitch, history.rows = start, end - start, SCATTERED, 1
    history.latest = stamp


def _is_use(core: Core, use: int) -> bool:
    """Whether a retrial has reached a read of the vector pipe that is no register load, such as a copy."""
    return use == Use.V_READ and not core.open_count and suspects.is_retrial(core)


@native
def touch(
    core: Core, buffer: Buffer, use: int, start: int, length: int, pitch: int, rows: int, stamp: int
) -> None:
    """Check and record an access to `rows` ranges of `length` bytes, `pitch` bytes apart."""
    if pitch == length:
        length, rows = length * rows, 1
    for row in range(rows if _is_use(core, use) else 0):
        suspects.check_use(core, buffer.tag, start + row * pitch, start + row * pitch + length, stamp)
    others = unordered_uses(core, buffer, use)
    if others:
        for row in range(rows):
            check_range(core, buffer, use, others, start + row * pitch, start + row * pitch + length, stamp)
    if use != Use.S_READ:
        record(core, buffer, use, start, length, pitch, rows, stamp)


def touch_range(core: Core, buffer: Buffer, use: int, start: int, length: int, stamp: int) -> None:
    """`touch` for one range of MTE2 or MTE3. It takes no call if it replaces the access that waits."""
    history = buffer.history[use]
    replaces = history.rows == 1 and history.start == start and history.length <= length
    if replaces and not unordered_uses(core, buffer, use) | buffer.overlaps:
        history.length, history.pitch, history.latest = length, 0, stamp
    else:
        touch(core, buffer, use, start, length, 0, 1, stamp)


@native
def touch_plane(core: Core, buffer: Buffer, use: int, plane: Words, start: int, end: int, stamp: int) -> None:
    """Check and record an access to the bytes whose bits are set in `plane` between `start` and `end`."""
    others = unordered_uses(core, buffer, use)
    at = first_set(plane, start, end) if others or _is_use(core, use) else end
    while at < end:
        stop = first_unlike(plane, at, end, FULL)
        if _is_use(core, use):
            suspects.check_use(core, buffer.tag, at, stop, stamp)
        check_range(core, buffer, use, others, at, stop, stamp)
        at = first_set(plane, stop, end)
    record_plane(core, buffer, use, plane, start, end, stamp)
    if buffer.overlaps:
        share(core, buffer, use)


@native
def retire(core: Core, buffer: Buffer) -> None:
    """Leave a buffer's history to whichever buffers take its bytes next."""
    for use in READS + WRITES:
        flush(core, buffer, use)
        core.retired[use] = max(core.retired[use], buffer.history[use].latest)


def inherit(core: Core, buffer: Buffer) -> None:
    for use in READS + WRITES:
        history = buffer.history[use]
        journal.drop(history)
        history.latest = core.retired[use]
        history.rows = 0
