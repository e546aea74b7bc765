"""How compiled code records what a check has found: a fault or a warning, as numbers."""

from __future__ import annotations

from typing import NoReturn

from vreg.native.functions import call_address, extern, native, unreachable
from vreg.state.addresses import PLACE_BITS, PLACE_MASK
from vreg.state.codes import NUMBERED, TWO_PLACES, Caution, Problem
from vreg.state.core import MAX_EXCUSED, MAX_WARNINGS, Core


@native
def fail(
    core: Core,
    problem: int,
    where: int,
    a: int = 0,
    b: int = 0,
    c: int = 0,
    d: int = 0,
    e: int = 0,
    f: int = 0,
) -> NoReturn:
    """Record a fault at the place `where`, and leave compiled code."""
    core.problem, core.problem_place = problem, where
    for index, detail in enumerate((a, b, c, d, e, f)):
        core.details[index] = detail
    extern("_longjmp", core.jump, 1)
    unreachable()


@native
def complain(
    core: Core,
    problem: int,
    where: int,
    a: int = 0,
    b: int = 0,
    c: int = 0,
    d: int = 0,
    e: int = 0,
    f: int = 0,
) -> None:
    """As `fail`, but it returns if the user allows the fault. The caller must then be safe to go on."""
    other = 0  # what else tells one report at a place from another: the other place of a race, or a number
    if TWO_PLACES >> problem & 1:
        other = c
    elif NUMBERED >> problem & 1:
        other = a
    key = (other & PLACE_MASK) << PLACE_BITS | where
    core.complaints += 1
    for index in range(core.excused_count):
        if core.excused[2 * index] == problem and core.excused[2 * index + 1] == key:
            return
    core.problem, core.problem_place = problem, where
    for index, detail in enumerate((a, b, c, d, e, f)):
        core.details[index] = detail
    if not call_address(core.launch.judge, core, core.launch.owner):
        fail(core, problem, where, a, b, c, d, e, f)
    core.problem = Problem.NONE
    last = 2 * min(core.excused_count, MAX_EXCUSED - 1)
    core.excused[last], core.excused[last + 1] = problem, key
    core.excused_count = min(core.excused_count + 1, MAX_EXCUSED)


assert max(Caution) < 1 << 64 - 2 * PLACE_BITS


@native
def warn(core: Core, kind: int, place: int, other_place: int) -> None:
    """Record a `Caution` at `place`, once for each pair of places, and go on."""
    warning = (kind << PLACE_BITS | other_place) << PLACE_BITS | place
    for index in range(core.warning_count):
        if core.warnings[index] == warning:
            return
    if core.warning_count < MAX_WARNINGS:
        core.warnings[core.warning_count] = warning
        core.warning_count += 1


def misuse(core: Core, rule: int, site: int, a: int = 0, b: int = 0, c: int = 0) -> NoReturn:
    fail(core, Problem.SYNC, site, rule, a, b, c)
