// The code behind tiling_library.h.
#include "framework.h"

#include "framework.cpp"
#include "records.cpp"
#include "scratch_sizes.cpp"

__attribute__((init_priority(65535))) static struct Cores {
    Cores() { vreg_host::call.cores = atoi(getenv("VREG_PROGRAM_CORES")); }
} cores;
