"""Bytes of tiling data that the host never wrote are undefined on every way into a kernel."""

import struct

import numpy as np
import pytest

import vreg
from vreg.jit.arguments import PartlyDefined

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
struct Tiling { int32_t fields[8]; };
__simt_vf__ void Thread(__gm__ int32_t* y, __gm__ const Tiling* t, int field) { *y = t->fields[field]; }

extern "C" __global__ __aicore__ void k(__gm__ int32_t* y, GM_ADDR tiling, int way, int field)
{
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 32);
    LocalTensor<int32_t> ub = buffer.Get<int32_t>();
    GlobalTensor<int32_t> words, out;
    words.SetGlobalBuffer((__gm__ int32_t*)tiling);
    out.SetGlobalBuffer(y);
    if (way == 10) {
        DataCopy(ub, words, MultiCopyParams<int32_t, 1>{{{1}, {1}, {8}, {0}, {0}}, 0});
    } else {
        DataCopy(ub, words, 8);
    }
    PipeBarrier<PIPE_ALL>();
    GET_TILING_DATA_WITH_STRUCT(Tiling, whole, tiling);
    GET_TILING_DATA_PTR_WITH_STRUCT(Tiling, pointer, tiling);
    GET_TILING_DATA_MEMBER(Tiling, fields, member, tiling);
    COPY_TILING_WITH_STRUCT(Tiling, tiling, copied);
    COPY_TILING_WITH_ARRAY(int32_t, 8, tiling, array);
    if (way == 0) *y = whole.fields[field];
    if (way == 1) *y = pointer->fields[field];
    if (way == 2) *y = member[field];
    if (way == 3) *y = copied->fields[field];
    if (way == 4) *y = (*array)[field];
    if (way == 5) *y = words.GetValue(field);
    if (way == 6 || way == 10) *y = ub.GetValue(field) * 1 | 0;
    if (way == 7) {
        Tiling own;
        for (int i = 0; i < 8; ++i) own.fields[i] = ub.GetValue(i);
        *y = own.fields[field];
    }
    if (way == 8) {
        Adds(ub, ub, 0, 8);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(out, ub, DataCopyExtParams{1, uint32_t(4 * field + 4), 0, 0, 0});
    }
    if (way == 9) Simt::VF_CALL<Thread>(Simt::Dim3(1), y, pointer, field);
}
"""
WAYS = [
    *("a struct", "a pointer", "a member", "a copied struct", "a copied array", "GM's GetValue"),
    *("the UB's GetValue", "word by word from the UB", "a vector", "a SIMT thread", "a copy in dimensions"),
]


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    path = tmp_path_factory.mktemp("tiling") / "k.cpp"
    path.write_text(SOURCE)
    return vreg.load_cpp(path, "k")


@pytest.mark.parametrize("way", range(len(WAYS)), ids=WAYS)
def test_only_the_use_of_an_unset_field_is_a_fault(kernel, way):
    data, y = struct.pack("8i", 7, 0, *range(6)), np.zeros(2, np.int32)
    partly = PartlyDefined(data, bytes(4) + b"\1" * 4)
    kernel[1](y, partly, way, 0)
    assert y[0] == 7
    kernel[1](y, PartlyDefined(data, b""), way, 1)
    with pytest.raises(vreg.UninitializedRead):
        kernel[1](y, partly, way, 1)
