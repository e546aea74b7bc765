#include "kernel_operator.h"
using namespace AscendC;

struct Tiling { uint32_t rank, shape[2]; LayerNormSeparateTiling norm; };
constexpr ErfConfig exact{ErfAlgo::SUBSECTION_POLYNOMIAL_APPROXIMATION};
constexpr SortConfig descending{SortType::RADIX_SORT, true};

// x has four rows of 64, and y gets six results of that shape.
extern "C" __global__ __aicore__ void calls(GM_ADDR x, GM_ADDR y, uint32_t rank, bool waits)
{
    TPipe pipe;
    TBuf<TPosition::VECCALC> inBuffer, outBuffer, workBuffer;
    pipe.InitBuffer(inBuffer, 1024);
    pipe.InitBuffer(outBuffer, 6 * 1024);
    pipe.InitBuffer(workBuffer, 8192);
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    auto in = inBuffer.Get<float>(), out = outBuffer.Get<float>(), work = workBuffer.Get<float>();
    DataCopy(in, xGm, 256);
    if (waits) PipeBarrier<PIPE_ALL>();

    Tiling t{rank, {4, 64}};
    uint32_t column[2] = {4, 1};
    ReduceSum<float, Pattern::Reduce::AR, true>(work, in, t.shape, false);
    BroadcastTiling tiling;
    GetBroadcastTilingInfo<float>(t.rank, t.shape, column, false, tiling);
    Broadcast<float>(out, work, t.shape, column, &tiling);

    Erf<float, false, exact>(out[256], in);
    Power(out[256], out[256], 2.0f, workBuffer.Get<uint8_t>(), 256);

    t.norm.rLength = 64, t.norm.k2Rec = 1.0f / 64, t.norm.k2RRec = 1;
    LayerNorm<float, float>(out[512], work, work[8], in, in, in[64], 0.25f, LayerNormPara{4, 64, 64}, t.norm);

    LocalTensor<float> sorted = out[768];
    Sort<float, false, descending>(sorted, in, 256);

    Arange<float>(work, 1, 2, 64);
    const uint32_t row[2] = {1, 64};
    Broadcast<float, 2, 0>(out[1024], work, t.shape, row);

    PhiloxRandom<10>(out[1280], {0, 0}, {0, 0, 0, 0}, 256);
    PipeBarrier<PIPE_ALL>();
    DataCopy(yGm, out, 6 * 256);
}
