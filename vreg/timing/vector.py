"""Reduces a core's records to timeline events, timing each vector function on the way."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from vreg.emit.emitter import Site
from vreg.emit.traced import RENAME
from vreg.state import trace
from vreg.state.codes import MTE2, V
from vreg.state.core import RECORDS
from vreg.timing import frontend, memo, pipeline, steps
from vreg.timing import records as r
from vreg.timing.compiled import entry, helper, inlined

# A resource limits a function when it is busy for this share of the time between start-up and drain.
SATURATED = 0.75
SHORT_BURST_BYTES = 128
MOST_RECORDS = RECORDS + 2 + trace.INDEX_RECORDS


class Program:
    """The steps of each call site of one compiled kernel."""

    def __init__(self, sites: Sequence[Site], figures: Any, reuse: bool) -> None:
        self.sites, self.figures = np.zeros(len(sites), r.SITE), figures
        self.memo = memo.new_memo(reuse)
        found: list[steps.Step] = []
        self.registers = steps.RESERVED_REGISTERS
        for row, (lines, _, traced) in zip(self.sites, sites, strict=True):
            if traced:
                own = steps.expand(traced, figures)
                row["first_step"], row["steps"] = len(found), len(own)
                row["lanes"], row["borrowed"] = traced.lanes, not lines
                found += own
                numbers = [steps.number(register) for register in traced.reads + traced.writes]
                self.registers = max([self.registers, *(number + 1 for number in numbers)])
                if traced.family == RENAME:
                    row["old"], row["new"] = numbers
        self.steps = steps.pack(found, figures)
        self.idle: list[Work] = []

    def take_work(self) -> "Work":
        """Scratch memory for one thread. It is used again, as fresh pages cost more than the model does."""
        with suppress(IndexError):
            return self.idle.pop()
        most = MOST_RECORDS * int(self.sites["steps"].max(initial=0))
        return Work(
            operations=np.empty(most, r.OPERATION),
            marks=np.empty(MOST_RECORDS, r.MARK),
            holders=np.empty(self.registers, np.int32),
            crowding=np.empty((frontend.SUB_BANKS, 129), np.int32),
            live=np.empty((most, 2), np.int32),
            order=np.empty(most, np.int32),
            cursors=np.empty(256, np.int32),
            calendar=np.zeros(pipeline.HORIZON, pipeline.DAY),
            ready=np.empty((4, 256), np.int32),
            state=np.zeros(1, pipeline.STATE),
            memo=self.memo,
        )


class Work(NamedTuple):
    """Scratch memory for timing one vector function. No count among the figures may pass 256."""

    operations: np.ndarray
    marks: np.ndarray
    holders: np.ndarray
    crowding: np.ndarray
    live: np.ndarray
    order: np.ndarray
    cursors: np.ndarray
    calendar: np.ndarray
    ready: np.ndarray
    state: np.ndarray
    memo: np.ndarray


class Digest(NamedTuple):
    """`used` records became these events, totals for each site, and cycles put down to each limit.

    `caller` is the call site of the vector function that they end inside, or -1.
    """

    used: int
    caller: int
    events: np.ndarray
    tallies: np.ndarray
    limits: np.ndarray
    totals: np.ndarray


def digest(program: Program, records: np.ndarray, caller: int) -> Digest:
    """Digests records that start inside a vector function called at the site `caller`, or with -1 outside.

    A function that the records cut short is left for the next call, unless it fills them from the start.
    Then it is timed in pieces, with the pipeline emptied between them.
    """
    work = program.take_work()
    events = np.empty(len(records), r.RECORD)
    tallies, limits = np.zeros(len(program.sites), r.TALLY), np.zeros(len(r.LIMITS), np.int64)
    totals = np.zeros(len(r.TOTALS), np.int64)
    used, caller, count = _digest(
        records, caller, program.sites, program.steps, work, program.figures, events, tallies, limits, totals
    )
    program.idle.append(work)
    return Digest(used, caller, events[:count], tallies, limits, totals)


@entry
def _digest(
    records: Any,
    caller: int,
    sites: Any,
    table: Any,
    work: Any,
    figures: Any,
    events: Any,
    tallies: Any,
    limits: Any,
    totals: Any,
) -> tuple[int, int, int]:
    index = count = 0
    while index < len(records):
        record, event = records[index], events[count]
        event.kind, event.small, event.site = record.kind, record.small, record.site
        event.first, event.second = record.first, record.second
        if record.kind == trace.VF_BEGIN or caller >= 0:
            end = index
            while end < len(records) and records[end].kind != trace.VF_END:
                end += 1 + trace.INDEX_RECORDS * (records[end].kind == trace.INDICES)
            finished = end < len(records)
            if not finished and index > 0:
                break
            event.site = caller if caller >= 0 else record.site
            piece = records[index:end]
            cycles, event.second = _time(piece, event.site, sites, table, work, figures, tallies, limits)
            overhead = figures.first_dispatch * (record.kind == trace.VF_BEGIN) + figures.drain * finished
            limits[r.START_UP] += overhead
            event.kind, event.small, event.first = r.COMPUTE, V, cycles + overhead
            tallies[event.site].count += finished
            tallies[event.site].cycles += overhead
            index, caller = end + finished, -1 if finished else event.site
        else:
            _count(record, tallies, totals)
            index += 1
        count += 1
    return index, caller, count


@inlined
def _count(record: Any, tallies: Any, totals: Any) -> None:
    tally = tallies[record.site]
    tally.count += record.kind == trace.COPY or record.kind == trace.SCALAR_ACCESS
    totals[r.SYNC_ALLS] += record.kind == trace.SYNC_ALL
    if record.kind == trace.PUBLISH or record.kind == trace.WAIT:
        totals[r.TOKENS] = max(totals[r.TOKENS], record.first + 1)
    elif record.kind == trace.COPY:
        nbytes = np.int64(record.first) * record.second
        tally.bytes += nbytes
        if record.small != V:
            tally.bursts += record.first
            tally.short_bursts += record.first * (record.second < SHORT_BURST_BYTES)
            totals[r.READ if record.small == MTE2 else r.WRITTEN] += nbytes


@helper
def _time(
    records: Any, caller: int, sites: Any, table: Any, work: Any, figures: Any, tallies: Any, limits: Any
) -> tuple[int, int]:
    """The cycles from a function's first dispatch to its last result, and its instructions."""
    count, marks, instructions = frontend.decode(records, caller, sites, table, tallies, work, figures)
    operations = work.operations[:count]
    spills = frontend.allocate(operations, table, work.live, tallies, figures)
    decoded = frontend.schedule(operations, work.marks[:marks], table, work, figures)
    finish, conflicts = memo.run(operations, table, work, figures)
    cycles = finish - figures.first_dispatch
    limit = _limit(operations, table, decoded - figures.first_dispatch, conflicts, cycles, figures)
    _charge(operations, table, limit, cycles, tallies)
    limits[limit] += cycles
    limits[r.SPILLS] += spills
    return cycles + spills, instructions


