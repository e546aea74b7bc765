#include "kernel_operator.h"
using namespace AscendC;

class GappedPool {
public:
    GappedPool() { Init(); }
    template <class Owner>
    void Give(Owner& owner, uint8_t count, uint32_t pitch, uint32_t gap)
    {
        owner.InitStartBufHandle(GetBufHandle(GetCurBufSize()), count, 256);
        for (uint32_t i = 0; i < count; i++) {
            owner.InitBufHandle(this, i, GetBufHandle(GetCurBufSize() + i), GetCurAddr() + gap + i * pitch, 256);
        }
        SetCurAddr(GetCurAddr() + gap + count * pitch);
        SetCurBufSize(GetCurBufSize() + count);
    }
    EXTERN_IMPL_BUFPOOL(GappedPool, TPosition::VECCALC, 4);
};

// Copies 64 numbers, and adds the addresses of a TBuf before and after a reset.
__global__ void Pooled(__gm__ int32_t* y, __gm__ int32_t* x, uint32_t pitch, uint32_t gap)
{
    TPipe pipe;
    TBuf<> before, buffer;
    TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
    GappedPool pool;
    GlobalTensor<int32_t> from, to;
    from.SetGlobalBuffer(x), to.SetGlobalBuffer(y);
    pipe.InitBuffer(before, 1024);
    pipe.InitBufPool(pool, 832);
    pool.Give(queue, 2, pitch, 0);
    pool.Give(buffer, 1, 256, gap);
    for (int i = 0; i < 2; i++) {
        auto tile = queue.AllocTensor<int32_t>();
        DataCopy(tile, from[32 * i], 32);
        queue.EnQue(tile);
        tile = queue.DeQue<int32_t>();
        DataCopy(to[32 * i], tile, 32);
        queue.FreeTensor(tile);
    }
    y[64] = uint64_t(buffer.Get<int32_t>().GetPhyAddr()) - uint64_t(before.Get<int32_t>().GetPhyAddr());
    pool.Reset();
    pool.Give(buffer, 1, 256, 0);
    y[65] = uint64_t(buffer.Get<int32_t>().GetPhyAddr()) - uint64_t(before.Get<int32_t>().GetPhyAddr());
}
