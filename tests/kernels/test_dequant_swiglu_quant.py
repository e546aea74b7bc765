import numpy as np
import pytest
from ml_dtypes import bfloat16, float4_e2m1fn, float8_e4m3fn
from operator_checks import CHIPS, assert_sweep_passes, source_line

import vreg
from vreg.kernels.dequant_swiglu_quant import OPERATOR, decode, dequant_swiglu_quant, formats, reference
from vreg.operators import Case
from vreg.sweep import Verdict, sweep_operator
from vreg.sweep.inputs import allocate

# exp(-32) vanishes beside 1, so the SwiGLU of these rows is exactly 32 times their first half.
GATE = 32


def gated(linear, dtype=bfloat16):
    return np.concatenate([linear, np.full_like(linear, GATE)], -1).astype(dtype)


@pytest.mark.parametrize("function", [dequant_swiglu_quant, reference])
def test_known_values(function):
    y, scale = function(gated(np.array([[127, -2.5, 3.5, 0], [0, 0, 0, 0], [1, -254, 3, 6]])))
    assert y.tolist() == [[127, -2, 4, 0], [0, 0, 0, 0], [0, -127, 2, 3]]
    assert scale.tolist() == [GATE, 0, 2 * GATE]


@pytest.mark.parametrize("function", [dequant_swiglu_quant, reference])
def test_an_int32_bias_comes_before_the_scales_and_a_float_one_after(function):
    x, weights = np.array([[5, 8]], np.int32), np.array([3, 2], np.float32)
    for bias, linear in ((np.array([1, 0], np.int32), 36), (np.array([1, 0], np.float16), 31)):
        _, scale = function(x, weights, np.array([2], np.float32), bias, np.array([127], np.float32))
        assert scale.tolist() == [GATE * linear]


@pytest.mark.parametrize("function", [dequant_swiglu_quant, reference])
def test_groups_have_their_own_parameters_and_later_rows_are_zero(function):
    per_group, heights = np.array([[127], [9], [-254]], np.float32), np.array([1, 0, 2])
    y, scale = function(gated(np.ones((4, 1))), quant_scale=per_group, group_index=heights)
    assert (y.ravel().tolist(), scale.tolist()) == ([127, -127, -127, 0], [GATE, 2 * GATE, 2 * GATE, 0])


@pytest.mark.parametrize("function", [dequant_swiglu_quant, reference])
@pytest.mark.parametrize(
    ("mode", "expected"),
    [("rint", [6, 2, -4, 0, -1, 0]), ("round", [6, 3, -6, 0.5, -1, 0]), ("floor", [6, 2, -6, 0, -1, 0])],
)
def test_4_bit_rounding(function, mode, expected):
    y, _ = function(gated(np.array([[6, 2.5, -5, 0.25, -0.875, 0]])), dst_type=40, round_mode=mode)
    assert (y.dtype, y.shape) == (vreg.fp4x2_e2m1_t, (1, 3))
    assert decode(y).tolist() == [expected]


def test_the_reference_rounds_to_e2m1_as_ml_dtypes_does():
    values = np.arange(-7, 7, 1 / 32, np.float32)
    packed = formats.rounded(values, formats.E2M1, "rint")
    np.testing.assert_array_equal(decode(packed), values.astype(float4_e2m1fn).astype(np.float32))


@pytest.mark.parametrize(
    "case",
    [
        Case((37, 2 * 333), bfloat16, {"scaled": True, "groups": 5}),
        Case((3, 2 * 8001), bfloat16, {"activate_left": True}),
        Case((5, 6, 3, 130), "float16", {"activate_dim": 1, "dst_type": "float4_e1m2", "scaled": True}),
        Case((9, 4, 300), "int32", {"scaled": True, "bias": "bfloat16", "groups": 40, "dst_type": 36}),
        Case((3, 14, 201), "int32", {"scaled": True, "bias": "float32", "activate_dim": -2, "dst_type": 36}),
    ],
)
def test_all_but_a_few_values_equal_the_reference_on_every_chip(case):
    arguments = allocate(OPERATOR.case_arguments(case), 0)
    expected, expected_scale = reference(**arguments)
    for chip in CHIPS:
        with vreg.options(chip=chip):
            y, scale = dequant_swiglu_quant(**arguments)
        assert (y.dtype, y.shape) == (expected.dtype, expected.shape)
        assert np.mean(decode(y) != decode(expected)) < 5e-4
        np.testing.assert_allclose(scale, expected_scale, rtol=1e-6)


