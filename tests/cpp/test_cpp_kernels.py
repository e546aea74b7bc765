"""Whole C++ kernels: the checks on scalar code, their arguments, and what a build gives them."""

import builtins
import re
from pathlib import Path

import numpy as np
import pytest

import vreg
from vreg.cpp.source.diagnosis import Diagnosis
from vreg.cpp.source.prune import Error
from vreg.native.context import Line

SCALAR = Path(__file__).with_name("scalar_faults.cpp")
MARKED = [
    (lineno, found[1])
    for lineno, line in enumerate(SCALAR.read_text().splitlines(), 1)
    if (found := re.search(r"\S  // (\w+)$", line))
]
HEAD = '#include "kernel_operator.h"\nusing namespace AscendC;\n'


def load(folder, text, name="k", **options):
    (folder / "k.cpp").write_text(HEAD + text)
    return vreg.load_cpp(folder / "k.cpp", name, **options)


def first_of(kernel, *arguments):
    y = np.zeros(8, np.int32)
    kernel[1](y, *arguments)
    return y[0]


@pytest.mark.parametrize("which", range(len(MARKED)))
def test_a_scalar_fault_is_reported_at_its_line_and_its_twin_is_clean(which):
    kernel, (lineno, name) = vreg.load_cpp(SCALAR, "scalar"), MARKED[which]
    with pytest.raises(getattr(vreg, name, None) or getattr(builtins, name), match=f"cpp:{lineno}\\b"):
        first_of(kernel, which, 1)
    assert [first_of(kernel, which, 0) for _ in range(2)] == [7, 7]


@pytest.mark.parametrize(
    ("name", "values", "codes"),
    [
        ("hifloat8_t", [0, 1, -1.125, 2, np.inf], [0, 0x08, 0x89, 0x10, 0x6F]),
        ("fp8_e8m0_t", [0, 1, 0.25, 2, 2.0**127], [0, 127, 125, 128, 254]),
        ("fp8_e5m2_t", [0, 1, -1.25, 2, np.inf], [0, 0x3C, 0xBD, 0x40, 0x7C]),
    ],
)
def test_a_scalar_float_of_one_byte_converts_both_ways(tmp_path, name, values, codes):
    text = """__global__ void k(GM_ADDR codes, __gm__ float* back, __gm__ float* x) {
        auto y = (__gm__ T*)codes;
        DataCopyPadExtParams<T> unused;
        for (int i = 0; i < 5; ++i) { y[i] = T(x[i]); back[i] = float(y[i]); }
    }"""
    y, back = np.zeros(5, np.uint8), np.zeros(5, np.float32)
    kernel = load(tmp_path, f"using T = {name};\n{text}")
    kernel[1](y, back, np.array(values, np.float32))
    assert (y.tolist(), back.tolist()) == (codes, values)


def test_a_kernel_may_include_the_toolkits_platform_header(tmp_path):
    text = '#include "platform/platform_info.h"\n__global__ void k(__gm__ int* y) { y[0] = 7; }'
    assert first_of(load(tmp_path, text)) == 7


def test_tiling_data_is_bytes_or_a_structured_scalar(tmp_path):
    kernel = load(
        tmp_path,
        """struct Data { int16_t a; int64_t b[2]; };
        __global__ void k(__gm__ int* y, GM_ADDR tiling, GM_ADDR absent) {
            GET_TILING_DATA_WITH_STRUCT(Data, data, tiling);
            y[0] = data.a + data.b[1] + (absent == nullptr);
        }""",
    )
    data = np.array((3, [0, 40]), np.dtype([("a", "i2"), ("b", "i8", 2)], align=True))[()]
    assert first_of(kernel, data, None) == first_of(kernel, data.tobytes(), None) == 44
    with pytest.raises(vreg.OutOfBounds, match="tiling"):
        first_of(kernel, data.tobytes()[:-8], None)


