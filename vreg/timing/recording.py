"""Gathers the records of one launch from its cores, in bounded memory, and lays them out in time."""

import os
import threading
import weakref
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from vreg.emit.emitter import Site
from vreg.native.context import Line
from vreg.reports.source import source_line
from vreg.state import trace
from vreg.timing import memory, timeline, vector, warps
from vreg.timing import records as r
from vreg.timing.compiled import dtype_of
from vreg.timing.meetings import Meetings
from vreg.timing.parameters import MemoryFigures, VectorFigures
from vreg.timing.threads import Threads

# Compressed events past this many bytes wait in a temporary file.
MEMORY_BYTES = 8 * 2**20


class Place(NamedTuple):
    """The line of a call site, its text, and the "file:line" that called its function if that is inlined.

    `function` is the file and name of the vector function that it runs in, or else of the one that holds it.
    """

    filename: str
    lineno: int
    source: str
    called_from: str
    function: tuple[str, str]


class Model(NamedTuple):
    """The figures of the vector pipe and of the memory system, and whether calls may share a result."""

    vector: VectorFigures
    memory: MemoryFigures
    changes: Mapping[str, float]
    reuse: bool


class Piece(NamedTuple):
    offset: int
    nbytes: int
    events: int


class Store:
    """The events of a profile's launches. They repeat, so they take little room."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def put(self, events: np.ndarray) -> Piece:
        data = zlib.compress(events.view(np.uint8).data, 1)
        with self._lock:
            return Piece(self._file.seek(0, os.SEEK_END), self._file.write(data), len(events))

    def get(self, piece: Piece) -> np.ndarray:
        with self._lock:
            self._file.seek(piece.offset)
            data = self._file.read(piece.nbytes)
        return np.frombuffer(bytearray(zlib.decompress(data)), r.RECORD)


class Recording:
    """The run of one kernel, or of one vector function that Python called from `line`.

    Its blocks may feed it from any thread, in any order. Once it is finished it has:

    tallies:  the totals of each of `sites`, over all cores.
    limits:   the vector functions' cycles over all cores, by what limited them.
    pipes:    the final state of each core's pipes.
    assumed:  the names of the assumed costs that its calls and its scalar code stated.
    overhead: the cycles before the cores start.
    """

    def __init__(
        self, sites: Sequence[Site], line: Line, is_kernel: bool, store: Store, model: Model
    ) -> None:
        self.sites, self.line, self.is_kernel = sites, line, is_kernel
        alone = model.memory._replace(issue=0.0, launch=0.0, bare_launch=0.0, call_setup=0.0)
        self.figures = model.memory if is_kernel else alone
        self.tallies = np.zeros(len(sites), r.TALLY)
        self.limits = np.zeros(len(r.LIMITS))
        self.assumed: set[str] = set()
        self._work_cycles, self._model = np.zeros(len(sites)), model
        self._uses = np.zeros(len(sites), dtype_of(warps.Use))
        self._threads: Threads | None = None  # from the first SIMT call on
        self._program = self._new_program()
        # This compiles the model now, where Ctrl-C can stop it, rather than on the cores' threads.
        vector.digest(self._program, np.empty(0, r.RECORD), vector.Carried())
        self._totals = np.zeros(len(r.TOTALS), np.int64)
        self._carried: dict[int, vector.Carried] = {}
        self._blocks: dict[int, list[Piece]] = defaultdict(list)
        self._store, self._lock = store, threading.Lock()

    def _new_program(self) -> vector.Program:
        sites, model = self.sites[: len(self.tallies)], self._model
        return vector.Program(sites, model.vector, model.changes, model.reuse, self.is_kernel)

    def _cover_sites(self) -> vector.Program:
        """A routine adds its sites when it is first called."""
        with self._lock:
            if added := len(self.sites) - len(self.tallies):
                self.tallies = np.append(self.tallies, np.zeros(added, r.TALLY))
                self._work_cycles = np.append(self._work_cycles, np.zeros(added))
                self._uses = np.append(self._uses, np.zeros(added, self._uses.dtype))
                self._program = self._new_program()
            return self._program

    def feed(self, block: int, records: np.ndarray) -> int:
        """Takes a block's next records. Returns how many it used: the rest must be offered again."""
        program, records = self._cover_sites(), records.reshape(-1).view(r.RECORD)
        if self._threads is None and (used := self._digest(program, block, records)):
            return used
        with self._lock:
            threads = self._threads = self._threads or Threads(self.figures, self._model.changes)
        rest, spare, sums = threads.reduce(block, records, program.code.sites.length)
        with self._lock:
            self._add(sums.tallies.data, sums.cycles.data, sums.limits.data)
            self._uses[: sums.uses.length].view(float)[:] += sums.uses.data.view(float)
        while len(rest) > min(spare, len(records) - 1):
            rest = rest[self._digest(program, block, rest) :]
        return len(records) - len(rest)

    def _add(self, tallies: np.ndarray, cycles: np.ndarray, limits: np.ndarray) -> None:
        self.tallies[: len(tallies)].view(np.int64)[:] += tallies.view(np.int64)
        self._work_cycles[: len(tallies)] += cycles
        self.limits += limits

    def _digest(self, program: vector.Program, block: int, records: np.ndarray) -> int:
        """It uses no records only if they begin with a SIMT call."""
        digest = vector.digest(program, records, self._carried.get(block, vector.Carried()))
        starts = range(0, len(digest.events), timeline.PIECE)
        pieces = [self._store.put(digest.events[start : start + timeline.PIECE]) for start in starts]
        totals = digest.sums.totals.data
        with self._lock:
            self._carried[block] = digest.carried
            self._blocks[block] += pieces
            self._add(digest.sums.tallies.data, digest.sums.work_cycles.data, digest.sums.limits.data)
            self.assumed |= digest.assumed
            self._totals[: r.TOKENS] += totals[: r.TOKENS]
            self._totals[r.TOKENS] = max(self._totals[r.TOKENS], totals[r.TOKENS])
        return digest.used

    def finish(self, cores: int, inputs: int) -> None:
        """Times the launch on a chip of `cores` cores, given `inputs` bytes of tensors to read.

        Blocks beyond the chip's cores take turns on them: each block begins by draining the pipes.
        """
        del self._program
        self.sites = self.sites[: len(self.tallies)]
        blocks = range(max(self._blocks, default=0) + 1)
        self._cores = [blocks[core::cores] for core in blocks[:cores]]
        *nbytes, self.sync_alls, self.signals, self.fused, functions, _ = self._totals.tolist()
        self.traffic = self._all_traffic = memory.Traffic._make([*nbytes, inputs])
        self.overhead = self.figures.launch  # which covers the dispatch of each core's first block
        self._launch = timeline.Start((len(self._cores) - 1) * self.figures.block_dispatch, 1.0)
        if self._threads:
            self._include(self._threads, is_bare=not functions)
        state, progress = self._start()
        for _ in progress:
            pass
        self.pipes, self.memory_busy = state.pipes.data, float(state.clock.data["busy"][0])
        self._charge_delays(state.clock.data[0])
        self.tallies["cycles"] += np.rint(state.site_cycles.data + self._work_cycles).astype(np.int64)
        self.span = float(self.pipes["done"].max())
        self.cycles = round(self.overhead + self.span)

    def _include(self, threads: Threads, is_bare: bool) -> None:
        """`launch` and `cold_latency` stand for the start of SIMD code, which a bare launch does not have."""
        self._all_traffic = self.traffic._replace(
            read=self.traffic.read + threads.sectors * trace.SECTOR_BYTES,
            written=self.traffic.written + threads.stored,
        )
        if self._uses["atomics"].any():
            self._launch = self._launch._replace(atomic_scale=threads.atomic_scale())
        self.assumed |= threads.assumed()
        self._threads = None
        if is_bare:
            self.overhead, self.figures = self.figures.bare_launch, self.figures._replace(cold_reads=0.0)
            self._launch = self._launch._replace(lead=0.0)

    def _charge_delays(self, clock: np.void) -> None:
        """What the shared memory added to SIMT functions goes to their lines, by their use of it."""
        for limit, delay, use in (
            (r.SECTORS, "cold_delay", "traffic"),
            (r.BANDWIDTH, "bandwidth_delay", "traffic"),
            (r.ATOMICS, "atomic_delay", "atomics"),
        ):
            if self._uses[use].any():
                self.limits[limit] += clock[delay]
                self._work_cycles += clock[delay] * self._uses[use] / self._uses[use].sum()

    def timed_events(self) -> Iterator[tuple[int, np.ndarray]]:
        """Times the launch again, as it keeps no times. Yields a core and its next events."""
        state, progress = self._start()
        given = [0] * len(self._cores)
        for core, timed in progress:
            yield core, state.events.data[core].take(np.arange(given[core], timed), mode="wrap")
            given[core] = timed

    def place(self, number: int) -> Place:
        """A site with no line of its own is the call from Python."""
        site = self.sites[number]
        lines, traced = site.lines, site.traced
        filename, lineno = lines[0] if lines else self.line
        source = source_line(filename, lineno) or (f"Reg.{traced.family}" if traced else "")
        called_from = "".join(f"{name}:{line}" for name, line in lines[1:2])
        home = lines[-1].filename if lines and traced else filename
        return Place(filename, lineno, source, called_from, (home, site.function or "(call from Python)"))

    def _start(self) -> tuple[timeline.State, Iterable[tuple[int, int]]]:
        totals = [sum(x.events for block in blocks for x in self._blocks[block]) for blocks in self._cores]
        totals = [total + len(blocks) for total, blocks in zip(totals, self._cores, strict=True)]
        cache, meetings = memory.new_cache(self._all_traffic, self.figures), Meetings(len(self._blocks))
        state = timeline.start(
            totals, len(self.sites), self._totals[r.TOKENS], self.signals, cache, self._launch
        )

        def events(blocks: range) -> Iterator[np.ndarray]:
            for block in blocks:
                yield np.array([(r.BLOCK, trace.ALL, 0, block, block != blocks[0])], r.RECORD)
                pieces = map(self._store.get, self._blocks[block])
                yield from meetings.numbered(block, pieces) if self.signals else pieces

        return state, timeline.run(state, list(map(events, self._cores)), self.figures)
