"""Calls that move elements by offsets, by a pattern, or to alternate places."""

from typing import Any, NamedTuple

from vreg import Reg, dtypes
from vreg.ascendc.table import call, option
from vreg.ascendc.vector.forms import MaskOperand, checked, either_mask, require_one_type, routine
from vreg.ascendc.vector.lanewise import Bits
from vreg.ascendc.vector.operands import (
    Repeats,
    Rows,
    by_count,
    by_mask,
    is_counter_mode,
    load_bits,
    load_operand,
    load_row,
    mask_of,
    register_shape,
    row,
    set_vector_mask,
    store_row,
    trip_mask,
)
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import I32, U8, U16, U32, UP_TO_32_BITS, name, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int32, Local, UInt8, UInt16, UInt32, UInt64
from vreg.emit.pointer import Pointer
from vreg.enums import GatherMaskMode, SpecialPurposeReg, StoreDist
from vreg.faults import KernelError
from vreg.jit.vector_function import vf
from vreg.native import vec
from vreg.native.context import direct
from vreg.native.scalars import integer

WIDE = [each for each in dtypes.ELEMENTS if each.itemsize > 1]
# Four bits for each built-in pattern of GatherMask, from pattern 1 in the second digit.
PATTERNS = 0xF8421A50


def _bits(tensor: Pointer) -> Pointer:
    return tensor.ReinterpretCast(unsigned(tensor.itemsize))


def _offsets(tensor: Pointer) -> Pointer:
    if tensor.dtype not in (U32, I32):
        raise KernelError(f"offsets are uint32, not {name(tensor.dtype)}")
    return _bits(tensor)


@direct
def _indices(offsets: Pointer, trip: Any, left: Any, size: int) -> Any:
    """One repeat's byte offsets, as indices of elements of `size` bytes. At most `left` are used."""
    lanes, halves = REGISTER_BYTES // max(size, 2), []
    for start in range(0, lanes, 64):
        used: Any = vec.maximum(vec.minimum(integer(left), lanes) - start, 0)
        mask, _ = Reg.UpdateMask(U32, used)
        halves.append(load_row(Rows(offsets + (trip * lanes + start), None, 0), 0, mask, 4))
        Reg.ShiftRights(halves[-1], halves[-1], size.bit_length() - 1, mask)
    if size > 2:
        return halves[0]
    indices = Reg.RegTensor(U16)
    Reg.DeInterleave(indices, Reg.RegTensor(U16), *(each.view(U16) for each in halves))
    return indices


