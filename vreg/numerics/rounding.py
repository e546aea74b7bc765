"""The chip's rounding modes, on integers that lose low bits and on floats that lose their fraction."""

from vreg.enums import RoundMode
from vreg.native import engine
from vreg.native.vec import IRValue, Operand, call, where

RINT, ROUND, FLOOR = RoundMode.CAST_RINT, RoundMode.CAST_ROUND, RoundMode.CAST_FLOOR
CEIL, TRUNC = RoundMode.CAST_CEIL, RoundMode.CAST_TRUNC
ODD, HYBRID = RoundMode.CAST_ODD, RoundMode.CAST_HYBRID
USUAL_MODES = (RINT, ROUND, FLOOR, CEIL, TRUNC)


def drop_bits(size: IRValue, count: Operand, negative: IRValue, mode: RoundMode) -> IRValue:
    """The magnitude `size >> count`, rounded. `count` is at least 1, and `size` has room for a carry."""
    lost = (size.like(1) << count) - 1
    if mode is ODD:
        return (size | (size & lost) + lost) >> count
    if mode is RINT:
        size += (lost >> 1) + (size >> count & 1)
    elif mode is ROUND:
        size += (lost >> 1) + 1
    elif mode is not TRUNC:
        size += where(negative if mode is FLOOR else ~negative, lost, 0)
    return size >> count


def integral(x: IRValue, mode: RoundMode) -> IRValue:
    """A float32 rounded to a whole number. Zeros keep their sign; infinities and NaNs pass through."""
    if mode is ROUND:
        # Adding 0.5 itself would carry the float just below 0.5 up to 1.
        return integral(x + call("copysign", x.like(0.5 - 2.0**-25), x), TRUNC)
    if engine.has_feature("sse4.1") or engine.has_feature("neon"):
        return call({RINT: "rint", FLOOR: "floor", CEIL: "ceil", TRUNC: "trunc"}[mode], x)
    # Other hosts would call the C library once a lane.
    size = abs(x)
    whole = where(size < 2.0**23, size + 2.0**23 - 2.0**23, size)
    if mode is TRUNC:
        whole = where(whole > size, whole - 1, whole)
    elif mode is not RINT:
        near = call("copysign", whole, x)
        whole = where(near > x, near - 1, near) if mode is FLOOR else where(near < x, near + 1, near)
    return call("copysign", whole, x)
