"""A folder's test sheets, read into cases."""

import functools
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from vreg.folders.cases import FolderCase, Limits, Operand, Spec, is_shape, members
from vreg.host import BadCase
from vreg.host.names import dtype_name
from vreg.sweep import sheet
from vreg.sweep.literals import parse_dtype
from vreg.sweep.sheet import BadRow, Disabled, NotRun, RowReader, Uncovered, is_list, nth

OTHER_KINDS = ("aclnn", "geir", "e2e", "onnx")  # of TTK's sheets, which test more than a kernel
SHORT_NAMES = {
    "fp16": "float16",
    "fp32": "float32",
    "fp64": "float64",
    "c32": "complex32",
    "c64": "complex64",
}
SHORT_NAMES |= {"float8_e8m0fnu": "float8_e8m0", "float4_e2m1fn": "float4_e2m1"}


class Unrun(NamedTuple):
    """A row, or a whole sheet, that gives no case."""

    name: str
    reason: NotRun


def sheets_of(folder: Path) -> list[Path]:
    """The kernel sheets under tests/, but for those of unit tests and of other chips."""

    def belongs(path: Path) -> bool:
        folders = path.relative_to(folder).parts[1:-1]
        if any(each == "ut" or (each.startswith("arch") and each != "arch35") for each in folders):
            return False
        if path.name.startswith("ttk_"):
            return path.name.split("_")[1] not in OTHER_KINDS
        with path.open("rb") as file:
            return sheet.is_sheet(file.read(2**16).decode("utf-8-sig", "replace"))

    return [
        path for path in sorted(folder.glob("tests/**/*.[cC][sS][vV]")) if path.is_file() and belongs(path)
    ]


def rows_of(path: Path) -> list[FolderCase | Unrun]:
    try:
        readers = sheet.read_rows(path, _Reader)
    except sheet.NoCases:
        return [Unrun(path.name, Disabled("the sheet has no rows"))]
    except ValueError as error:
        return [Unrun(path.name, BadRow(str(error)))]
    rows: list[FolderCase | Unrun] = []
    for reader in readers:
        try:
            rows.append(reader.folder_case(str(path)))
        except NotRun as reason:
            named = BadRow(f"{path}, {reason}") if isinstance(reason, BadRow) else reason
            rows.append(Unrun(reader.name, named))
    return rows


def all_rows(folder: Path, sheets: Sequence[Path] = ()) -> list[FolderCase | Unrun]:
    return [row for path in sheets or sheets_of(folder) for row in rows_of(path)]


