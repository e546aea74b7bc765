// Operands that hold or point to others.
namespace vreg {
// A plain pointer is the address of an option, or else it leads to GM.
template <class T, std::enable_if_t<std::is_same_v<T, typename Anywhere<T>::type> && !std::is_array_v<T>, int> = 0>
void Pass(T* const& pointer)
{
    if constexpr (CodeOf<T>() >= 0) {
        vreg_pointer(CodeOf<T>(), GM, uint64_t(pointer));
    } else {
        Pass(*pointer);
    }
}

template <class T, size_t... index>
void PassEach(const T* items, std::index_sequence<index...>)
{
    (Pass(items[index]), ...);
}

template <class T, size_t length>
void Pass(const T (&items)[length])
{
    vreg_begin();
    PassEach(items, std::make_index_sequence<length>());
    vreg_end(-1);
}

// An operand that may be an array which has decayed to a pointer.
template <size_t length, class T>
void PassItems(T operand)
{
    if constexpr (std::is_pointer_v<T>) {
        vreg_begin();
        PassEach(operand, std::make_index_sequence<length>());
        vreg_end(-1);
    } else {
        Pass(operand);
    }
}
}  // namespace vreg
