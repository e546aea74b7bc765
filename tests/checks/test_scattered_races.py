"""Races between pipes stay exact to the byte when a vector function touches scattered bytes."""

import numpy as np
import pytest

import vreg
from vreg import Reg

SIZE = 512


@vreg.vf
def ScatterRowsVF(dst, indices, rows):
    index = Reg.RegTensor(np.uint32)
    every = Reg.CreateMask(np.uint32, Reg.MaskPattern.ALL)
    for row in range(rows):
        Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)
        Reg.LoadAlign(index, indices + 64 * row)
        Reg.Scatter(dst, index, index, every)


@vreg.kernel
def scatter_then_read(indices, calls, rows, fenced_calls, probe):
    """Only the first `fenced_calls` of the vector functions are ordered before the scalar read."""
    pipe, table, staged = vreg.TPipe(), vreg.TBuf(), vreg.TBuf()
    pipe.InitBuffer(table, 4 * SIZE)
    pipe.InitBuffer(staged, 256 * calls * rows)
    vreg.Duplicate(table.Get(np.uint32), 0, SIZE)
    vreg.DataCopy(staged.Get(np.uint32), indices, 64 * calls * rows)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for call in range(calls):
        ScatterRowsVF(table.Get(np.uint32), staged.Get(np.uint32) + 64 * rows * call, rows)
        if call < fenced_calls:
            vreg.SetFlag(vreg.HardEvent.V_S, 0)
            vreg.WaitFlag(vreg.HardEvent.V_S, 0)
        else:  # lets time pass without ordering the scalar pipe
            vreg.SetFlag(vreg.HardEvent.V_MTE3, 0)
            vreg.WaitFlag(vreg.HardEvent.V_MTE3, 0)
    table.Get(np.uint32).GetValue(probe)


@pytest.mark.parametrize("seed", range(12))
def test_a_read_races_exactly_where_an_unordered_scatter_wrote(seed):
    rng = np.random.default_rng(seed)
    calls, rows = map(int, rng.integers(1, 4, 2))
    fenced_calls = int(rng.integers(calls))
    starts = rng.integers(0, SIZE - 100, (calls, rows, 1))
    indices = (starts + rng.integers(0, 100, (calls, rows, 64))).astype(np.uint32)
    raced = set()
    for probe in range(0, SIZE, 3):
        try:
            scatter_then_read[1](indices, calls, rows, fenced_calls, probe)
        except vreg.Race:
            raced.add(probe)
    assert raced == {index for index in indices[fenced_calls:].ravel().tolist() if index % 3 == 0}
