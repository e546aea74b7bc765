"""Everything that a function's compiled code could depend on, found without compiling it.

The text names the code in the disk cache. The lookups let a running process notice, in a few
microseconds, that a callee or a constant has been rebound.
"""

import builtins
import functools
import operator
from collections.abc import Callable, Iterator
from enum import Enum
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from vreg.isa.machine import is_library

PLAIN = (int, float, complex, str, bytes, range, type(None), type(...), np.generic, np.dtype, np.ufunc)
# The cache's folder is named for the versions of these.
FIXED_PACKAGES = ("builtins", "math", "operator", "numpy", "ml_dtypes", "enum", "typing")
MISSING = object()


def _is_fixed(module: str | None) -> bool:
    return module == "vreg" or is_library(module) or (module or "").partition(".")[0] in FIXED_PACKAGES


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
        if isinstance(value, Enum):
            members = [(each.name, self.describe(each.value)) for each in type(value)]
            return f"{value.name} of {self.describe(type(value))} {members}"
        if isinstance(value, PLAIN):
            bits = np.asarray(value).tobytes().hex() if isinstance(value, float | np.generic) else ""
            return f"{type(value).__name__} {value!r} {bits}"
        if isinstance(value, tuple):
            return f"{self.describe(type(value))}({', '.join(map(self.describe, value))})"
        if isinstance(value, set | frozenset):
            return f"set {sorted(map(self.describe, value))}"
        if id(value) in self.seen:
            return f"#{self.seen[id(value)][0]}"
        self.seen[id(value)] = len(self.seen), value
        return self.describe_object(value)

    def describe_object(self, value: Any) -> str:
        if hasattr(type(value), "fingerprint"):
            return self.describe(value.fingerprint())
        if isinstance(value, ModuleType | FunctionType | BuiltinFunctionType | type):
            module = value.__name__ if isinstance(value, ModuleType) else value.__module__
            name = f"{module}.{getattr(value, '__qualname__', '')}"
            if isinstance(value, FunctionType) and is_library(module):
                return f"{name} {value.__code__.co_firstlineno} {self.describe_closure(value)}"
            if _is_fixed(module) or isinstance(value, BuiltinFunctionType):
                return name
            if isinstance(value, FunctionType):
                return self.describe_function(value)
            fields = getattr(value, "_fields", ()), self.describe(getattr(value, "_field_defaults", None))
            return f"{name} {fields} {self.describe_attributes(value)}"
        if isinstance(value, MethodType):
            return self.describe((value.__func__, value.__self__))
        if isinstance(value, staticmethod | classmethod | property | functools.partial):
            return self.describe(
                [getattr(value, name, None) for name in ("__func__", "fget", "func", "args", "keywords")]
            )
        if isinstance(value, list | dict):
            keys = [*value] if isinstance(value, dict) else range(len(value) + 1)
            return str([(self.describe(key), self.look_up(_item, value, key)) for key in keys])
        if hasattr(type(value), "emits"):
            return repr(value)
        if isinstance(value, np.ndarray):
            return "array"  # compiled code refuses it
        slots = [name for name in sorted(self.names) if name in getattr(value, "__slots__", ())]
        held = [
            self.look_up(lambda holder, name: getattr(holder, name, MISSING), value, name) for name in slots
        ]
        wrapped = self.describe(getattr(value, "__dict__", {}).get("py_func"))
        return f"{self.describe(type(value))} {self.describe_attributes(value)} {held} {wrapped}"

    def describe_attributes(self, holder: Any) -> str:
        present = [name for name in sorted(self.names) if _attribute(holder, name) is not MISSING]
        return str([(name, self.look_up(_attribute, holder, name)) for name in present])

    def describe_function(self, function: FunctionType) -> str:
        parts: list[Any] = [
            self.look_up(getattr, function, name) for name in ("__defaults__", "__kwdefaults__")
        ]
        self.lookups.append((getattr, function, "__code__", function.__code__))
        for code in _codes(function.__code__):
            constants = tuple(each for each in code.co_consts if not isinstance(each, CodeType))
            layout = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames, code.co_names
            parts += [code.co_filename, code.co_firstlineno, code.co_linetable, code.co_code, layout]
            parts.append(self.describe(constants))
            self.names.update(code.co_names, (each for each in constants if isinstance(each, str)))
            for name in code.co_names:
                if name in function.__globals__:
                    parts.append(self.look_up(dict.get, function.__globals__, name))
                elif name in vars(builtins):
                    self.lookups.append((dict.get, function.__globals__, name, None))
        return f"{parts} {self.describe_closure(function)}"

    def describe_closure(self, function: FunctionType) -> list[str]:
        return [self.look_up(_cell_value, cell, None) for cell in function.__closure__ or ()]
