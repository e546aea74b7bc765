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
        return T::Of(vreg_argument(parameter, CodeOf<typename T::PrimType>(), 1));
    } else if constexpr (std::is_pointer_v<T>) {
        return (T)vreg_argument(parameter, CodeOf<std::remove_pointer_t<T>>(), 1);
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

// A program's host code sends each argument as it lies in memory, padded to whole words.
template <size_t... index>
struct Words {
    uint64_t words[sizeof...(index)];
    static Words Given(int parameter) { return {{(void(index), Leaf<uint64_t>(parameter))...}}; }
};
template <class T>
constexpr bool isWords = false;
template <size_t... index>
constexpr bool isWords<Words<index...>> = true;

template <class T>
T Argument(int parameter)
{
    if constexpr (isLeaf<T>) {
        return Leaf<T>(parameter);
    } else if constexpr (isWords<T>) {
        return T::Given(parameter);
    } else {
        static_assert(std::is_aggregate_v<T>, "vreg can pass only pointers, scalars and plain structs of them");
        return Struct<T>(parameter);
    }
}

// Gives a data member its value. One that points to a struct gets a struct to point to.
template <class T, class = void>
struct Member {
    Member(T& member, int parameter)
    {
        if constexpr (std::is_array_v<T>) {
            Fill(member, parameter, std::make_index_sequence<std::extent_v<T>>());
        } else {
            new ((void*)&member) T(Argument<std::remove_cv_t<T>>(parameter));
        }
    }
    template <size_t... index>
    static void Fill(T& items, int parameter, std::index_sequence<index...>)
    {
        (Member<std::remove_extent_t<T>>(items[index], parameter), ...);
    }
};

template <class T>
struct Member<T*, std::enable_if_t<std::is_class_v<T> && (CodeOf<T>() < 0)>> {
    Member(T*& member, int parameter) : held(Argument<std::remove_cv_t<T>>(parameter)) { member = &held; }
    T held;
};

template <class T>
struct Member<T, std::void_t<decltype(&T::template Get<uint8_t>), decltype(T::word)>> {
    Member(T& buffer, int parameter) { buffer.word = vreg_argument(parameter, -1, 1); }
};

template <AscendC::TPosition source, AscendC::TPosition target, int32_t depth, auto mask>
void Adopt(AscendC::TQueBind<source, target, depth, mask>& queue, int parameter)
{
    queue.word = calls::AdoptQueue(source, target, vreg_argument(parameter, -1, 1));
}

template <class T>
struct Member<T, decltype(Adopt(std::declval<T&>(), 0))> {
    Member(T& queue, int parameter) { Adopt(queue, parameter); }
};

// An object whose constructor has not run.
template <class Class>
union Unmade {
    Unmade() {}
    ~Unmade() {}
    Class object;
};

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

template <auto function, class ByName, class Members, class Result, class... Parameters>
void Export(ByName byName, Members, Result (*)(Parameters...))
{
    Entry<Parameters...>([](auto&... values) { return function(values...); });
    if constexpr (sizeof...(Parameters) > 0) {
        Shorter(byName, static_cast<void (*)()>(nullptr), static_cast<void (*)(Parameters...)>(nullptr));
    }
}

template <size_t... index>
Words<index...> WordsFor(std::index_sequence<index...>);
template <class T>
using WordsOf = decltype(WordsFor(std::make_index_sequence<(sizeof(T) + 7) / 8>()));

template <class T, class Given>
T FromWords(const Given& given)
{
    if constexpr (std::is_pointer_v<T>) {
        return (T)given.words[0];
    } else if constexpr (CodeOf<T>() >= 0) {
        return FromWord<T>(given.words[0]);
    } else {
        Unmade<T> unmade;
        __builtin_memcpy((void*)&unmade, &given, sizeof(T));
        return unmade.object;
    }
}

template <auto function, class ByName, class Members, class... Parameters>
void ExportWords(ByName, Members, void (*)(Parameters...))
{
    Entry<WordsOf<Parameters>...>([](auto&... given) { function(FromWords<Parameters>(given)...); });
}

// A call through a pointer to a member would not be inlined, so this takes the pointer apart.
// `Members` gives the data members their values, and then calls its second argument.
template <auto function, class Members, class Class, class Result, class... Parameters>
void ExportMember()
{
    Entry<Parameters...>([](auto&... values) {
        struct Parts {
            Result (*address)(void*, Parameters...);
            ptrdiff_t adjustment;
        };
        static_assert(std::is_void_v<Result>, "a vector function cannot return a value");
        Unmade<Class> unmade;
        Members()(unmade.object, [&] { BitCast<Parts>(function).address(&unmade, values...); });
    });
}

template <auto function, class ByName, class Members, class Result, class Class, class... Parameters>
void Export(ByName, Members, Result (Class::*)(Parameters...))
{
    ExportMember<function, Members, Class, Result, Parameters...>();
}

template <auto function, class ByName, class Members, class Result, class Class, class... Parameters>
void Export(ByName, Members, Result (Class::*)(Parameters...) const)
{
    ExportMember<function, Members, Class, Result, Parameters...>();
}

// Among the parameters that pick an overload, a plain pointer also stands for one to the UB.
template <class T>
struct InUb {
    using type = T;
};
template <class T>
struct InUb<T*> {
    using type = __ubuf__ typename Anywhere<T>::type*;
};
}  // namespace vreg
