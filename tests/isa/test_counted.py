"""The count-based calls, on counts that end inside a register."""

import cast_reference
import ml_dtypes
import numpy as np
import pytest
from cast_cases import element_type
from lane_reference import Reference, sample
from lane_rig import assert_same

import vreg

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
ROOM, COUNT, R = 2048, 150, Reference()


@vreg.kernel
def run(out, given, count, chosen, *, calls, types):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 3 * ROOM)
    ub = buffer.Get(np.uint8)
    vreg.DataCopy(ub, given, 3 * ROOM)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for number, call in enumerate(calls):
        if number == chosen:
            target, source = types[number]
            call(
                ub.ReinterpretCast(target),
                (ub + ROOM).ReinterpretCast(source),
                (ub + 2 * ROOM).ReinterpretCast(source),
                count,
            )
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(out, ub, ROOM)


def result(calls, types, chosen, operands, count=COUNT):
    """The destination's bytes. `operands` are its old contents and the two sources."""
    out = np.empty(ROOM, np.uint8)
    given = np.concatenate([np.resize(each.view(np.uint8), ROOM) for each in operands])
    run[1](vreg.Out(out), given, count, chosen, calls=calls, types=types)
    return out


def binary(name):
    call = getattr(vreg, name)
    return lambda d, x, y, n: call(d, x, y, n), lambda d, x, y: getattr(R, name)(x, y)


def unary(name):
    call = getattr(vreg, name)
    return lambda d, x, y, n: call(d, x, n), lambda d, x, y: getattr(R, name)(x)


def with_three(name, meaning=None):
    call = getattr(vreg, name)
    return lambda d, x, y, n: call(d, x, 3, n), lambda d, x, y: getattr(R, meaning or name)(
        x, np.full_like(x, 3)
    )


KEEP = vreg.DivConfig(vreg.DivAlgo.PRECISION_1ULP_FTZ_FALSE)
PRECISE_ROOT = vreg.RsqrtConfig(vreg.RsqrtAlgo.PRECISION_1ULP_FTZ_FALSE)
CALLS = {
    np.float32: {
        **{name: binary(name) for name in ("Add", "Div", "Max", "Prelu", "AbsSub")},
        **{name: unary(name) for name in ("Abs", "Exp", "Ln", "Sqrt")},
        **{name: with_three(name) for name in ("Muls", "Mins", "LeakyRelu")},
        "Divs": with_three("Divs", "Div"),
        "Div.config": (lambda d, x, y, n: vreg.Div(d, x, y, n, config=KEEP), lambda d, x, y: x / y),
        "Reciprocal": (unary("Reciprocal")[0], lambda d, x, y: R.Div(np.ones_like(x), x)),
        "Rsqrt": (unary("Rsqrt")[0], lambda d, x, y: 1 / R.Sqrt(x)),
        "Rsqrt.config": (
            lambda d, x, y, n: vreg.Rsqrt(d, x, n, config=PRECISE_ROOT),
            lambda d, x, y: 1 / np.sqrt(x),
        ),
        "Axpy": (with_three("Axpy")[0], lambda d, x, y: R.fma(x, np.full_like(x, 3), d)),
        "MulAddDst": (binary("MulAddDst")[0], lambda d, x, y: R.fma(x, y, d)),
        "FusedMulAdd": (binary("FusedMulAdd")[0], lambda d, x, y: R.fma(d, x, y)),
        "MulAddRelu": (binary("MulAddRelu")[0], lambda d, x, y: R.Relu(R.fma(d, x, y))),
        "in place": (lambda d, x, y, n: vreg.Mul(d, d, d, n), lambda d, x, y: d * d),
    },
    np.float16: {
        **{name: unary(name) for name in ("Neg", "Relu")},
        "Sub": binary("Sub"),
        "Adds": with_three("Adds"),
        "AddRelu": (binary("AddRelu")[0], lambda d, x, y: R.Relu(x + y)),
        "Duplicate": (lambda d, x, y, n: vreg.Duplicate(d, 0.1, n), lambda d, x, y: np.full_like(x, 0.1)),
    },
    ml_dtypes.bfloat16: {"Muls": with_three("Muls")},
    np.complex64: {"Mul": binary("Mul")},
    np.int16: {
        **{name: binary(name) for name in ("And", "Or", "ShiftRight")},
        "Not": unary("Not"),
        "Ands": with_three("Ands", "And"),
        "Ors": with_three("Ors", "Or"),
        "ShiftLeft": with_three("ShiftLeft"),
        "SubRelu": (binary("SubRelu")[0], lambda d, x, y: R.Relu(x - y)),
        "Subs": (lambda d, x, y, n: vreg.Subs(d, 3, x, n), lambda d, x, y: 3 - x),
    },
    np.int64: {
        "Min": binary("Min"),
        "Maxs": with_three("Maxs"),
        "CreateVecIndex": (
            lambda d, x, y, n: vreg.CreateVecIndex(d, -5, n),
            lambda d, x, y: np.arange(len(x)) - 5,
        ),
    },
}


