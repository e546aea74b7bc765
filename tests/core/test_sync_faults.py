"""Every misuse of flags, queues and mutexes, and which of them remain without checks."""

import numpy as np
import pytest
from checks.support import I32, VECIN, Event, queue, raises

import vreg

HANGS = 507034
MISUSES = {
    "wait": ("WaitFlag never ends: flag 1 of V_S", HANGS),
    "wait for another event": ("flag 0 of S_V is not set", HANGS),
    "set twice": ("set twice with no WaitFlag", None),
    "fetched twice": ("FetchEventID gives the same id", None),
    "set left": ("still set when the kernel ends", None),
    "event id": ("V_S has no event id 8", None),
    "events exhausted": ("all 8 event ids of V_S are taken", None),
    "event not held": ("released, but was not allocated", None),
    "mutex id": ("mutex id 28 is out of range", None),
    "mutex not held": ("mutex id 3 is out of range or not allocated", None),
    "mutexes exhausted": ("all 28 mutex ids are taken", None),
    "too many queue buffers": ("Each buffer of a queue takes one", None),
    "locked twice": ("mutex 0 is locked while V holds it", None),
    "not locked": ("MTE2 unlocks mutex 0, which it does not hold", None),
    "lock left": ("V still holds mutex 0", None),
    "no free buffer": ("AllocTensor never ends", HANGS),
    "too deep": ("passes the queue's depth of 1", None),
    "empty": ("DeQue finds nothing in `made`", None),
    "foreign": ("does not belong to `other`", None),
    "freed twice": ("buffer 0 of `made` is already free", None),
    "enqueued when free": ("is already free", None),
    "freed when queued": ("still in its queue", None),
    "no buffers": ("a queue has no buffers", None),
    "reset": ("again after TPipe.Reset", None),
    "initialised twice": ("InitBuffer is called twice", None),
    "atomic": ("atomic mode is still on", None),
}
NAMES = tuple(MISUSES)
# Without checks these go unnoticed, as on the chip. The others hang it, or leave nothing to go on with.
SILENT = {
    *(
        "set twice",
        "fetched twice",
        "set left",
        "event not held",
        "mutex not held",
        "locked twice",
        "not locked",
    ),
    *("lock left", "too deep", "foreign", "freed twice", "enqueued when free", "freed when queued", "atomic"),
}


@vreg.callee
def misuse_flags(name, pipe):
    if name == "wait":
        vreg.SetFlag(Event.V_S, 0)
        vreg.WaitFlag(Event.V_S, 1)  # wait
    elif name == "wait for another event":
        vreg.SetFlag(Event.V_S, 0)
        vreg.WaitFlag(Event.S_V, 0)  # wait for another event
    elif name == "set twice":
        vreg.SetFlag(Event.V_S, 0)
        vreg.SetFlag(Event.V_S, 0)  # set twice
    elif name == "fetched twice":
        for _ in range(2):
            vreg.SetFlag(Event.V_S, pipe.FetchEventID(Event.V_S))  # fetched twice
    elif name == "set left":
        vreg.SetFlag(Event.V_S, 0)  # set left
    elif name == "event id":
        vreg.SetFlag(Event.V_S, 8)  # event id
    elif name == "events exhausted":
        for _ in range(9):
            pipe.AllocEventID(Event.V_S)  # events exhausted
    elif name == "event not held":
        pipe.ReleaseEventID(Event.V_S, pipe.FetchEventID(Event.V_S))  # event not held
    elif name == "atomic":
        vreg.SetAtomicMax(I32)  # atomic


@vreg.callee
def misuse_mutexes(name):
    if name == "mutex id":
        vreg.Mutex.Lock(vreg.PIPE_V, 28)  # mutex id
    elif name == "mutex not held":
        vreg.ReleaseMutexID(3)  # mutex not held
    elif name == "mutexes exhausted":
        for _ in range(27):
            vreg.AllocMutexID()  # mutexes exhausted
    elif name in ("locked twice", "not locked", "lock left"):
        vreg.Mutex.Lock(vreg.PIPE_V, 0)  # lock left
        if name == "locked twice":
            vreg.Mutex.Lock(vreg.PIPE_MTE2, 0)  # locked twice
        elif name == "not locked":
            vreg.Mutex.Unlock(vreg.PIPE_MTE2, 0)  # not locked


