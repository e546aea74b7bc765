"""Operands of a count-based call that share bytes.

The call is a loop. Each trip loads the next piece of each source, and then stores the next piece of the
destination. The vendor forbids two things: a trip that stores where a later trip loads, and, between operands
of one width, pieces of one trip that overlap only in part. With float32 pieces of 256 bytes:

    Adds(x, x, 1, 128)        fine: the same pieces
    Adds(x, x + 64, 1, 128)   fine: trip 1 stores what trip 0 has loaded
    Adds(x + 64, x, 1, 128)   a fault: trip 0 stores what trip 1 loads
    Adds(x, x + 8, 1, 128)    a fault: the pieces overlap in part
"""

from vreg.native.functions import native
from vreg.state.addresses import position_of
from vreg.state.codes import Problem
from vreg.state.core import Core, owner, place
from vreg.state.findings import complain


def is_legal(core: Core, word: int, length: int) -> bool:
    """An operand that is misaligned or leaves its buffer has a report of its own."""
    buffer, start = owner(core, word), position_of(word)
    return start & 31 == 0 and buffer.start <= start and start + length <= buffer.end


@native
def require_apart(
    core: Core, dst: int, dst_step: int, dst_length: int, src: int, src_step: int, src_length: int, site: int
) -> None:
    """Each operand has a word, the bytes from one piece to the next, and the bytes of all its pieces."""
    lead = position_of(dst) - position_of(src)
    if lead >= src_length or -lead >= dst_length or dst_length <= 0:
        return
    if is_legal(core, dst, dst_length) and is_legal(core, src, src_length):
        # After k trips the stores reach lead + k * dst_step, and the loads to come start at k * src_step.
        last, gain = (dst_length - 1) // dst_step, dst_step - src_step
        overtakes = last > 0 and lead + max(gain, last * gain) > 0
        if overtakes or (gain == 0 and 0 < abs(lead) < dst_step):
            complain(core, Problem.OVERLAP, place(core, site), dst, dst_length, src, src_length, overtakes)
