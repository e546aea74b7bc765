"""An output of a direct call that is also an input: its bytes start defined, yet each must be written."""

from vreg.checks import ub_races
from vreg.checks.stamps import has_one_stamp, stamp_at
from vreg.runtime.arrays.padding import is_padding
from vreg.state.codes import Problem
from vreg.state.core import MUST_BE_WRITTEN, STARTS_UNDEFINED, Core
from vreg.state.findings import complain


def written_bytes(core: Core, position: int) -> int:
    """How many bytes from `position` this call is seen to have written: 0, 1 or the rest of a block."""
    count = 0
    for use in ub_races.WRITES:
        stamps = core.stamps[use]
        if stamp_at(stamps, position) >= core.staged:
            count = max(count, 32 - (position & 31) if has_one_stamp(stamps, position) else 1)
    return count


def require_rewritten(core: Core, index: int) -> None:
    if core.launch.tensors[index].flags & (MUST_BE_WRITTEN | STARTS_UNDEFINED) != MUST_BE_WRITTEN:
        return
    buffer = core.buffers[index]
    for use in ub_races.WRITES:
        ub_races.flush(core, buffer, use)
    at = buffer.start
    while at < buffer.end:
        count = written_bytes(core, at) or int(is_padding(core, index, at - buffer.start))
        if not count:
            stop = at + 1
            while stop < buffer.end and not (
                written_bytes(core, stop) or is_padding(core, index, stop - buffer.start)
            ):
                stop += 1
            return complain(core, Problem.UNWRITTEN, 0, index, at, stop, 0, 0)
        at += count
