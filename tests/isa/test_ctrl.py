"""CTRL at its default, set by the kernel, and set by the chip's description."""

import numpy as np
import pytest

import vreg

X = np.resize(np.float16([60000, -60000, np.nan, 1, 300]), 32)
OVERFLOWED = np.resize(np.float16([np.inf, -np.inf, np.nan, 2, 600]), 32)


@vreg.kernel
def doubled(out, x, *, bit):
    """Both rows are x + x. Between them a bit of CTRL is flipped, after the only call site of Add."""
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 256)
    ub = buffer.Get(x.dtype)
    for row in range(2):
        vreg.DataCopy(ub, x, 32)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.Add(ub, ub, ub, 32)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.DataCopy(out + 32 * row, ub, 32)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        if bit is not None:
            vreg.SetCtrlSpr(1 - vreg.GetCtrlSpr(startBit=bit, endBit=bit), startBit=bit, endBit=bit)


def rows(x, bit=None):
    out = np.empty((2, 32), x.dtype)
    doubled[1](vreg.Out(out), x, bit=bit)
    return out


@pytest.mark.parametrize("step", [False, True])
def test_clearing_bit_48_saturates_half_from_then_on(step):
    with vreg.options(step=step):
        np.testing.assert_array_equal(rows(X, 48), [OVERFLOWED, np.nan_to_num(OVERFLOWED)])


def test_setting_bit_53_saturates_integers_from_then_on():
    assert rows(np.full(32, 30000, np.int16), 53)[:, 0].tolist() == [-5536, 32767]


def test_the_chips_ctrl_counts_after_a_run_with_the_default():
    np.testing.assert_array_equal(rows(X)[0], OVERFLOWED)
    with vreg.options(chip=vreg.Chip(ctrl=0x1000000000000008)):
        np.testing.assert_array_equal(rows(X)[0], np.nan_to_num(OVERFLOWED))


def test_half_does_not_saturate_while_bit_60_is_clear():
    with vreg.options(chip=vreg.Chip(ctrl=0)):  # the TPipe sets bit 60, and the kernel then clears it
        np.testing.assert_array_equal(rows(X, 60), [np.nan_to_num(OVERFLOWED), OVERFLOWED])
