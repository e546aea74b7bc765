// The kernels of test_memory_from_cpp.py. A line that ends in "fault" is where a report belongs.
#include "kernel_operator.h"
using namespace AscendC;

template <HardEvent event>
void Sync()
{
    TEventID id = GetTPipePtr()->FetchEventID(event);
    SetFlag<event>(id);
    WaitFlag<event>(id);
}

GlobalTensor<int32_t> Ints(GM_ADDR address)
{
    GlobalTensor<int32_t> tensor;
    tensor.SetGlobalBuffer((__gm__ int32_t*)address, 64);
    tensor.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);
    return tensor;
}

__global__ void Transposed(GM_ADDR y, GM_ADDR x, uint32_t rows)
{
    static constexpr MultiCopyConfig nearest = {true};
    TPipe pipe;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 1, 256);
    auto tile = queue.AllocTensor<int32_t>();
    NdDmaParams<int32_t, 2> params{{{8, 1}, {1, 8}, {6, rows}, {1, 0}, {1, 0}}, 0};
    DataCopy<int32_t, 2, nearest>(tile, Ints(x), params);  // fault
    queue.EnQue(tile);
    DataCopy(Ints(y), queue.DeQue<int32_t>(), 64);
}

__global__ void Listed(GM_ADDR y, GM_ADDR x, uint32_t index)
{
    ListTensorDesc list(x);
    TensorDesc<int32_t> desc;
    uint64_t shape[4];
    desc.SetShapeAddr(shape);
    list.GetDesc(desc, index);  // fault
    Ints(y).SetValue(0, list.GetSize());
    Ints(y).SetValue(1, desc.GetDim());
    Ints(y).SetValue(2, desc.GetShape(1));
    Ints(y).SetValue(3, desc.GetDataObj().GetValue(1));
}

__global__ void Sizes(GM_ADDR y)
{
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 250);
    auto tile = buffer.AllocTensor<float>();
    auto nibbles = tile.ReinterpretCast<int4b_t>();
    tile.ReinterpretCast<uint8_t>().SetValue(1, 0x21);
    nibbles.SetValue(2, vreg::FromWord<int4b_t>(7));
    uint32_t lengths[] = {3, 5};
    tile.SetShapeInfo(ShapeInfo(2, lengths));
    pipe.AllocEventID<HardEvent::V_S>();
    LocalTensor<half> rest;
    PopStackBuffer<half, TPosition::LCM>(rest);
    LocalTensor<TensorTrait<int32_t>> plain = buffer.Get<TensorTrait<int32_t>>(9);
    uint64_t sizes[] = {tile.GetSize(), tile[8].GetSize(), nibbles[64].GetSize(), plain.GetSize(), rest.GetSize(),
        tile.ReinterpretCast<uint8_t>().GetValue(1), GetShapeSize(tile[8].GetShapeInfo()),
        Ints(y).ReinterpretCast<half>().GetSize(), uint64_t(pipe.FetchEventID(HardEvent::V_S)),
        uint64_t(pipe.FetchEventID(HardEvent::S_V))};
    for (int i = 0; i < 10; ++i) Ints(y).SetValue(i, sizes[i]);
}

__global__ void Overlapping(GM_ADDR y, GM_ADDR x, bool ordered)
{
    LocalMemAllocator<Hardware::UB> allocator;
    auto low = allocator.Alloc<int32_t, 32>();
    auto high = allocator.Alloc<int32_t>(32);
    DataCopy(low, Ints(x), 32);
    DataCopy(high, Ints(x)[32], 32);
    pipe_barrier(PIPE_MTE2);
    if (ordered) {
        set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID1);
        wait_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID1);
    }
    DataCopy(Ints(y), LocalTensor<int32_t>(TPosition::VECOUT, 0, 64), 64);  // fault
}

