"""The table of register instructions. Every binding, the trace and the reference page come from it.

    @instruction(dtypes=FLOATS, aliases=["OldName"], cost=Cost(7, 1, ADDER))
    def Name(dst: RegTensor, src: RegTensor, scalar: Scalar, mask: MaskReg, *, mode: MaskMergeMode = ZEROING):
        '''What it computes.'''

    @Name.overload(family="Name.mask")
    def _name_of_masks(dst: MaskReg, src: MaskReg): ...

The annotations say what each operand is, and they choose between overloads. Keyword-only parameters
are the vendor's template arguments. A definition emits IR for `emitter()`. The table of the vendor's other
calls, `vreg.ascendc.table`, is made of the same `Entry` and `Overload`.
"""

from __future__ import annotations

import functools
import inspect
import typing
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, ClassVar, Self

from vreg import dtypes as types
from vreg.dtypes import DType
from vreg.emit import tracing
from vreg.emit.costs import Costing
from vreg.emit.emitter import emitter
from vreg.emit.operands import Scalar, Type, accepts, converted, spelling
from vreg.emit.pointer import Pointer, Space
from vreg.emit.registers import Register, RegTensor
from vreg.faults import KernelError
from vreg.native.context import compiling, interpret
from vreg.native.descriptions import is_library
from vreg.native.values import is_constant, is_number, lift

