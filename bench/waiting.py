"""How long a user waits: for commands, for compilation, and for small calls."""

import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import vreg
from bench.harness import best_of
from bench.vector_functions import axpy
from vreg import Reg
from vreg.kernels.arg_max_grad import arg_max_grad

HEADER = """
#include "kernel_operator.h"
using namespace AscendC;
template <typename T>
__simd_vf__ void Axpy(__ubuf__ T* out, __ubuf__ T* x, __ubuf__ T* y, T factor, uint32_t count)
{
    Reg::RegTensor<T> a, b;
    const uint16_t trips = (count + 63) / 64;
    for (uint16_t i = 0; i < trips; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<T>(count);
        Reg::LoadAlign(a, x + i * 64);
        Reg::LoadAlign(b, y + i * 64);
        Reg::Muls(a, a, factor, mask);
        Reg::Add(a, a, b, mask);
        Reg::StoreAlign(out + i * 64, a, mask);
    }
}
"""
LOAD_CPP = """
import sys, time, numpy as np, vreg
x, load = np.ones(100, np.float32), vreg.load_cpp
start = time.perf_counter()
load(sys.argv[1], "Axpy<float>")(x.copy(), x, x, 2, 100)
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
    return best_of(lambda: python("-m", "vreg", *arguments), rounds=rounds)[0]


def seconds_once(run: Callable[[], Any]) -> float:
    return timeit.timeit(run, "gc.enable()", number=1)


def ten_instructions(out: Any, x: Any, y: Any, count: int) -> None:
    a, b, c, above = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), Reg.MaskReg()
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


def commands() -> Iterator[Row]:
    yield Row("vreg --help", command_seconds("--help"), "s")
    with empty_cache() as folder:
        cold = seconds_once(lambda: python("-m", "vreg", "run", "arg_max_grad"))
        yield Row("vreg run arg_max_grad, empty cache", cold, "s")
        yield Row("vreg run arg_max_grad, warm", command_seconds("run", "arg_max_grad"), "s")
        header = folder / "axpy.h"
        header.write_text(HEADER)
        for state in ("new", "cached"):
            yield Row(f"load_cpp and first call, {state} header", float(python("-c", LOAD_CPP, header)), "s")
    sweep = "sweep", "arg_max_grad", "--cases", "1000"
    yield Row("vreg sweep of 1,000 cases, warm", command_seconds(*sweep, rounds=1), "s")


def calls() -> Iterator[Row]:
    x, out = np.ones(100, np.float32), np.empty(100, np.float32)
    y = x.copy()

    def small_call(times: int = 1) -> None:
        for _ in range(times):
            axpy(vreg.Out(out), x, y, 2.0, 100)

    yield Row("cached vector function of three arrays", best_of(lambda: small_call(100))[0] * 1e4, "us")
    with vreg.options(step=True):
        yield Row("the same in step mode", best_of(small_call)[0] * 1e3, "ms")
    with empty_cache():
        compiling = seconds_once(lambda: vreg.vf(ten_instructions)(vreg.Out(out), x, y, 100))
        yield Row("compiling ten instructions", compiling, "s")
    var, index = np.ones((64, 2, 8), np.float32), np.zeros((64, 8), np.int32)
    updates = var[:, 0].copy()
    yield Row(
        "tiny ArgMaxGrad on 64 cores", best_of(lambda: arg_max_grad(var, index, updates, 1))[0] * 1e3, "ms"
    )


def rows() -> Iterator[Row]:
    yield from commands()
    yield from calls()
