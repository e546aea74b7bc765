"""The binary float formats narrower than float32, which travel as raw bits and are computed on as float32.

Every host gives the same bits: the integer code here matches F16C's instructions, NaNs included.
LLVM's `half` is used only with F16C, since it otherwise calls helpers that are not linked in.
"""

import math
from typing import NamedTuple

from llvmlite import ir

from vreg.dtypes import BF16, E1M2X2, E2M1X2, E4M3, E5M2, F16, F32, I16, I32, U16, U32, DType, carrier, signed
from vreg.enums import RoundMode
from vreg.native import engine
from vreg.native.loops import piecewise
from vreg.native.vec import IRValue, builder, llvm_type, maximum, minimum, opaque, where
from vreg.numerics.rounding import CEIL, FLOOR, ODD, RINT, ROUND, TRUNC, drop_bits
from vreg.numerics.saturation import Flag, either


class Format(NamedTuple):
    """A sign, an exponent and a mantissa. The codes are those of positive values."""

    exponent_bits: int
    mantissa_bits: int
    bias: int
    largest: int  # the code of the largest finite value
    infinity: int | None  # without one, any code above `largest` is NaN

    @property
    def sign(self) -> int:
        return 1 << self.exponent_bits + self.mantissa_bits

    @property
    def nan(self) -> int:
        """The NaN that the chip makes, which is also the mask of a magnitude."""
        return self.sign - 1


FORMATS = {
    F32: Format(8, 23, 127, 0x7F7F_FFFF, 0x7F80_0000),
    BF16: Format(8, 7, 127, 0x7F7F, 0x7F80),
    F16: Format(5, 10, 15, 0x7BFF, 0x7C00),
    E5M2: Format(5, 2, 15, 0x7B, 0x7C),
    E4M3: Format(4, 3, 7, 0x7E, None),
    E2M1X2: Format(2, 1, 1, 7, None),
    E1M2X2: Format(1, 2, 1, 7, None),
}
MAGNITUDE = NAN = 0x7FFF_FFFF
INFINITY = 0x7F80_0000
QUIET = 0x0040_0000


def _half_type(n: int | None) -> ir.Type:
    return ir.HalfType() if n is None else ir.VectorType(ir.HalfType(), n)


def widen(bits: IRValue, dtype: DType) -> IRValue:
    """The float32 value of `dtype` bits; a 4-bit code has a byte to itself. A float32 passes through."""
    if dtype == F32:
        return bits
    if dtype == BF16:
        return (bits.astype(U32) << 16).view(F32)
    if dtype == E5M2:
        return widen(bits.astype(U16) << 8, F16)
    if dtype == F16 and engine.has_feature("f16c"):
        half = builder().bitcast(bits.ir, _half_type(bits.n))
        value = IRValue(builder().fpext(half, llvm_type(F32, bits.n)), F32, bits.n)
        # LLVM would move rounding and the like back into `half`, and then do them a lane at a time.
        return value if bits.n is None else opaque(value)
    return piecewise(lambda piece: _decode(piece.astype(I32), FORMATS[dtype]), bits)


def _decode(code: IRValue, form: Format) -> IRValue:
    size = code & form.nan
    fields = size << 23 - form.mantissa_bits
    normal = fields + (127 - form.bias << 23)
    # Lending a subnormal a leading 1 and subtracting it again avoids the host's slow subnormals.
    subnormal = ((normal + (1 << 23)).view(F32) - 2.0 ** (1 - form.bias)).view(I32)
    bits = where(fields < 1 << 23, subnormal, normal)
    bits = where(size > (form.infinity or form.largest), fields | INFINITY | QUIET, bits)
    if form.infinity:
        bits = where(size == form.infinity, INFINITY, bits)
    return (bits | (code & form.sign) << 32 - form.sign.bit_length()).view(F32)


