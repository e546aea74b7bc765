"""The compiler's lock, which also keeps Ctrl-C and `fork` out of a compile.

An exception between two lines of llvmlite can free an object twice, and one inside an import leaves
half a module. A forked child inherits each lock, but not the thread that would release it.
"""

import gc
import importlib
import logging  # noqa: F401 (Numba logs as it compiles, so a fork must take logging's lock after these)
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import ContextDecorator, ExitStack
from types import FrameType, TracebackType

from llvmlite.binding import ffi

Handler = Callable[[int, FrameType | None], object]
WAIT_SECONDS = 0.05

_postponed: list[Handler] = []


class _Postponer:
    """Stands in for the handler of SIGINT."""

    def __init__(self, handler: Handler) -> None:
        self.handler, self.thread = handler, threading.get_ident()

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _postponed[:] = [self.handler]


def _on_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def allow_interrupt() -> None:
    """Act now on a Ctrl-C that the lock holds back. Call it only where an exception does no harm."""
    if _postponed and _on_main_thread():
        _postponed.pop()(signal.SIGINT, sys._getframe(1))


def _postpone() -> Handler | None:
    """Returns the handler to resume, unless an outer call has it or Python does not handle the signal."""
    handler = signal.getsignal(signal.SIGINT) if _on_main_thread() else None
    if not callable(handler) or isinstance(handler, _Postponer):
        return None
    signal.signal(signal.SIGINT, _Postponer(handler))
    return handler


def _resume(handler: Handler | None) -> None:
    if handler is not None:
        signal.signal(signal.SIGINT, handler)
        allow_interrupt()


class CompilerLock(ContextDecorator):
    """A reentrant lock. Ctrl-C waits until it is released, or until `allow_interrupt` is called.

    The cycle collector waits too: it would walk the growing IR again and again, and find nothing to free.

    As a decorator it also covers the finalisers of the function's variables, which `with` does not.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._handlers: list[Handler | None] = []
        self._was_collecting = False

    def acquire(self, blocking: bool = True) -> bool:
        handler = _postpone()
        while not self._lock.acquire(timeout=WAIT_SECONDS if blocking else 0):
            if not blocking or (handler and _postponed):
                _resume(handler)
                return blocking and self.acquire()
        if not self._handlers:
            self._was_collecting = gc.isenabled()
            gc.disable()
        self._handlers.append(handler)
        return True

    def release(self) -> None:
        handler = self._handlers.pop()
        if self._was_collecting and not self._handlers:
            gc.enable()
        self._lock.release()
        _resume(handler)

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, cls: object, error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            traceback.clear_frames(trace)  # finalise LLVM's objects before a second Ctrl-C can land
        self.release()


LOCK = CompilerLock()
_fork = threading.local()


def _before_fork() -> None:
    """Wait until no other thread imports the compiler or is inside it."""
    for name, module in sys.modules.copy().items():
        if module and (name == "numba" or name.startswith("vreg.")):
            importlib.import_module(name)
    with ExitStack() as locks:
        if numba_locks := sys.modules.get("numba.core.compiler_lock"):
            locks.enter_context(importlib.import_module(numba_locks.__name__).global_compiler_lock)
        locks.enter_context(LOCK)
        locks.enter_context(ffi.lib._lock)
        _fork.locks = locks.pop_all()


def _after_fork() -> None:
    vars(_fork).pop("locks", ExitStack()).close()


def _in_child() -> None:
    _postponed.clear()
    handler = signal.getsignal(signal.SIGINT)
    if isinstance(handler, _Postponer) and handler.thread != threading.get_ident():
        _resume(handler.handler)  # the parent's main thread was waiting for the lock
    _after_fork()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
