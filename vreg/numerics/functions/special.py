"""The error and gamma functions, on the terms of `elementary`. The error functions have about nine digits."""

import functools
import math
import operator

from vreg.native.vec import IRValue, call, minimum, where
from vreg.numerics.functions.elementary import exp, log, polynomial, sin, tan, with_sign

# A least-squares fit of erfc(a) * e^(a * a) / t in t - 1/2, where t = 2 / (2 + a) and 0 <= a <= 11.
ERFC_SERIES = (
    5.10791352720e-01, 6.87160685053e-01, 5.58944135661e-01, 1.45768810114e-01, -1.72081225507e-01,
    -1.03662771290e-01, 9.87733895896e-02, 5.35697341780e-02, -8.30449700264e-02, -9.85666511346e-03,
    6.13727980467e-02, -1.97761049007e-02, -1.13562238058e-02,
)  # fmt: skip
ERF_SERIES = tuple(2 / math.sqrt(math.pi) * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(8))
# Stirling's series serve from here on. A smaller argument is moved up by as much.
STIRLING_FROM = 8
BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730)


def _tail(x: IRValue) -> IRValue:
    """erfc(|x|)."""
    a = minimum(11, abs(x))
    t = 2 / (2 + a)
    return exp(-a * a) * t * polynomial(t - 0.5, ERFC_SERIES)


def erf(x: IRValue) -> IRValue:
    return where(abs(x) < 0.5, x * polynomial(x * x, ERF_SERIES), with_sign(1 - _tail(x), x))


def erfc(x: IRValue) -> IRValue:
    tail = _tail(x)
    return where(x < 0, 2 - tail, tail)


def _half_turns(x: IRValue) -> IRValue:
    """pi * x, less the nearest multiple of pi."""
    return math.pi * (x - call("rint", x))


def lgamma(x: IRValue) -> IRValue:
    a = where(x < 0, 1 - x, abs(x))
    is_small = a < STIRLING_FROM
    z = where(is_small, a + STIRLING_FROM, a)
    skipped = where(is_small, functools.reduce(operator.mul, (a + n for n in range(STIRLING_FROM))), 1)
    series = polynomial(1 / (z * z), [b / ((2 * n + 1) * (2 * n + 2)) for n, b in enumerate(BERNOULLI)]) / z
    stirling = (z - 0.5) * log(z) - z + 0.5 * math.log(2 * math.pi) + series
    factor = log(where(x < 0, math.pi * skipped / abs(sin(_half_turns(x))), skipped))
    y = where(x < 0, factor - stirling, stirling - factor)
    return where(abs(x) == math.inf, math.inf, where((x == 1) | (x == 2), 0, y))


def digamma(x: IRValue) -> IRValue:
    """NaN at the negative whole numbers, and at a zero the infinity of the other sign."""
    a = where(x < 0, 1 - x, x)
    z, angle = a + STIRLING_FROM, _half_turns(x)
    skipped = functools.reduce(operator.add, (1 / (a + n) for n in range(1, STIRLING_FROM)), 1 / a)
    series = polynomial(1 / (z * z), [b / (2 * n + 2) for n, b in enumerate(BERNOULLI)]) / (z * z)
    y = log(z) - 0.5 / z - series - skipped
    return where(x < 0, where(angle == 0, math.nan, y - math.pi / tan(angle)), y)
