"""Copies, and their parameters. A stride counts only what is skipped between two bursts."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

from vreg import dtypes
from vreg.ascendc.operands import expect, lacks, whole
from vreg.ascendc.table import HIDDEN, call, option
from vreg.dtypes import I64, U8, U16, U32, U64, unsigned
from vreg.emit.emitter import Emitter, emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Global, Local, Scalar, Type, UInt32, UInt64
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.emit.table import names
from vreg.enums import DataCopyMVType, PaddingMode
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer, truth
from vreg.native.values import is_constant, number
from vreg.numerics.elements import repeated
from vreg.runtime.transfers import copies, single
from vreg.state import trace
from vreg.state.codes import Quantity


@option(is_declared=True)
class DataCopyParams(NamedTuple):
    """For DataCopy all but the count are in 32-byte blocks. DataCopyPad reads it as DataCopyExtParams."""

    blockCount: Annotated[int, U16] = 1
    blockLen: Annotated[int, U16] = 0
    srcStride: Annotated[int, U16] = 0
    dstStride: Annotated[int, U16] = 0


@option(is_declared=True)
class DataCopyExtParams(NamedTuple):
    """The length and a GM stride are in bytes; a UB stride is in 32-byte blocks."""

    blockCount: Annotated[int, U16] = 1
    blockLen: Annotated[int, U32] = 0
    srcStride: Annotated[int, I64] = 0
    dstStride: Annotated[int, I64] = 0
    rsv: Annotated[int, U32] = 0


@option(template="class T", has_constructor=True)
class DataCopyPadExtParams(NamedTuple):
    """Elements to add on each side of a burst. Without `isPad` they hold SetPadValue's value, if any."""

    isPad: bool = False
    leftPadding: Annotated[int, U8] = 0
    rightPadding: Annotated[int, U8] = 0
    paddingValue: Scalar = 0


@option(has_constructor=True)
class DataCopyPadParams(DataCopyPadExtParams):
    """The same, but `paddingValue` is an integer that holds the element's bits: 0x3F800000 for float 1."""

    paddingValue: Annotated[int, U64]


@option(has_constructor=True)
class LoopModeParams(NamedTuple):
    """Two loops around each copy; loop 1 is the inner. Strides are bytes from one start to the next."""

    loop1Size: Annotated[int, U32] = 0
    loop2Size: Annotated[int, U32] = 0
    loop1SrcStride: Annotated[int, U64] = 0
    loop1DstStride: Annotated[int, U64] = 0
    loop2SrcStride: Annotated[int, U64] = 0
    loop2DstStride: Annotated[int, U64] = 0


INWARD = "const LocalTensor<T>& dst, const GlobalTensor<T>& src"
OUTWARD = "const GlobalTensor<T>& dst, const LocalTensor<T>& src"
WITHIN = "const LocalTensor<T>& dst, const LocalTensor<T>& src"
COPIES = tuple(
    f"<T>({way}, {size} size)"
    for way in (INWARD, OUTWARD, WITHIN)
    for size in ("int64_t", "const DataCopyParams&")
)
PADDED_COPIES = (
    f"<T, mode, U>({INWARD}, const DataCopyExtParams& params, const DataCopyPadExtParams<U>& padding)",
    f"<T, mode>({INWARD}, const DataCopyExtParams& params, const DataCopyPadExtParams<T>& padding)",
    f"<T, mode>({INWARD}, const DataCopyParams& params, const DataCopyPadParams& padding)",
    *(f"<T, mode>({OUTWARD}, const DataCopy{kind}Params& params)" for kind in ("", "Ext")),
)


def route(name: str, dst: Any, src: Any) -> tuple[Space, Space]:
    expect(dst, Pointer, f"{name}'s destination")
    expect(src, Pointer, f"{name}'s source")
    if dst.dtype != src.dtype:
        raise KernelError(f"{name} needs tensors of one type, not {names([dst.dtype, src.dtype])}")
    if dst.space is src.space is Space.GM:
        raise KernelError(f"{name} cannot copy from GM to GM; go through the UB")
    emitter().written_tensors |= dst.tensors
    return src.space, dst.space


