"""The 16-bit floats, which travel as raw bits and are computed on as float32.

Every host gives the same bits: the integer code here matches F16C's instructions, NaNs included.
LLVM's `half` is used only with F16C, since it otherwise calls helpers that are not linked in.
"""

from llvmlite import ir

from vreg.dtypes import BF16, F32, I32, U16, U32, DType
from vreg.native import engine
from vreg.native.vec import Vec, builder, llvm_type, minimum, where

SIGN = 0x8000_0000
INFINITY = 0x7F80_0000
QUIET = 0x0040_0000


def _half_type(n: int | None) -> ir.Type:
    return ir.HalfType() if n is None else ir.VectorType(ir.HalfType(), n)


def widen(bits: Vec, dtype: DType) -> Vec:
    """The float32 value of half or bfloat16 bits. A float32 passes through."""
    if dtype == F32:
        return bits
    if dtype == BF16:
        return (bits.astype(U32) << 16).view(F32)
    if engine.has_feature("f16c"):
        half = builder().bitcast(bits.ir, _half_type(bits.n))
        return Vec(builder().fpext(half, llvm_type(F32, bits.n)), F32, bits.n)
    wide = bits.astype(I32)
    fields = (wide & 0x7FFF) << 13
    rebiased = fields + (112 << 23)
    # Lending a subnormal a leading 1 and subtracting it again avoids the host's slow subnormals.
    subnormal = ((rebiased + (1 << 23)).view(F32) - 2.0**-14).view(I32)
    special = fields | where(fields > 31 << 23, wide.like(INFINITY | QUIET), INFINITY)
    size = where(fields < 1 << 23, subnormal, where(fields < 31 << 23, rebiased, special))
    return (size | (wide & 0x8000) << 16).view(F32)


def narrow(x: Vec, dtype: DType) -> Vec:
    """The half or bfloat16 bits nearest to a float32, ties to even. A float32 passes through."""
    if dtype == F32:
        return x
    if dtype == BF16:
        bits = x.view(U32)
        return (where(x != x, bits | QUIET, bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(U16)
    if engine.has_feature("f16c"):
        half = builder().fptrunc(x.ir, _half_type(x.n))
        return Vec(builder().bitcast(half, llvm_type(U16, x.n)), U16, x.n)
    bits = x.view(I32)
    size = bits & ~SIGN
    normal = minimum((size - (112 << 23) + 0xFFF + (size >> 13 & 1)) >> 13, 0x7C00)
    # The last place of 0.5 is worth 2^-24, as is a subnormal half's, so the addition rounds.
    subnormal = (size.view(F32) + 0.5).view(I32) - (126 << 23)
    code = where(size > INFINITY, size >> 13 & 0x7FFF | 0x200, where(size < 113 << 23, subnormal, normal))
    return (code | bits >> 16 & 0x8000).astype(U16)
