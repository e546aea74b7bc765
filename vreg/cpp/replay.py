"""Emitting a C++ function for the machine: its control flow, its memory accesses and its calls."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from contextlib import suppress
from types import FunctionType
from typing import Any, NamedTuple

from vreg.cpp import layout
from vreg.cpp.calls import Calls
from vreg.cpp.listing import GLOBAL, LOCAL, Frame, Instruction, Listing, readable, split, typed
from vreg.cpp.registers import Registers
from vreg.cpp.scalars import INTRINSICS, Scalars, Verbatim, dtype_of, emit, text_of, typed_text, vec_of
from vreg.cpp.storage import Storage, inner_steps, steps
from vreg.dtypes import BOOL, I64, U8, signed, unsigned
from vreg.emit.emitter import Emitter, VectorScope
from vreg.emit.pointer import Pointer
from vreg.faults import KernelError, NotModelled
from vreg.native import context, vec
from vreg.native.lower import Diverged
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, const
from vreg.runtime import vector

HINTS = ("llvm.assume", "llvm.experimental.noalias", "llvm.stack", "llvm.lifetime", "llvm.invariant")
TRAPS = {
    "@llvm.ubsantrap(i8 3)": (ZeroDivisionError, "integer division by zero"),
    "@llvm.ubsantrap(i8 11)": (KernelError, "this function ends without returning a value"),
    "@llvm.trap()": (AssertionError, "an assertion failed"),
    "@__assert_fail(": (AssertionError, "an assertion failed"),
}


@functools.cache
def stand_in(name: str, filename: str) -> Any:
    """A Python function that says it is the C++ one, for whatever reports where a call is."""
    code = (lambda: None).__code__.replace(co_name=name, co_qualname=name, co_filename=filename)
    return FunctionType(code, {"__name__": "cpp"})


def successors(block: list[Instruction]) -> list[str]:
    return re.findall(rf"label ({LOCAL})", block[-1].operands)


def in_order(blocks: dict[str, list[Instruction]]) -> list[str]:
    """Reverse post-order, in which a jump goes backward only to repeat a loop."""
    entry = next(iter(blocks))
    finished, seen, path = [], {entry}, [(entry, successors(blocks[entry]))]
    while path:
        left = path[-1][1]
        if not left:
            finished.append(path.pop()[0])
        elif (following := left.pop()) not in seen:
            seen.add(following)
            path.append((following, successors(blocks[following])))
    return finished[::-1]


class Edge(NamedTuple):
    """A jump that has been emitted, and how things stood at it."""

    block: Any
    values: list[str]  # for the phis of its target
    scope: VectorScope | None
    depth: int  # of vector functions and scopes, of which only the outermost counts


class Replay:
    def __init__(self, m: Emitter, listing: Listing, arguments: dict[str, Any]) -> None:
        self.machine, self.listing = m, listing
        self.values: dict[str, str | Pointer] = {}
        self.storage = Storage(listing)
        self.scalars = Scalars(self.lookup)
        self.registers = Registers(self.storage)
        self.calls = Calls(self, arguments)
        self.first_frame = len(m.frames)
        self.depth = int(m.scope is not None)
        self.order = {label: rank for rank, label in enumerate(in_order(listing.blocks))}
        self.sources: dict[str, list[str]] = defaultdict(list)
        for label in self.order:
            for target in successors(listing.blocks[label]):
                self.sources[target].append(label)
        self.edges: dict[str, list[Edge]] = defaultdict(list)
        self.phis: dict[str, list[Verbatim]] = {}
        self.heads: dict[str, Any] = {}
        self.loops: dict[str, Any] = {}

    def run(self) -> None:
        m, b = self.machine, vec.builder()
        scope, self.exit = m.scope, b.append_basic_block()
        self.returns = False
        self.replay_from(next(iter(self.order)))
        for label in self.order:
            if self.edges[label]:
                self.join(label)
                self.replay_from(label)
        for label, phis in self.phis.items():
            for i, phi in enumerate(phis):
                pairs = (f"[{edge.values[i]}, {edge.block.get_reference()}]" for edge in self.edges[label])
                phi.text += ", ".join(pairs)
        self.calls.require_all_arguments_taken()
        del m.frames[self.first_frame :]
        m.scope = scope
        b.position_at_end(self.exit)
        if not self.returns:
            b.unreachable()
            raise Diverged

    def locate(self, frames: tuple[Frame, ...]) -> None:
        shown = frames or filter(None, [self.listing.home])
        self.machine.frames[self.first_frame :] = [
            context.Frame(stand_in(name, line.filename), line.lineno, {}) for name, line in shown
        ]
        for frame in self.machine.frames[-1:]:
            frame.statement = self

    # Control flow

    def phis_of(self, label: str) -> list[Instruction]:
        return [each for each in self.listing.blocks[label] if each.opcode == "phi"]

    def incoming(self, source: str, target: str) -> list[str]:
        is_entry = self.order[source] == 0  # whose label is not printed

        def value(phi: Instruction) -> str:
            pairs = (split(pair[1:-1]) for pair in split(typed(phi.operands)[1]))
            blocks = self.listing.blocks
            return next(v for v, label in pairs if label == source or (is_entry and label not in blocks))

        return [self.operand(value(phi)) for phi in self.phis_of(target)]

    def join(self, label: str) -> None:
        vec.builder().position_at_end(self.heads[label])
        _, _, self.machine.scope, self.depth = self.edges[label][0]
        phis = self.phis_of(label)
        self.phis[label] = [
            Verbatim(f"phi {self.scalars.translate(typed(phi.operands)[0])} ") for phi in phis
        ]
        self.values |= {
            str(phi.result): made.get_reference() for phi, made in zip(phis, self.phis[label], strict=True)
        }

    def replay_from(self, label: str | None) -> None:
        """Emit a block, and those that follow with no branch or join between, so values stay in hand."""
        with suppress(Diverged):
            while label:
                for instruction in self.listing.blocks[label]:
                    if instruction.frames or instruction.opcode == "call":
                        self.locate(instruction.frames)
                    if instruction is not self.listing.blocks[label][-1] and instruction.opcode != "phi":
                        self.execute(instruction)
                label = self.leave_block(label)

    def leave_block(self, label: str) -> str | None:
        m, b = self.machine, vec.builder()
        block = self.listing.blocks[label]
        (_, opcode, operands, *_), targets = block[-1], successors(block)
        if len(targets) == 1 and self.sources[targets[0]] == [label]:
            results = [str(phi.result) for phi in self.phis_of(targets[0])]
            self.values.update(zip(results, self.incoming(label, targets[0]), strict=True))
            return targets[0]
        m.settle()
        if opcode == "ret":
            self.returns = True
            b.branch(self.exit)
        elif opcode == "unreachable":
            m.throw(KernelError, "the function reached code that it calls unreachable")
        elif opcode not in ("br", "switch"):
            raise NotModelled(f"vreg does not model C++ that needs LLVM's `{opcode}`")
        else:
            for condition, target in self.conditions(opcode, operands, targets):
                taken, otherwise = b.append_basic_block(), b.append_basic_block()
                b.cbranch(condition.ir, taken, otherwise)
                b.position_at_end(taken)
                self.jump(label, target)
                b.position_at_end(otherwise)
            self.jump(label, targets[-1 if opcode == "br" else 0])
        return None

    def conditions(self, opcode: str, operands: str, targets: list[str]) -> list[tuple[IRValue, str]]:
        if len(targets) == 1:
            return []
        tested = self.scalars.value(*typed(split(operands)[0]))
        if opcode == "br":
            return [(tested, targets[0])]
        return [
            (tested == int(case), to)
            for case, to in re.findall(rf"i\d+ (-?\d+), label ({LOCAL})", operands.partition("[")[2])
        ]

    def jump(self, source: str, target: str) -> None:
        m, b = self.machine, vec.builder()
        values = self.incoming(source, target)
        latches = [each for each in self.sources[target] if self.order[each] >= self.order[target]]
        if source in latches:
            m.repeat_loop(self.loops[target])
        elif latches:
            m.loops_seen += 1
            self.loops[target] = m.enter_loop(max(self.listing.blocks[each][-1].unroll for each in latches))
        if target not in self.heads:
            self.heads[target] = b.append_basic_block()
        self.edges[target].append(Edge(b.block, values, m.scope, self.depth))
        b.branch(self.heads[target])

    def enter(self) -> None:
        m = self.machine
        self.depth += 1
        if self.depth == 1:
            innermost = m.frames.pop()
            vector.enter(m.core, m.site)
            m.open_scope()
            m.frames.append(innermost)
            self.registers.open_scope()

    def leave(self) -> None:
        m = self.machine
        self.depth -= 1
        if self.depth == 0:
            m.settle()
            m.scope = None
            vector.leave(m.core)

    # Values

    def lookup(self, name: str) -> str:
        value = self.values[name]
        if isinstance(value, Pointer):
            return text_of(value.normalized().word)
        return value

    def operand(self, text: str) -> str:
        is_address = text.startswith(("@", "getelementptr"))
        return text_of(self.address(text)) if is_address else self.scalars.translate(text)

    def address(self, operand: str) -> IRValue:
        """The made-up address that a pointer to a local or a global holds."""
        if inner := inner_steps(operand):
            return self.step(inner)
        if operand.startswith("@"):
            return const(self.storage.object(operand).address, I64)
        return self.scalars.value("ptr", operand)

    def pointer(self, operand: str) -> Pointer:
        value = self.values.get(operand)
        return value if isinstance(value, Pointer) else Pointer(self.address(operand), U8)

    def index(self, argument: str) -> IRValue:
        value = self.scalars.value(*typed(argument))
        return value.view(signed(value.dtype.itemsize)).astype(I64)

    def step(self, operands: str) -> Any:
        base, nbytes, indices = steps(operands)
        if self.storage.in_ub(base):
            pointer = self.pointer(base).moved(nbytes, 1) if nbytes else self.pointer(base)
            for index, stride in indices:
                pointer = pointer.moved(self.index(index), stride)
            return pointer
        return sum((self.index(index) * stride for index, stride in indices), self.address(base) + nbytes)

    def execute(self, instruction: Instruction) -> None:
        result, opcode, operands, *_ = instruction
        if "addrspace" in opcode + operands:
            raise NotModelled("vreg runs C++ on the UB alone; use GM from a @vreg.kernel that calls it")
        handler = getattr(self, f"on_{opcode}", None)
        if opcode == "alloca":
            value: Any = self.allocate(str(result), operands)
        else:
            value = handler(operands) if handler else self.scalars.copy(opcode, operands)
        if result:
            self.values[result] = text_of(value) if isinstance(value, IRValue) else value

    def allocate(self, name: str, operands: str) -> IRValue:
        type_, *count = split(operands)
        if count:
            raise NotModelled("vreg does not model an array whose length is not a constant")
        return const(self.storage.add(name, layout.size(type_)).address, I64)

    on_getelementptr = step

    def on_inttoptr(self, operands: str) -> IRValue:
        return self.scalars.value(*typed(operands.rpartition(" to ")[0])).astype(I64)

    def on_ptrtoint(self, operands: str) -> IRValue:
        source, _, target = operands.rpartition(" to ")
        return self.address(typed(source)[1]).astype(dtype_of(target))

    def on_select(self, operands: str) -> str:
        return emit("select " + ", ".join(map(self.argument, split(operands))))

    def on_icmp(self, operands: str) -> str:
        predicate, _, rest = operands.partition(" ")
        left, right = split(rest)
        return emit(f"icmp {predicate} {self.argument(left)}, {self.operand(right)}")

    def argument(self, text: str) -> str:
        type_, operand = typed(text)
        return f"{self.scalars.translate(type_)} {self.operand(operand)}"

    # Memory

    def element(self, operand: str, nbytes: int) -> Pointer:
        if nbytes not in (1, 2, 4, 8):
            raise NotModelled(f"vreg does not model a scalar access to {nbytes} bytes of the UB at once")
        return self.pointer(operand).ReinterpretCast(unsigned(nbytes))

    def host(self, operand: str, nbytes: IRValue | int, writes: bool = False) -> Any:
        return self.storage.reach(operand, self.address(operand), nbytes, writes)

    def on_load(self, operands: str) -> str:
        type_, source = split(operands)
        operand, nbytes, carrier = typed(source)[1], layout.stored_size(type_), self.scalars.translate(type_)
        if not self.storage.in_ub(operand):
            return emit(f"load {carrier}, ptr {self.host(operand, nbytes).get_reference()}, align 1")
        bits = integer(self.element(operand, nbytes).GetValue(0)).astype(unsigned(nbytes))
        return emit(f"bitcast {typed_text(bits)} to {carrier}")

    def on_store(self, operands: str) -> None:
        value, target = split(operands)
        (type_, stored), operand = typed(value), typed(target)[1]
        nbytes = layout.stored_size(type_)
        if type_ == "ptr" and not self.storage.in_ub(stored):
            if self.storage.is_unread(operand):
                return
            raise NotModelled("vreg does not model keeping the address of a variable in memory")
        if self.storage.in_ub(operand):
            pointer = self.element(operand, nbytes)
            bits = vec_of(emit(f"bitcast {self.argument(value)} to i{8 * nbytes}"), pointer.dtype)
            pointer.SetValue(0, bits.astype(I64))
        elif not self.storage.is_unread(operand):
            host = self.host(operand, nbytes, writes=True).get_reference()
            Verbatim(f"store {self.argument(value)}, ptr {host}, align 1", has_result=False)

    def move(self, fills: bool, arguments: list[str]) -> None:
        """memset, memcpy and memmove, which is how clang initialises and copies structs and arrays."""
        target, source, length = (typed(each)[1] for each in arguments[:3])
        if self.storage.in_ub(target) or (not fills and self.storage.in_ub(source)):
            if fills or not length.isdigit():
                raise NotModelled("vreg does not model memset or memcpy on the UB")
            type_ = f"i{8 * int(length)}"
            self.values["%moved"] = self.on_load(f"{type_}, ptr {source}")
            self.on_store(f"{type_} %moved, ptr {target}")
        elif not self.storage.is_unread(target):
            nbytes = self.index(arguments[2])
            given = self.scalars.value("i8", source).ir if fills else self.host(source, nbytes)
            operands = [self.host(target, nbytes, writes=True), given, nbytes.ir, const(0, BOOL).ir]
            vec.intrinsic("memset.p0.i64" if fills else "memmove.p0.p0.i64", vec.ir.VoidType(), operands)

    def on_call(self, operands: str) -> Any:
        call = re.search(rf"({GLOBAL})\((.*)\)$", operands)
        if call is None:
            raise NotModelled("vreg does not model inline assembly or a call through a pointer")
        symbol, arguments = call[1][1:].strip('"'), split(call[2])
        if symbol in ("vreg_enter", "vreg_leave"):
            return self.enter() if arguments else self.leave()
        if symbol.startswith("vreg_"):
            return getattr(self.calls, symbol.removeprefix("vreg_"))(*arguments)
        if trap := next((trap for start, trap in TRAPS.items() if call[0].startswith(start)), None):
            self.machine.settle()
            return self.machine.throw(*trap)
        if symbol.startswith(("llvm.memset.", "llvm.memcpy.", "llvm.memmove.")):
            return self.move("memset" in symbol, arguments)
        if INTRINSICS.fullmatch(symbol):
            return self.scalars.intrinsic(symbol, typed(operands)[0], arguments)
        if symbol.startswith(HINTS):
            return None
        if call[1] in self.listing.recursive:
            raise KernelError(f"{readable(symbol)} is recursive, and a vector function cannot be")
        raise NotModelled(f"the function calls {readable(symbol)}, and vreg has no definition of that")
