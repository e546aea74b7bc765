"""`allow`, and tiling bytes that the host never wrote, on one C++ kernel with a bug for each mode."""

import struct
import warnings

import numpy as np
import pytest

import vreg
from vreg.jit.arguments import PartlyDefined

SOURCE = """
#include "kernel_operator.h"
using namespace AscendC;
struct Tiling { int32_t mode; int32_t spare; };
__simd_vf__ void StoreOnes(__ubuf__ float* dst)
{
    Reg::RegTensor<float> v;
    Reg::MaskReg all = Reg::CreateMask<float, Reg::MaskPattern::ALL>();
    Reg::Duplicate(v, 1.0f);
    Reg::StoreAlign(dst, v, all);
}
extern "C" __global__ __aicore__ void bugs(GM_ADDR x, GM_ADDR y, GM_ADDR tiling)
{
    GET_TILING_DATA_WITH_STRUCT(Tiling, t, tiling);
    TPipe pipe;
    TBuf<TPosition::VECCALC> small, buffer;
    pipe.InitBuffer(small, 32);
    pipe.InitBuffer(buffer, 256);
    LocalTensor<float> ub = buffer.Get<float>();
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x);
    out.SetGlobalBuffer((__gm__ float*)y);
    if (t.mode == 4) asc_vf_call<StoreOnes>((__ubuf__ float*)small.Get<float>().GetPhyAddr());
    if (t.mode == 5) SetFlag<HardEvent::V_S>(EVENT_ID1);
    if (t.mode == 6 && t.mode + 2147483647 == 1) return;
    if (t.mode == 7 && t.spare == 1) return;
    if (t.mode == 8) DataCopy(ub, in[64], 64);
    for (int i = 0; i < 3; ++i) {
        PipeBarrier<PIPE_ALL>();
        DataCopy(ub, in, t.mode == 2 ? 32 : 64);  // first side
        if (t.mode != 1) PipeBarrier<PIPE_ALL>();
        DataCopy(out, ub, t.mode == 3 ? 32 : 64);
    }
}
"""
BUGS = {
    1: vreg.Race,
    2: vreg.UninitializedRead,
    3: vreg.UnwrittenOutput,
    4: vreg.OutOfBounds,
    5: vreg.SyncFault,
    6: vreg.Overflow,
    7: vreg.UninitializedRead,
}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("allow") / "bugs.cpp"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def run(source):
    kernel = vreg.load_cpp(source, "bugs")

    def launch(mode, spare=b"\1" * 4):
        x, y = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            kernel[1](x, vreg.Out(y), PartlyDefined(struct.pack("ii", mode, 0), bytes(4) + spare))
        assert (y[:32] == x[:32]).all()
        return [str(each.message) for each in caught]

    return launch


@pytest.mark.parametrize(("mode", "fault"), BUGS.items())
def test_an_allowed_fault_warns_once_and_the_run_goes_on(run, mode, fault):
    with vreg.options(allow=set(BUGS.values()) - {fault}), pytest.raises(fault) as raised:
        run(mode)
    with vreg.options(allow=[fault]):
        assert run(mode) == [f"allowed {fault.__name__}: {raised.value}"]
        assert run(0) == []


def test_unwritten_tiling_bytes_matter_only_if_they_are_used(run):
    assert run(0) == run(7, spare=bytes(4)) == []


def test_what_cannot_go_on_cannot_be_allowed(run):
    with vreg.options(allow=[vreg.OutOfBounds]), pytest.raises(vreg.OutOfBounds, match="`x`"):
        run(8)
    with pytest.raises(ValueError, match="AlignmentFault"), vreg.options(allow=[vreg.AlignmentFault]):
        pass


def test_a_comment_on_a_reported_line_allows_its_own_class(run, source):
    try:
        source.write_text(SOURCE.replace("first side", "vreg: allow(Overflow, Race)"))
        assert run(1)[0].startswith("allowed Race")
        with pytest.raises(vreg.Overflow):
            run(6)
    finally:
        source.write_text(SOURCE)


@vreg.vf
def ReadsItsOwnStore(y, scratch, x):
    first, second = vreg.Reg.RegTensor(np.float32), vreg.Reg.RegTensor(np.float32)
    mask = vreg.Reg.CreateMask(np.float32)
    vreg.Reg.LoadAlign(first, x)
    vreg.Reg.StoreAlign(scratch, first, mask)
    vreg.Reg.LoadAlign(second, scratch)  # vreg: allow(Race)
    vreg.Reg.StoreAlign(y, second, mask)


@pytest.mark.parametrize("step", [False, True])
def test_a_comment_works_in_python_too(step):
    x = np.arange(64, dtype=np.float32)
    y = np.zeros_like(x)
    with vreg.options(step=step), pytest.warns(vreg.HazardWarning, match="allowed Race") as caught:
        ReadsItsOwnStore(vreg.Out(y), np.zeros_like(x), x)
    assert len(caught) == 1 and (y == x).all()


SCATTERS = """
#include "kernel_operator.h"
using namespace AscendC;
__simd_vf__ void EvenAndOdd(__ubuf__ int32_t* dst, int32_t evenStart, int32_t oddStart)
{
    Reg::RegTensor<int32_t> steps, even, odd;
    Reg::MaskReg all = Reg::CreateMask<int32_t, Reg::MaskPattern::ALL>();
    Reg::Arange(steps, 0);
    Reg::Muls(steps, steps, 2, all);
    Reg::Adds(even, steps, evenStart, all);
    Reg::Adds(odd, steps, oddStart, all);
    Reg::Scatter(dst, even, (Reg::RegTensor<uint32_t>&)even, all);
    Reg::Scatter(dst, odd, (Reg::RegTensor<uint32_t>&)odd, all);
}
extern "C" __global__ __aicore__ void scatters(GM_ADDR y, int32_t start)
{
    TPipe pipe;
    TBuf<TPosition::VECCALC> first, second;
    pipe.InitBuffer(first, 512);
    pipe.InitBuffer(second, 512);
    asc_vf_call<EvenAndOdd>((__ubuf__ int32_t*)first.Get<int32_t>().GetPhyAddr(), start + 1, start);
    asc_vf_call<EvenAndOdd>((__ubuf__ int32_t*)second.Get<int32_t>().GetPhyAddr(), 0, 1);
    PipeBarrier<PIPE_ALL>();
    GlobalTensor<int32_t> out;
    out.SetGlobalBuffer((__gm__ int32_t*)y);
    DataCopy(out, second.Get<int32_t>(), 128);
}
"""


@pytest.mark.parametrize("start", [100, 128])
def test_an_allowed_scatter_leaves_no_marks_outside_its_buffer(tmp_path, start):
    (tmp_path / "scatters.cpp").write_text(SCATTERS)
    kernel, y = vreg.load_cpp(tmp_path / "scatters.cpp", "scatters"), np.zeros(128, np.int32)
    with vreg.options(allow=[vreg.OutOfBounds]), pytest.warns(vreg.HazardWarning, match="leaves `first`"):
        kernel[1](y, start)
    np.testing.assert_array_equal(y, np.arange(128))
    kernel[1](y, 0)
