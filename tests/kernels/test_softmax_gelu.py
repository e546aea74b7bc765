import math

import numpy as np
import pytest
from ml_dtypes import bfloat16

import vreg
from vreg.kernels.gelu import gelu
from vreg.kernels.softmax import softmax
from vreg.sweep import sweep_operator


@pytest.mark.parametrize(
    ("operator", "dtype", "attrs"),
    [
        ("softmax", np.float32, {"half_to_float": False}),
        ("softmax", np.float16, {"half_to_float": True}),
        ("softmax", bfloat16, {"half_to_float": False}),
        ("gelu", np.float32, {}),
        ("gelu", np.float16, {"approximate": "none"}),
    ],
)
def test_edge_shapes_pass(operator, dtype, attrs):
    results = sweep_operator(operator, cases=60, dtype=dtype, attrs=attrs)
    assert [result for result in results if result.verdict != "pass"] == []


@pytest.mark.parametrize("length", [3, 100, 14912, 14913, 40000])
def test_softmax_of_large_and_infinite_values(length):
    x = np.random.default_rng(0).uniform(-1000, 1000, (6, length)).astype(np.float32)
    x[0] = np.linspace(0, 30, length)  # each tile raises the maximum
    x[1, :-1] = -np.inf
    x[2], x[3, 1], x[4, -1] = -np.inf, np.nan, np.inf
    with np.errstate(all="ignore"):
        wide = x.astype(np.float64)
        expected = np.exp(wide - np.logaddexp.reduce(wide, axis=1, keepdims=True))
    expected[4] = np.nan
    with vreg.options(chip=vreg.Chip(cores=2)):
        np.testing.assert_allclose(softmax(x), expected, rtol=1e-5, atol=1e-37)


def test_gelu_is_accurate_far_into_the_negative_tail():
    x = np.linspace(-12, 12, 4001, dtype=np.float32)
    exact = [v * math.erfc(-v / math.sqrt(2)) / 2 for v in x.tolist()]
    np.testing.assert_allclose(gelu(x), exact, rtol=2e-5)
    approximate = [v / 2 * (1 + math.tanh(0.7978845608 * (v + 0.044715 * v**3))) for v in x.tolist()]
    np.testing.assert_allclose(gelu(x, "tanh"), approximate, rtol=2e-5, atol=1e-14)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
def test_gelu_of_special_values(approximate):
    y = gelu(np.float32([np.inf, np.nan, -0.0, 3e38, -3e38]), approximate)
    np.testing.assert_array_equal(y, np.float32([np.inf, np.nan, 0, 3e38, 0]))
    assert np.signbit(y[2])


def test_refusals_name_the_cause():
    with pytest.raises(ValueError, match="int32"):
        softmax(np.zeros(3, np.int32))
    with pytest.raises(ValueError, match="rank 0"):
        softmax(np.float32(1))
    with pytest.raises(ValueError, match="approximate"):
        gelu(np.zeros(3, np.float32), "fast")
