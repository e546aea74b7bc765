"""Reductions over a register, its blocks or its pairs. Sums follow the chip's tree of adjacent pairs."""

from __future__ import annotations

import operator
from collections.abc import Callable

import numpy as np

from vreg.checks.bits import prefix
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import F16, F32, FLOATS, I16, I32, I64, U8, U16, U32, U64, DType, name, unsigned
from vreg.emit import access
from vreg.emit.costs import CROSS_LANE, Cost, Costing, Form
from vreg.emit.emitter import emitter
from vreg.emit.lanewise import ZEROES, ZEROING, elements, lane_width, planes_of
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import WORDS, Shadow, carry
from vreg.emit.table import instruction
from vreg.enums import MaskMergeMode, PairReduce, ReduceType
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.vec import IRValue, const
from vreg.numerics.formats import FORMATS, is_nan, narrow, raw, saturate, widen
from vreg.numerics.saturation import half_saturates

SUM, MAX, MIN = ReduceType.SUM, ReduceType.MAX, ReduceType.MIN
BLOCK_TYPES = (I16, U16, I32, U32, F16, F32)
WIDER_SUMS = {I16: I32, U16: U32}
BLOCKS = REGISTER_BYTES // BLOCK_BYTES


def _fold(combine: Callable[[IRValue, IRValue], IRValue], x: IRValue, results: int) -> IRValue:
    """Combine lanes (0, 1), (2, 3) and so on, level by level, until `results` remain.

    Between levels the lanes lie in the order that hosts reach without crossing 16 bytes.
    """
    group, places = 16 // x.dtype.itemsize, list(range(x.n or 1))

    def host_order(place: int) -> tuple[int, int, int]:
        return place // (4 * group), place // group % 2, place

    while len(places) > results:
        pairs = list(zip(places[::2], places[1::2], strict=True))
        arranged = sorted(pairs, key=lambda pair: host_order(pair[0])) if len(pairs) > results else pairs
        x = combine(x.take(left for left, _ in arranged), x.take(right for _, right in arranged))
        places = [arranged.index(pair) for pair in pairs]
    return x


def _settled(x: IRValue, dtype: DType) -> IRValue:
    if dtype != F16:
        return x
    padded = x.take(range(2)) if x.n == 1 else x
    return saturate(padded, F16, half_saturates(emitter().ctrl))[: x.n]


def _sums(x: IRValue, active: IRValue, dtype: DType, results: int) -> IRValue:
    x = (x.view(active.dtype) & active).view(x.dtype)
    if dtype == F16:

        def add(a: IRValue, b: IRValue) -> IRValue:
            return widen(narrow(a + b, F16), F16)

        return _settled(narrow(_fold(add, widen(x, F16), results), F16), F16)
    x = x.astype(WIDER_SUMS.get(dtype, dtype))
    return x.reduce("add").splat(1) if results == 1 and dtype != F32 else _fold(operator.add, x, results)


class Ranking:
    """Lanes as integers whose largest is the one that MAX or MIN picks: NaN first, and +0 above -0."""

    def __init__(self, dtype: DType, kind: ReduceType) -> None:
        if kind is ReduceType.NONE:
            raise KernelError("a reduction's type is SUM, MAX or MIN, not NONE")
        self.dtype, self.flip = dtype, -(kind is MIN)

    def _ordered(self, bits: IRValue) -> IRValue:
        """A float's bits as an integer of the same order, or back."""
        return bits ^ (bits >> 8 * self.dtype.itemsize - 1 & FORMATS[self.dtype].nan)

    def ranks(self, x: IRValue, active: IRValue) -> IRValue:
        if self.dtype not in FLOATS:
            return vec.where(active < 0, x ^ self.flip, np.iinfo(self.dtype).min)
        form = FORMATS[self.dtype]
        ranks = vec.where(is_nan(x, self.dtype), form.nan, self._ordered(raw(x)) ^ self.flip)
        return vec.where(active < 0, ranks, ~(form.largest + 1))

    def values(self, ranks: IRValue) -> IRValue:
        if self.dtype not in FLOATS:
            return ranks ^ self.flip
        nan = FORMATS[self.dtype].nan
        bits = vec.where(ranks == nan, nan, self._ordered(ranks ^ self.flip))
        return _settled(bits.view(unsigned(self.dtype.itemsize)), self.dtype)


def _extreme_and_index(x: IRValue, active: IRValue, dtype: DType, kind: ReduceType) -> IRValue:
    ranking, count, word = Ranking(dtype, kind), x.n or 1, unsigned(dtype.itemsize)
    ranks = ranking.ranks(x, active)
    best = ranks.reduce("umax" if dtype.kind == "u" else "smax")
    first = vec.where(ranks == best, const(range(count), word) | ~active.view(word), -1).reduce("umin")
    value = ranking.values(best.splat(1)).view(word)
    return value.take([0, 1]).insert(1, vec.where(first < count, first, 0))


