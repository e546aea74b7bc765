"""The elementwise high-level calls, against NumPy and `math` in float64."""

import math

import numpy as np
import pytest
from advanced.staging import run

import vreg

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
N = 2000
EDGES = [0.0, -0.0, 1, -1, 2, -2, 0.5, -2.5, 1e-40, 3e38, -3e38, 88.7, 1e6, math.pi, np.inf, -np.inf, np.nan]


def samples(seed=0):
    random = np.random.default_rng(seed)
    anything = random.integers(0, 2**32, N // 2, np.uint32).view(np.float32)
    return np.concatenate([EDGES, anything, random.normal(0, 3, N // 2 - len(EDGES))]).astype(np.float32)


def assert_close(got, exact):
    """Within 1 ulp, with the same NaNs and the same signs."""
    expected = exact.astype(got.dtype)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.isnan(got), ~numbers)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))
    np.testing.assert_array_max_ulp(got[numbers], expected[numbers], 1)


def lgamma(x):
    return math.inf if x <= 0 and (math.isinf(x) or x == int(x)) else math.lgamma(x)


REFERENCES = {
    **{
        name: getattr(np, name.lower())
        for name in ["Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Log", "Log2", "Log10", "Floor", "Rint"]
    },
    **{f"A{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "Erf": np.vectorize(math.erf),
    "Erfc": np.vectorize(math.erfc),
    "Lgamma": np.vectorize(lgamma),
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Sign": lambda x: 1.0 * (x > 0) - (x < 0),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_a_function_is_within_one_ulp(name):
    function, x = getattr(vreg, name), samples()
    assert_close(run(lambda dst, src, tmp: function(dst, src, N), x), REFERENCES[name](x.astype(float)))


def test_half_in_place_with_scratch():
    def body(dst, src, tmp):
        vreg.Tanh(src, src, tmp, N)
        vreg.Erf(dst, src, N)

    x = samples().astype(np.float16)
    assert_close(run(body, x), REFERENCES["Erf"](np.tanh(x.astype(float)).astype(np.float16).astype(float)))


def test_digamma_is_the_slope_of_lgamma():
    x = np.array([0.1, 1, 2.5, 40, -0.3, -7.6], np.float32)
    slopes = [(math.lgamma(each + 1e-6) - math.lgamma(each - 1e-6)) / 2e-6 for each in x.tolist()]
    np.testing.assert_allclose(run(lambda dst, src, tmp: vreg.Digamma(dst, src, tmp, 6), x), slopes, 1e-6)


@pytest.mark.parametrize("name", ["Power", "Fmod", "Hypot"])
def test_a_function_of_two(name):
    x, function = np.stack([samples(1), samples(2)]), getattr(vreg, name)
    x[:, -(len(EDGES) ** 2) :] = np.reshape(np.meshgrid(EDGES, EDGES), (2, -1))
    x[np.isnan(x)] = np.nan
    got = run(lambda dst, src, tmp: function(dst, src, src + N, N), x, N)
    assert_close(got, getattr(np, name.lower())(*x.astype(float)))


def test_whole_powers_wrap():
    x = np.arange(-2, 38, dtype=np.int32)
    expected = [0, 0, *(pow(3, n, 2**32) for n in range(38))]
    assert run(lambda dst, src, tmp: vreg.Power(dst, 3, src, 40), x).view(np.uint32).tolist() == expected


def test_tests_choices_and_bounds():
    def body(dst, src, tmp):
        truths = tmp.ReinterpretCast(np.bool_)
        vreg.IsNan(truths, src, N)
        vreg.LogicalNot(truths, truths, N)
        vreg.LogicalAnds(truths, truths, True, N)
        vreg.Where(dst, src, 7.0, truths, N)
        vreg.Clamp(dst, dst, -1.0, 9.0, N)

    x = samples()
    np.testing.assert_array_equal(run(body, x), np.clip(np.where(np.isnan(x), 7, x), -1, 9))


def test_an_undefined_element_spoils_only_its_own_result():
    def body(dst, src, tmp):
        vreg.Floor(src, src, 40)
        vreg.Ceil(dst, src, 33)

    x = np.ones(40, np.float32)
    assert run(body, x, 33, missing=7).sum() == 33
    with pytest.raises(vreg.UninitializedRead):
        run(body, x, 33, missing=8)


@pytest.mark.parametrize(
    ("offset", "count", "fault"),
    [(1, 8, vreg.AlignmentFault), (8, 64, vreg.OutOfBounds), (0, 2**31, vreg.OutOfBounds)],
)
def test_operands_are_checked(offset, count, fault):
    with pytest.raises(fault):
        run(lambda dst, src, tmp: vreg.Floor(dst, src + offset, count), np.ones(64, np.float32))
