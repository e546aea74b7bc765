"""A profile as text: the total and its limit first, then the pipes, the lines and the assumptions."""

from pathlib import PurePath

from vreg.timing.parameters import PARAMETERS
from vreg.timing.summary import LineCost, Summary

SHOWN_LINES = 12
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
    for number, (name, value) in enumerate(summary.assumed.items()):
        facts.append(("" if number else "assumed", f"{name} = {value:g}: {PARAMETERS[name].meaning}"))
    return "\n".join(
        [total, *(f"{label:9}{text}" for label, text in facts), "", *_table(summary.lines)]
    ).rstrip()


def _some(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)[1:-1]


def _table(lines: list[LineCost]) -> list[str]:
    if not lines:
        return []
    whole = max(sum(line.cycles for line in lines), 1)
    rows = [("share", "cycles", "count", "lanes", "bursts", "bytes", "line", "source")]
    for line in lines[:SHOWN_LINES]:
        place = f"{PurePath(line.filename).name}:{line.lineno}"
        place += f" < {PurePath(line.called_from).name}" if line.called_from else ""
        rows.append(
            (
                f"{line.cycles / whole:.1%}",
                f"{line.cycles:,}",
                f"{line.count:,}",
                "" if line.lane_use is None else f"{line.lane_use:.0%}",
                f"{line.bursts:,}" if line.bursts else "",
                f"{line.bytes:,}" if line.bytes else "",
                _printable(place),
                _printable(
                    line.source[: SOURCE_WIDTH - 3] + "..."
                    if len(line.source) > SOURCE_WIDTH
                    else line.source
                ),
            )
        )
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    sides = [">"] * (len(columns) - 2) + ["<", "<"]
    text = [
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)
        ).rstrip()
        for row in zip(*columns, strict=True)
    ]
    if rest := lines[SHOWN_LINES:]:
        share = sum(line.cycles for line in rest) / whole
        text.append(f"{share:>{widths[0]}.1%}  in {len(rest)} more")
    return text
