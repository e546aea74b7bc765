// The tiling functions of the high-level library, with the sizes that it asks for on the Ascend 950.
#pragma once

namespace AscendC {
using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

enum class ReducePattern : uint32_t {
    AR, RA, R, ARA, ARAR, ARARA, ARARAR, ARARARA, ARARARAR, ARARARARA, RAR, RARA, RARAR, RARARA, RARARAR, RARARARA
};
enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false, hasSrcIndex = false, hasDstIndex = false;
};

enum class TopKMode { TOPK_NORMAL, TOPK_NSMALL };
enum class TopKAlgo { RADIX_SELECT, MERGE_SORT };
enum class TopKOrder { UNSET, LARGEST, SMALLEST };
struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order = TopKOrder::UNSET;
    bool sorted = true;
};

#define VREG_SIZES uint32_t& most, uint32_t& least
#define VREG_ELEMENTWISE(Name) \
    bool Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, VREG_SIZES); \
    void Get##Name##TmpBufferFactorSize(uint32_t width, uint32_t& copies, uint32_t& extra);
VREG_ELEMENTWISE(Exp) VREG_ELEMENTWISE(Fmod) VREG_ELEMENTWISE(Log) VREG_ELEMENTWISE(Log2)
VREG_ELEMENTWISE(Log10) VREG_ELEMENTWISE(Sign) VREG_ELEMENTWISE(Trunc)
VREG_ELEMENTWISE(Acosh) VREG_ELEMENTWISE(Axpy) VREG_ELEMENTWISE(Ceil) VREG_ELEMENTWISE(Frac) VREG_ELEMENTWISE(Xor)
#undef VREG_ELEMENTWISE

#define VREG_REDUCTION(Name) \
    void GetReduce##Name##MaxMinTmpSize( \
        const ge::Shape& shape, ge::DataType dtype, ReducePattern pattern, bool padded, bool reuse, VREG_SIZES)
VREG_REDUCTION(Sum);
VREG_REDUCTION(Mean);
VREG_REDUCTION(Max);
VREG_REDUCTION(Min);

void GetPowerMaxMinTmpSize(
    const ge::Shape& base, const ge::Shape& exponent, bool integer, uint32_t width, bool reuse, VREG_SIZES);
void GetPowerTmpBufferFactorSize(bool, bool, bool integer, uint32_t width, uint32_t& copies, uint32_t& extra);

void GetSortMaxMinTmpSize(
    const ge::Shape& shape, ge::DataType value, ge::DataType index, bool reuse, const SortConfig& config, VREG_SIZES);
bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outer, int32_t k, bool reuse, bool has_indices, TopKMode mode,
    bool largest, ge::DataType dtype, const TopKConfig& config, VREG_SIZES);
uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t width);
uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t width);

void GetSigmoidMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES);
void GetClampMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES);
void GetRintMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape&, uint32_t, bool, VREG_SIZES);
void GetSiluTmpSize(const ge::Shape&, uint32_t, bool, VREG_SIZES);
void GetSwishTmpSize(const ge::Shape&, uint32_t, bool, VREG_SIZES);
uint32_t GetGeluMinTmpSize(const ge::Shape&, uint32_t);
uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t);
void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t width, VREG_SIZES);
void GetSumMaxMinTmpSize(uint32_t count, uint32_t width, bool, VREG_SIZES);
void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool last_axis, bool, VREG_SIZES);

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool);
uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t width, bool);
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, optiling::SoftMaxTiling&);
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, tiling::SoftMaxTiling&);

bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outer, bool,
    bool has_indices, TopKMode mode, bool, uint32_t, VREG_SIZES);
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outer, int32_t k, uint32_t width,
    bool has_indices, TopKMode mode, bool, optiling::TopkTiling&);
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outer, int32_t k, uint32_t width,
    bool has_indices, TopKMode mode, bool, tiling::TopkTiling&);

void GetNormalizeMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, bool, VREG_SIZES);
void GetWelfordUpdateMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, VREG_SIZES);
void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, VREG_SIZES);
void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, bool rstd, bool, VREG_SIZES);
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, bool, optiling::LayerNormSeparateTiling&);
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, bool, tiling::LayerNormSeparateTiling&);
}  // namespace AscendC
