"""What a variable can hold while compiling, and how two paths' values become one.

A value is a Python constant, a `IRValue`, a `Record`, a `MutableRef`, or a tuple of these. Its `Kind` is all
that is known of it at compile time, and its parts are the run-time remainder.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from vreg.dtypes import BOOL, F32, F64, I64, U64, DType
from vreg.faults import KernelError
from vreg.native.vec import IRValue, const, where

NUMBER_RANKS = (BOOL, I64, F64, F32)  # float64 stands for Python's float, which yields to float32


class Record:
    """An immutable dataclass whose fields are values. Its methods run while compiling."""

    __array_ufunc__ = None

    def replaced(self, **changes: Any) -> Self:
        return assemble(type(self), list((vars(self) | changes).values()))

    def normalized(self) -> Self:
        """The form in which it crosses a join or a call."""
        return self

    def number(self) -> IRValue:
        """This value in arithmetic."""
        raise KernelError(f"expected a number, not {self}")


class MutableRef:
    """Mutable storage that is passed by reference. Which cell a variable names is known when compiling."""

    rewritten = False  # written since it was made
    frozen = False  # a join copied it while it had another name, so a write would tell the copies apart

    def layout(self) -> Kind:
        """The kind of its contents."""
        raise NotImplementedError

    def contents(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def holding(self, contents: tuple[Any, ...]) -> Self:
        """A new cell like this one."""
        raise NotImplementedError

    def moves_to(self, like: MutableRef) -> None:
        """Called on each path whose contents a join passes to `like.holding`."""


class NumPyScalar(IRValue):
    """A NumPy integer, bool or float64. To library code it is the int64, bool or float64 that holds it."""

    __slots__ = ("numpy",)
    numpy: DType

    @classmethod
    def of(cls, x: IRValue, numpy: DType) -> Self:
        held = x.astype(_holder(numpy))
        scalar = cls(held.ir, held.dtype)
        scalar.numpy = numpy
        return scalar

    def __repr__(self) -> str:
        return f"np.{self.numpy.name}"

    def astype(self, dtype: DType) -> IRValue:
        is_unsigned = self.numpy == U64 and dtype.kind == "f"
        return IRValue(self.ir, U64 if is_unsigned else self.dtype).astype(dtype)


def _holder(numpy: DType) -> DType:
    return I64 if numpy.kind in "iu" else numpy


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Mixed(Record):
    """A number whose type depends on the path that was taken. It is `options[which]`."""

    which: IRValue
    options: tuple[Any, ...]

    def __repr__(self) -> str:
        return " or ".join(map(repr, self.options))

    def select(self, convert: Callable[[Any], IRValue]) -> IRValue:
        """`convert` of the number. It has to give one type, and cannot raise at run time."""
        result = convert(self.options[0])
        for index, option in enumerate(self.options[1:], 1):
            result = where(self.which == index, convert(option), result)
        return result

    def number(self) -> IRValue:
        dtype = F64 if any(number(each).dtype.kind == "f" for each in self.options) else I64
        return self.select(lambda each: number(each).astype(dtype))


@dataclasses.dataclass(frozen=True)
class Maybe(Record):
    """A variable that only some paths have assigned."""

    assigned: Any
    value: Any


UNASSIGNED = Maybe(False, ...)


@dataclasses.dataclass(frozen=True, eq=False)
class Static:
    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and (self.value is other.value or self._key() == other._key())

    def __hash__(self) -> int:
        return hash(self._key())

    def fingerprint(self) -> Any:
        return self.value

    def _key(self) -> tuple[Any, ...]:
        value = self.value
        if type(value) in (int, bool, str):
            return type(value), value
        if type(value) in (float, complex) or (isinstance(value, np.generic) and type(value) is not np.void):
            return type(value), repr(value)  # tells 0.0 from -0.0, and matches NaN
        return type(value), value if isinstance(value, np.dtype | frozenset | range) else id(value)


class Dynamic(NamedTuple):
    dtype: DType
    n: int | None = None


class Group(NamedTuple):
    cls: type
    items: tuple[Kind, ...]


class Moved(NamedTuple):
    """Different cells on different paths: the join makes a new one."""

    like: MutableRef
    contents: Kind


@dataclasses.dataclass(frozen=True)
class Typed:
    """The kind of a `NumPyScalar`."""

    numpy: DType


@dataclasses.dataclass(frozen=True)
class Either:
    """The kind of a `Mixed`."""

    options: tuple[Kind, ...]


Kind = Static | Dynamic | Typed | Either | Group | Moved


@functools.singledispatch
def lift(value: Any) -> Any:
    """The run-time form of a constant number; anything else unchanged."""
    if isinstance(value, np.integer | np.bool_ | np.float64):
        return NumPyScalar.of(const(value, _holder(value.dtype)), value.dtype)
    if isinstance(value, bool):
        return const(value, BOOL)
    if isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise KernelError(f"the integer {value:#x} does not fit in 64 bits")
        return const(value, I64) if value < 2**63 else NumPyScalar.of(const(value, I64), U64)
    if isinstance(value, float | np.float32):
        return const(value, F64 if isinstance(value, float) else F32)
    return value


def plain(value: Any) -> Any:
    """A value as library code takes it: NumPy's integers, bool and float64 become Python's."""
    if isinstance(value, np.integer | np.bool_ | np.float64):
        return value.item()
    if isinstance(value, Mixed):
        return value.number()
    return IRValue(value.ir, value.dtype) if isinstance(value, NumPyScalar) else value


def number(value: Any) -> IRValue:
    if isinstance(value, IRValue):
        return value
    value = lift(value)
    if not isinstance(value, IRValue | Record):
        raise KernelError(f"expected a number, not {value!r}")
    return value.number() if isinstance(value, Record) else value


def members(value: Any) -> Sequence[Any] | None:
    if isinstance(value, Record):
        return list(vars(value.normalized()).values())
    return value if isinstance(value, tuple) else None


def assemble(cls: Any, items: Sequence[Any]) -> Any:
    """The inverse of `members`. It bypasses a Record's constructor, which is for users."""
    if issubclass(cls, tuple):
        return tuple.__new__(cls, items)
    value = object.__new__(cls)
    vars(value).update(zip((field.name for field in dataclasses.fields(cls)), items, strict=True))
    return value


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Record | tuple):
        for item in value if isinstance(value, tuple) else vars(value).values():
            yield from leaves(item)
    else:
        yield value


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return not isinstance(value, IRValue | Record | MutableRef)


