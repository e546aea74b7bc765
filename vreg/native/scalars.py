"""Python's operators and number functions on run-time scalars.

Python's integers are 64 bits wide. `typed.py` has NumPy's scalars.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from vreg.dtypes import BOOL, F64, I64, U64
from vreg.faults import KernelError
from vreg.native import objects, typed, vec
from vreg.native.context import compiling
from vreg.native.objects import MIRRORED, Choices, Listed
from vreg.native.reads import read
from vreg.native.typed import COMPARISONS, choose, for_each_type, numpy_type, real, require
from vreg.native.values import (
    NUMBER_RANKS,
    Mixed,
    MutableRef,
    NumPyScalar,
    Record,
    is_constant,
    is_number,
    leaves,
    lift,
    number,
    plain,
)
from vreg.native.vec import IRValue, where

BITWISE = (operator.and_, operator.or_, operator.xor)


def truth(value: Any) -> Any:
    if is_constant(value):
        return read(bool, value)
    if (result := objects.special("bool", value)) is not NotImplemented:
        return truth(result)
    if isinstance(value, tuple):
        return bool(objects.items(value))
    return number(value).astype(BOOL)


def integer(value: Any) -> IRValue:
    if type(value) is IRValue and value.dtype is I64 and not value.n:
        return value
    x = number(value)
    if x.dtype.kind == "f" or x.n:
        raise KernelError(f"expected an integer, not {value if is_constant(value) else 'a float'}")
    return x.astype(I64)


def to_integer(value: Any) -> IRValue:
    """Toward zero. Where C leaves the result open it is the nearest int64, and 0 for NaN."""
    if isinstance(value, Mixed):
        return value.select(to_integer)
    x = number(value)
    if x.dtype.kind != "f":
        return x.astype(I64)
    x = x.astype(F64)
    return IRValue(vec.intrinsic("fptosi.sat.i64", vec.llvm_type(I64), [x.ir], 1), I64)


def _nonzero(y: IRValue) -> None:
    require(y != 0, ZeroDivisionError, "division by zero")


def _divmod(x: IRValue, y: IRValue) -> tuple[IRValue, IRValue]:
    if x.dtype in (I64, F64):  # NumPy's scalars give inf and NaN instead
        _nonzero(y)
    return typed.divide(x, y)


def _divide(x: IRValue, y: IRValue) -> IRValue:
    if x.dtype in (I64, F64):  # NumPy's scalars give inf instead
        _nonzero(y)
        return x.astype(F64) / y.astype(F64)
    return x / y


def _shift(left: bool, x: IRValue, y: IRValue) -> IRValue:
    x, y = integer(x), integer(y)
    require(y >= 0, ValueError, "negative shift count")
    count = vec.minimum(y.view(U64), 63).view(I64)
    return where(y > 63, 0, x << count) if left else x >> count


def _power(x: IRValue, y: IRValue) -> IRValue:
    result = typed.power(x, y)
    if x.dtype == F64:
        are_finite = (abs(x) < math.inf) & (abs(y) < math.inf)
        require(~(are_finite & (x == 0) & (y < 0)), ZeroDivisionError, "zero to a negative power")
        require(~are_finite | (result == result), ValueError, "a negative number to a fractional power")
        require(~are_finite | (abs(result) < math.inf), OverflowError, "the power is too large")
    return result


ARITHMETIC: dict[Any, Callable[[IRValue, IRValue], Any]] = {
    operator.floordiv: lambda x, y: _divmod(x, y)[0],
    operator.mod: lambda x, y: _divmod(x, y)[1],
    operator.truediv: _divide,
    operator.lshift: functools.partial(_shift, True),
    operator.rshift: functools.partial(_shift, False),
    operator.pow: _power,
}


def arithmetic(function: Callable[..., Any], a: Any, b: Any) -> Any:
    """A binary operator on numbers."""
    if isinstance(b, int) and 0 < b < 2**63 and b & (b - 1) == 0 and number(a).dtype == I64:
        if function is operator.floordiv:
            return number(a) >> (b.bit_length() - 1)
        if function is operator.mod:
            return number(a) & (b - 1)
    x, y = number(a), number(b)
    ranks = [each.dtype if each.dtype in NUMBER_RANKS else I64 for each in (x, y)]
    dtype = max(*ranks, BOOL if function in BITWISE else I64, key=NUMBER_RANKS.index)
    if function is operator.matmul or (function in BITWISE and dtype.kind == "f"):
        raise KernelError(f"{x} and {y} have no operator `{function.__name__.rstrip('_')}`")
    return ARITHMETIC.get(function, function)(x.astype(dtype), y.astype(dtype))


def _exact(function: Callable[..., Any], a: Any, b: Any) -> Any:
    """`arithmetic`, with the types that Python would give."""
    if numpy_type(a) is not None or numpy_type(b) is not None:
        return typed.binary(function, a, b)
    is_whole = all(isinstance(each, int) or number(each).dtype.kind != "f" for each in (a, b))
    if is_whole and function in COMPARISONS:
        return typed.compare(function, a, b)
    if function is operator.truediv or (function is operator.pow and isinstance(b, int) and b < 0):
        return arithmetic(function, real(a), real(b))
    if is_whole and any(isinstance(each, int) and each >= 2**63 for each in (a, b)):
        if function is operator.rshift and isinstance(a, int):
            require(integer(b) >= 0, ValueError, "negative shift count")
            return plain(typed.binary(function, np.uint64(a), b))
        if function not in (operator.add, operator.sub, operator.mul, *BITWISE) and not (
            function is operator.lshift and isinstance(a, int)
        ):
            raise KernelError("this constant is too large for a signed 64-bit integer; use np.uint64")
    return arithmetic(function, a, b)


def _reflected(name: str, a: IRValue, b: Record) -> Any:
    """Let the right operand do it, as in `n + p`. An IRValue's own operators take only numbers."""
    method = getattr(b, f"__{MIRRORED.get(name, 'r' + name)}__", None)
    result = method(a) if method else NotImplemented
    if result is NotImplemented:
        raise KernelError(f"a number and {b} have no operator `{name}`")
    return result


