"""Step mode: the user's Python runs in the interpreter, and each call into vreg is compiled by itself.

The instructions and the checks are therefore the very ones that compiled kernels use. The kernel is
first put through the compiler's front end, so that it is refused for the same reasons. That stops at Python
which only the interpreter can run; the kernel then counts as writing every tensor, and as calling SyncAll.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from vreg.emit.emitter import Numbering, Site, is_library, site_number
from vreg.emit.storage import RegisterStorage
from vreg.faults import KernelError, NotModelled
from vreg.jit import program
from vreg.jit.arguments import Arguments
from vreg.jit.dispatch import Dispatcher, Variants, constant_shape, refresh
from vreg.jit.linking import Image
from vreg.jit.marshal import compiled_value, flatten_compiled, flatten_interpreted, interpreted_value
from vreg.jit.program import Loaded, ModuleEmitter, Program
from vreg.launch import logs
from vreg.launch.launch import Launch
from vreg.launch.library import CoreMemory
from vreg.native import vec
from vreg.native.context import Line, NeedsInterpreter, interpreter
from vreg.native.structs import Bytes, Ints
from vreg.native.values import leaves, plain
from vreg.native.vec import IRValue
from vreg.runtime import blocks, vector
from vreg.settings import Options
from vreg.state.accesses import Access, running
from vreg.state.codes import Problem

MAX_WORDS = 128


class DryRun(ModuleEmitter):
    makes_twins = False

    def debug(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        """print() and breakpoint() are the interpreter's business."""


class Needs(NamedTuple):
    """What one call takes from the interpreter, and the shape of what it returns."""

    memory: int
    registers: int
    accesses: int
    result: Any


class CallEmitter(ModuleEmitter):
    """Compiles one call for the interpreter, which supplies what a whole program would know statically."""

    makes_twins = False

    def start(self, words: Iterator[IRValue]) -> None:
        self.given_site, self.memory, self.first_register, self.first_access = (next(words) for _ in range(4))
        self.entry_function = vec.builder().function
        self.memory_used = self.registers_used = self.accesses_used = 0

    @property
    def at_top(self) -> bool:
        """Whether this is the call itself, rather than a compiled vector function that it makes."""
        return vec.builder().function is self.entry_function

    @property
    def site(self) -> Any:
        return self.given_site if self.at_top else super().site

    def allocate(self, nbytes: int) -> Bytes:
        if not self.at_top:
            return super().allocate(nbytes)
        self.memory_used += nbytes
        return Bytes(self.memory + (self.memory_used - nbytes))

    @property
    def has_many_registers(self) -> bool:
        return self.at_top or super().has_many_registers

    def new_register(self) -> Any:
        if not self.at_top:
            return super().new_register()
        self.inside("a register")
        self.registers_used += 1
        return self.first_register

    def new_access(self) -> Access:
        if not self.at_top:
            return super().new_access()
        self.accesses_used += 1
        return running(self.core).records[self.first_access + (self.accesses_used - 1)]  # type: ignore[index]


_calls: Variants = {}


def _compiled_call(function: Any, shape: Any, keywords: dict[str, Any], in_vf: bool, checks: bool) -> Loaded:
    def body(m: CallEmitter, memory: Ints, words: Iterator[IRValue]) -> None:
        m.start(words)
        with m.vector_function() if in_vf else ExitStack():
            arguments, dynamic = compiled_value(shape, words)
            results: list[IRValue] = []
            result = flatten_compiled(function(*arguments, **keywords, **dict(dynamic)), results)
            m.settle()
        for index, word in enumerate(results):
            memory.store(index, word)
        m.extra = Needs(m.memory_used, m.registers_used, m.accesses_used, result)

    def make(call: str) -> Loaded:
        return program.load(("step", call, in_vf, checks), body, lambda: CallEmitter(checks))

    variants = function.variants if isinstance(function, Dispatcher) else _calls
    key = function, shape, constant_shape(tuple(keywords.items())), in_vf, checks
    found = variants.get(key)
    if found is None or not found[0].is_current():
        return refresh(variants, key, (function, shape, tuple(keywords.items())), make)
    return found[1]


