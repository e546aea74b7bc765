// The functions of scratch_sizes.h that fill a tiling struct.
#include "library_arithmetic.h"

namespace AscendC {
using namespace vreg_host::library;

namespace {
// As many rows as fit `scratch` bytes at `floats` each, a multiple of 8 unless that is all of them.
uint32_t RowsAtATime(const ge::Shape& shape, uint32_t scratch, uint32_t floats)
{
    uint32_t step = std::min(scratch / 4 / floats, Rows(shape));
    return 8 < step && step < Rows(shape) ? step - step % 8 : step;
}

// Where the shape is a basic block, fewer rows: a number that divides them all.
uint32_t Evened(const ge::Shape& shape, uint32_t step)
{
    if (step > 8 && Rows(shape) % 8 == 0 && Last(shape) % LANES == 0) {
        while (Rows(shape) % step) step -= 8;
        while (step * Last(shape) >= LANES * 256) step /= 2;
    }
    return step;
}

template <class Tiling = tiling::SoftMaxTiling>
Tiling InSteps(const ge::Shape& shape, uint32_t width, uint32_t step)
{
    uint32_t rows = Rows(shape), length = Last(shape), block = BLOCK / width, tail = step ? rows % step : 0;
    return {rows, length, rows * length, rows, block, rows * block, step, length, step * length,
        step, block, step * block, step ? rows / step : 0, tail, tail * length, tail * block};
}

uint32_t SoftMaxStep(const ge::Shape& shape, uint32_t width, uint32_t scratch)
{
    return Evened(shape, RowsAtATime(shape, scratch, BLOCK / width + Last(shape) + LANES));
}

// It takes whole `unit`s of rows at a time if it can. False if not even a row fits the scratch.
template <class Tiling>
bool NormTiling(const ge::Shape& shape, uint32_t original, uint32_t scratch, uint32_t width, bool reuse,
    uint32_t unit, vreg_host::Into<Tiling> into)
{
    uint32_t b = shape.GetDim(0), s = shape.GetDim(1), h = shape.GetDim(2), rows = b * s;
    uint32_t copies = reuse && width == 4 ? 2 : 3, statistic = RoundUp(rows, 8), first = width == 4 ? 0 : 2 * statistic;
    uint32_t step = h ? std::min((scratch / 4 - first) / copies / h, rows) : 0;
    if (step >= unit) step -= step % unit;
    if (!step) return false;
    uint32_t size = step * h, tail = rows % step;
    into.Put({b, s, h, original, rows * h, rows, copies, 0, statistic, statistic, statistic, scratch / 4, size,
        first, first + size, first + 2 * size, rows / step, size, tail * h, (rows - tail) * h, step, tail, rows - tail,
        size, step, 1.0f / original});
    return true;
}

uint32_t BitsOf(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, 4);
    return bits;
}
}  // namespace

void SoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, VREG_INTO(SoftMaxTiling))
{
    into.Put(InSteps(shape, width, SoftMaxStep(shape, width, scratch)));
}

void LogSoftMaxTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, VREG_INTO(LogSoftMaxTiling))
{
    into.Put(InSteps<tiling::LogSoftMaxTiling>(shape, width, SoftMaxStep(shape, width, scratch)));
}

void SoftMaxGradTilingFunc(const ge::Shape& shape, uint32_t width, uint32_t scratch, VREG_INTO(SoftMaxTiling), bool front)
{
    into.Put(InSteps(shape, width, Evened(shape, RowsAtATime(shape, scratch, GradientRow(Last(shape), width, front)))));
}

void SoftMaxFlashV2TilingFunc(const ge::Shape& shape, uint32_t width, uint32_t sum_width, uint32_t scratch,
    VREG_INTO(SoftMaxTiling), bool, bool basic, bool single)
{
    uint32_t length = Last(shape), block = BLOCK / sum_width, floats = block + LANES + (width == 2 ? length : 0);
    bool is_basic = basic && length % LANES == 0 && Rows(shape) % 8 == 0;
    floats += is_basic ? (length == 1024 ? LANES : 0) : width == 2 ? block : 0;
    uint32_t step = RowsAtATime(shape, scratch, floats), unit = single && width == 2 ? 16 : 8;
    step = is_basic ? Evened(shape, step) : std::min(scratch / 4 / floats, Rows(shape));
    into.Put(InSteps(shape, sum_width, unit < step && step < Rows(shape) ? step - step % unit : step));
}

