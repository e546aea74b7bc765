"""Flags, barriers and mutexes."""

from vreg.checks import clocks, ub_races
from vreg.core import trace
from vreg.core.buffers import release_all
from vreg.core.codes import MTE2, MTE3, PIPES, Misuse, V
from vreg.core.state import EVENT_IDS, MUTEX_IDS, Core, Flag, misuse
from vreg.dtypes import I64
from vreg.native.functions import bit_count, native, splat, trailing_zeros

ALL_PIPES = 4


def flag(core: Core, event: int, number: int, site: int) -> Flag:
    """An event is its source pipe times four plus its target pipe."""
    if not 0 <= number < EVENT_IDS:
        misuse(core, Misuse.EVENT_ID, site, event, number)
    return core.flags[event * EVENT_IDS + number]


@native
def set_flag(core: Core, event: int, number: int, site: int) -> None:
    raised = flag(core, event, number, site)
    if not raised.place:
        core.flags_up += 1
    elif core.checks:
        misuse(core, Misuse.SET_TWICE, site, event, number, raised.place)
    raised.place = site
    clocks.publish(core, event >> 2, raised.clock)


@native
def wait_flag(core: Core, event: int, number: int, site: int) -> None:
    raised = flag(core, event, number, site)
    if not raised.place:
        misuse(core, Misuse.WAIT_WITHOUT_SET, site, event, number)
    raised.place = 0
    core.flags_up -= 1
    clocks.wait(core, event & 3, raised.clock)


@native
def free_event(core: Core, event: int, take: bool, site: int) -> int:
    number = trailing_zeros(~core.events_held[event])
    if number >= EVENT_IDS:
        misuse(core, Misuse.EVENTS_EXHAUSTED, site, event)
    core.events_held[event] |= take << number
    return number


@native
def release_event(core: Core, event: int, number: int, site: int) -> None:
    if not 0 <= number < EVENT_IDS or (core.checks and not core.events_held[event] >> number & 1):
        misuse(core, Misuse.EVENT_NOT_HELD, site, event, number)
    core.events_held[event] &= ~(1 << number)


@native
def pipe_barrier(core: Core, pipe: int) -> None:
    trace.note(core, trace.BARRIER, pipe)
    if pipe == ALL_PIPES:
        clocks.drain(core)
    else:
        clocks.drain_copies(core, pipe)


@native
def reset_pipe(core: Core, destroy: bool) -> None:
    """TPipe.Reset, which orders less than destroying the pipe does."""
    if destroy:
        pipe_barrier(core, ALL_PIPES)
    else:
        clocks.order(core, V, MTE3)
        pipe_barrier(core, MTE2)
        pipe_barrier(core, MTE3)
    for index in range(1, core.buffer_count + 1):
        ub_races.retire(core, core.buffers[index])
    release_all(core)
    release_ids(core)


@native
def new_pipe(core: Core) -> None:
    if core.buffer_count:
        reset_pipe(core, True)


def release_ids(core: Core) -> None:
    core.mutexes_held = 0
    for event in range(16):
        core.events_held[event] = 0


@native
def allocate_mutex(core: Core, site: int) -> int:
    """Queue buffers take their ids from the same pool."""
    if bit_count(core.mutexes_held) + core.queue_buffers >= MUTEX_IDS:
        misuse(core, Misuse.MUTEXES_EXHAUSTED, site)
    number = trailing_zeros(~core.mutexes_held)
    core.mutexes_held |= 1 << number
    return number


@native
def release_mutex(core: Core, number: int, site: int) -> None:
    if not 0 <= number < MUTEX_IDS or (core.checks and not core.mutexes_held >> number & 1):
        misuse(core, Misuse.MUTEX_ID, site, number)
    core.mutexes_held &= ~(1 << number)


def mutex(core: Core, number: int, pipe: int) -> Flag:
    return core.mutexes[4 * number + pipe]


@native
def lock(core: Core, pipe: int, number: int, site: int) -> None:
    """Wait for the other pipes' unlocks. Locking again on one pipe is no barrier."""
    if not 0 <= number < MUTEX_IDS:
        misuse(core, Misuse.MUTEX_ID, site, number)
    core.mutexes_used |= 1 << number
    for other in PIPES:
        if core.checks and mutex(core, number, other).place:
            misuse(core, Misuse.LOCKED_TWICE, site, number, other, mutex(core, number, other).place)
        if other != pipe:
            clocks.wait(core, pipe, mutex(core, number, other).clock)
    mutex(core, number, pipe).place = site


@native
def unlock(core: Core, pipe: int, number: int, site: int) -> None:
    if not 0 <= number < MUTEX_IDS or (core.checks and not mutex(core, number, pipe).place):
        misuse(core, Misuse.NOT_LOCKED, site, number, pipe)
    mutex(core, number, pipe).place = 0
    clocks.publish(core, pipe, mutex(core, number, pipe).clock)


@native
def require_idle(core: Core) -> None:
    """Fault on whatever a kernel leaves behind to upset the next one."""
    for index in range(16 * EVENT_IDS if core.flags_up else 0):
        if core.flags[index].place:
            misuse(core, Misuse.SET_LEFT, core.flags[index].place, index // EVENT_IDS, index % EVENT_IDS)
    for index in range(4 * MUTEX_IDS if core.mutexes_used else 0):
        if core.mutexes[index].place:
            misuse(core, Misuse.LOCK_LEFT, core.mutexes[index].place, index // 4, index % 4)
    if core.accumulate:
        misuse(core, Misuse.ATOMIC_LEFT_ON, core.atomic_place)


@native
def make_idle(core: Core) -> None:
    for index in range(16 * EVENT_IDS if core.flags_up else 0):
        core.flags[index].place = 0
    for index in range(4 * MUTEX_IDS if core.mutexes_used else 0):
        core.mutexes[index].place = 0
        core.mutexes[index].clock.seen.store(0, splat(0, I64, 4))
    core.flags_up = core.mutexes_used = core.accumulate = 0
    release_ids(core)
    pipe_barrier(core, ALL_PIPES)
