"""Sorts and TopK. Equal values keep their order, and every value that is sorted must be defined."""

from collections.abc import Callable
from typing import Any

from vreg.ascendc.advanced.families import Variant, enter, high_level
from vreg.ascendc.advanced.row_options import (
    SortConfig,
    SortType,
    TopKAlgo,
    TopKConfig,
    TopKInfo,
    TopKMode,
    TopKOrder,
)
from vreg.ascendc.advanced.tiles import (
    Count,
    Tile,
    charge,
    length,
    order_pipes,
    reading,
    require_type,
    rounded_up,
    spoil,
    words,
    writing,
)
from vreg.ascendc.advanced.tilings import TopkTiling
from vreg.ascendc.table import call
from vreg.dtypes import F16, F32, FLOATS, I32, I64, INTEGERS, U8, U32, U64, DType, carrier, signed, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int32, Local, Type, UInt32
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer, truth
from vreg.native.vec import IRValue, where
from vreg.runtime.advanced import sorting
from vreg.state.codes import S, V

NUMBERS = (*INTEGERS, *FLOATS)
GROUP = 32  # elements in a repeat
RECORD_BYTES = 8  # a value, padded to 4 bytes, and an index


def _word(tile: Tile) -> IRValue:
    return tile.bits(None).view(signed(tile.size)).astype(I64)


def _store(tile: Tile, word: IRValue) -> None:
    tile.put_bits(word.astype(unsigned(tile.size)).view(carrier(tile.dtype)))


def _key(word: IRValue, dtype: DType) -> IRValue:
    """A number whose low bytes sort as the value does. -0 is below +0, and NaNs are beyond the infinities."""
    sign = -1 << 8 * dtype.itemsize - 1
    if dtype in FLOATS:
        return where(word < 0, ~word, word ^ sign)
    return word ^ sign if dtype.kind == "i" else word


def _sort(
    values: Tile, indices: Tile | None, count: Count, descends: Any, kept: Count,
    deliver: Callable[[IRValue, IRValue, IRValue], None],
) -> None:  # fmt: skip
    """`deliver(place, value, index)` for the first `kept` in order. It must not fault."""
    m, flip = emitter(), -integer(descends)
    for each in filter(None, (values, indices)):
        each.consume(count)
    entries = sorting.new_entries(m.core, *(words(count, m.site)))

    def enter_one(i: IRValue) -> None:
        value = _word(values + i)
        for field, word in enumerate(
            (_key(value, values.dtype) ^ flip, value, _word(indices + i) if indices else i)
        ):
            entries.store(i * sorting.FIELDS + field, word)

    def deliver_one(i: IRValue) -> None:
        deliver(
            i, *(ordered.load(i * sorting.FIELDS + field, None) for field in (sorting.VALUE, sorting.INDEX))
        )

    vec.repeat(count, enter_one)
    ordered = sorting.sort_entries(entries, *words(count, values.size))
    vec.repeat(kept, deliver_one)
    sorting.free_entries(entries)
    charge(16 * values.size, count * values.size)


def _into(values: Tile, indices: Tile | None) -> Callable[[IRValue, IRValue, IRValue], None]:
    def deliver(place: IRValue, value: IRValue, index: IRValue) -> None:
        _store(values + place, value)
        if indices:
            _store(indices + place, index)

    return deliver


def _sort_tensors(
    dst: Local, dstIndex: Local, src: Local, srcIndex: Local, sharedTmpBuffer: Local, count: UInt32,
    *, isReuseSource: bool = False, config: SortConfig | None = None,
) -> None:  # fmt: skip
    """dst = src in order. dstIndex gets srcIndex in that order, or else each value's place in src."""
    config = config or SortConfig()
    if (
        srcIndex is not None and srcIndex.dtype == U8 and sharedTmpBuffer is None
    ):  # Python's call with scratch
        srcIndex, sharedTmpBuffer = None, srcIndex
    require_type("the source", [dst.dtype], src)
    require_type("the indices", (U32, I32, U64, I64), dstIndex, srcIndex)
    values, indices = reading(src, count), None if srcIndex is None else reading(srcIndex, count)
    result, places = writing(dst, count), None if dstIndex is None else writing(dstIndex, count)
    _sort(values, indices, count, config.isDescend, count, _into(result, places))
    is_radix = config.type is SortType.RADIX_SORT
    if isReuseSource and is_radix and values.size > 1:
        spoil(values, count * values.size, result, count)
    each = 5 + 2 * (values.size > 1) + values.size * (values.size > 1 and not isReuseSource)
    nbytes = rounded_up(count, GROUP) * each + 512 if is_radix else RECORD_BYTES * count
    spoil(sharedTmpBuffer, where(integer(count) > 0, nbytes, 0), result, count)
    for tile in filter(None, (result, places)):
        tile.settle(count)


for _fixed, _cpp in (
    (
        {},
        "<T, U, isReuseSource, config>(dst, const LocalTensor<U>& dstIndex, src,"
        " const LocalTensor<U>& srcIndex,",
    ),
    ({"srcIndex": None}, "<T, isReuseSource, config>(dst, const LocalTensor<uint32_t>& dstIndex, src,"),
    ({"srcIndex": None, "dstIndex": None}, "<T, isReuseSource, config>(dst, src,"),
):
    enter("Sort", Variant(_sort_tensors, _fixed), f"{_cpp} sharedTmpBuffer, count)", dtypes=NUMBERS)


