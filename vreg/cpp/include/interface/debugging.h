// printf and assert hand over their values one by one. The dumps are in the table of calls.
#pragma once

namespace vreg {
template <class T>
void Show(const T& value)
{
    using Pointee = std::remove_cv_t<typename Anywhere<std::remove_pointer_t<std::decay_t<T>>>::type>;
    if constexpr (std::is_pointer_v<std::decay_t<T>> || std::is_null_pointer_v<T>) {
        vreg_show_pointer(std::is_same_v<Pointee, char>, uint64_t(value));
    } else if constexpr (CodeOf<T>() >= 0) {
        vreg_show(CodeOf<T>(), ToWord<std::remove_cv_t<typename Anywhere<T>::type>>(value));
    } else if constexpr (std::is_convertible_v<T, int64_t>) {
        Show(int64_t(value));
    } else {
        Show("(no value)");
    }
}

// Each value is read before the first is handed over, since a read may branch.
template <bool isAssertion, class... Values>
void Say(Values... values)
{
    (Show(values), ...);
    vreg_say(isAssertion);
}

template <class... Values>
[[noreturn]] void Fail(Values... values)
{
    Say<true>(values...);
    __builtin_unreachable();
}
}  // namespace vreg

// As <cstdio> declares it. A call that has values takes the template.
extern "C" inline int printf(const char* format, ...) { return vreg::Say<false>(format), 0; }
template <class First, class... Rest>
int printf(const char* format, First first, Rest... rest) { return vreg::Say<false>(format, first, rest...), 0; }
template <class... Values>
int printf(__ubuf__ const char* format, Values... values) { return vreg::Say<false>(format, values...), 0; }
template <class... Values>
void PRINTF(Values... values) { vreg::Say<false>(values...); }
inline void __trap() { AscendC::Trap(); }
using AscendC::asc_dump, AscendC::asc_dump_gm, AscendC::asc_dump_reg, AscendC::asc_dump_ubuf;

namespace AscendC {
using ::printf, ::PRINTF;
namespace Simt {
using ::printf, ::PRINTF;
}

template <class Tensor, class Shape>
void DumpTensor(const Tensor& tensor, int64_t desc, int64_t dumpSize, const Shape& info)
{
    vreg::calls::DumpInRows(tensor, desc, dumpSize, info.shapeDim, info.shape);
}
}  // namespace AscendC
