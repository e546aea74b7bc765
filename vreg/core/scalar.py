"""The scalar pipe's reads and writes. Each function checks one and returns its host address."""

from vreg.checks import definedness, gm, ub_races
from vreg.core import buffers, tensors, trace
from vreg.core.addresses import position_of
from vreg.core.codes import Problem, S, Use
from vreg.core.state import WATCHED, Core, fail, stamp
from vreg.native.functions import native
from vreg.native.structs import Bytes

CACHE_LINE_BYTES = 64


def reach_ub(core: Core, word: int, size: int, use: int, site: int) -> Bytes:
    trace.note(core, trace.SCALAR_ACCESS, S, site)
    start = position_of(word)
    buffers.require_aligned(core, word, size, use, site)
    buffer = buffers.require_inside(core, word, start, start + size, use, site)
    if core.checks:
        if use == Use.S_WRITE or ub_races.unordered_uses(core, buffer, use):
            ub_races.touch(core, buffer, use, start, size, 0, 1, stamp(core, site))
        element = (1 << size) - 1 << (start & 31)
        if core.undefined[start >> 5] & element:
            if use == Use.S_READ:
                definedness.require_defined(core, buffer, use, start, start + size, site)
            definedness.define(core, buffer, start, start + size)
    return core.ub + start


@native
def read_ub(core: Core, word: int, size: int, site: int) -> Bytes:
    return reach_ub(core, word, size, Use.S_READ, site)


@native
def write_ub(core: Core, word: int, size: int, site: int) -> Bytes:
    return reach_ub(core, word, size, Use.S_WRITE, site)


@native
def reach_gm(core: Core, word: int, size: int, use: int, site: int) -> Bytes:
    trace.note(core, trace.SCALAR_ACCESS, S, site)
    start = position_of(word)
    if word & (size - 1) and word >= 0:
        fail(core, Problem.GM_MISALIGNED, site, word, size, 1)
    tensor = tensors.reach(core, word, size, 0, 1, use, site)
    if use != Use.S_WRITE:
        tensors.require_written(core, tensor, start, size, use, site)
    elif tensor.flags & WATCHED and core.launch.blocks > 1:
        line = tensor.base + start & -CACHE_LINE_BYTES
        gm.record(core, Use.CACHE_LINE, line, line + CACHE_LINE_BYTES, site)
    return tensor.host + start