TABLE: dict[str, Instruction] = {}
SHOWN_FORMS = 3  # in an error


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
    With `outside`, an instruction is called around vector functions rather than in one.
    `cpp` has its C++ declarations, if not the usual one (`vreg.cpp.declarations`); () for none.
    With `waits_for_cores`, a kernel that has it gets a thread for each block.
    `cost` is an instruction's time on the chip (`vreg.emit.costs`). A profile assumes one if it is missing.
    """

    define: Callable[..., Any]
    family: str
    dtypes: Collection[DType] = types.ELEMENTS
    mixed: bool = False
    outside: bool = False
    options: Mapping[str, Collection[Enum]] = field(default_factory=dict)
    preset: Mapping[str, Any] = field(default_factory=dict)
    cpp: str | tuple[str, ...] = ""
    waits_for_cores: bool = False
    cost: Costing | None = None

    @property
    def is_long(self) -> bool:
        return getattr(self.define, "is_inlined", False)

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
                texts.append(f"{each.name}: {spelling(self.annotations[each.name])}{default}")
        return f"{name}({', '.join(texts).removesuffix(', *')})"

    def match(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any] | None:
        try:
            bound = self.signature.bind(*arguments, **keywords, **self.preset)
        except TypeError:
            return None
        if not all(accepts(self.annotations[name], value) for name, value in bound.arguments.items()):
            return None
        given = set(bound.arguments)
        bound.apply_defaults()
        return {
            name: converted(name, self.annotations[name], value)
            if name in given or value is not None
            else None
            for name, value in bound.arguments.items()
        }

    def generalised(self, operands: dict[str, Any]) -> dict[str, Any]:
        """With run-time scalars for constant ones, so that one piece of code serves all their values."""
        return operands | {
            name: lift(value)
            for name, value in operands.items()
            if self.annotations[name] is Scalar
            and (type(value) is float or (type(value) is int and abs(value) < 2**63))
        }

    def distance(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> int:
        """How many operands and keywords keep a call from matching."""
        parameters = self.signature.parameters
        operands = [name for name, each in parameters.items() if each.kind is not each.KEYWORD_ONLY]
        pairs = zip(operands, arguments, strict=False)
        wrong = sum(not accepts(self.annotations[name], value) for name, value in pairs)
        return wrong + abs(len(operands) - len(arguments)) + len(keywords.keys() - parameters.keys())

    def check(self, name: str, operands: dict[str, Any]) -> None:
        typed = [
            each if self.annotations[key] == Type else each.dtype
            for key, each in operands.items()
            if isinstance(each, RegTensor | Pointer) or self.annotations[key] == Type
        ]
        if typed and typed[0] not in self.dtypes:
            raise KernelError(f"{name} has no {types.name(typed[0])} form; it has {names(self.dtypes)}")
        if not self.mixed and len(set(typed)) > 1:
            raise KernelError(
                f"{name} needs operands of one type, not {names(typed)}. "
                "Convert with Reg.Cast, or reinterpret with r.view(dtype) or p.ReinterpretCast(dtype)."
            )
        for key, choices in self.options.items():
            if isinstance(operands[key], Enum):
                require_option(name.removeprefix("Reg."), key, operands[key], choices)


class Entry:
    # A name of the vendor's, with its overloads. Its docstring is made of theirs.

    emits = True
    namespace: str
    usual: ClassVar[dict[str, Any]] = {}  # the details of an overload that does not give them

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

    def named(self, name: str) -> Entry:
        """The entry of that name in the same table."""
        raise NotImplementedError

    def overload(
        self, family: str = "", aliases: Iterable[str] | Mapping[str, Mapping[str, Any]] = (), **details: Any
    ) -> Callable[[Callable[..., Any]], Self]:
        """Add an overload. `aliases` are its old names, each with any keywords that it fixes."""

        details = self.usual | details

        def add(define: Callable[..., Any]) -> Any:
            self.overloads.append(Overload(define, family or self.__name__, **details))
            for alias in aliases:
                preset = aliases[alias] if isinstance(aliases, Mapping) else {}
                old = self.named(alias)
                old.overloads.append(Overload(define, family or self.__name__, preset=preset, **details))
            return self

        return add

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if compiling.get() is None:
            return interpret(self, arguments, keywords)
        return self.emit(self.overloads, arguments, keywords)

    def emit(
        self, overloads: Sequence[Overload], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        """Emit the first of `overloads` that takes these operands."""
        for key, value in keywords.items():
            parameter = overloads[0].signature.parameters.get(key)
            is_option = parameter is None or parameter.kind is parameter.KEYWORD_ONLY
            if is_option and isinstance(value, tuple) and not is_constant(value):
                raise KernelError(f"{self}: {key}= must be a compile-time constant")
        for overload in overloads:
            operands = overload.match(arguments, keywords)
            if operands is not None:
                return self.apply(overload, operands)
        given = [
            *map(_described, arguments),
            *(f"{key}={_described(value)}" for key, value in keywords.items()),
        ]
        nearest = sorted(overloads, key=lambda overload: overload.distance(arguments, keywords))
        lines = [f"{self} does not take ({', '.join(given)}). It takes:"]
        lines += [f"  {overload.spelled(self.__name__)}" for overload in nearest[:SHOWN_FORMS]]
        if nearest[SHOWN_FORMS:]:
            lines.append(f"  and more; see help({self})")
        raise KernelError("\n".join(lines))

    def apply(self, overload: Overload, operands: dict[str, Any]) -> Any:
        overload.check(repr(self), operands)
        return overload.define(**operands)


class Instruction(Entry):
    # A name under `Reg`.

    namespace = "AscendC::Reg"
    __doc__ = Entry.__dict__["__doc__"]

    def __repr__(self) -> str:
        return f"Reg.{self.__name__}"

    def named(self, name: str) -> Instruction:
        return TABLE.setdefault(name, Instruction(name))

    def apply(self, overload: Overload, operands: dict[str, Any]) -> Any:
        (emitter().outside if overload.outside else emitter().inside)(repr(self))
        if any(isinstance(each, Pointer) and each.space is Space.GM for each in operands.values()):
            raise KernelError(f"{self} takes a UB pointer; a vector function cannot reach GM")
        overload.check(repr(self), operands)
        if overload.outside:
            return overload.define(**operands)
        if emitter().is_hot or emitter().traces or not is_library(overload.define.__module__):
            return tracing.emit(overload.family, overload.define, operands, overload.cost)
        place = next(place for place, each in enumerate(self.overloads) if each is overload)
        return emitter().call_shared(f"{self}.{place}", overload.define, overload.generalised(operands))


def _described(value: Any) -> str:
    return "a number" if is_number(value) else repr(value) if isinstance(value, Register) else str(value)


def instruction(**details: Any) -> Callable[[Callable[..., Any]], Instruction]:
    """Enter a function in the table under its own name. See `Instruction.overload` and `Overload`."""

    return lambda define: Instruction("").named(define.__name__).overload(**details)(define)
