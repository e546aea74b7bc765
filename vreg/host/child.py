"""A native program in a child process, which answers a line with a line."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import threading
import weakref
from pathlib import Path

from vreg.host.errors import Crashed

LOG_SHOWN = 4000  # bytes


class Child:
    """The program's arguments are the descriptors of its requests and of its replies. It starts on first
    use, and again after it dies or is closed. It ends with this object."""

    def __init__(self, program: Path) -> None:
        self.program = program
        self._process: _Process | None = None
        self._lock = threading.Lock()

    def ask(self, request: bytes, seconds: float) -> tuple[bytes, str]:
        """The reply, and what the program printed meanwhile. Raises Crashed if there is no reply in time."""
        with self._lock:
            if self._process is None or self._process.owner != os.getpid():
                self._process = _Process(self.program)
            try:
                return self._process.ask(request, seconds)
            except BaseException:  # after Ctrl-C too, the next reply would be to this request
                self.close()
                raise

    def close(self) -> None:
        if self._process:
            self._process.end()
        self._process = None


def ending(code: int) -> str:
    """How a process ended, from its return code."""
    if code == -signal.SIGFPE:
        return "crashed with SIGFPE (an integer division by zero, or one that overflows)"
    if code < 0:
        return f"crashed with {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    return f"exited with status {code}"


class _Process:
    def __init__(self, program: Path) -> None:
        self.owner = os.getpid()
        with contextlib.ExitStack() as stack:
            self.log = stack.enter_context(tempfile.TemporaryFile(buffering=0))
            (their_requests, self.requests), (self.replies, their_replies) = os.pipe(), os.pipe()
            theirs = (their_requests, their_replies)
            stack.callback(os.close, self.requests)
            stack.callback(os.close, self.replies)
            try:
                self.process = subprocess.Popen(
                    [program, *map(str, theirs)],
                    stdin=subprocess.DEVNULL,
                    stdout=self.log,
                    stderr=self.log,
                    pass_fds=theirs,
                    process_group=0,
                )
            finally:
                for each in theirs:
                    os.close(each)
            stack.callback(_kill, self.process, self.owner)
            self.end = weakref.finalize(self, stack.pop_all().close)
        os.set_blocking(self.requests, False)

    def ask(self, request: bytes, seconds: float) -> tuple[bytes, str]:
        unsent, reply = memoryview(request + b"\n"), bytearray()
        with contextlib.suppress(BrokenPipeError):
            while unsent:
                self._wait(self.requests, select.POLLOUT, seconds)
                unsent = unsent[os.write(self.requests, unsent) :]
        while not reply.endswith(b"\n"):
            self._wait(self.replies, select.POLLIN, seconds)
            if not (part := os.read(self.replies, 1 << 16)):
                raise Crashed(ending(self.process.wait()), self._printed())
            reply += part
        return bytes(reply[:-1]), self._printed()

    def _wait(self, descriptor: int, event: int, seconds: float) -> None:
        poll = select.poll()
        poll.register(descriptor, event)
        if not poll.poll(seconds * 1000):
            raise Crashed(f"did not finish in {seconds:g} s", self._printed())

    def _printed(self) -> str:
        """The end of the log, which is then emptied. The child shares this file's position."""
        self.log.seek(max(0, self.log.tell() - LOG_SHOWN))
        text = self.log.read(LOG_SHOWN)
        self.log.seek(0)
        self.log.truncate()
        return text.decode(errors="replace").strip()


def _kill(process: subprocess.Popen[bytes], owner: int) -> None:
    if owner == os.getpid() and process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