def test_a_struct_by_value_is_a_tuple_or_a_structured_scalar(tmp_path):
    kernel = load(
        tmp_path,
        """struct Data { int16_t a; int64_t b[2]; float c; };
        __global__ void k(__gm__ int* y, Data data) { y[0] = data.a + data.b[1] + data.c; }""",
    )
    values = (3, (0, 40), 2.0)
    data = np.array(values, [("a", "i2"), ("b", "i8", 2), ("c", "f4")])[()]
    assert first_of(kernel, values) == first_of(kernel, data) == 45


def test_what_vreg_lacks_matters_only_when_it_runs(tmp_path):
    kernel = load(
        tmp_path,
        """constexpr MatmulConfig CONFIG = GetNormalConfig();
        struct Op {
            CubeSettings cube;
            int value = 5;
            void Multiply(const MatmulShape& shape) {}
            int Run(int path) {
                if (path == 1) { cube.depth = 1; }
                if (path == 2) { int pow = Unheard(CONFIG); return 1 << pow; }
                return value;
            }
        };
        __global__ void k(__gm__ int* y, int path) { y[0] = Op().Run(path); }""",
    )
    assert first_of(kernel, 0) == 5
    for path, name in ((1, "CubeSettings"), (2, "GetNormalConfig")):
        with pytest.raises(vreg.NotModelled, match=f"(?s)needs ({name}).*k.cpp:{8 + path}"):
            first_of(kernel, path)


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("queue.EnQeu(x);", vreg.KernelError, "(?i)did you mean '?EnQue"),
        ("queue.FreeTensr(x);", vreg.KernelError, "did you mean 'FreeTensor'"),
        ("Duplicate(1.0f, x, 8);", vreg.NotModelled, "fit no form of AscendC::Duplicate"),
    ],
)
def test_a_slip_is_not_only_blamed_on_vreg(tmp_path, statement, error, message):
    text = "__global__ void k(__gm__ int* y) { TQue<TPosition::VECIN, 1> queue; LocalTensor<float> x; %s }"
    with pytest.raises(error, match=message):
        first_of(load(tmp_path, text % statement))


def test_tiling_data_with_an_unknown_field_is_never_read_with_another_layout(tmp_path):
    kernel = load(
        tmp_path,
        """struct Data { CubeSettings cube; int rows; };
        __global__ void k(__gm__ int* y) { y[0] = ((Data*)y)->rows; }""",
    )
    with pytest.raises(vreg.NotModelled, match="CubeSettings"):
        first_of(kernel)


def test_a_mistake_is_an_error_on_loading(tmp_path):
    with pytest.raises(vreg.KernelError, match=r"k.cpp:3.*did you mean 'GetBlockIdx'"):
        load(tmp_path, "__global__ void k(__gm__ int* y) { y[0] = GetBlokIdx(); }")


def test_a_class_templates_constant_is_a_template_argument(tmp_path):
    function = load(
        tmp_path,
        """template <class T> struct Op {
            static constexpr Reg::CastTrait trait{Reg::RegLayout::ZERO,
                Reg::SatMode::NO_SAT, Reg::MaskMergeMode::ZEROING, RoundMode::CAST_RINT};
            float scale_; TBuf<> buffer_; TQue<TPosition::VECIN, 1> queue_;
            void Run(uint32_t count) {
                auto x = (__ubuf__ int*)queue_.template DeQue<int>().GetPhyAddr();
                auto y = (__ubuf__ float*)buffer_.Get<float>().GetPhyAddr();
                __VEC_SCOPE__ {
                    Reg::RegTensor<int> whole; Reg::RegTensor<float> v;
                    vector_bool mask = plt_b32(count, POST_UPDATE);
                    Reg::LoadAlign(whole, x);
                    Reg::Cast<float, int, trait>(v, whole, mask);
                    Reg::Muls(v, v, scale_, mask);
                    Reg::StoreAlign(y, v, mask);
                }
            }
        };""",
        "Op<half>::Run",
    )
    y, members = np.zeros(64, "f4"), {"queue_": np.arange(64, dtype="i4")}
    function(3, members={**members, "buffer_": y, "scale_": 0.5})
    assert y[:4].tolist() == [0, 0.5, 1, 0]
    with pytest.raises(vreg.UninitializedRead, match="scale_"):
        function(3, members={**members, "buffer_": y})


