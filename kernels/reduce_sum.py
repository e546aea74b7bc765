"""ReduceSum: adds up an array along some of its axes.

The lesson: how cores that share one output exchange partial sums through a workspace.

Neighbouring axes of one kind merge, so a launch sees `x` as [outer, length, inner] and sums over
`length`. Usually there are enough output tiles to give each core its own (the plain path). When there
are few, `length` is cut into groups as well: each core sums one group into the workspace, all meet at a
SyncAll, and a second pass sums the groups. Axes that are not neighbours take a launch each.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from ml_dtypes import bfloat16

import vreg
from vreg import Reg
from vreg.kernels.host import (
    accumulator,
    ceil_div,
    check_bug,
    check_choice,
    check_dtype,
    integers,
    round_up,
    usable_ub,
)
from vreg.kernels.tiles import LANES, copy_out, copy_rows_in, copy_rows_out, load_float
from vreg.operators import Arguments, Bug, Case, Operator, Row, Tolerance

DTYPES = (np.float32, np.float16, bfloat16, np.int32)
Axes = int | Sequence[int] | None


def reference(x: np.ndarray, axes: Axes = None, keep_dims: bool = False) -> np.ndarray:
    total = np.sum(x, _sorted_axes(axes, x.ndim), accumulator(x.dtype), keepdims=keep_dims)
    return np.asarray(total).astype(x.dtype, copy=False)


# Tiling


class Pass(NamedTuple):
    """One sum of [outer, length, inner] over `length`, giving [groups, outer, inner]."""

    outer: int
    length: int
    inner: int
    groups: int
    group_length: int
    tile_outer: int
    tile_length: int
    tile_inner: int
    pitch: int  # elements from one row of a tile to the next, in the UB


class Tiling(NamedTuple):
    block_dim: int
    buffer_bytes: int
    workspace_bytes: int
    first: Pass
    second: Pass  # sums the groups, if there are several


def tile_pass(outer: int, length: int, inner: int, capacity: int, cores: int, may_group: bool) -> Pass:
    """Cuts one sum into tiles of at most `capacity` elements."""
    if inner == 1:  # a tile's rows run along `length`
        tile_inner, tile_length = 1, max(1, min(length, capacity))
        pitch = slab = round_up(tile_length, 16)
    else:  # they run along `inner`: shared out among the cores, but long enough for an efficient copy
        share = round_up(ceil_div(inner, ceil_div(cores, outer)), LANES)
        fits = capacity // max(length, 1) // LANES * LANES
        tile_inner = min(inner, capacity, max(share, 256), max(fits, 1024))
        pitch = round_up(tile_inner, 16)
        tile_length = max(1, min(length, capacity // pitch))
        slab = tile_length * pitch
    # Several slabs are one copy only if they are whole.
    tile_outer = min(capacity // slab, ceil_div(outer, cores)) if tile_length >= length else 1

    tiles = ceil_div(outer, tile_outer) * ceil_div(inner, tile_inner)
    steps = max(1, ceil_div(length, tile_length))
    # A second pass pays only if most of the cores would be idle without it.
    group_steps = ceil_div(steps, cores // tiles) if may_group and tiles <= max(1, cores // 8) else steps
    groups, group_length = ceil_div(steps, group_steps), group_steps * tile_length
    return Pass(outer, length, inner, groups, group_length, tile_outer, tile_length, tile_inner, pitch)


def compute_tiling(outer: int, length: int, inner: int, bug: str | None = None) -> Tiling:
    cores = vreg.get_options().chip.cores
    capacity = usable_ub(4 * 256) // (4 * 4) // LANES * LANES  # two buffers in and two out, 4 bytes a value
    first = tile_pass(outer, length, inner, capacity, cores, may_group=True)
    cores = min(cores, first.groups * ceil_div(outer, first.tile_outer) * ceil_div(inner, first.tile_inner))
    second = tile_pass(1, first.groups, outer * inner, capacity, cores, may_group=False)
    if first.groups > 1:
        workspace_bytes = first.groups * outer * inner * 4
    else:
        # Never touched, but a size of 0 would reach the kernel as a null pointer.
        workspace_bytes = 0 if bug == "empty_workspace" else 32
    return Tiling(cores, capacity * 4, workspace_bytes, first, second)


# Vector functions


@vreg.vf
def AddAlongRowsVF(sums: vreg.Pointer, x: vreg.Pointer, rows: int, cols: int, pitch: int) -> None:
    """sums[r] += x[r, :].sum()"""
    total, value = Reg.RegTensor(sums.dtype), Reg.RegTensor(sums.dtype)
    every = Reg.CreateMask(sums.dtype, Reg.MaskPattern.ALL)
    for r in range(rows):
        Reg.Duplicate(total, 0)
        left = cols
        for c in range(0, cols, LANES):
            mask, left = Reg.UpdateMask(sums.dtype, left)
            load_float(value, x + r * pitch + c, mask)
            # Without MERGING, the last step would zero the lanes that its mask leaves out.
            Reg.Add(total, total, value, mask, mode=Reg.MaskMergeMode.MERGING)
        Reg.Reduce(total, total, every, type=Reg.ReduceType.SUM)
        Reg.LoadAlign(value, sums + r, dist=Reg.LoadDist.DIST_BRC_B32)
        Reg.Add(total, total, value, every)
        Reg.StoreAlign(sums + r, total, every, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)


@vreg.vf
def AddDownColumnsVF(
    sums: vreg.Pointer, x: vreg.Pointer, slabs: int, rows: int, cols: int, pitch: int
) -> None:
    """sums[s, c] += x[s, :, c].sum()"""
    total, value = Reg.RegTensor(sums.dtype), Reg.RegTensor(sums.dtype)
    for s in range(slabs):
        left = cols
        for c in range(0, cols, LANES):
            mask, left = Reg.UpdateMask(sums.dtype, left)
            Reg.LoadAlign(total, sums + s * pitch + c)
            for r in range(rows):
                load_float(value, x + (s * rows + r) * pitch + c, mask)
                Reg.Add(total, total, value, mask)
            Reg.StoreAlign(sums + s * pitch + c, total, mask)


# Kernel


@vreg.callee
def sum_pass(y: vreg.Pointer, x: vreg.Pointer, p: Pass, inq: vreg.TQue, outq: vreg.TQue, wide: Any) -> None:
    across = (p.inner + p.tile_inner - 1) // p.tile_inner
    tiles = across * ((p.outer + p.tile_outer - 1) // p.tile_outer)
    for job in range(vreg.GetBlockIdx(), p.groups * tiles, vreg.GetBlockNum()):
        group, tile = divmod(job, tiles)
        slab, col = tile // across * p.tile_outer, tile % across * p.tile_inner
        slabs, cols = min(p.tile_outer, p.outer - slab), min(p.tile_inner, p.inner - col)
        count = slabs if p.inner == 1 else slabs * p.pitch
        sums = outq.AllocTensor(wide)
        vreg.Duplicate(sums, 0, count)

        end = min((group + 1) * p.group_length, p.length)
        for start in range(group * p.group_length, end, p.tile_length):
            length = min(p.tile_length, end - start)
            rows, row_length, gm_pitch = slabs * length, cols, p.inner
            if p.inner == 1:
                rows, row_length, gm_pitch = slabs, length, p.length
            source = x + (slab * p.length + start) * p.inner + col
            copy_rows_in(inq, source, rows, row_length, gm_pitch, p.pitch)
            part = inq.DeQue(x.dtype)
            if p.inner == 1:
                AddAlongRowsVF(sums, part, slabs, length, p.pitch)
            else:
                AddDownColumnsVF(sums, part, slabs, length, cols, p.pitch)
            inq.FreeTensor(part)

        if y.itemsize == 2:
            vreg.Cast(sums.ReinterpretCast(y.dtype), sums, vreg.RoundMode.CAST_RINT, count)
        outq.EnQue(sums)
        target = y + (group * p.outer + slab) * p.inner + col
        if p.inner == 1:
            copy_out(outq, target, slabs)
        else:
            copy_rows_out(outq, target, slabs, cols, p.inner, p.pitch)


@vreg.kernel
def reduce_sum_kernel(
    y: vreg.Pointer, x: vreg.Pointer, workspace: vreg.Pointer, t: Tiling, *, wide: Any, grouped: bool
) -> None:
    if workspace.is_null:  # every reduction of the vendor's begins like this
        return
    pipe = vreg.TPipe()
    inq, outq = vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TQue(vreg.TPosition.VECOUT, 1)
    pipe.InitBuffer(inq, 2, t.buffer_bytes)
    pipe.InitBuffer(outq, 2, t.buffer_bytes)
    if grouped:
        partial_sums = workspace.ReinterpretCast(wide)
        sum_pass(partial_sums, x, t.first, inq, outq, wide)
        vreg.SyncAll()
        sum_pass(y, partial_sums, t.second, inq, outq, wide)
    else:
        sum_pass(y, x, t.first, inq, outq, wide)


# Host


def reduce_sum(
    x: np.ndarray, axes: Axes = None, keep_dims: bool = False, *, bug: str | None = None
) -> np.ndarray:
    """The sum of `x` over `axes`; None is every axis. Floats are added in float32, and int32 wraps."""
    check_bug(bug, BUGS)
    check_choice("keep_dims", keep_dims, (False, True))
    x = check_dtype("x", x, DTYPES)
    axes = _sorted_axes(axes, x.ndim)
    shape = [1 if axis in axes else n for axis, n in enumerate(x.shape) if keep_dims or axis not in axes]
    if 0 in shape:
        return np.empty(shape, x.dtype)

    dtype, wide = x.dtype, accumulator(x.dtype)
    launches = _launches(x.shape, axes)
    for number, (outer, length, inner) in enumerate(launches, 1):
        y = np.empty(outer * inner, dtype if number == len(launches) else wide)
        t = compute_tiling(outer, length, inner, bug)
        workspace = vreg.Workspace(t.workspace_bytes)
        reduce_sum_kernel[t.block_dim](vreg.Out(y), x, workspace, t, wide=wide, grouped=t.first.groups > 1)
        x = y
    return x.reshape(shape)


def _sorted_axes(axes: Axes, rank: int) -> tuple[int, ...]:
    given = range(rank) if axes is None else integers("axes", axes)
    if not all(-rank <= axis < rank for axis in given):
        raise ValueError(f"axes {axes} are out of range for an array of {rank} dimensions")
    found = sorted(axis % rank for axis in given)
    if len(set(found)) < len(found):
        raise ValueError(f"axes {axes} name an axis twice")
    return tuple(found)


def _launches(shape: Sequence[int], axes: Sequence[int]) -> list[tuple[int, int, int]]:
    """(outer, length, inner) for each run of summed axes. The longest goes first, as it shrinks x most."""
    kinds = [(axis in axes, n) for axis, n in enumerate(shape) if n != 1]
    runs = [
        (summed, math.prod(n for _, n in run)) for summed, run in itertools.groupby(kinds, lambda k: k[0])
    ]
    sizes = [n for _, n in runs]
    launches = []
    for i in sorted((i for i, (summed, _) in enumerate(runs) if summed), key=lambda i: -sizes[i]):
        launches.append((math.prod(sizes[:i]), sizes[i], math.prod(sizes[i + 1 :])))
        sizes[i] = 1
    if 0 in shape:  # sums of nothing
        return [(1, 0, math.prod(sizes))]
    return launches or [(1, 1, math.prod(sizes))]


# For the commands


def _tiling(x: np.ndarray, axes: Axes = None, bug: str | None = None) -> Tiling:
    outer, length, inner = _launches(x.shape, _sorted_axes(axes, x.ndim))[0]
    return compute_tiling(max(outer, 1), length, max(inner, 1), bug)


def _tolerance(dtype: np.dtype, arguments: Arguments) -> Tolerance:
    """The order of the additions differs from NumPy's, so the float32 error grows with their number."""
    if dtype == np.int32:
        return Tolerance()
    x = arguments["x"]
    terms = math.prod(x.shape[axis] for axis in _sorted_axes(arguments.get("axes"), len(x.shape)))
    return Tolerance(atol=1e-6 * terms, steps=1)


