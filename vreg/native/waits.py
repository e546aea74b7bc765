"""Which loops only wait for memory to change. Each front end describes its loops to `waiting_part`.

A loop's *state* is what it carries from trip to trip and its branches depend on. A value that is computed
from its own earlier value, as a counter is, *advances*. These loops wait, on trips that have no effects:

    while read(flag) == 0: ...                 no state advances
    while n < 4: if read(flags + n): n += 1    there is a trip on which none does
    for _ in range(99): if read(flag): break   a way out depends on a read, and on nothing that advances

A search has the last two shapes too, so they count only if the loop takes care to read fresh values. So does
a loop that has effects on other trips. An atomic operation is such care only if a branch depends on it.

A counter in memory advances too, if it hands out *tickets* that choose what the loop reads:

    while (t := AtomicAdd(next, 1)) < n: total += read(x + t)
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from enum import IntEnum
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T", bound=Hashable)


class Reading(IntEnum):
    """How an operation reads memory. Each kind is a case of the one before."""

    NONE = 0
    PLAIN = 1
    ATOMIC = 2
    COUNTING = 3  # an addition of anything but a constant 0


class Step(NamedTuple, Generic[T]):
    """An operation. `block` is None if it only passes a value on."""

    result: str
    operands: Collection[str]
    block: T | None = None
    reads: Reading = Reading.NONE


class Branch(NamedTuple):
    operands: Collection[str]
    is_way_out: bool


def reachable(starts: Iterable[T], edges: Mapping[T, Iterable[T]]) -> set[T]:
    found, waiting = set[T](), list(starts)
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += edges.get(each, ())
    return found


def reversed_edges(edges: Mapping[T, Iterable[T]]) -> dict[T, list[T]]:
    sources: dict[T, list[T]] = defaultdict(list)
    for source, targets in edges.items():
        for each in targets:
            sources[each].append(source)
    return sources


def advancing(carried: Iterable[str], operands: Mapping[str, Iterable[str]]) -> set[str]:
    """The values by which one that is carried comes from its own earlier value."""
    users = reversed_edges(operands)
    return {x for c in carried for x in reachable(operands.get(c, ()), operands) & reachable(users[c], users)}


class Loop(NamedTuple, Generic[T]):
    head: T
    successors: Mapping[T, Collection[T]]  # its own blocks are the keys
    steps: Collection[Step[T]]
    branches: Collection[Branch]
    carried: Collection[str]
    effects: Collection[T]  # the blocks that have any
    fresh: Collection[T]  # and those that read past a cache, or empty one, other than by an atomic operation


def waiting_part(loop: Loop[T]) -> tuple[frozenset[T], tuple[str, ...]] | None:
    """The blocks in which a loop waits, and its state; None if it does not wait."""
    operands = {each.result: each.operands for each in loop.steps}
    deciding = reachable((x for each in loop.branches for x in each.operands), operands)
    reads = {each.result: each.block for each in loop.steps if each.reads and each.result in deciding}
    state = tuple(sorted(deciding.intersection(loop.carried)))
    addresses = reachable((x for each in loop.steps if each.reads for x in each.operands), operands)
    tickets = {x.result for x in loop.steps if x.reads is Reading.COUNTING} & addresses & deciding
    moving = advancing(state, operands) | tickets
    fresh = {*loop.fresh, *(x.block for x in loop.steps if x.reads >= Reading.ATOMIC and x.result in reads)}
    ways_out = (reachable(each.operands, operands) for each in loop.branches if each.is_way_out)
    if fresh and not loop.effects and any(x & reads.keys() and not x & moving for x in ways_out):
        return frozenset(loop.successors), state
    busy = {*loop.effects, *(each.block for each in loop.steps if each.result in moving)}
    idle = {label: targets for label, targets in loop.successors.items() if label not in busy}
    sources = reversed_edges(idle)
    blocks = reachable(idle.get(loop.head, ()), idle) & reachable([loop.head], sources)
    if blocks.isdisjoint(reads.values()) or ((moving or loop.effects) and blocks.isdisjoint(fresh)):
        return None
    return frozenset(blocks), state
