// The code behind op_def.h and tiling_data.h: what definitions and tiling structs record, as JSON.
namespace vreg_host {
void Settings::Put(const char* key, const std::string& json) { text_ += (text_.empty() ? "" : ",") + vreg_host::Json(key) + ":" + json; }
std::string Settings::Json() const { return "{" + text_ + "}"; }

std::string Json(const char* text)
{
    std::string json = "\"";
    for (; text && *text; ++text) {
        char escape[8];
        snprintf(escape, sizeof escape, *text == '"' || *text == '\\' || uint8_t(*text) < 32 ? "\\u%04x" : "%c", *text);
        json += escape;
    }
    return json + "\"";
}

std::string Json(int64_t number) { return std::to_string(number); }

std::string Json(double number)
{
    if (std::isnan(number)) return "NaN";
    if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
    char text[32];
    snprintf(text, sizeof text, "%.17e", number);
    return text;
}

template <class As, class Items> static std::string List(const Items& items)
{
    std::string json;
    for (const auto& item : items) json += (json.empty() ? "" : ",") + Json(As(item));
    return "[" + json + "]";
}

std::string Json(const std::vector<ge::DataType>& items) { return List<int64_t>(items); }
std::string Json(const std::vector<ge::Format>& items) { return List<int64_t>(items); }
std::string Json(const std::vector<int64_t>& items) { return List<int64_t>(items); }
std::string Json(const std::vector<float>& items) { return List<double>(items); }
std::string Json(const std::vector<bool>& items) { return List<bool>(items); }
std::string Json(const std::vector<std::vector<int64_t>>& items) { return List<std::vector<int64_t>>(items); }
}  // namespace vreg_host

namespace ops {
using vreg_host::Json;
using vreg_host::Settings;

template <class T> static T& Put(T& owner, const char* key, const std::string& json)
{
    owner.vreg_settings.Put(key, json);
    return owner;
}

template <class T> static T& Find(VregNamed<T>& all, const char* name)
{
    for (auto& each : all) if (each.first == name) return each.second;
    return all.emplace_back(name, T()).second;
}

template <class T> static std::string Named(const VregNamed<T>& all)
{
    Settings json;
    for (auto& each : all) json.Put(each.first.c_str(), each.second.vreg_settings.Json());
    return json.Json();
}

OpParamDef& OpParamDef::ParamType(Option option) { return Put(*this, "option", Json(int64_t(option))); }
OpParamDef& OpParamDef::ValueDepend(Option option, DependScope) { return Put(*this, "values", Json(option != IGNORE)); }
OpParamDef& OpParamDef::OutputShapeDependOnCompute() { return Put(*this, "computed", "true"); }
OpParamDef& OpParamDef::InitValue(uint64_t value) { return Put(*this, "initial", "[" + std::to_string(value) + "]"); }
OpParamDef& OpParamDef::InitValue(const ScalarVar& value) { return InitValue(std::vector<ScalarVar>(1, value)); }

OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& values)
{
    std::string json;
    for (auto& each : values) json += (json.empty() ? "" : ",") + Json(each.value);
    return Put(*this, "initial", "[" + json + "]");
}

OpParamDef& OpParamDef::Follow(const char* input, FollowType type)
{
    if (type == FollowType::ALL || type == FollowType::DTYPE) Put(*this, "FollowDataType", Json(input));
    if (type == FollowType::ALL || type == FollowType::FORMAT) Put(*this, "FollowFormat", Json(input));
    if (type == FollowType::ALL || type == FollowType::SHAPE) Put(*this, "FollowShape", Json(input));
    return *this;
}

OpAttrDef& OpAttrDef::AttrType(Option option) { return Put(*this, "option", Json(int64_t(option))); }

OpAICoreConfig::OpAICoreConfig() = default;
OpAICoreConfig::OpAICoreConfig(const char*) {}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig&) = default;
OpAICoreConfig::~OpAICoreConfig() = default;
OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig&) = default;
OpParamDef& OpAICoreConfig::Input(const char* name) { return Find(vreg_inputs, name); }
OpParamDef& OpAICoreConfig::Output(const char* name) { return Find(vreg_outputs, name); }
OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) { return Put(*this, key, Json(value)); }

