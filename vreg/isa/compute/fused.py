"""Instructions that do two operations at once. Inactive lanes are zeroed, an accumulator's too."""

from __future__ import annotations

from vreg.dtypes import F16, F32, FLOATS, I64, U64, DType, name
from vreg.emit.costs import ADDITION, DIVIDER, MULTIPLICATION, MULTIPLIER, Cost, by_width
from vreg.emit.lanewise import WITH_SCALAR, ZEROES, ZEROING, deliver, lanewise, operands
from vreg.emit.operands import Scalar
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.table import instruction, names
from vreg.enums import MaskMergeMode, RegLayout
from vreg.faults import KernelError
from vreg.isa.compute.arithmetic import MULTIPLIABLE, real
from vreg.isa.compute.cast import gathered, scattered
from vreg.numerics import maths
from vreg.numerics.formats import narrow, widen
from vreg.numerics.rounding import ROUND

EVEN_OR_ODD = {"layout": [RegLayout.ZERO, RegLayout.ONE]}


def _require_sources(who: str, types: tuple[DType, ...], *sources: RegTensor) -> None:
    given = [source.dtype for source in sources]
    if given[0] not in types or len(set(given)) > 1:
        offered = " or ".join(map(name, types))
        raise KernelError(f"Reg.{who} takes sources of one type, {offered}, not {names(given)}")


@instruction(dtypes=(I64, U64, F16, F32), options=ZEROES, cpp=WITH_SCALAR, cost=Cost(9, 1, MULTIPLIER))
def Axpy(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src * scalar + dst, rounded once."""
    lanewise(real(dst).multiply_add, dst, (src, scalar, dst), mask)


@instruction(dtypes=MULTIPLIABLE, aliases=["Mula"], options=ZEROES, cost=Cost(9, 2, MULTIPLIER))
def MulAddDst(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 * src1 + dst, rounded once."""
    lanewise(real(dst).multiply_add, dst, (src0, src1, dst), mask)


@instruction(dtypes=FLOATS, aliases=["FusedMulDstAdd"], options=ZEROES, cost=Cost(9, 2, MULTIPLIER))
def MulDstAdd(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = dst * src0 + src1, rounded once."""
    lanewise(real(dst).multiply_add, dst, (dst, src0, src1), mask)


@instruction(dtypes=(I64, F16, F32), aliases=["FusedAbsSub"], options=ZEROES, cost=ADDITION)
def AbsSub(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = |src0 - src1|."""
    lanewise(lambda x, y: real(dst).absolute(real(dst).subtract(x, y)), dst, (src0, src1), mask)


@instruction(
    dtypes=(F32,),
    mixed=True,
    aliases=["FusedExpSub"],
    options=ZEROES | EVEN_OR_ODD,
    cpp="<T = DefaultType, U = DefaultType, layout, mode, S, V>(S& dst, V& src0, V& src1, mask)",
    cost=by_width(Cost(18, 4, DIVIDER), Cost(19, 4, DIVIDER)),
)
def ExpSub(
    dst: RegTensor,
    src0: RegTensor,
    src1: RegTensor,
    mask: MaskReg,
    *,
    layout: RegLayout = RegLayout.ZERO,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """e to the power of src0 - src1, in float. Of halves it reads the even (ZERO) or odd (ONE) lanes."""
    _require_sources("ExpSub", (F16, F32), src0, src1)
    place = layout.value * src0.itemsize % 4
    active = mask.read().shifted(place)
    (x, x_shadow), (y, y_shadow) = (gathered(source, active, 4, place) for source in (src0, src1))
    difference = widen(x, src0.dtype) - widen(y, src0.dtype)
    deliver(dst, maths.exp(difference, F32), x_shadow | y_shadow, active, 4)


@instruction(
    dtypes=(F16,),
    mixed=True,
    aliases=["FusedMulsCast"],
    options=EVEN_OR_ODD,
    cpp="<T = DefaultType, U = DefaultType, W, layout, S, V>(S& dst, V& src, W scalar, mask)",
    cost=MULTIPLICATION,
)
def MulsCast(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, layout: RegLayout = RegLayout.ZERO
) -> None:
    """The float src * scalar as a half, ties away from zero, in the even (ZERO) or odd (ONE) lanes."""
    _require_sources("MulsCast", (F32,), src)
    active = mask.read()
    (x, factor), shadow = operands((src, scalar), active)
    product = real(dst).settle(narrow(x * factor, F16, ROUND))
    deliver(dst, *scattered(product, shadow, 4, 2 * layout.value), active, 4)
