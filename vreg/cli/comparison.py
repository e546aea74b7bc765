"""`vreg run --against`: a profile beside one that `--profile --json` saved, line by line.

Edits move lines, so two are the same if they have the same function and text. Among such lines, the first
goes with the first. A line that was edited shows as one that went and one that came.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

SHOWN = 20
MOST_CYCLES = 2**63


class Item(NamedTuple):
    """A function or a line. Where it has no `source`, it is a function."""

    file: str
    function: str
    source: str | None
    lineno: int
    called_from: str
    cycles: int


class Saved(NamedTuple):
    cycles: int
    functions: list[Item]
    lines: list[Item]


class Change(NamedTuple):
    """`before` or `after` is None where that run has no such item. `place` is the later one's."""

    before: int | None
    after: int | None
    place: str
    text: str

    @property
    def difference(self) -> int:
        return (self.after or 0) - (self.before or 0)


class Comparison(NamedTuple):
    """The functions and lines are in the order of how much they changed."""

    total: Change
    functions: list[Change]
    lines: list[Change]

    def as_dict(self) -> dict[str, object]:
        return {
            "before": self.total.before,
            "after": self.total.after,
            "functions": [each._asdict() for each in self.functions],
            "lines": [each._asdict() for each in self.lines],
        }


def _whole(value: object) -> int:
    if type(value) is not int or not 0 <= value < MOST_CYCLES:
        raise ValueError(f"{value!r:.40} is not a count")
    return value


def _items(profile: Mapping[str, Any]) -> Saved:
    functions = [
        Item(PurePath(each["filename"]).name, str(each["name"]), None, 0, "", _whole(each["cycles"]))
        for each in profile["functions"]
    ]
    lines = [
        Item(
            PurePath(each["filename"]).name,
            str(each["function"]),
            str(each["source"]),
            _whole(each["lineno"]),
            PurePath(each["called_from"]).name,
            _whole(each["cycles"]),
        )
        for each in profile["lines"]
    ]
    return Saved(_whole(profile["cycles"]), functions, lines)


def read(text: str) -> tuple[Path, Saved]:
    path = Path(text).expanduser()
    try:
        return path, _items(json.loads(path.read_bytes())["profile"])
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not the output of `vreg run --profile --json`: {cause}") from error


def _keyed(items: list[Item]) -> dict[object, Item]:
    def position(item: Item) -> tuple[int, str, int, str]:
        caller, _, lineno = item.called_from.rpartition(":")
        return item.lineno, caller, len(lineno), lineno

    seen: Counter[object] = Counter()
    keyed: dict[object, Item] = {}
    for item in sorted(items, key=position):
        seen[likeness := (item.file, item.function, item.source)] += 1
        keyed[likeness, seen[likeness]] = item
    return keyed


def _changes(before: list[Item], after: list[Item]) -> list[Change]:
    from vreg.timing.report import place_of

    old, new = _keyed(before), _keyed(after)
    changes = []
    for key, item in (old | new).items():
        was, now = (run[key].cycles if key in run else None for run in (old, new))
        place = item.file if item.source is None else place_of(item.file, item.lineno, item.called_from)
        changes.append(Change(was, now, place, item.source or item.function))
    return sorted(changes, key=lambda each: -abs(each.difference))


def compare(saved: Saved, profile: Mapping[str, object]) -> Comparison:
    now = _items(profile)
    total = Change(saved.cycles, now.cycles, "", "")
    return Comparison(total, _changes(saved.functions, now.functions), _changes(saved.lines, now.lines))


def render(comparison: Comparison) -> str:
    total = comparison.total
    share = f", {total.difference / total.before:+.1%}" if total.before else ""
    head = f"against the saved run: {total.before:,} -> {total.after:,} cycles ({total.difference:+,}{share})"
    tables = _table(comparison.functions, "file", "function"), _table(comparison.lines, "line", "source")
    return "\n\n".join([head, *filter(None, tables)]) + ("" if any(tables) else "; no line has changed")


def _table(changes: list[Change], place: str, text: str) -> str:
    from vreg.timing.report import aligned, shortened

    changed = [each for each in changes if each.difference]
    rows = [["change", "before", "after", place, text]]
    for each in changed[:SHOWN]:
        cycles = ["-" if value is None else f"{value:,}" for value in (each.before, each.after)]
        rows.append([f"{each.difference:+,}", *cycles, each.place, shortened(each.text)])
    rest = changed[SHOWN:]
    more = [f"{sum(each.difference for each in rest):+,} in {len(rest)} more"] if rest else []
    return "\n".join(aligned(rows) + more)
