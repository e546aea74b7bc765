"""A binary heap of times, in an array: compiled code here allocates nothing, so it has no lists for heapq."""

from typing import Any

import numpy as np

from vreg.timing.compiled import helper

# Entry 0 holds the size in its `owner`.
ENTRY = np.dtype([("time", "f8"), ("owner", "i8")])


def new_heap(capacity: int) -> np.ndarray:
    return np.zeros(capacity + 1, ENTRY)


@helper
def size(heap: Any) -> int:
    return heap[0].owner


@helper
def earliest(heap: Any) -> float:
    return heap[1].time if size(heap) else np.inf


@helper
def push(heap: Any, time: float, owner: int) -> None:
    heap[0].owner += 1
    slot = size(heap)
    while slot > 1 and heap[slot // 2].time > time:
        heap[slot] = heap[slot // 2]
        slot //= 2
    heap[slot].time, heap[slot].owner = time, owner


@helper
def pop(heap: Any) -> int:
    """Removes the earliest entry and returns its owner."""
    owner, last = heap[1].owner, size(heap)
    heap[0].owner -= 1
    slot, child = 1, 2
    while child < last:
        child += child + 1 < last and heap[child + 1].time < heap[child].time
        if heap[child].time >= heap[last].time:
            break
        heap[slot] = heap[child]
        slot, child = child, 2 * child
    heap[slot] = heap[last]
    return owner
