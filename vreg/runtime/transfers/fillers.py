"""Filling a burst up with one of its own elements. `vreg.launch.fillers` says why not always the first."""

from vreg.dtypes import I64, U8, unsigned
from vreg.native.context import intrinsic
from vreg.native.functions import copy, native, splat, stack
from vreg.native.structs import Bytes, Ints
from vreg.native.vec import IRValue

HIGHER, LOWER = 1, -1  # `LaunchState.filler`; with 0 it is the chip's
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


def _bits(element: Bytes, size: int) -> int:
    held = stack(8)
    Ints(held.address)[0] = 0
    copy(held, element, size)
    return Ints(held.address)[0]


@native
def with_other(block: Bytes, burst: Bytes, length: int, itemsize: int, direction: int) -> None:
    """With the last element that differs from the first. If none does, with a value beside the first."""
    size, chosen = min(itemsize, 4), stack(8)
    first = _bits(burst, size)
    Ints(chosen.address)[0] = first + direction * max(first >> 6, 1)
    for at in range(length - size, 0, -size):
        if _bits(burst + at, size) != first:
            copy(chosen, burst + at, size)
            break
    with_first(block, 0, chosen, 0, 1, size)
