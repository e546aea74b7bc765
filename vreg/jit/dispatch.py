"""What kernels and vector functions share: binding a call from Python, and finding its compiled code."""

import functools
import inspect
import sys
from collections.abc import Callable, Hashable, Iterator
from typing import Any, TypeVar, cast

import numpy as np

from vreg.chip import Chip
from vreg.faults import KernelError
from vreg.jit import linking, program
from vreg.jit.marshal import Shape, compiled_value
from vreg.jit.program import Loaded, ModuleEmitter
from vreg.launch.launch import Launch
from vreg.launch.recorded import RecordedLaunch
from vreg.native.context import Line, bind
from vreg.native.descriptions import is_library
from vreg.native.python.calls import admit
from vreg.native.python.lower import lower_call
from vreg.native.reads import Reads, contents
from vreg.native.structs import Ints
from vreg.native.values import Static
from vreg.native.vec import IRValue
from vreg.settings import Options

T = TypeVar("T")
Variants = dict[Hashable, tuple[Reads, Any]]
MAX_VARIANTS = 1024  # of one function in memory; older ones come back from the disk cache


def calling_line(depth: int = 2) -> Line:
    frame = sys._getframe(depth)
    return Line(frame.f_code.co_filename, frame.f_lineno)


def launcher(options: Options) -> type[Launch]:
    return RecordedLaunch if options.profiles else Launch


def constant_shape(value: object) -> Hashable:
    """A hashable stand-in for a compile-time constant."""
    if isinstance(value, tuple):
        return type(value), *map(constant_shape, value)
    return Static(value)


def refresh(variants: Variants, key: Hashable, roots: tuple[object, ...], make: Callable[[str], T]) -> T:
    """Keep `make(description of the roots)` under `key`, with all that it reads."""
    reads = Reads(*roots)

    def run() -> T:
        list(contents(roots))  # a binding may look into a list or a dict by itself
        return make(reads.text)

    made = reads.during(run)
    variants[key] = reads, made
    for old in list(variants)[:-MAX_VARIANTS]:
        variants.pop(old, None)
    return made


def _constant(value: object) -> object:
    return admit(value, exact=isinstance(value, np.uint64))


class Dispatcher:
    """A function that Python can call. It is compiled once for each set of argument types and constants."""

    def __init__(self, function: Callable[..., object]) -> None:
        if not inspect.isfunction(function):
            raise TypeError(f"expected a function, not {function!r}")
        functools.update_wrapper(cast(Any, self), function)
        self.function = function
        self.signature = inspect.signature(function, follow_wrapped=False)
        parameters = self.signature.parameters.values()
        if any(each.kind is each.VAR_KEYWORD for each in parameters):
            raise KernelError(f"{function.__name__} cannot take **keywords")
        self.constant_names = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
        self.names = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
        self.is_variadic = any(each.kind is each.VAR_POSITIONAL for each in parameters)
        self.variants: Variants = {}

    @property
    def is_interpreted(self) -> bool:
        """Whether step mode runs its Python, rather than calling its compiled code."""
        return not is_library(self.function.__module__)

    def __reduce__(self) -> str:
        return self.function.__qualname__

    def fingerprint(self) -> object:
        """What the compile cache knows this function by."""
        return type(self).__name__, self.function

    def bind(
        self, arguments: tuple[object, ...], keywords: dict[str, object]
    ) -> tuple[dict[str, object], dict[str, object]]:
        """The run-time arguments and the compile-time constants, by name."""
        if len(arguments) == len(self.names) and not self.is_variadic:
            if not (keywords or self.constant_names):
                return dict(zip(self.names, arguments)), keywords  # noqa: B905 (strict= is slow)
            if keywords.keys() == {*self.constant_names}:
                return self._split(dict(zip(self.names, arguments, strict=True)) | keywords)
        if not hasattr(self.function, "__signature__"):  # its defaults may have changed
            try:
                return self._split(bind(self.function, arguments, keywords))
            except KernelError as error:
                raise TypeError(str(error)) from None
        try:
            bound = self.signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.function.__name__}(): {error}") from None
        bound.apply_defaults()
        return self._split(bound.arguments)

    def _split(self, given: dict[str, object]) -> tuple[dict[str, object], dict[str, object]]:
        values = {name: given[name] for name in self.names}
        return values, {name: _constant(given[name]) for name in self.constant_names}

    def positional(self, values: list[object]) -> tuple[object, ...]:
        return (*values[:-1], *cast(tuple[object, ...], values[-1])) if self.is_variadic else tuple(values)

    def emit_entry(
        self, m: ModuleEmitter, arguments: tuple[object, ...], constants: dict[str, object]
    ) -> None:
        raise NotImplementedError

    def inline_body(self, arguments: tuple[object, ...], constants: dict[str, object], advice: str) -> None:
        """Emit the function's own code, which may return nothing. `advice` says what to do instead."""
        if lower_call(self.function, arguments, constants) is not None:
            code = self.function.__code__
            line = Line(code.co_filename, code.co_firstlineno)
            message = f"{code.co_name} returns a value, and {advice}"
            raise KernelError(f"{message}\n  {line.filename}:{line.lineno}", *line)

    def body(self, shapes: tuple[Shape, ...], constants: dict[str, object]) -> program.Body:
        def emit(m: ModuleEmitter, memory: Ints, words: Iterator[IRValue]) -> None:
            self.emit_entry(m, self.positional([compiled_value(shape, words) for shape in shapes]), constants)

        return emit

    def variant(
        self,
        shapes: tuple[Shape, ...],
        constants: dict[str, object],
        mode: Hashable,
        make: Callable[[str], T],
    ) -> T:
        """`make(description of the call)`, remembered for as long as all that it read stays the same."""
        key = shapes, constant_shape(tuple(constants.values())) if constants else None, mode
        found = self.variants.get(key)
        if found is None or not found[0].is_current():
            return refresh(self.variants, key, (self, shapes, tuple(constants.values())), make)
        return found[1]

    def compiled(self, shapes: tuple[Shape, ...], constants: dict[str, object], options: Options) -> Loaded:
        mode = options.checks, bool(options.profiles), options.chip.ctrl == Chip.ctrl

        def make(call: str) -> Loaded:
            body = self.body(shapes, constants)
            loaded = program.load((call, mode), body, lambda: ModuleEmitter(*mode), options.tier)
            return linking.linked(loaded, options.checks, bool(options.profiles), options.tier)

        return self.variant(shapes, constants, (mode, options.tier), make)
