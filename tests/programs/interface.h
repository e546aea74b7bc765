// Kernels on the C form of the interface, and on the calls that programs are apt to use.
#include "c_api/asc_simd.h"

// Each row of x is scaled and rounded to int16. An address register walks both loops.
__simd_vf__ inline void RoundRows(__ubuf__ int16_t* y, __ubuf__ float* x, uint16_t rows)
{
    vector_float value;
    vector_int16_t whole;
    vector_bool isLow;
    const vector_bool all = asc_create_mask_b32(PAT_ALL);
    for (uint16_t row = 0; row < rows; ++row) {
        for (uint16_t part = 0; part < 2; ++part) {
            asc_loadalign(value, x, asc_update_addr_reg_b32(192, 64));
            asc_lt_scalar(isLow, value, 0.0f, all);
            vector_float scaled;
            asc_mul_scalar(scaled, value, 1000.0f, all);
            asc_select(value, scaled, value, isLow);
            asc_float2int16_rd_sat(whole, value, all);
            asc_storealign_pack((__ubuf__ int32_t*)y, (vector_int32_t)whole, 64 * row + 32 * part, all);
        }
    }
}

__global__ __vector__ void round_rows(__gm__ int16_t* y, __gm__ float* x, uint32_t ubStride, bool waits)
{
    asc_init();
    __ubuf__ float xLocal[3 * 192];
    __ubuf__ int16_t yLocal[3 * 128];
    asc_copy_gm2ub_align(xLocal, x, 3, 512, 0, 0, true, asc_load_l2_cache_mode::NOTALLOC_KEEP, 4 * 130, ubStride);
    if (waits) asc_sync_mte2(0);
    asc_vf_call<RoundRows>(yLocal, xLocal, 3);
    asc_sync_notify(PIPE_V, PIPE_MTE3, EVENT_ID0);
    asc_sync_wait(PIPE_V, PIPE_MTE3, EVENT_ID0);
    asc_copy_ub2gm(y, yLocal, sizeof(yLocal));
    asc_sync();
}

using namespace AscendC;

__global__ __vector__ void slices(__gm__ float* y, __gm__ float* x)
{
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer(x);
    to.SetGlobalBuffer(y);
    LocalTensor<float> tile(TPosition::VECIN, 0, 96);
    const SliceInfo some[] = {{3, 21, 3, 1, 25}, {1, 5, 1, 1, 6}, {0, 1, 0, 1, 2}};
    const SliceInfo all[] = {{0, 15, 0, 1, 16}, {0, 2, 0, 1, 3}, {0, 1, 0, 1, 2}};
    DataCopy(tile, from, all, some, 3);
    PipeBarrier<PIPE_ALL>();
    DataCopy(to, tile, all, all, 3);
}

// Twice, each core appends its digit to a number.
__global__ __vector__ void in_turn(__gm__ int32_t* number, __gm__ int32_t* workspace, bool waits)
{
    GlobalTensor<int32_t> slots;
    slots.SetGlobalBuffer(workspace);
    LocalTensor<int32_t> scratch(TPosition::VECIN, 0, 64);
    InitDetermineComputeWorkspace(slots, scratch);
    for (int round = 0; round < 2; ++round) {
        if (waits) WaitPreBlock(slots, scratch);
        WriteGmByPassDCache(number, int32_t(10 * ReadGmByPassDCache(number) + GetBlockIdx() + 1));
        if (waits) NotifyNextBlock(slots, scratch);
    }
}

// Cores 0 and 1 each store a block, and core 2 adds them.
__global__ __vector__ void in_groups(__gm__ int32_t* values, GM_ADDR workspace, bool waits)
{
    GroupBarrier<PipeMode::MTE3_MODE> barrier(workspace, 2, 1);
    GlobalTensor<int32_t> gm;
    gm.SetGlobalBuffer(values);
    LocalTensor<int32_t> block(TPosition::VECIN, 0, 8);
    if (GetBlockIdx() < 2) {
        Duplicate(block, int32_t(5 + GetBlockIdx()), 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(gm[8 * GetBlockIdx()], block, 8);
        barrier.Arrive(GetBlockIdx());
    } else {
        if (waits) barrier.Wait(0);
        WriteGmByPassDCache(values + 16, ReadGmByPassDCache(values) + ReadGmByPassDCache(values + 8));
    }
}