TYPED = """__global__ void k(__gm__ int* y) {
#if ORIG_DTYPE_X == DT_FLOAT
    y[0] = 4;
#elif ORIG_DTYPE_X == DT_FLOAT16
    y[0] = 2;
#endif
}"""


def test_type_macros_choose_the_branch_and_an_absent_one_is_refused(tmp_path):
    assert first_of(load(tmp_path, TYPED, defines={"ORIG_DTYPE_X": "DT_FLOAT16"})) == 2
    with pytest.raises(vreg.KernelError, match="defines ORIG_DTYPE_X"):
        load(tmp_path, TYPED)


def test_an_include_is_found_in_a_library_or_on_cpath_or_else_refused(tmp_path, monkeypatch):
    text = '#include "util/value.h"\n#ifndef V\n#define V 0\n#endif\n__global__ void k(int* y) { *y = V; }'
    with pytest.raises(vreg.NotModelled, match=r"k.cpp:3 includes util/value.h"):
        load(tmp_path, text)
    assert first_of(load(tmp_path, text, skip_includes=True)) == 0
    (header := tmp_path / "tree/inc/util/value.h").parent.mkdir(parents=True)
    header.write_text("#define V 1")
    assert first_of(load(tmp_path, text, libraries=[tmp_path / "tree"])) == 1
    monkeypatch.setenv("CPATH", str(tmp_path / "tree/inc"))
    for value in (2, 3):
        header.write_text(f"#define V {value}")
        assert first_of(load(tmp_path, text)) == value


def test_a_report_names_the_users_line_and_not_a_librarys(tmp_path):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/put.h").write_text("inline void Put(int* y, int i) { y[i] = 1; }")
    (user := tmp_path / "user").mkdir()
    text = '#include "put.h"\n__global__ void k(int* y) {\n Put(y, 8); }'
    with pytest.raises(vreg.OutOfBounds) as caught:
        first_of(load(user, text, libraries=[tmp_path / "library"]))
    assert (caught.value.filename, caught.value.lineno) == (str(user / "k.cpp"), 5)


def test_a_file_in_gbk_with_a_line_directive(tmp_path):
    text = "// 搬运数据\r\n__global__ void k(int* y, int i) {\r\n#line 70\r\n y[i] = 6; /* 写 */ }"
    (tmp_path / "k.cpp").write_bytes(text.encode("gbk"))
    kernel = vreg.load_cpp(tmp_path / "k.cpp", "k")
    assert first_of(kernel, 0) == 6
    with pytest.raises(vreg.OutOfBounds, match=r"k\.cpp:70"):
        first_of(kernel, 8)


def test_endless_recursion_and_a_huge_variable_are_errors(tmp_path):
    kernel = load(
        tmp_path,
        """int Down(int n) { return n ? Down(n - 1) + 1 : 0; }
        int Huge(int n) { int all[1 << 28]; all[n] = 1; return n ? Huge(n - 1) : all[n]; }
        __global__ void k(int* y, int n) { *y = n ? Down(n) : Huge(n); }""",
    )
    assert first_of(kernel, 20) == 20
    for n in (10**9, 0):
        with pytest.raises((vreg.KernelError, vreg.NotModelled), match=r"nest more than|variables"):
            first_of(kernel, n)


def test_a_kernel_may_be_named_abs_and_register_its_tiling_late(tmp_path):
    kernel = load(
        tmp_path,
        """#include <stdlib.h>
        struct Data { TypeFromId<DT_INT16>::type value; };
        extern "C" __global__ __aicore__ void abs(__gm__ int* y, GM_ADDR tiling) {
            GET_TILING_DATA(data, tiling);
            REGISTER_TILING_DEFAULT(Data);
            y[0] = -data.value;
        }""",
        "abs",
    )
    assert first_of(kernel, np.int16(-9).tobytes()) == 9


