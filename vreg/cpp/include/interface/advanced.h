// What the high-level calls need beyond their generated declarations: constants, tag types, and thin wrappers.
#pragma once

namespace AscendC::tiling {
using ::ConfusionTransposeTiling, ::LayerNormSeparateTiling, ::LayerNormTiling, ::RmsNormTiling, ::SoftMaxTiling;
using ::DeepNormTiling, ::LayerNormGradBetaTiling, ::LayerNormGradTiling, ::LogSoftMaxTiling, ::PadTiling;
using ::TCubeTiling, ::TopkTiling, ::UnPadTiling;
}

namespace AscendC {
constexpr AtanConfig defaultAtanConfig;
constexpr CosConfig defaultCosConfig;
constexpr ErfConfig defaultErfConfig;
constexpr SinConfig defaultSinConfig;
constexpr PowerConfig defaultPowerConfig;
constexpr TopKConfig defaultTopKConfig;
constexpr CumSumConfig defaultCumSumConfig{true, false, true};
constexpr TanhConfig DEFAULT_TANH_CONFIG;
constexpr FmodConfig DEFAULT_FMOD_CONFIG;
constexpr SortConfig DEFAULT_SORT_CONFIG;
constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG;
constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG;
constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG;
constexpr LayerNormConfig LNCFG_NORM;
constexpr ClampConfig DEFAULT_CLAMP_CONFIG, DEFAULT_FMA_CONFIG, DEFAULT_IS_INF_CONFIG, DEFAULT_IS_NAN_CONFIG,
    DEFAULT_RINT_CONFIG, DEFAULT_SINCOS_CONFIG, DEFAULT_BITWISE_AND_CONFIG, DEFAULT_BITWISE_NOT_CONFIG,
    DEFAULT_BITWISE_OR_CONFIG, DEFAULT_BITWISE_XOR_CONFIG, DEFAULT_LOGICAL_AND_CONFIG, DEFAULT_LOGICAL_NOT_CONFIG,
    DEFAULT_LOGICAL_OR_CONFIG, DEFAULT_LOGICAL_XOR_CONFIG;
constexpr LogicalAndsConfig DEFAULT_LOGICAL_ANDS_CONFIG, DEFAULT_LOGICAL_ORS_CONFIG;
constexpr uint32_t FMOD_ITERATION_NUM_MAX = DEFAULT_FMOD_CONFIG.iterationNum;

constexpr NormalizeConfig GetNormalizeConfig(bool isNoBeta, bool isNoGamma)
{
    return {ReducePattern::AR, -1, isNoBeta, isNoGamma};
}
constexpr NormalizeConfig NLCFG_NORM, NLCFG_NOBETA = GetNormalizeConfig(true, false),
    NLCFG_NOGAMMA = GetNormalizeConfig(false, true), NLCFG_NOOPT = GetNormalizeConfig(true, true);

constexpr uint16_t PHILOX_KEY_SIZE = 2, PHILOX_COUNTER_SIZE = 4;
using PhiloxKey = uint32_t[PHILOX_KEY_SIZE];
using PhiloxCounter = uint32_t[PHILOX_COUNTER_SIZE];

#define VREG_TENSOR const LocalTensor<T>&
#define VREG_SCRATCH const LocalTensor<uint8_t>&

// Without a count, a call takes the whole of its source.
#define VREG_WHOLE(Name) \
    template <class T, bool isReuseSource = false, const auto&... config> \
    void Name(VREG_TENSOR dst, VREG_TENSOR src) { Name<T, isReuseSource, config...>(dst, src, src.GetSize()); } \
    template <class T, bool isReuseSource = false, const auto&... config> \
    void Name(VREG_TENSOR dst, VREG_TENSOR src, VREG_SCRATCH tmp) \
    { \
        Name<T, isReuseSource, config...>(dst, src, tmp, src.GetSize()); \
    }
VREG_WHOLE(Acos) VREG_WHOLE(Acosh) VREG_WHOLE(Asin) VREG_WHOLE(Asinh) VREG_WHOLE(Atan) VREG_WHOLE(Atanh)
VREG_WHOLE(Cos) VREG_WHOLE(Cosh) VREG_WHOLE(Erf) VREG_WHOLE(Erfc) VREG_WHOLE(Frac) VREG_WHOLE(Log)
VREG_WHOLE(Log2) VREG_WHOLE(Log10) VREG_WHOLE(Sigmoid) VREG_WHOLE(Sign) VREG_WHOLE(Sin) VREG_WHOLE(Sinh)
VREG_WHOLE(Tan) VREG_WHOLE(Tanh) VREG_WHOLE(Trunc)
#undef VREG_WHOLE

#define VREG_WHOLE(Name, First, Second, sized) \
    template <class T, bool isReuseSource = false, const auto&... config> \
    void Name(VREG_TENSOR dst, First src0, Second src1) \
    { \
        Name<T, isReuseSource, config...>(dst, src0, src1, sized.GetSize()); \
    } \
    template <class T, bool isReuseSource = false, const auto&... config> \
    void Name(VREG_TENSOR dst, First src0, Second src1, VREG_SCRATCH tmp) \
    { \
        Name<T, isReuseSource, config...>(dst, src0, src1, tmp, sized.GetSize()); \
    }
VREG_WHOLE(Fmod, VREG_TENSOR, VREG_TENSOR, src0) VREG_WHOLE(Hypot, VREG_TENSOR, VREG_TENSOR, src0)
VREG_WHOLE(Xor, VREG_TENSOR, VREG_TENSOR, src0) VREG_WHOLE(Power, VREG_TENSOR, VREG_TENSOR, src0)
VREG_WHOLE(Power, VREG_TENSOR, const T&, src0) VREG_WHOLE(Power, const T&, VREG_TENSOR, src1)
VREG_WHOLE(GeGLU, VREG_TENSOR, VREG_TENSOR, src0)
#undef VREG_WHOLE

struct AscendQuantConfig : AscendQuantFields {
    constexpr AscendQuantConfig(uint32_t calcCount, uint32_t offsetCount, uint32_t scaleCount, uint32_t workLocalSize,
        bool hasOffset = false, int32_t kDim = 1, RoundMode roundMode = RoundMode::CAST_RINT)
        : AscendQuantFields{calcCount, offsetCount, scaleCount, workLocalSize, hasOffset, kDim, roundMode} {}
    constexpr AscendQuantConfig(bool hasOffset, int32_t kDim = 1, RoundMode roundMode = RoundMode::CAST_RINT)
        : AscendQuantConfig(0, 0, 0, 0, hasOffset, kDim, roundMode) {}
};
constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG{0, 0, 0, 0};

template <class... Extents>
constexpr std::tuple<Extents...> MakeShape(const Extents&... extents) { return {extents...}; }
template <class... Steps>
constexpr std::tuple<Steps...> MakeStride(const Steps&... steps) { return {steps...}; }
template <class Extents, class Steps>
struct Layout {
    constexpr Layout(const Extents& shape = {}, const Steps& stride = {}) : shape(shape), stride(stride) {}
    constexpr const Extents& GetShape() const { return shape; }
    constexpr const Steps& GetStride() const { return stride; }
    Extents shape;
    Steps stride;
};
template <class Extents, class Steps>
constexpr Layout<Extents, Steps> MakeLayout(const Extents& shape, const Steps& stride) { return {shape, stride}; }

template <class From, class To>
struct TransDataParams {
    From srcLayout;
    To dstLayout;
    operator TransDataShapes() const
    {
        TransDataShapes shapes;
        auto copy = [](uint32_t* to, const auto& from) { std::apply([&](auto... x) { ((*to++ = x), ...); }, from); };
        copy(shapes.srcLayout, srcLayout.GetShape());
        copy(shapes.dstLayout, dstLayout.GetShape());
        return shapes;
    }
};

// These take their sizes from their tensors. The macros' last argument declares the scratch, which they do not use.
#define VREG_ASCEND_QUANT(Scale, Offset, counts, ...) \
    template <class T, bool isReuseSource = false, const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG> \
    void AscendQuant(const LocalTensor<int8_t>& dst, VREG_TENSOR src, __VA_ARGS__ Scale scale, Offset offset) \
    { \
        AscendQuant<T, isReuseSource, config>(dst, src, scale, offset, VREG_LIST counts); \
    } \
    template <class DstT, class T, bool isReuseSource = false> \
    void AscendQuant(const LocalTensor<DstT>& dst, VREG_TENSOR src, __VA_ARGS__ Scale scale, Offset offset) \
    { \
        AscendQuant<DstT, T>(dst, src, scale, offset, VREG_LIST counts); \
    }
#define VREG_LIST(...) __VA_ARGS__
#define VREG_QUANTISATION(...) \
    VREG_ASCEND_QUANT(float, float, (src.GetSize()), __VA_ARGS__) \
    VREG_ASCEND_QUANT(VREG_TENSOR, T, (scale.GetSize(), src.GetSize()), __VA_ARGS__) \
    VREG_ASCEND_QUANT(VREG_TENSOR, VREG_TENSOR, (scale.GetSize(), offset.GetSize(), src.GetSize()), __VA_ARGS__) \
    template <class T, class ScaleT, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW, class SrcT> \
    void AscendDequant( \
        VREG_TENSOR dst, const LocalTensor<SrcT>& src, const LocalTensor<ScaleT>& scale, __VA_ARGS__ uint32_t = 0) \
    { \
        uint32_t n = scale.GetSize(); \
        AscendDequant<T, ScaleT, mode>(dst, src, scale, DequantParams{src.GetSize() / n, n, n}); \
    } \
    template <class SrcT, class T, bool isTranspose> \
    void AscendAntiQuant(VREG_TENSOR dst, const LocalTensor<SrcT>& src, VREG_TENSOR offset, VREG_TENSOR scale, \
        __VA_ARGS__ uint32_t k, const AntiQuantShapeInfo& shapeInfo = {}) \
    { \
        uint32_t n = shapeInfo.offsetWidth ? shapeInfo.offsetWidth : offset.GetShapeInfo().shape[!isTranspose]; \
        vreg::calls::AntiQuantRows<isTranspose>(dst, src, offset, scale, k, n); \
    } \
    template <class SrcT, class T, bool isTranspose> \
    void AscendAntiQuant(VREG_TENSOR dst, const LocalTensor<SrcT>& src, T offset, T scale, __VA_ARGS__ uint32_t, \
        const AntiQuantShapeInfo& = {}) \
    { \
        vreg::calls::AntiQuantRows<isTranspose>(dst, src, offset, scale, 1, src.GetSize()); \
    }
VREG_QUANTISATION() VREG_QUANTISATION(VREG_SCRATCH,)
#undef VREG_QUANTISATION
#undef VREG_LIST
#undef VREG_ASCEND_QUANT

template <class T, bool isReuseSource = false>
void SwiGLU(VREG_TENSOR dst, VREG_TENSOR src0, VREG_TENSOR src1, const float& beta)
{
    SwiGLU(dst, src0, src1, beta, src0.GetSize());
}
template <class T, bool isReuseSource = false>
void SwiGLU(VREG_TENSOR dst, VREG_TENSOR src0, VREG_TENSOR src1, const float& beta, VREG_SCRATCH)
{
    SwiGLU(dst, src0, src1, beta);
}

template <const TransDataConfig& config, class T, class From, class To>
void TransData(VREG_TENSOR dst, VREG_TENSOR src, VREG_SCRATCH tmp, const TransDataParams<From, To>& params)
{
    TransData<config>(dst, src, tmp, TransDataShapes(params));
}
template <const TransDataConfig& config, class T, class From, class To>
void TransData(VREG_TENSOR dst, VREG_TENSOR src, const TransDataParams<From, To>& params)
{
    TransData<config>(dst, src, TransDataShapes(params));
}

namespace Pattern::Reduce {
#define VREG_PATTERN(Name) \
    struct Name { static constexpr ReducePattern value = ReducePattern::Name; };
VREG_PATTERN(R) VREG_PATTERN(AR) VREG_PATTERN(RA) VREG_PATTERN(ARA) VREG_PATTERN(ARAR) VREG_PATTERN(ARARA)
VREG_PATTERN(ARARAR) VREG_PATTERN(ARARARA) VREG_PATTERN(ARARARAR) VREG_PATTERN(ARARARARA) VREG_PATTERN(RAR)
VREG_PATTERN(RARA) VREG_PATTERN(RARAR) VREG_PATTERN(RARARA) VREG_PATTERN(RARARAR) VREG_PATTERN(RARARARA)
#undef VREG_PATTERN
}  // namespace Pattern::Reduce

#define VREG_REDUCTION(Name) \
    template <class T, class pattern, bool isReuseSource = false> \
    void Name(VREG_TENSOR dst, VREG_TENSOR src, VREG_SCRATCH tmp, const uint32_t srcShape[], bool srcInnerPad) \
    { \
        Name<T, pattern::value, isReuseSource>(dst, src, tmp, {srcShape[0], srcShape[1]}, srcInnerPad); \
    } \
    template <class T, class pattern, bool isReuseSource = false> \
    void Name(VREG_TENSOR dst, VREG_TENSOR src, const uint32_t srcShape[], bool srcInnerPad) \
    { \
        Name<T, pattern::value, isReuseSource>(dst, src, {srcShape[0], srcShape[1]}, srcInnerPad); \
    }
VREG_REDUCTION(ReduceSum) VREG_REDUCTION(ReduceMean) VREG_REDUCTION(ReduceProd) VREG_REDUCTION(ReduceMax)
VREG_REDUCTION(ReduceMin) VREG_REDUCTION(ReduceAny) VREG_REDUCTION(ReduceAll)
#undef VREG_REDUCTION

// The axes past `rank` have length 1.
template <class T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr>
void GetBroadcastTilingInfo(
    uint32_t rank, const uint32_t* dstShape, const uint32_t* srcShape, bool srcInnerPad, BroadcastTiling& tiling)
{
    tiling.oriRank = tiling.rank = rank;
    tiling.dstSize = tiling.srcSize = 1;
    for (uint32_t axis = 0; axis < rank || axis < 9; ++axis) {
        tiling.dstSize *= tiling.oriDstShape[axis] = axis < rank ? dstShape[axis] : 1;
        tiling.srcSize *= tiling.oriSrcShape[axis] = axis < rank ? srcShape[axis] : 1;
    }
}

template <class T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr,
    bool constSrcInnerPad = false>
void Broadcast(VREG_TENSOR dst, VREG_TENSOR src, const uint32_t*, const uint32_t*, BroadcastTiling* tiling)
{
    Broadcast<T>(dst, src, tiling->oriDstShape, tiling->oriSrcShape);
}

#define VREG_BROADCAST(Name) \
    template <class T, int32_t dim, int32_t axis, bool isReuseSource = false> \
    void Name(VREG_TENSOR dst, VREG_TENSOR src, const uint32_t dstShape[dim], const uint32_t srcShape[dim]) \
    { \
        BroadcastTiling tiling; \
        GetBroadcastTilingInfo<T>(dim, dstShape, srcShape, false, tiling); \
        Broadcast<T>(dst, src, dstShape, srcShape, &tiling); \
    } \
    template <class T, int32_t dim, int32_t axis, bool isReuseSource = false> \
    void Name(VREG_TENSOR dst, VREG_TENSOR src, const uint32_t dstShape[dim], const uint32_t srcShape[dim], \
        VREG_SCRATCH) \
    { \
        Name<T, dim, axis>(dst, src, dstShape, srcShape); \
    }
VREG_BROADCAST(Broadcast) VREG_BROADCAST(BroadCast)
#undef VREG_BROADCAST

template <class T>
void CumSum(VREG_TENSOR dst, VREG_TENSOR lastRow, VREG_TENSOR src, const CumSumInfo& info)
{
    CumSum<T, defaultCumSumConfig>(dst, lastRow, src, info);
}
template <class T>
void CumSum(VREG_TENSOR dst, VREG_TENSOR lastRow, VREG_TENSOR src, VREG_SCRATCH tmp, const CumSumInfo& info)
{
    CumSum<T, defaultCumSumConfig>(dst, lastRow, src, tmp, info);
}

template <class T, class U, bool isReuseSource = false>
void Axpy(VREG_TENSOR dst, const LocalTensor<U>& src, U scalar, VREG_SCRATCH, uint32_t count)
{
    Axpy(dst, src, scalar, count);
}

template <class T>
void Concat(LocalTensor<T>& concat, VREG_TENSOR src, VREG_TENSOR, int32_t) { concat = src; }

#undef VREG_TENSOR
#undef VREG_SCRATCH
}  // namespace AscendC

template <>
struct vreg::Option<AscendC::AscendQuantConfig> : vreg::Option<AscendC::AscendQuantFields> {};