def _fields(params: DataCopyParams | DataCopyExtParams) -> list[Any]:
    """The length counts only if there is a burst, and a stride only if there are two."""
    length_type, stride_type = (U32, I64) if isinstance(params, DataCopyExtParams) else (U16, U16)
    rows = narrowed(params.blockCount, U16, Quantity.BURST_COUNT)
    length = narrowed(params.blockLen, length_type, Quantity.BURST_LENGTH, rows > 0)
    gaps = [narrowed(gap, stride_type, Quantity.BURST_STRIDE, rows > 1) for gap in params[2:4]]
    return [rows, length, *gaps]


def _pad_pattern(pad: DataCopyPadExtParams, dtype: dtypes.DType) -> Any:
    value = pad.paddingValue
    if not isinstance(pad, DataCopyPadParams):
        return repeated(value, dtype)
    if number(value).dtype.kind == "f" and not (is_constant(value) and value == 0):
        raise KernelError(
            "DataCopyPadParams pads with raw bits, so it takes an integer. "
            "To pad with a number, use DataCopyPadExtParams."
        )
    return repeated(value, unsigned(dtype.itemsize))


def _copy_in(
    m: Emitter,
    dst: Pointer,
    src: Pointer,
    bursts: Sequence[int],
    sides: Sequence[int],
    pattern: int,
    style: int,
) -> None:
    (rows, length, gm_gap, ub_gap), (left, right) = bursts, sides
    ends, rest = (m.core, dst.word, src.word), (pattern, dst.itemsize, style, m.site)
    general = partial(copies.copy_in, *ends, rows, length, gm_gap, ub_gap, left, right, *rest)
    if not m.is_hot:
        return general()
    is_single = (integer(rows) == 1) & (integer(left) | integer(right) == 0)
    vec.branch(is_single, partial(single.copy_in, *ends, length, *rest), general)


def _copy_out(m: Emitter, dst: Pointer, src: Pointer, bursts: Sequence[int], style: int) -> None:
    rows, length, ub_gap, gm_gap = bursts
    ends, rest = (m.core, dst.word, src.word), (dst.itemsize, style, m.site)
    general = partial(copies.copy_out, *ends, rows, length, ub_gap, gm_gap, *rest)
    if not m.is_hot:
        return general()
    vec.branch(integer(rows) == 1, partial(single.copy_out, *ends, length, *rest), general)


@call(cpp=COPIES)
def DataCopy(dst: Pointer, src: Pointer, size: int | DataCopyParams) -> None:
    """Copy whole 32-byte blocks. A count of elements is rounded DOWN to blocks."""
    m = emitter()
    core, way, style = m.outside("DataCopy"), route("DataCopy", dst, src), copies.IN_BLOCKS
    if isinstance(size, DataCopyParams):
        rows, blocks, src_gap, dst_gap = _fields(size)
        length = 32 * blocks
    elif isinstance(size, tuple):
        raise KernelError("DataCopy takes a count or a DataCopyParams; DataCopyExtParams is for DataCopyPad")
    else:
        rows, length, src_gap, dst_gap = 1, narrowed(size, U32, Quantity.COUNT) * dst.itemsize, 0, 0
        style |= copies.COUNTED
    if way == (Space.GM, Space.UB):
        bursts = rows, length, 32 * src_gap, dst_gap
        _copy_in(m, dst, src, bursts, (0, 0), 0, style)
    elif way == (Space.UB, Space.GM):
        bursts = rows, length, src_gap, 32 * dst_gap
        _copy_out(m, dst, src, bursts, style)
    else:
        copies.copy_within(core, dst.word, src.word, rows, length, src_gap, dst_gap, m.site)


@call(cpp=PADDED_COPIES)
def DataCopyPad(
    dst: Pointer,
    src: Pointer,
    params: DataCopyExtParams | DataCopyParams,
    padding: DataCopyPadExtParams | None = None,
    *,
    mode: PaddingMode = PaddingMode.Normal,
) -> None:
    """Copy bursts of any length between GM and the UB. Only a copy into the UB takes `padding`.

    Each burst starts a new block in the UB, unless the mode is Compact.
    """
    m = emitter()
    m.outside("DataCopyPad")
    way, size = route("DataCopyPad", dst, src), dst.itemsize
    fields = _fields(
        params if isinstance(params, DataCopyParams) else expect(params, DataCopyExtParams, "params")
    )
    style = copies.COMPACT * (expect(mode, PaddingMode, "mode") is PaddingMode.Compact)
    if way == (Space.GM, Space.UB):
        pad = expect(padding, DataCopyPadExtParams, "the fourth argument of a copy into the UB")
        sides = [narrowed(side, U8, Quantity.COUNT) * size for side in (pad.leftPadding, pad.rightPadding)]
        flags: Any = integer(truth(pad.isPad)) * copies.PAD_GIVEN | style
        pattern = _pad_pattern(pad, dst.dtype)
        _copy_in(m, dst, src, fields, sides, pattern, flags)
    elif way == (Space.UB, Space.GM) and padding is None:
        _copy_out(m, dst, src, fields, style)
    else:
        raise KernelError("DataCopyPad copies from GM to the UB with padding, or from the UB to GM without")


