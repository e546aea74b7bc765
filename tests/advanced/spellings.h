#include "kernel_operator.h"
using namespace AscendC;

constexpr AscendQuantConfig withOffset{true}, fixedCount{512, 0, 0, 0};
constexpr AscendQuantPolicy byRow = AscendQuantPolicy::PER_TOKEN;
constexpr AscendAntiQuantConfig plain{false, false};
constexpr AscendAntiQuantPolicy antiByRow = AscendAntiQuantPolicy::PER_TOKEN;
constexpr TransDataConfig toBlocks{DataFormat::NCDHW, DataFormat::NDC1HWC0};

// x has 16 rows of 32, and y gets the result of the case `which` in the same shape.
extern "C" __global__ __aicore__ void spellings(GM_ADDR x, GM_ADDR y, uint32_t which)
{
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffers[5];
    for (int i = 0; i < 5; ++i) pipe.InitBuffer(buffers[i], i == 2 ? 512 : i < 2 ? 1024 : 2048);
    auto in = buffers[0].Get<half>(), out = buffers[1].Get<half>(), row = buffers[0].Get<half>(32);
    auto codes = buffers[2].Get<int8_t>();
    auto tmp = buffers[3].Get<uint8_t>();
    GlobalTensor<half> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    yGm.SetGlobalBuffer((__gm__ half*)y);
    DataCopy(in, xGm, 512);
    PipeBarrier<PIPE_ALL>();

    if (which == 0) {
        AscendQuant(codes, in, tmp, 3.0f, 1.0f);
        AscendAntiQuant<int8_t, half, false>(out, codes, half(-1), half(0.5), tmp, 16);
    } else if (which == 1) {
        uint32_t shape[] = {1, 32};
        row.SetShapeInfo(ShapeInfo(2, shape));
        AscendQuant<int8_t, half>(codes, in, row, row);
        AscendAntiQuant<int8_t, half, false>(out, codes, row, row, 16);
    } else if (which == 2) {
        AscendQuant<int8_t, half, half, false, withOffset, byRow>(codes, in, row, half(2), {16, 32, 512});
        AscendAntiQuant<half, int8_t, half, plain, antiByRow>(out, codes, row, row, tmp, {16, 32, 512});
    } else if (which == 3) {
        AscendQuant<half, false, fixedCount>(codes, in, 3.0f, 1.0f, 32);
        AscendAntiQuant<int8_t, half, true>(out, codes, row, row, tmp, 32, {0, 16});
    } else if (which == 4) {
        auto wide = buffers[3].Get<int32_t>();
        auto scales = buffers[4].Get<float>(32);
        Cast(wide, in, RoundMode::CAST_RINT, 512);
        Cast(scales, row, RoundMode::CAST_NONE, 32);
        AscendDequant(wide.ReinterpretCast<float>(), wide, scales);
        Cast(out, wide.ReinterpretCast<float>(), RoundMode::CAST_RINT, 512);
    } else if (which == 5) {
        GeGLU(out, in, in);
        SwiGLU(out, in, out, 0.0f, tmp);
    } else if (which == 6) {
        auto sums = buffers[3].Get<float>(), tops = sums[128];
        SoftMaxShapeInfo shape{16, 32, 16, 32};
        SoftMax<half>(out, sums, tops, in, SoftMaxTiling{}, shape);
        if (AdjustSoftMaxRes(out, tops, 0x41100000, half(2), shape)) Muls(out, out, half(3), 512);
    } else if (which == 7) {
        Layout from = MakeLayout(MakeShape(1, 16, 1, 4, 8), MakeStride());
        Layout to = MakeLayout(MakeShape(1, 1, 1, 4, 8, 16), MakeStride());
        TransData<toBlocks>(out, in, TransDataParams<decltype(from), decltype(to)>{from, to});
    } else if (which == 8) {
        AscendAntiQuant<int8_t, half, false>(out, codes, row, tmp, 16);
    } else {
        ConfusionTransposeTiling tiling{2, 8, 32};
        Transpose(out, in, tmp, TransposeType(which), tiling);
    }
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, out, 512);
}
