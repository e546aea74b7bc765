"""Times one call of a SIMT function, from the records of its warps.

Each warp runs its own records in order, and the earliest warp goes next. The warps share the core's
schedulers, and one port to the UB and the data cache. What they share with other cores is only counted here,
and timed in `vreg.timing.timeline`.
"""

from typing import NamedTuple

import numpy as np

from vreg.state import trace
from vreg.state.simt import LANES, MAX_WARPS
from vreg.state.trace import Mode, Operation
from vreg.timing import records as r
from vreg.timing.compiled import Array, Int32, Row, Table, dtype_of
from vreg.timing.heap import Heap, earliest, new_heap, pop, push, size
from vreg.timing.memo import mixed
from vreg.timing.parameters import MemoryFigures, ThreadFigures

SCHEDULERS = 4
CACHE_ROWS = 1 << 15  # a sector that loses its row to another counts as a miss
ATOMIC_ROWS = 1 << 18  # sectors that share a row count as one


class Warp(Row):
    """`cursor` and `last` are records, or -1. Its loads are over at `loaded`, and its writes at `written`."""

    cursor: int
    last: int
    loaded: float
    loader: int  # the site of the load that ends last
    written: float
    is_held: int


class Sector(Row):
    """A sector in the data cache: `Call.filled` after it came in, and when its data arrives."""

    tag: int
    filled: int
    arrival: float


class Call(Row):
    """`filled` counts the sectors that the cache has taken in, and goes on from one call to the next."""

    port: float
    end: float
    capacity: int
    filled: int
    instructions: int
    sectors: int
    stored: int
    atomics: int
    blind_atomics: int
    listed: int


class Charge(Row):
    """What one site has asked of a call. `banks`, `sectors` and `atomics` are cycles of the port."""

    issue: float
    banks: float
    sectors: float
    atomics: float
    latency: float
    barrier: float
    is_listed: int


class Use(Row):
    """What one site asks of the memory that the cores share: bytes, and cycles of atomics."""

    traffic: float
    atomics: float


class Scratch(NamedTuple):
    """One launch's memory. `turns` counts the two kinds of atomic request for each sector of GM."""

    call: Array[Call]
    warps: Array[Warp]
    ready: Heap
    schedulers: Array[float]
    cache: Array[Sector]
    turns: Table[Int32]
    operations: Array[int]


class Sums(NamedTuple):
    """`listed` names the sites that have a charge in this call."""

    tallies: r.Tallies
    cycles: Array[float]
    limits: Array[float]
    uses: Array[Use]
    charges: Array[Charge]
    listed: Array[Int32]


class Figures(NamedTuple):
    """`instructions` has how many each `Operation` takes."""

    threads: ThreadFigures
    memory: MemoryFigures
    instructions: Array[float]


class Stream(NamedTuple):
    """Records, the same memory as 32-bit words, and for each record the next of its warp."""

    records: Array[r.Record]
    words: Array[Int32]
    links: Array[Int32]


def new_scratch() -> Scratch:
    return Scratch(
        call=Array.over(np.zeros(1, dtype_of(Call))),
        warps=Array.over(np.zeros(MAX_WARPS, dtype_of(Warp))),
        ready=new_heap(MAX_WARPS),
        schedulers=Array.over(np.zeros(SCHEDULERS)),
        cache=Array.over(np.zeros(CACHE_ROWS, dtype_of(Sector))),
        turns=Table.over(np.zeros((ATOMIC_ROWS, 2), np.int32)),
        operations=Array.over(np.zeros(len(Operation), np.int64)),
    )


def new_sums(sites: int) -> Sums:
    return Sums(
        tallies=Array.over(np.zeros(sites, r.TALLY)),
        cycles=Array.over(np.zeros(sites)),
        limits=Array.over(np.zeros(len(r.LIMITS))),
        uses=Array.over(np.zeros(sites, dtype_of(Use))),
        charges=Array.over(np.zeros(sites, dtype_of(Charge))),
        listed=Array.over(np.empty(sites, np.int32)),
    )


