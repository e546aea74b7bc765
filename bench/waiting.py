"""How long a user waits: for commands and compilation (in processor time), and for small calls."""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args
from unittest import mock

import numpy as np

import vreg
from bench.harness import best_of, in_one_launch
from bench.vector_functions import axpy
from vreg import Reg
from vreg.kernels.arg_max_grad import arg_max_grad
from vreg.launch import library
from vreg.native import functions
from vreg.settings import Tier

EXAMPLE = Path(__file__).parents[1] / "examples/row_norm"
# A function is made of copies of a loop of ten sites, the same in both languages.
SITES_IN_LOOP = 10
CPP_START = """
#include "kernel_operator.h"
using namespace AscendC;
__simd_vf__ void Sites(__ubuf__ float* out, __ubuf__ float* x, __ubuf__ float* y, uint32_t count)
{
    Reg::RegTensor<float> a, b, c;
    Reg::MaskReg above;
"""
CPP_LOOP = """
    for (uint32_t at = 0, left = count; at < count; at += 64) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(left);
        Reg::LoadAlign(a, x + at);
        Reg::LoadAlign(b, y + at);
        Reg::Mul(c, a, b, mask);
        Reg::Exp(c, c, mask);
        Reg::Adds(c, c, 1.0f, mask);
        Reg::Div(c, a, c, mask);
        Reg::Compare<float, CMPMODE::GT>(above, a, b, mask);
        Reg::Select(c, c, b, above);
        Reg::StoreAlign(out + at, c, mask);
    }
"""
PYTHON_START = """
def sites(out, x, y, count):
    a, b, c, above = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), Reg.MaskReg()
"""
PYTHON_LOOP = """
    for at in range(0, count, 64):
        mask, _ = Reg.UpdateMask(x.dtype, count - at)
        Reg.LoadAlign(a, x + at)
        Reg.LoadAlign(b, y + at)
        Reg.Mul(c, a, b, mask)
        Reg.Exp(c, c, mask)
        Reg.Adds(c, c, 1, mask)
        Reg.Div(c, a, c, mask)
        Reg.Compare(above, a, b, mask, mode=vreg.CMPMODE.GT)
        Reg.Select(c, c, b, above)
        Reg.StoreAlign(out + at, c, mask)
"""
LOAD_CPP = """
import sys, time, numpy as np, vreg
x, load = np.ones(100, np.float32), vreg.load_cpp
start = time.perf_counter()
load(sys.argv[1], "Sites")(x.copy(), x, x, 100)
print(time.perf_counter() - start)
"""


class Row(NamedTuple):
    wait: str
    time: float
    unit: str


@contextmanager
def empty_cache() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, VREG_CACHE_DIR=folder):
        yield Path(folder)


def python(*arguments: Any) -> str:
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def command_seconds(*arguments: str, rounds: int = 3) -> float:
    """With the cache as a first run leaves it."""
    return best_of(lambda: python("-m", "vreg", *arguments), rounds=rounds, clock=processor_seconds)[0]


