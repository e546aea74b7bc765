"""What the bits of the CTRL register say about saturation. Each answer is a run-time scalar."""

from vreg.enums import SatMode
from vreg.native.vec import Vec

FLOATS_OVERFLOW = 1 << 48
FP8_KEEPS_NAN = 1 << 50
INTEGERS_SATURATE = 1 << 53
INTEGER_CASTS_WRAP = 1 << 59
GLOBAL = 1 << 60


def half_saturates(ctrl: Vec) -> Vec:
    return ctrl & (GLOBAL | FLOATS_OVERFLOW) == GLOBAL


def integers_saturate(ctrl: Vec) -> Vec:
    return ctrl & INTEGERS_SATURATE != 0


def fp8_keeps_nan(ctrl: Vec) -> Vec:
    return ctrl & FP8_KEEPS_NAN != 0


def cast_saturates(ctrl: Vec, own: SatMode, to_integer: bool) -> Vec:
    """The cast's `own` mode counts only while the global bit is clear."""
    bits = ctrl & (GLOBAL | (INTEGER_CASTS_WRAP if to_integer else FLOATS_OVERFLOW))
    return (bits == GLOBAL) | (bits & GLOBAL == 0) if own is SatMode.SAT else bits == GLOBAL
