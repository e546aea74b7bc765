"""Working out a vector function's scalars before it runs, for whole ranges of its loops' trips.

A loop's trip count, and the step of each variable that it carries, are first guessed from its first trip.
Then *guards* are emitted that prove the guesses by induction, so a wrong guess only costs the call its plan:

    left = count                        the guess: `left` falls by min(count, 64) in each trip
    for i in range(trips):              the guard: in all trips but the last, which leads to no other,
        left -= min(left, 64)           the comparison has one result, and the new value is the guessed one

A value that is the same in all the trips in question is computed by a copy of its own instruction.
"""

from __future__ import annotations

import functools
import operator
import re
from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto

from llvmlite import ir

from vreg.checks import bits
from vreg.dtypes import BOOL, I64, U32, U64
from vreg.emit.twins.linear import ARITHMETIC, MAX_TRIPS, TRUE, ZERO, Linear, Trips, chosen, widened
from vreg.emit.twins.listing import NAME, Line, Unsuitable, bits_of, reachable
from vreg.emit.twins.nest import ANYWHERE, Loop, Merge, Nest, Paths, type_of
from vreg.emit.twins.slicing import CONSTANT, DATA, INPUTS, READ, WRITE
from vreg.native import vec
from vreg.native.builder import Instruction
from vreg.native.structs import size_of
from vreg.native.vec import IRValue, Text, maximum, minimum, where
from vreg.runtime import private
from vreg.state.addresses import BIAS
from vreg.state.core import Core


class Mode(Enum):
    """Some trips of a loop."""

    ALL = auto()
    USUAL = auto()  # all but the last
    LAST = auto()
    EXIT = auto()  # the test that ends the loop, and what is left of its values afterwards
    FIRST = auto()  # these two are for guessing, and have no guards
    ANY = auto()


When = tuple[tuple[Loop, Mode], ...]  # for each loop around a block
Value = str | Linear  # the text of an operand, if it has no slope

_INTEGERS = re.compile(r"(\w+) +(?:(\w+) +)?i(\d+) ([^,]+), ([^,]+)$")
_CAST = re.compile(r"\w+ i(\d+) (\S+) to i(\d+)$")
_SELECT = re.compile(r"select +i1 (\S+), i(\d+) (\S+), i\d+ (\S+)$")
_OVERFLOW = re.compile(r"([su])(add|sub|mul)\.with\.overflow\.i(\d+)\W+i\d+ (\S+), i\d+ ([^)]+)")
_TABLE = re.compile(r'getelementptr i8, ptr (@"([^"]+)"), i64 (\S+)$')
_DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_MAY_BE_POISON = ("shl", "lshr", "ashr", "fptosi", "fptoui", "extractelement", "insertelement")


def run(text: str) -> str:
    return Instruction(vec.builder(), vec.POINTER, "copy", (), text).get_reference()


def linear(value: Value, nbits: int) -> Linear:
    if isinstance(value, Linear):
        return value
    return Linear(nbits, word(value if nbits == 64 else run(f"zext i{nbits} {value} to i64")), {})


def word(text: str) -> IRValue:
    return IRValue(Text(vec.llvm_type(I64), text), I64)


def flag(text: str) -> IRValue:
    return IRValue(Text(vec.llvm_type(BOOL), text), BOOL)


def _plain(x: Linear) -> Value:
    if x.slopes:
        return x
    text = x.base.ir.get_reference()
    return text if x.bits == 64 else run(f"trunc i64 {text} to i{x.bits}")


def _is_guess(when: When) -> bool:
    return any(mode in (Mode.FIRST, Mode.ANY) for _, mode in when)


