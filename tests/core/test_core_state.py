"""CTRL, the atomic mode that it holds, and what a new or reset TPipe does to them."""

import ml_dtypes
import numpy as np
import pytest
from checks.support import I32, deliver, exactly, fetch, numbers, raises, scratch

import vreg
from vreg import Reg

F16, F32 = np.float16, np.float32
OUT = vreg.DataCopyMVType.UB_TO_OUT
KEEP, NEW_PIPE, RESET, INIT, DESTROY = range(5)


@vreg.vf
def MaskedOnesVF(dst):
    ones = Reg.RegTensor(I32)
    Reg.Duplicate(ones, 1, Reg.MoveMask(I32))
    Reg.StoreAlign(dst, ones, Reg.CreateMask(I32))


@vreg.kernel
def disturbed(y, narrow, ctrl, x, how):
    pipe = vreg.TPipe()
    vreg.SetCtrlSpr(1, startBit=59, endBit=59)
    vreg.SetCtrlSpr(0, startBit=48, endBit=48)
    vreg.SetVectorMask(I32, 3)
    vreg.SetAtomicAdd(I32)
    vreg.SetLoopModePara(vreg.LoopModeParams(2, 1, 0, 256), OUT)
    if how == NEW_PIPE:
        vreg.TPipe()
    elif how == RESET:
        pipe.Reset()
    elif how == INIT:
        vreg.InitSocState()
    elif how == DESTROY:
        pipe.Destroy()
    ctrl.SetValue(0, vreg.GetCtrlSpr(startBit=0, endBit=62))
    ones, halves = scratch(64), scratch(16, np.int16)
    MaskedOnesVF(ones)
    deliver(y, ones, 64)
    vreg.SetAtomicNone()
    vreg.ResetLoopModePara(OUT)
    vreg.Cast(halves, fetch(x, 16), vreg.RoundMode.CAST_NONE, 16)
    deliver(narrow, halves, 16)


@pytest.mark.parametrize("how", [KEEP, NEW_PIPE, RESET, INIT, DESTROY])
def test_what_resets_ctrl_the_mask_and_the_atomic_and_loop_modes(how):
    y, narrow, ctrl = np.full(128, 5, I32), np.zeros(16, np.int16), np.zeros(1, np.int64)
    disturbed[1](y, narrow, ctrl, np.full(16, 70000, I32), how)
    if how in (KEEP, DESTROY):
        assert y.tolist() == ([6] * 3 + [5] * 61) * 2 and narrow[0] == 70000 - 65536
    else:
        assert y.tolist() == [1] * 64 + [5] * 64 and narrow[0] == 32767
        assert ctrl[0] == 0x1000000000000008  # bit 48 stays as it was


@vreg.kernel
def reset_bits(y):
    vreg.SetCtrlSpr(0, startBit=60, endBit=60)
    vreg.SetCtrlSpr(1, startBit=53, endBit=53)
    vreg.SetAtomicMin(I32)
    y.SetValue(0, vreg.GetCtrlSpr(startBit=0, endBit=62))
    vreg.ResetCtrlSpr(startBit=60, endBit=60)
    vreg.ResetCtrlSpr(startBit=48, endBit=48)
    vreg.ResetCtrlSpr(startBit=6, endBit=10)
    y.SetValue(1, vreg.GetCtrlSpr(startBit=0, endBit=62))


def test_reset_ctrl_spr_gives_the_vendors_defaults():
    y = np.zeros(2, np.int64)
    reset_bits[1](y)
    assert y.tolist() == [1 << 53 | 1 << 48 | 0b10_100 << 6 | 8, 1 << 60 | 1 << 53 | 8]


@vreg.kernel
def by_ctrl(y, x, nbytes, mode, overflows, left_on):
    tile = fetch(x, nbytes)
    vreg.SetCtrlSpr(overflows, startBit=48, endBit=48)
    vreg.SetCtrlSpr(mode, startBit=6, endBit=10)  # on
    vreg.DataCopyPad(y, tile, exactly(nbytes, 1))  # copy
    if not left_on:
        vreg.SetCtrlSpr(0, startBit=6, endBit=8)


def combine(old, new, mode, overflows=1, left_on=False):
    y = old.copy()
    by_ctrl[1](y.view(np.uint8), new.view(np.uint8), y.nbytes, mode, overflows, left_on)
    return y


@pytest.mark.parametrize(
    ("code", "dtype"), list(enumerate([F32, F16, np.int16, I32, np.int8, ml_dtypes.bfloat16], 1))
)
def test_ctrl_turns_on_any_atomic_mode_at_run_time(code, dtype):
    old, new = np.random.default_rng(code).integers(-50, 50, (2, 45)).astype(dtype)
    for operation, reference in enumerate((np.add, np.maximum, np.minimum)):
        assert np.array_equal(combine(old, new, operation << 3 | code), reference(old, new))
        assert np.array_equal(combine(old, new, operation << 3), new)


def test_atomic_addition_of_half_saturates_while_bit_48_is_clear():
    x = np.resize(F16([60000, -60000, np.nan, 1]), 20)
    np.testing.assert_array_equal(combine(x, x, 2, overflows=0), np.resize([65504, -65504, 0, 2], 20))
    np.testing.assert_array_equal(combine(x, x, 2), np.resize([np.inf, -np.inf, np.nan, 2], 20))


@pytest.mark.parametrize("mode", [0b00_111, 0b11_100])
def test_a_mode_that_the_vendor_does_not_define(mode):
    with raises(vreg.OutOfBounds, "no atomic mode", "copy"):
        combine(numbers(8), numbers(8), mode)


def test_a_mode_from_ctrl_must_be_turned_off_too():
    with raises(vreg.SyncFault, "atomic mode is still on", "on"):
        combine(numbers(8), numbers(8), 4, left_on=True)
    with pytest.raises(ValueError, match="bits 6 to 8"):
        vreg.Chip(ctrl=1 << 6)


@pytest.mark.parametrize(("first", "last"), [(59, 60), (0, 63), (5, 8), (9, 11), (56, 56), (3, 3)])
def test_bits_that_the_vendor_refuses(first, last):
    @vreg.kernel
    def write(*, resets):
        if resets:
            vreg.ResetCtrlSpr(startBit=first, endBit=last)
        else:
            vreg.SetCtrlSpr(0, startBit=first, endBit=last)

    for resets in (False, True):
        with pytest.raises(vreg.KernelError, match=rf"cannot write CTRL\[{last}:{first}\]"):
            write[1](resets=resets)
