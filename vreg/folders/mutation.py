"""Looking for the case that a folder's sheet misses: mutating its rows, and shrinking what fails."""

import math
import re
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vreg import host
from vreg.folders.cases import (
    FolderCase,
    Limits,
    blank_case,
    flat,
    mapped,
    members,
    options_of,
    sizing_attributes,
    varied,
)
from vreg.folders.config import config_for
from vreg.folders.jobs import FolderJob, Setup, labelled
from vreg.folders.rows import all_rows, sheet_dtype
from vreg.sweep.edges import SMALL, edge_length, minimised, pick, shorter_lengths
from vreg.sweep.jobs import Progress, Result, kind_of, run_jobs, with_shrunk_commands
from vreg.sweep.trial import Verdict

CORES = (56, 64, 72)
# A program may limit an operator's cores. With few, a small tensor gives each core several tiles.
FEW_CORES = (1, 2, 3)
MODES = (0, 1, 2, 3)
ROUND = 12  # cases drawn at once. It is fixed, so that the number of workers does not change the cases
MOST_ELEMENTS = 2**20
TRIES = 50  # to draw a case that is new
LONG = (1024, 4096, 16384, 32768)  # lengths around which a row stops fitting in the UB
GENERIC = ((4, 100), (100,), (3, 5, 64), (2, 3, 8, 8), (2, 3, 4, 8, 8))