@vreg.callee
def misuse_queues(name, pipe, inq, other, tile):
    if name == "too many queue buffers":
        pipe.InitBuffer(other, 27, 32)  # too many queue buffers
    elif name == "no free buffer":
        for _ in range(2):
            inq.AllocTensor(I32)  # no free buffer
    elif name == "too deep":
        inq.EnQue(tile)
        inq.EnQue(inq.AllocTensor(I32))  # too deep
    elif name == "empty":
        inq.DeQue(I32)  # empty
    elif name == "foreign":
        pipe.InitBuffer(other, 1, 32)
        other.FreeTensor(tile)  # foreign
    elif name == "freed twice":
        inq.FreeTensor(tile)
        inq.FreeTensor(tile)  # freed twice
    elif name == "enqueued when free":
        inq.FreeTensor(tile)
        inq.EnQue(tile)  # enqueued when free
    elif name == "freed when queued":
        inq.EnQue(tile)
        inq.FreeTensor(tile)  # freed when queued
    elif name == "no buffers":
        other.AllocTensor(I32)  # no buffers
    elif name == "reset":
        pipe.Reset()
        inq.AllocTensor(I32)  # reset
    elif name == "initialised twice":
        pipe.InitBuffer(inq, 1, 32)  # initialised twice


@vreg.kernel
def misuse(done, chosen):
    pipe, inq, other = vreg.TPipe(), queue(VECIN, 2, 8), vreg.TQue(VECIN, 1)
    tile = inq.AllocTensor(I32)
    for number, name in enumerate(NAMES):
        if number == chosen:
            misuse_flags(name, pipe)
            misuse_mutexes(name)
            misuse_queues(name, pipe, inq, other, tile)
    if chosen < 0:  # all the ids, used properly, to show that an earlier launch left none behind
        for _ in range(8):
            vreg.SetFlag(Event.V_S, pipe.AllocEventID(Event.V_S))
        for number in range(8):
            vreg.WaitFlag(Event.V_S, 7 - number)
            pipe.ReleaseEventID(Event.V_S, number)
        for _ in range(26):
            number = vreg.AllocMutexID()
            vreg.Mutex.Lock(vreg.PIPE_MTE2, number)
            vreg.Mutex.Unlock(vreg.PIPE_MTE2, number)
    done.SetValue(0, 1)


def run(name=None):
    done = np.zeros(1, I32)
    misuse[1](done, NAMES.index(name) if name else -1)
    return done[0]


@pytest.mark.parametrize("step", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_misuse_is_reported_at_its_line_and_leaves_nothing_behind(name, step):
    match, errcode = MISUSES[name]
    with vreg.options(step=step), raises(vreg.SyncFault, match, name, errcode):
        run(name)
    assert run()


@pytest.mark.parametrize("name", NAMES)
def test_without_checks(name):
    with vreg.options(checks=False):
        if name in SILENT:
            assert run(name)
        else:
            with raises(vreg.SyncFault, MISUSES[name][0], name, MISUSES[name][1]):
                run(name)
    assert run()


@vreg.kernel
def dequeue_twice(y, x, frees, *, depth):
    inq = vreg.TQue(VECIN, depth)
    vreg.TPipe().InitBuffer(inq, 1, 32)
    tile = inq.AllocTensor(I32)
    vreg.DataCopy(tile, x, 8)
    inq.EnQue(tile)
    tile = inq.DeQue(I32)
    if frees:
        inq.FreeTensor(tile)
        inq.AllocTensor(I32)
    again = inq.DeQue(I32)  # again
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(y, again, 8)


def test_a_queue_of_depth_one_gives_its_tensor_again_until_that_is_freed():
    x, y = np.arange(8, dtype=I32), np.zeros(8, I32)
    with pytest.warns(vreg.HazardWarning, match="gives its last tensor again"):
        dequeue_twice[1](y, x, False, depth=1)
    assert np.array_equal(y, x)
    for frees, depth in (True, 1), (False, 2):
        with raises(vreg.SyncFault, "DeQue finds nothing", "again"):
            dequeue_twice[1](y, x, frees, depth=depth)


@vreg.kernel
def with_empty_buffers(y, x, used):
    pipe, before, empty, inq, after = vreg.TPipe(), vreg.TBuf(), vreg.TBuf(), vreg.TQue(VECIN, 1), vreg.TBuf()
    pipe.InitBuffer(before, 32)
    pipe.InitBuffer(empty, 0)
    pipe.InitBuffer(inq, 2, 0)
    pipe.InitBuffer(after, 32)
    inq.FreeTensor(inq.AllocTensor(I32))
    tile = empty.Get(I32) if used else after.Get(I32)
    vreg.DataCopy(tile, x, 8)  # used
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(y, tile, 8)


def test_a_buffer_of_no_bytes_is_a_fault_only_if_it_is_used():
    x, y = np.arange(8, dtype=I32), np.zeros(8, I32)
    with pytest.warns(vreg.HazardWarning, match="InitBuffer has a length of 0"):
        with_empty_buffers[1](y, x, False)
        with raises(vreg.OutOfBounds, "of its 0", "used"):
            with_empty_buffers[1](y, x, True)
    assert np.array_equal(y, x)
