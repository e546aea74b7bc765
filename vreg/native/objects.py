"""The user's own classes in compiled code: their fields, properties, methods and operators.

With constants alone, Python does the work, through `read`. With a run-time value the method is inlined,
since Python would apply the operators of `IRValue` to it, which are not the language's.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import Any

from vreg.faults import KernelError
from vreg.native.context import compiling
from vreg.native.descriptions import FIELD, is_fixed
from vreg.native.reads import is_users, read, with_keywords
from vreg.native.values import MutableRef, Record, is_constant

MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


class Listed(tuple[Any, ...]):
    """A list that compiled code made. It cannot change."""

    __slots__ = ()


@dataclass(frozen=True, repr=False)
class Choices(Record):
    """A set that compiled code made, which only `in` can use."""

    items: tuple[Any, ...]

    def __repr__(self) -> str:
        return "a set"


@dataclass(frozen=True, repr=False)
class Keywords(Record):
    """The dict in which Python passes the keywords of a long or starred call."""

    pairs: tuple[tuple[str, Any], ...]

    def __repr__(self) -> str:
        return "a dict"

    def __getitem__(self, key: object) -> None:
        raise KernelError("a dict cannot be compiled")


def has_own_class(value: object) -> bool:
    """Whether the class of `value` may have methods that the user wrote."""
    if isinstance(value, Record | MutableRef):
        return False
    return not is_fixed(type(value).__module__) or (isinstance(value, tuple) and is_users(type(value)))


def _class_of(value: object) -> type:
    """The description of a tuple already lists its class."""
    return type(value) if isinstance(value, tuple) else read(type, value)


def _definition(cls: type, name: str) -> Any:
    return next((vars(each)[name] for each in cls.__mro__ if name in vars(each)), None)


def method(value: object, name: str) -> FunctionType | None:
    """A method that is written in Python."""
    if not has_own_class(value):
        return None
    found = read(getattr, _class_of(value), name, None)
    # An IntFlag's operators give the same number as those of an int.
    return found if isinstance(found, FunctionType) and found.__module__ != "enum" else None


def special(name: str, value: object, *arguments: object) -> Any:
    """The inlined call of a method such as `__neg__`; NotImplemented if the user wrote none."""
    found = method(value, f"__{name}__")
    return NotImplemented if found is None else compiling.get().expand(found, (value, *arguments), {})


def binary(function: Callable[..., Any], a: object, b: object) -> Any:
    """An operator that the class of either operand defines, or NotImplemented."""
    name = function.__name__.rstrip("_")
    turns = [(name, a, b)]
    if name in MIRRORED or (name != "contains" and type(a) is not type(b)):
        is_subclass = type(a) is not type(b) and isinstance(b, type(a)) and has_own_class(b)
        reflected = MIRRORED.get(name, f"r{name}")
        goes_first = is_subclass and (
            name in MIRRORED or method(a, f"__{reflected}__") is not method(b, f"__{reflected}__")
        )
        turns.insert(not goes_first, (reflected, b, a))
    for turn in turns:
        if (result := special(*turn)) is not NotImplemented:
            return result
        if isinstance(a, tuple) and isinstance(b, tuple) and name in MIRRORED:
            break  # the tuple's own comparison comes next
    return NotImplemented


def items(value: Any) -> Any:
    """What a loop over `value` gives, if it is a tuple or a list. Anything else is unchanged."""
    if isinstance(value, list):
        return Listed(read(tuple, value))
    if isinstance(value, tuple) and has_own_class(value):
        if any(method(value, name) for name in ("__iter__", "__len__", "__reversed__")):
            if not is_constant(value):
                raise KernelError(
                    f"{type(value).__name__} defines its own iteration or length; use its fields"
                )
            return read(tuple, value)
        return tuple(value)
    return value


def attribute(owner: Any, name: str) -> Any:
    """`owner.name` for an instance of a user's class."""
    if isinstance(owner, tuple) and not method(owner, "__getattribute__"):
        found = read(getattr, type(owner), name, None)
        if isinstance(found, FIELD):
            return found.__get__(owner)
    if is_constant(owner):
        try:
            return read(getattr, owner, name)
        except KernelError:  # a property that calls into vreg
            if not isinstance(read(_definition, _class_of(owner), name), property):
                raise
    elif method(owner, "__getattribute__"):
        raise KernelError(f"{type(owner).__name__} defines __getattribute__, which cannot be compiled")
    cls = _class_of(owner)
    found = read(_definition, cls, name)
    if type(found) is property:
        return compiling.get().expand(read(getattr, found, "fget"), (owner,), {})
    if isinstance(found, FunctionType):
        return MethodType(found, owner)
    if found is None and (result := special("getattr", owner, name)) is not NotImplemented:
        return result
    if isinstance(found, staticmethod | classmethod) or not read(hasattr, found, "__get__"):
        return read(getattr, cls, name)
    raise KernelError(f"`{name}` of {cls.__name__} is not a field, a property or a method written in Python")


def _generated_constructor(cls: Any) -> Any:
    """The `__new__` that `namedtuple` made, if that is all there is to making a `cls`."""
    owner = next(each for each in cls.__mro__ if "__new__" in vars(each))
    is_plain = "_fields" in vars(owner) and cls.__init__ is object.__init__ and type(cls) is type
    return cls.__new__ if is_plain else None


def construct(cls: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """An instance of a user's subclass of tuple."""
    constructor = read(_generated_constructor, cls)
    if constructor is not None:
        read(getattr, constructor, "__defaults__")
        return cls(*arguments, **keywords)
    if not is_constant((*arguments, *keywords.values())):
        raise KernelError(f"{cls.__name__} has a constructor of its own, which takes only constants")
    return read(with_keywords, cls, arguments, tuple(keywords.items()))
