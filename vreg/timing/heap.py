"""A binary heap of times, in an array: compiled code here allocates nothing, so it has no lists for heapq."""

import math

import numpy as np

from vreg.timing.compiled import Array, Row, dtype_of


class Entry(Row):
    """Entry 0 holds the size in its `owner`."""

    time: float
    owner: int


Heap = Array[Entry]


def new_heap(capacity: int) -> Heap:
    return Array.over(np.zeros(capacity + 1, dtype_of(Entry)))


def size(heap: Heap) -> int:
    return heap[0].owner


def earliest(heap: Heap) -> float:
    return heap[1].time if size(heap) else math.inf


def push(heap: Heap, time: float, owner: int) -> None:
    heap[0].owner += 1
    slot = size(heap)
    while slot > 1 and heap[slot // 2].time > time:
        _move(heap, slot // 2, slot)
        slot //= 2
    heap[slot].time, heap[slot].owner = time, owner


def pop(heap: Heap) -> int:
    """Removes the earliest entry and returns its owner."""
    owner, last = heap[1].owner, size(heap)
    heap[0].owner -= 1
    slot, child = 1, 2
    while child < last:
        child += child + 1 < last and heap[child + 1].time < heap[child].time
        if heap[child].time >= heap[last].time:
            break
        _move(heap, child, slot)
        slot, child = child, 2 * child
    _move(heap, last, slot)
    return owner


def _move(heap: Heap, source: int, target: int) -> None:
    heap[target].time, heap[target].owner = heap[source].time, heap[source].owner
