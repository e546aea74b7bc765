"""A folder's case as a message that any worker can run, and testing folders on their sheets."""

import functools
import os
import shlex
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from vreg import host
from vreg.folders.cases import FolderCase, Limits, options_of
from vreg.folders.config import Config, config_for
from vreg.folders.rows import Unrun, all_rows, some_rows
from vreg.host.plan import combination_of
from vreg.settings import fault_named, options
from vreg.sweep.inputs import MEMORY_LIMIT
from vreg.sweep.jobs import Progress, Reach, Result, chip_for, current_settings, result_of, run_jobs
from vreg.sweep.sheet import BadRow, Disabled, Uncovered
from vreg.sweep.trial import Verdict

if TYPE_CHECKING:
    from vreg.folders.attempt import Attempt
    from vreg.folders.folder import Folder

LEAST_SIZE, MOST_SIZE = 8, 2**17  # of a number in the tiling data that may be a tile's length


@dataclass(frozen=True)
class Setup:
    """What the cases of one run share.

    given:  the command line's settings, which come before those of a vreg.toml.
    method: replaces the golden's own way to compare floats.
    covers: whether to record the lines that the kernel runs.
    token:  keeps a worker that outlives the run from using its builds in the next.
    """

    given: Config = field(default_factory=Config)
    limits: Limits = field(default_factory=lambda: Limits(MEMORY_LIMIT))
    seed: int = 0
    method: str | None = None
    covers: bool = False
    cores: int | None = None
    deterministic: bool = False
    settings: Mapping[str, Any] = field(default_factory=current_settings)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


@dataclass(frozen=True)
class FolderJob:
    """`config` is all that applies to the folder."""

    folder: Path
    config: Config
    case: FolderCase
    setup: Setup
    is_drawn: bool = False

    @property
    def name(self) -> str:
        return self.case.name

    @property
    def group(self) -> Path:
        return self.folder

    def attempt(self) -> "Attempt":
        from vreg.folders.attempt import Attempt  # only a worker needs the compiler

        folder = opened(self.folder, self.config, self.setup.token)
        return Attempt(folder, self.case, self.setup.limits, self.setup.covers)

    def options(self) -> dict[str, Any]:
        settings = self.setup.settings
        chip = chip_for(self.case.cores or self.setup.cores, settings["chip"])
        return {**settings, "chip": chip, "allow": [*settings["allow"], *map(fault_named, self.config.allow)]}

    def run(self) -> Result:
        start = time.perf_counter()
        try:
            attempt = self.attempt()
        except host.Missing as error:
            return Result(self.name, Verdict.SKIPPED, str(error), bad_row=True)
        with options(**self.options()):
            trial = attempt.run(self.setup.seed, self.setup.method, is_drawn=self.is_drawn)
        result = result_of(self.name, trial, start)
        return replace(
            result,
            bad_row=isinstance(trial.error, host.Missing),
            is_compared=not attempt.unchecked,
            reach=_reach(attempt),
        )

    def command(self) -> str:
        """The shell command that repeats it."""
        case, setup = replace(self.case, cores=self.case.cores or self.setup.cores), self.setup
        words = ["vreg", "run", shown(self.folder)]
        if case.sheet:
            words += ["--row", f"{os.path.relpath(case.sheet, self.folder)}:{case.line}"]
        words += [*options_of(case), *setup.given.options()]
        words += ["--seed", str(setup.seed)] if setup.seed else []
        words += ["--compare", setup.method] if setup.method else []
        words += ["--memory-limit", str(setup.limits.memory >> 20)] * (setup.limits.memory > MEMORY_LIMIT)
        return shlex.join(words + ([] if setup.settings["checks"] else ["--no-checks"]))


@functools.lru_cache(maxsize=2)
def opened(path: Path, config: Config, token: str) -> "Folder":
    from vreg.folders.folder import Folder
    from vreg.folders.preparing import prepare

    prepare(folder := Folder(path, config))
    return folder


def _reach(attempt: "Attempt") -> Reach | None:
    plan = attempt.plan
    if plan is None:
        return None
    built = attempt.folder.ask(lambda each: each.keys(combination_of(each.definition, attempt.host_case)))
    numbers = np.frombuffer(plan.tiling_data, np.uint32)
    sizes = np.unique(numbers[(numbers >= LEAST_SIZE) & (numbers <= MOST_SIZE)]).tolist()
    coverage = attempt.variant and attempt.variant.coverage
    return Reach(plan.tiling.key, built, tuple(sizes), coverage.lines() if coverage else {})


def shown(folder: Path) -> str:
    """The folder as a command names it: from here if it is below, and never like an installed operator."""
    if not folder.is_relative_to(Path.cwd()):
        return str(folder)
    text = str(folder.relative_to(Path.cwd()))
    return text if text == "." or ("/" in text and text[0] != "-") else f"./{text}"


def unrun_result(row: Unrun) -> Result:
    verdict = Verdict.UNSUPPORTED if isinstance(row.reason, Uncovered) else Verdict.SKIPPED
    return Result(row.name, verdict, str(row.reason), bad_row=isinstance(row.reason, BadRow))


def labelled(result: Result, job: FolderJob) -> Result:
    command = job.command() if result.verdict.failed else None
    return replace(result, operator=shown(job.folder), command=command)


def check_folders(
    folders: Sequence[Path],
    setup: Setup,
    executor: Executor | None = None,
    *,
    rows: int | None = None,
    only: Sequence[str] = (),
    sheets: Sequence[Path] = (),
    progress: Progress | None = None,
) -> list[Result]:
    """One result for each row of each folder's sheets, or for `rows` of them. `only` has rows' names."""
    planned: list[FolderJob | Result] = []
    for folder in folders:
        config, found = config_for(folder, setup.given), all_rows(folder, sheets)
        found = found or [Unrun("no sheet", Disabled("it has no test sheet; `vreg sweep` needs none"))]
        found = [row for row in found if not only or row.name in only]
        for row in some_rows(found, rows, setup.limits) if rows else found:
            if isinstance(row, Unrun):
                planned.append(replace(unrun_result(row), operator=shown(folder)))
                continue
            try:
                setup.limits.check(row.inputs + row.outputs)
                planned.append(
                    FolderJob(folder, config, replace(row, deterministic=setup.deterministic), setup)
                )
            except MemoryError as error:
                planned.append(Result(row.name, Verdict.SKIPPED, str(error), operator=shown(folder)))
    if missing := set(only) - {each.name if isinstance(each, FolderJob) else each.case for each in planned}:
        raise ValueError(f"no sheet has a case named {min(missing)!r}")
    results = iter(run_jobs([each for each in planned if isinstance(each, FolderJob)], executor, progress))
    return [labelled(next(results), each) if isinstance(each, FolderJob) else each for each in planned]