def test_a_kernel_may_declare_a_built_in_vector_type_again(tmp_path):
    kernel = load(
        tmp_path,
        """namespace own { typedef int32_t int4 __attribute__((ext_vector_type(4))); }
        using namespace own;
        __global__ __aicore__ void last(__gm__ int* y) { own::int4 v = *(__gm__ int4*)y; y[0] = v.w; }""",
        "last",
    )
    y = np.int32([1, 2, 3, 4])
    kernel[1](y)
    assert y[0] == 4


def test_the_vendors_number_words_are_declared_and_a_namespace_may_hide_them(tmp_path):
    source = """namespace own { constexpr int FOUR = -4; constexpr int VALUE = FOUR * int(TWO); }
        __global__ __aicore__ void words(__gm__ int* y) { y[0] = own::VALUE + int(SIXTEEN); }"""
    y = np.zeros(1, np.int32)
    load(tmp_path, source, "words")[1](y)
    assert y[0] == 8


def test_operators_on_tensors_and_limits_that_fill_them(tmp_path):
    kernel = load(
        tmp_path,
        """__global__ void k(__gm__ float* y) {
            LocalTensor<float> a(TPosition::VECCALC, 0, 64), b(TPosition::VECCALC, 256, 64);
            LocalTensor<uint8_t> less(TPosition::VECCALC, 512, 32);
            NumericLimits<float>::Lowest(b, 64);
            Duplicate(b, 3.0f, 61);
            CreateVecIndex(a, 0.0f, 64);
            less = a < b;
            a = a - b;
            a = a / b;
            PipeBarrier<PIPE_ALL>();
            y[0] = a(9), y[1] = a(63), y[2] = less(0), y[3] = b(63);
        }""",
    )
    y = np.zeros(4, np.float32)
    kernel[1](y)
    assert y.tolist() == [2, -1, 0b111, np.finfo(np.float32).min]


def test_pairs_of_floats_are_moved_whole_and_in_parts(tmp_path):
    kernel = load(
        tmp_path,
        """using Four = float __attribute__((vector_size(16)));
        complex64 Swapped(complex64 z) { return {z.imag, z.real}; }
        __global__ void k(__gm__ float* y) {
            union { Four all; complex64 pairs[2]; } u{Four{y[0], y[1], y[2], y[3]}};
            u.pairs[1] = Swapped(u.pairs[0]);
            Four four = u.all;
            y[0] = four[0], y[1] = four[1], y[2] = four[2], y[3] = four[3];
        }""",
    )
    y = np.float32([1, 2, 3, 4])
    kernel[1](y)
    assert y.tolist() == [1, 2, 2, 1]


def test_an_error_in_the_header_names_the_users_line_after_any_number_of_notes():
    own, users = Line("/vreg/header.h", 1), Line(__file__, 1)
    notes = [*[(own, "candidate template ignored")] * 9, (users, "in instantiation requested here")]
    error = Diagnosis({__file__}, [], set()).exception(Error("no matching function", own, notes, None))
    assert f"{__file__}:1: note: in instantiation" in str(error) and error.filename == __file__


@pytest.mark.parametrize(
    ("bit", "expected"), [(0, [65504, -65504, 0, 1.5]), (1, [np.inf, -np.inf, np.nan, 1.5])]
)
def test_a_threads_cast_saturates_only_if_ctrl_lets_it(tmp_path, bit, expected):
    kernel = load(
        tmp_path,
        """__simt_vf__ void Narrow(__gm__ half* y, __gm__ float* x) {
            y[threadIdx.x] = __float2half_rn_sat(x[threadIdx.x]);
        }
        __global__ void k(__gm__ half* y, __gm__ float* x, int bit) {
            SetCtrlSpr<60, 60>(bit);
            asc_vf_call<Narrow>(dim3(4), y, x);
        }""",
    )
    y = np.zeros(4, np.float16)
    kernel[1](y, np.float32([1e6, -np.inf, np.nan, 1.5]), bit)
    np.testing.assert_array_equal(y, expected)


