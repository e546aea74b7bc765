"""var[rows[i], :] += alpha * updates[i, :], with the same bits on every run.

This is the kernel under scatter_add, scatter_nd, scatter_nd_add and inplace_index_add. The lesson:
preparing workspaces with InitGlobalMemory, and the ordering that it leaves to its caller.

Atomic adds from several cores land in no fixed order, and float addition is not associative. So the
updates are cut into groups, each with a table of partial sums to itself, and the kernel has three phases
with a SyncAll after each of the first two:

1. Fill the tables with 0, and the row ids with -1.
2. Add each group's updates to its table, in order. A slot is a run of the table's rows; the first row's
   id is recorded for each slot that is used.
3. Add the used slots to `var`, group by group.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import ArrayLike

import vreg
from vreg import Reg
from vreg.kernels.host import (
    accumulator,
    ceil_div,
    check_choice,
    check_count,
    check_dtype,
    check_shape,
    round_up,
    usable_ub,
)
from vreg.kernels.tiles import BLOCK, LANES, copy_in, copy_out, copy_rows_in, load_float, store_float, sync
from vreg.operators import Arguments, Bug, Case, Operator, Row, Shape, Tensor, Tolerance

DTYPES = (np.float32, np.float16, bfloat16, np.int32, np.int16, np.int8, np.uint8, np.bool_)
INDEX_DTYPES = (np.int32, np.int64)
DECLARED_UB = 221184  # upstream leaves the top 32 KiB to the SIMT cache
UNUSED = -1
ID_PITCH = 8  # each id has a 64-byte line to itself, since the scalar unit writes whole lines

BUG_SUMMARIES = {
    "no_mte3_v": "the second InitGlobalMemory refills the scratch that the first is still copying out",
    "fill_after_init_buffer": "InitGlobalMemory after InitBuffer borrows UB beyond what the kernel declared",
}


def reference(var: np.ndarray, index: Any, updates: np.ndarray, alpha: Any = 1) -> np.ndarray:
    """`var[index] += alpha * updates` in 32 bits, where an index that repeats adds each time."""
    wide = accumulator(var.dtype)
    total, terms = var.astype(wide), updates.astype(wide, copy=False)
    np.add.at(total, index, terms if alpha == 1 else terms * wide.type(alpha))
    return total.astype(var.dtype, copy=False)


# Tiling


class Tiling(NamedTuple):
    block_dim: int
    ub_bytes: int
    capacity: int  # 32-bit values in a buffer
    height: int  # var is [height, width]
    width: int
    updates: int  # rows of them
    groups: int
    group_updates: int
    by_scalar: bool
    tile_updates: int  # a tile of updates is [tile_updates, tile_width], with rows `pitch` apart
    tile_width: int
    pitch: int
    slot_height: int
    slots: int


def compute_tiling(height: int, width: int, count: int, itemsize: int) -> Tiling:
    chip = vreg.get_options().chip
    height, width, count = max(height, 1), max(width, 1), max(count, 1)
    ub_bytes = min(chip.ub_size, DECLARED_UB)
    capacity = min(usable_ub(4 * 256), ub_bytes - 256) // (4 * 4) // LANES * LANES  # two buffers in, two out
    slot_height = max(1, min(capacity // width, height))
    slots = ceil_div(height, slot_height)
    # A copy for each tiny row is slow, but the scalar unit has to read the indices once for each slot.
    by_scalar = width <= 4 and slots <= 64

    # Cores split the columns first, since that needs no further table. The tables together are never
    # much larger than the updates or var.
    strips = max(ceil_div(width, capacity), min(chip.cores, width // 2048))
    tile_width = min(width, round_up(ceil_div(width, strips), LANES))
    strips = ceil_div(width, tile_width)
    group_updates = ceil_div(count, max(1, min(chip.cores // strips, ceil_div(count, 2 * height + 32))))
    groups = ceil_div(count, group_updates)
    pitch = round_up(tile_width, BLOCK // itemsize)

    jobs = max(groups * (slots if by_scalar else strips), slots * ceil_div(width, capacity))
    sizes = (height, width, count, groups, group_updates)
    tiles = (by_scalar, capacity // pitch, tile_width, pitch)
    return Tiling(min(chip.cores, jobs), ub_bytes, capacity, *sizes, *tiles, slot_height, slots)


# Vector functions


@vreg.vf
def WidenVF(dst: vreg.Pointer, src: vreg.Pointer, factor: float, count: int) -> None:
    """dst = src * factor, in 32 bits."""
    value = Reg.RegTensor(dst.dtype)
    left = count
    for i in range(0, count, LANES):
        mask, left = Reg.UpdateMask(dst.dtype, left)
        if dst.dtype == np.float32 or src.itemsize == 4:
            load_float(value, src + i, mask)
        elif src.itemsize == 2:  # these zero-extend, which is as good: only the sums' low bits are kept
            Reg.LoadAlign(value.view(src.dtype), src + i, dist=Reg.LoadDist.DIST_UNPACK_B16)
        else:
            Reg.LoadAlign(value.view(src.dtype), src + i, dist=Reg.LoadDist.DIST_UNPACK4_B8)
        Reg.Muls(value, value, factor, mask)
        Reg.StoreAlign(dst + i, value, mask)


@vreg.vf
def AddVF(total: vreg.Pointer, term: vreg.Pointer, count: int) -> None:
    a, b = Reg.RegTensor(total.dtype), Reg.RegTensor(total.dtype)
    left = count
    for i in range(0, count, LANES):
        mask, left = Reg.UpdateMask(total.dtype, left)
        Reg.LoadAlign(a, total + i)
        Reg.LoadAlign(b, term + i)
        Reg.Add(a, a, b, mask)
        Reg.StoreAlign(total + i, a, mask)


@vreg.vf
def NarrowVF(dst: vreg.Pointer, src: vreg.Pointer, count: int) -> None:
    """The two may be one buffer: the stores never overtake the loads."""
    value = Reg.RegTensor(src.dtype)
    left = count
    for i in range(0, count, LANES):
        mask, left = Reg.UpdateMask(src.dtype, left)
        Reg.LoadAlign(value, src + i)
        if dst.dtype == np.bool_:
            Reg.Mins(value, value, 1, mask)
        if src.dtype == np.float32:
            store_float(dst + i, value, mask)
        elif dst.itemsize == 2:
            Reg.StoreAlign(dst + i, value.view(dst.dtype), mask, dist=Reg.StoreDist.DIST_PACK_B32)
        else:
            Reg.StoreAlign(dst + i, value.view(dst.dtype), mask, dist=Reg.StoreDist.DIST_PACK4_B32)


# Kernel


@vreg.callee
def my_share(size: int) -> tuple[int, int]:
    """Where this core's share of `size` elements starts, and its length."""
    start = size * vreg.GetBlockIdx() // vreg.GetBlockNum()
    return start, size * (vreg.GetBlockIdx() + 1) // vreg.GetBlockNum() - start


