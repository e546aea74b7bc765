"""What most operators need: sizes on the host, tiles through queues, and registers as float32."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import vreg
from vreg import Reg

BLOCK = 32  # bytes: the UB's unit of alignment
LANES = 64  # 32-bit lanes in a register

WIDEN = Reg.CastTrait(Reg.RegLayout.ZERO, Reg.SatMode.UNKNOWN, Reg.MaskMergeMode.ZEROING)
NARROW = Reg.CastTrait(
    Reg.RegLayout.ZERO, Reg.SatMode.NO_SAT, Reg.MaskMergeMode.ZEROING, vreg.RoundMode.CAST_RINT
)


def ceil_div(count: int, unit: int) -> int:
    return -(-count // unit)


def round_up(count: int, unit: int) -> int:
    return ceil_div(count, unit) * unit


def as_tensor(values: ArrayLike) -> np.ndarray:
    """The values as an array in the host's byte order."""
    array = np.asarray(values)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def check_choice(what: str, value: Any, choices: Collection[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(str, choices))}, not {value}")


def check_axis(what: str, axis: Any, rank: int) -> int:
    """The axis counted from the front."""
    if not isinstance(axis, int | np.integer) or not -rank <= axis < rank:
        raise ValueError(f"{what} must be an integer in [{-rank}, {rank}) for rank {rank}, not {axis!r}")
    return int(axis) % rank


@vreg.callee
def copy_in(
    queue: vreg.TQue, src: vreg.Pointer, count: int, bursts: int = 1, gm_gap: int = 0, ub_gap: int = 0
) -> None:
    """Enqueue `bursts` runs of `count` elements. `gm_gap` counts elements, and `ub_gap` blocks."""
    tile = queue.AllocTensor(src.dtype)
    params = vreg.DataCopyExtParams(bursts, count * src.itemsize, gm_gap * src.itemsize, ub_gap)
    vreg.DataCopyPad(tile, src, params, vreg.DataCopyPadExtParams(True, 0, 0, 0))
    queue.EnQue(tile)


@vreg.callee
def copy_out(
    queue: vreg.TQue, dst: vreg.Pointer, count: int, bursts: int = 1, gm_gap: int = 0, ub_gap: int = 0
) -> None:
    """The reverse of `copy_in`: dequeue a tile, write it to GM and free it."""
    tile = queue.DeQue(dst.dtype)
    params = vreg.DataCopyExtParams(bursts, count * dst.itemsize, ub_gap, gm_gap * dst.itemsize)
    vreg.DataCopyPad(dst, tile, params)
    queue.FreeTensor(tile)


@vreg.callee
def load_float(dst: Reg.RegTensor, src: vreg.Pointer, mask: Reg.MaskReg) -> None:
    """Load 64 floats of any width as float32."""
    if src.itemsize == 4:
        Reg.LoadAlign(dst, src)
    else:
        narrow = Reg.RegTensor(src.dtype)
        Reg.LoadAlign(narrow, src, dist=Reg.LoadDist.DIST_UNPACK_B16)
        Reg.Cast(dst, narrow, mask, trait=WIDEN)


@vreg.callee
def store_float(dst: vreg.Pointer, src: Reg.RegTensor, mask: Reg.MaskReg) -> None:
    """Store float32 lanes as floats of any width."""
    if dst.itemsize == 4:
        Reg.StoreAlign(dst, src, mask)
    else:
        narrow = Reg.RegTensor(dst.dtype)
        Reg.Cast(narrow, src, mask, trait=NARROW)
        Reg.StoreAlign(dst, narrow, mask, dist=Reg.StoreDist.DIST_PACK_B32)
