// The code behind acl.h and launches.h. A device pointer is the emulator's own word for it, so it may be
// stored anywhere, and host code that reads through one crashes as it does beside a chip.
#include <cxxabi.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <functional>
#include <string>
#include <vector>

#include "program.h"
#include "acl.h"

namespace vreg_program {
namespace {
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool OnDevice(const void* address) { return uint64_t(address) >> 62 == 1; }
int Setting(const char* name) { return atoi(getenv(name)); }

// One request and its reply. vreg ends this process if it finds a fault.
class Request {
public:
    Request(Call call, Place place, std::initializer_list<uint64_t> numbers)
    {
        pthread_mutex_lock(&mutex);
        fflush(nullptr);  // kernels and reports print too
        uint64_t head[16] = {call, uint64_t(place.line), strlen(place.file), strlen(place.text)};
        memcpy(head + 4, numbers.begin(), 8 * numbers.size());
        Write(head, sizeof(head));
        Write(place.file, head[2]);
        Write(place.text, head[3]);
    }
    ~Request() { pthread_mutex_unlock(&mutex); }

    void Write(const void* from, size_t count) { Move(from, count, true); }
    void Read(void* to, size_t count) { Move(to, count, false); }
    uint64_t Reply()
    {
        uint64_t reply;
        Read(&reply, sizeof(reply));
        return reply;
    }

private:
    void Move(const void* address, size_t count, bool outward)
    {
        static const int channel = Setting("VREG_PROGRAM_CHANNEL");
        for (char* at = (char*)address; count;) {
            ssize_t done = outward ? write(channel, at, count) : read(channel, at, count);
            if (done < 0 && errno == EINTR) continue;
            if (done < 0 && errno == EFAULT) raise(SIGUSR2);  // vreg explains it
            if (done <= 0) _exit(1);
            at += done;
            count -= done;
        }
    }
};

struct Handle;

// Work that was captured, in the order in which it was issued.
struct Model {
    std::vector<std::function<void()>> work;
    std::vector<Handle*> members;
};

// A stream, an event or a context.
struct Handle {
    Model* capture = nullptr;
    int64_t nanoseconds = 0;  // of an event: the modelled time of all launches before it

    void Join(Model* model)
    {
        if ((capture = model)) model->members.push_back(this);
    }
};

Model* CaptureOf(void* handle) { return handle ? ((Handle*)handle)->capture : nullptr; }

aclError Issue(aclrtStream stream, std::function<void()> work)
{
    if (Model* model = CaptureOf(stream)) model->work.push_back(work);
    else work();
    return ACL_SUCCESS;
}

template <class T>
aclError Drop(void* handle)
{
    delete (T*)handle;
    return handle ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM;
}

template <class T, class Value>
aclError Give(T* place, Value value)
{
    if (!place) return ACL_ERROR_INVALID_PARAM;
    *place = value;
    return ACL_SUCCESS;
}
}  // namespace

float Widen(uint16_t bits, int fractionBits)
{
    int top = (1 << (15 - fractionBits)) - 1, exponent = bits >> fractionBits & top;
    int fraction = bits & ((1 << fractionBits) - 1), scale = (exponent ? exponent : 1) - top / 2 - fractionBits;
    float size = exponent == top ? (fraction ? NAN : INFINITY) : ldexpf(fraction + (!!exponent << fractionBits), scale);
    return bits >> 15 ? -size : size;
}

uint16_t Narrow(double value, int fractionBits)
{
    int top = (1 << (15 - fractionBits)) - 1, least = 1 - top / 2, infinity = top << fractionBits;
    int sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value)) return sign | infinity | isnan(value) << (fractionBits - 1);
    int exponent = value == 0 || ilogb(value) < least ? least : ilogb(value);
    int bits = ((exponent - least) << fractionBits) + int(nearbyint(ldexp(fabs(value), fractionBits - exponent)));
    return sign | (bits < infinity ? bits : infinity);
}

void Send(const Shape& shape, int unit, const char* name, const Argument* arguments, size_t count)
{
    std::string bytes;
    for (size_t i = 0; i < count; ++i) {
        bytes.append((const char*)&arguments[i].size, sizeof(uint64_t));
        bytes.append((const char*)arguments[i].address, arguments[i].size);
    }
    Issue(shape.stream, [=] {
        char* readable = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
        const dim3 &b = shape.blocks, &t = shape.threads;
        Request request(
            LAUNCH, {shape.place.file, shape.place.line, readable ? readable : name},
            {uint64_t(unit), count, shape.ubBytes, shape.hasThreads, b.x, b.y, b.z, t.x, t.y, t.z});
        request.Write(bytes.data(), bytes.size());
        request.Reply();
        free(readable);
    });
}
}  // namespace vreg_program

using namespace vreg_program;

