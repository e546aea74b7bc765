"""Comparing lanes, choosing between them, and filling them."""

from __future__ import annotations

import operator
from typing import Any

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import BOOL, ELEMENTS, F16, F32, FLOATS, I4X2, I8, I16, I32, I64, unsigned
from vreg.emit.costs import ADDITION, CROSS_LANE, LOGIC, Cost
from vreg.emit.lanewise import (
    MERGING,
    ZEROES_OR_MERGES,
    ZEROING,
    broadcast,
    deliver,
    fill,
    lane_width,
    operands,
    selected,
)
from vreg.emit.masks import LaneMask
from vreg.emit.operands import Scalar
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import CLEAN, WORDS, lane_starts
from vreg.emit.table import instruction
from vreg.enums import CMPMODE, HighLowPart, IndexOrder, MaskMergeMode
from vreg.isa.compute.arithmetic import NUMBERS, real
from vreg.native.vec import const
from vreg.numerics.elements import element_bits
from vreg.numerics.formats import narrow, widen

FILLABLE = tuple(dtype for dtype in ELEMENTS if dtype != I4X2)


def _compare(dst: MaskReg, left: RegTensor, right: Any, mask: MaskReg, mode: CMPMODE) -> None:
    active = mask.read()
    lanes, shadow = operands((left, right), active)
    dst.write(LaneMask(real(left).compare(getattr(operator, mode.name.lower()), *lanes), active, shadow))


@instruction(dtypes=NUMBERS, cost=LOGIC)
def Compare(
    dst: MaskReg, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: CMPMODE = CMPMODE.EQ
) -> None:
    """Set the bit of each active lane where the comparison holds. With a NaN only NE does."""
    _compare(dst, src0, src1, mask, mode)


@instruction(dtypes=NUMBERS, aliases=["CompareScalar"], cost=LOGIC)
def Compares(
    dst: MaskReg, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: CMPMODE = CMPMODE.EQ
) -> None:
    """Compare each active lane with a scalar."""
    _compare(dst, src, scalar, mask, mode)


@instruction(cost=LOGIC)
def Select(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 where the mask is set, and src1 elsewhere."""
    active, width = mask.read(), lane_width(dst, src0, src1)
    for target, yes, no in zip(dst.slots, src0.slots, src1.slots, strict=True):
        target.write(selected(active, width, yes.read(), no.read()))


@instruction(dtypes=(BOOL, *NUMBERS), aliases=["Copy"], cost=LOGIC)
def Move(dst: RegTensor, src: RegTensor) -> None:
    """dst = src."""
    lane_width(dst, src)
    for target, source in zip(dst.slots, src.slots, strict=True):
        target.write(source.read())


@Move.overload(dtypes=(BOOL, *NUMBERS), aliases=["Copy"], options={"mode": [MERGING]}, cost=LOGIC)
def _move_masked(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = MERGING) -> None:
    """Copy the active lanes. The others keep their values."""
    active, width = mask.read(), lane_width(dst, src)
    for target, source in zip(dst.slots, src.slots, strict=True):
        target.write(selected(active, width, source.read(), target.read()))


@instruction(dtypes=FILLABLE, cpp="<T = DefaultType, U, S>(S& dst, U scalar)", cost=LOGIC)
def Duplicate(dst: RegTensor, scalar: Scalar) -> None:
    """The scalar in every lane."""
    fill(dst, broadcast(scalar, dst))


@Duplicate.overload(
    dtypes=FILLABLE,
    options=ZEROES_OR_MERGES,
    cpp="<T = DefaultType, mode, U, S>(S& dst, U scalar, mask)",
    cost=LOGIC,
)
def _duplicate_masked(
    dst: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The scalar in the active lanes."""
    deliver(dst, broadcast(scalar, dst), CLEAN, mask.read(), lane_width(dst), mode)


@Duplicate.overload(
    family="Duplicate.reg",
    dtypes=FILLABLE,
    options=ZEROES_OR_MERGES | {"pos": [HighLowPart.LOWEST]},
    cost=Cost(11, 1, CROSS_LANE),
)
def _duplicate_lane(
    dst: RegTensor,
    src: RegTensor,
    mask: MaskReg,
    *,
    pos: HighLowPart = HighLowPart.LOWEST,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """Lane 0 of src, active or not, in the active lanes."""
    active, width = mask.read(), lane_width(dst, src)
    first_words = [0] * WORDS + [WORDS] * WORDS
    for target, source in zip(dst.reg, src.slots, strict=True):
        value = source.read()
        lanes = value.data(unsigned(width)).take([0] * (REGISTER_BYTES // width))
        shadow = value.shadow.map(
            lambda bits: (bits.take(first_words) & (1 << width) - 1) * lane_starts(width)
        )
        deliver(target, lanes, shadow, active, width, mode)


@instruction(
    dtypes=(I8, I16, I32, I64, F16, F32), cpp="<T = DefaultType, order, U, S>(S& dst, U start)", cost=ADDITION
)
def Arange(dst: RegTensor, start: Scalar, *, order: IndexOrder = IndexOrder.INCREASE_ORDER) -> None:
    """start, start + 1, and so on; in decreasing order `start` is in the last lane. Integers always wrap."""
    dtype, first = dst.dtype, element_bits(start, dst.dtype)
    steps = range(REGISTER_BYTES // lane_width(dst))[:: 1 if order is IndexOrder.INCREASE_ORDER else -1]
    if dtype in FLOATS:
        fill(dst, real(dst).settle(narrow(widen(first, dtype) + const(steps, F32), dtype)))
    else:
        fill(dst, first + const(steps, dtype))
