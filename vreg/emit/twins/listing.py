"""A function's IR as lines of text with names, and the control flow of one vector function in it.

C++ code is emitted as text, so text is the one form that all instructions have.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from llvmlite import ir

from vreg.emit.twins.notes import Bits, Note

NAME = re.compile(r'%(?:\w+|"[^"]*")')
INCOMING = re.compile(rf"\[([^\[\]]*), ({NAME.pattern})\]")
_CALLEE = re.compile(r'@"?([^"(]+)')
_TYPE = re.compile(r"(?:<(\d+) x )?\b(i\d+|float|double|half|bfloat|ptr)\b")
_BITS = {"float": 32, "double": 64, "half": 16, "bfloat": 16, "ptr": 64}
ALWAYS = "br i1 1,"  # how `Emitter.checking` enters its arm


class Unsuitable(Exception):
    """The vector function does something whose bearing on the checks is not known. It gets no twin."""


@dataclass(eq=False)
class Outline:
    """What the emitter notes of one vector function."""

    gate: ir.Block  # it only jumps to the first block
    exits: set[ir.Block] = field(default_factory=set)  # the first blocks after it
    checks: dict[ir.Block, Note | None] = field(default_factory=dict)  # by the first block of their arms
    registers: dict[str, Bits] = field(default_factory=dict)  # see `Emitter.note_register`
    shadows: set[int] = field(default_factory=set)  # the `id` of each instruction that works on a shadow


class Line:
    """One instruction. `uses` are the names in it, of values and of blocks."""

    __slots__ = ("block", "instruction", "name", "opcode", "text", "uses", "whole")

    def __init__(self, instruction: ir.Instruction, block: str) -> None:
        self.instruction, self.block, self.name, self.text = instruction, block, "", str(instruction)
        self.whole = self.text
        if self.text.startswith("%"):
            self.name, _, self.text = self.text.partition(" = ")
        self.opcode = self.text.partition(" ")[0]
        self.uses: list[str] = NAME.findall(self.text)

    @property
    def callee(self) -> str:
        found = _CALLEE.search(self.text)
        return found[1] if found else ""

    @property
    def arguments(self) -> list[str]:
        """Of a call that takes only words."""
        return re.findall(r"i64 ([^,()]+)", self.text.partition("(")[2])

    @property
    def address(self) -> str:
        """Of a load or a store."""
        return self.text.rpartition(", align")[0].rpartition(" ")[2] or self.uses[-1]

    @property
    def size(self) -> int:
        """The bytes of a load or a store."""
        found = _TYPE.search(self.text)
        assert found
        return int(found[1] or 1) * (bits_of(found[2]) + 7 >> 3)

    @property
    def type(self) -> str:
        if self.instruction.opname:
            return str(self.instruction.type)
        if self.opcode in ("icmp", "fcmp"):
            return "i1"
        text = self.text.partition(",")[2] if self.opcode == "select" else self.text.rpartition(" to ")[2]
        found = _TYPE.search(text)
        return found[0] if found and "{" not in text else "?"


def bits_of(type_: str) -> int:
    """0 unless it is a scalar."""
    return int(type_[1:]) if type_[1:].isdigit() else _BITS.get(type_, 0)


def reachable(starts: Iterable[str], following: Callable[[str], Iterable[str]]) -> dict[str, None]:
    """In the order in which they are found."""
    found = dict.fromkeys(starts)
    waiting = list(found)
    while waiting:
        for each in following(waiting.pop()):
            if each not in found:
                found[each] = None
                waiting.append(each)
    return found


class Listing:
    """A whole function. Blocks and values go by their names."""

    def __init__(self, function: ir.Function) -> None:
        self.function, self.core = function, function.args[0].get_reference()
        self.blocks = {block.get_reference(): block for block in function.blocks}
        self.lines = {
            label: [Line(each, label) for each in block.instructions] for label, block in self.blocks.items()
        }
        self.definitions = {line.name: line for lines in self.lines.values() for line in lines if line.name}
        # The stack slot of each name that stands for one: its own, and that of `vec.scratch_address`.
        entry = next(iter(self.lines.values()))
        self.slots = {line.name: line.name for line in entry if line.opcode == "alloca"}
        self.slots |= {
            line.name: name
            for line in entry
            if line.opcode == "ptrtoint"
            for name in line.uses
            if name in self.slots
        }

    def targets(self, label: str) -> list[str]:
        return [each for each in self.lines[label][-1].uses if each in self.blocks]

    def type_of(self, name: str) -> str:
        if name in self.definitions:
            return self.definitions[name].type
        return next(str(each.type) for each in self.function.args if each.get_reference() == name)


class Region:
    """The blocks of one vector function.

    checked:  those that run with the checks; `bare`, those that run without. Most are in both.
    doomed:   the checked ones from which every path ends in a fault.
    """

    def __init__(self, listing: Listing, outline: Outline) -> None:
        self.listing, self.shadows, self.gate = listing, outline.shadows, outline.gate.get_reference()
        self.exits = {each.get_reference() for each in outline.exits}
        self.checks = {block.get_reference(): note for block, note in outline.checks.items()}
        self.registers = outline.registers
        (self.first,) = listing.targets(self.gate)
        self.checked, self.bare = self.blocks_by(self.checked_targets), self.blocks_by(self.bare_targets)
        self.sources: dict[str, list[str]] = defaultdict(list)
        for label in self.checked:
            for target in self.checked_targets(label):
                self.sources[target].append(label)
        self.doomed = self.checked.keys() - reachable(self.exits, self.sources.__getitem__).keys()
        self._require_closed()

    def blocks_by(self, targets: Callable[[str], list[str]]) -> dict[str, None]:
        return reachable([self.first], lambda label: (x for x in targets(label) if x not in self.exits))

    def checked_targets(self, label: str) -> list[str]:
        targets = self.listing.targets(label)
        is_certain = self.listing.lines[label][-1].text.startswith(ALWAYS) and targets[0] in self.checks
        return targets[:1] if is_certain else targets

    def bare_targets(self, label: str) -> list[str]:
        return [each for each in self.listing.targets(label) if each not in self.checks]

    def _require_closed(self) -> None:
        """No value may leave it, and no jump enter it but the gate's."""
        listing, own = self.listing, self.checked | self.bare
        if self.first in self.doomed or any(
            not self.checks.keys().isdisjoint(listing.targets(label))
            for label in self.doomed
            if label in self.bare
        ):
            raise Unsuitable("it has checks on a path that never ends")
        inside = {line.name for label in own for line in listing.lines[label]} | own.keys()
        used = {
            listing.slots.get(name) for label in own for line in listing.lines[label] for name in line.uses
        }
        inside |= {name for name, slot in listing.slots.items() if slot in used}
        for label, lines in listing.lines.items():
            is_outside = label not in own and label != self.gate
            if is_outside and any(
                x.name not in listing.slots and not inside.isdisjoint(x.uses) for x in lines
            ):
                raise Unsuitable("the code after it uses one of its values")

    def controllers(self) -> dict[str, list[str]]:
        """For each block, those whose branches decide whether it runs. A way to a fault does not count."""
        order = self._from_the_end()
        rank = {label: index for index, label in enumerate(order)}
        targets = {x: [y for y in self.checked_targets(x) if y in rank] for x in order if x in self.checked}
        after = dict.fromkeys(["", *self.exits], "")  # the first block that every path from each one reaches
        rank[""] = -1

        def meet(x: str, y: str) -> str:
            while x != y:
                x, y = (after[x], y) if rank[x] > rank[y] else (x, after[y])
            return x

        is_changing = True
        while is_changing:
            is_changing = False
            for label, following in targets.items():
                first, *others = (each for each in following if each in after)
                for other in others:
                    first = meet(first, other)
                is_changing |= after.get(label) != first
                after[label] = first
        found = defaultdict(list)
        for label, following in targets.items():
            for each in following:
                while each != after[label]:
                    found[each].append(label)
                    each = after[each]
        for label in self.doomed:
            found[label] = self.sources[label]
        return found

    def _from_the_end(self) -> list[str]:
        """Reverse post-order, with every jump reversed."""
        finished, seen, path = [], set(), [("", sorted(self.exits))]
        while path:
            if not path[-1][1]:
                finished.append(path.pop()[0])
            elif (label := path[-1][1].pop()) not in seen:
                seen.add(label)
                path.append((label, list(self.sources[label])))
        return finished[-2::-1]
