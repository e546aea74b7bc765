"""Running operators over many cases: the rows of a test sheet, or drawn edge shapes.

Both sweeps take any `concurrent.futures.Executor`, such as a process pool or Dask's
`client.get_executor()`. A worker finds the operator again by its name or its `file.py:name`.
The caller's `vreg.options` apply in the workers too.
"""

import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from os import PathLike
from typing import Any

from vreg.operators import Case, Operator
from vreg.sweep.catalog import find, name_in_sheets
from vreg.sweep.edges import draw_cases, shrink
from vreg.sweep.inputs import MEMORY_LIMIT
from vreg.sweep.jobs import (
    Job,
    Progress,
    Result,
    case_options,
    command,
    kind_of,
    run_jobs,
    with_shrunk_commands,
)
from vreg.sweep.sheet import BadRow, NotRun, SheetCase, Uncovered, read_sheet
from vreg.sweep.trial import Verdict, check_bug

__all__ = ["Result", "Verdict", "sweep_operator", "sweep_sheet"]


def sweep_sheet(
    path: str | PathLike[str],
    executor: Executor | None = None,
    *,
    operator: str | Operator | None = None,
    only: Sequence[str] = (),
    bug: str | None = None,
    seed: int = 0,
    memory_limit: int = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> list[Result]:
    """One result for each row of a TTK sheet, in its order.

    operator:     runs every row, in place of the installed operator that its `op_name` names.
    only:         the names of the cases to run; by default all.
    memory_limit: the most bytes that one case's tensors may take. A larger case is skipped.
    progress:     called with the number of cases done and their total.
    """
    rows = read_sheet(path)
    if missing := set(only) - {row[0] for row in rows}:
        raise ValueError(f"{path} has no case named {min(missing)!r}")
    if operator is not None:
        check_bug(find(operator), bug)

    def plan(row: SheetCase | tuple[str, NotRun]) -> Job | Result:
        if not isinstance(row, SheetCase):
            name, reason = row
            verdict = Verdict.UNSUPPORTED if isinstance(reason, Uncovered) else Verdict.SKIPPED
            return Result(name, verdict, str(reason), bad_row=isinstance(reason, BadRow))
        try:
            spec = operator or name_in_sheets(row.op_name)
        except ValueError as error:
            return Result(row.name, Verdict.UNSUPPORTED, str(error))
        return Job(row.name, spec, row.row, bug, seed, row.tolerances, memory_limit)

    planned = [plan(row) for row in rows if not only or row[0] in only]
    results = iter(run_jobs([job for job in planned if isinstance(job, Job)], executor, progress))
    return [next(results) if isinstance(item, Job) else item for item in planned]


def sweep_operator(
    operator: str | Operator,
    executor: Executor | None = None,
    *,
    cases: int = 200,
    seed: int = 0,
    bug: str | None = None,
    dtype: Any = None,
    attrs: Mapping[str, Any] | None = None,
    cores: int | None = None,
    memory_limit: int = MEMORY_LIMIT,
    progress: Progress | None = None,
) -> list[Result]:
    """One result for each of `cases` seeded edge cases. `dtype`, `attrs` and `cores` fix what is drawn.

    The first failure of each kind is shrunk. Every failure of that kind then has the small case's `command`.
    """
    found = find(operator)
    check_bug(found, bug)

    def fixed(case: Case) -> Case:
        chosen = case.dtype if dtype is None else dtype
        return replace(case, dtype=chosen, attrs={**case.attrs, **(attrs or {})}, cores=cores or case.cores)

    jobs = [
        Job(shlex.join(case_options(case)), operator, case, bug, memory_limit=memory_limit)
        for case in draw_cases(found, cases, seed, fixed)
    ]
    results = run_jobs(jobs, executor, progress)
    return with_shrunk_commands(
        results, lambda i: command(_smallest(jobs[i], results[i], executor)), lambda i: command(jobs[i])
    )


def _smallest(job: Job, failure: Result, executor: Executor | None) -> Job:
    def fails(case: Case) -> bool:
        return kind_of(run_jobs([replace(job, case=case)], executor)[0]) == kind_of(failure)

    assert isinstance(job.case, Case)
    return replace(job, case=shrink(find(job.operator), job.case, fails))