@helper
def _limit(operations: Any, table: Any, decoding: int, conflicts: int, cycles: int, figures: Any) -> int:
    """The busiest resource if it is saturated; otherwise instructions were waiting for each other."""
    arithmetic = slow = cross_lane = stores = 0
    loads = conflicts  # each wastes a load's turn
    for index in range(len(operations)):
        step = table[operations[index].step]
        arithmetic += step.queue == r.ARITHMETIC
        slow += step.interval * (step.unit == steps.DIVIDER)
        cross_lane += step.interval * (step.unit == steps.CROSS_LANE)
        loads += operations[index].busy * (step.queue == r.LOAD)
        stores += operations[index].busy * (step.queue == r.STORE)
    limit, most = r.DEPENDENCES, SATURATED * max(cycles - steps.ACCESS_LATENCY, 0)
    for resource, demand in (
        (r.PORTS, arithmetic / 2),
        (r.SLOW, max(slow / 2, float(cross_lane))),
        (r.ACCESSES, max(float(stores), loads / 2 + stores * (loads > stores))),
        (r.FRONT_END, max(float(decoding), len(operations) / figures.dispatch_width)),
    ):
        if demand > most:
            limit, most = resource, demand
    return limit


@helper
def _charge(operations: Any, table: Any, limit: int, cycles: int, tallies: Any) -> None:
    """Shares the cycles among the operations' sites, by their demand on what limits the function."""
    total = 0
    for index in range(len(operations)):
        total += _demand(operations[index], table[operations[index].step], limit)
    rate, so_far, charged = cycles / max(total, 1), 0, 0
    for index in range(len(operations)):
        so_far += _demand(operations[index], table[operations[index].step], limit)
        due = int(so_far * rate + 0.5)
        tallies[operations[index].site].cycles += due - charged
        charged = due


@inlined
def _demand(operation: Any, step: Any, limit: int) -> int:
    if limit == r.PORTS:
        return step.queue == r.ARITHMETIC
    if limit == r.SLOW:
        return step.interval * (step.unit == steps.DIVIDER or step.unit == steps.CROSS_LANE)
    if limit == r.ACCESSES:
        return operation.busy * (step.queue == r.LOAD or step.queue == r.STORE)
    return 1 if limit == r.FRONT_END else step.latency + operation.busy - 1
