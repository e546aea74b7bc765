#include "kernel_operator.h"
#include "simt_api/asc_simt.h"
using namespace AscendC;

struct Shape3 {
    int64_t extents[3];
    int32_t rank;
};

// y is x with its axes reversed. Each thread keeps its coordinates in an array of its own.
template <class T, int threads>
__simt_vf__ __aicore__ LAUNCH_BOUND(threads) inline void Reverse(
    __gm__ T* x, __gm__ volatile T* y, Shape3 shape, uint32_t count, int32_t slip)
{
    for (uint32_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        int64_t at[3], rest = i, target = 0;
        for (int axis = shape.rank - 1; axis >= slip; axis--) {
            at[axis] = rest % shape.extents[axis];
            rest /= shape.extents[axis];
        }
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            target = target * shape.extents[axis] + at[axis];
        }
        y[target] = x[i];
    }
}

extern "C" __global__ __aicore__ void reverse(GM_ADDR x, GM_ADDR y, GM_ADDR tiling, int32_t threads, int32_t slip)
{
    Shape3 shape = *(__gm__ Shape3*)tiling;
    uint32_t count = shape.extents[0] * shape.extents[1] * shape.extents[2];
    asc_vf_call<Reverse<half, 128>>(dim3(threads), (__gm__ half*)x, (__gm__ half*)y, shape, count, slip);
}

__simt_vf__ inline void Soften(__ubuf__ float* tile, uint32_t count, uint32_t magic, uint32_t shift)
{
    for (uint32_t i = Simt::GetThreadIdx(); i < count; i += Simt::GetThreadNum()) {
        tile[i] = fmaxf(expf(tile[i]), 1.0f) + Simt::Sin(tile[i]) + Simt::UintDiv(i, magic, shift);
    }
}

extern "C" __global__ __aicore__ void soften(GM_ADDR x, GM_ADDR y, uint32_t magic, uint32_t shift, int32_t missing)
{
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 96 * sizeof(float));
    LocalTensor<float> tile = buffer.Get<float>();
    GlobalTensor<float> source, target;
    source.SetGlobalBuffer((__gm__ float*)x);
    target.SetGlobalBuffer((__gm__ float*)y);
    DataCopy(tile, source, 96);
    if (missing != 1) {
        SetFlag<HardEvent::MTE2_V>(0);
        WaitFlag<HardEvent::MTE2_V>(0);
    }
    Simt::VF_CALL<Soften>(Simt::Dim3{40, 1, 1}, (__ubuf__ float*)tile.GetPhyAddr(), 96, magic, shift);
    if (missing != 2) {
        SetFlag<HardEvent::V_MTE3>(0);
        WaitFlag<HardEvent::V_MTE3>(0);
    }
    DataCopy(target, tile, 96);
}

// Each block adds the sum of its float4s to `total`.
extern "C" __global__ void total(const float4* x, float* sum, int32_t hasBarrier)
{
    static __ubuf__ float partial[32];
    uint32_t thread = threadIdx.y * blockDim.x + threadIdx.x, count = blockDim.x * blockDim.y;
    float4 four = x[(blockIdx.y * gridDim.x + blockIdx.x) * count + thread];
    float mine = four.x + four.y + four.z + four.w;
    for (int step = 16; step; step /= 2) {
        mine += asc_shfl_down(mine, step);
    }
    if (thread % warpSize == 0) {
        partial[thread / warpSize] = mine;
    }
    if (hasBarrier) {
        asc_syncthreads();
    }
    if (thread < count / warpSize) {
        float all = asc_reduce_add(partial[thread]);
        if (thread == 0) {
            asc_atomic_add(sum, all);
        }
    }
}

extern __ubuf__ int32_t dynamic[];

extern "C" __global__ void mirror(int32_t* y, int32_t source)
{
    int32_t first;
    if (threadIdx.x % 32 == 0) {
        first = threadIdx.x;
    }
    dynamic[threadIdx.x] = asc_shfl(first, source) * y[threadIdx.x];
    __syncthreads();
    y[threadIdx.x] = dynamic[blockDim.x - 1 - threadIdx.x];
}

struct Span {
    int8_t isWide;
    int32_t step, wideStep;
};

__simt_vf__ inline void Ramp(__gm__ int32_t* y, Span span, int32_t start, bool hasStart)
{
    y[threadIdx.x] = threadIdx.x * (span.isWide ? span.wideStep : span.step) + (hasStart ? start : 0);
}

// `wideStep` and `start` are never set.
extern "C" __global__ __aicore__ void ramp(GM_ADDR y, int32_t isWide, int32_t hasStart)
{
    Span span;
    int32_t start;
    span.isWide = isWide, span.step = 3;
    asc_vf_call<Ramp>(dim3(40), (__gm__ int32_t*)y, span, start, hasStart);
}

namespace mine {
typedef int32_t int4 __attribute__((ext_vector_type(4)));
}
using namespace mine;

// Two threads share each vector of `pairs`.
extern "C" __global__ void short_vectors(const int4* x, int4* y, float2* pairs)
{
    uint32_t i = threadIdx.x / 2;
    if (threadIdx.x % 2) {
        pairs[i].y = x[i].w;
        y[i] = x[i].wzyx * 2 + make_int4(1, 2, 3, 4);
    } else {
        pairs[i].x = 1;
        pairs[i].x += x[i].x;
    }
}

__simd_vf__ inline void Swap(__ubuf__ float* tile)
{
    Reg::RegTensor<float, Reg::RegTraitNumTwo> both;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::LoadAlign((Reg::RegTensor<float>&)both.reg[0], tile);
    Reg::LoadAlign((Reg::RegTensor<float>&)both.reg[1], tile + 64);
    Reg::LocalMemBar<Reg::MemType::VEC_LOAD, Reg::MemType::VEC_STORE>();
    Reg::StoreAlign(tile, (Reg::RegTensor<float>&)both.reg[1], all);
    Reg::StoreAlign(tile + 64, (Reg::RegTensor<float>&)both.reg[0], all);
}

__simt_vf__ inline void Keep(int32_t* where) { where[0] = 1; }

extern "C" __global__ __aicore__ void leak()
{
    int32_t mine[2] = {};
    asc_vf_call<Keep>(dim3(1), mine);
}

extern "C" __global__ void tally(int32_t* y, int32_t clears)
{
    static __ubuf__ int32_t total[1];
    if (clears && threadIdx.x == 0) {
        total[0] = 0;
    }
    __syncthreads();
    y[threadIdx.x] = asc_atomic_add(&total[0], 1);
}
