"""Marking the loads and stores of a vector function in the planes, and reading those marks.

A load sets its bytes in its site's plane. A store also sets them in `Core.stored`, and clears them in
`Core.undefined`. A load is flawed if one of its bytes is set in either of those two.

    StoreAlign(p, a, first_8)    bytes 0..31: set in the site's plane and in `stored`, clear in `undefined`
    LoadAlign(b, p)              bytes 0..31 are stored, so tainted; 32..255 are undefined unless written

The functions here differ only in how they name the bytes. `vreg.checks.vector.lanes` has those for gathers.
"""

import functools
import operator
from collections.abc import Callable, Sequence

from vreg.checks import bits, definedness
from vreg.checks.vector import hazards
from vreg.checks.vector.flaws import ACTIVE
from vreg.dtypes import U32
from vreg.native.context import direct
from vreg.native.functions import native, splat
from vreg.native.structs import Words
from vreg.native.vec import IRValue, const
from vreg.state.accesses import Access
from vreg.state.addresses import ARENA_MASK, position_of, tag_of
from vreg.state.core import Core

Marks = tuple[tuple[Words, bool], ...]  # planes, each with whether the bytes are set in it or cleared
PIECES = (8, 4, 2, 1)
SIZES = (32, 64, 128, 256)  # marking more bytes than an access has would stall the host at the next one


def of_load(access: Access) -> Marks:
    return ((access.plane, True),)


def undefined_bits(core: Core, position: int, nbytes: int = 256, align: int = 1) -> IRValue:
    return bits.read(core.undefined, position, nbytes, align)


def stored_bits(core: Core, position: int, nbytes: int = 256, align: int = 1) -> IRValue:
    return bits.read(core.stored, position, nbytes, align)


@direct
def is_any_block_marked(core: Core, positions: Sequence[IRValue], or_undefined: bool) -> IRValue:
    """Whether a byte of the blocks at `positions` is stored."""
    planes = (core.undefined, core.stored) if or_undefined else (core.stored,)
    return functools.reduce(operator.or_, (x.load(at >> 5, None) for x in planes for at in positions)) != 0


@direct
def mark_blocks(marks: Marks, positions: Sequence[IRValue]) -> None:
    for plane, on in marks:
        for at in positions:
            plane.store(at >> 5, const(-on, U32))


def store_bits(core: Core, access: Access, position: int, active: IRValue, nbytes: int, align: int) -> None:
    for plane, on in hazards.store_marks(core, access):
        bits.mark(plane, position, active, on, nbytes, align)


def undefine_bits(core: Core, position: int, undefined: IRValue, nbytes: int, align: int) -> None:
    if undefined.any():
        definedness.doubt(core, position >> 5, position + nbytes + 31 >> 5)
        bits.mark(core.undefined, position, undefined, True, nbytes, align)


def store_words(core: Core, access: Access, block: int, piece: IRValue) -> bool:
    """Returns whether any of the bytes was stored before."""
    before = core.stored.load(block, piece.n)
    for plane, on in hazards.store_marks(core, access):
        old = plane.load(block, piece.n)
        plane.store(block, old | piece if on else old & ~piece)
    return (before & piece).any()  # type: ignore[return-value]


def inside_window(access: Access, word: int, align: int) -> bool:
    offset = word - access.window
    return offset & (align - 1) == 0 and 0 <= offset < access.window_size * align


def _load(core: Core, access: Access, word: int, used: IRValue, nbytes: int, align: int) -> bool:
    at = word & ARENA_MASK
    if ((undefined_bits(core, at, nbytes, align) | stored_bits(core, at, nbytes, align)) & used).any():
        return False
    bits.mark(access.plane, at, used, True, nbytes, align)
    return True


def _store(core: Core, access: Access, word: int, active: IRValue, nbytes: int, align: int) -> bool:
    if (stored_bits(core, word & ARENA_MASK, nbytes, align) & active).any():
        return False
    store_bits(core, access, word & ARENA_MASK, active, nbytes, align)
    return True


