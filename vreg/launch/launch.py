"""One launch: its blocks on host threads, the phases between their stops, and the verdict."""

import array
import ctypes
import struct
import threading
from collections.abc import Callable, Collection
from contextlib import nullcontext
from functools import partial
from typing import Any

from vreg import reports
from vreg.faults import Race
from vreg.launch import allowances, histories, library, logs, retrial, workers
from vreg.launch.library import CoreMemory
from vreg.launch.polls import Polls
from vreg.launch.rendezvous import Rendezvous
from vreg.launch.signals import Request, Signals, Stuck
from vreg.launch.tensor_table import lay_out_gm
from vreg.native.context import Line
from vreg.native.structs import ctype
from vreg.reports import races
from vreg.reports.scene import Scene
from vreg.runtime import blocks
from vreg.settings import Options
from vreg.state.addresses import GM_TAG, word_for
from vreg.state.codes import Problem
from vreg.state.core import MUST_BE_WRITTEN, STARTS_UNDEFINED, LaunchState

HEADER = struct.Struct("19q")  # the fields of `LaunchState` up to `first_running`
TENSOR = struct.Struct("4q")
TENSORS_OFFSET = ctype(LaunchState).tensors.offset
BARRIER = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 4, ctypes.POINTER(ctypes.c_int64 * 5))