@vreg.callee
def sum_by_copies(
    sums: vreg.Pointer,
    ids: vreg.Pointer,
    rows: vreg.Pointer,
    updates: vreg.Pointer,
    alpha: float,
    t: Tiling,
    inq: vreg.TQue,
    outq: vreg.TQue,
) -> None:
    """Phase 2 for wide rows: an atomic copy each. A job is one group's updates in one strip of columns."""
    strips = (t.width + t.tile_width - 1) // t.tile_width
    vreg.SetAtomicAdd(sums.dtype)
    for job in range(vreg.GetBlockIdx(), t.groups * strips, vreg.GetBlockNum()):
        group, col = job // strips, job % strips * t.tile_width
        cols, end = min(t.tile_width, t.width - col), min((group + 1) * t.group_updates, t.updates)
        for start in range(group * t.group_updates, end, t.tile_updates):
            count = min(t.tile_updates, end - start)
            copy_rows_in(inq, updates + start * t.width + col, count, cols, t.width, t.pitch)
            tile, terms = inq.DeQue(updates.dtype), outq.AllocTensor(sums.dtype)
            WidenVF(terms, tile, alpha, count * t.pitch)
            inq.FreeTensor(tile)
            outq.EnQue(terms)
            terms = outq.DeQue(sums.dtype)
            for i in range(count):
                row = rows.GetValue(start + i)
                target = sums + (group * t.height + row) * t.width + col
                vreg.DataCopyPad(target, terms + i * t.pitch, vreg.DataCopyExtParams(1, cols * 4, 0, 0))
                vreg.PipeBarrier(vreg.PIPE_MTE3)  # even one core's atomic adds may overtake each other
                if col == 0:
                    slot = row // t.slot_height
                    ids.SetValue((group * t.slots + slot) * ID_PITCH, slot * t.slot_height)
            outq.FreeTensor(terms)
    vreg.DisableDmaAtomic()


