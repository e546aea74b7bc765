"""A pointer to the UB that SIMT code passes as a plain pointer."""

import numpy as np
import pytest

import vreg

SOURCE = """
#include "kernel_operator.h"
void put(int at, float* tile, float value) { tile[at] = value; }
float get(const float* tile, int at) { return tile[at]; }
extern "C" __global__ void turn(float* y, int slip)
{
    extern __ubuf__ float tile[];
    __ubuf__ float other[32];
    put(min(int(threadIdx.x), 31) + slip, tile, y[threadIdx.x]);
    put(threadIdx.x, &other[0], 100);
    __syncthreads();
    y[threadIdx.x] = get(tile, 31 - threadIdx.x) + get(other + 1, 0);
}
"""


def test_it_keeps_its_buffer_and_its_bounds(tmp_path):
    (path := tmp_path / "turn.cpp").write_text(SOURCE)
    turn, y = vreg.load_cpp(path, "turn")[1, 32, 128], np.arange(32, dtype=np.float32)
    turn(y, 0)
    assert y.tolist() == list(range(131, 99, -1))
    with pytest.raises(vreg.OutOfBounds, match="thread 31"):
        turn(y, 1)


def test_it_is_a_mistake_without_threads(tmp_path):
    (path := tmp_path / "turn.cpp").write_text(SOURCE.replace("threadIdx.x", "0"))
    with pytest.raises(vreg.KernelError, match="call to 'put'"):
        vreg.load_cpp(path, "turn")
