"""`vreg run`: one case of one operator, beside its NumPy reference."""

from __future__ import annotations

import math
import sys
import textwrap
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

import vreg
from vreg.cli import comparison, folders, options
from vreg.cli.output import print_json, say

if TYPE_CHECKING:
    import numpy as np

    from vreg.operators import Arguments, Case, Operator
    from vreg.sweep.trial import Trial


def _read_input(text: str) -> tuple[str, Path, np.ndarray]:
    import numpy as np

    from vreg import dtypes

    name, path = options.split_assignment(text, "NAME=FILE.npy")
    try:
        # Mapping the file checks its header against its length before anything is allocated.
        array = np.lib.format.open_memmap(Path(path).expanduser(), "r")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:
        raise ValueError(f"{path} is not a whole .npy file of numbers ({error})") from error
    # A .npy file cannot name bfloat16, and holds it as pairs of raw bytes.
    dtype = dtypes.BF16 if array.dtype == "V2" else array.dtype
    return name, Path(path).expanduser(), np.asarray(array).view(dtype)


def _shapes(text: str) -> tuple[Any, ...]:
    from vreg.sweep.literals import parse_literal

    value = parse_literal(text)
    if not isinstance(value, tuple | list) or any(isinstance(each, int) for each in value):
        raise ValueError(f"expected a shape for each input, such as ((4,8),None,(8,)), not {text!r}")
    return tuple(value)


def _dtypes(text: str) -> tuple[str | None, ...]:
    from vreg.folders.rows import sheet_dtype

    return tuple(None if name.strip() == "None" else sheet_dtype(name) for name in text.split(","))


@click.command()
@click.argument("operator", metavar="FOLDER|PROGRAM.asc|OPERATOR")
@click.option(
    "--shape", type=options.Parsed("shape", options.parse_shape), help="The first input's: 65,16,33."
)
@options.dtype
@click.option("--row", metavar="NAME|SHEET:LINE", help="The row of a folder's sheets to start from.")
@click.option(
    "--shapes", type=options.Parsed("shapes", _shapes), help="All of a folder's inputs': ((4,8),None,(8,))."
)
@click.option(
    "--dtypes", type=options.Parsed("dtypes", _dtypes), help="All of a folder's inputs': float16,None,int32."
)
@options.attrs
@options.cores
@options.checks
@options.allow
@folders.build_options
@options.bug
@click.option(
    "--input",
    "inputs",
    type=options.Parsed("name=file.npy", _read_input),
    multiple=True,
    is_eager=True,
    help="Read an input from a file. Repeatable.",
)
@click.option(
    "--output", "outputs", type=options.WRITABLE, multiple=True, help="Save an output as .npy; once for each."
)
@options.profile
@options.against
@options.trace
@options.seed
@options.memory_limit
@options.as_json
def run(
    operator: str,
    shape: tuple[int, ...] | None,
    dtype: Any,
    attrs: tuple[tuple[str, Any], ...],
    cores: int | None,
    checks: bool,
    bug: str | None,
    inputs: tuple[tuple[str, Path, np.ndarray], ...],
    outputs: tuple[Path, ...],
    profiled: bool,
    against: tuple[Path, comparison.Saved] | None,
    trace: Path | None,
    seed: int,
    memory_limit: int,
    as_json: bool,
    allow: tuple[str, ...],
    **folder_options: Any,
) -> None:
    """Run an operator once, and compare it with its reference.

    FOLDER is an operator folder. It starts from the first row of its sheets, or from --row.

    PROGRAM.asc is a program with its own main. It has other options: see `vreg run PROGRAM.asc --help`.

    OPERATOR is an installed name, such as arg_max_grad, or file.py:name. With no options it runs a small
    example, or with --bug that bug's smallest case.

    Exits with 0 on a match, 1 on a fault or a mismatch, and 2 on bad usage.
    """
    from vreg.sweep.catalog import file_of
    from vreg.sweep.jobs import chip_for
    from vreg.sweep.trial import Verdict

    saved_path, saved = against or (None, None)
    profiled |= saved is not None
    options.check_distinct(
        [*outputs, trace], [file_of(operator), saved_path, *(path for _, path, _ in inputs)]
    )
    files = {name: array for name, _, array in inputs}
    if len(files) < len(inputs):
        raise options.BadInput("--input gives one input two files")
    # What an operator prints must not get into the JSON.
    is_folder = folders.is_folder(operator)
    with (
        (folders if is_folder else options).refusals(),
        redirect_stdout(sys.stderr if as_json else sys.stdout),
    ):
        asked = _Asked(shape, dtype, dict(attrs), files, cores, seed, bug, memory_limit, allow)
        if is_folder:
            settings, start = _for_folder(operator, asked, folder_options)
        else:
            folders.refuse_folder_options(folder_options)
            settings, start = _for_function(operator, asked)
        chip = chip_for(settings.cores, vreg.get_options().chip)
        with (
            vreg.options(chip=chip, checks=checks, allow=options.allowed(settings.allow)),
            vreg.profile() if profiled or trace else nullcontext() as profile,
        ):
            trial, summarise = start()
            if trial.verdict in (Verdict.UNSUPPORTED, Verdict.SKIPPED):
                sources = "".join(f"\n  {name} is from {path}" for name, path, _ in inputs)
                raise ValueError(trial.reason + sources)
            summary = summarise() | {"cores": chip.cores, "checks": checks, "bug": bug}

    if profile and as_json:
        summary["profile"] = profile.as_dict()
    changes = comparison.compare(saved, profile.as_dict()) if profile and saved else None
    if changes and as_json:
        summary["comparison"] = changes.as_dict()
    try:
        (print_json if as_json else _print_summary)(summary)
        if profiled and not as_json:
            say(f"\n{profile}" + (f"\n\n{comparison.render(changes)}" if changes else ""))
    finally:  # a closed pipe must not cost the files
        _save(outputs, trial.outputs)
        if profile and trace:
            options.write_file(trace, profile.write_trace)
    sys.exit(int(trial.verdict.failed))


