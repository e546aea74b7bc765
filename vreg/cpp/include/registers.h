// A register is storage that only gives it an address. vreg keeps its value.
namespace vreg {
template <int kind, int size>
struct alignas(size) Storage {
    Storage() = default;
    Storage(const Storage& other)
    {
        vreg_declare(kind, this);
        *this = other;
    }
    Storage& operator=(const Storage& other)
    {
        vreg_assign(kind, this, &other);
        return *this;
    }
    char bytes[size];
};

template <int kind, int size>
struct Register : Storage<kind, size> {
    Register() { vreg_declare(kind, this); }
};
}  // namespace vreg

namespace AscendC {
namespace Reg {
struct DefaultType {};
struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

template <class T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    using ActualT = T;
    using RegType = vreg::Storage<0, 256>;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;

    // No loop over the registers, so that each has an address that is known when compiling.
    RegTensor()
    {
        vreg_declare(0, reg);
        if constexpr (REG_NUM == 2) vreg_declare(0, reg + 1);
    }
    RegTensor(const RegTensor& other) : RegTensor() { *this = other; }
    // A cast between vector types keeps the bits.
    template <class Other, class = std::enable_if_t<!std::is_same_v<Other, T> && REG_NUM == 1>>
    explicit RegTensor(const RegTensor<Other>& other) : RegTensor() { reg[0] = other.reg[0]; }
    RegTensor& operator=(const RegTensor& other)
    {
        reg[0] = other.reg[0];
        if constexpr (REG_NUM == 2) reg[1] = other.reg[1];
        return *this;
    }
    RegType reg[REG_NUM];
};

struct MaskReg;
struct UnalignReg;
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

template <class Element>
struct TypeGet {
    using T = RegTensor<Element>;
};
}  // namespace Reg
namespace MicroAPI = Reg;
}  // namespace AscendC

using vector_bool = AscendC::Reg::MaskReg;
using vector_f16 = AscendC::Reg::RegTensor<half>;
using vector_bf16 = AscendC::Reg::RegTensor<bfloat16_t>;
using vector_f32 = AscendC::Reg::RegTensor<float>;
using vector_s8 = AscendC::Reg::RegTensor<int8_t>;
using vector_s16 = AscendC::Reg::RegTensor<int16_t>;
using vector_s32 = AscendC::Reg::RegTensor<int32_t>;
using vector_s64 = AscendC::Reg::RegTensor<int64_t>;
using vector_u8 = AscendC::Reg::RegTensor<uint8_t>;
using vector_u16 = AscendC::Reg::RegTensor<uint16_t>;
using vector_u32 = AscendC::Reg::RegTensor<uint32_t>;
using vector_u64 = AscendC::Reg::RegTensor<uint64_t>;

namespace vreg {
template <class T>
constexpr bool isVector = false;
template <class T, const AscendC::Reg::RegTrait& trait>
constexpr bool isVector<AscendC::Reg::RegTensor<T, trait>> = true;
template <class T>
constexpr bool isVector<const T> = isVector<T>;

// Whether a template argument that names a register's element type is absent, or right.
template <class Named, class Vector>
constexpr bool agrees =
    std::is_same_v<Named, AscendC::Reg::DefaultType> || CodeOf<Named>() == CodeOf<typename Vector::ActualT>();

template <class Options>
inline constexpr Options usual{};

template <class T>
constexpr int Element()
{
    static_assert(CodeOf<T>() >= 0, "this is not one of the chip's element types");
    return CodeOf<T>();
}
}  // namespace vreg
