"""What can be told of a Python object without running any of its code.

A number, a dtype or a name in a library is told in full. Any other object is told only by its type,
and is listed: whatever else the compiler learns of it, it learns through `reads.read`.
"""

import dataclasses
import functools
import hashlib
import sys
from enum import Enum
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from vreg.native.values import Record

PLAIN = frozenset({bool, str, bytes, range, type(None), type(...), type(NotImplemented)})
SUBCLASSED: tuple[Any, ...] = (int, float, complex, str)  # an IntEnum, say, counts as its number
# The cache's folder is named for the versions of these, and of Python.
FIXED_PACKAGES = ("builtins", "math", "_operator", "numpy", "ml_dtypes")


class Description(NamedTuple):
    text: str
    objects: list[object]  # those that the text does not tell in full


FIELD: Any = type(vars(Description)["text"])  # of a NamedTuple


def is_library(module: str | None) -> bool:
    """vreg's own functions stay out of reports. The operators that ship with it are a user's."""
    return (module or "").startswith("vreg.") and not (module or "").startswith("vreg.kernels")


def is_fixed(module: object) -> bool:
    if not isinstance(module, str):
        return False
    return module == "vreg" or is_library(module) or module.partition(".")[0] in FIXED_PACKAGES


def describe(value: object) -> Description:
    objects: list[object] = []
    return Description(ascii(_traits(value, objects, ())), objects)


def _library_name(value: Any) -> str | None:
    """The name under which a fixed library holds this very function or class."""
    module = "numpy" if isinstance(value, np.ufunc) else getattr(value, "__module__", None)
    if not is_fixed(module):
        return None
    name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
    home = sys.modules.get(str(module))
    found = functools.reduce(lambda owner, part: getattr(owner, part, None), name.split("."), home)
    return f"{module}.{name}" if found is value else None


@functools.lru_cache(maxsize=4096)
def _code_digest(code: CodeType, filename: str, lines: bytes) -> str:
    """Code objects may be equal although their files or lines differ."""
    parts = (
        (filename, code.co_name, code.co_firstlineno, lines, code.co_code, code.co_exceptiontable),
        (code.co_flags, code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount),
        (code.co_varnames, code.co_freevars, code.co_cellvars, code.co_names, code.co_consts),
    )
    return hashlib.sha256(describe(parts).text.encode()).hexdigest()[:32]


def _traits(value: Any, objects: list[object], enclosing: tuple[int, ...]) -> object:
    cls = type(value)
    if cls in PLAIN:
        return value
    if cls is int:
        return "int", hex(value)
    if cls in (float, complex) or (issubclass(cls, np.generic) and cls is not np.void):
        return cls.__name__, np.asarray(value).tobytes()
    if issubclass(cls, np.dtype):
        return "dtype", repr(value)
    if cls is CodeType:
        return "code", _code_digest(value, value.co_filename, value.co_linetable)
    if cls is FIELD:
        return "field", value.__reduce__()[1][0]
    if id(value) in enclosing:
        return "enclosing", enclosing.index(id(value))

    def inner(*items: object) -> list[object]:
        return [_traits(item, objects, (*enclosing, id(value))) for item in items]

    if issubclass(cls, tuple):
        if cls is not tuple and (hasattr(value, "__dict__") or not hasattr(cls, "_fields")):
            objects.append(value)  # it may hold more than its items
        return inner(cls, *tuple.__iter__(value))
    if cls is frozenset:
        items = [*map(describe, value)]
        if not any(item.objects for item in items):
            return "frozenset", sorted(item.text for item in items)
    if cls is slice:
        return "slice", inner(value.start, value.stop, value.step)
    if cls is MethodType:
        return "method", inner(value.__func__, value.__self__)
    if is_library(cls.__module__):
        if hasattr(cls, "fingerprint"):
            return "self-described", inner(value.fingerprint())
        if issubclass(cls, Enum):
            return inner(cls, value.name, value.value)
        if issubclass(cls, Record) or (dataclasses.is_dataclass(cls) and value.__dataclass_params__.frozen):
            return inner(cls, *(getattr(value, field.name) for field in dataclasses.fields(value)))
        if hasattr(cls, "emits"):  # an entry of a table
            return "entry", inner(cls, getattr(value, "__qualname__", None), repr(value))
    if (
        callable(value)
        and (issubclass(cls, type) or is_fixed(cls.__module__))
        and (name := _library_name(value))
    ):
        return "library", name
    if cls is FunctionType and is_library(value.__globals__.get("__name__")):
        cells = (cell.cell_contents for cell in value.__closure__ or ())
        return "closure", inner(value.__code__, value.__defaults__, *cells)
    objects.append(value)
    if cls is FunctionType:
        return "function", value.__module__, inner(value.__code__)
    if issubclass(cls, ModuleType):
        return "module"
    lineage = [
        (each.__module__, each.__qualname__) for each in (value if issubclass(cls, type) else cls).__mro__
    ]
    held = [base.__getnewargs__(value) for base in SUBCLASSED if issubclass(cls, base)]
    return issubclass(cls, type), lineage, inner(*held)
