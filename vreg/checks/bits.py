"""A *plane* is a set of bytes of the UB, kept as one bit for each byte.

A 32-byte block is one 32-bit word of it, so a register's worth of bits is eight words:

    bytes 32..71    word 1 is 0xffffffff and word 2 is 0x000000ff
"""

from typing import Any

import numpy as np

from vreg.dtypes import I32, U8, U32
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.native.functions import fill, leading_zeros, native, splat, trailing_zeros
from vreg.native.scalars import integer
from vreg.native.structs import Words
from vreg.native.vec import IRValue, const

FULL = 0xFFFFFFFF
PREFIXES = np.packbits(np.tri(257, 256, -1, dtype=bool), axis=1, bitorder="little")


@intrinsic
def prefix(count: Any) -> IRValue:
    """The first `count` of 256 bits; none if it is negative."""
    if isinstance(count, int):
        return const([(1 << min(max(count - 32 * word, 0), 32)) - 1 for word in range(8)], U32)
    return short_prefix(vec.minimum(vec.maximum(integer(count), 0), 256))


@intrinsic
def short_prefix(count: Any) -> IRValue:
    """`prefix` of a count from 0 to 256."""
    return vec.load(vec.offset(vec.table(PREFIXES), count * 32), U32, 8)


def _words_from(plane: Words, position: Any, align: int) -> Words:
    return Words(plane.address + (position >> 3)) if align == 32 else plane + (position >> 5)


@intrinsic
def read(plane: Words, position: Any, nbytes: int = 256, align: int = 1) -> IRValue:
    """The bits of `nbytes` bytes, zero-extended to 256. `position` is a multiple of `align`."""
    cells, words = _words_from(plane, position, align), (nbytes + 31) // 32
    bits = cells.load(0, words)
    if align < 32:
        above = cells.load(1, words) if nbytes > align else bits.like(0)
        bits = vec.call("fshr", above, bits, position.astype(U32))
    bits = bits.take(min(word, words) for word in range(8)) if words < 8 else bits
    return bits & prefix(nbytes) if nbytes % 32 else bits


@intrinsic
def mark(plane: Words, position: Any, bits: IRValue, on: bool, nbytes: int = 256, align: int = 1) -> None:
    """Set or clear `bits`, which cover `nbytes` bytes from `position`."""
    cells, words = _words_from(plane, position, align), (nbytes + 31) // 32
    bits = bits[:words]
    pieces = [(0, bits)]
    if align < 32:
        shift = position.astype(U32)
        pieces = [(0, vec.call("fshl", bits, bits.take([words, *range(words - 1)]), shift))]
        if nbytes > align:
            pieces.append((words, vec.call("fshl", 0, bits[words - 1 :], shift)))
    for index, piece in pieces:
        old = cells.load(index, piece.n)
        cells.store(index, old | piece if on else old & ~piece)


@intrinsic
def _nonzero_words(bits: IRValue) -> Any:
    return integer((bits != 0).view(U8, scalar=True))


def lowest(bits: IRValue) -> int:
    """The number of the first set bit of 256, of which there must be one."""
    word = trailing_zeros(_nonzero_words(bits))
    return 32 * word + trailing_zeros(bits[word])


def words_in_use(bits: IRValue) -> int:
    return 64 - leading_zeros(_nonzero_words(bits))


def highest(bits: IRValue) -> int:
    word = words_in_use(bits) - 1
    return 32 * word + 63 - leading_zeros(bits[word])


def first_stretch(bits: IRValue) -> tuple[int, int]:
    """Where the first set bits of 256 start, and where they end."""
    first = lowest(bits)
    later = ~(bits | prefix(first))
    return first, lowest(later) if later.any() else 256


def prefix_length(bits: IRValue) -> int:
    """How many bits are set, if they are the first ones; else -1."""
    count = highest(bits) + 1 if bits.any() else 0
    return -1 if (bits ^ prefix(count)).any() else count


def first_unlike(plane: Words, start: int, end: int, pattern: int) -> int:
    """The first position in [start, end) whose bit differs from `pattern` (0 or FULL), else `end`."""
    block = start >> 5
    flip = splat(pattern, U32, 8)
    bits = (plane.load(block, 8) ^ flip) & ~prefix(start & 31)
    while not bits.any():
        block += 8
        while 32 * block + 1024 <= end and not (plane.load(block, 32) ^ splat(pattern, U32, 32)).any():
            block += 32
        if 32 * block >= end:
            return end
        bits = plane.load(block, 8) ^ flip
    return min(32 * block + lowest(bits), end)


@native
def first_set(plane: Words, start: int, end: int) -> int:
    return first_unlike(plane, start, end, 0)


def fill_words(words: Words, first: int, last: int, value: int) -> None:
    """Give words [first, last) a value."""
    eight = splat(value, U32, 8)
    if last - first >= 64 and value in (0, FULL):
        fill(words + first, value, 4 * (last - first))
    elif last - first >= 8:
        for index in range(first, last - 8, 8):
            words.store(index, eight)
        words.store(last - 8, eight)
    elif first < last:
        words.store(first, blend_words(last - first, eight, words.load(first, 8)))


@native
def fill_rows(words: Words, count: int, step: int, rows: int, value: int) -> None:
    """Give a value to `rows` rows of `count` words, `step` words apart. None is read, which would stall."""
    for size in (1, 2, 4):
        if size <= count < 2 * size:
            for row in range(rows):
                words.store(row * step, splat(value, U32, size))
                words.store(row * step + count - size, splat(value, U32, size))
            return
    for row in range(rows):
        fill_words(words, row * step, row * step + count, value)


@intrinsic
def blend_words(count: Any, new: IRValue, old: IRValue) -> IRValue:
    chosen = vec.opaque((const(range(8), I32) < count.astype(I32)).astype(U32) * FULL)
    return new & chosen | old & ~chosen


def words_below(plane: Words, block: int, last: int) -> IRValue:
    """Eight words from `block`, with 0 for any from `last` on."""
    return blend_words(last - block, plane.load(block, 8), splat(0, U32, 8))


def blocks_of(start: int, end: int) -> tuple[int, int]:
    return start >> 5, (end + 31) >> 5


def combine(plane: Words, other: Words, first: int, last: int, on: bool) -> None:
    """Set or clear the bits that `other` has in blocks [first, last)."""
    for block in range(first, last, 8):
        old, new = plane.load(block, 8), words_below(other, block, last)
        plane.store(block, old | new if on else old & ~new)


def clear_blocks(plane: Words, start: int, end: int) -> None:
    """Clear every block that [start, end) touches."""
    fill_words(plane, start >> 5, (end + 31) >> 5, 0)


@native
def assign(plane: Words, start: int, end: int, pattern: int) -> None:
    """Give the bits of [start, end), which is not empty, the value of `pattern` (0 or FULL)."""
    first, last = start >> 5, (end - 1) >> 5
    head, tail = FULL << (start & 31), FULL >> (-end & 31)
    if first == last:
        head &= tail
    else:
        fill_words(plane, first + 1, last, pattern)
        plane[last] = plane[last] & ~tail | pattern & tail
    plane[first] = plane[first] & ~head | pattern & head
