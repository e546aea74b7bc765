"""Emitting one C++ function for the core: its control flow, and each operation in turn."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import NamedTuple

from llvmlite import ir

from vreg.cpp.ir.debug import CallFrame
from vreg.cpp.lower import arithmetic
from vreg.cpp.lower.calls import Calls
from vreg.cpp.lower.flow import Flow
from vreg.cpp.lower.memory import Memory, from_words, require_defined, room_for_words, to_words, ub_word
from vreg.cpp.lower.numbers import Number, Verbatim, emit, origins_of, spoiled
from vreg.cpp.lower.registers import Registers
from vreg.cpp.lower.scalar_time import ScalarCosts
from vreg.cpp.lower.static_arrays import static_array
from vreg.cpp.lower.traps import Traps
from vreg.cpp.lower.waits import cross
from vreg.cpp.unit import Unit
from vreg.emit.emitter import Emitter, Routine, VectorScope
from vreg.faults import KernelError, NotModelled
from vreg.native import context, vec
from vreg.native.python.lower import Diverged
from vreg.native.scalars import integer
from vreg.native.syntax import Operand, Operation, read_expression, readable, source_name, unsupported
from vreg.native.vec import IRValue
from vreg.runtime import simt_warps, vector

HINTS = (
    "@llvm.lifetime",
    "@llvm.assume",
    "@llvm.experimental.noalias",
    "@llvm.stack",
    "@llvm.invariant",
    "@llvm.prefetch",
)
ASSERTIONS = ("@llvm.trap", "@__assert_fail", "@abort")
SHORT_STRIDE = 4096  # a 32-bit index times this cannot reach a pointer's tag
MAX_NESTING = 32


@functools.cache
def stand_in(name: str, filename: str) -> FunctionType:
    """A Python function that says it is the C++ one, for whatever reports where a call is."""
    code = (lambda: None).__code__.replace(co_name=name, co_qualname=name, co_filename=filename)
    return FunctionType(code, {"__name__": "cpp"})


class Edge(NamedTuple):
    """A jump that has been emitted, and how things stood at it."""

    block: ir.Block
    values: list[Number]  # for the phis of its target
    scope: VectorScope | None
    depth: int  # of vector functions and scopes, of which only the outermost counts


class Replay:
    """`routine` names another of the unit's functions. `entry_words` are the arguments of an entry point."""

    memory_type, calls_type = Memory, Calls

    def __init__(
        self,
        m: Emitter,
        unit: Unit,
        name: str,
        routine: Callable[[str], Routine],
        callers: tuple[str, ...] = (),
        entry_words: Sequence[IRValue] = (),
    ) -> None:
        self.m, self.unit, self.module, self.routine = m, unit, unit.module, routine
        self.function, self.layout, self.callers = unit.module.function(name), unit.module.layout, callers
        self.first_frame, self.depth = len(m.frames), int(m.scope is not None)
        self.locate(())
        self.values: dict[str, Number] = {}
        self.pairs: dict[str, tuple[Number, Number]] = {}  # the results of arithmetic with overflow
        self.flow = Flow(self.function, self.layout)
        self.memory = self.memory_type(m, self.function, self.flow, self.layout)
        self.costs = ScalarCosts(self.flow) if m.traces else None
        self.traps = Traps(m, self.flow, self.number)
        self.registers = Registers(self.flow, self.memory.variables)
        self.calls = self.calls_type(m, self.number, self.flow, self.traps, self.registers)
        self.arguments = dict(zip((each.name for each in unit.leaves(name)), entry_words, strict=True))
        self.edges: dict[str, list[Edge]] = defaultdict(list)
        self.phis: dict[str, list[tuple[Verbatim, Verbatim | None]]] = {}
        self.heads: dict[str, ir.Block] = defaultdict(vec.builder().append_basic_block)
        self.loops: dict[str, object] = {}

    def run(self, arguments: Sequence[Number] = ()) -> Number | None:
        """Emit the function's code, and return its result."""
        m, scope = self.m, self.m.scope
        for parameter, value in zip(self.function.parameters, arguments, strict=True):
            self.values[parameter.text] = value._replace(
                origins=value.origins or (source_name(parameter.text),)
            )
            if copy := self.memory.variables.get(parameter.text):
                self.values[parameter.text] = Number.of(copy.word)
                self.memory.move(Number.of(copy.word), value, Number(str(copy.size), 64))
        self.replay_from(next(iter(self.flow.order)))
        for label in self.flow.order:
            if self.edges[label]:
                self.join(label)
                self.replay_from(label)
        returned = self.join("return") if self.edges["return"] else None
        for label, phis in self.phis.items():
            for i, (phi, shadow) in enumerate(phis):
                pairs = [(edge.values[i], edge.block.get_reference()) for edge in self.edges[label]]
                phi.text += ", ".join(f"[{value.text}, {block}]" for value, block in pairs)
                if shadow:
                    shadow.text += ", ".join(f"[{value.shadow or 0}, {block}]" for value, block in pairs)
        del m.frames[self.first_frame :]
        m.scope = scope
        if returned is None:
            raise Diverged
        self.memory.close_frame()
        return returned[0] if returned else None

    def locate(self, frames: tuple[CallFrame, ...]) -> None:
        shown = frames or self.module.debug.start_of(self.function.scope)
        made = [context.Frame(stand_in(name, line.filename), line.lineno, {}) for name, line, _ in shown]
        self.m.frames[self.first_frame :] = made
        self.shown = shown

    # Control flow

    def phis_of(self, label: str) -> list[Operation]:
        return [each for each in self.function.blocks.get(label, ()) if each.opcode == "phi"]

    def incoming(self, source: str, target: str) -> list[Number]:
        return [self.number(phi.operands[phi.labels.index(source)]) for phi in self.phis_of(target)]

    def join(self, label: str) -> list[Number]:
        """Go on where the jumps to `label` meet. Those that repeat a loop are yet to come."""
        vec.builder().position_at_end(self.heads[label])
        edges, names = self.edges[label], [phi.result for phi in self.phis_of(label)]
        _, first, self.m.scope, self.depth = edges[0]
        is_loop = len(edges) < len(self.flow.sources[label])
        self.phis[label], joined = [], []
        for i, value in enumerate(first):
            arrived = [edge.values[i] for edge in edges]
            is_doubtful = self.m.checks and is_loop and names[i] in self.flow.doubtful
            phi = Verbatim(f"phi i{value.bits} ")
            shadow = Verbatim(phi.text) if is_doubtful or any(each.shadow for each in arrived) else None
            self.phis[label].append((phi, shadow))
            joined.append(
                Number(
                    phi.get_reference(), value.bits, shadow and shadow.get_reference(), origins_of(*arrived)
                )
            )
        self.values.update(zip(names, joined, strict=False))
        return joined

    def replay_from(self, label: str | None) -> None:
        """Emit a block, and those that follow with no branch or join between, so registers stay values."""
        try:
            while label:
                self.memory.in_loop = label in self.flow.in_loops
                name, block = label, self.function.blocks[label]
                if (mark := self.unit.marks.get((self.function.name, label))) is not None:
                    self.note_reached(mark)
                for operation in block:
                    frames = self.module.debug.frames(operation.location)
                    if frames is not self.shown and (frames or operation.opcode == "call"):
                        self.locate(frames)
                    if self.costs:
                        self.count(operation, self.costs.of(operation))
                    try:
                        if operation is block[-1]:
                            label = self.leave_block(name, operation)
                        elif operation.opcode != "phi":
                            self.execute(operation)
                    except NotModelled as gap:
                        if not self.unit.is_kernel:
                            raise
                        self.m.throw(NotModelled, str(gap))
        except Diverged:
            self.calls.abandon()

    def count(self, operation: Operation, cost: int | None) -> None:
        self.m.count_scalar(cost)

    def leave_block(self, label: str, last: Operation) -> str | None:
        m, b, targets = self.m, vec.builder(), self.flow.successors(label)
        trap = next((self.flow.traps[each] for each in last.labels if each in self.flow.traps), None)
        if trap is not None:
            self.traps.check(trap, self.passes(last), self.function.blocks[targets[0]] if targets else [])
        if len(targets) == 1 and self.flow.sources[targets[0]] == [label]:
            results = [phi.result for phi in self.phis_of(targets[0])]
            self.values.update(zip(results, self.incoming(label, targets[0]), strict=True))
            return targets[0]
        m.settle()
        if last.opcode == "ret":
            self.arrive("return", list(map(self.number, last.operands)))
        elif last.opcode not in ("br", "switch", "unreachable"):
            raise unsupported(last.opcode)
        elif not targets:
            m.throw(KernelError, "the function reached code that it calls unreachable")
        else:
            for condition, target in self.conditions(last) if len(targets) > 1 else ():
                taken, otherwise = b.append_basic_block(), b.append_basic_block()
                b.cbranch(condition.value.ir, taken, otherwise)
                b.position_at_end(taken)
                self.jump(label, target)
                b.position_at_end(otherwise)
            self.jump(label, targets[-1 if last.opcode == "br" else 0])
        return None

    def passes(self, branch: Operation) -> Operand | None:
        """The condition on which a branch avoids its trap. clang's own checks go on when theirs holds."""
        if branch.opcode == "br" and len(branch.labels) == 2 and branch.labels[0] not in self.flow.traps:
            return branch.operands[0]
        return None

    def conditions(self, last: Operation) -> list[tuple[Number, str]]:
        tested = self.number(last.operands[0])
        require_defined(self.m, tested, "decides a branch")
        if last.opcode == "br":
            return [(tested, last.labels[0])]
        cases = zip(last.operands[1:], last.labels[1:], strict=True)
        return [
            (Number(emit(f"icmp eq {case.type} {tested.text}, {case.text}"), 1), to) for case, to in cases
        ]

    def jump(self, source: str, target: str) -> None:
        m, order, values = self.m, self.flow.order, self.incoming(source, target)
        latches = [each for each in self.flow.sources[target] if order[each] >= order[target]]
        for wait in self.unit.waits.get(self.function.name, ()) if m.scope is None else ():
            cross(m, wait, source, target, zip(self.phis_of(target), values, strict=True))
        if source in latches:
            m.repeat_loop(self.loops.get(target))
        elif latches:
            m.loops_seen += 1
            hints = (self.module.debug.unroll(self.function.blocks[each][-1].loop) for each in latches)
            self.loops[target] = m.enter_loop(max(hints))
        self.arrive(target, values)

    def arrive(self, target: str, values: list[Number]) -> None:
        self.edges[target].append(Edge(vec.builder().block, values, self.m.scope, self.depth))
        vec.builder().branch(self.heads[target])

    def enter_scope(self) -> None:
        m = self.m
        self.depth += 1
        if self.depth == 1:
            innermost = m.frames[max(len(m.frames) - 1, self.first_frame) :]
            del m.frames[len(m.frames) - len(innermost) :]
            vector.enter(m.core, m.site)
            m.open_scope()
            m.frames += innermost
            self.registers.open_scope()

    def leave_scope(self) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.m.settle()
            self.m.close_scope()
            vector.leave(self.m.core)

    # Values

    def number(self, operand: Operand) -> Number:
        type_, text = operand
        if text in self.values:
            return self.values[text]
        if text in self.pairs:
            result, wrapped = self.pairs[text]
            return result.resized(self.layout.bits(type_)).with_piece(result.bits, wrapped)
        if text.endswith(")") and text.partition(" ")[0] != "splat":
            return self.evaluate(read_expression(text))
        if text in self.module.static_arrays:
            return self.static_array(text)
        if text.startswith("@"):
            self.unit.require_usable(text)
        bits = self.layout.bits(type_)
        if text.startswith("%"):  # made on a path that ends in a fault, as this one must then do
            return Number("0", bits)
        return Number(str(int.from_bytes(self.module.bytes_of(operand), "little") % (1 << bits)), bits)

    def note_reached(self, mark: int) -> None:
        self.m.core.launch.marks.store(mark, integer(1))

    def static_array(self, name: str) -> Number:
        return Number.of(static_array(self.m, self.module, name))

    def execute(self, operation: Operation) -> None:
        opcode, operands, value = operation.opcode, operation.operands, None
        if opcode == "store":
            self.memory.store(
                operands[1], self.number(operands[1]), self.number(operands[0]), operation.align
            )
        elif opcode == "call":
            value = self.call(operation)
        elif opcode != "fence":
            value = self.evaluate(operation)
        if value is not None:
            self.values[operation.result] = value

    def evaluate(self, operation: Operation) -> Number:
        opcode, operands = operation.opcode, operation.operands
        if opcode == "alloca":
            return Number.of(self.memory.variables[operation.result].word)
        if opcode == "load":
            bits = self.layout.bits(operation.type)
            is_copy = operands[0].type == "ubptr" and operation.result not in self.flow.used
            load = self.memory.load_for_copy if is_copy and self.m.scope is None else self.memory.load
            return load(operands[0], self.number(operands[0]), bits, operation.align)
        if opcode == "getelementptr":
            return self.step(operation)
        if opcode == "extractvalue" and operands[0].text in self.pairs:
            return self.pairs[operands[0].text][int(operands[1].text)]
        if not operands:
            raise unsupported(opcode)
        value = arithmetic.compute(operation, list(map(self.number, operands)), self.layout)
        if opcode == "inttoptr" and operation.type == "ubptr" and self.unit.is_kernel:
            return value._replace(text=Number.of(ub_word(self.m, value.word())).text)
        return value

    def step(self, operation: Operation) -> Number:
        nbytes, indices = self.layout.steps(operation)
        base = self.number(operation.operands[0])
        steps = [(self.number(index), stride, self.is_short(index)) for index, stride in indices]
        word = base.word()
        for index, stride, is_short in [*steps, (Number(str(nbytes), 64), 1, abs(nbytes) < 2**32)]:
            if index.constant != 0:
                count = index.word("sext")
                is_near = is_short and stride <= SHORT_STRIDE
                word = word + count * stride if is_near else vector.stepped(word, count, stride)
        return spoiled(base._replace(text=Number.of(word).text), *(index for index, _, _ in steps))

    def is_short(self, index: Operand) -> bool:
        made = self.flow.definitions.get(index.text)
        source = made.operands[0] if made and made.opcode in ("zext", "sext") else index
        return self.layout.bits(source.type) <= 32

    # Calls

    def call(self, call: Operation) -> Number | None:
        m, callee = self.m, call.detail
        if callee in ("@vreg_enter", "@vreg_leave"):
            (self.enter_scope if call.operands else self.leave_scope)()
            return None
        if callee == "@vreg_undefined":
            return Number("205", 8, "255" if m.checks else None, (source_name(call.result),))
        if callee.startswith("@vreg_narrowed_"):
            return self.number(call.operands[0]).resized(self.layout.bits(call.type))
        if callee == "@vreg_reachable":
            return simt_warps.require_reachable(m.core, self.number(call.operands[0]).word(), m.site)
        if callee == "@vreg_simt_bound":
            return None
        if callee == "@vreg_argument":
            return Number.of(self.arguments[call.result])
        if callee == "@vreg_lacks":
            raise NotModelled(self.unit.gaps[int(call.operands[0].text)])
        if callee.startswith("@vreg_"):
            if self.shown:
                m.frames[-1].subject = self.unit.first_argument(self.shown[-1])
            return getattr(self.calls, callee.removeprefix("@vreg_"))(*call.operands)
        if callee.startswith(HINTS):
            return None
        if callee in ASSERTIONS:
            m.throw(AssertionError, "an assertion failed")
        if callee == "@llvm.ubsantrap":
            self.traps.check(int(call.operands[0].text), None, [])
            return None
        arguments = list(map(self.number, call.operands))
        if callee.startswith(("@llvm.memcpy.", "@llvm.memmove.", "@llvm.memset.")):
            return (self.memory.fill if "memset" in callee else self.memory.move)(*arguments[:3])
        if arithmetic.WITH_OVERFLOW.fullmatch(callee):
            self.pairs[call.result] = arithmetic.with_overflow(call, *arguments)
            return None
        if arithmetic.INTRINSICS.fullmatch(callee):
            return arithmetic.intrinsic(call, arguments)
        if callee.startswith("%"):
            return self.call_indirectly(call, arguments)
        if callee not in self.module.texts:
            raise NotModelled(f"the function calls {readable(callee)}, and vreg has no definition of that")
        if m.scope is None:
            return self.call_routine(callee, call.type, arguments)
        return self.call_in_place(callee, arguments)

    def call_in_place(self, callee: str, arguments: list[Number]) -> Number | None:
        callers = (*self.callers, self.function.name)
        if callee in callers or len(callers) > MAX_NESTING:
            raise KernelError(f"{readable(callee)} is recursive, and a vector function cannot be")
        return type(self)(self.m, self.unit, callee, self.routine, callers).run(arguments)

    def call_routine(self, callee: str, returns: str, arguments: list[Number]) -> Number | None:
        m, widths = self.m, [] if returns == "void" else [self.layout.bits(returns)]
        memory = m.allocate(room_for_words([*(each.bits for each in arguments), *widths, 1]))
        to_words(memory, arguments, m.checks)
        m.call_routine(self.routine(callee), memory, may_change_ctrl=True)
        return next(iter(from_words(memory, widths, m.checks)), None)

    def call_indirectly(self, call: Operation, arguments: list[Number]) -> Number | None:
        """Try each function whose address is taken, and whose parameters fit."""
        m, address = self.m, self.number(Operand("ptr", call.detail))
        bits = 0 if call.type == "void" else self.layout.bits(call.type)
        if m.scope is not None:
            raise NotModelled("vreg does not model a call through a pointer inside a vector function")
        require_defined(m, address, "is called as a function")
        result, found = m.allocate(room_for_words([bits, 1])), vec.const(0, Number("0", 1).value.dtype)
        for name in self.module.indirect:
            widths = [self.layout.bits(each.type) for each in self.module.function(name).parameters]
            if widths == [each.bits for each in arguments]:

                def call_it(name: str = name) -> None:
                    returned = self.call_routine(name, call.type, arguments)
                    to_words(result, [returned] if returned else [], m.checks)

                is_it = address.word() == integer(self.module.address_of(name))
                vec.branch(is_it, call_it)
                found |= is_it
        m.require(found, KernelError, "this calls through a pointer that leads to no function")
        return from_words(result, [bits], m.checks)[0] if bits else None
