"""Moving elements between two layouts."""

from vreg.checks import carrying
from vreg.native.functions import copy, native
from vreg.native.structs import Bytes, Ints
from vreg.runtime.advanced.operands import bounded
from vreg.state.addresses import position_of
from vreg.state.core import Core


def _move(target: Bytes, source: Bytes, count: int, to_step: int, step: int, size: int) -> None:
    for i in range(count):
        copy(target + i * to_step, source + i * step, size)


@native
def rearrange(core: Core, dst: int, src: int, axes: Ints, rank: int, size: int, site: int) -> None:
    """Move pieces of `size` bytes between claimed ranges that are apart. The destination starts as defined.

    Each axis has three numbers: its length, and its strides in bytes in the destination and in the source.
    """
    last, rows, reach = axes + 3 * (rank - 1), 1, size
    for axis in range(rank - 1):
        rows = bounded(rows * axes[3 * axis])
    if not rows * last[0] or not size:
        return
    for axis in range(rank):
        reach += (axes[3 * axis] - 1) * axes[3 * axis + 2]
    is_flawed = carrying.flaw_in(core, src, reach, site) != 0
    for row in range(rows):
        to, origin, rest = dst, src, row
        for axis in range(rank - 2, -1, -1):
            rest, index = divmod(rest, axes[3 * axis])
            to, origin = to + index * axes[3 * axis + 1], origin + index * axes[3 * axis + 2]
        target, source = core.ub + position_of(to), core.ub + position_of(origin)
        if size == 2:  # a constant size makes each copy one move
            _move(target, source, last[0], last[1], last[2], 2)
        elif size == 4:
            _move(target, source, last[0], last[1], last[2], 4)
        else:
            _move(target, source, last[0], last[1], last[2], size)
        for i in range(last[0] if is_flawed else 0):
            carrying.carry(core, to + i * last[1], 1, origin + i * last[2], 1, size, site)
