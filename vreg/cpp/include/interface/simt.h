// SIMT functions: their launch, the built-in variables, and the names that only rename a call of the table.
#pragma once

using namespace vreg::simt;
extern "C" void vreg_reachable(uint64_t word);

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
    // A braced list takes any integers.
    template <class X, class Y = int, class Z = int, class = std::enable_if_t<std::is_integral_v<X>>>
    constexpr dim3(X x, Y y = 1, Z z = 1) : x(x), y(y), z(z) {}
};
namespace cce {
using ::dim3;
}

#define VREG_AXES(name, call)                                                   \
    inline constexpr struct {                                                   \
        static uint32_t X() { return AscendC::Simt::call<0>(); }                \
        static uint32_t Y() { return AscendC::Simt::call<1>(); }                \
        static uint32_t Z() { return AscendC::Simt::call<2>(); }                \
        __declspec(property(get = X)) uint32_t x;                               \
        __declspec(property(get = Y)) uint32_t y;                               \
        __declspec(property(get = Z)) uint32_t z;                               \
        operator dim3() const { return dim3(X(), Y(), Z()); }                   \
    } name{}
namespace vreg::simt {
VREG_AXES(threadIdx, GetThreadIdx);
VREG_AXES(blockDim, GetThreadNum);
VREG_AXES(blockIdx, GetBlockIdx);
VREG_AXES(gridDim, GetBlockNum);
constexpr int32_t warpSize = 32;
}  // namespace vreg::simt

namespace vreg {
// All threads read one copy of a struct.
template <class T>
using Shared = std::conditional_t<std::is_class_v<T>, T&, T>;

// vreg.cpp.lower.threads runs this once for each thread.
template <auto function, class... Arguments>
[[gnu::section("vreg,simt")]] void Block(uint32_t, uint32_t, uint32_t, Shared<Arguments>... arguments)
{
    function(arguments...);
}

template <class T>
void RequireReachable(const T& argument)
{
    if constexpr (std::is_pointer_v<T>) {
        vreg_reachable(uint64_t(argument));
    }
}

template <auto function, class... Parameters, class... Arguments>
void Launch(void (*)(Parameters...), dim3 threads, Arguments&&... arguments)
{
    [&](std::decay_t<Parameters>... passed) {
        (RequireReachable(passed), ...);
        Block<function, std::decay_t<Parameters>...>(threads.x, threads.y, threads.z, passed...);
    }(arguments...);
}
}  // namespace vreg

template <auto function, class... Arguments>
void asc_vf_call(dim3 threads, Arguments&&... arguments)
{
    vreg::Launch<function>(function, threads, arguments...);
}

namespace AscendC::Simt {
using Dim3 = ::dim3;
enum class SatMode { NO_SAT, SAT };

template <auto function, class... Arguments>
void VF_CALL(Dim3 threads, Arguments&&... arguments)
{
    vreg::Launch<function>(function, threads, arguments...);
}

template <class T>
void Sincos(T x, T& sine, T& cosine) { sine = Sin(x), cosine = Cos(x); }
}  // namespace AscendC::Simt

// Short vectors. They are the compiler's own, so a kernel may declare the same name for the same type.
// Three elements take the room of four.
#define VREG_SHORT_VECTORS(name, T)                                                       \
    typedef T name##2 __attribute__((ext_vector_type(2)));                                \
    struct alignas(4 * sizeof(T)) name##3 { T x, y, z; };                                 \
    typedef T name##4 __attribute__((ext_vector_type(4)));                                \
    constexpr name##2 make_##name##2(T x, T y) { return name##2{x, y}; }                  \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                 \
    constexpr name##4 make_##name##4(T x, T y, T z, T w) { return name##4{x, y, z, w}; }

// A conversion for each rounding mode, such as __float2int_rn.
#define VREG_ROUNDED(name, To, From)                                                                        \
    inline To name##_rn(From x) { return AscendC::Simt::Cast<To, From, AscendC::RoundMode::CAST_RINT>(x); }  \
    inline To name##_rz(From x) { return AscendC::Simt::Cast<To, From, AscendC::RoundMode::CAST_TRUNC>(x); } \
    inline To name##_rd(From x) { return AscendC::Simt::Cast<To, From, AscendC::RoundMode::CAST_FLOOR>(x); } \
    inline To name##_ru(From x) { return AscendC::Simt::Cast<To, From, AscendC::RoundMode::CAST_CEIL>(x); }  \
    inline To name##_rna(From x) { return AscendC::Simt::Cast<To, From, AscendC::RoundMode::CAST_ROUND>(x); }
