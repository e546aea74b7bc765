"""How the model's own loops are compiled: by Numba, without the GIL, into vreg's disk cache."""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import caching, compiler, serialize

from vreg.native import cache, engine

Function = TypeVar("Function", bound=Callable[..., Any])

# The callers own every array, so nothing needs Numba's reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(caching.NullCache):
    """Numba's own cache watches only a function's file, and would serve stale callees and constants."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    @engine.LOCK
    def load_overload(self, signature: Any, context: Any) -> Any:
        def make() -> bytes:
            dispatcher = numba.njit(nogil=True, **_OPTIONS)(self.function)
            dispatcher.compile(signature)
            return serialize.dumps(dispatcher.overloads[signature]._reduce())

        name = cache.digest_of(numba.__version__, self.function.__qualname__, str(signature))
        context.refresh()
        return compiler.CompileResult._rebuild(context, *pickle.loads(cache.cached(f"timing_{name}", make)))


def entry(function: Function) -> Function:
    """A function that Python calls."""
    dispatcher = numba.njit(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def helper(function: Function) -> Function:
    """A function that only compiled code calls."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A helper on the hot path."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
