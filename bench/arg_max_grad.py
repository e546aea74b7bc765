"""Whole ArgMaxGrad, arrays in and arrays out with every check on, beside np.where."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import vreg
from bench.harness import best_of
from vreg.kernels.arg_max_grad import MergeMode, arg_max_grad, compute_tiling, from_cpp, reference

SHAPES = ((64, 512, 512), (4096, 4096, 1), (4096, 256, 16), (4096, 128, 33), (16384, 256, 3), (1000000, 2, 1))
MODE_SHAPE = (1024, 256, 32)


class Row(NamedTuple):
    case: str
    milliseconds: float
    against_np_where: float
    two_threads_gain: float
    cpp_against_python: float


def inputs(shape: tuple[int, ...], dtype: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    rng, (outer, axis, inner) = np.random.default_rng(0), shape
    var = np.resize(rng.normal(size=65537).astype(dtype), shape)
    return var, rng.integers(0, axis, (outer, inner), np.int32), var[:, 0] + dtype(1), 1


def measure(shape: tuple[int, ...], dtype: Any, mode: MergeMode | None = None) -> Row:
    arguments = inputs(shape, dtype)

    def on_threads(threads: int, operator: Any = arg_max_grad) -> None:
        with vreg.options(threads=threads):
            operator(*arguments, mode)

    np.testing.assert_array_equal(arg_max_grad(*arguments, mode), reference(*arguments))
    numpy, two, one, cpp = best_of(
        partial(reference, *arguments),
        partial(on_threads, 2),
        partial(on_threads, 1),
        partial(on_threads, 1, from_cpp.arg_max_grad),
        rounds=5,
    )
    return Row(
        f"{np.dtype(dtype)} {shape} {mode.name if mode is not None else ''}".strip(),
        1e3 * two,
        two / numpy,
        one / two,
        cpp / one,
    )


def rows() -> Iterator[Row]:
    for shape in SHAPES:
        for dtype in (np.float32, np.float16):
            yield measure(shape, dtype)
    for mode in MergeMode:
        with suppress(ValueError):
            compute_tiling(MODE_SHAPE, np.float32, 1, mode)
            yield measure(MODE_SHAPE, np.float32, mode)
