"""Bitwise logic and shifts. Definedness goes byte by byte here, so masking or shifting junk away is fine."""

from __future__ import annotations

import operator
from collections.abc import Callable

from vreg.dtypes import BOOL, F16, F32, I8, INTEGERS, U8, U32, name, signed, unsigned
from vreg.emit.costs import LOGIC
from vreg.emit.lanewise import ZEROES, ZEROING, deliver, elements, lane_width, lanewise
from vreg.emit.operands import Int16
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import WORDS, Shadow, compress, derived, fill_groups, lane_starts
from vreg.emit.table import instruction
from vreg.enums import MaskMergeMode
from vreg.faults import KernelError
from vreg.native.vec import IRValue, maximum, minimum, where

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
        if operation is operator.xor:
            shadow = Shadow(sources=a.shadow.sources) if a is b else a.shadow | b.shadow
        else:
            shadow = _absorbed(0 if operation is operator.and_ else 0xFF, x, a.shadow, y, b.shadow)
        target.write(RegisterValue.zeroed(operation(x, y), shadow, active, width))


def _absorbed(absorbing: int, x: IRValue, x_shadow: Shadow, y: IRValue, y_shadow: Shadow) -> Shadow:
    """The joint shadow, less the bytes that a sound `absorbing` byte of either operand decides alone."""

    def remaining(x_bits: IRValue, y_bits: IRValue) -> IRValue:
        bits = x_bits | y_bits
        for data, flaws in ((x, x_bits), (y, y_bits)):
            decides = compress((data.view(U8) == absorbing).astype(I8) * -1).take([*range(WORDS)] * 2)
            bits &= ~decides | flaws | flaws.take([*range(WORDS, 2 * WORDS), *range(WORDS)])
        return bits

    return derived(remaining, x_shadow, y_shadow).pinned()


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
        target.write(RegisterValue.zeroed(~value.data_under(active, width, U32), value.shadow, active, width))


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
    lanewise(lambda x, count: _shifted(x, count, left), dst, (src0, src1), mask)


def _shift_by_scalar(dst: RegTensor, src: RegTensor, count: IRValue, mask: MaskReg, left: bool) -> None:
    active, width = mask.read(), lane_width(dst, src)
    x, shadow = elements(src, active)
    if len(dst.slots) == 1:
        shadow = shadow.map(
            lambda bits: _shifted_flaws(bits, count if left else -count, width, x.dtype.kind == "i")
        )
    else:
        shadow = shadow.spread(width)
    deliver(dst, _shifted(x, count, left), shadow, active, width)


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
