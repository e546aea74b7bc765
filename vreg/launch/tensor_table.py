"""A launch's arrays, and how they lie in the emulated memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vreg.checks.spans import CHUNK_BITS
from vreg.native.context import Line
from vreg.state.addresses import MARGIN, round_up
from vreg.state.core import MUST_BE_WRITTEN, WATCHED


@dataclass(slots=True)
class History:
    """What lasts from one launch to the next. Ranges of bytes are the rows (start, end) of an array."""

    written: np.ndarray  # before this launch
    settled: np.ndarray  # once it has ended
    freed: Line | None = None


@dataclass(slots=True)
class HostTensor:
    """One argument. `array` is contiguous; it is a copy if the user's array, `original`, cannot serve."""

    name: str
    original: np.ndarray
    array: np.ndarray
    address: int
    size: int
    flags: int
    base: int = 0
    history: History | None = None  # of a program's device memory


def lay_out_ub(tensors: list[HostTensor], ub_size: int) -> None:
    """Give each array of a direct call its own aligned buffer."""
    top = 0
    for tensor in tensors:
        tensor.base = MARGIN + top
        top += round_up(tensor.size, 32)
    if top > ub_size:
        raise ValueError(
            f"the arrays take {top} bytes, and the UB holds {ub_size}. "
            "Call the vector function from a @vreg.kernel that copies them in a tile at a time."
        )


def lay_out_gm(tensors: list[HostTensor], written: Any) -> int:
    """Watch the outputs, the tensors numbered in `written`, and any that overlap them. Returns their size."""
    regions: list[list[HostTensor]] = []
    end = 0
    for tensor in sorted(tensors, key=lambda each: each.address):
        if not regions or tensor.address >= end:
            regions.append([])
        regions[-1].append(tensor)
        end = max(end, tensor.address + tensor.size)
    top, targets = 0, {id(tensors[index - 1]) for index in written}
    for region in regions:
        if any(id(tensor) in targets or tensor.flags & MUST_BE_WRITTEN for tensor in region):
            for tensor in region:
                tensor.flags |= WATCHED
                tensor.base = top + tensor.address - region[0].address
            top = round_up(max(tensor.base + tensor.size for tensor in region) + 1, 1 << CHUNK_BITS)
    return top
