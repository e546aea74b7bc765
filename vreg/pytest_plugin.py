"""Operator folders' sheet rows as pytest's tests. Switch it on with `-p vreg.pytest_plugin`."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from vreg.faults import HazardWarning
from vreg.folders.cases import FolderCase, Limits
from vreg.folders.config import Config, config_for
from vreg.folders.jobs import FolderJob, Setup, labelled, unrun_result
from vreg.folders.rows import Unrun, rows_of, sheets_of
from vreg.host.folder import is_operator
from vreg.sweep.inputs import MEMORY_LIMIT
from vreg.sweep.jobs import Result, run_task
from vreg.sweep.workers import WorkerLost, isolated

SETUP = pytest.StashKey[Setup]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vreg")
    group.addoption("--vreg-max-elements", type=int, metavar="N", help="Skip a row with a larger tensor.")
    group.addoption("--vreg-timeout", type=float, default=600, metavar="SECONDS", help="For each row (600).")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[SETUP] = Setup(limits=Limits(MEMORY_LIMIT, config.getoption("vreg_max_elements")))


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    path = file_path.resolve() if file_path.suffix.lower() == ".csv" else Path()
    for above in path.parents:
        if above.name == "tests" and is_operator(above.parent) and path in sheets_of(above.parent):
            return Sheet.from_parent(parent, path=file_path, folder=above.parent)
    return None


class Sheet(pytest.File):
    def __init__(self, *, folder: Path, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.folder = folder

    def collect(self) -> Iterator[pytest.Item]:
        try:
            self.settings = config_for(self.folder, Config())
        except ValueError as error:
            raise self.CollectError(str(error)) from error
        names = set()
        for number, row in enumerate(rows_of(self.path.resolve()), 1):
            yield Row.from_parent(
                self, name=f"{row.name}-{number}" if row.name in names else row.name, row=row
            )
            names.add(row.name)


class Row(pytest.Item):
    parent: Sheet

    def __init__(self, *, row: FolderCase | Unrun, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.row = row

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.row.line - 1 if isinstance(self.row, FolderCase) else 0, self.name

    def runtest(self) -> None:
        result = self._result()
        if result.verdict.failed or result.bad_row:
            repeat = f"\nTo repeat it: {result.command}" if result.command else ""
            pytest.fail(f"{result.verdict}: {result.reason}{repeat}", pytrace=False)
        if result.verdict != "pass":
            pytest.skip(f"{result.verdict}: {result.reason}")
        if result.reason:
            warnings.warn(result.reason, HazardWarning if result.caught else UserWarning, stacklevel=1)

    def _result(self) -> Result:
        if isinstance(self.row, Unrun):
            return unrun_result(self.row)
        job = FolderJob(self.parent.folder, self.parent.settings, self.row, self.config.stash[SETUP])
        try:
            return labelled(isolated(self.config.getoption("vreg_timeout"), run_task, job), job)
        except WorkerLost as error:
            return labelled(Result.lost(job.name, error), job)
