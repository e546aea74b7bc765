"""Write the reference pages and the type stubs from the two tables: `python docs/generate.py`."""

import inspect
import re
import sys
import typing
from collections import defaultdict
from collections.abc import Collection, Iterator
from enum import Enum
from pathlib import Path
from typing import Any

from vreg import Reg, Simt, calls, dtypes, enums  # noqa: F401 (`Simt` fills the table)
from vreg.ascendc.table import CALLS, HIDDEN
from vreg.emit.operands import Global, Items, Local, Scalar, Type, note_of
from vreg.emit.pointer import Pointer
from vreg.emit.registers import RegTensor
from vreg.emit.table import TABLE, Overload, names
from vreg.native.vec import IRValue

ROOT = Path(__file__).resolve().parent.parent
# The page's sections, and the modules of vreg.isa that fill each.
SECTIONS = {
    "Masks and address registers": "masks.making memory.addressing",
    "Loads and stores": "memory.aligned memory.unaligned memory.indexed memory.masks",
    "Arithmetic": "compute.arithmetic compute.precision compute.carries compute.fused",
    "Logic, comparison and filling": "compute.logic compute.selection masks.logic",
    "Conversion": "compute.cast",
    "Reduction and counting": "compute.reductions compute.counting",
    "Rearranging": "compute.rearranging",
}
INTRODUCTION = """\
# Instructions

Every name here is under `vreg.Reg`, with the vendor's argument order: destination first. \
`python docs/generate.py` writes this page from the table of instructions.

- A register is 256 bytes and a mask 256 bits. A lane of w bytes reads mask bit `i * w`.
- Parameters after `*` are the vendor's template arguments, and must be compile-time constants.
- An operand that C++ updates by reference is returned: `p = Reg.StoreUnAlign(p, r, ureg, count)`.
- Inactive lanes are zeroed unless an entry says otherwise.
- A pair is a `RegTensor(dtype, Reg.RegTraitNumTwo)`: 64 lanes of a 64-bit type, or 128 of complex32.
- "Types" are those of the first typed operand. Any other type or option is a `KernelError`.
- [Assumptions](assumptions.md) lists what vreg chooses where the vendor is silent.
"""
CALLS_INTRODUCTION = """\
# Calls

The vendor's calls around a vector function. Each is under `vreg` in Python and in `AscendC` in C++. \
`python docs/generate.py` writes this page from the table of calls. \
Parameters after `*` are template arguments.
"""


def is_old(name: str) -> bool:
    return all(overload.family.partition(".")[0] != name for overload in TABLE[name].overloads)


def current() -> dict[str, list[Overload]]:
    """Each name that is not an old one, with its plain family first."""
    return {
        name: sorted(TABLE[name].overloads, key=lambda overload: overload.family)
        for name in sorted(TABLE)
        if not is_old(name)
    }


def _types(accepted: Collection[dtypes.DType]) -> str:
    sizes = sorted({dtype.itemsize for dtype in accepted})
    if set(accepted) == set(dtypes.ELEMENTS):
        return "any"
    if set(accepted) == {dtype for dtype in dtypes.ELEMENTS if dtype.itemsize in sizes}:
        return f"any of {' or '.join(str(8 * size) for size in sizes)} bits"
    return names(dtype for dtype in dtypes.ELEMENTS if dtype in accepted)


def _hint(annotation: Any) -> str:
    """An annotation as a kernel's author sees it."""
    if typing.get_origin(annotation) is typing.Annotated:
        usual = "tuple[Any, ...]" if isinstance(note_of(annotation), Items) else "int"
        return {Scalar: "Any", Type: "DTypeLike", Local: "Pointer", Global: "Pointer"}.get(annotation, usual)
    if typing.get_origin(annotation) is tuple:
        return f"tuple[{', '.join(map(_hint, typing.get_args(annotation)))}]"
    if typing.get_args(annotation):
        return " | ".join(map(_hint, typing.get_args(annotation)))
    return {IRValue: "int", type(None): "None"}.get(annotation) or annotation.__name__


def _facts(overload: Overload) -> Iterator[str]:
    hints = overload.annotations
    if any(hint in (RegTensor, Pointer, Type) for hint in hints.values()):
        yield f"Types: {_types(overload.dtypes)}"
    for key, hint in hints.items():
        if isinstance(hint, type) and issubclass(hint, Enum):
            choices = overload.options.get(key, hint)
            yield f"`{key}`: {', '.join(choice.name for choice in choices)}"


def _entry(name: str, overloads: list[Overload]) -> Iterator[str]:
    yield f"### {name}\n"
    said: set[tuple[str, str]] = set()
    for overload in overloads:
        returns = _hint(overload.annotations["return"])
        yield f"`{overload.spelled(name)}{f' -> {returns}' * (returns != 'None')}`\n"
        yield " ".join((inspect.getdoc(overload.define) or "").split()) + "\n"
        facts = [fact for fact in _facts(overload) if (overload.family, fact) not in said]
        said.update((overload.family, fact) for fact in facts)
        if facts:
            yield "".join(f"- {fact}\n" for fact in facts)


def _meaning(old: str) -> str:
    """The current names that an old one stands for."""
    meanings = {
        f"`{overload.family.partition('.')[0]}`"
        + "".join(f" with `{key}={value.name}`" for key, value in overload.preset.items())
        + " on masks" * old.startswith("Mask")
        for overload in TABLE[old].overloads
    }
    return ", ".join(sorted(meanings))


