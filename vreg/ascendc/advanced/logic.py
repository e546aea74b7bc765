"""Tests, logic, clamping and choosing, on the first `count` elements. A truth is 1 or 0 in dst's type."""

import math
import operator
from collections.abc import Callable
from typing import Any

from vreg.ascendc.advanced.families import Variant, enter, high_level
from vreg.ascendc.advanced.maths_options import ClampConfig, LogicalAndsConfig
from vreg.ascendc.advanced.tiles import (
    LANES,
    Tile,
    charge,
    elementwise,
    reading,
    require_type,
    scalar,
    sweep,
    writing,
)
from vreg.dtypes import BOOL, F16, F32, FLOATS, I16, INTEGERS, U16
from vreg.emit.operands import Local, Scalar, UInt32
from vreg.emit.pointer import Pointer
from vreg.native import vec
from vreg.native.vec import IRValue, where
from vreg.numerics.elements import element_bits

Formula = Callable[..., IRValue]
NUMBERS = (*INTEGERS, *FLOATS)
SRC = "const LocalTensor<U>& src"


def _test(
    dst: Local,
    src: Local,
    sharedTmpBuffer: Local,
    count: UInt32,
    *,
    config: ClampConfig | None = None,
    test: Formula,
) -> None:
    require_type("the tensor to test", FLOATS, src)
    elementwise(test, [dst], [src], count, 2)


for _name, _formula, _cpp in (
    ("IsNan", lambda x: x != x, f"<config, T, U>(dst, {SRC}"),
    ("IsInf", lambda x: abs(x) == math.inf, f"<config, T, U>(dst, {SRC}"),
    ("IsFinite", lambda x: abs(x) < math.inf, f"<U, T>(dst, {SRC}"),
):
    _define = Variant(_test, {"test": _formula}, f"dst = {_name.lower()}(src).")
    enter(_name, _define, f"{_cpp}, sharedTmpBuffer, count)", dtypes=(BOOL, *FLOATS))


def _binary(
    dst: Local,
    src0: Local,
    src1: Local,
    count: UInt32,
    *,
    config: ClampConfig | None = None,
    formula: Formula,
) -> None:
    elementwise(formula, [dst], [src0, src1], count)


def _on_truths(operation: Formula) -> Formula:
    return lambda *operands: operation(*(each != 0 for each in operands))


def _with_scalar(
    dst: Local, src0: Local | Scalar, src1: Local | Scalar, count: UInt32,
    *, config: LogicalAndsConfig | None = None, formula: Formula,
) -> None:  # fmt: skip
    sources = [src0, src1]
    if all(isinstance(each, Pointer) for each in sources):
        single = reading(sources.pop((config or LogicalAndsConfig()).scalarTensorIndex), 1, align=1)
        single.consume(1)
        sources.append(single.get(None))
    else:
        dtype = next((each.dtype for each in sources if isinstance(each, Pointer)), BOOL)
        sources = [each if isinstance(each, Pointer) else scalar(each, dtype) for each in sources]
    elementwise(formula, [dst], sources, count)


for _name, _operation in {"And": operator.and_, "Or": operator.or_, "Xor": operator.xor}.items():
    _define = Variant(_binary, {"formula": _operation}, f"dst = src0 {_name.lower()} src1, bit by bit.")
    enter(f"Bitwise{_name}", _define, "<config, T>(dst, src0, src1, count)", dtypes=INTEGERS, mixed=False)
    _fixed, _doc = {"formula": _on_truths(_operation)}, f"dst = (src0 != 0) {_name.lower()} (src1 != 0)."
    _cpp = f"<config, T, U>(dst, {SRC}0, {SRC}1, count)"
    enter(f"Logical{_name}", Variant(_binary, _fixed, _doc), _cpp, dtypes=[BOOL])
    if _name != "Xor":
        _cpp = "<config, T, U, S>(dst, const U& src0, const S& src1, count)"
        enter(
            f"Logical{_name}s", Variant(_with_scalar, _fixed, f"{_doc} One is a scalar."), _cpp, dtypes=[BOOL]
        )


