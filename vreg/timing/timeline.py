"""The four pipes of every core, over time, with the copies of all cores sharing the memory's bandwidth.

The scalar pipe issues each event in program order. Each other pipe follows with a cursor of its own, and
stops at a wait whose signal has no time yet or at a copy that is still moving. Only a window of each
core's events is in memory.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from vreg.state import trace
from vreg.state.codes import MTE2, MTE3, S, V
from vreg.timing import records as r
from vreg.timing.compiled import entry, helper, inlined
from vreg.timing.heap import earliest, new_heap, pop, push, size
from vreg.timing.vector import SHORT_BURST_BYTES

# Events come in pieces of at most this many, and a core's window holds two.
PIECE = 2048
UNKNOWN = -1.0
RUNNING, COPYING, GATHERED = range(3)
# `free` is when the pipe can start its next event, and `done` when all its earlier ones are over.
PIPE = np.dtype([("cursor", "i8"), ("status", "i8"), ("free", "f8"), ("done", "f8"), ("busy", "f8")])
# A token's latest PUBLISH: one more than its index, its pipe, and its time.
SIGNAL = np.dtype([("number", "i4"), ("pipe", "i4"), ("time", "f8")])
# `service` is the memory's time that a copy moving since the start would have had by `now`.
CLOCK = np.dtype([("now", "f8"), ("service", "f8"), ("core", "i8"), ("started", "i8")])


class State(NamedTuple):
    """Event i of a core is at i modulo the window's size. It has `loaded` of its `totals` events."""

    events: np.ndarray
    loaded: np.ndarray
    totals: np.ndarray
    pipes: np.ndarray
    signals: np.ndarray
    clock: np.ndarray
    starting: np.ndarray
    moving: np.ndarray
    byte_costs: np.ndarray
    site_cycles: np.ndarray


class Traffic(NamedTuple):
    """What all cores copy from and to GM, the size of the tensors they can read, and their tokens."""

    read: int
    written: int
    inputs: int
    tokens: int

    def byte_costs(self, figures: Any) -> list[float]:
        """The shared memory's cycles for each byte that each pipe moves.

        Inputs start outside the L2 cache, and are read from GM once if they fit in it. Writes stay in the
        cache until the kernel's data outgrows it; all of them reach GM at twice its size.
        """
        fetched = min(self.read, self.inputs) if self.inputs <= figures.l2_bytes else self.read
        evicted = min(max((fetched + self.written) / figures.l2_bytes - 1, 0), 1)
        shares = fetched / max(self.read, 1), evicted
        return [0.0, 0.0, *(share / figures.gm_rate + (1 - share) / figures.l2_rate for share in shares)]

    def memory_busy(self, figures: Any) -> float:
        costs = self.byte_costs(figures)
        return self.read * costs[MTE2] + self.written * costs[MTE3]


def start(totals: Sequence[int], sites: int, traffic: Traffic, figures: Any) -> State:
    """The state before cores with `totals` events each begin."""
    cores, window = len(totals), min(1 << max(totals).bit_length(), 2 * PIECE)
    return State(
        events=np.empty((cores, window), r.EVENT),
        loaded=np.zeros(cores, np.int64),
        totals=np.array(totals, np.int64),
        pipes=np.zeros((cores, len(r.PIPES)), PIPE),
        signals=np.zeros((cores, traffic.tokens), SIGNAL),
        clock=np.array([(0, 0, -1, 0)], CLOCK),
        starting=new_heap(2 * cores),
        moving=new_heap(2 * cores),
        byte_costs=np.array(traffic.byte_costs(figures)),
        site_cycles=np.zeros(sites),
    )


def run(state: State, pieces: Sequence[Iterator[np.ndarray]], figures: Any) -> Iterator[tuple[int, int]]:
    """Times each core's `pieces`. Yields a core and how many of its events are timed and still there."""
    core, piece = 0, np.empty(0, r.RECORD)
    while (core := _simulate(state, core, piece, figures)) >= 0:
        yield core, int(state.pipes["cursor"][core].min())
        piece = next(pieces[core])
    yield from enumerate(state.totals.tolist())


