"""Which of the cores that have stopped at a SyncAll, a cross-core flag or a slot of IBSet may go on.

A signal carries a stamp for each pipe of its core. Once some core has waited for it, that core's accesses
up to those stamps are over for the core that waited, and for those that later wait for that one. Its other
accesses, and the other cores, can still race: see `vreg.checks.gm`.
"""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vreg.state.codes import MTE2, MTE3, Misuse, S, Stop

MAX_COUNT = 15
TIME = 4
COLUMNS = [S, TIME, MTE2, MTE3]  # of a clock in `Signals.table`
Stamps = tuple[int, ...]  # one for each pipe, and then the time of the signal
Knowledge = NDArray[np.int64]  # for each core, the stamps that have been waited for. It never changes


class Request(NamedTuple):
    site: int
    kind: int
    key: int  # the number of cores that meet, a flag's id, or a slot's pointer
    stamps: Stamps


class Stuck(Exception):
    """Its arguments are a block, a `Misuse` and that rule's numbers."""


class Signal(NamedTuple):
    stamps: dict[int, Stamps]  # by sender
    knowledge: Knowledge  # those, and all that the senders had waited for


class Signals:
    """`table` is `LaunchState.covers`: see `vreg.checks.retired`."""

    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        self.covers: Knowledge = np.zeros((blocks, TIME + 1), np.int64)  # what any core knows
        self.known = [self.covers] * blocks
        self.table = np.zeros((2 + blocks, blocks, 4), np.int64)
        self.tabled = self.covers
        self.is_outdated = False  # its rows for each core
        self.sent: defaultdict[tuple[int, int, int], deque[tuple[Stamps, Knowledge]]] = defaultdict(deque)
        self.counters: defaultdict[tuple[int, int], deque[Signal]] = defaultdict(deque)
        self.slots: dict[int, Signal] = {}

    def resolve(self, waiting: dict[int, Request], finished: set[int]) -> dict[int, Stamps]:
        """The blocks that go on, each with the stamps of its own signal that it has waited for."""
        if going := self.ready(waiting):
            return going
        raise self.stuck(waiting, finished)

    def ready(self, waiting: dict[int, Request]) -> dict[int, Stamps]:
        """Those that only signal go first, so that a wait ends as late as it can and hides fewer races."""
        ordered = sorted(waiting.items())
        going: dict[int, Stamps] = {block: () for block, request in ordered if self._send(block, request)}
        for block, request in () if going else ordered:
            if block not in going and (signal := self._receive(block, request, waiting)):
                members = list(signal.stamps) if request.kind == Stop.MEET else [block]
                self.learn(block, signal.knowledge)
                known = self.covers if len(members) == self.blocks else self.known[block]
                for each in members:
                    self.known[each], going[each] = known, signal.stamps.get(each, ())
        return going

    def stuck(self, waiting: dict[int, Request], finished: set[int]) -> Stuck:
        block, (_, kind, key, _) = min(waiting.items())
        absent = [each for each in finished if each < key]
        if kind == Stop.MEET and absent:
            return Stuck(block, Misuse.SKIPPED_SYNC_ALL, min(absent), len(absent))
        return Stuck(block, Misuse.CORES_STUCK, kind, key)

    def learn(self, block: int, knowledge: Knowledge) -> None:
        self.covers = np.maximum(self.covers, knowledge)
        self.known[block] = np.maximum(self.known[block], knowledge)

    def before_merge(self, waiting: Iterable[int]) -> None:
        """Say what some core has waited for, and what every other core that is not finished has."""
        if self.tabled is self.covers:  # nothing has been learned since
            return
        self.tabled, self.is_outdated = self.covers, True
        self.table[:2] = self.covers[:, COLUMNS]
        if lagging := [each for each in waiting if self.known[each] is not self.covers]:
            rows = np.array([self.known[each] for each in lagging])
            rows[range(len(lagging)), lagging] = self.covers[lagging]
            self.table[1] = rows.min(axis=0)[:, COLUMNS]

    def after_merge(self, has_retired: bool) -> None:
        """Say what each core knows in the phase that now begins, if some access needs that."""
        if has_retired and self.is_outdated:
            self.table[2:], self.is_outdated = np.array(self.known)[:, :, COLUMNS], False

    def _signal(self, sent: dict[int, tuple[Stamps, Knowledge]]) -> Signal:
        rows = {id(each): each for _, each in sent.values()}.values()
        knowledge = np.zeros(self.covers.shape, np.int64)
        for block, (stamps, _) in sent.items():
            knowledge[block] = stamps
        for each in rows:
            np.maximum(knowledge, each, out=knowledge)
        return Signal({block: stamps for block, (stamps, _) in sent.items()}, knowledge)

    def _send(self, block: int, request: Request) -> bool:
        _, kind, key, stamps = request
        if kind == Stop.PUT and key not in self.slots:
            self.slots[key] = self._signal({block: (stamps, self.known[block])})
            return True
        if kind not in (Stop.SET_FOR_ALL, Stop.SET_FOR_PAIR):
            return False
        self.sent[kind, key, block].append((stamps, self.known[block]))
        members = range(self.blocks) if kind == Stop.SET_FOR_ALL else range(block & -2, (block | 1) + 1)
        if all(self.sent[kind, key, each] for each in members):
            signal = self._signal({each: self.sent[kind, key, each].popleft() for each in members})
            for each in members:
                self.counters[key, each].append(signal)
            if len(self.counters[key, block]) > MAX_COUNT:
                raise Stuck(block, Misuse.COUNTER_FULL, key, MAX_COUNT)
        return True

    def _receive(self, block: int, request: Request, waiting: dict[int, Request]) -> Signal | None:
        _, kind, key, _ = request
        if kind == Stop.WAIT and self.counters[key, block]:
            return self.counters[key, block].popleft()
        if kind == Stop.MEET and all(x in waiting and waiting[x][1:3] == (kind, key) for x in range(key)):
            return self._signal({each: (waiting[each].stamps, self.known[each]) for each in range(key)})
        return self.slots.pop(key, None) if kind == Stop.TAKE else None
