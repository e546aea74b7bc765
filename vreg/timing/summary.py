"""Totals of a profile's launches, and the reading of what limits them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vreg.state.codes import MTE2, MTE3, S, V
from vreg.timing import records as r
from vreg.timing import steps
from vreg.timing.recording import Place, Recording
from vreg.timing.vector import SATURATED

PIPE_LIMITS = {S: "the scalar pipe", MTE2: "copies from GM (MTE2)", MTE3: "copies to GM (MTE3)"}


class LineCost(NamedTuple):
    """What the calls on one source line cost, summed over all cores. `operations` are scalar ones."""

    filename: str
    lineno: int
    source: str
    called_from: str
    count: int  # type: ignore[assignment]
    cycles: int
    lane_use: float | None
    bursts: int
    bytes: int
    function: str
    operations: int
    sectors: int
    conflicts: int


@dataclass(frozen=True)
class FunctionCost:
    """The sum of one function's lines. A vector function's include those of the functions inlined in it."""

    filename: str
    name: str
    cycles: int
    instructions: int
    operations: int
    bytes: int


@dataclass(frozen=True)
class Summary:
    """A profile's figures. Counts are over all cores.

    cycles:       from the start of the first launch to the end of the last, with no gaps between them.
    limit:        what takes most of that time.
    pipe_cycles:  how long each pipe is busy, as the mean over a launch's cores, summed over the launches.
    busy:         the same as shares of `cycles`.
    vector_time:  the vector functions' cycles, by what limits each call.
    lane_use:     the share of lanes that are active in masked instructions, or None if there are none.
    bursts:       bursts to and from GM; `short_bursts` of them are under 128 bytes.
    assumed:      the figures with no published source that the result depends on.
    unlisted:     the instructions that took `unlisted_latency`.
    operations:   the operations of scalar code.
    sectors:      the requests of SIMT warps to GM, each for one sector of 128 bytes.
    conflicts:    the passes that bank conflicts add to their accesses to the UB.
    """

    cycles: int
    microseconds: float
    launches: int
    cores: int
    limit: str
    pipe_cycles: dict[str, int]
    busy: dict[str, float]
    vector_time: dict[str, int]
    instructions: int
    lane_use: float | None
    bytes_read: int
    bytes_written: int
    bursts: int
    short_bursts: int
    assumed: dict[str, float]
    unlisted: list[str]
    operations: int
    sectors: int
    conflicts: int
    functions: list[FunctionCost]
    lines: list[LineCost]


def summarise(launches: Sequence[Recording], values: Mapping[str, float]) -> Summary:
    """`values` are the figures that the model ran with."""
    cycles = sum(launch.cycles for launch in launches)
    pipes = sum((launch.pipes["busy"].mean(axis=0) for launch in launches), np.zeros(len(r.PIPES)))
    vector_time = sum((launch.limits for launch in launches), np.zeros(len(r.LIMITS))).round().astype(int)
    limits: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    by_line: dict[Place, Counter[str]] = {}
    by_function: dict[tuple[str, str], Counter[str]] = {}
    assumed, unlisted = set(), set()
    for launch in launches:
        limits["launch overhead"] += round(launch.overhead)
        limits[_limit(launch)] += round(launch.span)
        assumed |= _assumed(launch)
        for number in np.flatnonzero(launch.tallies["count"] | launch.tallies["operations"]).tolist():
            site = launch.sites[number]
            if site.traced and steps.assumption(site.traced) == "unlisted_latency":
                unlisted.add(f"Reg.{site.traced.family}")
            if site.lines or not site.traced:
                tally = dict(zip(r.TALLY.names or (), launch.tallies[number].tolist(), strict=True))
                totals.update(tally)
                place = launch.place(number)
                by_line.setdefault(place, Counter()).update(tally)
                by_function.setdefault(place.function, Counter()).update(tally)
    lines = [_line(place, sums) for place, sums in by_line.items()]
    functions = [_function(function, sums) for function, sums in by_function.items()]
    return Summary(
        cycles=cycles,
        microseconds=cycles / values["megahertz"],
        launches=len(launches),
        cores=max((len(launch.pipes) for launch in launches), default=0),
        limit=limits.most_common(1)[0][0] if cycles else "nothing",
        pipe_cycles={name: round(busy) for name, busy in zip(r.PIPES, pipes.tolist(), strict=True)},
        busy={name: busy / max(cycles, 1) for name, busy in zip(r.PIPES, pipes.tolist(), strict=True)},
        vector_time={name: time for name, time in zip(r.LIMITS, vector_time.tolist(), strict=True) if time},
        instructions=totals["instructions"],
        lane_use=_lane_use(totals),
        bytes_read=sum(launch.traffic.read for launch in launches),
        bytes_written=sum(launch.traffic.written for launch in launches),
        bursts=totals["bursts"],
        short_bursts=totals["short_bursts"],
        assumed={name: value for name, value in values.items() if name in assumed},
        unlisted=sorted(unlisted),
        operations=totals["operations"],
        sectors=totals["sectors"],
        conflicts=totals["conflicts"],
        functions=sorted(functions, key=lambda each: (-each.cycles, each.filename, each.name)),
        lines=sorted(lines, key=lambda line: (-line.cycles, line.filename, line.lineno, line.called_from)),
    )


def _line(place: Place, sums: Counter[str]) -> LineCost:
    return LineCost(
        filename=place.filename,
        lineno=place.lineno,
        source=place.source,
        called_from=place.called_from,
        function=place.function[1],
        lane_use=_lane_use(sums),
        **{
            name: sums[name]
            for name in ("count", "cycles", "bursts", "bytes", "operations", "sectors", "conflicts")
        },
    )


def _function(function: tuple[str, str], sums: Counter[str]) -> FunctionCost:
    return FunctionCost(*function, sums["cycles"], sums["instructions"], sums["operations"], sums["bytes"])


def _lane_use(sums: Counter[str]) -> float | None:
    return sums["lanes"] / sums["capacity"] if sums["capacity"] else None


def _limit(launch: Recording) -> str:
    """The shared memory, or else the busiest pipe of the core that ends last, if either is saturated."""
    own_work_of_warps = launch.limits[r.ISSUE : r.BANDWIDTH].sum() / len(launch.pipes)
    if launch.memory_busy > max(SATURATED * launch.span, own_work_of_warps):
        return "the bandwidth of GM and L2"
    last = launch.pipes[launch.pipes["done"].max(axis=1).argmax()]
    busy, pipe = last["busy"], int(last["busy"].argmax())
    if last["gaps"][S] > busy[pipe]:
        return "the start of each block"
    if busy[pipe] < SATURATED * launch.span:
        return f"waits: no pipe is saturated, and {r.PIPES[pipe]} is the busiest"
    if pipe != V:
        return PIPE_LIMITS[pipe]
    if 2 * launch.limits.sum() < launch.pipes["busy"][:, V].sum():
        return "the vector pipe: copies and other calls within the UB"
    return f"the vector pipe: {r.LIMITS[launch.limits.argmax()]}"


def _assumed(launch: Recording) -> set[str | None]:
    used = [launch.sites[number].traced for number in np.flatnonzero(launch.tallies["count"]).tolist()]
    names = {steps.assumption(instruction) for instruction in used if instruction}
    conditions = {
        "issue": launch.is_kernel,
        "sync_all": launch.sync_alls,
        "fused_calls": launch.fused,
        "core_signal": launch.signals,
        "short_burst": launch.tallies["short_bursts"].any(),
    }
    return names | launch.assumed | {name for name, holds in conditions.items() if holds}
