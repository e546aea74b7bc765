#include <cstdio>

#include "kernel_operator.h"
#include "utils/debug/asc_printf.h"
using namespace AscendC;

enum class Side { LEFT = 3 };

__global__ void values(GM_ADDR x, int8_t small, half narrow, uint64_t large)
{
    int never;
    const char* names[] = {"even", "odd"};
    printf("start\n");
    AscendC::printf("%s %d %x %.2f %llu %d", names[GetBlockIdx() % 2], small, small, narrow, large, Side::LEFT);
    PRINTF(" %d %p\n", never, x + 16);
    std::printf("%n%s %s %d\n", (const char*)12345, 7);
}

__simd_vf__ void Show(__ubuf__ float* data)
{
    __ubuf__ const char* format = "in a vector function: %d\n";
    printf(format, 5);
    Reg::RegTensor<float> loaded;
    Reg::MaskReg every = Reg::CreateMask<float>();
    Reg::LoadAlign(loaded, data);
    asc_dump<float>(loaded, 1, 10);
    Reg::Duplicate(loaded, 9.0f);
    Reg::StoreAlign(data + 64, loaded, every);
    asc_dump_ubuf<float>(data + 62, 2, 4);
    asc_dump_reg(every, 3, 5);
}

__global__ void dumps(__gm__ float* x, __gm__ float* y)
{
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 512);
    GlobalTensor<float> input, output;
    input.SetGlobalBuffer(x);
    output.SetGlobalBuffer(y);
    LocalTensor<float> local = buffer.Get<float>();
    DataCopy(local, input, 8);
    uint32_t lengths[] = {2, 3};
    DumpTensor(local, 7, 5, ShapeInfo(2, lengths));  // nothing has waited for the copy
    DumpAccChkPoint(input, 8, 6, 4);
    output.SetValue(1, 0.5f);
    asc_dump_gm<float>(y, 9, 2);
    output.SetValue(0, 0.5f);
    PipeBarrier<PIPE_ALL>();
    Show((__ubuf__ float*)local.GetPhyAddr());
}

__global__ void asserts(int limit, int form)
{
    int core = GetBlockIdx();
    printf("core %d\n", core);
    if (form == 0) assert(core < limit);
    if (form == 1) ascendc_assert(core % 8 < limit, "core %d of %s\n", core, "four");
    if (form == 2) ASSERT_MSG(core < limit, "too high");
    if (form == 3 && core >= limit) Trap();
}

__simt_vf__ inline void Threads(__gm__ int* x, int limit)
{
    int value = x[threadIdx.x];
    if (threadIdx.x % 16 == 1) {
        printf("%d:%s:%.1f\n", threadIdx.x, value > 20 ? "high" : "low", value / 2.0f);
    }
    ascendc_assert(value < limit, "it is %d", value);
    if (limit == 99) __trap();
}

__global__ void threads(__gm__ int* x, int limit)
{
    printf("before\n");
    Simt::VF_CALL<Threads>(Simt::Dim3(40), x, limit);
}
