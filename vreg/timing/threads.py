"""The SIMT calls of one launch: gathers the records of each, and puts timeline events in their place."""

import threading
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from vreg.state import trace
from vreg.state.codes import V
from vreg.state.trace import Operation
from vreg.timing import parameters, warps
from vreg.timing import records as r
from vreg.timing.compiled import Array, Row, dtype_of, entry
from vreg.timing.parameters import MemoryFigures

# A longer call is timed in pieces.
MOST_RECORDS = 1 << 21
LONGEST = 2**31 - 1
# The figure that gives the instructions of each operation but a plain one.
INSTRUCTIONS = {
    Operation.DIVISION: "simt_division",
    Operation.WIDE_DIVISION: "simt_wide_division",
    Operation.SPECIAL: "simt_special",
    Operation.LIBRARY: "simt_library",
    Operation.FAR_ANGLE: "simt_far_angle",
}


class Ending(Row):
    """`settled` of the `events` come before the end of the last call."""

    events: int
    settled: int
    sectors: int
    stored: int


class Reduced(NamedTuple):
    """Records in which each SIMT call has become events. The last `spare` may be offered again."""

    records: np.ndarray
    spare: int
    sums: warps.Sums


class Threads:
    """`sectors` were read past the cores' data caches, and `stored` bytes were written to GM."""

    def __init__(self, memory: MemoryFigures, changes: Mapping[str, float]) -> None:
        own = parameters.thread_figures(changes)
        counts = [getattr(own, INSTRUCTIONS[each]) if each in INSTRUCTIONS else 1.0 for each in Operation]
        self._figures = warps.Figures(own, memory, Array.over(np.array(counts)))
        self._scratch, self._lock = warps.new_scratch(), threading.Lock()
        self._open: dict[int, list[np.ndarray]] = {}  # for each block, the records of its unfinished call
        self.sectors = self.stored = 0

    def reduce(self, block: int, records: np.ndarray, sites: int) -> Reduced:
        sums, held = warps.new_sums(sites), self._open.pop(block, [])
        if held:
            is_end = (records["kind"] == trace.VF_END) & (records["site"] == held[0]["site"][0])
            if not is_end.any() and sum(map(len, held)) < MOST_RECORDS:
                self._open[block] = [*held, _joined(records)]
                return Reduced(records[:0], 0, sums)
        joined = _joined(*held, records) if held else records
        links, events = np.empty(len(joined), np.int32), np.empty(len(records) + 4, r.RECORD)
        stream = warps.Stream(Array.over(joined), Array.over(joined.view(np.int32)), Array.over(links))
        ending = np.zeros(1, dtype_of(Ending))
        with self._lock:
            rest = _reduce(
                stream,
                self._scratch,
                sums,
                self._figures,
                Array.over(events),
                Array.over(ending),
                MOST_RECORDS,
            )
            count, settled, sectors, stored = ending.item()
            self.sectors += sectors
            self.stored += stored
        if rest < len(joined):
            is_cut = len(joined) - rest >= MOST_RECORDS
            self._open[block] = [_joined(joined[rest : rest + 1 if is_cut else None])]
        return Reduced(events[:count], 0 if block in self._open else count - settled, sums)

    def atomic_scale(self) -> float:
        """The share of all atomic requests' cycles that the launch takes: 1 if they are all in one sector.

        Sectors work side by side, so the busiest sets the time. The others slow it down a little.
        """
        memory = self._figures.memory
        cycles = self._scratch.turns.data @ np.array([memory.simt_atomic, memory.simt_blind_atomic])
        return float(cycles.max() / cycles.sum()) ** self._figures.threads.simt_atomic_spread

    def assumed(self) -> set[str]:
        used = [each for each in INSTRUCTIONS if self._scratch.operations.data[each]]
        names = {"simt_issue", "simt_ub_latency", *(INSTRUCTIONS[each] for each in used)}
        return {name for name in names if parameters.THREADS[name].source == parameters.ASSUMED}


def _joined(*parts: np.ndarray) -> np.ndarray:
    """A copy, made as words: NumPy is slow to copy rows with fields."""
    return np.concatenate([each.view(np.int64) for each in parts]).view(r.RECORD)


@entry
def _reduce(
    stream: warps.Stream,
    scratch: warps.Scratch,
    sums: warps.Sums,
    figures: warps.Figures,
    events: Array[r.Record],
    endings: Array[Ending],
    most: int,
) -> int:
    """Returns where a call begins that the stream does not finish, or else the stream's length.

    Such a call is timed so far only if it has `most` records.
    """
    records, ending, call, index = stream.records, endings[0], scratch.call[0], 0
    while index < records.length:
        record = records[index]
        if record.kind != trace.THREADS:
            end = index + 1 + trace.INDEX_RECORDS * (record.kind == trace.INDICES)
            for at in range(index, end):
                each = records[at]
                _add(events, ending, each.kind, each.small, each.site, each.first, each.second)
            index = end
            continue
        end = warps.link(stream, index, scratch.warps)
        is_finished = end < records.length
        if not is_finished and end - index < most:
            break
        overhead = figures.threads.simt_call * is_finished
        cycles = int(min(warps.run(stream, index, scratch, sums, figures) + overhead + 0.5, LONGEST))
        sums.tallies[record.site].count += is_finished
        sums.cycles[record.site] += overhead
        sums.limits[r.START_UP] += overhead
        if call.sectors or call.stored:
            _add(events, ending, r.THREAD_TRAFFIC, V, 0, call.sectors, call.stored)
        if call.atomics or call.blind_atomics:
            _add(events, ending, r.THREAD_ATOMICS, V, 0, call.atomics, call.blind_atomics)
        _add(events, ending, r.COMPUTE, V, record.site, cycles, min(call.instructions, LONGEST))
        ending.settled = ending.events
        ending.sectors += call.sectors
        ending.stored += call.stored
        if not is_finished:
            break
        index = end + 1
    return index


def _add(
    events: Array[r.Record], ending: Ending, kind: int, small: int, site: int, first: int, second: int
) -> None:
    event = events[ending.events]
    event.kind, event.small, event.site, event.first, event.second = kind, small, site, first, second
    ending.events += 1