def link(stream: Stream, start: int, warps: Array[Warp]) -> int:
    """Chains each warp's records in the call at `start`. Returns where the call, or else the stream, ends."""
    for number in range(MAX_WARPS):
        warp = warps[number]
        warp.cursor, warp.last, warp.loaded, warp.written, warp.is_held = -1, -1, 0.0, 0.0, 0
    index = start + 1
    while index < stream.records.length and stream.records[index].kind != trace.VF_END:
        record = stream.records[index]
        if record.kind >= trace.WARP_WORK:
            warp = warps[record.small % MAX_WARPS]
            if warp.last < 0:
                warp.cursor = index
            else:
                stream.links[warp.last] = index
            warp.last, stream.links[index] = index, -1
        if record.kind == trace.WARP_GM and record.small >> trace.MODE_SHIFT != Mode.WRITE:
            index += trace.further_records(record.first)
        index += 1
    return index


def run(stream: Stream, start: int, scratch: Scratch, sums: Sums, figures: Figures) -> float:
    """Returns the cycles of a call that has been linked. `scratch.call` then has its totals."""
    call, ready = scratch.call[0], scratch.ready
    call.capacity = stream.records[start].first
    call.filled += trace.MOST_CACHED_SECTORS
    call.port = call.end = 0.0
    call.instructions = call.sectors = call.stored = call.atomics = call.blind_atomics = call.listed = 0
    for number in range(SCHEDULERS):
        scratch.schedulers[number] = 0.0
    for number in range(MAX_WARPS):
        scratch.warps[number].is_held = scratch.warps[number].cursor >= 0
    while True:
        for number in range(MAX_WARPS):  # each warp has now finished, or waits at a barrier
            if scratch.warps[number].is_held and scratch.warps[number].cursor >= 0:
                push(ready, call.end, number)
            scratch.warps[number].is_held = 0
        if not size(ready):
            _share(call, sums)
            return call.end
        while size(ready):
            now, number = earliest(ready), pop(ready)
            warp = scratch.warps[number]
            now = _step(stream, number, now, scratch, sums, figures)
            warp.cursor = stream.links[warp.cursor]
            if warp.cursor < 0 or warp.is_held:
                call.end = max(call.end, now, warp.loaded, warp.written)
            else:
                push(ready, now, number)


def _charge(call: Call, sums: Sums, site: int) -> Charge:
    charge = sums.charges[site]
    if not charge.is_listed:
        charge.is_listed, sums.listed[call.listed] = 1, site
        call.listed += 1
    return charge


def _step(stream: Stream, number: int, now: float, scratch: Scratch, sums: Sums, figures: Figures) -> float:
    """Runs a warp's next record. Returns when the warp can go on."""
    warp, call, f = scratch.warps[number], scratch.call[0], figures.threads
    record = stream.records[warp.cursor]
    if record.kind == trace.WARP_WAIT:
        if warp.loaded > now:
            sums.charges[warp.loader].latency += warp.loaded - now
        return max(now, warp.loaded)
    charge, tally = _charge(call, sums, record.site), sums.tallies[record.site]
    count, instructions = 1, 1.0
    if record.kind == trace.WARP_WORK:
        count, instructions = record.first, record.first * figures.instructions[record.second]
        scratch.operations[record.second] += count
    call.instructions += count
    tally.count += count
    tally.instructions += count
    tally.capacity += count * LANES
    tally.lanes += count * (record.small >> trace.LANES_SHIFT & 2 * LANES - 1)
    now = max(now, scratch.schedulers[number % SCHEDULERS])
    scratch.schedulers[number % SCHEDULERS] = now + instructions * f.simt_issue
    charge.issue += instructions * f.simt_issue / SCHEDULERS
    length = instructions * max(f.simt_step, f.simt_issue)
    charge.latency += length
    if record.kind == trace.WARP_BARRIER or record.kind == trace.WARP_FENCE:
        warp.is_held = record.kind == trace.WARP_BARRIER
        charge.barrier += max(warp.written - now, 0.0)
        now = max(now, warp.written)
    elif record.kind != trace.WARP_WORK:
        now = max(now, call.port)
        call.port = now
        arrival = _access(stream, warp.cursor, scratch, sums, figures)
        mode = record.small >> trace.MODE_SHIFT
        if record.kind == trace.WARP_GM:
            charge.sectors += call.port - now
        elif mode >= Mode.ATOMIC:
            charge.atomics += call.port - now
        else:
            charge.banks += call.port - now
        if mode == Mode.WRITE or mode == Mode.BLIND_ATOMIC:
            warp.written = max(warp.written, arrival)
        elif arrival > warp.loaded:
            warp.loaded, warp.loader = arrival, record.site
        if mode == Mode.WRITE and stream.links[warp.cursor] < 0:
            charge.latency += arrival - call.port
    return now + length


