"""The shadows in which SIMT threads leave their tokens (`vreg.state.simt`), and what other pipes ask of them.

Nothing is ever cleared. Events are numbered on from launch to launch, so an old token is simply too low
to matter. When the numbers run out, those still in use are packed together.
"""

from __future__ import annotations

from typing import Any

from vreg.checks.spans import allocated
from vreg.dtypes import U16, U32
from vreg.native.context import direct
from vreg.native.functions import atomic, copy, extern, fill, native, splat, trailing_zeros
from vreg.native.scalars import integer
from vreg.native.structs import Struct, Words, embedded, size_of
from vreg.state.addresses import SITE_BITS
from vreg.state.codes import Problem
from vreg.state.core import PADDED, WATCHED, Core, TensorState, place, stamp
from vreg.state.findings import fail
from vreg.state.simt import (
    EVENT_SHIFT,
    KIND_BITS,
    LANES,
    MANY,
    MAX_EVENTS,
    MAX_SHARERS,
    MAX_THREADS,
    OTHERS,
    UB_SHADOW_WORDS,
    WRITES,
    Event,
    Kind,
    Shadow,
    Sharer,
    Threads,
    Trouble,
)

STEP = 1 << EVENT_SHIFT
SPARE_WORDS = 1 << 24  # of the planes that outlive a launch
PLANE_COST = 1024  # words that each counts for, beside its own
HUGE_PAGE, MADV_HUGEPAGE = 1 << 21, 14  # Linux's; other systems refuse the advice
UNSET = 4  # the shift of a shadow that has no plane yet


class Plane(Struct):
    """A warp reads all of its lanes' tokens at once, so there are `LANES` spare words at each end."""

    next: int
    capacity: int
    memory: int  # as it was allocated. The plane starts on a cache line of the host
    before: Words = embedded(LANES + 10)
    tokens: Words = embedded(0)


def event_of(simt: Threads, token: int) -> Event:
    return simt.events[token >> EVENT_SHIFT]


def length_of(shadow: Shadow) -> int:
    return (shadow.size + (1 << shadow.shift) - 1) >> shadow.shift


def lock(simt: Threads) -> None:
    while atomic("xchg", simt, "lock", 1):
        extern("sched_yield")


def unlock(simt: Threads) -> None:
    atomic("xchg", simt, "lock", 0)


# Planes


@native
def new_plane(core: Core, in_ub: bool, length: int) -> Words:
    """Its tokens are from before this launch, or in the UB from before this call."""
    simt = core.launch.simt
    if in_ub:
        simt.ub_top += (length + 2 * LANES + 15) & -16
        if simt.ub_top > UB_SHADOW_WORDS:
            fail(core, Problem.NO_MEMORY, 0)
        return simt.ub_planes + ((simt.ub_top - length - LANES) & -16)
    before, plane = Plane(0), Plane(simt.spare_planes)
    while plane.address and not length <= plane.capacity <= 2 * length:
        before, plane = plane, Plane(plane.next)
    if not plane.address:
        memory = allocated(core, extern("calloc", size_of(Plane) + 4 * (length + LANES) + 64, 1))
        plane = Plane(memory + 63 & -64)
        if 4 * length >= 2 * HUGE_PAGE:  # scattered accesses would otherwise miss the host's TLB each time
            extern("madvise", (plane.address + HUGE_PAGE) & -HUGE_PAGE, 4 * length - HUGE_PAGE, MADV_HUGEPAGE)
        plane.capacity, plane.memory = length, memory
    elif before.address:
        before.next = plane.next
    else:
        simt.spare_planes = plane.next
    return plane.tokens


def plane_at(tokens: int) -> Plane:
    return Plane(tokens - size_of(Plane))


def plane_of(core: Core, shadow: Shadow, number: int) -> Words:
    if not shadow.planes[number]:
        shadow.planes[number] = new_plane(core, shadow.in_ub != 0, length_of(shadow)).address
    return Words(shadow.planes[number])


