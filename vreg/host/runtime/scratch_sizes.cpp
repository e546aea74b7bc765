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
}  // namespace AscendC
