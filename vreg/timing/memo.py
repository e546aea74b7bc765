"""Remembers the times of a launch's calls: most repeat an earlier one at another address."""

import numpy as np

from vreg.timing import pipeline
from vreg.timing import records as r
from vreg.timing.compiled import Array, dtype_of
from vreg.timing.parameters import VectorFigures

ENTRIES = 1024
MULTIPLIER = 0x2545F4914F6CDD1D


def new_memo(reuse: bool) -> Array[r.Remembered]:
    return Array.over(np.zeros(ENTRIES * reuse, dtype_of(r.Remembered)))


def run(operations: r.Operations, steps: r.Steps, work: r.Work, figures: VectorFigures) -> tuple[int, int]:
    """`pipeline.run`, unless the memo has its result."""
    key = _key(operations, steps) if work.memo.length else 0
    entry = work.memo[key >> 32 & ENTRIES - 1]
    value = entry.value if work.memo.length else 0
    if value and entry.seal ^ value == key:
        return value >> 24, value & (1 << 24) - 1
    finish, conflicts = pipeline.run(operations, steps, work, figures)
    if work.memo.length:
        value = finish << 24 | conflicts
        entry.seal, entry.value = key ^ value, value
    return finish, conflicts


def _key(operations: r.Operations, steps: r.Steps) -> int:
    """A hash of all that the pipeline reads. Of addresses it needs only the banks, and which are equal."""
    key, base = 1, -1
    for index in range(operations.length):
        operation = operations[index]
        step = steps[operation.step]
        key = mixed(key, operation.step, operation.decoded ^ operation.position << 20)
        links = operation.vectors + 4 * operation.masks
        for k in range(step.sources):
            links = links * 1000003 + operation.producers[k]
        key = mixed(key, 0, links)
        if step.queue == r.LOAD or step.queue == r.STORE:
            base = operation.address if base < 0 else base
            key = mixed(key, operation.address - base, operation.banks | operation.busy << 16)
            if step.updates:
                key = mixed(key, operation.updated - base, 0)
    return key


def mixed(key: int, high: int, low: int) -> int:
    key = (key + (high << 40) + low) * MULTIPLIER
    return key ^ key >> 29 & (1 << 35) - 1