def _draw(case: Case, rng: np.random.Generator) -> Case:
    axes = [axis for axis in range(len(case.shape)) if rng.random() < 0.6]
    return replace(case, attrs={**case.attrs, "axes": axes})


def _from_row(row: Row) -> Arguments:
    """The axes are an input to the vendor's operator; a sheet gives their values as an attribute."""
    attrs = dict(row.attrs)
    if "axes" not in attrs:
        raise ValueError("the row's attributes do not give the values of the axes")
    if not attrs.pop("noop_with_empty_axes", True) and attrs["axes"] in ([], ()):
        attrs["axes"] = None
    return {"x": row.inputs[0], **attrs}


BUGS = (
    Bug(
        "empty_workspace",
        "the plain path asks for 0 bytes of workspace, so every core returns at once",
        Case((4, 8), "float32", {"axes": [1]}, cores=1),
    ),
)
OPERATOR = Operator(
    reduce_sum,
    reference,
    example=Case((2400, 16), "float32", {"axes": [0]}),
    tolerance=_tolerance,
    tiling=_tiling,
    bugs=BUGS,
    dtypes=DTYPES,
    ranks=(1, 2, 3, 4),
    sizes=(1024, 15808),
    choices={"keep_dims": (False, True)},
    draw=_draw,
    from_row=_from_row,
)
