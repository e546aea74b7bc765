"""Padded outputs, pointers into the middle of an array, arrays with DLPack, and Numba's helpers."""

import ctypes
import gc
import weakref

import ml_dtypes
import numba
import numpy as np
import pytest

import vreg
from vreg import Reg


@vreg.vf
def CopyRows(y, x, rows, columns, pitch):
    values = Reg.RegTensor(x.dtype)
    mask, _ = Reg.UpdateMask(x.dtype, columns)
    for row in range(rows):
        Reg.LoadAlign(values, x)
        Reg.StoreAlign(y + row * pitch, values, mask)


@pytest.mark.parametrize("checks", [True, False])
def test_padding_needs_no_value_and_keeps_its_own(checks):
    x, y = np.arange(5, dtype=np.int32), np.full((3, 8), -1, np.int32)
    with vreg.options(checks=checks):
        CopyRows(vreg.Out(y, padding=np.s_[:, 5:]), x, 3, 8 if checks else 5, 8)
    assert y.tolist() == [[0, 1, 2, 3, 4, -1, -1, -1]] * 3


@pytest.mark.parametrize("in_place", [False, True])
def test_the_rest_of_a_padded_output_must_be_written(in_place):
    y = np.zeros((2, 8), np.int32)
    out, x = vreg.Out(y, padding=np.s_[:, 5:]), y if in_place else np.arange(8, dtype=np.int32)
    CopyRows(vreg.Out(y[0], np.s_[5:]), y[0] if in_place else x, 1, 5, 8)
    with pytest.raises(vreg.UnwrittenOutput, match="from element 8"):
        CopyRows(out, x, 1, 5, 8)
    with pytest.raises(vreg.UnwrittenOutput, match="from element 4"):
        CopyRows(out, x, 1, 4, 8)


@vreg.kernel
def fill_rows(y, columns):
    for i in range(16):
        if i % 8 < columns:
            y.SetValue(i, 1)


def test_a_launch_takes_padding_too():
    y = np.zeros((2, 8), np.int32)
    fill_rows[1](vreg.Out(y, padding=np.s_[:, 5:]), 5)
    assert y.sum(axis=1).tolist() == [5, 5]
    with pytest.raises(vreg.UnwrittenOutput, match=r"8 of its 64 bytes .* bytes 16\.\.19"):
        fill_rows[1](vreg.Out(y, padding=np.s_[:, 5:]), 4)
    with pytest.raises(IndexError, match="padding is an index"):
        vreg.Out(y, padding=np.s_[:, :, 1])


@vreg.vf
def Previous(y, x):
    values, unaligned = Reg.RegTensor(x.dtype), Reg.UnalignReg()
    Reg.LoadUnAlignPre(unaligned, x - 1)
    Reg.LoadUnAlign(values, unaligned, x - 1)
    Reg.StoreAlign(y, values, Reg.CreateMask(x.dtype))


def test_a_pointer_into_the_middle_reaches_the_whole_array():
    x, y = np.arange(100, dtype=np.int32), np.zeros(72, np.int32)
    Previous(vreg.At(vreg.Out(y, padding=np.s_[:8]), 8), vreg.At(x, 3))
    assert y.tolist() == [0] * 8 + list(range(2, 66))
    with pytest.raises(vreg.UninitializedRead, match="`x`, or before its start"):
        Previous(y[:64], x[3:])
    with pytest.raises(vreg.OutOfBounds, match=r"covers bytes -4\.\.-1 of its 388(.|\n)*vreg\.At"):
        vreg.vf(lambda y: (y - 1).SetValue(0, 1))(x[3:])
    with pytest.raises(vreg.AlignmentFault):
        Previous(vreg.At(y, 1), vreg.At(x, 3))
    with pytest.raises(IndexError, match="0 to 100"):
        vreg.At(x, 101)
    fill_rows[1](vreg.At(x, 80), 8)
    assert np.flatnonzero(x == 1).tolist() == [1, *range(80, 96)]


class Foreign:
    """NumPy's own export, with the bytes of its type's code or of its device replaced."""

    def __init__(self, array, code=None, device=1, is_old=False):
        self.array, self.code, self.device, self.is_old = array, code, device, is_old

    def __dlpack__(self, **keywords):
        if self.is_old and keywords:
            raise TypeError("unexpected keyword")
        capsule = self.array.__dlpack__(**keywords)
        get = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
        name, start = (b"dltensor", 0) if self.is_old else (b"dltensor_versioned", 32)
        tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name) + start
        ctypes.c_int32.from_address(tensor + 8).value = self.device
        if self.code is not None:
            ctypes.c_uint8.from_address(tensor + 20).value = self.code
        return capsule


@vreg.vf
def Double(y, x):
    values = Reg.RegTensor(x.dtype)
    mask, _ = Reg.UpdateMask(x.dtype, 6)
    Reg.LoadAlign(values, x)
    Reg.Add(values, values, values, mask)
    Reg.StoreAlign(y, values, mask)


@pytest.mark.parametrize("is_old", [False, True])
def test_bfloat16_comes_through_dlpack_in_any_layout(is_old):
    x, y = np.linspace(-3, 3, 12).astype(ml_dtypes.bfloat16), np.zeros((3, 2), ml_dtypes.bfloat16)
    source, target = (Foreign(each.view(np.uint16), 4, is_old=is_old) for each in (x[::-2], y.T))
    Double(vreg.Out(target), source)
    assert y.T.ravel().tolist() == (x[::-2] * 2).tolist()
    held = weakref.ref(source.array)
    del source
    gc.collect()
    assert held() is None


def test_what_dlpack_cannot_give_is_refused():
    x = np.zeros(6, np.float32)
    with pytest.raises(TypeError, match="`x` is not in the CPU's memory"):
        Double(x, Foreign(x, device=2))
    with pytest.raises(TypeError, match="code 3"):
        Double(x, Foreign(x, code=3))
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        Double(vreg.Out(Foreign(x)), x)


@numba.njit
def triangle(n, start=0):
    return start + n * (n + 1) // 2


@pytest.mark.parametrize("step", [False, True])
def test_a_kernel_calls_a_helper_of_numbas(step):
    y = np.zeros(1, np.int64)
    with vreg.options(step=step):
        vreg.kernel(lambda y, n: y.SetValue(0, triangle(n + 1) + triangle(2, start=n)))[1](y, 9)
    assert y[0] == 55 + 12
