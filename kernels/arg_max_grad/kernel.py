"""ArgMaxGrad's kernel. Each core takes a flat range of var, which may start and end inside a row."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import vreg
from vreg.kernels.arg_max_grad.tiling import INDEX_BYTES, MergeMode, Tiling
from vreg.kernels.arg_max_grad.vector import (
    ArgMaxGradSelectRowsVF,
    ArgMaxGradSelectVF,
    AssistSrc,
    TileAppendAddsUnalignVF,
    TileAppendUnalignVF,
)
from vreg.kernels.tiles import BLOCK, LANES, copy_in, copy_out

INDICES_PER_BLOCK = BLOCK // INDEX_BYTES


class Bugs(NamedTuple):
    """The defects to put back. They are run-time values, so a bug and its fix share one compilation."""

    row_stride: bool
    stream_round_down: bool


class Tensors(NamedTuple):
    y: vreg.Pointer
    var: vreg.Pointer
    indices: vreg.Pointer
    updates: vreg.Pointer


class Buffers(NamedTuple):
    y: vreg.TQue
    var: vreg.TQue
    indices: vreg.TQue
    updates: vreg.TQue
    assist: vreg.TBuf


@vreg.kernel
def arg_max_grad_kernel(
    y: vreg.Pointer,
    var: vreg.Pointer,
    indices: vreg.Pointer,
    updates: vreg.Pointer,
    t: Tiling,
    buffer_num: int,
    bugs: Bugs,
    *,
    inner_is_one: bool,
) -> None:
    gm, ub = Tensors(y, var, indices, updates), init_buffers(t, buffer_num)
    position = vreg.GetBlockIdx() * t.elems_per_core
    end = min(position + t.elems_per_core, t.total_elems)
    while position < end:
        if inner_is_one:
            position += process_outers(gm, ub, t, position, end - position)
        else:
            position += process_rows(gm, ub, t, position, end - position, bugs)


@vreg.callee
def init_buffers(t: Tiling, buffer_num: int) -> Buffers:
    pipe = vreg.TPipe()
    var_queue, out_queue = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECOUT, 1)
    idx_queue, upd_queue = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECIN, 1)
    assist, mask, scratch = vreg.TBuf(), vreg.TBuf(), vreg.TBuf()
    pipe.InitBuffer(var_queue, buffer_num, t.t_buf_bytes)
    if t.i32_buf_bytes > 0:
        pipe.InitBuffer(assist, t.i32_buf_bytes)
    pipe.InitBuffer(out_queue, buffer_num, t.t_buf_bytes)
    pipe.InitBuffer(idx_queue, buffer_num, t.idx_buf_bytes)
    pipe.InitBuffer(upd_queue, buffer_num, t.upd_buf_bytes)
    pipe.InitBuffer(mask, t.mask_buf_bytes)
    if t.sel_buf_bytes > 0:
        pipe.InitBuffer(scratch, t.sel_buf_bytes)
    return Buffers(out_queue, var_queue, idx_queue, upd_queue, assist)


@vreg.callee
def registers(count: int, lanes: int = LANES) -> int:
    return (count + lanes - 1) // lanes


@vreg.callee
def process_outers(gm: Tensors, ub: Buffers, t: Tiling, position: int, left: int) -> int:
    """One chunk when inner is 1: whole outers if several fit, or else part of one. Returns its length."""
    outer, k = divmod(position, t.dim_size)
    merged = k == 0 and t.rows_per_chunk > 1 and left >= t.dim_size
    if merged:
        outers = min(left // t.dim_size, t.rows_per_chunk)
        length = outers * t.dim_size
    else:
        outers = 1
        length = min(t.dim_size - k, left, t.cols_per_chunk)

    copy_in(ub.var, gm.var + position, length)
    var, y = ub.var.DeQue(gm.var.dtype), ub.y.AllocTensor(gm.y.dtype)
    if merged:
        copy_in(ub.indices, gm.indices + outer, outers)
        copy_in(ub.updates, gm.updates + outer, outers)
        indices, updates = ub.indices.DeQue(np.int32), ub.updates.DeQue(gm.updates.dtype)
        # A queue orders the copy before the vector pipe only, and these are read as scalars.
        vreg.SetFlag(vreg.HardEvent.MTE2_S, vreg.EVENT_ID0)
        vreg.WaitFlag(vreg.HardEvent.MTE2_S, vreg.EVENT_ID0)
        for j in range(outers):
            start = j * t.dim_size
            select_along_axis(y + start, var + start, indices.GetValue(j), updates.GetValue(j), 0, t.dim_size)
        ub.indices.FreeTensor(indices)
        ub.updates.FreeTensor(updates)
    else:
        select_along_axis(y, var, gm.indices.GetValue(outer), gm.updates.GetValue(outer), k, length)
    ub.y.EnQue(y)
    ub.var.FreeTensor(var)
    copy_out(ub.y, gm.y + position, length)
    return length


@vreg.callee
def select_along_axis(
    y: vreg.Pointer, var: vreg.Pointer, index: int, update: float, k: int, count: int
) -> None:
    widened = vreg.static_cast(np.float32, update)
    ArgMaxGradSelectVF(
        y, var, None, None, None, index, update, widened, count, LANES, registers(count), k,
        idx_is_scalar=True, assist_src=AssistSrc.ARANGE,
    )  # fmt: skip


@vreg.callee
def process_rows(gm: Tensors, ub: Buffers, t: Tiling, position: int, left: int, bugs: Bugs) -> int:
    """One chunk when inner is above 1: whole rows if several fit, or else part of one. Returns its length."""
    row, column = divmod(position, t.inner)
    outer, k = divmod(row, t.dim_size)
    rows = max(min(left // t.inner, t.dim_size - k, t.rows_per_chunk), 1) if column == 0 else 1
    width = t.inner if rows > 1 else min(t.inner - column, left, t.cols_per_chunk)

    # Padded rows travel as a burst each. A gap of minus one row repeats the indices and updates for each.
    bursts = rows if t.merge_mode == MergeMode.PAD else 1
    burst = rows * width // bursts
    operand = outer * t.inner + column
    copy_in(ub.var, gm.var + position, burst, bursts, 0, t.dst_stride_t)
    copy_in(ub.indices, gm.indices + operand, width, bursts, -width, t.dst_stride_i)
    copy_in(ub.updates, gm.updates + operand, width, bursts, -width, t.dst_stride_t)

    var, y = ub.var.DeQue(gm.var.dtype), ub.y.AllocTensor(gm.y.dtype)
    idx, upd = ub.indices.DeQue(np.int32), ub.updates.DeQue(gm.updates.dtype)
    if rows == 1:
        repeats = registers(width)
        ArgMaxGradSelectVF(
            y, var, upd, None, idx, 0, 0, 0.0, repeats * LANES, LANES, repeats, k, assist_src=AssistSrc.SCALAR
        )
    elif t.merge_mode == MergeMode.COMPACT_DIRECT:
        ArgMaxGradSelectRowsVF(y, var, upd, idx, k, 0, rows, width, LANES, registers(width))
    else:
        assist = ub.assist.Get(np.int32)
        pitch = t.row_elems if t.merge_mode == MergeMode.PAD else width
        number_rows(assist, k, rows, width, pitch, bugs)
        if t.merge_mode != MergeMode.PAD:
            repeat_operands(idx, upd, rows, width, t.merge_mode == MergeMode.COMPACT_FILL)
        count = rows * pitch
        ArgMaxGradSelectVF(y, var, upd, assist, idx, 0, 0, 0.0, count, LANES, registers(count))
    ub.y.EnQue(y)
    ub.var.FreeTensor(var)
    ub.indices.FreeTensor(idx)
    ub.updates.FreeTensor(upd)
    copy_out(ub.y, gm.y + position, burst, bursts, 0, t.dst_stride_t)
    return rows * width


@vreg.callee
def number_rows(assist: vreg.Pointer, k: int, rows: int, inner: int, pitch: int, bugs: Bugs) -> None:
    """Fill row r of `assist` with k + r, doubling the finished rows at each step."""
    if bugs.row_stride:
        for row in range(rows):
            vreg.Duplicate(assist + row * inner, k + row, inner)
        return
    vreg.Duplicate(assist, k, inner)
    filled = 1
    while filled < rows:
        start, count = filled * pitch, min(filled, rows - filled) * pitch
        # DataCopy rounds its count down to 32 bytes, so an aligned destination is not enough.
        if start % INDICES_PER_BLOCK == 0 and (count % INDICES_PER_BLOCK == 0 or bugs.stream_round_down):
            vreg.DataCopy(assist + start, assist, count)
            vreg.Adds(assist + start, assist + start, filled, count)
        else:
            TileAppendAddsUnalignVF(assist, start, count, filled, LANES, registers(count))
        filled *= 2


@vreg.callee
def repeat_operands(idx: vreg.Pointer, upd: vreg.Pointer, rows: int, inner: int, aligned: bool) -> None:
    """Repeat the first row of the indices and of the updates `rows` times, by doubling."""
    lanes = vreg.lanes(upd.dtype)
    filled = 1
    while filled < rows:
        start, count = filled * inner, min(filled, rows - filled) * inner
        if aligned:
            vreg.DataCopy(idx + start, idx, count)
            vreg.DataCopy(upd + start, upd, count)
        else:
            TileAppendUnalignVF(idx, start, count, LANES, registers(count))
            TileAppendUnalignVF(upd, start, count, lanes, registers(count, lanes))
        filled *= 2
