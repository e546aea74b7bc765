"""Passing Python values to compiled code as 64-bit words, and back.

A value's shape is what compiled code is specialised on. It is cheap to make and to hash, because a
call makes it every time.
"""

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from vreg import dtypes
from vreg.dtypes import BOOL, F32, F64, I64, U64, DType, carrier
from vreg.emit.storage import RegisterStorage
from vreg.jit.wrapping import Int64
from vreg.native.scalars import integer
from vreg.native.structs import Bytes
from vreg.native.values import Mixed, NumPyScalar, Record, Static, assemble, members
from vreg.native.vec import IRValue
from vreg.numerics.elements import Element, scalar_of

_DOUBLE, _WORD = struct.Struct("d"), struct.Struct("q")


class Word(int):
    """A run-time field of a Record, as the interpreter holds it."""


class Composite(NamedTuple):
    cls: type
    items: tuple[Any, ...]  # shapes


class RegisterShape(NamedTuple):
    holds: type


Shape = type | DType | Static | Composite | RegisterShape


def signed_word(value: int) -> int:
    if not -(2**63) <= value < 2**64:
        raise OverflowError(f"the integer {value} does not fit in 64 bits")
    return value - (value >= 2**63) * 2**64


def flatten(value: object, words: list[int], other: Callable[[object], Shape] = Static) -> Shape:
    """Append a value's words, and return its shape. `other` does that for what is not a number or a tuple."""
    cls = type(value)
    if isinstance(value, int) and (cls is int or cls is Word or cls is Int64):
        words.append(value if -(2**63) <= value < 2**63 else signed_word(value))
        return int if value < 2**63 or cls is Word else U64
    if isinstance(value, float):
        words.append(_WORD.unpack(_DOUBLE.pack(value))[0])
        return float
    if isinstance(value, tuple):
        return Composite(cls, tuple([flatten(item, words, other) for item in value]))
    if isinstance(value, bool | np.bool_):
        words.append(int(value))
        return bool
    if isinstance(value, np.integer):
        words.append(signed_word(int(value)))
        return U64 if value.dtype == U64 else int
    is_struct = isinstance(value, np.void) and value.dtype not in dtypes.ELEMENTS
    if isinstance(value, np.generic | complex) and not isinstance(value, str | bytes) and not is_struct:
        held = np.complex64(value) if isinstance(value, complex) else value
        words.append(signed_word(int.from_bytes(held.tobytes(), "little")))
        return dtypes.element(held.dtype)
    return other(value)


def flatten_interpreted(value: object, words: list[int]) -> Shape:
    """`flatten` for step mode, which also passes pointers, queues and registers."""

    def other(item: object) -> Shape:
        if isinstance(item, RegisterStorage):
            words.extend((item.memory.address, item.bit))
            return RegisterShape(item.holds)
        if isinstance(item, Record):
            fields = (
                Static(int(each)) if type(each) in (int, Int64) else flatten(each, words, other)
                for each in vars(item).values()
            )
            return Composite(type(item), tuple(fields))
        return Static(item)

    return flatten(value, words, other)


def compiled_value(shape: Shape, words: Iterator[IRValue]) -> Any:
    """The value that compiled code receives."""
    if isinstance(shape, Static):
        return shape.value
    if isinstance(shape, Composite):
        return assemble(shape.cls, [compiled_value(item, words) for item in shape.items])
    if isinstance(shape, RegisterShape):
        memory = Bytes(next(words))
        return RegisterStorage(shape.holds, next(words), memory)
    word = next(words)
    if isinstance(shape, np.dtype):
        return scalar_of(word.astype(dtypes.unsigned(shape.itemsize)).view(carrier(shape)), shape)
    return word != 0 if shape is bool else word.view(F64) if shape is float else word


def flatten_compiled(value: object, words: list[IRValue]) -> Shape:
    """The shape of what compiled code returns to the interpreter."""
    if isinstance(value, RegisterStorage):
        words.extend((integer(value.memory.address), integer(value.bit)))
        return RegisterShape(value.holds)
    if isinstance(value, Element):
        words.append(value.bits.astype(I64))
        return value.dtype
    if isinstance(value, NumPyScalar) and value.numpy == U64:
        words.append(integer(value))
        return U64
    if isinstance(value, Mixed):
        return flatten_compiled(value.number(), words)
    if isinstance(value, IRValue):
        bits = value.view(dtypes.unsigned(value.dtype.itemsize)) if value.dtype.kind == "f" else value
        words.append(bits.astype(I64))
        shapes: dict[DType, Shape] = {F32: F32, F64: float, BOOL: bool}
        return shapes.get(value.dtype, int)
    items = members(value)
    if items is None:
        return Static(value)
    return Composite(type(value), tuple(flatten_compiled(item, words) for item in items))


def interpreted_value(shape: Shape, words: Iterator[int], in_value: bool = False) -> Any:
    if isinstance(shape, Static):
        return shape.value
    if isinstance(shape, Composite):
        inside = issubclass(shape.cls, Record)
        return assemble(shape.cls, [interpreted_value(item, words, inside) for item in shape.items])
    if isinstance(shape, RegisterShape):
        memory = Bytes(next(words))
        return RegisterStorage(shape.holds, next(words), memory)
    word = next(words)
    if isinstance(shape, np.dtype):
        return np.frombuffer(_WORD.pack(word), shape)[0]
    if shape is float:
        return _DOUBLE.unpack(_WORD.pack(word))[0]
    return Word(word) if in_value else Int64(word) if shape is int else shape(word)
