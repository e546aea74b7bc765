"""`vreg bugs`: each known bug beside its fix."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from vreg.cli import options
from vreg.cli.output import print_json, print_table, progress_bar, say

if TYPE_CHECKING:
    from vreg.operators import Bug


@click.command()
@click.argument("name", required=False)
@options.as_json
def bugs(name: str | None, as_json: bool) -> None:
    """Watch vreg catch bugs that reached production.

    Runs each bug's smallest case with the bug and with its fix, and prints a table. NAME, which is a bug,
    an operator or file.py:name, prints the full reports instead.

    Exits with 1 if a bug goes unnoticed or a fix fails.
    """
    from vreg.settings import HOST_CORES
    from vreg.sweep.jobs import Job, command, local_executor, run_jobs

    with options.refusals(), redirect_stdout(sys.stderr):
        chosen = _choose(name)
        broken = [Job(bug.name, spec, bug.case, bug.name) for spec, bug in chosen]
        workers = min(HOST_CORES, len({spec for spec, _ in chosen}))
        with local_executor(workers) as executor, progress_bar("bugs") as progress:
            results = run_jobs(broken + [replace(job, bug=None) for job in broken], executor, progress)

    with_bug, with_fix = results[: len(broken)], results[len(broken) :]
    records: list[dict[str, Any]] = [
        {
            "operator": spec,
            "bug": bug.name,
            "caught": result.caught,
            "fixed_passes": fixed.verdict == "pass" and not fixed.caught,
            "summary": bug.summary,
            "command": command(job),
            "report": result.reason,
            "fixed_report": fixed.reason,
        }
        for (spec, bug), job, result, fixed in zip(chosen, broken, with_bug, with_fix, strict=True)
    ]
    (print_json if as_json else _print_reports if name else _print_overview)(records)
    sys.exit(0 if all(record["caught"] and record["fixed_passes"] for record in records) else 1)


def _choose(name: str | None) -> list[tuple[str, Bug]]:
    from vreg.sweep.catalog import file_of, find, installed

    if name and (name in installed() or file_of(name)):
        if not find(name).bugs:
            raise ValueError(f"{name} lists no bugs")
        return [(name, bug) for bug in find(name).bugs]
    known = [(spec, bug) for spec in installed() for bug in find(spec).bugs]
    chosen = [(spec, bug) for spec, bug in known if name in (None, bug.name, f"{spec}:{bug.name}")]
    if not chosen:
        names = ", ".join(dict.fromkeys(bug.name for _, bug in known))
        raise ValueError(f"no bug is named {name!r}; there are {names}")
    return chosen


def _print_overview(records: list[dict[str, Any]]) -> None:
    print_table(
        ("operator", "bug", "caught as", "fix"),
        (
            (
                record["operator"],
                record["bug"],
                record["caught"] or "NOT CAUGHT",
                "passes" if record["fixed_passes"] else "FAILS",
            )
            for record in records
        ),
    )
    say("\nFor the full report: vreg bugs NAME")


def _print_reports(records: list[dict[str, Any]]) -> None:
    for record in records:
        say(f"{record['bug']} in {record['operator']}: {record['summary']}")
        say(f"$ {record['command']}\n")
        say(record["report"] if record["caught"] else f"NOT CAUGHT. {record['report']}")
        if record["fixed_passes"]:
            say("\nWith the fix, the same case runs clean and matches NumPy.\n")
        else:
            say(f"\nThe fix FAILS too: {record['fixed_report']}\n")
