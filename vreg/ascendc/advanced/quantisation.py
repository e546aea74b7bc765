"""Quantisation and its inverses. Each computes in the same type as the vendor's, with no scratch."""

from collections.abc import Collection
from enum import Enum
from typing import Any

from vreg.ascendc.advanced import scaling as options
from vreg.ascendc.advanced.families import REUSE, Scratch, Variant, enter, high_level, tensors
from vreg.ascendc.advanced.scaling import FOUR_BITS, Layout, Number, Sharing, scale_rows
from vreg.ascendc.advanced.tiles import length, long, product, require, require_type, rounded_up
from vreg.ascendc.operands import lacks
from vreg.ascendc.table import HIDDEN, call
from vreg.chip import BLOCK_BYTES
from vreg.dtypes import BF16, E4M3, E5M2, E8M0, F16, F32, FLOATS, HIF8, I8, I32, U64, DType
from vreg.emit.emitter import emitter
from vreg.emit.operands import Local, Scalar, UInt32
from vreg.emit.pointer import Pointer
from vreg.enums import RoundMode
from vreg.faults import KernelError
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, maximum, where
from vreg.numerics.elements import element_bits
from vreg.numerics.reals import Real
from vreg.numerics.rounding import RINT, ROUND

FP8 = (E4M3, E5M2)
BYTES = (I8, HIF8, *FP8)
HALVES = (F16, BF16)
Factor = Local | Scalar
_BOTH = f"{tensors('DstT', 'dst')}, {tensors('SrcT', 'src')}"
_FACTORS = "const ScaleT& scale, const OffsetT& offset"
_SCALES = tensors("ScaleT", "scale", "offset")


def _factors(
    scale: Any, offset: Any, has_offset: bool, allowed: Collection[DType], scalar_type: DType
) -> list[Pointer | Number]:
    """The scale and any offset. A scalar takes the type of the scale's tensor, or else `scalar_type`."""
    given = [scale, offset] if has_offset else [scale]
    dtype = scale.dtype if isinstance(scale, Pointer) else scalar_type
    require_type("the scale", allowed, *(each for each in given[:1] if isinstance(each, Pointer)))
    require_type("the offset", [dtype], *(each for each in given[1:] if isinstance(each, Pointer)))
    return [each if isinstance(each, Pointer) else Number(element_bits(each, dtype), dtype) for each in given]


def _quantise(
    dst: Pointer,
    src: Pointer,
    factors: list[Pointer | Number],
    layout: Layout,
    within: DType,
    mode: RoundMode = RINT,
) -> None:
    """dst = src * scale + offset, with each step rounded to `within`. 4-bit floats take no offset."""
    require_type("src", FLOATS, src)
    real = Real(within, emitter().core.ctrl)

    def formula(*operands: Number) -> Number:
        x, scale, *offset = (each.to(within).bits for each in operands)
        scaled = real.multiply(x, scale)
        return Number(real.add(scaled, offset[0]) if offset else scaled, within).to(dst.dtype, mode)

    scale_rows(dst, src, factors[:1] if dst.dtype in FOUR_BITS else factors, layout, formula)


def _restore(
    dst: Pointer,
    src: Pointer,
    factors: list[Pointer | Number],
    layout: Layout,
    within: DType,
    src_align: int = 32,
) -> None:
    """dst = (src + offset) * scale, with each step rounded to `within`."""
    real = Real(within, emitter().core.ctrl)

    def formula(source: Number, *operands: Number) -> Number:
        x, (scale, *offset) = source.to(within, ROUND).bits, (each.to(within).bits for each in operands)
        return Number(real.multiply(real.add(x, offset[0]) if offset else x, scale), within).to(dst.dtype)

    scale_rows(dst, src, factors, layout, formula, src_align)


def _layout(
    config: options.QuantizeConfig | options.DequantizeConfig, params: options.QuantizeParams
) -> Layout:
    return Layout(Sharing.of(config.policy, config.kDim), *map(length, params))  # type: ignore[arg-type]


def _in_rows(sharing: Sharing, count: IRValue, columns: IRValue, group: IRValue | int = 0) -> Layout:
    rows = count.quotient(maximum(columns, 1))
    require((columns > 0) & (rows * columns == count), "{} elements are not whole rows of {}", count, columns)
    return Layout(sharing, rows, columns, group)


