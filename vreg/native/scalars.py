"""Python's operators and number functions on run-time scalars.

Integers are 64 bits wide. Floats follow NumPy: a Python float takes the type of a float32 beside it.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from vreg.dtypes import BOOL, F64, I64, U64
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.context import compiling
from vreg.native.values import (
    NUMBER_RANKS,
    Cell,
    Value,
    build,
    is_constant,
    join,
    kind_of,
    leaves,
    lift,
    number,
    parts,
)
from vreg.native.vec import Vec, where

COMPARISONS = (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge)
BITWISE = (operator.and_, operator.or_, operator.xor)
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def truth(value: Any) -> Any:
    if isinstance(value, tuple) or is_constant(value):
        return bool(value)
    return number(value).astype(BOOL)


def choose(condition: Vec, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, without a branch."""
    kind = join(kind_of(yes), kind_of(no))
    moved: list[Cell] = []
    columns = [] if kind is None else [parts(each, kind, moved) for each in (yes, no)]
    if kind is None or moved:
        raise KernelError(f"cannot choose between {yes} and {no} at run time")
    return build(kind, (where(condition, *pair) for pair in zip(*columns, strict=True)))


def integer(value: Any) -> Vec:
    x = number(value)
    if x.dtype.kind == "f" or x.n:
        raise KernelError(f"expected an integer, not {value if is_constant(value) else 'a float'}")
    return x.astype(I64)


def to_integer(value: Any) -> Vec:
    """Toward zero. Where C leaves the result open it is the nearest int64, and 0 for NaN."""
    x = number(value)
    if x.dtype.kind != "f":
        return x.astype(I64)
    x = x.astype(F64)
    return Vec(vec.intrinsic("fptosi.sat.i64", vec.llvm_type(I64), [x.ir], 1), I64)


def _nonzero(y: Vec) -> None:
    compiling.get().require(y != 0, ZeroDivisionError, "division by zero")


