// The code behind graph.h, platform.h, tensors.h, contexts.h, template_keys.h and support.h.
namespace vreg_host {
Call call;

gert::Tensor* Side::At(size_t i) const { return i < count ? tensors[i] : nullptr; }
const gert::AnchorInstanceInfo* Side::Instances(size_t i) const { return i < declared ? parameters + i : nullptr; }

gert::Tensor* Side::Of(size_t parameter, size_t i) const
{
    auto* found = Instances(parameter);
    return found && i < found->vreg_count ? tensors[found->vreg_start + i] : nullptr;
}

// `listed` is a form, then for ranges their number and bounds, then single values.
static int64_t Position(const std::vector<uint64_t>& listed, uint64_t value)
{
    size_t next = 1;
    int64_t before = 0;
    if (listed[0] != ASCENDC_TPL_UI_LIST) {
        for (next = 2; next < 2 + 2 * listed[1]; next += 2) {
            if (listed[next] <= value && value <= listed[next + 1]) return before + value - listed[next];
            before += listed[next + 1] - listed[next] + 1;
        }
        if (listed[0] == ASCENDC_TPL_UI_RANGE) return -1;
    }
    for (; next < listed.size(); ++next, ++before) if (listed[next] == value) return before;
    return -1;
}

uint64_t EncodeKey(const std::vector<KeyArgument>& declared, std::initializer_list<uint64_t> values)
{
    uint64_t key = 0;
    unsigned shift = 0;
    for (size_t i = 0; i < declared.size() && i < values.size(); ++i) {
        uint64_t value = values.begin()[i];
        int64_t stored = declared[i].by_position ? Position(declared[i].values, value) : value;
        if (stored < 0 || shift + declared[i].bits > 64) {
            printf("The tiling key has no place for %s = %" PRIu64 ".\n", declared[i].name, value);
            return INVALID_TILING_KEY;
        }
        key |= uint64_t(stored) << shift;
        shift += declared[i].bits;
    }
    return key;
}
}  // namespace vreg_host

using vreg_host::call;

namespace ge {
int GetSizeByDataType(DataType type)
{
    switch (type) {
        case DT_UINT1: return kDataTypeSizeBitOffset + 1;
        case DT_INT2: case DT_UINT2: return kDataTypeSizeBitOffset + 2;
        case DT_INT4: case DT_FLOAT4_E2M1: case DT_FLOAT4_E1M2: return kDataTypeSizeBitOffset + 4;
        case DT_FLOAT6_E3M2: case DT_FLOAT6_E2M3: return kDataTypeSizeBitOffset + 6;
        case DT_INT8: case DT_UINT8: case DT_BOOL: case DT_QINT8: case DT_QUINT8: case DT_HIFLOAT8:
        case DT_FLOAT8_E5M2: case DT_FLOAT8_E4M3FN: case DT_FLOAT8_E8M0: return 1;
        case DT_FLOAT16: case DT_BF16: case DT_INT16: case DT_UINT16: case DT_QINT16: case DT_QUINT16: return 2;
        case DT_FLOAT: case DT_INT32: case DT_UINT32: case DT_QINT32: case DT_COMPLEX32: return 4;
        case DT_DOUBLE: case DT_INT64: case DT_UINT64: case DT_COMPLEX64: case DT_RESOURCE: case DT_VARIANT: return 8;
        case DT_COMPLEX128: return 16;
        default: return -1;
    }
}

int64_t GetSizeInBytes(int64_t count, DataType type)
{
    int size = GetSizeByDataType(type);
    if (count < 0 || size < 0) return -1;
    return size > kDataTypeSizeBitOffset ? (count * (size - kDataTypeSizeBitOffset) + 7) / 8 : count * size;
}

const char* GetFormatName(Format format)
{
#define NAME(name, number) if (format == number) return #name;
    VREG_FORMATS(NAME)
#undef NAME
    return "RESERVED";
}

std::string TypeUtils::DataTypeToSerialString(DataType type)
{
    if (type == DT_BF16) return "DT_BFLOAT16";
#define NAME(name, number) if (type == number) return "DT_" #name;
    VREG_DTYPES(NAME)
#undef NAME
    return "UNDEFINED";
}

Format TypeUtils::SerialStringToFormat(const std::string& text)
{
#define NAME(name, number) if (text == #name) return Format(number);
    VREG_FORMATS(NAME)
#undef NAME
    return FORMAT_RESERVED;
}

std::string TypeUtils::FormatToSerialString(Format format) { return GetFormatName(format); }
AscendString TypeUtils::DataTypeToAscendString(DataType type) { return DataTypeToSerialString(type).c_str(); }
AscendString TypeUtils::FormatToAscendString(Format format) { return GetFormatName(format); }

bool TypeUtils::GetDataTypeLength(DataType type, uint32_t& length)
{
    int size = GetSizeByDataType(type);
    if (size > 0) length = size;
    return size > 0;
}

int64_t Shape::GetShapeSize() const
{
    int64_t size = !dims_.empty();
    for (int64_t dim : dims_) {
        if (dim < 0) return UNKNOWN_DIM;
        size *= dim;
    }
    return size;
}
}  // namespace ge

