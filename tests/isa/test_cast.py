"""Reg.Cast: every conversion in every mode, on every code of the 4-, 8- and 16-bit sources."""

import csv
import functools

import numpy as np
import pytest
from cast_cases import PAIRS, cast_case, converted, places, ratio, rig, variants
from cast_reference import NUMPY, bits_of, cast, hifloat8_value, inputs, values
from lane_rig import SATURATING, WRAPPING, Case, Rig, assert_same, random_masks

import vreg
from vreg import Reg

every_pair = pytest.mark.parametrize("source, target", PAIRS)
KEEP_NAN = 1 << 50


def check(codes, source, target, options, ctrl, saturate):
    got = values(converted(codes, source, target, options, ctrl=ctrl)[0], target)
    want = cast(codes, source, target, options[0].replace("UNKNOWN", "CAST_RINT"), saturate, ctrl & KEEP_NAN)
    assert_same(got, want.astype(got.dtype), values(codes, source), label=f"{options} CTRL={ctrl:#x}")


@every_pair
def test_values_in_every_rounding_mode_with_and_without_saturation(source, target):
    codes, saturates = inputs(source), PAIRS[source, target][1]
    for options in variants(source, target):
        check(codes, source, target, options, WRAPPING, False)
        if saturates:
            check(codes, source, target, options, SATURATING, True)


@pytest.mark.parametrize(
    "source, target", [pair for pair in PAIRS if pair[0] in ("half", "float", "int32_t")]
)
def test_by_default_only_casts_to_integers_saturate(source, target):
    """The default CTRL is compiled in as a constant, so this is other code."""
    saturate = PAIRS[source, target][1] and "int" in target
    for options in variants(source, target):
        check(inputs(source), source, target, options, vreg.Chip().ctrl, saturate)


@every_pair
def test_the_traits_sat_mode_counts_only_while_bit_60_is_clear(source, target):
    codes, saturates = np.resize(inputs(source)[::-64], 1024), PAIRS[source, target][1]
    codes[:256] = inputs(source)[-256:]
    own_bit, other_bit = (1 << 59, 1 << 48) if "int" in target else (1 << 48, 1 << 59)
    for options in variants(source, target)[:2]:
        for ctrl in (0, own_bit, KEEP_NAN):
            check(codes, source, target, options, ctrl, saturates and options[2] == "SAT")
        check(codes, source, target, options, 1 << 60 | own_bit, False)
        check(codes, source, target, options, 1 << 60 | other_bit | KEEP_NAN, saturates)