__global__ void Stepped(GM_ADDR y, GM_ADDR x, bool ordered)
{
    TPipe pipe;
    TBufPool<TPosition::VECCALC> pool;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    pipe.InitBufPool(pool, 256);
    pool.InitBuffer(queue, 1, 256);
    auto tile = queue.AllocTensor<int32_t>();
    DataCopy(tile, Ints(x), 64);
    queue.EnQue<TPosition::GM, TPosition::VECIN>(tile);
    tile = queue.DeQue<TPosition::GM, TPosition::VECIN, int32_t>();
    Adds(tile, tile, 1, 64);
    ordered ? queue.EnQue<TPosition::VECOUT, TPosition::GM>(tile) : queue.EnQue(tile);
    tile = queue.DeQue<TPosition::VECOUT, TPosition::GM, int32_t>();
    DataCopy(Ints(y), tile, 64);  // fault
    queue.FreeTensor(tile);
    queue.FreeAllEvent();
}

__global__ void ForTheCube(GM_ADDR y, bool runs)
{
    TPipe pipe;
    TQue<TPosition::A1, 1> queue;
    if (runs) {
        pipe.InitBuffer(queue, 1, 256);  // fault
        Sync<HardEvent::MTE1_M>();
        PipeBarrier<PIPE_FIX>();
    }
    Ints(y).SetValue(0, 1);
}

__global__ void Scalars(GM_ADDR y, uint64_t value, float real)
{
    uint64_t magic, shift;
    GetUintDivMagicAndShift(magic, shift, value);
    int64_t results[] = {ScalarCountLeadingZero(value), ScalarGetCountOfValue<1>(value), GetSFFValue<0>(value),
        int64_t(magic), int64_t(shift), ScalarCast<float, int32_t, RoundMode::CAST_CEIL>(real), int(ReduceType::NONE)};
    for (int i = 0; i < 7; ++i) ((__gm__ int64_t*)y)[i] = results[i];
}

__global__ void HandOver(GM_ADDR y, GM_ADDR x, GM_ADDR workspace, bool waits)
{
    static constexpr SyncAllConfig config = {PIPE_MTE3, PIPE_MTE2};
    auto box = Ints(GetUserWorkspace(GetSysWorkSpacePtr()));
    LocalTensor<int32_t> tile(TPosition::VECCALC, 0, 16);
    DataCopyParams params;
    params.blockCount = 2, params.blockLen = 1, params.srcGap = 1;
    get_buf(PIPE_MTE2, 3, false);
    DataCopy(tile, Ints(x)[8 * GetBlockIdx()], params);
    rls_buf(PIPE_MTE2, 3, false);
    get_buf(PIPE_MTE3, 3, false);
    DataCopy(box[16 * GetBlockIdx()], tile, 16);
    rls_buf(PIPE_MTE3, 3, false);
    CrossCoreSetFlag<0, PIPE_MTE3>(4);
    waits ? CrossCoreWaitFlag(4) : PipeBarrier<PIPE_ALL>();
    DataCopy(tile, box[16 - 16 * GetBlockIdx()], 16);
    TQueSync<PIPE_MTE2, PIPE_MTE3> sync;
    sync.SetFlag(0);
    sync.WaitFlag(0);
    DataCopy(Ints(y)[16 * GetBlockIdx()], tile, 16);
    SyncAll<true, config>();
}

__global__ void Nibbles(GM_ADDR y, GM_ADDR x, bool asFractals)
{
    auto source = Ints(x).ReinterpretCast<int4b_t>();
    LocalTensor<int4b_t> tile(TPosition::VECIN, 0, 64);
    DataCopy(tile, source[8], 64);
    if (asFractals) DataCopy(tile, source, Nd2NzParams(1, 2, 3, 4, 5, 6, 7, 8));  // fault
    Nop();
    DataCopy(Ints(y).ReinterpretCast<int4b_t>(), tile, 64);
    Sync<HardEvent::MTE3_V>();
    InitOutput<int32_t>(Ints(y)[8], 3, -1);
}
