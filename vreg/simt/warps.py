"""From one thread's function to one that runs a whole block, a warp at a time.

A warp goes through all blocks in one order. Each block has a mask of the lanes that have jumped to it, and is
skipped if there are none. A loop repeats while its head has lanes, so those that left wait at its exits.

    if (c) A; else B;  C          m = mask;  if (m & c) A;  if (m & ~c) B;  C under m

A warp gives way to the next at a barrier, and after each trip of an outermost loop or of one that polls.
So the block moves through memory together. What a warp holds meanwhile lies in its frame.
"""

from collections import defaultdict
from contextlib import nullcontext
from typing import NamedTuple

from vreg.faults import KernelError, NotModelled
from vreg.native.functions import symbol
from vreg.native.structs import ctype
from vreg.native.syntax import Function, Operand, Operation
from vreg.native.waits import advancing
from vreg.runtime import private, simt_warps
from vreg.simt import lanes, primitives
from vreg.simt.flow import COMPLAIN, FAIL, Flow, Loop, marker
from vreg.simt.text import Text, Value, lanes_of, size_of
from vreg.simt.uniformity import Uniformity
from vreg.state import interrupts
from vreg.state.core import Core, LaunchState
from vreg.state.simt import LANES, MAX_FRAME_BYTES, Kind

HARMLESS_NATIVES = FAIL, COMPLAIN, f"@{symbol(private.at_address)}"
READING = {"", "load", "flaws", "index", "thread", "reached", "work"}  # no other warp sees their order
READING_TRIPS = 4  # in one turn
Key = tuple[str, str]  # "value", "phi" or "mask", and a name


class Slot(NamedTuple):
    """Memory that carries something from block to block. LLVM turns those on the stack into registers."""

    pointer: str
    like: Value


def _polls(operation: Operation) -> bool:
    kind = marker(operation)
    return kind == "reach" or (kind == "load" and int(operation.operands[-1].text) == Kind.POLL)


