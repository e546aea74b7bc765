// Calls the user's function with arguments from vreg, once for each number of them that it accepts.
namespace vreg {
template <class T>
constexpr bool isTensor = false;
template <class T>
constexpr bool isTensor<AscendC::LocalTensor<T>> = true;
template <class T>
constexpr bool isLeaf = CodeOf<T>() >= 0 || std::is_pointer_v<T> || isTensor<T>;

template <class T>
T Leaf(int parameter)
{
    if constexpr (isTensor<T>) {
        return T(Leaf<typename T::PrimType*>(parameter));
    } else if constexpr (std::is_pointer_v<T>) {
        using Element = std::remove_pointer_t<T>;
        static_assert(CodeOf<Element>() >= 0 || std::is_void_v<Element>, "vreg can pass only UB pointers to element types");
        return reinterpret_cast<T>(vreg_argument(parameter, CodeOf<Element>(), 1));
    } else {
        return FromWord<T>(vreg_argument(parameter, CodeOf<T>(), 0));
    }
}

// Initialises the next field of a struct, however deeply that is nested.
struct Field {
    int parameter;
    template <class T, class = std::enable_if_t<isLeaf<T>>>
    operator T() const { return Leaf<T>(parameter); }
};

template <class T, class... Fields>
auto TakesFields(int) -> decltype(T{Fields{}...}, std::true_type{});
template <class T, class... Fields>
std::false_type TakesFields(...);

template <class T, class... Fields>
T Struct(int parameter, Fields... fields)
{
    if constexpr (decltype(TakesFields<T, Field, Fields...>(0))::value) {
        return Struct<T>(parameter, fields..., Field{parameter});
    } else {
        static_assert(sizeof...(Fields) > 0, "vreg can pass only pointers, scalars and plain structs of them");
        return T{fields...};
    }
}

template <class T>
T Argument(int parameter)
{
    if constexpr (isLeaf<T>) {
        return Leaf<T>(parameter);
    } else {
        static_assert(std::is_aggregate_v<T>, "vreg can pass only pointers, scalars and plain structs of them");
        return Struct<T>(parameter);
    }
}

template <class Call, class... Values>
void CallWith(Call call, void (*)(), Values&... values)
{
    static_assert(std::is_void_v<decltype(call(values...))>, "a vector function cannot return a value");
    call(values...);
}

template <class Call, class Next, class... Rest, class... Values>
void CallWith(Call call, void (*)(Next, Rest...), Values&... values)
{
    auto next = Argument<std::decay_t<Next>>(sizeof...(Values));
    CallWith(call, static_cast<void (*)(Rest...)>(nullptr), values..., next);
}

template <class... Parameters, class Call>
[[gnu::section("vreg,entry"), gnu::used]] void Entry(Call call)
{
    CallWith(call, static_cast<void (*)(Parameters...)>(nullptr));
}

// Default arguments belong to a function's name, not to its address.
template <class ByName, class... Given, class Next, class... Rest>
void Shorter(ByName byName, void (*)(Given...), void (*)(Next, Rest...))
{
    if constexpr (std::is_invocable_v<ByName, std::decay_t<Given>&...>) {
        Entry<Given...>(byName);
    }
    if constexpr (sizeof...(Rest) > 0) {
        Shorter(byName, static_cast<void (*)(Given..., Next)>(nullptr), static_cast<void (*)(Rest...)>(nullptr));
    }
}

template <auto function, class ByName, class Result, class... Parameters>
void Export(ByName byName, Result (*)(Parameters...))
{
    Entry<Parameters...>([](auto&... values) { return function(values...); });
    if constexpr (sizeof...(Parameters) > 0) {
        Shorter(byName, static_cast<void (*)()>(nullptr), static_cast<void (*)(Parameters...)>(nullptr));
    }
}

// A call through a pointer to a member would not be inlined, so this takes the pointer apart.
template <auto function, class Result, class... Parameters>
void ExportMember()
{
    Entry<Parameters...>([](auto&... values) {
        struct Parts {
            Result (*address)(void*, Parameters...);
            ptrdiff_t adjustment;
        };
        return BitCast<Parts>(function).address(vreg_this(), values...);
    });
}

template <auto function, class ByName, class Result, class Class, class... Parameters>
void Export(ByName, Result (Class::*)(Parameters...))
{
    ExportMember<function, Result, Parameters...>();
}

template <auto function, class ByName, class Result, class Class, class... Parameters>
void Export(ByName, Result (Class::*)(Parameters...) const)
{
    ExportMember<function, Result, Parameters...>();
}

// Picks one of several overloads by its parameters.
template <class... Parameters>
struct Overload {
    template <class Result>
    static constexpr auto Of(Result (*function)(Parameters...)) { return function; }
    template <class Result, class Class>
    static constexpr auto Of(Result (Class::*function)(Parameters...)) { return function; }
};
}  // namespace vreg
