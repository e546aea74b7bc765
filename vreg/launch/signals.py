"""Which of the cores that have stopped at a SyncAll, a cross-core flag or a slot of IBSet may go on.

A signal carries a stamp for each pipe of its core. Once some core has waited for it, that core's accesses
up to those stamps are over (`covers`). Its others can still race: see `vreg.checks.gm`.
"""

from collections import defaultdict, deque
from typing import NamedTuple

from vreg.state.codes import Misuse, Stop

MAX_COUNT = 15
Stamps = tuple[int, ...]


class Request(NamedTuple):
    site: int
    kind: int
    key: int  # the number of cores that meet, a flag's id, or a slot's pointer
    stamps: Stamps


class Stuck(Exception):
    """Its arguments are a block, a `Misuse` and that rule's numbers."""


class Signals:
    def __init__(self, blocks: int) -> None:
        self.blocks = blocks
        self.covers: list[Stamps] = [(0, 0, 0, 0)] * blocks
        self.sent: defaultdict[tuple[int, int, int], deque[Stamps]] = defaultdict(deque)  # kind, id, block
        self.counters: defaultdict[tuple[int, int], deque[dict[int, Stamps]]] = defaultdict(deque)
        self.slots: dict[int, dict[int, Stamps]] = {}

    def resolve(self, waiting: dict[int, Request], finished: set[int]) -> dict[int, Stamps]:
        """The blocks that go on, each with the stamps of its own signal that it has waited for.

        Those that only signal go first, so that a wait ends as late as it can and hides fewer races.
        """
        ordered = sorted(waiting.items())
        going: dict[int, Stamps] = {block: () for block, request in ordered if self._send(block, request)}
        for block, request in () if going else ordered:
            if signal := self._receive(block, request, waiting):
                for sender, stamps in signal.items():
                    self.covers[sender] = tuple(map(max, self.covers[sender], stamps))
                going[block] = signal.get(block, ())
        if not going:
            block, (_, kind, key, _) = ordered[0]
            absent = [each for each in finished if each < key]
            if kind == Stop.MEET and absent:
                raise Stuck(block, Misuse.SKIPPED_SYNC_ALL, min(absent), len(absent))
            raise Stuck(block, Misuse.CORES_STUCK, kind, key)
        return going

    def _send(self, block: int, request: Request) -> bool:
        _, kind, key, stamps = request
        if kind == Stop.PUT and key not in self.slots:
            self.slots[key] = {block: stamps}
            return True
        if kind not in (Stop.SET_FOR_ALL, Stop.SET_FOR_PAIR):
            return False
        self.sent[kind, key, block].append(stamps)
        members = range(self.blocks) if kind == Stop.SET_FOR_ALL else range(block & -2, (block | 1) + 1)
        if all(self.sent[kind, key, each] for each in members):
            signal = {each: self.sent[kind, key, each].popleft() for each in members}
            for each in members:
                self.counters[key, each].append(signal)
            if len(self.counters[key, block]) > MAX_COUNT:
                raise Stuck(block, Misuse.COUNTER_FULL, key, MAX_COUNT)
        return True

    def _receive(self, block: int, request: Request, waiting: dict[int, Request]) -> dict[int, Stamps] | None:
        _, kind, key, stamps = request
        if kind == Stop.WAIT and self.counters[key, block]:
            return self.counters[key, block].popleft()
        if kind == Stop.MEET and all(x in waiting and waiting[x][1:3] == (kind, key) for x in range(key)):
            return {block: stamps}
        return self.slots.pop(key, None) if kind == Stop.TAKE else None
