"""Where the threads of a launch's blocks meet for SyncAll."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Rendezvous:
    """A barrier that notices members who finish without reaching it, and that lets only some run at once.

    When every member is waiting or finished, `decide(waiting, finished)` says whether they go on.
    Each sleeps on a lock of its own and is woken only for its turn, as waking a thread is what costs.
    """

    def __init__(
        self, members: int, running: int, decide: Callable[[dict[int, int], set[int]], bool]
    ) -> None:
        self.members, self.decide = members, decide
        self.lock = threading.Lock()
        self.gates = [threading.Lock() for _ in range(members)]
        for gate in self.gates:
            gate.acquire()
        self.ready = deque(range(members))
        self.free_turns = running
        self.waiting: dict[int, int] = {}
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

    def arrive(self, block: int, site: int) -> bool:
        """Wait for the others. Returns whether the block must stop instead of going on."""
        with self.lock:
            self.waiting[block] = site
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
            self.cancelled = not self.decide(self.waiting, self.finished)
            self._end_phase()
        self._give_turns()

    def _end_phase(self) -> None:
        self.ready.extend(sorted(self.waiting))
        self.waiting = {}

    def _give_turns(self) -> None:
        if self.cancelled:
            self._end_phase()
        while self.ready and self.free_turns:
            self.free_turns -= 1
            self.gates[self.ready.popleft()].release()
