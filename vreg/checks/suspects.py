"""Conflicts with a register load, which are races only if the loaded lanes are used.

A load has no mask, and following every lane of every load would be slow. So a launch first notes each
such conflict as a suspect, and goes on. If it noted any, `vreg.launch.retrial` runs it again. This time
each load taints the bytes that the suspects name, and a use of a tainted lane is the race.

A suspect names its loads by a range of bytes and a range of time, which are the same in both runs.
There are two clocks: the core's ticks for a conflict with another pipe, and a count of barriers and
vector functions for a conflict with a store.

    LoadAlign(a, p)             64 lanes, while a copy is still writing p[32:64]: a suspect
    StoreAlign(q, a, first_32)  the second run finds no tainted lane in use, so there is no race
"""

from vreg.native.functions import atomic, native
from vreg.state.accesses import Access
from vreg.state.addresses import PLACE_MASK
from vreg.state.codes import Problem, Use
from vreg.state.core import MAX_SUSPECTS, Core, Suspect
from vreg.state.findings import complain

BETWEEN_PIPES, IN_FUNCTION = CLOCKS = 0, 1
UNDECIDED = 2  # in place of a clock: the suspect names no load, and only asks for the second run
KEYS = 3  # for each block


def is_retrial(core: Core) -> bool:
    return core.launch.charges.address != 0


def awaits_retrial(core: Core) -> bool:
    return core.launch.suspect_count != 0


def _key(core: Core, clock: int) -> int:
    return KEYS * core.block + clock


def begin(core: Core) -> None:
    """Start a block's clocks, and find its suspects."""
    core.began, core.epoch, core.last_suspect = core.now, 0, Suspect(0)
    if is_retrial(core):
        for clock in CLOCKS:
            low, high = 0, core.launch.charge_count
            while low < high:
                middle = low + high >> 1
                if core.launch.charges[middle].key < _key(core, clock):
                    low = middle + 1
                else:
                    high = middle
            core.next_charge[clock] = low


def _time(core: Core, clock: int) -> int:
    return core.now - core.began if clock == BETWEEN_PIPES else core.epoch


def site_number(core: Core, access: Access) -> int:
    """What stands for a site on any core."""
    return access.address - core.address


@native
def current(core: Core, clock: int, index: int) -> int:
    """In a retrial, the first suspect from `index` on that names loads of this moment; else -1."""
    charges, key, time = core.launch.charges, _key(core, clock), _time(core, clock)
    while charges[core.next_charge[clock]].key == key and charges[core.next_charge[clock]].until < time:
        core.next_charge[clock] += 1
    index = max(index, core.next_charge[clock])
    while charges[index].key == key and charges[index].earliest <= time:
        if charges[index].since <= time:
            return index
        index += 1
    return -1


def are_current(core: Core) -> bool:
    """Whether loads must now be compared with the suspects."""
    return is_retrial(core) and max(current(core, BETWEEN_PIPES, 0), current(core, IN_FUNCTION, 0)) >= 0


def _is_charged(core: Core, clock: int, load: int, start: int, end: int) -> bool:
    index = current(core, clock, 0)
    while index >= 0 and start < end:
        suspect = core.launch.charges[index]
        if suspect.load == load and suspect.start <= start < suspect.end:
            start, index = suspect.end, -1
        index = current(core, clock, index + 1)
    return start >= end


@native
def note(
    core: Core,
    clock: int,
    load: int,
    since: int,
    start: int,
    end: int,
    use: int,
    is_earlier: bool,
    where: int,
) -> bool:
    """Put off the verdict on loads of [start, end) from the time `since` to now. Returns whether it can be.

    They conflict with a write of `use` at the place `where`. `load` is their `site_number`, or 0 for any.
    """
    if is_retrial(core):
        return _is_charged(core, clock, load, start, end)
    last, key, until = core.last_suspect, _key(core, clock), _time(core, clock)
    if last.address and last.key == key and last.since == since and last.until == until:
        is_alike = last.load == load and last.place == where and last.is_earlier == is_earlier
        if is_alike and start <= last.end and last.start <= end:
            last.start, last.end = min(last.start, start), max(last.end, end)
            return True
    index = atomic("add", core.launch, "suspect_count", 1)
    if index >= MAX_SUSPECTS:
        return False
    core.last_suspect = new = core.launch.suspects[index]
    new.key, new.since, new.until, new.load, new.start, new.end = key, since, until, load, start, end
    new.use, new.is_earlier, new.place = use, is_earlier, where
    return True


@native
def check_use(core: Core, tag: int, start: int, end: int, stamp: int) -> None:
    """In a retrial, the vector pipe reads [start, end), and uses all of it."""
    index = current(core, BETWEEN_PIPES, 0)
    while index >= 0:
        suspect = core.launch.charges[index]
        if start < suspect.end and suspect.start < end:
            convict(core, suspect, stamp & PLACE_MASK, Use.V_READ, tag, start, 0)
        index = current(core, BETWEEN_PIPES, index + 1)


def convict(core: Core, suspect: Suspect, load: int, use: int, tag: int, position: int, user: int) -> None:
    """The instruction at the place `user` uses the byte at `position`, which the place `load` loaded."""
    if suspect.load:
        return complain(core, Problem.HAZARD, suspect.place, suspect.use, use, load, tag, position, user)
    start, end = suspect.start, suspect.end
    if suspect.is_earlier:
        return complain(core, Problem.UB_RACE, load, Use.V_READ, suspect.use, suspect.place, tag, start, end)
    complain(core, Problem.UB_RACE, suspect.place, suspect.use, Use.V_READ, load, tag, start, end)
