"""Arithmetic, lane by lane. Integers wrap and half overflows to infinity, unless CTRL says to saturate."""

from __future__ import annotations

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import BF16, COMPLEX, F16, F32, FLOATS, I8, I32, I64, INTEGERS, SIGNED, U8, name
from vreg.emit.costs import ADDER, ADDITION, LOGIC, MULTIPLICATION, Cost, Form
from vreg.emit.emitter import emitter
from vreg.emit.lanewise import WITH_SCALAR, ZEROES, ZEROES_OR_MERGES, ZEROING, lane_width, lanewise, operands
from vreg.emit.operands import Scalar
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import carry
from vreg.emit.table import instruction
from vreg.enums import MaskMergeMode
from vreg.faults import KernelError
from vreg.numerics.complexes import PARTS, Complex
from vreg.numerics.pairs import split_halves
from vreg.numerics.reals import Real

NUMBERS = INTEGERS + FLOATS
MULTIPLIABLE = tuple(dtype for dtype in NUMBERS if dtype not in (I8, U8))
SCALABLE = tuple(dtype for dtype in MULTIPLIABLE + COMPLEX if dtype != BF16)


def real(register: RegTensor) -> Real:
    """The arithmetic of a register's type, or of its parts if it is complex."""
    return Real(PARTS.get(register.dtype, register.dtype), emitter().ctrl)


def unit(register: RegTensor) -> Real | Complex:
    return Complex(real(register)) if register.dtype in COMPLEX else real(register)


def _sign_cost(form: Form) -> Cost:
    return Cost(7, 2, ADDER) if form.dtype.kind == "i" else Cost(5)


@instruction(dtypes=NUMBERS + COMPLEX, options=ZEROES_OR_MERGES, cost=ADDITION)
def Add(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 + src1."""
    lanewise(unit(dst).add, dst, (src0, src1), mask, mode)


@instruction(dtypes=NUMBERS + COMPLEX, options=ZEROES, cost=ADDITION)
def Sub(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 - src1."""
    lanewise(unit(dst).subtract, dst, (src0, src1), mask)


@instruction(dtypes=MULTIPLIABLE + COMPLEX, options=ZEROES, cost=MULTIPLICATION)
def Mul(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 * src1."""
    lanewise(unit(dst).multiply, dst, (src0, src1), mask)


@instruction(dtypes=NUMBERS, options=ZEROES_OR_MERGES, cost=LOGIC)
def Max(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The larger of src0 and src1. NaN wins, and +0 is above -0."""
    lanewise(real(dst).larger, dst, (src0, src1), mask, mode)


@instruction(dtypes=NUMBERS, options=ZEROES_OR_MERGES, cost=LOGIC)
def Min(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The smaller of src0 and src1. NaN wins, and -0 is below +0."""
    lanewise(real(dst).smaller, dst, (src0, src1), mask, mode)


@instruction(dtypes=NUMBERS + COMPLEX, options=ZEROES, cpp=WITH_SCALAR, cost=ADDITION)
def Adds(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src + scalar."""
    lanewise(unit(dst).add, dst, (src, scalar), mask)


@instruction(dtypes=SCALABLE, options=ZEROES, cpp=WITH_SCALAR, cost=MULTIPLICATION)
def Muls(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src * scalar."""
    lanewise(unit(dst).multiply, dst, (src, scalar), mask)


@instruction(dtypes=NUMBERS, options=ZEROES, cpp=WITH_SCALAR, cost=LOGIC)
def Maxs(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The larger of src and the scalar. NaN wins."""
    lanewise(real(dst).larger, dst, (src, scalar), mask)


@instruction(dtypes=NUMBERS, options=ZEROES, cpp=WITH_SCALAR, cost=LOGIC)
def Mins(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The smaller of src and the scalar. NaN wins."""
    lanewise(real(dst).smaller, dst, (src, scalar), mask)


@instruction(dtypes=(*SIGNED, F16, F32), options=ZEROES, cost=_sign_cost)
def Neg(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """dst = -src. The most negative integer maps to itself."""
    lanewise(real(dst).negate, dst, (src,), mask)


@instruction(dtypes=(I32, I64, F16, F32), options=ZEROES, cost=Cost(5))
def Relu(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """The larger of src and +0. NaN stays NaN."""
    lanewise(real(dst).larger, dst, (src, 0), mask)


@instruction(dtypes=(F16, F32), options=ZEROES, cpp=WITH_SCALAR, cost=MULTIPLICATION)
def LeakyRelu(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """src where it is positive or +0, and src * scalar elsewhere."""
    lanewise(real(dst).leak, dst, (src, scalar), mask)


@instruction(dtypes=(F16, F32), options=ZEROES, cost=MULTIPLICATION)
def Prelu(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """src0 where it is positive or +0, and src0 * src1 elsewhere."""
    lanewise(real(dst).leak, dst, (src0, src1), mask)


@instruction(
    dtypes=(*SIGNED, F16, F32),
    mixed=True,
    options=ZEROES,
    cpp=("", "<T, U, mode, S, V>(S& dst, V& src, mask)"),
    cost=_sign_cost,
)
def Abs(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """dst = |src|. The most negative integer maps to itself.

    A complex32 gives a half and a complex64 a float, packed into the first lanes of dst.
    """
    wanted = real(src).dtype
    if dst.dtype != wanted:
        raise KernelError(f"Reg.Abs of {name(src.dtype)} gives {name(wanted)}, not {name(dst.dtype)}")
    if src.dtype in COMPLEX:
        dst.write(_modulus(src, mask))
    else:
        lanewise(real(dst).absolute, dst, (src,), mask)


def _modulus(src: RegTensor, mask: MaskReg) -> RegisterValue:
    active, width = mask.read(), lane_width(src)
    (z,), shadow = operands([src], active)
    size = Complex(real(src)).absolute(z)
    if len(src.slots) == 2:
        return RegisterValue.zeroed(size, shadow, active, width)
    on = split_halves(active.lanes(width))[0]
    flaws = RegisterValue.zeroed(z, shadow, active, width).shadow
    packed = (size.view(on.dtype) & on).view(U8).take(range(REGISTER_BYTES))
    return RegisterValue(packed, carry(lambda marks: marks[::2], flaws))
