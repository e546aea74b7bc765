"""What the methods of TPipe, queues and TBufs do.

A queue or a TBuf is known by the word that InitBuffer gave.
"""

from typing import Any

import numpy as np

from vreg.ascendc.operands import event_code, is_vector_event, lacks
from vreg.ascendc.table import HIDDEN, call
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int64, Local, Type, UInt8, UInt32
from vreg.emit.pointer import Pointer
from vreg.enums import HardEvent, TPosition
from vreg.faults import KernelError, NotModelled
from vreg.native import vec
from vreg.native.scalars import truth
from vreg.native.structs import Bytes
from vreg.runtime import buffers, pools, queues, sync
from vreg.state.addresses import MARGIN
from vreg.state.codes import MTE2, MTE3, V

IN_UB = (TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC)


def require_ub(position: TPosition) -> None:
    if position not in IN_UB:
        lacks(f"memory at {position}, which is not in the UB")


def route(source: TPosition, target: TPosition) -> tuple[int, int]:
    """`pipes_between`, for a call that runs."""
    for position in (source, target):
        if position is not TPosition.GM:
            require_ub(position)
    return pipes_between(source, target)


def pipes_between(source: TPosition, target: TPosition) -> tuple[int, int]:
    """The pipe that fills a queue's buffers, and the pipe that drains them."""
    if source is target is TPosition.GM:
        raise KernelError("a vector core has no queue from GM to GM")
    return (MTE2, V) if source is TPosition.GM else (V, MTE3) if target is TPosition.GM else (MTE2, MTE3)


def _pipe_at(position: TPosition, other: TPosition) -> int:
    """The pipe at one end of a step that EnQue or DeQue names."""
    route(position, other)
    if position is TPosition.GM:
        return MTE2 if other is TPosition.VECIN else MTE3
    if position is TPosition.VECCALC or other is TPosition.GM:
        return V
    return MTE2 if position is TPosition.VECIN else MTE3


def _word(handle: Any) -> Any:
    """A handle is a UB pointer as C++ holds it."""
    return handle + MARGIN


@call(HIDDEN)
def NewPipe() -> None:
    sync.new_pipe(emitter().outside("TPipe"))


@call(HIDDEN)
def EndPipe() -> None:
    sync.end_pipe(emitter().outside("TPipe"))


@call(HIDDEN)
def ResetPipe(destroy: bool) -> None:
    sync.reset_pipe(emitter().outside("TPipe"), destroy)


@call(HIDDEN)
def InitQueue(
    old: Int64, source: TPosition, target: TPosition, depth: UInt32, count: UInt8, length: UInt32
) -> int:
    return InitQueueOnPipes(old, *route(source, target), depth, count, length)


@call(HIDDEN, cpp=())
def InitQueueOnPipes(
    old: Int64, producer: int, consumer: int, depth: UInt32, count: UInt8, length: UInt32
) -> int:
    m = emitter()
    core = m.outside("InitBuffer")
    return queues.initialise(core, _word(old), producer, consumer, depth, count, length, m.site) - MARGIN


@call(HIDDEN)
def AdoptQueue(source: TPosition, target: TPosition, buffer: Int64) -> int:
    m = emitter()
    return queues.adopt(m.outside("a queue"), _word(buffer), *route(source, target), m.site) - MARGIN


@call(HIDDEN)
def InitBuffer(position: TPosition, length: UInt32) -> int:
    m = emitter()
    require_ub(position)
    return buffers.allocate_one(m.outside("InitBuffer"), length, m.site) - MARGIN


@call(HIDDEN)
def GetWithOffset(dtype: Type, buffer: Int64, count: UInt32, offset: UInt32) -> Local:
    m = emitter()
    return Pointer(buffers.part_of(m.core, _word(buffer), offset, count * dtype.itemsize, m.site), dtype)


@call(HIDDEN)
def AllocTensor(dtype: Type, queue: Int64) -> Local:
    m = emitter()
    return Pointer(queues.allocate(m.outside("AllocTensor"), _word(queue), m.site), dtype)


@call(HIDDEN)
def EnQue(queue: Int64, tensor: Local) -> None:
    m = emitter()
    queues.enqueue(m.outside("EnQue"), _word(queue), tensor.word, queues.USUAL, m.site)


@call(HIDDEN)
def DeQue(dtype: Type, queue: Int64) -> Local:
    m = emitter()
    return Pointer(queues.dequeue(m.outside("DeQue"), _word(queue), queues.USUAL, m.site), dtype)


