// The C form of the vector interface: other names for vreg's calls. Only an include of `c_api/...` brings it.
#pragma once
#pragma clang system_header

extern "C" uint16_t vreg_trips(int level);  // see vreg/cpp/ir/trips.py

#define VREG_VECTOR(element) using vector_##element = AscendC::Reg::RegTensor<element>;
VREG_VECTOR(int8_t) VREG_VECTOR(int16_t) VREG_VECTOR(int32_t) VREG_VECTOR(int64_t)
VREG_VECTOR(uint8_t) VREG_VECTOR(uint16_t) VREG_VECTOR(uint32_t) VREG_VECTOR(uint64_t)
VREG_VECTOR(half) VREG_VECTOR(float) VREG_VECTOR(bfloat16_t) VREG_VECTOR(hifloat8_t)
VREG_VECTOR(fp8_e4m3fn_t) VREG_VECTOR(fp8_e5m2_t) VREG_VECTOR(fp8_e8m0_t)
VREG_VECTOR(int4x2_t) VREG_VECTOR(fp4x2_e2m1_t) VREG_VECTOR(fp4x2_e1m2_t)
using vector_load_unalign = AscendC::Reg::UnalignReg;
using vector_store_unalign = AscendC::Reg::UnalignReg;
using addr_reg = AscendC::Reg::AddrReg;
using iter_reg = addr_reg;

enum mem_dsb_t { DSB_ALL, DSB_DDR, DSB_UB };
enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_KEEP = 4, NOTALLOC_CLEAN, NOTALLOC_DROP
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM, NORMAL_LAST_VICTIM, NORMAL_PERSISTENT, NOTALLOC_CLEAN = 4
};