class Launch:
    """`program` describes the compiled function at `entry`; `arguments` has its words and tensors."""

    def __init__(self, program: Any, arguments: Any, options: Options, line: Line, entry: int = 0) -> None:
        self.program, self.arguments, self.options = program, arguments, options
        self.line, self.entry = line, entry
        self.faults: dict[int, BaseException] = {}
        self.hazards: set[int] = set()
        self.allowed: dict[tuple[object, ...], Any] = {}
        self.race: BaseException | None = None
        self.meeting: Rendezvous[Request] | None = None
        self.recorder = self.workspace = 0
        self.charges: Any = None  # the suspects of the first run, if it had any

    def run_block(self, core: CoreMemory, block: int) -> int:
        """Run one block. Returns the problem that stopped it, if any."""
        return core.run(blocks.run_block, block)

    def run_blocks(self, core: CoreMemory) -> int:
        """Run blocks until none is left or one has a problem."""
        return core.run(blocks.run_blocks)

    def run_staged(self, core: CoreMemory) -> int:
        return core.run(blocks.run_direct)

    def update_program(self) -> None:
        """Make `program` describe the code that is running."""

    def explain(self, core: CoreMemory) -> BaseException:
        self.update_program()
        return reports.explain(core.state, self)

    def _start(self, count: int, declared: int, auto_sync: bool, watched: int) -> CoreMemory:
        """Take the core whose memory also holds what all cores share."""
        self.first = core = library.take_core()
        self.shared = core.launch.state
        chip, tensors = self.options.chip, self.arguments.tensors
        self.words, self.exports = array.array("q", self.arguments.words), array.array("q", bytes(8 * count))
        self.progress = array.array("q", bytes(8 * count))
        HEADER.pack_into(
            core.launch.pages, 0,
            self.entry, count, self.options.checks, auto_sync, chip.ub_size, declared, chip.cores,
            chip.poison, chip.ctrl, len(tensors), watched, 0, self.exports.buffer_info()[0],
            self.words.buffer_info()[0], 0, count - 1, 0, self.progress.buffer_info()[0], 0,
        )  # fmt: skip
        for number, tensor in enumerate(tensors, 1):
            at = TENSORS_OFFSET + number * TENSOR.size
            TENSOR.pack_into(core.launch.pages, at, tensor.address, tensor.size, tensor.flags, tensor.base)
        self.shared.link = self.program.image.address if self.program.image else 0
        self.shared.charges, self.shared.workspace = 0, self.workspace
        self.shared.judge, self.shared.owner = allowances.JUDGE, id(self)
        self.shared.marks = self.options.marks
        self.shared.keeps_writers, self.shared.paddings = self.options.writers is not None, 0
        if padded := self.arguments.paddings:
            addresses = (padded[n].ctypes.data if n in padded else 0 for n in range(len(tensors) + 1))
            self.paddings = array.array("q", addresses)
            self.shared.paddings = self.paddings.buffer_info()[0]
        if self.charges is not None:
            self.shared.charges, self.shared.charge_count = self.charges.ctypes.data, len(self.charges)
        return self._attach(core)

    def _attach(self, core: CoreMemory) -> CoreMemory:
        state = core.state
        state.launch, state.warning_count, state.recorder = self.first.launch.address, 0, self.recorder
        state.excused_count = 0
        state.interruptible = threading.get_ident() == threading.main_thread().ident
        return core

    def _release(self, core: CoreMemory) -> None:
        state = core.state
        if state.warning_count:
            self.hazards.update(state.warnings[: state.warning_count])
        if core is self.first and self.shared.suspect_count:
            self.charges = retrial.take_suspects(self.shared)
        if core is self.first and self.shared.last_log:
            self._print(logs.take_all(core))
        library.return_core(core)

    def _print(self, printed: list[logs.Printed]) -> None:
        """Blocks above one that has a fault run only by chance, unless the blocks wait for each other."""
        last = self.shared.last_block
        for log in printed:
            if self.meeting or last < 0 or log.block <= last:
                logs.write(log, self.program.errors, self.shared.blocks)

    def _try(self, run: Callable[[], None], inputs: retrial.Inputs | None = None) -> None:
        """Run once, and again if that leaves suspects. The second run then has the verdict."""
        has_fault = False
        try:
            run()
        except Exception:
            if self.charges is None:
                raise
            has_fault = True
        if self.charges is not None:
            try:
                with inputs.restored() if inputs else nullcontext():
                    self.run_again(run)
            except Exception as error:
                if has_fault or isinstance(error, Race):
                    raise
                raise races.undecided(Scene(None, self), self.charges[0]) from error
        if self.hazards:
            reports.warn(self.hazards, self)
        if self.allowed:
            allowances.warn(self.allowed)

    def run_again(self, run: Callable[[], None]) -> None:
        run()

    def run_direct(self) -> None:
        """Run a vector function on arrays, each in a buffer of its own."""
        self._try(self._run_direct)

    def _run_direct(self) -> None:
        core = self._start(1, self.options.chip.ub_size, False, 0)
        try:
            if self.run_staged(core):
                raise self.explain(core)
        except BaseException:
            core.run(blocks.abandon)
            raise
        finally:
            self._release(core)

    def run(self, count: int, declared: int, auto_sync: bool) -> None:
        # The last workspace. With none, a pointer that is not null and leads nowhere.
        tensors = self.arguments.tensors
        spaces = [n for n, each in enumerate(tensors, 1) if each.flags == STARTS_UNDEFINED]
        self.workspace = word_for(GM_TAG + (spaces[-1] if spaces else len(tensors) + 1), 0)
        written = self.program.written_tensors if self.options.checks else ()
        inputs = retrial.Inputs([tensors[number - 1] for number in written])
        self._try(partial(self._run, count, declared, auto_sync), inputs)

    def _run(self, count: int, declared: int, auto_sync: bool) -> None:
        tensors, checks = self.arguments.tensors, self.options.checks
        written, has_histories = {*self.program.written_tensors}, False
        for number, tensor in enumerate(tensors, 1):
            if not checks:
                tensor.flags &= ~(STARTS_UNDEFINED | MUST_BE_WRITTEN)
            elif tensor.flags & STARTS_UNDEFINED:
                written.add(number)
                has_histories |= tensor.history is not None
        watched = lay_out_gm(tensors, written if checks else ())
        core = self._start(count, declared, auto_sync, watched)
        self.lock = threading.Lock()
        self.meeting = None
        try:
            self._require(core, blocks.prepare)
            if has_histories:
                histories.recall(tensors, partial(self._require, core))
            if self.program.calls_sync_all and count <= self.options.chip.cores:
                self._run_together(count)
            else:
                self._run_in_turn(count)
            self._judge(core)
            if has_histories:
                histories.settle(tensors, partial(self._require, core))
            if self.options.writers is not None:
                self.options.writers.note(self)
        finally:
            core.run(blocks.clean_up)
            self._release(core)
            self.faults, self.race = {}, None  # an exception's traceback leads back here

    def _require(self, core: CoreMemory, function: Callable[..., Any], argument: int = 0) -> None:
        if core.run(function, argument):
            raise self.explain(core)

    def _judge(self, core: CoreMemory) -> None:
        """A race between cores comes first: whatever else went wrong may follow from it."""
        if self.race:
            raise self.race
        self._require(core, blocks.merge_last_phase, self.shared.last_block + 1)
        if self.faults:
            raise self.faults[min(self.faults)]
        self._require(core, blocks.check_outputs)

    def _record(self, core: CoreMemory) -> None:
        """Keep a block's fault, and stop the blocks above it, which can no longer have the lowest."""
        block = core.state.block
        if core.state.problem != Problem.STOPPED:
            self.faults[block] = self.explain(core)
            # Bytes that seem unwritten may be a higher core's to write, and that race is the better report.
            if not reports.reads_unwritten_gm(core.state):
                self._stop_above(block)
        core.run(blocks.abandon)

    def _stop_above(self, block: int) -> None:
        with self.lock:
            self.shared.last_block = min(self.shared.last_block, block)

    def _work(self, core: CoreMemory) -> None:
        try:
            while self.run_blocks(core):
                self._record(core)
        except BaseException:
            self._stop_above(-1)
            core.run(blocks.abandon)
            raise

    def _on_own_core(self, task: Callable[[CoreMemory], None]) -> None:
        core = self._attach(library.take_core())
        task(core)
        self._release(core)

    def _interrupt(self) -> None:
        self._stop_above(-1)
        if self.meeting:
            self.meeting.cancel()

    def _run_in_turn(self, count: int) -> None:
        if self.options.threads == 1 or count == 1 or self.program.polls:
            return self._work(self.first)
        others = [partial(self._on_own_core, self._work)] * (min(self.options.threads, count) - 1)
        workers.run_all(others, partial(self._work, self.first), self._interrupt)

    def _run_together(self, count: int) -> None:
        """Compiled code cannot be suspended, so each block waits at SyncAll on a thread of its own."""
        self.signals = Signals(count)
        self.shared.covers = self.signals.table.ctypes.data
        self.polls = Polls(self.signals, self.arguments.tensors, self.shared) if self.program.polls else None
        self.meeting = meeting = Rendezvous(count, 1 if self.polls else self.options.threads, self._end_phase)

        def stop(block: int, site: int, kind: int, key: int, pointer: Any) -> bool:
            """`pointer` leads to a clock, then the time. The clock gets what the block has waited for."""
            token = pointer.contents
            if meeting.arrive(block, Request(site, kind, key, (token[4], *token[1:5]))):
                return True
            token[1:4] = self.going[block][1:4] or (0, 0, 0)
            return False

        barrier = BARRIER(stop)
        self.shared.barrier = ctypes.cast(barrier, ctypes.c_void_p).value

        def task(block: int, core: CoreMemory) -> None:
            with meeting.member(block):
                if block <= self.shared.last_block and self.run_block(core, block):
                    self._record(core)

        tasks = [partial(self._on_own_core, partial(task, block)) for block in range(count)]
        workers.run_all(tasks, None, self._interrupt)

    def _end_phase(self, waiting: dict[int, Request], finished: set[int]) -> Collection[int]:
        """Every block has stopped for the others or has finished. Returns those that go on."""
        core = self.first
        if self.faults or self.shared.last_block < 0:
            return ()
        try:
            self.going = (self.polls or self.signals).resolve(waiting, finished)
        except Stuck as stuck:
            state = core.state
            state.block, *state.details[:3] = stuck.args
            state.problem, state.problem_place = Problem.SYNC, waiting[state.block].site
            self.faults[state.block] = self.explain(core)
            return ()
        self.signals.before_merge(waiting)
        if self.polls:
            self.polls.withdraw(partial(self._require, core))
        if core.run(blocks.merge_phase):
            self.race = self.explain(core)
            return ()
        self.signals.after_merge(bool(self.shared.retired))
        for block in range(self.signals.blocks):
            self.progress[block] = block not in self.going
        return self.going
