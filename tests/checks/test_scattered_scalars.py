"""So many scattered scalar accesses that their ranges become planes give the same verdicts, to the byte."""

import numpy as np
import pytest

import vreg

SIZE = 40_000  # three chunks


@vreg.kernel
def scatter(y, index, n, period, probe, bug):
    """Every `period` stores have a stamp of their own. Then one element is read, and one block is copied."""
    for i in range(n):
        y.SetValue(index.GetValue(i), i)
        if i % period == 0:
            vreg.PipeBarrier(vreg.PIPE_ALL)
    y.SetValue(index.GetValue(n - 1), n - 1)
    y.GetValue(probe)
    if bug:
        pipe, buffer = vreg.TPipe(), vreg.TBuf()
        pipe.InitBuffer(buffer, 32)
        vreg.DataCopy(buffer.Get(np.int32), y + (index.GetValue(n - 1) & -8), 8)


@pytest.mark.parametrize("period", [SIZE, 100, 9, 1])
def test_each_element_is_told_apart(period):
    index, y = np.random.default_rng(period).permutation(SIZE), np.empty(SIZE, np.int32)
    scatter[1](vreg.Out(y), index, SIZE, period, index[0], 0)
    assert np.array_equal(y[index], np.arange(SIZE))
    with pytest.raises(vreg.UnwrittenOutput, match=rf"\b{4 * index[-1]}\.\.{4 * index[-1] + 3}\b"):
        scatter[1](vreg.Out(y), index, SIZE - 1, period, index[0], 0)
    with pytest.raises(vreg.UninitializedRead):
        scatter[1](vreg.Out(y), index, SIZE - 1, period, index[-1], 0)
    with pytest.raises(vreg.Race, match="S_MTE2"):
        scatter[1](vreg.Out(y), index, SIZE, period, index[0], 1)


@vreg.kernel
def share(y, index, n):
    for i in range(n):
        y.SetValue(index.GetValue(vreg.GetBlockIdx() * n + i), vreg.GetBlockIdx())


def test_one_stray_store_among_many_is_a_race_between_cores():
    rng, half, y = np.random.default_rng(0), SIZE // 2, np.empty(SIZE, np.int32)
    index = np.concatenate([rng.permutation(half), half + rng.permutation(half)])
    share[2](vreg.Out(y), index, half)
    assert np.array_equal(y, np.arange(SIZE) // half)
    index[-1] = 777
    with pytest.raises(vreg.Race, match="cores 0 and 1"):
        share[2](y, index, half)
