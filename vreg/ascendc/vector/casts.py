"""Conversions, alone and after some arithmetic."""

from typing import Any

from vreg import Reg
from vreg.ascendc.operands import expect
from vreg.ascendc.table import call
from vreg.ascendc.vector.arithmetic import then_relu
from vreg.ascendc.vector.forms import (
    BinaryConfig,
    MaskOperand,
    UnaryRepeatParams,
    either_mask,
    require_one_type,
    routine,
)
from vreg.ascendc.vector.lanewise import (
    MIXED,
    Step,
    as_rows,
    each_element,
    each_repeat,
    lane_width,
    lanewise,
    with_scalar,
)
from vreg.ascendc.vector.operands import PACKING, Walk, by_mask, require_apart, walk
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import C32, C64, F16, F32, I8, I16, I32, I64, U16, DType, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int32, Local, Scalar, UInt8
from vreg.emit.pointer import Pointer
from vreg.emit.table import names
from vreg.enums import CastTrait, MaskMergeMode, RegLayout, RoundMode, SatMode, StoreDist
from vreg.faults import KernelError, NotModelled
from vreg.isa.compute.cast import rounding_for
from vreg.isa.memory.aligned import load_active
from vreg.jit.vector_function import vf
from vreg.native.context import direct
from vreg.numerics.complexes import PARTS
from vreg.numerics.conversions import NIBBLES
from vreg.numerics.elements import element_bits
from vreg.numerics.formats import widen

_COMPLEX_PAIRS = ((C64, C64), (C64, C32), (C32, C64))
_SOURCE = "dst, const LocalTensor<U>& src"


def _trait(source: DType, target: DType, mode: Any = RoundMode.CAST_RINT) -> CastTrait:
    expect(mode, RoundMode, "the rounding mode")
    if not source == target == F32:
        mode = rounding_for("Cast", source, target, mode)
    return CastTrait(RegLayout.ZERO, SatMode.SAT, MaskMergeMode.ZEROING, mode)


def _convert(result: Any, values: Any, mask: Any, mode: CastTrait) -> None:
    if values.dtype == result.dtype:
        Reg.Truncate(result, values, mask, roundMode=mode.roundMode)
    else:
        Reg.Cast(result, values, mask, trait=mode)


def _rounded(values: Any, dtype: DType, mask: Any) -> Any:
    result = Reg.RegTensor(dtype)
    Reg.Cast(result, values, mask, trait=_trait(values.dtype, dtype))
    return result


@direct
def _lane_bytes(*types: DType) -> int:
    """A lane holds one value, or two if they have four bits."""
    return 4 if any(dtype in NIBBLES for dtype in types) else max(dtype.itemsize for dtype in types)


@direct
def _step(dst: Pointer, src: Pointer, lane: Any, mask: Any, trait: CastTrait) -> None:
    width = _lane_bytes(dst.dtype, src.dtype)
    values, result = Reg.RegTensor(src.dtype), Reg.RegTensor(dst.dtype)
    if dst.dtype in NIBBLES:
        load_active(values.view(I32), src.ReinterpretCast(I32) + lane, mask)
    else:
        load_active(values, src + lane, mask, width)
    _convert(result, values, mask, trait)
    if src.dtype in NIBBLES:
        dst, result = dst.ReinterpretCast(I32), result.view(I32)
    Reg.StoreAlign(dst + lane, result, mask, dist=PACKING.get((width, dst.itemsize), StoreDist.DIST_NORM))


