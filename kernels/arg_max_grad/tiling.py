"""ArgMaxGrad's host side: how many elements a core takes at once, and how they lie in the UB."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

import vreg
from vreg.kernels.host import ceil_div, check_axis, check_choice, round_up
from vreg.kernels.tiles import BLOCK, LANES

DTYPES = tuple(map(np.dtype, (np.float32, np.float16, ml_dtypes.bfloat16, np.int32, np.int8)))
BUG_NAMES = ("row_stride", "stream_round_down", "ub_budget")

INDEX_BYTES = 4
DCACHE_BYTES = 32 * 1024  # the top of the UB, which is left to the SIMT data cache
# Filling makes four passes with full registers, so it beats direct rows of up to a quarter register.
FILL_PASSES = 4


class MergeMode(IntEnum):
    """How several rows of `inner` elements share one chunk."""

    PAD = 0  # each row is its own burst, padded to 32 bytes
    COMPACT_DIRECT = 1  # one burst; each row is selected in turn, with its axis index in a register
    COMPACT_FILL = 2  # one burst; indices, updates and axis indices are repeated by UB-to-UB copies
    COMPACT_STREAM = 3  # the same for rows of any length, repeated by unaligned stores

    @classmethod
    def parse(cls, mode: Any) -> "MergeMode":
        """A member, its number, or its name in any case, with or without `compact_`."""
        for member in cls:
            names = (member.name, member.name.removeprefix("COMPACT_"))
            if mode.upper() in names if isinstance(mode, str) else mode == member:
                return member
        known = ", ".join(member.name.lower() for member in cls)
        raise ValueError(f"merge_mode must be one of {known}, not {mode!r}")


class Tiling(NamedTuple):
    """What the host tells every core. `var` is folded to (outer, dim_size, inner) around the axis."""

    outer: int
    dim_size: int
    inner: int
    total_elems: int
    elems_per_core: int
    cols_per_chunk: int  # the most elements in the UB at once
    t_buf_bytes: int  # one buffer of var, or of y
    i32_buf_bytes: int  # the axis indices; 0 where registers generate them
    idx_buf_bytes: int
    upd_buf_bytes: int
    mask_buf_bytes: int
    sel_buf_bytes: int
    rows_per_chunk: int  # rows merged into a chunk, or outers if inner is 1
    row_elems: int  # the pitch of a padded row
    dst_stride_t: int  # blocks between padded rows of var, updates and y
    dst_stride_i: int  # the same for indices
    merge_mode: int
    block_dim: int


class _Buffers(NamedTuple):
    """The bytes of each InitBuffer, in Tiling's order."""

    tile: int
    axis_indices: int
    indices: int
    updates: int
    mask: int  # this and `scratch` are unused, but upstream budgets and allocates them
    scratch: int


