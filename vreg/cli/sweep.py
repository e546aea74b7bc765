"""`vreg sweep`: the rows of a test sheet, or an operator's edge shapes."""

from __future__ import annotations

import os
import sys
from contextlib import redirect_stdout
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

import vreg
from vreg.cli import folders, options
from vreg.cli.output import progress_bar
from vreg.cli.results import exit_status, publish

if TYPE_CHECKING:
    from vreg.sweep import Result

DRAWN_CASES = 200
# Fewer than these are not worth starting a process for.
CASES_PER_WORKER, ROWS_PER_WORKER = 25, 2


@click.command()
@click.argument("target", metavar="FOLDER|SHEET.csv|OPERATOR")
@click.option("--operator", metavar="OPERATOR", help="For a sheet: run every row on this operator.")
@click.option("--only", metavar="CASE", multiple=True, help="For a sheet: run just this case. Repeatable.")
@click.option(
    "--cases",
    type=click.IntRange(1, 10**6),
    metavar="N",
    help=f"For a folder or an operator: how many cases to draw.  [default: {DRAWN_CASES}]",
)
@options.dtype
@options.attrs
@options.cores
@options.checks
@options.bug
@options.seed
@options.allow
@folders.build_options
@folders.many_options
@options.jobs
@options.memory_limit
@options.as_json
@options.junit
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
    allow: tuple[str, ...],
    **folder_options: Any,
) -> None:
    """Run a TTK test sheet, or an operator's edge shapes.

    For an operator folder, the rows of its sheets are mutated. It needs neither a sheet nor a golden.

    For an operator (an installed name or file.py:name), the shapes, types, attributes and core counts are
    drawn, except those that an option fixes. A failure is shrunk to a small `vreg run` command.

    Exits with 1 on any fault or mismatch, else with 2 on bad usage or an unreadable row, else with 0.
    """
    from vreg.settings import HOST_CORES
    from vreg.sweep import sweep_operator, sweep_sheet
    from vreg.sweep.catalog import file_of, find, installed
    from vreg.sweep.jobs import chip_for, local_executor

    if folders.is_folder(target):
        from vreg.folders.elements import sheet_name
        from vreg.folders.mutation import sweep_folder

        sheets, coverage = [each.resolve() for each in folder_options["sheets"]], folder_options["coverage"]
        options.check_distinct([junit, coverage], sheets)
        with folders.refusals(), redirect_stdout(sys.stderr):
            _refuse("a folder", operator=operator, only=only, bug=bug)
            folder, first = folders.one_folder(target), None if dtype is None else sheet_name(dtype)
            draw = partial(
                sweep_folder, cases=cases or DRAWN_CASES, dtype=first, attrs=dict(attrs), sheets=sheets
            )
            with (
                folders.executor_for(folder_options, jobs, checks) as pool,
                progress_bar(folder.name) as progress,
            ):
                setup = folders.setup_for(folder_options, allow, memory_limit, seed, cores)
                results = draw(folder, setup, pool, progress=progress)
        publish(results, folder.name, as_json, junit, coverage)
        _finish(target, results, True)
    folders.refuse_folder_options(folder_options)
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
            vreg.options(
                chip=chip, checks=checks, allow=options.allowed(allow), threads=host // max(workers, 1)
            ),
            local_executor(workers) as executor,
            progress_bar(Path(target).name) as progress,
        ):
            results = start(target, executor, bug=bug, seed=seed, memory_limit=limit, progress=progress)

    publish(results, Path(target).name, as_json, junit)
    _finish(target, results, bool(is_drawn))


def _finish(target: str, results: list[Result], is_drawn: bool) -> NoReturn:
    if is_drawn and all(result.verdict == "unsupported" for result in results):
        advice = "\nGive it a sheet with one row that it takes." * bool(results[0].operator)
        raise options.BadInput(f"{target} takes none of the cases: {results[0].reason}{advice}")
    sys.exit(exit_status(results))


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
