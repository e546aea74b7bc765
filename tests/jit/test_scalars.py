"""Scalars and NamedTuples mean the same compiled, in step mode and in plain Python."""

import enum
import math  # noqa: F401 (the expressions use it)
import tracemalloc
from typing import NamedTuple

import numpy as np
import pytest

import vreg
from vreg.native.python.graph import graph


class Tiling(NamedTuple):
    rows: int
    tail: int = 4

    @property
    def half(self):
        return self.rows * 0.5

    @property
    def per_core(self):
        return self.rows / vreg.GetBlockNum()

    @staticmethod
    def third(n):
        return n / 3

    @classmethod
    def usual_tail(cls, rows):
        return cls(rows).tail

    def __eq__(self, rows):
        return self.rows == rows

    def __getitem__(self, index):
        return self.rows * index

    def __contains__(self, row):
        return row < self.rows

    def __call__(self, parts):
        return self.rows / parts

    def __iadd__(self, rows):
        return Tiling(self.rows + rows)

    def __abs__(self):
        return self.rows * 0.25


class Flags(enum.IntFlag):
    LOW = 1


def grown(tiling):
    tiling += 2
    return tiling


def count(*items, extra=0):
    return len(items) + extra


def outcome(function):
    try:
        with np.errstate(all="ignore"):
            return np.float32(function()).tobytes()
    except (OverflowError, ValueError) as error:
        return type(error)


def outcomes(expression):
    """Compiled and in step mode, with an int, a float and a half."""
    kernel = vreg.kernel(eval(f"lambda out, n, x, h: out.SetValue(0, {expression})"))

    def run(step):
        out = np.zeros(1, np.float32)
        with vreg.options(step=step):
            kernel[1](out, 3, 1.26, np.float16(1.3))
        return out[0]

    return [outcome(lambda: run(False)), outcome(lambda: run(True))]


AS_IN_PYTHON = [
    "Tiling(n).half", "Tiling(n).third(n)", "Tiling(n).usual_tail(n)", "Tiling(n) == 3", "Tiling(n)[5]",
    "2 in Tiling(n)", "Tiling(n)(2)", "grown(Tiling(n)).rows", "abs(Tiling(n))", "n & Flags.LOW",
    "min(n, np.iinfo(np.uint64).max)", "min(np.uint32(n) - np.uint32(20), 64)", "np.uint64(n) - np.uint64(4)",
    "int(np.uint64(n) - np.uint64(4)) >> 60", "0xFFFFFFFFFFFFFFFF >> (60 + n)", "n < 2**70", "n**-1",
    "np.uint8(n) < -1", "np.uint8(n) + 300", "np.uint8(n) / 300", "np.uint8(-n)", "np.uint8(x * 300)",
    "np.int8(np.float32(x * 200))", "np.int32(np.float32(x * 1e20))", "np.uint32(-h)", "np.uint8(n) ** 7",
    "np.uint64(np.float32(x * 1e19))", "np.uint8(n) // (n - 3)", "(h > 0) + (h > 1)", "~(h > 0)",
    "1 / max(h - h, 1e-6)", "(0.1 if n > 5 else h) * 0.1", "(0.1 if n < 5 else h) * 0.1",
    "int(x * math.nan)", "round(x * math.inf)", "math.exp(x * 1e9)", "x**1e9",
    "(*(n, 2), x)[2]", "count(*(n, 2), n, extra=n)", "[1, 2, 3][n - 1]", "n in {1, 2, 3}", "n in {4, n}",
    f"sum(({'n, ' * 20}x if n else 2, {'n, ' * 20}))", f"count({'n, ' * 40}n or 1)",
    "vreg.GetVecLen() * np.int16(n * 100)",
]  # fmt: skip


@pytest.mark.parametrize("expression", AS_IN_PYTHON)
def test_both_modes_do_as_python_does(expression):
    expected = outcome(lambda: eval(expression, globals(), {"n": 3, "x": 1.26, "h": np.float16(1.3)}))
    assert outcomes(expression) == [expected, expected]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(vreg.static_cast(np.uint64, n * 1_300_000_000 * 0xAAAAAAAB) >> 33) - 1_299_999_999", 1),
        ("(n << 62) >> 60", -4),
        ("vreg.static_cast(np.uint64, -n)", 2.0**64),
        ("vreg.AlignUp(np.uint8(n * 80), np.uint8(100))", 300),
        ("Tiling(n).per_core + Tiling(5).per_core", 8),
    ],
)
def test_both_modes_wrap_and_convert_alike(expression, expected):
    assert outcomes(expression) == [np.float32(expected).tobytes()] * 2


def test_a_negative_run_time_exponent_is_an_error_in_both_modes():
    assert outcomes("2**-n") == [ValueError, ValueError]


@vreg.vf
def quotients(out, x, divisor):
    out.SetValue(0, x.GetValue(0) // divisor)
    out.SetValue(1, divisor > 0)


@pytest.mark.parametrize("step", [False, True], ids=["compiled", "step"])
def test_uint64_elements_and_arguments_are_unsigned(step):
    out, x = np.zeros(2, np.uint64), np.array([2**64 - 1], np.uint64)
    with vreg.options(step=step):
        for divisor in (3, np.uint64(2**63 + 1), 2**63 + 1):
            quotients(out, x, divisor)
            assert out.tolist() == [(2**64 - 1) // int(divisor), 1]


def test_the_flow_graph_takes_memory_in_proportion_to_the_branches():
    def peak(branches):
        scope = {}
        exec("def f(c):\n" + "".join(f" if c & {i}: c += 1\n" for i in range(branches)), scope)
        tracemalloc.start()
        graph(scope["f"].__code__)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    graph(count.__code__)  # which imports Numba
    assert peak(400) < 2.4 * peak(200)