class _Asked(NamedTuple):
    shape: tuple[int, ...] | None
    dtype: Any
    attrs: dict[str, Any]
    files: dict[str, np.ndarray]
    cores: int | None
    seed: int
    bug: str | None
    memory_limit: int
    allow: tuple[str, ...]


class _Settings(NamedTuple):
    cores: int | None
    allow: tuple[str, ...]


if TYPE_CHECKING:
    Outcome = tuple[Trial, Callable[[], dict[str, Any]]]  # and a function that gives its summary


def _for_function(spec: str, asked: _Asked) -> tuple[_Settings, Callable[[], Outcome]]:
    from vreg.sweep.catalog import find
    from vreg.sweep.trial import check_bug, run_trial

    found, bug = find(spec), asked.bug
    check_bug(found, bug)
    case = _case(found, bug, asked.shape, asked.dtype, asked.files)
    case = replace(
        case, attrs={**case.attrs, **asked.attrs}, cores=asked.cores or case.cores, seed=asked.seed
    )

    def start() -> Outcome:
        arguments = _arguments(found, case, asked.files, asked.memory_limit * options.MIB)
        trial = run_trial(found, arguments, bug)
        return trial, lambda: _summary(found.name, arguments, _tiling(found, arguments, bug), trial)

    return _Settings(case.cores, asked.allow), start


def _for_folder(target: str, asked: _Asked, given: dict[str, Any]) -> tuple[_Settings, Callable[[], Outcome]]:
    from vreg.folders.attempt import Attempt
    from vreg.folders.choosing import chosen_case, find_row
    from vreg.folders.config import config_for
    from vreg.folders.elements import sheet_name
    from vreg.folders.folder import Folder

    if asked.bug:
        raise ValueError("--bug does not apply to a folder")
    path = folders.one_folder(target)
    setup = folders.setup_for(given, asked.allow, asked.memory_limit, asked.seed, asked.cores)
    folder, row = Folder(path, config_for(path, setup.given)), find_row(path, given["row"], setup.limits)
    files = {name: x.astype(x.dtype.newbyteorder("="), copy=False) for name, x in asked.files.items()}
    first = asked.shape, None if asked.dtype is None else sheet_name(asked.dtype)
    case = chosen_case(folder.definition, row, *first, given["shapes"], given["dtypes"], asked.attrs, files)
    attempt = Attempt(folder, replace(case, deterministic=setup.deterministic), setup.limits)

    def summary(trial: Trial) -> dict[str, Any]:
        made = _summary(path.name, attempt.named_inputs(), attempt.tiling_facts(), trial)
        return made | {
            "attrs": {name: _plain(x) for name, x in case.attrs.items()},
            "reference": "the golden",
        }

    def start() -> Outcome:
        trial = attempt.run(asked.seed, setup.method, files)
        return trial, partial(summary, trial)

    return _Settings(asked.cores, folder.config.allow), start


def _case(
    operator: Operator, bug: str | None, shape: tuple[int, ...] | None, dtype: Any, files: Arguments
) -> Case:
    """The example, with the shape and type from the options or from the first input's file."""
    from vreg.operators import Tensor

    case = next((known.case for known in operator.bugs if known.name == bug), operator.example)
    if shape is not None:
        case = replace(case, cores=operator.example.cores)
    planned = operator.case_arguments(case) if files else {}
    first = next((name for name, value in planned.items() if isinstance(value, Tensor)), None)
    if first in files:
        array = files[first]
        if shape not in (None, array.shape):
            raise ValueError(f"--shape is {shape}, but the file of {first} holds {array.shape}")
        if dtype is not None and dtype != array.dtype.newbyteorder("="):
            raise ValueError(f"--dtype is {dtype}, but the file of {first} holds {array.dtype}")
        shape, dtype = array.shape, array.dtype.newbyteorder("=")
    return replace(
        case, shape=case.shape if shape is None else shape, dtype=case.dtype if dtype is None else dtype
    )