@vf
def _by_offsets(rows: Rows, base: Pointer, offsets: Pointer, repeats: Repeats, *, gathers: bool) -> None:
    width = max(base.itemsize, 2)
    for trip in range(repeats.times):
        mask = trip_mask(repeats, trip, width)
        indices = _indices(offsets, trip, repeats.count - trip * (REGISTER_BYTES // width), base.itemsize)
        if gathers:
            values = Reg.RegTensor(U16 if width == 2 else base.dtype)
            Reg.Gather(values, base, indices, mask)
            dist = StoreDist.DIST_PACK_B16 if base.itemsize == 1 else StoreDist.DIST_NORM
            Reg.StoreAlign(row(rows, trip), values, mask, dist=dist)
        else:
            Reg.Scatter(base, load_row(rows, trip, mask, width), indices, mask)


def _move(rows: Rows, base: Pointer, start: Any, offsets: Pointer, repeats: Repeats, gathers: bool) -> None:
    require_one_type("Gather" if gathers else "Scatter", rows.tensor, base)
    first = _bits(base) + (start >> base.itemsize.bit_length() - 1)
    _by_offsets(rows._replace(tensor=_bits(rows.tensor)), first, _offsets(offsets), repeats, gathers=gathers)


def _move_all(
    tensor: Pointer, base: Pointer, start: Any, offsets: Pointer, count: Any, gathers: bool
) -> None:
    lanes = min(dtypes.lanes(tensor.dtype), 128)
    rows = Rows(tensor, None, lanes * tensor.itemsize // BLOCK_BYTES)
    _move(rows, base, start, offsets, by_count(count, lanes), gathers)


def _setting(mask: Any, times: Any, tensor: Pointer) -> Repeats:
    """These calls leave either kind of mask in the vector mask."""
    repeats = by_mask(mask, times, dtypes.lanes(tensor.dtype))
    set_vector_mask(repeats.words, unless=is_counter_mode())
    return repeats


_GATHER = "<T>(dst, src, const LocalTensor<uint32_t>& srcOffset, srcBaseOffset"
_SCATTER = "<T>(dst, src, const LocalTensor<uint32_t>& dstOffset, dstBaseAddr"


@call(cpp=f"{_GATHER}, uint32_t count)")
@routine
def Gather(dst: Local, src: Local, srcOffset: Local, srcBaseOffset: UInt32, count: Int32) -> None:
    """dst[i] = the element that is srcBaseOffset + srcOffset[i] bytes after src."""
    _move_all(dst, src, srcBaseOffset, srcOffset, count, True)


@Gather.overload(
    dtypes=WIDE, cpp=either_mask(f"{_GATHER}, MASK, repeatTime, dstRepStride)", bits="const uint64_t")
)
@routine
def _gather_by_repeats(
    dst: Local,
    src: Local,
    srcOffset: Local,
    srcBaseOffset: UInt32,
    mask: MaskOperand,
    repeatTime: UInt8,
    dstRepStride: UInt16,
) -> None:
    """The same, by a mask and repeats. Each repeat has an offset for every lane."""
    _move(Rows(dst, None, dstRepStride), src, srcBaseOffset, srcOffset, _setting(mask, repeatTime, dst), True)


@call(cpp=f"{_SCATTER}, uint32_t count)")
@routine
def Scatter(dst: Local, src: Local, dstOffset: Local, dstBaseAddr: UInt32, count: Int32) -> None:
    """src[i] goes to dstBaseAddr + dstOffset[i] bytes after dst."""
    _move_all(src, dst, dstBaseAddr, dstOffset, count, False)


@Scatter.overload(
    dtypes=WIDE, cpp=either_mask(f"{_SCATTER}, MASK, repeatTime, srcRepStride)", bits="const uint64_t")
)
@routine
def _scatter_by_repeats(
    dst: Local,
    src: Local,
    dstOffset: Local,
    dstBaseAddr: UInt32,
    mask: MaskOperand,
    repeatTime: UInt8,
    srcRepStride: UInt8,
) -> None:
    """The same, by a mask and repeats. Each repeat has an offset for every lane."""
    _move(Rows(src, None, srcRepStride), dst, dstBaseAddr, dstOffset, _setting(mask, repeatTime, src), False)


@option(has_constructor=True)
class GatherRepeatParams(NamedTuple):
    """Strides in blocks."""

    dstBlkStride: UInt8 = 1
    dstRepStride: UInt16 = 8
    blockNumber: UInt32 = 8


@vf
def _gather_blocks(dst: Rows, src: Pointer, offsets: Pointer, times: int) -> None:
    values, every = Reg.RegTensor(U32), Reg.CreateMask(U32)
    for trip in range(times):
        Reg.GatherB(values, src, load_row(Rows(offsets, None, 1), trip, Reg.UpdateMask(U32, 8)[0], 4), every)
        store_row(dst, trip, values, every, 4)


@call(cpp="<T>(dst, src, const LocalTensor<uint32_t>& offset, repeatTime, repeatParams)")
@routine
def Gatherb(
    dst: Local, src: Local, offset: Local, repeatTime: UInt8, repeatParams: GatherRepeatParams
) -> None:
    """Each repeat takes eight byte offsets, and copies the block at each."""
    target = Rows(dst.ReinterpretCast(U32), *checked(repeatParams)[:2])
    _gather_blocks(target, src.ReinterpretCast(U32), _offsets(offset), repeatTime)


@option(has_constructor=True)
class GatherMaskParams(NamedTuple):
    """Strides in blocks. That of src1 is the pattern's."""

    src0BlockStride: UInt8 = 1
    repeatTimes: UInt16 = 0
    src0RepeatStride: UInt16 = 8
    src1RepeatStride: UInt8 = 8


@direct
def _pattern(pattern: Any, number: Any, trip: Any, width: int) -> Any:
    if isinstance(pattern, Bits):
        return load_bits(pattern.tensor + (number * pattern.step + trip * (32 // width)), width)
    return mask_of((pattern,) * 4, width, REGISTER_BYTES)


@vf
def _squeeze(dst: Pointer, src: Rows, pattern: Any, times: int, each: Repeats) -> None:
    width, kept, chosen, stream = dst.itemsize, Reg.RegTensor(dst.dtype), Reg.MaskReg(), Reg.UnalignReg()
    Reg.ClearSpr(SpecialPurposeReg.AR)
    for number in range(times):
        for trip in range(each.times):
            mask = trip_mask(each, trip, width)
            values = load_row(Rows(row(src, number), src.block, 8 * src.block), trip, mask, width)
            Reg.And(chosen, _pattern(pattern, number, trip, width), mask, mask)
            Reg.Squeeze(kept, values, chosen, store=GatherMaskMode.STORE_REG)
            Reg.StoreUnAlign(dst, kept, stream)
    Reg.StoreUnAlignPost(dst, stream)


@call(
    dtypes=UP_TO_32_BITS,
    cpp=tuple(
        f"void <{types}, auto mode = 0>(dst, src0, {pattern} src1Pattern, reduceMode, mask, "
        "gatherMaskParams, uint64_t& rsvdCnt)"
        for types, pattern in (("T, U", "const LocalTensor<U>&"), ("T", "uint8_t"))
    ),
)
@routine
def GatherMask(
    dst: Local,
    src0: Local,
    src1Pattern: Local | UInt8,
    reduceMode: bool,
    mask: UInt32,
    gatherMaskParams: GatherMaskParams,
) -> UInt64:
    """Pack the elements whose bits are set, and return their number.

    Patterns 1 and 2 take the first or the second of each two, 3 to 6 one of each four, and 7 all.
    With `reduceMode` a repeat has `mask` elements, and otherwise 256 bytes.
    """
    require_one_type("GatherMask", dst, src0)
    m, params, lanes = emitter(), checked(gatherMaskParams), dtypes.lanes(dst.dtype)
    pattern: Any
    if isinstance(src1Pattern, Pointer):
        pattern = Bits(src1Pattern.ReinterpretCast(U8), params.src1RepeatStride * BLOCK_BYTES)
    else:
        number = integer(src1Pattern)
        m.require((number >= 1) & (number <= 7), KernelError, "GatherMask has the patterns 1 to 7")
        pattern = (integer(PATTERNS) >> 4 * number & 15) * 0x1111_1111_1111_1111
        if dst.itemsize > 1:  # the library leaves the pattern in the vector mask
            set_vector_mask((pattern, pattern * (lanes > 64)), unless=number == 7)
    each = by_count(vec.where(integer(reduceMode) != 0, mask, lanes), lanes)
    rows = Rows(_bits(src0), params.src0BlockStride, params.src0RepeatStride)
    _squeeze(_bits(dst), rows, pattern, params.repeatTimes, each)
    return Reg.GetSpr(SpecialPurposeReg.AR) >> dst.itemsize.bit_length() - 1


@vf
def _zip(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """`count` elements in all, from sources at any address."""
    (trait, lanes), streams = register_shape(dst), (Reg.UnalignReg(), Reg.UnalignReg())
    x, y = Reg.RegTensor(dst.dtype, trait), Reg.RegTensor(dst.dtype, trait)
    low, high = Reg.RegTensor(dst.dtype, trait), Reg.RegTensor(dst.dtype, trait)
    Reg.LoadUnAlignPre(streams[0], src0)
    Reg.LoadUnAlignPre(streams[1], src1)
    for start in range(0, count, 2 * lanes):
        src0 = Reg.LoadUnAlign(x, streams[0], src0, lanes)
        src1 = Reg.LoadUnAlign(y, streams[1], src1, lanes)
        Reg.Interleave(low, high, x, y)
        mask, left = Reg.UpdateMask(dst.dtype, count - start, trait)
        Reg.StoreAlign(dst + start, low, mask)
        Reg.StoreAlign(dst + (start + lanes), high, Reg.UpdateMask(dst.dtype, left, trait)[0])


def _half(who: str, count: Any, *tensors: Pointer) -> Any:
    require_one_type(who, *tensors)
    emitter().require(count & 1 == 0, KernelError, f"{who} takes an even count")
    return count >> 1


@call()
@routine
def Interleave(dst0: Local, dst1: Local, src0: Local, src1: Local, count: Int32) -> None:
    """src0[0], src1[0], src0[1] and so on: the first `count` to dst0, and the rest to dst1."""
    half = _half("Interleave", count, dst0, dst1, src0, src1)
    _zip(_bits(dst0), _bits(src0), _bits(src1), count)
    _zip(_bits(dst1), _bits(src0) + half, _bits(src1) + half, count)


@vf
def _unzip(dst0: Pointer, dst1: Pointer, src: Pointer, count: int) -> None:
    """`count` elements in all, to destinations at any address."""
    (trait, lanes), streams = register_shape(src), (Reg.UnalignReg(), Reg.UnalignReg())
    even, odd = Reg.RegTensor(src.dtype, trait), Reg.RegTensor(src.dtype, trait)
    for start in range(0, count, 2 * lanes):
        mask, left = Reg.UpdateMask(src.dtype, count - start, trait)
        x = load_operand(src, src, start, mask)
        y = load_operand(src, src, start + lanes, Reg.UpdateMask(src.dtype, left, trait)[0])
        Reg.DeInterleave(even, odd, x, y)
        pairs = min(count - start >> 1, lanes)
        dst0 = Reg.StoreUnAlign(dst0, even, streams[0], pairs)
        dst1 = Reg.StoreUnAlign(dst1, odd, streams[1], pairs)
    Reg.StoreUnAlignPost(dst0, streams[0], 0)
    Reg.StoreUnAlignPost(dst1, streams[1], 0)


@call()
@routine
def DeInterleave(dst0: Local, dst1: Local, src0: Local, src1: Local, count: Int32) -> None:
    """Of src0 and then src1, the even elements go to dst0 and the odd to dst1."""
    half = _half("DeInterleave", count, dst0, dst1, src0, src1)
    _unzip(_bits(dst0), _bits(dst1), _bits(src0), count)
    _unzip(_bits(dst0) + half, _bits(dst1) + half, _bits(src1), count)


@DeInterleave.overload()
@routine
def _deinterleave_one(dst0: Local, dst1: Local, src: Local, srcCount: Int32) -> None:
    """The same, of one source."""
    _half("DeInterleave", srcCount, dst0, dst1, src)
    _unzip(_bits(dst0), _bits(dst1), _bits(src), srcCount)
