"""Calls that fill a tensor: from a scalar, with a sequence, or from another tensor."""

from typing import Any, NamedTuple

from vreg import Reg, dtypes
from vreg.ascendc.table import call, option
from vreg.ascendc.vector.forms import MaskOperand, checked, either_mask, require_one_type, routine
from vreg.ascendc.vector.lanewise import each_element, each_repeat
from vreg.ascendc.vector.operands import (
    BLOCKS,
    First,
    Repeats,
    Rows,
    broadcast,
    by_count,
    by_mask,
    in_register,
    is_counter_mode,
    row,
    store_row,
    trip_mask,
)
from vreg.chip import BLOCK_BYTES
from vreg.dtypes import U8, unsigned
from vreg.emit.operands import Int32, Local, Scalar, UInt8, UInt16, UInt32
from vreg.emit.pointer import Pointer
from vreg.enums import LoadDist
from vreg.jit.vector_function import vf
from vreg.native import vec
from vreg.native.python.lower import inline

_SCALAR = "const vreg::Exactly<T>& scalar"


def _move(result: Any, source: Any, mask: Any) -> None:
    Reg.Move(result.view(U8), in_register(source, result.dtype).view(U8))


@vf
def _duplicate(dst: Pointer, scalar: Any, count: int) -> None:
    values = Reg.RegTensor(dst.dtype)
    Reg.Duplicate(values, scalar)
    for start in range(0, count, dtypes.lanes(dst.dtype)):
        mask, _ = Reg.UpdateMask(dst.dtype, count - start)
        Reg.StoreAlign(dst + start, values, mask)


@call(cpp=f"<T>(dst, {_SCALAR}, const int32_t& count)")
@routine
def Duplicate(dst: Local, scalar: Scalar, count: Int32) -> None:
    """dst = scalar."""
    _duplicate(dst, scalar, count)


@Duplicate.overload(cpp="<T>(dst, src, const int32_t& count)")
@routine
def _duplicate_first(dst: Local, src: Local, count: Int32) -> None:
    """dst = the first element of src."""
    require_one_type("Duplicate", dst, src)
    each_element(dst, (First(src),), count, _move)


@Duplicate.overload(
    cpp=either_mask(f"<T, isSetMask>(dst, {_SCALAR}, MASK, repeatTime, dstBlockStride, dstRepeatStride)")
)
@routine
def _duplicate_by_repeats(
    dst: Local,
    scalar: Scalar,
    mask: MaskOperand,
    repeatTime: UInt8,
    dstBlockStride: UInt16,
    dstRepeatStride: UInt8,
    *,
    isSetMask: bool = True,
) -> None:
    """dst = scalar, by a mask and repeats."""
    repeats = by_mask(mask, repeatTime, dtypes.lanes(dst.dtype), isSetMask)
    each_repeat(Rows(dst, dstBlockStride, dstRepeatStride), (scalar,), repeats, _move)


@vf
def _create_index(dst: Rows, first: Any, repeats: Repeats) -> None:
    values = Reg.RegTensor(dst.tensor.dtype)
    Reg.Arange(values, first)
    for trip in range(repeats.times):
        mask = trip_mask(repeats, trip, values.itemsize)
        store_row(dst, trip, values, mask, values.itemsize)
        Reg.Adds(values, values, dtypes.lanes(values.dtype), mask)


@call(cpp="<T>(LocalTensor<T> dst, const vreg::Exactly<T>& firstValue, uint32_t count)")
@routine
def CreateVecIndex(dst: Local, firstValue: Scalar, count: Int32) -> None:
    """dst = firstValue, firstValue + 1, and so on. Each register is the one before plus the lane count."""
    _create_index(Rows(dst, None, 8), firstValue, by_count(count, dtypes.lanes(dst.dtype)))


