"""The core that instructions are emitted for, and what is known of it while compiling."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from llvmlite import ir

from vreg import dtypes
from vreg.checks.vector import register_sets
from vreg.chip import Chip
from vreg.dtypes import BOOL, F64, I64, DType
from vreg.emit.scalar_time import ScalarCounter, cost_of_python
from vreg.emit.twins.copying import add_twins
from vreg.emit.twins.listing import Outline
from vreg.emit.twins.notes import Bits, Note, Trip
from vreg.faults import KernelError, NotModelled
from vreg.native import vec
from vreg.native.context import Context, Line, compiling
from vreg.native.descriptions import is_library as is_library
from vreg.native.python.lower import Diverged
from vreg.native.structs import Bytes
from vreg.native.values import Dynamic
from vreg.native.vec import IRValue
from vreg.numerics.elements import static_cast
from vreg.runtime import links, polls, vector
from vreg.state import interrupts, trace
from vreg.state.accesses import MAX_ACCESSES, MAX_REGISTERS, Access, running
from vreg.state.addresses import SITE_BITS
from vreg.state.codes import Problem
from vreg.state.core import Core
from vreg.state.findings import complain, fail

CTRL_CHANGES = -1, "CTRL"  # its key among the guesses, which outlast an attempt to compile
MANY_REGISTERS = -1, "registers"  # likewise


class Site(NamedTuple):
    """A call in the user's source: its line, then the lines of the inlined calls that lead to it."""

    lines: tuple[Line, ...] = ()
    subject: str = ""
    traced: Any = None  # in a profiled variant, the register instruction that runs here
    function: str = ""  # in a profiled variant, the vector function around it, or else the innermost one


def require_site(number: int) -> None:
    if number >> SITE_BITS:
        raise NotModelled(f"a kernel may have {2**SITE_BITS - 1} call sites once its callees are inlined")


def site_number(numbers: dict[Any, int], key: Hashable, count: int) -> int:
    """The number of the site that `key` names. A new one gets `count`, which is how many there are so far."""
    require_site(numbers.setdefault(key, count))
    return numbers[key]


class Numbering:
    """Numbers the registers and the load and store sites of one vector function, as they are first met."""

    def __init__(self) -> None:
        self.registers: dict[Hashable, int] = {}
        self.accesses = 0

    def register_set(self, identity: Hashable) -> int:
        number = self.registers.setdefault(identity, len(self.registers))
        if number >= MAX_REGISTERS:
            raise NotModelled(f"a vector function may load and store through {MAX_REGISTERS} registers")
        return register_sets.only(number)

    def new_accesses(self, count: int) -> int:
        """The number of the first."""
        self.accesses += count
        if self.accesses > MAX_ACCESSES:
            raise NotModelled(f"a vector function may have {MAX_ACCESSES} loads and stores in its source")
        return self.accesses - count


class Routine(Protocol):
    """Code that is compiled apart from its callers: see `vreg.jit.linking`. The cache knows its repr."""

    def emit(self, m: Emitter, memory: Bytes) -> None:
        """`memory` holds its arguments, and takes its results."""


class Forwarded(Protocol):
    """A register whose value is with the compiler rather than in memory: see `vreg.emit.storage`."""

    @staticmethod
    def settle(slots: list[Any]) -> None: ...


@dataclass(eq=False)
class VectorScope:
    """One vector function."""

    first_frame: int
    ctrl: IRValue
    numbering: Numbering = field(default_factory=Numbering)
    identities: dict[Hashable, int] = field(default_factory=dict)  # the registers' numbers in a trace
    forwarded: list[Forwarded] = field(default_factory=list)
    thread: Any = None  # in a SIMT function, a `vreg.simt.thread.Thread`
    outline: Outline | None = None  # if it gets a bare twin


