"""What it takes to compile one variant of a kernel, and to launch it on one case."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from vreg.ascendc.advanced.tilings import library_structs
from vreg.host.case import Case, Tiling, tensors
from vreg.host.definition import Combination, Definition, Recorded
from vreg.host.names import DTYPE_MACROS, kernel_type

SYSTEM_WORKSPACE = 16 << 20
TILING_ROOM = 8192
SHAPE_WORDS = 9  # 64-bit words for each computed shape: the rank, of which bit 31 is a flag, and the lengths


@dataclass(frozen=True)
class CompilePlan:
    entry: Path
    name: str  # with its template arguments
    defines: dict[str, str]
    include_dirs: tuple[Path, ...]  # enough for all that the entry includes from the trees
    prelude: str  # C++ for between kernel_operator.h and the entry file
    auto_sync: bool


@dataclass(frozen=True)
class Argument:
    """One pointer that the kernel takes."""

    role: Literal["input", "output", "shapes", "workspace", "tiling"]
    name: str
    index: int | None = None  # among the case's inputs or outputs
    absent: bool = False  # a null pointer
    is_list: bool = False
    in_place: int | None = None  # an output that has the address of the input with this index
    fill: float | None = None  # what an output holds before the launch
    size: int | None = None  # the bytes of the shapes, the workspace or the tiling


@dataclass(frozen=True)
class LaunchPlan:
    kernel: CompilePlan
    arguments: tuple[Argument, ...]
    blocks: int
    ub_bytes: int | None  # None if tiling declares none
    workspace_bytes: int  # the user's part alone, which is where the argument points
    tiling_data: bytes  # padded with zeros, as the kernel's struct may be longer than what tiling wrote
    tiling_unwritten: bytes  # as long as `tiling_data`: 1 for each byte that tiling left uninitialised
    tiling: Tiling


def type_macros(definition: Definition, combination: Combination, untyped: frozenset[int]) -> dict[str, str]:
    """`untyped` are the parameters that have no macros while they are absent."""
    names = [each.name for each in definition.inputs]
    names += [each.name + ("" if each.in_place is None else "_REF") for each in definition.outputs]
    macros = {}
    for i, (name, dtype, layout) in enumerate(
        zip(names, combination.dtypes, combination.formats, strict=True)
    ):
        if i in combination.absent & untyped:
            continue
        macros[f"DTYPE_{name.upper()}"] = kernel_type(dtype)
        macros[f"ORIG_DTYPE_{name.upper()}"] = DTYPE_MACROS[dtype]
        macros[f"FORMAT_{name.upper()}"] = f"FORMAT_{layout}"
    return macros


def combination_of(definition: Definition, case: Case) -> Combination:
    """The dtypes and formats of a completed case. Absent parameters have those of the closest combination."""
    first = [next(iter(tensors(each)), None) for each in (*case.inputs, *case.outputs)]
    closest = definition.closest([each.dtype if each else None for each in first])
    return Combination(
        tuple(each.dtype if each else other for each, other in zip(first, closest.dtypes, strict=True)),
        tuple(each.format if each else other for each, other in zip(first, closest.formats, strict=True)),
        closest.initial,
        frozenset(i for i, each in enumerate(first) if not each),
    )


def struct_prelude(operator: str, key: int, structs: Recorded) -> str:
    """The operator's registered tiling structs as C++, and the name of the one for this key."""
    own = {owner: each for owner, each in structs.items() if re.fullmatch(rf"{operator}(_\d+)?", owner)}
    printed: dict[str, str] = {}

    def declare(struct: Recorded) -> str:
        if struct["name"] in library_structs():  # kernel_operator.h has it
            return f"alignas(8) {struct['name']}"
        lines = []
        for name, (kind, count) in struct["fields"].items():
            spelling = kind if isinstance(kind, str) else declare(kind)
            lines.append(f"    {spelling} {name}{f'[{count}]' if count else ''};\n")
        printed.setdefault(struct["name"], f"struct alignas(8) {struct['name']} {{\n{''.join(lines)}}};\n")
        return str(struct["name"])

    names = {owner: declare(own[owner]) for owner in sorted(own)}
    chosen = names.get(f"{operator}_{key}", names.get(operator))
    return "".join(printed.values()) + (f"#define VREG_TILING_TYPE {chosen}\n" if chosen else "")


def launch_plan(definition: Definition, case: Case, tiling: Tiling, kernel: CompilePlan) -> LaunchPlan:
    workspace = max(0, sum(tiling.workspaces[:1]) - SYSTEM_WORKSPACE)
    padding = bytes(max(-len(tiling.data) % 8, TILING_ROOM - len(tiling.data)))
    data = tiling.data + padding
    arguments = [
        *_tensor_arguments(definition, case, tiling.atomic),
        Argument("workspace", "workspace", size=workspace),
        Argument("tiling", "tiling", size=len(data)),
    ]
    ub_bytes = tiling.local_memory or None
    return LaunchPlan(
        kernel, tuple(arguments), tiling.blocks, ub_bytes, workspace, data, tiling.unwritten + padding, tiling
    )


def _tensor_arguments(definition: Definition, case: Case, atomic: bool) -> Sequence[Argument]:
    arguments = [
        Argument("input", each.name, i, not tensors(case.inputs[i]), each.kind == "dynamic")
        for i, each in enumerate(definition.inputs)
    ]
    initial = combination_of(definition, case).initial
    for i, each in enumerate(definition.outputs):
        absent, fill = not tensors(case.outputs[i]), initial[i] if atomic else None
        arguments.append(
            Argument("output", each.name, i, absent, each.kind == "dynamic", each.in_place, fill)
        )
    if computed := sum(each.computed_shape for each in definition.outputs):
        arguments.append(Argument("shapes", "shapes", size=8 * SHAPE_WORDS * computed))
    return arguments
