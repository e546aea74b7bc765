"""Exp, the logarithms, Sqrt, Div and fused multiply-add on float lanes.

The vendor promises 1 ulp and no more, so the last bit may differ from the chip's. It never differs between
hosts: the formulas use only IEEE operations, never fuse them, and give the chip's NaN, 0x7FFFFFFF.
Operands and results are carriers of `dtype`. With `ftz`, subnormals count as zero, coming and going.
"""

import functools
import math
from collections.abc import Sequence

from vreg.dtypes import BF16, F16, F32, F64, I32, DType
from vreg.native import engine
from vreg.native.loops import piecewise
from vreg.native.vec import IRValue, branch, call, maximum, minimum, where
from vreg.numerics.formats import INFINITY, NAN, flush, narrow, raw, widen


def _two_parts(constant: float) -> tuple[float, float]:
    """A constant of about 1, as a part so short that products with it are exact, and the rest."""
    high = round(constant * 512) / 512
    return high, constant - high


LN2_HIGH, LN2_LOW = _two_parts(math.log(2))
# Minimax fits: (e^r - 1 - r) / r^2 for |r| <= ln(2) / 2, and (2 atanh(s) - 2s) / s^3 in s^2 <= 0.03.
EXP_SERIES = (0.49999994, 0.16666521, 0.04166839, 0.008368735, 0.0013814559)
ATANH_SERIES = (0.6666666, 0.40000334, 0.28537303, 0.23582284)
# The last float32 whose exponential is finite, and the first whose exponential is normal.
EXP_HIGHEST, EXP_LOWEST = 88.72283172607422, -87.33654022216797
# Adding this rounds a small float32 to a whole number and leaves that number in the low bits.
ROUNDER = 1.5 * 2**23
SQRT_HALF = 0x3F35_04F3


def _polynomial(x: IRValue, coefficients: Sequence[float]) -> IRValue:
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _nan_unless(valid: IRValue, y: IRValue) -> IRValue:
    return where(valid, y.view(I32), NAN).view(F32)


def _operand(x: IRValue, dtype: DType, ftz: bool) -> IRValue:
    return widen(flush(x, dtype) if ftz else x, dtype)


def _result(y: IRValue, dtype: DType, ftz: bool) -> IRValue:
    return flush(narrow(y, dtype), dtype) if ftz else narrow(y, dtype)


def exp(x: IRValue, dtype: DType, ftz: bool = True) -> IRValue:
    def formula(piece: IRValue) -> IRValue:
        if dtype == F16:
            return _result(_exp(widen(piece, F16)), F16, ftz)
        return _exp(piece) if ftz else _exp_gradual(piece)

    return piecewise(formula, x, width=32)


def _exp_parts(x: IRValue) -> tuple[IRValue, IRValue]:
    """e^x as a float near 1 and a power of two. The power is right only in its low 22 bits."""
    shifted = x * math.log2(math.e) + ROUNDER
    power = shifted - ROUNDER
    high, low = x - power * LN2_HIGH, power * LN2_LOW
    r = high - low
    square = r * r
    # Two short chains finish sooner than one long one.
    series = _polynomial(r, EXP_SERIES[:2]) + square * _polynomial(r, EXP_SERIES[2:])
    return 1 + (high + (square * series - low)), shifted.view(I32)


def _exp(x: IRValue) -> IRValue:
    near_one, power = _exp_parts(x)
    bits = where(x < EXP_LOWEST, 0, near_one.view(I32) + (power << 23))
    return _nan_unless(x == x, where(x > EXP_HIGHEST, INFINITY, bits).view(F32))


def _exp_gradual(x: IRValue) -> IRValue:
    near_one, power = _exp_parts(minimum(maximum(x, -105), 89))
    power = power << 10 >> 10
    first, second = ((part + 127 << 23).view(F32) for part in (power >> 1, power - (power >> 1)))
    return _nan_unless(x == x, near_one * first * second)


def log(x: IRValue, dtype: DType, ftz: bool = True, base: float = math.e) -> IRValue:
    def formula(piece: IRValue) -> IRValue:
        value = widen(piece, dtype)
        tiny = 2.0**-14 if dtype == F16 else 2.0**-126
        power, mantissa = _split(value, subnormals=dtype == F32 and not ftz)
        if base == math.e or dtype == F16:
            y = _ln(power, mantissa) * (1 / math.log(base))
        else:
            y = _log_to_base(power, mantissa, base)
        y = _nan_unless(value > 0, where(value < math.inf, y, math.inf))
        return narrow(where(abs(value) < tiny if ftz else value == 0, -math.inf, y), dtype)

    return piecewise(formula, x, width=16)


