"""Cast: conversions between element types, which never compact their lanes."""

from __future__ import annotations

from vreg.dtypes import FLOATS, U16, U32, carrier
from vreg.enums import CastTrait
from vreg.isa.conversions import convert
from vreg.isa.lanewise import deliver
from vreg.isa.machine import machine
from vreg.isa.registers import MaskReg, RegTensor
from vreg.isa.table import instruction


@instruction(dtypes=FLOATS, mixed=True)
def Cast(dst: RegTensor, src: RegTensor, mask: MaskReg, *, trait: CastTrait) -> None:
    """Convert the active lanes. Wide lane i pairs with narrow lane `ratio * i + layoutMode`."""
    value, active, place = src.read(), mask.read(), 2 * max(trait.layoutMode.value, 0)
    if src.itemsize == 2:
        active = active.shifted(place)
        x = (value.data_under(active, 4, U32) >> 8 * place).astype(U16)
        shade = value.shade.map(lambda bits: bits >> place & 0x33333333).spread(4)
    else:
        x, shade = value.data_under(active, 4, src.dtype), value.shade.spread(4)
    y = convert(x, src.dtype, dst.dtype, trait.roundMode, trait.satMode, machine().ctrl)
    if dst.itemsize == 2:
        y = y.view(carrier(dst.dtype)).astype(U32) << 8 * place
        shade = shade.map(lambda bits: bits & 0x33333333 << place)
    deliver(dst, y, shade, active, 4)
