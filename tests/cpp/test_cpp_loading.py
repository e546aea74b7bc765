"""Headers that do not compile as a whole, the errors that matter, the cache, and the compiler."""

import importlib.util
import os
import sys
from pathlib import Path

import numpy as np
import pytest

import vreg
from vreg.cpp.source import clang

MESSY = """\
#include "kernel_operator.h"
#include "../inc/platform.h"
#include <toolkit/matmul.h>
REGISTER_TILING(Tiling) UNKNOWN_PROLOGUE
namespace op {
using namespace AscendC;
using namespace matmul;
using AscendC::Matmul;
constexpr int SIZE = UnknownSize(), LANES = 1;
constexpr uint32_t WIDTH = platform::GetVRegSize();
static_assert(sizeof(Unknown) == 4, "");
typedef struct { float scale; } Settings;
enum Mode { PLAIN, DOUBLE = 2 };
inline float Helper(const Tiling& tiling) { return tiling.value; }
inline float Helper(float x) { return x * DOUBLE; }
inline float Helper(int x) { return Unknown(x); }
template <class T> struct Trait { static constexpr int value = 1; };
template <> struct Trait<half> : UnknownBase {};
template <class T> T Twice(T x) { return x + x; }
inline void Unused() { Twice(Settings{}); }
template <class T, int N = 2>
class Op : public UnknownBase<T> {
public:
    __aicore__ inline Op(TPipe* pipe) : pipe_{pipe}, count(0) { pipe->Reset(); }
    ~Op() { Release(); }
    bool operator<(const Op& other) const { return queue < other.queue; }
    __aicore__ inline void Process() {
#pragma unroll
        for (int i = 0; i < 2; ++i) DataCopy(queue.AllocTensor<T>(), gm, "}");
    }
private:
    template <bool flag> static __simd_vf__ inline void Run(__ubuf__ T* y);
    TQue<QuePosition::VECIN, (N > 1) + 1> queue;
    TPipe* pipe_ = nullptr;
    int count;
};
template <class T, int N> template <bool flag>
inline void Op<T, N>::Run(__ubuf__ T* y) {
    const int Unused = 0, Process = 0, queue = 0;  // these only share their names with broken things
    *y = Twice(Helper(Settings{3}.scale)) + WIDTH + Trait<T>::value + Unused + Process + queue;
}
}
__global__ void Kernel(GM_ADDR x) { Other<<<1, 0>>>(x); }
"""
PROLOGUE = '#include "kernel_operator.h"\nusing namespace AscendC;\n'


def load(folder, text, name="F", **options):
    (folder / "f.h").write_text(text)
    return vreg.load_cpp(folder / "f.h", name, **options)


def value_of(function):
    y = np.empty(1, np.float32)
    function(vreg.Out(y))
    return y[0]


def test_only_the_function_and_what_it_uses_must_compile(tmp_path):
    assert value_of(load(tmp_path, MESSY, "op::Op<float>::Run<true>", skip_includes=True)) == 12 + 256 + 1


# What the error must say, and the source.
GAPS = {
    "needs AscendC::Reg::Frobnicate": "void F(float* y) { Reg::Frobnicate(y); }",
    "needs Matmul": "void F(float* y) { Matmul<float> m; }",
    "(?s)gone.h.*libraries=.*skip_includes": '#include "gone.h"',
    "calls a::G": "template <int> struct a { static int G(int); }; void F(float* y) { *y = a<12>::G(1); }",
    "a global that changes": "int n; void F(float* y) { *y = ++n; }",
    "inline assembly": 'void F(float* y) { asm("nop"); }',
    # Something else of the same name must never stand in for what is broken.
    "needs Overload": "int G(int) { return 1; } int G(float) { return Overload(); } void F() { G(1.f); }",
    "needs Inner": "int N; namespace a { int N = Inner(); int G() { return N; } } void F() { a::G(); }",
    "needs Special": "template <class> int V; template <> int V<half> = Special(); void F() { V<half>; }",
}
MISTAKES = {
    "undeclared identifier 'cuont'": "void F(float* y) { *y = cuont; }",
    r"expected '\)'": "void F(float* y) { *y = (1 + 2; }",
    "expected ';'": "constexpr int N = 3 __simd_vf__ void F(float* y) { *y = N; }",
    "expected '}'": "void F(float* y) { if (y) { *y = 1; }",
    "no such chip": "#error no such chip",
    "G is recursive": "int G(int n) { return n ? n * G(n - 1) : 1; } "
    "__simd_vf__ void F(int* y) { *y = G(*y); }",
    "inside a vector function": "void F(__ubuf__ float* y) { Reg::RegTensor<float> v; LoadAlign(v, y); }",
    "has no address": "__simd_vf__ void F(float* y) { Reg::RegTensor<float> v; *y = *(float*)&v; }",
    "no int8 form": "__simd_vf__ void F() { Reg::RegTensor<int8_t> v; Reg::MaskReg m; Mul(v, v, v, m); }",
    "not the element type": "__simd_vf__ void F() { Reg::RegTensor<half> v; Reg::Duplicate<float>(v, 0); }",
}