@vf
def _cast(dst: Pointer, src: Pointer, lanes: int, *, trait: CastTrait, lane_type: DType) -> None:
    for lane in range(0, lanes, REGISTER_BYTES // lane_type.itemsize):
        mask, _ = Reg.UpdateMask(lane_type, lanes - lane)
        _step(dst, src, lane, mask, trait)


@direct
def _plan(dst: Pointer, src: Pointer, count: Any) -> tuple[Pointer, Pointer, Any, DType]:
    """The tensors as real numbers, and how many lanes of which type they fill."""
    if (src.dtype, dst.dtype) in _COMPLEX_PAIRS:
        dst, src = dst.ReinterpretCast(PARTS[dst.dtype]), src.ReinterpretCast(PARTS[src.dtype])
        count = 2 * count
    if src.dtype in NIBBLES or dst.dtype in NIBBLES:
        count = count + 1 >> 1
    return dst, src, count, unsigned(_lane_bytes(dst.dtype, src.dtype))


@direct
def _walk(tensor: Pointer, other: Pointer, per_trip: int, lanes: Any) -> Walk:
    """Beside a 4-bit type, a lane holds two values."""
    return walk(tensor, per_trip, lanes, 32 if other.dtype in NIBBLES else 0)


def _deq_scale() -> Any:
    bits: Any = emitter().core.deq_scale
    return widen(bits.astype(U16), F16)


def _dequantise(result: Any, values: Any, scale: Any, mask: Any, relu: bool = False) -> None:
    if (values.dtype, result.dtype) != (I32, F16):
        raise KernelError(f"this call scales int32 to float16, not {names([values.dtype, result.dtype])}")
    real = _rounded(values, F32, mask)
    for factor in (2.0**-17, scale, 2.0**17):
        Reg.Muls(real, real, factor, mask)
    if relu:
        Reg.Maxs(real, real, 0, mask)
    Reg.Cast(result, real, mask, trait=_trait(F32, F16))


@call(cpp="(half scale)")
def SetDeqScale(scale: Scalar) -> None:
    """Set the float16 factor of every later conversion from int32 to float16. InitSocState makes it 1."""
    emitter().outside("SetDeqScale").set_field("deq_scale", element_bits(scale, F16).view(U16).astype(I64))


@call(cpp=f"<T, U>({_SOURCE}, const RoundMode& roundMode, uint32_t count)")
@routine
def Cast(dst: Local, src: Local, roundMode: RoundMode, count: Int32) -> None:
    """dst = src converted, without gaps. It saturates as CTRL says, and also while CTRL[60] is clear.

    Float to float rounds to whole numbers. From int32 to float16 it multiplies by the scale of SetDeqScale.
    With a 4-bit type, `count` counts values, rounded up to even.
    """
    if (src.dtype, dst.dtype) == (I32, F16):
        return each_element(dst, (src, _deq_scale()), count, _dequantise)
    target, source, lanes, lane_type = _plan(dst, src, count)
    per_trip = REGISTER_BYTES // lane_type.itemsize
    require_apart(_walk(target, source, per_trip, lanes), _walk(source, target, per_trip, lanes))
    _cast(target, source, lanes, trait=_trait(source.dtype, target.dtype, roundMode), lane_type=lane_type)


@Cast.overload(
    cpp=either_mask(
        f"<T, U, isSetMask>({_SOURCE}, const RoundMode& roundMode, MASK, repeatTime, repeatParams)",
        bits="const uint64_t",
    )
)
@routine
def _cast_by_repeats(
    dst: Local,
    src: Local,
    roundMode: RoundMode,
    mask: MaskOperand,
    repeatTime: UInt8,
    repeatParams: UnaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    """The same, by a mask and repeats. A repeat has 256 bytes of the wider type."""
    target, sources = as_rows(dst, [src], repeatParams)
    repeats = by_mask(mask, repeatTime, REGISTER_BYTES // lane_width(dst, src), isSetMask)
    if (src.dtype, dst.dtype) == (I32, F16):
        return each_repeat(target, [*sources, _deq_scale()], repeats, _dequantise)
    each_repeat(target, sources, repeats, _convert, _trait(src.dtype, dst.dtype, roundMode))


def _require_words(src: Pointer) -> None:
    if src.dtype == I16:
        raise NotModelled("vreg lacks CastDequant from int16")


@call(
    aliases=["CastDeq"], cpp=f"<T, U, bool isVecDeq = true, bool halfBlock = true>({_SOURCE}, uint32_t count)"
)
@routine
def CastDequant(dst: Local, src: Local, count: Int32) -> None:
    """Cast from int32 to float16."""
    _require_words(src)
    each_element(dst, (src, _deq_scale()), count, _dequantise)


@CastDequant.overload(
    aliases=["CastDeq"],
    cpp=either_mask(
        f"<T, U, isSetMask, bool isVecDeq = true, bool halfBlock = true>"
        f"({_SOURCE}, MASK, repeatTime, repeatParams)",
        count="int32_t",
        bits="const uint64_t",
    ),
)
@routine
def _dequantise_by_repeats(
    dst: Local,
    src: Local,
    mask: MaskOperand,
    repeatTime: UInt8,
    repeatParams: UnaryRepeatParams,
    *,
    isSetMask: bool = True,
) -> None:
    """The same, by a mask and repeats."""
    _require_words(src)
    target, sources = as_rows(dst, [src], repeatParams)
    each_repeat(target, [*sources, _deq_scale()], by_mask(mask, repeatTime, 64, isSetMask), _dequantise)


@call(cpp="<T, RoundMode roundMode>(dst, src, uint32_t count)")
@routine
def Truncate(dst: Local, src: Local, count: Int32, *, roundMode: RoundMode) -> None:
    """dst = src rounded to a whole number."""
    require_one_type("Truncate", dst, src)
    each_element(dst, (src,), count, _convert, _trait(F32, F32, roundMode))


def _then_cast(first: Any) -> Step:
    def step(result: Any, src0: Any, src1: Any, mask: Any) -> None:
        wide = Reg.RegTensor(src0.dtype)
        first(wide, src0, src1, mask)
        wide = _rounded(wide, F16, mask) if (wide.dtype, result.dtype) == (I16, I8) else wide
        Reg.Cast(result, wide, mask, trait=_trait(wide.dtype, result.dtype))

    return step


def _add_deq_relu(result: Any, src0: Any, src1: Any, scale: Any, mask: Any) -> None:
    total = Reg.RegTensor(src0.dtype)
    Reg.Add(total, src0, src1, mask)
    _dequantise(result, total, scale, mask, relu=True)


for _name, _doc, _first in (
    ("AddReluCast", "max(src0 + src1, 0)", then_relu(Reg.Add)),
    ("SubReluCast", "max(src0 - src1, 0)", then_relu(Reg.Sub)),
    ("MulCast", "src0 * src1", Reg.Mul),
):
    lanewise(_name, f"dst = {_doc}, in a narrower type.", _then_cast(_first), MIXED, count_type="uint32_t")

lanewise(
    "AddDeqRelu",
    "The float16 max((src0 + src1) * scale, 0) of int32 sources, with the scale of SetDeqScale.",
    _add_deq_relu,
    MIXED._replace(
        spellings=(
            *MIXED.spellings,
            "<bool isSetMask = true>(const LocalTensor<half>& dst, const LocalTensor<int32_t>& src0, "
            "const LocalTensor<int32_t>& src1",
        )
    ),
    state=_deq_scale,
)


def _muls_cast(result: Any, src0: Any, src1: Any, mask: Any) -> None:
    if isinstance(src0, Reg.RegTensor) and isinstance(src1, Reg.RegTensor):
        product = Reg.RegTensor(F32)
        Reg.Mul(product, src0, src1, mask)
        return Reg.Cast(result, product, mask, trait=_trait(F32, result.dtype, RoundMode.CAST_ROUND))
    values, factor = (src0, src1) if isinstance(src0, Reg.RegTensor) else (src1, src0)
    Reg.MulsCast(result, values, factor, mask)


@call(
    aliases=["FusedMulsCast"],
    cpp="<T = void, U = void, config, D, S, V>(const D& dst, const S& src0, const V& src1, uint32_t count)",
)
@routine
def MulsCast(
    dst: Local,
    src0: Local | Scalar,
    src1: Local | Scalar,
    count: Int32,
    *,
    config: BinaryConfig | None = None,
) -> None:
    """The float src0 * src1 as a float16, ties away from zero. Either source is a scalar."""
    each_element(dst, with_scalar((src0, src1), config), count, _muls_cast)
