"""The four pipes of every core, over time, with the copies of all cores sharing the memory's bandwidth.

The scalar pipe issues each event in program order. Each other pipe follows with a cursor of its own, and
stops at a wait whose signal has no time yet or at a copy that is still moving. Only a window of each
core's events is in memory.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from vreg.state import trace
from vreg.state.codes import MTE2, MTE3, S, V
from vreg.timing import memory
from vreg.timing import records as r
from vreg.timing.compiled import Array, Int32, Row, Table, dtype_of, entry
from vreg.timing.heap import Heap, earliest, new_heap, pop, push, size
from vreg.timing.parameters import MemoryFigures
from vreg.timing.vector import SHORT_BURST_BYTES

# Events come in pieces of at most this many, and a core's window holds two.
PIECE = 2048
UNKNOWN = -1.0
RUNNING, COPYING, GATHERED = range(3)
Window = Array[r.Event]


class Pipe(Row):
    """`free` is when the pipe can start its next event, and `done` when all its earlier ones are over.

    `address` is that of its next GM copy, and `copies` counts its earlier ones. The next three are what
    its next SIMT function asks of the shared memory. `gaps` is the time that its blocks waited to start.
    """

    cursor: int
    status: int
    free: float
    done: float
    busy: float
    address: int
    copies: int
    sectors: int
    stored: int
    atomics: float
    gaps: float


class Signal(Row):
    """A token's latest PUBLISH: one more than its index, its pipe, and its time."""

    serial: Int32
    pipe: Int32
    time: float


class Meeting(Row):
    """How many cores have signalled, and when the last did."""

    signals: int
    time: float


class Clock(Row):
    """`service` is the memory's time that a copy moving since the start would have had by `now`.

    `busy` is the time of all copies. Cores from `started` on may have something new to do. The atomics
    so far are over at `atomics`. The last three are what the shared memory has added to SIMT functions.
    """

    now: float
    service: float
    busy: float
    core: int
    started: int
    atomics: float
    cold_delay: float
    bandwidth_delay: float
    atomic_delay: float


class Start(NamedTuple):
    """`lead` is how long the dispatch of blocks has run at time 0. `Threads` gives `atomic_scale`."""

    lead: float
    atomic_scale: float


class State(NamedTuple):
    """Event i of a core is at i modulo the window's size. It has `loaded` of its `totals` events."""

    events: Table[r.Event]
    loaded: Array[int]
    totals: Array[int]
    pipes: Table[Pipe]
    signals: Table[Signal]
    clock: Array[Clock]
    starting: Heap
    moving: Heap
    cache: memory.Cache
    meetings: Array[Meeting]
    site_cycles: Array[float]
    launch: Start


def start(
    totals: Sequence[int], sites: int, tokens: int, meetings: int, cache: memory.Cache, launch: Start
) -> State:
    """The state before cores with `totals` events each begin."""
    cores, window = len(totals), min(1 << max(totals).bit_length(), 2 * PIECE)
    return State(
        events=Table.over(np.empty((cores, window), dtype_of(r.Event))),
        loaded=Array.over(np.zeros(cores, np.int64)),
        totals=Array.over(np.array(totals, np.int64)),
        pipes=Table.over(np.zeros((cores, len(r.PIPES)), dtype_of(Pipe))),
        signals=Table.over(np.zeros((cores, tokens), dtype_of(Signal))),
        clock=Array.over(np.array([(0, 0, 0, -1, 0, 0, 0, 0, 0)], dtype_of(Clock))),
        starting=new_heap(3 * cores),
        moving=new_heap(3 * cores),
        cache=cache,
        meetings=Array.over(np.zeros(meetings, dtype_of(Meeting))),
        site_cycles=Array.over(np.zeros(sites)),
        launch=launch,
    )


def run(
    state: State, pieces: Sequence[Iterator[np.ndarray]], figures: MemoryFigures
) -> Iterator[tuple[int, int]]:
    """Times each core's `pieces`. Yields a core and how many of its events are timed and still there."""
    core, piece = 0, np.empty(0, r.RECORD)
    while (core := _simulate(state, core, Array.over(piece), figures)) >= 0:
        yield core, int(state.pipes.data["cursor"][core].min())
        piece = next(pieces[core])
    yield from enumerate(state.totals.data.tolist())


