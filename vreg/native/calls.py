"""What calling each sort of Python object means in compiled code."""

import builtins
import difflib
import inspect
import math
from collections.abc import Callable
from enum import Enum
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from vreg.faults import KernelError, Located, NotModelled
from vreg.native import scalars, sequences
from vreg.native.context import compiling
from vreg.native.values import Cell, Value, is_constant
from vreg.native.vec import Vec

# Calls into these modules with constant arguments are made while compiling. Nothing else is, because
# a result that depends on the clock, a file or the environment would go stale in the cache.
PURE_MODULES = ("math", "_operator", "numpy", "ml_dtypes", "ml_dtypes._finfo", "ml_dtypes._iinfo")
PURE_BUILTINS = (*scalars.FUNCTIONS, complex, str, repr, slice, isinstance, issubclass, type, getattr)
EMITTING_MODULES = ("vreg.native.", "vreg.dtypes")


def admit(value: Any) -> Any:
    """A Python object as compiled code sees it."""
    if isinstance(value, np.integer | np.bool_ | np.float64):
        return value.item()
    if isinstance(value, np.ndarray):
        raise KernelError("a kernel cannot make or capture a NumPy array; pass it as an argument")
    return value


def attribute(owner: Any, name: str) -> Any:
    try:
        return getattr(owner, name)
    except AttributeError:
        raise _missing(owner, name) from None


def _missing(owner: Any, name: str) -> Located:
    if isinstance(owner, Vec):
        return KernelError(f"a run-time number has no `{name}`")
    is_vendors = isinstance(owner, Value) or getattr(owner, "__name__", None) == "vreg"
    what = type(owner).__name__ if isinstance(owner, tuple) else getattr(owner, "__name__", owner)
    likeness = 0.9 if is_vendors else 0.7  # many of the vendor's names are alike
    near = difflib.get_close_matches(name, [each for each in dir(owner) if each[0] != "_"], 1, likeness)
    if near:
        return KernelError(f"{what} has no `{name}`. Did you mean `{near[0]}`?")
    if is_vendors and name[0].isupper():
        return NotModelled(f"{what} has no `{name}`; if Ascend C has it, vreg does not model it")
    return KernelError(f"{what} has no `{name}`")


def call(
    function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], expand: Callable[..., Any]
) -> Any:
    """The result of a call. `expand(function, arguments, keywords)` inlines a plain function."""
    context = compiling.get()
    owner = getattr(function, "__self__", None)
    module = getattr(function, "__module__", None) or ""
    function = getattr(function, "py_func", function)  # a Numba dispatcher
    if getattr(function, "emits", False) or isinstance(owner, Vec | Value | Cell):
        return function(*arguments, **keywords)
    if module.startswith(EMITTING_MODULES) or (isinstance(owner, tuple) and function.__name__ == "_replace"):
        return function(*arguments, **keywords)
    if isinstance(function, MethodType) and isinstance(function.__func__, FunctionType):
        return expand(function.__func__, (owner, *arguments), keywords)
    if isinstance(function, FunctionType) and module not in PURE_MODULES:
        return expand(function, arguments, keywords)
    if not callable(function) or type(function).__hash__ is None:
        raise KernelError(f"{function} cannot be called")
    if function in (print, breakpoint):
        return context.debug(function, arguments, keywords)
    if function in sequences.FUNCTIONS:
        return sequences.FUNCTIONS[function](*arguments, **keywords)
    if inspect.isclass(function) and issubclass(function, tuple | Value | BaseException):
        return function(*arguments, **keywords)
    if is_constant((*arguments, *keywords.values())):
        if _is_pure(function, module, owner):
            with np.errstate(all="ignore"):
                return admit(function(*arguments, **keywords))
    elif function in scalars.FUNCTIONS:
        return scalars.FUNCTIONS[function](*arguments, **keywords)
    elif inspect.isclass(function) and issubclass(function, np.generic) and len(arguments) == 1:
        return context.convert(arguments[0], np.dtype(function))
    elif function is builtins.str:
        return "..."  # a run-time value in an assertion's message
    name = getattr(function, "__name__", type(function).__name__)
    if _is_pure(function, module, owner):
        hint = f"; use math.{name}" if getattr(math, name, None) in scalars.FUNCTIONS else ""
        raise KernelError(f"{name}() takes only constants in compiled code{hint}")
    raise KernelError(f"{name}() cannot be called in compiled code")


def _is_pure(function: Any, module: str, owner: Any) -> bool:
    return (
        module in PURE_MODULES
        or function in PURE_BUILTINS
        or isinstance(function, np.ufunc)
        or isinstance(owner, int | float | str | tuple | np.generic)
        or (inspect.isclass(function) and issubclass(function, Enum))
    )
