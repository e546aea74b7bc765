"""Pointers into the UB and into GM."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

from vreg import dtypes
from vreg.dtypes import U64, DType
from vreg.faults import KernelError
from vreg.native.context import compiling, intrinsic
from vreg.native.scalars import integer
from vreg.native.values import Record
from vreg.native.vec import IRValue, where
from vreg.runtime import vector
from vreg.state.addresses import BIAS, MARGIN, MAX_OWNERS, TAG_SHIFT, WILD, position_of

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
class Pointer(Record):
    """A `__ubuf__ T*`, a `LocalTensor` or a `GlobalTensor`. `p + n` and `p[n]` count elements."""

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
        """The word, for a rare path: by calls, which LLVM cannot spread into the loop round them."""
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
        return self.base >> TAG_SHIFT & MAX_OWNERS - 1 == 0

    def __repr__(self) -> str:
        kind = f"a {self.space.value} pointer to {dtypes.name(self.dtype)}"
        if isinstance(self.base, IRValue):
            return kind
        return f"{kind} at {position_of(self.word) - MARGIN * (self.space is Space.UB):#x}"

    def normalized(self) -> Pointer:
        if not self.steps:
            return self
        word = self.word
        near = _within((word & 2 * BIAS - 1) - BIAS, MAX_POSITION)
        return self.replaced(word=where(near, word, word & -2 * BIAS | BIAS | WILD))

    def moved(self, count: Any, unit: int) -> Pointer:
        """`count * unit` bytes further on."""
        start = self.normalized() if len(self.steps) == MAX_STEPS else self
        step = integer(min(max(count, -(2**62)), 2**62) if isinstance(count, int) else count)
        return start.replaced(steps=(*start.steps, (step, unit)))

    def replaced(self, word: IRValue | None = None, **changes: Any) -> Pointer:
        return super().replaced(**changes, **({} if word is None else {"base": word, "steps": ()}))

    @intrinsic
    def __add__(self, count: int | IRValue) -> Pointer:
        return self.moved(count, self.itemsize)

    __radd__ = __getitem__ = __add__

    @intrinsic
    def __sub__(self, other: int | Pointer) -> Any:
        """A pointer moved back, or the number of elements between two pointers into one buffer."""
        if not isinstance(other, Pointer):
            return self + (-other if isinstance(other, int) else -integer(other))
        if (self.dtype, self.space) != (other.dtype, other.space):
            raise KernelError(f"{self} cannot be measured from {other}")
        same = (self.word ^ other.word) >> TAG_SHIFT == 0
        compiling.get().require(same, ValueError, "the two pointers are not into one buffer or tensor")
        return (self.word - other.word).quotient(self.itemsize)

    def _lead(self, other: Any) -> Any:
        return self - require_space(other, self.space, "what a pointer is compared with")

    def __lt__(self, other: Pointer) -> Any:
        return self._lead(other) < 0

    def __le__(self, other: Pointer) -> Any:
        return self._lead(other) <= 0

    def __setitem__(self, index: int, value: Any) -> None:
        raise KernelError("`p[n]` is a pointer, not an element. Write one with p.SetValue(n, value).")

    def __iter__(self) -> Any:
        raise KernelError("a pointer has no length to loop over. Read an element with p.GetValue(n).")

    def __eq__(self, other: object) -> Any:
        return self.word == other.word if isinstance(other, Pointer) else False

    def __ne__(self, other: object) -> Any:
        return self.word != other.word if isinstance(other, Pointer) else True

    def __bool__(self) -> bool:
        raise KernelError("a pointer has no truth value; test `p.is_null` or `p is None`")

    def ReinterpretCast(self, dtype: Any) -> Pointer:
        """The same address, as a pointer to another element type."""
        return self.replaced(dtype=dtypes.element(dtype))

    def GetPhyAddr(self, offset: int = 0) -> Pointer:
        return self + offset

    @intrinsic
    def GetValue(self, index: int) -> Any:
        """Read one element on the scalar pipe."""
        from vreg.emit.scalar_access import read

        return read(compiling.get(), self + index)

    @intrinsic
    def SetValue(self, index: int, value: Any) -> None:
        """Write one element on the scalar pipe."""
        from vreg.emit.scalar_access import write

        write(compiling.get(), self + index, value)


def require_space(pointer: Any, space: Space, what: str) -> Pointer:
    if not isinstance(pointer, Pointer) or pointer.space is not space:
        raise KernelError(f"{what} must be a {space.value} pointer, not {pointer}")
    return pointer
