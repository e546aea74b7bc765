"""Padding in the C form of the interface."""

import numpy as np
import pytest

import vreg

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
