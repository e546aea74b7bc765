// The sizes of scratch_sizes.h.
#include "library_arithmetic.h"

namespace AscendC {
using namespace vreg_host::library;

namespace {
// The rows that are left when a reduction over rows has folded once.
uint32_t FoldedRows(uint32_t rows) { return rows > 1 ? PowerAtMost(rows - 1) : 1; }

// For a call that needs some copies of its operand, each of at least a register.
bool Copies(uint32_t copies, uint32_t bytes, VREG_SIZES)
{
    most = copies * std::max(bytes, REGISTER);
    least = copies * REGISTER;
    return true;
}

// The larger of two layouts. `beside` and `spare` are the floats that each adds to a row.
uint32_t SoftMaxBytes(const ge::Shape& shape, uint32_t width, uint32_t spare, uint32_t beside = 8)
{
    uint32_t length = Last(shape), rows = Rows(shape);
    return 4 * std::max(rows * (beside + length) + 256 + RoundUp(rows, 8), rows * (BLOCK / width + length + spare));
}

uint32_t FlashUpdateBytes(const ge::Shape& shape, uint32_t width, uint32_t sum_width)
{
    uint32_t rows = Rows(shape), block = BLOCK / sum_width;
    if (width == 4) return 4 * (RoundUp(rows, LANES) + 2 * rows * block);
    return 4 * (RoundUp(2 * rows, 2 * LANES) + rows * ((sum_width == 2 ? 2 : 3) * block + Last(shape)));
}

// `most` is how many elements it takes at a time.
uint32_t SelectBytes(uint32_t most, VREG_SELECTION)
{
    const ge::Shape& tensor = first.GetDimNum() == 0 || Count(first) == 1 ? second : first;
    bool copies_mask = !reuse && Last(mask) > 1 && Last(mask) != Last(tensor);
    return std::max(1024u, 2 * RoundUp(std::min(Count(tensor), most), BLOCK) + 512) +
           (copies_mask ? RoundUp(Count(tensor) * mask_width, BLOCK) : 0);
}
}  // namespace

#define FACTOR(Name, of_float, of_half) \
    void Get##Name##TmpBufferFactorSize(uint32_t width, uint32_t& copies, uint32_t& extra) \
    { \
        copies = width == 4 ? of_float : of_half; \
        extra = 0; \
    }
#define SIZES(Name) bool Get##Name##MaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, VREG_SIZES)
#define BY_FACTOR(Name, of_float, of_half) \
    FACTOR(Name, of_float, of_half) \
    SIZES(Name) { return Copies(width == 4 ? of_float : of_half, Count(shape) * width, most, least); }

BY_FACTOR(Log, 0, 0)
BY_FACTOR(Log10, 0, 0)
BY_FACTOR(Sign, 3, 3)
BY_FACTOR(Trunc, 1, 2)
BY_FACTOR(Fmod, 1, 8)
BY_FACTOR(Axpy, 0, 4)
BY_FACTOR(Ceil, 1, 2)
BY_FACTOR(Frac, 0, 4)
BY_FACTOR(Xor, 1, 1)
BY_FACTOR(Asinh, 3, 3)
BY_FACTOR(Erf, 3, 8)
BY_FACTOR(Floor, 0, 2)
BY_FACTOR(Tanh, 1, 4)
BY_FACTOR(GeGLU, 0, 4)
FACTOR(SwiGLU, 0, 6)
FACTOR(Cos, 3, 8)
SIZES(Cos) { return Copies(width != 4 ? 8 : reuse ? 2 : 3, Count(shape) * width, most, least); }
FACTOR(Sin, 3, 8)
SIZES(Sin) { return GetCosMaxMinTmpSize(shape, width, reuse, most, least); }
FACTOR(Acosh, 1, 2)
SIZES(Acosh)
{
    uint32_t copies = width == 4 ? 1 : 2;
    most = std::max(copies * Count(shape), REGISTER) * width;
    least = copies * REGISTER;
    return true;
}
FACTOR(Log2, 0, 2)
SIZES(Log2) { return Copies(width == 2, Count(shape) * 4, most, least); }
FACTOR(Exp, 3, 8)
SIZES(Exp) { return Copies(width != 4 ? 4 : reuse ? 2 : 3, Count(shape) * 4, most, least); }

void GetPowerMaxMinTmpSize(const ge::Shape& base, const ge::Shape& exponent, bool integer, uint32_t, bool, VREG_SIZES)
{
    bool scalar_base = base.GetDimNum() == 1 && base.GetDim(0) == 1;
    most = least = integer ? 0 : 3 * 4 * Count(scalar_base ? exponent : base);
}

void GetPowerTmpBufferFactorSize(bool, bool, bool integer, uint32_t width, uint32_t& copies, uint32_t& extra)
{
    copies = integer ? 0 : width == 4 ? 3 : 6;
    extra = 0;
}

VREG_REDUCTION(Sum)
{
    uint32_t rows = shape.GetDim(0), columns = shape.GetDim(1);
    uint32_t kept = rows > 1 ? FoldedRows(columns) : PowerAtMost(columns);
    if (reuse) most = 0;
    else if (pattern == ReducePattern::AR) most = columns <= REGISTER / 4 ? 0 : rows * kept * 4;
    else most = FoldedRows(rows) * RoundUp(columns * 4, BLOCK);
    least = most;
}

VREG_REDUCTION(Max)
{
    uint32_t width = dtype == ge::DT_FLOAT || dtype == ge::DT_INT32 ? 4 : dtype == ge::DT_FLOAT16 ? 2 : 1;
    uint32_t rows = shape.GetDim(0), bytes = shape.GetDim(1) * width;
    if (reuse) most = 0;
    else if (pattern == ReducePattern::AR) most = rows * (bytes <= BLOCK ? 0 : bytes < REGISTER ? BLOCK : REGISTER);
    else most = FoldedRows(rows) * RoundUp(bytes, BLOCK);
    least = most;
}

VREG_REDUCTION(Mean) { GetReduceSumMaxMinTmpSize(shape, dtype, pattern, padded, reuse, most, least); }
VREG_REDUCTION(Min) { GetReduceMaxMaxMinTmpSize(shape, dtype, pattern, padded, reuse, most, least); }

void GetSortMaxMinTmpSize(
    const ge::Shape& shape, ge::DataType value, ge::DataType index, bool reuse, const SortConfig& config, VREG_SIZES)
{
    if (config.type == SortType::MERGE_SORT) {
        most = least = 8 * Count(shape);
        return;
    }
    uint32_t width = ge::GetSizeByDataType(value), each = 7;
    bool makes_indices = config.hasDstIndex && !config.hasSrcIndex;
    if (width == 1) {
        each = makes_indices ? 5 : 7;
    } else {
        if (makes_indices) each += 4;
        if (!reuse) each += width + (config.hasSrcIndex ? ge::GetSizeByDataType(index) : 0);
    }
    most = least = RoundUp(Count(shape), 32) * each + 512;
}

bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outer, int32_t k, bool reuse, bool has_indices, TopKMode mode,
    bool largest, ge::DataType dtype, const TopKConfig& config, VREG_SIZES)
{
    int32_t width = ge::GetSizeByDataType(dtype);
    bool is_unsigned = dtype == ge::DT_UINT8 || dtype == ge::DT_UINT16 || dtype == ge::DT_UINT32 || dtype == ge::DT_UINT64;
    most = 0;
    if (config.sorted) {
        GetSortMaxMinTmpSize(ge::Shape({k}), dtype, ge::DT_INT32, false, {SortType::RADIX_SORT, true, true, true}, most, least);
    }
    most += width * (width == 8 ? std::max(inner, 256) : inner) + std::max(4 * inner, 512);
    if (!reuse && !(is_unsigned && largest)) most += width * inner;
    if (!has_indices) most += 4 * inner * (mode == TopKMode::TOPK_NSMALL ? outer : 1);
    least = most;
    return true;
}

