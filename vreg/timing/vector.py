"""Reduces a core's records to timeline events, timing each vector function on the way."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from vreg.emit.costs import CROSS_LANE, DIVIDER
from vreg.emit.emitter import Site
from vreg.emit.traced import RENAME
from vreg.faults import NotModelled
from vreg.state import trace
from vreg.state.codes import MTE2, S, V
from vreg.state.core import RECORDS
from vreg.timing import frontend, fusion, memo, pipeline, steps
from vreg.timing import records as r
from vreg.timing.compiled import Array, Row, Table, dtype_of, entry
from vreg.timing.parameters import VectorFigures

# A resource limits a function when it is busy for this share of the time between start-up and drain.
SATURATED = 0.75
SHORT_BURST_BYTES = 128
MOST_RECORDS = RECORDS + 6 + trace.INDEX_RECORDS  # with the events of a SIMT call that began earlier
LONGEST_WORK = 2**31 - 1
NO_KEY = 2**31  # above the number of any assumed cost


class Code(NamedTuple):
    """A `Program` as compiled code reads it. Outside a kernel, scalar code takes no time."""

    sites: Array[r.Site]
    steps: r.Steps
    figures: VectorFigures
    is_kernel: int


class Program:
    """The steps of each call site of one compiled kernel. `changes` replace assumed costs, by name."""

    def __init__(
        self,
        sites: Sequence[Site],
        figures: VectorFigures,
        changes: Mapping[str, float],
        reuse: bool,
        is_kernel: bool,
    ) -> None:
        rows = np.zeros(len(sites), dtype_of(r.Site))
        self.memo = memo.new_memo(reuse)
        found: list[steps.Step] = []
        self.registers = steps.RESERVED_REGISTERS
        for row, site in zip(rows, sites, strict=True):
            if traced := site.traced:
                own = steps.expand(traced, figures)
                row["first_step"], row["steps"] = len(found), len(own)
                row["lanes"], row["borrowed"] = traced.lanes, not site.lines
                row["role"] = r.UNFUSED if site.lines else steps.role(traced, own)
                found += own
                numbers = [steps.number(register) for register in traced.reads + traced.writes]
                self.registers = max([self.registers, *(number + 1 for number in numbers)])
                if traced.family == RENAME:
                    row["old"], row["new"] = numbers
        self.code = Code(Array.over(rows), Array.over(steps.pack(found, figures)), figures, is_kernel)
        declared = sorted(trace.ASSUMPTIONS.items())
        costs = [(key, changes.get(each.name, each.cycles), 0) for key, each in declared]
        self.assumed = np.array([*costs, (NO_KEY, 0, 0)], dtype_of(r.Assumed))
        self.idle: list[r.Work] = []

    def take_work(self) -> r.Work:
        """Scratch memory for one thread. It is used again, as fresh pages cost more than the model does."""
        with suppress(IndexError):
            return self.idle.pop()
        most = MOST_RECORDS * int(self.code.sites.data["steps"].max(initial=0))
        return r.Work(
            operations=Array.over(np.empty(most, dtype_of(r.Operation))),
            marks=Array.over(np.empty(MOST_RECORDS, dtype_of(r.Mark))),
            holders=Array.over(np.empty(self.registers, np.int32)),
            crowding=Table.over(np.empty((frontend.SUB_BANKS, 129), np.int32)),
            live=Table.over(np.empty((most, 2), np.int32)),
            order=Array.over(np.empty(most, np.int32)),
            cursors=Array.over(np.empty(256, np.int32)),
            calendar=Array.over(np.zeros(pipeline.HORIZON, dtype_of(r.Day))),
            ready=Table.over(np.empty((4, 256), np.int32)),
            memo=self.memo,
            calls=Array.over(np.empty(self.code.figures.fused_calls, dtype_of(r.Call))),
            fused=Array.over(np.empty(2 * MOST_RECORDS, r.RECORD)),
        )


class Sums(NamedTuple):
    """Totals for each site, the cycles of its stated work, and the cycles put down to each limit."""

    tallies: r.Tallies
    work_cycles: Array[float]
    limits: Array[int]
    totals: Array[int]
    assumed: Array[r.Assumed]


class Carried(NamedTuple):
    """What a block's next records need from its earlier ones.

    `caller` is the call site of the vector function that those end inside, or -1. The others have a bit for
    each tensor, modulo 63, whose reads or writes bypass L2.
    """

    caller: int = -1
    reads_past: int = 0
    writes_past: int = 0


class Ending(Row):
    events: int
    caller: int
    reads_past: int
    writes_past: int


class Digest(NamedTuple):
    """`used` records became these events and sums, and rest on the `assumed` costs."""

    used: int
    carried: Carried
    events: np.ndarray
    sums: Sums
    assumed: set[str]


def digest(program: Program, records: np.ndarray, carried: Carried) -> Digest:
    """Digests a block's next records.

    A function that the records cut short is left for the next call, unless it fills them from the start.
    Then it is timed in pieces, with the pipeline emptied between them. It stops at a SIMT function.
    """
    work, sites = program.take_work(), program.code.sites.length
    events, ending = np.empty(len(records), r.RECORD), np.array([(0, *carried)], dtype_of(Ending))
    sums = Sums(
        tallies=Array.over(np.zeros(sites, r.TALLY)),
        work_cycles=Array.over(np.zeros(sites)),
        limits=Array.over(np.zeros(len(r.LIMITS), np.int64)),
        totals=Array.over(np.zeros(len(r.TOTALS), np.int64)),
        assumed=Array.over(program.assumed.copy()),
    )
    used = _digest(Array.over(records), program.code, work, Array.over(events), sums, Array.over(ending))
    program.idle.append(work)
    keys = sums.assumed.data["key"][sums.assumed.data["units"] > 0].tolist()
    if NO_KEY in keys:
        raise NotModelled("a call states its time by a cost that no imported module declares")
    count, *rest = ending.item()
    return Digest(used, Carried(*rest), events[:count], sums, {trace.ASSUMPTIONS[key].name for key in keys})


@entry
def _digest(
    records: Array[r.Record],
    code: Code,
    work: r.Work,
    events: Array[r.Record],
    sums: Sums,
    ending: Array[Ending],
) -> int:
    figures, tallies, limits = code.figures, sums.tallies, sums.limits
    index, count, caller = 0, 0, ending[0].caller
    while index < records.length:
        record, event = records[index], events[count]
        event.kind, event.small, event.site = record.kind, record.small, record.site
        event.first, event.second = record.first, record.second
        if record.kind == trace.THREADS:
            break
        if record.kind == trace.VF_BEGIN or caller >= 0:
            calls, is_cut = 0, False
            if caller < 0:
                calls, is_cut = fusion.gather(records, index, code.sites, work.calls)
            if is_cut and index > 0:
                break
            end = work.calls[calls - 1].end if calls else index
            while end < records.length and records[end].kind != trace.VF_END:
                end += 1 + trace.INDEX_RECORDS * (records[end].kind == trace.INDICES)
            finished = end < records.length
            if not finished and index > 0:
                break
            event.site = caller if caller >= 0 else record.site
            piece = records.part(index, end)
            if calls > 1:
                group = work.calls.part(0, calls)
                piece = work.fused.part(0, fusion.fuse(records, code.sites, code.steps, group, work.fused))
                sums.totals[r.FUSED] += 1
                count = _hoist(records, group, events, count, sums)
                event = events[count]
                event.site = record.site
            cycles, event.second = _time(
                piece, event.site, code.sites, code.steps, work, figures, tallies, limits
            )
            # In a kernel the start-up overlaps earlier work, so the timeline has it.
            starts = record.kind == trace.VF_BEGIN and not code.is_kernel
            overhead = figures.first_dispatch * starts + figures.drain * finished
            limits[r.START_UP] += overhead
            sums.totals[r.FUNCTIONS] += 1
            event.kind, event.small, event.first = r.COMPUTE, V, cycles + overhead
            tallies[event.site].count += finished
            tallies[event.site].cycles += overhead
            index, caller = end + finished, -1 if finished else event.site
        elif record.kind == trace.HINT:
            _note_hint(record, ending[0])
            index += 1
            continue
        elif record.kind == trace.ADDRESS:
            event.site, event.first = 0, _address(record, ending[0], sums.totals)
            index += 1
        elif record.kind != trace.WORK:
            _count(record, tallies, sums.totals)
            index += 1
        elif record.small == S and not code.is_kernel:
            index += 1
            continue
        else:
            index = _stated_work(records, index, event, sums)
        count += 1
    ending[0].events, ending[0].caller = count, caller
    return index


def _hoist(
    records: Array[r.Record], calls: Array[r.Call], events: Array[r.Record], count: int, sums: Sums
) -> int:
    """Puts the scalar code between fused calls before them, and counts the calls. Returns the next event."""
    for number in range(1, calls.length):
        index = calls[number - 1].end + 1
        sums.tallies[records[calls[number].begin].site].count += 1
        while index < calls[number].begin:
            if records[index].kind == trace.WORK:
                events[count].kind, events[count].small, events[count].site = (
                    trace.WORK,
                    S,
                    records[index].site,
                )
                index = _stated_work(records, index, events[count], sums)
                count += 1
            else:
                index += 1
    return count


def _note_hint(hint: r.Record, ending: Ending) -> None:
    bit = 1 << hint.first % 63
    if hint.second & 1:
        ending.reads_past = ending.reads_past & ~bit | bit * hint.small
    if hint.second & 2:
        ending.writes_past = ending.writes_past & ~bit | bit * hint.small


def _address(record: r.Record, ending: Ending, totals: Array[int]) -> int:
    if (ending.reads_past if record.small == MTE2 else ending.writes_past) >> record.site % 63 & 1:
        totals[r.READ_PAST if record.small == MTE2 else r.WRITTEN_PAST] += record.second
        return 0
    return memo.mixed(memo.mixed(1, record.site, record.first), 0, record.second) >> 32 & 2**30 - 1 | 2**30


def _stated_work(records: Array[r.Record], index: int, event: r.Record, sums: Sums) -> int:
    """Makes one event of a WORK record, or of a run of them on the scalar pipe. Returns the next index."""
    total = 0.0
    while True:
        record = records[index]
        cost = _assumed(sums.assumed, record.second)
        cost.units += record.first
        cycles = min(cost.cycles * record.first, LONGEST_WORK - total)
        total += cycles
        sums.work_cycles[record.site] += cycles
        if record.small == S:
            sums.tallies[record.site].operations += record.first
        else:
            sums.tallies[record.site].count += 1
        index += 1
        if record.small != S or index == records.length or total > LONGEST_WORK / 2:
            break
        if records[index].kind != trace.WORK or records[index].small != S:
            break
    event.first, event.second = int(total), int((total - int(total)) * r.PARTS)
    return index


def _assumed(costs: Array[r.Assumed], key: int) -> r.Assumed:
    """The costs are in the order of their keys. The last stands for any that is missing."""
    low, high = 0, costs.length - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if costs[middle].key < key else (low, middle)
    return costs[low if costs[low].key == key else costs.length - 1]


def _count(record: r.Record, tallies: r.Tallies, totals: Array[int]) -> None:
    tally = tallies[record.site]
    tally.count += record.kind == trace.COPY or record.kind == trace.SCALAR_ACCESS
    totals[r.SYNC_ALLS] += record.kind == trace.SYNC_ALL
    totals[r.SIGNALS] += record.kind == trace.SIGNAL or record.kind == trace.AWAIT
    if record.kind == trace.PUBLISH or record.kind == trace.WAIT:
        totals[r.TOKENS] = max(totals[r.TOKENS], record.first + 1)
    elif record.kind == trace.COPY:
        nbytes = record.first * record.second
        tally.bytes += nbytes
        if record.small != V:
            tally.bursts += record.first
            tally.short_bursts += record.first * (record.second < SHORT_BURST_BYTES)
            totals[r.READ if record.small == MTE2 else r.WRITTEN] += nbytes


def _time(
    records: Array[r.Record],
    caller: int,
    sites: Array[r.Site],
    table: r.Steps,
    work: r.Work,
    figures: VectorFigures,
    tallies: r.Tallies,
    limits: Array[int],
) -> tuple[int, int]:
    """The cycles from a function's first dispatch to its last result, and its instructions."""
    count, marks, instructions = frontend.decode(records, caller, sites, table, tallies, work, figures)
    operations = work.operations.part(0, count)
    spills = frontend.allocate(operations, table, work.live, tallies, figures)
    decoded = frontend.schedule(operations, work.marks.part(0, marks), table, work, figures)
    finish, conflicts = memo.run(operations, table, work, figures)
    cycles = finish - figures.first_dispatch
    limit = _limit(operations, table, decoded - figures.first_dispatch, conflicts, cycles, figures)
    _charge(operations, table, limit, cycles, tallies)
    limits[limit] += cycles
    limits[r.SPILLS] += spills
    return cycles + spills, instructions


