"""vreg's `kernel_operator.h`: a C++ declaration for every overload in the table of instructions."""

from __future__ import annotations

import functools
import typing
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any

from vreg import Reg, dtypes, enums
from vreg.dtypes import F64, I4X2, VENDOR_NAMES
from vreg.emit.pointer import Pointer
from vreg.emit.registers import Register, RegTensor
from vreg.emit.table import TABLE, Overload, Scalar, Type
from vreg.enums import RegTrait

# The header names things by their places in these lists.
ELEMENTS = (*dtypes.ELEMENTS, F64)
REGISTERS: tuple[type[Register], ...] = (RegTensor, Reg.MaskReg, Reg.UnalignReg, Reg.AddrReg)
OPTIONS: tuple[Any, ...] = (
    int,
    *(each for each in vars(enums).values() if getattr(each, "__module__", "") == enums.__name__),
)

MASK_BYTES = 32  # sizeof any register but a vector
# The enumerations that are in AscendC:: rather than AscendC::Reg::.
OUTSIDE_REG = (
    "CMPMODE",
    "RoundMode",
    "ReduceType",
    "SpecialPurposeReg",
    "Algo",
    "HardEvent",
    "TPosition",
    "MaskMode",
)
# The vendor's order of template parameters. A digit is the element type of that typed operand, `p` that
# of the pointer, and `*` the options. The rest have the pointer's or the first type, then the options.
TEMPLATES = {
    "0 1 *": "Cast Pack UnPack ExpSub FusedExpSub ReduceSum",
    "0 2 *": "Adds Muls Maxs Mins Axpy LeakyRelu ShiftLeft ShiftRight ShiftLefts ShiftRights "
    "Scatter DataCopyScatter",
    "0 1 2 *": "MulsCast FusedMulsCast",
    "0 p 2": "Gather DataCopyGather",
    "1 0 *": "Histograms",
    "type 0 1 *": "Reduce",
    "type 0 *": "ReduceDataBlock PairReduceElem",
}
SECOND_TEMPLATES = {"Abs": "0 1 *", "ReduceDataBlock": "type 0 1 *"}
OPTION_ORDER = ("dataMode", "postMode", "dist", "pos", "layout", "roundMode", "mode", "type")


def _choices(annotation: Any) -> tuple[Any, ...]:
    is_annotated = typing.get_origin(annotation) is typing.Annotated
    return (annotation,) if is_annotated else typing.get_args(annotation) or (annotation,)


@dataclass
class Form:
    """One C++ function template. Its operands reach the table by position, its options by keyword."""

    name: str
    overload: Overload
    order: str
    second: bool = False  # it is chosen only by naming all its types
    operands: dict[str, Any] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, parameter in self.overload.signature.parameters.items():
            annotation = self.overload.annotations[name]
            is_option = parameter.kind is parameter.KEYWORD_ONLY or annotation in OPTIONS[1:]
            if name not in self.overload.preset:
                (self.options if is_option else self.operands)[name] = annotation

    @property
    def results(self) -> tuple[Any, ...]:
        returns = self.overload.annotations.get("return", type(None))
        return () if returns is type(None) else typing.get_args(returns) or (returns,)


@functools.cache
def forms() -> list[Form]:
    orders = {name: order for order, names in TEMPLATES.items() for name in names.split()}
    found = []
    for name, instruction in TABLE.items():
        for overload in instruction.overloads:
            usual = "p *" if Pointer in overload.annotations.values() else "0 *"
            found.append(Form(name, overload, orders.get(name, usual)))
            if name in SECOND_TEMPLATES:
                found.append(Form(name, overload, SECOND_TEMPLATES[name], second=True))
    # Cached IR holds these numbers, so they must not depend on the order of imports.
    return sorted(found, key=lambda form: (form.name, form.overload.spelled(form.name)))


def _literal(value: Any) -> str:
    if isinstance(value, RegTrait):
        return value.name
    if isinstance(value, Enum):
        return f"{type(value).__name__}::{value.name}"
    return str(value).lower()


