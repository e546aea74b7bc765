"""A launch whose cores hand their records to the profiles in force."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from vreg.launch.launch import Launch
from vreg.native.structs import ctype
from vreg.state.core import STARTS_UNDEFINED, Core

RECORDER = ctypes.CFUNCTYPE(None, ctypes.c_int64)


class RecordedLaunch(Launch):
    def run_direct(self) -> None:
        with self._recording(is_kernel=False):
            super().run_direct()

    def run(self, count: int, declared: int, auto_sync: bool) -> None:
        with self._recording(is_kernel=True):
            super().run(count, declared, auto_sync)

    def run_again(self, run: Callable[[], None]) -> None:
        """The profiles have had the first run's records."""
        self.recordings: list[Any] = []
        run()

    @contextmanager
    def _recording(self, is_kernel: bool) -> Iterator[None]:
        tensors = self.arguments.tensors
        inputs = sum(tensor.size for tensor in tensors if not tensor.flags & STARTS_UNDEFINED)
        details = self.program.sites, self.line, self.options.chip.cores, inputs, is_kernel
        self.failure: BaseException | None = None
        with ExitStack() as stack:
            self.recordings = [
                stack.enter_context(each.recording(*details)) for each in self.options.profiles
            ]
            recorder = RECORDER(self._take)
            self.recorder = ctypes.cast(recorder, ctypes.c_void_p).value or 0
            try:
                yield
            except Exception:
                # A launch that was stopped leaves its work undone, and any fault is only the result of that.
                if self.failure is None:
                    raise
            if self.failure is not None:
                raise self.failure

    def _take(self, address: int) -> None:
        """Called by a core whose records are full, or at its end. It stops the launch if none are taken."""
        try:
            state: Any = ctype(Core).from_address(address)
            records = np.frombuffer(state.records, np.int64, 2 * state.recorded).reshape(-1, 2)
            used = min([each.feed(state.block, records) for each in self.recordings], default=len(records))
            records[: len(records) - used] = records[used:]
            state.recorded -= used
        except BaseException as error:
            self.failure = error
