// The vendor's constants, traits and constexpr helpers.
#pragma once

template <class A, class B>
constexpr auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B>
constexpr auto max(A a, B b) { return a > b ? a : b; }

constexpr int32_t g_coreType = 2;

// The vendor's headers leave these at file scope, and kernels use them.
namespace {
constexpr uint32_t TWO = 2, THREE = 3, FOUR = 4, FIVE = 5, SIX = 6, SEVEN = 7, EIGHT = 8, NINE = 9;
constexpr uint32_t TWELVE = 12, SIXTEEN = 16, THIRTY_TWO = 32, FORTYEIGHT = 48;
}  // namespace

namespace AscendC {
constexpr int32_t MIX = 0, AIC = 1, AIV = g_coreType;
constexpr uint32_t VECTOR_REG_WIDTH = 256, VECTOR_REG_WIDTH_2XVL = 512, ONE_BLOCK_SIZE = 32;
constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256, ONE_BYTE_BIT_SIZE = 8, BLOCK_CUBE = 16, CUBE_MAX_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_C0_SIZE = 32, DEFAULT_BLOCK_SIZE = 256, DEFAULT_BLK_STRIDE = 1;
constexpr int32_t MAX_REPEAT_TIMES = 255, B16_DATA_NUM_PER_REPEAT = 128, B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint8_t B8_BYTE_SIZE = 1, B16_BYTE_SIZE = 2, B32_BYTE_SIZE = 4, B64_BYTE_SIZE = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16, B32_DATA_NUM_PER_BLOCK = 8, DEFAULT_REPEAT_STRIDE = 8;
constexpr uint32_t B64_DATA_NUM_PER_REPEAT = 32, ONE_BLK_HALF_NUM = 16, ONE_BLK_FLOAT_NUM = 8;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128, ONE_REPEAT_FLOAT_SIZE = 64, TOTAL_UB_SIZE = 248 * 1024;
constexpr uint32_t F32_INF = 0x7F800000, F32_NEG_INF = 0xFF800000, F32_NAN = 0x7FC00000;

constexpr uint32_t GetVecLen() { return VECTOR_REG_WIDTH; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t DivCeil(uint32_t n, uint32_t unit) { return (n + (unit - 1)) / unit; }
constexpr uint32_t Ceil(uint32_t n, uint32_t unit) { return DivCeil(n, unit); }
constexpr uint32_t ConstCeil(uint32_t n, uint32_t unit) { return DivCeil(n, unit); }
constexpr uint32_t AlignUp(uint32_t n, uint32_t unit) { return unit * DivCeil(n, unit); }
constexpr int32_t CeilDivision(int32_t n, int32_t unit) { return unit ? (n + (unit - 1)) / unit : 0; }

template <class A, class B>
struct IsSameType : std::is_same<A, B> {};
template <bool condition, class Yes, class No>
struct Conditional : std::conditional<condition, Yes, No> {};
using TrueType = std::true_type;
using FalseType = std::false_type;

template <class T, class... Listed>
constexpr bool SupportType() { return (std::is_same_v<T, Listed> || ...); }
template <class T, int... sizes>
constexpr bool SupportBytes() { return ((sizeof(T) == sizes) || ...); }

template <class T>
constexpr float ToFloat(const T& value) { return static_cast<float>(value); }
inline bfloat16_t ToBfloat16(float value) { return static_cast<bfloat16_t>(value); }
template <class From, class To = uint64_t>
constexpr To GetScalarBitcodeValue(From value)
{
    return vreg::BitCast<To>(static_cast<vreg::Bits<sizeof(To)>>(vreg::BitCast<vreg::Bits<sizeof(From)>>(value)));
}

template <class T>
struct NumericLimits {
    static constexpr bool whole = std::is_integral_v<T>;
    static constexpr int fraction = std::is_same_v<T, half> ? 10 : sizeof(T) == 2 ? 7 : 23;
    static constexpr uint64_t sign = 1ull << (8 * sizeof(T) - 1), one = 1ull << fraction, infinity = sign - one;
    static constexpr T Of(uint64_t bits) { return GetScalarBitcodeValue<uint64_t, T>(bits); }
    static constexpr T Max() { return whole ? std::numeric_limits<T>::max() : Of(infinity - 1); }
    static constexpr T Min() { return whole ? std::numeric_limits<T>::min() : Of(one); }
    static constexpr T Lowest() { return whole ? Min() : Of(sign | (infinity - 1)); }
    static constexpr T Infinity() { return Of(infinity); }
    static constexpr T NegativeInfinity() { return Of(sign | infinity); }
    static constexpr T QuietNaN() { return Of(infinity | one >> 1); }
    static constexpr T SignalingNaN() { return Of(infinity | one >> 2); }
    static constexpr T DeNormMin() { return Of(1); }
#define VREG_FILL(Name) static void Name(const LocalTensor<T>& dst, uint32_t count) { Duplicate(dst, Name(), count); }
    VREG_FILL(Max) VREG_FILL(Min) VREG_FILL(Lowest) VREG_FILL(Infinity) VREG_FILL(NegativeInfinity)
    VREG_FILL(QuietNaN) VREG_FILL(SignalingNaN) VREG_FILL(DeNormMin)
#undef VREG_FILL
};

namespace Std {
using namespace std;
template <class T>
using remove_cvref_t = std::remove_cv_t<std::remove_reference_t<T>>;
template <class A, class B>
using IsSame = std::is_same<A, B>;
template <class T>
struct is_tuple : std::false_type {};
template <class... Items>
struct is_tuple<std::tuple<Items...>> : std::true_type {};
template <class T>
constexpr bool is_tuple_v = is_tuple<T>::value;
template <class T, class... Listed>
constexpr bool is_one_of_v = SupportType<T, Listed...>();
template <class A, class B>
constexpr auto max(A a, B b) { return a > b ? a : b; }
template <class A, class B>
constexpr auto min(A a, B b) { return a < b ? a : b; }
template <class A, class B>
constexpr auto ceil_division(A n, B unit) { return (n + unit - 1) / unit; }
template <class A, class B>
constexpr auto ceil_align(A n, B unit) { return unit * ceil_division(n, unit); }
template <class... Any>
constexpr bool always_false_v = false;
template <size_t value>
using Int = std::integral_constant<size_t, value>;
}  // namespace Std

// vreg has no arithmetic on shapes.
template <class... Extents>
using Shape = std::tuple<Extents...>;

template <auto function, class... Arguments>
void VF_CALL(Arguments... arguments)
{
    __VEC_SCOPE__ { function(arguments...); }
}
}  // namespace AscendC

template <auto function, class... Arguments>
void asc_vf_call(Arguments&&... arguments)
{
    AscendC::VF_CALL<function>(arguments...);
}

namespace vreg {
// `Widening{} = x` is x, as a float if it is a 16-bit float. See source/repair.py.
struct Widening {
    template <class T>
    constexpr std::conditional_t<std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>, float, T> operator=(T x) const
    {
        return x;
    }
};

// In SIMT code a plain pointer may lead to the UB. See source/repair.py.
template <class T>
T* Plain(__ubuf__ T* pointer) { return (T*)pointer; }
}  // namespace vreg
