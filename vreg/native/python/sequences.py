"""Ranges and tuples: indexing them and looping over them."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from vreg.faults import KernelError
from vreg.native import objects
from vreg.native.context import compiling
from vreg.native.objects import Choices, Listed
from vreg.native.reads import read
from vreg.native.scalars import integer
from vreg.native.typed import choose
from vreg.native.values import Record, Static, is_constant, is_number, plain
from vreg.native.vec import IRValue, where

MAX_UNROLLED = 1024
MAX_IMPLICITLY_UNROLLED = 64


@dataclass(frozen=True, repr=False)
class Range(Record):
    """A `range`, and its own iterator."""

    start: IRValue
    stop: IRValue
    step: IRValue | int
    unroll: int = 1
    key: Any = None  # of a short loop with constant bounds, which can be unrolled on demand

    def __repr__(self) -> str:
        return "a run-time range"

    def advance(self) -> tuple[Any, Any, Range]:
        """The next item, whether there was one, and the rest."""
        up, down = self.start < self.stop, self.start > self.stop
        step = self.step
        more = where(step > 0, up, down) if isinstance(step, IRValue) else up if step > 0 else down
        return self.start, more, self.replaced(start=self.start + step)


@dataclass(frozen=True)
class Items(Record):
    """An iterator over a tuple. Its loop is unrolled, so the items may differ in type."""

    rest: tuple[Any, ...]

    def advance(self) -> tuple[Any, bool, Items]:
        return self.rest[0] if self.rest else None, bool(self.rest), Items(self.rest[1:])


def make_range(*bounds: Any) -> Range:
    if not 1 <= len(bounds) <= 3:
        raise KernelError("range() takes one to three integers")
    bounds = tuple(map(plain, bounds))
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    compiling.get().require(integer(step) != 0, ValueError, "range() arg 3 must not be zero")
    return Range(integer(start), integer(stop), step if isinstance(step, int) else integer(step))


def iterate(value: Any) -> Range | Items:
    if isinstance(value, range):
        context, loop = compiling.get(), make_range(value.start, value.stop, value.step)
        if value[MAX_IMPLICITLY_UNROLLED:] or not context.frames:
            return loop
        key = context.frames[-1].lineno, f"loop {id(context.frames[-1].statement)}"
        return Items(tuple(value)) if key in context.guesses else loop.replaced(key=key)
    if isinstance(value, Range):
        return value
    value = objects.items(value)
    if not isinstance(value, tuple) or len(value) > MAX_UNROLLED:
        raise KernelError(f"a loop runs over a range, or over a tuple of at most {MAX_UNROLLED} items")
    return Items(tuple(value))


def get_item(container: Any, index: Any) -> Any:
    if is_constant((container, index)) and not isinstance(container, Listed):
        return read(operator.getitem, container, index)
    if (result := objects.special("getitem", container, index)) is not NotImplemented:
        return result
    if is_number(container) and not getattr(container, "n", None):
        raise KernelError("a number cannot be indexed")
    if isinstance(container, Record | IRValue):
        if not hasattr(container, "__getitem__"):
            raise KernelError(f"{container} cannot be indexed")
        return cast(Any, container)[plain(index)]
    container = objects.items(container)
    if isinstance(container, tuple) and is_constant(index):
        place = read(operator.getitem, tuple(range(len(container))), index)
        if isinstance(place, int):
            return container[place]
        return (Listed if isinstance(container, Listed) else tuple)(container[each] for each in place)
    if not isinstance(container, tuple) or not container:
        raise KernelError("only a tuple can be indexed by a run-time value")
    position = integer(index)
    position = where(position < 0, position + len(container), position)
    inside = (position >= 0) & (position < len(container))
    compiling.get().require(inside, IndexError, "tuple index out of range")
    result = container[0]
    try:
        for place, item in enumerate(container[1:], 1):
            result = choose(position == place, item, result)
    except KernelError as error:
        _unroll_innermost_loop()
        raise KernelError(
            f"{error}. Index this tuple by a constant, or by the counter of a loop over "
            f"a constant range of at most {MAX_IMPLICITLY_UNROLLED}."
        ) from None
    return result


def _unroll_innermost_loop() -> None:
    """Ask for another attempt, in which an index may be a constant, as it must for `RegTensor<T> r[4]`."""
    context = compiling.get()
    for frame in reversed(context.frames):
        keys = [each.key for each in frame.variables.values() if isinstance(each, Range) and each.key]
        if keys:
            context.guesses[max(keys)], context.guessed_wrong = Static(None), True
            return


def _reversed(items: Any) -> Any:
    if not isinstance(items, Range):
        return (items if isinstance(items, range) else bounded(items))[::-1]
    if not isinstance(items.step, int) or items.step != 1:
        raise KernelError("reversed() takes a range of step 1; give range() a negative step instead")
    return Range(items.stop - 1, items.start - 1, -1)


def bounded(items: Any) -> Any:
    items = objects.items(items)
    if not isinstance(items, tuple | range) or len(items) > MAX_UNROLLED:
        raise KernelError(f"expected a tuple or a constant range of at most {MAX_UNROLLED} items")
    return items


def extended(display: Listed | Choices, added: Any) -> Listed | Choices:
    """A list or a set that is being built, with more items."""
    if isinstance(display, Choices):
        added = added.items if isinstance(added, Choices) else added
        return Choices(
            (*display.items, *(read(tuple, added) if type(added) is frozenset else bounded(added)))
        )
    return Listed((*display, *bounded(added)))


def _length(items: Any, /) -> Any:
    if is_constant(items):
        return read(len, items)
    if not isinstance(items, tuple):
        raise KernelError(f"{items} has no length that is known when compiling")
    return len(objects.items(items))


def _tuple(items: Any = (), /) -> tuple[Any, ...]:
    return tuple(bounded(items))


def _enumerate(items: Any, start: Any = 0) -> tuple[Any, ...]:
    if not is_constant(start):
        raise KernelError("enumerate() starts at a constant")
    return tuple(enumerate(bounded(items), read(operator.index, start)))


def _zip(*columns: Any, strict: Any = False) -> tuple[Any, ...]:
    return tuple(zip(*map(bounded, columns), strict=read(bool, strict)))


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    range: lambda *bounds: read(range, *bounds) if is_constant(bounds) else make_range(*bounds),
    len: _length,
    tuple: _tuple,
    reversed: _reversed,
    enumerate: _enumerate,
    zip: _zip,
}
