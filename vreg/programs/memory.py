"""Device memory: its allocations, which of their bytes are written, and the checks of the host's calls.

A device pointer is a word of `vreg.state.addresses`, and an allocation keeps its tensor's number for life.
"""

import re
import warnings
from collections import deque
from dataclasses import dataclass

import numpy as np

from vreg.chip import BLOCK_BYTES
from vreg.faults import Fault, HazardWarning, NotModelled, OutOfBounds, UnwrittenOutput
from vreg.launch.allowances import allowed_on
from vreg.launch.tensor_table import History, HostTensor
from vreg.native.context import Line
from vreg.reports.scene import plural, short, span
from vreg.reports.source import source_line
from vreg.settings import get_options
from vreg.state.addresses import GM_TAG, MAX_TENSORS, position_of, tensor_number, word_for
from vreg.state.core import PADDED, STARTS_UNDEFINED

MAX_BYTES = 2**36
POISONED_BYTES = 2**22  # of an allocation. The rest is zero pages, which cost nothing until they are written
NO_RANGES = np.empty((0, 2), np.int64)
TARGET = re.compile(r"&\s*\(?([\w.\[\]>-]*[\w\]])")


def is_on_device(word: int) -> bool:
    return word >> 62 == 1


def clipped(ranges: np.ndarray, start: int, end: int) -> np.ndarray:
    inside = ranges[(ranges[:, 1] > start) & (ranges[:, 0] < end)]
    return inside.clip(start, end)


def gaps(ranges: np.ndarray, start: int, end: int) -> np.ndarray:
    """What sorted ranges leave out of [start, end)."""
    between = np.concatenate([[start], clipped(ranges, start, end).ravel(), [end]]).reshape(-1, 2)
    return between[between[:, 0] < between[:, 1]]


@dataclass
class Allocation:
    name: str
    line: Line
    data: np.ndarray
    history: History

    def overwrite(self, start: int, end: int, written: np.ndarray) -> None:
        """Of the bytes [start, end), only the ranges `written` are now defined."""
        old, size = self.history.written, len(self.data)
        ranges = np.concatenate([clipped(old, 0, start), written, clipped(old, end, size)])
        self.history.written = gaps(gaps(ranges, 0, size), 0, size)

    def tensor(self) -> HostTensor:
        data, history = self.data, self.history
        history.settled = history.written
        flags = PADDED | STARTS_UNDEFINED * bool(len(gaps(history.written, 0, len(data))))
        return HostTensor(self.name, data, data, data.ctypes.data, len(data), flags, history=history)


def report(headline: str, rows: list[tuple[str, Line]], *notes: str) -> str:
    """In the form of a kernel's report."""
    rows = [each for each in rows if each[1].filename]
    label, place = (max(map(len, x), default=0) for x in ([x for x, _ in rows], [short(x) for _, x in rows]))
    lines = [f"  {what:{label}}  {short(line):{place}}  {source_line(*line)}".rstrip() for what, line in rows]
    return "\n".join([headline, *lines, *notes])


def fault(cls: type[Fault], headline: str, rows: list[tuple[str, Line]], *notes: str) -> Fault:
    return cls(report(headline, rows, *notes), *rows[0][1])


class Memory:
    def __init__(self) -> None:
        self.options = get_options()
        self.allocations: list[Allocation] = []
        self.freed: deque[int] = deque()  # numbers, of which the oldest is used again once none is new

    def allocate(self, size: int, line: Line, arguments: str) -> int:
        """The pointer, or 0 if there is no room. `arguments` is the text of the call's."""
        if len(self.allocations) == MAX_TENSORS and not self.freed:
            headline = f"a program may hold {MAX_TENSORS} allocations at once"
            raise NotModelled(report(headline, [("allocate", line)]), *line)
        try:
            data = np.zeros(size if size <= MAX_BYTES else -1, np.uint8)
        except (MemoryError, ValueError):
            return 0
        data[:POISONED_BYTES] = self.options.chip.poison
        target = TARGET.search(arguments.partition(",")[0])
        new = Allocation(target[1] if target else short(line), line, data, History(NO_RANGES, NO_RANGES))
        if len(self.allocations) < MAX_TENSORS:
            self.allocations.append(new)
            return word_for(GM_TAG + len(self.allocations), 0)
        number = self.freed.popleft()
        self.allocations[number - 1] = new
        return word_for(GM_TAG + number, 0)

    def free(self, word: int, line: Line) -> None:
        found, start = self.find(word, 0, "aclrtFree", ("free", line))
        if start:
            raise fault(
                OutOfBounds,
                f"aclrtFree is given `{found.name}` + {plural(start, 'byte')}",
                [("free", line), ("allocate", found.line)],
                "It takes the pointer that aclrtMalloc gave.",
            )
        found.data, found.history = np.empty(0, np.uint8), History(NO_RANGES, NO_RANGES, line)
        self.freed.append(tensor_number(word, MAX_TENSORS))

    def find(self, word: int, count: int, call: str, row: tuple[str, Line]) -> tuple[Allocation, int]:
        """The allocation that holds `count` bytes at a pointer, and their offset in it."""
        number = tensor_number(word, len(self.allocations)) * is_on_device(word)
        if not number:
            kind = "a pointer that aclrtMalloc did not give" if word else "a null pointer"
            raise fault(OutOfBounds, f"{call} takes device memory here, and is given {kind}", [row])
        found, start = self.allocations[number - 1], position_of(word)
        rows = [row, ("allocate", found.line)]
        if freed := found.history.freed:
            raise fault(OutOfBounds, f"{call} uses `{found.name}` after aclrtFree", [*rows, ("freed", freed)])
        if count and not 0 <= start <= len(found.data) - count:
            note = f"It covers {span(start, start + count)} of its {len(found.data)}."
            raise fault(OutOfBounds, f"{call} leaves the allocation `{found.name}`", rows, note)
        return found, start

    def require_written(self, found: Allocation, start: int, end: int, line: Line) -> None:
        """For a copy to the host. Gaps that are all shorter than a block may well be padding."""
        missing = gaps(found.history.written, start, end)
        if not (self.options.checks and len(missing)):
            return
        count = int(np.diff(missing).sum())
        text = report(
            f"aclrtMemcpy copies back bytes of `{found.name}` that were never written",
            [("copy", line), ("allocate", found.line)],
            f"{count} of its {plural(end - start, 'byte')} are missing, in {plural(len(missing), 'gap')}. "
            f"The first is {span(*missing[0])}.",
        )
        if count < end - start and np.diff(missing).max() < BLOCK_BYTES:
            text += "\nThat is harmless if they are padding, which the host never reads."
        elif UnwrittenOutput in self.options.allow or "UnwrittenOutput" in allowed_on(line):
            text = f"allowed UnwrittenOutput: {text}"
        else:
            advice = "Check the last tile and the last core's share; or copy less, or aclrtMemset it first."
            raise UnwrittenOutput(f"{text}\n{advice}", *line)
        warnings.warn_explicit(text, HazardWarning, *line)
