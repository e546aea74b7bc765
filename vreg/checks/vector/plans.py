"""Checking a call of a vector function before it runs, from the bytes that each site is going to touch.

Most addresses are linear in the loop counters, so a few multiplications give each site's *footprint*: rows of
one length at equal distances. `vreg.emit.twins.planning` emits them, and tests their alignment. They make up
the call's *plan*. If that shows the call to have no fault, the effects of its checks are applied here, and
the function's bare twin runs. Any other call is checked access by access, and only that reports faults.

    for row in range(3):
        LoadAlign(a, x + 32 * row)              touches 512 bytes, and needs 3 rows of 100, 128 bytes apart
        StoreAlign(y + 32 * row, a, first_25)   touches such rows; x's must be defined, and apart from these

A load is recorded for the other pipes at the bytes that it finds defined, as it is when it is checked alone.
"""

from vreg.checks import bits, definedness, recording, ub_races
from vreg.checks.vector import memos
from vreg.native.functions import copy, native, trailing_zeros
from vreg.native.structs import Words
from vreg.state.accesses import running
from vreg.state.addresses import ARENA_MASK, MARGIN, index_of, word_for
from vreg.state.codes import Use
from vreg.state.core import Buffer, Core, stamp
from vreg.state.plans import PLANE_WORDS, Footprint, Footprints, Rows


def span(rows: Rows) -> int:
    return rows.pitch * (rows.count - 1) + rows.length


# A short call takes little more than its plan. So a plan whose footprints are single rows, with nothing
# unusual about them, is settled by these four, which take their numbers in the host's registers.


def _is_plain(core: Core, word: int, length: int, use: int) -> bool:
    buffer, start = _locate(core, word)
    end = start + length
    if not (_is_in_bounds(core, buffer, start, end) and start < end <= buffer.end) or buffer.overlaps:
        return False
    return ub_races.is_ordered(core, buffer, use) and (
        use == Use.V_WRITE or _are_blocks_defined(core, start, end)
    )


@native
def is_plain_load(core: Core, word: int, length: int) -> bool:
    return _is_plain(core, word, length, Use.V_READ)


@native
def is_plain_store(core: Core, word: int, length: int) -> bool:
    return _is_plain(core, word, length, Use.V_WRITE)


@native
def commit_load(core: Core, word: int, length: int, site: int) -> None:
    buffer = core.buffers[index_of(word)]
    ub_races.record_range(core, buffer, Use.V_READ, word & ARENA_MASK, length, stamp(core, site))


@native
def commit_store(core: Core, word: int, length: int, site: int) -> None:
    buffer, start = core.buffers[index_of(word)], word & ARENA_MASK
    if not _are_blocks_defined(core, start, start + length):
        definedness.define(core, buffer, start, start + length)
    ub_races.record_range(core, buffer, Use.V_WRITE, start, length, stamp(core, site))


@native
def settle(core: Core, count: int) -> bool:
    """Apply the effects of the call whose plan has `count` footprints, if it is sure to have no fault."""
    if recording.is_on(core):
        return False
    sites = running(core).plan.footprints
    used = stored = shared = doubtful = 0
    for index in range(count):
        site = sites[index]
        if site.touched.length:
            buffer, start = _locate(core, site.word)
            end, bit = start + span(site.touched), 1 << (buffer.tag & 63)
            site.buffer, site.start, site.end, site.plane = buffer, start, min(end, buffer.end), Words(0)
            if not _is_in_bounds(core, buffer, start, end):
                return False
            if site.use == Use.V_READ:
                is_ordered = ub_races.is_ordered(core, buffer, Use.V_READ)
                shared |= stored & bit | buffer.overlaps
                if end > buffer.end or not _are_blocks_defined(core, start, end):
                    doubtful |= 1 << (index & 63)
            elif end <= buffer.end:
                is_ordered = ub_races.is_ordered(core, buffer, Use.V_WRITE)
                shared |= used & bit | buffer.overlaps
                stored |= bit
            else:
                return False
            used |= bit
            if not is_ordered and not ub_races.are_over(core, buffer, site.use, site.start, site.end):
                return False
    if (shared and _has_hazard(sites, count)) or (doubtful and not _review_loads(core, count, doubtful)):
        return False
    for index in range(count):
        if sites[index].touched.length:
            _commit(core, sites[index])
    memos.note_plan(core)
    return True


def _locate(core: Core, word: int) -> tuple[Buffer, int]:
    """If the word's buffer no longer exists, the position is in none."""
    buffer = core.buffers[index_of(word)]
    return buffer, word - word_for(buffer.tag, 0)


def _is_in_bounds(core: Core, buffer: Buffer, start: int, end: int) -> bool:
    """Whether a range starts in its buffer, and lies in the UB."""
    return buffer.start <= start < buffer.end and start >= MARGIN and end <= core.ub_end


def _are_blocks_defined(core: Core, start: int, end: int) -> bool:
    first, last = bits.blocks_of(start, end)
    if last - first <= 8:
        return not bits.words_below(core.undefined, first, last).any()
    return definedness.are_defined(core, first, last)


# Hazards


@native
def _has_hazard(sites: Footprints, count: int) -> bool:
    for index in range(count):
        site = sites[index]
        own, others = site.needed if site.use == Use.V_READ else site.touched, site.rivals
        while others and site.touched.length:
            other = sites[trailing_zeros(others)]
            others &= others - 1
            if other.touched.length and _may_meet(site.start, own, other.start, other.touched):
                return True
    return False


