"""The count-based Cast: an unpacking load, Reg.Cast and a packing store."""

from typing import Any

from vreg import Reg
from vreg.ascendc.counted import Walk, element_count, require_apart, walk
from vreg.ascendc.operands import expect
from vreg.ascendc.table import call
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import C32, C64, F16, F32, I32, DType, unsigned
from vreg.emit.operands import Local
from vreg.emit.pointer import Pointer
from vreg.enums import CastTrait, MaskMergeMode, RegLayout, RoundMode, SatMode, StoreDist
from vreg.faults import NotModelled
from vreg.isa.compute.cast import rounding_for
from vreg.isa.memory.aligned import PACKS, load_active
from vreg.jit.vector_function import vf
from vreg.native.context import direct
from vreg.native.lower import inline
from vreg.numerics.complexes import PARTS
from vreg.numerics.conversions import NIBBLES

# By the bytes of a lane, and of those that are stored.
_PACKING = {sizes: dist for dist, sizes in PACKS.items()}
_COMPLEX_PAIRS = ((C64, C64), (C64, C32), (C32, C64))


@direct
def _trait(source: DType, target: DType, mode: Any) -> CastTrait:
    expect(mode, RoundMode, "the rounding mode")
    if (source, target) == (I32, F16):
        raise NotModelled(
            "Cast from int32 to float16 scales by SetDeqScale, which vreg lacks; go through float32"
        )
    if (source, target) != (F32, F32):
        mode = rounding_for("Cast", source, target, mode)
    return CastTrait(RegLayout.ZERO, SatMode.SAT, MaskMergeMode.ZEROING, mode)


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
    if src.dtype == dst.dtype == F32:
        Reg.Truncate(result, values, mask, roundMode=trait.roundMode)
    else:
        Reg.Cast(result, values, mask, trait=trait)
    if src.dtype in NIBBLES:
        dst, result = dst.ReinterpretCast(I32), result.view(I32)
    Reg.StoreAlign(dst + lane, result, mask, dist=_PACKING.get((width, dst.itemsize), StoreDist.DIST_NORM))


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


@call(cpp="<T, U>(dst, const LocalTensor<U>& src, roundMode, count)")
@inline
def Cast(dst: Local, src: Local, roundMode: RoundMode, count: int) -> None:
    """dst = src converted, without gaps. It saturates as CTRL says, and also while CTRL[60] is clear.

    Float to float rounds to whole numbers.
    With a 4-bit type, `count` counts values, rounded up to even.
    """
    target, source, lanes, lane_type = _plan(dst, src, element_count(count))
    per_trip = REGISTER_BYTES // lane_type.itemsize
    require_apart(_walk(target, source, per_trip, lanes), _walk(source, target, per_trip, lanes))
    _cast(target, source, lanes, trait=_trait(source.dtype, target.dtype, roundMode), lane_type=lane_type)
