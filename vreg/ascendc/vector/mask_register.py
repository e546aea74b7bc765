"""The 128-bit mask register of the older vector calls, which Reg.MoveMask reads."""

from vreg import dtypes
from vreg.ascendc.control import write_ctrl
from vreg.ascendc.operands import expect, whole
from vreg.ascendc.table import call
from vreg.checks.bits import prefix
from vreg.dtypes import I32, I64
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Type
from vreg.enums import MaskMode
from vreg.native import vec
from vreg.state.codes import Quantity

COUNTER_BIT = 56


@call(cpp=("<T, mode>(uint64_t maskHigh, uint64_t maskLow)", "<T, mode>(int32_t maskHigh)"))
def SetVectorMask(
    dtype: Type, maskHigh: int, maskLow: int | None = None, *, mode: MaskMode = MaskMode.NORMAL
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


@call()
def ResetMask() -> None:
    """Set all 128 bits."""
    SetVectorMask(I32, -1, -1)


@call()
def SetMaskCount() -> None:
    """Set the bit of CTRL that makes the older vector calls read the mask as a count."""
    write_ctrl("SetMaskCount", 1, COUNTER_BIT, COUNTER_BIT)


@call()
def SetMaskNorm() -> None:
    """Clear that bit."""
    write_ctrl("SetMaskNorm", 0, COUNTER_BIT, COUNTER_BIT)
