"""Every family of instructions beside a plain compiled loop that does the same lanes.

    python -m bench.instructions [--worst N] [FAMILY ...]

A figure is the time for one trip of a loop in the UB: the instruction, the loads that feed it and the
store of its result. The plain loop does the same work, and its values are checked against vreg's.
Arrays are 16 KiB, so three of them overflow a 32 KiB L1 cache, for both contenders.
GetSpr is not timed: it reads one word, outside vector functions.
"""

import argparse
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numba
import numpy as np

from bench.families import lanewise, masks, movement
from bench.families.kit import TRIPS, Case
from bench.harness import beside_plain_loop

TARGET = 4.0
ROUNDS, ROUND_SECONDS = 25, 0.0004  # many short rounds, of which some escape interruption


class Row(NamedTuple):
    """Nanoseconds for one trip."""

    family: str
    form: str
    plain: float
    checks_on: float
    checks_off: float

    @property
    def ratio(self) -> float:
        return self.checks_on / self.plain

    def __str__(self) -> str:
        figures = (f"{figure:.1f}" for figure in (*self[2:], self.ratio))
        return f"| {' | '.join((self.family, self.form, *figures))} |"


def cases(families: Sequence[str] = ()) -> list[Case]:
    """`families` are names or shell patterns; none means all."""
    every = sorted((*lanewise.cases(), *movement.cases(), *masks.cases()), key=lambda case: case.family)
    for pattern in families:
        if not any(fnmatchcase(case.family, pattern) for case in every):
            known = ", ".join(dict.fromkeys(case.family for case in every))
            raise ValueError(f"no family matches {pattern!r}; the families are {known}")
    return [case for case in every if any(fnmatchcase(case.family, pattern) for pattern in families or "*")]


def measure(case: Case) -> Row:
    numba.config.SLP_VECTORIZE = 1  # LLVM unrolls a row's short loop; only this pass vectorises the result
    name, contenders = f"{case.family} {case.form}", (case.function, (TRIPS,), case.loop, ())
    times = beside_plain_loop(
        name, *contenders, case.arrays, case.tolerance, rounds=ROUNDS, seconds=ROUND_SECONDS
    )
    return Row(case.family, case.form, *(1e9 * seconds / TRIPS for seconds in times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "families", nargs="*", metavar="FAMILY", help="such as Add or 'Reduce*'; default: all"
    )
    parser.add_argument("--worst", type=int, default=10, metavar="N", help="how many of the slowest to list")
    options = parser.parse_args()
    try:
        chosen = cases(options.families)
    except ValueError as error:
        parser.error(str(error))
    head = (
        "| Family | Form | Plain, ns | Checks on, ns | Checks off, ns | On / plain |\n" + "| --- " * 6 + "|"
    )
    print(head)
    measured = []
    for case in chosen:
        measured.append(measure(case))
        print(measured[-1], flush=True)
    ratios = np.array([row.ratio for row in measured])
    within, median = (ratios <= TARGET).sum(), np.median(ratios)
    print(f"\n{within} of {ratios.size} are within {TARGET:g}x; the median is {median:.1f}x.")
    if len(measured) > options.worst > 0:
        print("The worst:\n", head, *sorted(measured, key=lambda row: -row.ratio)[: options.worst], sep="\n")


if __name__ == "__main__":
    main()
