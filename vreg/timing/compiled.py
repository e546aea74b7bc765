"""How the model's own loops are compiled: by Numba, without the GIL, and cached on disk."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.glob("*.py"))))).digest()
# The callers own every array, so nothing needs Numba's reference counts.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    """Numba watches only a function's own file, and would serve stale callees and constants."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), _SOURCES)


def entry(function: Function) -> Function:
    """A function that Python calls."""
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def helper(function: Function) -> Function:
    """A function that only compiled code calls."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """A helper on the hot path."""
    return njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)
