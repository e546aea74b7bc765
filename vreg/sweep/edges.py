"""Drawing the shapes where kernels go wrong, and shrinking one that does."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from vreg.operators import Case, Operator

SMALL = (1, 1, 2, 2, 3, 4, 5, 6)
# The elements in a block and in a register, for each width of element.
BOUNDARIES = (8, 16, 32, 64, 128, 256)
CORES = (1, 1, 2, 3, 7, 64, 72)
MOST_ELEMENTS = 2**17
EMPTY_SHARE = 0.03
SHRINK_TRIES = 300
C = TypeVar("C")


def draw_cases(
    operator: Operator, count: int, seed: int, fixed: Callable[[Case], Case] = lambda case: case
) -> list[Case]:
    """Seeded cases. For each dtype the first is empty and the second has one element.

    `fixed` puts in what the user chose.
    """
    rng = np.random.default_rng(seed)
    cases = []
    for number in range(count):
        turn, kind = divmod(number, len(operator.dtypes))
        rank = pick(rng, operator.ranks)
        shape = [1] * rank if turn == 1 else _edge_shape(rng, rank, operator)
        if rank and (turn == 0 or (turn > 1 and rng.random() < EMPTY_SHARE)):
            shape[rng.integers(rank)] = 0
        attrs = {
            **operator.example.attrs,
            **{k: pick(rng, values) for k, values in operator.choices.items()},
        }
        case = fixed(Case(tuple(shape), operator.dtypes[kind], attrs, pick(rng, CORES), seed))
        if operator.draw:
            case = fixed(operator.draw(case, rng))
        # `vreg run` starts from the example's attributes, so a case that it is to repeat must too.
        cases.append(replace(case, attrs={**operator.example.attrs, **case.attrs}))
    return cases


def pick(rng: np.random.Generator, values: Any) -> Any:
    return values[rng.integers(len(values))]


def _edge_shape(rng: np.random.Generator, rank: int, operator: Operator) -> list[int]:
    shape = [edge_length(rng, operator.sizes) for _ in range(rank)]
    limit = max(MOST_ELEMENTS, *(4 * size for size in operator.sizes), 0)
    for axis in rng.permutation(rank):
        if math.prod(shape) > limit:
            shape[axis] = pick(rng, SMALL)
    return shape


def edge_length(rng: np.random.Generator, sizes: Sequence[int]) -> int:
    choice = rng.random()
    if choice < 0.35:
        return pick(rng, SMALL)
    boundary = pick(rng, sizes if sizes and choice > 0.88 else BOUNDARIES)
    return max(boundary * pick(rng, (1, 1, 1, 2, 3)) + pick(rng, (-1, 0, 0, 1)), 1)


def shrink(operator: Operator, case: Case, fails: Callable[[Case], bool]) -> Case:
    return minimised(case, lambda each: _smaller(operator, each), fails)


def minimised(case: C, smaller: Callable[[C], Iterator[C]], fails: Callable[[C], bool]) -> C:
    """A case that no single step makes smaller while it still fails, or the best of SHRINK_TRIES tries."""
    tried: set[str] = set()
    while True:
        for candidate in smaller(case):
            if len(tried) < SHRINK_TRIES and repr(candidate) not in tried:
                tried.add(repr(candidate))
                if fails(candidate):
                    case = candidate
                    break
        else:
            return case


def shorter_lengths(length: int) -> list[int]:
    # Remainders keep a length's alignment, on which many faults depend.
    alike = (length % unit + extra for unit in BOUNDARIES for extra in (0, unit))
    lengths = {1, 2, 3, 4, *BOUNDARIES, *alike, length // 2, length * 7 // 8, length - 2, length - 1}
    return sorted(each for each in lengths if 0 < each < length)


def _smaller(operator: Operator, case: Case) -> Iterator[Case]:
    cores = case.cores or 0
    for fewer in (1, 2, cores // 2):
        if 0 < fewer < cores:
            yield replace(case, cores=fewer)
    for axis, length in enumerate(case.shape):
        before, after = case.shape[:axis], case.shape[axis + 1 :]
        if length == 1 and len(case.shape) - 1 in operator.ranks:
            yield replace(case, shape=before + after)
        for shorter in shorter_lengths(length):
            yield replace(case, shape=(*before, shorter, *after))
    for name in case.attrs:
        if name not in operator.example.attrs:
            yield replace(case, attrs={key: value for key, value in case.attrs.items() if key != name})
