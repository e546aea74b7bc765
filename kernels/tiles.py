"""What the kernels share: tiles through queues, a wait between two pipes, and registers as float32."""

from __future__ import annotations

import vreg
from vreg import Reg

BLOCK = 32  # bytes: the UB's unit of alignment
LANES = 64  # 32-bit lanes in a register

WIDEN = Reg.CastTrait(Reg.RegLayout.ZERO, Reg.SatMode.UNKNOWN, Reg.MaskMergeMode.ZEROING)
NARROW = Reg.CastTrait(
    Reg.RegLayout.ZERO, Reg.SatMode.NO_SAT, Reg.MaskMergeMode.ZEROING, vreg.RoundMode.CAST_RINT
)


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
def copy_rows_in(
    queue: vreg.TQue, src: vreg.Pointer, rows: int, cols: int, gm_pitch: int, ub_pitch: int
) -> None:
    """Enqueue a matrix. Pitches count elements, and the UB's is a whole number of blocks."""
    copy_in(queue, src, cols, rows, gm_pitch - cols, (ub_pitch - cols) * src.itemsize // BLOCK)


@vreg.callee
def copy_rows_out(
    queue: vreg.TQue, dst: vreg.Pointer, rows: int, cols: int, gm_pitch: int, ub_pitch: int
) -> None:
    """The reverse of `copy_rows_in`."""
    copy_out(queue, dst, cols, rows, gm_pitch - cols, (ub_pitch - cols) * dst.itemsize // BLOCK)


@vreg.callee
def sync(event: vreg.HardEvent) -> None:
    """Make the event's second pipe wait for all that its first pipe has been given so far."""
    vreg.SetFlag(event, vreg.EVENT_ID0)
    vreg.WaitFlag(event, vreg.EVENT_ID0)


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
