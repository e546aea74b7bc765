"""Synchronisation by hand: flags, barriers and mutexes."""

from dataclasses import dataclass
from typing import Any

from vreg.ascendc.operands import event_code, expect, lacks, pipe_code, whole
from vreg.ascendc.table import HIDDEN, PUBLIC, call
from vreg.dtypes import I64
from vreg.emit.emitter import emitter
from vreg.enums import HardEvent, Pipe
from vreg.faults import KernelError
from vreg.native.scalars import truth
from vreg.native.values import Record
from vreg.runtime import sync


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


def _raw_pipe(pipe: Pipe) -> int:
    """The pipe of a builtin may vary, so a wrong one is an error only if the call runs."""
    if pipe is Pipe.PIPE_ALL:
        lacks("a mutex on PIPE_ALL")
    return pipe_code(pipe) & 3


@call(HIDDEN)
def GetBuffer(pipe: Pipe, mutex_id: int, at_once: bool) -> None:
    """`get_buf`. With `at_once`, the pipe does not wait for the other pipes' unlocks."""
    m = emitter()
    sync.lock(m.outside("get_buf"), _raw_pipe(pipe), whole(mutex_id, I64), m.site, truth(at_once))


@call(HIDDEN)
def ReleaseBuffer(pipe: Pipe, mutex_id: int) -> None:
    m = emitter()
    sync.unlock(m.outside("rls_buf"), _raw_pipe(pipe), whole(mutex_id, I64), m.site)


def _event_between(source: Pipe, target: Pipe) -> HardEvent:
    name = f"{source.name[5:]}_{target.name[5:]}"
    if source is target or name not in HardEvent.__members__:
        raise KernelError(f"there is no flag from {source.name} to {target.name}")
    return HardEvent[name]


@call(HIDDEN)
def SetFlagBetween(source: Pipe, target: Pipe, event_id: int) -> None:
    SetFlag(_event_between(source, target), event_id)


@call(HIDDEN)
def WaitFlagBetween(source: Pipe, target: Pipe, event_id: int) -> None:
    WaitFlag(_event_between(source, target), event_id)


@dataclass(frozen=True)
class TQueSync(Record):
    """The flags from one pipe to another."""

    source: Pipe
    target: Pipe

    def SetFlag(self, event_id: int) -> None:
        SetFlagBetween(self.source, self.target, event_id)

    def WaitFlag(self, event_id: int) -> None:
        WaitFlagBetween(self.source, self.target, event_id)


@call(cpp="<int count = 1>()")
def Nop(*, count: int = 1) -> None:
    """Idle between two barriers on all pipes."""
    if count > 0:
        PipeBarrier(Pipe.PIPE_ALL)