def _by_policy(
    policy: Enum, kDim: int, para: options.AscendQuantParam, is_transposed: bool = False
) -> Layout:
    if policy.name not in ("PER_TOKEN", "PER_GROUP"):
        raise KernelError(f"this form takes the policy PER_TOKEN or PER_GROUP, not {policy.name}")
    _, columns, count, group = map(length, para)
    return _in_rows(Sharing.of(policy, kDim, is_transposed), count, columns, group)


@high_level(
    f"<config, DstT, SrcT, ScaleT, OffsetT>({_BOTH}, sharedTmpBuffer, {_FACTORS}, params)",
    dtypes=(*BYTES, *FOUR_BITS),
)
def Quantize(
    dst: Local, src: Local, sharedTmpBuffer: Local, scale: Factor, offset: Factor,
    params: options.QuantizeParams, *, config: options.QuantizeConfig,
) -> None:  # fmt: skip
    """dst = src * scale + offset, in float32."""
    factors = _factors(scale, offset, config.hasOffset, dict.fromkeys([src.dtype, F32]), F32)
    _quantise(dst, src, factors, _layout(config, params), F32, config.roundMode)


def _dequantising_scales(dst: Pointer, sharing: Sharing) -> Collection[DType]:
    if sharing not in (Sharing.ALL, Sharing.COLUMN):
        return dict.fromkeys([dst.dtype, F32])
    if sharing is Sharing.ALL:
        require_type("with one scale, dst", (BF16, F32), dst)
    return [U64] if dst.dtype == F16 else [BF16, F32]


@high_level(
    f"<config, DstT, SrcT, ScaleT, OffsetT>({_BOTH}, {_FACTORS}, sharedTmpBuffer, params)", dtypes=FLOATS
)
def Dequantize(
    dst: Local, src: Local, scale: Factor, offset: Factor, sharedTmpBuffer: Local,
    params: options.QuantizeParams, *, config: options.DequantizeConfig,
) -> None:  # fmt: skip
    """dst = src * scale, in float32. A uint64 scale has a float in its low half."""
    if config.hasOffset:
        raise KernelError("Dequantize takes no offset: hasOffset must be false")
    layout = _layout(config, params)
    require_type("src", [I32] if layout.sharing in (Sharing.ALL, Sharing.COLUMN) else [I32, F32], src)
    _restore(
        dst, src, _factors(scale, None, False, _dequantising_scales(dst, layout.sharing), F32), layout, F32
    )


def _antiquantise(
    dst: Pointer, src: Pointer, scale: Any, offset: Any, has_offset: bool, layout: Layout, within: DType,
    src_align: int = 32,
) -> None:  # fmt: skip
    require_type("src", (*BYTES, *FOUR_BITS), src)
    if src.dtype in FOUR_BITS:
        require_type("with 4-bit floats, dst", HALVES, dst)
        return _restore(dst, src, _factors(scale, None, False, [E8M0], E8M0), layout, BF16)
    factors = _factors(scale, offset, has_offset, dict.fromkeys([dst.dtype, F32]), dst.dtype)
    _restore(dst, src, factors, layout, F32 if src.dtype in FP8 else within, src_align)


@high_level(
    f"<config, DstT, SrcT, ScaleT, OffsetT>({_BOTH}, {_FACTORS}, sharedTmpBuffer, params)", dtypes=FLOATS
)
def AntiQuantize(
    dst: Local, src: Local, scale: Factor, offset: Factor, sharedTmpBuffer: Local,
    params: options.QuantizeParams, *, config: options.DequantizeConfig,
) -> None:  # fmt: skip
    """dst = (src + offset) * scale, in float32. 4-bit floats take e8m0 scales and no offset, in bfloat16."""
    layout = _layout(config, params)
    if layout.sharing in (Sharing.ALL, Sharing.COLUMN):
        require_type(f"with {config.policy.name}, dst", HALVES, dst)
        require_type("the scale", [dst.dtype], scale if isinstance(scale, Pointer) else None)
    if config.hasOffset and src.dtype in FOUR_BITS:
        raise KernelError("AntiQuantize of 4-bit floats takes no offset: hasOffset must be false")
    _antiquantise(dst, src, scale, offset, config.hasOffset, layout, F32)


