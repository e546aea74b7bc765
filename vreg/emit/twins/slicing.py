"""What the checks of a vector function depend on: its backward *slice*, from the code that only checks.

The slice follows operands, the branches that decide whether a block runs, and registers through the stack.
It ends at values from outside the function, which are the *key*, and at loads from the core's memory, which
are *watched*. So two calls that agree in those make the same checks.

    for i in range(n):                  n decides a branch: in the key
        LoadAlign(index, p + 64 * i)    p is an address: in the key. The loaded bytes are watched...
        Gather(a, q, index, every)      ...because they are addresses here
        Muls(a, a, factor, every)       factor and the gathered data reach no check

Data can also decide where flawed lanes go, as in a Select. That code runs only if there are flaws, so the
slice is *cut* there instead, and a call that reaches a cut is not remembered.
"""

from __future__ import annotations

import bisect
from collections import defaultdict
from typing import NamedTuple

from vreg.emit.twins.listing import INCOMING, Line, Region, Unsuitable, reachable
from vreg.native.functions import symbol
from vreg.native.structs import ctype
from vreg.runtime import indexed, private, vector
from vreg.state.core import Core
from vreg.state.findings import complain

_OFFSETS, _FIELDS = zip(*sorted((getattr(ctype(Core), x).offset, x) for x in Core._fields()), strict=True)
# The fields of the core that code other than checks may store to, and those that hold a function's inputs.
WRITABLE = {"ub", "transfer", "private", "ar", "squeezed", "squeeze_place", "compare_mask"}
INPUTS = WRITABLE - {"transfer"} | {"objects", "poison", "ctrl", "vector_mask", "deq_scale", "ub_end"}
CONSTANT = {"table", "ones_then_zeros", "caller"}  # the caller is only for reports
DATA = {"ub", "transfer"}
READ, WRITE = symbol(private.read), symbol(private.write)
# They neither read nor change what the checks keep.
HARMLESS = {
    symbol(vector.step),
    symbol(indexed.check_each),
    *(symbol(each) for movers in indexed.MOVERS.values() for each in movers),
}
CASTS = ("ptrtoint", "inttoptr", "bitcast")


class Place(NamedTuple):
    """Where a pointer leads: "core", "table" or a stack slot. Unless it is exact, more was added to it."""

    base: str
    offset: int = 0
    is_exact: bool = True

    @property
    def memory(self) -> str:
        """A field of the core, or else the base."""
        return _FIELDS[bisect.bisect(_OFFSETS, self.offset) - 1] if self.base == "core" else self.base


UNKNOWN = frozenset([Place("?")])


