"""Calls in child processes, so that one which dies or never ends costs only itself."""

import gc
import os
import socket
import subprocess
import sys
import threading
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, NamedTuple

START = (
    "import sys; sys.path[:] = sys.argv[2:]; from vreg.sweep.workers import serve; serve(int(sys.argv[1]))"
)

YOUNG_OBJECTS = 50_000  # between collections. Imports and the compiler make many that stay

_parent: Connection | None = None  # in a worker
_own = threading.local()


class WorkerLost(Exception):
    """The process died, or was ended because its call took too long."""


def announce(stage: str) -> None:
    """Say what this worker does next, for the report if it never gets further."""
    if _parent:
        _parent.send(("stage", stage))


def serve(descriptor: int) -> None:
    """A worker's whole life. It ends when its standard input does, even in the middle of a call."""
    global _parent
    _parent, lifeline = Connection(descriptor), os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        os._exit(0)

    gc.set_threshold(YOUNG_OBJECTS)
    threading.Thread(target=watch, daemon=True).start()
    while True:
        try:
            function, arguments = _parent.recv()
            _parent.send(("result", function(*arguments)))
        except (EOFError, ConnectionError):
            return
        except Exception as error:
            _parent.send(("error", repr(error)))


class Worker:
    """One child process. It starts on first use, and again after it is lost. It prints to standard error."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def call(self, seconds: float | None, function: Callable[..., Any], *arguments: Any) -> Any:
        self.start()
        deadline, stage = seconds and monotonic() + seconds, "the case"
        try:
            self.connection.send((function, arguments))
            while self.connection.poll(deadline and max(deadline - monotonic(), 0)):
                kind, value = self.connection.recv()
                if kind == "result":
                    return value
                if kind == "error":
                    raise RuntimeError(value)
                stage = value
        except (EOFError, ConnectionError):
            status = self.end()
            how = f"by signal {-status}" if status < 0 else f"with status {status}"
            raise WorkerLost(f"a worker failed: its process ended {how} during {stage}") from None
        except BaseException:
            self.end()
            raise
        self.end()
        raise WorkerLost(f"{stage} had not ended after {seconds:g} s (see --timeout)")

    def kill(self) -> None:
        """Any thread may call this."""
        if self.process:
            self.process.kill()

    def start(self) -> None:
        """Unless it is running."""
        if self.process and self.process.poll() is None:
            return
        if self.process:
            self.end()
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-c", START, str(theirs.fileno()), *sys.path],
                stdin=subprocess.PIPE,
                stdout=2,
                pass_fds=[theirs.fileno()],
                process_group=0,
                env={"OMP_NUM_THREADS": "1", **os.environ},
            )
        self.connection = Connection(ours.detach())
        self.end: Callable[[], Any] = weakref.finalize(self, _end, self.process, self.connection)


def _end(process: subprocess.Popen[bytes], connection: Connection) -> int:
    process.kill()
    process.communicate()
    connection.close()
    return process.returncode


def isolated(seconds: float | None, function: Callable[..., Any], *arguments: Any) -> Any:
    """Call the function in this thread's own worker."""
    return vars(_own).setdefault("worker", Worker()).call(seconds, function, *arguments)


class _Call(NamedTuple):
    future: Future[Any]
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


class Workers(Executor):
    """Worker processes on this host. Each call has `seconds` to finish.

    Calls whose first arguments have the same `group` need the same code compiled and loaded. So a worker
    keeps to its group, and joins another's only when every group that is left has a worker. It then starts
    from the other end, since neighbours often need the same variant.
    """

    def __init__(self, count: int, seconds: float | None = None) -> None:
        self.seconds, self.is_open = seconds, True
        self.waiting: dict[object, deque[_Call]] = {}
        self.groups: dict[Worker, object] = {Worker(): None for _ in range(count)}
        self.changed = threading.Condition()
        with suppress(OSError):  # its first call tries again
            next(iter(self.groups)).start()  # it loads while the caller makes the calls ready
        self.threads = [threading.Thread(target=self._work, args=[each], daemon=True) for each in self.groups]
        for thread in self.threads:
            thread.start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        call = _Call(Future(), function, arguments)
        with self.changed:
            self.waiting.setdefault(getattr(arguments[0], "group", None), deque()).append(call)
            self.changed.notify()
        return call.future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Calls that are still running are ended."""
        with self.changed:
            self.is_open = False
            self.changed.notify_all()
        for worker, thread in zip(self.groups, self.threads, strict=True):
            while thread.is_alive():
                worker.kill()
                thread.join(0.05)
            if worker.process:
                worker.end()

    def _next(self, worker: Worker) -> _Call | None:
        with self.changed:
            self.changed.wait_for(lambda: self.waiting or not self.is_open)
            if not self.is_open:
                return None
            group = self.groups[worker]
            if group not in self.waiting:
                free = [each for each in self.waiting if each not in self.groups.values()]
                group = free[0] if free else max(self.waiting, key=lambda each: len(self.waiting[each]))
            self.groups[worker], calls = group, self.waiting[group]
            place = [each for each in self.groups if self.groups[each] == group].index(worker)
            call = calls.pop() if group is not None and place % 2 else calls.popleft()
            if not calls:
                del self.waiting[group]
            return call

    def _work(self, worker: Worker) -> None:
        while call := self._next(worker):
            if call.future.set_running_or_notify_cancel():
                try:
                    call.future.set_result(worker.call(self.seconds, call.function, *call.arguments))
                except Exception as error:
                    call.future.set_exception(error)


class _Isolating(Executor):
    def __init__(self, executor: Executor, seconds: float | None) -> None:
        self.executor, self.seconds = executor, seconds

    def submit(self, function: Callable[..., Any], /, *arguments: Any) -> Future[Any]:  # type: ignore[override]
        return self.executor.submit(isolated, self.seconds, function, *arguments)


@contextmanager
def cluster(address: str, seconds: float | None) -> Iterator[Executor]:
    """A Dask cluster. Each of its threads makes its calls in a worker of its own."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('--scheduler needs Dask. Run `pip install ".[dask]"` in a clone of vreg') from error
    try:
        client = Client(address, set_as_default=False)
    except OSError as error:
        raise ValueError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        yield _Isolating(client.get_executor(pure=False), seconds)
