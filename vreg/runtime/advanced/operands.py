"""The operands and the scratch of a high-level call."""

from vreg.checks import carrying, definedness, ub_races
from vreg.native.functions import fill, native
from vreg.runtime import buffers, sync
from vreg.state import trace
from vreg.state.addresses import position_of
from vreg.state.codes import Origin, Use, V
from vreg.state.core import Core, owner, stamp
from vreg.state.interrupts import spend

TOO_MANY = 1 << 30  # more than the UB holds of anything; the product of two such numbers does not wrap
PASS = trace.assume("high_level_step", 2, "one step of a high-level call on one register")


def bounded(count: int) -> int:
    return count if 0 <= count < TOO_MANY else TOO_MANY


@native
def claim(core: Core, word: int, length: int, pitch: int, rows: int, align: int, use: int, site: int) -> None:
    """The vector pipe uses `rows` ranges of `length` bytes, `pitch` bytes apart."""
    if length and rows:
        start, length, pitch, rows = position_of(word), bounded(length), bounded(pitch), bounded(rows)
        buffers.require_aligned(core, word, align, use, site)
        buffer = buffers.require_inside(core, word, start, start + pitch * (rows - 1) + length, use, site)
        if pitch <= length:
            length, rows = pitch * (rows - 1) + length, 1
        if core.checks:
            ub_races.touch(core, buffer, use, start, length, pitch, rows, stamp(core, site))


@native
def consume(core: Core, word: int, length: int, site: int) -> None:
    """Fault unless a claimed range is defined."""
    if core.checks and length:
        start = position_of(word)
        definedness.require_defined(core, owner(core, word), Use.V_READ, start, start + length, site)


@native
def charge(core: Core, passes: int, nbytes: int, site: int) -> None:
    """For the profile: the call does `passes` steps on each register of its data."""
    if nbytes:
        trace.work(core, V, site, PASS, passes * (nbytes + 255 >> 8))
        spend(core, 1 + (passes * nbytes >> 8))


@native
def spoil(core: Core, word: int, length: int, kept: int, kept_length: int, site: int) -> None:
    """Overwrite scratch, all but any part that the result at `kept` shares with it."""
    claim(core, word, length, 0, 1, 1, Use.V_WRITE, site)
    start, lead = position_of(word), position_of(kept) - position_of(word)
    for first, last in ((0, min(lead, length)), (max(lead + kept_length, 0), length)):
        if first < last:
            fill(core.ub + start + first, core.poison, last - first)
            carrying.settle(core, word + first, last - first, definedness.origin(Origin.SCRATCH, site))


@native
def spoil_stack(core: Core, length: int, site: int) -> None:
    """Overwrite scratch in the UB above all buffers."""
    if length:
        word = buffers.borrow_stack(core, site)
        spoil(core, word, length, word, 0, site)


@native
def order_pipes(core: Core, first: int, second: int, site: int) -> None:
    """A flag that is set and awaited, as in the calls that use the UB from scalar code."""
    event = 4 * first + second
    number = sync.free_event(core, event, False, site)
    sync.set_flag(core, event, number, site)
    sync.wait_flag(core, event, number, site)
