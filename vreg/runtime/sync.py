"""Flags, barriers and mutexes."""

from vreg.checks import clocks, ub_races
from vreg.dtypes import I64
from vreg.native.functions import native, splat, trailing_zeros
from vreg.runtime import control
from vreg.runtime.buffers import release_all
from vreg.state import trace
from vreg.state.addresses import MARGIN
from vreg.state.codes import MTE2, MTE3, PIPES, Misuse, Problem, V
from vreg.state.core import EVENT_IDS, MUTEX_IDS, Buffer, Core, Flag
from vreg.state.findings import complain, misuse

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
        complain(core, Problem.SYNC, site, Misuse.SET_TWICE, event, number, raised.place)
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
    for index in range(1, core.buffer_count + 1):
        ub_races.retire(core, core.buffers[index])
        leave_mutex(core, core.buffers[index])
    if destroy:
        pipe_barrier(core, ALL_PIPES)
    else:  # V and then MTE3 lock and unlock mutex 0
        core.mutexes_used |= 1
        clocks.publish(core, V, mutex(core, 0, V).clock)
        clocks.wait(core, MTE3, mutex(core, 0, V).clock)
        clocks.publish(core, MTE3, mutex(core, 0, MTE3).clock)
        pipe_barrier(core, MTE2)
        pipe_barrier(core, MTE3)
        control.init_soc_state(core)
    release_all(core, True)
    release_ids(core)


@native
def new_pipe(core: Core) -> None:
    if core.ub_top > MARGIN or core.queue_mutexes:
        reset_pipe(core, True)
    control.init_soc_state(core)


@native
def end_pipe(core: Core) -> None:
    """The destructor of a C++ TPipe waits for every pipe. Tensors stay usable, as they are on the chip."""
    pipe_barrier(core, ALL_PIPES)


def leave_mutex(core: Core, buffer: Buffer) -> None:
    """Keep a queue buffer's unlocks for whatever takes its mutex id next."""
    if buffer.queue:
        core.mutexes_used |= 1 << buffer.mutex
        clocks.join(mutex(core, buffer.mutex, buffer.filler).clock, buffer.filled)
        clocks.join(mutex(core, buffer.mutex, buffer.consumer).clock, buffer.freed)


def release_ids(core: Core) -> None:
    core.mutexes_held = 0
    for event in range(16):
        core.events_held[event] = 0


def free_mutex(core: Core, site: int) -> int:
    """The lowest id that neither AllocMutexID nor a queue's buffer has taken."""
    number = trailing_zeros(~(core.mutexes_held | core.queue_mutexes))
    if number >= MUTEX_IDS:
        misuse(core, Misuse.MUTEXES_EXHAUSTED, site)
    return number


@native
def allocate_mutex(core: Core, site: int) -> int:
    number = free_mutex(core, site)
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
def await_mutex(core: Core, pipe: int, number: int) -> None:
    for other in PIPES:
        if other != pipe:
            clocks.wait(core, pipe, mutex(core, number, other).clock)


@native
def lock(core: Core, pipe: int, number: int, site: int, at_once: bool = False) -> None:
    """Wait for the other pipes' unlocks. Locking again on one pipe is no barrier."""
    if not 0 <= number < MUTEX_IDS:
        misuse(core, Misuse.MUTEX_ID, site, number)
    core.mutexes_used |= 1 << number
    for other in PIPES:
        if core.checks and mutex(core, number, other).place:
            misuse(core, Misuse.LOCKED_TWICE, site, number, other, mutex(core, number, other).place)
    if not at_once:
        await_mutex(core, pipe, number)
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
            complain(
                core,
                Problem.SYNC,
                core.flags[index].place,
                Misuse.SET_LEFT,
                index // EVENT_IDS,
                index % EVENT_IDS,
            )
    for index in range(4 * MUTEX_IDS if core.mutexes_used else 0):
        if core.mutexes[index].place:
            complain(core, Problem.SYNC, core.mutexes[index].place, Misuse.LOCK_LEFT, index // 4, index % 4)
    if control.atomic_type(core.ctrl):
        complain(core, Problem.SYNC, core.atomic_place, Misuse.ATOMIC_LEFT_ON)


@native
def make_idle(core: Core) -> None:
    for index in range(16 * EVENT_IDS if core.flags_up else 0):
        core.flags[index].place = 0
    for index in range(4 * MUTEX_IDS if core.mutexes_used else 0):
        core.mutexes[index].place = 0
        core.mutexes[index].clock.seen.store(0, splat(0, I64, 4))
    core.flags_up = core.mutexes_used = 0
    release_ids(core)
    pipe_barrier(core, ALL_PIPES)
