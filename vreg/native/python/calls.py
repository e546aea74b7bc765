"""What calling each sort of Python object means in compiled code."""

import difflib
import functools
import inspect
import math
from enum import Enum
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from vreg import lacking
from vreg.dtypes import F64, U64, element
from vreg.faults import KernelError, Located, NotModelled
from vreg.native import objects, scalars, typed
from vreg.native.context import NeedsInterpreter, compiling
from vreg.native.descriptions import is_library
from vreg.native.objects import Listed
from vreg.native.python import sequences, texts
from vreg.native.reads import contents, is_users, read, recorded, with_keywords
from vreg.native.values import Mixed, MutableRef, Record, assemble, is_constant, is_number, plain
from vreg.native.vec import IRValue

# Calls into these modules with constant arguments are made while compiling.
PURE_MODULES = ("math", "_operator", "numpy", "ml_dtypes", "ml_dtypes._finfo", "ml_dtypes._iinfo")
PURE_BUILTINS = (*scalars.FUNCTIONS, complex, str, repr, slice, isinstance, issubclass, type, getattr)
EMITTING_MODULES = ("vreg.native.", "vreg.dtypes")

_signature = functools.cache(inspect.signature)


def admit(value: Any, exact: bool = False) -> Any:
    """A Python object as compiled code sees it."""
    if isinstance(value, np.ndarray):
        raise NeedsInterpreter("a kernel cannot make or capture a NumPy array; pass it as an argument")
    return value if exact else plain(value)


def _for_library(value: Any) -> Any:
    """An argument of code that emits. A number keeps its type only where an int64 would lose its value."""
    if isinstance(value, tuple) and not is_users(type(value)):
        return assemble(tuple if isinstance(value, Listed) else type(value), [*map(_for_library, value)])
    if isinstance(value, Mixed):
        return (
            value
            if value.number().dtype == F64 or any(typed.numpy_type(each) == U64 for each in value.options)
            else plain(value)
        )
    return value if isinstance(value, IRValue) else plain(value)


def attribute(owner: Any, name: str) -> Any:
    if compiling.get().is_exact and is_number(owner) and not is_constant(owner):
        dtype = typed.numpy_type(owner)
        if dtype is None or name not in ("dtype", "itemsize"):
            raise NeedsInterpreter(f"a run-time number has no `{name}`")
        return dtype if name == "dtype" else dtype.itemsize
    try:
        if objects.has_own_class(owner):
            return objects.attribute(owner, name)
        return read(getattr, owner, name) if is_constant(owner) else getattr(owner, name)
    except AttributeError:
        raise _missing(owner, name) from None


def _missing(owner: Any, name: str) -> Located:
    if isinstance(owner, IRValue):
        return KernelError(f"a run-time number has no `{name}`")
    is_vendors = isinstance(owner, Record) or getattr(owner, "__name__", None) == "vreg"
    what = type(owner).__name__ if isinstance(owner, tuple) else getattr(owner, "__name__", owner)
    scope = "AscendC" if what == "vreg" else type(owner).__name__
    if is_vendors and lacking.has(scope, name):
        return NotModelled(f"{what} has no `{name}`: Ascend C has it, but vreg does not model it")
    likeness = 0.8 if is_vendors else 0.7  # many of the vendor's names are alike
    near = difflib.get_close_matches(name, [each for each in dir(owner) if each[0] != "_"], 1, likeness)
    if near:
        return KernelError(f"{what} has no `{name}`. Did you mean `{near[0]}`?")
    if is_vendors and name[0].isupper():
        return NotModelled(f"{what} has no `{name}`; if Ascend C has it, vreg does not model it")
    return KernelError(f"{what} has no `{name}`")


def _is_compiled(value: Any) -> bool:
    return is_library(type(value).__module__) and hasattr(type(value), "fingerprint")