@vreg.callee
def sum_by_scalar(
    sums: vreg.Pointer,
    ids: vreg.Pointer,
    rows: vreg.Pointer,
    updates: vreg.Pointer,
    alpha: float,
    t: Tiling,
    outq: vreg.TQue,
) -> None:
    """Phase 2 for narrow rows. A job is one slot of one group, which is summed in the UB."""
    for job in range(vreg.GetBlockIdx(), t.groups * t.slots, vreg.GetBlockNum()):
        group, first = job // t.slots, job % t.slots * t.slot_height
        height, used = min(t.slot_height, t.height - first), False
        table = outq.AllocTensor(sums.dtype)
        vreg.Duplicate(table, 0, height * t.width)
        sync(vreg.HardEvent.V_S)
        for i in range(group * t.group_updates, min((group + 1) * t.group_updates, t.updates)):
            row = rows.GetValue(i) - first
            if 0 <= row < height:
                used = True
                for col in range(t.width):
                    term = vreg.static_cast(sums.dtype, updates.GetValue(i * t.width + col)) * alpha
                    table.SetValue(row * t.width + col, table.GetValue(row * t.width + col) + term)
        if used:
            ids.SetValue(job * ID_PITCH, first)
            sync(vreg.HardEvent.S_MTE3)
            outq.EnQue(table)
            copy_out(outq, sums + (group * t.height + first) * t.width, height * t.width)
        else:
            outq.FreeTensor(table)


@vreg.callee
def add_slots(
    var: vreg.Pointer, sums: vreg.Pointer, ids: vreg.Pointer, t: Tiling, inq: vreg.TQue, outq: vreg.TQue
) -> None:
    """Phase 3. A job is one slot, or as much of it as fits a buffer."""
    slot_size, size = t.slot_height * t.width, t.height * t.width
    pieces = (slot_size + t.capacity - 1) // t.capacity
    for job in range(vreg.GetBlockIdx(), t.slots * pieces, vreg.GetBlockNum()):
        slot, offset = job // pieces, job % pieces * t.capacity
        row = UNUSED
        for group in range(t.groups):
            row = max(row, ids.GetValue((group * t.slots + slot) * ID_PITCH))
        if row == UNUSED:
            continue
        start = row * t.width + offset
        count = min(t.capacity, slot_size - offset, size - start)

        copy_in(inq, var + start, count)
        old, total = inq.DeQue(var.dtype), outq.AllocTensor(sums.dtype)
        WidenVF(total, old, 1, count)
        inq.FreeTensor(old)
        for group in range(t.groups):
            if ids.GetValue((group * t.slots + slot) * ID_PITCH) != UNUSED:
                copy_in(inq, sums + group * size + start, count)
                term = inq.DeQue(sums.dtype)
                AddVF(total, term, count)
                inq.FreeTensor(term)
        if var.itemsize < 4:
            NarrowVF(total.ReinterpretCast(var.dtype), total, count)
        outq.EnQue(total)
        copy_out(outq, var + start, count)


@vreg.callee
def init_buffers(pipe: vreg.TPipe, inq: vreg.TQue, outq: vreg.TQue, t: Tiling) -> None:
    pipe.InitBuffer(inq, 2, t.capacity * 4)
    pipe.InitBuffer(outq, 2, t.capacity * 4)


@vreg.kernel
def scatter_rows_kernel(
    var: vreg.Pointer,
    rows: vreg.Pointer,
    updates: vreg.Pointer,
    alpha: vreg.Pointer,
    sum_space: vreg.Pointer,
    id_space: vreg.Pointer,
    t: Tiling,
    no_mte3_v: bool,
    fill_after_init_buffer: bool,
) -> None:
    sums, ids = sum_space.ReinterpretCast(alpha.dtype), id_space.ReinterpretCast(np.int64)
    pipe = vreg.TPipe()
    inq, outq = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECOUT, 1)

    # Each fill borrows the UB that no InitBuffer has claimed yet. So the fills come first, and since
    # they all borrow the same bytes, one must have left before the next begins.
    if fill_after_init_buffer:
        init_buffers(pipe, inq, outq, t)
    start, count = my_share(t.groups * t.height * t.width)
    vreg.InitGlobalMemory(sums + start, count, 0)
    if not no_mte3_v:
        sync(vreg.HardEvent.MTE3_V)
    start, count = my_share(t.groups * t.slots * ID_PITCH)
    vreg.InitGlobalMemory(ids + start, count, UNUSED)
    vreg.SyncAll()  # also drains this core's pipes, so the buffers may reuse the scratch
    if not fill_after_init_buffer:
        init_buffers(pipe, inq, outq, t)

    if t.by_scalar:
        sum_by_scalar(sums, ids, rows, updates, alpha.GetValue(0), t, outq)
    else:
        sum_by_copies(sums, ids, rows, updates, alpha.GetValue(0), t, inq, outq)
    # The ids are still in this core's scalar cache, and SyncAll does not flush that.
    vreg.DataCacheCleanAndInvalid(ids, entireType=vreg.CacheLine.ENTIRE_DATA_CACHE)
    vreg.SyncAll()
    add_slots(var, sums, ids, t, inq, outq)


