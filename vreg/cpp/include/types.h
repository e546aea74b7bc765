// The keywords and element types that the vendor's compiler has built in.
#include <float.h>
#include <stddef.h>
#include <stdint.h>

#include <initializer_list>
#include <limits>
#include <type_traits>

#define __NPU_ARCH__ 3510
#define __CCE_AICORE__ 310
#define __DAV_C310__
#define __DAV_C310_VEC__
#define __DAV_VEC__
#define ASC_DEVKIT_MAJOR 9
#define ASC_DEVKIT_MINOR 1

#define __aicore__
#define __host__
#define __host_aicore__
#define __global__
#define __vector__
#define __cube__
#define __simt_vf__
#define __simt_callee__
#define __simd_callee__
#define __no_simd_vf_fusion__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define LAUNCH_BOUND(...)
#define __ubuf__
#define __local_mem__
#define __gm__ __attribute__((address_space(1)))
#define __cbuf__ __attribute__((address_space(2)))
#define GM_ADDR __gm__ uint8_t*
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)
#define ASCENDC_ASSERT(...)
#define ascendc_assert(condition, ...) ((condition) ? void() : __builtin_trap())
#undef assert
#define assert ascendc_assert
#define KERNEL_LOG(...)
#define likely(x) (x)
#define unlikely(x) (x)

// The section marks the function in the IR, where its body is put between the same two calls.
#define __simd_vf__ __attribute__((section("vreg,vf")))
#define __VEC_SCOPE__ if (::vreg::Scope vreg_scope; true)

// These have no definitions: vreg.cpp.replay gives each call its meaning.
extern "C" {
void vreg_enter(int isFunction);
void vreg_leave();
[[noreturn]] void vreg_broken(int error);
uint64_t vreg_argument(int parameter, int type, int isPointer);
void* vreg_this();
void vreg_declare(int kind, void* target);
void vreg_assign(int kind, void* target, const void* source);
// An instruction is its operands and options, then vreg_issue, then its results.
void vreg_register(int kind, const void* source, int type, int count);
void vreg_pointer(int type, const void* address);
void vreg_scalar(int type, uint64_t bits);
void vreg_type(int type);
void vreg_option(int kind, ...);
void vreg_issue(int form);
void vreg_take_register(int kind, void* target);
void* vreg_take_pointer();
uint64_t vreg_take_integer();
// A call round vector code: `name` is its place in vreg.cpp.calls.SCALAR_CALLS.
int64_t vreg_scalar_call(int name, int option, int other, int64_t value, int64_t second = 0);
float vreg_widen(int type, uint8_t bits);
uint8_t vreg_narrow(int type, float value);
}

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

template <class T>
constexpr int CodeOf()
{
    using Plain = std::remove_cv_t<T>;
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
