"""The table of register instructions. Every binding, the trace and the reference page come from it.

    @instruction(dtypes=FLOATS, aliases=["OldName"])
    def Name(dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING):
        '''What it computes.'''

    @Name.overload(family="Name.mask")
    def _name_of_masks(dst: MaskReg, src: MaskReg): ...

The annotations say what each operand is, and they choose between overloads. Keyword-only parameters
are the vendor's template arguments. A definition emits IR for `emitter()`.
"""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, Any

import numpy as np

from vreg import dtypes as types
from vreg.dtypes import I16, I32, U16, U32, DType
from vreg.emit import tracing
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.pointer import Pointer, Space
from vreg.emit.registers import Register, RegTensor
from vreg.faults import KernelError
from vreg.native.context import compiling, interpret
from vreg.native.scalars import to_integer
from vreg.native.values import is_constant, is_number
from vreg.native.vec import IRValue
from vreg.state.codes import Quantity

# Operands other than registers and pointers.
Scalar = Annotated[Any, "a scalar of the element type"]  # convert it with `element_bits`
Type = Annotated[DType, "an element type"]
# These arrive as an int64 that holds the value converted to the C type. A change is an Overflow,
# except in an Int16, which is a shift's operand and no size.
Int16 = Annotated[IRValue, I16]
UInt16 = Annotated[IRValue, U16]
Int32 = Annotated[IRValue, I32]
UInt32 = Annotated[IRValue, U32]

TABLE: dict[str, Instruction] = {}
SHOWN_FORMS = 3  # in an error


def _accepts(annotation: Any, value: Any) -> bool:
    if annotation == Type:
        return isinstance(value, type | np.dtype | str)
    if typing.get_origin(annotation) is Annotated:
        return is_number(value)
    return isinstance(value, annotation)


def _quantity(name: str) -> Quantity:
    """What an integer operand is, by its name. An `offset` or an `inc` moves a pointer, as a stride does."""
    if name == "count":
        return Quantity.COUNT
    return Quantity.INDEX if name.startswith("index") else Quantity.STRIDE


def _converted(name: str, annotation: Any, value: Any) -> Any:
    if annotation == Type:
        return types.element(value)
    if typing.get_origin(annotation) is Annotated and annotation != Scalar:
        whole = value if isinstance(value, int) else to_integer(value)
        return narrowed(whole, annotation.__metadata__[0], _quantity(name), matters=annotation != Int16)
    return value


def _spelling(annotation: Any) -> str:
    if typing.get_origin(annotation) is Annotated:
        note = annotation.__metadata__[0]
        return {Scalar: "scalar", Type: "dtype"}.get(annotation) or note.name
    return " | ".join(each.__name__ for each in typing.get_args(annotation) or [annotation])


def names(dtypes: Iterable[DType]) -> str:
    return ", ".join(map(types.name, dtypes))


def require_option(instruction: str, what: str, value: Enum, choices: Collection[Enum]) -> None:
    if value not in choices:
        listed = ", ".join(choice.name for choice in choices)
        raise KernelError(
            f"Reg.{instruction} has no {what} {getattr(value, 'name', value)} here; it has {listed}"
        )