@entry
def _simulate(state: Any, core: int, piece: Any, figures: Any) -> int:
    """Gives a core its next piece, and goes on. Returns the core that needs one next, or -1 at the end."""
    # The piece may overwrite signals that issued waits still need.
    for index in range(_slowest(state.pipes[core]), state.pipes[core, S].cursor):
        event = _event(state.events[core], index)
        if event.kind == trace.WAIT:
            event.end = _signal_time(state.events[core], event)
    for index in range(len(piece)):
        record, event = piece[index], _event(state.events[core], state.loaded[core] + index)
        event.kind, event.small, event.site = record.kind, record.small, record.site
        event.first, event.second = record.first, record.second
    state.loaded[core] += len(piece)
    clock = state.clock[0]
    while True:
        if clock.core >= 0:
            _advance(state, clock.core, figures)
            if _has_room(state, clock.core):
                return clock.core
            clock.core = -1
        elif clock.started < len(state.pipes):
            clock.core = clock.started
            clock.started += 1
        elif size(state.starting) or size(state.moving):
            clock.core = _share_memory(state, clock, figures)
        elif _sync_all(state, figures):
            clock.started = 0
        else:
            return -1


@inlined
def _event(window: Any, index: int) -> Any:
    return window[index & len(window) - 1]


@inlined
def _has_room(state: Any, core: int) -> bool:
    loaded = state.loaded[core]
    return loaded < state.totals[core] and loaded - _slowest(state.pipes[core]) <= PIECE


@inlined
def _slowest(pipes: Any) -> int:
    return min(pipes[V].cursor, pipes[MTE2].cursor, pipes[MTE3].cursor)


@inlined
def _signal_time(window: Any, wait: Any) -> float:
    """Until it runs, a wait holds its signal's time in `end`, if known, and its number in `second`."""
    return wait.end if wait.end != UNKNOWN else _event(window, wait.second - 1).end


@helper
def _sync_all(state: Any, figures: Any) -> bool:
    """Every core is at its end or at a SyncAll. Returns whether any goes on."""
    arrival = UNKNOWN
    for core in range(len(state.pipes)):
        if state.pipes[core, S].status == GATHERED:
            arrival = max(arrival, state.pipes[core, S].free)
    for core in range(len(state.pipes)):
        scalar = state.pipes[core, S]
        if scalar.status == GATHERED:
            scalar.free = scalar.done = arrival + figures.sync_all
            _event(state.events[core], scalar.cursor).end = scalar.free
            scalar.cursor += 1
            scalar.status = RUNNING
    return arrival != UNKNOWN


@inlined
def _share_memory(state: Any, clock: Any, figures: Any) -> int:
    """Starts or ends the next copy; those that are moving get equal shares. Returns an ended one's core."""
    sharers, begin = size(state.moving), max(earliest(state.starting), clock.now)
    end = clock.now + (earliest(state.moving) - clock.service) * max(sharers, 1)
    service = clock.service + (min(begin, end) - clock.now) / sharers if sharers else 0.0
    clock.now, clock.service = min(begin, end), service
    owner = pop(state.starting if begin < end else state.moving)
    core, number = divmod(owner, 4)
    pipe = state.pipes[core, number]
    event = _event(state.events[core], pipe.cursor)
    if begin < end:
        push(state.moving, service + state.byte_costs[number] * event.first * event.second, owner)
        return -1
    latency = figures.read_latency if number == MTE2 else figures.write_latency
    _occupy(pipe, event, max(end, event.start + _copy_time(event, figures)), latency, state.site_cycles)
    pipe.status = RUNNING
    pipe.cursor += 1
    return core


