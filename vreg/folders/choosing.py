"""The one case of a folder that `vreg run` is asked for."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vreg import host
from vreg.folders import elements
from vreg.folders.cases import FolderCase, Limits, blank_case, flat, mapped, varied
from vreg.folders.mutation import check_attributes
from vreg.folders.rows import Unrun, all_rows, rows_of
from vreg.operators import Shape


def find_row(folder: Path, name: str | None, limits: Limits) -> FolderCase | None:
    """By its name, or as SHEET:LINE with a path from the folder. By default, the first that fits."""
    place = re.fullmatch(r"(.+):(\d+)", name or "")
    if place and (folder / place[1]).is_file():
        rows = [row for row in rows_of(folder / place[1]) if getattr(row, "line", 0) == int(place[2])]
    else:
        rows = [row for row in all_rows(folder) if name in (None, row.name)]
    if name is None:
        cases = [row for row in rows if isinstance(row, FolderCase)]
        return next(filter(limits.admit, cases), next(iter(cases), None))
    if not rows:
        raise ValueError(f"no sheet of {folder.name} has a row {name!r} that can run")
    if isinstance(rows[0], Unrun):
        raise ValueError(f"the row {name} cannot run: {rows[0].reason}")
    return rows[0]


def chosen_case(
    definition: host.Definition,
    row: FolderCase | None,
    shape: Shape | None,
    dtype: str | None,
    shapes: Sequence[Any] | None,
    dtypes: Sequence[str | None] | None,
    attrs: Mapping[str, Any],
    files: Mapping[str, np.ndarray],
) -> FolderCase:
    """`shape` and `dtype` are the first input's, and the others follow. Its file, if any, gives both."""
    base, names = row or blank_case(definition), [each.name for each in definition.inputs]
    check_attributes(definition, attrs, [base])
    if unknown := files.keys() - {each.name for each in definition.inputs if each.kind != "dynamic"}:
        raise ValueError(f"--input: {min(unknown)!r} is not one tensor among the inputs {', '.join(names)}")
    if (shape is not None and shapes is not None) or (dtype and dtypes):
        raise ValueError("give --shape or --shapes, and --dtype or --dtypes, but not both")
    if names and names[0] in files:
        first = files[names[0]]
        if shape not in (None, first.shape) or dtype not in (None, elements.sheet_name(first.dtype)):
            raise ValueError(
                f"the file of {names[0]} holds {first.dtype}{list(first.shape)}, not what the options say"
            )
        shape, dtype = first.shape, None if first.dtype.type is np.void else elements.sheet_name(first.dtype)
    absent = [None] * (len(names) - len(base.inputs))
    if shapes is None:
        shapes = base.shapes if shape is None else _following(base, shape)
    if files:
        shapes = [
            files[name].shape if name in files else x
            for name, x in zip(names, [*shapes, *absent], strict=False)
        ]
    case = varied(definition, base, shapes)
    if dtypes is None:
        dtypes = case.dtypes if dtype in (None, *case.dtypes[:1]) else _starting_with(definition, dtype, case)
    typed = {name: elements.sheet_name(x.dtype) for name, x in files.items() if x.dtype.type is not np.void}
    dtypes = [typed.get(names[i], each) if i < len(names) else each for i, each in enumerate(dtypes)]
    return varied(definition, base, shapes, dtypes, attrs)


def _following(base: FolderCase, shape: Shape) -> list[Any]:
    """An input that ends as the first one does, or has its lengths, keeps doing so."""
    old = next((spec.shape or () for spec in flat(base.inputs)), ())
    lengths = {a: b for a, b in zip(reversed(old), reversed(shape), strict=False) if a != 1}

    def follow(other: Shape | None) -> Shape | None:
        return shape if other == old else other and tuple(lengths.get(n, n) for n in other)

    return [mapped(lambda spec: follow(spec.shape), each) for each in base.inputs]


def _starting_with(definition: host.Definition, dtype: str | None, case: FolderCase) -> list[str | None]:
    fitting = [each.dtypes for each in definition.combinations if each.dtypes[0] == dtype]
    if not fitting:
        known = ", ".join(dict.fromkeys(each.dtypes[0] for each in definition.combinations))
        raise ValueError(f"the first input of {definition.name} takes {known}, not {dtype}")
    wanted = [dtype if each == case.dtypes[0] else each for each in case.dtypes]
    best = max(fitting, key=lambda each: sum(a == b for a, b in zip(each, wanted, strict=False)))
    return [None if old is None else new for old, new in zip(case.dtypes, best, strict=False)]