def some_rows(rows: Sequence[FolderCase | Unrun], count: int, limits: Limits) -> list[FolderCase | Unrun]:
    """`count` rows that can run, evenly spread, and every row that cannot be read."""
    fitting = [row for row in rows if isinstance(row, FolderCase) and limits.admit(row)]
    unread = [row for row in rows if isinstance(row, Unrun) and isinstance(row.reason, BadRow)]
    count = min(count, len(fitting) or len(rows))
    return [*(fitting[i * len(fitting) // count] for i in range(count) if fitting), *unread] or [
        *rows[:count]
    ]


@functools.cache
def sheet_dtype(name: str) -> str:
    """A dtype by the name that host code knows. Raises ValueError if vreg cannot hold it."""
    parse_dtype(name)
    word = name.strip().lower()
    try:
        return dtype_name(SHORT_NAMES.get(word, word))
    except BadCase:
        return dtype_name(parse_dtype(name).name)


def _shapes(value: Any) -> tuple[Any, ...]:
    if not is_list(value):
        raise ValueError(f"expected shapes such as ((4, 8), (8,)), not {value!r}")
    if value and all(isinstance(item, int) for item in value):  # ((4, 8)), with no comma after it
        value = (value,)
    for item in value:
        if not (item is None or is_shape(item) or (is_list(item) and all(map(is_shape, item)))):
            raise ValueError(f"{item!r} is not a shape of whole, non-negative numbers")
    return tuple(value)


def _origins(value: Any) -> tuple[Any, ...]:
    """A word or a negative length leaves the original shapes open, and the shapes themselves then serve."""
    if isinstance(value, str) or any(isinstance(n, int) and n < 0 for n in sheet.leaves(value)):
        return ()
    return _shapes(value)


def _names(value: Any) -> Any:
    sheet.words(value)
    return value if is_list(value) else (value,)


def _ranges(value: Any) -> Any:
    sheet.number_groups(value)
    return value if any(map(is_list, value)) else (value,)


def _indices(value: Any) -> tuple[int | None, ...]:
    items = value if is_list(value) else (value,)
    if not all(each is None or (type(each) is int and each >= 0) for each in items):
        raise ValueError(f"expected indices such as (0, 1), not {value!r}")
    return tuple(items)


def _by_parameter(
    sources: tuple[int | None, ...], inputs: Sequence[Operand], outputs: Sequence[Operand]
) -> tuple[int | None, ...]:
    """The input that each output is in place of. A sheet may count each tensor of a list, on both sides."""
    counts = [len(members(each)) or 1 for each in outputs]
    if not len(outputs) < len(sources) == sum(counts):
        return sources
    owners = [i for i, each in enumerate(inputs) for _ in range(len(members(each)) or 1)]
    firsts = [sources[start] for start in itertools.accumulate(counts[:-1], initial=0)]
    return tuple(x if x is None or x >= len(owners) else owners[x] for x in firsts)


def _spread(items: Sequence[Any], counts: Sequence[int], is_one: Callable[[Any], bool]) -> list[Any]:
    """A cell's item for each tensor. It lists them by parameter, or else by tensor; the last one repeats."""
    if not items:
        return [None] * sum(counts)
    if len(items) != len(counts) and all(map(is_one, items)):
        return [nth(items, i) for i in range(sum(counts))]
    groups = [[item] if is_one(item := nth(items, i)) else item or [None] for i in range(len(counts))]
    return [nth(group, k) for group, count in zip(groups, counts, strict=True) for k in range(count)]


def _is_word(item: Any) -> bool:
    return not is_list(item)


def _is_flat(item: Any) -> bool:
    return not is_list(item) or not any(map(is_list, item))


class _Reader(RowReader):
    def folder_case(self, path: str) -> FolderCase:
        self.check_row()
        self.check_drawn()
        attrs: dict[str, Any] = {}
        for column in ("attributes", "other_compilation_params", "other_runtime_params"):
            attrs |= self.read(column, sheet.attributes, {})
        inputs = self.operands("input", self.read("input_shapes", _shapes))
        # In place of shapes, a word such as ELEWISE may name the rule that gives them.
        shapes = self.read("output_shapes", lambda x: () if isinstance(x, str) else _shapes(x), ())
        if shapes:
            outputs = self.operands("output", shapes)
        else:
            dtypes = self.read("output_dtypes", _names, ())
            outputs = [Spec(None, self.dtype("output", next(iter(sheet.words(x)), None))) for x in dtypes]
        if "dyn_input_dtypes" in self.cells:
            inputs = self.with_constants(inputs)
        in_place = _by_parameter(self.read("output_inplace_indexes", _indices, ()), inputs, outputs)
        details = self.cells["op_name"], self.tolerances(), in_place, path, self.line
        return FolderCase(self.name, tuple(inputs), tuple(outputs), attrs, *details)

    def dtype(self, side: str, name: str | None) -> str:
        try:
            return sheet_dtype(name) if name else ""
        except ValueError as error:
            raise Uncovered(str(self.bad(f"{side}_dtypes", str(error)))) from None

    def operands(self, side: str, shapes: tuple[Any, ...]) -> list[Operand]:
        groups = [[each] if each is None or is_shape(each) else each for each in shapes]
        counts = list(map(len, groups))
        names = self.read(f"{side}_dtypes", _names, ())
        if len(names) > max(sum(counts), 1):
            raise self.bad(f"{side}_dtypes", f"{len(names)} dtypes for {sum(counts)} shapes")
        origins = self.read(f"{side}_ori_shapes", _origins, ())
        cells = zip(
            (shape for group in groups for shape in group),
            _spread(names, counts, _is_word),
            _spread(self.read(f"{side}_formats", _names, ()), counts, _is_word),
            _spread(origins if len(origins) == len(shapes) else (), counts, _is_flat),
            _spread(self.read(f"{side}_ori_formats", _names, ()), counts, _is_word),
            _spread(self.read(f"{side}_data_ranges", _ranges, ()), counts, _is_flat),
            strict=True,
        )
        specs = iter([self.spec(side, *each) for each in cells])
        return [
            next(specs) if each is None or is_shape(each) else tuple(next(specs) for _ in each)  # type: ignore[misc]
            for each in shapes
        ]

    def spec(
        self, side: str, shape: Any, dtype: Any, layout: Any, origin: Any, origin_layout: Any, limits: Any
    ) -> Spec | None:
        if shape is None:
            return None
        if is_list(dtype) or is_list(layout) or is_list(origin_layout):
            raise self.bad(f"{side}_dtypes", "the dtypes or formats are nested deeper than the shapes")
        origin = None if origin is None or list(origin) == list(shape) else tuple(origin)
        limits = () if limits is None else sheet.number_groups([limits])[0]
        return Spec(tuple(shape), self.dtype(side, dtype), layout or "ND", origin, origin_layout, limits)

    def with_constants(self, inputs: list[Operand]) -> list[Operand]:
        """The older columns list the tensors in one row, and leave out those that attributes give."""
        dtypes = self.read("dyn_input_dtypes", sheet.words, ())
        for index in sorted(x for x in self.read("const_input_indexes", _indices, ()) if x is not None):
            if len(inputs) < len(dtypes):
                inputs.insert(index, Spec(None, self.dtype("input", nth(dtypes, index))))
        for index, count in enumerate(self.read("stc_input_as_list_distribution", _indices, ())):
            if count and index < len(inputs):
                listed = inputs[index : index + count]
                inputs[index : index + count] = [tuple(x for x in listed if isinstance(x, Spec))]
        return inputs
