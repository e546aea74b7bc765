"""Host threads that are kept between launches, since starting one costs as much as a small block does."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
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


def run_all(
    tasks: Sequence[Callable[[], None]], here: Callable[[], None] | None, interrupt: Callable[[], None]
) -> None:
    """Run each task on a thread of its own, and `here` meanwhile. No task outlives this call.

    Any exception, Ctrl-C included, calls `interrupt`, which must make the tasks end. The first is raised.
    """
    errors: list[BaseException] = []
    started: list[threading.Event] = []

    def attempt(action: Callable[[], object]) -> None:
        try:
            action()
        except BaseException as error:
            errors.append(error)
            interrupt()

    def serve(task: Callable[[], None], finished: threading.Event) -> None:
        attempt(task)
        finished.set()

    def begin() -> None:
        for task in tasks:
            finished = threading.Event()
            start(functools.partial(serve, task, finished))
            started.append(finished)
        if here:
            here()

    attempt(begin)
    for finished in started:
        while not finished.is_set():
            attempt(finished.wait)
    if errors:
        raise errors[0]