@CreateVecIndex.overload(
    cpp=either_mask(
        "<T>(dst, const vreg::Exactly<T>& firstValue, MASK, repeatTime, dstBlkStride, dstRepStride)"
    )
)
@routine
def _create_index_by_repeats(
    dst: Local,
    firstValue: Scalar,
    mask: MaskOperand,
    repeatTime: UInt8,
    dstBlkStride: UInt16,
    dstRepStride: UInt8,
) -> None:
    """The same, by a mask and repeats. Inactive lanes are counted too."""
    repeats = by_mask(mask, repeatTime, dtypes.lanes(dst.dtype))
    _create_index(Rows(dst, dstBlkStride, dstRepStride), firstValue, repeats)


@option(has_constructor=True)
class CopyRepeatParams(NamedTuple):
    """Strides in blocks: between the blocks of one repeat, and between repeats."""

    dstStride: UInt16 = 1
    srcStride: UInt16 = 1
    dstRepeatSize: UInt16 = 8
    srcRepeatSize: UInt16 = 8


@call(cpp="<T, bool isSetMask = true>(dst, src, uint32_t count)")
@routine
def Copy(dst: Local, src: Local, count: Int32) -> None:
    """dst = src."""
    require_one_type("Copy", dst, src)
    each_element(dst, (src,), count, _move)


@inline
def _copy_rows(dst: Rows, src: Rows, repeats: Repeats, rows: Any, counts: Any) -> None:
    for number in range(rows):
        target = Rows(row(dst, number), dst.block, 8 * dst.block if counts else dst.repeat)
        source = Rows(row(src, number), src.block, 8 * src.block if counts else src.repeat)
        each_repeat(target, (source,), repeats, _move)


@Copy.overload(
    cpp=either_mask("<T, isSetMask>(dst, src, MASK, repeatTime, repeatParams)", bits="const uint64_t")
)
@routine
def _copy_by_repeats(
    dst: Local,
    src: Local,
    mask: MaskOperand,
    repeatTime: UInt8,
    repeatParams: CopyRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    """The same, by a mask and repeats. In counter mode the mask counts the elements of each repeat."""
    require_one_type("Copy", dst, src)
    params, counts = checked(repeatParams), is_counter_mode()
    _copy_rows(
        Rows(dst, params.dstStride, params.dstRepeatSize),
        Rows(src, params.srcStride, params.srcRepeatSize),
        by_mask(mask, repeatTime, dtypes.lanes(dst.dtype), isSetMask),
        vec.where(counts, repeatTime, 1),
        counts,
    )


@option(has_constructor=True)
class BrcbRepeatParams(NamedTuple):
    """Strides in blocks."""

    dstBlkStride: UInt16 = 1
    dstRepStride: UInt16 = 8
    blockNumber: UInt32 = 8


@vf
def _to_blocks(dst: Rows, src: Pointer, times: int) -> None:
    values, per_block = Reg.RegTensor(src.dtype), BLOCK_BYTES // src.itemsize
    for trip in range(times):
        if src.itemsize in (2, 4):
            dist = LoadDist.DIST_E2B_B16 if src.itemsize == 2 else LoadDist.DIST_E2B_B32
            Reg.LoadAlign(values, src + 8 * trip, dist=dist)
            Reg.StoreAlign(row(dst, trip), values, dst.block, Reg.CreateMask(src.dtype), dataMode=BLOCKS)
        else:
            for block in range(8):
                target = row(dst, trip) + block * dst.block * per_block
                Reg.StoreAlign(
                    target, broadcast(src + (8 * trip + block)), Reg.UpdateMask(src.dtype, per_block)[0]
                )


@call()
@routine
def Brcb(dst: Local, src: Local, repeatTime: UInt8, repeatParams: BrcbRepeatParams) -> None:
    """Each repeat takes eight elements, and fills a block with each. A block stride of 0 means 1."""
    require_one_type("Brcb", dst, src)
    params, bits = checked(repeatParams), unsigned(dst.itemsize)
    target = Rows(dst.ReinterpretCast(bits), vec.maximum(params.dstBlkStride, 1), params.dstRepStride)
    _to_blocks(target, src.ReinterpretCast(bits), repeatTime)
