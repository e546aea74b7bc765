"""Which bytes of the UB are undefined, and why.

`Core.undefined` is a plane with a bit set for each undefined byte. Each 32-byte block also has an *origin*,
the reason for its undefined bytes: an `Origin` above the place that caused it. Loads and stores carry both
along without complaint. The fault comes when an undefined byte reaches GM, an address or a scalar.

    DataCopyPad(p, x, 40 bytes)     bytes 0..39 are defined; 40..63 are not, and their origin is FILLER
    Adds(q, p, 1, 16 floats)        bytes 40..63 of q are undefined, with the same origin
    DataCopy(y, q, 16 floats)       a fault, which names the first line

AllocTensor undefines the blocks that copies wrote or read since the buffer's last AllocTensor, and no others.
If Duplicate fills bytes 0..255 of a buffer once, and each tile is copied in behind them, they stay defined.

A *page* is 32 blocks. `Core.doubtful_pages` has a byte for each, which is 0 only if all of it is defined, so
that a large range is usually judged without its bits. Whatever sets a bit calls `doubt`.
"""

from typing import Any

from vreg.checks import recording
from vreg.checks.bits import (
    FULL,
    assign,
    blocks_of,
    clear_blocks,
    fill_rows,
    fill_words,
    first_set,
    first_unlike,
    words_below,
)
from vreg.checks.stamps import fill_stamps
from vreg.dtypes import U32
from vreg.native.context import intrinsic
from vreg.native.functions import copy, fill, native, splat, trailing_zeros
from vreg.native.scalars import integer
from vreg.native.vec import minimum, where
from vreg.state.addresses import MAX_OWNERS, PLACE_BITS, POSITIONS, SITE_BITS
from vreg.state.codes import Origin, Problem
from vreg.state.core import Buffer, Core, place
from vreg.state.findings import complain


def origin(kind: int, at: int) -> int:
    return kind << PLACE_BITS | at


def buffer_origin(kind: int, buffer: Buffer, site: int) -> int:
    return origin(kind, (buffer.tag & (MAX_OWNERS - 1)) << SITE_BITS | site)


def _clear_origins(core: Core, first: int, last: int) -> None:
    fill(core.origins + first, 0, 8 * max(last - first, 0))


def doubt(core: Core, first: int, last: int) -> None:
    """Blocks [first, last) may get undefined bytes."""
    low, high = first >> 5, max(last - 1, first) >> 5
    core.doubtful_pages[low] = core.doubtful_pages[high] = 1
    if high - low > 1:
        fill(core.doubtful_pages + low, 1, high - low)


@intrinsic
def _doubtful_among(core: Core, page: int, count: Any) -> Any:
    """A bit for each doubtful one of up to 32 pages."""
    flags = (core.doubtful_pages.load(page, 32) != 0).view(U32, scalar=True)
    return integer(flags) & (1 << minimum(integer(count), 32)) - 1


@native
def are_defined(core: Core, first: int, last: int) -> bool:
    """Whether blocks [first, last) have no undefined byte."""
    for base in range(first >> 5, last + 31 >> 5, 32):
        pages = _doubtful_among(core, base, (last + 31 >> 5) - base)
        while pages:
            page = base + trailing_zeros(pages)
            pages &= pages - 1
            if core.undefined.load(32 * page, 32).any():
                start, end = 32 * max(32 * page, first), 32 * min(32 * page + 32, last)
                if first_undefined(core, start, end) < end:
                    return False
            else:
                core.doubtful_pages[page] = 0
    return True


@native
def define_blocks(core: Core, first: int, last: int) -> None:
    for base in range(first >> 5, last + 31 >> 5, 32):
        pages = _doubtful_among(core, base, (last + 31 >> 5) - base)
        while pages:
            page = base + trailing_zeros(pages)
            pages &= pages - 1
            if first <= 32 * page <= last - 32:
                core.undefined.store(32 * page, splat(0, U32, 32))
                core.doubtful_pages[page] = 0
            else:
                fill_words(core.undefined, max(32 * page, first), min(32 * page + 32, last), 0)


def note_copy(core: Core, buffer: Buffer, start: int, length: int, pitch: int, rows: int) -> None:
    """A copy between GM and the UB touches `rows` ranges of `length` bytes, `pitch` bytes apart."""
    if buffer.queue:
        low, high, end = buffer.copied_start, buffer.copied_end, start + pitch * (rows - 1) + length
        is_solid = rows == 1 or pitch - length < 32
        if buffer.copied_has_gaps or not is_solid or (high and (start > high or end < low)):
            mark_copied(
                core, buffer, start, end - start if is_solid else length, pitch, 1 if is_solid else rows
            )
        buffer.copied_start, buffer.copied_end = min(low, start), max(high, end)


@native
def mark_copied(core: Core, buffer: Buffer, start: int, length: int, pitch: int, rows: int) -> None:
    if not buffer.copied_has_gaps:
        buffer.copied_has_gaps = 1
        clear_blocks(core.copied, buffer.start, buffer.end)
        fill_words(core.copied, buffer.copied_start >> 5, (buffer.copied_end + 31) >> 5, FULL)
    if (start | pitch) & 31 == 0:
        return fill_rows(core.copied + (start >> 5), length + 31 >> 5, pitch >> 5, rows, FULL)
    for row in range(rows):
        first, last = blocks_of(start + row * pitch, start + row * pitch + length)
        fill_words(core.copied, first, last, FULL)


