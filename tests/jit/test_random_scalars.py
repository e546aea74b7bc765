"""Seeded random programs over NumPy's scalars give the same compiled, in step mode and in plain Python."""

import random

import numpy as np
import pytest

import vreg

INTEGERS = [f"np.{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["np.float16", "np.float32", "np.float64"]
PRELUDE = """
from typing import NamedTuple
import numpy as np

class Pair(NamedTuple):
    x: int
    y: int

    @property
    def half(self): return self.x * 0.5
    @property
    def parts(self): return (self.x > 0) + (self.y > 0)
    def __add__(self, other): return Pair(self.x + other.y, self.y - other.x)
    def __rmul__(self, factor): return Pair(factor * self.x, self.y // 2)
    def __neg__(self): return Pair(self.y, -self.x)
    def __lt__(self, other): return self.y < other.y
    def __bool__(self): return bool(self.x > self.y)
"""
STATEMENTS = 6


class Writer:
    def __init__(self, seed):
        self.random, self.names = random.Random(seed), []

    def leaf(self):
        pick = self.random.choice
        made = f"{pick(INTEGERS)}({pick('abc')} & 127)"
        negated = f"(~{made})"
        real = f"{pick(FLOATS)}({pick('abc')} / 7)"
        constant = pick(
            ["0", "1", "3", "100", "0.1", "np.uint8(200)", "np.int16(-7)", "np.uint64(2**63 + 5)"]
        )
        return pick([made, negated, negated, real, constant, f"({pick('abc')} & 15)", *self.names[-3:]])

    def expression(self, depth):
        if not depth:
            return self.leaf()
        pick, (x, y) = self.random.choice, (self.expression(depth - 1) for _ in range(2))
        z = self.leaf()
        binary = f"({x} {pick(['+', '-', '*', '//', '%', '/', '&', '|', '^', '>>', '<', '>=', '=='])} {y})"
        pair = pick([f"(Pair({x}, {y}) + Pair({z}, 1))", f"(3 * Pair({x}, {y}))", f"(-Pair({x}, {y}))"])
        others = [
            f"({pick(INTEGERS)}(a & 63) << {z})",
            f"{pick(['-', '~', 'abs'])}({x})",
            f"{pick(['min', 'max'])}({x}, {y})",
            f"({x} if {pick('abc')} & 1 else {y})",
            f"{pick(INTEGERS)}(~{pick(INTEGERS)}(b & 127))",
            f"{pick(FLOATS)}({x})",
            f"{pair}.{pick(['x', 'y', 'half', 'parts'])}",
            f"({z} if Pair({x}, {y}) else Pair(0, {x}) < Pair(0, {z}))",
        ]
        return pick([binary, pick(others)])

    def statement(self, name):
        start = f"    {name} = {self.expression(2)}\n"
        loop = f"    for _ in range(c & 3):\n        {name} {self.random.choice('+-*')}= {self.leaf()}\n"
        return start + loop * (self.random.random() < 0.3)


def define(body, names):
    scope = {"__name__": "random_program"}
    exec(f"{PRELUDE}def program(a, b, c):\n{body}    return {', '.join(names)},", scope)
    return scope["program"]


def is_usable(body, names, inputs):
    """Python runs it, and its own integers stay small."""
    try:
        results = [value for each in inputs for value in define(body, names)(*each)]
    except (TypeError, ArithmeticError, ValueError):
        return False
    return all(type(value) is not int or abs(value) < 2**12 for value in results)


def probes(value):
    """Numbers that show a value in full, and its type."""
    high = np.float32(value)
    low = float(value) - float(high)
    return high, low, value % 127, (value > 0) + value * False + True, (value * False + 100) * 100 * 100 / 3


@vreg.kernel
def store(out, arguments, *, program):
    for row, value in enumerate(program(*arguments)):
        for column, probe in enumerate(probes(value)):
            out.SetValue(5 * row + column, probe)


@pytest.mark.parametrize("seed", range(16))
@np.errstate(all="ignore")
def test_three_ways_agree(seed):
    writer, body = Writer(seed), ""
    inputs = [
        tuple(writer.random.randrange(-999, 999) * 4 + (i >> k & 3) for k in (0, 2, 1)) for i in range(16)
    ]
    while len(writer.names) < STATEMENTS:
        name = f"v{len(writer.names)}"
        if is_usable(longer := body + writer.statement(name), [*writer.names, name], inputs):
            body = longer
            writer.names.append(name)
    program = define(body, writer.names)
    for arguments in inputs:
        expected = np.array([[np.float32(each) for each in probes(value)] for value in program(*arguments)])
        for step in (False, True):
            out = np.zeros_like(expected)
            with vreg.options(step=step):
                store[1](out, arguments, program=program)
            np.testing.assert_array_equal(out, expected, f"{step=}, {arguments}\n{body}")
