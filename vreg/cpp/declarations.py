"""A C++ function for each overload in the two tables. Its body hands the operands to `vreg.cpp.lower.calls`.

An overload's annotations give its C++ declaration. Where the vendor's differs, `cpp=` spells it out:

    @call(cpp="<T, bool isSetMask = true>(dst, src, const T& scalar, const int32_t& count)")
    def Adds(dst: Local, src: Local, scalar: Scalar, count: Int32) -> None: ...

- A Python parameter's bare name stands for its usual declaration, and another bare name for `class X`.
- Each Python parameter gets the C++ parameter of its name, from either list. One that is a type gets `T`,
  unless a template parameter has its name. C++ parameters that Python lacks are ignored.
- A return type may come first. Further results go to the parameters that are references to non-const.
"""

from __future__ import annotations

import functools
import inspect
import re
import typing
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from vreg import Reg, Simt, calls, dtypes  # noqa: F401 (`Simt` and `calls` fill their table)
from vreg.ascendc.table import CALLS, OPTIONS
from vreg.dtypes import F64, VENDOR_NAMES
from vreg.emit.operands import Global, Items, Local, Scalar, Type, choices_of, integer_type, note_of
from vreg.emit.pointer import Pointer, Space
from vreg.emit.registers import Register, RegTensor
from vreg.emit.table import TABLE, Entry, Instruction, Overload
from vreg.enums import RegTrait
from vreg.native.syntax import split
from vreg.native.vec import IRValue

# The header names things by their places in these lists, and in `option_types()` and `forms()`.
ELEMENTS = (*dtypes.ELEMENTS, F64)
REGISTERS: tuple[type[Register], ...] = (RegTensor, Reg.MaskReg, Reg.UnalignReg, Reg.AddrReg)
MASK_BYTES = 32  # sizeof any register but a vector
SPACES = (Space.UB, Space.GM)
DECLARED_NAME = re.compile(r"(\w+)\)?\s*(?:\[[^\]]*\]\s*)*(?:=.*)?$")
NOT_UPDATED = re.compile(r"const |Tensor|Reg\b|\(&")


def is_struct(annotation: object) -> bool:
    return hasattr(annotation, "_fields")


def is_option(annotation: object) -> bool:
    return is_struct(annotation) or (isinstance(annotation, type) and issubclass(annotation, Enum))


@functools.cache
def fields_of(struct: type) -> dict[str, Any]:
    hints = typing.get_type_hints(struct, include_extras=True)
    return {name: hints[name] for name in struct._fields}  # type: ignore[attr-defined]


def type_name(option: type) -> str:
    known = OPTIONS.get(option)
    name = (known and known.cpp_name) or option.__name__
    parameters = [_name_of(each) for each in split(known.template)] if known else []
    return f"{name}<{', '.join(parameters)}>" if parameters else name


def literal(value: object) -> str:
    if isinstance(value, RegTrait):
        return value.name
    if isinstance(value, Enum):
        return f"{type_name(type(value))}::{value.name}"
    return "{}" if isinstance(value, tuple) or value is None else str(value).lower()


def value_type(annotation: Any) -> str:
    """How C++ spells an operand that is not a register."""
    (annotation, *_) = choices_of(annotation)
    if dtype := integer_type(annotation):
        return VENDOR_NAMES[dtype]
    if is_option(annotation):
        return type_name(annotation)
    usual = {Local: "LocalTensor<T>", Global: "GlobalTensor<T>", Pointer: "__ubuf__ T*", Scalar: "T"}
    return {**usual, bool: "bool", int: "int64_t", IRValue: "int64_t", float: "float", type(None): "void"}[
        annotation
    ]


def _name_of(declaration: str) -> str:
    found = DECLARED_NAME.search(declaration.partition("=")[0].strip())
    assert found, declaration
    return found[1]


class Signature(NamedTuple):
    returns: str
    template: list[str]
    parameters: list[str]