@native
def forget_copied(core: Core, buffer: Buffer) -> None:
    first, last = blocks_of(buffer.copied_start, buffer.copied_end)
    if first < last:
        doubt(core, first, last)
    if buffer.copied_has_gaps:
        for block in range(first, last, 8):
            marks = words_below(core.copied, block, last)
            core.undefined.store(block, core.undefined.load(block, 8) | marks)
            core.origins.store(block, where(marks != 0, 0, core.origins.load(block, 8)))
    else:
        fill_words(core.undefined, first, last, FULL)
        _clear_origins(core, first, last)
    buffer.copied_start, buffer.copied_end, buffer.copied_has_gaps = POSITIONS, 0, 0


def define(core: Core, buffer: Buffer, start: int, end: int) -> None:
    assign(core.undefined, start, end, 0)


@native
def undefine(core: Core, start: int, end: int, why: int) -> None:
    doubt(core, start >> 5, (end + 31) >> 5)
    assign(core.undefined, start, end, FULL)
    fill_stamps(core.origins, start >> 5, (end + 31) >> 5, why)


def define_rows(
    core: Core, buffer: Buffer, start: int, pitch: int, rows: int, width: int, low: int, high: int, site: int
) -> None:
    """In each row of whole blocks the bytes [low, high) are defined, and the others are filler."""
    why = origin(Origin.FILLER, site)
    if low or width - high > 31:
        for row in range(rows):
            undefine(core, start + row * pitch, start + row * pitch + width, why)
            assign(core.undefined, start + row * pitch + low, start + row * pitch + high, 0)
        return
    first, whole, step = start >> 5, high >> 5, pitch >> 5
    if (pitch == width or rows == 1) and rows * whole > 32:
        define_blocks(core, first, first + (rows - 1) * step + whole)
    elif whole:
        fill_rows(core.undefined + first, whole, step, rows, 0)
    if high != width:
        doubt(core, first + whole, first + (rows - 1) * step + whole + 1)
    for row in range(rows if high != width else 0):
        core.undefined[first + row * step + whole] = FULL << (high & 31)
        core.origins[first + row * step + whole] = why


def copy_blocks(core: Core, source: Buffer, to: int, origin: int, blocks: int, site: int) -> None:
    for block in range(first_set(core.undefined, 32 * origin, 32 * (origin + blocks)) >> 5, origin + blocks):
        why = core.origins[block] or buffer_origin(Origin.NEVER_WRITTEN, source, site)
        core.origins[to - origin + block] = why
    doubt(core, to, to + blocks)
    copy(core.undefined + to, core.undefined + origin, 4 * blocks)


def set_origin(core: Core, position: int, why: int) -> None:
    """For a store of a vector function. Position 0 is outside the UB, and stands for none."""
    core.origins[position >> 5] = why
    if recording.is_on(core) and position:
        recording.note_origin(core, position >> 5)


def recorded_origin(core: Core, position: int) -> int:
    """0 if the block was never written."""
    return core.origins[position >> 5]


def first_undefined(core: Core, start: int, end: int) -> int:
    """`end` if every byte of [start, end) is defined."""
    return first_set(core.undefined, start, end)


def first_defined(core: Core, start: int, end: int) -> int:
    return first_unlike(core.undefined, start, end, FULL)


def undefined_bytes(core: Core, position: int, size: int) -> int:
    """A bit for each undefined byte of the `size` at `position`, which lie in one block."""
    return core.undefined[position >> 5] >> (position & 31) & (1 << size) - 1


@native
def blame(core: Core, buffer: Buffer, position: int, kind: int, site: int) -> None:
    """Should the block at `position` prove undefined, it is because the call at `site` left it out."""
    if core.checks and buffer.start <= position < buffer.end:
        core.origins[position >> 5] = origin(kind, place(core, site))


@native
def origin_at(core: Core, buffer: Buffer, position: int, site: int) -> int:
    """Why the byte that the read at `site` takes from `position` is undefined."""
    if not buffer.start <= position < buffer.end:
        return buffer_origin(Origin.PAST_BUFFER, buffer, site)
    return core.origins[position >> 5] or buffer_origin(Origin.NEVER_WRITTEN, buffer, site)


def require_defined(core: Core, buffer: Buffer, use: int, start: int, end: int, site: int) -> None:
    at = first_undefined(core, start, end)
    if at < end:
        complain(core, Problem.UNDEFINED_IN_UB, site, use, buffer.tag, at, origin_at(core, buffer, at, 0))


def require_rows_defined(
    core: Core, buffer: Buffer, use: int, start: int, length: int, pitch: int, rows: int, site: int
) -> None:
    if pitch == length or rows == 1:
        first, last = blocks_of(start, start + rows * length)
        if last - first > 32 and are_defined(core, first, last - 1):
            start, length, rows = 32 * (last - 1), start + rows * length - 32 * (last - 1), 1
    for row in range(rows):
        first = start + row * pitch
        if (first & 31) + length > 32 or undefined_bytes(core, first, length):
            require_defined(core, buffer, use, first, first + length, site)