def test_a_threads_tests_of_floats_do_not_clash_with_the_librarys(tmp_path):
    kernel = load(
        tmp_path,
        """template <class T> __simt_callee__ int Kind(T x) {
            return signbit(x) + 2 * isfinite(x) + 4 * isinf(x) + 8 * isnan(x);
        }
        __simt_vf__ void Tell(__gm__ int* y, __gm__ float* x) {
            y[threadIdx.x] = 100 * Kind(x[threadIdx.x]) + Kind(half(x[threadIdx.x]));
        }
        __global__ void k(__gm__ int* y, __gm__ float* x) { asc_vf_call<Tell>(dim3(4), y, x); }""",
    )
    y = np.zeros(4, np.int32)
    kernel[1](y, np.float32([-0.0, 1, -np.inf, np.nan]))
    assert y.tolist() == [303, 202, 505, 808]


def test_the_vendors_own_type_traits(tmp_path):
    kernel = load(
        tmp_path,
        """template <class T> int traits = Std::IsSame<T, half>::value + 2 * Std::is_tuple_v<T>;
        __global__ void k(__gm__ int* y, int) {
            y[0] = 100 * traits<half> + 10 * traits<Std::tuple<int, half>> + traits<int>;
        }""",
    )
    assert first_of(kernel, 0) == 120


def test_a_threads_checked_sum_is_carried_into_a_later_loop(tmp_path):
    kernel = load(
        tmp_path,
        """__simt_vf__ void Climb(__gm__ int* y, int first, int step) {
            int a = int(threadIdx.x) * step - first, b = int(threadIdx.x) - first;
            while (a < 0) a += step;
            while (b < 0) b += step;
            y[threadIdx.x] = 100 * a + b;
        }
        __global__ void k(__gm__ int* y, int a, int b) { asc_vf_call<Climb>(dim3(8), y, a, b); }""",
    )
    y = np.zeros(8, np.int32)
    kernel[1](y, 7, 3)
    assert y.tolist() == [100 * max(3 * i - 7, 2) + (i - 7) % 3 for i in range(8)]


@pytest.mark.parametrize("type_", ["int32_t", "uint64_t"])
def test_zero_times_an_uninitialised_number_is_defined(tmp_path, type_):
    body = f"{type_} stride, index = n; if (n > 1) stride = 2; y[index * stride] = 5;"
    kernel = load(tmp_path, f"__global__ void k(__gm__ int* y, int n) {{ {body} }}")
    assert first_of(kernel, 0) == 5
    with pytest.raises(vreg.UninitializedRead, match="stride"):
        first_of(kernel, 1)


def test_a_thread_calls_functions_that_the_c_library_also_declares(tmp_path):
    kernel = load(
        tmp_path,
        """__simt_vf__ void Turn(__gm__ float* y) {
            float x = y[0], sine, cosine;
            sincosf(x, &sine, &cosine);
            y[0] = sine, y[1] = cosine, y[2] = lrintf(x), y[3] = lroundf(x);
        }
        __global__ void k(__gm__ float* y) { asc_vf_call<Turn>(dim3(1), y); }""",
    )
    y = np.full(4, 2.5, np.float32)
    kernel[1](y)
    assert np.allclose(y, [np.sin(2.5), np.cos(2.5), 2, 3])


def test_one_16_bit_float_is_assigned_to_the_other(tmp_path):
    body = "const half h = n; bfloat16_t b; half back; b = h * h; back = b; y[0] = float(back);"
    assert first_of(load(tmp_path, f"__global__ void k(__gm__ int* y, int n) {{ {body} }}"), 17) == 288


def test_an_uninitialised_variable_in_a_functions_output_is_reported_at_its_store(tmp_path):
    text = "void k(__ubuf__ int* y, int n) { int z; if (n > 10) z = 1;\n y[0] = z; }"
    function, y = load(tmp_path, text), np.zeros(1, np.int32)
    with pytest.raises(vreg.UninitializedRead, match="never initialised") as caught:
        function(vreg.Out(y), 7)
    assert caught.value.lineno == 4
    function(vreg.Out(y), 11)
    assert y[0] == 1
