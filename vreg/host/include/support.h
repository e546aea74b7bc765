// Logging and the bounded string functions.
#pragma once

extern "C" {
int32_t CheckLogLevel(int32_t module, int32_t level);  // true for errors alone
void DlogRecord(int32_t module, int32_t level, const char* format, ...);
}
// Libraries log each error before they report it, so reports add nothing.
#define REPORT_INNER_ERR_MSG(...) ((void)0)
#define REPORT_PREDEFINED_ERR_MSG(...) ((void)0)
#define REPORT_INNER_ERROR(...) ((void)0)
#define REPORT_CALL_ERROR(...) ((void)0)
#define REG_FORMAT_ERROR_MSG(...)

using errno_t = int;
#define EOK 0
errno_t memset_s(void* to, size_t room, int byte, size_t count);
errno_t memcpy_s(void* to, size_t room, const void* from, size_t count);
errno_t memmove_s(void* to, size_t room, const void* from, size_t count);
errno_t strcpy_s(char* to, size_t room, const char* from);
errno_t strncpy_s(char* to, size_t room, const char* from, size_t count);
errno_t strcat_s(char* to, size_t room, const char* from);
int sprintf_s(char* to, size_t room, const char* format, ...);
int snprintf_s(char* to, size_t room, size_t count, const char* format, ...);
int vsnprintf_s(char* to, size_t room, size_t count, const char* format, va_list arguments);

// The toolkit's headers put these in scope, and sources rely on it.
namespace matmul_tiling {}
namespace ge {
using std::map;
using std::string;
using std::vector;
}
using std::map;
using std::string;
using std::vector;