def _in_range(items: range, x: IRValue) -> Any:
    if not items:
        return False
    low, high = sorted((items[0], items[-1]))
    return (x >= low) & (x <= high) & ((x - low).remainder(items.step) == 0)


def _contained(container: Any) -> Any:
    if isinstance(container, set | frozenset):
        return read(tuple, container)
    return container.items if isinstance(container, Choices) else objects.items(container)


def _on_sequences(function: Callable[..., Any], a: Any, b: Any) -> Any:
    a, b = objects.items(a), objects.items(b)
    if isinstance(a, tuple) and isinstance(b, tuple):
        if isinstance(a, Listed) != isinstance(b, Listed):
            raise KernelError("a list and a tuple have no operator")
        if function in COMPARISONS and not is_constant((a, b)):
            raise KernelError("compare tuples of run-time values item by item")
    elif not is_constant(b if isinstance(a, tuple) else a):
        raise KernelError("a tuple and a run-time number have no operator; a tuple's length is a constant")
    result = read(function, a, b) if is_constant((a, b)) else function(a, b)
    return Listed(result) if type(result) is tuple and Listed in (type(a), type(b)) else result


def binary(function: Callable[..., Any], a: Any, b: Any) -> Any:
    if function in (operator.is_, operator.is_not):
        if not is_constant((a, b)) and not any(x is None for x in (a, b)):
            raise KernelError("`is` compares with None; use == for numbers")
        return function(a, b)
    if is_constant((a, b)) and Listed not in (type(a), type(b)):
        return read(function, a, b)
    if (result := objects.binary(function, a, b)) is not NotImplemented:
        return truth(result) if function is operator.contains else result
    inverts_eq = function is operator.ne and not isinstance(a, tuple)  # a tuple has a `!=` of its own
    if inverts_eq and (result := objects.binary(operator.eq, a, b)) is not NotImplemented:
        return unary(operator.not_, result)
    if function is operator.contains and isinstance(items := _contained(a), tuple):
        return fold(operator.or_, [truth(binary(operator.eq, item, b)) for item in items], False)
    if function is operator.contains and isinstance(b, Mixed):
        return for_each_type(functools.partial(binary, function), a, b)
    if function is operator.contains and isinstance(a, range) and isinstance(b, IRValue):
        return _in_range(a, integer(b))
    if function in (operator.eq, operator.ne) and (a is None or b is None):
        return (a is b) == (function is operator.eq)
    if isinstance(a, tuple | list) or isinstance(b, tuple | list):
        return _on_sequences(function, a, b)
    if compiling.get().is_exact and all(is_number(x) and not getattr(x, "n", None) for x in (a, b)):
        return for_each_type(functools.partial(_exact, function), a, b)
    a, b = plain(a), plain(b)
    if any(isinstance(leaf, MutableRef) for x in (a, b) if isinstance(x, Record) for leaf in leaves(x)):
        raise KernelError("registers have no operators; use an instruction such as Reg.Add")
    if isinstance(a, IRValue) or isinstance(b, IRValue):  # a constant half must keep its type
        a, b = (lift(x) if isinstance(x, np.generic) else x for x in (a, b))
    if isinstance(a, IRValue) and isinstance(b, Record):
        return _reflected(function.__name__.rstrip("_"), a, b)
    if any(isinstance(x, Record) for x in (a, b)):
        return function(a, b)
    if any(isinstance(x, IRValue) and x.n for x in (a, b)):
        return function(a, b)
    return arithmetic(function, a, b)


