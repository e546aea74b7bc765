"""Vector functions as real kernels lay them out: in one buffer, in place, padded, short, and in passes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import vreg
from bench import plain_loops as plain
from bench.vector_functions import COUNT, Case, Row, add_rows, axpy, measured
from vreg import Reg

F = np.float32
STORE, LOAD = Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD


@vreg.vf
def axpy_in_one_buffer(pool, factor, count):
    axpy(pool, pool + count, pool + 2 * count, factor, count)


@vreg.vf
def add_rows_in_one_buffer(pool, rows, width, pitch):
    add_rows(pool, pool + rows * pitch, pool + 2 * rows * pitch, rows, width, pitch)


@vreg.vf
def clamp_rows_in_place(x, low, high, rows, width, pitch):
    a = Reg.RegTensor(x.dtype)
    for row in range(rows):
        left = width
        for column in range(0, width, 64):
            mask, left = Reg.UpdateMask(x.dtype, left)
            Reg.LoadAlign(a, x + row * pitch + column)
            Reg.Maxs(a, a, low, mask)
            Reg.Mins(a, a, high, mask)
            Reg.StoreAlign(x + row * pitch + column, a, mask)


@vreg.vf
def three_passes(out, x, y, scratch, factor, count):
    axpy(out, x, y, factor, count)
    Reg.LocalMemBar(STORE, LOAD)
    axpy(scratch, out, x, factor, count)
    Reg.LocalMemBar(STORE, LOAD)
    axpy(out, scratch, y, factor, count)


@vreg.vf
def centre_rows(out, x, sums, rows, width):
    a, total, every = Reg.RegTensor(F), Reg.RegTensor(F), Reg.CreateMask(F)
    for row in range(rows):
        Reg.Duplicate(total, 0)
        for column in range(0, width, 64):
            Reg.LoadAlign(a, x + row * width + column)
            Reg.Add(total, total, a, every)
        Reg.Reduce(total, total, every, type=Reg.ReduceType.SUM)
        Reg.StoreAlign(sums + row, total, every, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)
        Reg.LocalMemBar(STORE, LOAD)
        Reg.LoadAlign(total, sums + row, dist=Reg.LoadDist.DIST_BRC_B32)
        Reg.Muls(total, total, 1 / 256, every)
        for column in range(0, width, 64):
            Reg.LoadAlign(a, x + row * width + column)
            Reg.Sub(a, a, total, every)
            Reg.StoreAlign(out + row * width + column, a, every)


@vreg.callee
def call_for_each_row(out, x, y, factor, rows, width):
    for at in range(0, rows * width, width):
        axpy(out + at, x + at, y + at, factor, width)


@vreg.callee
def counted_calls(pool, factor, count):
    vreg.Muls(pool, pool + count, factor, count)
    vreg.Add(pool, pool, pool + 2 * count, count)


def draw(*shape: int, dtype: Any = F, seed: int = 0) -> np.ndarray:
    return (np.random.default_rng(seed).normal(size=shape) * 3).astype(dtype)


def cases() -> Iterator[Case]:
    three, bounds = (F(3),), (F(-2), F(3))
    yield Case(
        "axpy in one buffer", axpy_in_one_buffer, plain.axpy_in_one, (draw(3, COUNT),), (3, COUNT), three
    )
    pool = (draw(3, 64, 104),)
    yield Case(
        "rows of 100 in one buffer", add_rows_in_one_buffer, plain.rows_in_one, pool, (64, 100, 104), (100,)
    )
    rows = (draw(64, 208),)
    yield Case(
        "rows of 200 in place",
        clamp_rows_in_place,
        plain.clamp_rows,
        rows,
        (*bounds, 64, 200, 208),
        (*bounds, 200),
    )
    arrays = tuple(draw(COUNT // 2, seed=seed) for seed in range(4))
    yield Case("three passes with barriers", three_passes, plain.three_passes, arrays, (3, COUNT // 2), three)
    arrays = draw(32, 256), draw(32, 256, seed=1), draw(32)
    yield Case(
        "a barrier in each row of 256", centre_rows, plain.centre_rows, arrays, (32, 256), tolerance=1e-4
    )
    yield Case(
        "Muls and Add in one buffer", counted_calls, plain.two_passes, (draw(3, COUNT),), (3, COUNT), three
    )
    for trips in (1, 4):
        arrays = tuple(draw(32, 64 * trips, seed=seed) for seed in range(3))
        name = f"a call of {trips} trip{'s' * (trips > 1)} for each row"
        yield Case(name, call_for_each_row, plain.axpy_by_row, arrays, (3, 32, 64 * trips), three)


def rows(only: str = "") -> list[Row]:
    return measured(case for case in cases() if only in case.name)
