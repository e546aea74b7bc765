"""A warp's loads, stores and atomics. Each lane's pointer is in `Threads.words`, as C++ holds it."""

from __future__ import annotations

from typing import Any

from vreg.checks import definedness, simt_races, simt_shadow
from vreg.checks.simt_races import SIZES
from vreg.checks.simt_shadow import token_for
from vreg.dtypes import BOOL, I64, U32, U64
from vreg.native.context import direct
from vreg.native.functions import copy, fill, leading_zeros, native, splat, trailing_zeros
from vreg.native.scalars import integer
from vreg.native.structs import Bytes, Ints, Words
from vreg.native.vec import concat, const, where
from vreg.runtime import buffers, private
from vreg.runtime.transfers import copies, unset
from vreg.state.addresses import (
    MARGIN,
    MAX_OWNERS,
    PRIVATE_TAG,
    index_of,
    is_in_gm,
    is_private,
    position_of,
    tag_of,
    tensor_number,
    word_for,
)
from vreg.state.codes import Problem, Use
from vreg.state.core import (
    PRIVATE_BYTES,
    READ_ONLY,
    SHADOWED,
    STARTS_UNDEFINED,
    WATCHED,
    Core,
    owner,
    place,
    stamp,
    tensor_of,
)
from vreg.state.findings import fail
from vreg.state.simt import (
    ALL_LANES,
    ATOMICS,
    FIRST_LOCAL,
    LANES,
    READS,
    STACKS_BYTES,
    WRITES,
    Kind,
    Shadow,
    Threads,
    Trouble,
    View,
)


@native
def bind(core: Core, view: View, word: int) -> None:
    """Fill a view at the first access of a call."""
    simt, tag = core.launch.simt, tag_of(word)
    view.key, view.shadow, view.lead, view.is_contested = simt.call << 16 | tag, Shadow(0), 0, 0
    if is_in_gm(word):
        tensor = tensor_of(core, word)
        view.origin, view.host, view.size = word_for(tag, 0), tensor.host, tensor.size
        view.writable = 0 if tensor.flags & READ_ONLY else tensor.size
        view.known_start, view.known_end = 0, 0 if tensor.flags & STARTS_UNDEFINED else tensor.size
        if tensor.flags & WATCHED and tensor.size:
            view.shadow = simt_shadow.shadow_for(core, tensor)
            view.lead = tensor.base - view.shadow.start
            view.is_contested = simt_races.is_contested(core, tensor.base, tensor.base + tensor.size)
            core.gm_latest[Use.V_WRITE] = stamp(core, 0)
        return
    buffer = owner(core, word)
    start, end = (buffer.start, buffer.end) if core.checks else (MARGIN, core.ub_end)
    view.origin, view.host = word_for(tag, start - MARGIN), core.ub + start
    view.size = view.writable = end - start if tag else 0
    if core.checks and view.size:
        view.shadow = simt.ub_shadows[0 if buffer.overlaps else index_of(word)]
        if not buffer.overlaps:
            simt_shadow.reset(view.shadow, start, end - start, True)
        elif simt.overlap_call != simt.call:
            simt_shadow.reset(view.shadow, MARGIN, core.ub_end - MARGIN, True)
            simt.overlap_call = simt.call
        view.lead = start - view.shadow.start
        view.known_start, view.known_end = 0, definedness.first_undefined(core, start, end) - start
        simt.bound[simt.bound_count] = view.address
        simt.bound_count += 1


def view_of(core: Core, simt: Threads, word: int) -> View:
    number = MAX_OWNERS + tensor_number(word, core.launch.tensor_count) if is_in_gm(word) else index_of(word)
    view = simt.views[number]
    if view.key != simt.call << 16 | tag_of(word):
        bind(core, view, word)
    return view


@native
def refuse(core: Core, lane: int, word: int, site: int, size: int, align: int, kind: int) -> None:
    """Fault on an access that is outside its view, or not aligned."""
    core.simt_thread = core.launch.simt.first_thread + lane + 1
    use, where, start = simt_races.use_of(kind), place(core, site), position_of(word)
    if not tag_of(word):
        fail(core, Problem.OUTSIDE_OBJECT, where, word, size, 0, kind & 3 != READS)
    if is_in_gm(word):
        if word & align - 1 and word >= 0:
            fail(core, Problem.GM_MISALIGNED, where, word, align, 1)
        if start < 0 or start + size > tensor_of(core, word).size:
            fail(core, Problem.OUTSIDE_TENSOR, where, use, word, start, start + size)
        fail(core, Problem.READ_ONLY, where, tensor_number(word, core.launch.tensor_count))
    word, start = word + MARGIN, start + MARGIN
    buffers.require_aligned(core, word, align, use, site)
    buffers.require_in_ub(core, word, start, start + size, use, site)
    fail(core, Problem.OUTSIDE_BUFFER, where, use, word, start, start + size)