@call(cpp="<T, TPosition pos = TPosition::MAX>(T value)")
def SetPadValue(dtype: Type, value: Scalar) -> None:
    """The padding of later copies whose `isPad` is false."""
    core = emitter().outside("SetPadValue")
    core.set_field("pad_pattern", repeated(value, dtypes.element(dtype)))
    core.set_field("pad_is_set", 1)


@call()
def SetLoopModePara(params: LoopModeParams, direction: DataCopyMVType) -> None:
    """Wrap each later copy in one direction in two loops, until ResetLoopModePara."""
    m = emitter()
    sizes = [narrowed(size, U32, Quantity.COUNT) for size in expect(params, LoopModeParams, "params")[:2]]
    fields = [*sizes, *(whole(stride, I64) for stride in params[2:])]
    way = expect(direction, DataCopyMVType, "the direction").value
    copies.set_loop_mode(m.outside("SetLoopModePara"), way, *fields, m.site)  # type: ignore[call-arg]


@call()
def ResetLoopModePara(direction: DataCopyMVType) -> None:
    way = expect(direction, DataCopyMVType, "the direction").value
    emitter().outside("ResetLoopModePara").loop_modes[way].set_field("inner", 0)


@call(aliases=["Fill"])
def InitGlobalMemory(tensor: Global, count: int, value: Scalar) -> None:
    """Fill `count` elements of GM, through scratch that it borrows above the buffers allocated so far.

    It ends with a barrier on MTE3 only, so whatever uses the scratch's bytes next needs a flag.
    """
    m = emitter()
    core, size = m.outside("InitGlobalMemory"), require_space(tensor, Space.GM, "the tensor").itemsize
    m.written_tensors |= tensor.tensors
    pattern: Any = repeated(value, tensor.dtype)
    copies.fill_gm(core, tensor.word, whole(count, I64), pattern, size, False, m.site)


@call(cpp="<T>(GlobalTensor<T> tensor, count, T value = T(0))")
def InitOutput(tensor: Global, count: UInt32, value: Scalar = 0) -> None:
    """As InitGlobalMemory, but with at most 8,160 bytes of scratch, and with no barrier at its end."""
    m = emitter()
    m.written_tensors |= tensor.tensors
    pattern: Any = repeated(value, tensor.dtype)
    copies.fill_gm(m.outside("InitOutput"), tensor.word, count, pattern, tensor.itemsize, True, m.site)


@call(HIDDEN)
def HintL2(word: UInt64, bypasses: UInt32, directions: UInt32) -> None:
    if emitter().traces:
        trace.note_hint(emitter().core, word, bypasses != 0, directions)


@call(HIDDEN)
def CopyFractals() -> None:
    lacks("copies to or from the cube's NZ layout")


@call(HIDDEN)
def CopyAligned(
    dst: Local, src: Global, bursts: int, length: int, gm_gap: int, ub_gap: int,
    left: int, right: int, is_constant: bool, is_compact: bool,
) -> None:  # fmt: skip
    """`asc_copy_gm2ub_align`, with the gaps of DataCopyPad."""
    m, size = emitter(), dst.itemsize
    constant, compact = integer(truth(is_constant)), integer(truth(is_compact))
    style: Any = constant * copies.CONSTANT_PAD | (1 - constant) * copies.OWN_PAD | compact * copies.COMPACT
    fields = bursts, length, gm_gap, ub_gap, left * size, right * size
    copies.copy_in(m.outside("asc_copy_gm2ub_align"), dst.word, src.word, *fields, 0, size, style, m.site)
