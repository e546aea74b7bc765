"""Sums, maxima and minima: of a tensor, of each repeat, of each block and of each pair."""

from enum import Enum
from typing import Any

import numpy as np

from vreg import Reg, dtypes
from vreg.ascendc.table import Call, call, option
from vreg.ascendc.vector.forms import MaskOperand, either_mask, require_one_type, routine
from vreg.ascendc.vector.operands import (
    Repeats,
    Rows,
    by_count,
    by_mask,
    in_register,
    is_counter_mode,
    load_row,
    trip_mask,
    wait_for_vector_pipe,
)
from vreg.chip import BLOCK_BYTES
from vreg.dtypes import F16, F32, I16, I32, I64, U16, U32, U64, DType, carrier, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Int32, Local, Scalar, Type
from vreg.emit.pointer import Pointer
from vreg.enums import CMPMODE, MaskPattern, Option, ReduceType
from vreg.faults import KernelError
from vreg.jit.vector_function import vf
from vreg.native import vec
from vreg.native.context import direct
from vreg.native.python.lower import inline
from vreg.numerics.elements import scalar_of
from vreg.state.addresses import ARENA_MASK
from vreg.state.codes import Quantity

SUM, MAX, MIN = ReduceType.SUM, ReduceType.MAX, ReduceType.MIN
SUMMED, RANKED = (F16, F32, I32, U32), (F16, F32, I16, U16, I32, U32)


@option()
class ReduceOrder(Option):
    """What a repeat's maximum or minimum is stored as."""

    ORDER_VALUE_INDEX = 0
    ORDER_INDEX_VALUE = 1
    ORDER_ONLY_VALUE = 2
    ORDER_ONLY_INDEX = 3


class Part(Enum):
    REPEAT, BLOCK, PAIR = range(3)


def _spelled(*spellings: str) -> tuple[str, ...]:
    return either_mask(*spellings, count="int32_t", bits="const uint64_t")


def _repeats(src: Pointer, mask: Any, times: Any, is_given: bool = True) -> Repeats:
    """The library counts these repeats in 16 bits."""
    return by_mask(mask, narrowed(times, U16, Quantity.COUNT), dtypes.lanes(src.dtype), is_given)


@direct
def _result_count(dtype: DType, part: Part, kind: ReduceType, order: ReduceOrder) -> int:
    if part is not Part.REPEAT:
        return 8 if part is Part.BLOCK else dtypes.lanes(dtype) // 2
    if kind is SUM or order is ReduceOrder.ORDER_ONLY_VALUE:
        return 1
    return 4 // dtype.itemsize if order is ReduceOrder.ORDER_ONLY_INDEX else 2


@direct
def _reduced(dtype: DType, values: Any, mask: Any, part: Part, kind: ReduceType, order: ReduceOrder) -> Any:
    result = Reg.RegTensor(dtype)
    if part is Part.PAIR:
        Reg.PairReduceElem(result, values, mask)
    else:
        (Reg.Reduce if part is Part.REPEAT else Reg.ReduceDataBlock)(result, values, mask, type=kind)
    if kind is not SUM and order in (ReduceOrder.ORDER_INDEX_VALUE, ReduceOrder.ORDER_ONLY_INDEX):
        value, index, zeros = Reg.RegTensor(dtype), Reg.RegTensor(dtype), in_register(0, dtype)
        Reg.DeInterleave(value, index, result, zeros)
        second = value if order is ReduceOrder.ORDER_INDEX_VALUE else zeros
        Reg.Interleave(result, Reg.RegTensor(dtype), index, second)
    return result


@vf
def _reduce_rows(
    dst: Pointer,
    pitch: int,
    src: Rows,
    first: int,
    repeats: Repeats,
    *,
    part: Part,
    kind: ReduceType,
    order: ReduceOrder,
) -> None:
    """The results of one repeat are `pitch` times their own size after those of the one before."""
    size, stream, target = _result_count(dst.dtype, part, kind, order), Reg.UnalignReg(), dst
    for trip in range(first, repeats.times):
        mask = trip_mask(repeats, trip, src.tensor.itemsize)
        result = _reduced(dst.dtype, load_row(src, trip, mask, src.tensor.itemsize), mask, part, kind, order)
        if part is Part.PAIR:
            Reg.StoreAlign(dst + trip * pitch * size, result, Reg.CreateMask(dst.dtype, MaskPattern.H))
        else:
            target = Reg.StoreUnAlign(target, result, stream, size)
            if pitch != 1 or trip == repeats.times - 1:
                target = Reg.StoreUnAlignPost(target, stream, 0) + (pitch - 1) * size


