"""A profile as text: the total and its limit first, then the assumptions, the functions and the lines."""

from collections.abc import Sequence
from pathlib import PurePath

from vreg.timing.parameters import parameters
from vreg.timing.summary import FunctionCost, LineCost, Summary

SHOWN_LINES = 12
SHOWN_FUNCTIONS = 8
SOURCE_WIDTH = 44


def render(summary: Summary) -> str:
    if not summary.launches:
        return "Nothing was profiled: no kernel or vector function finished."
    total = (
        f"{summary.cycles:,} modelled cycles, {summary.microseconds:,.3f} us "
        f"({_some(summary.launches, 'launch', 'launches')}, {_some(summary.cores, 'core', 'cores')})"
    )
    facts = [("limit", summary.limit), ("busy", "  ".join(f"{p} {x:.0%}" for p, x in summary.busy.items()))]
    if summary.vector_time:
        lanes = "" if summary.lane_use is None else f", {summary.lane_use:.0%} of masked lanes active"
        facts.append(("vector", _some(summary.instructions, "instruction", "instructions") + lanes))
        whole = sum(summary.vector_time.values())
        for cause, cycles in sorted(summary.vector_time.items(), key=lambda item: -item[1]):
            facts.append(("", f"{cycles / whole:4.0%} of its time: {cause}"))
    if summary.bursts:
        short = f" ({summary.short_bursts:,} under 128 bytes)" if summary.short_bursts else ""
        moved = f"{summary.bytes_read:,} bytes from GM and {summary.bytes_written:,} to it"
        facts.append(("copies", f"{moved}, in {_some(summary.bursts, 'burst', 'bursts')}{short}"))
    if summary.sectors or summary.conflicts:
        conflicts = f"{_some(summary.conflicts, 'extra pass', 'extra passes')} through the UB's banks"
        facts.append(("warps", f"{_some(summary.sectors, 'sector', 'sectors')} of GM, and {conflicts}"))
    if summary.operations:
        facts.append(("scalar", _some(summary.operations, "operation", "operations")))
    known = parameters()
    for number, (name, value) in enumerate(summary.assumed.items()):
        which = f" ({', '.join(summary.unlisted)})" if name == "unlisted_latency" else ""
        facts.append(("" if number else "assumed", f"{name} = {value:g}: {known[name].meaning}{which}"))
    head = [total, *(f"{label:9}{text}" for label, text in facts)]
    return "\n\n".join("\n".join(part) for part in (head, _functions(summary), _lines(summary)) if part)


def _some(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)[1:-1]


def shortened(source: str) -> str:
    return source[: SOURCE_WIDTH - 3] + "..." if len(source) > SOURCE_WIDTH else source


def place_of(filename: str, lineno: int, called_from: str) -> str:
    return f"{PurePath(filename).name}:{lineno}" + (f" < {PurePath(called_from).name}" if called_from else "")


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A table whose first row names the columns, and whose last two hold text. Empty columns are left out."""
    sides = [">"] * (len(rows[0]) - 2) + ["<", "<"]
    columns = []
    for side, column in zip(sides, zip(*rows, strict=True), strict=True):
        cells = list(map(_printable, column))
        width = max(map(len, cells))
        if any(cells[1:]):
            columns.append([f"{cell:{side}{width}}" for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _numbers(*numbers: int) -> list[str]:
    return [f"{number:,}" if number else "" for number in numbers]


def _shares(costs: Sequence[LineCost | FunctionCost], shown: int, rows: list[list[str]]) -> list[str]:
    """The table of `rows`, each after its share and cycles, and the share of those not shown."""
    whole = max(sum(each.cycles for each in costs), 1)
    starts = [["share", "cycles"], *([f"{each.cycles / whole:.1%}", f"{each.cycles:,}"] for each in costs)]
    text = aligned([start + row for start, row in zip(starts[: shown + 1], rows, strict=False)])
    if rest := costs[shown:]:
        text.append(f"{sum(each.cycles for each in rest) / whole:>5.1%}  in {len(rest)} more")
    return text


def _functions(summary: Summary) -> list[str]:
    rows = [["instructions", "scalar", "bytes", "function", "file"]]
    for each in summary.functions:
        counts = _numbers(each.instructions, each.operations, each.bytes)
        rows.append([*counts, each.name, PurePath(each.filename).name])
    return _shares(summary.functions, SHOWN_FUNCTIONS, rows)


def _lines(summary: Summary) -> list[str]:
    rows = [["count", "lanes", "scalar", "bursts", "bytes", "sectors", "conflicts", "line", "source"]]
    for line in summary.lines:
        lanes = "" if line.lane_use is None else f"{line.lane_use:.0%}"
        counts = [*_numbers(line.count), lanes, *_numbers(line.operations, line.bursts, line.bytes)]
        counts += _numbers(line.sectors, line.conflicts)
        rows.append([*counts, place_of(line.filename, line.lineno, line.called_from), shortened(line.source)])
    return _shares(summary.lines, SHOWN_LINES, rows)