@high_level("<config, T>(dst, src, count)", dtypes=INTEGERS, mixed=False)
def BitwiseNot(dst: Local, src: Local, count: UInt32, *, config: ClampConfig | None = None) -> None:
    """dst = ~src."""
    elementwise(operator.invert, [dst], [src], count)


@high_level(f"<config, T, U>(dst, {SRC}, count)", dtypes=[BOOL])
def LogicalNot(dst: Local, src: Local, count: UInt32, *, config: ClampConfig | None = None) -> None:
    """dst = (src == 0)."""
    elementwise(lambda x: x == 0, [dst], [src], count)


@high_level("<T, bool isReuseSource = false>(dst, src0, src1, sharedTmpBuffer, count)", dtypes=(I16, U16))
def Xor(dst: Local, src0: Local, src1: Local, sharedTmpBuffer: Local, count: UInt32) -> None:
    """dst = src0 ^ src1."""
    elementwise(operator.xor, [dst], [src0, src1], count)


def _at_most(x: IRValue, bound: IRValue) -> IRValue:
    return where((x > bound) | (bound != bound), bound, x)


def _at_least(x: IRValue, bound: IRValue) -> IRValue:
    return where((x < bound) | (bound != bound), bound, x)


def _bound(
    dst: Local, src: Local, sharedTmpBuffer: Local, bound: Scalar, count: UInt32, *, formula: Formula
) -> None:
    elementwise(formula, [dst], [src, scalar(bound, src.dtype)], count)


for _name, _limit, _doc in (("ClampMax", _at_most, "min"), ("ClampMin", _at_least, "max")):
    _cpp = "<T, bool isReuseSource = false>(dst, src, sharedTmpBuffer, bound, count)"
    enter(_name, Variant(_bound, {"formula": _limit}, f"dst = {_doc}(src, bound)."), _cpp, dtypes=(F16, F32))


@high_level("<config, T, U, S>(dst, src, const U& min, const S& max, count)", dtypes=NUMBERS, mixed=False)
def Clamp(
    dst: Local, src: Local, min: Local | Scalar, max: Local | Scalar, count: UInt32,
    *, config: ClampConfig | None = None,
) -> None:  # fmt: skip
    """dst = src, raised to `min` and then lowered to `max`. Each is a tensor or a scalar. NaN wins."""
    bounds = [each if isinstance(each, Pointer) else scalar(each, dst.dtype) for each in (min, max)]
    elementwise(lambda x, low, high: _at_most(_at_least(x, low), high), [dst], [src, *bounds], count, 2)


@high_level("<T, U, S, V>(dst, const U& src0, const S& src1, const LocalTensor<V>& condition, count)")
def Where(dst: Local, src0: Local | Scalar, src1: Local | Scalar, condition: Local, count: UInt32) -> None:
    """dst = src0 where `condition` is true, else src1. Each is a tensor or a scalar."""
    require_type("the condition", [BOOL], condition)
    require_type("the choices", [dst.dtype], *(each for each in (src0, src1) if isinstance(each, Pointer)))
    choices = [
        reading(x, count) if isinstance(x, Pointer) else element_bits(x, dst.dtype) for x in (src0, src1)
    ]
    truths, result = reading(condition, count), writing(dst, count)

    def flaws(start: Any, length: Any) -> list[IRValue]:
        return [
            (x + start).flaw(length) if isinstance(x, Tile) else vec.match(0)[0] for x in (truths, *choices)
        ]

    def settle_one(i: IRValue) -> None:
        own, first, second = flaws(i, 1)
        (result + i).settle(1, where(own != 0, own, where((truths + i).bits(None) != 0, first, second)))

    def trip(start: IRValue, left: IRValue) -> None:
        first, second = ((x + start).bits(LANES) if isinstance(x, Tile) else x for x in choices)
        (result + start).put_bits(where((truths + start).bits(LANES) != 0, first, second), left)

    own, first, second = flaws(0, count)
    vec.branch(own | first | second != 0, lambda: vec.repeat(count, settle_one), lambda: result.settle(count))
    sweep(count, trip)
    charge(2, count * result.size)