def _ascend_quant(
    dst: Local, src: Local, sharedTmpBuffer: Local, scale: Factor, offset: Factor, scaleCount: UInt32,
    offsetCount: UInt32, calCount: UInt32, *, config: options.AscendQuantConfig | None = None,
) -> None:  # fmt: skip
    counts, config = [calCount, scaleCount, offsetCount], config or options.AscendQuantConfig()
    fixed = [config.calcCount, config.scaleCount, config.offsetCount][
        : sum(each is not None for each in counts)
    ]
    count, *widths = map(integer, fixed if all(fixed) else counts[: len(fixed)])
    if widths[1:]:
        require(widths[0] == widths[1], "scaleCount is {}, but offsetCount is {}", *widths)
    layout = _in_rows(Sharing.COLUMN, count, widths[0]) if widths else Layout(Sharing.ALL, 1, count)
    _quantise(
        dst, src, _factors(scale, offset, True, [src.dtype], F32), layout, F32 if dst.dtype in FP8 else F16
    )


def _enter_ascend_quant(doc: str, parameters: str, scale: Any, offset: Any, *absent: str) -> None:
    heads = (
        f"<T, {REUSE}, const auto& config = vreg::usual<AscendQuantFields>>({tensors('int8_t', 'dst')}, src",
        f"<DstT, T, {REUSE}>({tensors('DstT', 'dst')}, src",
    )
    define = Variant(_ascend_quant, dict.fromkeys(absent), doc, {"scale": scale, "offset": offset})
    forms = tuple(f"{head}, sharedTmpBuffer, {parameters}, calCount)" for head in heads)
    enter("AscendQuant", define, forms, Scratch.OF_BYTES, dtypes=BYTES)


_enter_ascend_quant(
    "dst = src * scale + offset: in float32 for fp8, and else in half.",
    *("scale, offset", float, float, "scaleCount", "offsetCount"),
)
_enter_ascend_quant(
    "The same, with a scale for each column.",
    "scale, const T offset, scaleCount",
    Local,
    Scalar,
    "offsetCount",
)
_enter_ascend_quant(
    "The same, with an offset for each too.", "scale, offset, scaleCount, offsetCount", Local, Local
)


@high_level(
    tuple(
        f"<DstT, SrcT, ScaleT, {REUSE}, const auto& config, const AscendQuantPolicy& policy>"
        f"({_BOTH}, sharedTmpBuffer, {factors}, para)"
        for factors in (_SCALES, f"{tensors('ScaleT', 'scale')}, const ScaleT offset")
    ),
    "AscendQuant",
    dtypes=(*BYTES, *FOUR_BITS),
)
def _quant_by_policy(
    dst: Local, src: Local, sharedTmpBuffer: Local, scale: Local, offset: Factor,
    para: options.AscendQuantParam, *, config: options.AscendQuantConfig, policy: options.AscendQuantPolicy,
) -> None:  # fmt: skip
    """dst = src * scale + offset: in float32 for fp8, and else in the type of the scale."""
    factors = _factors(scale, offset, config.hasOffset, dict.fromkeys([src.dtype, F32]), F32)
    within = F32 if dst.dtype in FP8 else scale.dtype
    _quantise(dst, src, factors, _by_policy(policy, config.kDim, para), within, config.roundMode)


@high_level(
    tuple(
        f"<T, ScaleT, mode>(dst, {tensors('int32_t', 'src')}, {scale}, sharedTmpBuffer, params)"
        for scale in (tensors("ScaleT", "scale"), "const ScaleT scale")
    ),
    dtypes=FLOATS,
)
def AscendDequant(
    dst: Local, src: Local, scale: Factor, sharedTmpBuffer: Local, params: options.DequantParams,
    *, mode: options.DeQuantMode = options.DeQuantMode.DEQUANT_WITH_SINGLE_ROW,
) -> None:  # fmt: skip
    """dst = src * scale, with one scale or one for each column. Each row of dst starts on a block."""
    require_type("src", [I32], src)
    (rows, pitch, count), block = map(length, params), BLOCK_BYTES // dst.itemsize
    require((count > 0) & (count <= pitch), "calCount must be from 1 to n, which is {}, not {}", pitch, count)
    if mode is options.DeQuantMode.DEQUANT_WITH_SINGLE_ROW:
        splits = (rows == 1) & (count & block - 1 == 0) & (pitch.remainder(count) == 0)
        rows, pitch = where(splits, pitch.quotient(count), rows), where(splits, count, pitch)
    sharing = Sharing.COLUMN if isinstance(scale, Pointer) else Sharing.ALL
    factors = _factors(scale, None, False, _dequantising_scales(dst, sharing), F32)
    _restore(dst, src, factors, Layout(sharing, rows, count, pitches=(rounded_up(pitch, block), pitch)), F32)


