"""How the model's own loops are compiled: by `vreg.native`, to run without the GIL on NumPy's memory.

    class Point(Row):
        x: Int32
        trail: Annotated[Array[float], 4]       # an array inside the row

    @entry
    def clear(points: Array[Point]) -> int: ...

    clear(Array.over(np.zeros(9, dtype_of(Point))))

Whatever an entry calls is inlined. Compiled code allocates nothing, and checks no index.
"""

from __future__ import annotations

import ctypes
import functools
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, ParamSpec, Self, TypeVar, cast

import numpy as np
from llvmlite import ir

from vreg.dtypes import F64, I64
from vreg.native import cache, engine, vec
from vreg.native.context import Context, direct
from vreg.native.functions import WORD, fill, symbol
from vreg.native.python.lower import lower_call, until_typed
from vreg.native.scalars import integer
from vreg.native.structs import Ints, Reference
from vreg.native.values import Record, number
from vreg.native.vec import IRValue

T = TypeVar("T")
R = TypeVar("R", bound="Row")
P = ParamSpec("P")

# Each reads as a 64-bit integer.
UInt8 = Annotated[int, np.uint8]
Int16 = Annotated[int, np.int16]
UInt16 = Annotated[int, np.uint16]
Int32 = Annotated[int, np.int32]
UInt32 = Annotated[int, np.uint32]


@functools.cache
def _hints(owner: Callable[..., object]) -> dict[str, Any]:
    hints = typing.get_type_hints(owner, include_extras=True)
    return {name: hint for name, hint in hints.items() if name != "base"}


@functools.cache
def dtype_of(hint: Any) -> np.dtype[Any]:
    """How NumPy holds a number, a row, or an array inside a row."""
    if typing.get_origin(hint) is Annotated:
        held, detail = typing.get_args(hint)
        return np.dtype(detail if held is int else (dtype_of(*typing.get_args(held)), (detail,)))
    if hint in (int, float):
        return I64 if hint is int else F64
    return np.dtype([(name, dtype_of(field)) for name, field in _hints(hint).items()])


@functools.cache
def _offsets(kind: type) -> dict[str, int]:
    return {name: field[1] for name, field in (dtype_of(kind).fields or {}).items()}


@dataclass(frozen=True, eq=False)
class Memory(Record):
    base: int

    def _after(self, nbytes: int) -> Reference:
        return Reference.at(vec.offset(Reference(self.base).pointer, nbytes))


def _read(place: Reference, hint: Any) -> Any:
    dtype = dtype_of(hint)
    if dtype.names:
        return hint(place.address)
    if dtype.shape:
        return _class_of(typing.get_args(hint)[0])(place.address, dtype.shape[0])
    return vec.load(place.pointer, dtype).astype(F64 if hint is float else I64)


def _write(place: Reference, hint: object, value: object) -> None:
    vec.store(place.pointer, (number if hint is float else integer)(value).astype(dtype_of(hint)))


class Row(Memory):
    """An item of a structured array. Its annotations are its fields."""

    def _field(self, name: str) -> tuple[Reference, object]:
        kind: type = type(self)
        if name not in _hints(kind):
            raise AttributeError(f"{type(self).__name__} has no field {name}")
        return self._after(_offsets(kind)[name]), _hints(kind)[name]

    def set_field(self, name: str, value: object) -> None:
        _write(*self._field(name), value)

    if not typing.TYPE_CHECKING:

        def __getattr__(self, name):
            return _read(*self._field(name))


def local(kind: type[R]) -> Callable[[], R]:
    """A function that gives a row of zeros on the stack, where LLVM knows that no array overlaps it."""
    nbytes = dtype_of(cast(type, kind)).itemsize

    def make() -> R:
        place = Reference.at(vec.scratch(nbytes))
        fill(place, 0, nbytes)
        return kind(place.address)

    return direct(make)