def _reduce_parts(
    part: Part,
    kind: ReduceType,
    dst: Pointer,
    pitch: Any,
    src: Rows,
    repeats: Repeats,
    order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
) -> None:
    if part is Part.PAIR and kind is not SUM:
        raise KernelError("pairs of elements can only be summed")
    first = vec.where(pitch == 0, vec.maximum(repeats.times - 1, 0), 0)  # only the last result would stay
    _reduce_rows(dst, pitch, src, first, repeats, part=part, kind=kind, order=order)


_STRIDES = "dstRepStride, srcBlkStride, srcRepStride"
_TYPED = (
    f"<ReduceType reduceType, T, U, isSetMask>(dst, const LocalTensor<U>& src, MASK, repeatTime, {_STRIDES}"
)


@call(cpp=_spelled(f"{_TYPED}, order)"))
@routine
def ReduceRepeat(
    dst: Local,
    src: Local,
    mask: MaskOperand,
    repeatTime: Int32,
    dstRepStride: Int32,
    srcBlkStride: Int32,
    srcRepStride: Int32,
    order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
    *,
    reduceType: ReduceType,
    isSetMask: bool = True,
) -> None:
    """Reduce each repeat, as Reg.Reduce does. `dstRepStride` counts whole results, with any index."""
    rows, repeats = Rows(src, srcBlkStride, srcRepStride), _repeats(src, mask, repeatTime, isSetMask)
    _reduce_parts(Part.REPEAT, reduceType, dst, dstRepStride, rows, repeats, order)


for _name, _kind, _order in (("Sum", SUM, ""), ("Max", MAX, ", order"), ("Min", MIN, ", order")):
    _types = "T, isSetMask, U = T>(const LocalTensor<U>& dst" if _kind is SUM else "T, isSetMask>(dst"
    Call("").named(f"WholeReduce{_name}").overload(
        preset={"reduceType": _kind}, cpp=_spelled(f"<{_types}, src, MASK, repeatTime, {_STRIDES}{_order})")
    )(ReduceRepeat.overloads[0].define)


@call(
    cpp="<T, isSetMask, U = T>(const LocalTensor<U>& dst, src, repeatTime, mask, dstBlkStride, srcBlkStride, "
    "dstRepStride, srcRepStride)"
)
@routine
def RepeatReduceSum(
    dst: Local,
    src: Local,
    repeatTime: Int32,
    mask: Int32,
    dstBlkStride: Int32,
    srcBlkStride: Int32,
    dstRepStride: Int32,
    srcRepStride: Int32,
    *,
    isSetMask: bool = True,
) -> None:
    """WholeReduceSum with its operands in another order. `dstBlkStride` has no effect."""
    rows, repeats = Rows(src, srcBlkStride, srcRepStride), _repeats(src, mask, repeatTime, isSetMask)
    _reduce_parts(Part.REPEAT, SUM, dst, dstRepStride, rows, repeats)


def _enter_parts(part: Part, name: str, doc: str, old_names: dict[str, ReduceType]) -> None:
    """The old names take the repeats before the mask."""

    def new(
        dst: Local,
        src: Local,
        mask: MaskOperand,
        repeatTime: Int32,
        dstRepStride: Int32,
        srcBlkStride: Int32,
        srcRepStride: Int32,
        *,
        reduceType: ReduceType,
        isSetMask: bool = True,
    ) -> None:
        rows, repeats = Rows(src, srcBlkStride, srcRepStride), _repeats(src, mask, repeatTime, isSetMask)
        _reduce_parts(part, reduceType, dst, dstRepStride, rows, repeats)

    def old(
        dst: Local,
        src: Local,
        repeatTime: Int32,
        mask: MaskOperand,
        dstRepStride: Int32,
        srcBlkStride: Int32,
        srcRepStride: Int32,
        *,
        reduceType: ReduceType,
        isSetMask: bool = True,
    ) -> None:
        new(
            dst,
            src,
            mask,
            repeatTime,
            dstRepStride,
            srcBlkStride,
            srcRepStride,
            reduceType=reduceType,
            isSetMask=isSetMask,
        )

    new.__doc__ = old.__doc__ = doc
    Call("").named(name).overload(cpp=_spelled(f"{_TYPED})"))(routine(new))
    for old_name, kind in old_names.items():
        spellings = _spelled(f"<T, isSetMask>(dst, src, repeatTime, MASK, {_STRIDES})")
        Call("").named(old_name).overload(preset={"reduceType": kind}, cpp=spellings)(routine(old))


