"""Tensors that no InitBuffer gives: those at fixed addresses, and the scratch above all buffers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vreg import dtypes
from vreg.ascendc.operands import expect, lacks
from vreg.ascendc.pipes import new_handle
from vreg.ascendc.queues import require_ub
from vreg.ascendc.table import HIDDEN, call
from vreg.dtypes import U32
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Local, Type, UInt32
from vreg.emit.pointer import Pointer
from vreg.enums import TPosition
from vreg.native.context import intrinsic
from vreg.native.python.lower import inline
from vreg.native.structs import Ints
from vreg.native.values import Record
from vreg.runtime import buffers
from vreg.state.codes import Quantity
from vreg.state.core import owner


@call(HIDDEN)
def TensorAt(dtype: Type, position: TPosition, address: UInt32, count: UInt32) -> Local:
    m = emitter()
    require_ub(position)
    return Pointer(
        buffers.tensor_at(m.outside("LocalTensor"), address, count * dtype.itemsize, m.site), dtype
    )


@call(HIDDEN)
def BorrowStack(dtype: Type) -> Local:
    m = emitter()
    return Pointer(buffers.borrow_stack(m.outside("PopStackBuffer"), m.site), dtype)


@call(HIDDEN)
def BytesLeft(tensor: Local) -> int:
    return buffers.bytes_left(emitter().core, tensor.word)


@call(HIDDEN)
def SetUserTag(tensor: Local, tag: int) -> None:
    _buffer_of(tensor).set_field("user_tag", tag)


@call(HIDDEN)
def GetUserTag(tensor: Local) -> int:
    return _buffer_of(tensor).user_tag


def _buffer_of(tensor: Pointer) -> Any:
    return inline(owner)(emitter().core, tensor.word)


def LocalTensor(dtype: Any, position: TPosition, address: int, count: int) -> Pointer:
    """`count` elements from a byte address of the UB. Such tensors may overlap, and share those bytes."""
    return TensorAt(dtype, position, address, count)


def PopStackBuffer(dtype: Any) -> Pointer:
    """All the UB above the buffers of InitBuffer. Nothing is reserved, so later calls give the same bytes."""
    return BorrowStack(dtype)


@dataclass(frozen=True, init=False, repr=False)
class LocalMemAllocator(Record):
    """Gives out tensors end to end from address 0. It does not round their sizes."""

    head: Ints

    def __init__(self) -> None:
        vars(self).update(head=new_handle("LocalMemAllocator"))

    def __repr__(self) -> str:
        return "a LocalMemAllocator"

    @intrinsic
    def GetCurAddr(self) -> int:
        return self.head[0]

    @intrinsic
    def Alloc(self, dtype: Any, count: int, position: TPosition = TPosition.VECCALC) -> Pointer:
        tensor = TensorAt(dtype, expect(position, TPosition, "a position"), self.head[0], count)
        self.head[0] += narrowed(count, U32, Quantity.COUNT) * dtypes.element(dtype).itemsize
        return tensor


@call(HIDDEN)
def TooManyShapes() -> None:
    lacks("more than 63 different ShapeInfos on one core")
