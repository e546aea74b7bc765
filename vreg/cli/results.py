"""The results of `vreg test` and `vreg sweep`, as text, JSON, JUnit XML and LCOV."""

from __future__ import annotations

import textwrap
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vreg.cli import options
from vreg.cli.output import print_json, print_table, printable, say

if TYPE_CHECKING:
    from vreg.sweep import Result

NAMES_SHOWN, KEYS_SHOWN = 3, 12


def publish(
    results: list[Result], suite: str, as_json: bool, junit: Path | None, coverage: Path | None = None
) -> None:
    try:
        if as_json:
            print_json([_record(result) for result in results])
        else:
            _print_results(results)
    finally:  # a closed pipe must not cost the files
        if junit:
            _write_junit(junit, suite, results)
        if coverage:
            options.write_file(coverage, lambda file: file.write(_lcov(results)))


def exit_status(results: list[Result]) -> int:
    failed = any(result.verdict.failed for result in results)
    return 1 if failed else 2 if any(result.bad_row for result in results) else 0


def _explanation(result: Result) -> str:
    return result.reason + (f"\nTo repeat a failure like it: {result.command}" if result.command else "")


def _record(result: Result) -> dict[str, Any]:
    record: dict[str, Any] = {"case": result.case, "verdict": result.verdict, "reason": _explanation(result)}
    if result.operator is not None:
        record |= {"operator": result.operator, "key": result.reach and result.reach.key}
        record |= {"compared": result.verdict in ("pass", "mismatch") and result.is_compared}
        record |= {"caught": result.caught, "place": result.place, "seconds": round(result.seconds, 3)}
    return record


def _by_operator(results: list[Result]) -> dict[str | None, list[Result]]:
    groups: dict[str | None, list[Result]] = {}
    for result in results:
        groups.setdefault(result.operator, []).append(result)
    return groups


def _print_results(results: list[Result]) -> None:
    """Each distinct reason once, with the cases that share it; then the counts."""
    from vreg.sweep import Verdict

    groups: dict[tuple[object, ...], list[Result]] = {}
    commands: dict[tuple[object, ...], str] = {}  # the first for each reason: all rows share a build error
    for result in sorted(results, key=lambda result: result.verdict.failed):
        if result.reason:
            kind = result.operator, result.verdict
            cause = commands.setdefault((*kind, result.reason), result.command or result.reason)
            groups.setdefault((*kind, cause), []).append(result)
    for first, *others in groups.values():
        say(f"{first.operator}: {first.case}" if first.operator else first.case, first.verdict)
        say(textwrap.indent(_explanation(first), "    "))
        if others:
            names = "; ".join(result.case for result in others[:NAMES_SHOWN])
            is_one_case = first.command and all(each.command == first.command for each in others)
            listed = "" if is_one_case else f": {names}{'; ...' * (len(others) > NAMES_SHOWN)}"
            say(f"    Likewise {len(others)} more{listed}")
        say()
    if any(result.operator for result in results):
        _print_operators(_by_operator(results))
    counts = Counter(result.verdict for result in results)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)
    say(f"{len(results)} case{'s' * (len(results) > 1)}: {tally}")
    if unchecked := sum(result.verdict == "pass" and not result.is_compared for result in results):
        say(f"{unchecked} of those that pass had no golden to compare with")


def _print_operators(groups: dict[str | None, list[Result]]) -> None:
    from vreg.sweep import Verdict

    rows = []
    for operator, results in groups.items():
        counts = Counter(result.verdict for result in results)
        reaches = [result.reach for result in results if result.reach]
        reached = {each.key for each in reaches}
        unreached = sorted(frozenset().union(*{each.built for each in reaches}) - reached)
        if unreached:
            more = f" and {len(unreached) - KEYS_SHOWN:,} more" if len(unreached) > KEYS_SHOWN else ""
            say(f"{operator}: keys never reached: {', '.join(map(str, unreached[:KEYS_SHOWN]))}{more}")
        keys = f"{len(reached)}/{len(reached) + len(unreached)}" if reaches else ""
        lines = _lines(results)
        ran = [f"{sum(map(bool, lines.values()))}/{len(lines)}" if lines else ""]
        seconds = f"{sum(result.seconds for result in results):.1f}"
        rows.append([operator, *(counts[verdict] or "" for verdict in Verdict), keys, seconds, *ran])
    headings = ["operator", *Verdict, "keys", "seconds", *["lines"] * any(row[-1] for row in rows)]
    print_table(headings, (row[: len(headings)] for row in rows))
    say()


def _lines(results: list[Result]) -> Counter[tuple[str, int]]:
    """For each line that has code, the number of cases that ran it."""
    counts: Counter[tuple[str, int]] = Counter()
    for result in results:
        for line, ran in result.reach.lines.items() if result.reach else ():
            counts[line] += ran
    return counts


def _lcov(results: list[Result]) -> bytes:
    files: dict[str, dict[int, int]] = {}
    for (filename, lineno), count in sorted(_lines(results).items()):
        files.setdefault(filename, {})[lineno] = count
    text = []
    for filename, counts in files.items():
        text += [
            f"SF:{printable(filename)}".replace("\n", "\\n"),
            *(f"DA:{n},{x}" for n, x in counts.items()),
        ]
        text += [f"LF:{len(counts)}", f"LH:{sum(map(bool, counts.values()))}", "end_of_record"]
    return "".join(line + "\n" for line in text).encode()


def _write_junit(path: Path, name: str, results: list[Result]) -> None:
    from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

    def tag(result: Result) -> str | None:
        if result.verdict.failed:
            return "failure"
        return "error" if result.bad_row else None if result.verdict == "pass" else "skipped"

    root = Element("testsuites")
    for operator, group in _by_operator(results).items():
        counts, suite_name = Counter(map(tag, group)), printable(operator or name)
        totals = {"failures": counts["failure"], "errors": counts["error"], "skipped": counts["skipped"]}
        suite = SubElement(root, "testsuite", name=suite_name, tests=str(len(group)))
        suite.attrib |= {name: str(count) for name, count in totals.items()}
        for result in group:
            names = {"classname": suite_name, "name": printable(result.case)}
            case = SubElement(suite, "testcase", names, time=f"{result.seconds:.3f}")
            if kind := tag(result):
                text = printable(_explanation(result))
                SubElement(case, kind, type=str(result.verdict), message=text.partition("\n")[0]).text = text
    indent(root)
    options.write_file(path, partial(ElementTree(root).write, encoding="utf-8", xml_declaration=True))
