"""The values that Python gives a C++ function, as the words that its entry point takes."""

from collections import defaultdict
from collections.abc import Mapping
from enum import Enum
from typing import Any

import numpy as np

from vreg import dtypes
from vreg.cpp.lower.memory import word_of
from vreg.cpp.unit import Leaf
from vreg.dtypes import F64, I64, U8, unsigned
from vreg.emit.emitter import Emitter
from vreg.emit.pointer import Pointer, Space
from vreg.faults import KernelError
from vreg.native.values import is_number
from vreg.native.vec import IRValue, const
from vreg.numerics.elements import element_bits


def fields(value: Any) -> object:
    """A structured scalar as nested tuples, for a struct that is passed by value."""
    is_compound = np.ndim(value) or value.dtype.names
    return tuple(map(fields, value)) if is_compound else value


def _flat(value: object) -> list[object]:
    return [leaf for item in value for leaf in _flat(item)] if isinstance(value, tuple) else [value]


def entry_words(
    m: Emitter, leaves: list[Leaf], given: Mapping[int, tuple[str, object]], space: Space
) -> list[IRValue]:
    """`given` has the name and the value of each parameter, by its number."""
    left = defaultdict(list, {number: _flat(value) for number, (_, value) in given.items()})
    words = []
    for leaf in leaves:
        name = given[leaf.parameter][0]
        if not left[leaf.parameter]:
            raise KernelError(f"`{name}` is a struct with more fields; pass a tuple with a value for each")
        value = left[leaf.parameter].pop(0)
        words.append(_pointer(name, value, leaf, space) if leaf.is_pointer else _number(m, name, value, leaf))
    for number, rest in left.items():
        if rest:
            raise KernelError(
                f"`{given[number][0]}` was given {len(rest)} more values than its C++ type holds"
            )
    return words


def _spelling(leaf: Leaf, takes_any: bool = False) -> str:
    return "any type" if leaf.dtype is None or takes_any else dtypes.VENDOR_NAMES.get(leaf.dtype, "double")


def _pointer(name: str, value: object, leaf: Leaf, space: Space) -> IRValue:
    if value is None:
        return const(0, I64)
    takes_any = leaf.dtype is None or (space is Space.GM and leaf.dtype == U8)  # a GM_ADDR
    if isinstance(value, Pointer) and (takes_any or value.dtype == leaf.dtype):
        return word_of(value)
    wanted = f"an array of{', or a UB pointer to,' * (space is Space.UB)} {_spelling(leaf, takes_any)}"
    raise KernelError(f"`{name}` takes {wanted}; not {'a number' if is_number(value) else value}")


def _number(m: Emitter, name: str, value: object, leaf: Leaf) -> IRValue:
    value, dtype = value.value if isinstance(value, Enum) else value, leaf.dtype
    if dtype is None or not is_number(value):
        raise KernelError(f"`{name}` takes a number of type {_spelling(leaf)}, not {value}")
    bits = m.convert(value, F64) if dtype == F64 else element_bits(value, dtype)
    return bits.view(unsigned(dtype.itemsize)).astype(I64)