@entry
def _simulate(state: State, core: int, piece: Array[r.Record], figures: MemoryFigures) -> int:
    """Gives a core its next piece, and goes on. Returns the core that needs one next, or -1 at the end."""
    # The piece may overwrite signals that issued waits still need.
    for index in range(_slowest(state.pipes[core]), state.pipes[core][S].cursor):
        event = _event(state.events[core], index)
        if event.kind == trace.WAIT:
            event.end = _signal_time(state.events[core], event)
    for index in range(piece.length):
        record, event = piece[index], _event(state.events[core], state.loaded[core] + index)
        event.kind, event.small, event.site = record.kind, record.small, record.site
        event.first, event.second = record.first, record.second
    state.loaded[core] += piece.length
    clock = state.clock[0]
    while True:
        if clock.core >= 0:
            _advance(state, clock.core, figures)
            if _has_room(state, clock.core):
                return clock.core
            clock.core = -1
        elif clock.started < state.pipes.length:
            clock.core = clock.started
            clock.started += 1
        elif size(state.starting) or size(state.moving):
            clock.core = _share_memory(state, clock, figures)
        elif _release(state) or _sync_all(state, figures):
            clock.started = 0
        else:
            return -1


def _event(window: Window, index: int) -> r.Event:
    return window[index & window.length - 1]


def _has_room(state: State, core: int) -> bool:
    loaded = state.loaded[core]
    return loaded < state.totals[core] and loaded - _slowest(state.pipes[core]) <= PIECE


def _slowest(pipes: Array[Pipe]) -> int:
    return min(pipes[V].cursor, pipes[MTE2].cursor, pipes[MTE3].cursor)


def _signal_time(window: Window, wait: r.Event) -> float:
    """Until it runs, a wait holds its signal's time in `end`, if known, and its number in `second`."""
    return wait.end if wait.end != UNKNOWN else _event(window, wait.second - 1).end


def _release(state: State) -> bool:
    """Nothing can move, so end one wait for other cores. It has no pair: several cores share its slot."""
    for core in range(state.pipes.length):
        for number in range(MTE3 + 1):
            pipe = state.pipes[core][number]
            if pipe.cursor < (state.loaded[core] if number == S else state.pipes[core][S].cursor):
                event = _event(state.events[core], pipe.cursor)
                if event.kind == trace.AWAIT and state.meetings[event.first].signals < event.second:
                    state.meetings[event.first].signals = event.second
                    return True
    return False


def _sync_all(state: State, figures: MemoryFigures) -> bool:
    """Every core is at its end or at a SyncAll. Returns whether any goes on."""
    arrival = UNKNOWN
    for core in range(state.pipes.length):
        if state.pipes[core][S].status == GATHERED:
            arrival = max(arrival, state.pipes[core][S].free)
    for core in range(state.pipes.length):
        scalar = state.pipes[core][S]
        if scalar.status == GATHERED:
            scalar.free = scalar.done = arrival + figures.sync_all
            _event(state.events[core], scalar.cursor).end = scalar.free
            scalar.cursor += 1
            scalar.status = RUNNING
    return arrival != UNKNOWN


