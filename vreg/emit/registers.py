"""Registers: mutable slots, passed by reference."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from vreg import dtypes
from vreg.dtypes import BOOL, C32, I64, U8, DType
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask
from vreg.emit.register_value import RegisterValue
from vreg.emit.shadow import CLEAN, Shadow, emit
from vreg.enums import RegTrait
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.native.structs import Bytes
from vreg.native.values import Group, Kind, MutableRef, Record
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
        slot = cls(holds, m.new_register(), m.allocate(field_offsets(holds)[-1]))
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
            shadow = Shadow.kept(vec.load(flawed, BOOL), bits, vec.load(sources, I64))
            data = (vec.load(place, *kind) for place, kind in zip(fields, self.holds.LAYOUT, strict=False))
            self._hold(self.holds.from_fields(tuple(data), shadow))
        return self.value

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
        flawed = []
        for slot in slots:
            if slot.dirty:
                *places, flag, bits, sources = slot._places()
                shadow = slot.value.shadow
                fields = *slot.value.fields(), shadow.flag, shadow.source_bits
                for place, field in zip((*places, flag, sources), fields, strict=True):
                    vec.store(place, field)
                flawed += [(shadow, bits)] * (shadow.flawed is not None)
            slot.value, slot.dirty = None, False

        def store_bits() -> None:  # all are worked out first, as one may come from another's memory
            for (_, place), bits in zip(
                flawed, emit(*(shadow.all_bits for shadow, _ in flawed)), strict=True
            ):
                vec.store(place, bits)

        if flawed:
            any_flawed = functools.reduce(operator.or_, (shadow.flag for shadow, _ in flawed))
            vec.branch(any_flawed, store_bits, rare=True)

    def layout(self) -> Kind:
        return Group(tuple, self.holds.LAYOUT)

    def contents(self) -> tuple[IRValue, ...]:
        value = self.read()
        return (*value.fields(), *value.shadow.fields())

    def holding(self, contents: tuple[IRValue, ...]) -> RegisterStorage:
        slot = RegisterStorage.new(self.holds, self.holds.from_fields(contents[:-3], Shadow(*contents[-3:])))
        slot._bit, slot.identity = self._bit, ("joined", self)
        return slot

    def moves_to(self, like: MutableRef) -> None:
        if emitter().traces:
            from vreg.emit.tracing import rename

            rename(self, ("joined", like))


def require_trait(dtype: DType, trait: RegTrait) -> None:
    if trait is RegTrait.RegTraitNumTwo and dtype.itemsize != 8 and dtype != C32:
        raise KernelError(f"RegTraitNumTwo is for 64-bit types and complex32, not {dtypes.name(dtype)}")


@intrinsic
def new_slots(holds: Any, *, count: int = 1) -> tuple[RegisterStorage, ...]:
    return tuple(RegisterStorage.new(holds) for _ in range(count))


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Register(Record):
    """One of the machine's registers, or a RegTraitNumTwo pair."""

    slots: tuple[RegisterStorage, ...]

    @classmethod
    def of(cls, *slots: RegisterStorage, **fields: Any) -> Any:
        register = object.__new__(cls)
        vars(register).update(slots=slots, **fields)
        return register

    @property
    def slot(self) -> RegisterStorage:
        if len(self.slots) > 1:
            raise KernelError(
                "this instruction takes no RegTraitNumTwo register; use `r.reg[0]` and `r.reg[1]`"
            )
        return self.slots[0]

    def read(self) -> Any:
        return self.slot.read()

    def write(self, value: Any) -> None:
        self.slot.write(value)

    def __repr__(self) -> str:
        from vreg.emit.display import show

        return show(self)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class RegTensor(Register):
    """A vector register of `dtype` lanes. With RegTraitNumTwo it is a pair: the low and the high halves."""

    dtype: DType

    def __init__(self, dtype: Any, trait: RegTrait = RegTrait.RegTraitNumOne) -> None:
        element = dtypes.element(dtype)
        if not isinstance(trait, RegTrait):
            raise KernelError(f"a RegTensor's trait is Reg.RegTraitNumOne or Reg.RegTraitNumTwo, not {trait}")
        require_trait(element, trait)
        vars(self).update(slots=new_slots(RegisterValue, count=trait.value), dtype=element)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def reg(self) -> tuple[RegTensor, ...]:
        """The one or two machine registers. A pair's hold the halves of each element."""
        halves = {dtypes.C64: dtypes.F32, C32: dtypes.F16}
        dtype = halves.get(self.dtype, dtypes.U32) if len(self.slots) > 1 else self.dtype
        return tuple(RegTensor.of(slot, dtype=dtype) for slot in self.slots)

    def view(self, dtype: Any) -> RegTensor:
        """The same register as another element type. Of a pair, a narrower view is the first register."""
        element = dtypes.element(dtype)
        slots = self.slots if element.itemsize == self.itemsize else self.slots[:1]
        return RegTensor.of(*slots, dtype=element)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class MaskReg(Register):
    """A mask register: one bit for each byte of a vector register."""

    def __init__(self) -> None:
        vars(self).update(slots=new_slots(Mask))

    @classmethod
    def holding(cls, mask: Mask) -> MaskReg:
        return cls.of(RegisterStorage.new(Mask, mask))
