"""Reading a test sheet in the format of the vendor's test kit (TTK)."""

import csv
import functools
import io
import re
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from vreg.operators import Row, Tensor, Tolerance
from vreg.sweep.literals import parse_dtype, parse_literal

REQUIRED = ("op_name", "input_shapes", "input_dtypes")
# The columns of older sheets, by the names that they have now.
RENAMED = {
    "stc_inputs": "input_shapes",
    "stc_outputs": "output_shapes",
    "stc_ori_inputs": "input_ori_shapes",
    "stc_ori_outputs": "output_ori_shapes",
    **{f"stc_input_{name}": f"input_{name}" for name in ("dtypes", "formats", "ori_formats")},
}
DELIMITERS = ",;\t"
HEADER_LINES = 50  # the header is among the first so many lines
THIS_CHIP = {"ascend950", "ascend910_95"}
DEFAULT_ATOL = 1e-8
SWITCH = {
    **dict.fromkeys(("", "1", "1.0", "true", "yes"), True),
    **dict.fromkeys(("0", "0.0", "false", "no"), False),
}


R = TypeVar("R", bound="RowReader")


class SheetCase(NamedTuple):
    """A row that can be run."""

    name: str
    op_name: str
    row: Row
    tolerances: tuple[Tolerance, ...]


class NotRun(Exception):
    """Why a row is not run."""


class BadRow(NotRun):
    """The row cannot be read."""


class Disabled(NotRun):
    """The sheet switches the row off."""


class Uncovered(NotRun):
    """The row is valid, but asks for something that no operator here takes."""


class NoCases(ValueError):
    """The sheet has only a header."""


def read_sheet(path: str | PathLike[str]) -> list[SheetCase | tuple[str, NotRun]]:
    """Each row as a case, or as its name and the reason not to run it.

    Raises ValueError if the file as a whole is not a sheet.
    """
    rows: list[SheetCase | tuple[str, NotRun]] = []
    for reader in read_rows(path, RowReader):
        try:
            rows.append(reader.case())
        except NotRun as reason:
            rows.append((reader.name, reason))
    return rows


def is_sheet(text: str) -> bool:
    """Whether a file that begins so has the header of a sheet."""
    lines = text.splitlines()[:HEADER_LINES]
    return any({*_column_names(_split(line, each))} >= {*REQUIRED} for line in lines for each in DELIMITERS)


def read_rows(path: str | PathLike[str], reader: type[R]) -> list[R]:
    """A reader for each row. Raises ValueError if the file as a whole is not a sheet."""
    try:
        lines = io.StringIO(Path(path).read_text("utf-8-sig")).readlines()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line}, is not UTF-8 text; save the sheet as CSV UTF-8") from error
    start, delimiter, header = _find_header(path, lines)
    rows = [
        reader(line, header, cells)
        for line, cells in _records(lines, start + 1, delimiter, len(header))
        if cells is None or (any(cells) and not _is_header(cells, header))
    ]
    if not rows:
        raise NoCases(f"{path} has a header but no cases")
    return rows


def _is_header(cells: list[str], header: list[str]) -> bool:
    return _column_names(cells[:1]) == header[:1] and _column_names(cells) == header


def _column_names(cells: list[str]) -> list[str]:
    names = ["_".join(cell.lower().replace("-", " ").split()) for cell in cells]
    return [name if RENAMED.get(name) in names else RENAMED.get(name, name) for name in names]


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []


def _find_header(path: str | PathLike[str], lines: list[str]) -> tuple[int, str, list[str]]:
    """The line, and the delimiter, that give the most required columns."""
    candidates = [
        (number, delimiter, _column_names(_split(line, delimiter)))
        for number, line in enumerate(lines[:HEADER_LINES])
        for delimiter in DELIMITERS
    ]
    start, delimiter, header = max(candidates, key=lambda c: len({*c[2]} & {*REQUIRED}), default=(0, ",", []))
    if missing := [name for name in REQUIRED if name not in header]:
        raise ValueError(
            f"{path} is not a TTK kernel sheet: no header row, split by commas, semicolons or tabs, "
            f"has the column {' or '.join(missing)}"
        )
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"{path}, line {start + 1}: the column {repeated[0]} appears twice")
    return start, delimiter, header


