"""The scalar pipe's bit counts, casts and helpers for division."""

from typing import Any

from vreg.ascendc.table import call
from vreg.chip import Chip
from vreg.dtypes import F16, F32, I32, U32, U64, DType
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Int64, Scalar, Type, UInt64
from vreg.enums import RoundMode, SatMode
from vreg.faults import KernelError
from vreg.native.functions import bit_count, leading_zeros, trailing_zeros
from vreg.native.scalars import integer
from vreg.native.vec import where
from vreg.numerics.conversions import convert
from vreg.numerics.elements import element_bits, scalar_of
from vreg.runtime import arithmetic
from vreg.state.codes import Quantity

ROUNDINGS: dict[DType, tuple[RoundMode, ...]] = {
    F16: (RoundMode.CAST_ODD,),
    I32: (RoundMode.CAST_RINT, RoundMode.CAST_FLOOR, RoundMode.CAST_CEIL, RoundMode.CAST_ROUND),
}


def _bits_equal_to(countValue: int, value: Any) -> Any:
    if not isinstance(countValue, int) or countValue not in (0, 1):
        raise KernelError("countValue must be the constant 0 or 1")
    return value if countValue else ~value


@call(aliases=["ScalarGetCountOfValue"], cpp="<int countValue>(value)")
def GetBitCount(countValue: int, value: UInt64) -> int:
    """How many of 64 bits equal `countValue`."""
    return bit_count(_bits_equal_to(countValue, value))


@call(aliases=["ScalarGetSFFValue"], cpp="<int countValue>(value)")
def GetSFFValue(countValue: int, value: UInt64) -> int:
    """The place of the lowest bit that equals `countValue`, or -1."""
    bits = _bits_equal_to(countValue, value)
    place: Any = where(bits == 0, -1, trailing_zeros(bits))
    return place


@call(aliases=["ScalarCountLeadingZero"])
def CountLeadingZero(value: UInt64) -> int:
    return leading_zeros(value)


@call()
def CountBitsCntSameAsSignBit(value: Int64) -> int:
    """How many bits below the sign bit equal it before one differs; -1 if none differs."""
    unlike = value ^ value >> 63
    count: Any = where(unlike == 0, -1, leading_zeros(unlike) - 1)
    return count


@call(dtypes=(U32, U64), cpp="void <T>(T& magic, T& shift, T divisor)")
def GetUintDivMagicAndShift(dtype: Type, divisor: Scalar) -> tuple[Scalar, Scalar]:
    """The `magic` and the `shift` with which `Simt.UintDiv` divides by `divisor`."""
    word = narrowed(divisor, dtype, Quantity.COUNT, False)
    shift: Any = 64 - leading_zeros(word) - integer(bit_count(word) == 1)
    magic: Any = arithmetic.division_magic(word, shift, 8 * dtype.itemsize)
    return scalar_of(magic.astype(dtype), dtype), scalar_of(shift.astype(dtype), dtype)


@call(dtypes=tuple(ROUNDINGS), cpp="dtype <T, dtype, roundMode>(T value)")
def ScalarCast(dtype: Type, value: Scalar, roundMode: RoundMode) -> Scalar:
    """A float as a half by CAST_ODD, or as an int32 by CAST_RINT, FLOOR, CEIL or ROUND."""
    if roundMode not in ROUNDINGS[dtype]:
        raise KernelError(f"ScalarCast to {dtype} takes {', '.join(x.name for x in ROUNDINGS[dtype])}")
    lanes = convert(element_bits(value, F32).splat(8), F32, dtype, roundMode, SatMode.UNKNOWN, Chip.ctrl)
    return scalar_of(lanes[0], dtype)
