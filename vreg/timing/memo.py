"""Remembers the times of a launch's calls: most repeat an earlier one at another address."""

from typing import Any

import numpy as np

from vreg.timing import pipeline
from vreg.timing import records as r
from vreg.timing.compiled import helper, inlined

ENTRIES = 1024
MULTIPLIER = 0x2545F4914F6CDD1D


def new_memo(reuse: bool) -> np.ndarray:
    """An entry is (key ^ value, value), so that one which two threads write at once matches no key."""
    return np.zeros((ENTRIES * reuse, 2), np.int64)


@helper
def run(operations: Any, steps: Any, work: Any, figures: Any) -> tuple[int, int]:
    """`pipeline.run`, unless the memo has its result."""
    if not len(work.memo):
        return pipeline.run(operations, steps, work, figures)
    key = _key(operations, steps)
    entry = work.memo[key >> 32 & ENTRIES - 1]
    value = entry[1]
    if entry[0] ^ value != key or not value:
        finish, conflicts = pipeline.run(operations, steps, work, figures)
        value = finish << 24 | conflicts
        entry[0], entry[1] = key ^ value, value
    return value >> 24, value & (1 << 24) - 1


@inlined
def _key(operations: Any, steps: Any) -> int:
    """A hash of all that the pipeline reads. Of addresses it needs only the banks, and which are equal."""
    key, base = 1, -1
    for index in range(len(operations)):
        operation = operations[index]
        step = steps[operation.step]
        key = _mixed(key, operation.step, operation.decoded ^ operation.position << 20)
        links = operation.vectors + 4 * operation.masks
        for k in range(step.sources):
            links = links * 1000003 + operation.producers[k]
        key = _mixed(key, 0, links)
        if step.queue == r.LOAD or step.queue == r.STORE:
            base = operation.address if base < 0 else base
            key = _mixed(key, operation.address - base, operation.banks | operation.busy << 16)
            if step.updates:
                key = _mixed(key, operation.updated - base, 0)
    return key


@inlined
def _mixed(key: int, high: int, low: int) -> int:
    key = (key + (high << 40) + low) * MULTIPLIER
    return key ^ key >> 29 & (1 << 35) - 1
