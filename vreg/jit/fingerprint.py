"""Everything that a function's compiled code could depend on, found without compiling it.

The digest names the code in the disk cache. The lookups let a running process notice, in a few
microseconds, that a callee or a constant has been rebound.
"""

import builtins
import hashlib
import operator
import os
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from vreg.isa.machine import is_library
from vreg.native.lower import PYTEST_PREFIX

PLAIN = (int, float, complex, str, bytes, range, type(None), type(...), np.generic, np.dtype, np.ufunc)
# The cache's folder is named for the versions of these, and of Python.
FIXED_PACKAGES = ("builtins", "math", "numpy", "ml_dtypes")
STANDARD_LIBRARY = os.path.dirname(os.__file__)
MISSING = object()


def _is_fixed(module: str) -> bool:
    return module == "vreg" or is_library(module) or module.partition(".")[0] in FIXED_PACKAGES


def _is_pythons_own(value: FunctionType | type) -> bool:
    module = sys.modules.get(value.__module__.partition(".")[0])
    home = getattr(module, "__file__", None) or ""
    return home.startswith(STANDARD_LIBRARY) and "site-packages" not in home


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _attribute(holder: Any, name: str) -> Any:
    """Without running a property or binding a method."""
    for each in (holder, *(holder if isinstance(holder, type) else type(holder)).__mro__):
        if name in getattr(each, "__dict__", ()):
            return vars(each)[name]
    return MISSING


def _slot(holder: Any, name: str) -> Any:
    return getattr(holder, name, MISSING)


def _cell_value(cell: Any, _: None) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _item(container: Any, key: Any) -> Any:
    try:
        return container[key]
    except LookupError:
        return MISSING


class Fingerprint:
    """An object with a `fingerprint()` method is described by what that returns."""

    def __init__(self, *roots: Any) -> None:
        self.names: set[str] = set()
        count = -1
        while count != len(self.names):  # an attribute may lead to code that names more attributes
            count = len(self.names)
            self.seen: dict[int, tuple[int, Any]] = {}
            self.lookups: list[tuple[Callable[[Any, Any], Any], Any, Any, Any]] = []
            self.text = self.describe(roots)
        *self.columns, self.values = tuple(zip(*self.lookups, strict=True)) or ((),) * 4

    def is_current(self) -> bool:
        return all(map(operator.is_, map(operator.call, *self.columns), self.values))

    def look_up(self, getter: Callable[[Any, Any], Any], holder: Any, key: Any) -> str:
        value = getter(holder, key)
        self.lookups.append((getter, holder, key, value))
        return "-" if value is MISSING else self.describe(value)

    def describe(self, value: Any) -> str:
        return hashlib.sha256(ascii(self.traits(value)).encode()).hexdigest()

    def traits(self, value: Any) -> Any:
        if isinstance(value, PLAIN) and not isinstance(value, Enum):
            bits = np.asarray(value).tobytes() if isinstance(value, float | np.generic) else None
            return type(value).__name__, value, bits
        if isinstance(value, tuple):
            return self.describe(type(value)), [*map(self.describe, value)]
        if isinstance(value, frozenset):
            return sorted(map(self.describe, value))
        if id(value) in self.seen:
            return self.seen[id(value)][0]
        self.seen[id(value)] = len(self.seen), value
        if hasattr(type(value), "fingerprint"):
            return self.describe(value.fingerprint())
        if isinstance(value, ModuleType):
            return value.__name__, _is_fixed(value.__name__) or self.attributes(value)
        if isinstance(value, FunctionType | BuiltinFunctionType | type):
            return value.__module__, value.__qualname__, self.definition(value)
        return self.describe(type(value)), self.contents(value)

    def definition(self, value: Any) -> Any:
        if isinstance(value, BuiltinFunctionType):
            return None if isinstance(value.__self__, ModuleType) else self.describe(value.__self__)
        if _is_fixed(value.__module__ or "") or (value.__module__ and _is_pythons_own(value)):
            return isinstance(value, FunctionType) and (value.__code__.co_firstlineno, self.closure(value))
        if isinstance(value, FunctionType):
            return self.code(value), self.closure(value)
        members = [*value] if issubclass(value, Enum) else getattr(value, "_field_defaults", None)
        return getattr(value, "_fields", ()), self.describe(members), self.attributes(value)

    def contents(self, value: Any) -> Any:
        if isinstance(value, Enum):
            return value.name, self.describe(value.value)
        if isinstance(value, MethodType | staticmethod | classmethod | property):
            return [self.describe(getattr(value, name, None)) for name in ("__func__", "__self__", "fget")]
        if isinstance(value, set):
            self.lookups.append((operator.eq, value, value.copy(), True))
            return self.describe(frozenset(value))
        if isinstance(value, list | dict):
            self.lookups.append((lambda items, size: len(items) == size, value, len(value), True))
            keys = [*value] if isinstance(value, dict) else range(len(value))
            return [(self.describe(key), self.look_up(_item, value, key)) for key in keys]
        if hasattr(type(value), "emits"):  # an instruction
            return repr(value)
        if isinstance(value, np.ndarray):  # compiled code refuses it
            return None
        slots = [name for name in sorted(self.names) if name in getattr(value, "__slots__", ())]
        wrapped = self.describe(getattr(value, "__dict__", {}).get("py_func"))  # a Numba dispatcher
        return self.attributes(value), [self.look_up(_slot, value, name) for name in slots], wrapped

    def attributes(self, holder: Any) -> Any:
        present = [name for name in sorted(self.names) if _attribute(holder, name) is not MISSING]
        return [(name, self.look_up(_attribute, holder, name)) for name in present]

    def closure(self, function: FunctionType) -> Any:
        return [self.look_up(_cell_value, cell, None) for cell in function.__closure__ or ()]

    def code(self, function: FunctionType) -> Any:
        parts: list[Any] = [
            self.look_up(getattr, function, name) for name in ("__defaults__", "__kwdefaults__")
        ]
        self.lookups.append((getattr, function, "__code__", function.__code__))
        for code in _codes(function.__code__):
            constants = tuple(each for each in code.co_consts if not isinstance(each, CodeType))
            parts += [code.co_filename, code.co_firstlineno, code.co_linetable, code.co_code, code.co_flags]
            parts += [code.co_argcount, code.co_kwonlyargcount, code.co_varnames, code.co_names]
            parts.append(self.describe(constants))
            self.names.update(code.co_names, (each for each in constants if isinstance(each, str)))
            for name in code.co_names:
                if name in function.__globals__ and not name.startswith(PYTEST_PREFIX):
                    parts.append(self.look_up(dict.get, function.__globals__, name))
                elif name in vars(builtins):
                    self.lookups.append((dict.get, function.__globals__, name, None))
        return parts