aclError aclrtMallocAt(Place place, void** address, size_t size, aclrtMemMallocPolicy)
{
    if (!address || !size) return ACL_ERROR_INVALID_PARAM;
    *address = (void*)Request(ALLOCATE, place, {size}).Reply();
    return *address ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtFreeAt(Place place, void* address)
{
    return address ? Request(FREE, place, {uint64_t(address)}).Reply() : ACL_ERROR_INVALID_PARAM;
}

aclError aclrtMemcpyAt(
    Place place, void* to, size_t room, const void* from, size_t count, aclrtMemcpyKind kind, aclrtStream stream)
{
    return !count ? ACL_SUCCESS : Issue(stream, [=] {
        Request request(COPY, place, {uint64_t(to), room, uint64_t(from), count, uint64_t(kind)});
        request.Reply();
        if (!OnDevice(from) && !OnDevice(to)) memmove(to, from, count);
        else if (!OnDevice(from)) request.Write(from, count);
        else if (!OnDevice(to)) request.Read(to, count);
    });
}

aclError aclrtMemsetAt(Place place, void* to, size_t room, int32_t value, size_t count, aclrtStream stream)
{
    return !count ? ACL_SUCCESS : Issue(stream, [=] {
        Request(FILL, place, {uint64_t(to), room, uint8_t(value), count}).Reply();
        if (!OnDevice(to)) memset(to, value, count);
    });
}

aclError aclrtMallocHost(void** address, size_t size)
{
    if (!address || !size) return ACL_ERROR_INVALID_PARAM;
    return posix_memalign(address, 64, size) ? ACL_ERROR_BAD_ALLOC : ACL_SUCCESS;
}

aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attribute, int64_t* value)
{
    return Give(value, Setting("VREG_PROGRAM_CORES") / (attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM ? 1 : 2));
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
    if (!event) return ACL_ERROR_INVALID_PARAM;
    ((Handle*)event)->Join(CaptureOf(stream));
    ((Handle*)event)->nanoseconds = Request(CLOCK, {}, {0}).Reply();
    return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
{
    if (stream && CaptureOf(event)) ((Handle*)stream)->Join(CaptureOf(event));
    return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end)
{
    if (!start || !end) return ACL_ERROR_INVALID_PARAM;
    return Give(milliseconds, (((Handle*)end)->nanoseconds - ((Handle*)start)->nanoseconds) / 1e6);
}

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode)
{
    if (!stream || CaptureOf(stream)) return ACL_ERROR_INVALID_PARAM;
    ((Handle*)stream)->Join(new Model);
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* model)
{
    Model* captured = CaptureOf(stream);
    if (!captured) return ACL_ERROR_INVALID_PARAM;
    for (Handle* each : captured->members) each->capture = nullptr;
    return Give(model, captured);
}

aclError aclmdlRIExecuteAsync(aclmdlRI model, aclrtStream stream)
{
    if (!model) return ACL_ERROR_INVALID_PARAM;
    for (auto& work : ((Model*)model)->work) Issue(stream, work);
    return ACL_SUCCESS;
}

aclError aclmdlRIDebugJsonPrint(aclmdlRI, const char*, uint32_t) { return ACL_ERROR_FEATURE_UNSUPPORTED; }
aclError aclmdlRIDestroy(aclmdlRI model) { return Drop<Model>(model); }
aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }
aclError aclrtSetDevice(int32_t device) { return device ? ACL_ERROR_RT_INVALID_DEVICEID : ACL_SUCCESS; }
aclError aclrtResetDevice(int32_t device) { return aclrtSetDevice(device); }
aclError aclrtGetDevice(int32_t* device) { return Give(device, 0); }
aclError aclrtGetDeviceCount(uint32_t* count) { return Give(count, 1); }
aclError aclrtGetRunMode(aclrtRunMode* mode) { return Give(mode, ACL_HOST); }
const char* aclrtGetSocName() { return "Ascend950PR_9589"; }
aclError aclrtCreateContext(aclrtContext* context, int32_t) { return Give(context, new Handle); }
aclError aclrtSetCurrentContext(aclrtContext) { return ACL_SUCCESS; }
aclError aclrtDestroyContext(aclrtContext context) { return Drop<Handle>(context); }
aclError aclrtCreateStream(aclrtStream* stream) { return Give(stream, new Handle); }
aclError aclrtDestroyStream(aclrtStream stream) { return Drop<Handle>(stream); }
aclError aclrtSynchronizeStream(aclrtStream) { return ACL_SUCCESS; }
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t) { return ACL_SUCCESS; }
aclError aclrtSynchronizeDevice() { return ACL_SUCCESS; }
aclError aclrtCreateEvent(aclrtEvent* event) { return Give(event, new Handle); }
aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) { return Give(event, new Handle); }
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t) { return Give(event, new Handle); }
aclError aclrtDestroyEvent(aclrtEvent event) { return Drop<Handle>(event); }
aclError aclrtSynchronizeEvent(aclrtEvent) { return ACL_SUCCESS; }
const char* aclGetRecentErrMsg() { return nullptr; }
aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }
aclError aclrtPeekAtLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }
float aclFloat16ToFloat(aclFloat16 value) { return Widen(value, 10); }
aclFloat16 aclFloatToFloat16(float value) { return Narrow(value, 10); }
aclError aclrtFreeHost(void* address) { return free(address), address ? ACL_SUCCESS : ACL_ERROR_INVALID_PARAM; }
