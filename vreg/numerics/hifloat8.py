"""hifloat8: a float whose exponent field grows, at the mantissa's cost, as the value leaves 1."""

import functools

import numpy as np

from vreg.dtypes import F16, I32, U8, DType
from vreg.enums import RoundMode
from vreg.native.loops import lookup, piecewise
from vreg.native.vec import IRValue, const, maximum, minimum, where
from vreg.numerics.formats import INFINITY, MAGNITUDE, widen
from vreg.numerics.rounding import HYBRID

NAN_CODE, INFINITY_CODE = 0x80, 0x6F
# The first code of each prefix, with its exponent and mantissa widths.
_PREFIXES = ((0x60, 4, 1), (0x40, 3, 2), (0x20, 2, 3), (0x10, 1, 3), (0x08, 0, 3))
# Codes are looked up by a float32's exponent and top three mantissa bits, from 2^-23 to the infinity.
_FIRST_KEY, _LAST_KEY = 127 - 23 << 3, 127 + 15 << 3 | 4


def _magnitude(code: int) -> float:
    for first, exponent_bits, mantissa_bits in _PREFIXES:
        if code >= first:
            field, mantissa = divmod(code - first, 1 << mantissa_bits)
            # The field's top bit is the exponent's sign, and stands where its hidden leading 1 would.
            top = 1 << exponent_bits >> 1
            exponent = -field if field & top else field | top
            return 2.0**exponent * (1 + mantissa / (1 << mantissa_bits))
    return 2.0 ** (code - 23) if code else 0.0


@functools.cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """The value of each code, and the code of each key."""
    sizes = np.array([_magnitude(code) for code in range(128)], np.float32)
    codes = np.zeros(_LAST_KEY - _FIRST_KEY + 1, U8)
    codes[(sizes[1:].view(I32) >> 20) - _FIRST_KEY] = range(1, 128)
    sizes[INFINITY_CODE] = np.inf
    values = np.concatenate([sizes, -sizes])
    values.view(I32)[NAN_CODE] = MAGNITUDE
    return values, codes


def decode(codes: IRValue) -> IRValue:
    """The float32 value of each code."""
    return lookup(_tables()[0], codes)


def encode(x: IRValue, source: DType, mode: RoundMode, saturating: IRValue) -> IRValue:
    """The codes for a half or float32, in CAST_ROUND or CAST_HYBRID."""
    last = where(saturating, const(_LAST_KEY - 4, I32), _LAST_KEY)
    bits = widen(x, source).view(I32)
    # The "random" threshold of CAST_HYBRID is the input's own low bits, as a 14-bit fraction.
    threshold = (x.astype(I32) << 1 & 2 | 1) << 12 if source == F16 else bits & 0x3FFF
    keys = piecewise(lambda b, t: _round(b & MAGNITUDE, t if mode is HYBRID else None), bits, threshold)
    code = lookup(_tables()[1], minimum(maximum(keys, _FIRST_KEY), last) - _FIRST_KEY).astype(I32)
    signed = where(code == 0, code, code | bits >> 24 & 0x80)
    return where(bits & MAGNITUDE > INFINITY, where(saturating, 0, code.like(NAN_CODE)), signed).astype(U8)


def _round(size: IRValue, threshold: IRValue | None) -> IRValue:
    """The key of the rounded magnitude."""
    size = minimum(size, INFINITY)
    exponent = (size >> 23) - 127
    distance = abs(exponent)
    dropped = 20 + sum((distance > limit).astype(I32) for limit in (3, 7, 15))
    # 2^-23 is half of the smallest value, so there the hidden 1 is the first bit of the fraction.
    fraction = where(exponent == -23, size >> 10 & 0x1FFF | 0x2000, size >> dropped - 14 & 0x3FFF)
    up = fraction >= (0x2000 if threshold is None else where(distance > 3, threshold, 0x2000))
    return ((size >> dropped) + up.astype(I32)) << dropped - 20
