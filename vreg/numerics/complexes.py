"""Complex arithmetic, step for step as the vendor's library builds it from real instructions.

A lane holds the real part in its low half and the imaginary part in its high half.
"""

import operator
from typing import NamedTuple

from vreg.dtypes import C32, C64, F16, F32, carrier
from vreg.native.loops import piecewise
from vreg.native.vec import IRValue, const, where
from vreg.numerics.formats import narrow
from vreg.numerics.pairs import join_halves
from vreg.numerics.reals import Real

PARTS = {C32: F16, C64: F32}


class Complex(NamedTuple):
    """The arithmetic of the complex type whose parts are `real`."""

    real: Real

    def _flat(self, z: IRValue) -> IRValue:
        return z.view(carrier(self.real.dtype))

    def _parts(self, z: IRValue) -> tuple[IRValue, IRValue]:
        return self._flat(z)[::2], self._flat(z)[1::2]

    def add(self, x: IRValue, y: IRValue) -> IRValue:
        return self.real.add(self._flat(x), self._flat(y)).view(x.dtype)

    def subtract(self, x: IRValue, y: IRValue) -> IRValue:
        return self.real.subtract(self._flat(x), self._flat(y)).view(x.dtype)

    def multiply(self, x: IRValue, y: IRValue) -> IRValue:
        real, times = self.real, self.real.multiply

        def product(x: IRValue, y: IRValue) -> IRValue:
            (a, b), (c, d) = self._parts(x), self._parts(y)
            return join_halves(real.subtract(times(a, c), times(b, d)), real.add(times(b, c), times(a, d)))

        return piecewise(product, x, y)

    def divide(self, x: IRValue, y: IRValue, ftz: bool = True) -> IRValue:
        return piecewise(lambda x, y: self._smith(*self._parts(x), *self._parts(y), ftz), x, y)

    def _smith(self, a: IRValue, b: IRValue, c: IRValue, d: IRValue, ftz: bool) -> IRValue:
        """(a + bi) / (c + di), scaled by the larger of c and d. A zero divisor divides each part by +0."""
        real, times = self.real, self.real.multiply
        flat = real.compare(operator.ge, real.absolute(c), real.absolute(d))
        large, small = where(flat, c, d), where(flat, d, c)
        ratio = real.divide(small, large, ftz)
        one = c.like(narrow(const(1, F32), real.dtype))
        scale = real.divide(one, real.add(large, times(small, ratio)), ftz)
        a_scaled, b_scaled = times(a, ratio), times(b, ratio)
        re = real.add(where(flat, a, a_scaled), where(flat, b_scaled, b))
        im = real.subtract(where(flat, b, b_scaled), where(flat, a_scaled, a))
        zero = flat & real.compare(operator.eq, real.absolute(c), c.like(0))
        by_zero = [real.divide(part, c.like(0), ftz) for part in (a, b)]
        return join_halves(
            where(zero, by_zero[0], times(re, scale)), where(zero, by_zero[1], times(im, scale))
        )

    def absolute(self, z: IRValue) -> IRValue:
        """The modulus, as a real. The squares may overflow."""
        squares = self.real.multiply(self._flat(z), self._flat(z))
        return self.real.sqrt(self.real.add(squares[::2], squares[1::2]))