def processor_seconds() -> float:
    """Of this process and of those that it has waited for, such as clang. A busy host changes them little."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds_once(run: Callable[[], Any]) -> float:
    return timeit.timeit(run, "gc.enable()", processor_seconds, number=1)


def new_python_function(loops: int, path: Path) -> Callable[..., None]:
    names = {"Reg": Reg, "vreg": vreg, "__name__": "sites"}
    exec(compile(PYTHON_START + PYTHON_LOOP * loops, path, "exec"), names)
    return vreg.vf(names["sites"])


def new_cpp_function(loops: int, path: Path) -> Callable[..., None]:
    path.write_text(f"{CPP_START}{CPP_LOOP * loops}}}")
    return vreg.load_cpp(path, "Sites")


def first_results() -> Iterator[Row]:
    """For a function that no cache holds, once the instructions have been used in another."""
    x, numbers = np.ones(100, np.float32), itertools.count()

    def first_call(new: Callable[[int, Path], Callable[..., None]], loops: int) -> None:
        new(loops, folder / f"sites{next(numbers)}.h")(x.copy(), x, x.copy(), 100)

    with empty_cache() as folder:
        for language, new in (("Python", new_python_function), ("C++", new_cpp_function)):
            sizes = (1, 10, 100)
            times = best_of(
                *(partial(first_call, new, loops) for loops in sizes), rounds=3, clock=processor_seconds
            )
            for loops, seconds in zip(sizes, times, strict=True):
                sites = loops * SITES_IN_LOOP
                yield Row(f"first result, {sites} sites of {language}", seconds * 1e3 / sites, "ms a site")
        with vreg.options(tier="hot"):
            (seconds,) = best_of(
                partial(first_call, new_python_function, 10), rounds=3, clock=processor_seconds
            )
        yield Row("first result, 100 sites of Python, hot at once", seconds * 10, "ms a site")


def long_launches() -> Iterator[Row]:
    """One launch that calls a vector function of ten sites again and again, its compilation included."""
    arrays = tuple(np.ones(4096, np.float32) for _ in range(3))
    with empty_cache() as folder:
        in_one_launch(new_python_function(1, folder / "first"), arrays, (4096,), True)(1)
        library.load(functions.REGISTRY, is_hot=True)
        for repeats, tier in itertools.product((100, 20000), get_args(Tier)):
            function = new_python_function(1, folder / f"{tier}{repeats}")
            run = in_one_launch(function, arrays, (4096,), True, tier=tier)
            yield Row(f"new kernel, {repeats * 64:,} trips, {tier}", seconds_once(partial(run, repeats)), "s")


def commands() -> Iterator[Row]:
    yield Row("vreg --help", command_seconds("--help"), "s")
    with empty_cache():
        start, test = time.perf_counter(), ("test", str(EXAMPLE))
        cold = seconds_once(lambda: python("-m", "vreg", *test))
        wall = time.perf_counter() - start
        yield Row("vreg test examples/row_norm, empty cache", cold, "s")
        yield Row("the same, wall", wall, "s")
        yield Row("vreg test examples/row_norm, warm", command_seconds(*test), "s")
    with empty_cache() as folder:
        cold = seconds_once(lambda: python("-m", "vreg", "run", "arg_max_grad"))
        yield Row("vreg run arg_max_grad, empty cache", cold, "s")
        yield Row("vreg run arg_max_grad, warm", command_seconds("run", "arg_max_grad"), "s")
        header = folder / "sites.h"
        header.write_text(CPP_START + CPP_LOOP + "}")
        for state in ("new", "cached"):
            yield Row(
                f"load_cpp and first call, {state} header, wall", float(python("-c", LOAD_CPP, header)), "s"
            )
    sweep = "sweep", "arg_max_grad", "--cases", "1000"
    yield Row("vreg sweep of 1,000 cases, warm", command_seconds(*sweep, rounds=1), "s")


def calls() -> Iterator[Row]:
    x, out = np.ones(100, np.float32), np.empty(100, np.float32)
    y = x.copy()

    def small_call(times: int = 1) -> None:
        for _ in range(times):
            axpy(vreg.Out(out), x, y, 2.0, 100)

    for tier in get_args(Tier)[1:]:
        with vreg.options(tier=tier):
            (seconds,) = best_of(lambda: small_call(100))
        yield Row(f"cached vector function of three arrays, {tier}", seconds * 1e4, "us")
    with vreg.options(step=True):
        yield Row("the same in step mode", best_of(small_call)[0] * 1e3, "ms")
    var, index = np.ones((64, 2, 8), np.float32), np.zeros((64, 8), np.int32)
    updates = var[:, 0].copy()
    yield Row(
        "tiny ArgMaxGrad on 64 cores", best_of(lambda: arg_max_grad(var, index, updates, 1))[0] * 1e3, "ms"
    )


def rows() -> Iterator[Row]:
    yield from commands()
    yield from first_results()
    yield from calls()
    yield from long_launches()
