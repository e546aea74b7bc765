"""The four pipes of every core, over time, with the copies of all cores sharing the memory's bandwidth.

The scalar pipe issues each event in program order. Each other pipe follows with a cursor of its own, and
stops at a wait whose signal has no time yet or at a copy that is still moving.
"""

from typing import Any, NamedTuple

import numpy as np

from vreg.core import trace
from vreg.core.codes import MTE2, MTE3, S, V
from vreg.timing import records as r
from vreg.timing.compiled import entry, helper
from vreg.timing.heap import earliest, new_heap, pop, push, size
from vreg.timing.vector import SHORT_BURST_BYTES

UNKNOWN = -1.0
RUNNING, COPYING, GATHERED = range(3)
# `free` is when the pipe can start its next event, and `done` when all its earlier ones are over.
PIPE = np.dtype(
    [("cursor", "i8"), ("stop", "i8"), ("status", "i8"), ("free", "f8"), ("done", "f8"), ("busy", "f8")]
)


class Work(NamedTuple):
    """The shared memory's cycles for a byte on each pipe, each site's cycles, and two heaps of copies."""

    byte_costs: np.ndarray
    cycles: np.ndarray
    starting: np.ndarray
    moving: np.ndarray


class Timeline(NamedTuple):
    """Each core's pipes at the end, each site's cycles on them, and how long the shared memory was busy."""

    pipes: np.ndarray
    site_cycles: np.ndarray
    memory_busy: float
    read: int
    written: int
    synchronises: bool


def simulate(events: np.ndarray, bounds: np.ndarray, sites: int, inputs: int, figures: Any) -> Timeline:
    """Fills in the start and end of `events`. Core c runs those from `bounds[c]` up to `bounds[c + 1]`.

    `inputs` is the size in bytes of the tensors that the kernel can read.
    """
    pipes = np.zeros((len(bounds) - 1, len(r.PIPES)), PIPE)
    pipes["cursor"], pipes["stop"] = bounds[:-1, None], bounds[1:, None]
    read, written, tokens, synchronises = _survey(events)
    byte_costs = np.zeros(len(r.PIPES))
    byte_costs[[MTE2, MTE3]] = _byte_costs(read, written, inputs, figures)
    work = Work(byte_costs, np.zeros(sites), new_heap(2 * len(pipes)), new_heap(2 * len(pipes)))
    _simulate(events, pipes, np.full((len(pipes), tokens), -1, np.int32), work, figures)
    memory_busy = read * byte_costs[MTE2] + written * byte_costs[MTE3]
    return Timeline(pipes, work.cycles, memory_busy, read, written, synchronises)


def _byte_costs(read: int, written: int, inputs: int, figures: Any) -> list[float]:
    """The shared memory's cycles for each byte read and written.

    Inputs start outside the L2 cache, and are read from GM once if they fit in it. Writes stay in the cache
    until the kernel's data outgrows it; all of them reach GM at twice its size.
    """
    fetched = min(read, inputs) if inputs <= figures.l2_bytes else read
    evicted = min(max((fetched + written) / figures.l2_bytes - 1, 0), 1)
    return [
        share / figures.gm_rate + (1 - share) / figures.l2_rate for share in (fetched / max(read, 1), evicted)
    ]


@entry
def _survey(events: Any) -> tuple[int, int, int, bool]:
    read = written = tokens = 0
    synchronises = False
    for index in range(len(events)):
        event = events[index]
        if event.kind == trace.COPY:
            read += np.int64(event.first) * event.second * (event.small == MTE2)
            written += np.int64(event.first) * event.second * (event.small == MTE3)
        elif event.kind == trace.PUBLISH or event.kind == trace.WAIT:
            tokens = max(tokens, event.first + 1)
        synchronises |= event.kind == trace.SYNC_ALL
    return read, written, tokens, synchronises


@entry
def _simulate(events: Any, pipes: Any, signals: Any, work: Any, figures: Any) -> None:
    while True:
        for core in range(len(pipes)):
            _advance(events, pipes, signals, core, work, figures)
        _share_memory(events, pipes, signals, work, figures)
        # Every core is now at its end or at a SyncAll.
        arrival = UNKNOWN
        for core in range(len(pipes)):
            if pipes[core, S].status == GATHERED:
                arrival = max(arrival, pipes[core, S].free)
        if arrival == UNKNOWN:
            return
        for core in range(len(pipes)):
            scalar = pipes[core, S]
            if scalar.status == GATHERED:
                event = events[scalar.cursor]
                event.start, event.end = scalar.free, arrival + figures.sync_all
                scalar.free = scalar.done = event.end
                scalar.cursor += 1
                scalar.status = RUNNING