@direct
def _consecutive(words: Ints, first: Any, size: Any) -> Any:
    """A bit for each lane whose word is where a run from `first` would have it."""
    steps = const(range(LANES), I64) << splat(trailing_zeros(size), I64, LANES)
    return integer((words.load(0, LANES) - steps == splat(first, I64, LANES)).view(U32, scalar=True))


@direct
def _inside(words: Ints, origin: Any, last: Any, align: Any) -> Any:
    """A bit for each lane that is aligned, and at most `last` bytes after `origin`."""
    each = words.load(0, LANES).view(U64)
    is_aligned = each & splat(align - 1, U64, LANES) == 0
    is_inside = each - splat(origin, U64, LANES) <= splat(last, U64, LANES)
    return integer((is_aligned & is_inside).view(U32, scalar=True))


@native
def reach_private(core: Core, mask: int, site: int, size: int, kind: int) -> int:
    """Serve the lanes whose words lead to variables. Returns the others."""
    simt, others = core.launch.simt, 0
    while mask:
        lane = trailing_zeros(mask)
        mask &= mask - 1
        word = simt.words[lane]
        if not is_private(word):
            others |= 1 << lane
            continue
        number, offset = tag_of(word) - PRIVATE_TAG - FIRST_LOCAL, position_of(word)
        value, flaws, thread = simt.values + lane * size, simt.flaws + lane * size, simt.first_thread + lane
        core.simt_thread = thread + 1
        if not 0 <= number < simt.local_count or kind & 3 == ATOMICS:
            if kind & 3 != READS:
                fail(core, Problem.SIMT, place(core, site), Trouble.CALLERS_VARIABLE, kind)
            host = private.reach(core, word, size, False, site)
            copy(value, host, size)
            copy(flaws, host + PRIVATE_BYTES, size)
            continue
        length = simt.local_table[2 * number + 1]
        if offset < 0 or offset > length - size:
            fail(core, Problem.OUTSIDE_OBJECT, place(core, site), word, size, length, False)
        host = simt.stacks + (thread * simt.stack_bytes + simt.local_table[2 * number] + offset)
        for each in SIZES:
            if size == each and kind & 3 == READS:
                copy(value, host, each)
                copy(flaws, host + STACKS_BYTES, each)
            elif size == each:
                copy(host, value, each)
                copy(host + STACKS_BYTES, flaws, each)
    return others


@direct
def _put_hosts(host: Bytes, words: Ints, hosts: Ints, mask: Any) -> None:
    moved = words.load(0, LANES) + splat(host.address, I64, LANES)
    hosts.store(0, where(integer(mask).astype(U32).view(BOOL), moved, hosts.load(0, LANES)))


@direct
def _gather(host: Bytes, words: Ints, values: Bytes) -> None:
    """Through registers, as the host stalls on a wide load of what narrow stores have just written."""
    pieces = []
    for start in range(0, LANES, 4):
        piece = const(0, U32, 4)
        for lane in range(4):
            piece = piece.insert(lane, Words((host + words[start + lane]).address).load(0, None))
        pieces.append(piece)
    values.store(0, concat(*pieces))


def move_lanes(simt: Threads, view: View, mask: int, size: int, plane: int) -> None:
    """An atomic gets each lane's host address in place of a value. Of two stores, the higher lane's stays."""
    host, words, values = view.host + -view.origin, simt.words, simt.values
    if plane == ATOMICS:
        return _put_hosts(host, words, Ints(values.address), mask)
    if mask == ALL_LANES and size == 4 and plane == READS:
        return _gather(host, words, values)
    for each in SIZES:
        while size == each and plane == READS and mask:
            copy(values + trailing_zeros(mask) * each, host + words[trailing_zeros(mask)], each)
            mask &= mask - 1
        while size == each and plane == WRITES and mask:
            copy(host + words[trailing_zeros(mask)], values + trailing_zeros(mask) * each, each)
            mask &= mask - 1


def note_poll(core: Core, simt: Threads, mask: int, word: int, site: int) -> None:
    simt.poll, simt.polled = place(core, site), word
    if simt.last_fence > simt.phase_start:
        simt_races.acquire(simt, mask)


