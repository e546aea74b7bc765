"""Division, roots, exponentials and logarithms: within 1 ulp, and flushing subnormals unless told not to."""

from __future__ import annotations

import math
from typing import Any

from vreg.dtypes import C64, F16, F32, DType, name
from vreg.emit.costs import DIVIDER, MULTIPLICATION, Cost, Costing, Form, by_width
from vreg.emit.lanewise import ZEROING, lanewise
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.table import instruction, names, require_option
from vreg.enums import (
    DivAlgo,
    DivSpecificMode,
    ExpSpecificMode,
    LnSpecificMode,
    Log2SpecificMode,
    Log10SpecificMode,
    LogSpecificMode,
    MaskMergeMode,
    SqrtAlgo,
    SqrtSpecificMode,
)
from vreg.faults import KernelError
from vreg.isa.compute.arithmetic import SCALABLE, real, unit
from vreg.numerics import maths

# The types of the algorithms that not every type has.
ALGORITHM_TYPES: dict[Any, tuple[DType, ...]] = {
    DivAlgo.PRECISION_0ULP_FTZ_TRUE: (F32, C64),
    DivAlgo.PRECISION_0ULP_FTZ_FALSE: (F32,),
    DivAlgo.PRECISION_1ULP_FTZ_FALSE: (F16, F32),
    SqrtAlgo.PRECISION_0ULP_FTZ_FALSE: (F32,),
}
# What precisionMode turns on.
PRECISE = {DivAlgo: DivAlgo.PRECISION_0ULP_FTZ_TRUE, SqrtAlgo: SqrtAlgo.PRECISION_0ULP_FTZ_FALSE}


def _flushes(who: str, mode: Any, dtype: DType) -> bool:
    """Check a MaskMergeMode or a SpecificMode, and say whether it flushes subnormals."""
    if isinstance(mode, MaskMergeMode):
        require_option(who, "mode", mode, [ZEROING])
        return True
    family: Any = type(type(mode)().algo)
    require_option(who, "mrgMode", mode.mrgMode, [ZEROING])
    require_option(who, "algo", mode.algo, list(family))
    chosen = {mode.algo.name: mode.algo}
    if getattr(mode, "precisionMode", False):
        chosen["precisionMode"] = PRECISE[family]
    for option, algo in chosen.items():
        if dtype not in (types := ALGORITHM_TYPES.get(algo, SCALABLE)):
            raise KernelError(f"Reg.{who} has no {name(dtype)} form with {option}; it has {names(types)}")
    return not any(algo.name.endswith("FTZ_FALSE") for algo in chosen.values())


def _logarithm(who: str, base: float, dst: RegTensor, src: RegTensor, mask: MaskReg, mode: Any) -> None:
    ftz = _flushes(who, mode, dst.dtype)
    lanewise(lambda x: real(dst).settle(maths.log(x, dst.dtype, ftz, base)), dst, (src,), mask)


def _division_cost(form: Form) -> Cost:
    latency, interval = (22, 8) if form.dtype.itemsize == 2 else (17, 4)
    return Cost(latency, interval, DIVIDER, emulated=form.dtype.kind in "iu")


def _logarithm_cost(then: Cost | None = None) -> Costing:
    return by_width(Cost(18, 4, DIVIDER, then), Cost(23, 8, DIVIDER, then))


@instruction(dtypes=SCALABLE, cost=_division_cost)
def Div(
    dst: RegTensor,
    src0: RegTensor,
    src1: RegTensor,
    mask: MaskReg,
    *,
    mode: MaskMergeMode | DivSpecificMode = ZEROING,
) -> None:
    """dst = src0 / src1. Integers round toward zero, and a zero divisor gives all ones."""
    ftz = _flushes("Div", mode, dst.dtype)
    lanewise(lambda x, y: unit(dst).divide(x, y, ftz), dst, (src0, src1), mask)


@instruction(dtypes=(F16, F32), cost=_division_cost)
def Sqrt(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | SqrtSpecificMode = ZEROING
) -> None:
    """The square root. A negative number gives NaN, and -0 gives -0."""
    ftz = _flushes("Sqrt", mode, dst.dtype)
    lanewise(lambda x: real(dst).sqrt(x, ftz), dst, (src,), mask)


@instruction(dtypes=(F16, F32), cost=by_width(Cost(16, 4, DIVIDER), Cost(21, 8, DIVIDER)))
def Exp(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | ExpSpecificMode = ZEROING
) -> None:
    """e to the power of src."""
    ftz = _flushes("Exp", mode, dst.dtype)
    lanewise(lambda x: real(dst).settle(maths.exp(x, dst.dtype, ftz)), dst, (src,), mask)


@instruction(dtypes=(F16, F32), cost=_logarithm_cost())
def Ln(
    dst: RegTensor,
    src: RegTensor,
    mask: MaskReg,
    *,
    mode: MaskMergeMode | LnSpecificMode | LogSpecificMode = ZEROING,
) -> None:
    """The natural logarithm."""
    _logarithm("Ln", math.e, dst, src, mask, mode)


@instruction(dtypes=(F16, F32), cost=_logarithm_cost())
def Log(
    dst: RegTensor,
    src: RegTensor,
    mask: MaskReg,
    *,
    mode: MaskMergeMode | LogSpecificMode | LnSpecificMode = ZEROING,
) -> None:
    """The natural logarithm, as Ln."""
    _logarithm("Log", math.e, dst, src, mask, mode)


@instruction(dtypes=(F16, F32), cost=_logarithm_cost(then=MULTIPLICATION))
def Log2(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | Log2SpecificMode = ZEROING
) -> None:
    """The logarithm to base 2."""
    _logarithm("Log2", 2, dst, src, mask, mode)


@instruction(dtypes=(F16, F32), cost=_logarithm_cost(then=MULTIPLICATION))
def Log10(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode | Log10SpecificMode = ZEROING
) -> None:
    """The logarithm to base 10."""
    _logarithm("Log10", 10, dst, src, mask, mode)