def _access(stream: Stream, index: int, scratch: Scratch, sums: Sums, figures: Figures) -> float:
    """Holds the port for an access. Returns when the access is over."""
    record, call, f = stream.records[index], scratch.call[0], figures.threads
    tally, use = sums.tallies[record.site], sums.uses[record.site]
    mode, requests = record.small >> trace.MODE_SHIFT, record.first
    if record.kind == trace.WARP_UB:
        tally.conflicts += requests - 1
        call.port += max(requests * (f.simt_ub_atomic if mode >= Mode.ATOMIC else f.simt_pass), f.simt_pass)
        return call.port + f.simt_ub_latency
    tally.sectors += requests
    if mode == Mode.WRITE:
        call.port += requests * f.simt_sector
        call.stored += record.second
        use.traffic += record.second
        return call.port + figures.memory.write_latency
    arrival = 0.0
    for request in range(requests):
        number = stream.words[4 * index + 3 + request]
        row = mixed(1, 0, number) >> 32
        sector = scratch.cache[row % CACHE_ROWS]
        if mode == Mode.READ and sector.tag == number and call.filled - sector.filled < call.capacity:
            call.port += f.simt_cached_sector
            arrival = max(arrival, sector.arrival, call.port + f.simt_ub_latency)
            continue
        call.port += f.simt_sector
        arrival = max(arrival, call.port + f.simt_latency)
        if mode >= Mode.ATOMIC:
            turns = scratch.turns[row % ATOMIC_ROWS]
            turns[mode - Mode.ATOMIC] = min(turns[mode - Mode.ATOMIC] + 1, 2**31 - 1)
            call.atomics += mode == Mode.ATOMIC
            call.blind_atomics += mode == Mode.BLIND_ATOMIC
            use.atomics += (
                figures.memory.simt_atomic if mode == Mode.ATOMIC else figures.memory.simt_blind_atomic
            )
            continue
        call.sectors += 1
        use.traffic += trace.SECTOR_BYTES
        if mode == Mode.READ:
            call.filled += 1
            sector.tag, sector.filled = number, call.filled
            sector.arrival = call.port + f.simt_latency
    return arrival


def _share(call: Call, sums: Sums) -> None:
    """The busier of the schedulers and the port has its time charged to the sites that use it.

    The rest of the call's time goes to the sites at which its warps waited.
    """
    issue = port = waits = 0.0
    for index in range(call.listed):
        charge = sums.charges[sums.listed[index]]
        issue += charge.issue
        port += charge.banks + charge.sectors + charge.atomics
        waits += charge.latency + charge.barrier
    rate = (call.end - max(issue, port)) / waits if waits > 0 else 0.0
    for index in range(call.listed):
        site = sums.listed[index]
        charge = sums.charges[site]
        for limit, cycles in (
            (r.ISSUE, charge.issue * (issue > port)),
            (r.BANKS, charge.banks * (issue <= port)),
            (r.SECTORS, charge.sectors * (issue <= port)),
            (r.ATOMICS, charge.atomics * (issue <= port)),
            (r.LATENCY, charge.latency * rate),
            (r.BARRIERS, charge.barrier * rate),
        ):
            sums.cycles[site] += cycles
            sums.limits[limit] += cycles
        charge.issue = charge.banks = charge.sectors = charge.atomics = charge.latency = charge.barrier = 0.0
        charge.is_listed = 0
