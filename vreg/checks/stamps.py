"""When one use last touched each byte of the UB.

A block has a stamp, and a word that says which of its bytes that stamp covers. The others keep
their older stamps by the byte, which is written only when a later access leaves them out.

    bytes 0..31 at time 5    the block's stamp is 5, and covers all
    bytes 0..7 at time 9     bytes 8..31 each get the stamp 5; the block's stamp is 9, and covers 0..7

A *page* is 32 blocks, and has a stamp that none of its bytes exceeds, so a search skips most pages. A page
is *whole* if one access touched all of it last. Its blocks then get that stamp only when a part is touched.
"""

from typing import Any

from vreg.checks.bits import FULL, blocks_of, fill_words, words_below
from vreg.dtypes import I64, U8, U32
from vreg.native.context import intrinsic
from vreg.native.functions import fill, native, splat, trailing_zeros
from vreg.native.scalars import integer
from vreg.native.structs import Ints, Words, size_of
from vreg.native.vec import IRValue, const, opaque, where
from vreg.state.addresses import MAX_OWNERS
from vreg.state.codes import USES
from vreg.state.core import Buffer, Core, Stamps

PAGE_BYTES = 32 * 32


def restart(core: Core) -> None:
    """Between blocks, when the core has no buffer: forget all stamps, so that time can start again."""
    fill(core.stamps, 0, 8 * size_of(Stamps))
    fill(core.buffers, 0, MAX_OWNERS * size_of(Buffer))
    fill(core.retired, 0, 8 * 8)
    fill(core.gm_latest, 0, 8 * USES)
    core.now = core.gm_barrier = core.ub_barrier = 0


def fill_stamps(stamps: Ints, first: int, last: int, stamp: int) -> None:
    if last - first >= 4:
        four = splat(stamp, I64, 4)
        for index in range(first, last - 4, 4):
            stamps.store(index, four)
        stamps.store(last - 4, four)
    else:
        for index in range(first, last):
            stamps[index] = stamp


@intrinsic
def _chosen(bits: Any, offset: int) -> IRValue:
    """All ones for each of the four bytes from `offset` whose bit is set."""
    return opaque(
        (bits.splat(4) & const([1 << offset + lane for lane in range(4)], I64) != 0).astype(I64) * -1
    )


@native
def keep_by_the_byte(stamps: Stamps, block: int, bits: int) -> None:
    """A loop over the runs of `bits` would mispredict each one of a scatter."""
    stamp, row = splat(stamps.blocks[block], I64, 4), stamps.bytes + 32 * block
    for offset in (0, 4, 8, 12, 16, 20, 24, 28):
        chosen = _chosen(bits, offset)
        row.store(offset, stamp & chosen | row.load(offset, 4) & ~chosen)


def stamp_block(stamps: Stamps, block: int, bits: int, stamp: int) -> None:
    left_out = stamps.covered[block] & ~bits
    if left_out and stamps.blocks[block] == stamp:
        bits |= left_out
    elif left_out:
        keep_by_the_byte(stamps, block, left_out)
    stamps.blocks[block], stamps.covered[block] = stamp, bits


def bits_between(start: int, end: int) -> int:
    """The bytes [start, end) of one block."""
    return FULL << (start & 31) & FULL >> (-end & 31)


@native
def hand_down(stamps: Stamps, page: int) -> None:
    """Give a whole page's stamp to its blocks."""
    stamps.is_whole[page] = 0
    stamps.blocks.store(32 * page, splat(stamps.pages[page], I64, 32))
    stamps.covered.store(32 * page, splat(FULL, U32, 32))


def open_page(stamps: Stamps, page: int, stamp: int) -> None:
    """Some of its blocks are about to get a stamp."""
    if stamps.is_whole[page]:
        hand_down(stamps, page)
    stamps.pages[page] = max(stamps.pages[page], stamp)


def page_end(position: int) -> int:
    return (position | PAGE_BYTES - 1) + 1


def stamp_range(stamps: Stamps, start: int, end: int, stamp: int) -> None:
    while start < end:
        page, stop = start // PAGE_BYTES, min(page_end(start), end)
        if stop - start == PAGE_BYTES:
            stamps.pages[page], stamps.is_whole[page] = stamp, 1
        else:
            open_page(stamps, page, stamp)
            stamp_blocks(stamps, start, stop, stamp)
        start = stop


