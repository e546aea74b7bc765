"""SIMT functions and pure SIMT kernels in C++."""

import functools
from pathlib import Path

import numpy as np
import pytest

import vreg
from vreg.Simt import Dim3


@functools.cache
def load(name):
    return vreg.load_cpp(Path(__file__).with_name("simt_kernels.cpp"), name)


def reverse(threads=96, slip=0, extents=(5, 7, 9), rank=3):
    x = np.arange(315, dtype=np.float16).reshape(5, 7, 9)
    y = np.empty((9, 7, 5), np.float16)
    load("reverse")[2](x, vreg.Out(y), np.array([*extents, rank], np.int64).tobytes(), threads, slip)
    return x, y


def test_threads_have_arrays_and_structs_of_their_own():
    x, y = reverse()
    assert np.array_equal(y, x.T)


@pytest.mark.parametrize(
    ("change", "fault", "words"),
    [
        ({"threads": 129}, vreg.OutOfBounds, "129 threads, and its launch bound is 128"),
        ({"slip": 1}, vreg.UninitializedRead, "thread 0.*\n.*simt_kernels.cpp:24"),
        ({"rank": 4}, vreg.OutOfBounds, "index 3 is outside"),
        ({"extents": (5, 7, 10)}, vreg.OutOfBounds, "`y`.*thread"),
    ],
)
def test_faults_name_their_thread(change, fault, words):
    with pytest.raises(fault, match=words):
        reverse(**change)


def test_a_product_of_32_bit_integers_has_64_bits(tmp_path):
    (tmp_path / "k.cpp").write_text("""#include "kernel_operator.h"
        __simt_vf__ inline void multiply(__gm__ int64_t* y, __gm__ int32_t* x) {
            y[0] = __mul_i32toi64(x[0], x[1]);
            y[1] = __mul_i32toi64(uint32_t(x[0]), uint32_t(x[1]));
        }
        __global__ void k(__gm__ int64_t* y, __gm__ int32_t* x) { asc_vf_call<multiply>(dim3(1), y, x); }""")
    y = np.zeros(2, np.int64)
    vreg.load_cpp(tmp_path / "k.cpp", "k")[1](y, np.array([-3, 2**30], np.int32))
    assert y.tolist() == [-3 * 2**30, (2**32 - 3) * 2**30]


def soften(missing):
    x, y = np.linspace(-2, 2, 96, dtype=np.float32), np.empty(96, np.float32)
    load("soften")[1](x, vreg.Out(y), 2**32 * (8 - 7) // 7 + 1, 3, missing)
    return x, y


def test_maths_on_a_tile():
    x, y = soften(0)
    assert np.allclose(y, np.maximum(np.exp(x), 1) + np.sin(x) + np.arange(96) // 7, atol=2e-6)


@pytest.mark.parametrize(("missing", "event"), [(1, "MTE2_V"), (2, "V_MTE3")])
def test_threads_run_on_the_vector_pipe(missing, event):
    with pytest.raises(vreg.Race, match=event):
        soften(missing)


def test_a_pure_kernel_with_a_static_array():
    x, total = np.arange(6 * 128 * 4 + 1, dtype=np.float32) % 11, np.zeros(1, np.float32)
    launch = load("total")[Dim3(3, 2), Dim3(16, 8)]
    launch(x, total, 1)
    assert total[0] == x[:-1].sum()
    with pytest.raises(vreg.Fault, match="`partial`"):
        launch(x, total, 0)


def test_a_dynamic_array_and_shuffles_of_undefined_lanes():
    y = np.arange(64, dtype=np.int32)
    load("mirror")[1, 64, 256](y, 0)
    assert np.array_equal(y[::-1], np.arange(64) * (np.arange(64) & 32))
    with pytest.raises(vreg.UninitializedRead):
        load("mirror")[1, 64, 256](y, 1)
    with pytest.raises(vreg.OutOfBounds, match="thread 56"):
        load("mirror")[1, 64, 224](y, 0)


def test_an_undefined_argument_is_a_fault_only_where_it_is_used():
    y = np.empty(40, np.int32)
    load("ramp")[1](vreg.Out(y), 0, 0)
    assert y.tolist() == list(range(0, 120, 3))
    for uses, thread in (((1, 0), 1), ((0, 1), 0)):  # thread 0 multiplies the step by 0
        with pytest.raises(vreg.UninitializedRead, match=rf"thread {thread}(.*\n)+.*span.wideStep"):
            load("ramp")[1](vreg.Out(y), *uses)


def test_short_vectors_have_arithmetic_and_elements_of_their_own():
    x = np.arange(80, dtype=np.int32).reshape(20, 4)
    y, pairs = np.empty_like(x), np.empty((20, 2), np.float32)
    load("short_vectors")[1, 40](x, vreg.Out(y), vreg.Out(pairs))
    assert np.array_equal(y, x[:, ::-1] * 2 + [1, 2, 3, 4])
    assert np.array_equal(pairs, x[:, ::3] + [1, 0])


def test_a_pair_of_float_registers_is_used_one_at_a_time():
    tile = np.arange(128, dtype=np.float32)
    load("Swap")(tile)
    assert tile.tolist() == [*range(64, 128), *range(64)]


def test_a_callers_variable_is_out_of_reach():
    with pytest.raises(vreg.OutOfBounds, match="a variable of its caller"):
        load("leak")[1]()


def test_an_undefined_read_of_the_ub_is_reported_as_a_load():
    y = np.empty(40, np.int32)
    load("tally")[1, 40](vreg.Out(y), 1)
    assert sorted(y) == list(range(40))
    with pytest.raises(vreg.UninitializedRead, match=r"a load of an undefined value.*\n +load +V .*atomic"):
        load("tally")[1, 40](vreg.Out(y), 0)
