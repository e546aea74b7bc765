"""Scalars of the chip's element types, and conversions between them as in C++."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vreg import dtypes
from vreg.dtypes import (
    BF16,
    BOOL,
    C32,
    C64,
    COMPLEX,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    I64,
    U8,
    U32,
    U64,
    DType,
    carrier,
)
from vreg.faults import KernelError
from vreg.native import scalars
from vreg.native.typed import COMPARISONS
from vreg.native.values import Mixed, NumPyScalar, Record, lift, number
from vreg.native.vec import IRValue, const, where
from vreg.numerics.formats import narrow, widen

NARROW_FLOATS = (F16, BF16, E4M3, E5M2)


def _operator(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return lambda a, b: _compute(function, a, b), lambda a, b: _compute(function, b, a)


def _compute(function: Callable[..., Any], a: Any, b: Any) -> Any:
    """As NumPy does: the work is done in float32, and rounded to the operands' common type."""
    operands = [lift(a), lift(b)]
    first, second = (x.dtype if isinstance(x, Element) else number(x).dtype for x in operands)
    dtype = first if Element.absorbs(first, second) else second if Element.absorbs(second, first) else F32
    result = scalars.arithmetic(function, *(number(static_cast(x, dtype)) for x in operands))
    return result if function in COMPARISONS else static_cast(result, dtype)


@dataclass(frozen=True, eq=False, repr=False)
class Element(Record):
    """A scalar of a type that LLVM has no arithmetic for, as its bits."""

    bits: IRValue
    dtype: DType

    __add__, __radd__ = _operator(operator.add)
    __sub__, __rsub__ = _operator(operator.sub)
    __mul__, __rmul__ = _operator(operator.mul)
    __truediv__, __rtruediv__ = _operator(operator.truediv)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv)
    __mod__, __rmod__ = _operator(operator.mod)
    __pow__, __rpow__ = _operator(operator.pow)
    __lt__, __gt__ = _operator(operator.lt)
    __le__, __ge__ = _operator(operator.le)
    __eq__ = _operator(operator.eq)[0]
    __ne__ = _operator(operator.ne)[0]

    @staticmethod
    def absorbs(dtype: DType, other: DType) -> bool:
        """Whether `other` takes a narrow float's type. For Python's float, versions of ml_dtypes differ."""
        if dtype not in NARROW_FLOATS:
            return False
        return (dtype.type(0) + 0.0).dtype == dtype if other == F64 else other in (dtype, BOOL, I64)

    @staticmethod
    def of(value: Any, dtype: DType) -> Any:
        return static_cast(value, dtype)

    def __pos__(self) -> Any:
        return self

    def __neg__(self) -> Any:
        return static_cast(-self.number(), self.dtype)

    def __abs__(self) -> Any:
        return static_cast(abs(self.number()), self.dtype)

    def __repr__(self) -> str:
        return f"a {dtypes.name(self.dtype)} scalar"

    def number(self) -> IRValue:
        if self.dtype not in NARROW_FLOATS:
            raise KernelError(f"{self} can be stored and broadcast, but not computed on")
        return widen(self.bits, self.dtype)


@lift.register
def _lift_numpy(value: np.generic | complex) -> Any:
    held = np.complex64(value) if isinstance(value, complex) else value
    if held.dtype not in dtypes.ELEMENTS or held.dtype in (BOOL, carrier(held.dtype)):
        return lift.dispatch(object)(value)
    bits = carrier(held.dtype)
    return Element(const(int.from_bytes(held.tobytes(), "little"), bits), held.dtype)


def _rounded_to_odd(x: IRValue) -> IRValue:
    """A float64 as a float32 that a second, coarser rounding treats as it would the original."""
    if x.dtype == F32:
        return x
    x = x.astype(F64)
    near = x.astype(F32)
    back = near.astype(F64)
    toward_zero = near.view(U32) - (abs(back) > abs(x)).astype(U32)
    return where((back < x) | (back > x), (toward_zero | 1).view(F32), near)


def element_bits(value: Any, dtype: DType) -> IRValue:
    """A scalar operand as the carrier of `dtype`. Types with no arithmetic take an integer as raw bits."""
    if isinstance(value, Mixed):
        return value.select(lambda option: element_bits(option, dtype))
    value = lift(value % 2**64 if isinstance(value, int) and dtype.kind in "iu" else value)
    if isinstance(value, Element) and value.dtype == dtype:
        return value.bits
    if dtype in COMPLEX:
        part = F16 if dtype == C32 else F32
        real, imaginary = _complex_parts(value)
        pair = element_bits(real, part).splat(2).insert(1, element_bits(imaginary, part))
        return pair.view(carrier(dtype), scalar=True)
    x = number(value)
    if dtype == BOOL:
        return x.astype(BOOL).astype(U8)
    if dtype == F32:
        return x.astype(F32)
    if dtype in NARROW_FLOATS:
        return narrow(_rounded_to_odd(x), dtype)
    if dtype == U64 and x.dtype.kind == "f":
        top = x >= 2.0**63
        return scalars.to_integer(where(top, x - 2.0**63, x)).view(U64) | top.astype(U64) << 63
    return scalars.to_integer(x).astype(carrier(dtype))


def _complex_parts(value: Any) -> tuple[Any, Any]:
    if not isinstance(value, Element) or value.dtype not in COMPLEX:
        return value, 0.0
    pair = value.bits.view(F32) if value.dtype == C64 else widen(value.bits.view(dtypes.U16), F16)
    return pair[0], pair[1]


def scalar_of(bits: IRValue, dtype: DType) -> Any:
    """An element as a kernel's scalar: an integer is Python's, but for uint64, which that cannot hold."""
    if dtype == U64:
        return NumPyScalar.of(bits, U64)
    if dtype == BOOL:
        return bits != 0
    if dtype.kind in "iu":
        return bits.astype(I64)
    return bits if dtype == F32 else Element(bits, dtype)


def static_cast(value: Any, dtype: DType) -> Any:
    return number(value).astype(F64) if dtype == F64 else scalar_of(element_bits(value, dtype), dtype)


def repeated(value: Any, dtype: DType) -> IRValue:
    """An element repeated to fill an int64."""
    bits = element_bits(value, dtype)
    return bits.splat(8 // dtype.itemsize).view(I64, scalar=True)
