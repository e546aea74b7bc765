"""Which bytes of the UB are undefined, and why.

`Core.undefined` is a plane with a bit set for each undefined byte. Each 32-byte block also has an *origin*,
the reason for its undefined bytes: an `Origin` above the place that caused it. Loads and stores carry both
along without complaint. The fault comes when an undefined byte reaches GM, an address or a scalar.

    DataCopyPad(p, x, 40 bytes)     bytes 0..39 are defined; 40..63 are not, and their origin is FILLER
    Adds(q, p, 1, 16 floats)        bytes 40..63 of q are undefined, with the same origin
    DataCopy(y, q, 16 floats)       a fault, which names the first line

AllocTensor undefines the blocks that copies wrote or read since the buffer's last AllocTensor, and no others.
If Duplicate fills bytes 0..255 of a buffer once, and each tile is copied in behind them, they stay defined.
"""

from vreg.checks.bits import (
    FULL,
    assign,
    blocks_of,
    clear_blocks,
    fill_words,
    first_set,
    first_unlike,
    words_below,
)
from vreg.checks.stamps import fill_stamps
from vreg.native.functions import copy, fill, native
from vreg.native.vec import where
from vreg.state.addresses import MAX_OWNERS, PLACE_BITS, POSITIONS, SITE_BITS
from vreg.state.codes import Origin, Problem
from vreg.state.core import Buffer, Core, complain, place


def origin(kind: int, at: int) -> int:
    return kind << PLACE_BITS | at


def buffer_origin(kind: int, buffer: Buffer, site: int) -> int:
    return origin(kind, (buffer.tag & (MAX_OWNERS - 1)) << SITE_BITS | site)


def _clear_origins(core: Core, first: int, last: int) -> None:
    fill(core.origins + first, 0, 8 * max(last - first, 0))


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
    for row in range(rows):
        first, last = blocks_of(start + row * pitch, start + row * pitch + length)
        fill_words(core.copied, first, last, FULL)


@native
def forget_copied(core: Core, buffer: Buffer) -> None:
    first, last = blocks_of(buffer.copied_start, buffer.copied_end)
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
    if pitch == width and whole:
        fill_words(core.undefined, first, first + rows * step, 0)
    else:
        for row in range(rows if whole else 0):
            fill_words(core.undefined, first + row * step, first + row * step + whole, 0)
    for row in range(rows if high != width else 0):
        core.undefined[first + row * step + whole] = FULL << (high & 31)
        core.origins[first + row * step + whole] = why


def copy_blocks(core: Core, source: Buffer, to: int, origin: int, blocks: int, site: int) -> None:
    for block in range(first_set(core.undefined, 32 * origin, 32 * (origin + blocks)) >> 5, origin + blocks):
        why = core.origins[block] or buffer_origin(Origin.NEVER_WRITTEN, source, site)
        core.origins[to - origin + block] = why
    copy(core.undefined + to, core.undefined + origin, 4 * blocks)


def set_origin(core: Core, position: int, why: int) -> None:
    core.origins[position >> 5] = why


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
    for row in range(rows):
        first = start + row * pitch
        if (first & 31) + length > 32 or undefined_bytes(core, first, length):
            require_defined(core, buffer, use, first, first + length, site)