def _may_meet(start: int, rows: Rows, other_start: int, other: Rows) -> bool:
    if start + span(rows) <= other_start or other_start + span(other) <= start or not rows.length:
        return False
    return not _is_in_gaps(start, rows, other_start, other) and not _is_in_gaps(
        other_start, other, start, rows
    )


@native
def _is_in_gaps(start: int, rows: Rows, other_start: int, other: Rows) -> bool:
    """Whether each row of `other` lies between two of `rows`, were those to go on in both directions."""
    if rows.count == 1 or (other.count > 1 and other.pitch != rows.pitch):
        return False
    offset = (other_start - start) % rows.pitch
    return rows.length <= offset <= rows.pitch - other.length


# Loads of undefined bytes


@native
def _review_loads(core: Core, count: int, loads: int) -> bool:
    """Take the undefined bytes out of some footprints. Returns whether none of them is needed."""
    plan = running(core).plan
    while loads:
        index = trailing_zeros(loads)
        load = plan.footprints[index]
        loads &= loads - 1
        if load.start + span(load.needed) > load.end:
            return False
        if not _trim(core, count, load):
            if not _find_missing(core, count, load):
                return False
            _draw(core, load, plan.planes + index * PLANE_WORDS)
    return True


def _trim(core: Core, count: int, load: Footprint) -> bool:
    """For a load whose undefined bytes, if it has any, are at its end and stay undefined while it runs."""
    clean = max(load.start + span(load.needed) - 1 & -32, load.start)  # its last needed block
    is_quick = _are_blocks_defined(core, load.start, clean)
    clean = definedness.first_undefined(core, clean if is_quick else load.start, load.end)
    if load.touched.count > 1:
        return clean == load.start + span(load.touched)
    if clean < load.end:
        if (
            clean < load.start + span(load.needed)
            or definedness.first_defined(core, clean, load.end) < load.end
        ):
            return False
        for index in range(count):
            store = running(core).plan.footprints[index]
            if _is_store_in(store, clean, load.end) and not load.later >> index & 1:
                return False
    load.touched.length = clean - load.start
    return True


def _is_store_in(site: Footprint, start: int, end: int) -> bool:
    return site.use == Use.V_WRITE and site.touched.length != 0 and site.start < end and start < site.end


def _find_missing(core: Core, count: int, load: Footprint) -> bool:
    """Put what a load finds undefined in `Plan.missing`. Returns whether that is certain, and not needed."""
    plan, (first, last) = running(core).plan, bits.blocks_of(load.start, load.end)
    copy(plan.missing + first, core.undefined + first, 4 * (last - first))
    for index in range(count):
        store = plan.footprints[index]
        if load.earlier >> index & 1 and _is_store_in(store, load.start, load.end):
            if store.buffer.address != load.buffer.address:
                return False
            _clear_rows(plan.missing, store.start, store.touched)
    for index in range(count):
        store = plan.footprints[index]
        is_mixed = not load.later >> index & 1 and _is_store_in(store, load.start, load.end)
        if is_mixed and _has_any(plan.missing, store.start, store.touched, load.start, load.end):
            return False
    return not _has_any(plan.missing, load.start, load.needed, load.start, load.end)


@native
def _has_any(plane: Words, start: int, rows: Rows, low: int, high: int) -> bool:
    """Whether a bit is set in the rows, within [low, high)."""
    for row in range(rows.count):
        first, end = max(start + row * rows.pitch, low), min(start + row * rows.pitch + rows.length, high)
        if first < end and bits.first_unlike(plane, first, end, 0) < end:
            return True
    return False


def _draw(core: Core, load: Footprint, plane: Words) -> None:
    """Give a load a plane of the bytes that it finds defined."""
    rows, (first, last) = load.touched, bits.blocks_of(load.start, load.end)
    bits.fill_words(plane, first, last, 0)
    for row in range(rows.count):
        start = load.start + row * rows.pitch
        if start < load.end:
            bits.assign(plane, start, min(start + rows.length, load.end), bits.FULL)
    bits.combine(plane, running(core).plan.missing, first, last, False)
    load.plane = plane


# Effects


def _commit(core: Core, site: Footprint) -> None:
    rows, when = site.touched, stamp(core, site.site)
    if site.plane.address:
        return ub_races.touch_plane(core, site.buffer, Use.V_READ, site.plane, site.start, site.end, when)
    ub_races.record(core, site.buffer, site.use, site.start, rows.length, rows.pitch, rows.count, when)
    if site.use == Use.V_WRITE and not _are_blocks_defined(core, site.start, site.end):
        _clear_rows(core.undefined, site.start, rows)


@native
def _clear_rows(plane: Words, start: int, rows: Rows) -> None:
    if rows.count == 1 or (start | rows.pitch) & 31:
        for row in range(rows.count):
            bits.assign(plane, start + row * rows.pitch, start + row * rows.pitch + rows.length, 0)
        return
    first, whole, step = start >> 5, rows.length >> 5, rows.pitch >> 5
    if whole:
        bits.fill_rows(plane + first, whole, step, rows.count, 0)
    for row in range(rows.count if rows.length & 31 else 0):
        plane[first + row * step + whole] &= bits.FULL << (rows.length & 31)