class Slice:
    """key:      names of values from outside the function.
    watched:  loads, and calls that follow a C++ pointer.
    cuts:     lines whose running ends the recording of a call.
    strangers: those of them that call what may bear on the checks.
    complaints: blocks with a fault that the user may allow.
    """

    def __init__(self, region: Region, checks: bool) -> None:
        self.region, self.listing, self.checks = region, region.listing, checks
        self.key: dict[str, None] = {}
        self.watched: list[Line] = []
        self.cuts: list[Line] = []
        self.strangers: set[Line] = set()
        self.complaints: set[str] = set()
        self.needed: set[Line] = set()
        self._places: dict[str, frozenset[Place]] = {self.listing.core: frozenset([Place("core")])}
        self._stores: dict[str, list[tuple[Line, Place]]] = defaultdict(list)
        self._controllers = region.controllers()
        lines = [line for label in region.checked for line in self.listing.lines[label]]
        waiting = [line for line in lines if self._survey(line)]
        self._from_data = self._made_from_data(lines)
        for call in list(self.watched):  # the pointer that it follows
            waiting += self._branches_above(call.block) + self._definitions(
                [x for x in call.uses if x == call.arguments[1]]
            )
        while waiting:
            line = waiting.pop()
            if line not in self.needed:
                self.needed.add(line)
                waiting += self._inputs(line)
        self.key.pop(self.listing.core, None)

    def _only_checks(self, line: Line) -> bool:
        return line.block not in self.region.bare

    def _survey(self, line: Line) -> bool:
        """Note what a line stores to. Returns whether the slice starts at it."""
        is_check, is_doomed = self._only_checks(line), line.block in self.region.doomed
        if line.opcode == "store":
            places = self.places(line.address) or UNKNOWN
            for place in places:
                self._stores[place.memory].append((line, place))
            beyond = {place.memory for place in places if not place.base.startswith("%")}
            if not is_check and not is_doomed and not beyond <= WRITABLE:
                raise Unsuitable(f"it stores to {beyond}")
            return is_check and bool(beyond)
        if line.opcode == "call":
            callee = line.callee
            if callee.startswith("llvm.") and "ptr" not in line.text:
                return False
            if callee == symbol(complain) and not is_check:  # the twin can complain for itself
                self.complaints.add(line.block)
                return False
            if is_check or is_doomed or callee in HARMLESS:
                return is_check
            if callee not in (READ, WRITE):
                if not all("!prof" in each.text for each in self._branches_above(line.block) or [line]):
                    raise Unsuitable(f"it calls {callee}")
                self.cuts.append(line)  # it is on a rare path
                self.strangers.add(line)
                return True
            if callee == WRITE:
                self._stores["private"].append((line, Place("core", is_exact=False)))
            self.watched.append(line)
            return False
        if line.opcode in ("ret", "atomicrmw", "switch"):
            raise Unsuitable(f"it has {line.opcode}")
        return False

    def places(self, name: str) -> frozenset[Place]:
        """Empty for a number that is no host address."""
        if name not in self._places:
            self._places[name] = UNKNOWN  # for one that a loop carries
            self._places[name] = self._leads_to(name)
        return self._places[name]

    def _leads_to(self, name: str) -> frozenset[Place]:
        line = self.listing.definitions.get(name)
        if line is None:
            return frozenset([Place("table")] if name.startswith("@") else [])
        if line.opcode == "alloca":
            return frozenset([Place(name)])
        if line.opcode == "call" and line.callee == READ:
            return frozenset([Place("core", ctype(Core).private.offset, False)])
        if line.opcode in ("getelementptr", "add"):
            if "@" in line.text:
                return self.places("@")
            found = self.places(line.uses[0]) if line.uses else frozenset()
            step = line.text.rpartition(" ")[2]
            if step.isdigit():
                return frozenset(x._replace(offset=x.offset + int(step) * x.is_exact) for x in found)
            return frozenset(each._replace(is_exact=False) for each in found)
        if line.opcode in (*CASTS, "phi", "select"):
            values = [x for x in line.uses[line.opcode == "select" :] if x not in self.listing.blocks]
            parts = [self.places(each) for each in values] + [self.places("@")] * ("@" in line.text)
            return frozenset().union(*parts) if all(parts) else UNKNOWN if any(parts) else frozenset()
        return frozenset()

    def writers(self, load: Line) -> list[Line]:
        """The stores of the function that a load may see, but for those to the UB."""
        found = []
        for place in self.places(load.address):
            if place.base.startswith("%") or place.memory in WRITABLE - DATA:
                found += [
                    store
                    for store, other in self._stores[place.memory]
                    if not (place.is_exact and other.is_exact)
                    or -load.size < place.offset - other.offset < store.size
                ]
        return found

    def _made_from_data(self, lines: list[Line]) -> set[str]:
        """The values that loaded data flows into, up to the code of shadows."""
        users, starts = defaultdict(list), []
        for line in lines:
            if id(line.instruction) in self.region.shadows or (
                line.opcode == "call" and self._only_checks(line)
            ):
                continue
            inputs = line.uses
            if line.opcode == "load":
                starts += [line.name] * any(each.memory in DATA for each in self.places(line.address))
                writers = (x for x in self.writers(line) if id(x.instruction) not in self.region.shadows)
                inputs = [name for store in writers for name in store.uses[:-1]]
            for name in inputs if line.name else ():
                users[name].append(line.name)
        return set(reachable(starts, users.__getitem__))

    def _branches_above(self, label: str) -> list[Line]:
        return [self.listing.lines[each][-1] for each in self._controllers[label]]

    def _inputs(self, line: Line) -> list[Line]:
        region, found, names = self.region, self._branches_above(line.block), line.uses
        if line.opcode == "phi":
            arrivals = [pair for pair in INCOMING.findall(line.text) if pair[1] in region.checked]
            found += [self.listing.lines[label][-1] for _, label in arrivals]
            names = [value for value, _ in arrivals if value.startswith("%")]
        elif line.opcode == "load":
            found += self._read(line)
        elif line.opcode == "br" and self._guards_own_fault(line):
            names = []
        if id(line.instruction) in region.shadows and not self._from_data.isdisjoint(names):
            self.cuts.append(line)
            names = [name for name in names if name not in self._from_data]
        return found + self._definitions(names)

    def _definitions(self, names: list[str]) -> list[Line]:
        """Those that are made outside the function join the key."""
        found = []
        for name in names:
            made = self.listing.definitions.get(name)
            if made and made.block in self.region.checked:
                found.append(made)
            elif name not in self.listing.slots and name not in self.listing.blocks:
                self.key[name] = None
        return found

    def _guards_own_fault(self, branch: Line) -> bool:
        """Whether it only chooses between going on and a fault that the bare twin also looks for."""
        return any(x in self.region.doomed and x in self.region.bare for x in branch.uses)

    def _read(self, load: Line) -> list[Line]:
        places = self.places(load.address) or UNKNOWN
        memories = {each.memory for each in places if not each.base.startswith("%")} - CONSTANT
        is_check = self._only_checks(load) or id(load.instruction) in self.region.shadows
        if memories & INPUTS:
            if not memories <= INPUTS or len({each.base for each in places}) > 1:
                raise Unsuitable("a load may be from several places")
            if "ub" in memories and not self.checks:  # its own stores to those bytes would go unseen
                raise Unsuitable("data decides an access")
            self.watched.append(load)
        elif memories and not is_check:
            raise Unsuitable(f"its checks depend on {memories}")
        return self.writers(load)

    def _are_decided(self, names: list[str]) -> bool:
        """Whether values are the same in all calls that one memo holds for."""
        definitions, open_ends = self.listing.definitions, []

        def operands(name: str) -> list[str]:
            line = definitions.get(name)
            if name in self.key or line in self.needed or name in self.listing.blocks:
                return []
            if line and line.block in self.region.checked and line.opcode not in ("phi", "load", "call"):
                return line.uses
            if line and line.block in self.region.checked and line.callee.startswith("llvm."):
                return line.uses
            open_ends.append(name)
            return []

        reachable(names, operands)
        return not open_ends

    def never_faults(self, label: str) -> bool:
        """Whether a block's branch to a fault, which the recorded call did not take, is not taken again."""
        branch = self.listing.lines[label][-1]
        is_reached_alike = label in self.region.checked and self.needed.issuperset(
            self._branches_above(label)
        )
        return is_reached_alike and self._are_decided(branch.uses)
