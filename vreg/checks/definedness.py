"""Which bytes of the UB are undefined, and why. Origins are kept by the 32-byte block.

AllocTensor undefines the blocks that copies wrote or read since the buffer's last AllocTensor, and no others.
If Duplicate fills bytes 0..255 of a buffer once, and each tile is copied in behind them, they stay defined.
"""

from vreg.checks.bits import FULL, assign, blocks_of, clear_blocks, fill_words, first_set, words_below
from vreg.native.functions import native
from vreg.state.addresses import MAX_OWNERS, PLACE_BITS, POSITIONS, SITE_BITS
from vreg.state.codes import Origin, Problem
from vreg.state.core import Buffer, Core, complain, place


def origin(kind: int, where: int) -> int:
    return kind << PLACE_BITS | where


def buffer_origin(kind: int, buffer: Buffer, site: int) -> int:
    return origin(kind, (buffer.tag & (MAX_OWNERS - 1)) << SITE_BITS | site)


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
            core.origins.store(block, core.origins.load(block, 8) & ~marks)
    else:
        fill_words(core.undefined, first, last, FULL)
        fill_words(core.origins, first, last, 0)
    buffer.copied_start, buffer.copied_end, buffer.copied_has_gaps = POSITIONS, 0, 0


def define(core: Core, buffer: Buffer, start: int, end: int) -> None:
    assign(core.undefined, start, end, 0)


@native
def undefine(core: Core, start: int, end: int, why: int) -> None:
    assign(core.undefined, start, end, FULL)
    fill_words(core.origins, start >> 5, (end + 31) >> 5, why)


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
    at = first_set(core.undefined, start, end)
    if at < end:
        complain(core, Problem.UNDEFINED_IN_UB, site, use, buffer.tag, at, origin_at(core, buffer, at, 0))
