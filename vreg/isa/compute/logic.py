"""Bitwise logic and shifts. Definedness goes bit by bit here, so masking or shifting junk away is fine."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from vreg.dtypes import BOOL, F16, F32, INTEGERS, U8, U32, name, signed, unsigned
from vreg.emit.costs import LOGIC
from vreg.emit.lanewise import ZEROES, ZEROING, elements, lane_width, planes_of
from vreg.emit.operands import Int16
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import Shadow, fill_groups, lane_starts
from vreg.emit.table import instruction
from vreg.enums import MaskMergeMode
from vreg.faults import KernelError
from vreg.isa.compute import bit_flaws
from vreg.native.vec import IRValue, maximum, minimum, where
from vreg.numerics.pairs import join_halves

BITS = (BOOL, *INTEGERS)

BY_LANES = "<T = DefaultType, U = DefaultType, mode, S, V>(S& dst, S& src0, V& src1, mask)"
BY_COUNT = "<T = DefaultType, U, mode, S>(S& dst, S& src, U count, mask)"


def _bitwise(
    operation: Callable[[IRValue, IRValue], IRValue],
    dst: RegTensor,
    src0: RegTensor,
    src1: RegTensor,
    mask: MaskReg,
) -> None:
    active, width = mask.read(), lane_width(dst, src0, src1)
    for target, *sources in zip(dst.slots, src0.slots, src1.slots, strict=True):
        a, b = (source.read() for source in sources)
        x, y = (value.data_under(active, width, unsigned(width)) for value in (a, b))
        flaws: bit_flaws.Flaws = a.shadow | b.shadow, None
        if operation is not operator.xor:
            rule = _absorbed(x, y, operation is operator.or_)
            flaws = bit_flaws.decided(rule, flaws[0], (a, b), active, width)
        elif a is b:
            flaws = Shadow(sources=a.shadow.sources), None
        elif a.detail or b.detail:
            flaws = bit_flaws.moved(operator.or_, flaws[0], (a, b), is_exact=True)
        target.write(bit_flaws.zeroed(operation(x, y), flaws, active, width))


def _absorbed(x: IRValue, y: IRValue, by_ones: bool) -> bit_flaws.Rule:
    """A sound 0 of either operand decides an And alone, and a sound 1 decides an Or."""

    def remaining(x_flaws: IRValue, y_flaws: IRValue) -> IRValue:
        x_passes, y_passes = (~each.view(U8) if by_ones else each.view(U8) for each in (x, y))
        return x_flaws & (y_flaws | y_passes) | y_flaws & x_passes

    return remaining


@instruction(dtypes=BITS, options=ZEROES, cost=LOGIC)
def And(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 & src1."""
    _bitwise(operator.and_, dst, src0, src1, mask)


