"""Reducing many values in the order of the vendor's library.

The values past the largest power of two are folded onto the first ones. Then the upper half is folded onto
the lower half until one is left. A row is reduced as registers in that way, and then by pairs of lanes.
SoftMax and the calls on [B, S, H] take the registers of a row in turn instead.
"""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vreg.ascendc.advanced.tiles import Count, first_lanes
from vreg.dtypes import F32, DType
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, count_zeros, maximum, where

ROW_LANES = 64
MAX_DEPTH = 32


class Operation(NamedTuple):
    combine: Callable[[IRValue, IRValue], IRValue]
    neutral: float

    def neutral_in(self, dtype: DType) -> float:
        return (
            self.neutral
            if dtype.kind == "f"
            else min(max(self.neutral, np.iinfo(dtype).min), np.iinfo(dtype).max)
        )


ADD, MULTIPLY = Operation(operator.add, -0.0), Operation(operator.mul, 1)
LARGEST = Operation(lambda x, y: where((x > y) | (x != x), x, y), -math.inf)
SMALLEST = Operation(lambda x, y: where((x < y) | (x != x), x, y), math.inf)


def power_at_most(count: Count) -> IRValue:
    """The largest power of two that is not above `count`, or 1."""
    return 1 << 63 - count_zeros(maximum(integer(count), 1), leading=True)


def fold(
    operation: Operation, count: Count, item: Callable[[IRValue], IRValue], lanes: int, dtype: DType
) -> IRValue:
    """`item(0)` to `item(count - 1)` combined. Each has `lanes` of `dtype`."""
    total, main, size = integer(count), power_at_most(count), lanes * dtype.itemsize
    pending, levels = vec.scratch(MAX_DEPTH * size), count_zeros(main, leading=False)

    def held(depth: IRValue) -> IRValue:
        return vec.load(vec.offset(pending, depth * size), dtype, lanes)

    def merge(depth: IRValue) -> None:
        vec.store(vec.offset(pending, depth * size), operation.combine(held(depth), held(depth + 1)))

    def leaf(number: IRValue) -> None:
        # In bit-reversed order the partners are neighbours, so a value for each level is all that waits.
        depth = vec.call("ctpop", number)
        index = vec.call("bitreverse", number << 32) >> 32 - levels
        is_paired = (index + main < total).astype(total.dtype)
        vec.repeat(
            1 + is_paired,
            lambda k: vec.store(vec.offset(pending, (depth + k) * size), item(index + k * main)),
        )
        vec.repeat(
            is_paired + count_zeros(~number, leading=False), lambda k: merge(depth + is_paired - 1 - k)
        )

    vec.store(pending, vec.const(operation.neutral_in(dtype), dtype, lanes))
    vec.repeat(where(total > 0, main, 0), leaf)
    return held(integer(0))


def fold_row(operation: Operation, count: Count, part: Callable[[IRValue], IRValue], dtype: DType) -> IRValue:
    """`count` elements as one scalar. `part(start)` gives `ROW_LANES` of them."""

    def register(number: IRValue) -> IRValue:
        start = number * ROW_LANES
        return where(first_lanes(integer(count) - start, ROW_LANES), part(start), operation.neutral_in(dtype))

    return by_pairs(
        operation, fold(operation, integer(count) + (ROW_LANES - 1) >> 6, register, ROW_LANES, dtype)
    )


def by_pairs(operation: Operation, lanes: IRValue, left: int = 1) -> IRValue:
    """Neighbouring lanes combined until `left` remain. One is given as a scalar."""
    while lanes.n != left:
        lanes = operation.combine(lanes[::2], lanes[1::2])
    return lanes[0] if left == 1 else lanes


def in_turn(
    operation: Operation, first: IRValue, count: Count, item: Callable[[IRValue], IRValue]
) -> IRValue:
    """`item(0)` to `item(count - 1)` combined with `first`, one after the other."""
    held = vec.scratch((first.n or 1) * first.dtype.itemsize)
    vec.store(held, first)
    vec.repeat(
        integer(count),
        lambda i: vec.store(held, operation.combine(vec.load(held, first.dtype, first.n), item(i))),
    )
    return vec.load(held, first.dtype, first.n)


def row_in_turn(operation: Operation, count: Count, part: Callable[[IRValue], IRValue]) -> IRValue:
    """As `fold_row` of floats, but the registers are combined one after the other."""
    neutral = vec.const(0 if operation is ADD else operation.neutral, F32, ROW_LANES)

    def register(number: IRValue) -> IRValue:
        start = number * ROW_LANES
        return where(first_lanes(integer(count) - start, ROW_LANES), part(start), neutral)

    return by_pairs(operation, in_turn(operation, neutral, integer(count) + (ROW_LANES - 1) >> 6, register))
