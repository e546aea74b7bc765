"""Which bytes of GM are written, handed over at the start and at the end of a launch."""

from vreg.checks import gm, spans
from vreg.native.functions import native
from vreg.native.structs import Ints
from vreg.state.core import Core

BATCH = 4096  # ranges


@native
def mark_written(core: Core, address: int) -> None:
    """`address` leads to a count, then to that many pairs of a start and an end."""
    words = Ints(address)
    for index in range(words[0]):
        spans.insert(core, core.launch.settled, gm.WRITTEN, words[2 * index + 1], words[2 * index + 2], 0)


@native
def list_written(core: Core, address: int) -> None:
    """`address` leads to a start, which moves on, an end, and room for a count and `BATCH` pairs."""
    words = Ints(address)
    end, count = words[1], 0
    at = gm.written_until(core, words[0], end, False)
    while at < end and count < BATCH:
        stop = gm.written_until(core, at, end, True)
        words[2 * count + 3], words[2 * count + 4] = at, stop
        at = gm.written_until(core, stop, end, False)
        count += 1
    words[0], words[2] = at, count