@pytest.mark.parametrize("dtype", CALLS)
def test_each_call_computes_count_elements_and_leaves_the_rest(dtype):
    calls = tuple(call for call, _ in CALLS[dtype].values())
    operands = [sample(dtype, ROOM // np.dtype(dtype).itemsize, seed) for seed in range(3)]
    for number, (name, (_, meaning)) in enumerate(CALLS[dtype].items()):
        for count in (COUNT, 0):
            want = np.concatenate([meaning(*operands)[:count], operands[0][count:]])
            got = result(calls, ((dtype, dtype),) * len(calls), number, operands, count).view(dtype)
            assert_same(got, want, *operands, ulps=name in ("Exp", "Ln"), label=name)


def test_abs_of_complex_numbers_leaves_no_gaps():
    z, old = sample(np.complex64, 256, 0), np.full(512, 7, np.float32)
    got = result((unary("Abs")[0],), ((np.float32, np.complex64),), 0, [old, z, z]).view(np.float32)
    assert_same(got, np.concatenate([R.Abs(z)[:COUNT], old[COUNT:]]))


def test_step_mode_and_profiling_give_the_same_values():
    calls, types = (CALLS[np.float32]["Rsqrt"][0],), ((np.float32, np.float32),)
    operands = [np.full(1, 4, np.float32)] * 3
    with vreg.options(step=True):
        stepped = result(calls, types, 0, operands)
    with vreg.profile() as profile:
        profiled = result(calls, types, 0, operands)
    assert (
        stepped.view(np.float32).tolist() == profiled.view(np.float32).tolist() == [0.5] * COUNT + [4] * 362
    )
    assert profile.cycles > 0


def compare(d, x, y, n):
    vreg.Compare(d.ReinterpretCast(np.uint8), x, y, vreg.CMPMODE.LT, n)


def clamp_from_below(d, x, y, n):
    bits = y.ReinterpretCast(np.uint8)
    vreg.CompareScalar(bits, x, 3, vreg.CMPMODE.GT, n)
    vreg.Select(d, bits, x, 3, vreg.SELMODE.VSEL_TENSOR_SCALAR_MODE, n)


def select_by_first_bits(d, x, y, n):
    vreg.Select(d, y.ReinterpretCast(np.uint8), x, y, vreg.SELMODE.VSEL_CMPMASK_SPR, n)


@pytest.mark.parametrize(
    "dtype, lanes", [(np.int8, 256), (np.float16, 128), (np.float32, 64), (np.int64, 64)]
)
def test_compare_and_select_keep_a_bit_for_each_element(dtype, lanes):
    calls, count = (compare, clamp_from_below, select_by_first_bits), 2 * lanes + 9
    d, x, y = operands = [sample(dtype, ROOM // np.dtype(dtype).itemsize, seed) for seed in range(3)]
    bits, clamped, chosen = (result(calls, ((dtype, dtype),) * 3, i, operands, count) for i in range(3))
    want, written = d.view(np.uint8).copy(), 3 * lanes
    want[: written // 8] = np.packbits((x < y)[:written] & (np.arange(written) < count), bitorder="little")
    assert_same(bits, want)
    first = np.resize(np.unpackbits(y.view(np.uint8), bitorder="little")[:lanes], len(x))
    for got, picked in ((clamped, np.where(x > 3, x, dtype(3))), (chosen, np.where(first, x, y))):
        assert_same(got.view(dtype), np.concatenate([picked[:count], d[count:]]))


CASTS = [
    ("half", "float", "CAST_NONE"),
    ("float", "half", "CAST_NONE"),
    ("float", "bfloat16_t", "CAST_ROUND"),
    ("float", "int32_t", "CAST_FLOOR"),
    ("half", "int8_t", "CAST_CEIL"),
    ("uint8_t", "half", "CAST_NONE"),
    ("int8_t", "int32_t", "CAST_NONE"),
    ("int32_t", "uint8_t", "CAST_NONE"),
    ("int32_t", "int64_t", "CAST_NONE"),
    ("int64_t", "float", "CAST_TRUNC"),
    ("int4x2_t", "half", "CAST_NONE"),
    ("half", "int4x2_t", "CAST_RINT"),
]


def cast_in(mode):
    return lambda d, x, y, n: vreg.Cast(d, x, vreg.RoundMode[mode], n)


@pytest.mark.parametrize("source, target, mode", CASTS)
def test_cast_leaves_no_gaps(source, target, mode):
    calls = tuple(cast_in(each) for *_, each in CASTS)
    types = tuple((element_type(b), element_type(a)) for a, b, _ in CASTS)
    codes = np.random.default_rng(0).choice(cast_reference.inputs(source), COUNT)
    x, old = codes[::2] | codes[1::2] << 4 if "4x2" in source else codes, np.full(1, 0xEE, np.uint8)
    got = result(calls, types, CASTS.index((source, target, mode)), [old, x, x])
    got, rest = np.split(got, [COUNT * cast_reference.bits_of(target) // 8])
    got = np.stack([got & 15, got >> 4], axis=1).ravel() if "4x2" in target else got
    got = cast_reference.values(got.view(cast_reference.code_type(target)), target)
    want = cast_reference.cast(codes, source, target, mode.replace("NONE", "RINT"), saturate="int" in target)
    assert_same(got, want.astype(got.dtype))
    assert (rest == 0xEE).all()


def test_cast_rounds_floats_to_whole_numbers_and_complex_numbers_by_parts():
    x = np.random.default_rng(0).normal(0, 9, 512).astype(np.float32)
    calls, types = (
        (cast_in("CAST_CEIL"), cast_in("CAST_RINT")),
        ((np.float32,) * 2, (ml_dtypes.complex32, np.complex64)),
    )
    assert_same(result(calls, types, 0, [x] * 3).view(np.float32)[:COUNT], np.ceil(x[:COUNT]))
    assert_same(result(calls, types, 1, [x] * 3).view(np.float16)[:300], x[:300].astype(np.float16))


@pytest.mark.parametrize(
    "call, dtypes, error, words",
    [
        (binary("Mul")[0], (np.int8, np.int8), vreg.KernelError, "no int8 form; it has int16"),
        (binary("Add")[0], (np.float32, np.float16), vreg.KernelError, "one type"),
        (
            cast_in("CAST_NONE"),
            (np.int32, np.float32),
            vreg.KernelError,
            "no roundMode CAST_NONE; it has CAST_RINT",
        ),
        (
            lambda d, x, y, n: vreg.Exp(d, x, n, config=KEEP),
            (np.float32,) * 2,
            vreg.KernelError,
            "config: ExpConfig",
        ),
        (lambda d, x, y, n: vreg.Abs(d, x + 1, n), (np.float32,) * 2, vreg.AlignmentFault, "340"),
        (lambda d, x, y, n: vreg.Abs(y + 400, x, n), (np.float32,) * 2, vreg.OutOfBounds, "test_counted.py"),
    ],
)
def test_misuse_is_reported(call, dtypes, error, words):
    with pytest.raises(error, match=words):
        result((call,), (dtypes,), 0, [np.ones(1, np.uint8)] * 3)
