"""Cast and Truncate. A conversion never compacts: wide lane i pairs with narrow lane `ratio * i + layout`."""

from __future__ import annotations

from vreg.dtypes import (
    E8M0,
    F16,
    F32,
    FLOATS,
    I4X2,
    I8,
    I16,
    I32,
    INTEGERS,
    U8,
    U16,
    DType,
    carrier,
    name,
    unsigned,
)
from vreg.emit.costs import ADDER, MULTIPLIER, Cost, Form
from vreg.emit.emitter import emitter
from vreg.emit.lanewise import MERGING, ZEROES, ZEROING, elements, lane_width, lanewise, planes_of, selected
from vreg.emit.masks import Mask
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import Shadow, derived, low_bits, within
from vreg.emit.table import instruction, names, require_option
from vreg.enums import CastTrait, MaskMergeMode, RegLayout, RoundMode, SatMode
from vreg.faults import KernelError
from vreg.native.vec import IRValue, where
from vreg.numerics.conversions import NIBBLES, TARGETS, choices, convert
from vreg.numerics.formats import narrow, widen
from vreg.numerics.pairs import join_halves, split_halves
from vreg.numerics.rounding import RINT, USUAL_MODES, integral
from vreg.numerics.saturation import cast_saturates

NONE = RoundMode.CAST_NONE
# The conversions that round and take CAST_NONE to mean CAST_RINT.
ROUNDS_BY_DEFAULT = ((F16, I4X2), (F16, I8), (F16, U8), (F32, F16), (I16, F16), (I32, F32))


def gathered(src: RegTensor, mask: Mask, width: int, place: int) -> tuple[IRValue, Shadow]:
    """The element at byte `place` of each lane of `width` bytes, and its flaws spread over that lane."""
    if lane_width(src) == width:
        x, shadow = elements(src, mask)
        return x, shadow.spread(width)
    value = src.read()
    x = (value.data_under(mask, width, unsigned(width)) >> 8 * place).astype(unsigned(src.itemsize))
    shadow = value.shadow.map(lambda bits: bits >> place & low_bits(src.itemsize, width), within(width))
    return x.view(carrier(src.dtype)), shadow.spread(width)


def scattered(y: IRValue, shadow: Shadow, width: int, place: int) -> tuple[IRValue, Shadow]:
    """Each element at byte `place` of a lane of `width` bytes, among defined zeros."""
    size = y.dtype.itemsize
    if size >= width:
        return y, shadow
    lanes = y.view(unsigned(size)).astype(unsigned(width)) << 8 * place
    return lanes, shadow.map(lambda bits: bits & low_bits(size, width) << place, within(width))


def rounding_for(who: str, source: DType, target: DType, mode: RoundMode) -> RoundMode:
    """Check that the chip has the conversion, in that mode."""
    if source not in TARGETS:
        raise KernelError(f"{who} converts nothing from {name(source)}; it converts from {names(TARGETS)}")
    if target not in TARGETS[source]:
        raise KernelError(
            f"{who} has no {name(source)} to {name(target)} form; "
            f"it converts {name(source)} to {names(TARGETS[source])}"
        )
    offered = choices(source, target).rounding
    if not offered or mode in offered:
        return mode
    if (source, target) in ROUNDS_BY_DEFAULT:
        if mode is NONE:
            return RINT
        offered += (NONE,)
    raise KernelError(
        f"{who} from {name(source)} to {name(target)} has no roundMode {getattr(mode, 'name', mode)}; "
        f"it has {', '.join(each.name for each in offered)}"
    )


def _check_trait(trait: CastTrait, ratio: int, nibbles: bool) -> None:
    require_option("Cast", "satMode", trait.satMode, list(SatMode))
    require_option("Cast", "mrgMode", trait.mrgMode, [ZEROING] if nibbles else [ZEROING, MERGING])
    layouts = [RegLayout(place) for place in range(ratio)] if ratio > 1 else list(RegLayout)
    if trait.mrgMode is MERGING:
        layouts = [layout for layout in layouts if layout.value <= 0]
    require_option("Cast", "layoutMode", trait.layoutMode, layouts)


def _cast_cost(form: Form) -> Cost:
    types = {form.dtype, form.result}
    if F32 in types and types <= set(FLOATS):
        return Cost(7, 1, ADDER, wide=True)
    return Cost(7, 2, ADDER, wide=True) if types <= set(INTEGERS) else Cost(8, 2, MULTIPLIER, wide=True)


