"""The annotations that say what an operand of an instruction or of a vendor call is.

Besides these, an operand may be a register class, `Pointer`, an enumeration, a NamedTuple, `bool`, or `int`
for an integer that the definition converts itself.
"""

import types
import typing
from typing import Annotated, Any, NamedTuple

import numpy as np

from vreg import dtypes
from vreg.dtypes import I8, I16, I32, I64, U8, U16, U32, U64, DType
from vreg.emit.narrowing import narrowed
from vreg.emit.pointer import Pointer, Space
from vreg.native.scalars import to_integer
from vreg.native.values import is_number
from vreg.state.codes import Quantity

Scalar = Annotated[Any, "a scalar of the element type"]  # convert it with `element_bits`
Type = Annotated[DType, "an element type"]
Local = Annotated[Pointer, Space.UB]  # a LocalTensor
Global = Annotated[Pointer, Space.GM]  # a GlobalTensor
# These arrive as an int64 that holds the value converted to the C type. A change is an Overflow,
# except in an Int16, which is a shift's operand and no size.
Int8 = Annotated[Any, I8]
UInt8 = Annotated[Any, U8]
Int16 = Annotated[Any, I16]
UInt16 = Annotated[Any, U16]
Int32 = Annotated[Any, I32]
UInt32 = Annotated[Any, U32]
Int64 = Annotated[Any, I64]
UInt64 = Annotated[Any, U64]


class Items(NamedTuple):
    """`Annotated[tuple, Items(UInt32, "dim")]` is a C array. `length` is a number or a template parameter."""

    kind: Any
    length: int | str


def note_of(annotation: Any) -> Any:
    return annotation.__metadata__[0] if typing.get_origin(annotation) is Annotated else None


def integer_type(annotation: Any) -> DType | None:
    return note if isinstance(note := note_of(annotation), np.dtype) else None


def choices_of(annotation: Any) -> tuple[Any, ...]:
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def accepts(annotation: Any, value: object) -> bool:
    if len(choices := choices_of(annotation)) > 1:
        return any(accepts(each, value) for each in choices)
    note = note_of(annotation)
    if annotation == Type:
        return isinstance(value, type | np.dtype | str)
    if isinstance(note, Space):
        return isinstance(value, Pointer) and value.space is note
    if isinstance(note, Items):
        return isinstance(value, tuple) and all(accepts(note.kind, each) for each in value)
    if (
        note is not None
        or annotation in (bool, float)
        or (annotation is int and not isinstance(value, tuple))
    ):
        return is_number(value)
    return annotation is Any or isinstance(value, annotation)


def _quantity(name: str) -> Quantity:
    """What an integer operand is, by its name. An `offset` or an `inc` moves a pointer, as a stride does."""
    words = name.lower()
    if "stride" in words or words.startswith(("offset", "inc")):
        return Quantity.STRIDE
    return (
        Quantity.INDEX if words.startswith("index") else Quantity.LENGTH if "len" in words else Quantity.COUNT
    )


def converted(name: str, annotation: Any, value: Any) -> Any:
    """An operand as a definition gets it. The fields of a struct are left to the definition."""
    if annotation == Type:
        return dtypes.element(value)
    if isinstance(items := note_of(annotation), Items):
        return tuple(converted(name, items.kind, each) for each in value)
    if dtype := integer_type(annotation):
        return narrowed(
            value if isinstance(value, int) else to_integer(value),
            dtype,
            _quantity(name),
            annotation != Int16,
        )
    return value


def spelling(annotation: Any) -> str:
    """As the reference pages and the errors show it."""
    if len(choices := choices_of(annotation)) > 1:
        return " | ".join(map(spelling, choices))
    note = note_of(annotation)
    if isinstance(note, Items):
        return f"tuple of {spelling(note.kind)}"
    names = {Scalar: "scalar", Type: "dtype", Local: "UB pointer", Global: "GM pointer", type(None): "None"}
    return names.get(annotation) or (note.name if note else annotation.__name__)