// Their forms that saturate, which they do only while CTRL[60] is 0.
#define VREG_SATURATING(name, To, From)                                       \
    inline To name##_rn_sat(From x) { return name##_rn(Saturated<To>(x)); }   \
    inline To name##_rz_sat(From x) { return name##_rz(Saturated<To>(x)); }   \
    inline To name##_rd_sat(From x) { return name##_rd(Saturated<To>(x)); }   \
    inline To name##_ru_sat(From x) { return name##_ru(Saturated<To>(x)); }   \
    inline To name##_rna_sat(From x) { return name##_rna(Saturated<To>(x)); }
#define VREG_WITH_INTEGERS(name, T)           \
    VREG_ROUNDED(__##name##2int, int32_t, T)   \
    VREG_ROUNDED(__##name##2uint, uint32_t, T) \
    VREG_ROUNDED(__##name##2ll, int64_t, T)    \
    VREG_ROUNDED(__##name##2ull, uint64_t, T)  \
    VREG_ROUNDED(__int2##name, T, int32_t)     \
    VREG_ROUNDED(__uint2##name, T, uint32_t)   \
    VREG_ROUNDED(__ll2##name, T, int64_t)      \
    VREG_ROUNDED(__ull2##name, T, uint64_t)
#define VREG_ON_BOTH(Pair, name, sign)                                                \
    inline Pair operator sign(Pair a, Pair b) { return {a.x sign b.x, a.y sign b.y}; } \
    inline Pair name##x2(Pair a, Pair b) { return a sign b; }                          \
    inline decltype(Pair::x) name(decltype(Pair::x) a, decltype(Pair::x) b) { return a sign b; }
#define VREG_SIXTEEN_BITS(name, T, Pair)                                         \
    struct alignas(4) Pair { T x, y; };                                          \
    constexpr Pair make_##name##2(T x, T y) { return {x, y}; }                   \
    inline float __##name##2float(T x) { return x; }                             \
    inline T __float2##name(float x) { return T(x); }                            \
    inline float2 __##name##22float2(Pair x) { return {x.x, x.y}; }              \
    inline Pair __float22##name##2_rn(float2 x) { return {T(x.x), T(x.y)}; }     \
    inline Pair __floats2##name##2_rn(float x, float y) { return {T(x), T(y)}; } \
    inline Pair __halves2##name##2(T x, T y) { return {x, y}; }                  \
    inline T __low2##name(Pair x) { return x.x; }                                \
    inline T __high2##name(Pair x) { return x.y; }                               \
    inline float __low2float(Pair x) { return x.x; }                             \
    inline float __high2float(Pair x) { return x.y; }                            \
    constexpr T __ushort_as_##name(uint16_t x) { return vreg::BitCast<T>(x); }   \
    constexpr uint16_t __##name##_as_ushort(T x) { return vreg::BitCast<uint16_t>(x); } \
    inline T __hneg(T x) { return -x; }                                          \
    inline T hrcp(T x) { return T(1.0f / float(x)); }                            \
    inline bool __heq(T a, T b) { return a == b; }                               \
    inline bool __hne(T a, T b) { return a < b || a > b; }                       \
    inline bool __hlt(T a, T b) { return a < b; }                                \
    inline bool __hle(T a, T b) { return a <= b; }                               \
    inline bool __hgt(T a, T b) { return a > b; }                                \
    inline bool __hge(T a, T b) { return a >= b; }                               \
    inline Pair __hfmax2(Pair a, Pair b, Pair c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
    VREG_ON_BOTH(Pair, __hadd, +)                                                \
    VREG_ON_BOTH(Pair, __hsub, -)                                                \
    VREG_ON_BOTH(Pair, __hmul, *)                                                \
    VREG_ON_BOTH(Pair, __hdiv, /)                                                \
    VREG_ROUNDED(__float2##name, T, float)                                       \
    VREG_SATURATING(__float2##name, T, float)                                    \
    VREG_WITH_INTEGERS(name, T)

namespace vreg::simt {
template <class To, class From>
From Saturated(From x)
{
    if (AscendC::GetCtrlSpr<60, 60>()) return x;
    const float most = AscendC::NumericLimits<To>::Max(), wide = x;
    return wide != wide ? From(0) : wide > most ? From(most) : wide < -most ? From(-most) : x;
}

VREG_SHORT_VECTORS(char, int8_t)
VREG_SHORT_VECTORS(uchar, uint8_t)
VREG_SHORT_VECTORS(short, int16_t)
VREG_SHORT_VECTORS(ushort, uint16_t)
VREG_SHORT_VECTORS(int, int32_t)
VREG_SHORT_VECTORS(uint, uint32_t)
VREG_SHORT_VECTORS(long, int64_t)
VREG_SHORT_VECTORS(ulong, uint64_t)
VREG_SHORT_VECTORS(longlong, long long)
VREG_SHORT_VECTORS(ulonglong, unsigned long long)
VREG_SHORT_VECTORS(float, float)
VREG_WITH_INTEGERS(float, float)
VREG_SIXTEEN_BITS(half, half, half2)
VREG_SIXTEEN_BITS(bfloat16, bfloat16_t, bfloat16x2_t)
VREG_ROUNDED(__bfloat162half, half, bfloat16_t)
VREG_ROUNDED(__half2bfloat16, bfloat16_t, half)
VREG_SATURATING(__int2half, half, int32_t)

constexpr float __int_as_float(int32_t x) { return BitCast<float>(x); }
constexpr float __uint_as_float(uint32_t x) { return BitCast<float>(x); }
constexpr int32_t __float_as_int(float x) { return BitCast<int32_t>(x); }
constexpr uint32_t __float_as_uint(float x) { return BitCast<uint32_t>(x); }
inline int32_t __mulhi(int32_t x, int32_t y) { return AscendC::Simt::MulHi(x, y); }
inline uint32_t __umulhi(uint32_t x, uint32_t y) { return AscendC::Simt::MulHi(x, y); }
inline int64_t __mul64hi(int64_t x, int64_t y) { return AscendC::Simt::MulHi(x, y); }
inline uint64_t __umul64hi(uint64_t x, uint64_t y) { return AscendC::Simt::MulHi(x, y); }
constexpr long long __mul_i32toi64(int32_t x, int32_t y) { return static_cast<long long>(x) * y; }
constexpr unsigned long long __mul_i32toi64(uint32_t x, uint32_t y) { return static_cast<unsigned long long>(x) * y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
template <class = void>
int64_t llabs(int64_t x) { return AscendC::Simt::Abs(x); }
template <class T>
bool signbit(T x) { return ToWord(x) >> (8 * sizeof(T) - 1); }
template <class = void>  // closer than the C++ library's template
bool signbit(float x) { return ToWord(x) >> 31; }

// vreg does not model the threads' data cache, so these are plain accesses, or nothing.
template <class T>
T asc_ldca(T* address) { return *address; }
template <class T>
void asc_stcg(T* address, Exactly<T> value) { *address = value; }
template <class T>
void asc_stwt(T* address, Exactly<T> value) { *address = value; }
inline void asc_dcci_single(const volatile void*) {}
inline void asc_dcci_entire(const volatile void*) {}
inline void __builtin_cce_dcci(const volatile void*, int, int = 0) {}
inline void asc_nop() {}

}  // namespace vreg::simt

#define ASCRT_INF_FP16 __ushort_as_half(0x7C00)
#define ASCRT_NAN_FP16 __ushort_as_half(0x7FFF)
#define ASCRT_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define ASCRT_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define ASCRT_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
#define ASCRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)

// The C library declares these, so they cannot be templates.
#include <time.h>
extern "C" inline void sincosf(float x, float* sine, float* cosine) noexcept { AscendC::Simt::Sincos(x, *sine, *cosine); }
extern "C" inline long lrintf(float x) noexcept { return __float2ll_rn(x); }
extern "C" inline long lroundf(float x) noexcept { return __float2ll_rna(x); }
extern "C" inline clock_t clock() noexcept { return vreg::calls::Clock(); }

inline int32_t lanemask_eq() { return 1u << laneid(); }
inline int32_t lanemask_lt() { return (1u << laneid()) - 1; }
inline int32_t lanemask_le() { return lanemask_lt() | lanemask_eq(); }
inline int32_t lanemask_gt() { return ~lanemask_le(); }
inline int32_t lanemask_ge() { return ~lanemask_lt(); }
