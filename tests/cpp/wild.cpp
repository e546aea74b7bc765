// Does something with a pointer that was moved, has flipped bits, or is made up.
#include "kernel_operator.h"
using namespace AscendC;

uint64_t counters[16];
const uint64_t constants[4] = {1, 2, 3, 4};

extern "C" __global__ __aicore__ void wild(GM_ADDR y, int action, int origin, int change, uint64_t a, uint64_t b,
                                           uint64_t c)
{
    TPipe pipe;
    TBuf<> buffer;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(buffer, 1024);
    pipe.InitBuffer(queue, 2, 256);
    LocalTensor<uint32_t> tile = buffer.Get<uint32_t>();
    Duplicate(tile, uint32_t(c), 256);
    PipeBarrier<PIPE_ALL>();
    uint64_t local[8] = {};
    uint64_t origins[] = {uint64_t(y), tile.GetPhyAddr(), uint64_t(local), uint64_t(counters), uint64_t(constants), 0};
    uint64_t word = change == 0 ? origins[origin] + a : change == 1 ? origins[origin] ^ a : origins[origin];

    GlobalTensor<uint32_t> gm, good;
    gm.SetGlobalBuffer((__gm__ uint32_t*)word);
    good.SetGlobalBuffer((__gm__ uint32_t*)y);
    LocalTensor<uint32_t> ub = tile;
    __builtin_memcpy((void*)&ub, &word, 8);
    DataCopyExtParams bursts{uint16_t(c), uint32_t(b), int64_t(c), int64_t(a), 0};
    switch (action) {
    case 0: ((uint64_t*)word)[b] = c; break;
    case 1: good.SetValue(0, ((uint32_t*)word)[b]); break;
    case 2: ((__ubuf__ uint16_t*)word)[b] = uint16_t(c); break;
    case 3: __builtin_memcpy((void*)word, local, b); break;
    case 4: __builtin_memset((void*)word, 1, b); break;
    case 5: __builtin_memmove(y, (void*)word, b); break;
    case 6: DataCopyPad(gm, tile, bursts); break;
    case 7: DataCopyPad(ub, good, bursts, DataCopyPadExtParams<uint32_t>{}); break;
    case 8: DataCopy(good, ub, uint32_t(b)); break;
    case 9: Adds(ub, tile, 1u, int32_t(b)); break;
    case 10: ((void (*)())word)(); break;
    case 11: queue.FreeTensor(ub); break;
    case 12:
        for (int i = 0; i < 9; ++i) ((uint64_t*)word)[i * b] = local[c % 9];
        break;
    case 13:
        __builtin_memcpy((void*)&queue, &word, 8);
        queue.EnQue(queue.AllocTensor<uint32_t>());
        break;
    default:
        __VEC_SCOPE__ {
            Reg::RegTensor<uint32_t> v;
            Reg::MaskReg every = Reg::CreateMask<uint32_t>();
            Reg::Duplicate(v, uint32_t(c));
            if (action == 14) {
                Reg::Scatter((__ubuf__ uint32_t*)word, v, v, every);
            } else {
                Reg::StoreAlign((__ubuf__ uint32_t*)word + b, v, every);
            }
        }
    }
}