std::string OpAICoreConfig::VregJson() const
{
    Settings json = vreg_settings;
    json.Put("inputs", Named(vreg_inputs));
    json.Put("outputs", Named(vreg_outputs));
    return json.Json();
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* chip) { return AddConfig(chip, OpAICoreConfig()); }
OpAICoreDef& OpAICoreDef::AddConfig(const char* chip, const OpAICoreConfig& config) { return Put(*this, chip, config.VregJson()); }
OpAICoreDef& OpAICoreDef::SetTiling(vreg_host::TilingFunction function) { gert::OpImplRegisterV2(vreg_type).Tiling(function); return *this; }

OpDef::OpDef(const char* type) { core_.vreg_type = type; }
OpDef::~OpDef() = default;
OpAttrDef& OpDef::Attr(const char* name) { return Find(attributes_, name); }
OpDef& OpDef::SetInferShape(vreg_host::ShapeFunction function) { vreg_host::FunctionsOf(core_.vreg_type).shapes = function; return *this; }
OpDef& OpDef::SetInferDataType(vreg_host::DtypeFunction function) { vreg_host::FunctionsOf(core_.vreg_type).dtypes = function; return *this; }

std::string OpDef::VregJson() const
{
    Settings json;
    json.Put("type", Json(core_.vreg_type));
    json.Put("common", common_.VregJson());
    json.Put("attributes", Named(attributes_));
    json.Put("chips", core_.vreg_settings.Json());
    return json.Json();
}
}  // namespace ops

namespace optiling {
TilingDef::TilingDef(const char* name) : name_(name), storage_(new std::string) {}
TilingDef::TilingDef(const TilingDef&) = default;
TilingDef& TilingDef::operator=(const TilingDef&) = default;
TilingDef::~TilingDef() = default;
TilingDef& TilingDef::Nested(const Field& field) const { return *(TilingDef*)((char*)this + field.member); }
char* TilingDef::VregData() const { return (buffer_ ? buffer_ : storage_->data()) + start_; }
void TilingDef::SetDataPtr(void* buffer) { if (buffer) Place(storage_, static_cast<char*>(buffer), 0); }

size_t TilingDef::VregField(const char* name, const char* type, size_t width, size_t count)
{
    size_t offset = (size_ + width - 1) / width * width;
    fields_.push_back({name, type, offset, count});
    size_ = offset + width * (count ? count : 1);
    storage_->resize(GetDataSize());
    return offset;
}

size_t TilingDef::VregStruct(const char* name, TilingDef& member)
{
    size_t offset = GetDataSize();
    fields_.push_back({name, nullptr, offset, 0, size_t((char*)&member - (char*)this)});
    size_ = offset + member.GetDataSize();
    storage_->resize(size_);
    member.Place(storage_, nullptr, offset);
    return offset;
}

void TilingDef::Place(std::shared_ptr<std::string> storage, char* buffer, size_t start)
{
    storage_ = storage, buffer_ = buffer, start_ = start;
    for (auto& field : fields_) if (!field.type) Nested(field).Place(storage, buffer, start + field.offset);
}

void TilingDef::SaveToBuffer(void* buffer, size_t capacity) const
{
    if (capacity >= GetDataSize()) memmove(buffer, VregData(), GetDataSize());
    else printf("%s has %zu bytes, but SaveToBuffer was given room for %zu.\n", name_, GetDataSize(), capacity);
}

std::string TilingDef::VregJson() const
{
    using vreg_host::Json;
    vreg_host::Settings fields, json;
    for (auto& field : fields_) {
        std::string type = field.type ? Json(field.type) : Nested(field).VregJson();
        fields.Put(field.name, "[" + type + "," + Json(int64_t(field.count)) + "]");
    }
    json.Put("name", Json(name_));
    json.Put("fields", fields.Json());
    return json.Json();
}
}  // namespace optiling
