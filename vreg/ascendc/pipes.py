"""TPipe, and the queues and buffers that it gives memory to."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vreg import dtypes
from vreg.ascendc.operands import event_code, expect, whole
from vreg.dtypes import U8, U32
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.pointer import Pointer, Space, require_space
from vreg.enums import HardEvent, TPosition
from vreg.faults import KernelError
from vreg.native.context import intrinsic
from vreg.native.scalars import integer
from vreg.native.structs import Ints, size_of
from vreg.native.values import Record
from vreg.runtime import buffers, queues, sync
from vreg.runtime.queues import Queue
from vreg.state.codes import MTE2, MTE3, Quantity, V
from vreg.state.core import MAX_BUFFERS

# The pipe that fills a queue's buffers and the pipe that drains them, by the queue's two positions.
ROUTES = {
    (TPosition.GM, TPosition.VECIN): (MTE2, V),
    (TPosition.VECOUT, TPosition.GM): (V, MTE3),
    (TPosition.VECIN, TPosition.VECOUT): (MTE2, MTE3),
    (TPosition.VECOUT, TPosition.VECIN): (MTE2, MTE3),
    (TPosition.VECCALC, TPosition.VECCALC): (MTE2, MTE3),
}
POSITIONS = {
    TPosition.VECIN: (TPosition.GM, TPosition.VECIN),
    TPosition.VECOUT: (TPosition.VECOUT, TPosition.GM),
    TPosition.VECCALC: (TPosition.VECCALC, TPosition.VECCALC),
}


def _storage(nbytes: int) -> Any:
    """The address of a new queue's or TBuf's state. One that an earlier trip of a loop made keeps its own."""
    m = emitter()
    if not m.loops_seen:
        return m.allocate(nbytes).address
    return m.allocate((MAX_BUFFERS + 1) * nbytes).address + m.core.buffer_count * nbytes


@intrinsic
def _new_queue(source: TPosition, target: TPosition, depth: Any) -> Queue:
    emitter().outside("a queue")
    if (expect(source, TPosition, "a position"), expect(target, TPosition, "a position")) not in ROUTES:
        raise KernelError(f"a vector core has no queue from {source.name} to {target.name}")
    queue = Queue(_storage(size_of(Queue)))
    fields = dict(zip(("producer", "consumer"), ROUTES[source, target], strict=True))
    for name, value in (fields | {"depth": whole(depth, U32), "count": 0, "size": 0}).items():
        queue.set_field(name, value)
    return queue


@dataclass(frozen=True, init=False, repr=False)
class TQueBind(Record):
    """A queue between two positions. `depth` is how many tensors may wait in it."""

    state: Queue

    def __init__(self, source: TPosition, target: TPosition, depth: int = 1) -> None:
        vars(self).update(state=_new_queue(source, target, depth))

    def __repr__(self) -> str:
        return "a queue"

    @intrinsic
    def AllocTensor(self, dtype: Any) -> Pointer:
        """Take a free buffer. It keeps its bytes, but those that a copy wrote or read are undefined."""
        m = emitter()
        return Pointer(queues.allocate(m.outside("AllocTensor"), self.state, m.site), dtypes.element(dtype))

    @intrinsic
    def EnQue(self, tensor: Pointer) -> None:
        m = emitter()
        queues.enqueue(
            m.outside("EnQue"), self.state, require_space(tensor, Space.UB, "a tensor").word, m.site
        )

    @intrinsic
    def DeQue(self, dtype: Any) -> Pointer:
        m = emitter()
        return Pointer(queues.dequeue(m.outside("DeQue"), self.state, m.site), dtypes.element(dtype))

    @intrinsic
    def FreeTensor(self, tensor: Pointer) -> None:
        m = emitter()
        queues.free(
            m.outside("FreeTensor"), self.state, require_space(tensor, Space.UB, "a tensor").word, m.site
        )

    @intrinsic
    def GetTensorCountInQue(self) -> int:
        return self.state.size

    @intrinsic
    def HasTensorInQue(self) -> bool:
        return self.state.size != 0

    @intrinsic
    def VacantInQue(self) -> bool:
        return self.state.size < self.state.depth

    @intrinsic
    def HasIdleBuffer(self) -> bool:
        m = emitter()
        return queues.has_idle_buffer(m.outside("HasIdleBuffer"), self.state, m.site)


@dataclass(frozen=True, init=False, repr=False)
class TQue(TQueBind):
    """A queue. VECIN orders copies in before vector work, and VECOUT vector work before copies out.

    VECCALC orders copies in before copies out.
    """

    def __init__(self, position: TPosition, depth: int = 1) -> None:
        if position not in POSITIONS:
            raise KernelError(f"a TQue's position is TPosition.VECIN, VECOUT or VECCALC, not {position}")
        super().__init__(*POSITIONS[position], depth)


@intrinsic
def _new_cell() -> Ints:
    emitter().outside("TBuf")
    cell = Ints(_storage(8))
    cell[0] = 0
    return cell


@dataclass(frozen=True, init=False, repr=False)
class TBuf(Record):
    """Scratch memory, with no synchronisation."""

    base: Ints

    def __init__(self, position: TPosition = TPosition.VECCALC) -> None:
        expect(position, TPosition, "a position")
        vars(self).update(base=_new_cell())

    def __repr__(self) -> str:
        return "a TBuf"

    @intrinsic
    def Get(self, dtype: Any, count: int = 0) -> Pointer:
        """The buffer as a tensor, which must have room for `count` elements."""
        return self.GetWithOffset(dtype, count, 0)

    @intrinsic
    def GetWithOffset(self, dtype: Any, count: int, byte_offset: int) -> Pointer:
        m, element = emitter(), dtypes.element(dtype)
        offset, nbytes = (
            narrowed(byte_offset, U32, Quantity.OFFSET),
            narrowed(count, U32, Quantity.COUNT) * element.itemsize,
        )
        return Pointer(buffers.part_of(m.outside("Get"), self.base[0], offset, nbytes, m.site), element)


@intrinsic
def _reset(destroy: bool) -> None:
    sync.reset_pipe(emitter().outside("TPipe"), destroy)


@intrinsic
def _replace_pipe() -> None:
    sync.new_pipe(emitter().outside("TPipe"))


@dataclass(frozen=True, init=False, repr=False)
class TPipe(Record):
    """The owner of a core's UB and event ids. A core has one: making another destroys the one before.

    Making one calls InitSocState.
    """

    def __init__(self) -> None:
        _replace_pipe()

    def __repr__(self) -> str:
        return "a TPipe"

    @intrinsic
    def InitBuffer(self, target: TQueBind | TBuf, *sizes: int) -> None:
        """InitBuffer(queue, buffer_count, nbytes) or InitBuffer(tbuf, nbytes)."""
        m = emitter()
        core = m.outside("InitBuffer")
        if isinstance(target, TQueBind) and len(sizes) == 2:
            count, nbytes = narrowed(sizes[0], U8, Quantity.COUNT), narrowed(sizes[1], U32, Quantity.LENGTH)
            queues.initialise(core, target.state, count, nbytes, m.site)
        elif isinstance(target, TBuf) and len(sizes) == 1:
            target.base[0] = buffers.allocate_one(core, narrowed(sizes[0], U32, Quantity.LENGTH), m.site)
        else:
            raise KernelError("InitBuffer takes (queue, buffer_count, nbytes) or (tbuf, nbytes)")

    def Reset(self) -> None:
        """Release every buffer and event id, and call InitSocState.

        It orders only V before MTE3, and each copy pipe in itself.
        """
        _reset(False)

    def Destroy(self) -> None:
        """Wait for every pipe, and release every buffer and event id."""
        _reset(True)

    @intrinsic
    def AllocEventID(self, event: HardEvent) -> int:
        """Take the lowest free id of an event."""
        m = emitter()
        return sync.free_event(m.outside("AllocEventID"), event_code(event), True, m.site)

    @intrinsic
    def FetchEventID(self, event: HardEvent) -> int:
        """The lowest free id of an event, without taking it."""
        m = emitter()
        return sync.free_event(m.outside("FetchEventID"), event_code(event), False, m.site)

    @intrinsic
    def ReleaseEventID(self, event: HardEvent, event_id: int) -> None:
        m = emitter()
        sync.release_event(m.outside("ReleaseEventID"), event_code(event), integer(event_id), m.site)  # type: ignore[arg-type]


@intrinsic
def GetTPipePtr() -> TPipe:
    """The core's TPipe."""
    return object.__new__(TPipe)
