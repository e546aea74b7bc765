// The raw builtins of the vendor's compiler that operators call, as the interface spells them.
#pragma once

template <AscendC::Reg::MaskPattern>
struct vreg_pattern {};
#define VREG_MASK_PATTERN(name) constexpr vreg_pattern<AscendC::Reg::MaskPattern::name> PAT_##name;
VREG_MASK_PATTERN(ALL) VREG_MASK_PATTERN(ALLF) VREG_MASK_PATTERN(H) VREG_MASK_PATTERN(Q) VREG_MASK_PATTERN(M3)
VREG_MASK_PATTERN(M4) VREG_MASK_PATTERN(VL1) VREG_MASK_PATTERN(VL2) VREG_MASK_PATTERN(VL3) VREG_MASK_PATTERN(VL4)
VREG_MASK_PATTERN(VL8) VREG_MASK_PATTERN(VL16) VREG_MASK_PATTERN(VL32) VREG_MASK_PATTERN(VL64) VREG_MASK_PATTERN(VL128)
enum vreg_update { POST_UPDATE };
enum vreg_barrier { VST_VLD, VLD_VST, VST_VST, VV_ALL };
enum vreg_merging { MODE_ZEROING, MODE_MERGING };

#define VREG_MASK_BUILTINS(bits)                                                                         \
    template <auto pattern>                                                                              \
    vector_bool pset_b##bits(vreg_pattern<pattern>)                                                      \
    {                                                                                                    \
        return AscendC::Reg::CreateMask<uint##bits##_t, pattern>();                                      \
    }                                                                                                    \
    inline vector_bool plt_b##bits(uint32_t& count, vreg_update)                                         \
    {                                                                                                    \
        return AscendC::Reg::UpdateMask<uint##bits##_t>(count);                                          \
    }
VREG_MASK_BUILTINS(8)
VREG_MASK_BUILTINS(16)
VREG_MASK_BUILTINS(32)

namespace vreg {
template <vreg_barrier kind>
void Barrier()
{
    using AscendC::Reg::MemType;
    constexpr MemType before = kind == VV_ALL ? MemType::VEC_ALL : kind == VLD_VST ? MemType::VEC_LOAD : MemType::VEC_STORE;
    constexpr MemType after = kind == VV_ALL ? MemType::VEC_ALL : kind == VST_VLD ? MemType::VEC_LOAD : MemType::VEC_STORE;
    AscendC::Reg::LocalMemBar<before, after>();
}

template <vreg_merging mode, class T, class S>
void Fill(AscendC::Reg::RegTensor<T>& target, S value, vector_bool& mask)
{
    using AscendC::Reg::MaskMergeMode;
    AscendC::Reg::Duplicate<T, mode == MODE_MERGING ? MaskMergeMode::MERGING : MaskMergeMode::ZEROING>(target, T(value), mask);
}
}  // namespace vreg
#define mem_bar(kind) ::vreg::Barrier<kind>()
#define vdup(target, value, mask, mode) ::vreg::Fill<mode>(target, value, mask)

inline int64_t get_block_idx() { return AscendC::GetBlockIdx(); }
inline int64_t get_block_num() { return AscendC::GetBlockNum(); }
constexpr uint64_t sbitset0(uint64_t value, int bit) { return value & ~(1ull << bit); }
constexpr uint64_t sbitset1(uint64_t value, int bit) { return value | 1ull << bit; }
constexpr int64_t bcnt1(uint64_t value) { return __builtin_popcountll(value); }
constexpr int64_t bcnt0(uint64_t value) { return bcnt1(~value); }
constexpr int64_t clz(uint64_t value) { return value ? __builtin_clzll(value) : 64; }

namespace AscendC {
struct AscendCUtils {
    static void SetOverflow(uint64_t keepsInfinity) { SetCtrlSpr<48, 48>(keepsInfinity == 1); }
    static constexpr int32_t GetBitSize(int32_t bytes) { return 8 * bytes; }
    static constexpr int32_t GetC0Size() { return 32; }
    static constexpr int32_t GetC0Count(int32_t itemBytes) { return 32 / itemBytes; }
    template <class T, bool isSetMask = true>
    static void SetMask(uint64_t high, uint64_t low)
    {
        if constexpr (isSetMask) SetVectorMask<T, MaskMode::NORMAL>(high, low);
    }
    template <class T, bool isSetMask = true>
    static void SetMask(int32_t count)
    {
        if constexpr (isSetMask) SetVectorMask<T, MaskMode::NORMAL>(count);
    }
};
}  // namespace AscendC

namespace vreg {
// A value that the core works out whenever it is read.
template <int64_t (*read)()>
struct Special {
    operator int64_t() const { return read(); }
};
}  // namespace vreg
constexpr vreg::Special<get_block_idx> block_idx;
constexpr vreg::Special<get_block_num> block_num;