_BY_POLICY = f"<DstT, SrcT, ScaleT, config, const {{}}& policy>({_BOTH}, {_SCALES}, sharedTmpBuffer, para)"


@high_level(_BY_POLICY.format("AscendDeQuantPolicy"), "AscendDequant", dtypes=FLOATS)
def _dequant_by_policy(
    dst: Local, src: Local, scale: Local, offset: Local, sharedTmpBuffer: Local,
    para: options.AscendQuantParam, *, config: options.AscendDeQuantConfig,
    policy: options.AscendDeQuantPolicy,
) -> None:  # fmt: skip
    """dst = src * scale, in float32. The offset is not read."""
    require_type("src", [I32, F32], src)
    _restore(dst, src, _factors(scale, None, False, FLOATS, F32), _by_policy(policy, config.kDim, para), F32)


@call(
    HIDDEN,
    cpp=f"<isTranspose, T, SrcT, F>(dst, {tensors('SrcT', 'src')}, const F& offset, const F& scale, k, n)",
    dtypes=HALVES,
)
@long
def AntiQuantRows(
    dst: Local, src: Local, offset: Factor, scale: Factor, k: UInt32, n: UInt32, *, isTranspose: bool = False
) -> None:
    """`n` scales, each for `k` elements; or one for all of those."""
    require_type("src", BYTES, src)
    if not isinstance(scale, Pointer):
        layout, within = Layout(Sharing.ALL, 1, product(k, n)), F16 if dst.dtype == F16 else F32
        return _antiquantise(dst, src, scale, offset, True, layout, within)
    require_type("the scale", [dst.dtype], scale)
    require(n > 0, "AscendAntiQuant needs the number of scales, as offsetWidth or as the shape of the offset")
    if isTranspose:
        return _antiquantise(
            dst, src, scale, offset, True, Layout(Sharing.ROW, n, k), F16 if dst.dtype == F16 else F32
        )
    require((n == 16) | (n & 31 == 0), "AscendAntiQuant takes rows of 16 or of a multiple of 32, not {}", n)
    _antiquantise(dst, src, scale, offset, True, Layout(Sharing.COLUMN, k, n), dst.dtype, src_align=16)


_NO_SHAPE = options.AntiQuantShapeInfo()


@high_level(
    tuple(
        f"<SrcT, T, isTranspose>(dst, {tensors('SrcT', 'src')}, {scale}, sharedTmpBuffer, k,"
        " const AntiQuantShapeInfo& shapeInfo = {})"
        for scale in ("scale", "const T scale", tensors("fp8_e8m0_t", "scale"))
    ),
    "AscendAntiQuant",
    scratch=Scratch.OF_BYTES,
)
def _antiquant_without_offset(
    dst: Local, src: Local, scale: Factor, sharedTmpBuffer: Local, k: UInt32,
    shapeInfo: options.AntiQuantShapeInfo = _NO_SHAPE, *, isTranspose: bool = False,
) -> None:  # fmt: skip
    """With neither an offset nor a policy, it is not modelled."""
    lacks("AscendAntiQuant with neither an offset nor a policy")


@high_level((), dtypes=HALVES)
def AscendAntiQuant(
    dst: Local, src: Local, offset: Factor, scale: Factor, sharedTmpBuffer: Local, k: UInt32,
    shapeInfo: options.AntiQuantShapeInfo = _NO_SHAPE, *, isTranspose: bool = False,
) -> None:  # fmt: skip
    """dst = (src + offset) * scale, for `k` rows, or with `isTranspose` for rows of `k`.

    With scalars, it takes all of src.
    """
    shape = (k, shapeInfo.offsetWidth) if isinstance(scale, Pointer) else (1, src.GetSize())
    AntiQuantRows(dst, src, offset, scale, *shape, isTranspose=isTranspose)


@high_level(_BY_POLICY.format("AscendAntiQuantPolicy"), "AscendAntiQuant", dtypes=FLOATS)
def _antiquant_by_policy(
    dst: Local, src: Local, scale: Local, offset: Local, sharedTmpBuffer: Local,
    para: options.AscendQuantParam, *, config: options.AscendAntiQuantConfig,
    policy: options.AscendQuantPolicy,
) -> None:  # fmt: skip
    """dst = (src + offset) * scale: in float32 for fp8, and else in the type of the scale."""
    layout = _by_policy(policy, config.kDim, para, config.isTranspose)
    _antiquantise(dst, src, scale, offset, config.hasOffset, layout, scale.dtype)