@instruction(dtypes=BITS, options=ZEROES, cost=LOGIC)
def Or(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 | src1."""
    _bitwise(operator.or_, dst, src0, src1, mask)


@instruction(dtypes=BITS, options=ZEROES, cost=LOGIC)
def Xor(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 ^ src1."""
    _bitwise(operator.xor, dst, src0, src1, mask)


@instruction(dtypes=(*INTEGERS, F16, F32), options=ZEROES, cost=LOGIC)
def Not(dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING) -> None:
    """Every bit of src inverted, a float's too."""
    active, width = mask.read(), lane_width(dst, src)
    for target, source in zip(dst.slots, src.slots, strict=True):
        value = source.read()
        inverted = ~value.data_under(active, width, U32)
        target.write(bit_flaws.zeroed(inverted, (value.shadow, value.detail), active, width))


def _shifted(x: IRValue, count: IRValue, left: bool) -> IRValue:
    """A negative count goes the other way."""
    return where(count < 0, _shift_one_way(x, -count, not left), _shift_one_way(x, count, left))


def _shift_one_way(x: IRValue, count: IRValue, left: bool) -> IRValue:
    size, bits = count.view(unsigned(count.dtype.itemsize)), 8 * x.dtype.itemsize
    safe = minimum(size, bits - 1).astype(x.dtype)
    moved = x << safe if left else x >> safe
    return moved if x.dtype.kind == "i" and not left else where(size < bits, moved, 0)


def _shift_by_lanes(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, left: bool) -> None:
    counts = signed(dst.itemsize)
    if (src0.dtype, src1.dtype) != (dst.dtype, counts):
        raise KernelError(
            f"a shift into {name(dst.dtype)} takes {name(dst.dtype)} values and {name(counts)} counts, "
            f"not {name(src0.dtype)} and {name(src1.dtype)}"
        )
    active, width, planes = mask.read(), lane_width(dst, src0, src1), len(dst.slots)
    (x, x_shadow), (count, count_shadow) = elements(src0, active), elements(src1, active)
    values, reach = (
        [slot.read() for slot in (*src0.slots, *src1.slots)],
        (x_shadow | count_shadow).spread(width),
    )

    def rule(plane: int) -> bit_flaws.Rule:
        def shifted(*flaws: IRValue) -> IRValue:
            moved = _shifted(_joined(flaws[:planes], x), count, left)
            return planes_of(where(_joined(flaws[planes:], x) != 0, ~x.like(0), moved), dst)[plane]

        return shifted

    for plane, (slot, data) in enumerate(
        zip(dst.slots, planes_of(_shifted(x, count, left), dst), strict=True)
    ):
        flaws = bit_flaws.decided(rule(plane), reach, values, active, width)
        slot.write(bit_flaws.zeroed(data, flaws, active, width))


def _shift_by_scalar(dst: RegTensor, src: RegTensor, count: IRValue, mask: MaskReg, left: bool) -> None:
    active, width = mask.read(), lane_width(dst, src)
    (x, shadow), values = elements(src, active), [slot.read() for slot in src.slots]
    if len(values) == 1:
        reach = shadow.map(
            lambda bits: _shifted_flaws(bits, count if left else -count, width, x.dtype.kind == "i")
        )
    else:
        reach = shadow.spread(width)

    def rule(plane: int) -> bit_flaws.Rule:
        return lambda *flaws: planes_of(_shifted(_joined(flaws, x), count, left), dst)[plane]

    for plane, (slot, data) in enumerate(
        zip(dst.slots, planes_of(_shifted(x, count, left), dst), strict=True)
    ):
        flaws = bit_flaws.moved(rule(plane), reach, values, len(values) == 1 and not values[0].detail)
        slot.write(bit_flaws.zeroed(data, flaws, active, width))


def _joined(planes: Sequence[IRValue], like: IRValue) -> IRValue:
    """The bytes of one register, or of a pair, as whole elements."""
    if len(planes) == 1:
        return planes[0].view(like.dtype)
    return join_halves(*(each.view(U32) for each in planes)).view(like.dtype)


def _shifted_flaws(bits: IRValue, leftward: IRValue, width: int, has_sign: bool) -> IRValue:
    """Each byte's flaw goes to the one or two bytes that its bits land in."""
    starts, lane = lane_starts(width), (1 << width) - 1
    signs = fill_groups(bits >> width - 1 & starts, width) if has_sign else bits.like(0)
    moved = bits.like(0)
    for nbytes in (leftward >> 3, leftward + 7 >> 3):
        up, down = (minimum(maximum(n, 0), width).astype(U32) for n in (nbytes, -nbytes))
        moved |= bits << up >> down & ((lane << up & lane) >> down) * starts
        moved |= signs & ~((lane >> down) * starts)
    return moved


@instruction(dtypes=INTEGERS, mixed=True, options=ZEROES, cpp=BY_LANES, cost=LOGIC)
def ShiftLeft(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 << src1. Bits move through the sign, and a count of the width or more gives 0."""
    _shift_by_lanes(dst, src0, src1, mask, left=True)


@instruction(dtypes=INTEGERS, mixed=True, options=ZEROES, cpp=BY_LANES, cost=LOGIC)
def ShiftRight(
    dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """dst = src0 >> src1. A count of the width or more gives 0, or -1 for a negative value."""
    _shift_by_lanes(dst, src0, src1, mask, left=False)


@instruction(dtypes=INTEGERS, options=ZEROES, cpp=BY_COUNT, cost=LOGIC)
def ShiftLefts(
    dst: RegTensor, src: RegTensor, count: Int16, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """ShiftLeft with one count for all lanes."""
    _shift_by_scalar(dst, src, count, mask, left=True)


@instruction(dtypes=INTEGERS, options=ZEROES, cpp=BY_COUNT, cost=LOGIC)
def ShiftRights(
    dst: RegTensor, src: RegTensor, count: Int16, mask: MaskReg, *, mode: MaskMergeMode = ZEROING
) -> None:
    """ShiftRight with one count for all lanes."""
    _shift_by_scalar(dst, src, count, mask, left=False)
