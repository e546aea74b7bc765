"""What all instructions that work lane by lane share: operands, masking and definedness.

A formula sees whole elements. Those of a RegTraitNumTwo pair are joined from its two registers on the way
in and split on the way out, and its mask is read at the width of a half.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import carrier, unsigned
from vreg.emit.masks import LaneMask, Mask, blend
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import CLEAN, Shadow
from vreg.enums import MaskMergeMode
from vreg.faults import KernelError
from vreg.native.vec import IRValue
from vreg.numerics.elements import element_bits
from vreg.numerics.pairs import join_halves, split_halves

ZEROING, MERGING = MaskMergeMode.ZEROING, MaskMergeMode.MERGING
# The vendor's declarations of the families that do not have the usual one.
WITH_SCALAR = "<T = DefaultType, U, mode, S>(S& dst, S& src, U scalar, mask)"
ZEROES = {"mode": [ZEROING]}
ZEROES_OR_MERGES = {"mode": [ZEROING, MERGING]}


def lane_width(*registers: RegTensor) -> int:
    """The bytes that an element takes in one machine register. All operands must have the same trait."""
    if len({len(register.slots) for register in registers}) > 1:
        raise KernelError("the operands mix RegTraitNumOne and RegTraitNumTwo; give them all the same trait")
    return registers[0].itemsize // len(registers[0].slots)


def joint(*shadows: Shadow) -> Shadow:
    return functools.reduce(operator.or_, shadows, CLEAN)


def elements(register: RegTensor, mask: Mask) -> tuple[IRValue, Shadow]:
    """A register as lanes of its type's carrier, right where `mask` is on; and the flaws of its bytes."""
    width, values = lane_width(register), [slot.read() for slot in register.slots]
    planes = [value.data_under(mask, width, unsigned(width)) for value in values]
    whole = join_halves(*planes) if len(planes) == 2 else planes[0]
    return whole.view(carrier(register.dtype)), joint(*(value.shadow for value in values))


def broadcast(scalar: Any, like: RegTensor) -> IRValue:
    return element_bits(scalar, like.dtype).splat(REGISTER_BYTES // lane_width(like))


def operands(sources: Sequence[Any], mask: Mask) -> tuple[list[IRValue], Shadow]:
    """The `elements` of registers, and scalars broadcast to match; and the flaws of their lanes."""
    registers = [each for each in sources if isinstance(each, RegTensor)]
    read = [
        elements(each, mask) if isinstance(each, RegTensor) else (broadcast(each, registers[0]), CLEAN)
        for each in sources
    ]
    return [lanes for lanes, _ in read], joint(*(shadow for _, shadow in read)).spread(lane_width(*registers))


def selected(mask: Mask, width: int, yes: RegisterValue, no: RegisterValue) -> RegisterValue:
    """`yes` in the active lanes and `no` in the others. Each lane keeps the flaws of what it took."""
    shadow = mask.chosen(width, yes.shadow, no.shadow)

    def exact() -> IRValue:
        return blend(mask.lanes(width), yes.data_under(mask, width), no.data())

    if not isinstance(mask, LaneMask) or mask.width != width:
        return RegisterValue(exact(), shadow)
    outer = mask.outer
    shadow = shadow.pinned()
    raw = blend(mask.lanes_under(outer, width), yes.data_under(outer, width), no.data_under(outer, width))
    return RegisterValue.partial(raw, exact, shadow, outer, width)


def planes_of(whole: IRValue, like: RegTensor) -> Sequence[IRValue]:
    """Elements as the contents of each machine register of `like`."""
    return split_halves(whole) if len(like.slots) == 2 else [whole]


def fill(dst: RegTensor, whole: IRValue) -> None:
    """Write every lane with defined values."""
    for slot, plane in zip(dst.slots, planes_of(whole, dst), strict=True):
        slot.write(RegisterValue(plane))


def deliver(
    dst: RegTensor, raw: IRValue, shadow: Shadow, mask: Mask, width: int, mode: MaskMergeMode = ZEROING
) -> None:
    """Write a result to the active lanes of `dst`, and zero or keep the others."""
    for slot, plane in zip(dst.slots, planes_of(raw, dst), strict=True):
        if mode is MERGING:
            slot.write(selected(mask, width, RegisterValue(plane, shadow), slot.read()))
        else:
            slot.write(RegisterValue.zeroed(plane, shadow, mask, width))


def lanewise(
    formula: Callable[..., IRValue],
    dst: RegTensor,
    sources: Sequence[Any],
    mask: MaskReg,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """dst = formula(*sources), on carriers. A flaw anywhere in an operand's lane spoils the result's."""
    active, width = mask.read(), lane_width(dst, sources[0])
    lanes, shadow = operands(sources, active)
    deliver(dst, formula(*lanes), shadow, active, width, mode)
