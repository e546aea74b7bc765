"""Races and undefined reads of SIMT threads: among themselves, between cores, and against earlier pipes.

Cores run their SIMT functions one after another, so a token's time alone says whose it is:

    ... earlier phases | other cores | this core, before its last barrier | this interval
                   phase_start    core_start                        interval_start

A token of another core, or of another thread in this interval, is a *rival*. An access that meets one in
its own plane leaves it there with MANY, and puts its own token in the plane's twin. A write's token
there has MANY if the writes have had two values.
"""

from __future__ import annotations

from typing import Any

from vreg.checks import clocks, definedness, gm, scalar_cache, simt_shadow, spans, ub_races
from vreg.checks.simt_shadow import event_of, first_index, has_one_value, plane_of, token_for
from vreg.checks.simt_verdicts import (
    THREAD,
    WHO,
    defined_since,
    is_rival,
    judge,
    keeps_value,
    require_defined,
    since_of,
)
from vreg.dtypes import BOOL, I64, U32
from vreg.native.context import direct
from vreg.native.functions import copy, native, splat, trailing_zeros
from vreg.native.scalars import integer
from vreg.native.structs import Words
from vreg.native.vec import IRValue, const, where
from vreg.state.codes import Problem, Use
from vreg.state.core import Core, owner, place
from vreg.state.findings import complain
from vreg.state.simt import (
    ALL_LANES,
    ATOMICS,
    EACH_LANE,
    EVENT_SHIFT,
    LANES,
    MANY,
    OTHERS,
    READS,
    WRITES,
    Kind,
    Shadow,
    Threads,
    View,
)

SIZES = (4, 8, 2, 1)  # of an access, the most usual first
PIPE_USES = (Use.MTE2_READ, Use.S_WRITE, Use.MTE3_WRITE, Use.S_ATOMIC, Use.MTE3_ATOMIC)


def use_of(kind: int) -> int:
    return Use.V_READ if kind & 3 == READS else Use.V_WRITE


# Other pipes


@native
def is_contested(core: Core, start: int, end: int) -> bool:
    for other in PIPE_USES:
        bound = gm.horizon(core, Use.V_WRITE, other)
        if core.gm_latest[other] > bound and spans.find(core.gm, other, start, end, bound).address:
            return True
    for address in range(start & -(1 << spans.CHUNK_BITS), end, 1 << spans.CHUNK_BITS):
        if core.last_cache_page and scalar_cache.page_at(core, address).address:
            return True
    return False


@native
def check_pipes(core: Core, kind: int, start: int, end: int, site: int, thread: int) -> None:
    use, others = use_of(kind), gm.simt_rivals(kind & 3)
    core.simt_thread = thread + 1
    for other in PIPE_USES:
        bound = gm.horizon(core, use, other)
        if others >> other & 1 and core.gm_latest[other] > bound:
            span = spans.find(core.gm, other, start, end, bound)
            if span.address and not clocks.auto_synced(core, use, other):
                at, stop = max(start, span.start), min(end, span.end)
                complain(core, Problem.GM_RACE, place(core, site), use, other, span.stamp, at, stop)
    if core.last_cache_page:
        scalar_cache.pass_by(core, use, start, end, place(core, site))


@native
def leave_buffer(core: Core, view: View) -> None:
    """At the function's end, show the other pipes what its threads did to a buffer."""
    simt, shadow, buffer = core.launch.simt, view.shadow, owner(core, view.origin)
    first, length = (
        view.lead >> shadow.shift,
        (view.lead + view.size + (1 << shadow.shift) - 1) >> shadow.shift,
    )
    for plane in range(OTHERS):
        tokens, index = Words(shadow.planes[plane]), first if shadow.planes[plane] else length
        while (index := first_index(tokens, index, length, simt.call_start, True)) < length:
            stop = first_index(tokens, index, length, simt.call_start, False)
            start, nbytes = shadow.start + (index << shadow.shift), (stop - index) << shadow.shift
            core.simt_thread = (tokens[index] & THREAD) + 1
            when = event_of(simt, tokens[index]).stamp
            ub_races.touch(core, buffer, use_of(plane), start, nbytes, 0, 1, when)
            if plane != READS:
                definedness.define(core, buffer, start, start + nbytes)
            index = stop


# A warp's access


@direct
def _lanes(mask: Any) -> IRValue:
    return integer(mask).astype(U32).view(BOOL)


@direct
def _mask(lanes: IRValue) -> Any:
    return integer(lanes.view(U32, scalar=True))


@direct
def _each(number: Any) -> IRValue:
    return splat(number, U32, LANES)


@direct
def _tokens_from(first: Any) -> IRValue:
    return _each(first) + const(range(LANES), U32)


@direct
def _rivals(simt: Threads, tokens: IRValue, since: Any, mine: IRValue) -> Any:
    """`is_rival` for each lane."""
    is_others = (tokens >= _each(simt.interval_start)) & ((tokens ^ mine) & WHO != 0)
    return _mask((tokens >= _each(since)) & ((tokens < _each(simt.core_start)) | is_others))