def _consume(
    who: str, dst: RegTensor, src: RegTensor, mask: MaskReg, kind: ReduceType
) -> tuple[IRValue, IRValue, Shadow]:
    """The source's elements, all ones for each active one, and the undefined bytes among those."""
    wanted = WIDER_SUMS.get(src.dtype, src.dtype) if kind is SUM else src.dtype
    if dst.dtype != wanted:
        raise KernelError(
            f"Reg.{who} {kind.name} of {name(src.dtype)} gives {name(wanted)}, not {name(dst.dtype)}"
        )
    active, width = mask.read(), lane_width(src, dst)
    x, shadow = elements(src, active)
    shadow = shadow.only(lambda: active.active_bytes(width)) | active.lane_shadow(width)
    access.use(shadow, must_be_defined=False)
    undefined = shadow.map(lambda bits: bits[:WORDS].take(min(word, WORDS) for word in range(2 * WORDS)))
    return x, active.lanes(width).astype(raw(x).dtype), undefined


def _deliver(dst: RegTensor, results: IRValue, shadow: Shadow) -> None:
    """Write the first lanes, and zero the others."""
    count = results.n or 1
    whole = results.take(min(lane, count) for lane in range(REGISTER_BYTES // lane_width(dst)))
    for slot, plane in zip(dst.slots, planes_of(whole, dst), strict=True):
        slot.write(RegisterValue(plane, shadow))


def _deliver_groups(dst: RegTensor, results: IRValue, shadow: Shadow) -> None:
    """Each result is undefined if any byte of its share of the source was."""
    count = results.n or 1

    def spoiled(marks: IRValue) -> IRValue:
        groups = _fold(operator.or_, marks.view(U32), count) != 0
        return (groups.astype(unsigned(dst.itemsize)) * -1).view(U8)

    _deliver(dst, results, carry(spoiled, shadow))


def _old_names(pattern: str) -> dict[str, dict[str, ReduceType]]:
    return {pattern.format(kind.name.title()): {"type": kind} for kind in (SUM, MAX, MIN)}


def _reduction_cost(usual: int, float_sum: int) -> Costing:
    """From the latencies of the 32-bit forms."""

    def cost(form: Form) -> Cost:
        is_narrow = form.dtype.itemsize == 2
        if "SUM" not in form.options:
            return Cost(usual + is_narrow, 1 + is_narrow, CROSS_LANE)
        return Cost(usual if form.dtype.kind in "iu" else float_sum + 2 * is_narrow, 1, CROSS_LANE)

    return cost


@instruction(
    dtypes=(*BLOCK_TYPES, I64, U64),
    mixed=True,
    options=ZEROES,
    aliases=_old_names("Reduce{}"),
    cpp="<type, T = DefaultType, U = DefaultType, mode, S, V>(S& dst, V& src, mask)",
    cost=_reduction_cost(16, float_sum=22),
)
def Reduce(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, type: ReduceType = SUM, mode: MaskMergeMode = ZEROING
) -> None:
    """The sum, maximum or minimum of the active lanes in lane 0, and zeros after the result.

    SUM adds adjacent pairs level by level, with inactive lanes as 0; 16-bit integers sum into 32 bits.
    MAX and MIN put the first matching index in lane 1 as raw bits, and NaN wins.
    """
    x, active, shadow = _consume("Reduce", dst, src, mask, type)
    results = (
        _sums(x, active, src.dtype, 1) if type is SUM else _extreme_and_index(x, active, src.dtype, type)
    )
    spoiled = prefix((results.n or 1) * lane_width(dst)).take(range(2 * WORDS))
    _deliver(dst, results, shadow.map(lambda bits: vec.where(bits[:WORDS].any(), spoiled, 0)))


@instruction(
    dtypes=BLOCK_TYPES,
    mixed=True,
    options=ZEROES,
    aliases=_old_names("Reduce{}WithDataBlock"),
    cpp=(
        "<type, T = DefaultType, mode, U>(dst, src, mask)",
        "<type, T, U, mode, S, V>(S& dst, V& src, mask)",
    ),
    cost=_reduction_cost(13, float_sum=16),
)
def ReduceDataBlock(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, type: ReduceType = SUM, mode: MaskMergeMode = ZEROING
) -> None:
    """Reduce each 32-byte block as Reduce does. The eight results are in lanes 0 to 7, with no index."""
    x, active, shadow = _consume("ReduceDataBlock", dst, src, mask, type)
    if type is SUM:
        return _deliver_groups(dst, _sums(x, active, src.dtype, BLOCKS), shadow)
    ranking = Ranking(src.dtype, type)
    _deliver_groups(dst, ranking.values(_fold(vec.maximum, ranking.ranks(x, active), BLOCKS)), shadow)


@instruction(
    dtypes=(F16, F32),
    options=ZEROES,
    aliases={"PairReduceSum": {"type": PairReduce.SUM}},
    cpp="<type, T = DefaultType, mode, U>(dst, src, mask)",
    cost=Cost(12, 1, CROSS_LANE),
)
def PairReduceElem(
    dst: RegTensor,
    src: RegTensor,
    mask: MaskReg,
    *,
    type: PairReduce = PairReduce.SUM,
    mode: MaskMergeMode = ZEROING,
) -> None:
    """dst[i] = src[2i] + src[2i + 1], with inactive lanes as 0. The upper half of dst is zeroed."""
    x, active, shadow = _consume("PairReduceElem", dst, src, mask, SUM)
    _deliver_groups(dst, _sums(x, active, src.dtype, (x.n or 1) // 2), shadow)
