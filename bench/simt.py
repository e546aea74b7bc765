"""SIMT kernels with all checks on, beside plain loops and Numba's CUDA simulator: `python -m bench.simt`."""

import importlib
import os
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

import vreg
from bench.harness import best_of
from vreg import Simt

THREADS, ROW, BINS, DIVISOR = 2048, 33, 256, 77
SIZES = ((131_000, 4), (4_000_000, 64))  # elements and blocks
SIMULATED = 2048  # elements, in blocks of 64 threads
cuda: Any = None
simt = vreg.simt_vf(launch_bounds=THREADS)


def mine(n: int) -> range:
    first = Simt.blockIdx.x * Simt.blockDim.x + Simt.threadIdx.x
    return range(first, n, Simt.gridDim.x * Simt.blockDim.x)


@simt
def scale(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    for i in mine(n):
        y.SetValue(i, x.GetValue(i) * 2 + 1)


@simt
def gather(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    for i in mine(n):
        y.SetValue(i, x.GetValue(index.GetValue(i)))


@simt
def scatter(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    for i in mine(n):
        y.SetValue(index.GetValue(i), x.GetValue(i))


@simt
def row_gather(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    for i in mine(n):
        row = i // width
        y.SetValue(i, x.GetValue(index.GetValue(row) * width + i - row * width))


@simt
def histogram(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    for i in mine(n):
        Simt.AtomicAdd(y + (index.GetValue(i) & BINS - 1), 1)


@simt
def sum_block(x: Any, partial: Any, y: Any, n: int) -> None:
    thread, total = Simt.threadIdx.x, np.float32(0)
    for i in mine(n):
        total += x.GetValue(i)
    partial.SetValue(thread, total)
    half = Simt.blockDim.x // 2
    while half:
        Simt.ThreadBarrier()
        if thread < half:
            partial.SetValue(thread, partial.GetValue(thread) + partial.GetValue(thread + half))
        half //= 2
    if thread == 0:
        y.SetValue(Simt.blockIdx.x, partial.GetValue(0))


@vreg.kernel
def tree_sum(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    pipe, partial = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(partial, 4 * THREADS)
    Simt.VF_CALL(sum_block, THREADS, x, partial.Get(np.float32), y, n)


@simt
def divergent(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    for i in mine(n):
        value = x.GetValue(i)
        for _ in range(index.GetValue(i) & 7):
            value = value * np.float32(0.5) + 1
        y.SetValue(i, value)


@simt
def division(x: Any, index: Any, y: Any, n: int, width: int) -> None:
    for i in mine(n):
        wide = index.GetValue(i) + 2**40
        y.SetValue(i, wide // width + wide % width)


@numba.njit
def plain_scale(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for i in range(len(y)):
        y[i] = x[i] * np.float32(2) + np.float32(1)


@numba.njit
def plain_gather(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for i in range(len(y)):
        y[i] = x[np.uint32(index[i])]


@numba.njit
def plain_scatter(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for i in range(len(y)):
        y[np.uint32(index[i])] = x[i]


@numba.njit(error_model="numpy")
def plain_row_gather(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for row in range(len(index)):
        for column in range(width):
            y[np.uint64(row * width + column)] = x[np.uint64(index[row] * width + column)]


@numba.njit
def plain_histogram(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for i in range(len(index)):
        y[index[i] & BINS - 1] += 1


@numba.njit
def plain_tree_sum(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for block in range(blocks):
        partial = np.zeros(THREADS, np.float32)
        for start in range(block * THREADS, len(x), blocks * THREADS):
            part = x[start : start + THREADS]
            for thread in range(len(part)):
                partial[thread] += part[thread]
        half = THREADS // 2
        while half:
            upper = partial[half:]
            for thread in range(half):
                partial[thread] += upper[thread]
            half //= 2
        y[block] = partial[0]


@numba.njit
def plain_divergent(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for i in range(len(y)):
        value = x[i]
        for _ in range(index[i] & 7):
            value = value * np.float32(0.5) + np.float32(1)
        y[i] = value


@numba.njit(error_model="numpy")
def plain_division(x: Any, index: Any, y: Any, width: int, blocks: int) -> None:
    for i in range(len(y)):
        wide = np.uint64(index[i] + 2**40)
        y[i] = wide // np.uint64(width) + wide % np.uint64(width)


class Case(NamedTuple):
    kernel: Any
    plain: Callable[..., None]
    step: Callable[..., None] | None  # one element, for the simulator
    result: Any = np.float32


def _set(y: Any, at: int, value: Any) -> None:
    y[at] = value


def _halved(value: Any, times: int) -> Any:
    return _halved(value * np.float32(0.5) + 1, times - 1) if times else value


CASES = {
    "map": Case(scale, plain_scale, lambda cuda, x, index, y, i: _set(y, i, x[i] * 2 + 1)),
    "gather": Case(gather, plain_gather, lambda cuda, x, index, y, i: _set(y, i, x[index[i]])),
    "scatter": Case(scatter, plain_scatter, lambda cuda, x, index, y, i: _set(y, index[i], x[i])),
    "row gather": Case(
        row_gather,
        plain_row_gather,
        lambda cuda, x, index, y, i: _set(y, i, x[index[i // ROW] * ROW + i % ROW]),
    ),
    "histogram": Case(
        histogram,
        plain_histogram,
        lambda cuda, x, index, y, i: cuda.atomic.add(y, index[i] & BINS - 1, 1),
        np.int32,
    ),
    "tree sum": Case(tree_sum, plain_tree_sum, None),
    "divergent loop": Case(
        divergent, plain_divergent, lambda cuda, x, index, y, i: _set(y, i, _halved(x[i], index[i] & 7))
    ),
    "64-bit division": Case(
        division,
        plain_division,
        lambda cuda, x, index, y, i: _set(y, i, sum(divmod(int(index[i]) + 2**40, DIVISOR))),
        np.int64,
    ),
}


def arrays(name: str, n: int, blocks: int) -> tuple[Any, Any, Any]:
    rng, width = np.random.default_rng(0), ROW if name == "row gather" else 1
    index = rng.permutation(n // width).astype(np.int32)
    x = rng.random(len(index) * width, np.float32)
    return x, index, np.zeros({"histogram": BINS, "tree sum": blocks}.get(name, len(x)), CASES[name].result)


def measure(name: str, n: int, blocks: int) -> tuple[float, float]:
    """Nanoseconds an element, in vreg and in the plain loop."""
    case, (x, index, y) = CASES[name], arrays(name, n, blocks)
    expected, width = y.copy(), ROW if name == "row gather" else DIVISOR
    launch = case.kernel[blocks] if name == "tree sum" else case.kernel[blocks, THREADS]
    runs = (
        lambda: launch(x, index, y if name == "histogram" else vreg.Out(y), len(x), width),
        lambda: case.plain(x, index, expected, width, blocks),
    )
    seconds = best_of(*runs, rounds=40 if n < 10**6 else 7, clock=time.process_time)
    assert np.array_equal(y, expected), name
    return seconds[0] / len(x) * 1e9, seconds[1] / len(x) * 1e9


def simulate(name: str) -> float:
    """Nanoseconds an element in Numba's CUDA simulator, which checks no races."""
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    numba.core.config.reload_config()
    global cuda
    cuda = importlib.import_module("numba.cuda")  # the simulator swaps this global

    step, (x, index, y) = CASES[name].step, arrays(name, SIMULATED, 2)

    @cuda.jit
    def each(x: Any, index: Any, y: Any) -> None:
        for i in range(cuda.grid(1), len(x), cuda.gridsize(1)):
            step(cuda, x, index, y, i)  # type: ignore[misc]

    @cuda.jit
    def tree(x: Any, index: Any, y: Any) -> None:
        partial, thread = cuda.shared.array(64, np.float32), cuda.threadIdx.x
        partial[thread] = sum(x[i] for i in range(cuda.grid(1), len(x), cuda.gridsize(1)))
        for half in (32, 16, 8, 4, 2, 1):
            cuda.syncthreads()
            if thread < half:
                partial[thread] += partial[thread + half]
        if thread == 0:
            y[cuda.blockIdx.x] = partial[0]

    start = time.perf_counter()
    (each if step else tree)[2, 64](x, index, y)
    return (time.perf_counter() - start) / len(x) * 1e9


def main() -> None:
    print(f"{'ns an element':16}" + "".join(f"{n:>12,}   plain  ratio" for n, _ in SIZES) + "   simulator")
    ratios = []
    with vreg.options(threads=1, tier="hot"):
        for name in CASES:
            times = [measure(name, *size) for size in SIZES]
            ratios.append([ours / plain for ours, plain in times])
            cells = "".join(f"{ours:12.2f}{plain:8.2f}{ours / plain:7.1f}" for ours, plain in times)
            print(f"{name:16}{cells}{simulate(name):12,.0f}", flush=True)
    means = (statistics.geometric_mean(column) for column in zip(*ratios, strict=True))
    print(f"{'geometric mean':16}" + "".join(f"{mean:27.1f}" for mean in means))


if __name__ == "__main__":
    main()