def _arguments(operator: Operator, case: Case, files: Arguments, limit: int) -> Arguments:
    from vreg.operators import Tensor, named_by
    from vreg.sweep.catalog import describe
    from vreg.sweep.inputs import allocate, check_size, planned_bytes

    try:
        planned = operator.case_arguments(case)
        if unknown := files.keys() - named_by(operator.function, files).keys():
            known = ", ".join(name for name, value in planned.items() if isinstance(value, Tensor))
            raise ValueError(f"--input: {operator.name} has no input {min(unknown)!r}; it has {known}")
        check_size(planned_bytes(planned | files) + sum(x.nbytes for x in files.values()), limit)
        loaded = {name: array.astype(array.dtype.newbyteorder("=")) for name, array in files.items()}
        return allocate(planned | loaded, case.seed)
    except (ValueError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"cannot make the inputs of {operator.name}: {describe(error)}") from error


def _tiling(operator: Operator, arguments: Arguments, bug: str | None) -> dict[str, Any] | None:
    from vreg.operators import named_by
    from vreg.sweep.catalog import describe

    if operator.tiling is None:
        return None
    try:
        fields = operator.tiling(**named_by(operator.tiling, arguments | {"bug": bug}))._asdict()
    except Exception as error:
        raise ValueError(f"the tiling of {operator.name} raised {describe(error)}") from error
    return {name: _plain(value) for name, value in fields.items()}


def _plain(value: Any) -> Any:
    """The value as JSON can hold it."""
    if isinstance(value, Enum):
        return value.name
    value = value.tolist() if hasattr(value, "shape") and hasattr(value, "flat") else value
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _summary(operator: str, arguments: Arguments, tiling: Any, trial: Trial) -> dict[str, Any]:
    import numpy as np

    from vreg import dtypes
    from vreg.faults import Located

    def tensor(array: np.ndarray) -> dict[str, Any]:
        return {"dtype": dtypes.name(array.dtype), "shape": list(array.shape)}

    fault = None
    if isinstance(error := trial.error, Located):
        fields = {name: getattr(error, name, None) for name in ("errcode", "filename", "lineno", "core")}
        fault = {"class": type(error).__name__, **fields}
    return {
        "operator": operator,
        "verdict": trial.verdict,
        "reason": trial.reason,
        "inputs": {name: tensor(x) for name, x in arguments.items() if isinstance(x, np.ndarray)},
        "attrs": {name: _plain(x) for name, x in arguments.items() if not isinstance(x, np.ndarray | None)},
        "tiling": tiling,
        "outputs": [tensor(y) | c._asdict() for y, c in zip(trial.outputs, trial.comparisons, strict=False)],
        "fault": fault,
    }


def _print_summary(summary: dict[str, Any]) -> None:
    def line(label: str, items: list[str]) -> None:
        if items:
            text = "  ".join(item.replace(" ", "\xa0") for item in items)  # so that no item is split
            wrapped = textwrap.fill(text, 100, initial_indent=f"{label:8}", subsequent_indent=" " * 8)
            say(wrapped.replace("\xa0", " "))

    notes = [f"{summary['cores']} core{'s' * (summary['cores'] > 1)}"]
    notes += ["checks on" if summary["checks"] else "checks off"]
    notes += [f"bug {summary['bug']}"] if summary["bug"] else []
    say(f"{summary['operator']} ({', '.join(notes)})")
    line("inputs", [f"{name}: {x['dtype']}{x['shape']}" for name, x in summary["inputs"].items()])
    line("attrs", [f"{name}={value}" for name, value in summary["attrs"].items()])
    line("tiling", [f"{name}={value}" for name, value in (summary["tiling"] or {}).items()])
    say()
    for y in summary["outputs"]:
        if y["matches"]:
            reference = summary.get("reference", "NumPy")
            outcome = f"matches {reference}" if y["elements"] or 0 in y["shape"] else "has no fault"
            say(f"{y['dtype']}{y['shape']} {outcome}: {y['detail']}", "pass")
    if summary["reason"]:
        say(summary["reason"], "mismatch" if summary["verdict"] == "mismatch" else None)


def _save(paths: tuple[Path, ...], outputs: tuple[np.ndarray, ...]) -> None:
    import numpy as np

    for path, array in zip(paths, outputs, strict=False):
        # ml_dtypes' types go as raw bytes: NumPy cannot read back the name that it writes for some.
        raw = array.view(f"V{array.itemsize}") if array.dtype.isbuiltin == 2 else array
        options.write_file(path, partial(np.save, arr=raw))
    if outputs and len(paths) > len(outputs):
        raise options.BadInput(
            f"--output {paths[len(outputs)]} was not written: there is no output left for it"
        )
