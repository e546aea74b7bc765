"""Softmax along the last axis, for rows of any length.

A tile is several short rows, or a piece of one long row. One vector function keeps each row's running
maximum and sum of exponentials, and another divides by that sum. A long row is therefore copied in twice.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16

import vreg
from vreg import Reg
from vreg.kernels.host import (
    ceil_div,
    check_choice,
    check_dtype,
    integers,
    required_inputs,
    round_up,
    usable_ub,
)
from vreg.kernels.tiles import BLOCK, LANES, copy_in, copy_out, load_float, store_float
from vreg.operators import Arguments, Case, Operator, Row, Tolerance

DTYPES = (np.float32, np.float16, bfloat16)
LOWEST = float(np.finfo(np.float32).min)  # not -inf, which would make NaN of a tile that is all -inf
BROADCAST, FIRST = Reg.LoadDist.DIST_BRC_B32, Reg.StoreDist.DIST_FIRST_ELEMENT_B32


def reference(x: np.ndarray, half_to_float: bool = False) -> np.ndarray:
    wide = x.astype(np.float32)
    powers = np.exp(wide - wide.max(axis=-1, keepdims=True, initial=-np.inf))
    return (powers / powers.sum(axis=-1, keepdims=True)).astype(np.float32 if half_to_float else x.dtype)


class Tiling(NamedTuple):
    rows: int
    length: int
    tile_rows: int
    pitch: int  # elements from one row of a tile to the next: whole blocks, in either width of float
    block_dim: int


def compute_tiling(x: np.ndarray) -> Tiling:
    # An element takes up to 4 bytes in each of four buffers, and less than one more in the statistics.
    capacity = (usable_ub(18 * LANES) - 2 * BLOCK) // 17 // LANES * LANES
    length, cores = x.shape[-1], vreg.get_options().chip.cores
    rows = x.size // max(length, 1)
    pitch = min(round_up(max(length, 1), 16), capacity)
    tile_rows = min(capacity // pitch, ceil_div(max(rows, 1), cores))
    return Tiling(rows, length, tile_rows, pitch, min(ceil_div(max(rows, 1), tile_rows), cores))


@vreg.vf
def StatisticsVF(
    maxima: vreg.Pointer, sums: vreg.Pointer, src: vreg.Pointer, rows: int, cols: int, pitch: int
) -> None:
    """Bring each row's maximum, and its sum of exp(x - maximum), up to date with one more tile."""
    x, old, top = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    total = Reg.RegTensor(np.float32)
    every, first = Reg.CreateMask(np.float32), Reg.CreateMask(np.float32, Reg.MaskPattern.VL1)
    for row in range(rows):
        Reg.LoadAlign(old, maxima + row, dist=BROADCAST)
        Reg.Duplicate(top, old, every)
        for col in range(0, cols, LANES):
            mask, _ = Reg.UpdateMask(np.float32, cols - col)
            load_float(x, src + (row * pitch + col), mask)
            Reg.Max(top, top, x, mask, mode=Reg.MaskMergeMode.MERGING)
        Reg.Reduce(top, top, every, type=Reg.ReduceType.MAX)
        Reg.Duplicate(top, top, every)

        # The sum so far is relative to the old maximum. Rescaled, it starts off lane 0 of the new one.
        Reg.LoadAlign(total, sums + row, dist=BROADCAST)
        Reg.ExpSub(old, old, top, first)
        Reg.Mul(total, total, old, first)
        for col in range(0, cols, LANES):
            mask, _ = Reg.UpdateMask(np.float32, cols - col)
            load_float(x, src + (row * pitch + col), mask)
            Reg.ExpSub(x, x, top, mask)
            Reg.Add(total, total, x, every)  # under `mask` this would zero the total's other lanes
        Reg.Reduce(total, total, every, type=Reg.ReduceType.SUM)
        Reg.StoreAlign(maxima + row, top, first, dist=FIRST)
        Reg.StoreAlign(sums + row, total, first, dist=FIRST)