@native
def refine(core: Core, shadow: Shadow, shift: int) -> None:
    """Split the elements of a shadow, for an access that is narrower than those before it."""
    simt, length, finer = core.launch.simt, (shadow.size + (1 << shift) - 1) >> shift, shadow.shift - shift
    made = core.transfer.address
    for number in range(2 * OTHERS):
        old, new = Words(shadow.planes[number]), Words(0)
        if old.address:
            new = new_plane(core, shadow.in_ub != 0, length)
            for index in range(length):
                if shadow.in_ub or old[index >> finer] >= simt.launch_start:  # other pages stay untouched
                    new[index] = old[index >> finer]
        Shadow(made).planes[number] = new.address
    lock(simt)
    for number in range(2 * OTHERS):
        if shadow.planes[number] and not shadow.in_ub:
            extern("free", plane_at(shadow.planes[number]).memory)
        shadow.planes[number] = Shadow(made).planes[number]
    shadow.shift = shift
    fill(shadow.full_in, 0, 8 * OTHERS)
    unlock(simt)


def reset(shadow: Shadow, start: int, size: int, in_ub: bool) -> None:
    fill(shadow, 0, size_of(Shadow))
    shadow.start, shadow.size, shadow.shift, shadow.in_ub = start, size, UNSET, in_ub


@native
def shadow_at(simt: Threads, address: int) -> Shadow:
    for index in range(simt.shadow_count):
        if 0 <= address - simt.shadows[index].start < simt.shadows[index].size:
            return simt.shadows[index]
    return Shadow(0)


@native
def shadow_for(core: Core, tensor: TensorState) -> Shadow:
    """The shadow of a watched tensor, and of all that overlap it."""
    launch, simt = core.launch, core.launch.simt
    shadow = shadow_at(simt, tensor.base)
    if shadow.address:
        return shadow
    start, end, size = tensor.base, tensor.base + tensor.size, 0
    while size != end - start:
        size = end - start
        for number in range(1, launch.tensor_count + 1):
            other = launch.tensors[number]
            if other.flags & WATCHED and other.base < end and start < other.base + other.size:
                start, end = min(start, other.base), max(end, other.base + other.size)
    lock(simt)
    shadow = simt.shadows[simt.shadow_count]
    reset(shadow, start, size, False)
    simt.shadow_count += 1
    simt.keeps_planes = tensor.flags & PADDED
    unlock(simt)
    return shadow


@native
def free_spares(simt: Threads, most_words: int) -> None:
    plane, simt.spare_planes = Plane(simt.spare_planes), 0
    while plane.address:
        following = Plane(plane.next)
        if plane.capacity <= most_words:
            most_words -= plane.capacity + PLANE_COST
            plane.next, simt.spare_planes = simt.spare_planes, plane.address
        else:
            extern("free", plane.memory)
        plane = following


@native
def end_launch(simt: Threads) -> None:
    if not simt.runner:
        return
    used = 0
    for index in range(simt.shadow_count):
        for number in range(2 * OTHERS):
            if simt.shadows[index].planes[number]:
                plane = plane_at(simt.shadows[index].planes[number])
                plane.next, simt.spare_planes = simt.spare_planes, plane.address
                used += plane.capacity + PLANE_COST
    free_spares(simt, max(SPARE_WORDS, used if simt.keeps_planes else 0))
    simt.runner = simt.shadow_count = simt.block = 0
    simt.launch_start = simt.phase_start = simt.now


def end_phase(simt: Threads) -> None:
    simt.phase_start, simt.block = simt.now, 0


# Events


@native
def new_event(core: Core, site: int, kind: int) -> int:
    simt = core.launch.simt
    if simt.now >> EVENT_SHIFT == MAX_EVENTS:
        renumber(core, simt)
        if simt.now >> EVENT_SHIFT > MAX_EVENTS * 3 // 4:
            fail(core, Problem.SIMT, place(core, site), Trouble.TOO_MANY_EVENTS)
    token = simt.now
    event = event_of(simt, token)
    event.block, event.stamp, event.kind, event.interval = core.block, stamp(core, site), kind, simt.interval
    simt.now += STEP
    return token