@high_level(
    "<T, isFullSort>(dst, concat, const LocalTensor<uint32_t>& index, tmp, repeatTime)",
    "Sort",
    dtypes=(F16, F32),
)
def _sort_records(
    dst: Local, concat: Local, index: Local, tmp: Local, repeatTime: Int32, *, isFullSort: bool
) -> None:
    """Records of 8 bytes, a value and its index, the largest first: in each 32 of them, or in all."""
    count = repeatTime * GROUP
    values, indices = reading(concat, count), reading(index, count)
    records, run = writing(dst.ReinterpretCast(U64), count), count if isFullSort else GROUP

    def sort_run(number: IRValue) -> None:
        def deliver(place: IRValue, value: IRValue, index: IRValue) -> None:
            _store(records + number * run + place, value & 256**values.size - 1 | index << 32)

        _sort(values + number * run, indices + number * run, run, True, run, deliver)

    vec.repeat(1 if isFullSort else repeatTime, sort_run)
    records.settle(count)
    if isFullSort:
        spoil(tmp, where(integer(repeatTime) > 1, RECORD_BYTES * count, 0), records, count)


@call(cpp=(), dtypes=(F16, F32))
def Concat(src: Local, tmp: Local, repeatTime: Int32) -> Local:
    """The tensor for Sort, which on this chip is src itself. In C++ it goes to a first parameter."""
    return src


@high_level("<T>(dstValue, const LocalTensor<uint32_t>& dstIndex, sorted, repeatTime)", dtypes=(F16, F32))
def Extract(dstValue: Local, dstIndex: Local, sorted: Local, repeatTime: Int32) -> None:
    """Split `repeatTime` times 32 records into their values and their indices."""
    count = repeatTime * GROUP
    records, values, indices = (
        reading(sorted.ReinterpretCast(U64), count),
        writing(dstValue, count),
        writing(dstIndex, count),
    )
    is_flawed = records.flaw(count) != 0

    def split(i: IRValue) -> None:
        record = _word(records + i)
        _into(values, indices)(i, record, record >> 32)

    def settle(i: IRValue) -> None:
        (values + i).settle(1, Tile((records + i).word, values.dtype).flaw(1))
        (indices + i).settle(1, Tile((records + i).word + 4, U32).flaw(1))

    values.settle(count)
    indices.settle(count)
    vec.repeat(where(is_flawed, integer(count), 0), settle)
    vec.repeat(count, split)
    charge(1, RECORD_BYTES * count)


@call(aliases=["GetSortOffset"], dtypes=(F16, F32))
def GetSortLen(dtype: Type, count: UInt32) -> UInt32:
    """How many elements of `dtype` hold `count` records."""
    return count * (RECORD_BYTES // dtype.itemsize)


@high_level(
    "<T, isInitIndex, isHasfinish, bool isReuseSrc = false, topkMode, config>(dstValue,"
    " const LocalTensor<int32_t>& dstIndex, src, const LocalTensor<int32_t>& srcIndex,"
    " const LocalTensor<bool>& finish, sharedTmpBuffer, k, tiling, info, isLargest)",
    dtypes=NUMBERS,
)
def TopK(
    dstValue: Local, dstIndex: Local, src: Local, srcIndex: Local, finish: Local, sharedTmpBuffer: Local,
    k: Int32, tiling: TopkTiling, info: TopKInfo, isLargest: bool = True, *, isInitIndex: bool = False,
    isHasfinish: bool = False, topkMode: TopKMode = TopKMode.TOPK_NORMAL, config: TopKConfig | None = None,
) -> None:  # fmt: skip
    """The `k` largest or smallest of each row, in order. With TOPK_NORMAL each result row starts a block.

    In that mode, with `isHasfinish`, a row whose `finish` is true gets `n` for all its indices.
    """
    config, (rows, pitch, count) = config or TopKConfig(), map(length, info)
    emitter().require(
        (count >= k) & (integer(k) > 0) & (count <= pitch), KernelError, "TopK needs 1 <= k <= n <= inner"
    )
    is_normal = topkMode is TopKMode.TOPK_NORMAL
    descends = truth(isLargest) if config.order is TopKOrder.UNSET else config.order is TopKOrder.LARGEST
    steps = [rounded_up(k, 32 // each.itemsize) if is_normal else k for each in (dstValue, dstIndex)]
    values, index_pitch = reading(src, count, rows, pitch), 0 if is_normal else pitch
    indices = reading(srcIndex, count, rows, index_pitch) if isInitIndex else None
    results = [writing(each, k, rows, step) for each, step in zip((dstValue, dstIndex), steps, strict=True)]
    finished = reading(finish, rows, 1, 0) if isHasfinish and is_normal else None

    def one(i: IRValue) -> None:
        best, places = (tile + i * step for tile, step in zip(results, steps, strict=True))
        _sort(
            values + i * pitch,
            indices + i * index_pitch if indices else None,
            count,
            descends,
            k,
            _into(best, places),
        )
        if finished:
            vec.repeat(where(_word(finished + i) != 0, k, 0), lambda j: _store(places + j, integer(count)))
        best.settle(k)
        places.settle(k)

    vec.repeat(rows, one)
    spoil(sharedTmpBuffer, where(rows > 0, 4 * pitch, 0), results[0], rows * steps[0])
    if config.algo is TopKAlgo.RADIX_SELECT:
        order_pipes(V, S)
