"""What a profiled core writes down as it runs, for the timing model.

A record is 16 bytes: a kind and a small number of 16 bits each, then a site and two numbers of 32 bits.

    kind         small         first          second
    INSTRUCTION  active lanes  UB position    the updated pointer's position, or a block stride
    INDICES      (the next 16 records are the index register of the instruction before)
    LOOP_ENTER                                the loop's number
    LOOP_NEXT                  unroll factor  the loop's number
    ADDRESS      pipe          GM block       the bytes of the GM copy that follows; the site is its tensor
    HINT         bypasses L2   tensor         1 for reads, 2 for writes, or both
    COPY         pipe          bursts         bytes in each
    PUBLISH      pipe          token
    WAIT         pipe          token
    BARRIER      pipe, or ALL
    SIGNAL       pipe          key            a `Stop`; this and the next are between cores
    AWAIT        pipe          key            a `Stop`
    WORK         pipe          units         the number of the assumed cost of one unit

A SIMT function starts with THREADS, before its VF_BEGIN. A warp's record has in `small` the warp's number,
then how many lanes are active, then the `Mode` of an access.

    THREADS                    the sectors that the data cache holds
    WARP_WORK                  how many       an `Operation`
    WARP_WAIT                  (the warp needs the values that it has loaded)
    WARP_FENCE, WARP_BARRIER
    WARP_UB                    passes
    WARP_GM                    requests       a write's bytes; or else the sector of the first request. Those
                                              of the others follow, in 32 bits each

Code that has no register instructions states its own time:

    ROW = trace.assume("shuffle_row", 4, "one row of Shuffle")  # once, in its module
    trace.work(core, V, site, ROW, rows)                        # in each call
"""

import zlib
from enum import IntEnum
from typing import NamedTuple

from vreg.native.functions import atomic, call_address, copy, native
from vreg.native.python.lower import inline
from vreg.native.structs import size_of
from vreg.state.addresses import position_of, tensor_number
from vreg.state.codes import Problem
from vreg.state.core import RECORDS, Clock, Core
from vreg.state.findings import fail
from vreg.state.interrupts import poll

INSTRUCTION, INDICES, LOOP_ENTER, LOOP_NEXT, VF_BEGIN, VF_END = range(6)
COPY, PUBLISH, WAIT, BARRIER, SYNC_ALL, SCALAR_ACCESS, WORK = range(6, 13)
ADDRESS, HINT, SIGNAL, AWAIT = range(13, 17)
THREADS, WARP_WORK, WARP_WAIT, WARP_FENCE, WARP_BARRIER, WARP_UB, WARP_GM = range(17, 24)
INDEX_RECORDS = 16
ALL = 4
TOKEN_BYTES = size_of(Clock)
LANES_SHIFT, MODE_SHIFT = 6, 12
SECTOR_BYTES = 128
MOST_CACHED_SECTORS = 1024


class Operation(IntEnum):
    """What a thread computes, by its cost."""

    PLAIN = 0
    DIVISION = 1
    WIDE_DIVISION = 2
    SPECIAL = 3
    LIBRARY = 4
    FAR_ANGLE = 5


class Mode(IntEnum):
    """A blind atomic has at most 32 bits, and its result is not used."""

    READ = 0
    UNCACHED_READ = 1
    WRITE = 2
    ATOMIC = 3
    BLIND_ATOMIC = 4


def further_records(requests: int) -> int:
    """How many records the sectors after a WARP_GM fill."""
    return (requests + 2) // 4


class Assumption(NamedTuple):
    name: str
    cycles: float
    meaning: str


ASSUMPTIONS: dict[int, Assumption] = {}


def assume(name: str, cycles: float, meaning: str) -> int:
    """Declare a cost that reports list and `vreg.profile(name=...)` replaces. Returns its number."""
    number = zlib.crc32(name.encode()) >> 1  # cached code holds it, so the order of imports must not matter
    if ASSUMPTIONS.setdefault(number, Assumption(name, cycles, meaning)) != (name, cycles, meaning):
        raise ValueError(f"the assumed cost {name} is declared twice")
    return number


@inline
def work(core: Core, pipe: int, site: int, assumption: int, units: int = 1) -> None:
    """Record that a pipe works for `units` times an assumed cost. Call it outside vector functions."""
    note(core, WORK, pipe, site, min(max(units, 0), 2**31 - 1), assumption)


def note(core: Core, kind: int, small: int = 0, site: int = 0, first: int = 0, second: int = 0) -> None:
    """Record an event of the runtime library, which is the same for runs with and without a profile."""
    if core.recorder:
        append(core, kind | small << 16, site, first, second)


def note_gm_copy(core: Core, pipe: int, site: int, word: int, bursts: int, length: int) -> None:
    if core.recorder:
        tensor = tensor_number(word, core.launch.tensor_count)
        append(core, ADDRESS | pipe << 16, tensor, position_of(word) >> 5, min(bursts * length, 2**31 - 1))
        append(core, COPY | pipe << 16, site, bursts, length)


@native
def note_hint(core: Core, word: int, bypasses: bool, directions: int) -> None:
    note(core, HINT, bypasses, 0, tensor_number(word, core.launch.tensor_count), directions)


def note_token(core: Core, kind: int, pipe: int, token: Clock) -> None:
    """Tokens are numbered by their place in the core; one that lives on the stack is number 0."""
    if core.recorder:
        kept = core.flags.address <= token.address < core.accesses.address
        number = (token.address - core.flags.address) // TOKEN_BYTES + 1 if kept else 0
        append(core, kind | pipe << 16, 0, number, 0)


def put(core: Core, head: int, site: int, first: int, second: int) -> None:
    core.records[2 * core.recorded] = head | site << 32
    core.records[2 * core.recorded + 1] = first & 0xFFFFFFFF | second << 32
    core.recorded += 1


@native
def append(core: Core, head: int, site: int, first: int, second: int) -> None:
    put(core, head, site, first, second)
    if core.recorded >= RECORDS:
        flush(core, RECORDS - 1)


@native
def append_indexed(core: Core, head: int, site: int, first: int, second: int) -> None:
    """Record a gather or scatter, whose index register is in `core.transfer`."""
    put(core, head, site, first, second)
    put(core, INDICES, site, 0, 0)
    copy(core.records + 2 * core.recorded, core.transfer, 16 * INDEX_RECORDS)
    core.recorded += INDEX_RECORDS
    if core.recorded >= RECORDS:
        flush(core, RECORDS - 1)


@native
def flush(core: Core, most: int) -> None:
    """Have the recorder take records until at most `most` are left. If it cannot, the launch stops."""
    while core.recorded > most:
        poll(core)  # Python would otherwise raise a pending Ctrl-C inside the recorder, where it is lost
        before = core.recorded
        call_address(core.recorder, core)
        if core.recorded == before:
            atomic("xchg", core.launch, "last_block", -1)
            fail(core, Problem.STOPPED, 0)
