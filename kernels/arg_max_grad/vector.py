"""ArgMaxGrad's vector functions, with upstream's names and order of parameters.

The comparison is always on 64 int32 lanes, so narrower types are unpacked to one element a lane.
"""

from __future__ import annotations

from enum import Enum

import numpy as np

import vreg
from vreg import Reg
from vreg.kernels.tiles import load_float, store_float


class AssistSrc(Enum):
    """Where each lane's index along the axis comes from."""

    ARANGE = 0  # consecutive elements lie along the axis: k_start + lane
    SCALAR = 1  # the elements are all in row k_start
    UB = 2  # a register spans several rows, so the indices are laid out beforehand


@vreg.callee
def lane_register(src: vreg.Pointer) -> Reg.RegTensor:
    """A register whose 32-bit lanes can each hold one element of `src`."""
    if src.itemsize == 4:
        return Reg.RegTensor(src.dtype)
    if src.itemsize == 2:
        return Reg.RegTensor(np.float32)
    return Reg.RegTensor(np.int32)


@vreg.callee
def load_lanes(dst: Reg.RegTensor, src: vreg.Pointer, mask: Reg.MaskReg) -> None:
    if src.itemsize == 1:
        Reg.LoadAlign(dst.view(src.dtype), src, dist=Reg.LoadDist.DIST_UNPACK4_B8)
    else:
        load_float(dst, src, mask)


@vreg.callee
def select_lanes(
    out: vreg.Pointer, var: vreg.Pointer, updates: Reg.RegTensor, hit: Reg.MaskReg, mask: Reg.MaskReg
) -> None:
    """out = hit ? updates : var, for one register."""
    values = lane_register(var)
    load_lanes(values, var, mask)
    Reg.Select(values, updates, values, hit)
    if out.itemsize == 1:
        Reg.StoreAlign(out, values.view(out.dtype), mask, dist=Reg.StoreDist.DIST_PACK4_B32)
    else:
        store_float(out, values, mask)


@vreg.vf
def ArgMaxGradSelectRowsVF(
    out: vreg.Pointer,
    var: vreg.Pointer,
    upd: vreg.Pointer,
    idx: vreg.Pointer,
    k_start: int,
    zero_scalar: float,
    rows: int,
    inner: int,
    lane: int,
    repeats_per_row: int,
) -> None:
    """Select `rows` rows that each start on a block, all against one row of indices and updates.

    `lane` is 64. `zero_scalar` is unused, as it is upstream.
    """
    k, indices, updates = Reg.RegTensor(np.int32), Reg.RegTensor(np.int32), lane_register(var)
    hit = Reg.MaskReg()
    for row in range(rows):
        Reg.Duplicate(k, k_start + row)
        remaining = inner
        for i in range(repeats_per_row):
            mask, remaining = Reg.UpdateMask(np.int32, remaining)
            Reg.LoadAlign(indices, idx + i * lane)
            Reg.Compare(hit, k, indices, mask, mode=vreg.CMPMODE.EQ)
            load_lanes(updates, upd + i * lane, mask)
            offset = row * inner + i * lane
            select_lanes(out + offset, var + offset, updates, hit, mask)


@vreg.vf
def ArgMaxGradSelectVF(
    out: vreg.Pointer,
    var: vreg.Pointer,
    upd: vreg.Pointer,
    assist: vreg.Pointer,
    idx: vreg.Pointer,
    idx_scalar: int,
    upd_scalar: float,
    upd_scalar_f: float,
    count: int,
    lane: int,
    repeat_times: int,
    k_start: int = 0,
    *,
    idx_is_scalar: bool = False,
    assist_src: AssistSrc = AssistSrc.UB,
) -> None:
    """Select `count` consecutive elements. A pointer that the template arguments leave unused may be None.

    With `idx_is_scalar` one index and one update serve them all; 16-bit types take `upd_scalar_f`,
    the update as a float32.
    """
    k, indices, updates = Reg.RegTensor(np.int32), Reg.RegTensor(np.int32), lane_register(var)
    hit = Reg.MaskReg()
    if idx_is_scalar:
        Reg.Duplicate(indices, idx_scalar)
        if var.itemsize == 2:
            Reg.Duplicate(updates, upd_scalar_f)
        else:
            Reg.Duplicate(updates, upd_scalar)
    if assist_src == AssistSrc.SCALAR:
        Reg.Duplicate(k, k_start)
    for i in range(repeat_times):
        offset = i * lane
        mask, count = Reg.UpdateMask(np.int32, count)
        if assist_src == AssistSrc.ARANGE:
            Reg.Arange(k, k_start + offset)
        elif assist_src == AssistSrc.UB:
            Reg.LoadAlign(k, assist + offset)
        if not idx_is_scalar:
            Reg.LoadAlign(indices, idx + offset)
            load_lanes(updates, upd + offset, mask)
        Reg.Compare(hit, k, indices, mask, mode=vreg.CMPMODE.EQ)
        select_lanes(out + offset, var + offset, updates, hit, mask)


@vreg.callee
def append(base: vreg.Pointer, start: int, count: int, addend: int | None, lane: int, loops: int) -> None:
    values, tail = Reg.RegTensor(base.dtype), Reg.UnalignRegForStore()
    dst = base + start
    for i in range(loops):
        mask, left = Reg.UpdateMask(base.dtype, count)
        Reg.LoadAlign(values, base + i * lane)
        if addend is not None:
            Reg.Adds(values, values, addend, mask)
        dst = Reg.StoreUnAlign(dst, values, tail, count - left)
        count = left
    Reg.StoreUnAlignPost(dst, tail, 0)


@vreg.vf
def TileAppendUnalignVF(base: vreg.Pointer, cur_elems: int, copy_elems: int, lane: int, loops: int) -> None:
    """Copy the first `copy_elems` elements to `base + cur_elems`, which need not be on a block."""
    append(base, cur_elems, copy_elems, None, lane, loops)


@vreg.vf
def TileAppendAddsUnalignVF(
    base: vreg.Pointer, cur_elems: int, copy_elems: int, addend: int, lane: int, loops: int
) -> None:
    """The same, adding `addend` to each copy."""
    append(base, cur_elems, copy_elems, addend, lane, loops)
