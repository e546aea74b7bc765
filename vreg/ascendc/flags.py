"""Synchronisation by hand: flags, barriers, mutexes and SyncAll."""

from typing import Any

from vreg.ascendc.operands import event_code, expect, pipe_code, whole
from vreg.ascendc.table import PUBLIC, call
from vreg.dtypes import I64
from vreg.emit.emitter import emitter
from vreg.enums import HardEvent, Pipe
from vreg.faults import KernelError
from vreg.native.scalars import truth
from vreg.runtime import blocks, sync


@call(cpp="<event>(event_id)")
def SetFlag(event: HardEvent, event_id: int) -> None:
    """Raise a flag once the event's source pipe has finished its work so far."""
    m = emitter()
    sync.set_flag(m.outside("SetFlag"), event_code(event), whole(event_id, I64), m.site)


@call(cpp="<event>(event_id)")
def WaitFlag(event: HardEvent, event_id: int) -> None:
    """Stall the event's target pipe until the flag is up, and lower it."""
    m = emitter()
    sync.wait_flag(m.outside("WaitFlag"), event_code(event), whole(event_id, I64), m.site)


@call(cpp="<pipe>()")
def PipeBarrier(pipe: Pipe) -> None:
    """Order a pipe's earlier work before its later work; with PIPE_ALL, all work before all later work."""
    if expect(pipe, Pipe, "PipeBarrier's pipe") is Pipe.PIPE_S:
        raise KernelError(
            "the scalar pipe has no barrier; PipeBarrier takes PIPE_V, PIPE_MTE2, PIPE_MTE3 or PIPE_ALL"
        )
    sync.pipe_barrier(emitter().outside("PipeBarrier"), pipe_code(pipe))


def _one_pipe(pipe: Any) -> int:
    if expect(pipe, Pipe, "a mutex's pipe") is Pipe.PIPE_ALL:
        raise KernelError("a mutex is locked on one pipe, not on PIPE_ALL")
    return pipe_code(pipe)


@call(f"{PUBLIC}::Mutex", cpp="<pipe>(mutex_id)")
def Lock(pipe: Pipe, mutex_id: int) -> None:
    """Wait for every earlier unlock of the same id on another pipe."""
    m = emitter()
    sync.lock(m.outside("Mutex.Lock"), _one_pipe(pipe), whole(mutex_id, I64), m.site)


@call(f"{PUBLIC}::Mutex", cpp="<pipe>(mutex_id)")
def Unlock(pipe: Pipe, mutex_id: int) -> None:
    m = emitter()
    sync.unlock(m.outside("Mutex.Unlock"), _one_pipe(pipe), whole(mutex_id, I64), m.site)


class Mutex:
    Lock, Unlock = Lock, Unlock


@call()
def AllocMutexID() -> int:
    m = emitter()
    return sync.allocate_mutex(m.outside("AllocMutexID"), m.site)


@call()
def ReleaseMutexID(mutex_id: int) -> None:
    m = emitter()
    sync.release_mutex(m.outside("ReleaseMutexID"), whole(mutex_id, I64), m.site)


@call(waits_for_cores=True)
def SyncAll(*, isAIVOnly: bool = True) -> None:
    """Drain this core's pipes, and wait until every core has done the same."""
    m = emitter()
    m.calls_sync_all = True
    blocks.sync_all(m.outside("SyncAll"), truth(isAIVOnly), m.site)
