"""Compiling an entry point, with all that it calls, into one piece of object code.

There are two tiers. Cold code is quick to make: it is not optimised, and its instructions are calls
(`vreg.jit.bodies`). It counts its work (`vreg.native.heat`). When that is enough, the program is emitted
again as hot code. From then on the entry point and each vector function pass their calls to their hot twins,
even in the middle of a launch. So both tiers must give the same numbers to sites, errors, callees and access
records, and hot code can have none that cold code lacks.

The hot code is cached under the name of the cold, and a later process starts with it.
"""

import contextvars
import functools
import itertools
import pickle
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from llvmlite import ir

from vreg.dtypes import I64
from vreg.emit import printing
from vreg.emit.emitter import Emitter, Routine, Site
from vreg.faults import KernelError, Located, NotModelled
from vreg.jit import bodies
from vreg.launch import library
from vreg.native import cache, engine, functions, heat, vec
from vreg.native.builder import Builder
from vreg.native.context import Line
from vreg.native.functions import WORD
from vreg.native.python.lower import Diverged, until_typed
from vreg.native.python.texts import Text
from vreg.native.reads import Reads, recording
from vreg.native.structs import Ints
from vreg.native.vec import IRValue
from vreg.reports.source import source_line
from vreg.settings import Tier
from vreg.state.core import Core

# What Python raises while a kernel's constants are evaluated, and what misuse of a value raises.
USER_ERRORS = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
ENTRY = "vreg.entry"
COLD_TRIP = 16  # the fuel that a trip of a cold loop takes, so that Ctrl-C waits no longer than in a hot one


class Program(NamedTuple):
    """`entry(core, words)`, and what is needed to run it and to explain its faults."""

    name: str
    code: bytes
    sites: Sequence[Site]
    errors: Sequence[tuple[type[BaseException], tuple[object, ...]]]
    written_tensors: frozenset[int]
    calls_sync_all: bool
    extra: Any = None
    callees: tuple[Routine, ...] = ()
    image: Any = None  # the `linking.Image` that it runs in, if it has callees
    public: tuple[str, ...] = ()  # the functions that hot code can take over from cold
    shared: tuple[bodies.Body, ...] = ()  # the bodies that it calls
    imports: tuple[str, ...] = ()  # from the runtime library
    is_portable: bool = True  # whether its name tells another process all that it was made from
    polls: bool = False  # whether it has a loop that only waits


class ModuleEmitter(Emitter):
    """A machine that emits into one LLVM module, which has a function for each vector function."""

    has_user_code = True
    is_hot = False
    has_threads = False  # whether it has SIMT code, whose wide vectors are always optimised

    def __init__(self, checks: bool, traces: bool = False, usual_ctrl: bool = False) -> None:
        super().__init__(checks, traces, usual_ctrl)
        self.module = ir.Module()
        self.vector_functions: dict[Hashable, ir.Function] = {}
        self.extra: Any = None
        self.public = [ENTRY]
        self.bodies: dict[str, bodies.Body] | None = None  # None where all instructions are emitted in place

    def call_shared(self, name: str, define: Callable[..., object], operands: dict[str, object]) -> object:
        if self.bodies is not None:
            with suppress(bodies.Unshared):
                return bodies.call(self, name, define, operands, self.bodies)
        return define(**operands)

    def follow(self, cold: Program) -> None:
        """Take the numbers of the cold code that this is to replace."""
        self.sites.update({site: number for number, site in enumerate(cold.sites)})
        self.errors += cold.errors

    def number_error(self, index: int) -> int:
        """Equal errors have one number, however often each tier emits them."""
        cls, arguments = self.errors.pop(index)
        error = _portable(cls), tuple(map(str, arguments))
        if error not in self.errors:
            self.errors.append(error)
        return self.errors.index(error)

    def repeat_loop(self, loop: object) -> None:
        if not self.is_hot:
            self.core.set_field("fuel", self.core.fuel - (COLD_TRIP - 1))
        super().repeat_loop(loop)

    def debug(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        if function is not print:
            raise KernelError(f"{function.__name__}() works in step mode: `with vreg.options(step=True):`")
        printing.python_print(arguments, keywords)

    def throw(self, error: type[BaseException], *arguments: Any) -> None:
        if arguments and isinstance(arguments[0], Text):
            printing.show(arguments[0], error)
        super().throw(error, *arguments)

    @contextmanager
    def function(self, name: str, parameters: list[ir.Type]) -> Iterator[ir.Function]:
        """Emit a function of the core and `parameters`."""
        function = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [WORD, *parameters]), name)
        function.attributes.add("nounwind")
        outer, self.core = vars(self).get("core"), Core(IRValue(function.args[0], I64))
        with vec.building(Builder.starting(function)):
            with suppress(Diverged):
                yield function
                vec.builder().ret_void()
            for block in function.blocks:  # the joins of arms that all end in a fault
                if not block.is_terminated:
                    ir.IRBuilder(block).unreachable()
            self.add_twins(function)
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
    return Program(
        name,
        code,
        tuple(m.sites),
        tuple(m.errors),
        frozenset(m.written_tensors),
        m.calls_sync_all,
        m.extra,
        tuple(m.callees),
        public=tuple(m.public),
        shared=tuple((m.bodies or {}).values()),
        imports=functions.imports(m.module),
        polls=m.polls,
    )


