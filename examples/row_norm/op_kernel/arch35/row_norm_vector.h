// The vector functions. They compute in float32, and read whole registers, so rows are padded to those.
#ifndef ROW_NORM_VECTOR_H
#define ROW_NORM_VECTOR_H

#include "kernel_operator.h"

namespace RowNorm {
using namespace AscendC;

constexpr uint32_t LANES = 64;
constexpr Reg::CastTrait WIDEN = {
    Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN, Reg::MaskMergeMode::ZEROING, RoundMode::UNKNOWN};
constexpr Reg::CastTrait NARROW = {
    Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

template <typename T>
__simd_callee__ inline void LoadFloats(Reg::RegTensor<float>& dst, __ubuf__ T* src, Reg::MaskReg& mask)
{
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::LoadAlign(dst, src);
    } else {
        Reg::RegTensor<T> narrow;
        Reg::LoadAlign<T, Reg::LoadDist::DIST_UNPACK_B16>(narrow, src);
        Reg::Cast<float, T, WIDEN>(dst, narrow, mask);
    }
}

template <typename T>
__simd_callee__ inline void StoreFloats(__ubuf__ T* dst, Reg::RegTensor<float>& src, Reg::MaskReg& mask)
{
    if constexpr (sizeof(T) == sizeof(float)) {
        Reg::StoreAlign(dst, src, mask);
    } else {
        Reg::RegTensor<T> narrow;
        Reg::Cast<T, float, NARROW>(narrow, src, mask);
        Reg::StoreAlign<T, Reg::StoreDist::DIST_PACK_B32>(dst, narrow, mask);
    }
}

// Adds the squares of `count` elements to a sum in each lane.
template <typename T>
__simd_callee__ inline void AddSquares(Reg::RegTensor<float>& sums, __ubuf__ T* x, uint32_t count)
{
    Reg::RegTensor<float> value, square;
    Reg::MaskReg all = Reg::CreateMask<float, Reg::MaskPattern::ALL>();
    const uint16_t steps = static_cast<uint16_t>((count + LANES - 1) / LANES);
    for (uint16_t i = 0; i < steps; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(count);
        LoadFloats(value, x + i * LANES, mask);
        Reg::Mul(square, value, value, mask);  // zero beyond the mask
        Reg::Add(sums, sums, square, all);
    }
}

// Divides `count` elements by the length whose square is spread over the lanes of `sums`.
template <typename T>
__simd_callee__ inline void Divide(
    __ubuf__ T* y, __ubuf__ T* x, Reg::RegTensor<float>& sums, uint32_t count, float epsilon)
{
    Reg::RegTensor<float> total, length, value;
    Reg::MaskReg all = Reg::CreateMask<float, Reg::MaskPattern::ALL>();
    Reg::Reduce<Reg::ReduceType::SUM>(total, sums, all);
    Reg::Duplicate(length, total, all);
    Reg::Adds(length, length, epsilon, all);
    Reg::Sqrt(length, length, all);
    const uint16_t steps = static_cast<uint16_t>((count + LANES - 1) / LANES);
    for (uint16_t i = 0; i < steps; ++i) {
        Reg::MaskReg mask = Reg::UpdateMask<float>(count);
        LoadFloats(value, x + i * LANES, mask);
        Reg::Div(value, value, length, mask);
        StoreFloats(y + i * LANES, value, mask);
    }
}

template <typename T>
__simd_vf__ inline void NormalizeRows(
    __ubuf__ T* y, __ubuf__ T* x, uint16_t rows, uint32_t columns, uint32_t pitch, float epsilon)
{
    Reg::RegTensor<float> sums;
    for (uint16_t row = 0; row < rows; ++row) {
        Reg::Duplicate(sums, 0.0f);
        AddSquares(sums, x + row * pitch, columns);
        Divide(y + row * pitch, x + row * pitch, sums, columns, epsilon);
    }
}

// The two passes over a row that is longer than a tile. `partial` holds one register of sums.
template <typename T>
__simd_vf__ inline void SumPart(__ubuf__ float* partial, __ubuf__ T* x, uint32_t count)
{
    Reg::RegTensor<float> sums;
    Reg::MaskReg all = Reg::CreateMask<float, Reg::MaskPattern::ALL>();
    Reg::LoadAlign(sums, partial);
    AddSquares(sums, x, count);
    Reg::StoreAlign(partial, sums, all);
}

template <typename T>
__simd_vf__ inline void NormalizePart(
    __ubuf__ T* y, __ubuf__ T* x, __ubuf__ float* partial, uint32_t count, float epsilon)
{
    Reg::RegTensor<float> sums;
    Reg::LoadAlign(sums, partial);
    Divide(y, x, sums, count, epsilon);
}
}  // namespace RowNorm

#endif