void SoftMaxFlashV3TilingFunc(
    const ge::Shape& shape, uint32_t, uint32_t sum_width, uint32_t scratch, VREG_INTO(SoftMaxTiling), bool, bool)
{
    into.Put(InSteps(shape, sum_width, RowsAtATime(shape, scratch, 5 * BLOCK / sum_width + 2 * Last(shape) + LANES)));
}

bool TopKTilingFunc(const platform_ascendc::PlatformAscendC& platform, int32_t inner, int32_t outer, int32_t k,
    uint32_t width, bool has_indices, TopKMode mode, bool largest, VREG_INTO(TopkTiling))
{
    if (!width) return false;
    uint32_t bytes;
    GetTopKMaxMinTmpSize(platform, inner, outer, false, has_indices, mode, largest, width, bytes, bytes);
    tiling::TopkTiling t;
    t.tmpLocalSize = bytes / width, t.allDataSize = inner * outer;
    if (mode == TopKMode::TOPK_NSMALL) {
        t.innerDataSize = inner * outer * (8 / width), t.maskOffset = outer * k;
    } else {
        t.innerDataSize = inner * (8 / width), t.maskOffset = outer * RoundUp(k, width == 2 ? 16 : 8);
        t.kAlignFourBytes = RoundUp(k, 8), t.maskVreducev2FourBytes = 2 * k;
        t.kAlignTwoBytes = RoundUp(k, 16), t.maskVreducev2TwoBytes = 4 * k;
        t.sortRepeat = inner / 32, t.srcIndexOffset = has_indices ? 0 : 16 * inner / width;
    }
    into.Put(t);
    return true;
}

void GetLayerNormNDTilingInfo(const ge::Shape& shape, uint32_t, uint32_t, bool, bool, VREG_INTO(LayerNormSeparateTiling))
{
    uint32_t length = Last(shape), head = std::max(PowerAtMost(length), LANES);
    float whole = head < length ? 2 * head : head;
    tiling::LayerNormSeparateTiling t;
    t.rLength = length, t.rHeadLength = head, t.oneTmpSize = __builtin_ctz(head);
    t.k2Rec = 1 / whole, t.k2RRec = whole / length;
    into.Put(t);
}

void GetLayerNormNDTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, bool reuse, VREG_INTO(LayerNormTiling))
{
    NormTiling(shape, shape.GetDim(3), scratch, width, reuse, 1, into);
}

bool GetDeepNormTilingInfo(const ge::Shape& shape, const ge::Shape& original, uint32_t scratch, uint32_t width,
    bool reuse, bool basic, VREG_INTO(DeepNormTiling))
{
    uint32_t most, least, length = Last(shape), used = Last(original);
    return GetDeepNormMaxMinTmpSize(shape, width, reuse, basic, most, least) && scratch >= least &&
           shape.GetDim(0) == original.GetDim(0) && shape.GetDim(1) == original.GetDim(1) &&
           length * width % BLOCK == 0 && length <= 2040 && used > 0 && (basic ? used == length : used <= length) &&
           NormTiling(shape, used, scratch, width, reuse, basic ? 8 : 1, into);
}

// On this chip each piece of the scratch is given a size of 1.
void GetLayerNormGradNDTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, bool reuse, VREG_INTO(LayerNormGradTiling))
{
    uint32_t b = shape.GetDim(0), s = shape.GetDim(1), h = shape.GetDim(2), original = shape.GetDim(3);
    uint32_t own = !(reuse && width == 4), halves = width == 2;
    into.Put({scratch, b, s, h, original, 1, 1, b * s * h, 0, 0, 0, 1, 1, 1, 2, 1, 3 * own, 1, 4 * own, 1, 3 + 2 * own,
        1, 6 * halves, 1, 7 * halves, 1, 8 * halves, 1, BitsOf(1.0f / original), BitsOf(2.0f / original)});
}

void GetLayerNormGradBetaNDTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, bool, VREG_INTO(LayerNormGradBetaTiling))
{
    uint32_t b = shape.GetDim(0), s = shape.GetDim(1), h = shape.GetDim(2), rows = b * s, halves = width == 2;
    uint32_t step = h ? std::min((scratch / 4 - 2 * h * halves) / (1 + halves) / h, rows) : 0;
    if (!step) return;
    uint32_t size = step * h, tail = rows % step;
    into.Put({scratch / 4, b, s, h, uint32_t(shape.GetDim(3)), rows * h, rows, size, 1 + halves, rows / step, tail * h,
        (rows - tail) * h, tail, size, step, 0, h * halves, 2 * h * halves, (2 * h + size) * halves});
}

