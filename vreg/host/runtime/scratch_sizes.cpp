// The code behind scratch_sizes.h.
namespace AscendC {
namespace {
constexpr uint32_t BLOCK = 32, REGISTER = 256;

uint32_t RoundUp(uint32_t n, uint32_t unit) { return (n + unit - 1) / unit * unit; }
uint32_t PowerAtMost(uint32_t n) { return n ? 1u << (31 - __builtin_clz(n)) : 1; }
uint32_t Count(const ge::Shape& shape) { return shape.GetShapeSize(); }
uint32_t Last(const ge::Shape& shape) { return shape.GetDim(shape.GetDimNum() - 1); }

// The rows that are left when a reduction over rows has folded once.
uint32_t FoldedRows(uint32_t rows) { return rows > 1 ? PowerAtMost(rows - 1) : 1; }

// For a call that needs some copies of its operand, each of at least a register.
bool Copies(uint32_t copies, uint32_t bytes, VREG_SIZES)
{
    most = copies * std::max(bytes, REGISTER);
    least = copies * REGISTER;
    return true;
}

// A plain tiling struct, filled through the class that has its bytes.
template <class Class, class Plain, class Fill>
void Through(Plain& plain, Fill fill)
{
    Class full;
    fill(full);
    std::string bytes(full.GetDataSize(), 0);
    full.SaveToBuffer(bytes.data(), bytes.size());
    memcpy(&plain, bytes.data(), sizeof(plain));
}

// `spare` is the floats that each row takes beside its values and its maximum.
uint32_t SoftMaxBytes(const ge::Shape& shape, uint32_t width, uint32_t spare)
{
    uint32_t length = Last(shape), rows = length ? Count(shape) / length : 0;
    return 4 * std::max(rows * (8 + length) + 256 + RoundUp(rows, 8), rows * (BLOCK / width + length + spare));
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

void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, optiling::SoftMaxTiling& tiling)
{
    uint32_t length = Last(shape), rows = length ? Count(shape) / length : 0, block = BLOCK / width;
    uint32_t step = std::min(scratch / 4 / (block + length + 64), rows);  // rows at a time
    if (8 < step && step < rows) step -= step % 8;
    if (step > 8 && rows % 8 == 0 && length % 64 == 0) {
        while (rows % step) step -= 8;
        while (step * length >= 64 * 256) step /= 2;
    }
    uint32_t tail = step ? rows % step : 0;
    tiling.set_srcM(rows), tiling.set_srcK(length), tiling.set_srcSize(rows * length);
    tiling.set_outMaxM(rows), tiling.set_outMaxK(block), tiling.set_outMaxSize(rows * block);
    tiling.set_splitM(step), tiling.set_splitK(length), tiling.set_splitSize(step * length);
    tiling.set_reduceM(step), tiling.set_reduceK(block), tiling.set_reduceSize(step * block);
    tiling.set_tailM(tail), tiling.set_tailSplitSize(tail * length), tiling.set_tailReduceSize(tail * block);
    tiling.set_rangeM(step ? rows / step : 0);
}

void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, tiling::SoftMaxTiling& plain)
{
    Through<optiling::SoftMaxTiling>(plain, [&](auto& full) { SoftMaxTilingFunc(shape, width, scratch, full); });
}

bool GetTopKMaxMinTmpSize(const platform_ascendc::PlatformAscendC&, int32_t inner, int32_t outer, bool,
    bool has_indices, TopKMode mode, bool, uint32_t, VREG_SIZES)
{
    uint32_t index = has_indices ? 0 : 4;
    most = least = mode == TopKMode::TOPK_NORMAL ? inner * (16 + index) : inner * outer * (8 + index);
    return true;
}

bool TopKTilingFunc(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outer, int32_t k,
    uint32_t width, bool has_indices, TopKMode mode, bool largest, optiling::TopkTiling& tiling)
{
    if (!width) return false;
    uint32_t bytes;
    GetTopKMaxMinTmpSize(platform, inner, outer, false, has_indices, mode, largest, width, bytes, bytes);
    tiling.set_tmpLocalSize(bytes / width);
    tiling.set_allDataSize(inner * outer);
    if (mode == TopKMode::TOPK_NSMALL) {
        tiling.set_innerDataSize(inner * outer * (8 / width)), tiling.set_maskOffset(outer * k);
        return true;
    }
    tiling.set_innerDataSize(inner * (8 / width)), tiling.set_maskOffset(outer * RoundUp(k, width == 2 ? 16 : 8));
    tiling.set_kAlignFourBytes(RoundUp(k, 8)), tiling.set_maskVreducev2FourBytes(2 * k);
    tiling.set_kAlignTwoBytes(RoundUp(k, 16)), tiling.set_maskVreducev2TwoBytes(4 * k);
    tiling.set_sortRepeat(inner / 32), tiling.set_srcIndexOffset(has_indices ? 0 : 16 * inner / width);
    return true;
}

bool TopKTilingFunc(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outer, int32_t k,
    uint32_t width, bool has_indices, TopKMode mode, bool largest, tiling::TopkTiling& plain)
{
    Through<optiling::TopkTiling>(
        plain, [&](auto& full) { TopKTilingFunc(platform, inner, outer, k, width, has_indices, mode, largest, full); });
    return width != 0;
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

void GetLayerNormNDTilingInfo(
    const ge::Shape& shape, uint32_t, uint32_t, bool, bool, optiling::LayerNormSeparateTiling& tiling)
{
    uint32_t length = Last(shape), head = std::max(PowerAtMost(length), 64u);
    float whole = head < length ? 2 * head : head;
    tiling.set_rLength(length);
    tiling.set_rHeadLength(head);
    tiling.set_oneTmpSize(__builtin_ctz(head));
    tiling.set_k2Rec(1 / whole);
    tiling.set_k2RRec(whole / length);
}

void GetLayerNormNDTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, bool reuse, bool rstd, tiling::LayerNormSeparateTiling& plain)
{
    Through<optiling::LayerNormSeparateTiling>(
        plain, [&](auto& full) { GetLayerNormNDTilingInfo(shape, scratch, width, reuse, rstd, full); });
}
}  // namespace AscendC
