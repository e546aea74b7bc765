"""printf, print, dumps and assertions, in both languages."""

import ctypes
import random
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import vreg
from vreg import Reg
from vreg.reports import formats

SOURCE = Path(__file__).with_name("printing.cpp")
both_modes = pytest.mark.parametrize("step", [False, True])


def test_cpp_printf_shows_each_type_in_core_order(capsys):
    vreg.load_cpp(SOURCE, "values")[3](np.zeros(32, np.uint8), -2, 1.5, 2**64 - 1)
    assert capsys.readouterr().out == "".join(
        f"[AIV Block {core}/3] {line}\n"
        for core in range(3)
        for line in (
            "start",
            f"{'odd' if core % 2 else 'even'} -2 fffffffe 1.50 18446744073709551615 3 undefined 0x10",
            "%n(no string) 7 %d",
        )
    )


def test_cpp_dumps_show_what_is_undefined_and_cause_no_fault(capsys):
    vreg.load_cpp(SOURCE, "dumps")[1](np.arange(8, dtype=np.float32), vreg.Out(np.zeros(2, np.float32)))
    assert capsys.readouterr().out.splitlines() == [
        "[AIV Block 0/1] DumpTensor: desc=7, data_type=float32, addr=0x0, position=UB, dump_size=5",
        "[[0.0, 1.0, 2.0],",
        "[3.0, 4.0, -]]",
        "[AIV Block 0/1] DumpTensor: desc=8, data_type=float32, addr=0x18, position=GM, dump_size=4",
        "[6.0, 7.0]",
        "(2 more are outside the tensor)",
        "[AIV Block 0/1] DumpTensor: desc=9, data_type=float32, addr=0x0, position=GM, dump_size=2",
        "[undefined, 0.5]",
        "in a vector function: 5",
        "DumpTensor: desc=1, data_type=float32, position=REG, dump_size=10",
        "[0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, undefined, undefined]",
        "DumpTensor: desc=2, data_type=float32, addr=0xf8, position=UB, dump_size=4",
        "[undefined, undefined, 9.0, 9.0]",
        "DumpTensor: desc=3, data_type=bool, position=REG, dump_size=5",
        "[True, False, False, False, True]",
    ]


@pytest.mark.parametrize(
    ("form", "error", "message"),
    [
        (0, AssertionError, "^the assertion `core < limit` failed\non core 2"),
        (1, AssertionError, "^the assertion `core % 8 < limit` failed: core 2 of four\non core 2"),
        (2, AssertionError, "failed: too high\n(.|\n)*ASSERT_MSG"),
        (3, vreg.Fault, r"calls Trap \(core 2\)"),
    ],
)
def test_a_cpp_assertion_has_its_message_and_follows_what_was_printed(capsys, form, error, message):
    kernel = vreg.load_cpp(SOURCE, "asserts")
    with pytest.raises(error, match=message):
        kernel[4](2, form)
    assert capsys.readouterr().out == "".join(f"[AIV Block {i}/4] core {i}\n" for i in range(3))
    kernel[4](4, form)
    assert len(capsys.readouterr().out.splitlines()) == 4


class Tile(NamedTuple):
    rows: int
    scale: float


def chatter(n, x, h, tile):
    either = n if n > 2 else 0.5
    print(n, x, h, n > 1, either, np.uint8(n), None, np.float16, sep="|")
    print(f"{n:04d} {x:.3e} {h} {n=} {np.int32(n)!r:>14} {3:#x} 100% {{}}", end="!\n")
    print((n,), [n, "a"], tile, "n is " + str(n), repr(x))
    print()


@pytest.mark.parametrize("n", [1, 7])
def test_compiled_print_is_pythons(capsys, n):
    arguments = n, 0.1, np.float16(0.1), Tile(n, 2.5)
    chatter(*arguments)
    expected = capsys.readouterr().out
    vreg.kernel(chatter)[2](*arguments)
    assert capsys.readouterr().out == expected * 2


@vreg.vf
def ShowRegisters(x):
    values = Reg.RegTensor(x.dtype)
    Reg.LoadAlign(values, x)
    mask, _ = Reg.UpdateMask(x.dtype, 2)
    print(values, mask, x + 1)
    vreg.printf("%s %5.1f|\n", "text", 2)
    vreg.asc_dump(values, 4, 4)
    vreg.DumpTensor(x, 5, 3, (1, 3))


@both_modes
def test_registers_print_alike_in_both_modes(capsys, step):
    with vreg.options(step=step):
        ShowRegisters(np.array([1, 2, 3], np.int32))
    bits = " ".join(["10001" + "0" * 27, *["0" * 32] * 7])
    assert capsys.readouterr().out.splitlines() == [
        f"RegTensor(int32) [1, 2, 3{', undefined' * 61}] MaskReg [{bits}] a UB pointer to int32 at 0x4",
        "text   2.0|",
        "DumpTensor: desc=4, data_type=int32, position=REG, dump_size=4",
        "[1, 2, 3, undefined]",
        "DumpTensor: desc=5, data_type=int32, addr=0x0, position=UB, dump_size=3",
        "[[1, 2, 3]]",
    ]


@vreg.kernel
def guarded(n):
    vreg.ascendc_assert(n != 1, "n is %d", n)
    if n == 2:
        raise ValueError(f"{n} rows")


