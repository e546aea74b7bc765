"""C++ functions give the values that C++ and the instructions define."""

import pickle
from pathlib import Path
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest

import vreg
from vreg import Reg

HEADER = Path(__file__).with_name("language.h")
BF16 = ml_dtypes.bfloat16


def load(name):
    return vreg.load_cpp(HEADER, f"demo::{name}")


@pytest.mark.parametrize(
    ("name", "dtype"), [("float", np.float32), ("half", np.float16), ("bfloat16_t", BF16)]
)
def test_a_template_takes_arrays_and_converts_its_scalars(name, dtype):
    affine = load(f"Affine<{name}>")
    x = np.random.default_rng(0).normal(size=150).astype(dtype)
    y = np.empty_like(x)
    affine(vreg.Out(y), x, 0.3, 150 + 2**32, shift=2)
    scaled = x.astype(np.float32) * np.float32(dtype(0.3))
    assert y.tobytes() == (scaled + np.float32(2)).astype(dtype).tobytes()


def test_default_arguments_keywords_and_pickling():
    affine = pickle.loads(pickle.dumps(load("Affine<float>")))
    x = np.arange(70, dtype=np.float32)
    affine(x, x, count=70, scale=2)
    assert np.array_equal(x, 2 * np.arange(70) + 0.5)
    with pytest.raises(TypeError, match="count"):
        affine(x, x, 2)
    with pytest.raises(vreg.KernelError, match=r"`x` takes .* float; not .*float16"):
        affine(x, x.astype(np.float16), 2, 70)
    with pytest.raises(vreg.KernelError, match="`scale` takes a number"):
        affine(x, x, x, 70)