def narrow(x: IRValue, dtype: DType, mode: RoundMode = RINT) -> IRValue:
    """The `dtype` bits for a float32, by default the nearest with ties to even. A float32 passes through.

    Overflow gives what IEEE 754 gives for the mode; NaN in e4m3, which has no infinity; and the largest
    value in the 4-bit formats, where NaN gives 0.
    """
    if dtype == F32:
        return x
    if dtype == BF16:
        bits = x.view(U32)
        rounded = drop_bits(bits, 16, x.view(I32) < 0, mode)
        return where(x != x, (bits | QUIET) >> 16, rounded).astype(U16)
    if mode is ROUND:
        # A set last bit breaks a tie away from zero, and moves nothing else across one.
        return narrow((x.view(U32) | (abs(x) < math.inf).astype(U32)).view(F32), dtype)
    if dtype == F16 and mode is RINT and engine.has_feature("f16c"):
        half = builder().fptrunc(x.ir, _half_type(x.n))
        return IRValue(builder().bitcast(half, llvm_type(U16, x.n)), U16, x.n)
    return piecewise(lambda piece: _encode(piece.view(I32), FORMATS[dtype], mode), x).astype(carrier(dtype))


def _encode(bits: IRValue, form: Format, mode: RoundMode) -> IRValue:
    size, negative = bits & MAGNITUDE, bits < 0
    code = _round_magnitude(size, negative, form, mode)
    sign = bits >> 32 - form.sign.bit_length() & form.sign
    if form.largest == form.nan:
        return where(size > INFINITY, 0, minimum(code, form.largest) | sign)
    limit = size.like(form.largest + 1)
    if mode in (TRUNC, ODD):
        limit = where(size < INFINITY, form.largest, limit)
    elif mode in (FLOOR, CEIL):
        limit = where((negative if mode is CEIL else ~negative) & (size < INFINITY), form.largest, limit)
    payload = (size | QUIET) >> 23 - form.mantissa_bits & form.nan if form.infinity else form.nan
    return where(size > INFINITY, payload, minimum(code, limit)) | sign


def _round_magnitude(size: IRValue, negative: IRValue, form: Format, mode: RoundMode) -> IRValue:
    """The code for the bits of a positive float32, as if the format's exponent had no upper limit."""
    dropped, lowest = 23 - form.mantissa_bits, 128 - form.bias
    size = minimum(size, INFINITY)
    if mode is RINT:
        # The last place of `anchor` is worth as much as a subnormal's, so the addition rounds.
        anchor = size.like(lowest + dropped << 23)
        subnormal = (size.view(F32) + anchor.view(F32)).view(I32) - anchor
        normal = drop_bits(size - (lowest - 1 << 23), dropped, negative, mode)
        return where(size < lowest << 23, subnormal, normal)
    exponent = minimum(maximum(size >> 23, 1), lowest)
    return drop_bits(size - (exponent - 1 << 23), minimum(dropped + lowest - exponent, 25), negative, mode)


def raw(x: IRValue) -> IRValue:
    """The bits of any float's carrier as signed integers, so that negative floats are negative."""
    return x.view(signed(x.dtype.itemsize))


def is_nan(x: IRValue, dtype: DType) -> IRValue:
    form = FORMATS[dtype]
    return x != x if dtype == F32 else raw(x) & form.nan > (form.infinity or form.largest)


def flush(x: IRValue, dtype: DType) -> IRValue:
    """Subnormals replaced by a zero of the same sign."""
    form, bits = FORMATS[dtype], raw(x)
    return where(bits & form.largest + 1 == 0, bits & form.sign, bits).view(x.dtype)


def saturate(bits: IRValue, dtype: DType, enabled: Flag) -> IRValue:
    """Half or bfloat16 bits with infinities clamped and NaNs zeroed, if the scalar `enabled` is set."""
    form = FORMATS[dtype]

    def clamp(piece: IRValue) -> IRValue:
        code = piece.view(I16)
        clamped = minimum(code & form.nan, form.largest) | code & form.sign
        return where(is_nan(piece, dtype), 0, clamped).view(U16)

    return either(enabled, False, lambda: piecewise(clamp, bits), lambda: bits)
