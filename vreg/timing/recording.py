"""Gathers the records of one launch from its cores, in bounded memory, and lays them out in time."""

import linecache
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile, TemporaryFile
from typing import IO, Any, NamedTuple

import numpy as np

from vreg.core import trace
from vreg.isa.machine import Site
from vreg.native.context import Line
from vreg.timing import records as r
from vreg.timing import timeline, vector

# Events past this many bytes wait in a temporary file.
MEMORY_BYTES = 16 * 2**20


class Place(NamedTuple):
    """The line of a call site, its text, and the "file:line" that called its function if that is inlined."""

    filename: str
    lineno: int
    source: str
    called_from: str


def place_of(site: Site, launch_line: Line) -> Place:
    """A site with no line of its own is the call from Python."""
    filename, lineno = site.lines[0] if site.lines else launch_line
    source = linecache.getline(filename, lineno).strip()
    source = source or (f"Reg.{site.traced.family}" if site.traced else "")
    return Place(filename, lineno, source, "".join(f"{name}:{number}" for name, number in site.lines[1:2]))


@dataclass(frozen=True)
class Launch:
    """The modelled run of one kernel, or of one vector function that Python called.

    line:        where Python made the call.
    tallies:     the totals of each of `sites`, over all cores.
    limits:      the vector functions' cycles over all cores, by what limited them.
    pipes:       the final state of each core's pipes.
    overhead:    the cycles before the cores start.
    memory_busy: the cycles for which GM and L2 were busy.
    bounds:      core c's events are those from `bounds[c]` up to `bounds[c + 1]`.
    """

    sites: Sequence[Site]
    line: Line
    tallies: np.ndarray
    limits: np.ndarray
    pipes: np.ndarray
    overhead: float
    memory_busy: float
    bounds: np.ndarray
    read: int
    written: int
    is_kernel: bool
    synchronises: bool

    def place(self, site: int) -> Place:
        return place_of(self.sites[site], self.line)

    @property
    def span(self) -> float:
        return float(self.pipes["done"].max(initial=0))

    @property
    def cycles(self) -> int:
        return round(self.overhead + self.span)


def spool() -> IO[bytes]:
    return SpooledTemporaryFile(MEMORY_BYTES)


class Recording:
    """One launch under way. Its blocks may feed it from any thread, in any order."""

    def __init__(self, sites: Sequence[Site], line: Line, vector_figures: Any) -> None:
        self.sites, self.line = sites, line
        self._program = vector.Program(sites, vector_figures)
        self._tallies = np.zeros(len(sites), r.TALLY)
        self._limits = np.zeros(len(r.LIMITS), np.int64)
        self._callers: dict[int, int] = {}
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._events = spool()
        self._lock = threading.Lock()

    def feed(self, block: int, records: np.ndarray) -> int:
        """Takes a block's next records. Returns how many it used: the rest must be offered again."""
        digest = vector.digest(
            self._program, records.reshape(-1).view(r.RECORD), self._callers.get(block, -1)
        )
        with self._lock:
            self._callers[block] = digest.caller
            self._tallies.view(np.int64)[:] += digest.tallies.view(np.int64)
            self._limits += digest.limits
            self._pieces[block].append((self._events.tell(), len(digest.events)))
            self._events.write(digest.events.view(np.uint8).data)
        return digest.used

    def finish(self, cores: int, inputs: int, figures: Any, is_kernel: bool) -> tuple[Launch, np.ndarray]:
        """The launch and its timed events, on `cores` cores with `inputs` bytes of tensors to read."""
        events, bounds = self._by_core(cores)
        overhead = figures.launch if is_kernel else 0.0
        result = timeline.simulate(
            events, bounds, len(self.sites), inputs, figures if is_kernel else figures._replace(issue=0.0)
        )
        self._tallies["cycles"] += np.rint(result.site_cycles).astype(np.int64)
        launch = Launch(
            line=self.line,
            sites=self.sites,
            tallies=self._tallies,
            limits=self._limits,
            pipes=result.pipes,
            overhead=overhead,
            memory_busy=result.memory_busy,
            bounds=bounds,
            read=result.read,
            written=result.written,
            is_kernel=is_kernel,
            synchronises=result.synchronises,
        )
        return launch, events

    def close(self) -> None:
        self._events.close()

    def _by_core(self, cores: int) -> tuple[np.ndarray, np.ndarray]:
        """Every event, core after core. Blocks beyond the chip's cores take turns on them."""
        blocks = sorted(self._pieces, key=lambda block: (block % cores, block))
        events = _allocate(self._events.tell() // r.EVENT.itemsize + len(blocks))
        bounds = np.zeros(min(cores, max(blocks, default=0) + 1) + 1, np.int64)
        end = 0
        for block in blocks:
            for offset, count in self._pieces[block]:
                self._events.seek(offset)
                events[end : end + count] = np.frombuffer(
                    self._events.read(count * r.EVENT.itemsize), r.EVENT
                )
                end += count
            events[end] = (trace.BARRIER, trace.ALL, 0, 0, 0, 0, 0)
            end += 1
            bounds[block % cores + 1] = end
        return events, np.maximum.accumulate(bounds)


def _allocate(count: int) -> np.ndarray:
    if count * r.EVENT.itemsize <= MEMORY_BYTES:
        return np.empty(count, r.EVENT)
    with TemporaryFile() as file:
        return np.asarray(np.memmap(file, r.EVENT, "w+", shape=count))
