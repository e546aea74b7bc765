"""What all instructions that work lane by lane share: operands, masking and definedness."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import BF16, F16, DType
from vreg.enums import MaskMergeMode
from vreg.isa.elements import element_bits
from vreg.isa.formats import narrow, widen
from vreg.isa.lanes import Lanes
from vreg.isa.masks import LaneMask, Mask, blend
from vreg.isa.registers import MaskReg, RegTensor
from vreg.isa.shade import CLEAN, Shade
from vreg.native.vec import Vec

ZEROING, MERGING = MaskMergeMode.ZEROING, MaskMergeMode.MERGING


def operands(sources: Sequence[Any], dtype: DType, mask: Mask) -> tuple[list[Vec], Shade]:
    """Registers and scalars as lanes of `dtype`'s carrier, right where `mask` is on; and their joint shade."""
    width = dtype.itemsize
    values = [each.read() if isinstance(each, RegTensor) else None for each in sources]
    lanes = [
        value.data_under(mask, width, dtype)
        if value
        else element_bits(each, dtype).splat(REGISTER_BYTES // width)
        for each, value in zip(sources, values, strict=True)
    ]
    return lanes, functools.reduce(operator.or_, [value.shade for value in values if value], CLEAN).spread(
        width
    )


def selected(mask: Mask, width: int, yes: Lanes, no: Lanes) -> Lanes:
    """`yes` in the active lanes and `no` in the others. Each lane keeps the flaws of what it took."""
    shade = (
        yes.shade.only(lambda: mask.active_bytes(width))
        | no.shade.only(lambda: ~mask.active_bytes(width))
        | mask.lane_shade(width)
    )

    def exact() -> Vec:
        return blend(mask.lanes(width), yes.data_under(mask, width), no.data())

    if not isinstance(mask, LaneMask) or mask.width != width:
        return Lanes(exact(), shade)
    outer = mask.outer
    raw = blend(mask.lanes_under(outer, width), yes.data_under(outer, width), no.data_under(outer, width))
    return Lanes.partial(raw, exact, shade, outer, width)


def deliver(
    dst: RegTensor, raw: Vec, shade: Shade, mask: Mask, width: int, mode: MaskMergeMode = ZEROING
) -> None:
    """Write a result to the active lanes of `dst`, and zero or keep the others."""
    if mode is MERGING:
        dst.write(selected(mask, width, Lanes(raw, shade), dst.read()))
    else:
        dst.write(Lanes.zeroed(raw, shade, mask, width))


def lanewise(
    formula: Callable[..., Vec],
    dst: RegTensor,
    sources: Sequence[Any],
    mask: MaskReg,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """dst = formula(*sources). 16-bit floats are computed on as float32."""
    dtype, active = dst.dtype, mask.read()
    lanes, shade = operands(sources, dtype, active)
    if dtype in (F16, BF16):
        result = narrow(formula(*(widen(each, dtype) for each in lanes)), dtype)
    else:
        result = formula(*lanes)
    deliver(dst, result, shade, active, dtype.itemsize, mode)