def _divmod(x: Vec, y: Vec) -> tuple[Vec, Vec]:
    if x.dtype in (I64, F64):  # NumPy's scalars give inf and NaN instead
        _nonzero(y)
    if x.dtype.kind == "f":
        rest = x.remainder(y)
        rest = where((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest)
        return where(y == 0, x / y, vec.call("rint", (x - rest) / y)), rest
    divisor = where(y == -1, 1, y)  # the most negative integer over -1 would trap
    quotient, rest = where(y == -1, -x, x.quotient(divisor)), x.remainder(divisor)
    below = (rest != 0) & ((rest ^ y) < 0)
    return quotient - below.astype(I64), where(below, rest + y, rest)


def _divide(x: Vec, y: Vec) -> Vec:
    if x.dtype in (I64, F64):  # NumPy's scalars give inf instead
        _nonzero(y)
        return x.astype(F64) / y.astype(F64)
    return x / y


def _shift(left: bool, x: Vec, y: Vec) -> Vec:
    x, y = integer(x), integer(y)
    compiling.get().require(y >= 0, ValueError, "negative shift count")
    count = vec.minimum(y.view(U64), 63).view(I64)
    return where(y > 63, 0, x << count) if left else x >> count


def _power(x: Vec, y: Vec) -> Vec:
    if x.dtype.kind == "f":
        return vec.call("pow", x, y)
    compiling.get().require(y >= 0, ValueError, "an integer to a negative power")
    result = x.like(1)
    for bit in range(63):
        result, x = where((y >> bit & 1) != 0, result * x, result), x * x
    return result


ARITHMETIC: dict[Any, Callable[[Vec, Vec], Any]] = {
    operator.floordiv: lambda x, y: _divmod(x, y)[0],
    operator.mod: lambda x, y: _divmod(x, y)[1],
    operator.truediv: _divide,
    operator.lshift: functools.partial(_shift, True),
    operator.rshift: functools.partial(_shift, False),
    operator.pow: _power,
}


def arithmetic(function: Callable[..., Any], a: Any, b: Any) -> Any:
    """A binary operator on numbers."""
    if isinstance(b, int) and b > 0 and b & (b - 1) == 0 and number(a).dtype == I64:
        if function is operator.floordiv:
            return number(a) >> (b.bit_length() - 1)
        if function is operator.mod:
            return number(a) & (b - 1)
    x, y = number(a), number(b)
    ranks = [each.dtype if each.dtype in NUMBER_RANKS else I64 for each in (x, y)]
    dtype = max(*ranks, BOOL if function in BITWISE else I64, key=NUMBER_RANKS.index)
    return ARITHMETIC.get(function, function)(x.astype(dtype), y.astype(dtype))


def _reflected(name: str, a: Vec, b: Value) -> Any:
    """Let the right operand do it, as in `n + p`. A Vec's own operators take only numbers."""
    method = getattr(b, f"__{MIRRORED.get(name, 'r' + name)}__", None)
    result = method(a) if method else NotImplemented
    if result is NotImplemented:
        raise KernelError(f"a number and {b} have no operator `{name}`")
    return result


def _in_range(items: range, x: Vec) -> Any:
    if not items:
        return False
    low, high = sorted((items[0], items[-1]))
    return (x >= low) & (x <= high) & ((x - low).remainder(items.step) == 0)


def binary(function: Callable[..., Any], a: Any, b: Any) -> Any:
    if function is operator.contains and isinstance(a, tuple):
        return fold(operator.or_, [binary(operator.eq, item, b) for item in a], False)
    if function is operator.contains and isinstance(a, range) and isinstance(b, Vec):
        return _in_range(a, integer(b))
    if function in (operator.eq, operator.ne) and (a is None or b is None):
        return (a is b) == (function is operator.eq)
    if function in (operator.is_, operator.is_not):
        if not is_constant((a, b)) and not any(x is None for x in (a, b)):
            raise KernelError("`is` compares with None; use == for numbers")
        return function(a, b)
    if isinstance(a, tuple) and isinstance(b, tuple) and function in COMPARISONS and not is_constant((a, b)):
        raise KernelError("compare tuples of run-time values item by item")
    if any(isinstance(x, tuple) and isinstance(y, Vec) for x, y in ((a, b), (b, a))):
        raise KernelError("a tuple and a run-time number have no operator; a tuple's length is a constant")
    if any(isinstance(leaf, Cell) for x in (a, b) if isinstance(x, Value) for leaf in leaves(x)):
        raise KernelError("registers have no operators; use an instruction such as Reg.Add")
    if isinstance(a, Vec) or isinstance(b, Vec):  # a constant half must keep its type
        a, b = (lift(x) if isinstance(x, np.generic) else x for x in (a, b))
    if isinstance(a, Vec) and isinstance(b, Value):
        return _reflected(function.__name__.rstrip("_"), a, b)
    if any(isinstance(x, Value | tuple) for x in (a, b)) or is_constant((a, b)):
        return function(a, b)
    if any(isinstance(x, Vec) and x.n for x in (a, b)):
        return function(a, b)
    return arithmetic(function, a, b)


def unary(function: Callable[..., Any], a: Any) -> Any:
    if function is operator.not_:
        held = truth(a)
        return ~held if isinstance(held, Vec) else not held
    if not isinstance(a, Vec) or a.n:
        return function(a)
    x = a.astype(I64) if a.dtype == BOOL else a
    return x if function is operator.pos else function(x)


def fold(function: Callable[..., Any], items: Any, start: Any) -> Any:
    return functools.reduce(functools.partial(binary, function), items, start)


def _extreme(beats: Callable[..., Any], *items: Any) -> Any:
    if len(items) == 1 and isinstance(items[0], Vec):
        raise KernelError("min and max take a tuple, or several numbers")
    best, *rest = items[0] if len(items) == 1 else items
    for item in rest:
        better = binary(beats, item, best)
        best = choose(better, item, best) if isinstance(better, Vec) else item if better else best
    return best


def _real(value: Any) -> Vec:
    return number(value).astype(F64)


def _rounded(name: str, value: Any) -> Vec:
    x = number(value)
    return to_integer(vec.call(name, x) if x.dtype.kind == "f" else x)


def _libm(name: str, value: Any) -> Vec:
    x = _real(value)
    if name.startswith(("log", "sqrt")):
        compiling.get().require(~(x < 0 if name == "sqrt" else x <= 0), ValueError, "math domain error")
    return vec.call(name, x)


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    bool: truth,
    int: to_integer,
    float: _real,
    abs: functools.partial(unary, abs),
    divmod: lambda a, b: (binary(operator.floordiv, a, b), binary(operator.mod, a, b)),
    pow: functools.partial(binary, operator.pow),
    min: functools.partial(_extreme, operator.lt),
    max: functools.partial(_extreme, operator.gt),
    sum: lambda items, start=0: fold(operator.add, items, start),
    any: lambda items: fold(operator.or_, map(truth, items), False),
    all: lambda items: fold(operator.and_, map(truth, items), True),
    math.prod: lambda items, start=1: fold(operator.mul, items, start),
    round: functools.partial(_rounded, "rint"),
    math.floor: functools.partial(_rounded, "floor"),
    math.ceil: functools.partial(_rounded, "ceil"),
    math.trunc: to_integer,
    math.isnan: lambda x: _real(x) != _real(x),
    math.isinf: lambda x: abs(_real(x)) == math.inf,
    math.isfinite: lambda x: abs(_real(x)) < math.inf,
    **{
        getattr(math, name): functools.partial(_libm, name)
        for name in ("sqrt", "exp", "log", "log2", "log10", "fabs")
    },
}
