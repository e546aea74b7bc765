"""What SIMT threads wait for: other cores' atomics, and changes that never come."""

from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from checks.support import I32, scratch

import vreg
from vreg import Simt
from vreg.launch.launch import Launch

THREADS, COPY, SCALAR = range(3)
HELD_BY_TEST = 2  # a core that tries to take the lock leaves 1


@vreg.simt_vf
def add_one(y, past):
    Simt.AtomicAdd(y + Simt.threadIdx.x, 1)
    Simt.AtomicAdd(y + past, 0)


@vreg.kernel
def add(y, how, past):
    if how == THREADS:
        Simt.VF_CALL(add_one, 8, y, past)
    elif how == COPY:
        ones = scratch(8)
        vreg.Duplicate(ones, 1, 8)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.SetAtomicAdd(I32)
        vreg.DataCopy(y, ones, 8)
        vreg.SetAtomicNone()
    else:
        for index in range(8):
            vreg.AtomicAdd(y + index, 1)


@pytest.fixture
def launches(monkeypatch):
    """The shared state of each launch, which begins with its lock of atomics as the list's `lock`."""

    class Launches(list):
        lock = 0

    def start(self, *arguments):
        core = original(self, *arguments)
        self.shared.atomic_lock = found.lock
        found.append(self.shared)
        return core

    found, original = Launches(), Launch._start
    monkeypatch.setattr(Launch, "_start", start)
    return found


@pytest.mark.parametrize("how", [THREADS, COPY, SCALAR])
def test_every_kind_of_atomic_waits_for_one_lock(how, launches):
    """The test stands in for another core. It lets go once the kernel has tried the lock, or has ended."""
    y, launches.lock = np.zeros(8, I32), HELD_BY_TEST
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(add[1], y, how, 0)
        while not (running.done() or (launches and launches[0].atomic_lock != HELD_BY_TEST)):
            wait([running], timeout=0.002)
        wait([running], timeout=0.05)
        before, launches[0].atomic_lock = y.tolist(), 0
        running.result()
    assert (before, y.tolist(), launches[0].atomic_lock) == ([0] * 8, [1] * 8, 0)


def test_threads_with_a_fault_give_the_lock_back(launches):
    with pytest.raises(vreg.OutOfBounds):
        add[1](np.zeros(8, I32), THREADS, 8)
    assert launches[0].atomic_lock == 0


@vreg.simt_vf
def await_change(flag):
    value = flag.GetValue(0)
    while value == 0:
        value = flag.GetValue(0)


def test_a_loop_on_plain_reads_that_never_ends_is_reported():
    await_change[1, 32](np.ones(1, I32))
    with pytest.raises(vreg.SyncFault, match="never leaves a loop"):
        await_change[1, 32](np.zeros(1, I32))


@vreg.kernel
def answers_threads(flag):
    Simt.VF_CALL(await_change, 32, flag)
    while vreg.ReadGmByPassDCache(flag + 1) == 0:
        pass


def test_threads_cannot_wait_for_their_caller():
    answers_threads[1](np.ones(2, I32))
    with pytest.raises(vreg.NotModelled, match="before its caller goes on"):
        answers_threads[1](np.zeros(2, I32))
