"""What the bits of the CTRL register say about saturation. A constant CTRL gives constant answers."""

from collections.abc import Callable

from vreg.enums import SatMode
from vreg.native.vec import IRValue, branch

Ctrl = IRValue | int
Flag = IRValue | bool

FLOATS_OVERFLOW = 1 << 48
FP8_KEEPS_NAN = 1 << 50
INTEGERS_SATURATE = 1 << 53
INTEGER_CASTS_WRAP = 1 << 59
GLOBAL = 1 << 60
CTRL_BITS = FLOATS_OVERFLOW | FP8_KEEPS_NAN | INTEGERS_SATURATE | INTEGER_CASTS_WRAP | GLOBAL


def either(flag: Flag, usually: bool, yes: Callable[[], IRValue], no: Callable[[], IRValue]) -> IRValue:
    """The result of one of two emitters. `usually` is what the flag is under the default CTRL."""
    if not isinstance(flag, IRValue):
        return yes() if flag else no()
    seldom, rare, common = (~flag, no, yes) if usually else (flag, yes, no)
    return branch(seldom, lambda: [rare()], lambda: [common()], rare=True)[0]


def half_saturates(ctrl: Ctrl) -> Flag:
    return ctrl & (GLOBAL | FLOATS_OVERFLOW) == GLOBAL


def integers_saturate(ctrl: Ctrl) -> Flag:
    return ctrl & INTEGERS_SATURATE != 0


def fp8_keeps_nan(ctrl: Ctrl) -> Flag:
    return ctrl & FP8_KEEPS_NAN != 0


def cast_saturates(ctrl: Ctrl, own: SatMode, to_integer: bool) -> Flag:
    """The cast's `own` mode counts only while the global bit is clear."""
    bits = ctrl & (GLOBAL | (INTEGER_CASTS_WRAP if to_integer else FLOATS_OVERFLOW))
    return (bits == GLOBAL) | (bits & GLOBAL == 0) if own is SatMode.SAT else bits == GLOBAL
