"""The record of all that the compiler learnt from the user's objects, which is what its output depends on.

The compiler looks into such an object only through `read`. Each read is kept as a call, on objects
that the roots or earlier reads gave, with a description of its result. Making those calls again, in
this process or in another, tells whether the compiled code is still right.
"""

from __future__ import annotations

import contextvars
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from vreg.native.descriptions import describe
from vreg.native.values import Static

T = TypeVar("T")
UNCHANGING = ("__globals__", "__builtins__", "__closure__")  # of a function


class Built(NamedTuple):
    """A tuple among the operands."""

    cls: Operand
    items: tuple[Operand, ...]


Operand = int | Static | Built  # an int is the number of an object


class Read(NamedTuple):
    call: tuple[Operand, ...]  # a function, then its arguments
    text: str  # the description of the result
    numbers: tuple[int, ...]  # of the objects that the description lists


class Raised(NamedTuple):
    error: Exception


def _value(operand: Operand, objects: Sequence[object]) -> Any:
    if isinstance(operand, Built):
        return tuple.__new__(_value(operand.cls, objects), [_value(each, objects) for each in operand.items])
    return operand.value if isinstance(operand, Static) else objects[operand]


def _numbers(operands: Sequence[Operand]) -> Iterator[int]:
    for each in operands:
        if isinstance(each, Built):
            yield from _numbers((each.cls, *each.items))
        elif isinstance(each, int):
            yield each


@np.errstate(all="ignore")
def _evaluate(call: Sequence[Operand], objects: Sequence[object]) -> tuple[Any, str, list[object]]:
    try:
        result = operator.call(*[_value(each, objects) for each in call])
    except Exception as error:
        return Raised(error), f"raises {type(error).__qualname__}", []
    return result, *describe(result)


class Reads:
    """What one compilation read, starting from `roots`. `text` describes the roots."""

    def __init__(self, *roots: object) -> None:
        self.outside = contextvars.copy_context()  # in which the user's code cannot emit anything
        self.objects: list[object] = []
        self.numbers: dict[int, int] = {}
        self.made: dict[tuple[Operand, ...], tuple[Read, Any]] = {}
        text, objects = describe(roots)
        self.text = f"{text} {self._number(objects)}"
        self.root_count = len(self.objects)

    def _number(self, objects: list[object]) -> tuple[int, ...]:
        for each in objects:
            if self.numbers.setdefault(id(each), len(self.objects)) == len(self.objects):
                self.objects.append(each)
        return tuple(self.numbers[id(each)] for each in objects)

    def holds(self, value: object) -> bool:
        """Whether `value` is or contains one of the user's objects."""
        if isinstance(value, tuple) and any(map(self.holds, (type(value), *tuple.__iter__(value)))):
            return True
        return id(value) in self.numbers

    def _operand(self, value: object) -> Operand:
        if id(value) in self.numbers:
            return self.numbers[id(value)]
        if isinstance(value, tuple):
            return Built(self._operand(type(value)), tuple(map(self._operand, tuple.__iter__(value))))
        return Static(value)

    def _make(self, call: tuple[Operand, ...]) -> tuple[Read, Any]:
        if call not in self.made:
            result, text, objects = self.outside.run(_evaluate, call, self.objects)
            self.made[call] = Read(call, text, self._number(objects)), result
        return self.made[call]

    def record(self, *call: object) -> Any:
        result = self._make(tuple(map(self._operand, call)))[1]
        if isinstance(result, Raised):
            raise result.error
        return result

    def listed(self) -> list[Read]:
        return [each for each, _ in self.made.values()]

    def first_difference(self, earlier: Sequence[Read]) -> tuple[object, ...] | None:
        """Make another compilation's reads. The result says which one differs now, and how."""
        for place, old in enumerate(earlier):
            new = self._make(old.call)[0]
            if new[1:] != old[1:]:
                return place, *new[1:]
        return None

    def during(self, action: Callable[[], T]) -> T:
        """Record the reads of `action`, and get ready for `is_current`."""
        context = contextvars.copy_context()
        context.run(recording.set, self)
        result = context.run(action)
        self.outside = contextvars.Context()  # the caller's variables may hold a whole launch
        self._sort()
        return result

    def again(self, action: Callable[[], T]) -> T:
        """Run `action`, whose reads give what they gave the first time."""
        context = contextvars.Context()
        context.run(recording.set, self)
        return context.run(action)

    def _sort(self) -> None:
        """Most reads give the very same object each time, which is far quicker to check than a text."""
        self.calls: list[Callable[[], object]] = []
        self.results: list[object] = []
        self.slow: list[Read] = []
        self.fresh: set[int] = set()  # objects that are made anew by each read
        objects, known = self.objects.copy(), self.root_count
        for each, first in self.made.values():
            call = [_value(operand, objects) for operand in each.call]
            result, _, listed = _evaluate(each.call, objects)
            if result is not first or not self.fresh.isdisjoint(_numbers(each.call)):
                self.slow.append(each)
            elif not (call[0] is getattr and type(call[1]) is FunctionType and call[2] in UNCHANGING):
                self.calls.append(functools.partial(call[0], *call[1:]))
                self.results.append(first)
            for number, found in zip(each.numbers, listed, strict=False):
                if found is not objects[number] and number >= known:
                    objects[number] = found
                    self.fresh.add(number)
            known = max(known, max(each.numbers, default=-1) + 1)

    def is_current(self) -> bool:
        try:
            same = all(map(operator.is_, map(operator.call, self.calls), self.results))
        except Exception:
            return False
        return same and (not self.slow or self._slow_reads_agree())

    def _slow_reads_agree(self) -> bool:
        objects, numbers, waiting = self.objects.copy(), self.numbers.copy(), self.fresh.copy()
        for each in self.slow:
            _, text, listed = _evaluate(each.call, objects)
            if text != each.text:
                return False
            for number, found in zip(each.numbers, listed, strict=True):
                if number in waiting and numbers.setdefault(id(found), number) == number:
                    waiting.remove(number)
                    objects[number] = found
                if objects[number] is not found:
                    return False
        return True


recording: contextvars.ContextVar[Reads | None] = contextvars.ContextVar("recording", default=None)


def is_users(value: object) -> bool:
    """Whether `value` is or contains an object that may be looked into only through `read`."""
    reads = recording.get()
    return reads is not None and reads.holds(value)


def read(function: Callable[..., Any], *arguments: object) -> Any:
    """`function(*arguments)` on constants. It is recorded if an object of the user's takes part."""
    return recorded(function, *arguments) if is_users((function, *arguments)) else function(*arguments)


def recorded(function: Callable[..., Any], *arguments: object) -> Any:
    """`read`, for a function whose result may depend on more than its arguments."""
    reads = recording.get()
    return function(*arguments) if reads is None else reads.record(function, *arguments)


def with_keywords(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: tuple[Any, ...]) -> Any:
    return function(*arguments, **dict(keywords))


def _pairs(mapping: dict[object, object]) -> tuple[object, ...]:
    return tuple(mapping.items())


def contents(value: object) -> Iterator[object]:
    """Read all that is in tuples, lists and dicts, and give the user's other objects among it."""
    seen, waiting = set(), [value]
    while waiting:
        each = waiting.pop()
        if id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, tuple):
            waiting += tuple.__iter__(each)
        elif isinstance(each, Static):
            waiting.append(each.value)
        elif is_users(each) and type(each) in (list, dict):
            waiting.append(read(tuple if type(each) is list else _pairs, each))
        elif is_users(each):
            yield each
