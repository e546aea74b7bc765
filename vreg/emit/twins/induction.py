"""Working out a vector function's scalars before it runs, for whole ranges of its loops' trips.

A loop's trip count, and the step of each variable that it carries, are first guessed from its first trip.
Then *guards* are emitted that prove the guesses by induction, so a wrong guess only costs the call its plan:

    left = count                        the guess: `left` falls by min(count, 64) in each trip
    for i in range(trips):              the guard: in all trips but the last, which leads to no other,
        left -= min(left, 64)           the comparison has one result, and the new value is the guessed one
"""

from __future__ import annotations

import functools
import operator
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from enum import Enum, auto

from vreg.dtypes import BOOL, I64, U64
from vreg.emit.twins.linear import MAX_TRIPS, TRUE, ZERO, Linear, Trips, chosen, widened
from vreg.emit.twins.listing import Line, Unsuitable, bits_of
from vreg.emit.twins.nest import ANYWHERE, Loop, Merge, Nest, Paths
from vreg.native import vec
from vreg.native.builder import Instruction
from vreg.native.vec import IRValue, Text, maximum, minimum, where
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

INTEGERS = re.compile(r"(\w+) +(?:(\w+) +)?i(\d+) ([^,]+), ([^,]+)$")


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


def plain(x: Linear) -> Value:
    if x.slopes:
        return x
    text = x.base.ir.get_reference()
    return text if x.bits == 64 else run(f"trunc i64 {text} to i{x.bits}")


def _is_guess(when: When) -> bool:
    return any(mode in (Mode.FIRST, Mode.ANY) for _, mode in when)


class Induction(ABC):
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

    def counts(self, when: When) -> dict[Loop, IRValue]:
        return {loop: self.count(loop, when) for loop, _ in when}

    def parts(self, when: When, tail: Loop | None) -> list[When]:
        """The same trips, with the last of the loop `tail` apart."""
        modes = (Mode.USUAL, Mode.LAST) if tail and (tail, Mode.ALL) in when else ()
        return [tuple((x, mode if x is tail else old) for x, old in when) for mode in modes] or [when]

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
        found = INTEGERS.match(line.text)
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
        return str(plain(Linear(value.bits, trips.constant(value), {})))

    def _merged(self, merge: Merge, sources: list[str], when: When) -> Value:
        *others, last = sources
        found = self.value(merge.arrivals[last], when)
        for source in others:
            is_taken = self.holds(self.nest.choice(merge, source, sources), when)
            found = self._choose(is_taken, merge.type, self.value(merge.arrivals[source], when), found)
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
            return plain(chosen(self._trip_count(loop, outer) > 0, after(Mode.LAST), start))
        if (name, outer) not in self._slopes:
            self._slopes[name, outer] = widened(after(Mode.FIRST).base - start.base, nbits, True)
            self._proofs += [prove] * (not _is_guess(outer))
        slope = self._slopes[name, outer]
        if mode is Mode.LAST:
            return plain(start._replace(base=start.base + slope * (self._trip_count(loop, outer) - 1)))
        return start._replace(slopes=start.slopes | {loop: slope})

    @abstractmethod
    def _compute(self, line: Line, when: When) -> Value: ...
