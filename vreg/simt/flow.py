"""The shape of one thread's function: its blocks in the order in which a warp runs them, and its loops.

A branch to a block that only reports a fault becomes a `guard` operation, and so is no control flow.
A barrier ends its block.
"""

from collections import Counter, defaultdict
from typing import NamedTuple

from vreg.faults import NotModelled
from vreg.native.functions import symbol
from vreg.native.syntax import Function, Operation
from vreg.state.findings import complain, fail

MARKER = "@simt."
FAIL, COMPLAIN = (f"@{symbol(each)}" for each in (fail, complain))


def marker(operation: Operation) -> str:
    """The kind of SIMT primitive that an operation calls, or ""."""
    return operation.detail.split(".")[1] if operation.detail.startswith(MARKER) else ""


class Loop(NamedTuple):
    head: str
    latch: str  # the last of its blocks, and the only one that jumps back
    blocks: frozenset[str]


class Flow:
    """faults: the blocks that guards lead to. A guard's labels are that block and the one it came from."""

    def __init__(self, function: Function) -> None:
        self.faults = {
            label: block
            for label, block in list(function.blocks.items())[1:]
            if block[-1].opcode == "unreachable" and not any(map(marker, block))
        }
        self._find_complaints(function)
        self.blocks = {label: self._guarded(label, block) for label, block in function.blocks.items()}
        self.order: list[str] = []
        self.entry = next(iter(self.blocks))
        self._find_sources()
        self._join_chains()
        self._find_sources()
        self.loops = self._find_loops()
        self.order = self._arranged(self.order, None)
        self.rank = {label: rank for rank, label in enumerate(self.order)}

    def _find_complaints(self, function: Function) -> None:
        """A fault that the user may allow goes on where its branch would have gone."""
        jumps = Counter(target for block in function.blocks.values() for target in block[-1].labels)
        self._detours: set[str] = set()
        for labels in (block[-1].labels for block in function.blocks.values()):
            for target, other in (labels, labels[::-1]) if len(labels) == 2 else ():
                block = function.blocks[target]
                is_plain = jumps[target] == 1 and block[-1].labels == (other,) and not any(map(marker, block))
                if is_plain and any(each.detail == COMPLAIN for each in block):
                    self.faults[target] = block
                    self._detours.add(target)

    def _without_detours(self, phi: Operation) -> Operation:
        kept = [i for i, label in enumerate(phi.labels) if label not in self._detours]
        return phi._replace(
            operands=tuple(phi.operands[i] for i in kept), labels=tuple(phi.labels[i] for i in kept)
        )

    def _guarded(self, label: str, block: list[Operation]) -> list[Operation]:
        block = [self._without_detours(each) if each.opcode == "phi" else each for each in block]
        last = block[-1]
        doomed = [each for each in last.labels if each in self.faults]
        doomed = [each for each in doomed if each in self._detours] or doomed
        if len(last.labels) != 2 or len(doomed) != 1:
            return list(block)
        taken = last.labels[0] == doomed[0]
        guard = Operation("", "guard", "void", last.operands, str(taken), (doomed[0], label))
        return [*block[:-1], guard, Operation("", "br", labels=(last.labels[taken],))]

    def successors(self, label: str) -> tuple[str, ...]:
        return self.blocks[label][-1].labels

    def phis(self, label: str) -> list[Operation]:
        return [each for each in self.blocks[label] if each.opcode == "phi"]

    def _find_sources(self) -> None:
        finished, seen, path = [], {self.entry}, [(self.entry, list(self.successors(self.entry)))]
        while path:
            if not path[-1][1]:
                finished.append(path.pop()[0])
            elif (following := path[-1][1].pop()) not in seen:
                seen.add(following)
                path.append((following, list(self.successors(following))))
        self.order = finished[::-1]
        self.sources: dict[str, list[str]] = defaultdict(list)
        for label in self.order:
            for target in self.successors(label):
                self.sources[target].append(label)

    def _join_chains(self) -> None:
        """Make one block of those that always follow each other, and then cut it after each barrier."""
        ends, absorbed = {}, set()
        for label in self.order:
            if label in absorbed:
                continue
            block, end = self.blocks[label], label
            while len(targets := block[-1].labels) == 1 and len(self.sources[targets[0]]) == 1:
                absorbed.add(end := targets[0])
                block[-1:] = [x._replace(opcode="copy") if x.opcode == "phi" else x for x in self.blocks[end]]
            while cuts := [i + 1 for i, each in enumerate(block[:-1]) if marker(each) == "barrier"]:
                rest, block = block[cuts[0] :], block[: cuts[0]]
                self.blocks[label] = [*block, Operation("", "br", labels=(label + "+",))]
                label, block = label + "+", rest
            self.blocks[label], ends[end] = block, label
        for block in self.blocks.values():
            for i, each in enumerate(block):
                if each.opcode == "phi":
                    block[i] = each._replace(labels=tuple(ends.get(x, x) for x in each.labels))

    def _find_loops(self) -> dict[str, Loop]:
        """By their heads, the outer ones first."""
        rank, loops = {label: i for i, label in enumerate(self.order)}, {}
        for head in self.order:
            for latch in (each for each in self.sources[head] if rank[each] >= rank[head]):
                inside, waiting = {head}, [latch]
                while waiting:
                    if (label := waiting.pop()) not in inside:
                        inside.add(label)
                        waiting += self.sources[label]
                if self.entry in inside or head in loops:
                    raise NotModelled("vreg does not model a jump into a loop in a SIMT function")
                loops[head] = Loop(head, latch, frozenset(inside))
        return loops

    def _arranged(self, labels: list[str], head: str | None) -> list[str]:
        """The same order, but with the blocks of each loop together."""
        placed: dict[str, None] = {}
        for label in labels:
            if label in self.loops and label != head and label not in placed:
                inside = [each for each in labels if each in self.loops[label].blocks]
                placed |= dict.fromkeys(self._arranged(inside, label))
            placed.setdefault(label)
        return list(placed)

    def around(self, label: str) -> list[Loop]:
        """The loops that hold a block, the outermost first."""
        return [loop for loop in self.loops.values() if label in loop.blocks]

    def exits(self, loop: Loop) -> list[tuple[str, str]]:
        return [(x, y) for x in loop.blocks for y in self.successors(x) if y not in loop.blocks]
