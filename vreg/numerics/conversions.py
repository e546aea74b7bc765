"""Which conversions the chip has, and what each does to a lane."""

from typing import NamedTuple

import numpy as np

from vreg.dtypes import (
    BF16,
    BOOL,
    E1M2X2,
    E2M1X2,
    E4M3,
    E5M2,
    E8M0,
    F16,
    F32,
    F64,
    HIF8,
    I4X2,
    I8,
    I16,
    I32,
    I64,
    INTEGERS,
    U8,
    U16,
    U32,
    DType,
    carrier,
    signed,
)
from vreg.enums import RoundMode, SatMode
from vreg.native.loops import piecewise
from vreg.native.vec import IRValue, call, const, match, maximum, minimum, where
from vreg.numerics import hifloat8
from vreg.numerics.formats import FORMATS, narrow, saturate, widen
from vreg.numerics.rounding import HYBRID, ODD, RINT, ROUND, TRUNC, USUAL_MODES, drop_bits, integral
from vreg.numerics.saturation import Ctrl, Flag, cast_saturates, either, fp8_keeps_nan

NIBBLES = (I4X2, E2M1X2, E1M2X2)
TARGETS: dict[DType, tuple[DType, ...]] = {
    I4X2: (I16, F16, BF16),
    I8: (I16, I32, F16),
    U8: (U16, U32, F16),
    I16: (I4X2, U8, I32, U32, F16, F32),
    U16: (U8, U32),
    I32: (U8, I16, U16, I64, F32),
    U32: (U8, I16, U16),
    I64: (I32, F32),
    E2M1X2: (BF16,),
    E1M2X2: (BF16,),
    E8M0: (BF16,),
    E4M3: (F32,),
    E5M2: (F32,),
    HIF8: (F16, F32),
    F16: (I4X2, I8, U8, I16, I32, HIF8, BF16, F32),
    BF16: (I32, E2M1X2, E1M2X2, E8M0, F16, F32),
    F32: (I16, I32, I64, E4M3, E5M2, HIF8, F16, BF16),
}


class Choices(NamedTuple):
    """What a conversion lets its trait choose. It ignores the trait's other fields."""

    rounding: tuple[RoundMode, ...]
    saturation: bool


def width(dtype: DType) -> int:
    """The bits of one value."""
    return 4 if dtype in NIBBLES else 8 * dtype.itemsize


def _is_integer(dtype: DType) -> bool:
    return dtype in (*INTEGERS, I4X2)


def choices(source: DType, target: DType) -> Choices:
    narrowing = width(target) < width(source)
    if _is_integer(source) and _is_integer(target):
        return Choices((), narrowing)
    if _is_integer(source):
        return Choices(USUAL_MODES if width(target) <= width(source) else (), False)
    if _is_integer(target):
        return Choices(USUAL_MODES, (source, target) != (F16, I32))
    if width(target) > width(source) or target == E8M0:
        return Choices((), False)
    special = {HIF8: (ROUND, HYBRID), E4M3: (RINT,), E5M2: (RINT,)}
    modes = (*USUAL_MODES, ODD) if (source, target) == (F32, F16) else special.get(target, USUAL_MODES)
    return Choices(modes, target not in NIBBLES and (source, target) != (F16, BF16))


def convert(x: IRValue, source: DType, target: DType, mode: RoundMode, sat: SatMode, ctrl: Ctrl) -> IRValue:
    """Each lane converted. A 4-bit value has a byte to itself, on both sides."""
    offered = choices(source, target)
    mode = mode if offered.rounding else RINT
    saturating = cast_saturates(ctrl, sat, _is_integer(target)) if offered.saturation else None
    if E8M0 in (source, target):
        return _e8m0(x, target)
    if source == I4X2:
        x = x.view(I8) << 4 >> 4
    if _is_integer(source) and _is_integer(target):
        return _resize(x, target, saturating)
    if _is_integer(source):
        return narrow(_to_float32(x, mode), target, mode if source == I16 else RINT)
    if target == HIF8:
        assert saturating is not None
        return hifloat8.encode(x, source, mode, _scalar(saturating))
    value = hifloat8.decode(x) if source == HIF8 else widen(x, source)
    if _is_integer(target):
        return _to_integer(value, target, mode, True if saturating is None else saturating)
    if saturating is None:
        return narrow(value, target, mode)
    if target in (E4M3, E5M2):
        return _to_fp8(value, target, _scalar(saturating), _scalar(fp8_keeps_nan(ctrl)))
    return saturate(narrow(value, target, mode), target, saturating)


