"""Pointers into the UB and into GM."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vreg import dtypes
from vreg.emit import scalar_access
from vreg.emit.address import Address
from vreg.emit.address import Space as Space
from vreg.emit.emitter import emitter
from vreg.enums import CacheMode, CacheRwMode
from vreg.faults import KernelError
from vreg.native.context import compiling, intrinsic
from vreg.native.scalars import integer
from vreg.native.vec import IRValue
from vreg.runtime import buffers
from vreg.state import trace
from vreg.state.addresses import TAG_SHIFT


@dataclass(frozen=True, eq=False, repr=False)
class Pointer(Address):
    """A `__ubuf__ T*`, a `LocalTensor` or a `GlobalTensor`. `p + n` and `p[n]` count elements."""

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
    def GetSize(self) -> int:
        """The elements from here to the end of the buffer or of the GM tensor."""
        return buffers.bytes_left(emitter().core, self.word) >> self.itemsize.bit_length() - 1

    @intrinsic
    def SetL2CacheHint(self, mode: object) -> None:
        """It changes no value. In a profile it holds for this core's later copies of the whole tensor."""
        trace.note_hint(emitter().core, self.word, mode is CacheMode.CACHE_MODE_DISABLE, CacheRwMode.RW.value)

    @intrinsic
    def GetValue(self, index: int) -> Any:
        """Read one element on the scalar pipe."""
        return scalar_access.read(emitter(), self + index)

    @intrinsic
    def SetValue(self, index: int, value: Any) -> None:
        """Write one element on the scalar pipe."""
        scalar_access.write(emitter(), self + index, value)


def require_space(pointer: Any, space: Space, what: str) -> Pointer:
    if not isinstance(pointer, Pointer) or pointer.space is not space:
        raise KernelError(f"{what} must be a {space.value} pointer, not {pointer}")
    return pointer
