// The namespace ge: statuses, dtypes, formats and the graph's own shape class.
#pragma once
#include "numbers.h"

#define VREG_NUMBER(name, number) C_DT_##name = number,
enum C_DataType { VREG_DTYPES(VREG_NUMBER) };
#undef VREG_NUMBER
#define VREG_NUMBER(name, number) C_FORMAT_##name = number,
enum C_Format { VREG_FORMATS(VREG_NUMBER) };
#undef VREG_NUMBER

namespace ge {
using char_t = char;
using float32_t = float;
using float64_t = double;
using graphStatus = uint32_t;
using Status = uint32_t;
const graphStatus GRAPH_SUCCESS = 0, GRAPH_FAILED = 0xFFFFFFFF, GRAPH_PARAM_INVALID = 50331649;
const graphStatus GRAPH_NOT_CHANGED = 1343242304, GRAPH_NULL_PTR = 50331652;
const Status SUCCESS = 0, FAILED = 0xFFFFFFFF;
const int64_t UNKNOWN_DIM = -1, UNKNOWN_DIM_NUM = -2;
const std::vector<int64_t> UNKNOWN_SHAPE = {-1}, UNKNOWN_RANK = {-2};
constexpr int32_t kDataTypeSizeBitOffset = 1000;

#define VREG_NUMBER(name, number) DT_##name = number,
enum DataType { VREG_DTYPES(VREG_NUMBER) };
#undef VREG_NUMBER
#define VREG_NUMBER(name, number) FORMAT_##name = number,
enum Format { VREG_FORMATS(VREG_NUMBER) };
#undef VREG_NUMBER

// Bytes; for a type of less than a byte, kDataTypeSizeBitOffset plus its bits; -1 if it has no size.
int GetSizeByDataType(DataType type);
int64_t GetSizeInBytes(int64_t count, DataType type);
const char* GetFormatName(Format format);
inline int32_t GetPrimaryFormat(int32_t format) { return format & 0xFF; }
inline int32_t GetSubFormat(int32_t format) { return (format & 0xFFFF00) >> 8; }
inline bool HasSubFormat(int32_t format) { return GetSubFormat(format) > 0; }

template <class A, class B, class R> bool AddOverflow(A a, B b, R& sum) { return __builtin_add_overflow(a, b, &sum); }
template <class A, class B, class R> bool MulOverflow(A a, B b, R& all) { return __builtin_mul_overflow(a, b, &all); }

class AscendString {
public:
    AscendString(const char* text = "") : text_(text ? text : "") {}
    const char* GetString() const { return text_.c_str(); }
    size_t GetLength() const { return text_.size(); }
    bool operator==(const AscendString& other) const { return text_ == other.text_; }
    bool operator!=(const AscendString& other) const { return text_ != other.text_; }
    bool operator<(const AscendString& other) const { return text_ < other.text_; }
private:
    std::string text_;
};

struct TypeUtils {
    static std::string DataTypeToSerialString(DataType type);
    static std::string FormatToSerialString(Format format);
    static AscendString DataTypeToAscendString(DataType type);
    static AscendString FormatToAscendString(Format format);
    static Format SerialStringToFormat(const std::string& name);
    static Format DataFormatToFormat(const std::string& name) { return SerialStringToFormat(name); }
    static bool GetDataTypeLength(DataType type, uint32_t& length);
};

class Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}
    size_t GetDimNum() const { return dims_.size(); }
    int64_t GetDim(size_t i) const { return i < dims_.size() ? dims_[i] : 0; }
    std::vector<int64_t> GetDims() const { return dims_; }
    int64_t GetShapeSize() const;
private:
    std::vector<int64_t> dims_;
};

// Definitions use these in callbacks for the graph compiler, which vreg never calls.
struct TensorDesc {
    Shape GetShape() const { return {}; }
    Shape GetOriginShape() const { return {}; }
    DataType GetDataType() const { return DT_UNDEFINED; }
    Format GetFormat() const { return FORMAT_ND; }
    Format GetOriginFormat() const { return FORMAT_ND; }
};
struct Operator {
    template <class T> TensorDesc GetInputDesc(const T&) const { return {}; }
    template <class T> TensorDesc GetOutputDesc(const T&) const { return {}; }
    TensorDesc GetInputDescByName(const char*) const { return {}; }
    TensorDesc GetOutputDescByName(const char*) const { return {}; }
    template <class T> graphStatus GetAttr(const char*, T&) const { return GRAPH_FAILED; }
};
}  // namespace ge

// A graph prototype, which tiling may include. Its chain of clauses becomes an expression that nothing uses.
namespace vreg {
struct Prototype {
    constexpr Prototype Clause() const { return {}; }
};
}  // namespace vreg
#define REG_OP(name) constexpr auto vreg_prototype_##name = ::vreg::Prototype()
#define OP_END_FACTORY_REG(name) Clause();
#define INPUT(...) Clause()
#define OPTIONAL_INPUT(...) Clause()
#define DYNAMIC_INPUT(...) Clause()
#define OUTPUT(...) Clause()
#define DYNAMIC_OUTPUT(...) Clause()
#define ATTR(...) Clause()
#define REQUIRED_ATTR(...) Clause()
#define DATATYPE(...) Clause()
