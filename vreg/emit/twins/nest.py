"""The bare twin as a nest of loops: which loops a block is in, when it runs, and what defines each value."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from vreg.emit.twins.listing import INCOMING, Line, Unsuitable, reachable
from vreg.emit.twins.slicing import Slice
from vreg.native import vec
from vreg.native.builder import Block, Builder
from vreg.native.vec import IRValue

TYPE = r"<[^<>]*>|\w+"
_STORE = re.compile(rf"store ({TYPE}) (.*), ptr ")
_TYPED = re.compile(rf"\w+ +({TYPE})")
MAX_DEPTH = 4
MAX_PATHS = 16
ANYWHERE = ""  # in place of a block

# When a block runs, within one trip of its loop: on any of some paths, each of which is the outcomes of
# some conditions.
Paths = frozenset[tuple[tuple[str, bool], ...]]
ALWAYS: Paths = frozenset([()])


@dataclass(eq=False)
class Loop:
    header: str
    latches: list[str]
    blocks: set[str]
    test: str = ""  # the one block that leaves it
    head: set[str] = field(
        default_factory=set
    )  # the blocks up to that one, which run once more than the rest
    entry: Paths = ALWAYS


class Merge(NamedTuple):
    """A phi, or a stack slot where paths meet."""

    block: str
    type: str
    arrivals: dict[str, str]  # by the block that each value comes from


def type_of(line: Line) -> str:
    """The first type in it."""
    found = _TYPED.match(line.text)
    assert found
    return found[1]


def _simplified(paths: set[tuple[tuple[str, bool], ...]]) -> Paths:
    """Two paths that part at their last condition become one."""
    for path in sorted(paths, key=len, reverse=True):
        if path and (other := (*path[:-1], (path[-1][0], not path[-1][1]))) in paths:
            return _simplified(paths - {path, other} | {path[:-1]})
    if len(paths) > MAX_PATHS:
        raise Unsuitable("its branches are tangled")
    return frozenset(paths)


class Nest:
    """order:  the blocks that do not lead to a fault, each after all that can jump forward to it.
    chains: for each of them, the loops that it is in, outermost first.
    edges:  when each jump is taken.
    twin:   where each block of the twin may jump; `targets` has the same without the ways to a fault.
    """

    def __init__(self, found: Slice, targets: dict[str, list[str]]) -> None:
        self.slice, self.region, self.listing = found, found.region, found.listing
        self.twin = targets
        self.targets = {x: [y for y in ys if y not in self.region.doomed] for x, ys in targets.items()}
        self.loops: dict[str, Loop] = {}
        self.sources: dict[str, list[str]] = defaultdict(list)
        self._find_loops()
        self.order = self._in_order(self._onward)
        loops = sorted(self.loops.values(), key=lambda loop: -len(loop.blocks))
        self.chains = {x: tuple(loop for loop in loops if x in loop.blocks) for x in self.order}
        if max(map(len, self.chains.values())) > MAX_DEPTH:
            raise Unsuitable("its loops nest too deep")
        self.paths: dict[str, Paths] = {}
        self.edges: dict[tuple[str, str], Paths] = {}
        self._find_paths()
        self.definitions: dict[str, Line | Merge] = dict(self.listing.definitions)
        self._cells: dict[tuple[str, int], dict[str, str]] = {}
        self._meanings: dict[str, str] = {}

    def following(self, label: str) -> list[str]:
        return [each for each in self.targets[label] if each not in self.region.exits]

    def _in_order(self, following: Callable[[str], list[str]]) -> list[str]:
        """Reverse post-order."""
        first = self.region.first
        finished, seen, path = [], {first}, [(first, following(first))]
        while path:
            if not path[-1][1]:
                finished.append(path.pop()[0])
            elif (label := path[-1][1].pop()) not in seen:
                seen.add(label)
                path.append((label, following(label)))
        return finished[::-1]

    def _find_loops(self) -> None:
        rank = {label: index for index, label in enumerate(self._in_order(self.following))}
        for label in rank:
            for target in self.following(label):
                self.sources[target].append(label)
        for header in rank:
            if latches := [each for each in self.sources[header] if rank[each] >= rank[header]]:
                self.loops[header] = self._loop(header, latches)

    def _loop(self, header: str, latches: list[str]) -> Loop:
        def before(label: str) -> list[str]:
            return [] if label == header else self.sources[label]

        loop = Loop(header, latches, {header, *reachable(latches, before)})
        tests = [x for x in loop.blocks if not loop.blocks.issuperset(self.targets[x])]
        is_entered_once = len(self.sources[header]) == len(latches) + 1
        if len(tests) != 1 or self.region.first in loop.blocks or not is_entered_once:
            raise Unsuitable("a loop has several ways in or out")
        loop.test, loop.head = tests[0], set(reachable(tests, before))
        return loop

    def _onward(self, label: str) -> list[str]:
        """As if each loop ran once. A loop's way out is looked at first, so that it comes after the body."""
        found = [
            x for x in self.following(label) if x not in self.loops or label not in self.loops[x].latches
        ]
        left = [loop for loop in self.loops.values() if loop.test == label]
        return sorted(found, key=lambda each: any(each not in loop.blocks for loop in left))

    def outcome(self, label: str, target: str) -> tuple[str, bool]:
        """The condition of a block's branch, and what it must be to go to `target`."""
        branch = self.listing.lines[label][-1]
        return branch.text.split()[2].rstrip(","), self.listing.targets(label)[0] == target

    def _find_paths(self) -> None:
        for label in self.order:
            loop, chain = self.loops.get(label), self.chains[label]
            sources = [x for x in self.sources[label] if not (loop and x in loop.latches)]
            paths = _simplified({y for x in sources for y in self.edges[x, label]}) if sources else ALWAYS
            if loop:
                loop.entry, paths = paths, ALWAYS
            self.paths[label] = paths
            tested = [each for each in chain if each.test == label]
            if tested and (tested != [chain[-1]] or paths != ALWAYS):
                raise Unsuitable("a loop is left on only some of its paths")
            for target in self.targets[label]:
                if tested:
                    self.edges[label, target] = ALWAYS if target in tested[0].blocks else tested[0].entry
                elif len(self.targets[label]) == 1:
                    self.edges[label, target] = paths
                else:
                    self.edges[label, target] = frozenset((*x, self.outcome(label, target)) for x in paths)

    # Values

    def meaning(self, name: str) -> str:
        """The name or constant that a value is a copy of, through the stack and phis with no choice."""
        if name not in self._meanings:
            self._meanings[name] = name
            made = self.definitions.get(name)
            if isinstance(made, Line) and made.block in self.paths:
                if made.opcode == "phi":
                    pairs = INCOMING.findall(made.text)
                    arrivals = {x: value for value, x in pairs if x in self.sources[made.block]}
                    self.definitions[name] = made = Merge(made.block, type_of(made), arrivals)
                elif made.opcode == "load" and (stored := self._stored(made)):
                    self._meanings[name] = self.meaning(stored)
            if isinstance(made, Merge):
                self._meanings[name] = self._only_arrival(name, made)
        return self._meanings[name]

    def _only_arrival(self, name: str, merge: Merge) -> str:
        values = set(merge.arrivals.values()) - {name}
        return self.meaning(values.pop()) if len(values) == 1 else name

    def made_inside(self, name: str) -> Line | Merge | None:
        """The definition of a meaning, unless it is a constant or comes from outside the function."""
        made = self.definitions.get(name)
        return made if made and (made.block in self.region.bare or made.block == ANYWHERE) else None

    def operands(self, name: str) -> list[str]:
        """The meanings that one is made of, or chosen by."""
        made = self.made_inside(name)
        if not isinstance(made, Merge):
            return [self.meaning(each) for each in made.uses] if made else []
        return [self.meaning(each) for each in (*made.arrivals.values(), *self.tests(made))]

    def tests(self, merge: Merge) -> list[str]:
        """The conditions that a merge chooses by."""
        sources = self.loops[merge.block].latches if merge.block in self.loops else list(merge.arrivals)
        return [name for x in sources for path in sorted(self.choice(merge, x, sources)) for name, _ in path]

    def origins(self, name: str) -> list[str]:
        """The meanings that a value may be a copy of."""

        def arrivals(name: str) -> list[str]:
            made = self.made_inside(name)
            return list(map(self.meaning, made.arrivals.values())) if isinstance(made, Merge) else []

        return [each for each in reachable([self.meaning(name)], arrivals) if not arrivals(each)]

    def choice(self, merge: Merge, source: str, sources: list[str]) -> Paths:
        """When a merge takes the value from `source`, given that it comes from one of `sources`."""
        every = [path for each in sources for path in self.edges[each, merge.block]]
        shared = len(list(itertools.takewhile(lambda step: len(set(step)) == 1, zip(*every, strict=False))))
        return frozenset(path[shared:] for path in self.edges[source, merge.block])

    def adopt(self, emit: Callable[[], IRValue]) -> str:
        """Make a value that is never run, only evaluated. Returns its name."""
        block = Block(self.listing.function, "adopted")
        blocks = len(self.listing.function.blocks)
        with vec.building(Builder(block)):
            name = emit().ir.get_reference()
        if len(self.listing.function.blocks) != blocks:
            raise Unsuitable("a note branches")
        self.definitions |= {line.name: line for line in (Line(x, ANYWHERE) for x in block.instructions)}
        return name

    def _stored(self, load: Line) -> str | None:
        """What a load from the stack reads, if all stores to those bytes are just like it."""
        places = self.slice.places(load.address)
        place = next(iter(places), None)
        if not place or len(places) > 1 or not (place.is_exact and place.base.startswith("%")):
            return None
        values = {}
        for store in self.slice.writers(load):
            found = _STORE.match(store.text)
            is_alike = found and found[1] == type_of(load) and self.slice.places(store.address) == places
            if not found or not is_alike or store.block not in self.region.bare:
                return None
            values[store] = found[2]
        cell = place.base, place.offset
        if cell not in self._cells:
            self._cells[cell] = self._follow(f"{place.base}+{place.offset}", type_of(load), values)
        lines = self.listing.lines[load.block]
        before = [values[each] for each in lines[: lines.index(load)] if each in values]
        return before[-1] if before else self._cells[cell][load.block]

    def _follow(self, cell: str, type_: str, values: dict[Line, str]) -> dict[str, str]:
        """What a cell of the stack holds at the start of each block."""
        last = {store.block: value for store, value in values.items()}
        starts: dict[str, str] = {}
        merges = []
        for label in self.order:
            loop = self.loops.get(label)
            sources = [x for x in self.sources[label] if not (loop and x in loop.latches)]
            arrived = {last.get(x, starts[x]) for x in sources} or {"undef"}
            if len(arrived) > 1 or (loop and not loop.blocks.isdisjoint(last)):
                arrived = {f"{cell}@{label}"}
                merges.append(label)
            (starts[label],) = arrived
        for label in merges:
            arrivals = {x: last.get(x, starts[x]) for x in self.sources[label]}
            self.definitions[starts[label]] = Merge(label, type_, arrivals)
        return starts
