"""A call of a loaded operator copies and fills only where its kernel could tell."""

import tracemalloc

import numpy as np
import pytest
from operator_folders import probe, write

import vreg
from vreg.host import calls

DEFINITION = """
    for (auto name : {"a", "b"}) Input(name).DataType({ge::DT_FLOAT});
    for (auto name : {"y", "z"}) Output(name).DataType({ge::DT_FLOAT});
    Attr("mode").Int();"""
TILING = """*context->GetTilingData<int>() = *context->GetAttrs()->GetAttrPointer<int64_t>(0);
    context->SetBlockDim(1);"""
INFER = """#include "register/op_impl_registry.h"
    static ge::graphStatus Infer(gert::InferShapeContext* context) {
        for (int i = 0; i < 2; ++i) *context->GetOutputShape(i) = *context->GetInputShape(1);
        return ge::GRAPH_SUCCESS;
    }
    IMPL_OP_INFERSHAPE(Probe).InferShape(Infer);"""
PLAIN, WRITES_A, SKIPS_Z, COMPARES = range(4)
KERNEL = """extern "C" __global__ __aicore__
    void probe(__gm__ float* a, __gm__ float* b, __gm__ float* y, __gm__ float* z, GM_ADDR, GM_ADDR tiling) {
        int mode = *(__gm__ int*)tiling;
        if (mode == 1) a[0] += 10;
        y[0] = a[0] + b[0];
        if (mode != 2) z[0] = mode == 3 && a == b;
    }"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = probe(tmp_path_factory.mktemp("lean"), DEFINITION, TILING, kernel=KERNEL)
    return write(made, {"op_host/probe_infershape.cpp": INFER})


@pytest.fixture
def operator(folder):
    return vreg.load_operator(folder)


def values(outputs):
    return [each.item() for each in outputs]


def test_an_input_is_not_copied(operator):
    a, b = np.ones(2**22, np.float32), np.float32([2])
    operator(a, b, mode=PLAIN)
    peaks = []
    for _ in range(4):  # any one call may be that in which a part of the library is optimised
        tracemalloc.start()
        try:
            assert values(operator(a, b, mode=PLAIN)) == [3, 0]
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert min(peaks) < a.nbytes // 2 and a.flags.writeable


def test_a_kernel_that_writes_an_input_changes_only_a_copy(operator):
    a = np.float32([1])
    for _ in range(2):
        assert values(operator(a, a, mode=WRITES_A)) == [12, 0] and a == 1


def test_one_array_given_twice_is_two_tensors(operator):
    a = np.float32([1])
    assert values(operator(a, a, mode=COMPARES)) == [2, 0]


def test_an_output_that_is_left_alone_keeps_its_fill(operator):
    a = np.float32([0])
    with vreg.options(checks=False):
        assert values(operator(a, a, mode=SKIPS_Z)) == [0, 1]
    assert values(operator(a, a, mode=SKIPS_Z)) == [0, 1]


def test_an_output_that_is_partly_written_is_a_fault(operator):
    with pytest.raises(vreg.UnwrittenOutput, match="`y`"):
        operator(np.float32([1]), np.float32([1, 2]), mode=PLAIN)


def test_a_repeated_call_runs_tiling_once_and_a_new_one_is_planned_anew(operator, monkeypatch):
    asked, ask, a = [], calls.ask, np.float32([1])
    operator(a, a, mode=PLAIN)
    monkeypatch.setattr(
        calls, "ask", lambda child, what, *rest: asked.append(what) or ask(child, what, *rest)
    )
    operator(a, a, mode=PLAIN)
    assert asked == ["the tiling of Probe"]
    assert operator(a, a.reshape(1, 1), mode=PLAIN)[0].shape == (1, 1)
