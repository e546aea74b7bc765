"""Reduces a core's records to timeline events, timing each vector function on the way."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from vreg.timing import frontend, pipeline, steps
from vreg.timing import records as r
from vreg.timing.compiled import entry, helper

# A resource limits a function when it is busy for this share of the time between start-up and drain.
SATURATED = 0.75
SHORT_BURST_BYTES = 128


class Program:
    """The steps of each call site of one compiled kernel. A site that is no instruction is None."""

    def __init__(self, instructions: Sequence[steps.Instruction | None], figures: Any) -> None:
        expanded = [steps.expand(one, figures) if one else [] for one in instructions]
        self.steps = steps.pack([step for site in expanded for step in site], figures)
        self.sites = np.zeros(len(expanded), r.SITE)
        self.sites["steps"] = [len(site) for site in expanded]
        self.sites["first_step"] = np.cumsum(self.sites["steps"]) - self.sites["steps"]
        self.figures = figures
        self.registers = 1 + int(max(self.steps[field].max(initial=0) for field in ("reads", "writes")))


class Work(NamedTuple):
    """Scratch memory for timing one vector function."""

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
    demands: np.ndarray


class Digest(NamedTuple):
    """`used` records became these events, totals for each site, and cycles put down to each limit."""

    used: int
    inside: bool
    events: np.ndarray
    tallies: np.ndarray
    limits: np.ndarray


def digest(program: Program, records: np.ndarray, inside: bool) -> Digest:
    """Digests records that start `inside` a vector function or outside one.

    A function that the records cut short is left for the next call, unless it fills them from the start.
    Then it is timed in pieces, with the pipeline emptied between them.
    """
    most = len(records) * int(program.sites["steps"].max(initial=0))
    work = Work(
        operations=np.empty(most, r.OPERATION),
        marks=np.empty(len(records), r.MARK),
        holders=np.empty(program.registers, np.int32),
        crowding=np.empty((32, 129), np.int32),
        live=np.empty((most, 2), np.int32),
        order=np.empty(most, np.int32),
        cursors=np.empty(256, np.int32),
        calendar=np.zeros(pipeline.HORIZON, pipeline.DAY),
        ready=np.empty((4, 256), np.int32),
        state=np.zeros(1, pipeline.STATE),
        demands=np.empty(r.DEPENDENCES),
    )
    events = np.empty(len(records), r.EVENT)
    tallies, limits = np.zeros(len(program.sites), r.TALLY), np.zeros(len(r.LIMITS), np.int64)
    used, inside, count = _digest(
        records, inside, program.sites, program.steps, work, program.figures, events, tallies, limits
    )
    return Digest(used, inside, events[:count], tallies, limits)


@entry
def _digest(
    records: Any,
    inside: bool,
    sites: Any,
    table: Any,
    work: Any,
    figures: Any,
    events: Any,
    tallies: Any,
    limits: Any,
) -> tuple[int, bool, int]:
    index = count = 0
    while index < len(records):
        record, event = records[index], events[count]
        event.kind, event.small, event.site = record.kind, record.small, record.site
        event.first, event.second = record.first, record.second
        if record.kind == r.VF_BEGIN or inside:
            end = index
            while end < len(records) and records[end].kind != r.VF_END:
                end += 1 + r.INDEX_RECORDS * (records[end].kind == r.INDICES)
            finished = end < len(records)
            if not finished and index > 0:
                break
            cycles, event.second = _time(records[index:end], sites, table, work, figures, tallies, limits)
            overhead = figures.first_dispatch * (record.kind == r.VF_BEGIN) + figures.drain * finished
            limits[r.START_UP] += overhead
            event.kind, event.small, event.first = r.COMPUTE, r.V, cycles + overhead
            event.site = records[end].site if finished else record.site
            tallies[event.site].count += finished
            tallies[event.site].cycles += overhead
            index, inside = end + finished, not finished
        else:
            _count(record, tallies)
            index += 1
        count += 1
    return index, inside, count


@helper
def _count(record: Any, tallies: Any) -> None:
    if record.kind == r.COPY or record.kind == r.SCALAR_ACCESS:
        tallies[record.site].count += 1
    if record.kind == r.COPY:
        tally = tallies[record.site]
        tally.bytes += np.int64(record.first) * record.second
        if record.small != r.V:
            tally.bursts += record.first
            tally.short_bursts += record.first * (record.second < SHORT_BURST_BYTES)


@helper
def _time(
    records: Any, sites: Any, table: Any, work: Any, figures: Any, tallies: Any, limits: Any
) -> tuple[int, int]:
    """The cycles from a function's first dispatch to its last result, and its instructions."""
    count, marks, instructions = frontend.decode(records, sites, table, tallies, work, figures)
    operations = work.operations[:count]
    spills = frontend.allocate(operations, table, work.live, tallies, figures)
    decoded = frontend.schedule(operations, work.marks[:marks], table, work, figures)
    cycles = pipeline.run(operations, table, work, figures) - figures.first_dispatch
    work.demands[r.FRONT_END] = max(decoded - figures.first_dispatch, count / figures.dispatch_width)
    limits[_attribute(operations, table, work, figures, tallies, cycles)] += cycles
    limits[r.SPILLS] += spills
    return cycles + spills, instructions


@helper
def _attribute(operations: Any, table: Any, work: Any, figures: Any, tallies: Any, cycles: int) -> int:
    """Charges each cycle to the oldest unfinished operation's site. Returns what limited the function."""
    arithmetic = slow = cross_lane = loads = stores = 0
    done = figures.first_dispatch
    for position in range(len(operations)):
        operation = operations[work.order[position]]
        step = table[operation.step]
        end = max(done, operation.issued + step.latency)
        tallies[operation.site].cycles += end - done
        done = end
        arithmetic += step.queue == r.ARITHMETIC
        slow += step.interval * (step.unit == steps.DIVIDER)
        cross_lane += step.interval * (step.unit == steps.CROSS_LANE)
        loads += operation.busy * (step.queue == r.LOAD)
        stores += operation.busy * (step.queue == r.STORE)
    demands = work.demands
    demands[r.PORTS] = arithmetic / 2
    demands[r.SLOW] = max(slow / 2, cross_lane)
    demands[r.ACCESSES] = max(stores, loads / 2 + stores * (loads > stores))
    limit, most = r.DEPENDENCES, SATURATED * cycles
    for resource in range(len(demands)):
        if demands[resource] > most:
            limit, most = resource, demands[resource]
    return limit