class Stopped(BaseException):
    """Compiled code has recorded a problem. It passes through the kernel's frames to the launch."""


class Stepper:
    """One core in step mode."""

    def __init__(self, launch: StepLaunch, core: CoreMemory) -> None:
        self.launch, self.core = launch, core
        self.words = (ctypes.c_int64 * MAX_WORDS)()
        self.kept: list[Any] = []
        self.base: FrameType | None = None  # frames from this one outward are not the current function's
        self.in_vf = False
        self.numbering = Numbering()
        self.accesses: dict[Any, int] = {}  # the first record of each call

    def user_frames(self, frame: FrameType) -> list[FrameType]:
        frames = []
        while frame is not self.base and frame.f_back:
            if not is_library(frame.f_globals.get("__name__")):
                frames.append(frame)
            frame = frame.f_back
        return frames

    def __call__(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        frames, launch = self.user_frames(sys._getframe(1)), self.launch
        path = tuple((frame.f_code, frame.f_lasti) for frame in frames)
        words: list[int] = []
        templates = keywords and (
            function.constant_names if isinstance(function, Dispatcher) else _template_names(function)
        )
        constants = {name: plain(value) for name, value in keywords.items() if name in templates}
        dynamic = tuple(item for item in keywords.items() if item[0] not in constants)
        shape = flatten_interpreted((arguments, dynamic), words)
        loaded = _compiled_call(function, shape, constants, self.in_vf, launch.options.checks)
        site, called = launch.site_of(frames), loaded.program
        if called.callees:
            called = launch.linked(loaded, site)
            self.core.state.link = called.image.address
        needs: Needs = loaded.program.extra
        memory = ctypes.create_string_buffer(needs.memory) if needs.memory else None
        header = (
            site,
            ctypes.addressof(memory) if memory else 0,
            self.numbering.register_set(path) if needs.registers else 0,
            self.access_of((path, loaded.entry), needs),
        )
        self.words[: len(words) + 4] = [*header, *words]
        launch.called = called
        problem = self.core.guarded(self.core.address, loaded.entry, ctypes.addressof(self.words))
        if self.core.state.log:
            logs.write(logs.take(self.core.state.log), called.errors, launch.shared.blocks)
        if problem:
            raise Stopped
        result = interpreted_value(needs.result, iter(self.words))
        if memory:
            slots = [leaf for leaf in leaves(result) if isinstance(leaf, RegisterStorage)]
            for slot in slots:
                vars(slot)["keeps"] = memory
            if not slots:
                self.kept.append(memory)
        return result

    def access_of(self, key: Any, needs: Needs) -> int:
        if needs.accesses and key not in self.accesses:
            self.accesses[key] = self.numbering.new_accesses(needs.accesses)
        return self.accesses.get(key, 0)

    def run(self, function: Callable[..., Any], argument: int = 0) -> None:
        if self.core.run(function, argument):
            raise Stopped

    @contextmanager
    def vector_function(self, caller: FrameType) -> Iterator[None]:
        self.run(vector.start, self.launch.site_of(self.user_frames(caller)))
        outer, self.base, self.in_vf = self.base, caller, True
        self.numbering, self.accesses = Numbering(), {}
        yield
        self.base, self.in_vf = outer, False
        self.run(vector.finish)


@functools.cache
def _template_names(function: Any) -> set[str]:
    """The keyword-only parameters, which are compile-time constants."""
    overloads = getattr(function, "overloads", ())
    signatures = [each.signature for each in overloads] or [inspect.signature(function)]
    return {
        each.name
        for signature in signatures
        for each in signature.parameters.values()
        if each.kind is each.KEYWORD_ONLY
    }


def call_vector_function(
    stepper: Any, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
) -> None:
    values, constants = function.bind(arguments, keywords)
    arguments = function.positional(list(values.values()))
    if not function.is_interpreted:
        stepper(function, arguments, constants)
    elif stepper.in_vf:
        function.function(*arguments, **constants)
    else:
        with stepper.vector_function(sys._getframe()):
            function.function(*arguments, **constants)


class StepLaunch(Launch):
    def __init__(self, checked: Program, call: Callable[[], None], *details: Any) -> None:
        super().__init__(checked, *details)
        self.call = call
        self.options = self.options._replace(threads=1)
        self.sites: list[Site] = [Site()]
        self.numbers: dict[Any, int] = {(): 0}
        self.subjects = {site.lines: site.subject for site in checked.sites if site.subject}
        self.called = checked  # the latest call
        self.images: dict[tuple[int, int], Program] = {}
        self.raised: dict[int, BaseException] = {}

    def site_of(self, frames: list[FrameType]) -> int:
        lines = tuple(Line(frame.f_code.co_filename, frame.f_lineno) for frame in frames)
        if site_number(self.numbers, lines, len(self.sites)) == len(self.sites):
            self.sites.append(Site(lines, self.subjects.get(lines, "")))
        return self.numbers[lines]

    def linked(self, loaded: Loaded, site: int) -> Program:
        """A call of C++ code, whose routines add their sites to this launch's."""
        if (loaded.entry, site) not in self.images:
            image = Image(loaded.program, self.options.checks, False, self.sites)
            self.images[loaded.entry, site] = loaded.program._replace(errors=image.errors, image=image)
        return self.images[loaded.entry, site]

    def update_program(self) -> None:
        self.program = self.program._replace(
            sites=tuple(self.sites), errors=self.called.errors, image=self.called.image
        )

    def explain(self, core: CoreMemory) -> BaseException:
        cause = self.raised.pop(core.address, None)
        if cause and not isinstance(cause, Stopped):
            return cause
        return super().explain(core).with_traceback(cause.__traceback__ if cause else None)

    def _interpret(
        self, core: CoreMemory, before: Callable[..., Any], block: int, after: Callable[..., Any]
    ) -> int:
        stepper = Stepper(self, core)
        stepper.base = sys._getframe()
        token = interpreter.set(stepper)
        try:
            stepper.run(before, block)
            with np.errstate(all="ignore"):
                self.call()
            stepper.run(after)
        except (Stopped, Exception) as error:
            self.raised[core.address] = error
            core.state.problem = core.state.problem if isinstance(error, Stopped) else Problem.RAISED
        finally:
            interpreter.reset(token)
            self.program = self.program._replace(sites=tuple(self.sites))
        return core.state.problem

    def run(self, count: int, declared: int, auto_sync: bool) -> None:
        if self.program.polls and count > 1:
            raise NotModelled("step mode does not see the loops, so cores cannot poll; run without step=True")
        super().run(count, declared, auto_sync)

    def run_again(self, run: Callable[[], None]) -> None:
        """The user has seen the kernel's prints and breakpoints once."""
        hook, sys.breakpointhook = sys.breakpointhook, lambda *_, **__: None
        try:
            with redirect_stdout(io.StringIO()):
                run()
        finally:
            sys.breakpointhook = hook

    def run_block(self, core: CoreMemory, block: int) -> int:
        return self._interpret(core, blocks.begin, block, blocks.end)

    def run_blocks(self, core: CoreMemory) -> int:
        while self.shared.next_block <= self.shared.last_block:
            self.shared.next_block += 1
            if self.run_block(core, self.shared.next_block - 1):
                return core.state.problem
        return Problem.NONE

    def run_staged(self, core: CoreMemory) -> int:
        return self._interpret(core, blocks.stage, 0, blocks.unstage)


def launch(
    function: Dispatcher, given: Arguments, constants: dict[str, Any], options: Options, line: Line
) -> Launch:
    if options.profiles:
        raise NotModelled("step mode has no timing, as it does not see the loops; profile without step=True")

    def check(call: str) -> Program:
        body = function.body(given.shapes, constants)
        try:
            return program.describe("step", program.emit("step", body, lambda: DryRun(False)))
        except KernelError as refusal:
            if not isinstance(refusal.__context__, NeedsInterpreter):
                raise
        return Program("step", b"", (Site(),), (), frozenset(range(1, len(given.tensors) + 1)), True)

    words = iter(given.words)
    arguments = function.positional([interpreted_value(shape, words) for shape in given.shapes])
    target: Any = function if hasattr(function, "call") else function.function
    checked = function.variant(given.shapes, constants, "step", check)
    return StepLaunch(checked, lambda: target(*arguments, **constants), given, options, line)