class Mutator:
    """Draws cases from those that passed, and most from those that reached a new key or line.

    `fixed` has the first input's dtype, the attributes, the cores and the determinism that the user chose.
    `has_switch` says whether the operator has deterministic paths.
    """

    def __init__(
        self,
        definition: host.Definition,
        rows: Sequence[FolderCase],
        limits: Limits,
        seed: int,
        has_switch: bool,
        **fixed: Any,
    ) -> None:
        self.definition, self.limits, self.rng = definition, limits, np.random.default_rng(seed)
        self.dtype, self.attrs, self.cores = fixed["dtype"], fixed["attrs"], fixed["cores"]
        self.deterministic, self.has_switch = fixed["deterministic"], has_switch
        self.combinations = [
            each.dtypes
            for each in definition.combinations
            if self.dtype in (None, each.dtypes[0]) and all(map(_is_held, each.dtypes))
        ]
        if not self.combinations:
            raise ValueError(f"{definition.name} has no first input of the dtype {self.dtype}")
        starts = [varied(definition, row) for row in rows] or list(self._generic())
        self.untried = [starts[i] for i in self.rng.permutation(len(starts))]
        self.starts = starts
        # Inputs that have one element in every row are scalars, unless all are.
        longer = {i for row in rows for i, x in enumerate(row.inputs) if any(y.size != 1 for y in members(x))}
        self.scalars = set(range(len(definition.inputs))) - longer if longer else set()
        self.choices = _choices(definition, rows)
        self.taken: list[tuple[FolderCase, tuple[int, ...]]] = []  # with the numbers in its tiling data
        self.favoured: list[tuple[FolderCase, tuple[int, ...]]] = []
        self.reached: set[object] = set()
        self.seen: set[str] = set()

    def draw(self) -> FolderCase | None:
        for _ in range(TRIES):
            if self.untried and (not self.taken or self.rng.random() < 0.25):
                case, sizes = self.untried.pop(), ()
                case = self._changed(case, case.shapes, case.attrs, case.dtypes, case.cores)
            else:
                pool = self.favoured if self.favoured and self.rng.random() < 0.7 else self.taken
                parent, sizes = pick(self.rng, pool) if pool else (pick(self.rng, self.starts), ())
                case = self._mutated(parent, sizes)
            case = self._within_limits(case)
            if case.name not in self.seen:
                self.seen.add(case.name)
                return case
        return None

    def learn(self, case: FolderCase, result: Result) -> None:
        # The mutants of a case that fails would mostly repeat its failure, and hide others behind it.
        if result.reach is None or result.verdict != Verdict.PASS:
            return
        reached = {result.reach.key, *(line for line, ran in result.reach.lines.items() if ran)}
        self.taken.append((case, result.reach.sizes))
        if reached - self.reached:
            self.favoured.append(self.taken[-1])
            self.reached |= reached

    def smaller(self, case: FolderCase) -> Iterator[FolderCase]:
        if case.cores not in (None, 64, self.cores):
            yield self._changed(case, case.shapes, case.attrs, case.dtypes, None)
        if case.deterministic and not self.deterministic:
            yield self._changed(
                replace(case, deterministic=False), case.shapes, case.attrs, case.dtypes, case.cores
            )
        for length in sorted(_lengths(case), reverse=True):
            for shorter in shorter_lengths(length):
                yield self._with_length(case, length, shorter)
        for axis, length in _axes(case):
            for shorter in (
                shorter_lengths(length) if len({a for a, n in _axes(case) if n == length}) > 1 else ()
            ):
                yield self._with_length(case, length, shorter, axis)

    def _generic(self) -> Iterator[FolderCase]:
        """The first input has a usual shape. The others have it too, or part of it, or one element."""
        base = blank_case(self.definition)
        for shape in GENERIC:
            for other in dict.fromkeys((shape, shape[-1:], (1,), shape[:1], shape[1:2], (*shape[:-1], 1))):
                shapes = [x if x is None else other if i else shape for i, x in enumerate(base.shapes)]
                yield varied(self.definition, base, shapes)

    def _mutated(self, case: FolderCase, sizes: tuple[int, ...]) -> FolderCase:
        rng, dtypes, attrs = self.rng, case.dtypes, dict(case.attrs)
        if rng.random() < 0.2:
            dtypes = self._dtypes(case, pick(rng, self.combinations))
        if self.choices and rng.random() < 0.25:
            name = pick(rng, list(self.choices))
            attrs[name] = pick(rng, self.choices[name])
        if (sizing := sizing_attributes(case.base or case)) and rng.random() < 0.3:
            name = pick(rng, list(sizing))  # it only grows, as indices may have to stay below it
            attrs[name] = sizing[name] + pick(rng, (1, *LONG, 2 * LONG[-1], 4 * LONG[-1]))
        if self.has_switch and rng.random() < 0.3:
            case = replace(case, deterministic=not case.deterministic)
        cores = pick(rng, FEW_CORES if rng.random() < 0.3 else CORES)
        case = self._changed(case, case.shapes, attrs, dtypes, cores)
        for _ in range(pick(rng, (1, 1, 2)) if _axes(case, self.scalars) else 0):
            axis, old = pick(rng, _axes(case, self.scalars))
            new = self._length(case, old, sizes)
            if old > 1 and old % 2 == 0 and rng.random() < 0.3:  # it may be split into halves
                case = self._with_length(case, old, 2 * new)
                case = self._with_length(case, old // 2, new) if old // 2 not in (1, 2 * new) else case
                continue
            # A length of 1 is in many places that have nothing to do with each other.
            case = self._with_length(case, old, new, axis if old == 1 or rng.random() < 0.3 else None)
        return case

    def _length(self, case: FolderCase, old: int, sizes: tuple[int, ...]) -> int:
        rng, cores = self.rng, case.cores or 64
        choice = rng.random()
        if choice < 0.05:
            return 0
        if choice < 0.2:  # as long as the limit allows, for loops that turn only after a whole tile
            shapes = [spec.shape for spec in flat(case.inputs) if spec.shape and old in spec.shape]
            rest = max(math.prod(n or 1 for n in shape) // (old or 1) for shape in shapes)
            return max((self.limits.elements or MOST_ELEMENTS) // rest - pick(rng, (0, 1, 7)), 1)
        if choice < 0.55:
            return edge_length(rng, ())
        near = (cores, 2 * cores) if choice < 0.65 else sizes if sizes and choice < 0.85 else LONG
        return int(max(pick(rng, near) * pick(rng, (1, 1, 2)) + pick(rng, (-1, 0, 1)), 1))

    def _within_limits(self, case: FolderCase) -> FolderCase:
        for _ in range(TRIES):
            if self.limits.admit(case) or not _lengths(case):
                break
            length = pick(self.rng, sorted(_lengths(case))[-3:])
            case = self._with_length(case, length, min(length, pick(self.rng, (*SMALL, length // 8 + 1))))
        return case

    def _with_length(self, case: FolderCase, old: int, new: int, axis: int | None = None) -> FolderCase:
        """Replace a length wherever it occurs, or only on one axis, counted from the end."""

        def shaped(shape: Sequence[Any] | None) -> tuple[Any, ...] | None:
            places = enumerate(shape or (), -len(shape or ()))
            return shape and tuple(new if n == old and axis in (None, i) else n for i, n in places)  # type: ignore[return-value]

        shapes = [
            case.shapes[i] if i in self.scalars else mapped(lambda spec: shaped(spec.shape), each)
            for i, each in enumerate(case.inputs)
        ]
        attrs = dict(case.attrs)
        for name, value in attrs.items():
            # Small numbers in a list are more often axes or strides than lengths.
            if isinstance(value, list | tuple) and old > max(SMALL) and old in value:
                attrs[name] = type(value)(shaped(value) or ())
        return self._changed(case, shapes, attrs, case.dtypes, case.cores)

    def _dtypes(self, case: FolderCase, combination: Sequence[str]) -> tuple[str | None, ...]:
        return tuple(
            new if old is not None else None
            for old, new in zip(case.dtypes, [*combination, *case.dtypes], strict=False)
        )

    def _changed(
        self,
        case: FolderCase,
        shapes: Sequence[Any],
        attrs: Mapping[str, Any],
        dtypes: Sequence[str | None],
        cores: int | None,
    ) -> FolderCase:
        base = case.base or case
        if self.dtype and dtypes and dtypes[0] != self.dtype:
            dtypes = self._dtypes(case, self.combinations[0])
        made = varied(self.definition, base, shapes, dtypes, {**attrs, **self.attrs}, self.cores or cores)
        made = replace(made, deterministic=self.deterministic or case.deterministic)
        return replace(made, name=shlex.join([base.name] * bool(base.sheet) + options_of(made)))


def _choices(definition: host.Definition, rows: Sequence[FolderCase]) -> dict[str, list[Any]]:
    """The values of the attributes that choose a path. Others, such as an axis, are tied to the shapes."""
    choices = {}
    for each in definition.attributes:
        used = [each.default, *(row.attrs.get(each.name) for row in rows)]
        values: Sequence[Any] = ()
        if each.kind == "Bool":
            values = (False, True)
        elif each.kind == "Int" and "mode" in each.name.lower():
            values = (*MODES, *(x for x in used if isinstance(x, int)))
        elif each.kind == "String" and not re.search("format|layout", each.name.lower()):
            values = [x for x in used if isinstance(x, str) and x]
        if len(set(values)) > 1:
            choices[each.name] = sorted(set(values))
    return choices


def _reads_switch(folder: Path) -> bool:
    sources = (x for x in folder.glob("op_*/**/*") if x.suffix in (".cpp", ".h") and "op_api" not in x.parts)
    return any(re.search(rb"GetDeterministic|DETERMINISTIC_MODE", each.read_bytes()) for each in sources)


def _is_held(dtype: str) -> bool:
    try:
        return bool(sheet_dtype(dtype))
    except ValueError:
        return False


def _axes(case: FolderCase, skipped: Container[int] = ()) -> list[tuple[int, int]]:
    """Each axis of the inputs, counted from the end, with its length."""
    shapes = [spec.shape or () for spec in flat(x for i, x in enumerate(case.inputs) if i not in skipped)]
    return sorted({each for shape in shapes for each in enumerate(shape, -len(shape))})


def _lengths(case: FolderCase) -> set[int]:
    return {length for _, length in _axes(case) if length > 1}


def sweep_folder(
    folder: Path,
    setup: Setup,
    executor: Executor | None = None,
    *,
    cases: int = 200,
    dtype: str | None = None,
    attrs: Mapping[str, Any] | None = None,
    sheets: Sequence[Path] = (),
    progress: Progress | None = None,
) -> list[Result]:
    """One result for each of up to `cases` seeded cases. The first failure of each kind is shrunk."""
    config, most = config_for(folder, setup.given), setup.limits.elements or MOST_ELEMENTS
    defines = dict(each.split("=", 1) for each in config.defines)
    with host.HostOperator(folder, config.libraries, config.include_dirs, defines) as operator:
        definition = operator.definition
    rows = [row for row in all_rows(folder, sheets) if isinstance(row, FolderCase)]
    check_attributes(definition, attrs or {}, rows)
    limits = replace(setup.limits, elements=most)
    fixed = {"dtype": dtype, "attrs": attrs or {}, "cores": setup.cores, "deterministic": setup.deterministic}
    mutator = Mutator(definition, rows, limits, setup.seed, _reads_switch(folder), **fixed)
    # An output may be larger than the inputs from which it is made.
    setup = replace(setup, covers=True, limits=replace(limits, elements=setup.limits.elements or 4 * most))
    jobs: list[FolderJob] = []
    results: list[Result] = []
    for _ in range(math.ceil(cases / ROUND)):
        drawn = (mutator.draw() for _ in range(min(ROUND, cases - len(jobs))))
        batch = [FolderJob(folder, config, case, setup, is_drawn=True) for case in drawn if case]
        done = run_jobs(batch, executor, progress and (lambda count, _: progress(len(jobs) + count, cases)))
        for job, result in zip(batch, done, strict=True):
            mutator.learn(job.case, result)
            jobs.append(job)
            results.append(labelled(result, job))
        if all(result.bad_row for result in done):  # something is missing for every case
            break

    def smallest(number: int) -> str:
        job, kind = jobs[number], kind_of(results[number])

        def fails(case: FolderCase) -> bool:
            return kind_of(run_jobs([replace(job, case=case)], executor)[0]) == kind

        is_slow = results[number].seconds == 0  # its worker was lost, and each try would wait as long
        return replace(
            job, case=job.case if is_slow else minimised(job.case, mutator.smaller, fails)
        ).command()

    return with_shrunk_commands(results, smallest, lambda number: jobs[number].command())


def check_attributes(
    definition: host.Definition, attrs: Mapping[str, Any], rows: Sequence[FolderCase]
) -> None:
    """An attribute that the user gives is the operator's, or sets an input, or is one that a sheet has."""
    own = [each.name for each in definition.attributes]
    known = {*own, *(each.name for each in definition.inputs), *(name for row in rows for name in row.attrs)}
    if unknown := attrs.keys() - known:
        raise ValueError(
            f"{definition.name} has no attribute {min(unknown)!r}; it has {', '.join(own) or 'none'}"
        )
