"""TPipe, and the queues and buffers that it gives memory to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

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
from vreg.state.core import MAX_BUFFERS

POSITIONS = {
    TPosition.VECIN: (TPosition.GM, TPosition.VECIN),
    TPosition.VECOUT: (TPosition.VECOUT, TPosition.GM),
    TPosition.VECCALC: (TPosition.VECCALC, TPosition.VECCALC),
}


@intrinsic
def _new_handle(what: str) -> Ints:
    """Where a new queue or TBuf keeps its word. One that an earlier trip of a loop made keeps its own."""
    m = emitter()
    core = m.outside(what)
    handle = Ints(m.allocate(8 * (MAX_BUFFERS + 1 if m.loops_seen else 1)).address)
    handle = handle + core.buffer_count if m.loops_seen else handle
    handle[0] = 0
    return handle


@dataclass(frozen=True, init=False, repr=False)
class TQueBind(Record):
    """A queue between two positions. `depth` is how many tensors may wait in it."""

    handle: Ints
    source: TPosition
    target: TPosition
    depth: int

    def __init__(self, source: TPosition, target: TPosition, depth: int = 1) -> None:
        queues.route(expect(source, TPosition, "a position"), expect(target, TPosition, "a position"))
        vars(self).update(handle=_new_handle("a queue"), source=source, target=target, depth=depth)

    def __repr__(self) -> str:
        return "a queue"

    @intrinsic
    def AllocTensor(self, dtype: Any) -> Pointer:
        """Take a free buffer. It keeps its bytes, but those that a copy wrote or read are undefined."""
        return queues.AllocTensor(dtype, self.handle[0])

    @intrinsic
    def EnQue(self, tensor: Pointer) -> None:
        queues.EnQue(self.handle[0], require_space(tensor, Space.UB, "a tensor"))

    @intrinsic
    def DeQue(self, dtype: Any) -> Pointer:
        return queues.DeQue(dtype, self.handle[0])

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
        vars(self).update(handle=_new_handle("TBuf"))

    def __repr__(self) -> str:
        return "a TBuf"

    @intrinsic
    def Get(self, dtype: Any, count: int = 0) -> Pointer:
        """The buffer as a tensor, which must have room for `count` elements."""
        return self.GetWithOffset(dtype, count, 0)

    @intrinsic
    def GetWithOffset(self, dtype: Any, count: int, byte_offset: int) -> Pointer:
        return queues.GetWithOffset(dtype, self.handle[0], count, byte_offset)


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
        if isinstance(target, TQueBind) and len(sizes) == 2:
            target.handle[0] = queues.InitQueue(
                target.handle[0], target.source, target.target, target.depth, *sizes
            )
        elif isinstance(target, TBuf) and len(sizes) == 1:
            target.handle[0] = queues.InitBuffer(*sizes)
        else:
            raise KernelError("InitBuffer takes (queue, buffer_count, nbytes) or (tbuf, nbytes)")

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