@inlined
def _copy_time(event: Any, figures: Any) -> float:
    """How long a copy holds its own pipe when nothing else is moving."""
    if event.small == V:
        return figures.ub_copy_call + event.first * np.ceil(event.second / figures.ub_copy_rate)
    rate = figures.core_read_rate if event.small == MTE2 else figures.core_write_rate
    least = figures.short_burst if event.second < SHORT_BURST_BYTES else figures.burst
    return figures.copy_call + event.first * max(least, event.second / rate)


@inlined
def _occupy(pipe: Any, event: Any, until: float, latency: float, site_cycles: Any) -> None:
    pipe.free, event.end = until, until + latency
    added = max(event.end - max(event.start, pipe.done), 0)
    pipe.busy += added
    pipe.done = max(pipe.done, event.end)
    if event.kind != r.COMPUTE:  # a vector function's cycles are already with its instructions
        site_cycles[event.site] += added


@inlined
def _advance(state: Any, core: int, figures: Any) -> None:
    """Runs one core's pipes as far as they can go."""
    window, pipes, signals = state.events[core], state.pipes[core], state.signals[core]
    loaded, progress = state.loaded[core], True
    while progress:
        progress = _issue(window, loaded, pipes, signals, state.site_cycles, figures)
        for number in range(V, MTE3 + 1):
            pipe = pipes[number]
            while pipe.status == RUNNING and pipe.cursor < pipes[S].cursor:
                event = _event(window, pipe.cursor)
                if event.small == number and not _execute(window, pipe, signals, state.site_cycles, figures):
                    if pipe.status == COPYING:
                        push(state.starting, event.start, 4 * core + number)
                    break
                pipe.cursor += 1
                progress = True


@inlined
def _issue(window: Any, loaded: int, pipes: Any, signals: Any, site_cycles: Any, figures: Any) -> bool:
    """Runs the scalar pipe. Returns whether it got any further."""
    scalar = pipes[S]
    first = scalar.cursor
    while scalar.status == RUNNING and scalar.cursor < loaded:
        event = _event(window, scalar.cursor)
        event.start, event.end = scalar.free, UNKNOWN
        if event.kind == trace.WAIT:
            signal = signals[event.first]
            event.second, event.site, event.end = signal.number, signal.pipe, signal.time
        elif event.kind == trace.PUBLISH:
            signal = signals[event.first]
            signal.number, signal.pipe, signal.time = scalar.cursor + 1, event.small, UNKNOWN
        if event.small == trace.ALL:
            if _slowest(pipes) < scalar.cursor:
                break
            event.end = scalar.free = max(scalar.free, pipes[V].done, pipes[MTE2].done, pipes[MTE3].done)
            if event.kind == trace.SYNC_ALL:
                scalar.status = GATHERED
                break
        elif event.small != S:
            scalar.free += figures.issue
            scalar.busy += figures.issue
        elif not _execute(window, scalar, signals, site_cycles, figures):
            break
        scalar.done = scalar.free
        scalar.cursor += 1
    return scalar.cursor > first


@inlined
def _execute(window: Any, pipe: Any, signals: Any, site_cycles: Any, figures: Any) -> bool:
    """Runs a pipe's next event, which was issued at `event.start`. Returns False if the pipe must stop."""
    event = _event(window, pipe.cursor)
    event.start = max(event.start, pipe.free)
    if event.kind == trace.WAIT:
        signal = _signal_time(window, event)
        if signal == UNKNOWN:
            return False
        pipe.free = event.end = max(event.start, signal)
    elif event.kind == trace.PUBLISH:
        event.end = max(event.start, pipe.done)
        if signals[event.first].number == pipe.cursor + 1:
            signals[event.first].time = event.end
    elif event.kind == trace.BARRIER:
        pipe.free = event.end = max(event.start, pipe.done)
    elif event.kind == trace.COPY and event.small != V:
        pipe.status = COPYING
        return False
    elif event.kind == trace.COPY:
        _occupy(pipe, event, event.start + _copy_time(event, figures), 0.0, site_cycles)
    else:
        length = float(event.first) if event.kind == r.COMPUTE else figures.scalar_access
        _occupy(pipe, event, event.start + length, 0.0, site_cycles)
    return True