def test_a_kernel_calls_it_like_a_python_vector_function():
    affine = load("Affine<half>")

    @vreg.kernel
    def run(y, x):
        pipe, buffer = vreg.TPipe(), vreg.TBuf()
        pipe.InitBuffer(buffer, 160)
        tile, start = buffer.Get(x.dtype), vreg.GetBlockIdx() * 80
        vreg.DataCopy(tile, x + start, 80)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        affine(tile, tile, vreg.GetBlockIdx(), 80)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.DataCopy(y + start, tile, 80)

    x = np.arange(240, dtype=np.float16)
    y = np.empty_like(x)
    run[3](vreg.Out(y), x)
    assert np.array_equal(y, x * (np.arange(240) // 80) + 0.5)


def test_scalar_code_follows_cpp():
    scalars, random = load("Scalars"), np.random.default_rng(1)
    whole, real = np.empty(14, np.int64), np.empty(8, np.float32)
    for _ in range(200):
        a, b = int(random.integers(-60000, 60000)), int(random.integers(1, 256))
        h, g = np.float16(random.normal()), BF16(random.normal())
        scalars(vreg.Out(whole), vreg.Out(real), a, b, h, g)
        quotient = int(a / 7)
        assert whole.tolist() == [
            *(quotient, a - 7 * quotient, a >> 3, a % 2**32 >> 3, a * b % 2**16, min(a, b)),
            *([0, 1, 4, 9, -16][b % 5], (2 - b) % 5 * a, {0: 10, 3: -7}.get(a % 4, a)),
            *(np.float32(h).view(np.uint32), int(np.float32(h) * 100), [3, 200][b % 2]),
            *(32 - b.bit_length(), -(2**31)),
        ]
        wide = np.float32(g)
        expected = [
            h * h,
            np.float16(a),
            BF16(wide + wide * wide),
            np.sqrt(np.float32(b)),
            [0.1, -2.5][b % 2],
        ]
        expected += [1 if h < 1 else -np.inf, a / 3, -65504]
        assert real.tolist() == [np.float32(each) for each in expected]


def test_registers_in_arrays_structs_references_and_copies():
    registers = load("Registers")
    x = np.random.default_rng(2).integers(-99, 99, (4, 64), np.int32)
    y = np.empty(64, np.int32)
    for use_tail, summed in ((True, 10), (False, 64)):
        registers(vreg.Out(y), x, use_tail, 10)
        assert np.array_equal(y, np.where(np.arange(64) < summed, x.sum(0), x[0]) + 100)


def test_an_unroll_pragma_is_read():
    module = load("Registers").entries.unit.module
    (entry,) = module.entries
    assert {module.debug.unroll(each.loop) for each in module.function(entry).operations()} == {1, 2}


def test_a_struct_is_passed_as_a_tuple():
    class Rows(NamedTuple):
        y: vreg.Out
        shape: tuple
        start: float
        down: bool

    ramp, y = load("Painter::Ramp"), np.empty((3, 16), np.float32)
    ramp(Rows(vreg.Out(y), y.shape, 7.0, True))
    assert np.array_equal(y, 7 + np.arange(16) - np.arange(3)[:, None])
    with pytest.raises(vreg.KernelError, match="`rows` is a struct with more fields"):
        ramp((y, 3, 16))
    with pytest.raises(vreg.KernelError, match="`rows` was given 1 more"):
        ramp((y, 3, 16, 7.0, True, 0))


def test_a_member_function_wraps_vector_scopes_round_a_tensor():
    twice, y, copy = load("Painter::Twice"), np.zeros(16, np.float32), np.empty(8, np.float32)
    twice(y, None)
    assert y.tolist() == [0] * 8 + [3] * 8
    twice(y, vreg.Out(copy))
    assert copy.tolist() == [3] * 8


def test_parameter_types_choose_an_overload():
    with pytest.raises(vreg.KernelError, match="overload"):
        load("Set")
    y = np.zeros(1, np.float32)
    load("Set(float*, float)")(y, 4)
    assert y[0] == 4


@vreg.vf
def affine_in_python(y, x, scale, count, shift):
    wide = Reg.RegTensor(np.float32)
    for i in range((count + 63) // 64):
        mask, count = Reg.UpdateMask(np.float32, count)
        x = Reg.LoadAlign(wide, x, 64, postMode=Reg.PostLiteral.POST_MODE_UPDATE)
        Reg.Muls(wide, wide, scale, mask)
        Reg.Adds(wide, wide, shift, mask)
        Reg.StoreAlign(y + i * 64, wide, mask)


def test_it_takes_the_cycles_of_its_python_twin():
    x, profiles = np.ones(2000, np.float32), []
    for function in (load("Affine<float>"), affine_in_python):
        with vreg.profile() as profile:
            function(vreg.Out(np.empty_like(x)), x, 2.0, x.size, 1.0)
        profiles.append(profile)
    assert (profiles[0].cycles, profiles[0].instructions) == (profiles[1].cycles, profiles[1].instructions)
    assert "language.h:" in str(profiles[0])


def test_address_registers_streams_and_special_registers():
    x = np.random.default_rng(3).integers(-99, 99, 128, np.int32)
    y, kept = np.zeros(128, np.int32), np.empty(1, np.int64)
    vreg.load_cpp(HEADER, "forms::Positives")(y, vreg.Out(kept), x)
    assert y[: kept[0]].tolist() == (2 * x[x > 0]).tolist()


def test_register_pairs_and_the_vendors_order_of_template_arguments():
    x = np.random.default_rng(4).integers(-(2**62), 2**62, 64)
    highs, largest, counts = np.empty(64, np.uint32), np.empty(64, np.float32), np.empty(128, np.uint16)
    vreg.load_cpp(HEADER, "forms::Mixed")(*map(vreg.Out, (highs, largest, counts)), x, 1e-40)
    assert np.array_equal(highs, x.view(np.uint32)[1::2])
    assert (largest == np.float32(1e-40)).all()
    assert np.array_equal(counts, np.bincount(x.astype(np.uint32).view(np.uint8), minlength=256)[:128])
