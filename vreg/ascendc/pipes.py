"""TPipe, and the queues and buffers that it gives memory to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeGuard

from vreg.ascendc import queues
from vreg.ascendc.operands import expect, whole
from vreg.dtypes import U32
from vreg.emit.emitter import emitter
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.enums import HardEvent, TPosition
from vreg.faults import KernelError
from vreg.native.context import intrinsic
from vreg.native.structs import Ints
from vreg.native.values import Record
from vreg.runtime import pools
from vreg.state.core import MAX_BUFFERS

POSITIONS = {
    TPosition.VECIN: (TPosition.GM, TPosition.VECIN),
    TPosition.VECOUT: (TPosition.VECOUT, TPosition.GM),
    TPosition.VECCALC: (TPosition.VECCALC, TPosition.VECCALC),
}


@intrinsic
def new_handle(what: str, *positions: TPosition) -> Ints:
    """Where a new queue or TBuf keeps its word. One that an earlier trip of a loop made keeps its own."""
    m = emitter()
    core = m.outside(what)
    for position in positions:
        queues.require_ub(position)
    handle = Ints(m.allocate(8 * (MAX_BUFFERS + 1 if m.loops_seen else 1)).address)
    handle = handle + core.buffer_count if m.loops_seen else handle
    handle[0] = 0
    return handle


@dataclass(frozen=True, init=False, repr=False)
class TQueBind(Record):
    """A queue between two positions. `depth` is how many tensors may wait in it."""

    handle: Ints
    producer: int  # numbers, unlike positions, let a kernel choose between queues at run time
    consumer: int
    depth: int

    def __init__(self, source: TPosition, target: TPosition, depth: int = 1) -> None:
        ends = [expect(each, TPosition, "a position") for each in (source, target)]
        producer, consumer = queues.pipes_between(*ends)
        handle = new_handle("a queue", *(each for each in ends if each is not TPosition.GM))
        vars(self).update(handle=handle, producer=producer, consumer=consumer, depth=depth)

    def __repr__(self) -> str:
        return "a queue"

    @intrinsic
    def AllocTensor(self, dtype: Any) -> Pointer:
        """Take a free buffer. It keeps its bytes, but those that a copy wrote or read are undefined."""
        return queues.AllocTensor(dtype, self.handle[0])

    @intrinsic
    def EnQue(self, tensor: Pointer, *step: TPosition) -> None:
        """A `step` of two positions names the pipe that has filled the tensor, in place of the queue's."""
        put = queues.EnQueBetween if step else queues.EnQue
        put(self.handle[0], require_space(tensor, Space.UB, "a tensor"), *step)

    @intrinsic
    def DeQue(self, dtype: Any, *step: TPosition) -> Pointer:
        """The oldest tensor. A queue of depth 0 takes a tensor in place of `dtype`, and gives that one."""
        if isinstance(dtype, Pointer):
            if isinstance(self.depth, int) and self.depth:
                raise KernelError("DeQue takes an element type. Only a queue of depth 0 takes a tensor.")
            queues.DeQueInPlace(self.handle[0], dtype)
            return dtype
        return (queues.DeQueBetween if step else queues.DeQue)(dtype, self.handle[0], *step)

    def FreeAllEvent(self) -> None:
        """It does nothing, as the queues of a vector core hold no events."""

    @intrinsic
    def FreeTensor(self, tensor: Pointer) -> None:
        queues.FreeTensor(self.handle[0], require_space(tensor, Space.UB, "a tensor"))

    @intrinsic
    def GetTensorCountInQue(self) -> int:
        return queues.GetTensorCountInQue(self.handle[0])

    @intrinsic
    def HasTensorInQue(self) -> bool:
        return self.GetTensorCountInQue() != 0

    @intrinsic
    def VacantInQue(self) -> bool:
        return self.GetTensorCountInQue() < whole(self.depth, U32)

    @intrinsic
    def HasIdleBuffer(self) -> bool:
        return queues.HasIdleBuffer(self.handle[0])


@dataclass(frozen=True, init=False, repr=False)
class TQue(TQueBind):
    """A queue. VECIN orders copies in before vector work, and VECOUT vector work before copies out.

    VECCALC orders copies in before copies out.
    """

    def __init__(self, position: TPosition, depth: int = 1) -> None:
        if position not in POSITIONS:
            raise KernelError(f"a TQue's position is TPosition.VECIN, VECOUT or VECCALC, not {position}")
        super().__init__(*POSITIONS[position], depth)


