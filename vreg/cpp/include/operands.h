// How a call hands its operands to vreg, and takes its results. Options and structs are generated.
namespace AscendC {
template <class T>
class LocalTensor;
template <class T>
class GlobalTensor;
}  // namespace AscendC
namespace vreg::calls {
using namespace AscendC;
}

namespace vreg {
// A parameter of this type does not take part in deducing T.
template <class T>
using Exactly = typename std::enable_if<true, T>::type;

enum Space { UB, GM };

template <class T, std::enable_if_t<(CodeOf<T>() >= 0) && !std::is_enum_v<T>, int> = 0>
void Pass(T value) { vreg_scalar(CodeOf<T>(), ToWord(value)); }
template <class T>
void Pass(__ubuf__ T* pointer) { vreg_pointer(Element<T>(), UB, uint64_t(pointer)); }
template <class T>
void Pass(const AscendC::LocalTensor<T>& tensor) { vreg_pointer(Element<T>(), UB, tensor.word); }
template <class T>
void Pass(const AscendC::GlobalTensor<T>& tensor) { vreg_pointer(Element<T>(), GM, tensor.word); }
template <class T, const AscendC::Reg::RegTrait& trait>
void Pass(const AscendC::Reg::RegTensor<T, trait>& vector)
{
    static_assert(trait.REG_NUM == 1 || sizeof(T) == 8 || std::is_same_v<T, complex32>,
        "instructions take RegTraitNumTwo only for 64-bit types and complex32; pass reg[0] and reg[1]");
    vreg_register(0, &vector, Element<T>(), trait.REG_NUM);
}
template <int kind, int size>
void Pass(const Register<kind, size>& other) { vreg_register(kind, &other, 0, 1); }
inline void Pass(std::nullptr_t) { vreg_nothing(); }

// Each option specialises this. An overload of Pass for each would slow clang down at every call of Pass.
template <class T>
struct Option {};
template <class T, class = decltype(&Option<T>::Hand)>
void Pass(const T& option) { Option<T>::Hand(option); }

template <class T>
void PassCount(T value) { vreg_count(Element<T>(), ToWord(value)); }

// Defined in containers.h, where every other Pass is known.
template <class T, size_t length>
void Pass(const T (&items)[length]);

template <class T>
void Expect(const T&) { vreg_expect(std::is_pointer_v<T> ? -1 : CodeOf<T>()); }

template <class T, std::enable_if_t<(CodeOf<T>() >= 0), int> = 0>
void Take(T& value) { value = FromWord<T>(vreg_take()); }
template <class T>
void Take(T*& pointer) { pointer = (T*)vreg_take(); }
template <class T>
void Take(AscendC::LocalTensor<T>& tensor) { tensor.word = vreg_take(); }
template <class T>
void Take(AscendC::GlobalTensor<T>& tensor) { tensor.word = vreg_take(); }
template <int kind, int size>
void Take(Register<kind, size>& made) { vreg_take_register(kind, &made); }
}  // namespace vreg
