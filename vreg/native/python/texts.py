"""Strings that hold run-time values: f-strings, and `str` of a number. They can only be shown."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from vreg.faults import KernelError
from vreg.native.context import NeedsInterpreter
from vreg.native.objects import Listed
from vreg.native.reads import read
from vreg.native.values import Record, is_constant

CONVERSIONS = {"s": str, "r": repr, "a": ascii}


@dataclass(frozen=True, eq=False, repr=False)
class Text(Record):
    """Each part is a string, or a value with its conversion and its format."""

    parts: tuple[str | tuple[Any, str, str], ...]

    def __repr__(self) -> str:
        return "a string with run-time values"

    def __add__(self, other: object) -> Text | str:
        return joined([self, other])

    def __radd__(self, other: object) -> Text | str:
        return joined([other, self])

    def __eq__(self, other: object) -> bool:
        raise NeedsInterpreter(f"{self} can be printed, but not compared")


@dataclass(frozen=True, eq=False)
class Raised(Record):
    """An exception whose message is a `Text`."""

    cls: type[BaseException]
    message: Text | str


def joined(items: Iterable[object], separator: str = "") -> Text | str:
    parts: list[Any] = []
    for item in items:
        if not isinstance(item, Text | str):
            raise KernelError(f"a string cannot be joined with {item}")
        parts += [separator, *(item.parts if isinstance(item, Text) else [item])]
    return "".join(parts[1:]) if all(isinstance(each, str) for each in parts) else Text(tuple(parts[1:]))


def formatted(value: Any, conversion: str = "", spec: object = "") -> Text | str:
    """What `f"{value!conversion:spec}"` gives."""
    if not isinstance(spec, str) or re.search(r"\d{4}", spec):
        raise NeedsInterpreter("the format of a value must be a constant, with a width below 1000")
    if isinstance(value, Text) and not spec and conversion in ("", "s"):
        return value
    if isinstance(value, tuple) and not spec and (isinstance(value, Listed) or not is_constant(value)):
        names = [f"{name}=" for name in getattr(value, "_fields", ())] or [""] * len(value)
        items = (joined([name, formatted(each, "r")]) for name, each in zip(names, value, strict=True))
        opening = type(value).__name__ * any(names) + "("
        ends = "[]" if isinstance(value, Listed) else (opening, "," * (names == [""]) + ")")
        return joined([ends[0], joined(items, ", "), ends[1]])
    if is_constant(value):
        return read(format, read(CONVERSIONS[conversion], value) if conversion else value, spec)
    return Text(((value, conversion, spec),))
