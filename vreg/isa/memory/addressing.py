"""Address registers, which hold an offset that follows the loop counters."""

from __future__ import annotations

from dataclasses import dataclass

from vreg.dtypes import I32, I64
from vreg.emit import access
from vreg.emit.costs import FREE
from vreg.emit.masks import SHADOW_LAYOUT
from vreg.emit.operands import Type, UInt16, UInt32
from vreg.emit.pointer import Pointer
from vreg.emit.registers import Register, new_slots
from vreg.emit.shadow import CLEAN, Shadow, undefined
from vreg.emit.storage import RegisterStorage
from vreg.emit.table import instruction
from vreg.native.values import Dynamic
from vreg.native.vec import IRValue, const


@dataclass
class Offset:
    """In bytes: an offset, and what the innermost loop adds to it."""

    LAYOUT = (Dynamic(I64), Dynamic(I64), *SHADOW_LAYOUT)

    nbytes: IRValue
    step: IRValue
    shadow: Shadow = CLEAN

    @classmethod
    def unwritten(cls, poison: IRValue) -> Offset:
        return cls(const(0, I64), const(0, I64), undefined())

    @classmethod
    def from_fields(cls, fields: tuple[IRValue, ...], shadow: Shadow) -> Offset:
        return cls(fields[0], fields[1], shadow)

    def fields(self) -> tuple[IRValue, ...]:
        return self.nbytes, self.step


@dataclass(frozen=True, init=False, eq=False, repr=False)
class AddrReg(Register):
    """An offset for loads and stores, made by CreateAddrReg."""

    def __init__(self) -> None:
        vars(self).update(slots=new_slots(Offset))

    def displacement(self) -> IRValue:
        return self.read().nbytes


def displaced(pointer: Pointer, areg: AddrReg) -> Pointer:
    offset: Offset = areg.read()
    access.use(offset.shadow, must_be_defined=True)
    return pointer.moved(offset.nbytes, 1)


def _made(dtype: Type, *terms: IRValue) -> AddrReg:
    """The sum has 32 bits, so a negative stride that was passed as uint32 still steps backward."""
    total = sum(
        (index * stride for index, stride in zip(terms[::2], terms[1::2], strict=True)), const(0, I64)
    )
    offset = Offset((total * dtype.itemsize).astype(I32).astype(I64), terms[-1] * dtype.itemsize)
    return AddrReg.of(RegisterStorage.new(Offset, offset))


@instruction(cost=FREE)
def CreateAddrReg(dtype: Type, index0: UInt16, stride0: UInt32) -> AddrReg:
    """An offset of index0 * stride0 elements."""
    return _made(dtype, index0, stride0)


@CreateAddrReg.overload(cost=FREE)
def _two_loops(dtype: Type, index0: UInt16, stride0: UInt32, index1: UInt16, stride1: UInt32) -> AddrReg:
    """The sum over two loops, outermost first."""
    return _made(dtype, index0, stride0, index1, stride1)


@CreateAddrReg.overload(cost=FREE)
def _three_loops(
    dtype: Type,
    index0: UInt16,
    stride0: UInt32,
    index1: UInt16,
    stride1: UInt32,
    index2: UInt16,
    stride2: UInt32,
) -> AddrReg:
    """The sum over three loops."""
    return _made(dtype, index0, stride0, index1, stride1, index2, stride2)


@CreateAddrReg.overload(cost=FREE)
def _four_loops(
    dtype: Type,
    index0: UInt16,
    stride0: UInt32,
    index1: UInt16,
    stride1: UInt32,
    index2: UInt16,
    stride2: UInt32,
    index3: UInt16,
    stride3: UInt32,
) -> AddrReg:
    """The sum over four loops."""
    return _made(dtype, index0, stride0, index1, stride1, index2, stride2, index3, stride3)
