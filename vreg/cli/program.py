"""`vreg run PROGRAM.asc`: a program with its own `main`."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

import vreg
from vreg.cli import comparison, folders, options
from vreg.cli.output import print_json, printable, say

if TYPE_CHECKING:
    from vreg.programs import Outcome

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def is_program(words: Sequence[str]) -> bool:
    """Whether the words after `vreg run` name one."""
    return any(word.endswith(".asc") and "=" not in word for word in words)


@click.command("run")
@click.argument("source", metavar="PROGRAM.asc", type=FILE)
@click.argument("arguments", metavar="[-- ARGUMENTS]", nargs=-1)
@click.option("--source", "others", type=FILE, multiple=True, help="Another source file. Repeatable.")
@folders.search_options
@options.cores
@click.option(
    "--ub-size", type=int, metavar="BYTES", help="The usable UB, for a build that gives up its reserved part."
)
@options.checks
@options.allow
@options.profile
@options.against
@options.trace
@options.as_json
def program(
    source: Path,
    arguments: tuple[str, ...],
    others: tuple[Path, ...],
    include_dirs: tuple[str, ...],
    defines: tuple[str, ...],
    libraries: tuple[str, ...],
    cores: int | None,
    ub_size: int | None,
    checks: bool,
    allow: tuple[str, ...],
    profiled: bool,
    against: tuple[Path, comparison.Saved] | None,
    trace: Path | None,
    as_json: bool,
) -> None:
    """Build a program and run it in the present folder. Each launch runs on the emulator.

    Exits with 0 if main returns 0; with 1 on a fault, a crash or another status; and with 2 if the program
    does not build or needs what vreg lacks.
    """
    from vreg.folders.config import checked, config_for
    from vreg.programs import Program, run_program
    from vreg.sweep.jobs import chip_for

    saved_path, saved = against or (None, None)
    profiled |= saved is not None
    options.check_distinct([trace], [source, *others, saved_path])
    with options.refusals():
        config = config_for(source.parent, checked(include_dirs, defines, libraries, allow))
        chip = chip_for(cores, vreg.get_options().chip)
        chip = chip if ub_size is None else replace(chip, ub_size=ub_size)
    macros = dict(each.split("=", 1) for each in config.defines)
    built = Program([source, *others], config.include_dirs, macros, config.libraries)
    hazards: list[str] = []

    def show(message: Warning | str, *_: object) -> None:
        if str(message) not in hazards:
            hazards.append(str(message))
            _tell("warning", hazards[-1])

    with (
        folders.refusals(),
        warnings.catch_warnings(action="always", category=vreg.HazardWarning),
        redirect_stdout(sys.stderr if as_json else sys.stdout),  # the program must not print into the JSON
        vreg.options(chip=chip, checks=checks, allow=options.allowed(config.allow)),
        vreg.profile() if profiled or trace else nullcontext() as profile,
    ):
        warnings.showwarning = show  # type: ignore[assignment]
        outcome = run_program(built, arguments, stdout=2 if as_json else None)

    verdict = _verdict(outcome)
    changes = comparison.compare(saved, profile.as_dict()) if profile and saved else None
    try:
        if as_json:
            summary = {"program": str(source), "verdict": verdict, **_fields(outcome), "warnings": hazards}
            summary |= {"profile": profile.as_dict()} if profile else {}
            print_json(summary | ({"comparison": changes.as_dict()} if changes else {}))
        elif outcome.error:
            _tell(type(outcome.error).__name__, str(outcome.error))
        elif outcome.status:
            _tell("failed", f"the program exited with status {outcome.status}")
        if profiled and outcome.launches and not as_json:
            _print_launches(outcome)
            say(f"\n{profile}" + (f"\n\n{comparison.render(changes)}" if changes else ""))
    finally:
        if profile and trace:
            options.write_file(trace, profile.write_trace)
    sys.exit({"pass": 0, "unsupported": 2, "error": 2}.get(verdict, 1))


def _tell(label: str, text: str) -> None:
    click.echo(f"vreg: {label}: {printable(text)}", err=True)


def _verdict(outcome: Outcome) -> str:
    if outcome.error is None:
        return "failed" if outcome.status else "pass"
    kinds = {vreg.Fault: "fault", vreg.NotModelled: "unsupported", vreg.KernelError: "error"}
    return next((name for kind, name in kinds.items() if isinstance(outcome.error, kind)), "crash")


def _fields(outcome: Outcome) -> dict[str, object]:
    error = outcome.error
    place = {name: getattr(error, name, None) for name in ("filename", "lineno")}
    return {
        "status": outcome.status,
        "error": {"type": type(error).__name__, "message": str(error), **place} if error else None,
        "launches": [each._asdict() for each in outcome.launches],
    }


def _print_launches(outcome: Outcome) -> None:
    """A line for each place that launches a kernel."""
    times: dict[str, list[float]] = {}
    for each in outcome.launches:
        place = f"{Path(each.filename).name}:{each.lineno}  {each.kernel}<<<{each.blocks}>>>"
        times.setdefault(place, []).append(each.microseconds or 0)
    say()
    for place, each_time in times.items():
        repeats = f", the mean of {len(each_time)} launches" * (len(each_time) > 1)
        say(f"{sum(each_time) / len(each_time):10.2f} us  {place}{repeats}")
