"""The registers among a C++ function's variables."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from vreg.chip import REGISTER_BYTES
from vreg.cpp.declarations import MASK_BYTES, REGISTERS
from vreg.cpp.lower.flow import Flow
from vreg.cpp.lower.memory import Variable
from vreg.dtypes import BOOL, U8
from vreg.emit import traced
from vreg.emit.emitter import VectorScope, emitter
from vreg.emit.registers import RegTensor
from vreg.emit.storage import RegisterStorage
from vreg.faults import KernelError, NotModelled, OutOfBounds
from vreg.native import vec
from vreg.native.context import Frame
from vreg.native.structs import Bytes
from vreg.native.vec import IRValue

MAX_ARRAY = 128


class RegisterPlace(NamedTuple):
    kind: int  # in REGISTERS
    variable: str
    offset: int


def _size(kind: int) -> int:
    return REGISTER_BYTES if REGISTERS[kind] is RegTensor else MASK_BYTES


class Registers:
    def __init__(self, flow: Flow, variables: dict[str, Variable]) -> None:
        self.flow, self.variables = flow, variables
        self.slots: dict[tuple[VectorScope | None, RegisterPlace], RegisterStorage] = {}
        self.outer: list[RegisterPlace] = []  # declared outside any vector scope, as the vendor allows
        self.identities: dict[object, object] = {}
        self.declared: Counter[object] = Counter()
        self.choosing = False

    def _places(self, kind: int, operand: str) -> list[RegisterPlace]:
        """Every place of the right shape that a pointer may refer to."""
        targets = self.flow.targets(operand)
        if not targets or not targets.keys() <= self.variables.keys():
            raise NotModelled("vreg cannot tell which register this is, as its address was kept in memory")
        return [
            RegisterPlace(kind, name, offset)
            for name, at in targets.items()
            for offset in (range(0, self.variables[name].size, _size(kind)) if at is None else [at])
        ]

    def _unwritten(self, kind: int) -> RegisterStorage:
        """A register's identity is its declaration, and the calls that lead to it."""
        m = emitter()
        path = (m.lines(), kind)
        self.declared[path] += 1
        statement = self.identities.setdefault((path, self.declared[path]), object())
        m.frames.append(Frame(Registers._unwritten, 0, {}, statement))
        cls: Any = REGISTERS[kind]
        register = cls(U8) if cls is RegTensor else cls()
        m.frames.pop()
        return register.slot

    def declare(self, kind: int, operand: str, address: IRValue) -> None:
        scope, places = emitter().scope, self._places(kind, operand)
        if len(places) > MAX_ARRAY:
            raise NotModelled(f"an array may hold {MAX_ARRAY} registers")
        if scope is None:
            self.outer += places
            return
        known = all((scope, place) in self.slots for place in places)
        for place in places:
            if (scope, place) not in self.slots:
                self.slots[scope, place] = self._unwritten(kind)
        if known:
            self.find(kind, operand, address).write(self._unwritten(kind).read())
            self.finish()

    def open_scope(self) -> None:
        """Registers do not outlive a vector function, so those from outside it start unwritten."""
        for place in self.outer:
            self.slots[emitter().scope, place] = self._unwritten(place.kind)

    def copy(self, target: RegisterStorage, source: RegisterStorage) -> None:
        """Assignment is no instruction: the vendor's compiler just renames the value."""
        target.write(source.read())
        if emitter().traces:
            traced.rename(source.holds, source.identity, target.identity)
        self.finish()

    def finish(self) -> None:
        """After a register was chosen at run time, nobody knows which one has changed."""
        if self.choosing:
            emitter().settle()
        self.choosing = False

    def find(self, kind: int, operand: str, address: IRValue, plane: int = 0) -> RegisterStorage:
        m = emitter()
        scope, step = m.inside("a register"), plane * REGISTER_BYTES
        places = self._places(kind, operand)
        found = {at: self.slots.get((scope, at._replace(offset=at.offset + step))) for at in places}
        slots = {at: slot for at, slot in found.items() if slot}
        if not slots:
            raise KernelError(f"this operand is not a {REGISTERS[kind].__name__} of this vector function")
        first = next(iter(slots.values()))
        if len(places) == 1 and None not in self.flow.targets(operand).values():
            return first
        m.settle()
        self.choosing = True
        bit, memory, valid = *vec.match(first.bit), *vec.match(first.memory.address), vec.const(0, BOOL)
        for at, slot in slots.items():
            here = address == self.variables[at.variable].word + at.offset
            bit, memory = vec.where(here, slot.bit, bit), vec.where(here, slot.memory.address, memory)
            valid |= here
        m.require(valid, OutOfBounds, "this index is outside its array of registers")
        chosen = RegisterStorage(first.holds, bit, Bytes(memory))
        chosen.identity = first.identity  # to the cycle model, they are all one register
        return chosen