@both_modes
def test_python_errors_show_run_time_values(step):
    with vreg.options(step=step):
        guarded[1](0)
        with pytest.raises(AssertionError, match="an assertion failed: n is 1"):
            guarded[1](1)
        with pytest.raises(ValueError, match=r"^2 rows"):
            guarded[1](2)


def test_a_block_keeps_only_the_start_of_a_flood(capsys):
    @vreg.kernel
    def flood(x, count):
        for i in range(count):
            vreg.DumpTensor(x + 2**40, i, 2**62)

    flood[1](np.zeros(4, np.int8), 10**6)
    lines = capsys.readouterr().out.splitlines()
    shown = len(lines) // 3
    assert 1000 < shown < 20000 and f"desc={shown - 1}," in lines[-4]
    assert lines[-1].endswith(f"{10**6 - shown} more calls are not shown")


def test_a_second_run_prints_nothing(capsys):
    @vreg.vf
    def Overwrite(data):
        print("called")
        unused, ones = Reg.RegTensor(data.dtype), Reg.RegTensor(data.dtype)
        Reg.LoadAlign(unused, data)
        Reg.Duplicate(ones, 1)
        Reg.StoreAlign(data, ones, Reg.CreateMask(data.dtype))

    Overwrite(np.zeros(64, np.int32))
    assert capsys.readouterr().out == "called\n"


def test_formats_agree_with_the_c_library():
    rng, text = random.Random(0), ctypes.create_string_buffer(512)
    for _ in range(3000):
        letter = rng.choice("diuxXofeEgGs")
        flags = "".join(rng.sample("-+ " + "#" * (letter in "xXof"), rng.randrange(3)))
        precision = rng.choice(["", ".1", ".5"])
        flags += "0" * (letter != "s" and not precision and rng.random() < 0.3)
        format_ = f"<%{flags}{rng.choice(['', '3', '12'])}{precision}{letter}> %%"
        if letter == "s":
            value, given = "some text", b"some text"
        elif letter in "diuxXo":
            value = np.int32(rng.choice([0, -1, rng.randrange(-(2**31), 2**31)]))
            given = ctypes.c_int(value)
        else:
            value = rng.uniform(-1, 1) * 10 ** rng.randrange(-9, 9)
            given = ctypes.c_double(value)
        snprintf = ctypes.CDLL(None).snprintf
        snprintf.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p
        snprintf(text, 512, format_.encode(), given)
        assert formats.printf(format_, [value]) == text.value.decode(), format_


def test_no_format_fails_or_grows_large():
    rng = random.Random(1)
    pool = [2**63, -1, np.float32("nan"), np.complex64(1j), np.True_, "%s", formats.Shown("undefined"), 1e308]
    for _ in range(5000):
        format_ = "".join(rng.choices(["%", "%", *"*.-#0lndscpfx{}(\0", "999999999"], k=8))
        assert len(formats.printf(format_, rng.choices(pool, k=rng.randrange(4)))) < 2500


def test_each_active_thread_prints_in_cpp(capsys):
    kernel, x = vreg.load_cpp(SOURCE, "threads"), np.arange(40, dtype=np.int32)
    lines = "1:low:0.5\n17:low:8.5\n33:high:16.5\n"
    kernel[2](x, 40)
    assert capsys.readouterr().out == f"[AIV Block 0/2] before\n{lines}[AIV Block 1/2] before\n{lines}"
    with pytest.raises(AssertionError, match="`value < limit` failed: it is 35\non core 0, thread 35"):
        kernel[2](x, 35)
    assert capsys.readouterr().out == f"[AIV Block 0/2] before\n{lines}"
    with pytest.raises(vreg.Fault, match="Trap"):
        kernel[1](x, 99)


@vreg.simt_vf
def count_down(limit):
    me = vreg.Simt.GetThreadIdx()
    for i in range(me):
        print(f"{me}.{i}", end=" ")
    if me == limit:
        raise ValueError(f"thread {me} gives up")


def test_each_active_thread_prints_in_python(capsys):
    count_down[2, 3](3)
    assert capsys.readouterr().out == "1.0 2.0 2.1 " * 2
    with pytest.raises(ValueError, match=r"^thread 1 gives up"):
        count_down[1, 3](1)


def test_a_function_that_is_called_again_and_again_shows_the_same(capsys, each_tier):
    @vreg.vf
    def Show(data):
        values = Reg.RegTensor(data.dtype)
        Reg.LoadAlign(values, data + 64)
        vreg.asc_dump(values, 1, 1)
        Reg.Duplicate(values, 3)
        Reg.StoreAlign(data, values, Reg.CreateMask(data.dtype))
        vreg.asc_dump(data + 63, 2, 2)

    @vreg.kernel
    def repeat(count):
        pipe, buffer = vreg.TPipe(), vreg.TBuf(vreg.TPosition.VECCALC)
        pipe.InitBuffer(buffer, 512)
        for _ in range(count):
            Show(buffer.Get(np.int32))
            vreg.PipeBarrier(vreg.PIPE_V)

    repeat[1](20)
    assert capsys.readouterr().out.splitlines()[1::2] == ["[undefined]", "[3, undefined]"] * 20
