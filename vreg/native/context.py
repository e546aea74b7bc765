"""The compilation in progress, and the ways a Python function can take part in it.

- A plain function is compiled from its bytecode and inlined.
- An `@intrinsic` runs while compiling and emits IR itself.
- An `@inline` function is a plain one that intrinsics can call too.

Both decorated kinds also work from the interpreter while `interpreter` is set.
"""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Collection, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple, TypeVar, cast

from vreg.dtypes import DType
from vreg.faults import KernelError
from vreg.native.reads import read
from vreg.native.values import Kind, number
from vreg.native.vec import IRValue
from vreg.native.waits import Reading

F = TypeVar("F", bound=Callable[..., Any])
VARIADIC = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS


class NeedsInterpreter(KernelError):
    """Python that the compiler lacks, and that step mode runs."""


class Line(NamedTuple):
    filename: str
    lineno: int


@dataclass
class Frame:
    """A function being inlined."""

    function: Any
    lineno: int
    variables: dict[str, Any]
    statement: Any = None
    subject: str = ""  # how the source spells the first argument of the call being made
    is_exact: bool = False  # step mode interprets it, so its numbers have the types that Python gives them


class Context:
    """What the compiled language leaves to its user. As it stands it suits trusted code: no checks."""

    has_user_code = False
    is_hot = True  # whether the code should be quick to run, rather than quick to make

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        # Loops are compiled on a guess of their variables' kinds; a wrong guess is corrected here,
        # and the caller compiles again with the same `guesses`.
        self.guesses: dict[tuple[int, str], Kind] = {}
        self.guessed_wrong = False
        self.loops_seen = 0
        self.natives: list[str] = []  # the symbol of each call of a `@native` function so far
        self.guards: list[IRValue] = []  # the conditions under which the operation being emitted counts
        self.expand: Callable[..., Any]  # inlines a call that the innermost frame makes

    @property
    def is_exact(self) -> bool:
        """In library code every integer is an int64, and a variable has one type along all paths."""
        return bool(self.frames) and self.frames[-1].is_exact

    def settle(self) -> None:
        """Called before control flow splits or joins."""

    def note_operation(self, function: object = None, right: object = None) -> None:
        """Called for each operator or branch that is left for run time."""

    def call_shared(self, name: str, define: Callable[..., object], operands: dict[str, object]) -> object:
        """Emit `define(**operands)`. Cold code may instead call a copy that is shared under `name`."""
        return define(**operands)

    def enter_loop(self, unroll: int) -> Any:
        """Called before a loop. The result is passed to `repeat_loop`."""

    def repeat_loop(self, loop: Any) -> None:
        """Called before each jump back to a loop's head."""

    def has_effects(self, natives: Collection[str]) -> bool:
        """Whether code that calls these does more than a wait may: see `vreg.native.waits`."""
        return True

    def reads_memory(self, natives: Collection[str]) -> Reading:
        return Reading.NONE

    def reads_fresh(self, natives: Collection[str]) -> bool:
        return False

    def begin_wait(self) -> None:
        """Called on each way into a loop that only waits."""

    def repeat_wait(self, state: Sequence[IRValue]) -> None:
        """Called before each jump back to its head."""

    def end_wait(self) -> None:
        """Called on each way out of it."""

    def throw(self, error: type[BaseException], *arguments: Any) -> None:
        """End the current block by raising `error`."""
        raise KernelError(f"{error.__name__} cannot be raised here")

    def require(self, condition: IRValue, error: type[BaseException], message: str) -> None:
        """Raise `error` where Python would."""

    def convert(self, value: Any, dtype: DType) -> Any:
        """A run-time number as the scalar type `dtype`."""
        return number(value).astype(dtype)

    def debug(self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        """A call of print or breakpoint."""
        raise KernelError(f"{function.__name__}() cannot be compiled")


compiling: ContextVar[Any] = ContextVar("compiling", default=None)
interpreter: ContextVar[Callable[..., Any] | None] = ContextVar("interpreter", default=None)


def interpret(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    run = interpreter.get()
    if run is None:
        raise KernelError("this call belongs inside a @vreg.kernel or a @vreg.vf, not in plain Python")
    return run(function, arguments, keywords)


def intrinsic(function: F) -> F:
    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if compiling.get() is not None:
            return function(*arguments, **keywords)
        return interpret(call, arguments, keywords)

    return cast(F, direct(call))


@functools.lru_cache(maxsize=4096)
def _signature(code: CodeType) -> inspect.Signature:
    """It has no defaults, since those of a function can change."""
    return inspect.signature(FunctionType(code, {}, closure=tuple(CellType() for _ in code.co_freevars)))


def _default(function: FunctionType, parameter: inspect.Parameter, place: int) -> Any:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        return () if parameter.kind is parameter.VAR_POSITIONAL else {}
    if parameter.kind is parameter.KEYWORD_ONLY:
        named = read(getattr, function, "__kwdefaults__")
        return (
            read(operator.getitem, named, parameter.name)
            if read(operator.contains, named or (), parameter.name)
            else parameter.empty
        )
    defaults = read(getattr, function, "__defaults__") or ()
    from_end = function.__code__.co_argcount - place
    return defaults[-from_end] if from_end <= len(defaults) else parameter.empty


def bind(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """Each parameter's value, defaults included."""
    code = function.__code__
    is_plain = not (keywords or code.co_kwonlyargcount or code.co_flags & VARIADIC)
    if is_plain and len(arguments) == code.co_argcount:
        return dict(zip(code.co_varnames, arguments, strict=False))
    signature = _signature(code)
    try:
        given = signature.bind_partial(*arguments, **keywords).arguments
    except TypeError as error:
        raise KernelError(f"{function.__name__}(): {error}") from None
    values = {}
    for place, (name, parameter) in enumerate(signature.parameters.items()):
        values[name] = given[name] if name in given else _default(function, parameter, place)
        if values[name] is parameter.empty:
            raise KernelError(f"{function.__name__}(): missing a required argument: {name!r}")
    return values


def direct(function: F) -> F:
    """Mark a function that runs as it is, while compiling and in the interpreter alike."""
    vars(function)["emits"] = True
    return function
