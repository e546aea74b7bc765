"""The 128-bit mask register of the older vector calls, which Reg.MoveMask reads."""

from typing import Any

from vreg import dtypes
from vreg.ascendc.operands import expect, whole
from vreg.ascendc.system import SetCtrlSpr
from vreg.checks.bits import prefix
from vreg.dtypes import I32, I64
from vreg.enums import MaskMode
from vreg.isa.machine import machine
from vreg.native import vec
from vreg.native.context import intrinsic

COUNTER_BIT = 56


@intrinsic
def SetVectorMask(
    dtype: Any, maskHigh: int, maskLow: int | None = None, *, mode: MaskMode = MaskMode.NORMAL
) -> None:
    """`(T, high, low)` gives all 128 bits. `(T, n)` sets the first n, or a COUNTER of n."""
    words, lanes = machine().outside("SetVectorMask").vector_mask, dtypes.lanes(dtype)
    counts = expect(mode, MaskMode, "the mode") is MaskMode.COUNTER
    if maskLow is not None:
        words[0], words[1] = whole(maskLow, I64), whole(maskHigh, I64)
    elif counts:
        words[0], words[1] = whole(maskHigh, I32), 0
    else:
        words.store(0, prefix(vec.minimum(whole(maskHigh, I32), lanes)).view(I64)[:2])


@intrinsic
def ResetMask() -> None:
    """Set all 128 bits."""
    SetVectorMask(I32, -1, -1)


@intrinsic
def SetMaskCount() -> None:
    """Set the bit of CTRL that makes the older vector calls read the mask as a count."""
    SetCtrlSpr(1, startBit=COUNTER_BIT, endBit=COUNTER_BIT)


@intrinsic
def SetMaskNorm() -> None:
    """Clear that bit."""
    SetCtrlSpr(0, startBit=COUNTER_BIT, endBit=COUNTER_BIT)
