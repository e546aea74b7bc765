"""What an access needs of a pointer: its word, and the steps that are yet to be added to it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Self

from vreg import dtypes
from vreg.dtypes import U64, DType
from vreg.native.scalars import integer
from vreg.native.values import Record
from vreg.native.vec import IRValue, where
from vreg.runtime import vector
from vreg.state.addresses import BIAS, GM_TAG, MARGIN, MAX_OWNERS, TAG_SHIFT, WILD, position_of

# A step is at most 2**44 bytes, and a normalised position at most 2**45 bytes, so this
# many steps cannot carry into the tag.
MAX_POSITION = 2**45
MAX_STEPS = 4
SHORT_STEP = 2**29


class Space(Enum):
    UB = "UB"
    GM = "GM"


def _within(value: IRValue, limit: int) -> IRValue:
    return (value + limit).view(U64) < 2 * limit


@dataclass(frozen=True, eq=False, repr=False)
class Address(Record):
    base: Any  # a word
    dtype: DType
    space: Space = Space.UB
    tensors: frozenset[int] = frozenset()  # the kernel's arguments that it may point into
    steps: tuple[tuple[IRValue, int], ...] = ()  # counts and their units, yet to be added to `base`

    @property
    def word(self) -> Any:
        return self._stepped(vector.stepped)

    @property
    def slow_word(self) -> Any:
        """The word, for a rare path: by calls, which LLVM cannot spread into the loop around them."""
        return self._stepped(vector.step)

    def _stepped(self, step: Callable[..., Any]) -> Any:
        word = self.base
        for count, unit in self.steps:
            word = step(word, count, unit)
        return word

    @property
    def quick_word(self) -> IRValue:
        """The word without the care for wild steps. It is right if none of `long_steps` holds."""
        return sum((count * unit for count, unit in self.steps), self.base)

    def long_steps(self) -> list[IRValue]:
        return [~_within(count, SHORT_STEP) for count, _ in self.steps]

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def is_null(self) -> Any:
        """True for a workspace of no bytes."""
        return self.base >> TAG_SHIFT & (GM_TAG if self.space is Space.GM else MAX_OWNERS) - 1 == 0

    def __repr__(self) -> str:
        kind = f"a {self.space.value} pointer to {dtypes.name(self.dtype)}"
        if isinstance(self.base, IRValue):
            return kind
        return f"{kind} at {position_of(self.word) - MARGIN * (self.space is Space.UB):#x}"

    def normalized(self) -> Self:
        if not self.steps:
            return self
        word = self.word
        near = _within((word & 2 * BIAS - 1) - BIAS, MAX_POSITION)
        return self.replaced(word=where(near, word, word & -2 * BIAS | BIAS | WILD))

    def moved(self, count: Any, unit: int) -> Self:
        """`count * unit` bytes further on."""
        start = self.normalized() if len(self.steps) == MAX_STEPS else self
        step = integer(min(max(count, -(2**62)), 2**62) if isinstance(count, int) else count)
        return start.replaced(steps=(*start.steps, (step, unit)))

    def replaced(self, word: IRValue | None = None, **changes: Any) -> Self:
        return super().replaced(**changes, **({} if word is None else {"base": word, "steps": ()}))