@pytest.mark.parametrize("message", [*GAPS, *MISTAKES])
def test_what_the_function_needs_is_refused_at_its_line(tmp_path, message):
    error, text = vreg.NotModelled if message in GAPS else vreg.KernelError, (GAPS | MISTAKES)[message]
    with pytest.raises(error, match=message) as caught:
        load(tmp_path, PROLOGUE + text + "\n")
    assert (caught.value.filename, caught.value.lineno) == (str(tmp_path / "f.h"), 3 + text.count("\n"))


def test_bad_requests_say_what_is_wrong(tmp_path):
    text = "namespace ns { __simd_vf__ void Scale(float* y) {} }"
    with pytest.raises(vreg.KernelError, match=r"no function ns::Scael.*ns::Scale"):
        load(tmp_path, text, "ns::Scael")
    with pytest.raises(vreg.KernelError, match="did you mean 'ns::Scale'"):
        load(tmp_path, text, "Scale")
    with pytest.raises(ValueError, match="name of a C"):
        load(tmp_path, text, "")
    with pytest.raises(NotADirectoryError, match="nowhere"):
        load(tmp_path, text, include_dirs=["nowhere"])
    with pytest.raises(FileNotFoundError):
        vreg.load_cpp(tmp_path / "absent.h", "F")


def test_a_file_as_an_editor_saved_it(tmp_path):
    folder = tmp_path / "算子 #1"
    folder.mkdir()
    lines = ["// 缩放", "__simd_vf__ void F(float* y) {", "  Reg::RegTensor<float> v;", "  y[1] = 0;", "}"]
    for data in ("\r\n".join(lines).encode("utf-8-sig"), "\n".join(lines).encode("gbk")):
        (folder / "f.asc").write_bytes(data)
        with pytest.raises(vreg.OutOfBounds) as caught:
            value_of(vreg.load_cpp(folder / "f.asc", "F"))
        assert (caught.value.filename, caught.value.lineno) == (str(folder / "f.asc"), 4)


def test_the_cache_follows_every_header(tmp_path, monkeypatch):
    runs, run = [], clang._run
    monkeypatch.setattr(clang, "_run", lambda *call: runs.append(call) or run(*call))
    source, common = tmp_path / "op" / "source", tmp_path / "common"
    source.mkdir(parents=True)
    common.mkdir()
    (source / "f.h").write_text(
        '#include "a.h"\n#include "../inc/b.h"\n#ifndef B\n#define B 0\n#endif\n'
        "void F(float* y) { *y = A + B + C; }"
    )

    def value(c=0):
        return value_of(
            vreg.load_cpp(source / "f.h", "F", include_dirs=[common], defines={"C": c}, skip_includes=True)
        )

    (common / "a.h").write_text("#define A 1")
    assert value() == 1
    runs.clear()
    assert value() == 1
    assert not runs
    before = (common / "a.h").stat()
    (common / "a.h").write_text("#define A 2")
    os.utime(common / "a.h", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value() == 2
    (source / "a.h").write_text("#define A 3")  # hides the other
    assert value() == 3
    (common / "b.h").write_text("#define B 10")  # was missing
    assert value(c=100) == 113
    assert value() == 13


def test_a_header_that_counts_on_its_installed_place_and_its_includer(tmp_path):
    files = {
        "common/inc/op_kernel/platform.h": "namespace platform { constexpr int GetVRegSize() { return 7; } }",
        "norm/base/op_kernel/arch35/base.h": '#include "../inc/platform.h"\nconstexpr int BASE = 10;',
        "norm/mine/op_kernel/arch35/mine.h": '#include "../../base/arch35/base.h"\n'
        "void F(float* y) { *y = BASE + platform::GetVRegSize() + GetVecLen(); }",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert value_of(vreg.load_cpp(tmp_path / name, "F")) == 10 + 7 + 256


def test_without_a_compiler_the_error_says_what_to_install(tmp_path, monkeypatch):
    old = tmp_path / "clang++"
    old.write_text(f"#!{sys.executable}\nprint('14.0.6')")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "zig" in clang.find().command[0]
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(vreg.KernelError, match=r'pip install "\.\[cpp\]"'):
        load(tmp_path, "void F() {}")


def test_standard_headers_below_the_current_folder_are_found_from_any_other(tmp_path, monkeypatch):
    """As with a virtual environment inside the project."""
    monkeypatch.setenv("VREG_CACHE_DIR", str(tmp_path))
    monkeypatch.chdir(Path(pytest.importorskip("ziglang").__file__).parents[2])
    folders = clang._from_wheel().system_dirs
    monkeypatch.chdir(tmp_path)
    assert any(Path(each, "float.h").is_file() for each in folders)
