"""Time and the checker's memory as ArgMaxGrad grows, each size in a process of its own. Linux only."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.arg_max_grad import inputs
from bench.harness import best_of
from vreg.kernels.arg_max_grad import arg_max_grad, reference

CASES = [
    *(((outer, 512, 512), np.float32) for outer in (40, 400)),
    *(((outer, 128, 33), np.float32) for outer in (2400, 24000)),
    *(((outer, 2, 1), np.float32) for outer in (5_000_000, 50_000_000)),
    ((8200, 512, 512), np.int8),  # above 2**31 elements
]


class Row(NamedTuple):
    case: str
    million_elements: float
    ns_an_element: float
    tensors_mb: float
    other_mb: float


def status_bytes(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def measure(shape: tuple[int, ...], dtype: Any) -> Row:
    arg_max_grad(*inputs((2, *shape[1:]), dtype))
    var, index, updates, axis = inputs(shape, dtype)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = status_bytes("VmRSS")
    result = arg_max_grad(var, index, updates, axis)
    other = status_bytes("VmHWM") - before - result.nbytes
    (seconds,) = best_of(lambda: arg_max_grad(var, index, updates, axis), rounds=2)
    for part in np.array_split(np.arange(len(var)), 40):
        np.testing.assert_array_equal(result[part], reference(var[part], index[part], updates[part], axis))
    tensors = sum(array.nbytes for array in (result, var, index, updates))
    return Row(
        f"{np.dtype(dtype)} {shape}", var.size / 1e6, 1e9 * seconds / var.size, tensors / 1e6, other / 1e6
    )


def rows() -> Iterator[Row]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        yield from pool.map(measure, *zip(*CASES, strict=True))