@dataclass(frozen=True)
class Form:
    """One C++ function or function template."""

    entry: Entry
    overload: Overload
    spelled: str = ""

    @property
    def name(self) -> str:
        return self.entry.__name__

    @property
    def is_instruction(self) -> bool:
        return isinstance(self.entry, Instruction)

    @functools.cached_property
    def python(self) -> dict[str, inspect.Parameter]:
        parameters = self.overload.signature.parameters
        return {name: each for name, each in parameters.items() if name not in self.overload.preset}

    @functools.cached_property
    def results(self) -> tuple[Any, ...]:
        returns = self.overload.annotations.get("return", type(None))
        return (
            ()
            if returns is type(None)
            else typing.get_args(returns)
            if typing.get_origin(returns) is tuple
            else (returns,)
        )

    def _is_template_argument(self, name: str) -> bool:
        each, annotation = self.python[name], self.overload.annotations[name]
        return each.kind is each.KEYWORD_ONLY or (self.is_instruction and is_option(annotation))

    def _usual(self) -> Signature:
        """As most of the vendor's are: the element type, the options, the register's type, the scalar's."""
        kinds = [self.overload.annotations[name] for name in self.python]
        options = [name for name in self.python if self._is_template_argument(name)]
        operands = [
            name
            for name, kind in zip(self.python, kinds, strict=True)
            if name not in options and kind != Type
        ]
        is_typed = any(kind in (Type, Pointer, Local, Global, Scalar) for kind in kinds)
        template = ["T = DefaultType"] if RegTensor in kinds else ["T"] * is_typed
        template += [
            *options,
            *["U"] * (RegTensor in kinds),
            *["S"] * (self.is_instruction and Scalar in kinds),
        ]
        return Signature("", template, operands)

    def _template_parameter(self, text: str) -> str:
        if text not in self.python or self.overload.annotations[text] == Type:
            return f"class {text}" if re.fullmatch(r"\w+( = .*)?", text) else text
        kinds, default = choices_of(self.overload.annotations[text]), self.python[text].default
        kinds = tuple(each for each in kinds if each is not type(None))
        if len(kinds) == 1 and is_struct(kinds[0]):
            return f"const {type_name(kinds[0])}& {text} = vreg::usual<{type_name(kinds[0])}>"
        spelling = (
            "auto" if len(kinds) > 1 else "const RegTrait&" if kinds[0] is RegTrait else value_type(kinds[0])
        )
        return f"{spelling} {text}" + (f" = {literal(default)}" if isinstance(default, Enum | int) else "")

    def _parameter(self, text: str, is_updated: bool) -> str:
        if text not in self.python:
            return text
        kind, default = self.overload.annotations[text], self.python[text].default
        if kind in REGISTERS:
            return f"U& {text}" if kind is RegTensor else f"const {kind.__name__}& {text}"
        if isinstance(items := getattr(kind, "__metadata__", [None])[0], Items):
            return f"const {value_type(items.kind)} (&{text})[{items.length}]"
        spelling = "S" if self.is_instruction and kind == Scalar else value_type(kind)
        if not self.is_instruction and (kind in (Local, Global, Scalar) or is_struct(choices_of(kind)[0])):
            spelling = f"const {spelling}&"
        given = f" = {literal(default)}" if default is not inspect.Parameter.empty and not is_updated else ""
        return f"{spelling}{'&' * is_updated} {text}{given * (not self.is_instruction)}"

    @functools.cached_property
    def signature(self) -> Signature:
        returns, template, parameters = _parse(self.spelled) if self.spelled else self._usual()
        results, updated = list(self.results), set()
        if results and not returns and (results[0] in REGISTERS or not self.is_instruction or not parameters):
            returns = results[0].__name__ if results[0] in REGISTERS else value_type(results[0])
        for kind in results[bool(returns) :] if self.is_instruction else ():  # the first operand of that kind
            fitting = (
                x for x in parameters if kind is not Pointer or self.overload.annotations.get(x) is Pointer
            )
            updated.add(next(fitting, ""))
        return Signature(
            returns or "void",
            [self._template_parameter(each) for each in template if each not in self.overload.preset],
            [self._parameter(each, each in updated) for each in parameters],
        )

    @functools.cached_property
    def constants(self) -> set[str]:
        return set(map(_name_of, self.signature.template))

    @functools.cached_property
    def passed(self) -> list[str]:
        """The Python parameters that C++ gives a value, in their order."""
        declared = self.constants | set(map(_name_of, self.signature.parameters))
        return [name for name in self.python if name in declared or self.overload.annotations[name] == Type]

    def emit(self, values: Sequence[object]) -> object:
        given = dict(zip(self.passed, values, strict=True))
        if not self.is_instruction:
            return self.entry.emit([self.overload], (), given)
        keywords = {
            name: given.pop(name)
            for name in self.passed
            if self.python[name].kind is inspect.Parameter.KEYWORD_ONLY
        }
        return self.entry(*given.values(), **keywords)

    def _conditions(self) -> tuple[list[str], list[str]]:
        """What chooses between overloads, and the assertions on the element types that the caller names."""
        types = {_name_of(each): each.split()[0].rstrip("&") for each in self.signature.parameters}
        annotations = self.overload.annotations
        vectors = {types[name] for name in self.passed if annotations[name] is RegTensor}
        scalars = {types[name] for name in self.passed if annotations[name] == Scalar and self.is_instruction}
        registers = [name for name in map(_name_of, self.signature.template) if name in vectors]
        named = [_name_of(each) for each in self.signature.template if each.endswith("= DefaultType")]
        deduced = "".join(self.signature.parameters)
        message = "the template argument is not the element type of its register"
        return (
            [f"vreg::isVector<{each}>" for each in registers]
            + [f"(vreg::CodeOf<{each}>() >= 0)" for each in scalars],
            [
                f'static_assert(vreg::agrees<{element}, {register}>, "{message}");'
                for element, register in zip(named, registers, strict=False)
                if f"{element}*" not in deduced
            ],
        )

    def _statements(self, number: int) -> Iterator[str]:
        returns, _, parameters = self.signature
        for name in self.passed:
            kind = self.overload.annotations[name]
            if kind == Type:
                yield f"vreg_type(vreg::Element<{name if name in self.constants else 'T'}>());"
            elif name in self.constants and is_struct(choices_of(kind)[0]):
                # A copy: clang may name a class template's constant without emitting it.
                yield f"constexpr auto {name}_ = {name}; vreg::Pass({name}_);"
            else:
                yield passing(name, kind if not self.is_instruction else Scalar)
        references = [
            x
            for x in parameters
            if "&" in x
            and not NOT_UPDATED.search(x)
            and self.overload.annotations.get(_name_of(x)) not in REGISTERS
        ]
        targets = [*["result"] * (returns != "void"), *map(_name_of, references)][: len(self.results)]
        yield f"{returns} result;" * (returns != "void" and not self.is_instruction)
        yield from (f"vreg::Expect({each});" for each in targets if not self.is_instruction)
        yield f"vreg_issue({number});"
        yield f"{returns} result;" * (returns != "void" and self.is_instruction)
        yield from (f"vreg::Take({each});" for each in targets)
        yield "return result;" * (returns != "void")

    def definition(self, number: int) -> str:
        returns, template, parameters = self.signature
        conditions, assertions = self._conditions()
        template = template + [f"std::enable_if_t<{' && '.join(conditions)}, int> = 0"] * bool(conditions)
        head = f"template <{', '.join(template)}>" if template else "inline"
        body = " ".join(filter(None, [*assertions, *self._statements(number)]))
        return f"{head}\n{returns} {self.name}({', '.join(parameters)})\n{{ {body} }}"


