"""What profiling costs on the host: modelled instructions a second, and a profiled run beside a plain one."""

import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import vreg
from bench.arg_max_grad import inputs
from bench.harness import best_of
from vreg.kernels.arg_max_grad import arg_max_grad
from vreg.kernels.gelu import gelu
from vreg.kernels.softmax import softmax

# Each has 16 million elements.
SHAPES = ((64, 512, 512), (4096, 4096, 1), (4096, 256, 16), (4096, 128, 33), (21846, 256, 3))


class Row(NamedTuple):
    case: str
    million_instructions_a_second: float
    against_plain_run: float
    extra_megabytes: float


def peak_bytes(run: Callable[[], Any]) -> int:
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(case: str, run: Callable[[], Any]) -> Row:
    """In CPU time. The rate is of the time that a profile adds when it simulates every call afresh."""

    def profiled(reuse: bool = True) -> int:
        with vreg.profile(reuse=reuse) as profile:
            run()
        return profile.instructions

    with vreg.options(threads=1):
        plain, usual, afresh = best_of(
            run, profiled, partial(profiled, False), rounds=3, clock=time.process_time
        )
        extra = peak_bytes(profiled) - peak_bytes(run)
        return Row(case, profiled() / (afresh - plain) / 1e6, usual / plain, extra / 1e6)


def rows() -> Iterator[Row]:
    for shape in SHAPES:
        yield measure(f"arg_max_grad {shape}", partial(arg_max_grad, *inputs(shape, np.float32)))
    x = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    yield measure(f"gelu {x.shape}", partial(gelu, x))
    yield measure(f"softmax {x.shape}", partial(softmax, x))
