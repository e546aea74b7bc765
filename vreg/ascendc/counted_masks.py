"""The count-based Compare and Select, whose masks are in the UB: a bit for each element, low bits first."""

from typing import Any

from vreg import Reg
from vreg.ascendc.counted import Walk, element_count, require_apart, walk
from vreg.ascendc.operands import expect
from vreg.ascendc.table import call
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import I8, U8, name, unsigned
from vreg.emit.operands import Local, Scalar
from vreg.emit.pointer import Pointer
from vreg.enums import CMPMODE, SELMODE, HighLowPart, MaskDist, RegTrait
from vreg.faults import KernelError
from vreg.isa.memory.aligned import load_active
from vreg.jit.vector_function import vf
from vreg.native.context import direct
from vreg.native.lower import inline


@direct
def _shape(tensor: Pointer) -> tuple[RegTrait, int]:
    """The registers that the library uses for a tensor's type, and their lanes."""
    trait = RegTrait(2 if tensor.itemsize == 8 else 1)
    return trait, REGISTER_BYTES * trait.value // tensor.itemsize


@direct
def _operand(source: Any, like: Pointer, start: Any, mask: Any) -> Any:
    """A tensor's elements from `start` on, or a scalar, as a register."""
    register = Reg.RegTensor(source.dtype if isinstance(source, Pointer) else like.dtype, _shape(like)[0])
    if not isinstance(source, Pointer):
        Reg.Duplicate(register, source)
    elif len(register.slots) == 2:
        Reg.LoadAlign(register, source + start)
    else:
        load_active(register, source + start, mask)
    return register


@direct
def _bit_tensor(dst: Pointer, lanes: int) -> Pointer:
    """`dst` as the pointer that stores a bit for each of `lanes`."""
    if dst.dtype not in (U8, I8):
        raise KernelError(f"a comparison's bits go to a uint8 or int8 tensor, not {name(dst.dtype)}")
    return dst.ReinterpretCast(unsigned(REGISTER_BYTES // lanes))


@vf
def _compare(dst: Pointer, src0: Pointer, src1: Any, count: int, *, mode: CMPMODE) -> None:
    (trait, lanes), result, stream = _shape(src0), Reg.MaskReg(), Reg.UnalignReg()
    bits = _bit_tensor(dst, lanes)
    for start in range(0, count, lanes):
        mask, _ = Reg.UpdateMask(src0.dtype, count - start, trait)
        Reg.Compare(
            result, _operand(src0, src0, start, mask), _operand(src1, src0, start, mask), mask, mode=mode
        )
        if lanes == REGISTER_BYTES:
            Reg.StoreAlign(bits + (start >> 3), result)
        else:
            bits = Reg.StoreUnAlign(bits, result, stream)
    if lanes != REGISTER_BYTES:
        Reg.StoreUnAlignPost(bits, stream, 0)


@call(cpp="<T, U>(const LocalTensor<U>& dst, src0, src1, cmpMode, count)")
@inline
def Compare(dst: Local, src0: Local, src1: Local, cmpMode: CMPMODE, count: int) -> None:
    """A bit for each comparison. It writes whole registers of bits, with zeros after the first `count`."""
    _compare_all(dst, src0, src1, cmpMode, count)


def _compare_all(dst: Pointer, src0: Pointer, src1: Any, cmpMode: CMPMODE, count: int) -> None:
    lanes, count = _shape(src0)[1], element_count(count)
    require_apart(walk(dst, lanes, count, 1), walk(src0, lanes, count), walk(src1, lanes, count))
    _compare(dst, src0, src1, count, mode=_constant(cmpMode, CMPMODE))


@call(
    aliases=["CompareScalar"],
    cpp="<T, U>(const LocalTensor<U>& dst, src, const vreg::Exactly<T>& scalar, cmpMode, count)",
)
@inline
def Compares(dst: Local, src: Local, scalar: Scalar, cmpMode: CMPMODE, count: int) -> None:
    """Compare, with a scalar."""
    _compare_all(dst, src, scalar, cmpMode, count)


@direct
def _constant(mode: Any, kind: type[Any]) -> Any:
    return expect(mode, kind, "the mode")


@direct
def _choices(bits: Pointer, lanes: int, repeats: bool) -> tuple[Any, ...]:
    """The masks that one load from `bits` gives: two if there are 64 lanes, since it reads 128 bits."""
    loaded = Reg.MaskReg()
    Reg.LoadAlign(loaded, bits, dist=MaskDist.DIST_NORM if lanes == REGISTER_BYTES else MaskDist.DIST_US)
    if lanes > 64:
        return (loaded,)
    low, high = Reg.MaskReg(), Reg.MaskReg()
    Reg.UnPack(low, loaded, part=HighLowPart.LOWEST)
    if repeats:
        return low, low
    Reg.UnPack(high, loaded, part=HighLowPart.HIGHEST)
    return low, high


@vf
def _select(dst: Pointer, bits: Pointer, src0: Pointer, src1: Any, count: int, *, repeats: bool) -> None:
    trait, lanes = _shape(dst)
    result = Reg.RegTensor(dst.dtype, trait)
    for first in range(0, count, max(lanes, 128)):
        for part, choice in enumerate(_choices(bits if repeats else bits + (first >> 3), lanes, repeats)):
            start = first + part * lanes
            if start < count:
                mask, _ = Reg.UpdateMask(dst.dtype, count - start, trait)
                Reg.Select(result, _operand(src0, dst, start, mask), _operand(src1, dst, start, mask), choice)
                Reg.StoreAlign(dst + start, result, mask)


@call(
    cpp=tuple(
        f"<T, U>(dst, const LocalTensor<U>& selMask, src0, {src1}, selMode, count)"
        for src1 in ("src1", "vreg::Exactly<T> src1")
    )
)
@inline
def Select(
    dst: Local, selMask: Local, src0: Local, src1: Local | Scalar, selMode: SELMODE, count: int
) -> None:
    """dst = src0 where the bit is set, else src1, which is a tensor or a scalar.

    With VSEL_CMPMASK_SPR the first register's bits serve for every register.
    """
    repeats = _constant(selMode, SELMODE) is SELMODE.VSEL_CMPMASK_SPR
    lanes, count = _shape(dst)[1], element_count(count)
    require_apart(walk(dst, lanes, count), walk(src0, lanes, count), walk(src1, lanes, count))
    per_load = max(lanes, 128)
    bits = Walk(selMask, 0, lanes // 8) if repeats else walk(selMask, per_load, count, 1)
    require_apart(walk(dst, per_load, count), bits)
    _select(dst, selMask.ReinterpretCast(U8), src0, src1, count, repeats=repeats)
