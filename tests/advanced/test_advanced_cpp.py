"""The high-level calls in the vendor's C++ spellings."""

import math
from pathlib import Path

import numpy as np
import pytest

import vreg
from vreg.host.plan import struct_prelude

X = np.random.default_rng(0).normal(size=(4, 64)).astype(np.float32)


@pytest.fixture(scope="module")
def calls():
    return vreg.load_cpp(Path(__file__).with_name("calls.h"), "calls")


def test_results(calls):
    y = np.zeros((6, 4, 64), np.float32)
    calls[1](X, vreg.Out(y), 2, True)
    normalised = (X - X.mean(1, keepdims=True)) / np.sqrt(X.var(1, keepdims=True) + 0.25)
    expected = [
        X.sum(1, keepdims=True),
        np.vectorize(math.erf)(X) ** 2,
        normalised * X[0] + X[1],
        -np.sort(-X.ravel()).reshape(X.shape),
        np.arange(1, 128, 2),
    ]
    np.testing.assert_allclose(y[:5], np.broadcast_arrays(*expected), atol=1e-5)
    assert y[5, 0, 0] == 0x27E8D5 / 2**23


def test_a_race_is_reported_at_the_users_line(calls):
    with pytest.raises(vreg.Race, match=r"calls\.h:25"):
        calls[1](X, vreg.Out(np.zeros(1536, np.float32)), 2, False)


def test_the_profile_counts_them(calls):
    with vreg.profile() as profile:
        calls[1](X, vreg.Out(np.zeros(1536, np.float32)), 2, True)
    assert "high_level_step" in str(profile.as_dict())


def test_the_prelude_leaves_out_the_librarys_structs():
    nested = {"name": "SoftMaxTiling", "fields": {"srcM": ("uint32_t", 0)}}
    text = struct_prelude("Op", 0, {"Op": {"name": "Data", "fields": {"inner": (nested, 0)}}})
    assert "alignas(8) SoftMaxTiling inner;" in text and "srcM" not in text
