"""Instructions on the raw bits of masks. Definedness is exact to the bit: a defined 0 decides an And."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import ELEMENTS, U16, U32
from vreg.enums import HighLowPart
from vreg.isa.masks import LaneMask, Mask, PrefixMask
from vreg.isa.registers import MaskReg
from vreg.isa.shade import CLEAN, WORDS, Shade, derived, lane_starts
from vreg.isa.table import Type, instruction
from vreg.native import vec
from vreg.native.vec import Vec

LOWEST = HighLowPart.LOWEST
UP_TO_32_BITS = tuple(dtype for dtype in ELEMENTS if dtype.itemsize <= 4)


class CombinedMask(Mask):
    """Logic on comparisons, done on their lanes too, so that a reader of lanes needs no bits."""

    def __init__(self, bits: Vec, shade: Shade, lanes: Vec) -> None:
        super().__init__(bits, shade)
        self.width, self._lanes = lanes.dtype.itemsize, lanes

    def lanes(self, width: int) -> Vec:
        return self._lanes if width == self.width else super().lanes(width)


@dataclass
class Bits:
    """A mask's bits with their shade, under the logical operators."""

    value: Vec
    shade: Shade

    def __invert__(self) -> Bits:
        return Bits(~self.value, self.shade)

    def __xor__(self, other: Bits) -> Bits:
        return Bits(self.value ^ other.value, self.shade | other.shade)

    def __and__(self, other: Bits) -> Bits:
        def spoiled(mine: Vec, theirs: Vec) -> Vec:
            return mine & _not_known_zero(other.value, theirs) | theirs & _not_known_zero(self.value, mine)

        return Bits(self.value & other.value, derived(spoiled, self.shade, other.shade))

    def __or__(self, other: Bits) -> Bits:
        return ~(~self & ~other)


def _not_known_zero(value: Vec, flaws: Vec) -> Vec:
    return (value | flaws[:WORDS] | flaws[WORDS:]).take([*range(WORDS)] * 2)


def _logic(formula: Callable[..., Bits], dst: MaskReg, *sources: MaskReg) -> None:
    masks = [each.read() for each in sources]
    result = formula(*(Bits(mask.bits(), mask.shade) for mask in masks))
    widths = [mask.width for mask in masks if isinstance(mask, LaneMask | CombinedMask)]
    shade = result.shade.pinned()
    if not widths:
        return dst.write(Mask(result.value, shade))
    lanes = formula(*(Bits(mask.lanes(widths[0]), CLEAN) for mask in masks)).value
    dst.write(CombinedMask(result.value, shade, lanes))


