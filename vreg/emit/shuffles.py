"""Moving whole lanes, in a register's data and in the planes of bits that masks and shadows are made of."""

from __future__ import annotations

from collections.abc import Callable

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import U16, U32, unsigned
from vreg.emit.masks import Mask, PrefixMask
from vreg.emit.register_value import RegisterValue
from vreg.emit.shadow import WORDS, Shadow, close_groups, derived, low_bits, spread_groups
from vreg.native import engine, vec
from vreg.native.vec import IRValue

HALVES = (0, 1)


def alternate(group: int) -> int:
    """A word with every other group of `group` bits."""
    return low_bits(group, 2 * group)


def even_groups(words: IRValue, group: int = 1) -> IRValue:
    """Every other group of `group` bits, in half as many words."""
    return close_groups(words, group, 2).astype(U16).view(U32)


def spaced_groups(words: IRValue, group: int = 1) -> IRValue:
    """Each group of `group` bits followed by as many zeros, in twice as many words."""
    return spread_groups(words.view(U16).astype(U32), group, 2)


def repeated_bits(words: IRValue, times: int) -> IRValue:
    """Each bit `times` times over."""
    for group in (1, 2, 4)[: times.bit_length() - 1]:
        words = spaced_groups(words, group)
        words |= words << group
    return words


def half_of(lanes: IRValue, half: int) -> IRValue:
    count = (lanes.n or 1) // 2
    return lanes[half * count : (half + 1) * count]


def into_half(lanes: IRValue, half: int) -> IRValue:
    """Twice as many lanes, with zeros in the other half."""
    return vec.concat(*(lanes if each == half else lanes.like(0) for each in HALVES))


def permuted(lanes: IRValue, order: IRValue) -> IRValue:
    """`lanes[order]` for eight words."""
    if engine.has_feature("avx2"):  # LLVM finds this instruction by itself only outside loops
        return IRValue(vec.intrinsic("x86.avx2.permd", lanes.ir.type, [lanes.ir, order.ir]), U32, 8)
    result = lanes
    for lane in range(8):
        result = result.insert(lane, lanes[order[lane]])
    return result


def interleaved_bits(group: int, half: int) -> Callable[[IRValue, IRValue], IRValue]:
    return lambda x, y: (
        spaced_groups(half_of(x, half), group) | spaced_groups(half_of(y, half), group) << group
    )


def deinterleaved_bits(group: int, phase: int) -> Callable[[IRValue, IRValue], IRValue]:
    return lambda x, y: even_groups(vec.concat(x, y) >> group * phase, group)


def moved_shadow(move: Callable[..., IRValue], *shadows: Shadow) -> Shadow:
    """The shadow of `move(*planes)`, which maps planes of eight words to one, and zeros to zeros."""

    def by_halves(*planes: IRValue) -> IRValue:
        return vec.concat(*(move(*(each[at : at + WORDS] for each in planes)) for at in (0, WORDS)))

    return derived(by_halves, *shadows)


def moved_mask(move: Callable[..., IRValue], *masks: Mask) -> Mask:
    return Mask(move(*(mask.bits() for mask in masks)), moved_shadow(move, *(mask.shadow for mask in masks)))


def unpacked_mask(mask: Mask, half: int, width: int = 1) -> Mask:
    """Half of the lanes of `width` bytes as lanes of twice that width."""
    if isinstance(mask, PrefixMask) and width in (1, mask.width) and mask.width < 8:
        nbytes = vec.maximum(2 * mask.nbytes - REGISTER_BYTES * half, 0)
        return PrefixMask(vec.minimum(nbytes, REGISTER_BYTES), 2 * mask.width)
    return moved_mask(lambda bits: spaced_groups(half_of(bits, half), width), mask)


def interleaved(x: RegisterValue, y: RegisterValue, width: int, half: int) -> RegisterValue:
    """One half of x[0], y[0], x[1], y[1] and so on."""
    count = REGISTER_BYTES // width
    order = ((half * count + lane) // 2 + lane % 2 * count for lane in range(count))
    data = x.data(unsigned(width)).take(order, y.data(unsigned(width)))
    return RegisterValue(data, moved_shadow(interleaved_bits(width, half), x.shadow, y.shadow))


def deinterleaved(x: RegisterValue, y: RegisterValue, width: int, phase: int) -> RegisterValue:
    """The even or the odd lanes of x and then y."""
    data = x.data(unsigned(width)).take(range(phase, 2 * REGISTER_BYTES // width, 2), y.data(unsigned(width)))
    return RegisterValue(data, moved_shadow(deinterleaved_bits(width, phase), x.shadow, y.shadow))