def unary(function: Callable[..., Any], a: Any) -> Any:
    if function is operator.not_:
        held = truth(a)
        return ~held if isinstance(held, IRValue) else not held
    if is_constant(a):
        return read(function, a)
    if (result := objects.special(function.__name__, a)) is not NotImplemented:
        return result
    if isinstance(a, Mixed):
        return for_each_type(functools.partial(unary, function), a)
    if isinstance(a, NumPyScalar):
        return typed.unary(function, a)
    if not isinstance(a, IRValue) or a.n:
        return function(a)
    x = integer(a) if a.dtype == BOOL or function is operator.invert else a
    return x if function is operator.pos else function(x)


def fold(function: Callable[..., Any], items: Any, start: Any) -> Any:
    return functools.reduce(functools.partial(binary, function), objects.items(items), start)


def _extreme(beats: Callable[..., Any], *items: Any) -> Any:
    if len(items) == 1 and is_number(items[0]):
        raise KernelError("min and max take a tuple, or several numbers")
    best, *rest = objects.items(items[0]) if len(items) == 1 else items
    for item in rest:
        better = truth(binary(beats, item, best))
        best = choose(better, item, best) if isinstance(better, IRValue) else item if better else best
    return best


def _whole(name: str, value: Any) -> Any:
    """A number as a Python integer, rounded by the LLVM function `name`."""
    x = number(value)
    if x.dtype.kind == "f":
        x = vec.call(name, x)
        if compiling.get().is_exact:
            typed.require_whole(real(x), -(2**63), 2**63)
    elif numpy_type(x) == U64:  # with its top bit set, no signed integer holds it
        return choose(x < 0, x, plain(x))
    return to_integer(x)


def _round(number: Any, ndigits: Any = None) -> Any:
    if ndigits is not None:
        raise KernelError("round() of a run-time number takes no digits; write round(x * 10) / 10")
    return _of_number("round", functools.partial(_whole, "rint"))(number)


def _of_number(method: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """A function of one number, which a class can define for itself by `method`."""

    def apply(value: Any, /) -> Any:
        if method == "trunc" and (dtype := numpy_type(value)) is not None:
            math.trunc(dtype.type(0))  # for the error that most of NumPy's types give
        result = objects.special(method, value)
        return for_each_type(function, value) if result is NotImplemented else result

    return apply


def _divmod_of(a: Any, b: Any, /) -> Any:
    result = objects.binary(divmod, a, b)
    if result is NotImplemented and not (is_number(a) and is_number(b)):
        raise KernelError(f"divmod() takes numbers, not {a} and {b}")
    return (
        (binary(operator.floordiv, a, b), binary(operator.mod, a, b)) if result is NotImplemented else result
    )


def _libm(name: str, value: Any, /) -> IRValue:
    x = real(value)
    if name.startswith(("log", "sqrt")):
        require(~(x < 0 if name == "sqrt" else x <= 0), ValueError, "math domain error")
    result = vec.call(name, x)
    if name == "exp":
        require((result != math.inf) | (x == math.inf), OverflowError, "math range error")
    return result


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    bool: truth,
    int: _of_number("int", functools.partial(_whole, "trunc")),
    float: _of_number("float", real),
    abs: lambda x, /: unary(abs, x),
    divmod: _divmod_of,
    pow: lambda base, exp: binary(operator.pow, base, exp),
    min: lambda *items: _extreme(operator.lt, *items),
    max: lambda *items: _extreme(operator.gt, *items),
    sum: lambda items, /, start=0: fold(operator.add, items, start),
    any: lambda items, /: fold(operator.or_, map(truth, objects.items(items)), False),
    all: lambda items, /: fold(operator.and_, map(truth, objects.items(items)), True),
    math.prod: lambda items, /, start=1: fold(operator.mul, items, start),
    round: _round,
    **{
        getattr(math, name): _of_number(name, functools.partial(_whole, name))
        for name in ("floor", "ceil", "trunc")
    },
    math.isnan: lambda x, /: real(x) != real(x),
    math.isinf: lambda x, /: abs(real(x)) == math.inf,
    math.isfinite: lambda x, /: abs(real(x)) < math.inf,
    **{
        getattr(math, name): functools.partial(_libm, name)
        for name in ("sqrt", "exp", "log", "log2", "log10", "fabs")
    },
}
