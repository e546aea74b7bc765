"""The 128-bit mask register of the older vector calls, which Reg.MoveMask reads."""

from typing import Any

from vreg import dtypes
from vreg.ascendc.control import write_ctrl
from vreg.ascendc.operands import expect, whole
from vreg.checks.bits import prefix
from vreg.dtypes import I32, I64
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.enums import MaskMode
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.state.codes import Quantity

COUNTER_BIT = 56


@intrinsic
def SetVectorMask(
    dtype: Any, maskHigh: int, maskLow: int | None = None, *, mode: MaskMode = MaskMode.NORMAL
) -> None:
    """`(T, high, low)` gives all 128 bits. `(T, n)` sets the first n, or a COUNTER of n."""
    words, lanes = emitter().outside("SetVectorMask").vector_mask, dtypes.lanes(dtype)
    counts = expect(mode, MaskMode, "the mode") is MaskMode.COUNTER
    if maskLow is not None:
        words[0], words[1] = whole(maskLow, I64), whole(maskHigh, I64)
    elif counts:
        words[0], words[1] = narrowed(maskHigh, I32, Quantity.COUNT), 0
    else:
        words.store(0, prefix(vec.minimum(narrowed(maskHigh, I32, Quantity.COUNT), lanes)).view(I64)[:2])


@intrinsic
def ResetMask() -> None:
    """Set all 128 bits."""
    SetVectorMask(I32, -1, -1)


@intrinsic
def SetMaskCount() -> None:
    """Set the bit of CTRL that makes the older vector calls read the mask as a count."""
    write_ctrl("SetMaskCount", 1, COUNTER_BIT, COUNTER_BIT)


@intrinsic
def SetMaskNorm() -> None:
    """Clear that bit."""
    write_ctrl("SetMaskNorm", 0, COUNTER_BIT, COUNTER_BIT)