@dataclass(frozen=True)
class Loaded:
    program: Program
    entry: engine.Address


class _Source(NamedTuple):
    """What a program is compiled from."""

    reads: Reads
    body: Body
    new_emitter: Callable[[], ModuleEmitter]

    def compile(self, key: str, is_hot: bool, cold: Program | None = None) -> Program:
        def new_emitter() -> ModuleEmitter:
            m = self.new_emitter()
            m.is_hot, m.bodies = is_hot, None if is_hot else {}
            if cold:
                m.follow(cold)
            return m

        m = emit(ENTRY, self.body, new_emitter)
        name = f"vreg_{cache.digest_of(key, [each[1:] for each in self.reads.listed()])}"
        text = str(m.module) if is_hot else heat.instrument(m.module, m.public)
        return describe(
            name, m, engine.object_code(text, is_hot or m.has_threads or not heat.fits_stack(m.module))
        )

    def find(self, key: str, is_hot: bool) -> Program:
        """An entry holds a program and its reads. The first read that differs names the next entry to try."""
        made: list[Program] = []

        def make(key: str) -> tuple[bytes | None, Program | None]:
            made.append(self.compile(key, is_hot))
            try:
                return pickle.dumps(self.reads.listed()), made[0]
            except (pickle.PicklingError, AttributeError, TypeError):  # an operand that only this process has
                made[0] = made[0]._replace(is_portable=False)
                return None, None

        while True:
            stored, program = cache.cached(f"vreg_{key}", functools.partial(make, key))
            if made or stored is None or program is None:
                break
            difference = self.reads.first_difference(pickle.loads(stored))
            if difference is None:
                return program
            key = cache.digest_of(key, difference)
        if not made:
            make(key)
        return made[0]

    def heat_up(self, cold: Program) -> engine.Address | None:
        """Several variants may share the cold code, and the objects that this one read may have changed."""
        return None if self.reads.objects and not self.reads.is_current() else self.load_hot_twin(cold)

    def load_hot_twin(self, cold: Program) -> engine.Address:
        def make() -> tuple[bytes, tuple[str, ...]]:
            hot = self.reads.again(lambda: self.compile(cold.name, True, cold))
            assert _numbered(hot) == _numbered(cold), "the tiers disagree, so this program stays cold"
            return hot.code, hot.imports

        code, imports = cache.cached(f"{cold.name}_hot", make) if cold.is_portable else make()
        library.load(imports)
        return engine.load(code, ENTRY)


def _numbered(program: Program) -> tuple[object, ...]:
    lists = program.sites, program.errors, program.callees, program.extra or ()
    return program.public, *map(len, lists)


# A program stays loaded for as long as a variant of some function refers to it.
_loaded: weakref.WeakValueDictionary[tuple[str, Tier], Loaded] = weakref.WeakValueDictionary()


@engine.LOCK
def find(keys: tuple[object, ...], body: Body, new_emitter: Callable[[], ModuleEmitter]) -> Program:
    """The cold program that `keys` alone identify, without loading it."""
    return _Source(Reads(), body, new_emitter).find(cache.digest_of(*keys, False), is_hot=False)


def load(
    keys: tuple[object, ...], body: Body, new_emitter: Callable[[], ModuleEmitter], tier: Tier = "auto"
) -> Loaded:
    """The program that `keys` and the reads being recorded identify: from the cache, or newly compiled."""
    with engine.LOCK:
        source = _Source(recording.get() or Reads(), body, new_emitter)
        program = source.find(cache.digest_of(*keys, tier == "hot"), tier == "hot")
        loaded = _loaded.get((program.name, tier))
        if loaded is None:
            loaded = _loaded[program.name, tier] = Loaded(program, _enter(source, program, tier))
        elif isinstance(gauge := loaded.entry.lease.kept, heat.Gauge):
            gauge.load_hot = functools.partial(source.heat_up, program)
        return loaded


def _enter(source: _Source, program: Program, tier: Tier) -> engine.Address:
    if tier == "auto" and cache.has(f"{program.name}_hot"):
        return source.load_hot_twin(program)
    library.load(itertools.chain(program.imports, *(each.imports for each in program.shared)), tier == "hot")
    for each in program.shared:
        engine.load_once(each.code, each.symbol)
    entry = engine.load(program.code, ENTRY)
    if tier == "auto":
        entry.lease.kept = heat.Gauge(entry, program.public, functools.partial(source.heat_up, program))
    return entry
