"""Reduce, ReduceDataBlock and PairReduceElem against a tree of NumPy operations and the vendor's table."""

import csv

import numpy as np
import pytest
from lane_reference import sample
from ub_image import (
    OUT,
    UNDEFINED,
    X,
    active,
    assert_results,
    hide,
    images,
    keep,
    mask_at,
    padded,
    pair_at,
    planes,
    register_at,
    run,
    spoiled,
    tagged,
    values,
)

import vreg
from vreg import Reg

SUM, MAX, MIN = KINDS = Reg.ReduceType.SUM, Reg.ReduceType.MAX, Reg.ReduceType.MIN
WIDER = {np.dtype(np.int16): np.dtype(np.int32), np.dtype(np.uint16): np.dtype(np.uint32)}


def tree(x):
    with np.errstate(all="ignore"):
        return x if x.size == 1 else tree(x[::2] + x[1::2])


def reduced(x, on, kind):
    """The value, and for MAX and MIN its index."""
    if kind is SUM:
        return [tree(np.where(on, x, x.dtype.type(0)).astype(WIDER.get(x.dtype, x.dtype)))]
    limits = (-np.inf, np.inf) if x.dtype.kind == "f" else (np.iinfo(x.dtype).min, np.iinfo(x.dtype).max)
    sign, lanes = 1 if kind is MAX else -1, np.flatnonzero(on)
    nans = [lane for lane in lanes if x[lane] != x[lane]]
    best = max(
        nans[:1] or lanes, key=lambda lane: (sign * x[lane].item(), -sign * np.signbit(x[lane])), default=0
    )
    return [
        np.array([x[best] if on.any() else limits[kind is MIN]], x.dtype),
        np.array([best], f"u{x.itemsize}"),
    ]


def expected(image, dtype, on, kind, groups):
    """The tagged bytes of the results. Any NaN stands as all ones."""
    memory, results = image[X:][: on.size * dtype.itemsize], []
    flawed = spoiled(memory, dtype.itemsize) & on
    for x, lanes, bad in zip(
        *(each.reshape(groups, -1) for each in (values(memory, dtype), on, flawed)), strict=True
    ):
        for result in reduced(x, lanes, kind)[: 2 if groups == 1 else 1]:
            results.append(hide(tagged(result) | 255 * int(result[0] != result[0]), np.array([bad.any()])))
    return np.concatenate(results)


@pytest.mark.parametrize(
    ("dtype", "step"),
    [*((name, False) for name in ("i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4")), ("f4", True)],
)
def test_reductions(dtype, step):
    dtype = np.dtype(dtype)
    sum_type, is_wide, is_float = WIDER.get(dtype, dtype), dtype.itemsize == 8, dtype.kind == "f"

    @vreg.vf
    def every_reduction(tile, numbers):
        out, x, mask = tile + OUT, register_at(tile, X, dtype), mask_at(tile)
        for kind in KINDS:
            y = Reg.RegTensor(sum_type if kind is SUM else dtype)
            Reg.Reduce(y, x, mask, type=kind)
            out = keep(out, y)
            if is_wide:
                pair = pair_at(tile, X, dtype)
                Reg.Reduce(pair, pair, mask, type=kind)
                out = keep(out, pair)
            else:
                Reg.ReduceDataBlock(y, x, mask, type=kind)
                out = keep(out, y)
        if is_float:
            Reg.PairReduceElem(x, x, mask)
            keep(out, x)

    rng, count = np.random.default_rng(6), 512 // dtype.itemsize
    for number, image in enumerate(images(12, 3 if step else 48)):
        edges = sample(dtype, count, number)
        zeros = rng.choice([0.0, -0.0], count)
        data = (edges, np.where(edges == edges, edges, edges.dtype.type(1)), rng.normal(0, 30, count), zeros)[
            number % 4
        ]
        image[X : X + 512] = np.where(
            image[X : X + 512] == UNDEFINED,
            UNDEFINED,
            tagged(
                data.astype(np.int64 if data.dtype != dtype and not is_float else data.dtype).astype(dtype)
            ),
        )
        on, wanted = active(image, dtype.itemsize), {}
        for kind in KINDS:
            wanted[kind] = padded(expected(image, dtype, on, kind, 1))
            if is_wide:
                wanted[kind, 0], wanted[kind, 1] = map(
                    padded, planes(expected(image, dtype, active(image, 4), kind, 1), 4)
                )
            else:
                wanted[kind, "blocks"] = padded(expected(image, dtype, on, kind, 8))
        if is_float:
            wanted["pairs"] = padded(expected(image, dtype, on, SUM, on.size // 2))
        with vreg.options(step=step):
            got = run(every_reduction, image, 0)
        if is_float:
            got[np.repeat(np.isnan(values(got, dtype)), dtype.itemsize) & (got != UNDEFINED)] = 255
        assert_results(got, wanted)


@vreg.vf
def first_results(y, x):
    register, result, every = Reg.RegTensor(x.dtype), Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype)
    Reg.LoadAlign(register, x)
    for old in OLD_NAMES:
        old(result, register, every)
        y = Reg.StoreAlign(y, result, vreg.lanes(x.dtype), every)


OLD_NAMES = (
    Reg.ReduceSum,
    Reg.ReduceMax,
    Reg.ReduceMin,
    Reg.ReduceSumWithDataBlock,
    Reg.ReduceMaxWithDataBlock,
    Reg.ReduceMinWithDataBlock,
    Reg.PairReduceSum,
)
ROWS = [
    *(f"{name}.{kind.name}" for name in ("Reduce", "ReduceDataBlock") for kind in KINDS),
    "PairReduceElem.SUM",
]


def test_the_vendors_edge_values(shared):
    with open(shared / "chip" / "edge_values.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["op"] in ROWS]
    assert len(rows) == 196
    for row in rows:
        dtype = {"half": np.float16, "float": np.float32}[row["dtype"]]
        x, y = (
            np.full(vreg.lanes(dtype), float(row["in0"]), dtype),
            np.zeros((len(ROWS), vreg.lanes(dtype)), dtype),
        )
        ctrl = vreg.Chip().ctrl & ~((row["mode"] == "saturate") << 48)
        with vreg.options(chip=vreg.Chip(ctrl=ctrl)):
            first_results(vreg.Out(y), x)
        assert repr(float(y[ROWS.index(row["op"]), 0])) == repr(float(row["expected"])), row


def test_reducing_lanes_that_were_just_stored_is_a_race():
    @vreg.vf
    def reread(x, count):
        one = Reg.RegTensor(x.dtype)
        other = Reg.RegTensor(x.dtype)
        Reg.Duplicate(one, 1)
        Reg.StoreAlign(x + 8, one, Reg.CreateMask(x.dtype))
        Reg.LoadAlign(other, x)
        Reg.Reduce(other, other, Reg.UpdateMask(x.dtype, count)[0])

    reread(np.zeros(72, np.float32), 8)
    with pytest.raises(vreg.Race):
        reread(np.zeros(72, np.float32), 9)
