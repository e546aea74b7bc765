"""vreg's `kernel_operator.h`: the parts in `include/`, and between them what the two tables declare."""

import functools
import itertools
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from vreg.ascendc.table import OPTIONS, OptionSpec
from vreg.cpp.declarations import (
    ELEMENTS,
    MASK_BYTES,
    REGISTERS,
    fields_of,
    forms,
    literal,
    option_types,
    passing,
    type_name,
    value_type,
)
from vreg.dtypes import F64, I4X2, VENDOR_NAMES
from vreg.emit.operands import Items
from vreg.emit.registers import RegTensor
from vreg.enums import RegTrait

INCLUDE = Path(__file__).with_name("include")
# The generated declarations need these. Every file in include/interface comes after them.
FIRST = ("dialect.h", "shared_constants.h", "types.h")
SECOND = ("registers.h", "copy_structs.h", "operands.h")


def _included(*paths: Path) -> str:
    return "\n".join(f'#include "{path}"' for path in paths)


def _field(name: str, annotation: Any) -> str:
    items = getattr(annotation, "__metadata__", [None])[0]
    if isinstance(items, Items):
        return f"{value_type(items.kind)} {name}[{items.length}]"
    return f"{value_type(annotation)} {name}"


def _struct(kind: Any, option: OptionSpec) -> str:
    name, fields = type_name(kind).partition("<")[0], fields_of(kind)
    defaults = {each: literal(kind._field_defaults.get(each)) for each in fields}
    members = [f"{_field(each, fields[each])} = {defaults[each]};" for each in fields]
    if option.has_constructor:
        parameters = ", ".join(each.rstrip(";") for each in members)
        members.append(f"constexpr {name}({parameters}) : {', '.join(f'{x}({x})' for x in fields)} {{}}")
    return f"struct {name} {{ {' '.join(members)} }};"


def _option(number: int, kind: Any) -> Iterator[str]:
    """An enumeration or a struct, and the function that hands one over."""
    option, name = OPTIONS.get(kind) or OptionSpec(namespace="AscendC::Reg"), type_name(kind)
    head = f"template <{option.template}> " if option.template else ""
    if issubclass(kind, Enum):
        members = ", ".join(f"{each} = {member.value}" for each, member in kind.__members__.items())
        text = f"enum {'class ' * option.is_scoped}{name} {{ {members} }};"
        body = f"vreg_choice({number}, int(option{'.REG_NUM' * (kind is RegTrait)}));"
    else:
        text = head + _struct(kind, option)
        fields = (passing(f"option.{each}", annotation) for each, annotation in fields_of(kind).items())
        body = f"vreg_begin(); {' '.join(fields)} vreg_end({number});"
    if kind is RegTrait or option.is_declared:
        text = ""
    bare = name.partition("<")[0]
    if option.namespace == "AscendC":
        text += f" namespace Reg {{ using AscendC::{bare}; }}" * option.is_also_in_reg
    yield f"namespace {option.namespace} {{ {text} }}" if option.namespace else text
    full = f"{option.namespace}::{name}"
    passer = f"struct Option<{full}> {{ static void Hand(const {full}& option) {{ {body} }} }};"
    yield f"namespace vreg {{ template <{option.template}> {passer} }}"


def _aliases() -> Iterator[str]:
    """The other names of options and of calls."""
    for kind, option in OPTIONS.items():
        head = f"template <{option.template}> " if option.template else ""
        for alias in option.aliases:
            yield f"namespace AscendC {{ {head}using {alias} = {type_name(kind)}; }}"


@functools.cache
def kernel_operator() -> str:
    spellings = [*VENDOR_NAMES.items(), (F64, "double"), (I4X2, "AscendC::int4b_t")]
    codes = [f"template <> inline constexpr int code<{name}> = {ELEMENTS.index(t)};" for t, name in spellings]
    registers = [
        f"struct {kind.__name__} : vreg::Register<{number}, {MASK_BYTES}> {{}};"
        for number, kind in enumerate(REGISTERS)
        if kind is not RegTensor
    ]
    by_namespace = itertools.groupby(enumerate(forms()), key=lambda each: each[1].entry.namespace)
    return "\n".join(
        [
            "#pragma clang system_header",
            _included(*(INCLUDE / name for name in FIRST)),
            *("namespace vreg {", *codes, "}"),
            _included(*(INCLUDE / name for name in SECOND)),
            *("namespace AscendC::Reg {", *registers, "}"),
            *itertools.chain.from_iterable(itertools.starmap(_option, enumerate(option_types()))),
            *_aliases(),
            _included(INCLUDE / "containers.h"),
            *(
                "\n".join(
                    [f"namespace {namespace} {{", *(form.definition(number) for number, form in group), "}"]
                )
                for namespace, group in by_namespace
            ),
            _included(*sorted((INCLUDE / "interface").glob("*.h")), INCLUDE / "entry.h"),
            "",
        ]
    )