def _whole(nbytes: int) -> tuple[Callable[..., bool], Callable[..., bool]]:
    """`load_in_window` and `store_in_window`, for all of `nbytes` at the start of a block."""

    def load(core: Core, access: Access, word: int) -> bool:
        return inside_window(access, word, 32) and _load(core, access, word, bits.prefix(nbytes), nbytes, 32)

    def store(core: Core, access: Access, word: int, ordered: int) -> bool:
        is_plain = inside_window(access, word, 32) and not access.buffer.loaders & ~ordered
        return is_plain and _store(core, access, word, bits.prefix(nbytes), nbytes, 32)

    load.__name__, store.__name__ = f"load_{nbytes}", f"store_{nbytes}"
    return native(load), native(store)


WHOLE_LOADS, WHOLE_STORES = (dict(zip(SIZES, x, strict=True)) for x in zip(*map(_whole, SIZES), strict=True))


@native
def load_in_window(core: Core, access: Access, word: int, align: int) -> bool:
    """Mark a load of the active bytes in `core.transfer`, if it is in its site's window and has no flaw."""
    if not inside_window(access, word, align):
        return False
    used = core.transfer.load(ACTIVE, 8)
    if not (used & ~bits.short_prefix(32 - (word & 31))).any():  # it lies in one block
        return _load(core, access, word & -32, used << splat(word & 31, U32, 8), 32, 32)
    return _load(core, access, word, used, 256, 1) if word & 31 else _load(core, access, word, used, 256, 32)


@native
def store_in_window(core: Core, access: Access, word: int, align: int, ordered: int) -> bool:
    """The same for a clean store, if it meets nothing. `ordered` has its register and its sources."""
    if not inside_window(access, word, align) or access.buffer.loaders & ~ordered:
        return False
    if align == 32:
        return _store_some(core, access, word & ARENA_MASK)
    active = core.transfer.load(ACTIVE, 8) << splat(word & 31, U32, 8)  # it is no wider than its alignment
    return _store(core, access, word & -32, active, 32, 32)


def _store_some(core: Core, access: Access, position: int) -> bool:
    """Record a partial store that is clean and in its window, unless some bytes were stored before.

    It touches no more words than it must. The next row's store would otherwise read words that
    straddle these writes, and stall the host.
    """
    block, active = position >> 5, core.transfer + ACTIVE
    count = bits.words_in_use(active.load(0, 8))
    for size in PIECES:
        done = count & -2 * size
        if count & size and (core.stored.load(block + done, size) & active.load(done, size)).any():
            return False
    for size in PIECES:
        done = count & -2 * size
        if count & size:
            store_words(core, access, block + done, active.load(done, size))
    return True


@native
def store_span(core: Core, access: Access, word: int, nbytes: int, ordered: int) -> bool:
    """Record a clean store of 1 to 256 bytes at any address, unless it needs the full checks of `store`."""
    start, buffer = position_of(word), access.buffer
    end = start + nbytes
    if access.run_word:
        return end <= buffer.end and hazards.extend_run(core, access, buffer, word, nbytes)
    if start < access.start or end > access.end or tag_of(word) != buffer.tag or buffer.loaders & ~ordered:
        return False
    first, last, met = (start + 31) >> 5, end >> 5, False
    head, tail = bits.FULL << (start & 31) & bits.FULL, (1 << (end & 31)) - 1
    if first > last:  # it lies inside one block
        return not store_words(core, access, last, splat(head & tail, U32, 1))
    if start & 31:
        met = store_words(core, access, first - 1, splat(head, U32, 1))
    if tail:
        met |= store_words(core, access, last, splat(tail, U32, 1))
    for size in PIECES:
        if last - first & size:
            met |= store_words(core, access, first + (last - first & -2 * size), splat(bits.FULL, U32, size))
    return not met
