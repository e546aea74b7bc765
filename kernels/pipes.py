"""Copies of matrices whose rows lie a pitch apart, and a wait between two pipes."""

from __future__ import annotations

import vreg
from vreg.kernels.tiles import BLOCK, copy_in, copy_out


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