def kind_of(value: Any, lifted: bool = False) -> Kind:
    """With `lifted`, constant numbers (also inside tuples) count as run-time ones."""
    value = lift(value) if lifted else value
    if isinstance(value, IRValue):
        return Typed(value.numpy) if isinstance(value, NumPyScalar) else Dynamic(value.dtype, value.n)
    if isinstance(value, Mixed):
        return Either(tuple(map(kind_of, value.options)))
    items = members(value)
    if items is None:
        return Static(value)
    return Group(type(value), tuple(kind_of(item, lifted and isinstance(value, tuple)) for item in items))


def _runtime(kind: Kind) -> Kind:
    """The kind that a constant or a cell has once it may differ between paths."""
    if isinstance(kind, Static) and isinstance(kind.value, MutableRef):
        return Moved(kind.value, kind.value.layout())
    return kind_of(kind.value, lifted=True) if isinstance(kind, Static) else kind


def _as_number(kind: Kind) -> DType | None:
    if isinstance(kind, Typed):
        return _holder(kind.numpy)
    if isinstance(kind, Either):
        return F64 if {F32, F64} & {*map(_as_number, kind.options)} else I64
    if isinstance(kind, Group) and getattr(kind.cls, "number", Record.number) is not Record.number:
        return F32
    scalar = isinstance(kind, Dynamic) and kind.n is None and kind.dtype in NUMBER_RANKS
    return kind.dtype if scalar else None  # type: ignore[union-attr]


def _absorbs(kind: Kind, other: Kind) -> bool:
    """Whether `kind` is a narrow scalar whose type a plain number takes, as a sum that starts at 0 does."""
    if not (isinstance(kind, Group) and hasattr(kind.cls, "absorbs") and isinstance(other, Dynamic)):
        return False
    return other.n is None and kind.cls.absorbs(kind.items[-1].value, other.dtype)  # type: ignore[union-attr]


def _moved_inside(kind: Kind) -> Kind:
    if isinstance(kind, Group):
        return Group(kind.cls, tuple(map(_moved_inside, kind.items)))
    return _runtime(kind) if isinstance(kind, Static) and isinstance(kind.value, MutableRef) else kind


def _join_fields(a: Kind, b: Kind) -> Kind | None:
    """A set in a Record's field lists possibilities, so those of two paths add up."""
    if isinstance(a, Static) and isinstance(b, Static) and type(a.value) is type(b.value) is frozenset:
        return Static(a.value | b.value)
    return join(a, b)