def page() -> str:
    section_of = {module: title for title, modules in SECTIONS.items() for module in modules.split()}
    entries, grouped = current(), defaultdict(list)
    for name, overloads in entries.items():
        grouped[section_of[overloads[0].define.__module__.removeprefix("vreg.isa.")]].append(name)
    lines = [INTRODUCTION, "| Section | Instructions |\n| --- | --- |"]
    for title in SECTIONS:
        lines.append(f"| {title} | {', '.join(f'[{name}](#{name.lower()})' for name in grouped[title])} |")
    lines.append("")
    for title in SECTIONS:
        lines += [f"## {title}\n", *(line for name in grouped[title] for line in _entry(name, entries[name]))]
    lines.append("## Old names\n\n| Old name | Stands for |\n| --- | --- |")
    lines += [f"| `{old}` | {_meaning(old)} |" for old in sorted(TABLE) if is_old(old)]
    return "\n".join(lines) + "\n"


def _declaration(name: str, overload: Overload, documented: bool) -> str:
    parameters: list[str] = []
    for each in overload.signature.parameters.values():
        if each.name not in overload.preset:
            parameters += ["*"] * (each.kind is each.KEYWORD_ONLY and "*" not in parameters)
            default = " = ..." * (each.default is not each.empty)
            parameters.append(f"{each.name}: {_hint(overload.annotations[each.name])}{default}")
    head = f"def {name}({', '.join(parameters)}) -> {_hint(overload.annotations['return'])}:"
    text = " ".join((inspect.getdoc(overload.define) or "").split())
    return f'{head}\n    """{text}"""' if documented else f"{head} ..."


def stub() -> str:
    others = {
        name: value
        for name, value in sorted(vars(Reg).items())
        if name[0].isupper() and name not in TABLE and name != "TABLE"
    }
    classes = {name: value for name, value in others.items() if getattr(value, "__name__", "") == name}
    body = [
        f"{name}: {type(value).__name__}" if isinstance(value, Enum) else f"{name} = {value.__name__}"
        for name, value in others.items()
        if name not in classes
    ]
    for name, instruction in sorted(TABLE.items()):
        overloads = sorted(instruction.overloads, key=lambda overload: overload.family)
        mark = "@overload\n" * (len(overloads) > 1)
        body += [mark + _declaration(name, overload, documented=not is_old(name)) for overload in overloads]
    used = set(re.findall(r"\w+", " ".join(body)))
    hidden = sorted(
        name for name in vars(enums) if name in used and name not in classes and name[0].isupper()
    )
    head = [
        f'"""{Reg.__doc__} Written by docs/generate.py."""\n',
        "# ruff: noqa\n# fmt: off",
        "from typing import Any, overload\nfrom numpy.typing import DTypeLike",
        f"from vreg.enums import {', '.join(hidden)}\nfrom vreg.emit.pointer import Pointer",
        *(f"from {cls.__module__} import {name} as {name}" for name, cls in classes.items()),
    ]
    return "\n".join([*head, "", *body]) + "\n"


def calls_page() -> str:
    sections: dict[str, list[str]] = defaultdict(list)
    for (namespace, name), entry in sorted(CALLS.items()):
        for each in entry.overloads if namespace != HIDDEN else ():
            title = (sys.modules[each.define.__module__].__doc__ or "").splitlines()[0]
            prefix = repr(entry).rpartition(".")[0]
            text = " ".join((inspect.getdoc(each.define) or "").split())
            text = text if each.family == name else f"Another name of `{each.family}`."
            signature = f"{prefix}{'.' * bool(prefix)}{each.spelled(name)}"
            sections[title].append(f"- `{signature}` {text}".rstrip())
    lines = [CALLS_INTRODUCTION]
    for title, entries in sorted(sections.items()):
        heading, _, rest = re.sub(r"[.:] ", "\n", title, count=1).partition("\n")
        lines += [
            f"## {heading.rstrip('.')}\n",
            *[f"{rest[:1].upper()}{rest[1:]}\n"] * bool(rest),
            *entries,
            "",
        ]
    return "\n".join(lines)


def calls_stub() -> str:
    names = {name: getattr(calls, name) for name in sorted(calls.__all__)}
    entries = {name: each for name, each in names.items() if not isinstance(each, type)}
    body = [
        f"{name} = {each.__name__}"
        for name, each in names.items()
        if name not in entries and name != each.__name__
    ]
    classes = {each for each in names.values() if isinstance(each, type)}
    for name, entry in entries.items():
        mark = "@overload\n" * (len(entry.overloads) > 1)
        body += [mark + _declaration(name, each, documented=False) for each in entry.overloads]
    head = [
        f'"""{calls.__doc__} Written by docs/generate.py."""\n',
        "# ruff: noqa\n# fmt: off\n# mypy: disable-error-code=overload-cannot-match",
        "from typing import Any, overload\nfrom numpy.typing import DTypeLike",
        "from vreg.emit.pointer import Pointer\nfrom vreg.emit.registers import MaskReg, RegTensor",
        *sorted(f"from {cls.__module__} import {cls.__name__} as {cls.__name__}" for cls in classes),
    ]
    return "\n".join([*head, "", *body]) + "\n"


FILES = {
    ROOT / "docs" / "instructions.md": page,
    ROOT / "docs" / "calls.md": calls_page,
    ROOT / "vreg" / "Reg.pyi": stub,
    ROOT / "vreg" / "calls.pyi": calls_stub,
}

if __name__ == "__main__":
    for path, make in FILES.items():
        path.write_text(make(), encoding="utf-8")