class _Budget(NamedTuple):
    """All that the UB layout depends on, besides the chunk size."""

    dim_size: int
    inner: int
    itemsize: int
    buffer_num: int
    ub_bytes: int
    bug: str | None

    def buffers(self, cols: int, row_direct: bool) -> _Buffers:
        if row_direct:
            operands = round_up(self.inner, LANES)  # one row, which is read again for each row of var
        elif self.inner == 1:
            operands = round_up(cols // max(self.dim_size, 1) + 1, LANES)  # one scalar for each outer
        else:
            operands = cols
        return _Buffers(
            tile=cols * self.itemsize,
            axis_indices=0 if row_direct or self.inner == 1 else cols * INDEX_BYTES,
            indices=operands * INDEX_BYTES,
            updates=operands * self.itemsize,
            mask=round_up(cols // 8, BLOCK),
            scratch=6 * cols if self.itemsize == 1 else 0,
        )

    def total(self, cols: int, row_direct: bool) -> int:
        b = self.buffers(cols, row_direct)
        operands = 0 if self.bug == "ub_budget" and self.inner == 1 else b.indices + b.updates
        return self.buffer_num * (2 * b.tile + operands) + b.axis_indices + b.mask + b.scratch

    def largest_chunk(self, span: int, row_direct: bool) -> int:
        """The most whole registers' worth of elements that fit, up to `span`; 0 if none does."""
        # Upstream means to step by the lanes of var's type, but reads the type too late: it is always 64.
        chunks = range(LANES, min(max(span, 1), self.ub_bytes) + LANES, LANES)
        return LANES * bisect_right(chunks, self.ub_bytes, key=lambda cols: self.total(cols, row_direct))


def declared_ub_bytes() -> int:
    ub_size = vreg.get_options().chip.ub_size
    if ub_size <= DCACHE_BYTES:
        raise ValueError(f"the UB ({ub_size} bytes) must be larger than the {DCACHE_BYTES}-byte data cache")
    return ub_size - DCACHE_BYTES


def compute_tiling(
    shape: Sequence[int],
    dtype: Any,
    dimension: int,
    merge_mode: MergeMode | int | str | None = None,
    bug: str | None = None,
    buffer_num: int = 2,
) -> Tiling:
    """The tiling of a `var` of this shape and type, on the current chip."""
    ub_bytes = declared_ub_bytes()
    check_choice("var's dtype", np.dtype(dtype), DTYPES)
    check_choice("bug", bug, (None, *BUG_NAMES))
    check_choice("buffer_num", buffer_num, (1, 2))
    outer, dim_size, inner = _fold(shape, dimension)
    total, itemsize = outer * dim_size * inner, np.dtype(dtype).itemsize

    # A row that starts on a block both as var's type and as int32 keeps the two lane for lane.
    unit = BLOCK // itemsize
    row = max(inner, 1)
    row_elems = 1 if inner == 1 else round_up(row, unit)
    mode = _choose_mode(inner, unit, merge_mode, bug)

    budget = _Budget(dim_size, inner, itemsize, int(buffer_num), ub_bytes, bug)
    span = total if inner == 1 else dim_size * inner  # a chunk of rows stays within one outer
    cols = budget.largest_chunk(span, row_direct=False)
    if not cols:
        raise ValueError(f"{ub_bytes} bytes of UB are too small for one vector of {LANES} elements")
    row_direct = mode is MergeMode.COMPACT_DIRECT and 1 < inner <= cols
    if row_direct:
        cols = budget.largest_chunk(span, row_direct=True)

    if inner == 1:
        rows = cols // max(dim_size, 1) if dim_size and dim_size % unit == 0 else 1
    else:
        rows = cols // (row_elems if mode is MergeMode.PAD else row)
    gaps = [max(row_elems * size // BLOCK - ceil_div(row * size, BLOCK), 0) for size in (itemsize, 4)]

    per_core = round_up(ceil_div(total, vreg.get_options().chip.cores), unit)
    return Tiling(
        outer,
        dim_size,
        inner,
        total,
        per_core,
        cols,
        *budget.buffers(cols, row_direct),
        rows_per_chunk=max(rows, 1),
        row_elems=row_elems,
        dst_stride_t=gaps[0],
        dst_stride_i=gaps[1],
        merge_mode=mode,
        block_dim=ceil_div(total, per_core) if total else 1,
    )


def _fold(shape: Sequence[int], dimension: int) -> tuple[int, int, int]:
    sizes = [int(size) for size in shape]
    if not sizes:
        raise ValueError("var has rank 0, so there is no axis to select along")
    if min(sizes) < 0:
        raise ValueError(f"var's shape {tuple(sizes)} has a negative length")
    axis = check_axis("dimension", dimension, len(sizes))
    if sizes[axis] > np.iinfo(np.int32).max:
        raise ValueError(f"the axis has {sizes[axis]} elements, more than an int32 index can count")
    return math.prod(sizes[:axis]), sizes[axis], math.prod(sizes[axis + 1 :])


def _choose_mode(inner: int, unit: int, forced: Any, bug: str | None) -> MergeMode:
    mode = None if forced is None else MergeMode.parse(forced)
    if bug == "stream_round_down":
        if mode not in (None, MergeMode.COMPACT_STREAM):
            raise ValueError("bug stream_round_down needs merge_mode COMPACT_STREAM")
        mode = MergeMode.COMPACT_STREAM
    if inner == 1:
        if mode not in (None, MergeMode.COMPACT_DIRECT):
            raise ValueError("inner is 1, so there are no rows to merge: merge_mode must be COMPACT_DIRECT")
        return MergeMode.COMPACT_DIRECT
    aligned = max(inner, 1) % unit == 0
    if mode is None:  # upstream's choice, which never is COMPACT_STREAM
        if not aligned:
            return MergeMode.PAD
        return MergeMode.COMPACT_DIRECT if inner * FILL_PASSES > LANES else MergeMode.COMPACT_FILL
    if mode in (MergeMode.COMPACT_DIRECT, MergeMode.COMPACT_FILL) and not aligned:
        raise ValueError(
            f"merge_mode {mode.name} needs rows of whole {BLOCK}-byte blocks, "
            f"but inner is {inner}, not a multiple of {unit}"
        )
    return mode
