"""The filler of a copy repeats the burst's first element. Its use is a fault if it changes a result."""

import numpy as np
import pytest
from checks.support import NO_PAD, deliver, exactly, fetch, raises, round_up, scratch

import vreg
from vreg import Reg

MAX, MIN, SUM = Reg.ReduceType.MAX, Reg.ReduceType.MIN, Reg.ReduceType.SUM
HARMLESS = "(?s)the filler of a copy is used.*origin .*DataCopyPad"


@vreg.vf
def ReduceVF(tile, lanes, kind):
    v = Reg.RegTensor(tile.dtype)
    Reg.LoadAlign(v, tile)
    Reg.Reduce(v, v, Reg.UpdateMask(tile.dtype, lanes)[0], type=kind)
    Reg.StoreAlign(tile, v, Reg.UpdateMask(tile.dtype, 1)[0])


@vreg.kernel
def reduce(y, x, work, count, lanes, kind, mistake):
    """Each core reduces a row. Its result goes through the workspace, and is added to y."""
    core, tile = vreg.GetBlockIdx(), scratch(64, x.dtype)
    part, before = work.ReinterpretCast(x.dtype) + 16 * core, fetch(y + core, 1)
    vreg.DataCopyPad(tile, x + core * count, exactly(count), NO_PAD)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    ReduceVF(tile, lanes, kind)
    deliver(part, tile, 1)
    vreg.Add(tile, fetch(part, 1), before, 1)
    deliver(y + core, tile, 1)
    print("done")
    if mistake:
        vreg.SetFlag(vreg.HardEvent.V_S, 0)


def reduced(x, lanes, kind, mistake=False):
    y = np.ones(len(x), x.dtype)
    reduce[len(x)](y, x, vreg.Workspace(64 * len(x)), x.shape[1], lanes, kind, mistake)
    return y - 1


def rows(count, dtype=np.int32):
    return (
        np.random.default_rng(count)
        .permutation(np.arange(-50, 50))[: 3 * count]
        .reshape(3, count)
        .astype(dtype)
    )


@pytest.mark.parametrize("dtype", [np.int32, np.float32])
@pytest.mark.parametrize("x", [rows(1), rows(3), rows(13), np.ones((3, 5))], ids=["1", "3", "13", "ones"])
def test_an_extreme_may_take_in_the_filler_and_a_sum_may_not(x, dtype):
    x, lanes = x.astype(dtype), round_up(x.shape[1], 8)
    assert np.array_equal(reduced(x, x.shape[1], SUM), x.sum(1))
    with pytest.warns(vreg.HazardWarning, match=HARMLESS) as caught:
        got = reduced(x[:1], lanes, MAX)
    assert np.array_equal(got, x[:1].max(1)) and len(caught) == 1
    with raises(vreg.UninitializedRead, "copy filler", at=None):
        reduced(x, lanes, SUM)


@pytest.mark.parametrize("step", [False, True])
def test_arrays_and_prints_are_those_of_one_run(step, capfd):
    with vreg.options(step=step), pytest.warns(vreg.HazardWarning, match=HARMLESS):
        assert np.array_equal(reduced(rows(13), 16, MIN), rows(13).min(1))
    assert capfd.readouterr().out.count("done") == 3


def test_harmless_filler_hides_no_other_fault():
    with raises(vreg.UninitializedRead, at=None):
        reduced(rows(13), 17, MAX)
    with raises(vreg.SyncFault, at=None):
        reduced(rows(13), 16, MAX, mistake=True)


def test_allowed_or_unchecked_a_sum_has_the_chips_value():
    x = rows(13)
    with vreg.options(allow=[vreg.UninitializedRead]), pytest.warns(vreg.HazardWarning, match="allowed"):
        assert np.array_equal(reduced(x, 16, SUM), x.sum(1) + 3 * x[:, 0])
    with vreg.options(checks=False):
        assert np.array_equal(reduced(x, 16, SUM), x.sum(1) + 3 * x[:, 0])


C_FORM = """
#include "c_api/asc_simd.h"
template <class T>
__global__ __vector__ void k(__gm__ T* y, __gm__ T* x, int left, int right, bool isConstant, bool sets)
{
    asc_init();
    __ubuf__ T tile[128 / sizeof(T)];
    if (sets) asc_set_copy_pad_val(T(99));
    asc_copy_gm2ub_align(tile, x, 2, 36, left, right, isConstant, 0, 36, 64);
    asc_sync();
    asc_copy_ub2gm(y, tile, 128);
    asc_sync();
}
"""


@pytest.mark.parametrize(("name", "dtype"), [("uint8_t", np.uint8), ("half", np.float16)])
def test_the_c_form_pads_with_a_constant_or_with_the_first_element(tmp_path, name, dtype):
    (tmp_path / "k.cpp").write_text(C_FORM)
    kernel, size = vreg.load_cpp(tmp_path / "k.cpp", f"k<{name}>"), np.dtype(dtype).itemsize
    x, y = np.arange(1, 72 // size + 1).astype(dtype).reshape(2, -1), np.zeros((2, 64 // size), dtype)
    for left, right, is_constant in ((2, 1, False), (0, 1, False), (2, 0, True), (0, 0, True)):
        kernel[1](vreg.Out(y), x, left, right, is_constant, True)
        want = np.full_like(y, 99) if is_constant else x[:, :1].repeat(y.shape[1], 1)
        want[:, left : left + x.shape[1]] = x
        assert np.array_equal(y, want)
    for arguments in ((0, 0, False, True), (1, 1, True, False)):
        with pytest.raises(vreg.UninitializedRead, match="copy filler"):
            kernel[1](vreg.Out(y), x, *arguments)
