"""The element type of a SIMT call. C++ always names it; in Python it follows from the operands."""

from typing import Any

from vreg.dtypes import F32, I64, U64, DType
from vreg.native.values import NumPyScalar, lift, number
from vreg.numerics.elements import Element


def type_of(given: DType | None, *operands: Any) -> DType:
    """A Python float counts as float32, the widest that the chip has."""
    if given is not None:
        return given
    lifted = list(map(lift, operands))
    if narrow := [each.dtype for each in lifted if isinstance(each, Element)]:
        return narrow[0]
    if any(number(each).dtype.kind == "f" for each in lifted):
        return F32
    return U64 if any(isinstance(each, NumPyScalar) and each.numpy == U64 for each in lifted) else I64
