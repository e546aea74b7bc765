"""Carrying the definedness of a program's device memory into a launch, and out of it."""

from collections.abc import Callable

import numpy as np

from vreg.launch.tensor_table import HostTensor
from vreg.runtime.arrays import histories
from vreg.state.core import STARTS_UNDEFINED

Run = Callable[[Callable[..., None], int], None]


def recall(tensors: list[HostTensor], run: Run) -> None:
    for tensor in tensors:
        if tensor.history and tensor.flags & STARTS_UNDEFINED:
            ranges = tensor.history.written
            words = np.append(len(ranges), ranges + tensor.base)
            run(histories.mark_written, words.ctypes.data)


def settle(tensors: list[HostTensor], run: Run) -> None:
    for tensor in tensors:
        if tensor.history and tensor.flags & STARTS_UNDEFINED:
            words, found = np.empty(3 + 2 * histories.BATCH, np.int64), []
            words[:2] = tensor.base, tensor.base + tensor.size
            while words[0] < words[1]:
                run(histories.list_written, words.ctypes.data)
                found.append(words[3 : 3 + 2 * words[2]] - tensor.base)
            tensor.history.settled = np.concatenate(found).reshape(-1, 2)
