"""The second run of a launch whose loads had conflicts: see `vreg.checks.suspects`."""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from vreg.native.structs import ctype
from vreg.state.core import MAX_SUSPECTS, MUST_BE_WRITTEN, READ_ONLY, STARTS_UNDEFINED, Suspect

SUSPECT = np.dtype(ctype(Suspect))
SAVED_BYTES = 1 << 20  # every launch pays for this copy, and few need it
NO_KEY = 2**62


def take_suspects(shared: Any) -> np.ndarray:
    """Empty a launch's list of suspects, and arrange them for `suspects.current`."""
    found = np.frombuffer(shared.suspects, SUSPECT, min(shared.suspect_count, MAX_SUSPECTS))
    shared.suspect_count = 0
    charges = np.zeros(len(found) + 1, SUSPECT)
    charges[:-1], charges["key"][-1] = found[np.argsort(found["key"], kind="stable")], NO_KEY
    for group in np.split(charges, np.flatnonzero(np.diff(charges["key"])) + 1):
        group["earliest"] = np.minimum.accumulate(group["since"][::-1])[::-1]
    return charges


def _copies(tensors: Iterable[Any]) -> list[tuple[Any, bytes]]:
    return [(tensor, bytes((ctypes.c_char * tensor.size).from_address(tensor.address))) for tensor in tensors]


def _restore(copies: list[tuple[Any, bytes]]) -> None:
    for tensor, contents in copies:
        ctypes.memmove(tensor.address, contents, tensor.size)


class Inputs:
    """The contents of the tensors that a kernel may write, as they are before its first run."""

    def __init__(self, written: list[Any]) -> None:
        self.written = [tensor for tensor in written if tensor.address and not tensor.flags & READ_ONLY]
        kept = [each for each in self.written if not each.flags & STARTS_UNDEFINED or each.history]
        self.saved = _copies(each for each in kept if each.size <= SAVED_BYTES) if kept else []

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Bring them back for a while. One that was too large to save keeps what the first run wrote."""
        results = _copies(
            each
            for each in self.written
            if each.flags & (STARTS_UNDEFINED | MUST_BE_WRITTEN) != STARTS_UNDEFINED or each.history
        )
        _restore(self.saved)
        try:
            yield
        finally:
            _restore(results)
