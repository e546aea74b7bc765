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
#define VREG_INTO(Name) vreg_host::Into<tiling::Name> into
#define VREG_ELEMENTWISE(Name) \
    bool Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, VREG_SIZES); \
    void Get##Name##TmpBufferFactorSize(uint32_t width, uint32_t& copies, uint32_t& extra);
VREG_ELEMENTWISE(Exp) VREG_ELEMENTWISE(Fmod) VREG_ELEMENTWISE(Log) VREG_ELEMENTWISE(Log2)
VREG_ELEMENTWISE(Log10) VREG_ELEMENTWISE(Sign) VREG_ELEMENTWISE(Trunc)
VREG_ELEMENTWISE(Acosh) VREG_ELEMENTWISE(Axpy) VREG_ELEMENTWISE(Ceil) VREG_ELEMENTWISE(Frac) VREG_ELEMENTWISE(Xor)
VREG_ELEMENTWISE(Asinh) VREG_ELEMENTWISE(Cos) VREG_ELEMENTWISE(Erf) VREG_ELEMENTWISE(Floor) VREG_ELEMENTWISE(Sin)
VREG_ELEMENTWISE(Tanh) VREG_ELEMENTWISE(GeGLU)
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
void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, VREG_INTO(SoftMaxTiling));
uint32_t GetLogSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool);
uint32_t GetLogSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t width, bool);
void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, VREG_INTO(LogSoftMaxTiling));
uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t, bool front, bool);
uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t width, bool front, bool);
void SoftMaxGradTilingFunc(
    const ge::Shape& shape, uint32_t width, uint32_t scratch, VREG_INTO(SoftMaxTiling), bool front = false);
// `sum_width` is that of the statistics. With `single`, each is one element.
uint32_t GetSoftMaxFlashV2MinTmpSize(
    const ge::Shape& shape, uint32_t width, uint32_t sum_width, bool update, bool basic = false, bool single = false);
uint32_t GetSoftMaxFlashV2MaxTmpSize(
    const ge::Shape& shape, uint32_t width, uint32_t sum_width, bool update, bool basic = false, bool single = false);
void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t width, uint32_t sum_width, uint32_t scratch,
    VREG_INTO(SoftMaxTiling), bool, bool basic = false, bool single = false);
void GetSoftMaxFlashV3MaxMinTmpSize(
    const ge::Shape& shape, uint32_t, uint32_t sum_width, VREG_SIZES, bool update, bool = false);
void SoftMaxFlashV3TilingFunc(const ge::Shape& shape, uint32_t, uint32_t sum_width, uint32_t scratch,
    VREG_INTO(SoftMaxTiling), bool, bool = false);

bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outer, bool,
    bool has_indices, TopKMode mode, bool, uint32_t, VREG_SIZES);
bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outer, int32_t k, uint32_t width,
    bool has_indices, TopKMode mode, bool, VREG_INTO(TopkTiling));

void GetNormalizeMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, bool, VREG_SIZES);
void GetWelfordUpdateMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, VREG_SIZES);
void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, VREG_SIZES);
void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, bool rstd, bool, VREG_SIZES);
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, bool, VREG_INTO(LayerNormSeparateTiling));

// These shapes are B, S and H, and for all but DeepNorm then H before padding.
void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, VREG_SIZES);
void GetLayerNormNDTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, bool reuse, VREG_INTO(LayerNormTiling));
bool GetDeepNormMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, bool basic, VREG_SIZES);
bool GetDeepNormTilingInfo(const ge::Shape& shape, const ge::Shape& original, uint32_t scratch, uint32_t width,
    bool reuse, bool basic, VREG_INTO(DeepNormTiling));
void GetLayerNormGradMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, VREG_SIZES);
void GetLayerNormGradNDTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, bool reuse, VREG_INTO(LayerNormGradTiling));
void GetLayerNormGradBetaMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES);
void GetLayerNormGradBetaNDTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, bool, VREG_INTO(LayerNormGradBetaTiling));

void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t width, VREG_SIZES, bool);
void GetSwiGLUTmpBufferFactorSize(uint32_t width, uint32_t& copies, uint32_t& extra);
void GetReGluMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES);

void GetQuantizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES);
void GetAscendQuantMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES);
void GetDequantizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES);
void GetAscendDequantMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES);
void GetAntiQuantizeMaxMinTmpSize(const ge::Shape&, const ge::Shape&, bool, ge::DataType, ge::DataType, VREG_SIZES);
void GetAscendAntiQuantMaxMinTmpSize(
    const ge::Shape& shape, const ge::Shape& scales, bool transposed, ge::DataType from, ge::DataType to, VREG_SIZES);

uint32_t GetDropOutMinTmpSize(const ge::Shape&, uint32_t, bool);
uint32_t GetDropOutMaxTmpSize(const ge::Shape& shape, uint32_t, bool);
void GetDropOutMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, VREG_SIZES);
#define VREG_SELECTION \
    const ge::Shape& first, const ge::Shape& second, uint32_t, const ge::Shape& mask, uint32_t mask_width, bool reuse
uint32_t GetSelectMinTmpSize(VREG_SELECTION);
uint32_t GetSelectMaxTmpSize(VREG_SELECTION);
void GetSelectMaxMinTmpSize(VREG_SELECTION, VREG_SIZES);

void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& narrow,
    const ge::Shape& wide, uint32_t width, bool, VREG_SIZES);
void GetPadMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES);
void PadTilingFunc(
    const ge::Shape& shape, const ge::Shape& original, uint32_t scratch, uint32_t width, VREG_INTO(PadTiling));
void GetUnPadMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape&, uint32_t, VREG_SIZES);
void UnPadTilingFunc(const ge::Shape& shape, uint32_t scratch, uint32_t, VREG_INTO(UnPadTiling));
void GetTransposeMaxMinTmpSize(const ge::Shape& shape, uint32_t width, uint32_t type, VREG_SIZES);
void GetTransposeTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, uint32_t type, VREG_INTO(ConfusionTransposeTiling));

// Older names.
constexpr auto GetSelectWithBytesMaskMinTmpSize = GetSelectMinTmpSize;
constexpr auto GetSelectWithBytesMaskMaxTmpSize = GetSelectMaxTmpSize;
constexpr auto GetSelectWithBytesMaskMaxMinTmpSize = GetSelectMaxMinTmpSize;
constexpr auto GetConfusionTransposeMaxMinTmpSize = GetTransposeMaxMinTmpSize;
constexpr auto GetConfusionTransposeTilingInfo = GetTransposeTilingInfo;
}  // namespace AscendC
