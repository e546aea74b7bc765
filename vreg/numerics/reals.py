"""What the real-valued operations do to a lane. Operands and results are carriers of the element type."""

import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vreg.dtypes import F16, F32, F64, FLOATS, I32, DType, signed, unsigned
from vreg.native.loops import piecewise
from vreg.native.vec import IRValue, call, maximum, minimum, where
from vreg.numerics import maths
from vreg.numerics.formats import FORMATS, MAGNITUDE, is_nan, narrow, raw, saturate, widen
from vreg.numerics.saturation import Ctrl, either, half_saturates, integers_saturate

Binary = Callable[[IRValue, IRValue], IRValue]


class Real(NamedTuple):
    """The arithmetic of one integer or float type, under the CTRL register `ctrl`."""

    dtype: DType
    ctrl: Ctrl

    def settle(self, y: IRValue) -> IRValue:
        """A result after half saturation, if that is on."""
        return saturate(y, F16, half_saturates(self.ctrl)) if self.dtype == F16 else y

    def add(self, x: IRValue, y: IRValue) -> IRValue:
        return self._ring(operator.add, x, y)

    def subtract(self, x: IRValue, y: IRValue) -> IRValue:
        return self._ring(operator.sub, x, y)

    def multiply(self, x: IRValue, y: IRValue) -> IRValue:
        return self._ring(operator.mul, x, y)

    def _ring(self, operation: Binary, x: IRValue, y: IRValue) -> IRValue:
        dtype = self.dtype
        if dtype in FLOATS:
            # float32 has over twice the digits of a 16-bit float, so rounding twice does no harm.
            return self.settle(narrow(operation(widen(x, dtype), widen(y, dtype)), dtype))
        if dtype.itemsize == 8:  # built from instructions with carries, which never saturate
            return operation(x, y)

        def clamped(a: IRValue, b: IRValue) -> IRValue:
            if operation is not operator.mul:
                return call(f"{'s' if dtype.kind == 'i' else 'u'}{operation.__name__}.sat", a, b)
            exact = a.astype(_doubled(dtype)) * b.astype(_doubled(dtype))
            return maximum(minimum(exact, np.iinfo(dtype).max), np.iinfo(dtype).min).astype(dtype)

        saturating = integers_saturate(self.ctrl)
        return either(saturating, False, lambda: piecewise(clamped, x, y), lambda: operation(x, y))

    def divide(self, x: IRValue, y: IRValue, ftz: bool = True) -> IRValue:
        if self.dtype in FLOATS:
            return self.settle(maths.divide(x, y, self.dtype, ftz))
        return piecewise(_quotient, x, y, width=None if self.dtype.itemsize == 8 else 16)

    def multiply_add(self, x: IRValue, y: IRValue, z: IRValue) -> IRValue:
        return self.settle(maths.fma(x, y, z, self.dtype)) if self.dtype in FLOATS else x * y + z

    def sqrt(self, x: IRValue, ftz: bool = True) -> IRValue:
        return self.settle(maths.sqrt(x, self.dtype, ftz))

    def negate(self, x: IRValue) -> IRValue:
        return self.settle(x ^ FORMATS[F16].sign if self.dtype == F16 else -x)

    def absolute(self, x: IRValue) -> IRValue:
        return self.settle(x & FORMATS[F16].nan if self.dtype == F16 else abs(x))

    def larger(self, x: IRValue, y: IRValue) -> IRValue:
        return self._extreme(maximum, minimum, x, y)

    def smaller(self, x: IRValue, y: IRValue) -> IRValue:
        return self._extreme(minimum, maximum, x, y)

    def _extreme(self, pick: Binary, opposite: Binary, x: IRValue, y: IRValue) -> IRValue:
        """NaN wins, and -0 is below +0."""
        if self.dtype not in FLOATS:
            return pick(x, y)
        if self.dtype == F32:
            # This gives x for a tie or a NaN. The mending depends on y alone, which is often a scalar.
            near, sign = raw(pick(y, x)), raw(y) & FORMATS[F32].sign
            signed_right = near & (sign | MAGNITUDE) if pick is maximum else near | sign
            return (signed_right | where(y != y, MAGNITUDE, sign.like(0))).view(F32)
        a, b = raw(x), raw(y)
        chosen = where(a & b < 0, opposite(a, b), pick(a, b))
        return self.settle(where(self._unordered(x, y), FORMATS[self.dtype].nan, chosen).view(x.dtype))

    def _unordered(self, x: IRValue, y: IRValue) -> IRValue:
        magnitude = FORMATS[self.dtype].nan
        return is_nan(maximum(raw(x) & magnitude, raw(y) & magnitude), self.dtype)

    def leak(self, x: IRValue, slope: IRValue) -> IRValue:
        """`x`, times `slope` where its sign bit is set."""
        scaled = narrow(widen(x, self.dtype) * widen(slope, self.dtype), self.dtype)
        return self.settle(where(raw(x) < 0, scaled, x))

    def compare(self, relation: Binary, x: IRValue, y: IRValue) -> IRValue:
        """With a NaN, only `operator.ne` holds."""
        if self.dtype not in FLOATS or self.dtype == F32:
            return relation(x, y)
        a, b = (where(bits < 0, FORMATS[self.dtype].sign - bits, bits) for bits in (raw(x), raw(y)))
        unordered = self._unordered(x, y)
        return relation(a, b) | unordered if relation is operator.ne else relation(a, b) & ~unordered


def _doubled(dtype: DType) -> DType:
    return (signed if dtype.kind == "i" else unsigned)(2 * dtype.itemsize)


def high_product(x: IRValue, y: IRValue) -> IRValue:
    wide = _doubled(x.dtype)
    return (x.astype(wide) * y.astype(wide) >> 8 * x.dtype.itemsize).astype(x.dtype)


def _quotient(x: IRValue, y: IRValue) -> IRValue:
    """Toward zero. A zero divisor gives all ones, and the most negative value over -1 wraps."""
    dtype = x.dtype
    flips = (y == -1) & (y < 0)
    divisor = where((y == 0) | flips, 1, y)
    if dtype.itemsize == 8:
        whole = x.quotient(divisor)
    else:
        # Hosts have no vector integer division. These floats never round a quotient up to a whole number.
        exact = F32 if dtype.itemsize == 2 else F64
        whole = (x.astype(exact) / divisor.astype(exact)).astype(I32 if exact == F32 else dtype).astype(dtype)
    return where(y == 0, -1, where(flips, -whole, whole))
