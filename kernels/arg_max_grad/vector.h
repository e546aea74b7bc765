// ArgMaxGrad's vector functions. The comparison is on 64 int32 lanes, so narrower types are unpacked.
#pragma once
#include "kernel_operator.h"

namespace ArgMaxGrad {
using namespace AscendC;

constexpr uint32_t LANES = GetVecLen() / sizeof(int32_t);

// Where each lane's index along the axis comes from.
enum class AssistSrc { ARANGE, SCALAR, UB };

template <typename T>
using Lane = std::conditional_t<sizeof(T) == 4, T, std::conditional_t<sizeof(T) == 2, float, int32_t>>;

constexpr Reg::CastTrait WIDEN{Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING,
                               RoundMode::UNKNOWN};
constexpr Reg::CastTrait NARROW{Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING,
                                RoundMode::CAST_RINT};

template <typename T>
__simd_callee__ inline void LoadLanes(Reg::RegTensor<Lane<T>>& dst, __ubuf__ T* src, Reg::MaskReg& mask)
{
    if constexpr (sizeof(T) == 1) {
        Reg::LoadAlign<T, Reg::LoadDist::DIST_UNPACK4_B8>((Reg::RegTensor<T>&)dst, src);
    } else if constexpr (sizeof(T) == 2) {
        Reg::RegTensor<T> packed;
        Reg::LoadAlign<T, Reg::LoadDist::DIST_UNPACK_B16>(packed, src);
        Reg::Cast<float, T, WIDEN>(dst, packed, mask);
    } else {
        Reg::LoadAlign(dst, src);
    }
}

// out = hit ? updates : var, for one register.
template <typename T>
__simd_callee__ inline void SelectLanes(__ubuf__ T* out, __ubuf__ T* var, Reg::RegTensor<Lane<T>>& updates,
                                        Reg::MaskReg& hit, Reg::MaskReg& mask)
{
    Reg::RegTensor<Lane<T>> values;
    LoadLanes(values, var, mask);
    Reg::Select(values, updates, values, hit);
    if constexpr (sizeof(T) == 1) {
        Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK4_B32>(out, (Reg::RegTensor<T>&)values, mask);
    } else if constexpr (sizeof(T) == 2) {
        Reg::RegTensor<T> packed;
        Reg::Cast<T, float, NARROW>(packed, values, mask);
        Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK_B32>(out, packed, mask);
    } else {
        Reg::StoreAlign(out, values, mask);
    }
}

// Rows that each start on a block, all against one row of indices and updates.
template <typename T>
__simd_vf__ inline void SelectRowsVF(__ubuf__ T* out, __ubuf__ T* var, __ubuf__ T* upd, __ubuf__ int32_t* idx,
                                     int32_t kStart, uint16_t rows, uint32_t inner, uint16_t repeats)
{
    Reg::RegTensor<int32_t> k, indices;
    Reg::RegTensor<Lane<T>> updates;
    Reg::MaskReg hit;
    for (uint16_t row = 0; row < rows; ++row) {
        Reg::Duplicate(k, kStart + row);
        uint32_t remaining = inner;
        for (uint16_t i = 0; i < repeats; ++i) {
            Reg::MaskReg mask = Reg::UpdateMask<int32_t>(remaining);
            Reg::LoadAlign(indices, idx + i * LANES);
            Reg::Compare<int32_t, CMPMODE::EQ>(hit, k, indices, mask);
            LoadLanes(updates, upd + i * LANES, mask);
            uint32_t offset = row * inner + i * LANES;
            SelectLanes(out + offset, var + offset, updates, hit, mask);
        }
    }
}

// Consecutive elements. Along the axis, one index and one update serve them all.
template <typename T, AssistSrc source>
__simd_vf__ inline void SelectVF(__ubuf__ T* out, __ubuf__ T* var, __ubuf__ T* upd, __ubuf__ int32_t* assist,
                                 __ubuf__ int32_t* idx, int32_t index, Lane<T> update, uint32_t count,
                                 uint16_t repeats, int32_t kStart)
{
    Reg::RegTensor<int32_t> k, indices;
    Reg::RegTensor<Lane<T>> updates;
    Reg::MaskReg hit;
    if constexpr (source == AssistSrc::ARANGE) {
        Reg::Duplicate(indices, index);
        Reg::Duplicate(updates, update);
    } else if constexpr (source == AssistSrc::SCALAR) {
        Reg::Duplicate(k, kStart);
    }
    for (uint16_t i = 0; i < repeats; ++i) {
        uint32_t offset = i * LANES;
        Reg::MaskReg mask = Reg::UpdateMask<int32_t>(count);
        if constexpr (source == AssistSrc::ARANGE) {
            Reg::Arange(k, static_cast<int32_t>(kStart + offset));
        } else {
            if constexpr (source == AssistSrc::UB) {
                Reg::LoadAlign(k, assist + offset);
            }
            Reg::LoadAlign(indices, idx + offset);
            LoadLanes(updates, upd + offset, mask);
        }
        Reg::Compare<int32_t, CMPMODE::EQ>(hit, k, indices, mask);
        SelectLanes(out + offset, var + offset, updates, hit, mask);
    }
}

// Copies the first `count` elements to base + start, which need not be on a block.
template <typename T, bool adds>
__simd_vf__ inline void AppendVF(__ubuf__ T* base, uint32_t start, uint32_t count, int32_t addend, uint16_t loops)
{
    Reg::RegTensor<T> values;
    Reg::UnalignRegForStore tail;
    __ubuf__ T* dst = base + start;
    for (uint16_t i = 0; i < loops; ++i) {
        uint32_t before = count;
        Reg::MaskReg mask = Reg::UpdateMask<T>(count);
        Reg::LoadAlign(values, base + i * (GetVecLen() / sizeof(T)));
        if constexpr (adds) {
            Reg::Adds(values, values, addend, mask);
        }
        Reg::StoreUnAlign(dst, values, tail, before - count);
    }
    Reg::StoreUnAlignPost(dst, tail, 0);
}
}  // namespace ArgMaxGrad