@native
def scattered(core: Core, mask: int, site: int, size: int, align: int, kind: int) -> Bytes:
    """Any access. Returns where the values that were read lie."""
    simt, plane = core.launch.simt, kind & 3
    if simt.local_count and plane == READS:
        fill(simt.flaws, 0, 8 * LANES)
    if plane == ATOMICS:
        note_poll(core, simt, mask, simt.words[trailing_zeros(mask)], site)
    while mask:
        lane = trailing_zeros(mask)
        word = simt.words[lane]
        if is_private(word):
            mask = reach_private(core, mask, site, size, kind)
            continue
        view = view_of(core, simt, word)
        last = (view.size if plane == READS else view.writable) - size
        lanes = mask & _inside(simt.words, view.origin, last, align) if last >= 0 else 0
        if not lanes >> lane & 1:
            refuse(core, lane, word, site, size, align, kind)
        if view.shadow.address:
            simt_races.prepare(core, view, size, align)
            flags = lanes & simt.fenced[simt.first_thread // LANES] if plane == WRITES else 0
            for part, each in ((lanes & ~flags, kind), (flags, Kind.FLAG)):
                if part:
                    simt_races.note_lanes(
                        core, view, part, token_for(core, simt, site, each), each, size, site
                    )
        if plane == ATOMICS and is_in_gm(word) and not simt.holds_atomics:
            copies.lock(core)  # a higher core may be in an atomic copy, on another host thread
            simt.holds_atomics = core.address
        move_lanes(simt, view, lanes, size, plane)
        mask &= ~lanes
    return simt.values


def consecutive(core: Core, mask: int, site: int, size: int, align: int, kind: int) -> Bytes:
    """A read or a write, with a short cut for lanes on consecutive elements."""
    simt, lane = core.launch.simt, trailing_zeros(mask)
    word = simt.words[lane]
    if mask & ~_consecutive(simt.words, word - lane * size, size) or is_private(word) or align != size:
        return scattered(core, mask, site, size, align, kind)
    view = simt.last_view = view_of(core, simt, word)
    start, limit = word - view.origin - lane * size, view.size if kind != Kind.WRITE else view.writable
    if word < view.origin or word & size - 1 or start + (64 - leading_zeros(mask)) * size > limit:
        return scattered(core, mask, site, size, align, kind)
    if view.shadow.address:
        simt_races.prepare(core, view, size, align)
        if not simt_races.note_run(core, view, mask, site, kind, start, size):
            return scattered(core, mask, site, size, align, kind)
    if kind != Kind.WRITE and simt.local_count:
        fill(simt.flaws, 0, 8 * LANES)
    if kind != Kind.WRITE and start >= 0 and start + LANES * size <= limit:
        return view.host + start
    for each in SIZES:
        if kind == Kind.WRITE and mask == ALL_LANES and size == each:
            copy(view.host + start, simt.values, LANES * each)
            return simt.values
    move_lanes(simt, view, mask, size, kind & 3)
    return simt.values


@native
def load(core: Core, mask: int, site: int, size: int, align: int) -> Bytes:
    return consecutive(core, mask, site, size, align, Kind.READ)


@native
def poll(core: Core, mask: int, site: int, size: int, align: int) -> Bytes:
    """A volatile read."""
    note_poll(core, core.launch.simt, mask, core.launch.simt.words[trailing_zeros(mask)], site)
    return consecutive(core, mask, site, size, align, Kind.POLL)


@native
def store(core: Core, mask: int, site: int, size: int, align: int) -> None:
    core.launch.simt.progress = 1
    consecutive(core, mask, site, size, align, Kind.WRITE)


@native
def load_one(core: Core, mask: int, site: int, size: int, align: int, kind: int, word: int) -> Bytes:
    """All lanes read one word, which is not of a thread's own variable. Returns its host address."""
    simt, lane = core.launch.simt, trailing_zeros(mask)
    if is_private(word):
        core.simt_thread = simt.first_thread + lane + 1
        host = private.reach(core, word, size, False, site)
        copy(simt.flaws, host + PRIVATE_BYTES, 8)
        return host
    fill(simt.flaws, 0, 8)
    view = view_of(core, simt, word)
    offset = word - view.origin
    if word < view.origin or offset > view.size - size or word & align - 1:
        refuse(core, lane, word, site, size, align, kind)
    if simt.local_count and tensor_of(core, word).flags & SHADOWED:
        copy(simt.flaws, unset.shadow_at(tensor_of(core, word), offset), size)
    if kind == Kind.POLL:
        note_poll(core, simt, mask, word, site)
    if view.shadow.address:
        simt_races.prepare(core, view, size, align)
        if not simt_races.depends_on_lane(simt, view, offset):  # two lanes stand for all
            mask = 1 << lane | 1 << 63 - leading_zeros(mask)
        simt.words.store(0, splat(word, I64, LANES))
        simt_races.note_lanes(core, view, mask, token_for(core, simt, site, kind), kind, size, site)
    return view.host + offset
