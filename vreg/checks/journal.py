"""The accesses of vector functions whose bytes have not been stamped yet.

Stamps by the byte are needed only when another pipe may not be ordered with a buffer's latest access, which
is rare. Until then each `Touch` waits in the *journal* of its buffer and use, a list in the order of time.
A touch that comes again moves to the end, since its new stamp would replace its old one:

    f(), g(), f()    the journal has g's touch, then f's with its second stamp

A memo brings its own touches. Any other access is *parked* in one of the few that each journal has.

All of a journal is older than the access that waits in the `History` itself. A buffer that overlaps
another has no journal.
"""

from vreg.checks.stamps import stamp_plane, stamp_range
from vreg.native.functions import native
from vreg.state.core import History, Stamps
from vreg.state.memos import PARKED, Touch, Touches


def add(touch: Touch, stamp: int) -> None:
    """No access may be waiting in its history."""
    history, newest = touch.history, Touch(touch.history.journal)
    touch.stamp = history.latest = stamp
    if newest.address != touch.address:
        if touch.newer.address:
            touch.newer.older = touch.older
            if touch.older.address:
                touch.older.newer = touch.newer
        if newest.address:
            newest.newer = touch
        touch.newer, touch.older, history.journal = Touch(0), newest, touch.address


@native
def park(history: History, stamps: Stamps, own: Touches) -> None:
    """Move the rows that wait in a history to its journal, in place of an older access that they cover."""
    start, end, rows, chosen = history.start, history.start + history.length, history.rows, Touch(0)
    for index in range(PARKED):
        touch = own[index]
        if not touch.newer.address and touch.address != history.journal:
            chosen = touch
            break
        if touch.start == start and touch.end <= end and touch.rows <= rows:  # noqa: SIM102
            if touch.rows == 1 or touch.pitch == history.pitch:
                chosen = touch
                break
    if not chosen.address:
        write_out(history, stamps)
        chosen = own[0]
    chosen.history, chosen.start, chosen.end, chosen.rows, chosen.pitch = (
        history,
        start,
        end,
        rows,
        history.pitch,
    )
    history.rows = 0
    add(chosen, history.latest)


@native
def write_out(history: History, stamps: Stamps) -> None:
    """Stamp the bytes of a journal that is not empty, and empty it."""
    touch = Touch(history.journal)
    while touch.older.address:
        touch = touch.older
    while touch.address:
        if touch.plane.address:
            stamp_plane(stamps, touch.plane, touch.start, touch.end, touch.stamp)
        else:
            for row in range(touch.rows):
                stamp_range(
                    stamps, touch.start + row * touch.pitch, touch.end + row * touch.pitch, touch.stamp
                )
        touch = touch.newer
    drop(history)


def drop(history: History) -> None:
    touch, history.journal = Touch(history.journal), 0
    while touch.address:
        touch.newer = Touch(0)
        touch = touch.older
