"""The objects that clang's IR keeps in memory: registers, local arrays and constant tables.

No host address is ever a C++ value. Each object has a made-up one, and which objects a pointer can
refer to is worked out beforehand, so every access is checked against just those. Any other pointer
is a UB word.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vreg.cpp import layout
from vreg.cpp.listing import Listing, readable, split, typed
from vreg.dtypes import I64, U8, U64
from vreg.emit.emitter import emitter
from vreg.faults import KernelError, NotModelled, OutOfBounds
from vreg.native import vec
from vreg.native.structs import Bytes
from vreg.native.vec import IRValue

UB, THIS = "UB", "this"
MAX_LOCAL_BYTES = 1 << 16
# For each object that a pointer may refer to, the offset in it; None if that varies.
Targets = dict[str, int | None]


def steps(operands: str) -> tuple[str, int, list[tuple[str, int]]]:
    """A getelementptr's base, its constant bytes, and each variable index with its stride."""
    type_, base, *indices = split(operands)
    constant, variable = 0, []
    for position, index in enumerate(indices):
        text = typed(index)[1]
        if position and not layout.element(type_):
            start, type_ = layout.fields(type_)[int(text)]
            constant += start
            continue
        type_ = layout.element(type_) or type_ if position else type_
        if re.fullmatch(r"-?\d+", text):
            constant += int(text) * layout.size(type_)
        else:
            variable.append((index, layout.size(type_)))
    return typed(base)[1], constant, variable


def inner_steps(operand: str) -> str | None:
    """The operands of a getelementptr that is written in place."""
    return operand[operand.index("(") + 1 : -1] if operand.startswith("getelementptr") else None


def _join(targets: Iterable[Targets]) -> Targets:
    joined: Targets = {}
    for each in targets:
        joined |= {name: at if joined.get(name, at) == at else None for name, at in each.items()}
    return joined


@dataclass
class Object:
    address: int
    size: int
    host: Any = None
    registers: set[tuple[int, int]] = field(default_factory=set)  # the offset and the size of each
    has_register_array: bool = False  # at offsets that vary


class Storage:
    def __init__(self, listing: Listing) -> None:
        self.variables = listing.variables
        self.objects: dict[str, Object] = {}
        self.known: dict[str, Targets] = {}
        instructions = [each for block in listing.blocks.values() for each in block]
        before = None
        while before != self.known:
            before = dict(self.known)
            for result, opcode, operands, *_ in instructions:
                if result:
                    flowing = self._flow(result, opcode, operands)
                    self.known[result] = _join([self.known.get(result, {}), flowing])
        sources = [split(each.operands)[1] for each in instructions if each.opcode == "load"]
        sources += [
            split(each.operands.partition("(")[2][:-1])[1]
            for each in instructions
            if re.match(r"void @llvm\.mem(cpy|move)", each.operands)
        ]
        self.read = {name for each in sources for name in self.targets(typed(each)[1])}

    def _flow(self, result: str, opcode: str, operands: str) -> Targets:
        if opcode == "alloca":
            return {result: 0}
        if opcode == "getelementptr":
            return self._stepped(operands)
        if opcode == "phi" and operands.startswith("ptr "):
            return _join(self.targets(split(each[1:-1])[0]) for each in split(operands[4:]))
        if opcode == "select" and ", ptr " in operands:
            return _join(self.targets(typed(each)[1]) for each in split(operands)[1:])
        return {THIS if "@vreg_this(" in operands else UB: None}

    def _stepped(self, operands: str) -> Targets:
        base, constant, variable = steps(operands)
        return {
            name: None if variable or at is None else at + constant for name, at in self.targets(base).items()
        }

    def targets(self, operand: str) -> Targets:
        if inner := inner_steps(operand):
            return self._stepped(inner)
        return {operand: 0} if operand.startswith("@") else self.known.get(operand, {})

    def in_ub(self, operand: str) -> bool:
        targets = self.targets(operand)
        if UB in targets and len(targets) > 1:
            raise NotModelled("vreg does not model a pointer that is sometimes to the UB and sometimes not")
        return UB in targets or not targets

    def add(self, name: str, size: int) -> Object:
        return self.objects.setdefault(name, Object(len(self.objects) + 1 << 40, size))

    def object(self, name: str) -> Object:
        if name == THIS:
            raise NotModelled(
                "this function uses a data member, and vreg makes no object of its class. "
                "Pass the value as an argument."
            )
        if name.startswith("@") and name not in self.variables:
            raise NotModelled("vreg does not model a call through a pointer")
        if name not in self.objects:
            constant = re.search(r"\bconstant (.*)", split(self.variables[name])[0])
            if constant is None or not typed(constant[1])[1]:
                raise NotModelled(
                    f"vreg does not model {readable(name[1:])}, a global that changes or has no definition"
                )
            data = layout.encode(*typed(constant[1]))
            self.add(name, len(data)).host = vec.table(np.frombuffer(data, U8))
        return self.objects[name]

    def is_unread(self, operand: str) -> bool:
        """Whether what is written there can be dropped, as clang's filling of a new register can."""
        targets = self.targets(operand)
        return not self.in_ub(operand) and all(
            name.startswith("%") and name not in self.read and at == 0 and not self.object(name).registers
            for name, at in targets.items()
        )

    def reach(self, operand: str, address: IRValue, nbytes: IRValue | int, writes: bool) -> Any:
        """The host address of a scalar access, once it is known to be inside its object."""
        host, inside = vec.const(0, I64), vec.const(0, np.dtype(bool))
        count = vec.match(nbytes)[0].astype(U64)
        for name, at in self.targets(operand).items():
            target = self.object(name)
            if writes and name.startswith("@"):
                raise KernelError("this writes to a constant")
            if any(at is not None and start <= at < start + size for start, size in target.registers):
                raise KernelError("a register has no address; only instructions can reach its lanes")
            if target.has_register_array or (target.registers and at is None):
                raise NotModelled("vreg does not model a struct that mixes registers, scalars and arrays")
            offset = address - target.address
            here = (count <= target.size) & (offset.astype(U64) <= target.size - count)
            host = vec.where(here, vec.match(self._memory(target).address)[0] + offset, host)
            inside |= here
        emitter().require(inside, OutOfBounds, "this access is outside its local array or constant table")
        return Bytes(host).pointer

    def _memory(self, target: Object) -> Bytes:
        if target.host is None:
            if target.size + sum(each.size for each in self.objects.values() if each.host) > MAX_LOCAL_BYTES:
                raise NotModelled(f"a C++ function may have {MAX_LOCAL_BYTES} bytes of arrays and tables")
            target.host = vec.scratch(target.size)
        return Bytes.at(target.host)
