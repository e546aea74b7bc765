"""How DequantSwigluQuant is cut up. The output is [height, width]; x holds two rows for each of its rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import vreg
from vreg.kernels.host import ceil_div, round_up, usable_ub
from vreg.kernels.tiles import BLOCK, LANES


class Layout(NamedTuple):
    """Where the two halves are. x is [slabs, 2, slab_height, width], or [height, 2, width] as one slab."""

    slab_height: int
    x_pitch: int  # from a row to the next, within one half of a slab
    x_half: int  # from the first half to the second: in x,
    row_half: int  # in what has a value for each row of x,
    column_half: int  # and in what has one for each of its columns
    gate: int  # the half that goes through the sigmoid: 0 or 1


class Tiling(NamedTuple):
    block_dim: int
    height: int
    width: int
    core_height: int
    tile_height: int
    tile_width: int
    # Elements from one row of a tile to the next. Each is `tile_width` rounded up to whole blocks,
    # so they differ with the size of the elements.
    x_pitch: int
    float_pitch: int
    y_pitch: int
    tmp_pitch: int
    half_bytes: int  # one half of a tile of x, with its rows' scales
    layout: Layout


def compute_tiling(
    shape: Sequence[int], dtype: np.dtype, axis: int, activate_left: bool, bug: str | None = None
) -> Tiling:
    """`axis`, along which x is halved, counts from the end."""
    gate = 0 if activate_left else 1
    if axis == -1:
        height, width = math.prod(shape[:-1]), shape[-1] // 2
        layout = Layout(height, 2 * width, width, 0, width, gate)
    else:
        height, width = math.prod(shape[:-1]) // 2, shape[-1]
        slab_height = math.prod(shape[axis:-1]) // 2
        layout = Layout(slab_height, width, slab_height * width, slab_height, 0, gate)

    # A column costs five float32 parameters, and in each row: two halves of x and one y, all double
    # buffered, and one float32 in tmp. A row also has a scale out and two in, double buffered.
    budget = usable_ub(4096) - 6 * BLOCK
    widest = (budget - 24) // (20 + 4 * dtype.itemsize + 2 + 4) // LANES * LANES
    tile_width = max(1, min(width, widest))
    x_pitch = round_up(tile_width, BLOCK // dtype.itemsize)
    float_pitch, y_pitch = round_up(tile_width, BLOCK // 4), round_up(tile_width, BLOCK)
    row_bytes = 4 * x_pitch * dtype.itemsize + 2 * y_pitch + 4 * float_pitch + 24
    fits = (budget - 20 * float_pitch) // row_bytes

    core_height = max(1, ceil_div(height, vreg.get_options().chip.cores))
    # tmp holds float32. The input's pitch is 8 elements longer when 16-bit rows need more padding.
    tmp_pitch = x_pitch if bug == "tmp_stride" else float_pitch
    tile_height = min(core_height, fits)
    half_bytes = round_up(tile_height * (x_pitch * dtype.itemsize + 4), BLOCK)
    sizes = (height, width, core_height, tile_height, tile_width)
    pitches = (x_pitch, float_pitch, y_pitch, tmp_pitch)
    return Tiling(ceil_div(height, core_height), *sizes, *pitches, half_bytes, layout)