@instruction(family="Not.mask", aliases=["MaskNot"])
def Not(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None:
    """dst = ~src & mask, bit by bit."""
    _logic(lambda x, on: ~x & on, dst, src, mask)


@instruction(family="And.mask", aliases=["MaskAnd"])
def And(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = src0 & src1 & mask, bit by bit."""
    _logic(lambda x, y, on: x & y & on, dst, src0, src1, mask)


@instruction(family="Or.mask", aliases=["MaskOr"])
def Or(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = (src0 | src1) & mask, bit by bit."""
    _logic(lambda x, y, on: (x | y) & on, dst, src0, src1, mask)


@instruction(family="Xor.mask", aliases=["MaskXor"])
def Xor(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """dst = (src0 ^ src1) & mask, bit by bit."""
    _logic(lambda x, y, on: (x ^ y) & on, dst, src0, src1, mask)


@instruction(family="Select.mask", aliases=["MaskSel"])
def Select(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None:
    """Each bit of src0 where the mask's is set, and of src1 elsewhere."""
    _logic(lambda x, y, on: x & on | y & ~on, dst, src0, src1, mask)


@instruction(family="Move.mask", aliases=["MaskMov"])
def Move(dst: MaskReg, src: MaskReg) -> None:
    """Copy a mask."""
    dst.write(src.read())


@Move.overload(family="Move.mask", aliases=["MaskMov"])
def _move_masked(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None:
    """dst = src & mask, bit by bit."""
    _logic(lambda x, on: x & on, dst, src, mask)


def _alternate(group: int) -> int:
    """A word with every other group of `group` bits."""
    return lane_starts(2 * group) * ((1 << group) - 1)


def even_groups(words: Vec, group: int = 1) -> Vec:
    """Every other group of `group` bits, in half as many words."""
    words = words & _alternate(group)
    while group < 16:
        words = (words | words >> group) & _alternate(2 * group)
        group *= 2
    return words.astype(U16).view(U32)


def spaced_groups(words: Vec, group: int = 1) -> Vec:
    """Each group of `group` bits followed by as many zeros, in twice as many words."""
    words, step = words.view(U16).astype(U32), 8
    while step >= group:
        words = (words | words << step) & _alternate(step)
        step //= 2
    return words


def moved_shade(move: Callable[..., Vec], *shades: Shade) -> Shade:
    """The shade of `move(*planes)`, which only moves the bits of eight-word planes."""

    def by_halves(*planes: Vec) -> Vec:
        return vec.concat(*(move(*(each[at : at + WORDS] for each in planes)) for at in (0, WORDS)))

    return derived(by_halves, *shades)


def _moved(move: Callable[..., Vec], *masks: Mask) -> Mask:
    return Mask(move(*(mask.bits() for mask in masks)), moved_shade(move, *(mask.shade for mask in masks)))


@instruction(family="Pack.mask", aliases=["MaskPack"])
def Pack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = LOWEST) -> None:
    """The even bits of src in one half of dst, and zeros in the other: a b32 mask becomes a b16 mask."""
    mask = src.read()
    if isinstance(mask, PrefixMask) and mask.width > 1 and part is LOWEST:
        return dst.write(PrefixMask(mask.nbytes >> 1, mask.width // 2))
    order = [(word + WORDS // 2 * part.value) % WORDS for word in range(WORDS)]
    dst.write(_moved(lambda bits: even_groups(bits).take(order), mask))


@instruction(family="UnPack.mask", aliases=["MaskUnPack"])
def UnPack(dst: MaskReg, src: MaskReg, *, part: HighLowPart = LOWEST) -> None:
    """One half of src in the even bits of dst, and zeros in the odd: a b16 mask becomes a b32 mask."""
    mask, start = src.read(), WORDS // 2 * part.value
    if isinstance(mask, PrefixMask) and mask.width < 8:
        nbytes = vec.maximum(2 * mask.nbytes - REGISTER_BYTES * part.value, 0)
        return dst.write(PrefixMask(vec.minimum(nbytes, REGISTER_BYTES), 2 * mask.width))
    dst.write(_moved(lambda bits: spaced_groups(bits[start : start + WORDS // 2]), mask))


def _shuffle_two(
    move: Callable[[Vec, Vec, int], Vec], targets: tuple[MaskReg, ...], *sources: MaskReg
) -> None:
    masks = [each.read() for each in sources]
    for half, target in enumerate(targets):
        target.write(_moved(lambda x, y, half=half: move(x, y, half), *masks))


@instruction(family="Interleave.mask", aliases=["MaskInterleave"], dtypes=UP_TO_32_BITS)
def Interleave(dtype: Type, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None:
    """Interleave the lanes of two masks, each lane with all of its bits."""
    group = dtype.itemsize

    def move(x: Vec, y: Vec, half: int) -> Vec:
        part = slice(WORDS // 2 * half, WORDS // 2 * (half + 1))
        return spaced_groups(x[part], group) | spaced_groups(y[part], group) << group

    _shuffle_two(move, (dst0, dst1), src0, src1)


@instruction(family="DeInterleave.mask", aliases=["MaskDeInterleave"], dtypes=UP_TO_32_BITS)
def DeInterleave(dtype: Type, dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg) -> None:
    """The even lanes of src0 then src1 go to dst0, and the odd to dst1, each lane with all of its bits."""
    group = dtype.itemsize
    _shuffle_two(
        lambda x, y, half: even_groups(vec.concat(x, y) >> group * half, group), (dst0, dst1), src0, src1
    )
