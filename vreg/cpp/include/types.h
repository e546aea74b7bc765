// The element types that the vendor's compiler has built in.
using half = _Float16;
using bfloat16_t = __bf16;
using float16_t = half;
using float32_t = float;

namespace vreg {
struct Scope {
    Scope() { vreg_enter(0); }
    ~Scope() { vreg_leave(); }
};

// The type of whatever did not compile. Nothing converts to it.
struct Broken {
    Broken() {}
};

// The number by which vreg knows an element type.
template <class T>
constexpr int code = -1;

template <class To, class From>
constexpr To BitCast(const From& value)
{
    return __builtin_bit_cast(To, value);
}

template <int size>
using Bits = std::conditional_t<size == 1, uint8_t,
    std::conditional_t<size == 2, uint16_t, std::conditional_t<size == 4, uint32_t, uint64_t>>>;

// A type without its address space.
template <class T>
struct Anywhere {
    using type = T;
};
template <class T>
struct Anywhere<__ubuf__ T> {
    using type = T;
};

template <class T>
constexpr int CodeOf()
{
    using Plain = std::remove_cv_t<typename Anywhere<T>::type>;
    if constexpr (std::is_enum_v<Plain>) {
        return CodeOf<std::underlying_type_t<Plain>>();
    } else if constexpr (std::is_integral_v<Plain> && !std::is_same_v<Plain, bool>) {
        using Unsigned = Bits<sizeof(Plain)>;
        return code<std::conditional_t<std::is_signed_v<Plain>, std::make_signed_t<Unsigned>, Unsigned>>;
    } else {
        return code<Plain>;
    }
}

template <class T>
uint64_t ToWord(T value)
{
    return BitCast<Bits<sizeof(T)>>(value);
}

template <class T>
T FromWord(uint64_t word)
{
    return BitCast<T>(static_cast<Bits<sizeof(T)>>(word));
}

template <class Self>
struct SmallFloat {
    uint8_t bits;
    SmallFloat() = default;
    SmallFloat(float value) : bits(vreg_narrow(code<Self>, value)) {}
    explicit operator float() const { return vreg_widen(code<Self>, bits); }
};
}  // namespace vreg

#define VREG_SMALL_FLOAT(name)               \
    struct name : ::vreg::SmallFloat<name> { \
        using SmallFloat::SmallFloat;        \
    }
VREG_SMALL_FLOAT(fp8_e4m3fn_t);
VREG_SMALL_FLOAT(fp8_e5m2_t);
VREG_SMALL_FLOAT(fp8_e8m0_t);
VREG_SMALL_FLOAT(hifloat8_t);
VREG_SMALL_FLOAT(fp4x2_e2m1_t);
VREG_SMALL_FLOAT(fp4x2_e1m2_t);
struct int4x2_t {
    uint8_t bits;
};
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;

namespace AscendC {
struct int4b_t {
    uint8_t bits;
};
using ::fp4x2_e1m2_t, ::fp4x2_e2m1_t, ::fp8_e4m3fn_t, ::fp8_e5m2_t, ::fp8_e8m0_t;

template <class T>
struct Complex {
    using EleType = T;
    T real, imag;
    constexpr Complex(T real = 0, T imag = 0) : real(real), imag(imag) {}
    constexpr bool operator==(const Complex& other) const { return real == other.real && imag == other.imag; }
};
}  // namespace AscendC
using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