def _share_memory(state: State, clock: Clock, figures: MemoryFigures) -> int:
    """Starts or ends the next copy. Returns an ended one's core.

    A few copies move at once, with equal shares, and the others queue. That puts the cores out of step, so
    that one core's copies overlap another's arithmetic.
    """
    sharers = size(state.moving)
    begin = max(earliest(state.starting), clock.now) if sharers < figures.memory_streams else math.inf
    end = clock.now + (earliest(state.moving) - clock.service) * max(sharers, 1)
    service = clock.service + (min(begin, end) - clock.now) / sharers if sharers else 0.0
    clock.now, clock.service = min(begin, end), service
    owner = pop(state.starting if begin < end else state.moving)
    core, number = divmod(owner, 4)
    pipe = state.pipes[core][number]
    event = _event(state.events[core], pipe.cursor)
    if begin < end:
        if number == V:
            cost = memory.cost_of_threads(
                state.cache, pipe.sectors * trace.SECTOR_BYTES, pipe.stored, figures
            )
        else:
            cost = memory.cost(state.cache, number, pipe.address, event.first * event.second, figures)
        clock.busy += cost
        push(state.moving, service + cost, owner)
        return -1
    if number == V:
        _occupy(pipe, event, _end_of_threads(state, pipe, event, end, figures), 0.0, state.site_cycles)
    else:
        cold = figures.cold_latency * (pipe.copies < figures.cold_reads)
        latency = figures.read_latency + cold if number == MTE2 else figures.write_latency
        pipe.copies += 1
        _occupy(pipe, event, max(end, event.start + _copy_time(event, figures)), latency, state.site_cycles)
    pipe.status = RUNNING
    pipe.cursor += 1
    return core


def _end_of_threads(state: State, pipe: Pipe, event: r.Event, moved: float, figures: MemoryFigures) -> float:
    """A SIMT function lasts until its own work is done, its bytes have moved, and its atomics are served."""
    clock, cold = state.clock[0], pipe.sectors * state.cache.shares[0].fetched * figures.simt_cold_sector
    alone = event.start + event.first + cold
    end = max(alone, moved)
    clock.cold_delay += cold
    clock.bandwidth_delay += end - alone
    if pipe.atomics > 0:
        clock.atomics = max(clock.atomics, event.start) + pipe.atomics * state.launch.atomic_scale
        clock.atomic_delay += max(clock.atomics - end, 0.0)
        end = max(end, clock.atomics)
    pipe.sectors, pipe.stored, pipe.atomics = 0, 0, 0.0
    return end


def _copy_time(event: r.Event, figures: MemoryFigures) -> float:
    """How long a copy holds its own pipe when nothing else is moving."""
    if event.small == V:
        return figures.ub_copy_call + event.first * math.ceil(event.second / figures.ub_copy_rate)
    rate = figures.core_read_rate if event.small == MTE2 else figures.core_write_rate
    least = figures.short_burst if event.second < SHORT_BURST_BYTES else figures.burst
    return figures.copy_call + event.first * max(least, event.second / rate)


def _occupy(pipe: Pipe, event: r.Event, until: float, latency: float, site_cycles: Array[float]) -> None:
    pipe.free, event.end = until, until + latency
    added = max(event.end - max(event.start, pipe.done), 0)
    pipe.busy += added
    pipe.done = max(pipe.done, event.end)
    if event.kind != r.COMPUTE and event.kind != trace.WORK:  # their cycles are already with their sites
        site_cycles[event.site] += added


def _advance(state: State, core: int, figures: MemoryFigures) -> None:
    """Runs one core's pipes as far as they can go."""
    window, pipes, progress = state.events[core], state.pipes[core], True
    while progress:
        progress = _issue(state, core, figures)
        for number in range(V, MTE3 + 1):
            pipe = pipes[number]
            while pipe.status == RUNNING and pipe.cursor < pipes[S].cursor:
                event = _event(window, pipe.cursor)
                if event.small == number and not _execute(state, core, pipe, figures):
                    if pipe.status == COPYING:
                        push(state.starting, event.start, 4 * core + number)
                    break
                pipe.cursor += 1
                progress = True


