"""Compiling an entry point, with all that it calls, into one piece of object code."""

import contextvars
import functools
import itertools
import pickle
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import ir

from vreg.dtypes import I64
from vreg.emit.emitter import Emitter, Routine, Site
from vreg.faults import KernelError, Located, NotModelled
from vreg.launch import library
from vreg.native import cache, engine, vec
from vreg.native.context import Line
from vreg.native.functions import WORD
from vreg.native.lower import Diverged, until_typed
from vreg.native.reads import Reads, recording
from vreg.native.structs import Ints
from vreg.native.vec import IRValue
from vreg.reports.source import source_line
from vreg.state.core import Core

# What Python raises while a kernel's constants are evaluated, and what misuse of a value raises.
USER_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
ENTRY = "vreg.entry"  # stands for a program's name, which depends on what its compilation reads


class Program(NamedTuple):
    """`entry(core, words)`, and what is needed to run it and to explain its faults."""

    name: str
    code: bytes
    sites: Sequence[Site]
    errors: Sequence[tuple[type[BaseException], tuple[Any, ...]]]
    written_tensors: frozenset[int]
    calls_sync_all: bool
    extra: Any = None
    callees: tuple[Routine, ...] = ()
    image: Any = None  # the `linking.Image` that it runs in, if it has callees


class ModuleEmitter(Emitter):
    """A machine that emits into one LLVM module, which has a function for each vector function."""

    has_user_code = True

    def __init__(self, checks: bool, traces: bool = False, usual_ctrl: bool = False) -> None:
        super().__init__(checks, traces, usual_ctrl)
        self.module = ir.Module()
        self.vector_functions: dict[Any, ir.Function] = {}
        self.extra: Any = None

    @contextmanager
    def function(self, name: str, parameters: list[ir.Type]) -> Iterator[ir.Function]:
        """Emit a function of the core and `parameters`."""
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [WORD, *parameters]), name)
        function.attributes.add("nounwind")
        outer, self.core = vars(self).get("core"), Core(IRValue(function.args[0], I64))
        with vec.building(ir.IRBuilder(function.append_basic_block())):
            with suppress(Diverged):
                yield function
                vec.builder().ret_void()
            for block in function.blocks:  # the joins of arms that all end in a fault
                if not block.is_terminated:
                    ir.IRBuilder(block).unreachable()
        self.core = outer  # type: ignore[assignment]


Body = Callable[[Any, Ints, Iterator[IRValue]], None]


_callers: contextvars.ContextVar[tuple[Line, ...]] = contextvars.ContextVar("callers", default=())


@contextmanager
def called_from(lines: tuple[Line, ...]) -> Iterator[None]:
    """The lines that the errors of a routine end with."""
    token = _callers.set(lines)
    try:
        yield
    finally:
        _callers.reset(token)


def _located(error: Exception, m: Emitter) -> Located:
    lines = tuple(dict.fromkeys(m.lines() + _callers.get()))
    cls = NotModelled if isinstance(error, NotModelled) else KernelError
    text = [str(error) if isinstance(error, Located) else f"{type(error).__name__}: {error}"]
    for depth, (filename, lineno) in enumerate(lines):
        source = "" if depth else source_line(filename, lineno)
        text.append(f"  {'called from ' * bool(depth)}{filename}:{lineno}  {source}".rstrip())
    return cls("\n".join(text), *(lines[0] if lines else ()))


def emit(name: str, body: Body, new_emitter: Callable[[], ModuleEmitter]) -> ModuleEmitter:
    """Emit `name(core, words)`. `body` is given the machine, the words' memory, and their values in turn."""

    def attempt(m: ModuleEmitter) -> None:
        try:
            with m.function(name, [WORD]) as function:
                memory = Ints(IRValue(function.args[1], I64))
                body(m, memory, (memory.load(index, None) for index in itertools.count()))
        except (KernelError, NotModelled, *USER_ERRORS) as error:
            if isinstance(error, Located) and error.filename:
                raise
            raise _located(error, m) from (None if isinstance(error, Located) else error)

    with engine.LOCK:
        try:
            return until_typed(new_emitter, attempt)
        except Located as error:
            raise error.with_traceback(None) from None


def _portable(error: type[BaseException]) -> type[BaseException]:
    """The nearest class that another process is sure to have."""
    return next(cls for cls in error.__mro__ if cls.__module__ in ("builtins", "vreg"))


def describe(name: str, m: ModuleEmitter, code: bytes = b"") -> Program:
    errors = tuple((_portable(error), tuple(map(str, arguments))) for error, arguments in m.errors)
    return Program(
        name,
        code,
        tuple(m.sites),
        errors,
        frozenset(m.written_tensors),
        m.calls_sync_all,
        m.extra,
        tuple(m.callees),
    )


@dataclass(frozen=True)
class Loaded:
    program: Program
    entry: int


# A program stays loaded for as long as a variant of some function refers to it.
_loaded: weakref.WeakValueDictionary[str, Loaded] = weakref.WeakValueDictionary()


def load(keys: tuple[Any, ...], body: Body, new_emitter: Callable[[], ModuleEmitter]) -> Loaded:
    """The program that `keys` and the reads being recorded identify: from the cache, or newly compiled."""
    with engine.LOCK:
        program = _find(cache.digest_of(*keys), recording.get() or Reads(), body, new_emitter)
        loaded = _loaded.get(program.name)
        if loaded is None:
            contextvars.Context().run(library.load)  # its own compilation is no part of this one
            loaded = _loaded[program.name] = Loaded(program, engine.load(program.code, program.name))
        return loaded


def _find(key: str, reads: Reads, body: Body, new_emitter: Callable[[], ModuleEmitter]) -> Program:
    """An entry holds a program and its reads. The first read that differs now names the next entry to try."""
    made: list[Program] = []

    def make(key: str) -> tuple[bytes | None, Program | None]:
        m = emit(ENTRY, body, new_emitter)
        name = f"vreg_{cache.digest_of(key, [each[1:] for each in reads.listed()])}"
        source = str(m.module).replace(f'@"{ENTRY}"', f'@"{name}"')
        made.append(describe(name, m, engine.emit_object(engine.optimize(source))))
        try:
            return pickle.dumps(reads.listed()), made[0]
        except (pickle.PicklingError, AttributeError, TypeError):  # an operand that only this process has
            return None, None

    while True:
        stored, program = cache.cached(f"vreg_{key}", functools.partial(make, key))
        if made or stored is None or program is None:
            break
        difference = reads.first_difference(pickle.loads(stored))
        if difference is None:
            return program
        key = cache.digest_of(key, difference)
    if not made:
        make(key)
    return made[0]
