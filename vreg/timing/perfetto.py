"""Writes timelines in the Trace Event format, for Perfetto: a process a core, and a thread a pipe."""

import functools
import json
from collections.abc import Iterable, Iterator
from typing import IO

from vreg.state import trace
from vreg.state.codes import S
from vreg.timing import records as r
from vreg.timing.recording import Place, Recording

Entry = dict[str, object]
NAMES = {
    trace.COPY: "copy",
    r.COMPUTE: "vector function",
    trace.SCALAR_ACCESS: "scalar access",
    trace.SYNC_ALL: "SyncAll",
    trace.AWAIT: "wait for other cores",
    trace.WORK: "call",
}


def write(file: IO[bytes], launches: Iterable[Recording], megahertz: float) -> None:
    file.write(b'{"displayTimeUnit": "ns", "traceEvents": [')
    for number, entry in enumerate(_entries(launches, megahertz)):
        file.write(b",\n" * (number > 0) + json.dumps(entry).encode())
    file.write(b"]}\n")


def _entries(launches: Iterable[Recording], megahertz: float) -> Iterator[Entry]:
    def span(start: float, end: float) -> Entry:
        # Whole nanoseconds, or the viewer's own rounding would make neighbours overlap.
        first, last = round(start * 1000 / megahertz), round(end * 1000 / megahertz)
        return {"ph": "X", "ts": first / 1000, "dur": (last - first) / 1000}

    yield {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "launches"}}
    origin, named = 0.0, 0
    for launch in launches:
        for core in range(named, len(launch.pipes)):
            yield from _names(core)
        named = max(named, len(launch.pipes))
        start = origin + launch.overhead
        details: Entry = {"name": launch.place(0).source or "launch", "args": {"cycles": launch.cycles}}
        yield span(origin, start + launch.span) | {"pid": 1, "tid": 1} | details
        for core, pipe, begin, end, details in _slices(launch):
            yield span(start + begin, start + end) | _track(core, pipe) | details
        origin = start + launch.span


def _track(core: int, pipe: int) -> Entry:
    """The viewer wants thread numbers that no other thread or process has."""
    process = 10 * (core + 1)
    return {"pid": process, "tid": process + 1 + pipe}


def _names(core: int) -> Iterator[Entry]:
    yield {"ph": "M", "name": "process_name", **_track(core, 0), "args": {"name": f"core {core}"}}
    for pipe, name in enumerate(r.PIPES):
        yield {"ph": "M", "name": "thread_name", **_track(core, pipe), "args": {"name": name}}


def _slices(launch: Recording) -> Iterator[tuple[int, int, float, float, Entry]]:
    """Each core's work and waits. A copy that overlaps the one before is shown from where that one ends."""
    shown: dict[tuple[int, int], float] = {}
    place = functools.cache(launch.place)
    for core, events in launch.timed_events():
        for kind, pipe, site, first, second, start, end in events[events["kind"] != trace.PUBLISH].tolist():
            pipe = S if pipe == trace.ALL else pipe
            start = max(start, shown.get((core, pipe), 0.0))
            if end > start or kind == trace.COPY:  # a warm read may end before a cold one
                shown[core, pipe] = end = max(start, end)
                cycles = round(end - start)
                details: Entry
                if kind == trace.WORK and pipe == S:
                    details = {"name": "scalar code", "cat": "work", "args": {"cycles": cycles}}
                elif kind == r.BLOCK:
                    details = {"name": f"start of block {first}", "cat": "wait", "args": {"cycles": cycles}}
                elif kind == trace.WAIT:
                    details = {"name": f"wait for {r.PIPES[site]}", "cat": "wait", "args": {"cycles": cycles}}
                else:
                    details = _describe(kind, place(site), first, second, cycles)
                yield core, pipe, start, end, details


def _describe(kind: int, place: Place, first: int, second: int, cycles: int) -> Entry:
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
        "cat": "wait" if kind in (trace.SYNC_ALL, trace.AWAIT) else "work",
        "args": args,
    }
