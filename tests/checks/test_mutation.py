"""Deleting any one needed flag pair, barrier, EnQue/DeQue pair, FreeTensor or cache clean is caught."""

import sys
from functools import partial

import numpy as np
import pytest
from checks import patterns, upstream_order
from checks.cases import cases_in
from checks.mutants import survivors

import vreg
from vreg.kernels.arg_max_grad import arg_max_grad
from vreg.kernels.dequant_swiglu_quant import dequant_swiglu_quant
from vreg.kernels.gelu import gelu
from vreg.kernels.max_pool_grad_with_argmax import max_pool_grad_with_argmax
from vreg.kernels.reduce_sum import reduce_sum
from vreg.kernels.scatter_add import scatter_add
from vreg.kernels.softmax import softmax

# The survivors, and why none of them is needed.
SIBLING = "another queue's pair orders the same two pipes, and comes after this tensor is written too"
IN_TEST_KERNELS = {
    "copy_barrier_does_not_hold_the_vector_pipe: vreg.PipeBarrier(vreg.PIPE_MTE3)": "only the bug runs it",
    "freed_by_callee_and_caller: inq.FreeTensor(tile)": "only the bug runs it",
    "copy_out_of_an_input_queue: EnQue and DeQue of inq": "the kernel has no such pair",
    "indices_read_as_scalars_after_deque: EnQue and DeQue of inq": "the vector pipe never reads the tensor",
    "scalar_loop_reuses_the_weights: sync(Event.V_MTE3)": "the V_S flag before it holds back every pipe",
    "unused_pointers_and_idle_barriers: vreg.PipeBarrier(vreg.PIPE_V)": "the vector pipe is in order anyway",
}
IN_OPERATORS = {
    "dequant_swiglu_quant_kernel: EnQue and DeQue of x_queue": SIBLING,
    "dequant_swiglu_quant_kernel: EnQue and DeQue of column_queue": SIBLING,
    "dequant_swiglu_quant_kernel: EnQue and DeQue of scale_queue": SIBLING,
    "init_buffers: EnQue and DeQue of var_queue": SIBLING,
    "init_buffers: EnQue and DeQue of idx_queue": SIBLING,
    "max_pool_grad_kernel: EnQue and DeQue of gradq": SIBLING,
    "sum_by_copies: vreg.PipeBarrier(vreg.PIPE_MTE3)": "it fixes the order of atomic adds, which do not race",
}


@pytest.mark.usefixtures("each_tier")
def test_test_kernels(monkeypatch):
    modules = [patterns, upstream_order]
    runs = [(vreg.Chip(), each.check_repaired) for each in cases_in(*modules).values()]
    count, alive = survivors(modules, runs, monkeypatch)
    assert (count, alive) == (49, set(IN_TEST_KERNELS))


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def zeros(*shape):
    return np.zeros(shape, np.int32)


def pool(method, dtype=np.float16):
    windows = (4, 1, 100, 100)
    argmax = np.broadcast_to(np.arange(100)[:, None] // 2 * 2 * 101 + np.arange(100) // 2 * 2 + 102, windows)
    x, grad = ones(4, 1, 101, 101, dtype=dtype), ones(*windows, dtype=dtype)
    max_pool_grad_with_argmax(x, grad, argmax.astype(np.int32), 2, 1, method=method)


def test_shipped_operators(monkeypatch):
    """Few cores, so that each cycles through its buffers several times."""
    calls = [
        partial(gelu, ones(200000)),
        partial(softmax, ones(2000, 100)),
        partial(softmax, ones(1, 50000)),
        partial(reduce_sum, ones(400000), 0),
        partial(reduce_sum, ones(100000, 8), 1),
        partial(arg_max_grad, ones(3, 40, 2000), zeros(3, 2000), ones(3, 2000), 1),
        partial(arg_max_grad, ones(300, 40, 9), zeros(300, 9), ones(300, 9), 1),
        partial(arg_max_grad, ones(30000, 8, 1), zeros(30000, 1), ones(30000, 1), 1),
        partial(dequant_swiglu_quant, ones(4000, 128, dtype=np.float16)),
        partial(pool, "vector"),
        partial(pool, "scalar"),
        partial(pool, "scalar", np.float32),
        partial(scatter_add, ones(60000, 2), zeros(300), ones(300, 2)),
        partial(scatter_add, ones(400, 300), np.arange(300, dtype=np.int32), ones(300, 300)),
    ]
    modules = [module for name, module in sorted(sys.modules.items()) if name.startswith("vreg.kernels.")]
    count, alive = survivors(modules, [(vreg.Chip(cores=2), call) for call in calls], monkeypatch)
    assert (count, alive) == (53, set(IN_OPERATORS))
