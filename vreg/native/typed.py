"""NumPy's scalars at run time, and numbers whose type depends on the path taken.

NumPy itself is asked for the type of each result, on samples of the operands' types.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from vreg.dtypes import BOOL, F32, F64, I64, U64, DType
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.context import compiling
from vreg.native.values import (
    Mixed,
    MutableRef,
    NumPyScalar,
    Record,
    build,
    join,
    kind_of,
    number,
    parts,
)
from vreg.native.vec import IRValue, where

COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
ON_BOOLS = {operator.add: operator.or_, operator.mul: operator.and_}


def require(condition: IRValue, error: type[BaseException], message: str) -> None:
    """Raise `error` where Python would, unless this is for a type that a number does not have now."""
    context = compiling.get()
    for guard in context.guards:
        condition |= ~guard
    context.require(condition, error, message)


def choose(condition: IRValue, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, without a branch."""
    kind = join(kind_of(yes), kind_of(no), compiling.get().is_exact)
    moved: list[MutableRef] = []
    columns = [] if kind is None else [parts(each, kind, moved) for each in (yes, no)]
    if kind is None or moved:
        raise KernelError(f"cannot choose between {yes} and {no} at run time")
    return build(kind, (where(condition, *pair) for pair in zip(*columns, strict=True)))


def for_each_type(function: Callable[..., Any], *operands: Any) -> Any:
    """`function(*operands)`, emitted for each type that the operands may have."""
    place = next((i for i, each in enumerate(operands) if isinstance(each, Mixed)), None)
    if place is None:
        return function(*operands)
    guards, result = compiling.get().guards, None
    for index, option in enumerate(operands[place].options):
        guards.append(operands[place].which == index)
        found = for_each_type(function, *operands[:place], option, *operands[place + 1 :])
        guard = guards.pop()
        result = choose(guard, found, result) if index else found
    return result


def numpy_type(value: Any) -> DType | None:
    """The dtype of a NumPy scalar, constant or not."""
    if isinstance(value, NumPyScalar):
        return value.numpy
    if isinstance(value, IRValue):
        return F32 if value.dtype == F32 and not value.n else None
    is_element = isinstance(value, Record) and hasattr(value, "absorbs")
    return value.dtype if is_element or isinstance(value, np.generic) else None


def _sample(value: Any) -> Any:
    dtype = numpy_type(value)
    if dtype is not None:
        number(value)  # refuses the types that have no arithmetic
        return dtype.type(1)
    if isinstance(value, int) and not isinstance(value, bool):
        return 1
    return {"b": True, "f": 1.0}.get(number(value).dtype.kind, 1)


def _is_uint64(x: IRValue) -> bool:
    return isinstance(x, NumPyScalar) and x.numpy == U64


def real(value: Any) -> IRValue:
    x = number(value)
    return (x.view(U64) if _is_uint64(x) else x).astype(F64)


def _typed(x: IRValue, dtype: DType) -> Any:
    if dtype.kind in "biu" or dtype == F64:
        return NumPyScalar.of(x.astype(dtype), dtype)
    return compiling.get().convert(x, dtype)


def require_whole(x: IRValue, low: int, high: int) -> None:
    """That a float, without its fraction, is in `range(low, high)`."""
    require(x == x, ValueError, "cannot convert float NaN to integer")
    whole = vec.call("trunc", x)
    require(
        (whole >= float(low)) & (whole < float(high)), OverflowError, "the float is too large for its type"
    )


def convert(value: Any, dtype: DType) -> Any:
    """`dtype.type(value)`. A NumPy integer wraps, and a Python number has to fit."""
    is_numpy = numpy_type(value) is not None
    if dtype.kind not in "biu" and dtype != F64:
        return compiling.get().convert(value if is_numpy else real(value), dtype)
    x = number(value)
    if dtype.kind not in "iu":
        return _typed(real(x) if dtype == F64 else x, dtype)
    limits = np.iinfo(dtype)
    if x.dtype.kind == "f":
        if is_numpy:
            return _typed(_truncated(real(x), dtype), dtype)
        require_whole(x, limits.min, limits.max + 1)
        return _typed(compiling.get().convert(x, dtype), dtype)
    if x.dtype != BOOL and not is_numpy:
        fits = compare(operator.ge, x, limits.min) & compare(operator.le, x, limits.max)
        require(fits, OverflowError, f"Python integer out of bounds for {dtype.name}")
    return _typed(x, dtype)