def _limit(
    operations: r.Operations,
    table: r.Steps,
    decoding: int,
    conflicts: int,
    cycles: int,
    figures: VectorFigures,
) -> int:
    """The busiest resource if it is saturated; otherwise instructions were waiting for each other."""
    arithmetic = slow = cross_lane = stores = 0
    loads = conflicts  # each wastes a load's turn
    for index in range(operations.length):
        step = table[operations[index].step]
        arithmetic += step.queue == r.ARITHMETIC
        slow += step.interval * (step.unit == DIVIDER)
        cross_lane += step.interval * (step.unit == CROSS_LANE)
        loads += operations[index].busy * (step.queue == r.LOAD)
        stores += operations[index].busy * (step.queue == r.STORE)
    limit, most = r.DEPENDENCES, SATURATED * max(cycles - steps.ACCESS_LATENCY, 0)
    for resource, demand in (
        (r.PORTS, arithmetic / 2),
        (r.SLOW, max(slow / 2, float(cross_lane))),
        (r.ACCESSES, max(float(stores), loads / 2 + stores * (loads > stores))),
        (r.FRONT_END, max(float(decoding), operations.length / figures.dispatch_width)),
    ):
        if demand > most:
            limit, most = resource, demand
    return limit


def _charge(operations: r.Operations, table: r.Steps, limit: int, cycles: int, tallies: r.Tallies) -> None:
    """Shares the cycles among the operations' sites, by their demand on what limits the function."""
    total = 0
    for index in range(operations.length):
        total += _demand(operations[index], table[operations[index].step], limit)
    rate, so_far, charged = cycles / max(total, 1), 0, 0
    for index in range(operations.length):
        so_far += _demand(operations[index], table[operations[index].step], limit)
        due = int(so_far * rate + 0.5)
        tallies[operations[index].site].cycles += due - charged
        charged = due


def _demand(operation: r.Operation, step: r.Step, limit: int) -> int:
    if limit == r.PORTS:
        return step.queue == r.ARITHMETIC
    if limit == r.SLOW:
        return step.interval * (step.unit == DIVIDER or step.unit == CROSS_LANE)
    if limit == r.ACCESSES:
        return operation.busy * (step.queue == r.LOAD or step.queue == r.STORE)
    return 1 if limit == r.FRONT_END else step.latency + operation.busy - 1
