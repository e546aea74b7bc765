"""`vreg sweep`: the rows of a test sheet, or an operator's edge shapes."""

from __future__ import annotations

import os
import sys
import textwrap
from collections import Counter
from contextlib import redirect_stdout
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import vreg
from vreg.cli import options
from vreg.cli.output import print_json, printable, progress_bar, say

if TYPE_CHECKING:
    from vreg.sweep import Result

DRAWN_CASES = 200
# Fewer than these are not worth starting a process for.
CASES_PER_WORKER, ROWS_PER_WORKER = 25, 2
NAMES_SHOWN = 3


@click.command()
@click.argument("target", metavar="SHEET.csv|OPERATOR")
@click.option("--operator", metavar="OPERATOR", help="For a sheet: run every row on this operator.")
@click.option("--only", metavar="CASE", multiple=True, help="For a sheet: run just this case. Repeatable.")
@click.option(
    "--cases",
    type=click.IntRange(1, 10**6),
    metavar="N",
    help=f"For an operator: how many cases to draw.  [default: {DRAWN_CASES}]",
)
@options.dtype
@options.attrs
@options.cores
@options.checks
@options.bug
@options.seed
@click.option("-j", "--jobs", type=click.IntRange(1), metavar="N", help="Host cores to use.  [default: all]")
@options.memory_limit
@options.as_json
@click.option("--junit", type=options.WRITABLE, help="Also write a JUnit XML report.")
def sweep(
    target: str,
    operator: str | None,
    only: tuple[str, ...],
    cases: int | None,
    dtype: Any,
    attrs: tuple[tuple[str, Any], ...],
    cores: int | None,
    checks: bool,
    bug: str | None,
    seed: int,
    jobs: int | None,
    memory_limit: int,
    as_json: bool,
    junit: Path | None,
) -> None:
    """Run a TTK test sheet, or an operator's edge shapes.

    For an operator (an installed name or file.py:name), the shapes, types, attributes and core counts are
    drawn, except those that an option fixes. A failure is shrunk to a small `vreg run` command.

    Exits with 1 on any fault or mismatch, else with 2 on bad usage or an unreadable row, else with 0.
    """
    from vreg.settings import HOST_CORES
    from vreg.sweep import sweep_operator, sweep_sheet
    from vreg.sweep.catalog import file_of, find, installed
    from vreg.sweep.jobs import chip_for, local_executor

    options.check_distinct([junit], [file_of(target) or Path(target), file_of(operator or "")])
    is_name = target in installed() or (target.isidentifier() and not os.path.exists(target))
    is_drawn = is_name or file_of(target)
    limit = memory_limit * options.MIB
    host = min(jobs or HOST_CORES, HOST_CORES)
    with options.refusals(), redirect_stdout(sys.stderr):
        if is_drawn:
            _refuse("an operator", operator=operator, only=only)
            find(target)
            count = cases or DRAWN_CASES
            workers = min(host, count // CASES_PER_WORKER)
            start = partial(sweep_operator, cases=count, dtype=dtype, attrs=dict(attrs), cores=cores)
        else:
            workers = min(host, _sheet_workers(target, only, limit))
            _refuse("a sheet", cases=cases, dtype=dtype is not None, attr=attrs)
            start = partial(sweep_sheet, operator=operator, only=only)
        chip = chip_for(cores, vreg.get_options().chip)
        with (
            vreg.options(chip=chip, checks=checks, threads=host // max(workers, 1)),
            local_executor(workers) as executor,
            progress_bar(Path(target).name) as progress,
        ):
            results = start(target, executor, bug=bug, seed=seed, memory_limit=limit, progress=progress)

    try:
        if as_json:
            print_json([_record(result) for result in results])
        else:
            _print_results(results)
    finally:  # a closed pipe must not cost the file
        if junit:
            _write_junit(junit, target, results)
    if is_drawn and all(result.verdict == "unsupported" for result in results):
        raise options.BadInput(f"{target} takes none of the cases: {results[0].reason}")
    failed = any(result.verdict.failed for result in results)
    sys.exit(1 if failed else 2 if any(result.bad_row for result in results) else 0)


def _refuse(kind: str, **given: Any) -> None:
    for name, value in given.items():
        if value:
            raise ValueError(f"--{name} does not apply to {kind}")


def _sheet_workers(path: str, only: tuple[str, ...], limit: int) -> int:
    """As many as have enough rows, and as can hold the largest rows at once within the memory limit."""
    from vreg.sweep.jobs import row_bytes
    from vreg.sweep.sheet import SheetCase, read_sheet

    rows = [row for row in read_sheet(path) if isinstance(row, SheetCase) and (not only or row.name in only)]
    sizes = sorted((size for row in rows if (size := row_bytes(row.row)) <= limit), reverse=True)
    return min(sum(total <= limit for total in accumulate(sizes)), len(sizes) // ROWS_PER_WORKER)


def _explanation(result: Result) -> str:
    return result.reason + (f"\nTo repeat a failure like it: {result.command}" if result.command else "")


def _record(result: Result) -> dict[str, Any]:
    return {"case": result.case, "verdict": result.verdict, "reason": _explanation(result)}


def _print_results(results: list[Result]) -> None:
    """Each distinct reason once, with the cases that share it; then the counts."""
    from vreg.sweep import Verdict

    groups: dict[tuple[str, str], list[Result]] = {}
    for result in sorted(results, key=lambda result: result.verdict.failed):
        if result.reason:
            groups.setdefault((result.verdict, result.command or result.reason), []).append(result)
    for first, *others in groups.values():
        say(first.case, first.verdict)
        say(textwrap.indent(_explanation(first), "    "))
        if others:
            names = "; ".join(result.case for result in others[:NAMES_SHOWN])
            listed = "" if first.command else f": {names}{'; ...' * (len(others) > NAMES_SHOWN)}"
            say(f"    Likewise {len(others)} more{listed}")
        say()
    counts = Counter(result.verdict for result in results)
    tally = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict)
    say(f"{len(results)} case{'s' * (len(results) > 1)}: {tally}")


def _write_junit(path: Path, target: str, results: list[Result]) -> None:
    from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

    def tag(result: Result) -> str | None:
        if result.verdict.failed:
            return "failure"
        return "error" if result.bad_row else None if result.verdict == "pass" else "skipped"

    counts = Counter(map(tag, results))
    totals = {"failures": counts["failure"], "errors": counts["error"], "skipped": counts["skipped"]}
    suite_name = printable(Path(target).name)
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=suite_name, tests=str(len(results)))
    suite.attrib |= {name: str(count) for name, count in totals.items()}
    for result in results:
        names = {"classname": suite_name, "name": printable(result.case)}
        case = SubElement(suite, "testcase", names, time=f"{result.seconds:.3f}")
        if kind := tag(result):
            text = printable(_explanation(result))
            SubElement(case, kind, type=str(result.verdict), message=text.partition("\n")[0]).text = text
    indent(root)
    options.write_file(path, partial(ElementTree(root).write, encoding="utf-8", xml_declaration=True))
