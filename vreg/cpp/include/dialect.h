// The keywords and macros that the vendor's compiler has built in.
#include <float.h>
#include <stddef.h>
#include <stdint.h>

#include <initializer_list>
#include <limits>
#include <new>
#include <tuple>
#include <type_traits>
#include <utility>

#define __NPU_ARCH__ 3510
#define __CCE_AICORE__ 310
#define __DAV_C310__
#define __DAV_C310_VEC__
#define __DAV_VEC__
#define ASC_DEVKIT_MAJOR 9
#define ASC_DEVKIT_MINOR 1

#define __aicore__
#define __host__
#define __host_aicore__
#define __vector__
#define __cube__
#define __simt_vf__
#define __simt_callee__
#define __simd_callee__
#define __no_simd_vf_fusion__
#define __forceinline__ inline
#define __launch_bounds__(threads) __attribute__((annotate("bound", int(threads))))
#define LAUNCH_BOUND __launch_bounds__
// Overloads tell the UB from other memory. GM and the stack are told apart at run time.
#define __ubuf__ __attribute__((address_space(6)))
#define __local_mem__ __ubuf__
#define __gm__
#define __cbuf__ __attribute__((address_space(2)))
#define GM_ADDR __gm__ uint8_t*
#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASC_IS_AIV ASCEND_IS_AIV
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define ASSERT_MSG ascendc_assert
#define ascendc_assert(condition, ...) (static_cast<bool>(condition) ? void() : ::vreg::Fail(#condition, ##__VA_ARGS__))
#undef assert
#define assert ascendc_assert
#define KERNEL_LOG(...)
#define likely(x) (x)
#define unlikely(x) (x)

// The sections mark functions in the IR. The body of a vector function is put in a vector scope there.
#define __global__ __attribute__((section("vreg,kernel")))
#define __simd_vf__ __attribute__((section("vreg,vf")))
#define __VEC_SCOPE__ if (::vreg::Scope vreg_scope; true)

// These have no definitions: vreg.cpp.lower gives each call its meaning.
extern "C" {
void vreg_enter(int isFunction);
void vreg_leave();
[[noreturn]] void vreg_broken(int error);
void vreg_lacks(int gap);
uint64_t vreg_argument(int parameter, int type, int isPointer);
void vreg_declare(int kind, void* target);
void vreg_assign(int kind, void* target, const void* source);
// A call is its operands, then vreg_issue, then its results.
void vreg_register(int kind, const void* source, int type, int count);
void vreg_pointer(int type, int space, uint64_t word);
void vreg_scalar(int type, uint64_t bits);
void vreg_count(int type, uint64_t bits);
void vreg_type(int type);
void vreg_choice(int kind, int value);
void vreg_nothing();
void vreg_begin();
void vreg_end(int kind);
void vreg_expect(int type);
void vreg_issue(int form);
void vreg_take_register(int kind, void* target);
uint64_t vreg_take();
void vreg_show(int type, uint64_t bits);
void vreg_show_pointer(int isText, uint64_t word);
void vreg_say(int isAssertion);
float vreg_widen(int type, uint8_t bits);
uint8_t vreg_narrow(int type, float value);
}
