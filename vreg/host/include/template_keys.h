// The host's side of ASCENDC_TPL_*: packing template arguments into a tiling key.
#pragma once
#include "shared_constants.h"

namespace vreg_host {
struct KeyArgument {
    const char* name;
    unsigned bits;
    bool by_position;
    std::vector<uint64_t> values;
};
uint64_t EncodeKey(const std::vector<KeyArgument>& declared, std::initializer_list<uint64_t> values);
}  // namespace vreg_host

constexpr uint64_t INVALID_TILING_KEY = UINT64_MAX;

#define ASCENDC_TPL_UINT_DECL(name, bits, ...) vreg_host::KeyArgument{#name, bits, true, {__VA_ARGS__}}
#define ASCENDC_TPL_BOOL_DECL(name, ...) vreg_host::KeyArgument{#name, 1}
#define ASCENDC_TPL_DTYPE_DECL(name, ...) vreg_host::KeyArgument{#name, 8}
#define ASCENDC_TPL_DATATYPE_DECL(name, ...) vreg_host::KeyArgument{#name, 8}
#define ASCENDC_TPL_FORMAT_DECL(name, ...) vreg_host::KeyArgument{#name, 8}
#define ASCENDC_TPL_KERNEL_TYPE_DECL(name, ...) vreg_host::KeyArgument{#name, 8}
#define ASCENDC_TPL_ARGS_DECL(type, ...) static std::vector<vreg_host::KeyArgument> g_tilingDeclareParams{__VA_ARGS__}
#define ASCENDC_TPL_SEL(...)
#define GET_TPL_TILING_KEY(...) vreg_host::EncodeKey(g_tilingDeclareParams, {__VA_ARGS__})
#define ASCENDC_TPL_SEL_PARAM(context, ...) do { (context)->SetTilingKey(GET_TPL_TILING_KEY(__VA_ARGS__)); } while (0)