def _split(x: IRValue, subnormals: bool) -> tuple[IRValue, IRValue]:
    """A positive float32 as a power of two and a mantissa between sqrt(1/2) and sqrt(2)."""
    bits = x.view(I32)
    if subnormals:
        bits = where(bits < 1 << 23, bits.astype(F32).view(I32) - (149 << 23), bits)
    above = bits - SQRT_HALF
    return (above >> 23).astype(F32), ((above & 0x7F_FFFF) + SQRT_HALF).view(F32)


def _ln_terms(mantissa: IRValue) -> tuple[IRValue, IRValue, IRValue]:
    """ln(1 + f) as f - f^2 / 2 + a small rest. It is 2 atanh(s) for s = f / (2 + f)."""
    f = mantissa - 1
    s = f / (f + 2)
    half_square = 0.5 * f * f
    return f, half_square, s * (half_square + s * s * _polynomial(s * s, ATANH_SERIES))


def _ln(power: IRValue, mantissa: IRValue) -> IRValue:
    f, half_square, rest = _ln_terms(mantissa)
    return power * LN2_HIGH + (f + (rest + power * LN2_LOW - half_square))


def _log_to_base(power: IRValue, mantissa: IRValue, base: float) -> IRValue:
    """A plain product with 1 / ln(base) would pass 1 ulp, so the leading 12 bits are multiplied exactly."""
    f, half_square, rest = _ln_terms(mantissa)
    high = ((f - half_square).view(I32) & -4096).view(F32)
    low = f - high - half_square + rest
    (scale, scale_low), (step, step_low) = _two_parts(1 / math.log(base)), _two_parts(math.log(2, base))
    return power * step + (high * scale + (low * scale + ((high + low) * scale_low + power * step_low)))


def sqrt(x: IRValue, dtype: DType, ftz: bool = True) -> IRValue:
    """Correctly rounded."""
    y = call("sqrt", _operand(x, dtype, ftz))
    return narrow(_nan_unless(y == y, y), dtype)


def divide(x: IRValue, y: IRValue, dtype: DType, ftz: bool = True) -> IRValue:
    """Correctly rounded."""

    def formula(a: IRValue, b: IRValue) -> IRValue:
        quotient = _operand(a, dtype, ftz) / _operand(b, dtype, ftz)
        return _result(_nan_unless(quotient == quotient, quotient), dtype, ftz)

    return piecewise(formula, x, y, width=32)


def fma(x: IRValue, y: IRValue, z: IRValue, dtype: DType) -> IRValue:
    """x * y + z, rounded once."""
    if dtype == F32 and (engine.has_feature("fma") or engine.has_feature("neon")):
        return call("fma", x, y, z)

    def formula(working: DType, *pieces: IRValue) -> IRValue:
        # The product is exact in the working type. Rounding to odd there makes the second rounding right.
        a, b, c = (widen(piece, dtype).astype(working) for piece in pieces)
        total = _add_to_odd(a * b, c)
        near = total.astype(F32)
        if (dtype, working) == (BF16, F64):
            near = _to_odd(near, total - near.astype(F64))
        return narrow(near, dtype)

    def within(working: DType) -> list[IRValue]:
        return [piecewise(functools.partial(formula, working), x, y, z)]

    if dtype != BF16:
        return within(F32 if dtype == F16 else F64)[0]
    return branch(_is_extreme(x, y), lambda: within(F64), lambda: within(F32), rare=True)[0]


def _is_extreme(x: IRValue, y: IRValue) -> IRValue:
    """Whether any product of these bfloat16s is nonzero and near either end of float32's range."""
    a, b = x & 0x7FFF, y & 0x7FFF
    above_least = where(minimum(a, b) == 0, 0, a + b - (254 - 100 << 7))
    return above_least.reduce("umax") > 200 << 7


def _add_to_odd(x: IRValue, y: IRValue) -> IRValue:
    total = x + y
    y_part = total - x
    return _to_odd(total, (x - (total - y_part)) + (y - y_part))


def _to_odd(near: IRValue, error: IRValue) -> IRValue:
    """`near + error` rounded to odd, given that `near` is its nearest float. A NaN error counts as none."""
    bits = raw(near)
    opposite = raw(error.astype(near.dtype)) ^ bits < 0
    toward_zero = bits - opposite.astype(bits.dtype)
    return where(abs(error) > 0, toward_zero | 1, bits).view(near.dtype)
