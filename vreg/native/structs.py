"""Flat memory for compiled code: structs and arrays, which Python reads through ctypes.

    class Point(Struct):
        x: int                          # 64 bits
        trail: Words = embedded(16)     # an array inside the struct
        next: "Point"                   # a pointer

Compiled code holds a struct or an array by its address, and reads and assigns fields as Python would.
"""

from __future__ import annotations

import ctypes
import functools
import inspect
import typing
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from llvmlite import ir

from vreg.dtypes import I64, U8, U32
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.values import Record
from vreg.native.vec import IRValue

T = TypeVar("T")
CACHE_LINE = 64
ALIGNED_FROM = 512  # arrays this large are read by the vector, and start on a cache line


@dataclass(frozen=True, eq=False)
class Reference(Record):
    address: Any  # an int64

    @property
    def pointer(self) -> ir.Value:
        word = integer(self.address).ir
        if getattr(word, "opname", "") == "ptrtoint":  # stack memory stays promotable only as a pointer
            return word.operands[0]
        return vec.builder().inttoptr(word, vec.POINTER)

    @classmethod
    def at(cls, pointer: ir.Value) -> Self:
        return cls(IRValue(vec.builder().ptrtoint(pointer, vec.llvm_type(I64)), I64))


class Embedded(NamedTuple):
    length: int | None


def embedded(length: int | None = None) -> Any:
    """Marks a field that holds a struct, or an array of `length` items, rather than a pointer to one."""
    return Embedded(length)


class Field(NamedTuple):
    type: Any
    offset: int
    embedded: bool


class Struct(Reference):
    def __init_subclass__(cls) -> None:
        cls._embedded = {name: mark for name, mark in vars(cls).items() if isinstance(mark, Embedded)}
        for name in cls._embedded:
            delattr(cls, name)

    _embedded: ClassVar[dict[str, Embedded]]

    @classmethod
    def _fields(cls: Any) -> dict[str, Field]:
        return _layout(cls)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._fields():
            raise AttributeError(f"{type(self).__name__} has no field {name}")
        field = self._fields()[name]
        address = integer(self.address) + field.offset
        if field.embedded:
            return field.type(address)
        word = vec.load(Reference(address).pointer, I64)
        return word if field.type is int else field.type(word)

    def set_field(self, name: str, value: Any) -> None:
        word = value.address if isinstance(value, Reference) else value
        vec.store(self.pointer_to(name), integer(word))

    def pointer_to(self, name: str) -> ir.Value:
        return vec.offset(self.pointer, self._fields()[name].offset)

    if typing.TYPE_CHECKING:

        def __setattr__(self, name: str, value: Any) -> None: ...


class Array(Reference, Generic[T]):
    """Items of a dtype, which read as 64-bit integers, or of a struct. Indices are not checked."""

    item: ClassVar[Any]

    def _address(self, index: Any) -> IRValue:
        return integer(self.address) + integer(index) * size_of(self.item)

    def __add__(self, index: int) -> Self:
        return type(self)(self._address(index))

    def __getitem__(self, index: int) -> T:
        if isinstance(self.item, type):
            return self.item(self._address(index))
        return typing.cast(T, self.load(index, None).astype(I64))

    def __setitem__(self, index: int, value: int) -> None:
        self.store(index, integer(value).astype(self.item))

    def load(self, index: Any, n: int | None) -> IRValue:
        """`n` items as one vector."""
        return vec.load(Reference(self._address(index)).pointer, self.item, n)

    def store(self, index: Any, value: IRValue) -> None:
        vec.store(Reference(self._address(index)).pointer, value)


class Bytes(Array[int]):
    item = U8


class Words(Array[int]):
    item = U32


class Ints(Array[int]):
    item = I64


@functools.cache
def _annotations(cls: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(cls)
    return {name: hints[name] for name in inspect.get_annotations(cls)}


@functools.cache
def ctype(cls: Any) -> Any:
    """The ctypes twin of a struct, or of an array's item. Pointers are plain integers there."""
    if not isinstance(cls, type):
        return {U8: ctypes.c_uint8, U32: ctypes.c_uint32, I64: ctypes.c_int64}[cls]
    fields: list[tuple[str, Any]] = []
    for name, annotation in _annotations(cls).items():
        mark = vars(cls)["_embedded"].get(name)
        if mark is None:
            fields.append((name, ctypes.c_int64))
        else:
            held = ctype(annotation) if mark.length is None else ctype(annotation.item) * mark.length
            if ctypes.sizeof(held) >= ALIGNED_FROM:
                fields.append(_padding(fields))
            fields.append((name, held))
    if any(name.startswith("_") for name, _ in fields):
        fields.append(_padding(fields))
    return type(cls.__name__, (ctypes.Structure,), {"_fields_": fields})


def _padding(fields: list[tuple[str, Any]]) -> tuple[str, Any]:
    size = sum(ctypes.sizeof(held) for _, held in fields)
    return f"_padding{len(fields)}", ctypes.c_uint8 * (-size % CACHE_LINE)


@functools.cache
def _layout(cls: Any) -> dict[str, Field]:
    return {
        name: Field(annotation, getattr(ctype(cls), name).offset, name in cls._embedded)
        for name, annotation in _annotations(cls).items()
    }


def size_of(cls: Any) -> int:
    return ctypes.sizeof(ctype(cls))