def _emit(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Run library code now. It looks into its arguments without `read`, so it can take only plain data."""
    given = *arguments, *keywords.values()
    others = [
        each for each in contents(given) if not isinstance(each, FunctionType | Enum | int | float | str)
    ]
    if any(map(_is_compiled, (function, *given))):  # it only passes the arguments on
        return function(*arguments, **keywords)
    if compiling.get().is_exact:
        arguments, keywords = (
            _for_library(arguments),
            {name: _for_library(each) for name, each in keywords.items()},
        )
    result = function(*arguments, **keywords)
    if others:
        raise KernelError(f"this call takes numbers, dtypes and tuples, not {others[0]!r}")
    return result


def _fold(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Some of NumPy's functions read files or settings, so their results are checked like the user's."""
    is_open = getattr(function, "__module__", None) == "numpy" and not isinstance(function, type | np.ufunc)
    with np.errstate(all="ignore"):
        return (recorded if is_open else read)(with_keywords, function, arguments, tuple(keywords.items()))


def _builtin(function: Any, emit: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    try:
        _signature(emit).bind(*arguments, **keywords)
    except TypeError as error:
        raise NeedsInterpreter(f"{function.__name__}() in compiled code: {error}") from None
    try:
        return emit(*arguments, **keywords)
    except KernelError as error:
        if any(isinstance(each, Record) for each in arguments):
            raise
        raise NeedsInterpreter(str(error)) from None


def call(function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """The result of a call."""
    context = compiling.get()
    if objects.has_own_class(function) and not isinstance(function, type) and not _is_emitter(function):
        function = _callable_of(function)
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or ""
    if isinstance(owner, tuple) and module == "collections" and function.__name__ == "_replace":
        return function(*arguments, **keywords)
    if (
        getattr(function, "emits", False)
        or isinstance(owner, IRValue | Record | MutableRef)
        or module.startswith(EMITTING_MODULES)
    ):
        return _emit(function, arguments, keywords)
    if isinstance(function, MethodType) and isinstance(function.__func__, FunctionType):
        return context.expand(function.__func__, (owner, *arguments), keywords)
    if isinstance(function, FunctionType) and module not in PURE_MODULES:
        return context.expand(function, arguments, keywords)
    if not callable(function) or type(function).__hash__ is None:
        raise KernelError(f"{function} cannot be called")
    if function in (print, breakpoint):
        return context.debug(function, arguments, keywords)
    if function in sequences.FUNCTIONS:
        return _builtin(function, sequences.FUNCTIONS[function], arguments, keywords)
    if inspect.isclass(function):
        if issubclass(function, BaseException):
            if len(arguments) == 1 and not is_constant(arguments):
                return texts.Raised(function, texts.formatted(arguments[0], "s"))
            return _fold(
                function, tuple(each if is_constant(each) else "..." for each in arguments), keywords
            )
        if issubclass(function, tuple) and is_users(function) and not issubclass(function, Enum):
            return objects.construct(function, arguments, keywords)
        if issubclass(function, Record):
            return _emit(function, arguments, keywords)
        if issubclass(function, tuple) and is_library(module):
            return function(*arguments, **keywords)
    if is_constant((owner, *arguments, *keywords.values())):
        if _is_pure(function, module, owner):
            return _fold(function, arguments, keywords)
    elif function in scalars.FUNCTIONS:
        return _builtin(function, scalars.FUNCTIONS[function], arguments, keywords)
    elif inspect.isclass(function) and issubclass(function, np.generic) and len(arguments) == 1:
        return _scalar(np.dtype(function), arguments[0])
    elif function in (str, repr) and len(arguments) == 1:
        return texts.formatted(arguments[0], function.__name__[0])
    name = getattr(function, "__name__", type(function).__name__)
    if _is_pure(function, module, owner):
        hint = f"; use math.{name}" if getattr(math, name, None) in scalars.FUNCTIONS else ""
        raise NeedsInterpreter(f"{name}() takes only constants in compiled code{hint}")
    raise NeedsInterpreter(f"{name}() cannot be called in compiled code")


def _is_emitter(function: Any) -> bool:
    return hasattr(type(function), "emits")


def _callable_of(instance: Any) -> Any:
    """The function that a Numba dispatcher wraps, or the `__call__` that a class has in Python."""
    if not callable(instance):
        return instance
    wrapped = read(getattr, instance, "py_func", None) if is_constant(instance) else None
    method = objects.method(instance, "__call__")
    return wrapped or (
        instance if method is None or not isinstance(instance, tuple) else MethodType(method, instance)
    )


def _scalar(dtype: np.dtype[Any], value: Any) -> Any:
    if not compiling.get().is_exact:
        return compiling.get().convert(value, dtype)
    target = dtype if dtype == F64 else element(dtype)
    return typed.for_each_type(functools.partial(typed.convert, dtype=target), value)


def _is_pure(function: Any, module: str, owner: Any) -> bool:
    return (
        module in PURE_MODULES
        or function in PURE_BUILTINS
        or isinstance(function, np.ufunc)
        or isinstance(owner, int | float | str | tuple | np.generic)
        or (inspect.isclass(function) and issubclass(function, Enum))
    )
