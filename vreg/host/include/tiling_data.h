// BEGIN_TILING_DATA_DEF: structs that the host fills through setters, and from which the kernel's are printed.
#pragma once

namespace optiling {
// A copy shares the packed data of its original, as in the toolkit. Tiling code relies on that.
class TilingDef {
public:
    size_t GetDataSize() const { return (size_ + 7) / 8 * 8; }
    void SaveToBuffer(void* buffer, size_t capacity) const;
    void SetDataPtr(void* buffer);  // from now on, setters write there
    std::string VregJson() const;
protected:
    explicit TilingDef(const char* name);
    TilingDef(const TilingDef&);
    TilingDef& operator=(const TilingDef&);
    ~TilingDef();
    // These return the field's offset in the packed data. `count` is 0 for a scalar.
    size_t VregField(const char* name, const char* type, size_t width, size_t count);
    size_t VregStruct(const char* name, TilingDef& member);
    char* VregData() const;
private:
    struct Field {
        const char *name, *type;       // a nested struct has no type here,
        size_t offset, count, member;  // and is `member` bytes into this object
    };
    TilingDef& Nested(const Field& field) const;
    void Place(std::shared_ptr<std::string> storage, char* buffer, size_t start);
    const char* name_;
    std::vector<Field> fields_;
    std::shared_ptr<std::string> storage_;
    char* buffer_ = nullptr;  // takes the place of the storage
    size_t start_ = 0, size_ = 0;
};
}  // namespace optiling

namespace vreg_host {
int AddStruct(const char* owner, optiling::TilingDef* (*make)());

template <class T> constexpr const char* KernelType()
{
    constexpr const char* names[2][4] = {
        {"uint8_t", "uint16_t", "uint32_t", "uint64_t"}, {"int8_t", "int16_t", "int32_t", "int64_t"}};
    if (std::is_same<T, bool>::value) return "bool";
    if (std::is_floating_point<T>::value) return sizeof(T) == 4 ? "float" : "double";
    return names[std::is_signed<T>::value][__builtin_ctz(sizeof(T))];
}
}  // namespace vreg_host

#define BEGIN_TILING_DATA_DEF(Name) \
    class Name : public optiling::TilingDef { \
    public: \
        Name() : TilingDef(#Name) {} \
        explicit Name(void* buffer) : TilingDef(#Name) { SetDataPtr(buffer); }

#define TILING_DATA_FIELD_DEF(Type, name) \
    public: \
        void set_##name(Type vreg_value) { memcpy(VregData() + name##_offset_, &(name##_ = vreg_value), sizeof(Type)); } \
        Type get_##name() const { return name##_; } \
        Type name##_ = {}; \
        size_t name##_offset_ = VregField(#name, vreg_host::KernelType<Type>(), sizeof(Type), 0);

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name) \
    public: \
        void set_##name(const Type* vreg_values) { memmove(get_##name(), vreg_values, sizeof(Type) * (count)); } \
        Type* get_##name() const { return reinterpret_cast<Type*>(VregData() + name##_offset_); } \
        size_t name##_offset_ = VregField(#name, vreg_host::KernelType<Type>(), sizeof(Type), count);

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) \
    public: \
        Type name; \
        size_t name##_offset_ = VregStruct(#name, name);

#define END_TILING_DATA_DEF };

#define REGISTER_TILING_DATA_CLASS(owner, Name) \
    static int VREG_UNIQUE = vreg_host::AddStruct(#owner, []() -> optiling::TilingDef* { return new Name(); });
