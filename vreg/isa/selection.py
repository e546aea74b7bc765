"""Comparing lanes, choosing between them, and filling them."""

from __future__ import annotations

import operator

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import F16, F32, FLOATS, I8, I16, I32, I64
from vreg.enums import CMPMODE, IndexOrder, MaskMergeMode
from vreg.isa.arithmetic import NUMBERS, ZEROES_OR_MERGES
from vreg.isa.elements import element_bits
from vreg.isa.formats import narrow, widen
from vreg.isa.lanes import Lanes
from vreg.isa.lanewise import ZEROING, deliver, operands, selected
from vreg.isa.masks import LaneMask
from vreg.isa.registers import MaskReg, RegTensor
from vreg.isa.shade import CLEAN
from vreg.isa.table import Scalar, instruction
from vreg.native.vec import const


@instruction(dtypes=NUMBERS)
def Compare(
    dst: MaskReg, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: CMPMODE = CMPMODE.EQ
) -> None:
    """Set the bit of each active lane where the comparison holds. With a NaN only NE does."""
    dtype, active = src0.dtype, mask.read()
    lanes, shade = operands((src0, src1), dtype, active)
    values = [widen(each, dtype) if dtype in FLOATS else each for each in lanes]
    dst.write(LaneMask(getattr(operator, mode.name.lower())(*values), active, shade))


@instruction()
def Select(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 where the mask is set, and src1 elsewhere."""
    dst.write(selected(mask.read(), dst.itemsize, src0.read(), src1.read()))


@instruction()
def Duplicate(dst: RegTensor, scalar: Scalar) -> None:
    """The scalar in every lane."""
    dst.write(Lanes(element_bits(scalar, dst.dtype).splat(REGISTER_BYTES // dst.itemsize)))


@Duplicate.overload(options=ZEROES_OR_MERGES)
def _duplicate_masked(
    dst: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """The scalar in the active lanes."""
    lanes = element_bits(scalar, dst.dtype).splat(REGISTER_BYTES // dst.itemsize)
    deliver(dst, lanes, CLEAN, mask.read(), dst.itemsize, mode)


@instruction(dtypes=(I8, I16, I32, I64, F16, F32))
def Arange(dst: RegTensor, start: Scalar, *, order: IndexOrder = IndexOrder.INCREASE_ORDER) -> None:
    """start, start + 1, and so on; in decreasing order `start` is in the last lane."""
    dtype, first = dst.dtype, element_bits(start, dst.dtype)
    steps = range(REGISTER_BYTES // dst.itemsize)[:: 1 if order is IndexOrder.INCREASE_ORDER else -1]
    if dtype in FLOATS:
        dst.write(Lanes(narrow(widen(first, dtype) + const(steps, F32), dtype)))
    else:
        dst.write(Lanes(first + const(steps, dtype)))
