"""Broadcast, for any shapes."""

from vreg.checks import carrying
from vreg.dtypes import I64, U8
from vreg.native.functions import copy, native, splat
from vreg.native.structs import Bytes, Ints
from vreg.runtime.advanced.operands import bounded, charge, claim, order_pipes
from vreg.state.addresses import position_of
from vreg.state.codes import S, Use, V
from vreg.state.core import Core


def repeat_run(target: Bytes, source: Bytes, run: int, length: int) -> None:
    """Fill `length` bytes with copies of the `run` bytes at `source`."""
    if run <= 8 and run & (run - 1) == 0 and length >= 32:
        pattern = Ints(source.address)[0]
        for size in (1, 2, 4):
            if run <= size:
                pattern = pattern & (1 << 8 * size) - 1 | pattern << 8 * size
        lanes = splat(pattern, I64, 4).view(U8)
        for offset in range(0, length - 32, 32):
            target.store(offset, lanes)
        target.store(length - 32, lanes)
    else:
        copy(target, source, run)
        while run < length:
            copy(target + run, target, min(run, length - run))
            run *= 2


@native
def broadcast(
    core: Core, dst: int, src: int, wide: Ints, narrow: Ints, rank: int, size: int, site: int
) -> None:
    """Each length in the shape `narrow` is 1, or that in `wide`."""
    total, given = size, size
    for axis in range(rank):
        total, given = bounded(total * wide[axis]), bounded(given * narrow[axis])
    if not total:
        return
    claim(core, src, given, 0, 1, 32, Use.V_READ, site)
    claim(core, dst, total, 0, 1, 32, Use.V_WRITE, site)
    # The last axes are a run of bytes that is copied. Those before them repeat it, to make a row.
    run = size
    while rank and wide[rank - 1] == narrow[rank - 1]:
        run, rank = run * wide[rank - 1], rank - 1
    row = run
    while rank and narrow[rank - 1] == 1:
        row, rank = row * wide[rank - 1], rank - 1
    if not rank and run < min(row, 128) and run & 31 == 0:  # the library writes a table with scalar code
        order_pipes(core, V, S, site)
        order_pipes(core, S, V, site)
    is_flawed = carrying.flaw_in(core, src, given, site) != 0
    if position_of(dst) != position_of(src) or not is_flawed:
        carrying.settle(core, dst, total, 0)
    for number in range(total // row - 1, -1, -1):  # backwards, so that dst may start where src does
        offset, stride, rest = 0, run, number
        for axis in range(rank - 1, 0, -1):
            rest, index = divmod(rest, wide[axis])
            offset, stride = offset + stride * min(index, narrow[axis] - 1), stride * narrow[axis]
        offset += stride * min(rest, narrow[0] - 1)
        repeat_run(core.ub + position_of(dst) + number * row, core.ub + position_of(src) + offset, run, row)
        if is_flawed and carrying.flaw_in(core, src + offset, run, site):
            for place in range(number * row, (number + 1) * row, run):
                carrying.carry(core, dst + place, size, src + offset, size, run // size, site)
    charge(core, 1, total, site)