namespace vreg::c {
namespace Reg = AscendC::Reg;
using AscendC::CMPMODE, AscendC::ReduceType, AscendC::RoundMode;
using Reg::DefaultType, Reg::HighLowPart, Reg::LoadDist, Reg::MaskDist, Reg::RegLayout, Reg::RegTensor;
using Reg::SatMode, Reg::StoreDist;
using Mask = const vector_bool&;
constexpr auto UPDATE = Reg::PostLiteral::POST_MODE_UPDATE, STAY = Reg::PostLiteral::POST_MODE_NORMAL;
constexpr auto BLOCKS = Reg::DataCopyMode::DATA_BLOCK_COPY;

// These calls take their sources by value, so a source may be constant or temporary.
template <class T>
T& Plain(T& other) { return other; }
template <class T>
RegTensor<T>& Plain(const RegTensor<T>& vector) { return const_cast<RegTensor<T>&>(vector); }

template <class T, class Choice>
constexpr Choice ByWidth(Choice b8, Choice b16, Choice b32, Choice b64)
{
    return sizeof(T) == 1 ? b8 : sizeof(T) == 2 ? b16 : sizeof(T) == 4 ? b32 : b64;
}

template <class T>
__ubuf__ T* BytesOn(__ubuf__ T* pointer, int32_t bytes) { return (__ubuf__ T*)((__ubuf__ uint8_t*)pointer + bytes); }

template <RegLayout layout, SatMode saturation, RoundMode rounding>
inline constexpr Reg::CastTrait trait{layout, saturation, Reg::MaskMergeMode::ZEROING, rounding};

// Bursts lie end to end in the UB if their stride is their length. Otherwise each starts a block.
// Those that overlap, which gaps cannot say, are copied one by one.
template <class Copy>
void WithGaps(uint16_t bursts, uint32_t length, uint32_t padding, int64_t inGm, int64_t inUb, bool inward, Copy copy)
{
    using AscendC::PaddingMode;
    int64_t gmGap = bursts > 1 ? inGm - length : 0, ubGap = bursts > 1 ? inUb / 32 - (length + padding + 31) / 32 : 0;
    if (bursts > 1 && inUb == length && length % 32) {
        return copy(std::integral_constant<PaddingMode, PaddingMode::Compact>(), 0, bursts, gmGap, 0);
    }
    ascendc_assert(bursts <= 1 || inUb % 32 == 0, "a stride in the UB is the burst's length or a multiple of 32");
    const bool overlaps = ubGap < 0 || (gmGap < 0 && !inward);
    for (int64_t first = 0; first < (overlaps ? bursts : 1); ++first) {
        copy(std::integral_constant<PaddingMode, PaddingMode::Normal>(), first, overlaps ? 1 : bursts,
            overlaps ? 0 : gmGap, overlaps ? 0 : ubGap);
    }
}

template <class T>
AscendC::LocalTensor<Bits<sizeof(T)>> Local(const __ubuf__ T* pointer)
{
    return AscendC::LocalTensor<Bits<sizeof(T)>>::Of(uint64_t(pointer));
}
template <class T>
AscendC::GlobalTensor<Bits<sizeof(T)>> Global(const T* pointer)
{
    AscendC::GlobalTensor<Bits<sizeof(T)>> tensor;
    tensor.SetGlobalBuffer((Bits<sizeof(T)>*)pointer);
    return tensor;
}

template <pipe_t pipe, pipe_t other>
void Finish(int id)
{
    set_flag(pipe, other, id), set_flag(pipe, PIPE_V, id);
    wait_flag(pipe, other, id), wait_flag(pipe, PIPE_V, id);
    pipe_barrier(pipe);
}

// The loops around the call give the indices. The last stride is that of the innermost.
template <class T, class... Strides>
addr_reg Address(Strides... strides)
{
    static_assert(1 <= sizeof...(strides) && sizeof...(strides) <= 4, "an address register follows 1 to 4 loops");
    const uint32_t s[4] = {uint32_t(strides)...};
    constexpr int last = sizeof...(strides) - 1;
    return Reg::CreateAddrReg<T>(
        vreg_trips(last), s[0], vreg_trips(last - 1), s[1], vreg_trips(last - 2), s[2], vreg_trips(last - 3), s[3]);
}

namespace names {
#define VREG_NAME(name, ...)        \
    template <class... Operands>    \
    void asc_##name(Operands&&... operands) { __VA_ARGS__(Plain(operands)...); }

// Arithmetic and logic

VREG_NAME(abs, Reg::Abs) VREG_NAME(neg, Reg::Neg) VREG_NAME(relu, Reg::Relu) VREG_NAME(sqrt, Reg::Sqrt)
VREG_NAME(exp, Reg::Exp) VREG_NAME(ln, Reg::Ln) VREG_NAME(not, Reg::Not)
VREG_NAME(add, Reg::Add) VREG_NAME(sub, Reg::Sub) VREG_NAME(mul, Reg::Mul) VREG_NAME(div, Reg::Div)
VREG_NAME(max, Reg::Max) VREG_NAME(min, Reg::Min) VREG_NAME(addc, Reg::AddC) VREG_NAME(subc, Reg::SubC)
VREG_NAME(and, Reg::And) VREG_NAME(or, Reg::Or) VREG_NAME(xor, Reg::Xor) VREG_NAME(mull, Reg::Mull)
VREG_NAME(shiftleft, Reg::ShiftLeft) VREG_NAME(shiftright, Reg::ShiftRight)
VREG_NAME(abs_sub, Reg::AbsSub) VREG_NAME(madd, Reg::MulDstAdd) VREG_NAME(prelu, Reg::Prelu)
VREG_NAME(add_scalar, Reg::Adds) VREG_NAME(mul_scalar, Reg::Muls) VREG_NAME(axpy, Reg::Axpy)
VREG_NAME(max_scalar, Reg::Maxs) VREG_NAME(min_scalar, Reg::Mins) VREG_NAME(leakyrelu, Reg::LeakyRelu)
VREG_NAME(shiftleft_scalar, Reg::ShiftLefts) VREG_NAME(shiftright_scalar, Reg::ShiftRights)
VREG_NAME(exp_sub, Reg::ExpSub) VREG_NAME(exp_sub_v2, Reg::ExpSub<DefaultType, DefaultType, RegLayout::ONE>)
VREG_NAME(muls, Reg::MulsCast) VREG_NAME(muls_v2, Reg::MulsCast<half, float, float, RegLayout::ONE>)

#define VREG_COMPARISON(name, mode)                            \
    VREG_NAME(name, Reg::Compare<DefaultType, CMPMODE::mode>) \
    VREG_NAME(name##_scalar, Reg::Compares<DefaultType, CMPMODE::mode>)
VREG_COMPARISON(eq, EQ) VREG_COMPARISON(ne, NE) VREG_COMPARISON(lt, LT)
VREG_COMPARISON(le, LE) VREG_COMPARISON(gt, GT) VREG_COMPARISON(ge, GE)

#define VREG_REDUCE(name, type)                              \
    VREG_NAME(reduce_##name, Reg::Reduce<ReduceType::type>) \
    VREG_NAME(reduce_##name##_datablock, Reg::ReduceDataBlock<ReduceType::type>)
VREG_REDUCE(sum, SUM) VREG_REDUCE(max, MAX) VREG_REDUCE(min, MIN)
VREG_NAME(pair_reduce_sum, Reg::PairReduceElem)

#define VREG_HISTOGRAM(name, bin, type) \
    VREG_NAME(name, Reg::Histograms<uint8_t, uint16_t, Reg::HistogramsBinType::bin, Reg::HistogramsType::type>)
VREG_HISTOGRAM(frequency_histogram_bin0, BIN0, FREQUENCY) VREG_HISTOGRAM(cumulative_histogram_bin0, BIN0, ACCUMULATE)
VREG_HISTOGRAM(frequency_histogram_bin1, BIN1, FREQUENCY) VREG_HISTOGRAM(cumulative_histogram_bin1, BIN1, ACCUMULATE)

// Lanes and masks

VREG_NAME(copy, Reg::Move) VREG_NAME(select, Reg::Select) VREG_NAME(gather, Reg::Gather)
VREG_NAME(duplicate, Reg::Duplicate) VREG_NAME(duplicate_scalar, Reg::Duplicate)
VREG_NAME(arange, Reg::Arange) VREG_NAME(arange_descend, Reg::Arange<DefaultType, Reg::IndexOrder::DECREASE_ORDER>)
VREG_NAME(intlv, Reg::Interleave) VREG_NAME(deintlv, Reg::DeInterleave)
VREG_NAME(squeeze, Reg::Squeeze) VREG_NAME(unsqueeze, Reg::Unsqueeze)
VREG_NAME(squeeze_with_status, Reg::Squeeze<DefaultType, Reg::GatherMaskMode::STORE_REG>)
VREG_NAME(clear_ar_spr, Reg::ClearSpr<AscendC::SpecialPurposeReg::AR>)
inline int64_t asc_get_squeeze_status() { return AscendC::GetSpr<AscendC::SpecialPurposeReg::AR>(); }

#define VREG_HALF(name, Call, part)                                                          \
    inline void asc_##name(vector_bool& dst, Mask src) { Reg::Call<HighLowPart::part>(dst, src); } \
    template <class T, class U>                                                              \
    void asc_##name(RegTensor<T>& dst, const RegTensor<U>& src) { Reg::Call<T, U, HighLowPart::part>(dst, Plain(src)); }
VREG_HALF(pack_to_low, Pack, LOWEST) VREG_HALF(pack_to_high, Pack, HIGHEST)
VREG_HALF(unpack_lower, UnPack, LOWEST) VREG_HALF(unpack_upper, UnPack, HIGHEST)

#define VREG_WIDTH(bits)                                                                                    \
    inline vector_bool asc_update_mask_b##bits(uint32_t& count) { return Reg::UpdateMask<uint##bits##_t>(count); } \
    template <class... Strides>                                                                             \
    addr_reg asc_update_addr_reg_b##bits(Strides... strides) { return Address<uint##bits##_t>(strides...); } \
    VREG_NAME(intlv_b##bits, Reg::Interleave<uint##bits##_t>)                                               \
    VREG_NAME(deintlv_b##bits, Reg::DeInterleave<uint##bits##_t>)
VREG_WIDTH(8) VREG_WIDTH(16) VREG_WIDTH(32)
inline vector_bool asc_get_mask_spr_b16() { return Reg::MoveMask<uint16_t>(); }
inline vector_bool asc_get_mask_spr_b32() { return Reg::MoveMask<uint32_t>(); }
#define asc_create_mask_b8 pset_b8
#define asc_create_mask_b16 pset_b16
#define asc_create_mask_b32 pset_b32
#define asc_mem_bar mem_bar

// Conversions: asc_FROM2TO, then the rounding, `_sat`, and `_v2` to `_v4` for the other parts of the wider lanes.

#define VREG_CAST(name, From, To, layout, sat, round)                                    \
    template <class = void>                                                              \
    void asc_##name(RegTensor<To>& dst, const RegTensor<From>& src, Mask mask)           \
    {                                                                                    \
        Reg::Cast<To, From, trait<RegLayout::layout, SatMode::sat, RoundMode::round>>(dst, Plain(src), mask); \
    }
#define VREG_PARTS_1(name, From, To, ...) VREG_CAST(name, From, To, UNKNOWN, __VA_ARGS__)
#define VREG_PARTS_2(name, From, To, ...) \
    VREG_CAST(name, From, To, ZERO, __VA_ARGS__) VREG_CAST(name##_v2, From, To, ONE, __VA_ARGS__)
#define VREG_PARTS_4(name, From, To, ...)       \
    VREG_PARTS_2(name, From, To, __VA_ARGS__) \
    VREG_CAST(name##_v3, From, To, TWO, __VA_ARGS__) VREG_CAST(name##_v4, From, To, THREE, __VA_ARGS__)
#define VREG_PLAIN(name, From, To, parts, round) VREG_PARTS_##parts(name, From, To, UNKNOWN, round)
#define VREG_SAT(name, From, To, parts, round) \
    VREG_PARTS_##parts(name, From, To, NO_SAT, round) VREG_PARTS_##parts(name##_sat, From, To, SAT, round)
#define VREG_EXACT(KIND, name, ...) VREG_##KIND(name, __VA_ARGS__, UNKNOWN)
#define VREG_ROUNDED(KIND, name, ...)                                                                   \
    VREG_##KIND(name##_rn, __VA_ARGS__, CAST_RINT) VREG_##KIND(name##_rna, __VA_ARGS__, CAST_ROUND)     \
    VREG_##KIND(name##_rd, __VA_ARGS__, CAST_FLOOR) VREG_##KIND(name##_ru, __VA_ARGS__, CAST_CEIL)      \
    VREG_##KIND(name##_rz, __VA_ARGS__, CAST_TRUNC)

VREG_EXACT(PLAIN, half2float, half, float, 2) VREG_EXACT(PLAIN, bfloat162float, bfloat16_t, float, 2)
VREG_EXACT(PLAIN, e4m32float, fp8_e4m3fn_t, float, 4) VREG_EXACT(PLAIN, e5m22float, fp8_e5m2_t, float, 4)
VREG_EXACT(PLAIN, hif82float, hifloat8_t, float, 4) VREG_EXACT(PLAIN, hif82half, hifloat8_t, half, 2)
VREG_EXACT(PLAIN, e2m1x22bfloat16, fp4x2_e2m1_t, bfloat16_t, 4)
VREG_EXACT(PLAIN, e1m2x22bfloat16, fp4x2_e1m2_t, bfloat16_t, 4)
VREG_EXACT(PLAIN, int4x22int16, int4x2_t, int16_t, 4) VREG_EXACT(PLAIN, int4x22half, int4x2_t, half, 4)
VREG_EXACT(PLAIN, int4x22bfloat16, int4x2_t, bfloat16_t, 4) VREG_EXACT(PLAIN, int162float, int16_t, float, 2)
VREG_EXACT(PLAIN, int82half, int8_t, half, 2) VREG_EXACT(PLAIN, uint82half, uint8_t, half, 2)
#define VREG_INTEGERS(KIND, From, To, parts) VREG_EXACT(KIND, From##2##To, From##_t, To##_t, parts)
VREG_INTEGERS(PLAIN, int8, int16, 2) VREG_INTEGERS(PLAIN, int8, int32, 4) VREG_INTEGERS(PLAIN, uint8, uint16, 2)
VREG_INTEGERS(PLAIN, uint8, uint32, 4) VREG_INTEGERS(PLAIN, int16, int32, 2) VREG_INTEGERS(PLAIN, int16, uint32, 2)
VREG_INTEGERS(PLAIN, uint16, uint32, 2) VREG_INTEGERS(PLAIN, int32, int64, 2) VREG_INTEGERS(SAT, int64, int32, 2)
VREG_INTEGERS(SAT, int16, uint8, 2) VREG_INTEGERS(SAT, uint16, uint8, 2) VREG_INTEGERS(SAT, int32, uint8, 4)
VREG_INTEGERS(SAT, uint32, uint8, 4) VREG_INTEGERS(SAT, int32, int16, 2) VREG_INTEGERS(SAT, int32, uint16, 2)
VREG_INTEGERS(SAT, uint32, int16, 2) VREG_INTEGERS(SAT, uint32, uint16, 2)
VREG_ROUNDED(SAT, float2half, float, half, 2) VREG_SAT(float2half_ro, float, half, 2, CAST_ODD)
VREG_ROUNDED(SAT, float2bfloat16, float, bfloat16_t, 2) VREG_ROUNDED(SAT, float2int16, float, int16_t, 2)
VREG_ROUNDED(SAT, float2int32, float, int32_t, 1) VREG_ROUNDED(SAT, float2int64, float, int64_t, 2)
VREG_ROUNDED(SAT, half2int4x2, half, int4x2_t, 4) VREG_ROUNDED(SAT, half2int8, half, int8_t, 2)
VREG_ROUNDED(SAT, half2uint8, half, uint8_t, 2) VREG_ROUNDED(SAT, half2int16, half, int16_t, 1)
VREG_ROUNDED(PLAIN, half2int32, half, int32_t, 2) VREG_ROUNDED(PLAIN, half2bfloat16, half, bfloat16_t, 1)
VREG_ROUNDED(SAT, bfloat162half, bfloat16_t, half, 1) VREG_ROUNDED(SAT, bfloat162int32, bfloat16_t, int32_t, 2)
VREG_ROUNDED(PLAIN, bfloat162e2m1x2, bfloat16_t, fp4x2_e2m1_t, 4)
VREG_ROUNDED(PLAIN, bfloat162e1m2x2, bfloat16_t, fp4x2_e1m2_t, 4)
VREG_ROUNDED(PLAIN, int162half, int16_t, half, 1) VREG_ROUNDED(PLAIN, int322float, int32_t, float, 1)
VREG_ROUNDED(PLAIN, int642float, int64_t, float, 2)
VREG_SAT(float2e4m3_rn, float, fp8_e4m3fn_t, 4, CAST_RINT) VREG_SAT(float2e5m2_rn, float, fp8_e5m2_t, 4, CAST_RINT)
VREG_SAT(float2hif8_rna, float, hifloat8_t, 4, CAST_ROUND) VREG_SAT(float2hif8_rh, float, hifloat8_t, 4, CAST_HYBRID)
VREG_SAT(half2hif8_rna, half, hifloat8_t, 2, CAST_ROUND) VREG_SAT(half2hif8_rh, half, hifloat8_t, 2, CAST_HYBRID)

#define VREG_WHOLE(name, mode) VREG_NAME(name, Reg::Truncate<DefaultType, RoundMode::mode>)
VREG_WHOLE(rint, CAST_RINT) VREG_WHOLE(round, CAST_ROUND) VREG_WHOLE(floor, CAST_FLOOR)
VREG_WHOLE(ceil, CAST_CEIL) VREG_WHOLE(trunc, CAST_TRUNC)

// Loads and stores. An offset counts elements, but bytes for a mask.

#define VREG_DIST(Kind, b8, b16, b32, b64) \
    ByWidth<T>(Kind::DIST_##b8, Kind::DIST_##b16, Kind::DIST_##b32, Kind::DIST_##b64)
#define VREG_LOADS(name, ...)                                                                    \
    template <class T>                                                                           \
    void asc_##name(RegTensor<T>& dst, __ubuf__ T* src, int32_t offset = 0)                      \
    {                                                                                            \
        Reg::LoadAlign<T, VREG_DIST(LoadDist, __VA_ARGS__)>(dst, src + offset);                  \
    }                                                                                            \
    template <class T>                                                                           \
    void asc_##name(RegTensor<T>& dst, __ubuf__ T* src, const addr_reg& offset)                  \
    {                                                                                            \
        Reg::LoadAlign<T, VREG_DIST(LoadDist, __VA_ARGS__)>(dst, src, offset);                   \
    }                                                                                            \
    template <class T>                                                                           \
    void asc_##name##_postupdate(RegTensor<T>& dst, __ubuf__ T*& src, int32_t step)              \
    {                                                                                            \
        Reg::LoadAlign<T, UPDATE, VREG_DIST(LoadDist, __VA_ARGS__)>(dst, src, step);             \
    }
VREG_LOADS(loadalign, NORM, NORM, NORM, NORM)
VREG_LOADS(loadalign_brc, BRC_B8, BRC_B16, BRC_B32, BRC_B32)
VREG_LOADS(loadalign_brc_elem, BRC_B8, BRC_B16, BRC_B32, BRC_B32)
VREG_LOADS(loadalign_brc_datablock, BLK, BLK, BLK, BLK)
VREG_LOADS(loadalign_brc_elem2datablock, E2B_B16, E2B_B16, E2B_B32, E2B_B32)
VREG_LOADS(loadalign_upsample, US_B8, US_B16, US_B16, US_B16)
VREG_LOADS(loadalign_downsample, DS_B8, DS_B16, DS_B16, DS_B16)
VREG_LOADS(loadalign_unpack, UNPACK_B8, UNPACK_B16, UNPACK_B32, UNPACK_B32)
VREG_LOADS(loadalign_unpack4, UNPACK4_B8, UNPACK4_B8, UNPACK4_B8, UNPACK4_B8)

#define VREG_STORES(name, ...)                                                                             \
    template <class T>                                                                                     \
    void asc_##name(__ubuf__ T* dst, const RegTensor<T>& src, Mask mask)                                   \
    {                                                                                                      \
        Reg::StoreAlign<T, VREG_DIST(StoreDist, __VA_ARGS__)>(dst, Plain(src), mask);                      \
    }                                                                                                      \
    template <class T>                                                                                     \
    void asc_##name(__ubuf__ T* dst, const RegTensor<T>& src, int32_t offset, Mask mask)                   \
    {                                                                                                      \
        asc_##name(dst + offset, src, mask);                                                               \
    }                                                                                                      \
    template <class T>                                                                                     \
    void asc_##name(__ubuf__ T* dst, const RegTensor<T>& src, const addr_reg& offset, Mask mask)           \
    {                                                                                                      \
        Reg::StoreAlign<T, VREG_DIST(StoreDist, __VA_ARGS__)>(dst, Plain(src), offset, mask);              \
    }                                                                                                      \
    template <class T>                                                                                     \
    void asc_##name##_postupdate(__ubuf__ T*& dst, const RegTensor<T>& src, int32_t step, Mask mask)       \
    {                                                                                                      \
        Reg::StoreAlign<T, UPDATE, VREG_DIST(StoreDist, __VA_ARGS__)>(dst, Plain(src), step, mask);        \
    }
VREG_STORES(storealign, NORM, NORM, NORM, NORM)
VREG_STORES(storealign_pack, PACK_B16, PACK_B16, PACK_B32, PACK_B64)
VREG_STORES(storealign_pack_quarter, PACK4_B32, PACK4_B32, PACK4_B32, PACK4_B32)
VREG_STORES(store_first, FIRST_ELEMENT_B8, FIRST_ELEMENT_B16, FIRST_ELEMENT_B32, FIRST_ELEMENT_B32)

template <class Pointer, class T, class... Offset>
void asc_storealign_1st(Pointer&& dst, const RegTensor<T>& src, const Offset&... offset)
{
    asc_store_first(dst, src, offset..., Reg::CreateMask<T>());
}
template <class T>
void asc_storealign_1st_postupdate(__ubuf__ T*& dst, const RegTensor<T>& src, int32_t step)
{
    asc_store_first_postupdate(dst, src, step, Reg::CreateMask<T>());
}

#define VREG_PAIR(Kind, name) VREG_DIST(Kind, name##_B8, name##_B16, name##_B32, name##_B32)
template <class T, class Offset = int32_t>
void asc_loadalign_deintlv(RegTensor<T>& even, RegTensor<T>& odd, __ubuf__ T* src, const Offset& offset = 0)
{
    if constexpr (std::is_integral_v<Offset>) Reg::LoadAlign<T, VREG_PAIR(LoadDist, DINTLV)>(even, odd, src + offset);
    else Reg::LoadAlign<T, VREG_PAIR(LoadDist, DINTLV)>(even, odd, src, offset);
}
template <class T>
void asc_loadalign_deintlv_postupdate(RegTensor<T>& even, RegTensor<T>& odd, __ubuf__ T*& src, int32_t step)
{
    Reg::LoadAlign<T, UPDATE, VREG_PAIR(LoadDist, DINTLV)>(even, odd, src, step);
}
template <class T, class Offset = int32_t>
void asc_storealign_intlv(__ubuf__ T* dst, const RegTensor<T>& even, const RegTensor<T>& odd, const Offset& offset = 0)
{
    constexpr StoreDist dist = VREG_PAIR(StoreDist, INTLV);
    vector_bool all = Reg::CreateMask<T>();
    if constexpr (std::is_integral_v<Offset>) Reg::StoreAlign<T, dist>(dst + offset, Plain(even), Plain(odd), all);
    else Reg::StoreAlign<T, dist>(dst, Plain(even), Plain(odd), offset, all);
}

#define VREG_BLOCKS(suffix, mode, reference)                                                                         \
    template <class T>                                                                                               \
    void asc_loadalign##suffix(RegTensor<T>& dst, __ubuf__ T* reference src, uint16_t block, uint16_t repeat, Mask mask) \
    {                                                                                                                \
        Reg::LoadAlign<T, BLOCKS, mode>(dst, src, block, repeat, mask);                                              \
    }                                                                                                                \
    template <class T>                                                                                               \
    void asc_storealign##suffix(                                                                                     \
        __ubuf__ T* reference dst, const RegTensor<T>& src, uint16_t block, uint16_t repeat, Mask mask)              \
    {                                                                                                                \
        Reg::StoreAlign<T, BLOCKS, mode>(dst, Plain(src), block, repeat, mask);                                      \
    }
VREG_BLOCKS(, STAY, ) VREG_BLOCKS(_postupdate, UPDATE, &)

#define VREG_MASK_LOADS(name, dist)                                                                        \
    template <class T, class Offset = int32_t>                                                             \
    void asc_##name(vector_bool& dst, __ubuf__ T* src, const Offset& offset = 0)                           \
    {                                                                                                      \
        if constexpr (std::is_integral_v<Offset>) Reg::LoadAlign<T, MaskDist::dist>(dst, BytesOn(src, offset)); \
        else Reg::LoadAlign<T, MaskDist::dist>(dst, src, offset);                                          \
    }                                                                                                      \
    template <class T>                                                                                     \
    void asc_##name##_postupdate(vector_bool& dst, __ubuf__ T*& src, int32_t step = 32)                    \
    {                                                                                                      \
        Reg::LoadAlign<T, UPDATE, MaskDist::dist>(dst, src, step);                                         \
    }
VREG_MASK_LOADS(loadalign, DIST_NORM)
VREG_MASK_LOADS(loadalign_upsample, DIST_US) VREG_MASK_LOADS(loadalign_downsample, DIST_DS)

#define VREG_MASK_STORES(name, dist)                                                                        \
    template <class T, class Offset = int32_t>                                                              \
    void asc_##name(__ubuf__ T* dst, Mask src, const Offset& offset = 0)                                    \
    {                                                                                                       \
        if constexpr (std::is_integral_v<Offset>) Reg::StoreAlign<T, MaskDist::dist>(BytesOn(dst, offset), src); \
        else Reg::StoreAlign<T, MaskDist::dist>(dst, src, offset);                                          \
    }                                                                                                       \
    template <class T>                                                                                      \
    void asc_##name##_postupdate(__ubuf__ T*& dst, Mask src, int32_t step)                                  \
    {                                                                                                       \
        Reg::StoreAlign<T, UPDATE, MaskDist::dist>(dst, src, step);                                         \
    }
VREG_MASK_STORES(storealign, DIST_NORM) VREG_MASK_STORES(storealign_pack, DIST_PACK)

VREG_NAME(load, Reg::Load) VREG_NAME(store, Reg::Store) VREG_NAME(scatter, Reg::Scatter)
VREG_NAME(gather_datablock, Reg::GatherB)
template <class T>
void asc_gather_datablock(RegTensor<T>& dst, __ubuf__ T* src, vector_uint32_t index)
{
    Reg::GatherB(dst, src, index, Reg::CreateMask<T>());
}
VREG_NAME(loadunalign_pre, Reg::LoadUnAlignPre)
VREG_NAME(loadunalign, Reg::LoadUnAlign) VREG_NAME(loadunalign_postupdate, Reg::LoadUnAlign)
VREG_NAME(storeunalign_post_postupdate, Reg::StoreUnAlignPost)

template <class Pointer, class Vector, class... Count>
void asc_storeunalign_postupdate(Pointer&& dst, vector_store_unalign& held, Vector src, const Count&... count)
{
    Reg::StoreUnAlign(dst, src, held, count...);
}
template <class T>
void asc_storeunalign(__ubuf__ T* dst, vector_store_unalign& held, RegTensor<T> src, uint32_t count)
{
    Reg::StoreUnAlign(dst, src, held, count);
}
template <class T, class... Offset>
void asc_storeunalign_post(__ubuf__ T* dst, const vector_store_unalign& held, const Offset&... offset)
{
    if constexpr (sizeof...(offset) && (std::is_integral_v<Offset> && ...)) {
        Reg::StoreUnAlignPost<T, STAY>(dst, held, offset...);
    } else {
        Reg::StoreUnAlignPost(dst, held, offset...);
    }
}

// Copies. Strides are bytes from the start of one burst to the start of the next.

template <class T, class CacheMode>
void asc_copy_gm2ub_align(__ubuf__ T* dst, const Exactly<T>* src, uint16_t bursts, uint32_t length, uint8_t left,
    uint8_t right, bool isConstant, CacheMode cache, uint64_t srcStride, uint32_t dstStride)
{
    calls::HintL2(uint64_t(src), uint8_t(cache) >= uint8_t(asc_load_l2_cache_mode::NOTALLOC_KEEP), 1);
    auto copy = [&](auto mode, int64_t first, uint16_t count, int64_t gmGap, int64_t ubGap) {
        calls::CopyAligned(Local(BytesOn(dst, first * dstStride)), Global((const T*)((const uint8_t*)src + first * srcStride)),
            count, length, gmGap, ubGap, left, right, isConstant, mode() == AscendC::PaddingMode::Compact);
    };
    WithGaps(bursts, length, (left + right) * sizeof(T), srcStride, dstStride, true, copy);
}
template <class T, class CacheMode>
void asc_copy_ub2gm_align(T* dst, const __ubuf__ Exactly<T>* src, uint16_t bursts, uint32_t length, CacheMode cache,
    uint64_t dstStride, uint32_t srcStride)
{
    calls::HintL2(uint64_t(dst), uint8_t(cache) >= uint8_t(asc_store_l2_cache_mode::NOTALLOC_CLEAN), 2);
    auto copy = [&](auto mode, int64_t first, uint16_t count, int64_t gmGap, int64_t ubGap) {
        AscendC::DataCopyPad<Bits<sizeof(T)>, mode()>(Global((T*)((uint8_t*)dst + first * dstStride)),
            Local(BytesOn(src, first * srcStride)), AscendC::DataCopyExtParams(count, length, ubGap, gmGap, 0));
    };
    WithGaps(bursts, length, 0, dstStride, srcStride, false, copy);
}
template <class T>
void asc_copy_gm2ub_align(__ubuf__ T* dst, const Exactly<T>* src, uint32_t size)
{
    asc_copy_gm2ub_align(dst, src, 1, size, 0, 0, false, 0, 0, 0);
}
template <class T>
void asc_copy_ub2gm_align(T* dst, const __ubuf__ Exactly<T>* src, uint32_t size)
{
    asc_copy_ub2gm_align(dst, src, 1, size, 0, 0, 0);
}

inline void asc_copy_gm2ub(__ubuf__ void* dst, const void* src, uint16_t bursts, uint16_t length, uint16_t from, uint16_t to)
{
    asc_copy_gm2ub_align((__ubuf__ uint8_t*)dst, (const uint8_t*)src, bursts, length, 0, 0, false, 0, from, to);
}
inline void asc_copy_ub2gm(void* dst, __ubuf__ void* src, uint16_t bursts, uint16_t length, uint16_t to, uint16_t from)
{
    asc_copy_ub2gm_align((uint8_t*)dst, (__ubuf__ uint8_t*)src, bursts, length, 0, to, from);
}
inline void asc_copy_ub2ub(__ubuf__ void* dst, __ubuf__ void* src, uint16_t bursts, uint16_t blocks, uint16_t from, uint16_t to)
{
    AscendC::DataCopy(
        Local((__ubuf__ uint8_t*)dst), Local((__ubuf__ uint8_t*)src), AscendC::DataCopyParams(bursts, blocks, from, to));
}

// The vendor's calls narrow `size` to 16 bits, and so does the parameter that it is passed to here.
#define VREG_SIZED(name, To, From, unit)                                                                      \
    inline void asc_copy_##name(To void* dst, From void* src, uint32_t size)                                  \
    {                                                                                                         \
        asc_copy_##name(dst, src, 1, size / unit, 0, 0);                                                      \
    }
VREG_SIZED(gm2ub, __ubuf__, const, 1) VREG_SIZED(ub2gm, , __ubuf__, 1) VREG_SIZED(ub2ub, __ubuf__, __ubuf__, 32)

#define VREG_SYNCED(name)                                      \
    template <class... Operands>                               \
    void asc_copy_##name##_sync(Operands&&... operands)        \
    {                                                          \
        asc_copy_##name(operands...);                          \
        pipe_barrier(PIPE_ALL);                                \
    }
VREG_SYNCED(gm2ub) VREG_SYNCED(ub2gm) VREG_SYNCED(ub2ub) VREG_SYNCED(gm2ub_align) VREG_SYNCED(ub2gm_align)
VREG_NAME(set_copy_pad_val, AscendC::SetPadValue)

#define VREG_ATOMICS(name, T)                                                                          \
    VREG_NAME(set_atomic_add_##name, AscendC::SetAtomicAdd<T>) VREG_NAME(set_atomic_max_##name, AscendC::SetAtomicMax<T>) \
    VREG_NAME(set_atomic_min_##name, AscendC::SetAtomicMin<T>)
VREG_ATOMICS(float, float) VREG_ATOMICS(float16, half) VREG_ATOMICS(bfloat, bfloat16_t)
VREG_ATOMICS(int, int32_t) VREG_ATOMICS(int16, int16_t) VREG_ATOMICS(int8, int8_t)
inline void asc_set_atomic_none() { AscendC::SetAtomicNone(); }

// Synchronisation and the core

#define asc_sync_notify set_flag
#define asc_sync_wait wait_flag
#define asc_sync_pipe pipe_barrier
#define asc_sync_data_barrier(kind) ::AscendC::DataSyncBarrier<::AscendC::MemDsbT(kind)>()
#define asc_lock(pipe, id) ::AscendC::Mutex::Lock<pipe>(id)
#define asc_unlock(pipe, id) ::AscendC::Mutex::Unlock<pipe>(id)
inline void asc_sync() { pipe_barrier(PIPE_ALL); }
inline void asc_sync_vec() { pipe_barrier(PIPE_ALL); }

VREG_NAME(sync_mte2, Finish<PIPE_MTE2, PIPE_MTE3>) VREG_NAME(sync_mte3, Finish<PIPE_MTE3, PIPE_MTE2>)

inline void asc_init() { AscendC::SetAtomicNone(), AscendC::SetMaskNorm(), AscendC::ResetMask(); }
constexpr int64_t asc_get_vf_len() { return 256; }
inline int64_t asc_get_block_idx() { return AscendC::GetBlockIdx(); }
inline int64_t asc_get_block_num() { return AscendC::GetBlockNum(); }
inline int64_t asc_get_sub_block_id() { return AscendC::GetSubBlockIdx(); }
inline int64_t asc_get_sub_block_num() { return AscendC::GetSubBlockNum(); }
inline int64_t asc_get_system_cycle() { return AscendC::GetSystemCycle(); }
inline int64_t asc_get_ctrl() { return AscendC::GetCtrlSpr<0, 63>(); }
inline void asc_set_ctrl(uint64_t value) { AscendC::SetCtrlSpr<0, 63>(value); }
constexpr int64_t asc_popc(uint64_t value) { return bcnt1(value); }
constexpr int64_t asc_zero_bits_cnt(uint64_t value) { return bcnt0(value); }
constexpr int64_t asc_clz(uint64_t value) { return clz(value); }
constexpr int64_t asc_ffs(uint64_t value) { return value ? __builtin_ctzll(value) : -1; }
constexpr int64_t asc_ffz(uint64_t value) { return asc_ffs(~value); }
constexpr uint64_t asc_set_nthbit(uint64_t value, int64_t bit) { return sbitset1(value, bit); }
constexpr uint64_t asc_clear_nthbit(uint64_t value, int64_t bit) { return sbitset0(value, bit); }
}  // namespace names
}  // namespace vreg::c
using namespace vreg::c::names;
