// What the code behind scratch_sizes.h shares.
#pragma once

namespace vreg_host::library {
constexpr uint32_t BLOCK = 32, REGISTER = 256, LANES = 64, SIDE = 16;

// The transpose types that the tiling functions tell apart.
enum Transposing : uint32_t {
    TO_ND_0213 = 1, TO_NZ_0213, SPLIT_TO_NZ, SPLIT_TO_ND, JOIN_TO_ND, JOIN_TO_NZ, ONLY, AXES_021 = 13, AXES_210 = 15
};

inline uint32_t RoundUp(uint32_t n, uint32_t unit) { return (n + unit - 1) / unit * unit; }
inline uint32_t PowerAtMost(uint32_t n) { return n ? 1u << (31 - __builtin_clz(n)) : 1; }
inline uint32_t Count(const ge::Shape& shape) { return shape.GetShapeSize(); }
inline uint32_t Last(const ge::Shape& shape) { return shape.GetDim(shape.GetDimNum() - 1); }
inline uint32_t Rows(const ge::Shape& shape) { return Last(shape) ? Count(shape) / Last(shape) : 0; }

// The floats of scratch that SoftmaxGrad asks for with each row.
inline uint32_t GradientRow(uint32_t length, uint32_t width, bool front)
{
    return LANES + (width == 2 ? 32 + 3 * length : (front ? 8 : 16) + length);
}
}  // namespace vreg_host::library
