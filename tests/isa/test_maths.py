"""Accuracy of Exp, the logarithms, Sqrt, Div and the fused multiply-adds, and their bits on every host."""

import hashlib

import numpy as np
import pytest
from lane_cases import TYPES, rig
from lane_reference import Reference, flushed
from lane_rig import assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
EXACT = {"Exp": np.exp, "Ln": np.log, "Log2": np.log2, "Log10": np.log10, "Sqrt": np.sqrt}
VARIANTS = ("", ".subnormal")


def sweep(kind):
    """Every half. For float, every 16411th bit pattern, and all those near where results change character."""
    if kind == "f16":
        return np.arange(2**16, dtype=np.uint16).view(np.float16)
    landmarks = np.float32([1, 0.5**0.5, 2**0.5, 88.72283, -87.33654, -103.97208, 2**-126, 0.34657, -0.34657])
    near = landmarks.view(np.uint32)[:, None] + np.arange(-512, 512)
    return np.concatenate([near.ravel(), np.arange(2**18) * 16411 % 2**32]).astype(np.uint32).view(np.float32)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("kind", ["f16", "f32"])
def test_within_one_ulp_of_the_true_value(kind, name, variant):
    x = sweep(kind)
    flush = (lambda values: values) if variant else flushed
    true = EXACT[name](flush(x).astype(np.float64))
    got, nearest = rig(kind).run(name + variant, x).dst, true.astype(x.dtype)
    special = ~np.isfinite(nearest) | (true == 0) | (flush(nearest) != nearest)
    assert_same(got[special], flush(nearest)[special], x[special])
    info = np.finfo(x.dtype)
    ulp = 2.0 ** (np.frexp(np.maximum(abs(true), float(info.tiny)))[1] - 1 - info.nmant)
    assert (abs(got - true) / ulp)[~special].max() <= (0.5 if name == "Sqrt" else 0.91)


def test_the_bits_are_the_same_on_every_host():
    """The digest was taken with AVX2, FMA and F16C. CI repeats this with NUMBA_CPU_NAME=generic."""
    digest = hashlib.sha256()
    for kind in ("f16", "f32"):
        x = sweep(kind)
        for name in (*EXACT, "Div"):
            for variant in VARIANTS:
                digest.update(rig(kind).run(name + variant, x, np.roll(x, 12345)).dst.tobytes())
    assert digest.hexdigest()[:16] == "01936c4db3f48ea2"


def bits_of(case, *operands):
    x, *rest = (np.full(64, bits, np.uint32).view(np.float32) for bits in operands)
    return rig("f32").run(case, x, *rest).dst.view(np.uint32)[0]


def test_the_vendors_subnormal_examples():
    assert bits_of("Div.subnormal", 0x3F800000, 0x8036A794) == 0xFF15E301
    assert bits_of("Div", 0x3F800000, 0x8036A794) == 0xFF800000
    assert bits_of("Div.subnormal", 0x0014440B, 0x0053E3CF) == 0x3E775FBC
    assert bits_of("Div", 0x0014440B, 0x0053E3CF) == 0x7FFFFFFF
    assert bits_of("Sqrt.subnormal", 0x00776672) == 0x1FF7402B
    assert bits_of("Exp.subnormal", np.float32(-103.2789306640625).view(np.uint32)) == 1
    assert bits_of("Exp", np.float32(-87.3365478515625).view(np.uint32)) == 0


def test_logarithms_of_whole_powers_are_exact():
    powers = np.arange(-64, 64, dtype=np.float32)
    assert_same(rig("f32").run("Log2", 2**powers).dst, powers)
    powers = np.resize(np.arange(11.0), 64)
    assert_same(rig("f32").run("Log10", (10**powers).astype(np.float32)).dst, powers.astype(np.float32))


@pytest.mark.parametrize("kind, digits", [("f16", 11), ("bf16", 8), ("f32", 24)])
def test_multiply_add_rounds_once_where_twice_would_differ(kind, digits):
    """Each product is a tie, and the addend too small for a wider float to hold beside it."""
    dtype, rng = TYPES[kind], np.random.default_rng(digits)
    x = ((2 ** (digits - 1) + 2 * rng.integers(0, 2 ** (digits - 4), 128) + 1) * 4.0).astype(dtype)
    y = np.resize([1.5, -1.5], 128).astype(dtype)
    z = (rng.choice([-1, 1], 128) * 2.0 ** (-24 if kind == "f16" else -90)).astype(dtype)
    want = Reference().fma(x, y, z)
    assert (want != x * y).any()
    assert_same(rig(kind).run("MulAddDst", x, y, z).dst, want, x, y, z)