def _truncated(x: IRValue, dtype: DType) -> IRValue:
    """NumPy wraps through a wider integer. Past that, the result is whatever it gives on this host."""
    reach = 2.0**31 if np.can_cast(dtype, np.int32) else 2.0**63
    result = compiling.get().convert(x, dtype)
    for is_beyond, sample in (
        (x < -reach, -np.inf),
        (x >= reach * (1 + (dtype == U64)), np.inf),
        (x != x, np.nan),
    ):
        result = where(is_beyond, int(dtype.type(np.float64(sample))), result)
    return result


def compare(function: Callable[..., Any], a: Any, b: Any) -> Any:
    """Two integers by their values, whatever their types."""
    if any(isinstance(each, int) and not -(2**63) <= each < 2**64 for each in (a, b)):
        return function(*(each if isinstance(each, int) else 0 for each in (a, b)))
    x, y = number(a), number(b)
    first, second = x.astype(I64), y.astype(I64)
    if _is_uint64(x) == _is_uint64(y):
        return function(first.view(U64), second.view(U64)) if _is_uint64(x) else function(first, second)
    apart = function(1, 0) if _is_uint64(x) else function(0, 1)
    return where((first | second) < 0, vec.const(apart, BOOL), function(first, second))


def divide(x: IRValue, y: IRValue) -> tuple[IRValue, IRValue]:
    """Quotient and remainder, rounded down. Integers give 0 for a divisor of 0, as NumPy's do."""
    if x.dtype.kind == "f":
        rest = x.remainder(y)
        quotient, below = (x - rest) / y, (rest != 0) & ((rest < 0) ^ (y < 0))
        quotient, rest = where(below, quotient - 1, quotient), where(below, rest + y, rest)
        floor = vec.call("floor", quotient)
        quotient = where(
            quotient == 0,
            vec.call("copysign", quotient, x / y),
            floor + (quotient - floor > 0.5).astype(x.dtype),
        )
        return where(y == 0, x / y, quotient), where(rest == 0, vec.call("copysign", rest, y), rest)
    if x.dtype.kind == "u":
        divisor = where(y == 0, 1, y)
        return where(y == 0, 0, x.quotient(divisor)), x.remainder(divisor)
    is_special = (y == -1) | (y == 0)  # the most negative integer over -1 would trap
    divisor = where(is_special, 1, y)
    quotient, rest = where(is_special, x * y, x.quotient(divisor)), x.remainder(divisor)
    below = (rest != 0) & ((rest ^ y) < 0)
    return quotient - below.astype(x.dtype), where(below, rest + y, rest)


def power(x: IRValue, y: IRValue) -> IRValue:
    if x.dtype.kind == "f":
        return vec.call("pow", x, y)
    require(y >= 0, ValueError, "an integer to a negative power")
    result = x.like(1)
    for bit in range(8 * x.dtype.itemsize):
        result, x = where((y >> bit & 1) != 0, result * x, result), x * x
    return result


def _shift(function: Callable[..., Any], x: IRValue, y: IRValue) -> IRValue:
    last = 8 * x.dtype.itemsize - 1
    is_long = (y < 0) | (y > last)
    shifted = function(x, where(is_long, last, y))
    return shifted if function is operator.rshift and x.dtype.kind == "i" else where(is_long, 0, shifted)


def _operand(value: Any, dtype: DType) -> IRValue:
    """Narrow floats are computed on in float32."""
    if dtype.kind in "iu" and numpy_type(value) is not None:
        return number(value).astype(dtype)
    x = number(convert(value, dtype))
    return x.astype(dtype) if dtype.kind in "iu" else x


def binary(function: Callable[..., Any], a: Any, b: Any) -> Any:
    """An operator with a NumPy scalar on one side at least."""
    samples = _sample(a), _sample(b)
    if function in COMPARISONS:
        if all(isinstance(each, int | np.integer | np.bool_) for each in samples):
            found = compare(function, a, b)
            return _typed(found, BOOL) if isinstance(found, IRValue) else np.bool_(found)
        dtype = (samples[0] + samples[1]).dtype
        return _typed(function(_operand(a, dtype), _operand(b, dtype)), BOOL)
    dtype = np.asarray(function(*samples)).dtype
    x, y = _operand(a, dtype), _operand(b, dtype)
    if function in (operator.floordiv, operator.mod):
        return _typed(divide(x, y)[function is operator.mod], dtype)
    if function in (operator.lshift, operator.rshift):
        return _typed(_shift(function, x, y), dtype)
    if function is operator.pow:
        return _typed(power(x, y), dtype)
    return _typed((ON_BOOLS.get(function, function) if dtype == BOOL else function)(x, y), dtype)


def unary(function: Callable[..., Any], a: NumPyScalar) -> Any:
    dtype = function(_sample(a)).dtype
    x = a.astype(dtype)
    return _typed(
        x if function is operator.pos or (function is abs and dtype == BOOL) else function(x), dtype
    )