@instruction(
    mixed=True, cpp="<T = DefaultType, U = DefaultType, trait, S, V>(S& dst, V& src, mask)", cost=_cast_cost
)
def Cast(dst: RegTensor, src: RegTensor, mask: MaskReg, *, trait: CastTrait) -> None:
    """Convert the active lanes. The mask is read at the source's width.

    Wide lane i pairs with narrow lane `ratio * i + layoutMode`, and narrowing zeroes the other narrow lanes.
    Byte `4 * k + layoutMode` of a 4-bit type pairs with 16-bit lanes 2k and 2k + 1, and a RegTraitNumTwo
    operand converts lane for lane. `satMode` counts only while CTRL[60] is clear. The fp8_e8m0_t forms
    overwrite their source.
    """
    mode = rounding_for("Reg.Cast", src.dtype, dst.dtype, trait.roundMode)
    nibbles = src.dtype in NIBBLES or dst.dtype in NIBBLES
    before, after = lane_width(src), lane_width(dst)
    width, least = 4 if nibbles else max(before, after), min(before, after)
    _check_trait(trait, width // least, nibbles)
    place = trait.layoutMode.value * least % width
    given = mask.read()
    active = given.shifted(place) if before < after else given
    x, shadow = _two_values(src, active, place) if nibbles else gathered(src, active, width, place)
    if src.dtype in INTEGERS and dst.dtype in INTEGERS and len(dst.slots) == 1:
        shadow = _resized_flaws(src, dst.dtype, shadow, place, trait.satMode)
    y = convert(x, src.dtype, dst.dtype, mode, trait.satMode, emitter().ctrl)
    if E8M0 in (src.dtype, dst.dtype):
        src.write(RegisterValue.zeroed((y if dst.dtype == E8M0 else x).astype(U16), shadow, active, width))
    if dst.dtype in NIBBLES:
        low, high = split_halves(y.view(U16))
        y = low | high << 4
    if src.dtype in NIBBLES:
        y = y.view(unsigned(width))
    y, shadow = scattered(y, shadow, width, place)
    for slot, plane in zip(dst.slots, planes_of(y, dst), strict=True):
        value = RegisterValue.zeroed(plane, shadow, active, width)
        if src.dtype == E8M0 and place:  # the library's second step reads the mask as for bfloat16
            value = RegisterValue.zeroed(value.data(), value.shadow, given, width)
        slot.write(selected(given, after, value, slot.read()) if trait.mrgMode is MERGING else value)


def _resized_flaws(src: RegTensor, target: DType, whole: Shadow, place: int, sat: SatMode) -> Shadow:
    """Between integers each byte keeps its own flaw. A cast that clamps has those of the `whole` lanes."""
    size, has_sign = src.itemsize, src.dtype.kind == "i"
    own = src.slots[0].read().shadow._replace(sources=whole.sources)
    if size < target.itemsize and not (has_sign and target.kind == "u"):
        own = own.map(lambda bits: bits >> place & low_bits(size, target.itemsize), within(target.itemsize))
        return own.extended(size, target.itemsize, has_sign)
    if size <= target.itemsize or not choices(src.dtype, target).saturation:
        return whole
    clamps = cast_saturates(emitter().ctrl, sat, True)
    if not isinstance(clamps, IRValue):
        return whole if clamps else own
    return derived(lambda lanes, each: where(clamps, lanes, each), whole, own, rule=within(1))


def _two_values(src: RegTensor, mask: Mask, place: int) -> tuple[IRValue, Shadow]:
    """The two values that each group of four bytes gives to a 4-bit conversion."""
    if src.dtype in NIBBLES:
        pairs, shadow = gathered(src, mask, 4, place)
        return join_halves(pairs & 15, pairs >> 4).view(U8), shadow
    value = src.read()
    return value.data_under(mask, 4, src.dtype), value.shadow.spread(4)


@instruction(dtypes=FLOATS, options=ZEROES | {"roundMode": [NONE, *USUAL_MODES]}, cost=Cost(8, 2, MULTIPLIER))
def Truncate(
    dst: RegTensor,
    src: RegTensor,
    mask: MaskReg,
    *,
    roundMode: RoundMode = NONE,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """Round to a whole number of the same type. The default mode is to nearest even, not toward zero."""
    rounding = RINT if roundMode is NONE else roundMode
    lanewise(lambda x: narrow(integral(widen(x, dst.dtype), rounding), dst.dtype), dst, (src,), mask)
