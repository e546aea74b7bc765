"""Host threads that are kept between launches, since starting one costs as much as a small block does."""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from contextvars import Context
from queue import SimpleQueue

MOST_IDLE = 128

Task = Callable[[], object]
Inbox = SimpleQueue[tuple[Task, threading.Event]]
_idle: list[Inbox] = []
os.register_at_fork(after_in_child=_idle.clear)  # a child has none of the threads


def start(task: Task) -> threading.Event:
    """Run `task`, which must not raise, at once on another thread. The event is set once that is free."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="vreg", daemon=True).start()
    inbox.put((task, finished := threading.Event()))
    return finished


def _serve(inbox: Inbox) -> None:
    stays = True
    while stays:
        task, finished = inbox.get()
        Context().run(task)  # as on a new thread, no option is left from the last task
        del task
        if stays := len(_idle) < MOST_IDLE:
            _idle.append(inbox)
        finished.set()


def run_all(tasks: Sequence[Task], here: Task | None, interrupt: Task) -> None:
    """Run each task on a thread of its own, and `here` meanwhile. No task outlives this call.

    Any exception, Ctrl-C included, calls `interrupt`, which must make the tasks end. The first is raised.
    """
    errors: list[BaseException] = []
    started: list[threading.Event] = []

    def attempt(action: Task) -> None:
        try:
            action()
        except BaseException as error:
            errors.append(error)
            interrupt()

    def begin() -> None:
        for task in tasks:
            started.append(start(functools.partial(attempt, task)))
        if here:
            here()

    attempt(begin)
    for finished in started:
        while not finished.is_set():
            attempt(finished.wait)
    if errors:
        raise errors[0]
