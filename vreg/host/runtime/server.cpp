// The main program of an operator's host code. It reads a request on each line, and answers it in a fork,
// so that no case sees the static state of another. vreg/host/calls.py writes the requests.
#include <csignal>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int fill;  // what fresh memory holds

void* operator new(size_t size)
{
    void* memory = malloc(size ? size : 1);
    if (!memory) throw std::bad_alloc();
    return memset(memory, fill, std::min(size, size_t(1) << 20));
}
void operator delete(void* memory) noexcept { free(memory); }
void operator delete(void* memory, size_t) noexcept { free(memory); }

namespace vreg_host {
namespace {
constexpr size_t TILING_CAPACITY = 1 << 17, STACK_FILLED = 1 << 18;
constexpr rlim_t MEMORY_LIMIT = rlim_t(4) << 30, LOG_LIMIT = 1 << 24;

// Lists that static initialisers add to, in any order.
struct Registered { const char* type; Functions functions; Registered* next; } *registered;
struct Definition { ops::OpDef* (*make)(); Definition* next; } *definitions;
struct Struct { const char* owner; optiling::TilingDef* (*make)(); Struct* next; } *structs;

char* cursor;

int64_t Number() { return strtoll(cursor, &cursor, 10); }
template <class T> T* Zeros(size_t count) { return static_cast<T*>(calloc(count + 8, sizeof(T))); }

// A length, or -1 for nothing, and then that many bytes in hexadecimal. Zeros follow them in memory.
char* Bytes()
{
    int64_t size = Number();
    if (size < 0) return nullptr;
    char* bytes = Zeros<char>(size);
    auto digit = [](char c) { return c <= '9' ? c - '0' : c - 'a' + 10; };
    ++cursor;
    for (int64_t i = 0; i < size; ++i, cursor += 2) bytes[i] = digit(cursor[0]) * 16 + digit(cursor[1]);
    return bytes;
}

gert::Tensor* ReadTensor()
{
    auto* tensor = new gert::Tensor();
    tensor->SetDataType(ge::DataType(Number()));
    tensor->vreg_format.SetStorageFormat(ge::Format(Number()));
    tensor->vreg_format.SetOriginFormat(ge::Format(Number()));
    for (int64_t rank = Number(); rank--;) tensor->MutableStorageShape().AppendDim(Number());
    for (int64_t rank = Number(); rank--;) tensor->MutableOriginShape().AppendDim(Number());
    tensor->vreg_data = Bytes();
    return tensor;
}

void ReadSide(Side& side)
{
    side.tensors = Zeros<gert::Tensor*>(Number());
    side.declared = Number();
    side.parameters = Zeros<gert::AnchorInstanceInfo>(side.declared);
    for (size_t i = 0; i < side.declared; ++i) {
        side.parameters[i] = {side.count, size_t(Number())};
        for (size_t j = 0; j < side.parameters[i].vreg_count; ++j) side.tensors[side.count++] = ReadTensor();
    }
}

// The depth of lists, then for a list its length, then the bytes or the inner lists.
void* ReadAttribute()
{
    int64_t depth = Number();
    if (depth == 0) return Bytes();
    auto* list = new gert::ContinuousVector{size_t(Number())};
    if (depth == 1) {
        list->vreg_data = Bytes();
    } else {
        void** inner = Zeros<void*>(list->vreg_size);
        for (size_t i = 0; i < list->vreg_size; ++i) inner[i] = ReadAttribute();
        list->vreg_data = inner;
    }
    return list;
}

void ReadCase()
{
    call.cores = Number();
    call.deterministic = Number();
    ReadSide(call.inputs);
    ReadSide(call.outputs);
    call.attribute_count = Number();
    call.attributes = Zeros<void*>(call.attribute_count);
    for (size_t i = 0; i < call.attribute_count; ++i) call.attributes[i] = ReadAttribute();
}

void Describe(Settings& reply, const Functions& functions, const std::string& defined)
{
    Settings layouts;
    for (auto* each = structs; each; each = each->next) layouts.Put(each->owner, each->make()->VregJson());
    reply.Put("definitions", "[" + defined + "]");
    reply.Put("structs", layouts.Json());
    reply.Put("value_inputs", std::to_string(functions.value_inputs));
}

void FillStack()
{
    char stack[STACK_FILLED];
    memset(stack, fill, sizeof stack);
}

void Tile(Settings& reply, const Functions& functions)
{
    if (!functions.tiling) return;
    call.tiling = {TILING_CAPACITY, 0, static_cast<char*>(operator new(TILING_CAPACITY))};
    if (functions.parse) {
        gert::TilingParseContext context;
        call.compile_info = functions.new_compile_info();
        functions.parse(&context);
    }
    gert::TilingContext context;
    FillStack();
    reply.Put("status", std::to_string(functions.tiling(&context)));
    std::string data, workspaces;
    for (size_t i = 0; i < std::min(call.tiling.vreg_size, TILING_CAPACITY); ++i) {
        data += "0123456789abcdef"[uint8_t(call.tiling.vreg_data[i]) / 16];
        data += "0123456789abcdef"[uint8_t(call.tiling.vreg_data[i]) % 16];
    }
    for (size_t i = 0; i < call.workspace_count; ++i) workspaces += (i ? "," : "") + std::to_string(call.workspaces[i]);
    reply.Put("data", "\"" + data + "\"");
    reply.Put("workspaces", "[" + workspaces + "]");
    reply.Put("key", std::to_string(call.key));
    reply.Put("blocks", std::to_string(call.blocks));
    reply.Put("local_memory", std::to_string(call.local_memory));
    reply.Put("atomic", Json(call.atomic));
}

void Infer(Settings& reply, const Functions& functions)
{
    gert::InferShapeContext shapes;
    gert::InferDataTypeContext dtypes;
    if (!functions.shapes) return;
    ge::graphStatus status = functions.dtypes ? functions.dtypes(&dtypes) : ge::GRAPH_SUCCESS;
    reply.Put("status", std::to_string(status ? status : functions.shapes(&shapes)));
    std::vector<std::vector<int64_t>> outputs;  // each is a dtype and then the lengths
    for (size_t i = 0; i < call.outputs.count; ++i) {
        const gert::Tensor& tensor = *call.outputs.At(i);
        outputs.push_back({tensor.GetDataType()});
        const gert::Shape& shape = tensor.GetOriginShape();
        for (size_t j = 0; j < std::min(shape.GetDimNum(), shape.kMaxDimNum); ++j) outputs.back().push_back(shape[j]);
    }
    reply.Put("outputs", Json(outputs));
}

std::string Answer()
{
    Settings reply;
    alarm(Number());
    fill = Number();
    std::string verb = Bytes(), defined;
    call.type = Bytes();
    for (auto* each = definitions; each; each = each->next) defined += (defined.empty() ? "" : ",") + each->make()->VregJson();
    const Functions& functions = FunctionsOf(call.type);
    if (verb == "describe") {
        Describe(reply, functions, defined);
    } else {
        ReadCase();
        (verb == "tile" ? Tile : Infer)(reply, functions);
    }
    return reply.Json();
}

void Limit(int resource, rlim_t most)
{
    rlimit limit = {most, most};
    setrlimit(resource, &limit);
}
}  // namespace

Functions& FunctionsOf(const char* type)
{
    for (auto* each = registered; each; each = each->next) if (!strcmp(each->type, type)) return each->functions;
    return (registered = new Registered{type, {}, registered})->functions;
}

int AddDefinition(ops::OpDef* (*make)()) { return !(definitions = new Definition{make, definitions}); }
int AddStruct(const char* owner, optiling::TilingDef* (*make)()) { return !(structs = new Struct{owner, make, structs}); }
}  // namespace vreg_host

// The arguments are the descriptors of requests and of replies. A reply ends with a tab and a wait status.
int main(int, char** arguments)
{
    using namespace vreg_host;
    FILE* requests = fdopen(atoi(arguments[1]), "r");
    int replies = atoi(arguments[2]);
    fflush(stdout);
    setvbuf(stdout, nullptr, _IONBF, 0);
    signal(SIGXFSZ, SIG_IGN);
    Limit(RLIMIT_CORE, 0);
    Limit(RLIMIT_AS, MEMORY_LIMIT);
    Limit(RLIMIT_FSIZE, LOG_LIMIT);
    char* line = nullptr;
    for (size_t room = 0; getline(&line, &room, requests) > 0;) {
        pid_t worker = fork();
        if (worker == 0) {
            cursor = line;
            dprintf(replies, "%s", Answer().c_str());
            _exit(0);
        }
        int status;
        if (worker < 0 || waitpid(worker, &status, 0) < 0) _exit(1);
        dprintf(replies, "\t%d\n", status);
    }
    _exit(0);
}
