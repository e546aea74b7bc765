"""Compare and Select. Their masks have a bit for each element, low bits first."""

from collections.abc import Sequence
from typing import Any

from vreg import Reg
from vreg.ascendc.table import call
from vreg.ascendc.vector.forms import (
    BinaryConfig,
    BinaryRepeatParams,
    MaskOperand,
    UnaryRepeatParams,
    either_mask,
    require_one_type,
    routine,
    strides,
)
from vreg.ascendc.vector.lanewise import Bits, as_rows, each_repeat, with_scalar
from vreg.ascendc.vector.operands import (
    First,
    Repeats,
    Rows,
    Walk,
    broadcast,
    by_mask,
    in_register,
    load_operand,
    load_row,
    mask_of,
    register_shape,
    require_apart,
    trip_mask,
    wait_for_vector_pipe,
    walk,
)
from vreg.checks.bits import prefix
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import I8, I64, U8, DType, carrier, name, unsigned
from vreg.dtypes import lanes as lanes_of
from vreg.emit import access
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int32, Local, Scalar, UInt8
from vreg.emit.pointer import Pointer
from vreg.enums import CMPMODE, SELMODE, HighLowPart, MaskDist
from vreg.faults import KernelError
from vreg.jit.vector_function import vf
from vreg.native.context import direct
from vreg.numerics.elements import scalar_of
from vreg.state.addresses import MARGIN

_BITS, _CHOICES = "const LocalTensor<U>& dst", "const LocalTensor<U>& selMask"
_REPEATS = "MASK, repeatTime, repeatParams"
_ANY_COMPARES = (
    "<T = void, U = void, bool isSetMask = true, config, D, S, V>(const D& dst, const S& src, const V& scalar"
)
_COMPARES = f"({_BITS}, const LocalTensor<T>& src, T scalar"
_ANY_SELECT = f"<T = void, U = void, config, D, S, V>(const D& dst, {_CHOICES}, const S& src0, const V& src1"
_SELECTS = [
    f"(dst, {_CHOICES}, const LocalTensor<T>& src0, {each} src1" for each in ("const LocalTensor<T>&", "T")
]


