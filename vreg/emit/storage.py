"""Where a register's value is while its function is compiled: with the compiler, or in memory."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable
from typing import Any

from vreg.dtypes import I64, U8
from vreg.emit.emitter import emitter
from vreg.emit.register_value import RegisterValue
from vreg.emit.shadow import CLEAN, DETAIL_BYTES, Shadow, emit, keep_detail, kept_detail
from vreg.emit.traced import rename
from vreg.emit.twins.notes import Consumption, Stored
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.structs import Bytes
from vreg.native.values import Group, Kind, MutableRef
from vreg.native.vec import IRValue


def field_offsets(holds: Any) -> list[int]:
    """Where each field of `holds.LAYOUT` starts in a slot's memory, and then the size."""
    offsets = [0]
    for dtype, n in holds.LAYOUT:
        offsets.append(offsets[-1] + -(-dtype.itemsize * (n or 1) // 32) * 32)
    return offsets


class RegisterStorage(MutableRef):
    """The storage of one register. In straight-line code its value goes from writer to reader directly.

    `holds` is the class of its values, such as RegisterValue or Mask. Such a class has a `LAYOUT` that ends
    with a shadow's three fields, and `unwritten`, `fields` and `from_fields`.
    """

    def __init__(self, holds: Any, bit: Any, memory: Bytes) -> None:
        """`bit` is the set of this one register, or a function that gives it."""
        self.holds, self._bit, self.memory = holds, bit, memory
        self.value: Any = None
        self.dirty = False
        self.identity: Hashable = self

    @property
    def bit(self) -> Any:
        return self._bit() if callable(self._bit) else self._bit

    @classmethod
    def new(cls, holds: Any, value: Any = None) -> RegisterStorage:
        m = emitter()
        size = field_offsets(holds)[-1] + DETAIL_BYTES * (holds is RegisterValue)
        slot = cls(holds, m.new_register(), m.allocate(size))
        slot.write(value or holds.unwritten(vec.match(m.core.poison)[0].astype(U8)))
        slot.rewritten = False
        return slot

    def _hold(self, value: Any) -> None:
        if self.value is None:
            emitter().inside("a register").forwarded.append(self)
        if not emitter().checks:
            value.shadow = CLEAN
        self.value = value

    def _touch(self, how: str) -> None:
        touched = emitter().touched
        if touched is not None and "write" not in touched.setdefault(self, set()):
            touched[self].add(how)

    def read(self) -> Any:
        """Call it outside any branch that the instruction makes."""
        self._touch("read")
        if self.value is None:
            *fields, flawed, bits, sources = self._places()
            flag = vec.load(flawed, U8)
            shadow = Shadow.kept(flag != 0, bits, vec.load(sources, I64), Stored(flag))
            data = (vec.load(place, *kind) for place, kind in zip(fields, self.holds.LAYOUT, strict=False))
            value = self.holds.from_fields(tuple(data), shadow)
            if self.holds is RegisterValue and emitter().checks:
                value.detail = kept_detail(shadow.flag, self._detail_place())
            self._hold(value)
        return self.value

    def _detail_place(self) -> Any:
        return vec.offset(self.memory.pointer, field_offsets(self.holds)[-1])

    def _places(self) -> list[Any]:
        return [vec.offset(self.memory.pointer, at) for at in field_offsets(self.holds)[:-1]]

    def write(self, value: Any) -> None:
        """Call it outside any branch that the instruction makes."""
        if self.frozen:
            raise KernelError(
                "this register was chosen from several at run time, or is one of those, so it cannot be "
                "written. Copy the choice with Reg.Move instead."
            )
        self._touch("write")
        self._hold(value)
        self.dirty = self.rewritten = True

    @staticmethod
    def settle(slots: list[RegisterStorage]) -> None:
        """Put these slots' values in memory. A shadow's bits are stored only if there may be any."""
        flawed, detailed = [], []
        for slot in slots:
            if slot.dirty:
                *places, flag, bits, sources = slot._places()
                shadow = slot.value.shadow
                fields = *slot.value.fields(), shadow.flag.astype(U8), shadow.source_bits
                emitter().note_register(fields[-2], shadow.bits)
                for place, field in zip((*places, flag, sources), fields, strict=True):
                    vec.store(place, field)
                flawed += [(shadow, bits)] * (shadow.flawed is not None)
                if slot.holds is RegisterValue and shadow.flawed is not None:
                    detailed.append((slot.value.detail, slot._detail_place()))
            slot.value, slot.dirty = None, False

        def store_bits() -> None:  # all are worked out first, as one may come from another's memory
            made = iter(emit(*(shadow.all_bits for shadow, _ in flawed), *(x for x, _ in detailed if x)))
            for _, place in flawed:
                vec.store(place, next(made))
            for detail, place in detailed:
                keep_detail(place, next(made) if detail else None)

        if flawed:
            any_flawed = functools.reduce(operator.or_, (shadow.flag for shadow, _ in flawed))
            emitter().rarely_check(any_flawed, store_bits, Consumption())

    def layout(self) -> Kind:
        return Group(tuple, self.holds.LAYOUT)

    def contents(self) -> tuple[IRValue, ...]:
        value = self.read()
        flag, bits, sources = value.shadow.fields()
        emitter().note_register(bits, value.shadow.bits)
        return (*value.fields(), flag, bits, sources)

    def holding(self, contents: tuple[IRValue, ...]) -> RegisterStorage:
        slot = RegisterStorage.new(self.holds, self.holds.from_fields(contents[:-3], Shadow(*contents[-3:])))
        slot._bit, slot.identity = self._bit, ("joined", self)
        return slot

    def moves_to(self, like: MutableRef) -> None:
        if emitter().traces:
            rename(self.holds, self.identity, ("joined", like))
