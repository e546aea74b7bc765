"""A case as a message that any worker can run, and its result as plain data."""

import shlex
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, as_completed
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from vreg import dtypes
from vreg.chip import Chip
from vreg.faults import Fault, HazardWarning
from vreg.operators import Arguments, Case, Operator, Row, Tensor, Tolerance
from vreg.settings import get_options, options
from vreg.sweep.catalog import find, spec_of
from vreg.sweep.inputs import MEMORY_LIMIT, allocate, check_size, planned_bytes
from vreg.sweep.literals import format_attribute
from vreg.sweep.trial import Trial, Verdict, check_bug, run_trial
from vreg.sweep.workers import WorkerLost, Workers

MOST_SHRUNK = 5  # kinds of failure


class Reach(NamedTuple):
    """How far a case got into an operator folder's kernel.

    built: the keys that the kernel has for the case's dtypes.
    sizes: numbers in its tiling data that may be the lengths of tiles.
    lines: for each line that has code in its variant, whether it ran. It is empty unless that was recorded.
    """

    key: int
    built: frozenset[int]
    sizes: tuple[int, ...]
    lines: Mapping[tuple[str, int], bool]


@dataclass(frozen=True)
class Result:
    """The verdict on one case.

    command: a `vreg run` command that repeats a drawn case's failure, at its smallest.
    caught:  the class of the fault or warning that vreg reported, and `place` its file and line.
    bad_row: the case is a sheet's row that could not be read, or its folder lacks a header or a symbol.
    operator, reach, is_compared: for an operator folder, its path, what ran, and whether a golden judged it.
    """

    case: str
    verdict: Verdict
    reason: str = ""
    command: str | None = None
    caught: str | None = None
    place: str | None = None
    bad_row: bool = False
    seconds: float = field(default=0.0, compare=False)
    operator: str | None = None
    reach: Reach | None = None
    is_compared: bool = True

    @classmethod
    def lost(cls, case: str, error: BaseException) -> "Result":
        reason = str(error) if isinstance(error, WorkerLost) else f"a worker failed: {error!r}"
        return cls(case, Verdict.FAULT, reason)


class Task(Protocol):
    @property
    def name(self) -> str: ...

    def run(self) -> Result: ...


Progress = Callable[[int, int], None]
BATCH = 1024  # jobs submitted at once


def current_settings() -> dict[str, Any]:
    return {name: getattr(get_options(), name) for name in ("checks", "step", "threads", "chip", "allow")}


@dataclass(frozen=True)
class Job:
    """It carries the caller's options, which a worker would not otherwise see."""

    name: str
    operator: str | Operator
    case: Case | Row
    bug: str | None = None
    seed: int = 0
    tolerances: tuple[Tolerance, ...] = ()
    memory_limit: int = MEMORY_LIMIT
    settings: dict[str, Any] = field(default_factory=current_settings)

    def run(self) -> Result:
        start = time.perf_counter()
        try:
            trial = _try(self)
        except Exception as error:
            trial = Trial.stopped_by(error)
        return result_of(self.name, trial, start)


def chip_for(cores: int | None, chip: Chip) -> Chip:
    return chip if cores is None else replace(chip, cores=cores)


def row_bytes(row: Row) -> int:
    return sum(tensor.nbytes for tensor in (*row.inputs, *row.outputs) if tensor)


def run_task(task: Task) -> Result:
    return task.run()


def result_of(name: str, trial: Trial, start: float) -> Result:
    found = trial.error if isinstance(trial.error, Fault | HazardWarning) else None
    return Result(
        name,
        trial.verdict,
        trial.reason,
        caught=type(found).__name__ if found else None,
        place=f"{found.filename}:{found.lineno}" if isinstance(found, Fault) and found.filename else None,
        seconds=time.perf_counter() - start,
    )


def _try(job: Job) -> Trial:
    operator, case = find(job.operator), job.case
    check_bug(operator, job.bug)
    chip = chip_for(None if isinstance(case, Row) else case.cores, job.settings["chip"])
    with options(**job.settings), options(chip=chip):
        if isinstance(case, Case):
            return run_trial(operator, _inputs(operator.case_arguments(case), case.seed, job), job.bug)
        check_size(row_bytes(case), job.memory_limit)
        arguments = _inputs(operator.row_arguments(case), job.seed, job)
        trial = run_trial(operator, arguments, job.bug, job.tolerances)
    if trial.verdict is Verdict.PASS:
        _check_outputs(trial.outputs, [tensor for tensor in case.outputs if tensor])
    return trial