def _issue(state: State, core: int, figures: MemoryFigures) -> bool:
    """Runs the scalar pipe. Returns whether it got any further."""
    window, pipes, signals = state.events[core], state.pipes[core], state.signals[core]
    scalar, loaded = pipes[S], state.loaded[core]
    first = scalar.cursor
    while scalar.status == RUNNING and scalar.cursor < loaded:
        event = _event(window, scalar.cursor)
        event.start, event.end = scalar.free, UNKNOWN
        if event.kind == trace.WAIT:
            signal = signals[event.first]
            event.second, event.site, event.end = signal.serial, signal.pipe, signal.time
        elif event.kind == trace.PUBLISH:
            signal = signals[event.first]
            signal.serial, signal.pipe, signal.time = scalar.cursor + 1, event.small, UNKNOWN
        if event.small == trace.ALL:
            if _slowest(pipes) < scalar.cursor:
                break
            event.end = scalar.free = max(scalar.free, pipes[V].done, pipes[MTE2].done, pipes[MTE3].done)
            if event.kind == trace.SYNC_ALL:
                scalar.status = GATHERED
                break
            if event.kind == r.BLOCK:
                dispatched = event.first * figures.block_dispatch - state.launch.lead
                event.start = scalar.free
                event.end = scalar.free = max(
                    event.start + event.second * figures.block_turnaround, dispatched
                )
                scalar.gaps += event.end - event.start
        elif event.small != S:
            scalar.free += figures.issue * (event.kind != trace.ADDRESS)
            scalar.busy += figures.issue * (event.kind != trace.ADDRESS)
        elif not _execute(state, core, scalar, figures):
            break
        scalar.done = scalar.free
        scalar.cursor += 1
    return scalar.cursor > first


def _execute(state: State, core: int, pipe: Pipe, figures: MemoryFigures) -> bool:
    """Runs a pipe's next event, which was issued at `event.start`. Returns False if the pipe must stop."""
    window, signals, site_cycles = state.events[core], state.signals[core], state.site_cycles
    event = _event(window, pipe.cursor)
    event.start = max(event.start + figures.call_setup * (event.kind == r.COMPUTE), pipe.free)
    if event.kind == trace.WAIT:
        signal = _signal_time(window, event)
        if signal == UNKNOWN:
            return False
        pipe.free = event.end = max(event.start, signal)
    elif event.kind == trace.PUBLISH:
        event.end = max(event.start, pipe.done)
        if signals[event.first].serial == pipe.cursor + 1:
            signals[event.first].time = event.end
    elif event.kind == trace.ADDRESS:
        pipe.address, event.end = event.first, event.start
    elif event.kind == trace.SIGNAL or event.kind == trace.AWAIT:
        return _meet(state, pipe, event, figures)
    elif event.kind == trace.BARRIER:
        pipe.free = event.end = max(event.start, pipe.done)
    elif event.kind == r.THREAD_TRAFFIC:
        pipe.sectors, pipe.stored, event.end = event.first, event.second, event.start
    elif event.kind == r.THREAD_ATOMICS:
        pipe.atomics = event.first * figures.simt_atomic + event.second * figures.simt_blind_atomic
        event.end = event.start
    elif (event.kind == trace.COPY and event.small != V) or (event.kind == r.COMPUTE and _has_traffic(pipe)):
        pipe.status = COPYING
        return False
    elif event.kind == trace.COPY:
        _occupy(pipe, event, event.start + _copy_time(event, figures), 0.0, site_cycles)
    elif event.kind == trace.WORK:
        _occupy(pipe, event, event.start + event.first + event.second / r.PARTS, 0.0, site_cycles)
    else:
        length = float(event.first) if event.kind == r.COMPUTE else figures.scalar_access
        _occupy(pipe, event, event.start + length, 0.0, site_cycles)
    return True


def _has_traffic(pipe: Pipe) -> bool:
    return pipe.sectors > 0 or pipe.stored > 0 or pipe.atomics > 0


def _meet(state: State, pipe: Pipe, event: r.Event, figures: MemoryFigures) -> bool:
    """Signals to other cores, or waits for them. Returns False if the pipe must stop."""
    meeting = state.meetings[event.first]
    if event.kind == trace.SIGNAL:
        event.end = event.start
        meeting.signals += 1
        meeting.time = max(meeting.time, event.start, pipe.done)
        if meeting.signals == event.second:
            state.clock[0].started = 0
    elif meeting.signals < event.second:
        return False
    else:
        pipe.free = event.end = max(event.start, meeting.time + figures.core_signal)
        pipe.done = max(pipe.done, event.end)
    return True
