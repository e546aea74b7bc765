"""Integers that are linear in the loop counters, and the guards under which they stay so.

Adding and multiplying are exact, as they wrap alike in any width. Widening, comparing and masking are not,
so each looks at the least and the greatest value over all trips, and requires that they behave alike.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from vreg.dtypes import BOOL, I64, U64
from vreg.emit.twins.nest import Loop
from vreg.native.vec import IRValue, const, maximum, minimum, where

MAX_TRIPS = 2**14  # of one loop
MAX_SLOPE = 2**32
MAX_ORDERED = 2**62  # the difference of two such numbers does not wrap
SMALL_MASK = 255
MAX_FACTOR = 2**31
ZERO, TRUE = const(0, I64), const(1, BOOL)
ARITHMETIC = ("add", "sub", "mul", "and", "or", "xor")
ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}


class Linear(NamedTuple):
    """`base` in the first trip of every loop, and a loop's slope more in each further one.

    Both have 64 bits, of which only the low `bits` count.
    """

    bits: int
    base: IRValue
    slopes: dict[Loop, IRValue]

    def joined(self, other: Linear, join: Callable[[IRValue, IRValue], IRValue]) -> Linear:
        loops = self.slopes | other.slopes
        slopes = {loop: join(self.slope(loop), other.slope(loop)) for loop in loops}
        return Linear(self.bits, join(self.base, other.base), slopes)

    def slope(self, loop: Loop) -> IRValue:
        return self.slopes.get(loop, ZERO)

    def times(self, factor: IRValue) -> Linear:
        return Linear(self.bits, self.base * factor, {x: slope * factor for x, slope in self.slopes.items()})


def widened(word: IRValue, bits: int, is_signed: bool) -> IRValue:
    if bits == 64:
        return word
    return word << 64 - bits >> 64 - bits if is_signed else word & (1 << bits) - 1


def is_within(word: IRValue, limit: int) -> IRValue:
    return (word + limit).view(U64) < 2 * limit


class Trips(NamedTuple):
    """Some trips of each loop around an instruction."""

    number: Callable[[Loop], IRValue]
    require: Callable[[IRValue], None]

    def bounds(self, x: Linear) -> tuple[IRValue, IRValue]:
        """The least and the greatest value, unless they wrap."""
        low = high = x.base
        for loop, slope in x.slopes.items():
            self.require(is_within(slope, MAX_SLOPE))
            last = self.number(loop) - 1
            low, high = low + minimum(slope, 0) * last, high + maximum(slope, 0) * last
        return low, high

    def is_constant(self, x: Linear) -> IRValue:
        found = TRUE
        for loop, slope in x.slopes.items():
            found &= (widened(slope, x.bits, False) == 0) | (self.number(loop) <= 1)
        return found

    def is_zero(self, x: Linear) -> IRValue:
        return self.is_constant(x) & (widened(x.base, x.bits, False) == 0)

    def constant(self, x: Linear) -> IRValue:
        if x.slopes:
            self.require(self.is_constant(x))
        return x.base

    def require_between(self, x: Linear, least: int, beyond: int) -> None:
        low, high = self.bounds(x)
        self.require(low >= least)
        self.require(high < beyond)
        if x.slopes:
            self.require(is_within(x.base, MAX_ORDERED))

    def widen(self, x: Linear, is_signed: bool) -> Linear:
        if x.bits == 64:
            return x
        slopes = {loop: widened(slope, x.bits, True) for loop, slope in x.slopes.items()}
        wide, least = Linear(64, widened(x.base, x.bits, is_signed), slopes), -is_signed << x.bits - 1
        if slopes:
            self.require_between(wide, least, least + (1 << x.bits))
        return wide

    def compare(self, predicate: str, x: Linear, y: Linear) -> IRValue:
        """The result, which must be the same in every trip."""
        is_signed = predicate.startswith("s")
        if predicate in ("eq", "ne"):
            difference = x.joined(y, operator.sub)
            slopes = {loop: widened(slope, x.bits, True) for loop, slope in difference.slopes.items()}
            low, high = self.bounds(Linear(64, base := widened(difference.base, x.bits, True), slopes))
            never_zero = (low > 0) | (high < 0)
            limit = min(MAX_ORDERED, 2**x.bits - 1)
            self.require((low == high) | (never_zero & is_within(low, limit) & is_within(high, limit)))
            return base == 0 if predicate == "eq" else base != 0
        order, x, y = ORDERS[predicate[1:]], self.widen(x, is_signed), self.widen(y, is_signed)
        for each in (x, y):
            if is_signed:
                self.require(is_within(each.base, MAX_ORDERED // 2))
                self.bounds(each)  # which limits its slopes
            else:
                self.require_between(each, 0, MAX_ORDERED // 2)
        low, high = self.bounds(x.joined(y, operator.sub))
        self.require(order(low, 0) == order(high, 0))
        return order(x.base, y.base)

    def arithmetic(self, opcode: str, x: Linear, y: Linear) -> Linear:
        """One of `ARITHMETIC`."""
        if opcode in ("add", "sub"):
            return x.joined(y, getattr(operator, opcode))
        if opcode == "mul":
            self.require(self.is_constant(x) | self.is_constant(y))
            return x.times(y.base).joined(y.times(x.base), operator.add)._replace(base=x.base * y.base)
        self.require(self.is_zero(x) | self.is_zero(y) | (self.is_constant(x) & self.is_constant(y)))
        if opcode == "and":
            return Linear(x.bits, x.base & y.base, {})
        return x.joined(y, operator.add)._replace(base=x.base | y.base if opcode == "or" else x.base ^ y.base)

    def require_exact(self, opcode: str, x: Linear, y: Linear, is_signed: bool) -> None:
        """That some arithmetic does not overflow."""
        wide = [self.widen(each, is_signed) for each in (x, y)]
        for each in wide:
            self.require_between(each, -is_signed * MAX_FACTOR, MAX_FACTOR)
        least = -is_signed << min(x.bits - 1, 62)
        self.require_between(self.arithmetic(opcode, *wide), least, min(least + (1 << x.bits), MAX_ORDERED))

    def shifted(self, x: Linear, count: int, is_signed: bool) -> Linear:
        """`x >> count`. Either the bits that it drops must not change, or those that it keeps."""
        wide = self.widen(x, is_signed)
        self.require_between(wide, -is_signed * MAX_ORDERED, MAX_ORDERED)
        (low, high), is_even = self.bounds(wide), self.is_constant(wide._replace(bits=count))
        self.require(is_even | (low >> count == high >> count))
        slopes = {loop: where(is_even, slope >> count, 0) for loop, slope in wide.slopes.items()}
        return Linear(x.bits, wide.base >> count, slopes)

    def low_bits(self, x: Linear, mask: int) -> Linear:
        """`x & mask`, for a mask of low bits: an offset in a block, which must not change, or a position."""
        bits = mask.bit_length()
        if mask <= SMALL_MASK:
            return Linear(x.bits, self.constant(x._replace(bits=bits)) & mask, {})
        return self.widen(x._replace(bits=bits), False)._replace(bits=x.bits)

    def masked(self, x: Linear, mask: int) -> Linear | None:
        """`x & mask`, if the mask has just some low bits, or all but those."""
        others = ~mask & (1 << x.bits) - 1
        if not others:
            return x
        if mask and not mask & mask + 1:
            return self.low_bits(x, mask)
        return None if others & others + 1 else x.joined(self.low_bits(x, others), operator.sub)


def chosen(condition: IRValue, yes: Linear, no: Linear) -> Linear:
    return yes.joined(no, lambda x, y: where(condition, x, y))
