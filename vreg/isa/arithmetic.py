"""Arithmetic, lane by lane."""

from __future__ import annotations

import operator

from vreg.dtypes import BF16, FLOATS, I8, INTEGERS, U8
from vreg.enums import MaskMergeMode
from vreg.isa.lanewise import MERGING, ZEROING, lanewise
from vreg.isa.registers import MaskReg, RegTensor
from vreg.isa.table import Scalar, instruction

NUMBERS = INTEGERS + FLOATS
MULTIPLIABLE = tuple(dtype for dtype in NUMBERS if dtype not in (I8, U8))
ZEROES = {"mode": [ZEROING]}
ZEROES_OR_MERGES = {"mode": [ZEROING, MERGING]}


@instruction(dtypes=NUMBERS, options=ZEROES_OR_MERGES)
def Add(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 + src1."""
    lanewise(operator.add, dst, (src0, src1), mask, mode)


@instruction(dtypes=MULTIPLIABLE, options=ZEROES)
def Mul(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 * src1."""
    lanewise(operator.mul, dst, (src0, src1), mask, mode)


@instruction(dtypes=NUMBERS, options=ZEROES)
def Adds(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src + scalar."""
    lanewise(operator.add, dst, (src, scalar), mask, mode)


@instruction(dtypes=[dtype for dtype in MULTIPLIABLE if dtype != BF16], options=ZEROES)
def Muls(
    dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src * scalar."""
    lanewise(operator.mul, dst, (src, scalar), mask, mode)
