"""Instructions that make a mask."""

from __future__ import annotations

import numpy as np

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import B16_AND_B32, I64, U32, DType
from vreg.emit.costs import CROSS_LANE, LOGIC, PREDICATE, Cost
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask, PrefixMask
from vreg.emit.operands import Type, UInt32
from vreg.emit.registers import MaskReg, RegTensor, require_trait
from vreg.emit.shuffles import repeated_bits
from vreg.emit.table import instruction
from vreg.enums import MaskPattern, RegTrait
from vreg.faults import KernelError
from vreg.isa.memory.masks import mask_from_bytes
from vreg.native import vec
from vreg.native.vec import IRValue, const

ONE = RegTrait.RegTraitNumOne


def mask_width(dtype: DType, trait: RegTrait) -> int:
    """The mask bits for each lane. A pair of registers has twice the lanes of one."""
    require_trait(dtype, trait)
    return dtype.itemsize // trait.value


def _pattern(pattern: MaskPattern, count: int) -> np.ndarray:
    lane = np.arange(count)
    if pattern.name.startswith("M"):
        return lane % int(pattern.name[1]) == 0
    if pattern.name.startswith("VL"):
        return lane < int(pattern.name[2:])
    return lane < {"ALL": count, "H": count // 2, "Q": count // 4, "ALLF": 0}[pattern.name]


@instruction(cost=LOGIC)
def CreateMask(dtype: Type, mode: MaskPattern = MaskPattern.ALL, regTrait: RegTrait = ONE) -> MaskReg:
    """All lanes, the first n (VLn), every third or fourth (M3, M4), half (H), a quarter (Q) or none."""
    width = mask_width(dtype, regTrait)
    bits = np.zeros(REGISTER_BYTES, bool)
    bits[::width] = on = _pattern(mode, REGISTER_BYTES // width)
    if not on.all() and on[: on.sum()].all():  # stores under a prefix can form runs
        return MaskReg.holding(PrefixMask(const(int(on.sum()) * width, I64), width))
    return MaskReg.holding(Mask(const(np.packbits(bits, bitorder="little").view(U32), U32)))


@instruction(cost=Cost(6, 2, PREDICATE))
def UpdateMask(dtype: Type, count: UInt32, regTrait: RegTrait = ONE) -> tuple[MaskReg, IRValue]:
    """A mask of the first `count` lanes, or of all; and `count` less the lane count, stopping at 0."""
    width = mask_width(dtype, regTrait)
    active = vec.minimum(count, REGISTER_BYTES // width)
    return MaskReg.holding(PrefixMask(active * width, width)), count - active


@instruction(dtypes=B16_AND_B32, cost=LOGIC)
def MoveMask(dtype: Type) -> MaskReg:
    """A mask of the lanes that vreg.SetVectorMask enabled, with every bit of each lane set."""
    words = emitter().core.vector_mask.load(0, 2).view(U32)
    return MaskReg.holding(Mask(repeated_bits(words[: 8 // dtype.itemsize], dtype.itemsize)))


@instruction(dtypes=B16_AND_B32, cost=Cost(16, 4, CROSS_LANE))
def MaskGenWithRegTensor(dst: MaskReg, src: RegTensor, *, offset: int) -> None:
    """A mask from piece `offset` of src, which has a bit for each lane: 16 bytes for b16, and 8 for b32."""
    width = src.itemsize
    size = 32 // width
    if not 0 <= offset < REGISTER_BYTES // size:
        raise KernelError(
            f"Reg.MaskGenWithRegTensor takes an offset from 0 to {REGISTER_BYTES // size - 1}, not {offset}"
        )
    dst.write(mask_from_bytes(src.read(), offset * size, size, lambda words: repeated_bits(words, width)))