@every_pair
def test_the_mask_is_read_at_the_source_and_other_lanes_are_zeroed(source, target):
    codes = np.random.default_rng(1).choice(inputs(source), 1024)
    for options in variants(source, target):
        read, written, bits = places(source, target, options[1])
        mask = random_masks(len(codes) // len(read))
        active = mask[:, bits] & (mask[:, ::2] if source == "fp8_e8m0_t" else True)
        full = converted(codes, source, target, options)[0].reshape(active.shape)
        got = converted(codes, source, target, options, mask)[1]
        want = np.zeros_like(got)
        want[:, written] = np.where(active, full, 0)
        assert np.array_equal(got, want), options


def test_these_are_the_vendors_56_conversions(shared):
    with open(shared / "chip/casts.csv") as file:
        rows = {(row["src"], row["dst"]): row for row in csv.DictReader(file)}
    assert len(rows) == 56
    assert set(rows) == set(PAIRS)
    for pair, row in rows.items():
        assert set(PAIRS[pair][0]) == set(row["round_modes"].split("|")), pair
        assert PAIRS[pair][1] == (row["sat_modes"] != "UNKNOWN"), pair
        assert ratio(*pair) == len(row["layouts"].split("|")), pair


@pytest.mark.parametrize("target", ["half", "bfloat16_t", "fp8_e4m3fn_t", "fp8_e5m2_t"])
def test_rounding_to_nearest_agrees_with_numpy_and_ml_dtypes(target):
    codes = inputs("float")
    got = converted(codes, "float", target, variants("float", target)[0])[0].view(NUMPY[target])
    with np.errstate(all="ignore"):
        assert_same(got, codes.view(np.float32).astype(got.dtype), codes)


def test_the_vendors_hifloat8_landmarks():
    codes = {14: 0b0_01_01_110, 1: 0x08, 2.0**15: 0x6E, 2.0**-22: 0x01, np.inf: 0x6F, -np.inf: 0xEF, 0: 0}
    assert [hifloat8_value(code) for code in codes.values()] == list(codes)
    x = np.resize(np.float32(list(codes)), 64).view(np.uint32)
    assert converted(x, "float", "hifloat8_t", ("CAST_ROUND", 0, "SAT"))[0][:7].tolist() == list(
        codes.values()
    )


PAIRED = [("int32_t", "int64_t"), ("int64_t", "int32_t"), ("float", "int64_t"), ("int64_t", "float")]
MERGED = [("half", "float"), ("float", "half"), ("float", "int32_t")]


def keeping_the_source(case):
    """The case, with what it leaves in its source as the result."""

    def step(dst, x, y, s, mask, c):
        case.step(dst, x, y, s, mask, c)
        Reg.Move(dst.view(np.uint8), x.view(np.uint8))

    return Case(step, case.kinds)


@functools.cache
def special_rig():
    cases = {pair: cast_case(*pair, "CAST_FLOOR", layout=3, paired=True) for pair in PAIRED}
    cases |= {pair: cast_case(*pair, "CAST_RINT", merge="MERGING") for pair in MERGED}
    cases["none"] = cast_case("float", "half", "CAST_NONE")
    cases["to e8m0"] = keeping_the_source(cast_case("bfloat16_t", "fp8_e8m0_t", "UNKNOWN"))
    cases["from e8m0"] = keeping_the_source(cast_case("fp8_e8m0_t", "bfloat16_t", "UNKNOWN"))
    return Rig(cases)


@pytest.mark.parametrize("source, target", PAIRED)
def test_a_register_pair_converts_lane_for_lane_whatever_the_layout(source, target):
    codes = np.random.default_rng(2).choice(inputs(source), 1024)
    mask = random_masks(16)
    want = np.where(mask[:, ::4].ravel(), cast(codes, source, target, "CAST_FLOOR"), 0).astype(NUMPY[target])
    assert_same(special_rig().run((source, target), codes, mask=mask).dst, want, codes)


@pytest.mark.parametrize("source, target", MERGED)
def test_merging_keeps_the_lanes_that_the_mask_leaves_at_the_destinations_width(source, target):
    src, dst, mask = NUMPY[source], NUMPY[target], random_masks(4)
    x, old = np.arange(1024 // src.itemsize).astype(src), np.full(1024 // dst.itemsize, -7, dst)
    zeroing = np.zeros_like(old)
    zeroing[:: 4 // dst.itemsize] = np.where(mask[:, ::4].ravel(), x[:: 4 // src.itemsize], 0)
    want = np.where(mask[:, :: dst.itemsize].ravel(), zeroing, old)
    assert_same(special_rig().run((source, target), x, old=old, mask=mask).dst, want)


def test_cast_none_rounds_float_to_the_even_half():
    x = np.arange(2048, 2112, dtype=np.float32)
    assert_same(special_rig().run("none", x).dst[::2].copy(), x.astype(np.float16))


def test_e8m0_casts_overwrite_their_source():
    x = np.arange(0, 2**16, 512, dtype=np.uint16) + 129
    assert np.array_equal(special_rig().run("to e8m0", x).dst.view(np.uint16), x >> 7 & 0xFF)
    assert np.array_equal(special_rig().run("from e8m0", x).dst.view(np.uint16), x & 0xFF)


@every_pair
def test_an_undefined_source_byte_spoils_only_its_own_result(source, target):
    options = variants(source, target)[-1]
    read, written, _ = places(source, target, options[1])
    holes, spoiled = np.ones(256, bool), np.zeros((3, 256), bool)
    size = max(1, bits_of(source) // 8)
    holes[(read * bits_of(source) // 8)[:, None] + np.arange(size)] = False
    holes[read[6] * bits_of(source) // 8 + size - 1] = True
    first, count = written[6] * bits_of(target) // 8, 4 if "4x2" in source else max(1, bits_of(target) // 8)
    if "int" in source and "int" in target and "4x2" not in source + target:
        holes[read[6] * size : (read[6] + 1) * size] = True  # between integers, the bytes stay apart
        count = min(count, size) if source.startswith("uint") else count
    spoiled[0, first : first + count] = True
    rig(source).assert_spoils((target, *options), np.ones(256, np.uint8), spoiled, victim="x", holes=holes)