@direct
def _put(plane: Words, index: Any, mask: Any, tokens: IRValue) -> None:
    plane.store(index, where(_lanes(mask), tokens, plane.load(index, LANES)))


def note_run(core: Core, view: View, mask: int, site: int, kind: int, start: int, size: int) -> bool:
    """Lanes on consecutive elements from the offset `start`. Returns False if they need a closer look."""
    simt, shadow, plane = core.launch.simt, view.shadow, kind & 3
    if view.is_contested or size != 1 << shadow.shift or simt.last_fence > simt.call_start:
        return False
    first = token_for(core, simt, site, kind)
    index, since, mine = (view.lead + start) >> shadow.shift, since_of(simt, shadow), _tokens_from(first)
    own, touched = plane_of(core, shadow, plane), 0
    for other in (READS, WRITES, ATOMICS):
        tokens, conflicts = Words(shadow.planes[other]), other != plane and WRITES in (other, plane)
        if conflicts and tokens.address:
            if mask & _rivals(simt, tokens.load(index, LANES), since, mine):
                return False
            touched |= _mask(tokens.load(index, LANES) >= _each(since))
    if plane != WRITES and (
        start < view.known_start or min(start + LANES * size, view.size) > view.known_end
    ):
        if not shadow.planes[WRITES]:
            return False
        if mask & _mask(Words(shadow.planes[WRITES]).load(index, LANES) < _each(defined_since(simt, shadow))):
            return False
    old = own.load(index, LANES)
    recent = _mask(old >= _each(since))
    rivals = mask & _rivals(simt, old, since, mine) if recent else 0
    if rivals:
        if plane == WRITES:
            return False
        is_second = (old < _each(simt.core_start)) | ((old ^ mine) & _each(THREAD) != _each(0))
        _put(plane_of(core, shadow, plane + OTHERS), index, rivals & _mask(is_second), mine)
        _put(own, index, mask, where(_lanes(rivals), old | _each(MANY), mine))
    elif plane == WRITES and mask & (touched | recent):
        updates = _tokens_from(token_for(core, simt, site, Kind.UPDATE))
        _put(own, index, mask, where(_lanes(touched | recent), updates, mine))
    else:
        _put(own, index, mask, mine)
    return True


@native
def note_whole_read(core: Core, view: View, site: int, start: int, size: int) -> bool:
    return not view.lead & size - 1 and note_run(core, view, ALL_LANES, site, Kind.READ, start, size)


@native
def note_whole_write(core: Core, view: View, site: int, start: int, size: int) -> bool:
    return not view.lead & size - 1 and note_run(core, view, ALL_LANES, site, Kind.WRITE, start, size)


def leave_token(core: Core, shadow: Shadow, plane: int, own: Words, index: int, mine: int) -> None:
    """The element has a rival."""
    old = own[index]
    own[index] = old | MANY
    if old < core.launch.simt.core_start or (old ^ mine) & THREAD:
        plane_of(core, shadow, plane + OTHERS)[index] = mine


def note_store(core: Core, view: View, index: int, mine: int, site: int, is_same: bool) -> None:
    """Leave the token of a write that has been judged. `is_same` if it keeps the element's value."""
    simt, shadow, thread = core.launch.simt, view.shadow, mine & THREAD
    since, own, reads = since_of(simt, shadow), Words(shadow.planes[WRITES]), Words(shadow.planes[READS])
    is_same &= has_one_value(simt, shadow, index, since)
    if is_rival(simt, own[index], since, thread):
        leave_token(core, shadow, WRITES, own, index, mine)
        if not is_same:
            Words(shadow.planes[WRITES + OTHERS])[index] |= MANY
        else:
            simt_shadow.add_sharer(simt, shadow, index, thread)
    elif is_same or (own[index] < since and not (reads.address and reads[index] >= since)):
        own[index] = mine
    else:
        own[index] = as_update(core, simt, mine, site)


def as_update(core: Core, simt: Threads, token: int, site: int) -> int:
    is_plain = event_of(simt, token).kind == Kind.WRITE
    return token_for(core, simt, site, Kind.UPDATE) + (token & 31) if is_plain else token


def store_lane(simt: Threads, view: View, lane: int, size: int) -> None:
    """Ahead of the warp's move, so that the next lane compares its value with this one."""
    for each in SIZES:
        if size == each:
            copy(view.host + (simt.words[lane] - view.origin), simt.values + lane * each, each)


