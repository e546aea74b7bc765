"""Instructions on the raw bits of masks. Definedness is exact to the bit: a defined 0 decides an And."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from vreg.dtypes import UP_TO_32_BITS
from vreg.emit.costs import CROSS_LANE, LOGIC, PREDICATE, Cost
from vreg.emit.masks import LaneMask, Mask, PrefixMask
from vreg.emit.operands import Type
from vreg.emit.registers import MaskReg
from vreg.emit.shadow import CLEAN, WORDS, Shadow, derived
from vreg.emit.shuffles import (
    deinterleaved_bits,
    even_groups,
    interleaved_bits,
    into_half,
    moved_mask,
    unpacked_mask,
)
from vreg.emit.table import instruction
from vreg.enums import HighLowPart
from vreg.isa.compute.rearranging import require_distinct
from vreg.native.vec import IRValue

LOWEST = HighLowPart.LOWEST


class CombinedMask(Mask):
    """Logic on comparisons, done on their lanes too, so that a reader of lanes needs no bits."""

    def __init__(self, bits: IRValue, shadow: Shadow, lanes: IRValue) -> None:
        super().__init__(bits, shadow)
        self.width, self._lanes = lanes.dtype.itemsize, lanes

    def lanes(self, width: int) -> IRValue:
        return self._lanes if width == self.width else super().lanes(width)


@dataclass
class Bits:
    """A mask's bits with their shadow, under the logical operators."""

    value: IRValue
    shadow: Shadow

    def __invert__(self) -> Bits:
        return Bits(~self.value, self.shadow)

    def __xor__(self, other: Bits) -> Bits:
        return Bits(self.value ^ other.value, self.shadow | other.shadow)

    def __and__(self, other: Bits) -> Bits:
        def spoiled(mine: IRValue, theirs: IRValue) -> IRValue:
            return mine & _not_known_zero(other.value, theirs) | theirs & _not_known_zero(self.value, mine)

        return Bits(self.value & other.value, derived(spoiled, self.shadow, other.shadow))

    def __or__(self, other: Bits) -> Bits:
        return ~(~self & ~other)


def _not_known_zero(value: IRValue, flaws: IRValue) -> IRValue:
    return (value | flaws[:WORDS] | flaws[WORDS:]).take([*range(WORDS)] * 2)


def _logic(formula: Callable[..., Bits], dst: MaskReg, *sources: MaskReg) -> None:
    masks = [each.read() for each in sources]
    result = formula(*(Bits(mask.bits(), mask.shadow) for mask in masks))
    widths = [mask.width for mask in masks if isinstance(mask, LaneMask | CombinedMask)]
    shadow = result.shadow.pinned()
    if not widths:
        return dst.write(Mask(result.value, shadow))
    lanes = formula(*(Bits(mask.lanes(widths[0]), CLEAN) for mask in masks)).value
    dst.write(CombinedMask(result.value, shadow, lanes))


@instruction(family="Not.mask", aliases=["MaskNot"], cost=LOGIC)
def Not(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None:
    """dst = ~src & mask, bit by bit."""
    _logic(lambda x, on: ~x & on, dst, src, mask)


@instruction(family="And.mask", aliases=["MaskAnd"], cost=Cost(7, 2, PREDICATE))
def And(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = src0 & src1 & mask, bit by bit."""
    _logic(lambda x, y, on: x & y & on, dst, src0, src1, mask)


@instruction(family="Or.mask", aliases=["MaskOr"], cost=Cost(7, 2, PREDICATE))
def Or(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = (src0 | src1) & mask, bit by bit."""
    _logic(lambda x, y, on: (x | y) & on, dst, src0, src1, mask)


@instruction(family="Xor.mask", aliases=["MaskXor"], cost=Cost(7, 2, PREDICATE))
def Xor(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = (src0 ^ src1) & mask, bit by bit."""
    _logic(lambda x, y, on: (x ^ y) & on, dst, src0, src1, mask)


@instruction(family="Select.mask", aliases=["MaskSel"], cost=Cost(7, 2, PREDICATE))
def Select(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """Each bit of src0 where the mask's is set, and of src1 elsewhere."""
    _logic(lambda x, y, on: x & on | y & ~on, dst, src0, src1, mask)


@instruction(family="Move.mask", aliases=["MaskMov"], cost=LOGIC)
def Move(dst: MaskReg, src: MaskReg) -> None:
    """Copy a mask."""
    dst.write(src.read())


@Move.overload(family="Move.mask", aliases=["MaskMov"], cost=LOGIC)
def _move_masked(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None:
    """dst = src & mask, bit by bit."""
    _logic(lambda x, on: x & on, dst, src, mask)


@instruction(family="Pack.mask", aliases=["MaskPack"], cost=Cost(11, 1, CROSS_LANE))
def Pack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = LOWEST) -> None:
    """The even bits of src in one half of dst, and zeros in the other: a b32 mask becomes a b16 mask."""
    mask = src.read()
    if isinstance(mask, PrefixMask) and mask.width > 1 and part is LOWEST:
        return dst.write(PrefixMask(mask.nbytes >> 1, mask.width // 2))
    dst.write(moved_mask(lambda bits: into_half(even_groups(bits), part.value), mask))


@instruction(family="UnPack.mask", aliases=["MaskUnPack"], cost=Cost(11, 1, CROSS_LANE))
def UnPack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = LOWEST) -> None:
    """One half of src in the even bits of dst, and zeros in the odd: a b16 mask becomes a b32 mask."""
    dst.write(unpacked_mask(src.read(), part.value))


def _shuffle_two(
    who: str, shuffle: Callable[[int, int], Callable[..., IRValue]], group: int, *masks: MaskReg
) -> None:
    dst0, dst1, src0, src1 = masks
    require_distinct(who, dst0, dst1)
    x, y = src0.read(), src1.read()
    for half, dst in enumerate((dst0, dst1)):
        dst.write(moved_mask(shuffle(group, half), x, y))


@instruction(
    family="Interleave.mask", aliases=["MaskInterleave"], dtypes=UP_TO_32_BITS, cost=Cost(11, 2, CROSS_LANE)
)
def Interleave(dtype: Type, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None:
    """Interleave the lanes of two masks, each lane with all of its bits."""
    _shuffle_two("Interleave", interleaved_bits, dtype.itemsize, dst0, dst1, src0, src1)


@instruction(
    family="DeInterleave.mask",
    aliases=["MaskDeInterleave"],
    dtypes=UP_TO_32_BITS,
    cost=Cost(11, 2, CROSS_LANE),
)
def DeInterleave(dtype: Type, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None:
    """The even lanes of src0 and then src1 go to dst0, and the odd to dst1, each with all of its bits."""
    _shuffle_two("DeInterleave", deinterleaved_bits, dtype.itemsize, dst0, dst1, src0, src1)
