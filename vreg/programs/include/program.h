// What the vendor's compiler has built in, for the host side of a program. It comes before every source.
#pragma once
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

#define ASCRT_INF_F __builtin_inff()
#define ASCRT_NAN_F __builtin_nanf("0x3FFFFF")
#define ASCRT_MAX_NORMAL_F __FLT_MAX__
#define ASCRT_ZERO_F 0.0f
#define ASCRT_ONE_F 1.0f
#define ASCRT_PI_F 3.14159265358979f
#define ASCRT_PIO2_F (ASCRT_PI_F / 2)
#define ASCRT_PIO4_F (ASCRT_PI_F / 4)
#define ASCRT_LN2_F 0.69314718055995f
#define ASCRT_L2E_F 1.44269504088896f
#define ASCRT_SQRT_TWO_F 1.41421356237310f
#define ASCRT_SQRT_HALF_F (ASCRT_SQRT_TWO_F / 2)
