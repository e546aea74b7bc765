// What the vendor's compiler has built in, for the host side of a program. It comes before every source.
#pragma once
#include "shared_constants.h"
#include "protocol.h"
#include "launches.h"

// vreg/programs/host_side.py reads these attributes, and removes them.
#define __global__ __attribute__((vreg_kernel))
#define __aicore__ __attribute__((vreg_device))
#define __host__ __attribute__((vreg_host))
#define __host_aicore__
#define __simd_vf__ __aicore__
#define __simt_vf__ __aicore__
#define __simd_callee__ __aicore__
#define __simt_callee__ __aicore__
#define __ubuf__ __aicore__
#define __constant__ __aicore__
#define __gm__
#define __vector__
#define __cube__
#define __mix__(...)
#define __schedmode__(...)
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define LAUNCH_BOUND(...)
#define __no_simd_vf_fusion__
#define __forceinline__ inline
#define GM_ADDR uint8_t*