def passing(value: str, annotation: Any) -> str:
    """The statement that hands over a C++ value. Only a count is checked for an earlier narrowing."""
    if len(choices := choices_of(annotation)) > 1 and isinstance(items := note_of(choices[-1]), Items):
        return f"vreg::PassItems<{items.length}>({value});"
    is_count = annotation is int or integer_type(annotation)
    return f"vreg::Pass{'Count' * bool(is_count)}({value});"


def _parse(spelled: str) -> Signature:
    found = re.fullmatch(r"((?:\S.*? )??)(?:<(.*?)>)?\((.*)\)", spelled.strip(), re.DOTALL)
    assert found, spelled
    return Signature(found[1].strip(), split(found[2] or ""), split(found[3]))


@functools.cache
def forms() -> list[Form]:
    """Cached code holds their numbers, so the order does not depend on that of the imports."""
    found = [
        Form(entry, overload, spelled)
        for entry in (*TABLE.values(), *CALLS.values())
        for overload in entry.overloads
        for spelled in ([overload.cpp] if isinstance(overload.cpp, str) else overload.cpp)
    ]
    return sorted(
        found, key=lambda x: (not x.is_instruction, x.entry.namespace, x.overload.spelled(x.name), x.spelled)
    )


@functools.cache
def option_types() -> list[type]:
    """The enumerations and the structs that C++ needs, each after those that it is made of."""
    ordered: dict[type, None] = {}

    def add(annotation: Any) -> None:
        items = getattr(annotation, "__metadata__", [None])[0]
        for each in choices_of(items.kind if isinstance(items, Items) else annotation):
            for field in fields_of(each).values() if is_struct(each) else ():
                add(field)
            if is_option(each):
                ordered.setdefault(each)

    for form in forms():
        for annotation in form.overload.annotations.values():
            add(annotation)
    for option in sorted(OPTIONS, key=lambda each: each.__name__):
        add(option)
    return list(ordered)