_enter_parts(
    Part.BLOCK,
    "ReduceDataBlock",
    "Reduce each block. `dstRepStride` counts groups of eight results.",
    {"BlockReduceSum": SUM, "BlockReduceMax": MAX, "BlockReduceMin": MIN},
)
_enter_parts(
    Part.PAIR,
    "ReducePairElem",
    "Add adjacent elements. `dstRepStride` counts 128 bytes.",
    {"PairReduceSum": SUM},
)


@direct
def _add_under(total: Any, values: Any, mask: Any) -> None:
    added = Reg.RegTensor(total.dtype)
    Reg.Add(added, total, values, mask)
    Reg.Select(total, added, total, mask)


@vf
def _sum_few(dst: Pointer, src: Rows, repeats: Repeats) -> None:
    """Add registers in pairs, and then the pairs: (a + b) + (c + d). Then add the lanes."""
    width, total = dst.itemsize, in_register(0, dst.dtype)
    for trip in range(0, repeats.times, 2):
        mask = trip_mask(repeats, trip, width)
        pair = load_row(src, trip, mask, width)
        if trip + 1 < repeats.times:
            second = trip_mask(repeats, trip + 1, width)
            _add_under(pair, load_row(src, trip + 1, second, width), second)
        _add_under(total, pair, mask)
    Reg.Reduce(total, total, Reg.CreateMask(dst.dtype))
    Reg.StoreAlign(dst, total, Reg.UpdateMask(dst.dtype, 1)[0])


@direct
def _sum_rows(dst: Pointer, src: Rows, repeats: Repeats) -> None:
    _reduce_rows(dst, 1, src, 0, repeats, part=Part.REPEAT, kind=SUM, order=ReduceOrder.ORDER_ONLY_VALUE)


@inline
def _sum(dst: Pointer, src: Rows, scratch: Pointer, repeats: Repeats, counts: Any) -> None:
    """Each repeat's sum goes to the scratch, and those sums are summed in the same way."""
    lanes, left = dtypes.lanes(dst.dtype), repeats.times
    if counts and 1 < left <= 4:
        _sum_few(dst, src, repeats)
    else:
        first = Repeats(max(left, 1), repeats.count if counts else max(repeats.count, lanes), repeats.words)
        _sum_rows(scratch if left > 1 else dst, src, first)
        while left > 1:
            level = by_count(left, lanes)
            left = level.times
            _sum_rows(scratch if left > 1 else dst, Rows(scratch, None, 8), level)


