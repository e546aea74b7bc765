"""The time of scalar code and the subtotals of functions, from Python and from C++."""

import io
import json

import numpy as np
import pytest

import vreg
from vreg import Reg

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
__simd_vf__ inline void fill(__ubuf__ float* ub, uint16_t trips) {
    Reg::RegTensor<float> v;
    auto mask = Reg::CreateMask<float>();
    Reg::Duplicate(v, 1.0f);
    for (uint16_t i = 0; i < trips; ++i) Reg::StoreAlign(ub + i * 64, v, mask);
}
__aicore__ inline int64_t mix(int64_t x, int64_t d) {
    return (x * d + 7) % d;
}
extern "C" __global__ __aicore__ void walk(GM_ADDR y, int64_t n, int64_t d, int64_t trips) {
    TPipe pipe; TBuf<TPosition::VECCALC> buffer; GlobalTensor<int64_t> out;
    pipe.InitBuffer(buffer, 25600);
    int64_t x = n;
    for (int64_t i = 0; i < n; ++i)
        x = mix(x, d);
    asc_vf_call<fill>((__ubuf__ float*)buffer.Get<float>().GetPhyAddr(), uint16_t(trips));
    out.SetGlobalBuffer((__gm__ int64_t*)y);
    out.SetValue(0, x);
}
"""


@vreg.vf
def fill(ub, trips):
    v, mask = Reg.RegTensor(np.float32), Reg.CreateMask(np.float32)
    Reg.Duplicate(v, 1.0)
    for i in range(trips):
        Reg.StoreAlign(ub + i * 64, v, mask)


def mix(x, d):
    return (x * d + 7) % d


@vreg.kernel
def walk(y, n, d, trips):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 25600)
    x = n
    for _ in range(n):
        x = mix(x, d)
    fill(buffer.Get(np.float32), trips)
    y.SetValue(0, x)


@pytest.fixture(scope="module", params=["Python", "C++"])
def profiled(request, tmp_path_factory):
    kernel = walk
    if request.param == "C++":
        path = tmp_path_factory.mktemp("scalar") / "walk.cpp"
        path.write_text(SOURCE)
        kernel = vreg.load_cpp(path, "walk")

    def run(n, trips=3, **figures):
        y = np.zeros(1, np.int64)
        with vreg.options(checks=False), vreg.profile(**figures) as profile:
            kernel[1](y, n, 5, trips)
        assert y[0] == 2
        return profile

    return run


def test_each_scalar_operation_takes_its_assumed_time(profiled):
    # A trip multiplies, adds and divides; the loop steps, compares and branches.
    short, long = profiled(10), profiled(50_010)
    assert long.summary.operations - short.summary.operations == 50_000 * 6
    assert long.cycles - short.cycles == 50_000 * (5 + 16)
    assert long.summary.limit == "the scalar pipe"
    assert {"scalar_operation": 1, "scalar_division": 16}.items() <= long.summary.assumed.items()
    assert "scalar_division = 16" in str(long)
    line = long.summary.lines[0]
    assert ("% d" in line.source, line.operations, line.cycles) == (True, 50_010 * 3, 50_010 * 18)
    figures = {"scalar_operation": 0.25, "scalar_division": 3}
    assert profiled(1010, **figures).cycles - profiled(10, **figures).cycles == 4250


def test_a_vector_functions_loop_is_not_scalar_code(profiled):
    assert profiled(10, trips=100).summary.operations == profiled(10, trips=1).summary.operations


def test_functions_have_subtotals(profiled):
    profile = profiled(1000, trips=50)
    functions = {each["name"]: each for each in profile.as_dict()["functions"]}
    assert functions.keys() == {"mix", "fill", "walk"}
    assert (functions["mix"]["cycles"], functions["fill"]["instructions"]) == (18_000, 52)
    for name, each in functions.items():
        assert each["cycles"] == sum(line.cycles for line in profile.summary.lines if line.function == name)
    assert any("18,000" in row and " mix " in row for row in str(profile).splitlines())


def test_the_timeline_shows_a_stretch_of_scalar_code_as_one_slice(profiled):
    profiled(1000).write_trace(file := io.BytesIO())
    slices = [each for each in json.loads(file.getvalue())["traceEvents"] if each["name"] == "scalar code"]
    assert len(slices) < 5 and max(each["args"]["cycles"] for each in slices) >= 21_000
