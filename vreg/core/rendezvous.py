"""Where the threads of a launch's blocks meet for SyncAll."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Rendezvous:
    """A barrier that notices members who finish without reaching it, and that lets only some run at once.

    When every member is waiting or finished, `decide(waiting, finished)` says whether they go on.
    """

    def __init__(
        self, members: int, running: int, decide: Callable[[dict[int, int], set[int]], bool]
    ) -> None:
        self.members, self.decide = members, decide
        self.turns = threading.Semaphore(running)
        self.changed = threading.Condition()
        self.waiting: dict[int, int] = {}
        self.finished: set[int] = set()
        self.phase = 0
        self.cancelled = False

    @contextmanager
    def member(self, block: int) -> Iterator[None]:
        with self.turns:
            yield
        with self.changed:
            self.finished.add(block)
            self._advance()

    def arrive(self, block: int, site: int) -> bool:
        """Wait for the others. Returns whether the block must stop instead of going on."""
        self.turns.release()
        with self.changed:
            phase, self.waiting[block] = self.phase, site
            self._advance()
            self.changed.wait_for(lambda: self.phase != phase or self.cancelled)
            stop = self.cancelled
        self.turns.acquire()
        return stop

    def cancel(self) -> None:
        with self.changed:
            self.cancelled = True
            self.changed.notify_all()

    def _advance(self) -> None:
        if self.waiting and len(self.waiting) + len(self.finished) == self.members and not self.cancelled:
            self.cancelled = not self.decide(self.waiting, self.finished)
            self.waiting, self.phase = {}, self.phase + 1
            self.changed.notify_all()