def _option_parameter(name: str, annotation: Any, default: Any) -> str:
    if len(_choices(annotation)) > 1:
        spelling = "auto"  # a merge mode, or the address of a struct
    elif annotation is RegTrait or hasattr(annotation, "_fields"):
        spelling = f"const {annotation.__name__}&"
    else:
        spelling = annotation.__name__ if annotation in OPTIONS else "int"
    if hasattr(annotation, "_fields"):
        return f"{spelling} {name} = vreg::usual<{annotation.__name__}>"
    return f"{spelling} {name}" + (f" = {_literal(default)}" if isinstance(default, Enum | int) else "")


def _template(form: Form) -> tuple[list[str], list[str]]:
    """The template parameters, and the assertions that go with them."""
    typed = [name for name, kind in form.operands.items() if kind in (RegTensor, Pointer, Scalar, Type)]
    places = {str(i): name for i, name in enumerate(typed)}
    places["p"] = next((name for name in typed if form.operands[name] is Pointer), "")
    rank = {name: i for i, name in enumerate(OPTION_ORDER)}
    others = [name for name in form.options if name not in form.order.split()]
    others.sort(key=lambda name: rank.get(name, len(rank)))
    parameters, assertions, named = [], [], set()
    for slot in form.order.replace("*", " ".join(others)).split():
        if slot in form.options:
            default = form.overload.signature.parameters[slot].default
            parameters.append(_option_parameter(slot, form.options[slot], default))
        elif name := places.get(slot):
            named.add(name)
            is_register = form.operands[name] is RegTensor
            parameters.append(f"class T_{name}" + " = DefaultType" * (is_register and not form.second))
            if is_register:
                message = f"the template argument is not the element type of the operand {name}"
                assertions.append(f'static_assert(vreg::agrees<T_{name}, R_{name}>, "{message}");')
        elif slot == "2" and typed:  # the type of a shift count, which the table fixes
            parameters.append("class Count = int16_t")
    vectors = [name for name in typed if form.operands[name] is RegTensor]
    parameters += [f"class T_{name}" for name in typed if name not in named and name not in vectors]
    parameters += [f"class R_{name}" for name in vectors]
    conditions = [f"vreg::isVector<R_{name}>" for name in vectors]
    conditions += [f"(vreg::CodeOf<T_{name}>() >= 0)" for name in typed if form.operands[name] == Scalar]
    if conditions:
        parameters.append(f"std::enable_if_t<{' && '.join(conditions)}, int> = 0")
    return parameters, assertions


def _operand(name: str, kind: Any, updated: bool) -> tuple[str, str]:
    """An operand's declaration, and the statement that hands it over."""
    reference = "&" * updated
    if kind is RegTensor:
        element = f"vreg::Element<typename R_{name}::ActualT>()"
        return f"R_{name}& {name}", f"vreg_register(0, &{name}, {element}, R_{name}::REG_NUM);"
    if kind in REGISTERS:
        return f"const {kind.__name__}& {name}", f"vreg_register({REGISTERS.index(kind)}, &{name}, 0, 1);"
    if kind is Pointer:
        return f"T_{name}*{reference} {name}", f"vreg_pointer(vreg::Element<T_{name}>(), {name});"
    if kind == Type:
        return "", f"vreg_type(vreg::Element<T_{name}>());"
    spelling = f"T_{name}" if kind == Scalar else VENDOR_NAMES[kind.__metadata__[0]]
    return f"{spelling}{reference} {name}", f"vreg_scalar(vreg::Element<{spelling}>(), vreg::ToWord({name}));"


