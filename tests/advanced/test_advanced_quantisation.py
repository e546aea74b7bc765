"""The quantisation calls against NumPy, bit for bit."""

import ml_dtypes
import numpy as np
import pytest
from advanced.staging import at, check, padded, results, shapes

import vreg
from vreg import QuantizeParams as Params
from vreg import QuantizePolicy as Policy

F16, F32, BF16, I8, I32 = np.float16, np.float32, ml_dtypes.bfloat16, np.int8, np.int32
E4M3, E5M2, FP4 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float4_e2m1fn


def factors(rng, m, n, sharing, dtype):
    """A scale and an offset as the call takes them, and both for each element. Groups have 32."""
    high, wide = {"column": (m, 1), "row": (1, n), "across": (1, 32), "down": (32, 1)}[sharing]
    given = rng.uniform(-3, 3, (2, -(-m // high), -(-n // wide))).astype(dtype)
    return list(given), given.repeat(high, 1).repeat(wide, 2)[:, :m, :n]


def stored(x, dtype, rounding=np.rint):
    return np.clip(rounding(x), -128, 127).astype(I8) if dtype is I8 else x.astype(dtype)


def packed(codes):
    return codes.view(np.uint8)[:, ::2] | codes.view(np.uint8)[:, 1::2] << 4


def cases(unit=32):
    yield from shapes(unit, 160, 3)
    yield np.random.default_rng(9), 37, 64


@pytest.mark.parametrize(
    ("policy", "kDim", "sharing", "source", "scales", "target"),
    [
        (Policy.PER_CHANNEL, 1, "column", F16, F16, I8),
        (Policy.PER_TOKEN, 1, "row", BF16, F32, E4M3),
        (Policy.PER_GROUP, 1, "across", F32, F32, I8),
        (Policy.PER_GROUP, 0, "down", BF16, BF16, E5M2),
    ],
)
def test_quantize(policy, kDim, sharing, source, scales, target):
    config = vreg.QuantizeConfig(policy, True, vreg.RoundMode.CAST_FLOOR, kDim)

    def body(y, x, tmp, m, n, _):
        given = at(x, 0, source), at(x, 1, scales), at(x, 2, scales)
        vreg.Quantize(at(y, 0, target), *given, Params(m, n, 32), config=config)

    for rng, m, n in cases():
        x, (given, (scale, offset)) = (
            rng.uniform(-99, 99, (m, n)).astype(source),
            factors(rng, m, n, sharing, scales),
        )
        exact = x.astype(F32) * scale.astype(F32) + offset.astype(F32)
        check(body, [x, *given], [stored(exact, target, np.floor)], m, n)


def four_bits(y, x, tmp, m, n, group):
    codes, params = at(y, 0, vreg.fp4x2_e2m1_t), Params(m, n, group)
    config = vreg.QuantizeConfig(Policy.PER_GROUP)
    vreg.Quantize(codes, at(x, 0, F32), tmp, at(x, 1, F32), 0, params, config=config)
    powers = at(x, 2, ml_dtypes.float8_e8m0fnu)
    vreg.AntiQuantize(
        at(y, 1, F16), codes, powers, powers, params, config=vreg.AntiQuantizeConfig(Policy.PER_GROUP)
    )


def test_four_bit_floats_there_and_back():
    for rng, m, n in cases(64):
        x, (given, (scale, _)) = rng.uniform(-2, 2, (m, n)).astype(F32), factors(rng, m, n, "across", F32)
        codes, powers = (x * scale).astype(BF16).astype(FP4), rng.integers(120, 134, (m, n // 32), np.uint8)
        restored = codes.astype(float) * 2.0 ** (powers.repeat(32, 1) - 127.0)
        check(four_bits, [x, given[0], powers], [packed(codes), restored.astype(F16)], m, n, 32)


@pytest.mark.parametrize(
    ("numbers", "scales", "fault", "words"),
    [
        ((2, 64, 0), 4, vreg.KernelError, "groupSize must be a positive multiple of 32, not 0"),
        ((2, 63, 32), 4, vreg.KernelError, "even length, not 63"),
        ((2, 32, 32), 4, vreg.AlignmentFault, "Quantize"),
        ((2, 64, 32), 3, vreg.UninitializedRead, "undefined"),
        ((2**31, 2**31, 32), 4, vreg.OutOfBounds, "Quantize"),
    ],
)
def test_illegal_quantising_operands(numbers, scales, fault, words):
    x, expected = np.ones((2, 64), F32), [np.full(64, 0x22, np.uint8)]
    with pytest.raises(fault, match=words):
        results(four_bits, [x, x[0, :scales]], expected, *numbers)
    check(four_bits, [x, x[0, :4]], expected, 2, 64, 32)


def test_ascend_quant_computes_in_half():
    def body(y, x, tmp, m, n, _):
        src, scale, offset = at(x, 0, F32), at(x, 1, F32), at(x, 2, F32)
        vreg.AscendQuant(at(y, 0, I8), src, tmp, 1.3, 0.7, m * n - 5)
        vreg.AscendQuant(at(y, 1, I8), src, scale, 0.7, n, m * n)
        vreg.AscendQuant(at(y, 2, I8), src, tmp, scale, 0.7, n, m * n)
        vreg.AscendQuant(at(y, 3, E4M3), src, scale, offset, n, n, m * n)

    for rng, m, n in cases():
        x, (given, (scale, offset)) = (
            rng.uniform(-99, 99, (m, n)).astype(F32),
            factors(rng, m, n, "column", F32),
        )
        whole, columns = (stored(x.astype(F16) * F16(each) + F16(0.7), I8) for each in (1.3, scale))
        check(
            body, [x, *given], [whole.ravel()[:-5], columns, columns, (x * scale + offset).astype(E4M3)], m, n
        )


def test_the_forms_with_a_policy_compute_in_the_type_of_the_scale():
    by_row, by_group = vreg.AscendQuantPolicy.PER_TOKEN, vreg.AscendQuantPolicy.PER_GROUP
    quant, anti = vreg.AscendQuantConfig(hasOffset=True), vreg.AscendAntiQuantConfig(True, True, 1)

    def body(y, x, tmp, m, n, extra):
        codes, para = at(y, 0, I8), vreg.AscendQuantParam(0, n, m * n + extra, 32)
        vreg.AscendQuant(
            codes, at(x, 0, F16), at(x, 1, F16), at(x, 2, F16), para, config=quant, policy=by_row
        )
        given = at(x, 3, BF16), at(x, 4, BF16)
        vreg.AscendAntiQuant(at(y, 1, BF16), codes, *given, para, config=anti, policy=by_group)

    for rng, m, n in cases():
        x, (first, (scale, offset)) = rng.uniform(-99, 99, (m, n)).astype(F16), factors(rng, m, n, "row", F16)
        codes, (second, (scale, offset)) = stored(x * scale + offset, I8), factors(rng, m, n, "down", BF16)
        check(body, [x, *first, *second], [codes, (codes.astype(BF16) + offset) * scale], m, n)
    with pytest.raises(vreg.KernelError, match="2369 elements are not whole rows of 64"):
        results(body, [], [], m, n, 1)


def test_antiquantising():
    def body(y, x, tmp, m, n, _):
        src, scale, offset, shape = at(x, 0, I8), at(x, 1, F16), at(x, 2, F16), vreg.AntiQuantShapeInfo(1, n)
        config = vreg.AntiQuantizeConfig(Policy.PER_CHANNEL, True)
        vreg.AntiQuantize(at(y, 0, F16), src, scale, offset, tmp, Params(m, n), config=config)
        vreg.AscendAntiQuant(at(y, 1, F16), src, offset, scale, m, shape)

    for rng, m, n in cases():
        x, (given, (scale, offset)) = rng.integers(-128, 128, (m, n), I8), factors(rng, m, n, "column", F16)
        check(body, [x, *given], [((x.astype(F32) + offset) * scale).astype(F16), (x + offset) * scale], m, n)


def test_ascend_anti_quant_without_an_offset_is_not_modelled():
    with pytest.raises(vreg.NotModelled, match="AscendAntiQuant with neither an offset"):
        results(lambda y, x, tmp, *_: vreg.AscendAntiQuant(at(y, 0, F16), at(x, 0, I8), 2.0, tmp, 32), [], [])


def test_dequantising():
    down, by_group = vreg.AscendDeQuantConfig(False, 0), vreg.AscendDeQuantPolicy.PER_GROUP

    def body(y, x, tmp, m, n, used):
        src, scale, pieces = at(x, 0, I32), at(x, 1, np.uint64), at(x, 2, F32)
        config = vreg.DequantizeConfig(Policy.PER_TENSOR)
        vreg.Dequantize(at(y, 0, F32), src, 0.3, 0, Params(m, n), config=config)
        vreg.Duplicate(at(y, 1, F16), 0, m * (n + 8))
        vreg.AscendDequant(at(y, 1, F16), src, scale, tmp, vreg.DequantParams(m, n, used))
        para = vreg.AscendDeQuantParam(m, n, m * n, 32)
        vreg.AscendDequant(at(y, 2, F32), src, pieces, pieces, para, config=down, policy=by_group)

    for rng, m, n in cases(8):
        x, scale = rng.integers(-9999, 9999, (m, n), I32), rng.uniform(-3, 3, n - 3).astype(F32)
        (pieces, _), (spread, _) = factors(rng, m, n, "down", F32)
        wide, rows = x.astype(F32), padded(np.pad(x[:, :-3].astype(F32) * scale, ((0, 0), (0, 3))), 16)
        given = [x, scale.view(np.uint32).astype(np.uint64) | 1 << 46, pieces]
        check(body, given, [wide * F32(0.3), rows.astype(F16), wide * spread], m, n, n - 3)
    # One row of 64 is four of 16. An integer halfway between two floats goes away from zero.
    x, scale = np.full((1, 64), 2**24 + 1, I32), np.arange(16, dtype=F32) / 2**24
    expected = [np.full(64, F32(2**24 + 2) * F32(0.3)), np.tile(np.arange(16, dtype=F16), 4)]
    check(body, [x, scale.view(np.uint32).astype(np.uint64)], expected, 1, 64, 16)


def test_casts_saturate_as_ctrl_says():
    def body(y, x, tmp, saturates, *_):
        vreg.SetCtrlSpr(1 - saturates, startBit=48, endBit=48)
        config = vreg.DequantizeConfig(Policy.PER_TOKEN)
        vreg.Dequantize(
            at(y, 0, F16), at(x, 0, F32), at(x, 0, F32), at(x, 0, F32), Params(1, 16), config=config
        )

    for saturates, value in enumerate((np.inf, 65504)):
        check(body, [np.full(16, 1000, F32)], [np.full(16, value, F16)], saturates)