@direct
def _bit_tensor(dst: Pointer, lanes: int) -> Pointer:
    """`dst` as the pointer that stores a bit for each of `lanes`."""
    if dst.dtype not in (U8, I8):
        raise KernelError(f"a comparison's bits go to a uint8 or int8 tensor, not {name(dst.dtype)}")
    return dst.ReinterpretCast(unsigned(REGISTER_BYTES // lanes))


@vf
def _compare(dst: Pointer, like: Pointer, src0: Any, src1: Any, count: int, *, mode: CMPMODE) -> None:
    (trait, lanes), result, stream = register_shape(like), Reg.MaskReg(), Reg.UnalignReg()
    bits = _bit_tensor(dst, lanes)
    for start in range(0, count, lanes):
        mask, _ = Reg.UpdateMask(like.dtype, count - start, trait)
        Reg.Compare(
            result,
            load_operand(src0, like, start, mask),
            load_operand(src1, like, start, mask),
            mask,
            mode=mode,
        )
        if lanes == REGISTER_BYTES:
            Reg.StoreAlign(bits + (start >> 3), result)
        else:
            bits = Reg.StoreUnAlign(bits, result, stream)
    if lanes != REGISTER_BYTES:
        Reg.StoreUnAlignPost(bits, stream, 0)


def _tensor_among(sources: Sequence[Any]) -> Pointer:
    return next(each for each in sources if isinstance(each, Pointer))


def _compare_all(dst: Pointer, sources: Sequence[Any], cmpMode: CMPMODE, count: Any) -> None:
    like = _tensor_among(sources)
    lanes = register_shape(like)[1]
    require_apart(walk(dst, lanes, count, 1), *(walk(each, lanes, count) for each in sources))
    _compare(dst, like, *sources, count, mode=cmpMode)


@direct
def _compared(sources: tuple[Any, ...], repeats: Repeats, trip: Any, dtype: DType, mode: CMPMODE) -> Any:
    mask, result = trip_mask(repeats, trip, dtype.itemsize), Reg.MaskReg()

    def loaded(source: Any) -> Any:
        if isinstance(source, Rows):
            return load_row(source, trip, mask, dtype.itemsize)
        return broadcast(source.tensor) if isinstance(source, First) else in_register(source, dtype)

    Reg.Compare(result, loaded(sources[0]), loaded(sources[1]), mask, mode=mode)
    return result


@vf
def _compare_rows(dst: Pointer, sources: Any, repeats: Repeats, *, dtype: DType, mode: CMPMODE) -> None:
    bits, stream = _bit_tensor(dst, lanes_of(dtype)), Reg.UnalignReg()
    for trip in range(repeats.times):
        bits = Reg.StoreUnAlign(bits, _compared(sources, repeats, trip, dtype, mode), stream)
    Reg.StoreUnAlignPost(bits, stream, 0)


def _compare_repeats(
    dst: Pointer, sources: Sequence[Any], mode: CMPMODE, mask: Any, times: Any, params: Any, is_given: bool
) -> None:
    dtype = _tensor_among(sources).dtype
    repeats = by_mask(mask, times, lanes_of(dtype), is_given)
    _compare_rows(dst, tuple(as_rows(dst, sources, params)[1]), repeats, dtype=dtype, mode=mode)


@call(cpp=f"<T, U>({_BITS}, src0, src1, cmpMode, uint32_t count)")
@routine
def Compare(dst: Local, src0: Local, src1: Local, cmpMode: CMPMODE, count: Int32) -> None:
    """A bit for each comparison. It writes whole registers of bits, with zeros after the first `count`."""
    _compare_all(dst, (src0, src1), cmpMode, count)


@Compare.overload(
    cpp=either_mask(f"<T, U, isSetMask>({_BITS}, src0, src1, cmpMode, {_REPEATS})", bits="const uint64_t")
)
@routine
def _compare_by_repeats(
    dst: Local,
    src0: Local,
    src1: Local,
    cmpMode: CMPMODE,
    mask: MaskOperand,
    repeatTime: UInt8,
    repeatParams: BinaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    """The same, by a mask and repeats. The bits have no gaps, and those of inactive lanes are 0."""
    _compare_repeats(dst, (src0, src1), cmpMode, mask, repeatTime, repeatParams, isSetMask)


@direct
def _keep_mask(result: Any, width: int) -> None:
    mask = result.read()
    access.use(mask.lane_shadow(width), must_be_defined=True)
    emitter().core.compare_mask.store(0, mask.packed(width, 1).bits().view(I64)[:2])


@vf
def _compare_once(sources: Any, repeats: Repeats, *, dtype: DType, mode: CMPMODE) -> None:
    _keep_mask(_compared(sources, repeats, 0, dtype, mode), dtype.itemsize)


@Compare.overload(
    cpp=either_mask("<T, isSetMask>(src0, src1, cmpMode, MASK, repeatParams)", bits="const uint64_t")
)
@routine
def _compare_to_register(
    src0: Local,
    src1: Local,
    cmpMode: CMPMODE,
    mask: MaskOperand,
    repeatParams: BinaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    """Compare one repeat, and keep the bits in the compare-mask register."""
    repeats, sources = (
        by_mask(mask, 1, lanes_of(src0.dtype), isSetMask),
        as_rows(src0, (src0, src1), repeatParams)[1],
    )
    _compare_once(tuple(sources), repeats, dtype=src0.dtype, mode=cmpMode)
    wait_for_vector_pipe()


@call(
    aliases=["CompareScalar"],
    cpp=tuple(f"{each}, cmpMode, uint32_t count)" for each in (f"<T, U>{_COMPARES}", _ANY_COMPARES)),
)
@routine
def Compares(
    dst: Local,
    src: Local | Scalar,
    scalar: Local | Scalar,
    cmpMode: CMPMODE,
    count: Int32,
    *,
    config: BinaryConfig | None = None,
) -> None:
    """Compare, where either source is a scalar."""
    _compare_all(dst, with_scalar((src, scalar), config), cmpMode, count)


@Compares.overload(
    aliases=["CompareScalar"],
    cpp=either_mask(
        *(f"{each}, cmpMode, {_REPEATS})" for each in (f"<T, U, isSetMask>{_COMPARES}", _ANY_COMPARES)),
        bits="const uint64_t",
    ),
)
@routine
def _compares_by_repeats(
    dst: Local,
    src: Local | Scalar,
    scalar: Local | Scalar,
    cmpMode: CMPMODE,
    mask: MaskOperand,
    repeatTime: UInt8,
    repeatParams: UnaryRepeatParams,
    *,
    isSetMask: bool = True,
    config: BinaryConfig | None = None,
) -> None:
    """The same, by a mask and repeats."""
    _compare_repeats(
        dst, with_scalar((src, scalar), config), cmpMode, mask, repeatTime, repeatParams, isSetMask
    )


@vf
def _store_words(dst: Pointer, low: int, high: int) -> None:
    values = Reg.RegTensor(I64)
    Reg.Select(values, in_register(low, I64), in_register(high, I64), Reg.UpdateMask(I64, 1)[0])
    Reg.StoreAlign(dst, values, Reg.UpdateMask(I64, 2)[0])


@call()
@routine
def GetCmpMask(dst: Local) -> None:
    """Store the 16 bytes of the compare-mask register."""
    held = emitter().core.compare_mask
    _store_words(dst.ReinterpretCast(I64), held[0], held[1])


@direct
def _keep_words(values: Any) -> None:
    value = values.read()
    access.use(value.shadow.only(lambda: prefix(2)), must_be_defined=True)  # the least that a Select takes
    emitter().core.compare_mask.store(0, value.data(I64)[:2])


@vf
def _load_words(src: Pointer) -> None:
    _keep_words(load_row(Rows(src, None, 0), 0, Reg.UpdateMask(I64, 2)[0], 8))


@call()
@routine
def SetCmpMask(src: Local) -> None:
    """Load 16 bytes into the compare-mask register."""
    _load_words(src.ReinterpretCast(I64))
    wait_for_vector_pipe()


@direct
def _choices(bits: Pointer, lanes: int, repeats: bool) -> tuple[Any, ...]:
    """The masks that one load from `bits` gives: two if there are 64 lanes, since it reads 128 bits."""
    loaded = Reg.MaskReg()
    Reg.LoadAlign(loaded, bits, dist=MaskDist.DIST_NORM if lanes == REGISTER_BYTES else MaskDist.DIST_US)
    if lanes > 64:
        return (loaded,)
    low, high = Reg.MaskReg(), Reg.MaskReg()
    Reg.UnPack(low, loaded, part=HighLowPart.LOWEST)
    if repeats:
        return low, low
    Reg.UnPack(high, loaded, part=HighLowPart.HIGHEST)
    return low, high


@vf
def _select(dst: Pointer, bits: Pointer, src0: Any, src1: Any, count: int, *, repeats: bool) -> None:
    trait, lanes = register_shape(dst)
    result = Reg.RegTensor(dst.dtype, trait)
    for first in range(0, count, max(lanes, 128)):
        for part, choice in enumerate(_choices(bits if repeats else bits + (first >> 3), lanes, repeats)):
            start = first + part * lanes
            if start < count:
                mask, _ = Reg.UpdateMask(dst.dtype, count - start, trait)
                Reg.Select(
                    result, load_operand(src0, dst, start, mask), load_operand(src1, dst, start, mask), choice
                )
                Reg.StoreAlign(dst + start, result, mask)


def _select_sources(dst: Pointer, src0: Any, src1: Any, mode: SELMODE, config: Any) -> list[Any]:
    require_one_type("Select", dst, src0, src1)
    return with_scalar((src0, src1), config) if mode is SELMODE.VSEL_TENSOR_SCALAR_MODE else [src0, src1]


@call(
    cpp=tuple(
        f"{each}, selMode, uint32_t count)" for each in (*(f"<T, U>{x}" for x in _SELECTS), _ANY_SELECT)
    )
)
@routine
def Select(
    dst: Local,
    selMask: Local,
    src0: Local | Scalar,
    src1: Local | Scalar,
    selMode: SELMODE,
    count: Int32,
    *,
    config: BinaryConfig | None = None,
) -> None:
    """dst = src0 where the bit is set, else src1. Either may be a scalar.

    With VSEL_CMPMASK_SPR the first register's bits serve for every register.
    """
    repeats, lanes = selMode is SELMODE.VSEL_CMPMASK_SPR, register_shape(dst)[1]
    sources = _select_sources(dst, src0, src1, selMode, config)
    require_apart(walk(dst, lanes, count), *(walk(each, lanes, count) for each in sources))
    per_load = max(lanes, 128)
    bits = Walk(selMask, 0, lanes // 8) if repeats else walk(selMask, per_load, count, 1)
    require_apart(walk(dst, per_load, count), bits)
    _select(dst, selMask.ReinterpretCast(U8), *sources, count, repeats=repeats)


def _choose(result: Any, choice: Any, src0: Any, src1: Any, mask: Any) -> None:
    if isinstance(choice, tuple):
        choice = mask_of(choice, result.itemsize, REGISTER_BYTES)
    Reg.Select(result, in_register(src0, result.dtype), in_register(src1, result.dtype), choice)


def _select_repeats(
    dst: Pointer, choices: Any, sources: Sequence[Any], mask: Any, times: Any, params: Any, is_given: bool
) -> None:
    """Each source has the strides of its own place, whether or not the other is a scalar."""
    target, *pairs = strides(params)
    rows = [Rows(x, *pair) if isinstance(x, Pointer) else x for x, pair in zip(sources, pairs, strict=True)]
    repeats = by_mask(mask, times, lanes_of(dst.dtype), is_given)
    each_repeat(Rows(dst, *target), [choices, *rows], repeats, _choose)


def _bits(selMask: Pointer, dst: Pointer, moves: bool = True) -> Bits:
    return Bits(selMask.ReinterpretCast(U8), lanes_of(dst.dtype) // 8 * moves)


@Select.overload(
    cpp=either_mask(
        *(
            f"{each}, selMode, {_REPEATS})"
            for each in (*(f"<T, U, isSetMask>{x}" for x in _SELECTS), _ANY_SELECT)
        )
    )
)
@routine
def _select_by_repeats(
    dst: Local,
    selMask: Local,
    src0: Local | Scalar,
    src1: Local | Scalar,
    selMode: SELMODE,
    mask: MaskOperand,
    repeatTime: UInt8,
    repeatParams: BinaryRepeatParams,
    *,
    isSetMask: bool = True,
    config: BinaryConfig | None = None,
) -> None:
    """The same, by a mask and repeats."""
    choices = _bits(selMask, dst, selMode is not SELMODE.VSEL_CMPMASK_SPR)
    sources = _select_sources(dst, src0, src1, selMode, config)
    _select_repeats(dst, choices, sources, mask, repeatTime, repeatParams, isSetMask)


@Select.overload(cpp="<T, SELMODE selMode>(dst, src0, src1, repeatTime, repeatParams)")
@routine
def _select_by_register(
    dst: Local,
    src0: Local,
    src1: Local,
    repeatTime: UInt8,
    repeatParams: BinaryRepeatParams,
    *,
    selMode: SELMODE,
) -> None:
    """Under the vector mask. The compare-mask register has the bits, or in mode 2 their address."""
    held = emitter().core.compare_mask
    if selMode is SELMODE.VSEL_TENSOR_SCALAR_MODE:
        raise KernelError("with two source tensors, selMode is VSEL_CMPMASK_SPR or VSEL_TENSOR_TENSOR_MODE")
    is_address = selMode is SELMODE.VSEL_TENSOR_TENSOR_MODE
    choices = _bits(Pointer(held[0] + MARGIN, U8), dst) if is_address else (held[0], held[1])
    _select_repeats(dst, choices, (src0, src1), 0, repeatTime, repeatParams, False)


@Select.overload(cpp=f"<T, U>(dst, {_CHOICES}, src0, repeatTime, repeatParams)")
@routine
def _select_from_register(
    dst: Local, selMask: Local, src0: Local, repeatTime: UInt8, repeatParams: BinaryRepeatParams
) -> None:
    """Under the vector mask. The compare-mask register has the scalar."""
    low: Any = emitter().core.compare_mask[0]
    bits = low.astype(unsigned(dst.itemsize)).view(carrier(dst.dtype))
    sources = src0, scalar_of(bits, dst.dtype)
    _select_repeats(dst, _bits(selMask, dst), sources, 0, repeatTime, repeatParams, False)