def _definition(number: int, form: Form) -> str:
    """What Python returns is updated through the first operand of its kind, or else returned."""
    returns, takes, updated, ending = "void", [], set(), ""
    for kind in form.results:
        if kind in REGISTERS:
            returns, ending = kind.__name__, "return result;"
            takes.append(f"{returns} result; vreg_take_register({REGISTERS.index(kind)}, &result);")
        elif kind is Pointer:
            name = next(name for name, each in form.operands.items() if each is Pointer)
            takes.append(f"{name} = static_cast<T_{name}*>(vreg_take_pointer());")
            updated.add(name)
        elif not form.operands:
            returns, ending = "int64_t", "return vreg_take_integer();"
        else:
            name = next(name for name, each in form.operands.items() if each != Type)
            takes.append(f"{name} = vreg_take_integer();")
            updated.add(name)
    operands = [_operand(name, kind, name in updated) for name, kind in form.operands.items()]
    parameters, assertions = _template(form)
    head = f"template <{', '.join(parameters)}>" if parameters else "inline"
    body = [*assertions, *(statement for _, statement in operands)]
    body += [*(f"vreg::Option({name});" for name in form.options), f"vreg_issue({number});", *takes, ending]
    declared = ", ".join(declaration for declaration, _ in operands if declaration)
    return f"{head}\n{returns} {form.name}({declared})\n{{ {' '.join(body)} }}"


def _option_types() -> list[Any]:
    """The enumerations that instructions take, and then the structs."""
    used = {each for form in forms() for kind in form.options.values() for each in _choices(kind)}
    used |= {enums.HardEvent, enums.TPosition, enums.MaskMode}
    structs = [each for each in OPTIONS if each in used and hasattr(each, "_fields")]
    used |= {kind for struct in structs for kind in typing.get_type_hints(struct).values()}
    options = [each for each in OPTIONS if each in used and issubclass(each, Enum) and each is not RegTrait]
    return options + structs


def _option_definitions() -> Iterator[str]:
    for kind in _option_types():
        name = kind.__name__
        if issubclass(kind, Enum):
            text = f"enum class {name} {{ {', '.join(f'{each.name} = {each.value}' for each in kind)} }};"
            values = "int(option)"
        else:
            hints = typing.get_type_hints(kind)
            fields = [f"{hints[n].__name__} {n} = {_literal(v)};" for n, v in kind._field_defaults.items()]
            text = f"struct {name} {{ {' '.join(fields)} }};"
            values = ", ".join(f"int(option.{each})" for each in kind._fields)
        if name.endswith(OUTSIDE_REG):
            yield f"namespace AscendC {{ {text} namespace Reg {{ using AscendC::{name}; }} }}"
        else:
            yield f"namespace AscendC::Reg {{ {text} }}"
        yield _option_passer(f"const AscendC::Reg::{name}&", kind, values)
    yield _option_passer("AscendC::Reg::RegTrait", RegTrait, "option.REG_NUM")
    yield _option_passer("int", int, "option")
    yield "namespace vreg { template <class T> void Option(const T* option) { Option(*option); } }"


def _option_passer(spelling: str, kind: Any, values: str) -> str:
    call = f"vreg_option({OPTIONS.index(kind)}, {values});"
    return f"namespace vreg {{ inline void Option({spelling} option) {{ {call} }} }}"


def kernel_operator(include: Path) -> str:
    """The header's text. `include` is the folder of the parts that are not generated."""
    spellings = [*VENDOR_NAMES.items(), (F64, "double"), (I4X2, "AscendC::int4b_t")]
    codes = [f"template <> inline constexpr int code<{name}> = {ELEMENTS.index(t)};" for t, name in spellings]
    registers = [
        f"struct {kind.__name__} : vreg::Register<{number}, {MASK_BYTES}> {{}};"
        for number, kind in enumerate(REGISTERS)
        if kind is not RegTensor
    ]
    return "\n".join(
        [
            "#pragma once\n#pragma clang system_header",
            f'#include "{include / "types.h"}"',
            *("namespace vreg {", *codes, "}"),
            *(f'#include "{include / name}"' for name in ("helpers.h", "registers.h", "entry.h")),
            *_option_definitions(),
            f"enum pipe_t {{ {', '.join(f'{each.name} = {each.value}' for each in enums.Pipe)} }};",
            *("namespace AscendC::Reg {", *registers),
            "using UnalignRegForLoad = UnalignReg;\nusing UnalignRegForStore = UnalignReg;",
            *(_definition(number, form) for number, form in enumerate(forms())),
            "}\nusing vector_bool = AscendC::Reg::MaskReg;",
            f'#include "{include / "scalar_calls.h"}"\n',
        ]
    )