def token_for(core: Core, simt: Threads, site: int, kind: int) -> int:
    """The token of the running warp's lane 0. A site has one event between barriers and fences."""
    slot = (site << KIND_BITS | kind) & (1 << SITE_BITS + KIND_BITS) - 1
    if simt.tokens[slot] < simt.epoch_start:
        simt.tokens[slot] = new_event(core, site, kind)
    return simt.tokens[slot] + simt.first_thread


@native
def visit(simt: Threads, tokens: Words, length: int, rewrites: bool) -> None:
    """Mark the events that some tokens name, or give the tokens their events' new numbers."""
    for index in range(length if tokens.address else 0):
        token = tokens[index]
        if token and rewrites:
            tokens[index] = renumbered(simt, token) | token & STEP - 1 if token >= simt.launch_start else 0
        elif token:
            simt.renumbered[token >> EVENT_SHIFT] = 1


def visit_all(simt: Threads, rewrites: bool) -> None:
    visit(simt, simt.ub_planes, simt.ub_top, rewrites)
    for index in range(simt.shadow_count):
        for number in range(2 * OTHERS):
            visit(simt, Words(simt.shadows[index].planes[number]), length_of(simt.shadows[index]), rewrites)


def renumbered(simt: Threads, time: int) -> int:
    return simt.renumbered[time >> EVENT_SHIFT] << EVENT_SHIFT


@native
def renumber(core: Core, simt: Threads) -> None:
    """Keep the events of this launch that a token names, and the fences of this phase."""
    lock(simt)
    free_spares(simt, 0)
    fill(simt.renumbered, 0, 4 * (MAX_EVENTS + 1))
    fill(simt.ub_planes + simt.ub_top, 0, 4 * (UB_SHADOW_WORDS - simt.ub_top))
    fill(simt.tokens, 0, 4 << SITE_BITS + KIND_BITS)
    visit_all(simt, False)
    count = 1
    for number in range(MAX_EVENTS + 1):
        is_fence = simt.events[number].kind == Kind.FENCE and number >= simt.phase_start >> EVENT_SHIFT
        is_kept = simt.renumbered[number] != 0 or is_fence
        simt.renumbered[number] = count
        if is_kept and simt.launch_start >> EVENT_SHIFT <= number < MAX_EVENTS:
            copy(simt.events[count], simt.events[number], size_of(Event))
            count += 1
    visit_all(simt, True)
    visit(simt, simt.acquired, MAX_THREADS, True)
    simt.now, simt.launch_start = count << EVENT_SHIFT, STEP
    simt.phase_start, simt.core_start = renumbered(simt, simt.phase_start), renumbered(simt, simt.core_start)
    simt.call_start, simt.epoch_start = renumbered(simt, simt.call_start), renumbered(simt, simt.epoch_start)
    simt.interval_start = renumbered(simt, simt.interval_start)
    simt.last_fence, simt.core_acquired = (
        renumbered(simt, simt.last_fence),
        renumbered(simt, simt.core_acquired),
    )
    unlock(simt)


# Elements to which many threads store one value


def sharer_key(shadow: Shadow, index: int, thread: int) -> int:
    return (shadow.start + (index << shadow.shift)) << 7 | thread // LANES << 1 | shadow.in_ub


def add_sharer(simt: Threads, shadow: Shadow, index: int, thread: int) -> None:
    """A thread has stored what was there. Few such elements are then read, so this only adds to a list."""
    key, count = sharer_key(shadow, index, thread), simt.sharer_count
    if count > simt.sharers_found and simt.sharers[count - 1].key == key:
        simt.sharers[count - 1].lanes |= 1 << (thread & 31)
    elif count < MAX_SHARERS:
        simt.sharers[count].key, simt.sharers[count].lanes = key, 1 << (thread & 31)
        simt.sharer_count = count + 1


