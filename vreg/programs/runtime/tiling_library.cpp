// The code behind tiling_library.h.
#include "framework.h"

#include "framework.cpp"
#include "library_tilings.cpp"
#include "records.cpp"
#include "scratch_sizes.cpp"

// Only an operator folder has a use for the structs that are registered.
int vreg_host::AddStruct(const char*, optiling::TilingDef* (*)()) { return 0; }

__attribute__((init_priority(65535))) static struct Cores {
    Cores() { vreg_host::call.cores = atoi(getenv("VREG_PROGRAM_CORES")); }
} cores;
