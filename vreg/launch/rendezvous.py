"""Where the threads of a launch's blocks stop for each other."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

T = TypeVar("T")


class Rendezvous(Generic[T]):
    """A barrier that notices members who finish without reaching it, and that lets only some run at once.

    When every member is waiting or finished, `decide(waiting, finished)` says which go on; if none, all stop.
    Each sleeps on a lock of its own and is woken only for its turn, as waking a thread is what costs.
    """

    def __init__(
        self, members: int, running: int, decide: Callable[[dict[int, T], set[int]], Collection[int]]
    ) -> None:
        self.members, self.decide = members, decide
        self.lock = threading.Lock()
        self.gates = [threading.Lock() for _ in range(members)]
        for gate in self.gates:
            gate.acquire()
        self.ready = deque(range(members))
        self.free_turns = running
        self.waiting: dict[int, T] = {}
        self.finished: set[int] = set()
        self.cancelled = False
        self._give_turns()

    @contextmanager
    def member(self, block: int) -> Iterator[None]:
        self.gates[block].acquire()
        yield
        with self.lock:
            self.finished.add(block)
            self._end_turn()

    def arrive(self, block: int, request: T) -> bool:
        """Wait for the others. Returns whether the block must stop instead of going on."""
        with self.lock:
            self.waiting[block] = request
            self._end_turn()
        self.gates[block].acquire()
        return self.cancelled

    def cancel(self) -> None:
        with self.lock:
            self.cancelled, self.free_turns = True, self.members
            self._give_turns()

    def _end_turn(self) -> None:
        self.free_turns += 1
        if self.waiting and len(self.waiting) + len(self.finished) == self.members and not self.cancelled:
            going = self.decide(self.waiting, self.finished)
            self.cancelled = not going
            self._wake(going)
        self._give_turns()

    def _wake(self, blocks: Collection[int]) -> None:
        for block in sorted(blocks):
            self.ready.append(block)
            del self.waiting[block]

    def _give_turns(self) -> None:
        if self.cancelled:
            self._wake(self.waiting)
        while self.ready and self.free_turns:
            self.free_turns -= 1
            self.gates[self.ready.popleft()].release()
