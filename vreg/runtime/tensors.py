"""Accesses to global memory: bounds, which hold whatever the options, and definedness."""

from vreg.checks import gm, scalar_cache, workspaces
from vreg.state.addresses import position_of, tensor_number
from vreg.state.codes import Problem, Use
from vreg.state.core import READ_ONLY, STARTS_UNDEFINED, WATCHED, Core, TensorState, stamp, tensor_of
from vreg.state.findings import complain, fail


def reach(
    core: Core, word: int, length: int, pitch: int, rows: int, use: int, site: int,
    cached: bool = False, is_single: bool = False,
) -> TensorState:  # fmt: skip
    """Check and record an access to `rows` ranges of `length` bytes, `pitch` bytes apart."""
    tensor, start = tensor_of(core, word), position_of(word)
    end = start + pitch * (rows - 1) + length
    if start < 0 or end > tensor.size:
        fail(core, Problem.OUTSIDE_TENSOR, site, use, word, start, end)
    if use >= Use.S_WRITE and tensor.flags & READ_ONLY:
        fail(core, Problem.READ_ONLY, site, tensor_number(word, core.launch.tensor_count))
    if tensor.flags & WATCHED:
        if is_single:
            gm.touch_range(core, use, tensor.base + start, length, stamp(core, site))
        else:
            gm.touch(core, use, tensor.base + start, length, pitch, rows, stamp(core, site))
        if gm.WRITES >> use & 1 and core.launch.has_undefined:
            workspaces.overwrite(core, tensor.base + start, length, pitch, rows)
        if cached:
            scalar_cache.touch(core, use, tensor.base + start, length, site)
        elif core.last_cache_page:
            for row in range(rows):
                first = tensor.base + start + row * pitch
                scalar_cache.pass_by(core, use, first, first + length, site)
    return tensor


def is_shared(core: Core, tensor: TensorState) -> bool:
    """Whether stores to a tensor must go through `vreg.checks.stores`."""
    return tensor.flags & WATCHED != 0 and core.launch.store_pages != 0


def require_written(core: Core, tensor: TensorState, start: int, length: int, use: int, site: int) -> None:
    if tensor.flags & STARTS_UNDEFINED:
        end = tensor.base + start + length
        at = gm.written_until(core, tensor.base + start, end, True)
        if use != Use.MTE3_ATOMIC:  # which leaves an undefined byte undefined
            at = workspaces.defined_until(core, tensor.base + start, at)
        if at < end:
            complain(core, Problem.UNDEFINED_IN_GM, site, use, at, workspaces.gap_at(core, at, end, site)[1])
