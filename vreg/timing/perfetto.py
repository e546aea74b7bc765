"""Writes timelines in the Trace Event format, for Perfetto: a process a core, and a thread a pipe."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np

from vreg.core import trace
from vreg.core.codes import S
from vreg.timing import records as r
from vreg.timing.recording import Launch, Place

BATCH = 1 << 14
NAMES = {
    trace.COPY: "copy",
    r.COMPUTE: "vector function",
    trace.SCALAR_ACCESS: "scalar access",
    trace.SYNC_ALL: "SyncAll",
}


def write(file: IO[bytes], launches: Iterable[Launch], events: IO[bytes], megahertz: float) -> None:
    """`events` holds those of each launch in turn."""
    file.write(b'{"displayTimeUnit": "ns", "traceEvents": [')
    for number, entry in enumerate(_entries(launches, events, megahertz)):
        file.write(b",\n" * (number > 0) + json.dumps(entry).encode())
    file.write(b"]}\n")


def _entries(launches: Iterable[Launch], events: IO[bytes], megahertz: float) -> Iterator[dict[str, Any]]:
    def span(start: float, end: float) -> dict[str, Any]:
        # Whole nanoseconds, or the viewer's own rounding would make neighbours overlap.
        first, last = round(start * 1000 / megahertz), round(end * 1000 / megahertz)
        return {"ph": "X", "ts": first / 1000, "dur": (last - first) / 1000}

    yield {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "launches"}}
    origin = named = 0
    for launch in launches:
        whole = span(origin, origin + launch.cycles)
        yield {
            **whole,
            "name": launch.place(0).source or "launch",
            "pid": 1,
            "tid": 1,
            "args": {"cycles": launch.cycles},
        }
        for core, count in enumerate(np.diff(launch.bounds).tolist()):
            if core == named:
                yield from _names(core)
                named += 1
            offset = origin + launch.overhead
            for pipe, start, end, details in _slices(launch, events, count):
                yield span(offset + start, offset + end) | _track(core, pipe) | details
        origin += launch.cycles


def _track(core: int, pipe: int) -> dict[str, int]:
    """The viewer wants thread numbers that no other thread or process has."""
    process = 10 * (core + 1)
    return {"pid": process, "tid": process + 1 + pipe}


def _names(core: int) -> Iterator[dict[str, Any]]:
    yield {"ph": "M", "name": "process_name", **_track(core, 0), "args": {"name": f"core {core}"}}
    for pipe, name in enumerate(r.PIPES):
        yield {"ph": "M", "name": "thread_name", **_track(core, pipe), "args": {"name": name}}


def _slices(
    launch: Launch, events: IO[bytes], count: int
) -> Iterator[tuple[int, float, float, dict[str, Any]]]:
    """One core's work and waits. A copy that overlaps the one before is shown from where that one ends."""
    shown, place = [0.0] * len(r.PIPES), functools.cache(launch.place)
    for first in range(0, count, BATCH):
        batch = np.frombuffer(events.read(min(BATCH, count - first) * r.EVENT.itemsize), r.EVENT)
        for kind, pipe, site, one, other, start, end in batch[batch["kind"] != trace.PUBLISH].tolist():
            pipe = S if pipe == trace.ALL else pipe
            start = max(start, shown[pipe])
            if end <= start:
                continue
            shown[pipe] = end
            yield pipe, start, end, _describe(kind, place(site), one, other, round(end - start))


def _describe(kind: int, place: Place, first: int, second: int, cycles: int) -> dict[str, Any]:
    if kind == trace.WAIT:
        return {"name": f"wait for {r.PIPES[first]}", "cat": "wait", "args": {"cycles": cycles}}
    if kind == trace.BARRIER:
        return {"name": "barrier", "cat": "wait", "args": {"cycles": cycles}}
    args = {"cycles": cycles, "source": f"{place.filename}:{place.lineno}"}
    if place.called_from:
        args["called from"] = place.called_from
    if kind == trace.COPY:
        args |= {"bursts": first, "bytes": first * second}
    elif kind == r.COMPUTE:
        args["instructions"] = second
    return {
        "name": place.source or NAMES[kind],
        "cat": "wait" if kind == trace.SYNC_ALL else "work",
        "args": args,
    }