void PadTilingFunc(
    const ge::Shape& shape, const ge::Shape& original, uint32_t scratch, uint32_t width, VREG_INTO(PadTiling))
{
    uint32_t rows = Rows(shape), length = Last(shape), block = BLOCK / width, head = length - block;
    uint32_t squares = scratch / (2 * SIDE * BLOCK), piece = SIDE * squares;
    tiling::PadTiling t{rows, length, Last(original), head, length / block, 255, rows / 255, rows % 255, 255 * length,
        rows / 255 * 255 * length + head};
    if (piece) {
        t.tmpBuffer1BlockNum = squares, t.tmpBuffer2Offset = piece * block;
        t.tmpBuffer1RowNum = t.widthTiling = t.brcbTiling = piece;
        t.widthFractal = length / piece, t.widthFractalTail = length % piece;
        t.widthFractalTailAlingned = RoundUp(t.widthFractalTail, block);
        t.brcbFractal = Count(shape) / piece, t.brcbFractalTail = Count(shape) % piece, t.maxRepeatTimes = 254;
        t.brcbTilingRepeatTimes = piece / 8 / 254, t.brcbTilingRepeatTimesTail = piece / 8 % 254;
        t.brcbFractalTailRepeatTimes = t.brcbFractalTail / 8 / 254;
        t.brcbFractalTailRepeatTimesTail = t.brcbFractalTail / 8 % 254;
    }
    into.Put(t);
}

void UnPadTilingFunc(const ge::Shape& shape, uint32_t scratch, uint32_t width, VREG_INTO(UnPadTiling))
{
    uint32_t rows = Rows(shape), length = Last(shape), squares = scratch / (2 * SIDE * BLOCK), piece = SIDE * squares;
    if (!piece) return into.Put({rows, length});
    into.Put({rows, length, squares, piece, piece * BLOCK / width, piece, RoundUp(length, piece) / piece,
        (length + piece - 1) % piece + 1});
}

void GetTransposeTilingInfo(
    const ge::Shape& shape, uint32_t scratch, uint32_t width, uint32_t type, VREG_INTO(ConfusionTransposeTiling))
{
    uint32_t block = BLOCK / width, first = shape.GetDim(0), second = shape.GetDim(1);
    if (type == ONLY) return into.Put({block, first, second, first / SIDE, first, second / block});
    if (AXES_021 <= type && type <= AXES_210) {
        return shape.GetDimNum() == 2 ? into.Put({1, first, second}) : into.Put({first, second, Last(shape)});
    }
    if (type < TO_ND_0213 || type > JOIN_TO_NZ) return;
    // The shape is batches, heads, rows, and the length of a head. `all` is the length of the heads together.
    uint32_t rows = RoundUp(shape.GetDim(2), SIDE), used = Last(shape), head = RoundUp(used, SIDE);
    uint32_t all = RoundUp(second * used, SIDE), column = rows * SIDE, split = second * head * rows;
    if (type == SPLIT_TO_NZ) {
        into.Put({block, first, second, used, SIDE / block, second * used, all / SIDE, rows / SIDE, all, rows,
            head / SIDE, head, head - used, column, second * head / SIDE, split, all * rows});
    } else if (type == SPLIT_TO_ND) {
        into.Put({block, first, second, used, second * used, all / SIDE, rows / SIDE, head / SIDE, head, head - used,
            column, second * head / SIDE, rows * head, head * SIDE, head * block, split, all * rows, SIDE / block});
    } else if (type >= JOIN_TO_ND) {
        into.Put({block, first, second, used, second * used, all / SIDE, rows / SIDE, head / SIDE, all, column,
            all * SIDE, all * block, split, all * rows, SIDE / block});
    } else {
        uint32_t piece = scratch / width / (SIDE * SIDE) * (SIDE * SIDE), pieces = column / piece;
        into.Put({block, first, second, head, rows, head / SIDE, piece, piece / SIDE, column, pieces, column % piece,
            rows * head, split, second * head, second * SIDE, piece / SIDE * pieces * second * head});
    }
}
}  // namespace AscendC
