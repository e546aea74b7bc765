"""Five vector functions that were written after the tuning, and had no part in it. One needs clang."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numba import njit

import vreg
from bench.layouts import LOAD, STORE, F, draw
from bench.plain_loops import loop
from bench.vector_functions import COUNT, Case, Row, axpy, measured
from vreg import Reg


@loop
def plain_add_bias(out, x, bias, repeats):
    for _ in range(repeats):
        for row in range(out.shape[0]):
            for i in range(out.shape[1]):
                out[row, i] = x[row, i] + bias[i]


@vreg.vf
def normalise(out, x, rows, width):
    a, total, every = Reg.RegTensor(F), Reg.RegTensor(F), Reg.CreateMask(F)
    for start in range(0, rows * width, width):
        Reg.Duplicate(total, 0)
        for at in range(start, start + width, 64):
            Reg.LoadAlign(a, x + at)
            Reg.Mul(a, a, a, every)
            Reg.Add(total, total, a, every)
        Reg.Reduce(total, total, every, type=Reg.ReduceType.SUM)
        Reg.Duplicate(total, total, every)
        Reg.Sqrt(total, total, every)
        for at in range(start, start + width, 64):
            Reg.LoadAlign(a, x + at)
            Reg.Div(a, a, total, every)
            Reg.StoreAlign(out + at, a, every)


@njit(cache=True, error_model="numpy", fastmath={"reassoc", "nsz"})
def plain_normalise(out, x, repeats):
    for _ in range(repeats):
        for row in range(x.shape[0]):
            total = F(0)
            for i in range(x.shape[1]):
                total += x[row, i] * x[row, i]
            length = np.sqrt(total)
            for i in range(x.shape[1]):
                out[row, i] = x[row, i] / length


@vreg.vf
def raise_to(x, floor, count):
    a, b, is_lower, every = Reg.RegTensor(F), Reg.RegTensor(F), Reg.MaskReg(), Reg.CreateMask(F)
    for at in range(0, count, 64):
        Reg.LoadAlign(a, x + at)
        Reg.LoadAlign(b, floor + at)
        Reg.Compare(is_lower, a, b, every, mode=vreg.CMPMODE.LE)
        Reg.StoreAlign(x + at, b, is_lower)


@loop
def plain_raise_to(x, floor, repeats):
    for _ in range(repeats):
        for i in range(x.size):
            old, new = x[i], floor[i]
            x[i] = new if old <= new else old


@vreg.vf
def multiply_pairs(out, x, count):
    a, b, every = Reg.RegTensor(F), Reg.RegTensor(F), Reg.CreateMask(F)
    for at in range(0, count, 64):
        Reg.LoadAlign(a, b, x + 2 * at, dist=Reg.LoadDist.DIST_DINTLV_B32)
        Reg.Mul(a, a, b, every)
        Reg.StoreAlign(out + at, a, every)


@loop
def plain_multiply_pairs(out, x, repeats):
    for _ in range(repeats):
        for i in range(out.size):
            out[i] = x[2 * i] * x[2 * i + 1]


@vreg.vf
def accumulate_rows(out, x, factor, rows, width):
    axpy(out, x, x, factor, width)
    for row in range(1, rows):
        Reg.LocalMemBar(STORE, LOAD)
        axpy(out, x + row * width, out, factor, width)


@loop
def plain_accumulate_rows(out, x, factor, repeats):
    for _ in range(repeats):
        for i in range(out.size):
            out[i] = x[0, i] * factor + x[0, i]
        for row in range(1, x.shape[0]):
            for i in range(out.size):
                out[i] += x[row, i] * factor


def cases() -> Iterator[Case]:
    add_bias = vreg.load_cpp(Path(__file__).with_suffix(".h"), "AddBias")
    arrays = draw(48, 304), draw(48, 304, seed=1), draw(304)
    yield Case("add a bias to rows of 304, in C++", add_bias, plain_add_bias, arrays, (48, 304))
    arrays = draw(16, 512), draw(16, 512, seed=1)
    yield Case("normalise rows of 512", normalise, plain_normalise, arrays, (16, 512), tolerance=1e-5)
    arrays = draw(COUNT), draw(COUNT, seed=1)
    yield Case("store in place under a comparison", raise_to, plain_raise_to, arrays, (COUNT,))
    yield Case(
        "multiply pairs", multiply_pairs, plain_multiply_pairs, (draw(COUNT), draw(2 * COUNT)), (COUNT,)
    )
    arrays = draw(512), draw(32, 512)
    yield Case(
        "accumulate rows of 512", accumulate_rows, plain_accumulate_rows, arrays, (3, 32, 512), (F(3),)
    )


def rows() -> list[Row]:
    return measured(cases())
