"""Which bytes of the UB are undefined, and why. Origins are kept by the 32-byte block."""

from vreg.checks.bits import FULL, assign, clear_blocks, fill_words, first_set
from vreg.core.addresses import MAX_OWNERS, PLACE_BITS, POSITIONS, SITE_BITS
from vreg.core.codes import Origin, Problem
from vreg.core.state import Buffer, Core, fail, place
from vreg.native.functions import native


def origin(kind: int, where: int) -> int:
    return kind << PLACE_BITS | where


def buffer_origin(kind: int, buffer: Buffer, site: int) -> int:
    return origin(kind, (buffer.tag & (MAX_OWNERS - 1)) << SITE_BITS | site)


def note_use(buffer: Buffer, start: int, end: int) -> None:
    buffer.used_start, buffer.used_end = min(buffer.used_start, start), max(buffer.used_end, end)


@native
def forget(core: Core, buffer: Buffer) -> None:
    """Make a buffer undefined, in time proportional to what was written."""
    if buffer.used_start < buffer.used_end:
        fill_words(core.undefined, buffer.used_start >> 5, (buffer.used_end + 31) >> 5, FULL)
        clear_blocks(core.origins, buffer.used_start, buffer.used_end)
    buffer.used_start, buffer.used_end = POSITIONS, 0


def define(core: Core, buffer: Buffer, start: int, end: int) -> None:
    note_use(buffer, start, end)
    assign(core.undefined, start, end, 0)


@native
def undefine(core: Core, start: int, end: int, why: int) -> None:
    assign(core.undefined, start, end, FULL)
    fill_words(core.origins, start >> 5, (end + 31) >> 5, why)


@native
def blame(core: Core, buffer: Buffer, position: int, kind: int, site: int) -> None:
    """Should the block at `position` prove undefined, it is because the call at `site` left it out."""
    if core.checks and buffer.start <= position < buffer.end:
        note_use(buffer, position, position + 1)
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
        fail(core, Problem.UNDEFINED_IN_UB, site, use, buffer.tag, at, origin_at(core, buffer, at, 0))