@call(dtypes=(*SUMMED, I64, U64), cpp="<T, bool isSetMask = true>(dst, src, sharedTmpBuffer, count)")
@routine
def ReduceSum(dst: Local, src: Local, sharedTmpBuffer: Local, count: Int32) -> None:
    """dst[0] = the sum. For floats the scalar pipe waits for it, and GetAccVal returns it.

    Up to four registers are added to each other first. Of more, each is summed into `sharedTmpBuffer`.
    """
    require_one_type("ReduceSum", dst, src, sharedTmpBuffer)
    rows, repeats, core = Rows(src, None, 8), by_count(count, dtypes.lanes(src.dtype)), emitter().core
    if src.itemsize == 8:
        return _sum_few(dst, rows, repeats)
    _sum(dst, rows, sharedTmpBuffer, repeats, True)
    if src.dtype in (F16, F32):
        wait_for_vector_pipe()
        bits: Any = vec.load((core.ub + (dst.word & ARENA_MASK)).pointer, unsigned(dst.itemsize))
        core.last_sums[dst.itemsize // 4] = bits.astype(I64)


@ReduceSum.overload(
    dtypes=SUMMED, cpp=_spelled("<T>(dst, src, sharedTmpBuffer, MASK, repeatTime, srcRepStride)")
)
@routine
def _sum_by_repeats(
    dst: Local, src: Local, sharedTmpBuffer: Local, mask: MaskOperand, repeatTime: Int32, srcRepStride: Int32
) -> None:
    """dst[0] = the sum of the repeats' sums."""
    require_one_type("ReduceSum", dst, src, sharedTmpBuffer)
    _sum(
        dst,
        Rows(src, None, srcRepStride),
        sharedTmpBuffer,
        _repeats(src, mask, repeatTime),
        is_counter_mode(),
    )


@call(aliases=["GetAccVal"], dtypes=(F16, F32))
def GetReduceRepeatSumSpr(dtype: Type) -> Scalar:
    """The result of the last count-based ReduceSum of that type."""
    bits: Any = emitter().outside("GetAccVal").last_sums[dtype.itemsize // 4]
    return scalar_of(bits.astype(unsigned(dtype.itemsize)).view(carrier(dtype)), dtype)


@direct
def _worst(dtype: DType, kind: ReduceType) -> Any:
    """The library starts from the last finite value, so an infinity beyond it is never the result."""
    if dtype.kind == "f":
        return in_register(float(np.finfo(dtype).max) * (-1 if kind is MAX else 1), dtype)
    return in_register(np.iinfo(dtype).min if kind is MAX else np.iinfo(dtype).max, dtype)


@direct
def _lane_numbers(width: int) -> Any:
    """They count from 1."""
    numbers = Reg.RegTensor(unsigned(width))
    Reg.Arange(numbers.view({2: I16, 4: I32, 8: I64}[width]), 1)
    return numbers


@vf
def _extreme(
    dst: Pointer, src: Rows, repeats: Repeats, index_step: int, *, kind: ReduceType, has_index: bool
) -> None:
    width, every, changed, stream = dst.itemsize, Reg.CreateMask(dst.dtype), Reg.MaskReg(), Reg.UnalignReg()
    best, better = _worst(dst.dtype, kind), Reg.RegTensor(dst.dtype)
    if has_index:
        numbers, places = _lane_numbers(width), _lane_numbers(width)
    for trip in range(repeats.times):
        mask = trip_mask(repeats, trip, width)
        (Reg.Max if kind is MAX else Reg.Min)(better, best, load_row(src, trip, mask, width), mask)
        if has_index:
            Reg.Compare(changed, best, better, mask, mode=CMPMODE.NE)
            Reg.Select(places, numbers, places, changed)
            Reg.Adds(numbers, numbers, index_step, every)
        Reg.Select(best, better, best, mask)
    Reg.Reduce(better, best, every, type=kind)
    target = Reg.StoreUnAlign(dst, better, stream, 1)
    if has_index:
        Reg.Duplicate(better, better, every)
        Reg.Compare(changed, best, better, trip_mask(repeats, 0, width), mode=CMPMODE.EQ)
        Reg.Reduce(places, places, changed, type=MIN)
        Reg.Sub(places, places, in_register(1, places.dtype), every)
        target = Reg.StoreUnAlign(target, places.view(dst.dtype), stream, 1)
    Reg.StoreUnAlignPost(target, stream, 0)


@inline
def _find_extreme(
    dst: Pointer, src: Rows, repeats: Repeats, index_step: Any, has_index: Any, kind: ReduceType
) -> None:
    if has_index:
        _extreme(dst, src, repeats, index_step, kind=kind, has_index=True)
    else:
        _extreme(dst, src, repeats, index_step, kind=kind, has_index=False)


def _enter_extreme(name: str, kind: ReduceType) -> None:
    def counted(dst: Local, src: Local, sharedTmpBuffer: Local, count: Int32, calIndex: bool = False) -> None:
        """dst[0] = the extreme value. With `calIndex`, dst[1] has the bits of its first index."""
        require_one_type(name, dst, src)
        lanes = dtypes.lanes(src.dtype)
        _find_extreme(dst, Rows(src, None, 8), by_count(count, lanes), lanes, calIndex, kind)

    def repeated(
        dst: Local,
        src: Local,
        sharedTmpBuffer: Local,
        mask: MaskOperand,
        repeatTime: Int32,
        srcRepStride: Int32,
        calIndex: bool = False,
    ) -> None:
        """The same, by a mask and repeats. The index counts the gaps too, except in counter mode."""
        require_one_type(name, dst, src)
        step = vec.where(is_counter_mode(), 8, srcRepStride) * (BLOCK_BYTES // src.itemsize)
        _find_extreme(
            dst, Rows(src, None, srcRepStride), _repeats(src, mask, repeatTime), step, calIndex, kind
        )

    entry = Call("").named(name)
    entry.overload(dtypes=(*RANKED, I64, U64))(routine(counted))
    spellings = _spelled("<T>(dst, src, sharedTmpBuffer, MASK, repeatTime, srcRepStride, calIndex)")
    entry.overload(dtypes=RANKED, cpp=spellings)(routine(repeated))


_enter_extreme("ReduceMax", MAX)
_enter_extreme("ReduceMin", MIN)