def test_a_subnormal_scale_is_kept():
    y, scale = dequant_swiglu_quant(gated(np.array([[127 * 2.0**-133, -(2.0**-130)]])))
    assert (y.tolist(), scale.tolist()) == ([[127, -8]], [2.0**-128])


@pytest.mark.parametrize("dst_type", ["float8_e4m3fn", 36, float8_e4m3fn, np.dtype(float8_e4m3fn)])
def test_spellings_of_the_output_type(dst_type):
    assert formats.output_type(dst_type, "rint") == float8_e4m3fn


def test_tmp_stride_leaves_its_buffer_although_the_values_are_right():
    x = gated(np.arange(16).reshape(2, 8))
    with vreg.options(chip=vreg.Chip(cores=1)):
        with pytest.raises(vreg.OutOfBounds) as caught:
            dequant_swiglu_quant(x, bug="tmp_stride")
        with vreg.options(checks=False):
            y, _ = dequant_swiglu_quant(x, bug="tmp_stride")
    assert "StoreAlign(tmp + row * tmp_pitch" in source_line(caught.value)
    np.testing.assert_array_equal(y, reference(x)[0])


def test_tmp_stride_needs_a_width_that_16_bit_rows_pad_further():
    with vreg.options(chip=vreg.Chip(cores=1)):
        for width in range(1, 34):
            x = gated(np.ones((2, width)))
            if 1 <= width % 16 <= 8:
                with pytest.raises(vreg.OutOfBounds):
                    dequant_swiglu_quant(x, bug="tmp_stride")
            else:
                assert (dequant_swiglu_quant(x, bug="tmp_stride")[0] == 127).all()


HALVES, INTEGERS, WEIGHTS = np.ones((2, 6), np.float16), np.ones((2, 6), np.int32), np.ones(6, np.float32)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.ones((2, 6), np.float32)}, "not float32"),
        ({"x": HALVES[0]}, "2 or more dimensions"),
        ({"x": HALVES[:, :5]}, "must be even"),
        ({"x": INTEGERS}, "needs a weight_scale"),
        ({"weight_scale": WEIGHTS}, "for int32 input"),
        ({"x": INTEGERS, "weight_scale": WEIGHTS[:3]}, r"weight_scale must have shape \(6,\)"),
        ({"x": INTEGERS, "weight_scale": WEIGHTS, "activation_scale": WEIGHTS}, r"shape \(2,\)"),
        ({"quant_scale": WEIGHTS[:3], "group_index": [1, 1]}, r"shape \(2, 3\)"),
        ({"group_index": [2, 1]}, "at most 2"),
        ({"group_index": [3, -1]}, "counts of rows"),
        ({"group_index": [1], "activate_dim": 0}, "last axis"),
        ({"activate_dim": 2}, "activate_dim"),
        ({"activate_left": "no"}, "activate_left"),
        ({"dst_type": 34}, "dst_type"),
        ({"dst_type": 40}, "even length"),
        ({"round_mode": "floor"}, "round_mode for int8"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        dequant_swiglu_quant(**{"x": HALVES, **change})


# Each pair of an input and an output type is a compilation, so these cover every type but not every pair.
@pytest.mark.parametrize(
    ("dtype", "dst_type"), [(bfloat16, "int8"), ("float16", "float4_e1m2"), ("int32", "float8_e5m2")]
)
def test_edge_sweep(dtype, dst_type):
    assert_sweep_passes(OPERATOR, 50, dtype=dtype, attrs={"dst_type": dst_type, "round_mode": "rint"})


def test_a_sweep_finds_tmp_stride():
    attrs = {"dst_type": "int8", "round_mode": "rint"}
    results = sweep_operator(OPERATOR, cases=20, bug="tmp_stride", dtype=bfloat16, attrs=attrs)
    assert {r.caught for r in results if r.verdict is not Verdict.PASS} == {"OutOfBounds"}