@dataclass(frozen=True, eq=False)
class Shaped(Memory):
    """Python makes one with `over`, and reads it through `data`. Compiled code indexes it."""

    length: int
    item: ClassVar[object]

    @classmethod
    def over(cls, data: np.ndarray) -> Self:
        made = cls(data.ctypes.data, *data.shape)
        vars(made)["_data"] = data
        return made

    @property
    def data(self) -> np.ndarray:
        return vars(self)["_data"]

    def _item(self, index: int) -> Reference:
        return self._after(index * dtype_of(self.item).itemsize)


class Array(Shaped, Generic[T]):
    def __getitem__(self, index: int) -> T:
        return _read(self._item(index), self.item)

    def __setitem__(self, index: int, value: T) -> None:
        _write(self._item(index), self.item, value)

    def part(self, start: int, stop: int) -> Self:
        return type(self)(self._item(start).address, stop - start)


@dataclass(frozen=True, eq=False)
class Table(Shaped, Generic[T]):
    """`length` arrays of `columns` items."""

    columns: int

    def __getitem__(self, index: int) -> Array[T]:
        return _subclass(Array, self.item)(self._item(index * self.columns).address, self.columns)


@functools.cache
def _subclass(origin: type[Shaped], item: object) -> Any:
    return type(origin.__name__, (origin,), {"item": item})


def _class_of(hint: object) -> Any:
    return _subclass(typing.get_origin(hint), *typing.get_args(hint))


def _words(value: Any, hint: Any) -> Iterator[int]:
    """A number, an array, or a NamedTuple of these, as the words that an entry is given."""
    if hint in (int, float):
        yield value if hint is int else int(np.float64(value).view(I64))
    elif isinstance(value, Shaped):
        if value.data.dtype != dtype_of(*typing.get_args(hint)) or not value.data.flags.c_contiguous:
            raise TypeError(f"expected a contiguous {hint}, not an array of {value.data.dtype}")
        yield from (value.base, *value.data.shape)
    else:
        for item, inner in zip(value, _hints(hint).values(), strict=True):
            yield from _words(item, inner)


def _from_words(words: Iterator[IRValue], hint: Any) -> object:
    if hint in (int, float):
        return next(words).view(dtype_of(hint))
    if origin := typing.get_origin(hint):
        return _class_of(hint)(*(next(words) for _ in range(3 if origin is Table else 2)))
    return hint(*(_from_words(words, inner) for inner in _hints(hint).values()))


def _object_code(function: Callable[..., int], hints: list[object]) -> bytes:
    texts = []

    def emit(context: Context) -> None:
        module = ir.Module()
        definition = ir.Function(module, ir.FunctionType(WORD, [WORD]), symbol(function))
        b = ir.IRBuilder(definition.append_basic_block())
        with vec.building(b):
            given = Ints(IRValue(definition.args[0], I64))
            words = (given.load(index, None) for index in range(2**16))
            arguments = tuple(_from_words(words, hint) for hint in hints)
            b.ret(integer(lower_call(function, arguments, {})).ir)
        texts.append(module)

    until_typed(Context, emit)
    return engine.emit_object(engine.optimize(str(texts[-1])))


def entry(function: Callable[P, int]) -> Callable[P, int]:
    """A function that Python calls, with positional arguments. It is compiled at its first call."""
    hints = [hint for name, hint in _hints(function).items() if name != "return"]

    @functools.cache
    @engine.LOCK
    def loaded() -> tuple[Callable[[int], int], int]:
        code = cache.cached(symbol(function), lambda: _object_code(function, hints))
        address = engine.load(code, symbol(function))
        return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(address), address  # which keeps it loaded

    @functools.wraps(function)
    def call(*arguments: object) -> int:
        words = np.array([word for pair in zip(arguments, hints, strict=True) for word in _words(*pair)], I64)
        run, _address = loaded()
        return run(words.ctypes.data)

    return cast(Callable[P, int], call)
