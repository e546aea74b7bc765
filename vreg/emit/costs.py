"""What a register instruction costs: the `cost=` of its table entry.

Latencies and intervals are those that VfSimulator's authors read from the vendor's simulator; the intervals
agree with the vendor's table of peak rates.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from vreg.dtypes import DType

# Instructions of one unit share its interval on a port. CROSS_LANE exists on port 0 only.
UNITS = 6
SIMPLE, ADDER, MULTIPLIER, PREDICATE, DIVIDER, CROSS_LANE = range(UNITS)
MOST_CYCLES = 1000


@dataclass(frozen=True)
class Cost:
    """latency:  cycles from its issue to its result.
    interval: cycles until its unit takes the next. For integers the adder and the multiplier take 2.
    then:     a second machine instruction that works on the first one's result.
    emulated: whether the vendor implements it as a sequence of unknown length.
    wide:     whether its 64-bit forms are one machine instruction too.
    """

    latency: int
    interval: int = 1
    unit: int = SIMPLE
    then: Cost | None = None
    emulated: bool = False
    wide: bool = False

    def __post_init__(self) -> None:
        if not (0 <= self.latency <= MOST_CYCLES and 0 < self.interval <= MOST_CYCLES):
            raise ValueError(f"a latency is from 0 to {MOST_CYCLES} cycles, and an interval from 1: {self}")
        if self.unit not in range(UNITS):
            raise ValueError(f"there is no unit {self.unit}")


class Form(NamedTuple):
    """The element types of an instruction's source and destination, and the names of its options."""

    dtype: DType
    result: DType
    options: tuple[str, ...]


Costing = Cost | Callable[[Form], Cost]

FREE = Cost(0)  # it runs on the scalar side of the vector unit, beside the vector instructions
LOGIC = Cost(6)
ADDITION = Cost(7, 1, ADDER)
MULTIPLICATION = Cost(8, 1, MULTIPLIER)


def by_width(usual: Cost, of_16_bits: Cost) -> Costing:
    return lambda form: of_16_bits if form.dtype.itemsize == 2 else usual
