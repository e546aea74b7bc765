"""The C++ wrappers of the high-level calls, which take sizes and shapes from their tensors."""

from pathlib import Path

import numpy as np
import pytest

import vreg

X = np.random.default_rng(0).uniform(-4, 4, (16, 32)).astype(np.float16)
X[3, 5] = 9
ROW, COLUMN, WIDE = X[0], X[0, :16, None], X.astype(float)
POWERS = np.exp(WIDE)
GELU = WIDE / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (WIDE + 0.044715 * WIDE**3)))
EXPECTED = {
    0: (np.rint(X * 3 + 1) - 1) / 2,
    1: (np.rint(X * ROW + ROW) + ROW) * ROW,
    2: np.rint(X * COLUMN + 2) * COLUMN,
    3: (np.rint(X * 3 + 1) + COLUMN) * COLUMN,
    4: np.rint(X) * ROW,
    5: WIDE * WIDE * GELU / 2,
    6: 3 * np.where(X.max(1, keepdims=True) == 9, 2, POWERS / POWERS.sum(1, keepdims=True)),
    7: X.T,
    14: X.reshape(2, 8, 32).swapaxes(0, 1),
}


@pytest.fixture(scope="module")
def result():
    kernel = vreg.load_cpp(Path(__file__).with_name("spellings.h"), "spellings")

    def of(which):
        kernel[1](X, vreg.Out(y := np.zeros(512, np.float16)), which)
        return y

    return of


@pytest.mark.parametrize("which", EXPECTED)
def test_results(result, which):
    np.testing.assert_allclose(result(which), EXPECTED[which].ravel(), 2e-3, 1e-6)


@pytest.mark.parametrize(
    ("which", "error", "words"),
    [
        (8, vreg.NotModelled, r"(?s)AscendAntiQuant with neither.*spellings\.h:59"),
        (16, vreg.NotModelled, "TRANSPOSE_ND2NZ_WITH_INTLV"),
        (11, vreg.KernelError, r"(?s)has no TRANSPOSE_NCHW2NHWC.*spellings\.h:62"),
    ],
)
def test_refusals(result, which, error, words):
    with pytest.raises(error, match=words):
        result(which)
