// One function for each fault. With `wrong` it has the fault at the marked line; without, it is repaired.
#include "kernel_operator.h"
using namespace AscendC::Reg;

template <bool wrong>
__simd_vf__ inline void Misaligned(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    LoadAlign(v, x + (wrong ? 3 : 8));  // Misaligned
    StoreAlign(y, v, CreateMask<float>());
}

template <bool wrong>
__simd_vf__ inline void PastTheBuffer(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    LoadAlign(v, x);
    StoreAlign(y, v, CreateMask<float>());
    uint32_t count = wrong ? 9 : 8;
    StoreAlign(y + 56, v, UpdateMask<float>(count));  // PastTheBuffer
}

template <bool wrong>
__simd_vf__ inline void PastTheUb(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    LoadAlign(v, x + (wrong ? 1ll << 46 : 0));  // PastTheUb
    StoreAlign(y, v, CreateMask<float>());
}

template <bool wrong>
__simd_vf__ inline void WildGather(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    RegTensor<int32_t> index;
    MaskReg all = CreateMask<float>();
    Arange(index, wrong ? 65 : 64);
    Gather(v, x, (RegTensor<uint32_t>&)index, all);  // WildGather
    StoreAlign(y, v, all);
}

template <bool wrong>
__simd_vf__ inline void UnwrittenRegister(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v, sum;
    MaskReg all = CreateMask<float>();
    if (!wrong) Duplicate(sum, 0);
    LoadAlign(v, x);
    Add(sum, sum, v, all);
    StoreAlign(y, sum, all);  // UnwrittenRegister
}

template <bool wrong>
__simd_vf__ inline void UndefinedIndex(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    RegTensor<uint32_t> index;
    MaskReg all = CreateMask<float>();
    if (!wrong) Duplicate(index, 5);
    Gather(v, x, index, all);  // UndefinedIndex
    StoreAlign(y, v, all);
}

template <bool wrong>
__simd_vf__ inline void NoBarrier(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> first, second;
    MaskReg all = CreateMask<float>();
    Duplicate(first, 1);
    StoreAlign(x, first, all);
    if (!wrong) LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
    LoadAlign(second, x);  // NoBarrier
    StoreAlign(y, second, all);
}

template <bool wrong>
__simd_vf__ inline void SameRegister(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    MaskReg all = CreateMask<float>();
    Duplicate(v, 1);
    StoreAlign(x, v, all);
    if (!wrong) LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
    LoadAlign(v, x);  // SameRegister
    StoreAlign(y, v, all);
}

template <bool wrong>
__simd_vf__ inline void LostTail(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    UnalignReg held;
    LoadAlign(v, x);
    StoreUnAlign(y, v, held, 61);  // LostTail
    if (!wrong) StoreUnAlign(y, v, held, 3);
    if (!wrong) StoreUnAlignPost(y, held, 0);
}

template <bool wrong>
__simd_vf__ inline void RawWrite(__ubuf__ float* y, __ubuf__ float* x)
{
    for (uint16_t i = 0; i < 64 + wrong; ++i) {
        y[i] = i ? y[i - 1] + 1 : 0;  // RawWrite
    }
}

template <bool wrong>
__simd_vf__ inline void RawRead(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    Duplicate(v, wrong ? y[7] : x[7]);  // RawRead
    StoreAlign(y, v, CreateMask<float>());
}

template <bool wrong>
__simd_vf__ inline void MadeUpAddress(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    Duplicate(v, *(wrong ? (__ubuf__ float*)0x7F00DEADBEE0 : x));  // MadeUpAddress
    StoreAlign(y, v, CreateMask<float>());
}

template <bool wrong>
__simd_vf__ inline void LocalArray(__ubuf__ float* y, __ubuf__ float* x)
{
    float weights[4];
    for (uint16_t i = 0; i < 4 + wrong; ++i) {
        weights[i] = x[i];  // LocalArray
    }
    RegTensor<float> v;
    Duplicate(v, weights[int(x[1])]);
    StoreAlign(y, v, CreateMask<float>());
}

template <bool wrong>
__simd_vf__ inline void RegisterArray(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> rows[2];
    for (uint16_t i = 0; i < 2 + wrong; ++i) {
        LoadAlign(rows[i], x + 8 * i);  // RegisterArray
    }
    StoreAlign(y, rows[1], CreateMask<float>());
}

template <bool wrong>
__simd_vf__ inline void ZeroDivisor(__ubuf__ float* y, __ubuf__ float* x)
{
    RegTensor<float> v;
    Duplicate(v, 6 / int(x[!wrong]));  // ZeroDivisor
    StoreAlign(y, v, CreateMask<float>());
}

template <bool wrong>
__aicore__ inline void NoFlag(__ubuf__ float* y, __ubuf__ float* x)
{
    x[0] = 5;
    if (!wrong) {
        event_t id = static_cast<event_t>(GetTPipePtr()->FetchEventID(AscendC::HardEvent::S_V));
        AscendC::SetFlag<AscendC::HardEvent::S_V>(id);
        AscendC::WaitFlag<AscendC::HardEvent::S_V>(id);
    }
    __VEC_SCOPE__
    {
        RegTensor<float> v;
        LoadAlign(v, x);  // NoFlag
        StoreAlign(y, v, CreateMask<float>());
    }
}

__simd_callee__ inline void Put(__ubuf__ float* y, RegTensor<float>& v)
{
    StoreAlign(y, v, CreateMask<float>());  // Put
}

__simd_vf__ inline void Fill(__ubuf__ float* y, uint32_t offset)
{
    RegTensor<float> v;
    Duplicate(v, 1);
    Put(y + offset, v);  // Fill
}

__aicore__ inline void Wrapper(AscendC::LocalTensor<float>& y, uint32_t offset)
{
    asc_vf_call<Fill>((__ubuf__ float*)y.GetPhyAddr(), offset);  // Wrapper
}
