"""`vreg test`, and what `vreg run` and `vreg sweep` share with it for an operator folder."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import vreg
from vreg.cli import options
from vreg.cli.output import progress_bar
from vreg.cli.results import exit_status, publish

if TYPE_CHECKING:
    from vreg.folders.jobs import Setup

TIMEOUT = 600
METHODS = ("mixed", "stat_rel_err", "close", "binary")
Decorator = Callable[[Any], Any]


def _together(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


search_options = _together(
    click.option("-I", "include_dirs", metavar="DIR", multiple=True, help="An include folder. Repeatable."),
    click.option("-D", "defines", metavar="NAME=VALUE", multiple=True, help="A macro. Repeatable."),
    click.option(
        "--library",
        "libraries",
        metavar="DIR",
        multiple=True,
        help="A source tree with headers and symbols that a folder lacks. Repeatable.",
    ),
)
# A command takes these as **folder_options, and passes them to `setup_for`.
build_options = _together(
    search_options,
    click.option(
        "--compare", type=click.Choice(METHODS), help="How to compare floats with a folder's golden."
    ),
    click.option(
        "--deterministic",
        is_flag=True,
        default=None,
        help="Ask a folder's tiling for its deterministic path.",
    ),
)
many_options = _together(
    click.option(
        "--sheet",
        "sheets",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        multiple=True,
        help="A sheet to use in place of a folder's own. Repeatable.",
    ),
    click.option(
        "--max-elements", type=click.IntRange(1), metavar="N", help="The most elements in a folder's tensor."
    ),
    click.option(
        "--timeout",
        type=click.IntRange(1, 10**6),
        metavar="SECONDS",
        help=f"For each of a folder's cases, builds included.  [default: {TIMEOUT}]",
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run a folder's cases on this Dask cluster."),
    click.option(
        "--coverage", type=options.WRITABLE, help="Write the lines of a folder's kernel that ran, as LCOV."
    ),
)
FLAGS = {"include_dirs": "-I", "defines": "-D", "libraries": "--library", "sheets": "--sheet"}


def refuse_folder_options(given: dict[str, Any]) -> None:
    for name, value in given.items():
        if value is not None and value != ():
            flag = FLAGS.get(name, f"--{name.replace('_', '-')}")
            raise options.BadInput(f"{flag} applies only to an operator folder")


def is_folder(target: str) -> bool:
    """An installed operator's name comes first, unless the folder of that name is an operator's."""
    from vreg.sweep.catalog import installed

    return os.path.isdir(target) and (target not in installed() or Path(target, "op_host").is_dir())


def one_folder(target: str) -> Path:
    from vreg.host.folder import is_operator

    if not is_operator(Path(target)):
        raise options.BadInput(
            f"{target} is not an operator folder: it needs op_kernel, and an OP_ADD in op_host"
        )
    return Path(target).resolve()


@contextmanager
def refusals() -> Iterator[None]:
    from vreg.host import HostError

    try:
        with options.refusals():
            yield
    except HostError as error:
        raise options.BadInput(str(error)) from error


def setup_for(
    given: dict[str, Any], allow: tuple[str, ...], memory_limit: int, seed: int, cores: int | None
) -> Setup:
    """It takes the `vreg.options` that are in force."""
    from vreg.folders.cases import Limits
    from vreg.folders.config import checked
    from vreg.folders.jobs import Setup

    config = checked(given["include_dirs"], given["defines"], given["libraries"], allow)
    limits = Limits(memory_limit * options.MIB, given.get("max_elements"))
    covers, deterministic = bool(given.get("coverage")), bool(given["deterministic"])
    return Setup(config, limits, seed, given["compare"], covers, cores, deterministic)


@contextmanager
def executor_for(given: dict[str, Any], jobs: int | None, checks: bool) -> Iterator[Executor]:
    """Each worker runs one case at a time, on one thread."""
    from vreg.settings import HOST_CORES
    from vreg.sweep.workers import Workers, cluster

    seconds, count = given["timeout"] or TIMEOUT, min(jobs or HOST_CORES, HOST_CORES)
    with (
        vreg.options(checks=checks, threads=1),
        cluster(given["scheduler"], seconds) if given["scheduler"] else Workers(count, seconds) as executor,
    ):
        yield executor


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--rows", type=click.IntRange(1), metavar="N", help="Run N rows of each operator, evenly spread."
)
@click.option("--only", metavar="CASE", multiple=True, help="Run just the rows of this name. Repeatable.")
@build_options
@options.allow
@many_options
@options.memory_limit
@options.cores
@options.checks
@options.seed
@options.jobs
@options.as_json
@options.junit
def test(
    paths: tuple[str, ...],
    rows: int | None,
    only: tuple[str, ...],
    allow: tuple[str, ...],
    memory_limit: int,
    cores: int | None,
    checks: bool,
    seed: int,
    jobs: int | None,
    as_json: bool,
    junit: Path | None,
    **folder_options: Any,
) -> None:
    """Test operator folders on their own sheets.

    Each operator at or under the paths runs with its own tiling and kernel, and is compared with its own
    golden. Each failure comes with a `vreg run` command that repeats it.

    Exits with 1 on any fault or mismatch. Otherwise it exits with 2 on bad usage, an unreadable row, a
    missing header or if no row could run, and else with 0.
    """
    from vreg.folders.jobs import check_folders
    from vreg.host import find_operators

    sheets, coverage = [each.resolve() for each in folder_options["sheets"]], folder_options["coverage"]
    options.check_distinct([junit, coverage], sheets)
    with refusals(), redirect_stdout(sys.stderr):
        folders = find_operators(paths)
        if not folders:
            raise ValueError(
                f"no operator folder, with op_host and op_kernel, is at or under {', '.join(paths)}"
            )
        with executor_for(folder_options, jobs, checks) as executor:
            setup = setup_for(folder_options, allow, memory_limit, seed, cores)
            with progress_bar("test") as progress:
                results = check_folders(
                    folders, setup, executor, rows=rows, only=only, sheets=sheets, progress=progress
                )
    publish(results, "test", as_json, junit, coverage)
    if all(result.verdict in ("unsupported", "skipped") for result in results):
        raise options.BadInput("no row could run")
    sys.exit(exit_status(results))
