// What the vendor's build gives a kernel: the numbers of types and formats, the tiling key, and the tiling data.
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_STRING 13
#define DT_DUAL_SUB_INT8 14
#define DT_DUAL_SUB_UINT8 15
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_QINT8 18
#define DT_QINT16 19
#define DT_QINT32 20
#define DT_QUINT8 21
#define DT_QUINT16 22
#define DT_RESOURCE 23
#define DT_STRING_REF 24
#define DT_DUAL 25
#define DT_VARIANT 26
#define DT_BF16 27
#define DT_UNDEFINED 28
#define DT_INT4 29
#define DT_UINT1 30
#define DT_INT2 31
#define DT_UINT2 32
#define DT_COMPLEX32 33
#define DT_HIFLOAT8 34
#define DT_FLOAT8_E5M2 35
#define DT_FLOAT8_E4M3FN 36
#define DT_FLOAT8_E8M0 37
#define DT_FLOAT6_E3M2 38
#define DT_FLOAT6_E2M3 39
#define DT_FLOAT4_E2M1 40
#define DT_FLOAT4_E1M2 41
#define DT_MAX 42

#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2
#define FORMAT_NC1HWC0 3
#define FORMAT_FRACTAL_Z 4
#define FORMAT_NC1C0HWPAD 5
#define FORMAT_NHWC1C0 6
#define FORMAT_FSR_NCHW 7
#define FORMAT_FRACTAL_DECONV 8
#define FORMAT_C1HWNC0 9
#define FORMAT_FRACTAL_DECONV_TRANSPOSE 10
#define FORMAT_FRACTAL_DECONV_SP_STRIDE_TRANS 11
#define FORMAT_NC1HWC0_C04 12
#define FORMAT_FRACTAL_Z_C04 13
#define FORMAT_CHWN 14
#define FORMAT_FRACTAL_DECONV_SP_STRIDE8_TRANS 15
#define FORMAT_HWCN 16
#define FORMAT_NC1KHKWHWC0 17
#define FORMAT_BN_WEIGHT 18
#define FORMAT_FILTER_HWCK 19
#define FORMAT_HASHTABLE_LOOKUP_LOOKUPS 20
#define FORMAT_HASHTABLE_LOOKUP_KEYS 21
#define FORMAT_HASHTABLE_LOOKUP_VALUE 22
#define FORMAT_HASHTABLE_LOOKUP_OUTPUT 23
#define FORMAT_HASHTABLE_LOOKUP_HITS 24
#define FORMAT_C1HWNCoC0 25
#define FORMAT_MD 26
#define FORMAT_NDHWC 27
#define FORMAT_FRACTAL_ZZ 28
#define FORMAT_FRACTAL_NZ 29
#define FORMAT_NCDHW 30
#define FORMAT_DHWCN 31
#define FORMAT_NDC1HWC0 32
#define FORMAT_FRACTAL_Z_3D 33
#define FORMAT_CN 34
#define FORMAT_NC 35
#define FORMAT_DHWNC 36
#define FORMAT_FRACTAL_Z_3D_TRANSPOSE 37
#define FORMAT_FRACTAL_ZN_LSTM 38
#define FORMAT_FRACTAL_Z_G 39
#define FORMAT_RESERVED 40
#define FORMAT_ALL 41
#define FORMAT_NULL 42
#define FORMAT_ND_RNN_BIAS 43
#define FORMAT_FRACTAL_ZN_RNN 44
#define FORMAT_NYUV 45
#define FORMAT_NYUV_A 46
#define FORMAT_NCL 47
#define FORMAT_MAX 0xff

template <int id>
struct TypeFromId {
    using type = void;
};
#define VREG_TYPE(id, Type) template <> struct TypeFromId<id> { using type = Type; };
VREG_TYPE(DT_FLOAT, float)
VREG_TYPE(DT_FLOAT16, half)
VREG_TYPE(DT_BF16, bfloat16_t)
VREG_TYPE(DT_DOUBLE, double)
VREG_TYPE(DT_BOOL, bool)
VREG_TYPE(DT_INT4, AscendC::int4b_t)
VREG_TYPE(DT_COMPLEX32, complex32)
VREG_TYPE(DT_COMPLEX64, complex64)
VREG_TYPE(DT_HIFLOAT8, hifloat8_t)
VREG_TYPE(DT_FLOAT8_E5M2, fp8_e5m2_t)
VREG_TYPE(DT_FLOAT8_E4M3FN, fp8_e4m3fn_t)
VREG_TYPE(DT_FLOAT8_E8M0, fp8_e8m0_t)
VREG_TYPE(DT_FLOAT4_E2M1, fp4x2_e2m1_t)
VREG_TYPE(DT_FLOAT4_E1M2, fp4x2_e1m2_t)
VREG_TYPE(DT_INT8, int8_t)
VREG_TYPE(DT_INT16, int16_t)
VREG_TYPE(DT_INT32, int32_t)
VREG_TYPE(DT_INT64, int64_t)
VREG_TYPE(DT_UINT8, uint8_t)
VREG_TYPE(DT_UINT16, uint16_t)
VREG_TYPE(DT_UINT32, uint32_t)
VREG_TYPE(DT_UINT64, uint64_t)

#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#define TILING_KEY_LIST(...) ::vreg::IsAmong(TILING_KEY_VAR, __VA_ARGS__)
#define ENABLE_DETERMINISTIC()
#define ENABLE_FEATURE_FOR_COMPILE(...)
#define ENABLE_FEATURE_FOR_TILING(...)
#define PRELOAD(length) AscendC::ICachePreLoad(length)
#define UB_ADDR __ubuf__ uint8_t*
#define KERNEL_TASK_TYPE(...)
#define KERNEL_TASK_TYPE_DEFAULT(...)

// The generated header of a tiling struct names it as VREG_TILING_TYPE. A kernel's own choice hides that.
#define REGISTER_TILING_DEFAULT(...) using VregTiling = __VA_ARGS__
#define REGISTER_TILING_FOR_TILINGKEY(...)
#define REGISTER_NONE_TILING
#define __tiling_data_ptr__ __gm__
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(VregTiling, name, address)
#define GET_TILING_DATA_WITH_STRUCT(type, name, address) type name = ::vreg::Read<type>(address);
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, address) type* name = (type*)(address);
#define COPY_TILING_WITH_STRUCT(type, address, name)    \
    type vreg_copy_##name = ::vreg::Read<type>(address); \
    type* name = &vreg_copy_##name;
#define COPY_TILING_WITH_ARRAY(type, count, address, name)                   \
    type vreg_copy_##name[count];                                            \
    __builtin_memcpy(vreg_copy_##name, (address), sizeof(vreg_copy_##name)); \
    type(*name)[count] = &vreg_copy_##name;
#define GET_TILING_DATA_MEMBER(type, member, name, address) \
    decltype(type::member) name;                            \
    __builtin_memcpy((void*)&name, &((const type*)(address))->member, sizeof(name));

namespace vreg {
template <class... Keys>
constexpr bool IsAmong(uint64_t key, Keys... keys) { return ((key == uint64_t(keys)) || ...); }

template <class T>
T Read(const void* address)
{
    T value;
    __builtin_memcpy((void*)&value, address, sizeof(T));
    return value;
}
}  // namespace vreg

// A template key's declaration matters to the host alone.
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_ARGS_SEL(...)
#define ASCENDC_TPL_SEL(...)