def byte_to_float32(code: IRValue, dtype: DType) -> IRValue:
    """The value of a scalar float of one byte."""
    if dtype == E8M0:
        return widen(_e8m0(code, BF16), BF16)
    return hifloat8.decode(code) if dtype == HIF8 else widen(code, dtype)


def float32_to_byte(x: IRValue, dtype: DType) -> IRValue:
    """The code of a scalar float of one byte, by the type's usual rounding and without saturation."""
    if dtype == E8M0:
        return _e8m0(narrow(x, BF16, TRUNC), E8M0)
    if dtype == HIF8:
        return hifloat8.encode(x, F32, ROUND, const(False, BOOL))
    return narrow(x, dtype).astype(U8)


def _scalar(flag: Flag) -> IRValue:
    return match(flag, dtype=BOOL)[0]


def _e8m0(x: IRValue, target: DType) -> IRValue:
    """The vendor's library moves the exponent field with shifts, so code 0 is 0.0 and infinity is NaN."""
    if target == E8M0:
        return (x >> 7).astype(U8)
    return where(x == 0xFF, 0x7FC0, x.astype(U16) << 7)


def _range(dtype: DType) -> tuple[int, int]:
    return (-8, 7) if dtype == I4X2 else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _low_bits(x: IRValue, target: DType) -> IRValue:
    return (x & 15 if target == I4X2 else x).astype(carrier(target))


def _resize(x: IRValue, target: DType, saturating: Flag | None) -> IRValue:
    (floor, ceiling), (low, high) = _range(x.dtype), _range(target)
    if saturating is None:
        return (maximum(x, 0) if floor < low else x).astype(target)
    saturating = _scalar(saturating)
    x = minimum(x, where(saturating, const(high, x.dtype), ceiling))
    return _low_bits(maximum(x, where(saturating, const(max(low, floor), x.dtype), floor)), target)


def _to_float32(x: IRValue, mode: RoundMode) -> IRValue:
    if mode is RINT or x.dtype.itemsize < 4:
        return x.astype(F32)

    def rounded(piece: IRValue) -> IRValue:
        if piece.dtype == I64:
            # Rounding to odd first keeps float64's own rounding from hiding that the value was inexact.
            large = (piece > 2**52) | (piece < -(2**52))
            piece = where(large, drop_bits(piece, 11, piece < 0, ODD) << 11, piece)
        bits = piece.astype(F64).view(I64)
        return (drop_bits(bits, 29, bits < 0, mode) << 29).view(F64).astype(F32)

    return piecewise(rounded, x, width=8)


def _to_integer(x: IRValue, target: DType, mode: RoundMode, saturating: Flag) -> IRValue:
    """NaN gives 0 and infinities clamp. Other values out of range clamp or keep their low bits."""
    low, high = _range(target)
    wide = signed(max(4, target.itemsize))
    span = 2.0 ** width(wide)

    def whole(piece: IRValue) -> IRValue:
        return piece if mode is TRUNC else integral(piece, mode)

    def clamped(piece: IRValue) -> IRValue:
        piece = maximum(whole(where(piece == piece, piece, 0)), low)
        if target != wide:
            return minimum(piece, high).astype(wide)
        # `high` is not a float32. The lanes that it replaces may hold poison.
        return where(piece >= span / 2, high, piece.astype(wide))

    def wrapped(piece: IRValue) -> IRValue:
        value = whole(piece)
        value -= integral(value * (1 / span), RINT) * span
        low_bits = where(abs(value) < span / 2, value.astype(wide), _range(wide)[0])
        special = where(piece > 0, high, where(piece < 0, low, low_bits.like(0)))
        return where(abs(piece) < np.inf, low_bits, special)

    def usual() -> IRValue:
        return piecewise(clamped, x, width=8) if wide == I64 else clamped(x)

    return _low_bits(either(saturating, True, usual, lambda: piecewise(wrapped, x, width=8)), target)


def _to_fp8(x: IRValue, target: DType, saturating: IRValue, keep_nan: IRValue) -> IRValue:
    largest = float(np.array(FORMATS[target].largest, U8).view(target))
    limit = where(saturating, const(largest, F32), np.inf)

    def encoded(piece: IRValue) -> IRValue:
        clamped = call("copysign", minimum(abs(piece), limit), piece)
        return narrow(where(piece == piece, clamped, where(saturating & ~keep_nan, 0, piece)), target)

    return piecewise(encoded, x)