# Host


def add_rows(var: np.ndarray, rows: np.ndarray, updates: np.ndarray, alpha: float, bug: str | None) -> None:
    """Launches the kernel on a matrix `var`, in place. The caller has checked the arguments."""
    check_choice("bug", bug, [None, *BUG_SUMMARIES])
    if not updates.size:
        return
    t = compute_tiling(var.shape[0], var.shape[1], rows.size, var.itemsize)
    sums, ids = vreg.Workspace(t.groups * var.size * 4), vreg.Workspace(t.groups * t.slots * ID_PITCH * 8)
    factor = np.array([alpha], accumulator(var.dtype))
    launch = scatter_rows_kernel[t.block_dim, t.ub_bytes]
    launch(var, rows, updates, factor, sums, ids, t, bug == "no_mte3_v", bug == "fill_after_init_buffer")


def row_numbers(coordinates: np.ndarray, extents: Shape) -> np.ndarray:
    """Checks coordinates [..., len(extents)], and numbers them in C order."""
    columns = coordinates.reshape(math.prod(coordinates.shape[:-1]), len(extents)).T
    rows = np.zeros(columns.shape[1], np.int64)
    for column, extent in zip(columns, extents, strict=True):
        if column.size and not 0 <= column.min() <= column.max() < extent:
            wrong = column[(column < 0) | (column >= extent)][0]
            raise ValueError(f"indices holds {wrong}, which is out of range for an axis of length {extent}")
        rows *= extent
        rows += column
    return rows


def added_at(
    var: np.ndarray, coordinates: np.ndarray, updates: ArrayLike, alpha: float = 1, bug: str | None = None
) -> np.ndarray:
    """A copy of `var` with updates added at coordinates [..., depth] along its first `depth` axes."""
    slices = check_dtype("updates", updates, [var.dtype])
    depth = coordinates.shape[-1]
    check_shape("updates", slices, coordinates.shape[:-1] + var.shape[depth:])
    rows = row_numbers(coordinates, var.shape[:depth])
    result = var.copy()
    height, width = math.prod(var.shape[:depth]), math.prod(var.shape[depth:])
    add_rows(result.reshape(height, width), rows, slices, alpha, bug)
    return result


# For the commands


def tiling_at(shape: Shape, dtype: np.dtype, coordinates: Shape) -> Tiling:
    """The tiling that `added_at` uses for arrays of these shapes."""
    *positions, depth = coordinates
    return compute_tiling(
        math.prod(shape[:depth]), math.prod(shape[depth:]), math.prod(positions), dtype.itemsize
    )


def random_indices(shape: Shape, dtype: Any, extents: Shape) -> Tensor:
    """Indices that stay within `extents`, which is broadcast along their last axis."""
    for length in shape:
        check_count("count", length)
    if math.prod(shape) and 0 in extents:
        raise ValueError("no index fits an axis of length 0")
    highs = np.maximum(extents, 1)
    return Tensor(shape, dtype, make=lambda rng, _: rng.integers(0, highs, shape).astype(dtype))


def draw_count(case: Case, rng: np.random.Generator, extents: Shape, **attrs: Any) -> Case:
    """Adds a number of updates to a case: few, or enough for several groups, within a bounded size."""
    height, width = math.prod(extents), math.prod(case.shape) // max(1, math.prod(extents))
    count = rng.choice([0, 1, 2, 7, height, 2 * height + 1, 64 * height + 3, 431])
    count = min(int(count), 2000, 2**19 // max(1, width)) if height else 0
    return replace(case, attrs={**case.attrs, **attrs, "count": count})


def without_locking(row: Row) -> Arguments:
    """A sheet's attributes, less `use_locking`, which the vendor's operators ignore too."""
    return {name: value for name, value in row.attrs.items() if name != "use_locking"}


def tolerance(dtype: np.dtype, arguments: Arguments) -> Tolerance:
    """The order of the additions differs from NumPy's, so the float32 error grows with their number."""
    if accumulator(dtype) == np.int32:
        return Tolerance()
    return Tolerance(atol=1e-6 * math.prod(arguments["indices"].shape), steps=1)


def describe(function: Callable[..., Any], reference: Callable[..., Any], **fields: Any) -> Operator:
    """What the four operators have in common."""
    smallest = Case((4, 8), "float32", {"count": 8}, cores=1)
    return Operator(
        function,
        reference,
        example=Case((100, 300), "float32", {"count": 1000}),
        tolerance=tolerance,
        bugs=[Bug(name, summary, smallest) for name, summary in BUG_SUMMARIES.items()],
        dtypes=DTYPES,
        sizes=(4096, 13760),
        choices={"index_dtype": ("int32", "int64")},
        **fields,
    )