class Warps:
    def __init__(self, function: Function) -> None:
        self.function, self.flow, self.t = function, Flow(function), Text()
        self.facts = Uniformity(self.flow, [each.text for each in function.parameters])
        self.values: dict[str, lanes.Result] = {}  # of the block that is being written
        self.invariants: dict[str, lanes.Result] = {
            x.text: Value(x.text, x.type) for x in function.parameters
        }
        self.invariants[function.parameters[0].text] = Value("%core", "i64")
        self.slots: dict[Key, list[Slot]] = {}
        self.t.reads_flaws = any(marker(each) == "flaws" for each in function.operations())
        self.trips = self.t.slot("i32")  # of this turn
        self.resumes: list[str] = []
        self.frame_bytes = 0
        self.watched: dict[str, list[Operation]] = {}  # for each loop that polls, the phis that steer it
        for loop in self.flow.loops.values():
            deciding = self.facts.deciding(loop)
            steering = [each for each in self.flow.phis(loop.head) if each in deciding]
            operands = {each.result: [x.text for x in each.operands] for each in deciding}
            if not advancing([each.result for each in steering], operands) or any(map(_polls, deciding)):
                self.watched[loop.head] = steering
        self.yielding = {
            head for head, loop in self.flow.loops.items() if head in self.watched or self._is_strided(loop)
        }

    def _is_strided(self, loop: Loop) -> bool:
        blocks = (self.flow.blocks[label] for label in loop.blocks)
        kinds = {marker(each) for block in blocks for each in block}
        has_access = not kinds.isdisjoint(("load", "store", "reach"))
        return has_access and "barrier" not in kinds and len(self.flow.around(loop.head)) == 1

    def _only_reads(self, loop: Loop) -> bool:
        return {marker(each) for label in loop.blocks for each in self.flow.blocks[label]} <= READING

    # Slots

    def _uses(self, label: str) -> list[Operand]:
        flow, block = self.flow, self.flow.blocks[label]
        used = [x for each in block if each.opcode != "phi" for x in each.operands]
        for guard in (each for each in block if each.opcode == "guard"):
            used += [x for each in flow.faults[guard.labels[0]] for x in self._read(each, guard.labels[1])]
        for target in flow.successors(label):
            used += [x for phi in flow.phis(target) for x in self._read(phi, label)]
            if label == getattr(flow.loops.get(target), "latch", None):
                used += [Operand(phi.type, phi.result) for phi in self.watched.get(target, ())]
        return used

    def _read(self, operation: Operation, source: str) -> tuple[Operand, ...]:
        if operation.opcode == "phi":
            return (operation.operands[operation.labels.index(source)],)
        return operation.operands

    def _lifetimes(self) -> dict[Key, list[tuple[int, int]]]:
        """When each slot holds something. Block r starts at 3r, ends at 3r + 1, and repeats at 3r + 2."""
        flow, rank = self.flow, self.flow.rank
        homes = {each.result: label for label in flow.order for each in flow.blocks[label] if each.result}
        times: dict[Key, list[tuple[int, int]]] = defaultdict(list)
        for label in flow.order:
            for name in dict.fromkeys(each.text for each in self._uses(label)):
                if homes.get(name, label) != label and name not in self.facts.invariant:
                    ends = (3 * rank[x.latch] + 2 for x in flow.around(label) if homes[name] not in x.blocks)
                    times["value", name].append((3 * rank[homes[name]], next(ends, 3 * rank[label])))
            waits = [(3 * rank[label], 3 * rank[label])]
            for source in flow.sources[label]:
                start = next((x.head for x in flow.around(source) if label not in x.blocks), source)
                end = 3 * rank[label] if rank[source] < rank[label] else 3 * rank[source] + 2
                waits.append((3 * rank[start], end))
            for key in (("mask", label), *(("phi", phi.result) for phi in flow.phis(label))):
                times[key] = waits
        return times

    def _place_slots(self) -> None:
        flow = self.flow
        pauses = [3 * flow.rank[flow.loops[head].latch] + 2 for head in self.yielding]
        pauses += [3 * flow.rank[label] + 1 for label in flow.order if self._has_barrier(label)]
        for key, times in self._lifetimes().items():
            kinds = [Value("", "i32")]
            if key[0] != "mask":
                made = self.facts.definitions[key[1]]
                types = made.type.strip("{ }").split(", ")
                if made.opcode == "extractvalue":  # its type is that of the whole
                    types = [types[int(made.operands[1].text)]]
                kinds = [Value("", each, key[1] in self.facts.varying) for each in types]
            is_kept = any(start <= pause <= end for start, end in times for pause in pauses)
            self.slots[key] = [self._new_slot(each, is_kept, key[0] == "mask") for each in kinds]
        if self.frame_bytes > MAX_FRAME_BYTES:
            raise NotModelled(f"a warp may hold {MAX_FRAME_BYTES} bytes of values while others run")

    def _new_slot(self, like: Value, is_kept: bool, is_mask: bool) -> Slot:
        if not is_kept:
            slot = Slot(self.t.slot(like.held), like)
            self._clear(slot, is_mask)
            return slot
        size = 4 if like.held == "i32" else size_of(like.type) * (LANES if like.varies else 1)
        start = self.frame_bytes + -self.frame_bytes % min(size, 64)
        self.frame_bytes = start + size
        return Slot(self.t.let(f"getelementptr i8, ptr %frame, i64 {start}"), like)

    def _clear(self, slot: Slot, is_mask: bool = False) -> None:
        """So that LLVM does not carry its old value around."""
        if is_mask or slot.pointer in self.t.allocas:
            self._store(slot, slot.like._replace(text="0" if slot.like.held == "i32" else "undef"))

    def _load(self, slot: Slot) -> Value:
        return slot.like._replace(text=self.t.let(f"load {slot.like.held}, ptr {slot.pointer}, align 1"))

    def _store(self, slot: Slot, value: Value) -> None:
        self.t.do(f"store {self.t.spread(value) if slot.like.varies else value}, ptr {slot.pointer}, align 1")

    def _parts(self, operand: Operand) -> tuple[Value, ...]:
        type_, text = operand
        if text[0] != "%":
            parts = type_.strip("{ }").split(", ")
            is_empty = text in ("undef", "poison", "zeroinitializer")
            if len(parts) > 1 and not is_empty:
                return tuple(Value(x.split()[1], x.split()[0]) for x in text.strip("{ }").split(", "))
            return tuple(Value("zeroinitializer" if is_empty else text, each) for each in parts)
        found = self.values.get(text) or self.invariants.get(text)
        if found is None:
            return tuple(map(self._load, self.slots["value", text]))
        return (found,) if isinstance(found, Value) else found

    def _define(self, name: str, result: lanes.Result | tuple[Value, ...]) -> None:
        parts = (result,) if isinstance(result, Value) else result
        if name in self.facts.varying:
            parts = tuple(map(self.t.spread, parts))
        self.values[name] = parts[0] if len(parts) == 1 else (parts[0], parts[1])
        for slot, part in zip(self.slots.get(("value", name), ()), parts, strict=False):
            self._store(slot, part)

    # Operations

    def _result(self, operation: Operation, lane: str = "") -> lanes.Result | None:
        """With `lane`, for that lane alone."""
        t, callee = self.t, operation.detail
        parts = [self._parts(each) for each in operation.operands]
        parts = [tuple(t.lane(x, lane) for x in each) for each in parts] if lane else parts
        if operation.opcode == "extractvalue":
            return parts[0][int(operation.operands[1].text)]
        if operation.opcode == "copy" and len(parts[0]) == 2:
            return parts[0][0], parts[0][1]
        operands = [each[0] for each in parts]
        if kind := marker(operation):
            return getattr(primitives, kind)(t, operation.type, callee.split(".")[2], *operands)
        if callee.startswith(("@llvm.assume", "@llvm.lifetime")):
            return None
        is_foreign = callee.startswith("@vreg.") and callee not in HARMLESS_NATIVES
        if operation.opcode in ("store", "alloca") or is_foreign:
            raise KernelError("this function makes a call that a SIMT function cannot make")
        if operation.opcode != "call" or callee.startswith("@llvm."):
            return lanes.compute(t, operation, operands)
        if callee in (FAIL, COMPLAIN) and not lane:
            return self._result(operation, self._blame(t.mask))
        if any(each.varies for each in operands):
            return t.each_lane(callee, operation.type, operands)
        return Value(
            t.let(f"call {operation.type} {callee}({', '.join(map(str, operands))})"), operation.type
        )

    def _blame(self, mask: str) -> str:
        """Name the first of these lanes in the fault that follows."""
        t = self.t
        lane = t.first_lane(mask)
        thread = t.let(f"add i64 %first, {t.let(f'zext i32 {lane} to i64')}")
        t.do(f"store i64 {t.let(f'add i64 {thread}, 1')}, ptr {self._of_core('simt_thread')}")
        return lane

    def _of_core(self, field: str) -> str:
        return self.t.let(f"getelementptr i8, ptr %state, i64 {getattr(ctype(Core), field).offset}")

    def _taking(self, condition: Value, is_taken: bool) -> str:
        """The active lanes in which a condition is as given."""
        t, bits = self.t, self.t.spread(condition).text
        return t.let(f"and i32 {t.mask}, {bits if is_taken else t.let(f'xor i32 {bits}, -1')}")

    def _guard(self, guard: Operation) -> None:
        t, (target, source), outer = self.t, guard.labels, dict(self.values)
        failing = self._taking(self._parts(guard.operands[0])[0], guard.detail == "True")
        with t.when(t.any(failing), is_rare=True):
            lane = self._blame(failing)
            for each in self.flow.faults[target][:-1]:
                if each.opcode == "phi":
                    each = each._replace(opcode="copy", operands=self._read(each, source))
                if result := self._result(each, lane):
                    self.values[each.result] = result
            if self.flow.faults[target][-1].opcode == "unreachable":
                t.do("unreachable")
        self.values = outer

    # Control flow

    def _has_barrier(self, label: str) -> bool:
        return any(marker(each) == "barrier" for each in self.flow.blocks[label][-2:])

    def _jump(self, source: str, target: str, mask: str, is_loop_exit: bool) -> None:
        t, flow = self.t, self.flow
        is_first = target in flow.loops or (source == min(flow.sources[target], key=flow.rank.__getitem__))
        for phi in flow.phis(target):
            arriving = self._parts(self._read(phi, source)[0])
            if source == getattr(flow.loops.get(target), "latch", None) and phi in self.watched.get(
                target, ()
            ):
                self._note_change(arriving[0], self._parts(Operand(phi.type, phi.result))[0], mask)
            for slot, new in zip(self.slots["phi", phi.result], arriving, strict=True):
                self._store(
                    slot, new if is_first and not is_loop_exit else t.blend(mask, new, self._load(slot))
                )
        (slot,) = self.slots["mask", target]
        self._store(slot, Value(t.let(f"or {self._load(slot)}, {mask}"), "i32"))

    def _note_change(self, new: Value, old: Value, mask: str) -> None:
        t, bits = self.t, new.type if new.type[0] == "i" else f"i{8 * size_of(new.type)}"
        x, y = (t.let(f"bitcast {t.wide(each)} to {lanes_of(bits)}") for each in (new, old))
        changed = t.varying(t.let(f"icmp ne {lanes_of(bits)} {x}, {y}"), "i1")
        with t.when(t.any(t.let(f"and {changed}, {mask}"))):
            t.do(f"store i64 1, ptr {t.field('progress')}")

    def _pause(self, target: str) -> None:
        """Let the next warp run. This one later goes on at `target`."""
        self.resumes.append(target)
        self.t.do(f"store i32 {len(self.resumes)}, ptr %resume")
        self.t.do("br label %next")

    def _block(self, label: str) -> None:
        t, block, self.values, after = self.t, self.flow.blocks[label], {}, self.t.name()
        for each in block:
            for slot in self.slots.get(("value", each.result), ()):
                self._clear(slot)
        (slot,) = self.slots["mask", label]
        t.mask, t.in_loop = self._load(slot).text, bool(self.flow.around(label))
        arrived = {
            x.result: tuple(map(self._load, self.slots["phi", x.result])) for x in self.flow.phis(label)
        }
        for held in (each for name in arrived for each in self.slots["phi", name]):
            self._clear(held)
        with t.when(t.any(t.mask)):
            self._clear(slot, is_mask=True)
            for each in block[:-1]:
                if each.opcode == "guard":
                    self._guard(each)
                elif each.result not in self.facts.invariant:
                    result = arrived.get(each.result) or self._result(each)
                    if result:
                        self._define(each.result, result)
            self._leave(label, block[-1])
            if self._has_barrier(label):
                self._pause(after)
        t.go(after)

    def _leave(self, label: str, last: Operation) -> None:
        if last.opcode not in ("br", "ret", "unreachable"):
            raise NotModelled(f"vreg does not model LLVM's `{last.opcode}` in a SIMT function")
        for index, target in enumerate(last.labels):
            condition = self._parts(last.operands[0])[0] if last.operands else Value("true", "i1")
            mask = self._taking(condition, index == 0)
            is_exit = any(target not in loop.blocks for loop in self.flow.around(label))
            with self.t.when(self.t.any(mask)) if is_exit else nullcontext():
                self._jump(label, target, mask, is_exit)

    def _repeat(self, loop: Loop, head: str) -> None:
        t = self.t
        with t.when(t.any(self._load(self.slots["mask", loop.head][0]).text)):
            if loop.head not in self.watched and loop.head in self.yielding and self._only_reads(loop):
                trips = t.let(f"add i32 1, {t.let(f'load i32, ptr {self.trips}')}")
                t.do(f"store i32 {trips}, ptr {self.trips}")
                with t.when(t.let(f"icmp ult i32 {trips}, {READING_TRIPS}")):
                    t.do(f"br label {head}")
            if loop.head in self.yielding:
                again = t.field("again")
                t.do(f"store i64 {t.let('or i64 %bit, ' + t.let(f'load i64, ptr {again}'))}, ptr {again}")
                if loop.head not in self.watched:
                    t.do(f"store i64 1, ptr {t.field('progress')}")
                return self._pause(head)
            fuel = self._of_core("fuel")
            left = t.let(f"add i64 {t.let(f'load i64, ptr {fuel}')}, -8")
            t.do(f"store i64 {left}, ptr {fuel}")
            with t.when(t.let(f"icmp slt i64 {left}, 0"), is_rare=True):
                t.native(interrupts.poll)
            t.do(f"br label {head}")

    def _begin(self) -> None:
        t = self.t
        t.do("%state = inttoptr i64 %core to ptr")
        launch = t.let(f"load ptr, ptr {self._of_core('launch')}")
        t.do(f"%simt = getelementptr i8, ptr {launch}, i64 {ctype(LaunchState).simt.offset}")
        for name, each in self.facts.definitions.items():
            if name in self.facts.invariant and (result := self._result(each)):
                self.invariants[name] = result

    def _choose_warp(self) -> None:
        t, ready = self.t, self.t.slot("i64")
        t.do(f"store i64 0, ptr {ready}")
        t.go("%next")
        with t.when(t.let(f"icmp eq i64 {t.let(f'load i64, ptr {ready}')}, 0")):
            t.do(f"store i64 {(warps := t.native(simt_warps.next_round))}, ptr {ready}")
            with t.when(t.let(f"icmp eq i64 {warps}, 0")):
                t.do("br label %done")
        t.do(f"%ready = load i64, ptr {ready}")
        t.do("%warp = call i64 @llvm.cttz(i64 %ready, i1 true)")
        t.do(f"store i32 0, ptr {self.trips}")
        t.do("%bit = shl i64 1, %warp")
        t.do(f"store i64 {t.let('xor i64 %ready, %bit')}, ptr {ready}")
        t.do(f"%first = mul i64 %warp, {LANES}")
        t.do(f"store i64 %first, ptr {t.field('first_thread')}")
        t.do(f"%resume = getelementptr i32, ptr {t.field('resume')}, i64 %warp")
        t.do(f"%frame = getelementptr [FRAME x i8], ptr {t.field('frames')}, i64 %warp")

    def _start_warp(self) -> None:
        t = self.t
        t.start("%start")
        for (kind, _), (slot, *_) in self.slots.items():
            if kind == "mask":
                self._clear(slot, is_mask=True)
        left = t.let(f"sub i64 {t.let('load i64, ptr ' + t.field('count'))}, %first")
        beyond = t.let(f"shl i64 -1, {t.let(f'call i64 @llvm.smin(i64 {left}, i64 {LANES})')}")
        mask = t.let(f"trunc i64 {t.let(f'xor i64 {beyond}, -1')} to i32")
        self._store(self.slots["mask", self.flow.entry][0], Value(mask, "i32"))

    def text(self) -> str:
        """The definition, under the thread's own name and parameters."""
        t, heads = self.t, {}
        self._begin()
        no_view, begun = t.field("no_view"), len(t.lines)
        self._choose_warp()
        self._place_slots()
        state, switch = t.let("load i32, ptr %resume"), len(t.lines)
        self._start_warp()
        for label in self.flow.order:
            heads[label] = t.go(t.name())
            self._block(label)
            for loop in reversed(self.flow.around(label)):
                if loop.latch == label:
                    self._repeat(loop, heads[loop.head])
        t.do(f"store i64 1, ptr {t.field('progress')}")
        t.do("br label %next\ndone:\nret void")
        cases = " ".join(f"i32 {number}, label {label}" for number, label in enumerate(self.resumes, 1))
        t.lines.insert(switch, f"switch i32 {state}, label %start [{cases}]")
        t.lines[begun:begun] = [f"store ptr {no_view}, ptr {each}" for each in t.remembered]
        parameters = ", ".join(["i64 %core", *(" ".join(each) for each in self.function.parameters[1:])])
        body = "\n".join([*(f"{x} = alloca {y}" for x, y in t.allocas.items()), *t.lines])
        body = body.replace("[FRAME x", f"[{self.frame_bytes + 63 & -64} x")
        return f"define internal void {self.function.name}({parameters}) noinline nounwind {{\n{body}\n}}\n"
