// Helpers that operators take from headers which are installed with the toolkit, and so are seldom on
// disk. Each gives way to a definition of the same name in the user's code.
#line 1 "<vreg>"
namespace platform {
constexpr uint32_t GetVRegSize() { return 256; }
constexpr uint32_t GetUbBlockSize() { return 32; }
}

namespace ops {
template <class A, class B> struct IsSame : std::is_same<A, B> {};
template <class T> constexpr T Ceil(T n, T unit) { return (n + unit - 1) / unit; }
template <class T> constexpr T CeilAlign(T n, T unit) { return unit * ((n + unit - 1) / unit); }
template <class T> constexpr T CeilDiv(T n, T unit) { return unit ? (n + unit - 1) / unit : n; }
template <class T> constexpr T FloorDiv(T n, T unit) { return unit ? n / unit : n; }
template <class T> constexpr T Aligned(T n, T unit) { return unit ? unit * ((n + unit - 1) / unit) : n; }
}

namespace Ops::Base {
constexpr uint32_t GetVRegSize() { return 256; }
constexpr uint32_t GetUbBlockSize() { return 32; }
template <class T> constexpr T CeilDiv(T n, T unit) { return (n + unit - 1) / unit; }
template <class T> constexpr T FloorDiv(T n, T unit) { return n / unit; }
template <class T> constexpr T CeilAlign(T n, T unit) { return unit * ((n + unit - 1) / unit); }
template <class T> constexpr T FloorAlign(T n, T unit) { return n - n % unit; }
}