@dataclass(frozen=True)
class Overload:
    """`dtypes` limits the first typed operand. Unless `mixed`, all typed operands must have its type.

    `options` limits keywords to some members of their enumerations. `preset` fixes keywords, for an old name.
    With `outside`, it is called round vector functions rather than in one.
    """

    define: Callable[..., Any]
    family: str
    dtypes: Collection[DType] = types.ELEMENTS
    mixed: bool = False
    outside: bool = False
    options: Mapping[str, Collection[Enum]] = field(default_factory=dict)
    preset: Mapping[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.define)

    @functools.cached_property
    def annotations(self) -> dict[str, Any]:
        return typing.get_type_hints(self.define, include_extras=True)

    def spelled(self, name: str) -> str:
        """The signature as users read it."""
        texts = []
        for each in self.signature.parameters.values():
            if each.kind is each.KEYWORD_ONLY and "*" not in texts:
                texts.append("*")
            default = (
                "" if each.default is each.empty else f" = {getattr(each.default, 'name', each.default)}"
            )
            if each.name not in self.preset:
                texts.append(f"{each.name}: {_spelling(self.annotations[each.name])}{default}")
        return f"{name}({', '.join(texts).removesuffix(', *')})"

    def match(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any] | None:
        try:
            bound = self.signature.bind(*arguments, **keywords, **self.preset)
        except TypeError:
            return None
        if not all(_accepts(self.annotations[name], value) for name, value in bound.arguments.items()):
            return None
        given = set(bound.arguments)
        bound.apply_defaults()
        return {
            name: _converted(name, self.annotations[name], value)
            if name in given or value is not None
            else None
            for name, value in bound.arguments.items()
        }

    def distance(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> int:
        """How many operands and keywords keep a call from matching."""
        parameters = self.signature.parameters
        operands = [name for name, each in parameters.items() if each.kind is not each.KEYWORD_ONLY]
        pairs = zip(operands, arguments, strict=False)
        wrong = sum(not _accepts(self.annotations[name], value) for name, value in pairs)
        return wrong + abs(len(operands) - len(arguments)) + len(keywords.keys() - parameters.keys())

    def check(self, name: str, operands: dict[str, Any]) -> None:
        if any(isinstance(each, Pointer) and each.space is Space.GM for each in operands.values()):
            raise KernelError(f"Reg.{name} takes a UB pointer; a vector function cannot reach GM")
        typed = [
            each if self.annotations[key] == Type else each.dtype
            for key, each in operands.items()
            if isinstance(each, RegTensor | Pointer) or self.annotations[key] == Type
        ]
        if typed and typed[0] not in self.dtypes:
            raise KernelError(f"Reg.{name} has no {types.name(typed[0])} form; it has {names(self.dtypes)}")
        if not self.mixed and len(set(typed)) > 1:
            raise KernelError(
                f"Reg.{name} needs operands of one type, not {names(typed)}. "
                "Convert with Reg.Cast, or reinterpret with r.view(dtype) or p.ReinterpretCast(dtype)."
            )
        for key, choices in self.options.items():
            if isinstance(operands[key], Enum):
                require_option(name, key, operands[key], choices)


class Instruction:
    """A name under `Reg`, with its overloads."""

    emits = True

    def __init__(self, name: str) -> None:
        self.__name__ = self.__qualname__ = name
        self.overloads: list[Overload] = []

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        entries = (
            f"{o.spelled(self.__name__)}\n    {inspect.getdoc(o.define) or ''}" for o in self.overloads
        )
        return "\n\n".join(entries)

    @property
    def __signature__(self) -> inspect.Signature:
        return self.overloads[0].signature

    def __repr__(self) -> str:
        return f"Reg.{self.__name__}"

    def overload(
        self, family: str = "", aliases: Iterable[str] | Mapping[str, Mapping[str, Any]] = (), **details: Any
    ) -> Callable[[Callable[..., Any]], Instruction]:
        """Add an overload. `aliases` are its old names, each with any keywords that it fixes."""

        def add(define: Callable[..., Any]) -> Instruction:
            self.overloads.append(Overload(define, family or self.__name__, **details))
            for alias in aliases:
                preset = aliases[alias] if isinstance(aliases, Mapping) else {}
                old = TABLE.setdefault(alias, Instruction(alias))
                old.overloads.append(Overload(define, family or self.__name__, preset=preset, **details))
            return self

        return add

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if compiling.get() is None:
            return interpret(self, arguments, keywords)
        name = self.__name__
        (emitter().outside if self.overloads[0].outside else emitter().inside)(f"Reg.{name}")
        for key, value in keywords.items():
            if isinstance(value, tuple) and not is_constant(value):
                raise KernelError(f"Reg.{name}: {key}= must be a compile-time constant")
        for overload in self.overloads:
            operands = overload.match(arguments, keywords)
            if operands is not None:
                overload.check(name, operands)
                if overload.outside:
                    return overload.define(**operands)
                return tracing.emit(overload.family, overload.define, operands)
        given = [*map(_described, arguments), *(f"{key}={value}" for key, value in keywords.items())]
        nearest = sorted(self.overloads, key=lambda overload: overload.distance(arguments, keywords))
        lines = [f"Reg.{name} does not take ({', '.join(given)}). It takes:"]
        lines += [f"  {overload.spelled(name)}" for overload in nearest[:SHOWN_FORMS]]
        if nearest[SHOWN_FORMS:]:
            lines.append(f"  and more; see help(Reg.{name})")
        raise KernelError("\n".join(lines))


def _described(value: Any) -> str:
    return "a number" if is_number(value) else repr(value) if isinstance(value, Register) else str(value)


def instruction(**details: Any) -> Callable[[Callable[..., Any]], Instruction]:
    """Enter a function in the table under its own name. See `Instruction.overload` and `Overload`."""

    def enter(define: Callable[..., Any]) -> Instruction:
        entry = TABLE.setdefault(define.__name__, Instruction(define.__name__))
        return entry.overload(**details)(define)

    return enter
