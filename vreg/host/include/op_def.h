// OpDef and OP_ADD. A definition records each call as a setting, and the Python side gives them meaning.
#pragma once

namespace vreg_host {
// A JSON object that only grows. Of two equal keys, the later one counts.
class Settings {
public:
    void Put(const char* key, const std::string& json);
    std::string Json() const;
private:
    std::string text_;
};

std::string Json(const char* text);
std::string Json(int64_t number);
std::string Json(double number);
inline std::string Json(float number) { return Json(double(number)); }
inline std::string Json(bool truth) { return truth ? "true" : "false"; }
std::string Json(const std::vector<ge::DataType>& items);
std::string Json(const std::vector<ge::Format>& items);
std::string Json(const std::vector<int64_t>& items);
std::string Json(const std::vector<float>& items);
std::string Json(const std::vector<bool>& items);
std::string Json(const std::vector<std::vector<int64_t>>& items);
}  // namespace vreg_host

namespace optiling {
using OP_CHECK_FUNC = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);
struct OpCheckFuncHelper {
    OpCheckFuncHelper(const char*, const char*, OP_CHECK_FUNC) {}
};
}  // namespace optiling
#define FUNC_CHECK_SUPPORTED "check_supported"

namespace ops {
enum Option { IGNORE, OPTIONAL, REQUIRED, DYNAMIC, VIRTUAL };
enum class FormatCheckOption { DEFAULT, STRICT, MAX };
enum class DependScope { ALL, TILING, INVALID_SCOPE };
enum class FollowType { ALL, DTYPE, FORMAT, SHAPE, INVALID_TYPE };
enum class InitValueType { INIT_VALUE_UINT64_T, INIT_VALUE_DEFAULT = 0xFF };
enum class ScalarType { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16, INVALID_DTYPE };

struct ScalarVar {
    template <class T> ScalarVar(ScalarType, T number) : value(number) {}
    double value;
};

#define VREG_SETTING(Name, Type) \
    auto& Name(Type value) { vreg_settings.Put(#Name, vreg_host::Json(value)); return *this; }
#define VREG_IGNORED(Name) template <class... T> auto& Name(const T&...) { return *this; }

struct OpParamDef {
    OpParamDef& ParamType(Option option);
    VREG_SETTING(DataType, const std::vector<ge::DataType>&)
    VREG_SETTING(DataTypeList, const std::vector<ge::DataType>&)
    VREG_SETTING(Format, const std::vector<ge::Format>&)
    VREG_SETTING(FormatList, const std::vector<ge::Format>&)
    OpParamDef& UnknownShapeFormat(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& DataTypeForBinQuery(const std::vector<ge::DataType>&) { return *this; }
    OpParamDef& FormatForBinQuery(const std::vector<ge::Format>&) { return *this; }
    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
    OpParamDef& OutputShapeDependOnCompute();
    OpParamDef& Follow(const char* input, FollowType type = FollowType::ALL);
    OpParamDef& InitValue(uint64_t value);
    OpParamDef& InitValue(const ScalarVar& value);
    OpParamDef& InitValue(const std::vector<ScalarVar>& values);
    VREG_IGNORED(AutoContiguous) VREG_IGNORED(IgnoreContiguous) VREG_IGNORED(Scalar) VREG_IGNORED(ScalarList)
    VREG_IGNORED(To) VREG_IGNORED(Version) VREG_IGNORED(Comment)
    vreg_host::Settings vreg_settings;
};

#define VREG_ATTRIBUTE(Name, Type) \
    OpAttrDef& Name() { vreg_settings.Put("kind", "\"" #Name "\""); return *this; } \
    OpAttrDef& Name(Type value) { vreg_settings.Put("default", vreg_host::Json(value)); return Name(); }

struct OpAttrDef {
    OpAttrDef& AttrType(Option option);
    VREG_ATTRIBUTE(Bool, bool)
    VREG_ATTRIBUTE(Int, int64_t)
    VREG_ATTRIBUTE(Float, float)
    VREG_ATTRIBUTE(String, const char*)
    VREG_ATTRIBUTE(ListBool, const std::vector<bool>&)
    VREG_ATTRIBUTE(ListInt, const std::vector<int64_t>&)
    VREG_ATTRIBUTE(ListFloat, const std::vector<float>&)
    VREG_ATTRIBUTE(ListListInt, const std::vector<std::vector<int64_t>>&)
    VREG_IGNORED(Version) VREG_IGNORED(Comment)
    vreg_host::Settings vreg_settings;
};

// Named things in the order of their first mention.
template <class T> using VregNamed = std::list<std::pair<std::string, T>>;

struct OpAICoreConfig {
    OpAICoreConfig();
    OpAICoreConfig(const char* chip);
    OpAICoreConfig(const OpAICoreConfig&);
    ~OpAICoreConfig();
    OpAICoreConfig& operator=(const OpAICoreConfig&);
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);
    VREG_IGNORED(DynamicCompileStaticFlag) VREG_IGNORED(DynamicFormatFlag) VREG_IGNORED(DynamicRankSupportFlag)
    VREG_IGNORED(DynamicShapeSupportFlag) VREG_IGNORED(NeedCheckSupportFlag) VREG_IGNORED(PrecisionReduceFlag)
    std::string VregJson() const;
    VregNamed<OpParamDef> vreg_inputs, vreg_outputs;
    vreg_host::Settings vreg_settings;
};

struct OpAICoreDef {
    OpAICoreDef& AddConfig(const char* chip);
    OpAICoreDef& AddConfig(const char* chip, const OpAICoreConfig& config);
    OpAICoreDef& SetTiling(vreg_host::TilingFunction function);
    VREG_IGNORED(SetCheckSupport) VREG_IGNORED(SetOpSelectFormat) VREG_IGNORED(SetOpSupportInfo)
    VREG_IGNORED(SetOpSpecInfo) VREG_IGNORED(SetParamGeneralize) VREG_IGNORED(LaunchWithZeroEleOutputTensors)
    optiling::OP_CHECK_FUNC GetCheckSupport() { return nullptr; }
    const char* vreg_type;
    vreg_host::Settings vreg_settings;
};

class OpDef {
public:
    explicit OpDef(const char* type);
    ~OpDef();
    OpParamDef& Input(const char* name) { return common_.Input(name); }
    OpParamDef& Output(const char* name) { return common_.Output(name); }
    OpAttrDef& Attr(const char* name);
    OpAICoreDef& AICore() { return core_; }
    OpDef& SetInferShape(vreg_host::ShapeFunction function);
    OpDef& SetInferDataType(vreg_host::DtypeFunction function);
    VREG_IGNORED(SetInferShapeRange) VREG_IGNORED(FormatMatchMode) VREG_IGNORED(EnableFallBack) VREG_IGNORED(Comment)
    std::string VregJson() const;
private:
    OpAICoreConfig common_;
    VregNamed<OpAttrDef> attributes_;
    OpAICoreDef core_;
};
#undef VREG_SETTING
#undef VREG_IGNORED
#undef VREG_ATTRIBUTE
}  // namespace ops

namespace vreg_host {
int AddDefinition(ops::OpDef* (*make)());
}

#define OP_ADD(type, ...) \
    static int VREG_UNIQUE = vreg_host::AddDefinition([]() -> ops::OpDef* { return new type(#type); })
