"""DequantSwigluQuant's kernel. Each core takes a run of rows; a tile never crosses a group or a slab."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import vreg
from vreg.kernels.dequant_swiglu_quant.formats import E1M2, E2M1
from vreg.kernels.dequant_swiglu_quant.tiling import Tiling
from vreg.kernels.dequant_swiglu_quant.vector import Half, QuantiseVF, RaiseScalesVF, SwigluVF
from vreg.kernels.tiles import BLOCK, copy_out, copy_rows_out


class Inputs(NamedTuple):
    x: vreg.Pointer
    weight_scale: vreg.Pointer
    activation_scale: vreg.Pointer
    bias: vreg.Pointer
    quant_scale: vreg.Pointer


@vreg.kernel
def dequant_swiglu_quant_kernel(
    y: vreg.Pointer,
    scale: vreg.Pointer,
    x: vreg.Pointer,
    weight_scale: vreg.Pointer,
    activation_scale: vreg.Pointer,
    bias: vreg.Pointer,
    quant_scale: vreg.Pointer,
    group_heights: vreg.Pointer,
    largest: float,
    t: Tiling,
    *,
    rounding: vreg.RoundMode,
) -> None:
    gm = Inputs(x, weight_scale, activation_scale, bias, quant_scale)
    pipe = vreg.TPipe()  # it resets CTRL, so it comes first
    vreg.SetCtrlSpr(0, startBit=60, endBit=60)  # let each cast's own trait decide whether it saturates
    x_queue, column_queue = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECIN, 1)
    y_queue, scale_queue = vreg.TQue(vreg.TPosition.VECOUT, 1), vreg.TQue(vreg.TPosition.VECOUT, 1)
    tmp_buffer = vreg.TBuf()
    pipe.InitBuffer(x_queue, 2, 2 * t.half_bytes)
    pipe.InitBuffer(column_queue, 1, 5 * t.float_pitch * 4)
    pipe.InitBuffer(y_queue, 2, t.tile_height * t.y_pitch)
    pipe.InitBuffer(scale_queue, 2, t.tile_height * 4)
    pipe.InitBuffer(tmp_buffer, t.tile_height * t.float_pitch * 4)
    tmp = tmp_buffer.Get(np.float32)
    per_byte = 2 if y.dtype in (E2M1, E1M2) else 1
    pieces = (t.width + t.tile_width - 1) // t.tile_width

    row = vreg.GetBlockIdx() * t.core_height
    end = min(row + t.core_height, t.height)
    group, group_end = -1, 0
    while row < end:
        while group_end <= row:
            group += 1
            group_end += group_heights.GetValue(group)
        slab_left = t.layout.slab_height - row % t.layout.slab_height
        rows = min(t.tile_height, end - row, group_end - row, slab_left)
        scales = scale_queue.AllocTensor(np.float32)
        vreg.Duplicate(scales, 0.0, rows)

        # A row's scale is known only after its last piece. That piece is quantised at once, and any
        # others are computed a second time.
        for step in range(2 * pieces - 1):
            col = step % pieces * t.tile_width
            cols = min(t.tile_width, t.width - col)
            swiglu(tmp, gm, x_queue, column_queue, t, group, row, rows, col, cols)
            if step < pieces:
                RaiseScalesVF(scales, tmp, largest, rows, cols, t.tmp_pitch)
            if step >= pieces - 1:
                result = y_queue.AllocTensor(y.dtype)
                QuantiseVF(result, tmp, scales, rows, cols, t.y_pitch, t.tmp_pitch, rounding=rounding)
                y_queue.EnQue(result)
                target = y + (row * t.width + col) // per_byte
                copy_rows_out(y_queue, target, rows, cols // per_byte, t.width // per_byte, t.y_pitch)
        scale_queue.EnQue(scales)
        copy_out(scale_queue, scale + row, rows)
        row += rows


@vreg.callee
def swiglu(
    tmp: vreg.Pointer,
    gm: Inputs,
    x_queue: vreg.TQue,
    column_queue: vreg.TQue,
    t: Tiling,
    group: int,
    row: int,
    rows: int,
    col: int,
    cols: int,
) -> None:
    """Copy in a tile and its group's parameters, and leave its SwiGLU in `tmp`."""
    halves, columns = x_queue.AllocTensor(np.uint8), column_queue.AllocTensor(np.float32)
    slab, slab_row = divmod(row, t.layout.slab_height)
    slab_start = slab * 2 * t.layout.slab_height
    for side in range(2):  # the gate, then the linear half
        ub, second = half_at(halves, columns, side, gm, t), side ^ t.layout.gate
        start = slab_start * t.width + slab_row * t.layout.x_pitch + second * t.layout.x_half + col
        fetch(ub.x, gm.x + start, cols, rows, t.layout.x_pitch - cols, t.x_pitch - cols)
        if gm.x.dtype == np.int32:
            column = group * t.layout.x_pitch + second * t.layout.column_half + col
            fetch(ub.weight_scale, gm.weight_scale + column, cols)
            fetch(ub.bias, gm.bias + column, cols)
            x_row = slab_start + slab_row + second * t.layout.row_half
            fetch(ub.activation_scale, gm.activation_scale + x_row, rows)
    fetch(columns, gm.quant_scale + group * t.width + col, cols)
    x_queue.EnQue(halves)
    column_queue.EnQue(columns)

    halves, columns = x_queue.DeQue(np.uint8), column_queue.DeQue(np.float32)
    gate, linear = half_at(halves, columns, 0, gm, t), half_at(halves, columns, 1, gm, t)
    SwigluVF(tmp, gate, linear, columns, rows, cols, t.x_pitch, t.tmp_pitch)
    x_queue.FreeTensor(halves)
    column_queue.FreeTensor(columns)


@vreg.callee
def half_at(halves: vreg.Pointer, columns: vreg.Pointer, side: int, gm: Inputs, t: Tiling) -> Half:
    """`halves` holds each half's rows and their scales; `columns` quant_scale, then each half's two rows."""
    x = (halves + side * t.half_bytes).ReinterpretCast(gm.x.dtype)
    weight_scale = columns + (1 + 2 * side) * t.float_pitch
    bias = (weight_scale + t.float_pitch).ReinterpretCast(gm.bias.dtype)
    return Half(x, weight_scale, bias, (x + t.tile_height * t.x_pitch).ReinterpretCast(np.float32))


@vreg.callee
def fetch(
    dst: vreg.Pointer, src: vreg.Pointer, cols: int, rows: int = 1, gm_gap: int = 0, ub_gap: int = 0
) -> None:
    """Copy into part of a buffer. Both gaps count elements."""
    size = src.itemsize
    bursts = vreg.DataCopyExtParams(rows, cols * size, gm_gap * size, ub_gap * size // BLOCK)
    vreg.DataCopyPad(dst, src, bursts, vreg.DataCopyPadExtParams(False, 0, 0, 0))
