"""The value of each instruction of a vector function over a range of trips, for `vreg.emit.twins.induction`.

An integer that changes is linear in the loop counters. Any other value is required to be the same in all
those trips, and is computed by a copy of its own instruction.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable

from llvmlite import ir

from vreg.checks import bits
from vreg.dtypes import I64, U32, U64
from vreg.emit.twins.induction import INTEGERS, Induction, Value, When, flag, linear, plain, run, word
from vreg.emit.twins.linear import ARITHMETIC, TRUE, ZERO, Linear, Trips, chosen, widened
from vreg.emit.twins.listing import NAME, Line, Unsuitable, reachable
from vreg.emit.twins.nest import Loop, Merge, type_of
from vreg.emit.twins.slicing import CONSTANT, DATA, INPUTS, READ, WRITE
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.structs import size_of
from vreg.native.vec import IRValue, Text, minimum, where
from vreg.runtime import private
from vreg.state.addresses import BIAS
from vreg.state.core import Core

_ORDER = re.compile(r"icmp [su]")
_CAST = re.compile(r"\w+ i(\d+) (\S+) to i(\d+)$")
_SELECT = re.compile(r"select +i1 (\S+), i(\d+) (\S+), i\d+ (\S+)$")
_OVERFLOW = re.compile(r"([su])(add|sub|mul)\.with\.overflow\.i(\d+)\W+i\d+ (\S+), i\d+ ([^)]+)")
_TABLE = re.compile(r'getelementptr i8, ptr (@"([^"]+)"), i64 (\S+)$')
_DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_MAY_BE_POISON = ("shl", "lshr", "ashr", "fptosi", "fptoui", "extractelement", "insertelement")


class Evaluation(Induction):
    def length(self, name: str, when: When) -> tuple[IRValue, IRValue]:
        """How many of 256 bits are set, and whether they are the first ones."""
        line = self.nest.made_inside(self.nest.meaning(name))
        table = self._table_of(line) if isinstance(line, Line) and line.opcode == "load" else None
        if table and bytes(table[0].initializer.constant) == bits.PREFIXES.tobytes():
            return word(self.text(table[1], when)) >> 5, TRUE
        words = IRValue(Text(vec.llvm_type(U32, 8), self.text(name, when)), U32, 8)
        count = vec.call("ctpop", words).reduce("add").astype(I64)
        return count, ~(words != bits.short_prefix(count)).any()

    def _slice(self, names: Iterable[str]) -> list[Line | Merge | None]:
        return list(map(self.nest.made_inside, reachable(map(self.nest.meaning, names), self.nest.operands)))

    def is_known(self, name: str) -> bool:
        """Whether no data decides a value."""
        loads = (each for each in self._slice([name]) if isinstance(each, Line) and each.opcode == "load")
        return all(map(self._is_steady, loads))

    def tail_of(self, chain: tuple[Loop, ...], names: Iterable[str]) -> Loop | None:
        """The innermost of some loops in which the values may choose anew, as `min` does at a tail."""
        tests = []
        for made in self._slice(names):
            if isinstance(made, Merge) and made.block not in self.nest.loops:
                tests += self.nest.tests(made)
            elif isinstance(made, Line) and made.opcode == "select":
                test = self.nest.made_inside(made.uses[0]) if made.uses else None
                tests += made.uses[:1] * bool(isinstance(test, Line) and _ORDER.match(test.text))
        headers = {each.block for each in self._slice(tests) if isinstance(each, Merge)}
        return next((loop for loop in reversed(chain) if loop.header in headers), None)

    def _compute(self, line: Line, when: When) -> Value:
        if line.opcode == "load":
            return self._load(line, when)
        if line in self.nest.slice.strangers:  # a plan requires that it is never reached
            return "0"
        if line.opcode == "call" and line.callee == READ:
            return self.private_address(line, when)
        if line.opcode == "call" and (not line.callee.startswith("llvm.") or "ptr" in line.text):
            raise Unsuitable(f"an address depends on {line.callee}")
        found = self._linear(line, when)
        return self._copy(line, when) if found is None else plain(found)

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
            x = x if line.opcode == "trunc" else trips.widen(x, line.opcode == "sext")
            return x._replace(bits=int(found[3]))
        if not (found := INTEGERS.match(line.text)):
            return None
        x, y = (linear(self.value(each, when), int(found[3])) for each in found.groups()[3:])
        literal = int(found[5]) % 2**x.bits if found[5].lstrip("-").isdigit() else None
        if line.opcode == "icmp":
            return Linear(1, trips.compare(found[2], x, y).astype(I64), {})
        if line.opcode == "shl" and literal is not None and literal < x.bits:
            return x.times(vec.const(1 << literal, I64))
        if line.opcode in ("ashr", "lshr") and literal and literal < x.bits:
            return trips.shifted(x, literal, line.opcode == "ashr")
        if line.opcode == "and" and literal is not None and (masked := trips.masked(x, literal)):
            return masked
        return trips.arithmetic(line.opcode, x, y) if line.opcode in ARITHMETIC else None

    def _condition(self, name: str, difference: Linear, trips: Trips, when: When) -> IRValue:
        """A test for 0 may change if both choices are equal, as in the undefined bits of a C++ product."""
        line = self.nest.made_inside(self.nest.meaning(name))
        is_local = isinstance(line, Line) and self.nest.chains.get(line.block) == tuple(dict(when))
        found = INTEGERS.match(line.text) if is_local and isinstance(line, Line) else None
        if not found or (found[2], found[5]) != ("eq", "0"):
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
            if not (found := INTEGERS.match(text)) or int(found[3]) > 64:
                raise Unsuitable("an address depends on a wide division")
            divisor = widened(linear(found[5], nbits := int(found[3])).base, nbits, line.opcode[0] == "s")
            self.trips(line.block, when).require(is_safe := (divisor != 0) & (divisor != -1))
            text = f"{text.rpartition(' ')[0]} {plain(Linear(nbits, where(is_safe, divisor, 1), {}))}"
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
        return integer(self.core.private.address + found.start + offset).ir.get_reference()
