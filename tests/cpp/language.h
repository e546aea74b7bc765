// Correct functions that between them use the C++ that vreg has to follow.
#include <algorithm>
#include <cmath>

#include "kernel_operator.h"

namespace demo {
using namespace AscendC;
using namespace AscendC::MicroAPI;

constexpr CastTrait WIDEN{RegLayout::ZERO, SatMode::UNKNOWN, MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
static constexpr CastTrait NARROW = {RegLayout::ZERO, SatMode::NO_SAT, MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

template <typename T>
__simd_vf__ inline void Affine(__ubuf__ T* y, __ubuf__ T* x, T scale, uint32_t count, float shift = 0.5f)
{
    constexpr uint32_t lanes = GetVecLen() / sizeof(float);
    RegTensor<T> narrow;
    RegTensor<float> wide;
    const uint16_t trips = CeilDivision(count, lanes);
    for (uint16_t i = 0; i < trips; ++i) {
        MaskReg mask = UpdateMask<float>(count);
        if constexpr (IsSameType<T, float>::value) {
            DataCopy<T, PostLiteral::POST_MODE_UPDATE>(wide, x, lanes);
        } else {
            LoadAlign<T, LoadDist::DIST_UNPACK_B16>(narrow, x + i * lanes);
            Cast<float, T, WIDEN>(wide, narrow, mask);
        }
        Muls(wide, wide, ToFloat(scale), mask);
        Adds<float, float, MaskMergeMode::ZEROING>(wide, wide, shift, mask);
        if constexpr (sizeof(T) == 4) {
            StoreAlign(y + i * lanes, wide, mask);
        } else {
            Cast<T, float, NARROW>(narrow, wide, mask);
            StoreAlign<T, StoreDist::DIST_PACK_B32>(y + i * lanes, narrow, mask);
        }
    }
}

constexpr int16_t SQUARES[] = {0, 1, 4, 9, -16};
struct Step {
    uint8_t by;
    float times;
};
constexpr Step STEPS[2] = {{3, 0.1f}, {200, -2.5f}};

inline int64_t Kind(int32_t n)
{
    switch (n & 3) {
        case 0: return 10;
        case 3: return -7;
        default: return n;
    }
}

__aicore__ inline void Scalars(__ubuf__ int64_t* whole, __ubuf__ float* real, int32_t a, uint8_t b, half h, bfloat16_t g)
{
    int32_t local[5] = {};
    for (int32_t i = 0; i < 5; ++i) local[(i + b) % 5] = i * a;
    union {
        float value;
        uint32_t bits;
    } pun{float(h)};
    const int64_t integers[] = {a / 7, a % 7, a >> 3, uint32_t(a) >> 3, uint16_t(a * b), std::min<int32_t>(a, b),
        SQUARES[b % 5], local[2], Kind(a), pun.bits, int32_t(float(h) * 100), STEPS[b & 1].by,
        __builtin_clz(b), (INT32_MIN | (a & 0)) / (a < 0 ? 1 : b / b)};
    for (int64_t each : integers) *whole++ = each;
    const float floats[] = {half(h * h), half(a), bfloat16_t(g + g * g), std::sqrt(float(b)), STEPS[b & 1].times,
        h < half(1) ? 1.0f : -INFINITY, float(a / 3.0), NumericLimits<half>::Lowest()};
    for (float each : floats) *real++ = each;
}

struct Pair {
    RegTensor<int32_t> low, high;
    int32_t bias;
};

// y = the sum of four rows where `tail` allows, or else the first row; plus 100.
__simd_vf__ inline void Registers(__ubuf__ int32_t* y, __ubuf__ int32_t* x, bool useTail, uint32_t tail)
{
    RegTensor<int32_t> rows[4];
    Pair pair;
    pair.bias = 100;
    MaskReg all = CreateMask<int32_t>(), some = UpdateMask<int32_t>(tail);
    auto load = [&](uint16_t i) { LoadAlign(rows[i], x + 64 * i); };
    for (uint16_t i = 0; i < 4; ++i) load(i);
    pair.low = rows[0];
    MaskReg& chosen = useTail ? some : all;
#pragma unroll 2
    for (uint16_t i = 1; i < 4; ++i) Add<int32_t, MaskMergeMode::MERGING>(rows[0], rows[0], rows[i], chosen);
    Select(pair.high, rows[0], pair.low, chosen);
    RegTensor<int32_t> copy = pair.high;
    Adds(copy, copy, pair.bias, all);
    StoreAlign((__ubuf__ uint32_t*)y, reinterpret_cast<RegTensor<uint32_t>&>(copy), all);
}

struct Rows {
    __ubuf__ float* y;
    uint16_t shape[2];
    struct {
        float start;
        bool down;
    } ramp;
};

class Painter {
public:
    static __simd_vf__ inline void Ramp(const Rows rows)
    {
        RegTensor<float> v;
        uint32_t count = rows.shape[1];
        MaskReg mask = UpdateMask<float>(count);
        for (uint16_t r = 0; r < rows.shape[0]; ++r) {
            Arange(v, rows.ramp.start + (rows.ramp.down ? -r : r));
            StoreAlign(rows.y + r * rows.shape[1], v, mask);
        }
    }

private:
    // Two vector functions, the second of which needs no barrier to see what the first stored.
    __aicore__ inline void Twice(const LocalTensor<float>& y, __ubuf__ float* optional) const
    {
        RegTensor<float> v, w;
        __ubuf__ float* address = (__ubuf__ float*)y[8].GetPhyAddr();
        __VEC_SCOPE__
        {
            Duplicate(v, 3);
            StoreAlign(address, v, CreateMask<float, MaskPattern::VL8>());
            if (optional == nullptr) return;
        }
        __VEC_SCOPE__
        {
            LoadAlign(w, address);
            StoreAlign(optional, w, CreateMask<float, MaskPattern::VL8>());
        }
    }
    TPipe* pipe;
    GlobalTensor<float> out;
};

__simd_vf__ inline void Set(__ubuf__ float* y) { *y = 1; }
__simd_vf__ inline void Set(__ubuf__ float* y, float value) { *y = value; }
}  // namespace demo

// The instructions whose template arguments, results or operands differ from the usual pattern.
namespace forms {
using namespace AscendC;
constexpr Reg::DivSpecificMode EXACT{Reg::MaskMergeMode::ZEROING, false, DivAlgo::PRECISION_0ULP_FTZ_FALSE};

// Returns through `kept` how many of the 128 values are positive; `y` gets them, doubled.
inline void Positives(__ubuf__ int32_t* y, __ubuf__ int64_t* kept, __ubuf__ int32_t* x)
{
    __VEC_SCOPE__
    {
        Reg::ClearSpr<SpecialPurposeReg::AR>();
        Reg::RegTensor<int32_t> v;
        Reg::UnalignRegForStore held;
        Reg::MaskReg all = Reg::CreateMask<int32_t, Reg::MaskPattern::ALL>(), positive;
        for (uint16_t i = 0; i < 2; ++i) {
            Reg::AddrReg offset = Reg::CreateAddrReg<int32_t>(i, 64);
            Reg::LoadAlign(v, x, offset);
            Reg::Compares<int32_t, CMPMODE::GT>(positive, v, 0, all);
            Reg::ShiftLefts<int32_t, int16_t>(v, v, 1, all);
            Reg::Squeeze<int32_t, Reg::GatherMaskMode::STORE_REG>(v, v, positive);
            Reg::StoreUnAlign<int32_t, Reg::PostLiteral::POST_MODE_UPDATE>(y, v, held);
        }
        Reg::StoreUnAlignPost(y, held);
    }
    *kept = GetSpr<SpecialPurposeReg::AR>() / sizeof(int32_t);
}

__simd_vf__ inline void Mixed(
    __ubuf__ uint32_t* highs, __ubuf__ float* largest, __ubuf__ uint16_t* counts, __ubuf__ int64_t* x, float tiny)
{
    Reg::MaskReg all = Reg::CreateMask<uint8_t>();
    Reg::RegTensor<int64_t, Reg::RegTraitNumTwo> pair;
    Reg::LoadAlign(pair, x);
    Reg::StoreAlign(highs, (Reg::RegTensor<uint32_t>&)pair.reg[1], all);

    Reg::RegTensor<float> ramp, small;
    Reg::Arange<float, Reg::IndexOrder::DECREASE_ORDER>(ramp, 1);
    Reg::Duplicate(small, tiny);
    Reg::Div<float, &EXACT>(ramp, small, ramp, all);
    Reg::Reduce<ReduceType::MAX, float, float>(ramp, ramp, all);
    Reg::Duplicate<float, Reg::HighLowPart::LOWEST>(ramp, ramp, all);
    Reg::StoreAlign(largest, ramp, all);

    Reg::RegTensor<uint16_t> bins;
    Reg::Duplicate(bins, 0);
    Reg::Histograms<uint8_t, uint16_t, Reg::HistogramsBinType::BIN0, Reg::HistogramsType::FREQUENCY>(
        bins, (Reg::RegTensor<uint8_t>&)pair.reg[0], all);
    Reg::StoreAlign(counts, bins, all);
}
}  // namespace forms
