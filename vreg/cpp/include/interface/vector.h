// The constants of the memory-based vector calls, and the forms that only rearrange operands.
#pragma once

namespace AscendC {
constexpr uint64_t MASK_PLACEHOLDER = 0;
inline uint64_t MASK_PLACEHOLDER_LIST[2] = {0, 0};
constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;
constexpr uint8_t MRG_SORT_ELEMENT_LEN = 4;

struct BinaryDefaultType {};
constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {1};
constexpr DivConfig DEFAULT_DIV_CONFIG = {};
constexpr ExpConfig DEFAULT_EXP_CONFIG = {};
constexpr LnConfig DEFAULT_LN_CONFIG = {};
constexpr ReciprocalConfig DEFAULT_RECIPROCAL_CONFIG = {};
constexpr RsqrtConfig DEFAULT_RSQRT_CONFIG = {};
constexpr SqrtConfig DEFAULT_SQRT_CONFIG = {};

// Traits of the library's own casts, which operators borrow.
#define VREG_TRAIT(name, saturation, rounding) \
    constexpr Reg::CastTrait name = {Reg::RegLayout::ZERO, Reg::SatMode::saturation, Reg::MaskMergeMode::ZEROING, RoundMode::rounding};
VREG_TRAIT(layoutZMrgZ, UNKNOWN, UNKNOWN)
VREG_TRAIT(layoutZMrgZRndR, UNKNOWN, CAST_RINT)
VREG_TRAIT(layoutZSatSMrgZRndR, SAT, CAST_RINT)
#undef VREG_TRAIT

enum class GatherMaskMode : uint8_t { VERSION_V1, VERSION_V2 };
constexpr GatherMaskMode defaultGatherMaskMode = GatherMaskMode::VERSION_V1;

template <class T>
void TransDataTo5HDImpl(T* dstList[], T* srcList[], const TransDataTo5HDParams& params)
{
    uint64_t targets[16], sources[16];
    for (int i = 0; i < 16; ++i) {
        targets[i] = uint64_t(dstList[i]), sources[i] = uint64_t(srcList[i]);
    }
    TransDataTo5HD<T>(targets, sources, params);
}

struct MrgSort4Info : MrgSort4Fields {
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t lengths[], bool stops, uint16_t valid, uint16_t times)
        : MrgSort4Fields{{lengths[0], lengths[1], lengths[2], lengths[3]}, stops, valid, uint8_t(times)}
    {}
};

template <class T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const uint16_t lengths[], uint32_t taken[],
             uint16_t validBit, int32_t repeatTime)
{
    MrgSort(dst, lists, MrgSort4Info(lengths, isExhaustedSuspension, validBit, repeatTime));
    if constexpr (isExhaustedSuspension) {
        uint16_t first, second, third, fourth;
        GetMrgSortResult(first, second, third, fourth);
        taken[0] = first, taken[1] = second, taken[2] = third, taken[3] = fourth;
    }
}
}  // namespace AscendC
