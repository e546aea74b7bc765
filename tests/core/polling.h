// Each core but the first stores a number and then a flag. Core 0 waits for them in one of six ways.
#include "kernel_operator.h"

using namespace AscendC;

constexpr int LINE = 16, NO_BARRIER = 1, NO_FLAG = 2;

__aicore__ inline int32_t Fresh(GlobalTensor<int32_t> flag)
{
    DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_OUT>(flag);
    return flag.GetValue(0);
}

__aicore__ inline bool Await(__gm__ int32_t* box, int form)
{
    GlobalTensor<int32_t> flags;
    flags.SetGlobalBuffer(box);
    int cores = GetBlockNum(), spins = 0;
    for (int core = 1; core < cores; core++) {
        __gm__ int32_t* flag = box + LINE * core;
        if (form == 0) {
            while (ReadGmByPassDCache(flag) == 0) spins++;
        } else if (form == 1) {
            int32_t value;
            do {
                value = AtomicAdd(flag, 0);
            } while (value == 0);
        } else if (form == 2) {
            for (;;) {
                if (Fresh(flags[LINE * core])) break;
            }
        } else if (form == 3) {
            for (int ready = 0; ready < cores - 1;) {
                ready = 0;
                for (int each = 1; each < cores; each++) ready += Fresh(flags[LINE * each]);
            }
        } else {
            while (ReadGmByPassDCache(flag) == 0 && spins < 300) spins++;
        }
    }
    return form < 4 || spins < 300;
}

__global__ __aicore__ void Collect(GM_ADDR y, GM_ADDR shared, int form, int mistake)
{
    auto box = reinterpret_cast<__gm__ int32_t*>(shared);
    int core = GetBlockIdx(), total = 0;
    if (core > 0) {
        WriteGmByPassDCache(box + core, 10 * core);
        if (mistake != NO_BARRIER) DataSyncBarrier<MemDsbT::DDR>();
        if (mistake != NO_FLAG || core != 2) WriteGmByPassDCache(box + LINE * core, 1);
        return;
    }
    if (form == 5) {
        for (int each = 1; each < GetBlockNum(); each++) {
            while (true) {
                int32_t flag = ReadGmByPassDCache(box + LINE * each);
                if (flag == 1) {
                    int32_t number = ReadGmByPassDCache(box + each);
                    total += number;
                    break;
                }
            }
        }
    } else if (Await(box, form)) {
        for (int each = 1; each < GetBlockNum(); each++) total += ReadGmByPassDCache(box + each);
    } else {
        total = -1;
    }
    *reinterpret_cast<__gm__ int32_t*>(y) = total;
}

// No poll: core 0 reads, in a loop with an atomic operation, a word that core 1 writes.
__global__ __aicore__ void ShareOut(__gm__ int32_t* y, __gm__ int32_t* box, int form, bool isOrdered)
{
    int core = GetBlockIdx(), total = 0;
    if (core == 1) WriteGmByPassDCache(box + LINE + 3, 5);
    if (isOrdered) SyncAll();
    if (core == 0 && form == 0) {
        for (int ticket; (ticket = AtomicAdd(box, 1)) < 8;) total += box[LINE + ticket];
    } else if (core == 0) {
        for (int at = 0; at < 8 && !box[LINE]; at++) {
            total += box[LINE + at];
            AtomicAdd(box, 1);
        }
    }
    WriteGmByPassDCache(y + core, total);
}
