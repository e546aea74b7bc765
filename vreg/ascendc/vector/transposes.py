"""Transposes."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from vreg.ascendc.operands import whole
from vreg.ascendc.table import call, option
from vreg.ascendc.vector.forms import checked, require_one_type, routine
from vreg.chip import BLOCK_BYTES
from vreg.dtypes import I64, UP_TO_32_BITS
from vreg.emit.emitter import emitter
from vreg.emit.operands import Items, Local, Type, UInt8, UInt16, UInt64
from vreg.emit.pointer import Pointer
from vreg.enums import Option
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.structs import Ints
from vreg.runtime.transfers import reordering
from vreg.runtime.transfers.reordering import LIST
from vreg.state.addresses import MARGIN

Tensors = Annotated[tuple[Any, ...], Items(Local, LIST)]
Addresses = Tensors | Annotated[tuple[Any, ...], Items(UInt64, LIST)]


@option()
class TransposeType(Option):
    TRANSPOSE_TYPE_NONE = 0
    TRANSPOSE_NZ2ND_0213 = 1
    TRANSPOSE_NZ2NZ_0213 = 2
    TRANSPOSE_NZ2NZ_012_WITH_N = 3
    TRANSPOSE_NZ2ND_012_WITH_N = 4
    TRANSPOSE_NZ2ND_012_WITHOUT_N = 5
    TRANSPOSE_NZ2NZ_012_WITHOUT_N = 6
    TRANSPOSE_ND2ND_ONLY = 7
    TRANSPOSE_ND_UB_GM = 8
    TRANSPOSE_GRAD_ND_UB_GM = 9
    TRANSPOSE_ND2ND_B16 = 10
    TRANSPOSE_NCHW2NHWC = 11
    TRANSPOSE_NHWC2NCHW = 12
    TRANSPOSE_ND2ND_021 = 13
    TRANSPOSE_ND2ND_102 = 14
    TRANSPOSE_ND2ND_210 = 15
    TRANSPOSE_ND2NZ_WITH_INTLV = 16


@option(has_constructor=True)
class TransDataTo5HDParams(NamedTuple):
    """The halves of blocks matter for 8-bit elements only. Strides count blocks."""

    dstHighHalf: bool = False
    srcHighHalf: bool = False
    repeatTimes: UInt8 = 1
    dstRepStride: UInt16 = 0
    srcRepStride: UInt16 = 0


@option(has_constructor=True)
class TransposeParamsExt(NamedTuple):
    nSize: UInt16 = 0
    cSize: UInt16 = 0
    hSize: UInt16 = 0
    wSize: UInt16 = 0
    transposeType: TransposeType = TransposeType.TRANSPOSE_ND2ND_B16


def _transpose_blocks(
    size: int, targets: Sequence[Any], sources: Sequence[Any], given: TransDataTo5HDParams
) -> None:
    if not len(targets) == len(sources) == LIST:
        raise KernelError(f"TransDataTo5HD takes two lists of {LIST} blocks")
    if size > 4:
        raise KernelError("TransDataTo5HD takes elements of at most 32 bits")
    m, params = emitter(), checked(given)
    words, pitches = (
        Ints(m.outside("a transpose").transfer.address),
        [BLOCK_BYTES * each for each in params[3:]],
    )
    for side, blocks in enumerate((targets, sources)):
        shift = vec.where(params.repeatTimes == 1, pitches[side], 0) + integer(params[side]) * (
            16 * (size == 1)
        )
        for place, block in enumerate(blocks):
            word = block.word if isinstance(block, Pointer) else whole(block, I64) + MARGIN
            words[LIST * side + place] = word + shift
    reordering.transpose_blocks(m.core, size, params.repeatTimes, pitches[0], pitches[1], m.site)


@call(cpp="<T>(dstList, srcList, nchwconvParams)")
@routine
def TransDataTo5HD(dstList: Tensors, srcList: Tensors, nchwconvParams: TransDataTo5HDParams) -> None:
    """Transpose the 16 source blocks, as the rows of a matrix, into the 16 destination blocks.

    Repeat r adds r strides to each address, but a single repeat adds one stride.
    """
    require_one_type("TransDataTo5HD", *dstList, *srcList)
    _transpose_blocks(dstList[0].itemsize if dstList else 0, dstList, srcList, nchwconvParams)


@TransDataTo5HD.overload(
    dtypes=UP_TO_32_BITS, cpp="<T>(uint64_t dstList[], uint64_t srcList[], nchwconvParams)"
)
@routine
def _by_addresses(
    dtype: Type, dstList: Addresses, srcList: Addresses, nchwconvParams: TransDataTo5HDParams
) -> None:
    """The same, from addresses."""
    _transpose_blocks(dtype.itemsize, dstList, srcList, nchwconvParams)


@TransDataTo5HD.overload(
    dtypes=UP_TO_32_BITS,
    cpp="<T>(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src, nchwconvParams)",
)
@routine
def _by_stored_addresses(dtype: Type, dst: Local, src: Local, nchwconvParams: TransDataTo5HDParams) -> None:
    """The same, from addresses in the UB."""
    targets, sources = ([x.ReinterpretCast(I64).GetValue(place) for place in range(LIST)] for x in (dst, src))
    _transpose_blocks(dtype.itemsize, targets, sources, nchwconvParams)


@call()
@routine
def Transpose(dst: Local, src: Local) -> None:
    """Transpose 16 x 16 elements of 16 bits. The two tensors may be the same."""
    if dst.itemsize != 2 or src.itemsize != 2:
        raise KernelError("this form of Transpose takes 16-bit elements")
    targets, sources = ([each + LIST * row for row in range(LIST)] for each in (dst, src))
    _transpose_blocks(2, targets, sources, TransDataTo5HDParams())


@Transpose.overload(
    dtypes=UP_TO_32_BITS, cpp="<T>(dst, src, const LocalTensor<uint8_t>& sharedTmpBuffer, transposeParams)"
)
@routine
def _transpose_planes(
    dst: Local, src: Local, sharedTmpBuffer: Local, transposeParams: TransposeParamsExt
) -> None:
    """From NCHW to NHWC, or back. With TRANSPOSE_ND2ND_B16 it is the first form."""
    m, (planes, channels, height, width, kind) = emitter(), checked(transposeParams)
    if kind is TransposeType.TRANSPOSE_ND2ND_B16:
        return Transpose(dst, src)
    if kind not in (TransposeType.TRANSPOSE_NCHW2NHWC, TransposeType.TRANSPOSE_NHWC2NCHW):
        raise KernelError(f"this form of Transpose has no {kind.name}")
    area = height * width
    rows, columns = (channels, area) if kind is TransposeType.TRANSPOSE_NCHW2NHWC else (area, channels)
    reordering.transpose(
        m.outside("Transpose"), dst.word, src.word, planes, rows, columns, dst.itemsize, m.site
    )
