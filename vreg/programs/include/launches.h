// The types that host code shares with kernels, and what `<<<...>>>` becomes.
#pragma once
#pragma GCC system_header
#include <type_traits>
#include <typeinfo>

namespace AscendC {
namespace Reg {}
namespace MicroAPI {}
namespace Simt {}
}  // namespace AscendC

struct dim3 {
    uint32_t x, y, z;
    constexpr dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
};

namespace vreg_program {
uint16_t Narrow(double value, int fractionBits);
float Widen(uint16_t bits, int fractionBits);

// Arithmetic is done in float, and rounded when it is stored.
template <class Self, int fractionBits>
struct Float16 {
    uint16_t bits;
    Float16() = default;
    template <class T, class = std::enable_if_t<std::is_convertible_v<T, double>>>
    Float16(T value) : bits(Narrow(value, fractionBits)) {}
    operator float() const { return Widen(bits, fractionBits); }
    Self& operator+=(float other) { return static_cast<Self&>(*this) = *this + other; }
    Self& operator-=(float other) { return static_cast<Self&>(*this) = *this - other; }
    Self& operator*=(float other) { return static_cast<Self&>(*this) = *this * other; }
    Self& operator/=(float other) { return static_cast<Self&>(*this) = *this / other; }
};

struct Shape {
    Place place;
    dim3 blocks, threads;
    uint64_t hasThreads, ubBytes;
    void* stream;
};

struct Site {
    Place place;
    Site(const char* file, int line) : place{file, line} {}

    template <class T>
    static uint64_t Bytes(T given)
    {
        if constexpr (std::is_null_pointer_v<T>) return 0;
        else return uint64_t(given);
    }
    template <class Size = int>
    Shape operator()(dim3 blocks, Size ub = 0, void* stream = nullptr) const { return {place, blocks, {}, 0, Bytes(ub), stream}; }
    Shape operator()(dim3 blocks, dim3 threads, uint64_t ub, void* stream) const { return {place, blocks, threads, 1, ub, stream}; }
};

struct Argument {
    const void* address;
    uint64_t size;
};
void Send(const Shape& shape, int unit, const char* name, const Argument* arguments, size_t count);

template <class... Parameters>
void Launch(const Shape& shape, int unit, const std::type_info& local, const Parameters&... values)
{
    const Argument arguments[] = {{&values, sizeof(values)}..., {}};
    Send(shape, unit, local.name(), arguments, sizeof...(values));
}
}  // namespace vreg_program

struct half : vreg_program::Float16<half, 10> { using Float16::Float16; };
struct bfloat16_t : vreg_program::Float16<bfloat16_t, 7> { using Float16::Float16; };
using float16_t = half;
using float32_t = float;
struct fp8_e4m3fn_t { uint8_t bits; };
struct fp8_e5m2_t { uint8_t bits; };
struct fp8_e8m0_t { uint8_t bits; };
struct hifloat8_t { uint8_t bits; };
struct fp4x2_e2m1_t { uint8_t bits; };
struct fp4x2_e1m2_t { uint8_t bits; };
struct int4x2_t { uint8_t bits; };
struct complex32 { half real, imag; };
struct complex64 { float real, imag; };
namespace AscendC {
struct int4b_t { uint8_t bits; };
}

#define VREG_SHORT_VECTORS(name, T)                    \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; }; \
    struct alignas(4 * sizeof(T)) name##4 { T x, y, z, w; };
VREG_SHORT_VECTORS(char, int8_t) VREG_SHORT_VECTORS(uchar, uint8_t) VREG_SHORT_VECTORS(short, int16_t)
VREG_SHORT_VECTORS(ushort, uint16_t) VREG_SHORT_VECTORS(int, int32_t) VREG_SHORT_VECTORS(uint, uint32_t)
VREG_SHORT_VECTORS(float, float)
struct alignas(4) half2 { half x, y; };
struct alignas(4) bfloat16x2_t { bfloat16_t x, y; };