class Evaluation:
    """It emits code without branches, and without effects. That code is safe whatever the arguments are."""

    def __init__(self, nest: Nest) -> None:
        self.nest, self.core = nest, Core(word(nest.listing.core))
        self.guards: dict[IRValue, list[IRValue]] = defaultdict(list)  # by when they must hold
        self._proofs: list[Callable[[], None]] = []
        self._values: dict[tuple[str, When], Value] = {}
        self._slopes: dict[tuple[str, When], IRValue] = {}
        self._counts: dict[tuple[Loop, When], IRValue] = {}
        self._reached: dict[tuple[Paths, When], IRValue] = {}

    def finish(self) -> None:
        """Add the guards that prove the guesses."""
        while self._proofs:
            self._proofs.pop()()

    # Which trips run

    def when(self, label: str, modes: When = (), otherwise: Mode = Mode.ALL) -> When:
        given = dict(modes)
        return tuple((loop, given.get(loop, otherwise)) for loop in self.nest.chains[label])

    def count(self, loop: Loop, when: When) -> IRValue:
        """How many trips of one of its loops a `when` stands for."""
        depth = len(self.nest.chains[loop.header]) - 1
        total, mode = self._trip_count(loop, when[:depth]), when[depth][1]
        return total if mode is Mode.ALL else total - 1 if mode is Mode.USUAL else minimum(total, 1)

    def holds(self, paths: Paths, when: When) -> IRValue:
        def taken(path: tuple[tuple[str, bool], ...]) -> IRValue:
            tests = (flag(self.text(name, when)) if on else ~flag(self.text(name, when)) for name, on in path)
            return functools.reduce(operator.and_, tests, TRUE)

        return functools.reduce(operator.or_, map(taken, sorted(paths)))

    def _is_reached(self, paths: Paths, when: When) -> IRValue:
        if (paths, when) not in self._reached:
            if any(paths):
                found = self._is_reached(frozenset([()]), when) & self.holds(paths, when)
            elif when:
                loop, mode = when[-1]
                found = self._is_reached(loop.entry, when[:-1])
                found = found if mode is Mode.EXIT else found & (self.count(loop, when) > 0)
            else:
                found = TRUE
            self._reached[paths, when] = found
        return self._reached[paths, when]

    def is_reached(self, label: str, when: When) -> IRValue:
        return self._is_reached(self.nest.paths[label] if label else frozenset([()]), when)

    def trips(self, label: str, when: When) -> Trips:
        def require(condition: IRValue) -> None:
            if not _is_guess(when):
                self.guards[self.is_reached(label, when)].append(condition)

        return Trips(lambda loop: ZERO if _is_guess(when) else self.count(loop, when), require)

    def _trip_count(self, loop: Loop, outer: When) -> IRValue:
        if (loop, outer) not in self._counts:
            (onward,) = (each for each in self.nest.targets[loop.test] if each in loop.blocks)
            name, on = self.nest.outcome(loop.test, onward)
            self._counts[loop, outer] = count = self._guess_count(name, on, (*outer, (loop, Mode.ANY)))

            def prove() -> None:
                for mode in (Mode.ALL, Mode.EXIT):
                    when = (*outer, (loop, mode))
                    goes_on = flag(self.text(name, when)) == int(on)
                    self.trips(loop.test, when).require(goes_on if mode is Mode.ALL else ~goes_on)
                self.trips(loop.test, when).require(count.view(U64) < MAX_TRIPS)

            self._proofs += [prove] * (not _is_guess(outer))
        return self._counts[loop, outer]

    def _guess_count(self, name: str, on: bool, when: When) -> IRValue:
        """The trips until the two sides of a comparison meet."""
        line, loop = self.nest.made_inside(self.nest.meaning(name)), when[-1][0]
        if not isinstance(line, Line) or not line.uses:
            raise Unsuitable("a loop's test is no comparison")
        if line.opcode == "select" and len(line.uses) == 3:  # a range whose step is not a constant
            yes, no = (self._guess_count(each, on, when) for each in line.uses[1:])
            return where(flag(self.text(line.uses[0], when)), yes, no)
        found = _INTEGERS.match(line.text)
        if not found or found[1] != "icmp" or found[3] == "1":
            return self._guess_count(line.uses[0], on != (line.opcode == "xor"), when)
        predicate, nbits = found[2], int(found[3])
        x, y = (linear(self.value(each, when), nbits) for each in found.groups()[3:])
        distance = widened(y.base, nbits, predicate[0] != "u") - widened(x.base, nbits, predicate[0] != "u")
        step = widened(x.slope(loop) - y.slope(loop), nbits, True)
        if predicate in ("eq", "ne"):
            distance = abs(distance)
        else:
            distance = (distance if (predicate[1] == "l") == on else -distance) + int(
                (predicate[2] == "e") == on
            )
        step = maximum(abs(step), 1).view(U64)
        return (maximum(distance, 0).view(U64) + (step - 1)).quotient(step).view(I64)

    # Values

    def value(self, name: str, when: When) -> Value:
        name = self.nest.meaning(name)
        made = self.nest.made_inside(name)
        if made is None:
            if name == "undef":
                raise Unsuitable("it reads a register that it has not made")
            return name
        if made.block != ANYWHERE:
            when = self.when(made.block, when, Mode.EXIT)
        if (name, when) not in self._values:
            if isinstance(made, Line):
                self._values[name, when] = self._compute(made, when)
            elif made.block in self.nest.loops:
                self._values[name, when] = self._carried(name, made, when)
            else:
                self._values[name, when] = self._merged(made, list(made.arrivals), when)
        return self._values[name, when]

    def text(self, name: str, when: When) -> str:
        """A value that must be the same in all of those trips."""
        value = self.value(name, when)
        if isinstance(value, str):
            return value
        block = self.nest.definitions[self.nest.meaning(name)].block
        trips = self.trips(block, self.when(block, when, Mode.EXIT) if block else when)
        return str(_plain(Linear(value.bits, trips.constant(value), {})))

    def length(self, name: str, when: When) -> tuple[IRValue, IRValue]:
        """How many of 256 bits are set, and whether they are the first ones."""
        line = self.nest.made_inside(self.nest.meaning(name))
        table = self._table_of(line) if isinstance(line, Line) and line.opcode == "load" else None
        if table and bytes(table[0].initializer.constant) == bits.PREFIXES.tobytes():
            return word(self.text(table[1], when)) >> 5, TRUE
        words = IRValue(Text(vec.llvm_type(U32, 8), self.text(name, when)), U32, 8)
        count = vec.call("ctpop", words).reduce("add").astype(I64)
        return count, ~(words != bits.short_prefix(count)).any()

    def dependence(self, name: str) -> set[Loop] | None:
        """The loops in which a value may change; None if data decides it."""
        made = [self.nest.made_inside(x) for x in reachable([self.nest.meaning(name)], self.nest.operands)]
        if any(isinstance(x, Line) and x.opcode == "load" and not self._is_steady(x) for x in made):
            return None
        return {self.nest.loops[x.block] for x in made if isinstance(x, Merge) and x.block in self.nest.loops}

    def _merged(self, merge: Merge, sources: list[str], when: When) -> Value:
        *others, last = sources
        found = self.value(merge.arrivals[last], when)
        for source in others:
            paths = (
                self.nest.edges[source, merge.block]
                if merge.block in self.nest.loops
                else self.nest.choice(merge, source)
            )
            found = self._choose(
                self.holds(paths, when), merge.type, self.value(merge.arrivals[source], when), found
            )
        return found

    def _choose(self, condition: IRValue, type_: str, yes: Value, no: Value) -> Value:
        if isinstance(yes, str) and isinstance(no, str):
            return run(f"select i1 {condition.ir.get_reference()}, {type_} {yes}, {type_} {no}")
        return chosen(condition, linear(yes, bits_of(type_)), linear(no, bits_of(type_)))

    def _carried(self, name: str, merge: Merge, when: When) -> Value:
        outer, (loop, mode), nbits = when[:-1], when[-1], bits_of(merge.type)
        if not merge.type.startswith("i") or nbits > 64:
            raise Unsuitable("a loop carries something other than an integer")
        (entry,) = merge.arrivals.keys() - loop.latches
        first = self.value(merge.arrivals[entry], outer)
        if mode is Mode.FIRST:
            return first

        def after(mode: Mode) -> Linear:
            return linear(self._merged(merge, loop.latches, (*outer, (loop, mode))), nbits)

        def prove() -> None:
            usual = (*outer, (loop, Mode.USUAL))
            step = after(Mode.USUAL).joined(linear(self.value(name, usual), nbits), operator.sub)
            trips = self.trips(loop.header, usual)
            trips.require(trips.is_zero(step._replace(base=step.base - self._slopes[name, outer])))

        start = linear(first, nbits)
        if mode is Mode.EXIT:
            return _plain(chosen(self._trip_count(loop, outer) > 0, after(Mode.LAST), start))
        if (name, outer) not in self._slopes:
            self._slopes[name, outer] = widened(after(Mode.FIRST).base - start.base, nbits, True)
            self._proofs += [prove] * (not _is_guess(outer))
        slope = self._slopes[name, outer]
        if mode is Mode.LAST:
            return _plain(start._replace(base=start.base + slope * (self._trip_count(loop, outer) - 1)))
        return start._replace(slopes=start.slopes | {loop: slope})

    def _compute(self, line: Line, when: When) -> Value:
        if line.opcode == "load":
            return self._load(line, when)
        if line.opcode == "call" and line.callee == READ:
            return self.private_address(line, when)
        if line.opcode == "call" and (not line.callee.startswith("llvm.") or "ptr" in line.text):
            raise Unsuitable(f"an address depends on {line.callee}")
        found = self._linear(line, when)
        return self._copy(line, when) if found is None else _plain(found)

    def _linear(self, line: Line, when: When) -> Linear | None:
        """None if the line must be copied."""
        trips = self.trips(line.block, when)
        if line.opcode == "extractvalue":
            return self._with_overflow(line, when)
        if (found := _SELECT.match(line.text)) and int(found[2]) <= 64:
            yes, no = (linear(self.value(each, when), int(found[2])) for each in found.groups()[2:])
            return chosen(self._condition(found[1], yes.joined(no, operator.sub), trips, when), yes, no)
        if all(isinstance(self.value(each, when), str) for each in line.uses):
            return None
        if (found := _CAST.match(line.text)) and int(found[3]) <= 64:
            x = linear(self.value(found[2], when), int(found[1]))
            return (x if line.opcode == "trunc" else trips.widen(x, line.opcode == "sext"))._replace(
                bits=int(found[3])
            )
        if not (found := _INTEGERS.match(line.text)):
            return None
        x, y = (linear(self.value(each, when), int(found[3])) for each in found.groups()[3:])
        literal = int(found[5]) % 2**x.bits if found[5].lstrip("-").isdigit() else None
        if line.opcode == "icmp":
            return Linear(1, trips.compare(found[2], x, y).astype(I64), {})
        if line.opcode == "shl" and literal is not None and literal < x.bits:
            return x.times(vec.const(1 << literal, I64))
        if line.opcode == "and" and literal is not None and (masked := trips.masked(x, literal)):
            return masked
        return trips.arithmetic(line.opcode, x, y) if line.opcode in ARITHMETIC else None

    def _condition(self, name: str, difference: Linear, trips: Trips, when: When) -> IRValue:
        """A test for 0 may change, if both choices are equal. C++ has one in each product, for undefined bits."""
        line = self.nest.made_inside(self.nest.meaning(name))
        found = _INTEGERS.match(line.text) if isinstance(line, Line) else None
        if (
            not line
            or not found
            or found.groups()[1::3] != ("eq", "0")
            or self.nest.chains.get(line.block) != tuple(dict(when))
        ):
            return flag(self.text(name, when))
        x, y = (linear(self.value(each, when), int(found[3])) for each in found.groups()[3:])
        is_moot = trips.is_zero(difference)
        return trips._replace(require=lambda holds: trips.require(holds | is_moot)).compare("eq", x, y)

    def _with_overflow(self, line: Line, when: When) -> Linear | None:
        call = self.nest.made_inside(line.uses[0])
        if not isinstance(call, Line) or not (found := _OVERFLOW.search(call.text)):
            return None
        x, y = (linear(self.value(each, when), int(found[3])) for each in found.groups()[3:])
        if not x.slopes and not y.slopes:
            return None
        if line.text.split()[-1] == "0":
            return self.trips(line.block, when).arithmetic(found[2], x, y)
        self.trips(line.block, when).require_exact(found[2], x, y, found[1] == "s")
        return Linear(1, ZERO, {})

    def _copy(self, line: Line, when: When) -> str:
        text = NAME.sub(lambda name: self.text(name[0], when), line.text)
        if line.opcode in _DIVISIONS:  # the function may test the divisor first
            if not (found := _INTEGERS.match(text)) or int(found[3]) > 64:
                raise Unsuitable("an address depends on a wide division")
            divisor = widened(linear(found[5], nbits := int(found[3])).base, nbits, line.opcode[0] == "s")
            self.trips(line.block, when).require(is_safe := (divisor != 0) & (divisor != -1))
            text = f"{text.rpartition(' ')[0]} {_plain(Linear(nbits, where(is_safe, divisor, 1), {}))}"
        if line.opcode not in _MAY_BE_POISON:
            return run(text)
        type_ = text.rpartition(" to ")[2] if " to " in text else type_of(line)
        if line.opcode == "extractelement":
            type_ = type_.strip(">").rpartition(" ")[2]
        return run(f"freeze {type_} {run(text)}")

    # Memory

    def _table_of(self, load: Line) -> tuple[ir.GlobalVariable, str] | None:
        """The constant that it reads, and the offset."""
        step = self.nest.made_inside(load.address)
        found = _TABLE.match(step.text) if isinstance(step, Line) else None
        return (self.nest.listing.function.module.globals[found[2]], found[3]) if found else None

    def _is_steady(self, load: Line) -> bool:
        """Whether it reads what the function cannot change."""
        found = self.nest.slice
        memories = {each.memory for each in found.places(load.address)}
        is_input = memories and memories <= (INPUTS | CONSTANT) - DATA - {"table"} and not found.writers(load)
        return bool(is_input or self._table_of(load))

    def _load(self, line: Line, when: When) -> str:
        if not self._is_steady(line):
            raise Unsuitable("data decides an access")
        if table := self._table_of(line):
            start, size, offset = table[0], table[0].value_type.count, word(self.text(table[1], when))
        else:
            start, size = self.core.pointer, size_of(Core)
            offset = word(run(f"ptrtoint ptr {self.text(line.address, when)} to i64")) - self.core.address
        address = vec.offset(start, minimum(offset.view(U64), size - line.size).view(I64))
        return run(f"load {type_of(line)}, ptr {address.get_reference()}, align 1")

    def private_address(self, call: Line, when: When) -> str:
        """The host address of the C++ variable that a call reads or writes. It must be no other memory."""
        pointer, nbytes = (word(self.text(each, when)) for each in call.arguments[1:3])
        found, offset = private.object_of(self.core, pointer), (pointer & 2 * BIAS - 1) - BIAS  # type: ignore[arg-type]
        size = found.writable if call.callee == WRITE else found.size
        self.trips(call.block, when).require((offset >= 0) & (offset <= size - nbytes))
        return (self.core.private + (found.start + offset)).address.ir.get_reference()
