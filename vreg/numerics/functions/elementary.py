"""Exponentials, logarithms, powers, and the trigonometric and hyperbolic functions.

Each takes float64 lanes, or one scalar, that hold float32 values. Its float64 result is good to about twelve
digits, so it is within 1 ulp once rounded to float32. Special cases are those of C. The formulas use only
IEEE operations, so they give the same bits on every host.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np

from vreg.dtypes import F32, F64, I64, U32, U64
from vreg.native.loops import lookup
from vreg.native.vec import IRValue, branch, call, maximum, minimum, where

# Adding this rounds a small float64 to a whole number and leaves that number in the low bits.
ROUNDER = 1.5 * 2**52
SQRT_HALF = 0x3FE6_A09E_667F_3BCD
# pi / 2, as a part whose products with numbers below FAR_ANGLE are exact, and the rest.
QUARTER_HIGH, QUARTER_LOW = 1.5707963267341256, 6.077100506506192e-11
FAR_ANGLE = 2.0**19
TURNS_PER_RADIAN = 0x28BE60DB_9391054A_7F09D5F4_7D4D3770_36D8A566_4F10E410_7F9458EA_F7AEF158  # times 2**-256


def polynomial(x: IRValue, coefficients: Sequence[float]) -> IRValue:
    """The constant term comes first."""
    return functools.reduce(
        lambda total, each: total * x + each, coefficients[-2::-1], x.like(coefficients[-1])
    )


def with_sign(magnitude: IRValue, x: IRValue) -> IRValue:
    return call("copysign", magnitude, x)


def _exp_parts(x: IRValue) -> tuple[IRValue, IRValue]:
    """A power of two and a small number: e^x = power * (1 + small)."""
    x = minimum(700, maximum(-700, x))
    shifted = x * math.log2(math.e) + ROUNDER
    r = x - (shifted - ROUNDER) * math.log(2)
    small = r * polynomial(r, [1 / math.factorial(n) for n in range(1, 11)])
    return (shifted.view(I64) + 1023 << 52).view(F64), small


def exp(x: IRValue) -> IRValue:
    power, small = _exp_parts(x)
    return power * (1 + small)


def expm1(x: IRValue) -> IRValue:
    power, small = _exp_parts(x)
    return with_sign(power * small + (power - 1), x)


def log(x: IRValue) -> IRValue:
    above = x.view(I64) - SQRT_HALF
    power = ((above >> 52) + x.like(ROUNDER).view(I64)).view(F64) - ROUNDER
    mantissa = ((above & 2**52 - 1) + SQRT_HALF).view(F64)
    s = (mantissa - 1) / (mantissa + 1)
    y = power * math.log(2) + s * polynomial(s * s, [2 / n for n in range(1, 17, 2)])
    return where(x > 0, where(x < math.inf, y, x), where(x == 0, x.like(-math.inf), math.nan))


def log1p(x: IRValue) -> IRValue:
    near = 1 + x
    return where((near == 1) | (x == math.inf), x, log(near) * (x / (near - 1)))


def log2(x: IRValue) -> IRValue:
    return log(x) * math.log2(math.e)


def log10(x: IRValue) -> IRValue:
    return log(x) * math.log10(math.e)


def power(x: IRValue, y: IRValue) -> IRValue:
    is_whole = call("trunc", y) == y
    is_odd = is_whole & (call("trunc", y * 0.5) != y * 0.5)
    size = where(abs(x) == 1, 1, exp(y * log(abs(x))))
    is_invalid = (x < 0) & (x > -math.inf) & ~is_whole
    return where(y == 0, 1, where(is_invalid, math.nan, where(is_odd, with_sign(size, x), size)))


def hypot(x: IRValue, y: IRValue) -> IRValue:
    return where((abs(x) == math.inf) | (abs(y) == math.inf), math.inf, call("sqrt", x * x + y * y))


def _far_quarters(x: IRValue) -> tuple[IRValue, IRValue]:
    """`_quarters` from the mantissa times 96 bits of the turns in one unit of it. Whole turns wrap away."""
    bits = x.astype(F32).view(U32).astype(U64)
    exponent, mantissa = bits >> 23 & 255, bits & 0x7F_FFFF | 0x80_0000
    units = [TURNS_PER_RADIAN >> 256 + 150 - 96 - each for each in range(256)]
    high = lookup(np.array([(each >> 32) % 2**64 for each in units], U64), exponent)
    low = lookup(np.array([each % 2**32 for each in units], U64), exponent)
    turns = (mantissa * high + (mantissa * low >> 32)).view(I64)
    return turns + 2**61 >> 62, (turns << 2).astype(F64) * (math.pi / 2**65) + (x - x)


def _quarters(x: IRValue) -> Sequence[IRValue]:
    """An angle that is not negative, as quarter turns (right modulo 4) and a rest of at most pi / 4."""
    shifted = x * (2 / math.pi) + ROUNDER
    whole, is_far = shifted - ROUNDER, x > FAR_ANGLE
    near = shifted.view(I64), x - whole * QUARTER_HIGH - whole * QUARTER_LOW

    def mixed() -> list[IRValue]:
        return [where(is_far, far, usual) for far, usual in zip(_far_quarters(x), near, strict=True)]

    return branch(is_far.any() if x.n else is_far, mixed, lambda: near, rare=True)


def sincos(x: IRValue) -> tuple[IRValue, IRValue]:
    quarters, r = _quarters(abs(x))
    sine = r * polynomial(r * r, [(-1) ** n / math.factorial(2 * n + 1) for n in range(7)])
    cosine = polynomial(r * r, [(-1) ** n / math.factorial(2 * n) for n in range(7)])
    swaps = quarters & 1 != 0
    sine, cosine = where(swaps, cosine, sine), where(swaps, sine, cosine)
    is_negative = (quarters & 2 != 0) ^ (x.view(I64) < 0)
    return where(is_negative, -sine, sine), where(quarters + 1 & 2 != 0, -cosine, cosine)


def sin(x: IRValue) -> IRValue:
    return sincos(x)[0]


def cos(x: IRValue) -> IRValue:
    return sincos(x)[1]


def tan(x: IRValue) -> IRValue:
    sine, cosine = sincos(x)
    return sine / cosine


def atan(x: IRValue) -> IRValue:
    a = abs(x)
    is_high, is_low = a > 1 + math.sqrt(2), a < math.sqrt(2) - 1
    t = where(is_high, -1, where(is_low, a, a - 1)) / where(is_high, a, where(is_low, 1, a + 1))
    start = where(is_high, math.pi / 2, where(is_low, 0, x.like(math.pi / 4)))
    return with_sign(start + t * polynomial(t * t, [(-1) ** n / (2 * n + 1) for n in range(14)]), x)


def asin(x: IRValue) -> IRValue:
    return atan(x / call("sqrt", (1 - x) * (1 + x)))


def acos(x: IRValue) -> IRValue:
    return 2 * atan(call("sqrt", (1 - x) / (1 + x)))


def sinh(x: IRValue) -> IRValue:
    grown = expm1(abs(x))
    return with_sign(0.5 * (grown + grown / (grown + 1)), x)


def cosh(x: IRValue) -> IRValue:
    grown = exp(abs(x))
    return 0.5 * (grown + 1 / grown)


def tanh(x: IRValue) -> IRValue:
    grown = expm1(2 * abs(x))
    return with_sign(grown / (grown + 2), x)


def asinh(x: IRValue) -> IRValue:
    a = abs(x)
    return where(a == math.inf, x, with_sign(log1p(a + a * a / (1 + call("sqrt", 1 + a * a))), x))


def acosh(x: IRValue) -> IRValue:
    return where(x < 1, math.nan, log(x + call("sqrt", (x - 1) * (x + 1))))


def atanh(x: IRValue) -> IRValue:
    return with_sign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x)


def sigmoid(x: IRValue) -> IRValue:
    return 1 / (1 + exp(-x))