def table_entry(simt: Threads, key: int) -> Sharer:
    """That of a key, or a free one. The table is at most half full."""
    slot = key * 0x2545F4914F6CDD1D >> 32
    while True:
        found = simt.sharer_table[slot & 2 * MAX_SHARERS - 1]
        if found.interval != simt.interval or found.key == key:
            return found
        slot += 1


@native
def is_sharer(simt: Threads, shadow: Shadow, index: int, thread: int) -> bool:
    for number in range(simt.sharers_found, simt.sharer_count):
        listed = simt.sharers[number]
        entry = table_entry(simt, listed.key)
        entry.lanes = listed.lanes | (entry.lanes if entry.interval == simt.interval else 0)
        entry.interval, entry.key = simt.interval, listed.key
    simt.sharers_found = simt.sharer_count
    entry = table_entry(simt, sharer_key(shadow, index, thread))
    return entry.interval == simt.interval and entry.lanes >> (thread & 31) & 1 != 0


def has_one_value(simt: Threads, shadow: Shadow, index: int, since: int) -> bool:
    """Whether an element's first access since then was a store, and all its stores have had that value."""
    first = Words(shadow.planes[WRITES])[index] if shadow.planes[WRITES] else 0
    if first < since or event_of(simt, first).kind != Kind.WRITE:
        return False
    return not first & MANY or not Words(shadow.planes[WRITES + OTHERS])[index] & MANY


# Searches


@direct
def _reaching(tokens: Words, index: Any, time: Any) -> Any:
    """A bit for each of 16 tokens."""
    return integer((tokens.load(index, 16) >= splat(time, U32, 16)).view(U16, scalar=True))


@native
def first_index(tokens: Words, index: int, end: int, time: int, since: bool) -> int:
    """The first token from `index` that is `since` a time, or else the first that is before it; or `end`."""
    while index < end:
        found = _reaching(tokens, index, time) ^ (0 if since else 0xFFFF)
        if found:
            return min(index + trailing_zeros(found), end)
        index += 16
    return end


@native
def written_until(simt: Threads, start: int, end: int, written: bool) -> int:
    """Where the GM bytes from `start` stop being written by threads, or stop being unwritten."""
    lock(simt)
    shadow, stop = shadow_at(simt, start), start if written else end
    if shadow.address and shadow.planes[WRITES] and start < end:
        first = (start - shadow.start) >> shadow.shift
        last = min(((end - shadow.start - 1) >> shadow.shift) + 1, length_of(shadow))
        index = first_index(Words(shadow.planes[WRITES]), first, last, simt.launch_start, not written)
        stop = min(max(shadow.start + (index << shadow.shift), start), end)
    unlock(simt)
    return stop


@native
def find(core: Core, plane: int, start: int, end: int, block: int, after: int) -> int:
    """A token of this phase for the GM bytes [start, end), or 0. Its bytes are left in `Threads.words`.

    It is of the core `block`, with a stamp above `after`. If that is negative, it is of any other core.
    """
    simt = core.launch.simt
    lock(simt)
    token = _find(simt, plane, start, end, block, after)
    unlock(simt)
    return token


def _find(simt: Threads, plane: int, start: int, end: int, block: int, after: int) -> int:
    shadow = shadow_at(simt, start)
    if not shadow.address or not shadow.planes[plane]:
        return 0
    tokens, index = Words(shadow.planes[plane]), (start - shadow.start) >> shadow.shift
    last = min(((end - shadow.start - 1) >> shadow.shift) + 1, length_of(shadow))
    while (index := first_index(tokens, index, last, simt.phase_start, True)) < last:
        token = tokens[index]
        for turn in range(1 + (token & MANY != 0)):
            token = Words(shadow.planes[plane + OTHERS * turn])[index]
            event = event_of(simt, token)
            if event.block != block if after < 0 else event.block == block and event.stamp > after:
                at = shadow.start + (index << shadow.shift)
                simt.words[0], simt.words[1] = max(at, start), min(at + (1 << shadow.shift), end)
                return token
        index += 1
    return 0