uint32_t GetSortTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t count, uint32_t width)
{
    return count * width * (width == 4 ? 2 : 4);
}

uint32_t GetConcatTmpSize(const platform_ascendc::PlatformAscendC&, uint32_t, uint32_t) { return 0; }

void GetSigmoidMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES) { Copies(1, Count(shape) * width, most, least); }
void GetRintMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape&, uint32_t, bool, VREG_SIZES) { most = least = 0; }
void GetSiluTmpSize(const ge::Shape&, uint32_t, bool, VREG_SIZES) { most = least = 0; }
void GetSwishTmpSize(const ge::Shape&, uint32_t, bool, VREG_SIZES) { most = least = 0; }
uint32_t GetGeluMinTmpSize(const ge::Shape&, uint32_t) { return 3 * REGISTER; }
uint32_t GetGeluMaxTmpSize(const ge::Shape& shape, uint32_t) { return 3 * std::max(4 * Count(shape), REGISTER); }
void GetGeluMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES) { Copies(3, 4 * Count(shape), most, least); }

void GetClampMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES)
{
    least = width == 4 ? 64 : 128;
    most = std::max(Count(shape), least);
}

void GetSumMaxMinTmpSize(uint32_t count, uint32_t width, bool, VREG_SIZES)
{
    most = least = RoundUp(RoundUp(count * width, REGISTER) / REGISTER * width, BLOCK);
}

void GetCumSumMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool last_axis, bool, VREG_SIZES)
{
    uint32_t rows = shape.GetDim(0), length = shape.GetDim(1), row = length * width * (width == 2 ? 3 : 2);
    most = last_axis ? RoundUp(rows, 16) * row : width == 2 ? 4 * rows * length : 0;
    least = last_axis ? 16 * row : most;
}

uint32_t GetSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool) { return SoftMaxBytes(shape, width, 0); }
uint32_t GetSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t width, bool) { return SoftMaxBytes(shape, width, 64); }
uint32_t GetLogSoftMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool) { return SoftMaxBytes(shape, width, 0); }
uint32_t GetLogSoftMaxMaxTmpSize(const ge::Shape& shape, uint32_t width, bool) { return SoftMaxBytes(shape, width, 64); }

uint32_t GetSoftMaxGradMinTmpSize(const ge::Shape& shape, uint32_t, bool front, bool)
{
    return (front ? 4 : 8) * RoundUp(Rows(shape), LANES);
}

uint32_t GetSoftMaxGradMaxTmpSize(const ge::Shape& shape, uint32_t width, bool front, bool)
{
    return 4 * Rows(shape) * GradientRow(Last(shape), width, front);
}

uint32_t GetSoftMaxFlashV2MinTmpSize(
    const ge::Shape& shape, uint32_t width, uint32_t sum_width, bool update, bool basic, bool)
{
    return update ? FlashUpdateBytes(shape, width, sum_width) : SoftMaxBytes(shape, sum_width, 0, basic ? 4 : 8);
}

uint32_t GetSoftMaxFlashV2MaxTmpSize(
    const ge::Shape& shape, uint32_t width, uint32_t sum_width, bool update, bool basic, bool)
{
    uint32_t rows = Rows(shape), length = Last(shape), block = BLOCK / sum_width;
    if (!update) return SoftMaxBytes(shape, sum_width, LANES);
    if (rows <= 2) return FlashUpdateBytes(shape, width, sum_width);
    bool is_basic = basic && length % LANES == 0 && rows % 8 == 0;
    return 4 * rows * (block + LANES + (width == 2 ? length + (is_basic ? 0 : block) : 0));
}

void GetSoftMaxFlashV3MaxMinTmpSize(const ge::Shape& shape, uint32_t, uint32_t sum_width, VREG_SIZES, bool update, bool)
{
    most = least = 4 * Rows(shape) * (LANES + Last(shape) + (update ? BLOCK / sum_width : 0));
}

bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outer, bool,
    bool has_indices, TopKMode mode, bool, uint32_t, VREG_SIZES)
{
    uint32_t index = has_indices ? 0 : 4;
    most = least = mode == TopKMode::TOPK_NORMAL ? inner * (16 + index) : inner * outer * (8 + index);
    return true;
}

void GetNormalizeMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, bool, VREG_SIZES) { most = least = 0; }
void GetWelfordUpdateMaxMinTmpSize(const ge::Shape&, uint32_t, uint32_t, bool, bool, VREG_SIZES) { most = least = 0; }

void GetWelfordFinalizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, VREG_SIZES)
{
    most = least = 4 * (Last(shape) + RoundUp(PowerAtMost(Last(shape)) / 64, 128));
}

void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, bool rstd, bool, VREG_SIZES)
{
    most = least = 4 * (RoundUp(RoundUp(Last(shape), 64) / 64, 128) + shape.GetDim(0) * (rstd ? 1 : 2));
}

void GetLayerNormMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, VREG_SIZES)
{
    uint32_t rows = shape.GetDim(0) * shape.GetDim(1), length = shape.GetDim(2), copies = reuse && width == 4 ? 2 : 3;
    most = 4 * (copies * RoundUp(rows * length, 8) + 2 * RoundUp(rows, 8));
    least = 4 * (copies * RoundUp(length, 8) + 2 * RoundUp(rows, 8));
}

bool GetDeepNormMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, bool basic, VREG_SIZES)
{
    if (basic && (!Last(shape) || Last(shape) % LANES || Rows(shape) % 8)) return false;
    GetLayerNormMaxMinTmpSize(shape, width, reuse, most, least);
    return true;
}

void GetLayerNormGradMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool reuse, VREG_SIZES)
{
    most = least = reuse && width == 4 ? 0 : 8 * RoundUp(shape.GetDim(2), 8);
}

void GetLayerNormGradBetaMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES)
{
    least = (width == 2 ? 16 : 8) * shape.GetDim(2);
    most = least * shape.GetDim(0) * shape.GetDim(1);
}

void GetSwiGLUMaxMinTmpSize(const ge::Shape& shape, uint32_t width, VREG_SIZES, bool)
{
    Copies(width == 4 ? 0 : 6, Count(shape) * width, most, least);
}

void GetReGluMaxMinTmpSize(const ge::Shape& shape, uint32_t width, bool, VREG_SIZES)
{
    Copies(width == 4 ? 1 : 6, width == 4 ? 0 : Count(shape) * width, most, least);
}

void GetQuantizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES)
{
    Copies(2, RoundUp(Count(shape), BLOCK / 2), most, least);
}

void GetDequantizeMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES)
{
    most = 4 * (LANES + 8 + Last(shape) + Count(shape));
    least = 4 * (LANES + 8 + 2 * Last(shape));
}

void GetAscendQuantMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES) { GetQuantizeMaxMinTmpSize(shape, 0, most, least); }
void GetAscendDequantMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES) { GetDequantizeMaxMinTmpSize(shape, 0, most, least); }
void GetAntiQuantizeMaxMinTmpSize(const ge::Shape&, const ge::Shape&, bool, ge::DataType, ge::DataType, VREG_SIZES) { most = least = 0; }

void GetAscendAntiQuantMaxMinTmpSize(
    const ge::Shape& shape, const ge::Shape& scales, bool transposed, ge::DataType from, ge::DataType to, VREG_SIZES)
{
    uint32_t count = Count(scales);
    if (from == ge::DT_FLOAT4_E2M1 || from == ge::DT_FLOAT4_E1M2) most = least = transposed ? 2 * RoundUp(count, 32) : 0;
    else if (to == ge::DT_FLOAT16) most = least = 0;
    else if (count == 1) most = 4 * Count(shape), least = 1024;
    else most = least = 4 * (transposed ? 80 * count : 2 * count + LANES * shape.GetDim(0));
}

uint32_t GetDropOutMinTmpSize(const ge::Shape&, uint32_t, bool) { return 2 * REGISTER; }
uint32_t GetDropOutMaxTmpSize(const ge::Shape& shape, uint32_t, bool) { return 2 * std::max(4 * Count(shape), REGISTER); }
void GetDropOutMaxMinTmpSize(const ge::Shape& shape, uint32_t, bool, VREG_SIZES) { Copies(2, 4 * Count(shape), most, least); }

uint32_t GetSelectMinTmpSize(VREG_SELECTION) { return SelectBytes(4096, first, second, 0, mask, mask_width, reuse); }
uint32_t GetSelectMaxTmpSize(VREG_SELECTION) { return SelectBytes(UINT32_MAX, first, second, 0, mask, mask_width, reuse); }
void GetSelectMaxMinTmpSize(VREG_SELECTION, VREG_SIZES)
{
    most = GetSelectMaxTmpSize(first, second, 0, mask, mask_width, reuse);
    least = GetSelectMinTmpSize(first, second, 0, mask, mask_width, reuse);
}

// For other shapes the library leaves both sizes as they were on this chip.
void GetBroadCastMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape& narrow,
    const ge::Shape& wide, uint32_t width, bool, VREG_SIZES)
{
    if (Count(narrow) != Count(wide) && Count(narrow) != 1) return;
    most = least = width == 1 ? BLOCK + 2 * (RoundUp(Count(narrow), 16) + RoundUp(Count(wide), 16)) : 0;
}

void GetPadMaxMinTmpSize(const ge::Shape& shape, uint32_t, VREG_SIZES)
{
    most = 2 * BLOCK * RoundUp(Count(shape), SIDE);
    least = 2 * BLOCK * SIDE;
}

void GetUnPadMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, const ge::Shape&, uint32_t, VREG_SIZES) { most = least = 0; }

void GetTransposeMaxMinTmpSize(const ge::Shape& shape, uint32_t width, uint32_t type, VREG_SIZES)
{
    uint32_t square = SIDE * SIDE * width;
    if (type == TO_ND_0213 || type == TO_NZ_0213) most = RoundUp(shape.GetDim(2), SIDE) * SIDE * width, least = square;
    else most = least = SPLIT_TO_NZ <= type && type <= JOIN_TO_NZ ? 2 * square : 0;
}
}  // namespace AscendC