@native
def note_element(core: Core, view: View, mine: int, kind: int, offset: int, size: int, site: int) -> None:
    """One thread's access, in full."""
    simt, shadow, plane, thread = core.launch.simt, view.shadow, kind & 3, mine & THREAD
    since, own, at = since_of(simt, shadow), plane_of(core, shadow, plane), view.lead + offset
    if view.is_contested:
        check_pipes(core, kind, shadow.start + at, shadow.start + at + size, site, thread)
    is_same = plane == WRITES and keeps_value(simt, view, mine, offset, size)
    for index in range(at >> shadow.shift, (at + size) >> shadow.shift):
        for other in (READS, WRITES, ATOMICS):
            tokens = Words(shadow.planes[other])
            if WRITES in (other, plane) and tokens.address and is_rival(simt, tokens[index], since, thread):
                judge(core, view, other, index, mine, offset, size)
        if plane == WRITES:
            note_store(core, view, index, mine, site, is_same)
        elif is_rival(simt, own[index], since, thread):
            leave_token(core, shadow, plane, own, index, mine)
        else:
            own[index] = mine
        written = Words(shadow.planes[WRITES])
        is_known = view.known_start <= offset and offset + size <= view.known_end
        if is_known or (written.address and written[index] >= defined_since(simt, shadow)):
            continue
        if kind == Kind.EXCHANGE:  # it defines the element, as the store of a flag would
            flag = token_for(core, simt, site, Kind.FLAG) + (mine & 31)
            plane_of(core, shadow, WRITES)[index] = flag
        else:
            require_defined(core, view, (index << shadow.shift) - view.lead, 1 << shadow.shift, site, thread)


@direct
def _put_indices(simt: Threads, base: Any, shift: Any) -> None:
    indices = simt.words.load(0, LANES) - splat(base, I64, LANES) >> splat(shift, I64, LANES)
    simt.elements.store(0, indices)


def is_of_event(shadow: Shadow, index: int, mine: int, since: int) -> bool:
    """Whether the only stores to an element are of the same line and time as this one, and so harmless."""
    first = Words(shadow.planes[WRITES])[index]
    last = Words(shadow.planes[WRITES + OTHERS])[index] if first & MANY else first
    return first < since or ((first ^ mine) | (last ^ mine)) >> EVENT_SHIFT == 0


def is_full(simt: Threads, shadow: Shadow, plane: int) -> bool:
    """Whether every element has two tokens from this interval, as in a histogram or a table."""
    twin, length = Words(shadow.planes[plane + OTHERS]), simt_shadow.length_of(shadow)
    index = shadow.full_until[plane] if shadow.full_in[plane] == simt.interval else 0
    while index < length and twin[index] >= simt.interval_start:
        index += 1
    shadow.full_in[plane], shadow.full_until[plane] = simt.interval, index
    return index == length


@native
def note_lanes(core: Core, view: View, mask: int, first: int, kind: int, size: int, site: int) -> None:
    """Where no other plane matters, most elements are new in this phase, or have two tokens already."""
    simt, shadow, plane, noted = core.launch.simt, view.shadow, kind & 3, mask
    own, since, elements = plane_of(core, shadow, plane), since_of(simt, shadow), simt.elements
    if plane == WRITES:
        is_alone = not (shadow.planes[READS] | shadow.planes[ATOMICS])
    else:
        is_alone = not shadow.planes[WRITES] and view.known_end - view.known_start == view.size
    is_simple = is_alone and size == 1 << shadow.shift and not view.is_contested
    if is_simple:
        twin, interval_start = Words(shadow.planes[plane + OTHERS]), simt.interval_start
        if plane != WRITES and twin.address and is_full(simt, shadow, plane):
            return
        _put_indices(simt, view.origin - view.lead, shadow.shift)
        if plane != WRITES and twin.address and mask == ALL_LANES:
            oldest = interval_start
            for lane in EACH_LANE:
                oldest = min(oldest, twin[elements[lane]])
            if oldest == interval_start:
                return
        while mask:
            lane = trailing_zeros(mask)
            index = elements[lane]
            if own[index] < since:
                own[index] = first + lane
            elif not is_rival(simt, own[index], since, (first & THREAD) + lane):
                own[index] = as_update(core, simt, first + lane, site)
            elif plane != WRITES:
                leave_token(core, shadow, plane, own, index, first + lane)
            else:
                break
            mask &= mask - 1
    noted = noted & ~mask if plane == WRITES and mask else 0
    while noted:
        store_lane(simt, view, trailing_zeros(noted), size)
        noted &= noted - 1
    while mask:
        lane = trailing_zeros(mask)
        mine, offset = first + lane, simt.words[lane] - view.origin
        if is_simple and plane == WRITES and is_of_event(shadow, elements[lane], mine, since):
            note_store(core, view, elements[lane], mine, site, keeps_value(simt, view, mine, offset, size))
        else:
            note_element(core, view, mine, kind, offset, size, site)
        if plane == WRITES:
            store_lane(simt, view, lane, size)
        mask &= mask - 1


def depends_on_lane(simt: Threads, view: View, offset: int) -> bool:
    """Whether a read of an element may be harmless in a warp's first and last lanes, and not between them."""
    index = (view.lead + offset) >> view.shadow.shift
    if not has_one_value(simt, view.shadow, index, since_of(simt, view.shadow)):
        return False
    token = Words(view.shadow.planes[WRITES])[index]
    return token & MANY != 0 and is_rival(simt, token, 0, 0)


def prepare(core: Core, view: View, size: int, align: int) -> None:
    shift = trailing_zeros(size | align | view.lead)
    if shift < view.shadow.shift:
        simt_shadow.refine(core, view.shadow, shift)


@native
def acquire(simt: Threads, mask: int) -> None:
    """These lanes read what may be a flag."""
    while mask:
        simt.acquired[simt.first_thread + trailing_zeros(mask)] = simt.now
        mask &= mask - 1