def join(a: Kind, b: Kind, exact: bool = False) -> Kind | None:
    """The kind that can hold values of both, if there is one. With `exact`, each number keeps its type."""
    if a == b:
        return a
    optional = [isinstance(kind, Group) and kind.cls is Maybe for kind in (a, b)]
    if any(optional):
        inner = [kind.items[1] if flag else kind for kind, flag in zip((a, b), optional, strict=True)]  # type: ignore[union-attr]
        known = [_moved_inside(kind) for kind in inner if kind != Static(...)]
        value = join(known[0], known[-1], exact)
        return value and Group(Maybe, (Dynamic(BOOL), value))
    a, b = _runtime(a), _runtime(b)
    if a == b:
        return a
    if isinstance(a, Moved) and isinstance(b, Moved):
        return a if (type(a.like), a.contents) == (type(b.like), b.contents) else None
    if isinstance(a, Group) and isinstance(b, Group) and (a.cls, len(a.items)) == (b.cls, len(b.items)):
        joiner = functools.partial(join, exact=exact) if issubclass(a.cls, tuple) else _join_fields
        items = [item for item in map(joiner, a.items, b.items) if item]
        if len(items) == len(a.items):
            return Group(a.cls, tuple(items))
    if exact and _as_number(a) is not None and _as_number(b) is not None:
        options = {each for kind in (a, b) for each in (kind.options if isinstance(kind, Either) else [kind])}
        return Either(tuple(sorted(options, key=repr)))
    if _absorbs(a, b) or _absorbs(b, a):
        return a if isinstance(a, Group) else b
    x, y = _as_number(a), _as_number(b)
    return None if x is None or y is None else Dynamic(max(x, y, key=NUMBER_RANKS.index))


def part_kinds(kind: Kind) -> list[Dynamic]:
    if isinstance(kind, Typed):
        return [Dynamic(_holder(kind.numpy))]
    if isinstance(kind, Either):
        return [Dynamic(I64), *(part for option in kind.options for part in part_kinds(option))]
    if isinstance(kind, Group):
        return [part for item in kind.items for part in part_kinds(item)]
    if isinstance(kind, Moved):
        return part_kinds(kind.contents)
    return [kind] if isinstance(kind, Dynamic) else []


def parts(value: Any, kind: Kind, moved: list[MutableRef] | None = None) -> list[IRValue]:
    """The run-time parts of `value` as a `kind`. Cells whose contents they copy are added to `moved`."""
    if isinstance(kind, Static):
        return []
    if value is ...:
        return [const(0, *part) for part in part_kinds(kind)]
    if isinstance(kind, Dynamic):
        return [number(value).astype(kind.dtype)]
    if isinstance(kind, Typed):
        return [number(value)]
    if isinstance(kind, Either):
        return _mixed_parts(lift(value), kind)
    if isinstance(kind, Moved):
        if moved is not None:
            moved.append(value)
            value.moves_to(kind.like)
        return parts(value.contents(), kind.contents)
    if kind.cls is Maybe and not isinstance(value, Maybe):
        value = Maybe(True, value)
    if hasattr(kind.cls, "absorbs"):
        value = kind.cls.of(value, kind.items[-1].value)  # type: ignore[attr-defined, union-attr]
    items = members(lift(value)) or ()
    return [part for item, each in zip(items, kind.items, strict=True) for part in parts(item, each, moved)]


def _mixed_parts(value: Any, kind: Either) -> list[IRValue]:
    def place(option: Any) -> IRValue:
        return const(kind.options.index(kind_of(option)), I64)

    which, options = (
        (value.select(place), value.options) if isinstance(value, Mixed) else (place(value), [value])
    )
    held = {kind_of(option): option for option in options}
    return [which, *(part for each in kind.options for part in parts(held.get(each, ...), each))]


def build(kind: Kind, supply: Iterator[Any], made: list[MutableRef] | None = None) -> Any:
    """The inverse of `parts`. New cells are added to `made`."""
    if isinstance(kind, Static):
        return kind.value
    if isinstance(kind, Dynamic):
        return next(supply)
    if isinstance(kind, Typed):
        return NumPyScalar.of(next(supply), kind.numpy)
    if isinstance(kind, Either):
        return Mixed(next(supply), tuple(build(option, supply) for option in kind.options))
    if isinstance(kind, Moved):
        cell = kind.like.holding(build(kind.contents, supply))
        if made is not None:
            made.append(cell)
        return cell
    return assemble(kind.cls, [build(item, supply, made) for item in kind.items])


def is_number(value: Any) -> bool:
    if isinstance(value, Record):
        return type(value).number is not Record.number
    return isinstance(value, IRValue | int | float | complex | np.generic)
