"""The CTRL register, which decides saturation and the atomic mode."""

from typing import Any

from vreg.ascendc.accumulators import provide
from vreg.ascendc.operands import whole
from vreg.ascendc.table import call
from vreg.dtypes import I64
from vreg.emit.emitter import emitter
from vreg.enums import OverrideStrategy, SaturationMode
from vreg.faults import KernelError
from vreg.native.scalars import integer, truth
from vreg.runtime import control

SINGLE_BITS = (45, 48, 50, 53, 59, 60)
SATURATION_BITS = dict(zip(SaturationMode, (48, 50, 53, 59), strict=True))


def _field(startBit: Any, endBit: Any) -> int:
    if not (isinstance(startBit, int) and isinstance(endBit, int) and 0 <= startBit <= endBit < 64):
        raise KernelError("the bits of CTRL are constants with 0 <= startBit <= endBit < 64")
    return (1 << endBit + 1) - (1 << startBit)


def write_ctrl(name: str, value: Any, startBit: int, endBit: int) -> None:
    """By itself this suits only bits that no vector instruction reads."""
    core, field = emitter().outside(name), _field(startBit, endBit)
    core.set_field("ctrl", core.ctrl & ~field | whole(value, I64) << startBit & field)


def _set(name: str, value: Any, startBit: int, endBit: int) -> None:
    write_ctrl(name, value, startBit, endBit)
    if startBit == endBit and startBit in SINGLE_BITS:
        emitter().note_ctrl_change()
    elif not control.TYPE_BITS[0] <= startBit <= endBit <= control.OPERATION_BITS[1]:
        raise KernelError(
            f"{name} cannot write CTRL[{endBit}:{startBit}]. It takes a range of bits 6 to 10, "
            f"or one of the bits {', '.join(map(str, SINGLE_BITS))}."
        )
    elif startBit <= control.TYPE_BITS[1]:
        codes = range(1, len(control.ATOMIC_TYPES) + 1)
        is_known = (
            isinstance(value, int) and startBit == control.TYPE_BITS[0] and endBit >= control.TYPE_BITS[1]
        )
        provide(code for code in codes if not is_known or code == value & 7)


@call(cpp="<int8_t startBit, int8_t endBit>(value)")
def SetCtrlSpr(value: int, *, startBit: int, endBit: int) -> None:
    """Write a range of bits 6 to 10, which are the atomic mode, or one bit that decides saturation."""
    _set("SetCtrlSpr", value, startBit, endBit)


@call(cpp="<int8_t startBit, int8_t endBit>()")
def ResetCtrlSpr(*, startBit: int, endBit: int) -> None:
    """Give those bits the vendor's default, which is 1 for bit 60 and 0 for the others, 48 included."""
    default = (control.DEFAULT_CTRL & _field(startBit, endBit)) >> startBit
    _set("ResetCtrlSpr", default, startBit, endBit)


@call(cpp="<int8_t startBit, int8_t endBit>()")
def GetCtrlSpr(*, startBit: int, endBit: int) -> int:
    return emitter().core.ctrl >> startBit & _field(startBit, endBit) >> startBit


@call(cpp="<mode>(enableSat)")
def SetSaturationFlag(mode: SaturationMode, enableSat: bool) -> None:
    """Write the bit of CTRL that decides one kind of saturation."""
    bit = SATURATION_BITS[mode]
    _set("SetSaturationFlag", integer(truth(enableSat)) ^ int(mode is not SaturationMode.INT), bit, bit)


@call(cpp="<mode>()")
def GetSaturationFlag(mode: SaturationMode) -> bool:
    return emitter().core.ctrl >> SATURATION_BITS[mode] & 1 == int(mode is SaturationMode.INT)


@call(cpp="<strategy>()")
def SetSaturationStrategy(strategy: OverrideStrategy) -> None:
    """Write CTRL[60], which says whether a cast's own mode decides its saturation, or CTRL does."""
    _set("SetSaturationStrategy", strategy.value, 60, 60)


@call()
def InitSocState() -> None:
    """Reset CTRL but for bit 48, the vector mask, and the atomic and loop modes, as a new TPipe does."""
    control.init_soc_state(emitter().outside("InitSocState"))