@helper
def _share_memory(events: Any, pipes: Any, signals: Any, work: Any, figures: Any) -> None:
    """Runs copies until none is left. Those that are moving at one time get equal shares of the memory.

    `service` is the memory's time that a copy moving since the start would have had by `now`.
    """
    now = service = 0.0
    starting, moving = work.starting, work.moving
    while size(starting) or size(moving):
        sharers = size(moving)
        start = earliest(starting)
        end = now + (earliest(moving) - service) * max(sharers, 1)
        if start < end:
            service += (start - now) / sharers if sharers else 0
            now, owner = start, pop(starting)
            event = events[pipes[owner // 4, owner % 4].cursor]
            push(moving, service + work.byte_costs[event.small] * event.first * event.second, owner)
        else:
            now, service = end, earliest(moving)
            core, number = divmod(pop(moving), 4)
            pipe = pipes[core, number]
            event = events[pipe.cursor]
            latency = figures.read_latency if number == MTE2 else figures.write_latency
            _occupy(pipe, event, max(now, event.start + _copy_time(event, figures)), latency, work.cycles)
            pipe.status = RUNNING
            pipe.cursor += 1
            _advance(events, pipes, signals, core, work, figures)


@helper
def _copy_time(event: Any, figures: Any) -> float:
    """How long a copy holds its own pipe when nothing else is moving."""
    if event.small == V:
        return figures.ub_copy_call + event.first * np.ceil(event.second / figures.ub_copy_rate)
    rate = figures.core_read_rate if event.small == MTE2 else figures.core_write_rate
    least = figures.short_burst if event.second < SHORT_BURST_BYTES else figures.burst
    return figures.copy_call + event.first * max(least, event.second / rate)


@helper
def _occupy(pipe: Any, event: Any, until: float, latency: float, cycles: Any) -> None:
    pipe.free, event.end = until, until + latency
    added = max(event.end - max(event.start, pipe.done), 0)
    pipe.busy += added
    pipe.done = max(pipe.done, event.end)
    if event.kind != r.COMPUTE:  # a vector function's cycles are already with its instructions
        cycles[event.site] += added


@helper
def _advance(events: Any, pipes: Any, signals: Any, core: int, work: Any, figures: Any) -> None:
    """Runs one core's pipes as far as they can go."""
    progress = True
    while progress:
        progress = _issue(events, pipes[core], signals[core], work.cycles, figures)
        for number in (V, MTE2, MTE3):
            pipe = pipes[core, number]
            while pipe.status == RUNNING and pipe.cursor < pipes[core, S].cursor:
                event = events[pipe.cursor]
                if event.small == number and not _execute(events, event, pipe, work.cycles, figures):
                    if pipe.status == COPYING:
                        push(work.starting, event.start, 4 * core + number)
                    break
                pipe.cursor += 1
                progress = True


@helper
def _issue(events: Any, pipes: Any, signals: Any, cycles: Any, figures: Any) -> bool:
    """Runs the scalar pipe. Returns whether it got any further."""
    scalar = pipes[S]
    first = scalar.cursor
    while scalar.status == RUNNING and scalar.cursor < scalar.stop:
        event = events[scalar.cursor]
        event.start, event.end = scalar.free, UNKNOWN
        if event.kind == trace.WAIT:
            event.second = signals[event.first]
        if event.small == trace.ALL:
            for number in (V, MTE2, MTE3):
                if pipes[number].cursor < scalar.cursor:
                    return scalar.cursor > first
            for number in (V, MTE2, MTE3):
                scalar.free = max(scalar.free, pipes[number].done)
            event.end = scalar.free
            if event.kind == trace.SYNC_ALL:
                scalar.status = GATHERED
                break
        elif event.small == S:
            if not _execute(events, event, scalar, cycles, figures):
                break
        else:
            scalar.free += figures.issue
            scalar.busy += figures.issue
        scalar.done = scalar.free
        if event.kind == trace.PUBLISH:
            signals[event.first] = scalar.cursor
        scalar.cursor += 1
    return scalar.cursor > first


@helper
def _execute(events: Any, event: Any, pipe: Any, cycles: Any, figures: Any) -> bool:
    """Runs an event, which was issued at `event.start`, on its pipe. Returns False if the pipe must stop."""
    event.start = max(event.start, pipe.free)
    if event.kind == trace.WAIT:
        signal = events[event.second].end if event.second >= 0 else 0.0
        if signal == UNKNOWN:
            return False
        pipe.free = event.end = max(event.start, signal)
        event.first = events[event.second].small if event.second >= 0 else S
    elif event.kind == trace.PUBLISH:
        event.end = max(event.start, pipe.done)
    elif event.kind == trace.BARRIER:
        pipe.free = event.end = max(event.start, pipe.done)
    elif event.kind == trace.COPY and event.small != V:
        pipe.status = COPYING
        return False
    elif event.kind == trace.COPY:
        _occupy(pipe, event, event.start + _copy_time(event, figures), 0.0, cycles)
    else:
        length = float(event.first) if event.kind == r.COMPUTE else figures.scalar_access
        _occupy(pipe, event, event.start + length, 0.0, cycles)
    return True
