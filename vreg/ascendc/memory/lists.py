"""Reading a list of tensors, which `vreg.jit.tensor_lists` describes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vreg import dtypes
from vreg.ascendc.table import HIDDEN, call
from vreg.dtypes import I64, DType
from vreg.emit.emitter import emitter
from vreg.emit.operands import Type, UInt32
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.faults import OutOfBounds
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.native.scalars import integer
from vreg.native.values import Record

LOW_HALF = 0xFFFFFFFF


def _word(tensors: Pointer, index: Any) -> Any:
    return integer(tensors.ReinterpretCast(I64).GetValue(index))


def _require_below(index: Any, count: Any, message: str) -> None:
    m = emitter()
    m.rarely(index >= count, lambda: m.report(OutOfBounds, message, index, count))


@call(HIDDEN, cpp="(uint64_t* tensors)")
def ListRank(tensors: Pointer) -> int:
    """The first tensor's rank, which the vendor's reader takes for all."""
    return _word(tensors, 1) & LOW_HALF


@call(HIDDEN, cpp="(uint64_t* tensors)")
def ListSize(tensors: Pointer) -> int:
    count: Any = _word(tensors, 1) >> 32 & LOW_HALF

    def from_last_header() -> list[Any]:
        last = (_word(tensors, 0) >> 3) - 1 - vec.maximum(ListRank(tensors), 1)
        return [(_word(tensors, last) >> 32 & LOW_HALF) + 1]

    size: Any = vec.branch(count == 0, from_last_header, lambda: [count], rare=True)[0]
    return size


@call(HIDDEN, cpp="T* <T>(uint64_t* tensors, index)")
def ListData(dtype: Type, tensors: Pointer, index: UInt32) -> Pointer:
    _require_below(index, ListSize(tensors), "there is no tensor {} in a list of {}")
    return Pointer(_word(tensors, (_word(tensors, 0) >> 3) + index), dtype, Space.GM)


@call(HIDDEN, cpp="(uint64_t* tensors, index, axis)")
def ListLength(tensors: Pointer, index: UInt32, axis: UInt32) -> int:
    rank = ListRank(tensors)
    _require_below(axis, rank, "there is no axis {} in a tensor of rank {}")
    return _word(tensors, 2 + index * (rank + 1) + axis)


@dataclass(frozen=True, repr=False)
class TensorDesc(Record):
    """One tensor of a list, from `ListTensorDesc.GetDesc`."""

    tensors: Pointer
    index: Any
    data: Pointer

    def GetDim(self) -> int:
        return ListRank(self.tensors)

    def GetIndex(self) -> int:
        return self.index

    def GetShape(self, axis: int) -> int:
        return ListLength(self.tensors, self.index, axis)

    def GetDataPtr(self) -> Pointer:
        return self.data

    GetDataObj = GetDataPtr


@dataclass(frozen=True, init=False, repr=False)
class ListTensorDesc(Record):
    """The tensors of an argument that was given as a list of arrays."""

    tensors: Pointer

    def __init__(self, data: Pointer) -> None:
        vars(self).update(tensors=require_space(data, Space.GM, "a list of tensors"))

    def GetSize(self) -> int:
        return ListSize(self.tensors)

    def GetDataPtr(self, dtype: DType, index: int) -> Pointer:
        return ListData(dtype, self.tensors, index)

    @intrinsic
    def GetDesc(self, dtype: DType, index: int) -> TensorDesc:
        return TensorDesc(self.tensors, index, ListData(dtypes.element(dtype), self.tensors, index))
