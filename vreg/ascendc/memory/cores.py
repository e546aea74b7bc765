"""Synchronisation between cores."""

from typing import Any, NamedTuple

from vreg.ascendc.operands import lacks, pipe_code
from vreg.ascendc.table import HIDDEN, call, option
from vreg.emit.emitter import emitter
from vreg.emit.operands import Global, Int32, Local, UInt16
from vreg.enums import Pipe
from vreg.faults import KernelError
from vreg.native.scalars import truth
from vreg.runtime import cores
from vreg.state.codes import S, Stop
from vreg.state.core import Core

FLAG_IDS = 16
WORKSPACES = "const GlobalTensor<int32_t>& slots, const LocalTensor<int32_t>& scratch"


@option()
class SyncAllConfig(NamedTuple):
    """The pipe whose work the other cores wait for, and the pipe that waits."""

    triggerPipe: Pipe = Pipe.PIPE_ALL
    waitPipe: Pipe = Pipe.PIPE_ALL


ALL_PIPES = SyncAllConfig()


def _core(name: str) -> Core:
    emitter().calls_sync_all = True
    return emitter().outside(name)


def _require_vector_cores(name: str, only_those: Any) -> None:
    if not only_those:
        lacks(f"{name} with cube cores")


@call(waits_for_cores=True)
def SyncAll(*, isAIVOnly: bool = True, config: SyncAllConfig = ALL_PIPES) -> None:
    """Drain this core's pipes, and wait until every core has done the same."""
    if not set(config) <= {Pipe.PIPE_ALL, Pipe.PIPE_MTE2, Pipe.PIPE_MTE3}:
        raise KernelError("the pipes of a SyncAllConfig are PIPE_MTE2, PIPE_MTE3 or PIPE_ALL")
    after, before = map(pipe_code, config)
    cores.sync_all(_core("SyncAll"), truth(isAIVOnly), after, before, emitter().site)


@SyncAll.overload(waits_for_cores=True, cpp=f"<isAIVOnly>({WORKSPACES}, usedCores)")
def _sync_through_gm(slots: Global, scratch: Local, usedCores: Int32 = 0, *, isAIVOnly: bool = True) -> None:
    """The same for the first `usedCores` cores, or all. Both tensors have 32 bytes a core; GM's are 0."""
    _require_vector_cores("SyncAll", isAIVOnly)
    cores.meet_through_gm(_core("SyncAll"), slots.word, scratch.word, usedCores, emitter().site)


@call(waits_for_cores=True, cpp="<uint8_t modeId, pipe>(flagId)")
def CrossCoreSetFlag(modeId: int, pipe: Pipe, flagId: UInt16) -> None:
    """Signal once a pipe has done its work so far. When all have signalled, each one's counter rises.

    Mode 0 joins all cores, and mode 1 the cores 2n and 2n + 1.
    """
    if not isinstance(modeId, int) or modeId not in (0, 1, 2, 4) or pipe in (Pipe.PIPE_S, Pipe.PIPE_ALL):
        raise KernelError("CrossCoreSetFlag takes a mode of 0, 1, 2 or 4, and any pipe but S and ALL")
    _require_vector_cores(f"CrossCoreSetFlag in mode {modeId}, which is", modeId < 2)
    kind = Stop.SET_FOR_PAIR if modeId else Stop.SET_FOR_ALL
    cores.stop(_core("CrossCoreSetFlag"), kind, flagId & FLAG_IDS - 1, pipe_code(pipe), S, emitter().site)


@call(waits_for_cores=True, cpp="<uint8_t modeId = 0, pipe>(flagId)")
def CrossCoreWaitFlag(flagId: UInt16, *, modeId: int = 0, pipe: Pipe = Pipe.PIPE_S) -> None:
    """Stall a pipe until this core's counter is above 0, and lower it."""
    _require_vector_cores(f"CrossCoreWaitFlag in mode {modeId}, which is", modeId in (0, 1))
    cores.stop(
        _core("CrossCoreWaitFlag"), Stop.WAIT, flagId & FLAG_IDS - 1, S, pipe_code(pipe), emitter().site
    )


@call(waits_for_cores=True, cpp=f"<isAIVOnly>({WORKSPACES}, blockIdx, eventID)")
def IBSet(slots: Global, scratch: Local, blockIdx: Int32, eventID: Int32, *, isAIVOnly: bool = True) -> None:
    """Drain the pipes, wait until the 32-byte slot `eventID * cores + blockIdx` is empty, and fill it."""
    _require_vector_cores("IBSet", isAIVOnly)
    cores.use_slot(_core("IBSet"), Stop.PUT, slots.word, scratch.word, blockIdx, eventID, emitter().site)


@call(waits_for_cores=True, cpp=f"<isAIVOnly>({WORKSPACES}, blockIdx, eventID)")
def IBWait(slots: Global, scratch: Local, blockIdx: Int32, eventID: Int32, *, isAIVOnly: bool = True) -> None:
    """Drain the pipes, wait until that slot is full, and empty it."""
    _require_vector_cores("IBWait", isAIVOnly)
    cores.use_slot(_core("IBWait"), Stop.TAKE, slots.word, scratch.word, blockIdx, eventID, emitter().site)


@call(HIDDEN, waits_for_cores=True)
def PassToken(workspace: Global, index: Int32, pipe: Pipe) -> None:
    """Once a pipe has done its work so far, and the last such token is taken, leave one for another core."""
    _use_token(Stop.PUT, workspace, index, pipe)


@call(HIDDEN, waits_for_cores=True)
def TakeToken(workspace: Global, index: Int32, pipe: Pipe) -> None:
    _use_token(Stop.TAKE, workspace, index, pipe)


def _use_token(kind: Stop, workspace: Global, index: Int32, pipe: Pipe) -> None:
    """A token's key is odd, so it is no slot of IBSet."""
    key = workspace.word + 2 * index | 1
    cores.stop(_core("a wait for other cores"), kind, key, pipe_code(pipe), S, emitter().site)
