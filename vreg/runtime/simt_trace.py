"""The records of a SIMT function in a profiled variant. Only that variant calls these functions.

A warp's access is reduced here to what its time depends on: passes through the UB, or sectors of GM.
"""

from vreg.chip import PHYSICAL_UB_BYTES
from vreg.native.functions import bit_count, copy, fill, native, stack, trailing_zeros
from vreg.native.structs import Ints, Words
from vreg.state import trace
from vreg.state.addresses import MARGIN, is_in_gm, is_private, position_of, tag_of
from vreg.state.core import RECORDS, Core
from vreg.state.simt import LANES
from vreg.state.trace import Mode, Operation

SUB_BANKS, SUB_BANK_SHIFT = 32, 3
RESERVED_BYTES, LEAST_CACHE_BYTES = 8 * 1024, 32 * 1024
TENSOR_SPACING = 0x2545F491  # in sectors, modulo 2**31


def _head(kind: int, warp: int, mask: int, mode: int) -> int:
    return kind | (warp | bit_count(mask) << trace.LANES_SHIFT | mode << trace.MODE_SHIFT) << 16


@native
def note_call(core: Core, site: int) -> None:
    """The data cache has the UB that the kernel has not declared or, if it declares none, not allocated."""
    launch = core.launch
    taken = launch.declared_size if launch.declared_size < launch.ub_size else core.ub_top - MARGIN
    cache = max(PHYSICAL_UB_BYTES - RESERVED_BYTES - taken, LEAST_CACHE_BYTES)
    trace.append(core, trace.THREADS, site, min(cache // trace.SECTOR_BYTES, trace.MOST_CACHED_SECTORS), 0)


@native
def note(core: Core, kind: int, warp: int, mask: int, site: int, count: int, operation: int) -> None:
    trace.append(core, _head(kind, warp, mask, 0), site, count, operation)


@native
def note_access(core: Core, mode: int, warp: int, mask: int, site: int, size: int, words: Ints) -> None:
    """The first active lane decides which memory it is. A thread's own variable counts as a register."""
    word, count = words[trailing_zeros(mask)], bit_count(mask)
    if is_private(word):
        return note(core, trace.WARP_WORK, warp, mask, site, 1, Operation.PLAIN)
    positions, left = Ints(stack(8 * LANES).address), mask
    for index in range(count):
        each = words[trailing_zeros(left)]
        positions[index] = position_of(each) + tag_of(each) * TENSOR_SPACING * trace.SECTOR_BYTES
        left &= left - 1
    if not is_in_gm(word):
        passes = _passes(positions, count, mode >= Mode.ATOMIC)
        return trace.append(core, _head(trace.WARP_UB, warp, mask, mode), site, passes, 0)
    sectors = Words(stack(4 * LANES).address)
    requests = _requests(positions, count, mode, sectors)
    second = count * size if mode == Mode.WRITE else sectors[0]
    trace.put(core, _head(trace.WARP_GM, warp, mask, mode), site, requests, second)
    if mode != Mode.WRITE and requests > 1:
        copy(core.records + 2 * core.recorded, sectors + 1, 4 * (requests - 1))
        core.recorded += trace.further_records(requests)
    if core.recorded >= RECORDS:
        trace.flush(core, RECORDS - 1)


def _passes(positions: Ints, count: int, is_atomic: bool) -> int:
    """The turns of the busiest sub-bank. Lanes in the same 8 bytes share a turn, except in an atomic."""
    turns, most = stack(SUB_BANKS), 0
    fill(turns, 0, SUB_BANKS)
    for index in range(count):
        row = positions[index] >> SUB_BANK_SHIFT
        earlier = index - 1 if turns[row % SUB_BANKS] and not is_atomic else -1
        while earlier >= 0 and positions[earlier] >> SUB_BANK_SHIFT != row:
            earlier -= 1
        turns[row % SUB_BANKS] += earlier < 0
        most = max(most, turns[row % SUB_BANKS])
    return most


def _requests(positions: Ints, count: int, mode: int, sectors: Words) -> int:
    """Lists the sector of each request, and returns how many there are.

    Lanes in one sector share a request. In an atomic, only those of a blind one at different addresses do.
    """
    requests = 0
    for index in range(count):
        sector, needed = positions[index] // trace.SECTOR_BYTES & 2**31 - 1, 1
        for earlier in range(index * (mode == Mode.BLIND_ATOMIC)):
            needed += positions[earlier] == positions[index]
        listed = requests * (mode != Mode.ATOMIC)
        while listed and needed:
            listed -= 1
            needed -= sectors[listed] == sector
        if needed:
            sectors[requests] = sector
            requests += 1
    return requests