def _inputs(arguments: Arguments, seed: int, job: Job) -> Arguments:
    check_size(planned_bytes(arguments), job.memory_limit)
    return allocate(arguments, seed)


def _check_outputs(outputs: Sequence[np.ndarray], listed: Sequence[Tensor]) -> None:
    """Agreeing with the reference is no pass if the row asked for something else."""
    if len(listed) > len(outputs):
        raise ValueError(f"the row lists {len(listed)} outputs, and the operator gives {len(outputs)}")
    for i, (output, tensor) in enumerate(zip(outputs, listed, strict=False)):
        if tensor.dtype in (*dtypes.PACKED, dtypes.E1M2X2):
            continue  # an operator may pack these two to a byte
        if output.dtype != tensor.dtype or output.nbytes != tensor.nbytes:
            wanted, given = (f"{dtypes.name(x.dtype)} {list(x.shape)}" for x in (tensor, output))
            raise ValueError(f"the row lists output {i} as {wanted}, and the operator gives {given}")


def run_jobs(
    jobs: Sequence[Task], executor: Executor | None, progress: Progress | None = None
) -> list[Result]:
    """The results in the jobs' order. Without an executor they are run here, one after another."""
    results: dict[int, Result] = {}
    if progress:
        progress(0, len(jobs))
    with closing(_finished(jobs, executor)) as finished:
        for number, result in finished:
            results[number] = result
            if progress:
                progress(len(results), len(jobs))
    return [results[number] for number in range(len(jobs))]


def _finished(jobs: Sequence[Task], executor: Executor | None) -> Generator[tuple[int, Result], None, None]:
    """Each job's number and result, as it ends. Closing the generator cancels the jobs that still wait."""
    if executor is None:
        yield from enumerate(map(run_task, jobs))
        return
    for start in range(0, len(jobs), BATCH):
        futures = {_submit(executor, job): n for n, job in enumerate(jobs[start : start + BATCH], start)}
        try:
            for future in as_completed(futures):
                number = futures[future]
                if error := future.exception():
                    yield number, Result.lost(jobs[number].name, error)
                else:
                    yield number, future.result()
        finally:
            for future in futures:
                future.cancel()


def _submit(executor: Executor, job: Task) -> Future[Result]:
    try:
        return executor.submit(run_task, job)
    except BrokenExecutor as error:  # an earlier job ended its process
        future: Future[Result] = Future()
        future.set_exception(error)
        return future


def local_executor(workers: int) -> AbstractContextManager[Executor | None]:
    """Worker processes on this host, or none if one is enough."""
    return Workers(workers) if workers > 1 else nullcontext()


def kind_of(result: Result) -> tuple[object, ...]:
    return result.verdict, result.caught, result.place


def with_shrunk_commands(
    results: Sequence[Result], smallest: Callable[[int], str], unshrunk: Callable[[int], str]
) -> list[Result]:
    """Each failure gets the command of the smallest case of its kind. The functions take its number."""
    commands: dict[tuple[object, ...], str] = {}
    marked = list(results)
    for i, result in enumerate(results):
        if result.verdict.failed:
            if kind_of(result) not in commands and len(commands) < MOST_SHRUNK:
                commands[kind_of(result)] = smallest(i)
            marked[i] = replace(result, command=commands.get(kind_of(result)) or unshrunk(i))
    return marked


def case_options(case: Case) -> list[str]:
    """The options of `vreg run` that give this case."""
    words = ["--shape", ",".join(map(str, case.shape)) or "()", "--dtype", dtypes.name(case.dtype)]
    for name, value in case.attrs.items():
        words += ["--attr", f"{name}={format_attribute(value)}"]
    if case.cores is not None:
        words += ["--cores", str(case.cores)]
    return [*words, "--seed", str(case.seed)] if case.seed else words


def command(job: Job) -> str:
    """The shell command that repeats a job whose case is a `Case`."""
    assert isinstance(job.case, Case)
    extra = (["--bug", job.bug] if job.bug else []) + ([] if job.settings["checks"] else ["--no-checks"])
    extra += [word for fault in job.settings["allow"] for word in ("--allow", fault.__name__)]
    return shlex.join(["vreg", "run", spec_of(job.operator), *case_options(job.case), *extra])