def stamp_blocks(stamps: Stamps, start: int, end: int, stamp: int) -> None:
    first, last = (start + 31) >> 5, end >> 5
    if start & 31:
        stamp_block(stamps, start >> 5, bits_between(start, min(32 * first, end)), stamp)
    if last - first >= 8:
        fill_stamps(stamps.blocks, first, last, stamp)
        fill_words(stamps.covered, first, last, FULL)
    else:  # `fill_words` would read the words that the last row wrote, and stall
        for block in range(first, last):
            stamps.blocks[block], stamps.covered[block] = stamp, FULL
    if end & 31 and last >= first:
        stamp_block(stamps, last, bits_between(0, end), stamp)


@intrinsic
def _left_out(stamps: Stamps, block: int, bits: IRValue, stamp: int) -> tuple[IRValue, Any]:
    """The bytes of eight blocks that keep an older stamp, and a bit for each block that has some."""
    older = (bits != 0) & (stamps.blocks.load(block, 8) != splat(stamp, I64, 8))
    left_out = where(older, stamps.covered.load(block, 8) & ~bits, 0)
    return left_out, integer((left_out != 0).view(U8, scalar=True))


@intrinsic
def _stamp_eight(stamps: Stamps, block: int, bits: IRValue, left_out: IRValue, stamp: int) -> None:
    stamps.covered.store(block, stamps.covered.load(block, 8) & ~left_out | bits)
    idle = opaque((bits == 0).astype(I64) * -1)  # a select would become a masked move, which is slower
    stamps.blocks.store(block, stamps.blocks.load(block, 8) & idle | splat(stamp, I64, 8) & ~idle)


def stamp_plane(stamps: Stamps, plane: Words, start: int, end: int, stamp: int) -> None:
    """Stamp the bytes whose bits are set in `plane`, in the blocks that [start, end) touches."""
    first, last = blocks_of(start, end)
    for page in range(first >> 5, last + 31 >> 5):
        open_page(stamps, page, stamp)
    for block in range(first, last, 8):
        bits = words_below(plane, block, last)
        if bits.any():
            left_out, which = _left_out(stamps, block, bits, stamp)
            while which:
                each = block + trailing_zeros(which)
                keep_by_the_byte(stamps, each, stamps.covered[each] & ~plane[each])
                which &= which - 1
            _stamp_eight(stamps, block, bits, left_out, stamp)


def stamp_at(stamps: Stamps, position: int) -> int:
    if stamps.is_whole[position // PAGE_BYTES]:
        return stamps.pages[position // PAGE_BYTES]
    covered = stamps.covered[position >> 5] >> (position & 31) & 1
    return stamps.blocks[position >> 5] if covered else stamps.bytes[position]


def has_one_stamp(stamps: Stamps, position: int) -> bool:
    """Whether one access touched all of this byte's block last."""
    return stamps.is_whole[position // PAGE_BYTES] != 0 or stamps.covered[position >> 5] == FULL


def end_of_stamp(stamps: Stamps, start: int, end: int) -> int:
    """The first byte of [start, end) whose stamp is not that of `start`, else `end`."""
    stamp = stamp_at(stamps, start)
    while start < end and stamp_at(stamps, start) == stamp:
        start = (start | 31) + 1 if has_one_stamp(stamps, start) else start + 1
    return min(start, end)


@native
def first_above(stamps: Ints, first: int, last: int, bound: int) -> int:
    four = splat(bound, I64, 4)
    while first + 4 <= last and not (stamps.load(first, 4) > four).any():
        first += 4
    while first < last and stamps[first] <= bound:
        first += 1
    return first


@native
def first_later(stamps: Stamps, start: int, end: int, bound: int) -> int:
    """The first byte of [start, end) with a stamp above `bound`, else `end`."""
    while start < end:
        page = first_above(stamps.pages, start // PAGE_BYTES, (end - 1) // PAGE_BYTES + 1, bound)
        start = max(PAGE_BYTES * page, start)
        if start < end:
            stop = min(page_end(start), end)
            start = start if stamps.is_whole[page] else first_later_in_blocks(stamps, start, stop, bound)
            if start < stop:
                return start
    return end


def first_later_in_blocks(stamps: Stamps, start: int, end: int, bound: int) -> int:
    while start < end:
        start = max(32 * first_above(stamps.blocks, start >> 5, (end + 31) >> 5, bound), start)
        if start < end:
            stop = min((start | 31) + 1, end)
            covered = stamps.covered[start >> 5] & bits_between(start, stop)
            limit = (start & -32) + trailing_zeros(covered) if covered else stop
            start = first_above(stamps.bytes, start, limit, bound)
            if start < stop:
                return start
    return end