@dataclass(frozen=True, init=False, repr=False)
class TBuf(Record):
    """Scratch memory, with no synchronisation."""

    handle: Ints

    def __init__(self, position: TPosition = TPosition.VECCALC) -> None:
        expect(position, TPosition, "a position")
        vars(self).update(handle=new_handle("TBuf", position))

    def __repr__(self) -> str:
        return "a TBuf"

    @intrinsic
    def Get(self, dtype: Any, count: int = 0) -> Pointer:
        """The buffer as a tensor, which must have room for `count` elements."""
        return self.GetWithOffset(dtype, count, 0)

    @intrinsic
    def GetWithOffset(self, dtype: Any, count: int, byte_offset: int) -> Pointer:
        return queues.GetWithOffset(dtype, self.handle[0], count, byte_offset)

    AllocTensor = DeQue = Get

    def EnQue(self, tensor: Pointer) -> None:
        """It does nothing, and nor does FreeTensor. AllocTensor and DeQue are Get."""

    FreeTensor = EnQue


@dataclass(frozen=True, init=False, repr=False)
class TBufPool(Record):
    """A part of the UB that gives out buffers, and that can start again. It has `bufIDSize` mutex ids."""

    handle: Ints
    bufIDSize: int

    def __init__(self, position: TPosition = TPosition.VECCALC, bufIDSize: int = 4) -> None:
        expect(position, TPosition, "a position")
        vars(self).update(handle=new_handle("TBufPool", position), bufIDSize=bufIDSize)

    def __repr__(self) -> str:
        return "a TBufPool"

    @intrinsic
    def InitBuffer(self, target: TQueBind | TBuf, *sizes: int) -> None:
        """As TPipe.InitBuffer."""
        if _is_queue(target, sizes):
            ends = target.producer, target.consumer
            target.handle[0] = queues.InitQueueOnPipesInPool(self.handle[0], *ends, target.depth, *sizes)
        else:
            target.handle[0] = queues.InitBufferInPool(self.handle[0], *sizes)

    @intrinsic
    def InitBufPool(self, pool: TBufPool, nbytes: int, shared: TBufPool | None = None) -> None:
        """As TPipe.InitBufPool."""
        _init_pool(pool, self.handle[0], nbytes, shared)

    @intrinsic
    def Reset(self) -> None:
        """Let InitBuffer start again. It orders each pipe in itself, but no pipe before another."""
        queues.ResetPool(self.handle[0])


def _is_queue(target: TQueBind | TBuf, sizes: tuple[int, ...]) -> TypeGuard[TQueBind]:
    if len(sizes) != (2 if isinstance(target, TQueBind) else 1) or not isinstance(target, TQueBind | TBuf):
        raise KernelError("InitBuffer takes (queue, buffer_count, nbytes) or (tbuf, nbytes)")
    return isinstance(target, TQueBind)


def _init_pool(pool: TBufPool, parent: int, nbytes: int, shared: TBufPool | None) -> None:
    other = pools.NONE if shared is None else expect(shared, TBufPool, "the shared pool").handle[0]
    handle = expect(pool, TBufPool, "the pool").handle
    handle[0] = queues.InitPool(handle[0], parent, other, TPosition.VECCALC, pool.bufIDSize, nbytes)


@dataclass(frozen=True, init=False, repr=False)
class TPipe(Record):
    """The owner of a core's UB and event ids. A core has one: making another destroys the one before.

    Making one calls InitSocState.
    """

    def __init__(self) -> None:
        queues.NewPipe()

    def __repr__(self) -> str:
        return "a TPipe"

    @intrinsic
    def InitBuffer(self, target: TQueBind | TBuf, *sizes: int) -> None:
        """InitBuffer(queue, buffer_count, nbytes) or InitBuffer(tbuf, nbytes)."""
        if _is_queue(target, sizes):
            target.handle[0] = queues.InitQueueOnPipes(
                target.handle[0], target.producer, target.consumer, target.depth, *sizes
            )
        else:
            target.handle[0] = queues.InitBuffer(TPosition.VECCALC, *sizes)

    @intrinsic
    def InitBufPool(self, pool: TBufPool, nbytes: int, shared: TBufPool | None = None) -> None:
        """Give a pool memory of its own, or that of the pool `shared`."""
        _init_pool(pool, pools.NONE, nbytes, shared)

    def Init(self) -> None:
        """Start again, as a new TPipe does."""
        queues.NewPipe()

    def Reset(self) -> None:
        """Release every buffer and event id, and call InitSocState.

        It orders only V before MTE3, and each copy pipe in itself.
        """
        queues.ResetPipe(False)

    def Destroy(self) -> None:
        """Wait for every pipe, and release every buffer and event id."""
        queues.ResetPipe(True)

    def AllocEventID(self, event: HardEvent) -> int:
        """Take the lowest free id of an event."""
        return queues.AllocEventID(event)

    def FetchEventID(self, event: HardEvent) -> int:
        """The lowest free id of an event, without taking it."""
        return queues.FetchEventID(event)

    def ReleaseEventID(self, event: HardEvent, event_id: int) -> None:
        queues.ReleaseEventID(event, event_id)


@intrinsic
def GetTPipePtr() -> TPipe:
    """The core's TPipe."""
    return object.__new__(TPipe)
