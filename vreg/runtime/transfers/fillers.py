"""The blocks that pad a burst: a constant, or the burst's first element."""

from vreg.dtypes import I64, U8, unsigned
from vreg.native.context import intrinsic
from vreg.native.functions import splat
from vreg.native.structs import Bytes
from vreg.native.vec import IRValue

SIZES = (4, 2, 1)  # the vendor's library copies 64-bit types as 32-bit ones


def repeated(pattern: int) -> IRValue:
    return splat(pattern, I64, 4).view(U8)


@intrinsic
def spread(element: IRValue, size: int) -> IRValue:
    """A block of one element."""
    return element.view(unsigned(size), scalar=True).splat(32 // size).view(U8)


def with_first(blocks: Bytes, pitch: int, bursts: Bytes, gm_pitch: int, rows: int, itemsize: int) -> None:
    """Fill one block for each burst with its first element."""
    for size in SIZES:
        if size == min(itemsize, 4):
            for row in range(rows):
                blocks.store(row * pitch, spread(bursts.load(row * gm_pitch, size), size))