def _records(lines: list[str], at: int, delimiter: str, width: int) -> Iterator[tuple[int, list[str] | None]]:
    """Each record's line number and cells, or None where its quotes are broken.

    A reader is started for each record, so that a quote left open costs one row and not those after it.
    """
    while at < len(lines):
        rest = (lines[i] for i in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells, used, whole = next(reader), reader.line_num, True
        except csv.Error:  # which a space after a closing quote is too
            cells, used = _split(lines[at], delimiter), 1
            whole = len(cells) == width and lines[at].count('"') % 2 == 0
        yield at + 1, [cell.strip() for cell in cells] if whole else None
        at += used


# Most cells of a long sheet repeat. Readers share the values, and must not change them.
_parsed = functools.lru_cache(maxsize=4096)(parse_literal)


class RowReader:
    def __init__(self, line: int, header: list[str], cells: list[str] | None) -> None:
        self.line = line
        self.cells = dict(zip(header, cells or (), strict=False))
        self.name = self.cells.get("testcase_name") or f"line {line}"
        self.broken_quotes = cells is None
        self.surplus = len(cells) - len(header) if cells and any(cells[len(header) :]) else 0

    def read(self, column: str, convert: Callable[[Any], Any], default: Any = None) -> Any:
        text = self.cells.get(column, "")
        try:
            if not text and default is None:
                raise ValueError("the cell is empty")
            value = _parsed(text) if text else None
            return default if value is None and default is not None else convert(value)
        except ValueError as error:
            raise self.bad(column, str(error)) from None

    def bad(self, column: str, problem: str) -> BadRow:
        return BadRow(f"line {self.line}, column {column}: {problem}")

    def check_row(self) -> None:
        if self.broken_quotes:
            raise BadRow(f"line {self.line}: a quoted cell is not closed, or is too long")
        if self.surplus:
            problem = f"{self.surplus} more cells than the header; quote each cell that holds a comma"
            raise BadRow(f"line {self.line}: {problem}")
        self.check_enabled()
        if not self.cells.get("op_name"):
            raise self.bad("op_name", "the cell is empty")

    def check_drawn(self) -> None:
        if self.cells.get("manual_input_binaries", "").strip("()[]{}, ") not in ("", "None"):
            raise Uncovered("its inputs come from manual_input_binaries; use vreg run --input")

    def case(self) -> SheetCase:
        self.check_row()
        ranges = self.read("input_data_ranges", number_groups, ((None, None),))
        inputs = self.tensors("input", self.read("input_shapes", _shapes), ranges)
        # In place of shapes, a word such as ELEWISE may name the rule that gives them.
        shapes = self.read("output_shapes", lambda x: () if isinstance(x, str) else _shapes(x), ())
        row = Row(inputs, self.tensors("output", shapes, ((),)), self.read("attributes", attributes, {}))
        case = SheetCase(self.name, self.cells["op_name"], row, self.tolerances())
        for layout in self.read("input_formats", words, ()):
            if re.search("FRACTAL|C0", layout or "", re.IGNORECASE):
                raise Uncovered(f"the format {layout} is not a plain array")
        self.check_drawn()
        return case

    def check_enabled(self) -> None:
        switch = self.cells.get("is_enabled", "")
        if switch.lower() not in SWITCH:
            raise self.bad("is_enabled", f"{switch!r} is neither true nor false")
        if not SWITCH[switch.lower()]:
            raise Disabled("is_enabled is false")
        chips = set(re.findall(r"-?ascend\w+", self.cells.get("soc_series", "").lower()))
        wanted = {chip for chip in chips if not chip.startswith("-")}
        if (wanted and not wanted & THIS_CHIP) or any(f"-{name}" in chips for name in THIS_CHIP):
            raise Disabled("soc_series leaves out the Ascend 950")

    def tensors(
        self, side: str, shapes: tuple[Any, ...], ranges: tuple[Any, ...]
    ) -> tuple[Tensor | None, ...]:
        """One dtype serves all tensors, and the last range serves those after it."""
        column = f"{side}_dtypes"
        names = self.read(column, words) if shapes else ()
        if len(names) not in (1, len(shapes)):
            raise self.bad(column, f"{len(names)} dtypes for {len(shapes)} shapes")
        tensors: list[Tensor | None] = []
        for i, shape in enumerate(shapes):
            name, limits = nth(names, i), nth(ranges, i)
            if shape is None:
                tensors.append(None)
                continue
            if name is None:
                raise self.bad(column, f"tensor {i} has a shape but no dtype")
            try:
                dtype = parse_dtype(name)
            except ValueError as error:
                raise Uncovered(str(self.bad(column, str(error)))) from None
            low, high = (*limits, *limits, None, None)[:2]
            special = [x for x in limits[2:] if x is not None]
            tensors.append(Tensor(shape, dtype, low, high, special, like_ttk=True))
        return tuple(tensors)

    def tolerances(self) -> tuple[Tolerance, ...]:
        if re.fullmatch(r"\d+,\d+(e[-+]?\d+)?", self.cells.get("absolute_precision", ""), re.IGNORECASE):
            self.cells["absolute_precision"] = self.cells["absolute_precision"].replace(",", ".")
        atols = self.read("absolute_precision", _absolute, (DEFAULT_ATOL,))
        pairs = self.read("precision_tolerances", _relative, ())
        return tuple(
            Tolerance(nth(pairs, i)[0], nth(atols, i), 0, nth(pairs, i)[1])
            for i in range(max(len(pairs), len(atols)) if pairs else 0)
        )


def nth(items: Sequence[Any], i: int) -> Any:
    return items[min(i, len(items) - 1)]


def is_list(value: Any) -> bool:
    return isinstance(value, tuple | list)


def leaves(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in leaves(item)] if is_list(value) else [value]


def _shapes(value: Any) -> tuple[Any, ...]:
    if not is_list(value):
        raise ValueError(f"expected shapes such as ((4, 8), (8,)), not {value!r}")
    if value and all(isinstance(item, int) for item in value):  # ((4, 8)), with no comma after it
        value = (value,)
    for shape in value:
        if is_list(shape) and any(map(is_list, shape)):
            raise Uncovered("it has a list of tensors")
        if shape is not None and not (is_list(shape) and all(type(n) is int and n >= 0 for n in shape)):
            raise ValueError(f"{shape!r} is not a shape of whole, non-negative numbers")
    return tuple(value)


def words(value: Any) -> tuple[str | None, ...]:
    words = leaves(value)
    if not all(word is None or isinstance(word, str) for word in words):
        raise ValueError(f"expected names, not {value!r}")
    return tuple(words)


def attributes(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict) or not all(isinstance(name, str) for name in value):
        raise ValueError(f"expected a dictionary such as {{'axis': 1}}, not {value!r}")
    return value


def number_groups(value: Any) -> tuple[tuple[Any, ...], ...]:
    """One tuple of numbers for each tensor."""
    if not is_list(value) or not all(x is None or isinstance(x, int | float) for x in leaves(value)):
        raise ValueError(f"expected pairs of numbers such as ((-1, 1),), not {value!r}")
    groups = value if any(map(is_list, value)) else (value,)
    return tuple(tuple(leaves(group)) for group in groups)


def _absolute(value: Any) -> tuple[float, ...]:
    limits = [DEFAULT_ATOL if x is None else x for x in leaves(value)] or [DEFAULT_ATOL]
    if not all(isinstance(x, int | float) and 0 <= x < 1e300 for x in limits):
        raise ValueError(f"a tolerance must be a finite number from 0 up, not {value!r}")
    return tuple(limits)


def _relative(value: Any) -> tuple[tuple[float, ...], ...]:
    """Pairs of a relative tolerance and the share of elements that may exceed it."""
    pairs = [group[:2] for group in number_groups(value) if any(x is not None for x in group)]
    if any(len(pair) < 2 for pair in pairs):
        raise ValueError(f"expected pairs such as ((0.001, 0.001),), not {value!r}")
    return tuple(map(_absolute, pairs))
