// The tiling functions of the high-level library, with the sizes that it asks for on the Ascend 950.
#pragma once

namespace optiling {
BEGIN_TILING_DATA_DEF(LayerNormSeparateTiling)
    TILING_DATA_FIELD_DEF(uint32_t, aLength)
    TILING_DATA_FIELD_DEF(uint32_t, rLength)
    TILING_DATA_FIELD_DEF(uint32_t, halfAddRepeatTimes)
    TILING_DATA_FIELD_DEF(uint32_t, rHeadLength)
    TILING_DATA_FIELD_DEF(float, k2Rec)
    TILING_DATA_FIELD_DEF(float, k2RRec)
    TILING_DATA_FIELD_DEF(uint32_t, inputXSize)
    TILING_DATA_FIELD_DEF(uint32_t, meanVarSize)
    TILING_DATA_FIELD_DEF(uint32_t, numberOfTmpBuf)
    TILING_DATA_FIELD_DEF(uint32_t, varianceTmpTensorPos)
    TILING_DATA_FIELD_DEF(uint32_t, varianceTmpTensorSize)
    TILING_DATA_FIELD_DEF(uint32_t, tmpBufSize)
    TILING_DATA_FIELD_DEF(uint32_t, oneTmpSize)
    TILING_DATA_FIELD_DEF(uint32_t, firstTmpStartPos)
    TILING_DATA_FIELD_DEF(uint32_t, secondTmpStartPos)
    TILING_DATA_FIELD_DEF(uint32_t, thirdTmpStartPos)
    TILING_DATA_FIELD_DEF(uint32_t, loopRound)
    TILING_DATA_FIELD_DEF(uint32_t, inputRoundSize)
    TILING_DATA_FIELD_DEF(uint32_t, inputTailSize)
    TILING_DATA_FIELD_DEF(uint32_t, inputTailPos)
    TILING_DATA_FIELD_DEF(uint32_t, meanVarRoundSize)
    TILING_DATA_FIELD_DEF(uint32_t, meanVarTailSize)
    TILING_DATA_FIELD_DEF(uint32_t, meanVarTailPos)
    TILING_DATA_FIELD_DEF(uint32_t, arCurLength)
    TILING_DATA_FIELD_DEF(uint32_t, aCurLength)
    TILING_DATA_FIELD_DEF(float, rValueBack)
END_TILING_DATA_DEF
}  // namespace optiling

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

void GetNormalizeMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, bool, VREG_SIZES);
void GetWelfordUpdateMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, VREG_SIZES);
void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, VREG_SIZES);
void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, bool rstd, bool, VREG_SIZES);
void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, bool, optiling::LayerNormSeparateTiling&);
}  // namespace AscendC
