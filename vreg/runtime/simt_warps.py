"""One call of a SIMT function: its start and end, the turns of its warps, barriers and fences.

The warps run in rounds, in order, each until its next barrier or until it gives way at the end of a loop's
trip. The cores run their SIMT functions in order too (`vreg.runtime.turns`), so every result repeats.
"""

from vreg.checks import simt_races, simt_shadow
from vreg.native.functions import fill, native
from vreg.native.structs import Ints, Words
from vreg.runtime import buffers, private, turns, vector
from vreg.runtime.transfers import copies, unset
from vreg.state.addresses import MARGIN, is_private
from vreg.state.codes import Caution, Problem
from vreg.state.core import PRIVATE_BYTES, Core, owner, place
from vreg.state.findings import fail, warn
from vreg.state.interrupts import spend
from vreg.state.simt import LANES, MAX_THREADS, MAX_WARPS, Kind, Threads, Trouble, View

IDLE_ROUNDS = 2 * LANES  # with no change, after which the lanes of every warp have settled


def number_threads(simt: Threads, x: int, y: int, z: int) -> None:
    if x != simt.shape[0] or y != simt.shape[1] or z != simt.shape[2]:
        simt.shape[0], simt.shape[1], simt.shape[2], simt.count = x, y, z, x * y * z
        for thread in range(simt.count):
            simt.indices[thread], simt.indices[MAX_THREADS + thread] = thread % x, thread // x % y
            simt.indices[2 * MAX_THREADS + thread] = thread // (x * y)


def open_interval(simt: Threads) -> None:
    if simt.last_fence > simt.phase_start:  # what one thread has acquired, all now have
        for thread in range(MAX_THREADS):
            simt.core_acquired = max(simt.core_acquired, simt.acquired[thread])
    simt.interval, simt.barrier_site = simt.interval + 1, -1
    simt.sharer_count = simt.sharers_found = 0
    simt.interval_start = simt.epoch_start = simt.now


@native
def begin(core: Core, x: int, y: int, z: int, bound: int, site: int) -> None:
    bound = min(bound, MAX_THREADS)
    if min(x, y, z) < 0 or max(x, y, z) > bound or x * y * z > bound:
        fail(core, Problem.SIMT, site, Trouble.TOO_MANY_THREADS, x, y, z, bound)
    turns.wait(core)
    vector.enter(core, site)
    simt = core.launch.simt
    simt.runner = simt.runner or core.address
    if not simt.now:
        simt.now = simt.launch_start = simt.phase_start = simt_shadow.STEP
    open_interval(simt)
    if simt.block != core.block + 1:
        simt.block, simt.core_start, simt.core_acquired = core.block + 1, simt.now, 0
        fill(simt.acquired, 0, 4 * MAX_THREADS if simt.last_fence > simt.phase_start else 0)
    number_threads(simt, x, y, z)
    simt.call += 1
    simt.last_view = View(simt.no_view.address)
    simt.call_start, simt.progress, simt.poll = simt.now, 1, core.caller
    simt.waiting = simt.bound_count = simt.ub_top = simt.local_count = simt.polled = 0
    simt.again = (1 << (simt.count + LANES - 1) // LANES - 1 << 1) - 1 if simt.count else 0
    for each in (simt.resume, simt.missed, simt.fenced):
        fill(each, 0, 4 * MAX_WARPS)


@native
def declare_locals(core: Core, table: Words, count: int, nbytes: int) -> None:
    simt = core.launch.simt
    simt.local_table, simt.local_count, simt.stack_bytes = table, count, nbytes


@native
def require_reachable(core: Core, word: int, site: int) -> None:
    """For a pointer that is passed to a SIMT function."""
    if core.checks and is_private(word) and private.object_of(core, word).writable:
        fail(core, Problem.SIMT, site, Trouble.CALLERS_VARIABLE, -1)


@native
def leads_to_flaws(core: Core, word: int) -> bool:
    """Whether an argument points to a variable, or to tiling data, that has an undefined bit."""
    found, flaws = private.object_of(core, word), 0
    for at in range(found.start, found.start + found.size):
        flaws |= core.private[PRIVATE_BYTES + at]
    return flaws != 0 or unset.has_any(core, word)


def release_atomics(core: Core) -> None:
    if core.launch.simt.holds_atomics == core.address:
        core.launch.simt.holds_atomics = 0
        copies.unlock(core)


@native
def next_round(core: Core) -> int:
    """A bit for each warp that runs now; 0 when all have finished."""
    simt = core.launch.simt
    release_atomics(core)
    spend(core, 4 * MAX_WARPS)
    ready, simt.again = simt.again, 0
    simt.idle_rounds = 0 if simt.progress or not ready else simt.idle_rounds + 1
    simt.progress = 0
    if simt.idle_rounds > IDLE_ROUNDS:
        core.simt_thread = 0
        fail(core, Problem.SIMT, simt.poll, Trouble.HANG, ready, simt.waiting, simt.polled, simt.barrier)
    if not ready and simt.waiting:
        ready, simt.waiting = simt.waiting, 0
        open_interval(simt)
    return ready


@native
def arrive(core: Core, mask: int, site: int) -> None:
    """The running warp waits at a barrier. Its inactive lanes count as arrived, unless they reach another."""
    simt, here = core.launch.simt, place(core, site)
    warp = simt.first_thread // LANES
    if core.checks and simt.waiting and simt.barrier != here:
        warn(core, Caution.DIFFERENT_BARRIERS, here, simt.barrier)
    if core.checks and mask & simt.missed[warp]:
        warn(core, Caution.DIFFERENT_BARRIERS, here, simt.missed_sites[warp])
    simt.missed[warp], simt.missed_sites[warp] = ~mask, here
    simt.barrier, simt.barrier_site = here, site


@native
def fence(core: Core, mask: int, site: int) -> None:
    simt = core.launch.simt
    if core.checks:
        token = simt_shadow.new_event(core, site, Kind.FENCE)
        simt_shadow.event_of(simt, token).lanes = simt.first_thread << LANES | mask
        simt.fenced[simt.first_thread // LANES] |= mask
        simt.epoch_start = simt.last_fence = simt.now


@native
def end(core: Core, unused: int = 0) -> None:
    simt = core.launch.simt
    for index in range(simt.bound_count):
        simt_races.leave_buffer(core, View(simt.bound[index]))
    core.simt_thread = 0
    vector.leave(core)


@native
def static_array(core: Core, variable: int, nbytes: int, site: int) -> int:
    """The pointer to a C++ array in the UB, which gets its buffer at its first use. `variable` keeps it.

    An array of no size is the dynamic one, and takes the rest of the UB that the launch declares.
    """
    held = Ints((core.private + private.object_of(core, variable).start).address)
    if not held[0] or not owner(core, held[0]).tag:
        rest = core.launch.declared_size + MARGIN - core.ub_top
        held[0] = buffers.allocate_one(core, nbytes or rest, site) - MARGIN if nbytes or rest > 0 else 0
    return held[0]
