"""Host threads that are kept between launches, since starting one costs as much as a small block does."""

import os
import threading
from collections.abc import Callable
from contextvars import Context
from queue import SimpleQueue

MOST_IDLE = 128

Task = Callable[[], None]
_idle: list[SimpleQueue[Task]] = []
os.register_at_fork(after_in_child=_idle.clear)  # a child has none of the threads


def start(task: Task) -> None:
    """Run `task`, which must not raise, at once on another thread."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="vreg", daemon=True).start()
    inbox.put(task)


def _serve(inbox: SimpleQueue[Task]) -> None:
    while True:
        Context().run(inbox.get())  # as on a new thread, no option is left from the last task
        if len(_idle) >= MOST_IDLE:
            return
        _idle.append(inbox)