namespace gert {
int64_t Shape::GetShapeSize() const
{
    int64_t size = 1;
    for (size_t i = 0; i < rank_; ++i) if (ge::MulOverflow(size, dims_[i], size)) return kInvalidDimValue;
    return size;
}

size_t RuntimeAttrs::GetAttrNum() const { return call.attribute_count; }
const void* RuntimeAttrs::GetPointerByIndex(size_t i) const { return i < GetAttrNum() ? call.attributes[i] : nullptr; }

void* TilingData::Expand(size_t size)
{
    if (vreg_size > vreg_capacity || size > vreg_capacity - vreg_size) return nullptr;
    vreg_size += size;
    return vreg_data + vreg_size - size;
}

size_t* TilingContext::GetWorkspaceSizes(size_t count)
{
    if (count > std::size(call.workspaces)) return nullptr;
    call.workspace_count = count;
    return call.workspaces;
}

const Stride* TilingContext::NoStride(const Tensor*)
{
    static Stride none;
    return &none;
}

OpImplRegisterV2& OpImplRegisterV2::InferOutDataTypeSameWithFirstInput()
{
    return InferDataType([](InferDataTypeContext* context) {
        for (size_t i = 0; i < call.outputs.count; ++i) context->SetOutputDataType(i, context->GetInputDataType(0));
        return ge::GRAPH_SUCCESS;
    });
}
}  // namespace gert

namespace fe {
constexpr uint64_t KIB = 1024, UB_BYTES = 248 * KIB, L2_BYTES = 128 * KIB * KIB;

uint32_t PlatFormInfos::GetCoreNum() const { return call.cores; }
uint32_t PlatFormInfos::GetCoreNumByType(const std::string& type) const { return call.cores / (type == "AiCore" ? 2 : 1); }

void PlatFormInfos::GetLocalMemSize(const LocalMemType& type, uint64_t& size) const
{
    const uint64_t sizes[] = {64 * KIB, 64 * KIB, 256 * KIB, 512 * KIB, L2_BYTES, UB_BYTES};
    size = size_t(type) < std::size(sizes) ? sizes[size_t(type)] : 0;
}

bool PlatFormInfos::GetPlatformRes(const std::string&, const std::string& key, std::string& value) const
{
    if (key == "Short_SoC_version") value = "Ascend950";
    else if (key == "NpuArch") value = "3510";
    else if (key == "vector_core_cnt") value = std::to_string(call.cores);
    else if (key == "ai_core_cnt" || key == "cube_core_cnt") value = std::to_string(call.cores / 2);
    else if (key == "ub_size") value = std::to_string(UB_BYTES);
    else if (key == "l2_size") value = std::to_string(L2_BYTES);
    else if (key == "ubblock_size") value = "32";
    else return false;
    return true;
}

PlatformInfoManager& PlatformInfoManager::Instance()
{
    static PlatformInfoManager manager;
    return manager;
}

uint32_t PlatformInfoManager::GetPlatformInfoWithOutSocVersion(PlatformInfo& info, OptionalInfo& optional)
{
    info = {{"Ascend950"}, {call.cores / 2, call.cores, L2_BYTES}, {UB_BYTES, 32}};
    optional.soc_version = "Ascend950";
    return 0;
}
}  // namespace fe

namespace platform_ascendc {
uint32_t PlatformAscendC::GetCoreNumAiv() const { return call.cores; }

uint32_t PlatformAscendC::CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const
{
    if (cubes == 0 || cubes > vectors) return slices;
    uint32_t ratio = vectors / cubes, blocks = (slices + ratio - 1) / ratio;
    return ratio == 2 && blocks > cubes ? 0 : blocks;
}

void PlatformAscendC::GetCoreMemSize(const CoreMemType& type, uint64_t& size) const
{
    call.platform.GetLocalMemSize(fe::LocalMemType(type), size);
    if (type == CoreMemType::UB) size -= reserved_;
}

PlatformAscendC* PlatformAscendCManager::GetInstance(const char*)
{
    static PlatformAscendC platform(&call.platform);
    return &platform;
}
}  // namespace platform_ascendc

int32_t CheckLogLevel(int32_t, int32_t level) { return level >= 3; }

void DlogRecord(int32_t module, int32_t level, const char* format, ...)
{
    if (!CheckLogLevel(module, level)) return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

errno_t memset_s(void* to, size_t room, int byte, size_t count)
{
    if (!to) return EINVAL;
    memset(to, byte, std::min(room, count));
    return room && count <= room ? EOK : ERANGE;
}

errno_t memmove_s(void* to, size_t room, const void* from, size_t count)
{
    if (!to || !from) return EINVAL;
    if (!room || count > room) return memset_s(to, room, 0, count);
    memmove(to, from, count);
    return EOK;
}

errno_t memcpy_s(void* to, size_t room, const void* from, size_t count) { return memmove_s(to, room, from, count); }
errno_t strcpy_s(char* to, size_t room, const char* from) { return strncpy_s(to, room, from, room); }

errno_t strncpy_s(char* to, size_t room, const char* from, size_t count)
{
    if (!to || !from) return EINVAL;
    return snprintf_s(to, room, room, "%.*s", int(strnlen(from, count)), from) < 0 ? ERANGE : EOK;
}

errno_t strcat_s(char* to, size_t room, const char* from)
{
    size_t used = to ? strnlen(to, room) : 0;
    return strcpy_s(to + used, room - used, from);
}

int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list arguments)
{
    size_t limit = count < room ? count + 1 : room;
    int length = vsnprintf(to, limit, format, arguments);
    return size_t(length) < limit ? length : -1;
}

int snprintf_s(char* to, size_t room, size_t count, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf_s(to, room, count, format, arguments);
    va_end(arguments);
    return length;
}

int sprintf_s(char* to, size_t room, const char* format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf_s(to, room, room, format, arguments);
    va_end(arguments);
    return length;
}