@call(HIDDEN)
def EnQueBetween(queue: Int64, tensor: Local, source: TPosition, target: TPosition) -> None:
    m = emitter()
    queues.enqueue(m.outside("EnQue"), _word(queue), tensor.word, _pipe_at(source, target), m.site)


@call(HIDDEN)
def DeQueBetween(dtype: Type, queue: Int64, source: TPosition, target: TPosition) -> Local:
    m = emitter()
    return Pointer(queues.dequeue(m.outside("DeQue"), _word(queue), _pipe_at(target, source), m.site), dtype)


@call(HIDDEN)
def DeQueInPlace(queue: Int64, tensor: Local) -> None:
    m = emitter()
    queues.dequeue_in_place(m.outside("DeQue"), _word(queue), tensor.word, m.site)


@call(HIDDEN)
def InitPool(
    old: Int64, parent: Int64, shared: Int64, position: TPosition, ids: UInt32, length: UInt32
) -> int:
    """`parent` and `shared` are pools, or `pools.NONE`."""
    m = emitter()
    require_ub(position)
    return pools.initialise(m.outside("InitBufPool"), old, parent, shared, ids, length, m.site)


@call(HIDDEN)
def InitQueueInPool(
    pool: Int64, source: TPosition, target: TPosition, depth: UInt32, count: UInt8, length: UInt32
) -> int:
    return InitQueueOnPipesInPool(pool, *route(source, target), depth, count, length)


@call(HIDDEN, cpp=())
def InitQueueOnPipesInPool(
    pool: Int64, producer: int, consumer: int, depth: UInt32, count: UInt8, length: UInt32
) -> int:
    m = emitter()
    core = m.outside("InitBuffer")
    return queues.initialise_in_pool(core, pool, producer, consumer, depth, count, length, m.site) - MARGIN


@call(HIDDEN)
def InitBufferInPool(pool: Int64, length: UInt32) -> int:
    m = emitter()
    return pools.allocate_one(m.outside("InitBuffer"), pool, length, m.site) - MARGIN


@call(HIDDEN)
def GetPoolStart(pool: Int64) -> int:
    m = emitter()
    return pools.start_of(m.outside("InitBufPool"), pool, m.site) - MARGIN


@call(HIDDEN)
def SeekInPool(pool: Int64, address: UInt32) -> None:
    m = emitter()
    is_placed = truth(pools.seek(m.outside("InitBufHandle"), pool, address + MARGIN, m.site))
    m.require(
        is_placed, NotModelled, "vreg does not model a buffer before its pool or not aligned to 32 bytes"
    )


@call(HIDDEN)
def RefuseScatteredQueue() -> None:
    lacks("a queue whose buffers are not end to end and of one length")


@call(HIDDEN)
def ResetPool(pool: Int64) -> None:
    pools.reset(emitter().outside("TBufPool.Reset"), pool)


@call(HIDDEN)
def FreeTensor(queue: Int64, tensor: Local) -> None:
    m = emitter()
    queues.free(m.outside("FreeTensor"), _word(queue), tensor.word, m.site)


@call(HIDDEN)
def GetTensorCountInQue(queue: Int64) -> int:
    return queues.waiting(emitter().core, _word(queue))


@call(HIDDEN)
def HasIdleBuffer(queue: Int64) -> bool:
    m = emitter()
    return queues.has_idle_buffer(m.outside("HasIdleBuffer"), _word(queue), m.site)


@call(HIDDEN)
def AllocEventID(event: HardEvent) -> int:
    m = emitter()
    return sync.free_event(m.outside("AllocEventID"), event_code(event), True, m.site)


@call(HIDDEN)
def FetchEventID(event: HardEvent) -> int:
    m = emitter()
    return sync.free_event(m.outside("FetchEventID"), event_code(event), False, m.site)


@call(HIDDEN)
def FetchEventIDByNumber(number: UInt8) -> int:
    """For an event that is known only at run time. Those of the cube hold no ids, so they give 0."""
    m = emitter()
    codes = np.zeros(256, np.uint8)
    for event in filter(is_vector_event, HardEvent):
        codes[event.value] = event_code(event)
    code: Any = Bytes.at(vec.table(codes))[number]
    return sync.free_event(m.outside("FetchEventID"), code, False, m.site)


@call(HIDDEN)
def ReleaseEventID(event: HardEvent, event_id: Int64) -> None:
    m = emitter()
    sync.release_event(m.outside("ReleaseEventID"), event_code(event), event_id, m.site)