class Emitter(Context):
    """A program being compiled."""

    core: Core
    makes_twins = True  # see `vreg.emit.twins`

    def __init__(self, checks: bool, traces: bool = False, usual_ctrl: bool = False) -> None:
        """With `usual_ctrl`, the program is only run with the default `Chip.ctrl`."""
        super().__init__()
        self.usual_ctrl, self.assumed_ctrl = usual_ctrl, False
        self.checks, self.traces = checks, traces
        # While a traced instruction is emitted: how it has used each register.
        self.touched: dict[Any, set[str]] | None = None
        self.scalar_counter = ScalarCounter()
        self.sites: dict[Site, int] = {Site(): 0}
        self.errors: list[tuple[type[BaseException], tuple[Any, ...]]] = []
        self.written_tensors: set[int] = set()
        self.calls_sync_all = self.polls = False
        self.callees: list[Routine] = []
        self.scope: VectorScope | None = None
        self.outlines: list[Outline] = []  # of the vector functions that wait for their twins

    def lines(self, first_frame: int = 0) -> tuple[Line, ...]:
        """Where the user's code is now, innermost first."""
        frames = [frame for frame in self.frames[first_frame:] if not is_library(frame.function.__module__)]
        return tuple(Line(frame.function.__code__.co_filename, frame.lineno) for frame in reversed(frames))

    @property
    def site(self) -> Any:
        """The number of the current call site; 0 in a library's vector function, which only has a caller."""
        return self.site_of(None)

    def site_of(self, traced: Any) -> Any:
        lines = self.lines(self.scope.first_frame if self.scope else 0)
        subject = self.frames[-1].subject if lines and self.frames else ""
        return self.number_site(Site(lines, subject, traced, self._function() if self.traces else ""))

    def _function(self) -> str:
        frames = self.frames[self.scope.first_frame :] if self.scope else self.frames[::-1]
        users = (each.function for each in frames if not is_library(each.function.__module__))
        return next((each.__name__ for each in users), "")

    def count_scalar(self, cost: int | None) -> None:
        """In a profiled variant, count an operation of the scalar unit: see `vreg.emit.scalar_time`."""
        if cost is not None and self.traces and self.scope is None and (lines := self.lines()):
            site = Site(lines, function=self._function())
            self.scalar_counter.add(self.core, site, lambda: self.number_site(site), cost)

    def note_operation(self, function: object = None, right: object = None) -> None:
        if self.traces and self.is_exact and self.scope and self.scope.thread:
            self.scope.thread.note_operation(function, right)
        elif self.traces and self.is_exact:
            self.count_scalar(cost_of_python(function, right))

    def number_site(self, site: Site) -> Any:
        return site_number(self.sites, site, len(self.sites))

    def number_error(self, index: int) -> Any:
        return index

    def call_routine(self, routine: Routine, memory: Bytes, may_change_ctrl: bool) -> None:
        self.callees.append(routine)
        links.call(self.outside("this call"), len(self.callees) - 1, memory, self.site)
        if may_change_ctrl:
            self.note_ctrl_change()

    def inside(self, what: str) -> VectorScope:
        if self.scope is None or self.scope.thread:
            raise KernelError(f"{what} can only be used inside a vector function (@vreg.vf)")
        return self.scope

    def outside(self, what: str) -> Core:
        if self.scope is not None:
            raise KernelError(f"{what} cannot be used inside a vector function")
        return self.core

    @property
    def ctrl(self) -> IRValue | int:
        """The CTRL register, which a vector function cannot change. It is a constant in most programs."""
        scope = self.inside("CTRL")
        if not self.usual_ctrl or CTRL_CHANGES in self.guesses:
            return scope.ctrl
        self.assumed_ctrl = True
        return Chip.ctrl

    def note_ctrl_change(self) -> None:
        """Code that took CTRL for a constant may run after this point, so it has to be compiled again."""
        self.guesses[CTRL_CHANGES] = Dynamic(I64)
        self.guessed_wrong |= self.assumed_ctrl

    @contextmanager
    def vector_function(self, gets_twin: bool = True) -> Iterator[None]:
        """The body of a vector function. Its caller brackets it with `vector.enter` and `vector.leave`."""
        self.open_scope(gets_twin)
        try:
            yield
            self.close_scope()
        finally:
            self.scope = None

    def open_scope(self, gets_twin: bool = True) -> None:
        """For C++, whose `__VEC_SCOPE__` is opened in one block and closed in others."""
        self.scope = VectorScope(len(self.frames), vec.match(self.core.ctrl)[0])
        if gets_twin and self.makes_twins and self.is_hot and not self.traces:
            self.scope.outline = Outline(_next_block())
            self.outlines.append(self.scope.outline)
            _next_block()

    def close_scope(self) -> None:
        if self.scope and self.scope.outline:
            self.scope.outline.exits.add(_next_block())
        self.scope = None

    def add_twins(self, function: ir.Function) -> None:
        """Call it once a function is complete."""
        own = [each for each in self.outlines if each.gate.parent is function]
        self.outlines = [each for each in self.outlines if each not in own]
        if own and not self.guessed_wrong:
            add_twins(function, own, self.checks)

    def note_check(self, note: Note | None) -> None:
        """The current block starts an arm that only checks, so the bare twin never takes it.

        `note` says what it checks. Without one, the function's calls get no plans.
        """
        if self.scope and self.scope.outline:
            self.scope.outline.checks[vec.builder().block] = note

    def note_register(self, value: IRValue, flaws: Bits) -> None:
        """A register crosses a branch. `value` stands for its flaws: its flag in memory, or its bits."""
        if self.scope and self.scope.outline:
            self.scope.outline.registers[value.ir.get_reference()] = flaws

    def checking(
        self, emit: Callable[[], Sequence[IRValue] | None], *otherwise: IRValue, note: Note | None = None
    ) -> list[IRValue]:
        """Emit code that only checks and marks. In the bare twin its results are `otherwise`."""
        scope = self.scope
        if not (scope and scope.outline):
            return list(emit() or ())

        def arm() -> Sequence[IRValue] | None:
            self.note_check(note)
            forwarded, scope.forwarded = scope.forwarded, []  # or a branch in the arm would settle them there
            results = emit()
            scope.forwarded = forwarded
            return results

        return vec.aside(vec.const(1, BOOL), arm, lambda: otherwise)

    def rarely_check(self, condition: Any, emit: Callable[[], Any], note: Note | None = None) -> None:
        """`rarely`, for code that only checks."""
        self.rarely(condition, lambda: (self.note_check(note), emit()))  # type: ignore[func-returns-value]

    @contextmanager
    def shadow_code(self) -> Iterator[None]:
        """Around the code that works out a shadow's bits."""
        block, blocks = vec.builder().block, vec.builder().function.blocks
        done, old = len(block.instructions), len(blocks)
        yield
        if self.scope and self.scope.outline:
            self.scope.outline.shadows.update(
                map(id, itertools.chain(block.instructions[done:], *(x.instructions for x in blocks[old:])))
            )

    def allocate(self, nbytes: int) -> Bytes:
        """Memory for a register or a queue. Each call site has its own."""
        return Bytes(vec.scratch_address(nbytes))

    def new_register(self) -> Callable[[], Any]:
        """The register that the current statement makes, in the current chain of calls.

        The result gives its set. Only then is it numbered, as most registers never load or store.
        """
        scope = self.inside("a register")
        identity = tuple(id(frame.statement) for frame in self.frames[max(scope.first_frame - 1, 0) :])

        def numbered() -> int:
            own = scope.numbering.register_set(identity)
            if own & register_sets.ROW and self.checks and MANY_REGISTERS not in self.guesses:
                self.guesses[MANY_REGISTERS], self.guessed_wrong = Dynamic(I64), True
            return own

        return numbered

    @property
    def has_many_registers(self) -> bool:
        return MANY_REGISTERS in self.guesses

    def union(self, a: Any, b: Any) -> Any:
        """The union of two sets of registers."""
        known = [each for each in (a, b) if isinstance(each, int)]
        if not self.has_many_registers or a is b or any(not each & register_sets.ROW for each in known):
            return a | b
        return register_sets.wide_union(self.core, a, b)

    def new_access(self) -> Access:
        """The record of one load or store site."""
        scope = self.inside("a register load or store")
        return running(self.core).records[scope.numbering.new_accesses(1)]

    def settle(self) -> None:
        if self.scope and self.scope.forwarded and not vec.builder().block.is_terminated:
            slots, self.scope.forwarded = self.scope.forwarded, []
            type(slots[0]).settle(slots)

    def enter_loop(self, unroll: int) -> Any:
        if not self.traces or self.scope is None or self.scope.thread or self.touched is not None:
            return None
        trace.append(self.core, trace.LOOP_ENTER, 0, 0, self.loops_seen)
        return min(unroll, 2**15), self.loops_seen

    def repeat_loop(self, loop: Any) -> None:
        if self.scope and self.scope.thread:  # the whole warp spends the fuel
            return
        if loop:
            trace.append(self.core, trace.LOOP_NEXT, 0, *loop)

        def spend() -> None:
            self.core.set_field("fuel", fuel := self.core.fuel - 1)
            self.rarely(fuel < 0, lambda: (vector.poll if self.scope else interrupts.poll)(self.core))

        self.checking(spend, note=Trip())

    def has_effects(self, natives: Collection[str]) -> bool:
        return self.scope is not None or polls.has_effects(natives)

    reads_memory, reads_fresh = staticmethod(polls.reads_memory), staticmethod(polls.reads_fresh)

    def begin_wait(self) -> None:
        self.calls_sync_all = self.polls = True
        polls.begin(self.core, self.site)

    def repeat_wait(self, state: Sequence[IRValue]) -> None:
        polls.repeat(self.core, polls.digest(state), self.site)

    def end_wait(self) -> None:
        polls.end(self.core, self.site)

    def rarely(self, condition: Any, emit: Callable[[], Any]) -> None:
        """Emit code that seldom runs, and that may end in a fault."""

        def arm() -> None:
            with suppress(Diverged):
                emit()

        vec.branch(condition, arm, rare=True)

    def fail(self, problem: Problem, *details: Any) -> None:
        fail(self.core, problem, self.core.caller | self.site, *details)

    def throw(self, error: type[BaseException], *arguments: Any) -> None:
        self.errors.append((error, arguments))
        self.fail(Problem.RAISED, self.number_error(len(self.errors) - 1))

    def report(self, error: type[BaseException], message: str, *numbers: IRValue) -> None:
        """`throw`, with each `{}` of the message replaced by a run-time number."""
        self.errors.append((error, (message,)))
        self.fail(Problem.REPORTED, self.number_error(len(self.errors) - 1), *numbers)

    def complain(self, problem: Problem, *details: Any) -> None:
        """`fail`, but the code after it runs if the user allows the fault."""
        complain(self.core, problem, self.core.caller | self.site, *details)

    def protest(self, error: type[BaseException], message: str, *numbers: IRValue) -> None:
        """`report`, likewise."""
        self.errors.append((error, (message,)))
        self.complain(Problem.REPORTED, self.number_error(len(self.errors) - 1), *numbers)

    def require(self, condition: IRValue, error: type[BaseException], message: str) -> None:
        self.rarely(~condition, lambda: self.throw(error, message))

    def convert(self, value: Any, dtype: DType) -> Any:
        return static_cast(value, dtype if dtype == F64 else dtypes.element(dtype))


def _next_block() -> ir.Block:
    b = vec.builder()
    b.branch(block := b.append_basic_block())
    b.position_at_end(block)
    return block


def emitter() -> Emitter:
    return compiling.get()