@vreg.vf
def NormaliseVF(
    dst: vreg.Pointer,
    src: vreg.Pointer,
    maxima: vreg.Pointer,
    sums: vreg.Pointer,
    rows: int,
    cols: int,
    pitch: int,
) -> None:
    x, top, total = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    for row in range(rows):
        Reg.LoadAlign(top, maxima + row, dist=BROADCAST)
        Reg.LoadAlign(total, sums + row, dist=BROADCAST)
        for col in range(0, cols, LANES):
            mask, _ = Reg.UpdateMask(np.float32, cols - col)
            load_float(x, src + (row * pitch + col), mask)
            Reg.ExpSub(x, x, top, mask)
            Reg.Div(x, x, total, mask)
            store_float(dst + (row * pitch + col), x, mask)


@vreg.kernel
def softmax_kernel(y: vreg.Pointer, x: vreg.Pointer, t: Tiling) -> None:
    pipe, max_buffer, sum_buffer = vreg.TPipe(), vreg.TBuf(), vreg.TBuf()
    in_queue, out_queue = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECOUT, 1)
    pipe.InitBuffer(in_queue, 2, t.tile_rows * t.pitch * x.itemsize)
    pipe.InitBuffer(out_queue, 2, t.tile_rows * t.pitch * y.itemsize)
    pipe.InitBuffer(max_buffer, t.tile_rows * 4)
    pipe.InitBuffer(sum_buffer, t.tile_rows * 4)
    maxima, sums = max_buffer.Get(np.float32), sum_buffer.Get(np.float32)

    for row in range(vreg.GetBlockIdx() * t.tile_rows, t.rows, vreg.GetBlockNum() * t.tile_rows):
        rows = min(t.tile_rows, t.rows - row)
        vreg.Duplicate(maxima, LOWEST, rows)
        vreg.Duplicate(sums, 0.0, rows)
        one_tile = t.length <= t.pitch
        if not one_tile:
            for col in range(0, t.length, t.pitch):
                cols = min(t.pitch, t.length - col)
                copy_in(in_queue, x + (row * t.length + col), cols)
                src = in_queue.DeQue(x.dtype)
                StatisticsVF(maxima, sums, src, rows, cols, t.pitch)
                in_queue.FreeTensor(src)
        for col in range(0, t.length, t.pitch):
            start, cols = row * t.length + col, min(t.pitch, t.length - col)
            copy_in(in_queue, x + start, cols, rows, ub_gap=(t.pitch - cols) * x.itemsize // BLOCK)
            src, dst = in_queue.DeQue(x.dtype), out_queue.AllocTensor(y.dtype)
            if one_tile:
                StatisticsVF(maxima, sums, src, rows, cols, t.pitch)
            NormaliseVF(dst, src, maxima, sums, rows, cols, t.pitch)
            out_queue.EnQue(dst)
            in_queue.FreeTensor(src)
            copy_out(out_queue, y + start, cols, rows, ub_gap=(t.pitch - cols) * y.itemsize // BLOCK)


def softmax(x: np.ndarray, half_to_float: bool = False) -> np.ndarray:
    """Softmax of a float32, float16 or bfloat16 array, computed in float32.

    The result has x's type, or float32 with `half_to_float`.
    """
    x = check_dtype("x", x, DTYPES)
    check_choice("half_to_float", half_to_float, (False, True))
    if x.ndim == 0:
        raise ValueError("x has rank 0, so it has no last axis")
    y, tiling = np.empty(x.shape, np.float32 if half_to_float else x.dtype), compute_tiling(x)
    softmax_kernel[tiling.block_dim](vreg.Out(y), x, tiling)
    return y


def _from_row(row: Row) -> Arguments:
    (x,), attrs = required_inputs(row, 1), dict(row.attrs)
    if integers("axes", attrs.pop("axes", -1)) not in ((-1,), (len(x.shape) - 1,)):
        raise ValueError("softmax covers the last axis only")
    return {"x": x, **attrs}


OPERATOR = Operator(
    softmax,
    reference,
    example=Case((100, 300)),
    tolerance=Tolerance(rtol=1e-5, atol=2.0**-126, steps=1),  # Exp and Div flush subnormals to zero
    tiling=compute_tiling,
    dtypes=DTYPES,
    sizes=(14912,),  # the longest row that is one tile
    choices={"half_to_float": (False, False, True)},
    sheet_name="softmax_v2",
    from_row=_from_row,
)
