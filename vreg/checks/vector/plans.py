"""Checking a call of a vector function before it runs, from the bytes that each site is going to touch.

Most addresses are linear in the loop counters, so a few multiplications give each site's *footprint*: rows of
one length at equal distances. `vreg.emit.twins.planning` emits them, and tests their alignment. They make up
the call's *plan*. If that shows the call to have no fault, the effects of its checks are applied here, and
the function's bare twin runs. Any other call is checked access by access, so one piece of code reports faults.

    for row in range(3):                    x touches 464 bytes, and needs three rows of 100
        LoadAlign(a, x + 26 * row)          y touches three rows of 100, 104 bytes apart
        StoreAlign(y + 26 * row, a, mask)   so x's needed rows must be defined, and apart from y's

A load is recorded for the other pipes at the bytes that it finds defined, as it is when it is checked alone.
"""

from vreg.checks import bits, definedness, recording, ub_races
from vreg.native.functions import copy, native, trailing_zeros
from vreg.native.structs import Words
from vreg.state.accesses import running
from vreg.state.addresses import MARGIN, index_of, word_for
from vreg.state.codes import Use
from vreg.state.core import Core, stamp
from vreg.state.plans import PLANE_WORDS, Footprint, Footprints, Rows

# What becomes of a plan. An uneven one has a load with holes, for which a memo is quicker.
REFUSED, SETTLED, UNEVEN = range(3)


def span(rows: Rows) -> int:
    return rows.pitch * (rows.count - 1) + rows.length


@native
def settle(core: Core, count: int, takes_uneven: bool) -> int:
    """Apply the effects of the call whose plan has `count` footprints, if it is sure to have no fault."""
    sites = running(core).plan.footprints
    used = stored = shared = doubtful = 0
    for index in range(count):
        site = sites[index]
        if site.touched.length:
            if not _locate(core, site):
                return REFUSED
            bit, buffer = 1 << (index_of(site.word) & 63), site.buffer
            is_whole = site.end == site.start + span(site.touched)
            if site.use == Use.V_READ:
                unordered = ub_races.unordered_uses(core, buffer, Use.V_READ)
                shared |= stored & bit | buffer.overlaps
                if not (is_whole and _are_blocks_defined(core, site.start, site.end)):
                    doubtful |= 1 << index
            elif is_whole:
                unordered = ub_races.unordered_uses(core, buffer, Use.V_WRITE)
                shared |= used & bit | buffer.overlaps
                stored |= bit
            else:
                return REFUSED
            used |= bit
            if unordered and not ub_races.are_over(core, buffer, site.use, unordered, site.start, site.end):
                return REFUSED
    if shared and _has_hazard(sites, count):
        return REFUSED
    if doubtful:
        verdict = _review_loads(core, count, doubtful, takes_uneven)
        if verdict != SETTLED:
            return verdict
    for index in range(count):
        if sites[index].touched.length:
            _commit(core, sites[index])
    return SETTLED


@native
def settle_uneven(core: Core, count: int) -> bool:
    """For a call that no memo holds for. One that is being recorded must run its checks."""
    return not recording.is_on(core) and settle(core, count, True) == SETTLED


def _locate(core: Core, site: Footprint) -> bool:
    """Whether it starts in its buffer, and lies in the UB."""
    buffer = core.buffers[index_of(site.word)]
    start = site.word - word_for(buffer.tag, 0)
    end = start + span(site.touched)
    site.buffer, site.start, site.end, site.plane = buffer, start, min(end, buffer.end), Words(0)
    return max(buffer.start, MARGIN) <= start < buffer.end and end <= core.ub_end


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
        own, others = site.touched, site.rivals
        if site.use == Use.V_READ:
            own, others = site.needed, site.writers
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
def _review_loads(core: Core, count: int, loads: int, takes_uneven: bool) -> int:
    """Take the undefined bytes out of some footprints. None of them may be needed."""
    plan = running(core).plan
    while loads:
        index = trailing_zeros(loads)
        load = plan.footprints[index]
        loads &= loads - 1
        if load.start + span(load.needed) > load.end:
            return REFUSED
        if not _trim(core, count, load):
            if not takes_uneven:
                return UNEVEN
            if not _find_missing(core, count, load):
                return REFUSED
            _draw(core, load, plan.planes + index * PLANE_WORDS)
    return SETTLED


def _trim(core: Core, count: int, load: Footprint) -> bool:
    """For a load whose undefined bytes, if it has any, are at its end and stay undefined while it runs."""
    clean = definedness.first_undefined(core, load.start, load.end)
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
    """Put the bytes that a load finds undefined in `Plan.missing`. Returns whether they are sure, and unused."""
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
