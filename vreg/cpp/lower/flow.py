"""What is worked out about a function before it is translated: its order, its loops, where its pointers
lead, and which of its values may be undefined."""

from collections import defaultdict
from collections.abc import Iterable

from vreg.cpp.ir.layout import Layout
from vreg.native.syntax import Function, Operation

ELSEWHERE = "elsewhere"  # anything but the function's own variables
ARGUMENT = "argument"  # an array or a UB pointer that vreg passes in
# For each variable that a pointer may refer to, the offset in it; None if that varies.
Targets = dict[str, int | None]


def _join(targets: Iterable[Targets]) -> Targets:
    joined: Targets = {}
    for each in targets:
        joined |= {name: at if joined.get(name, at) == at else None for name, at in each.items()}
    return joined


class Flow:
    """order:    each reachable block's rank in reverse post-order, where only a loop jumps backward.
    sources:  the blocks that jump to each.
    traps:    the blocks that only stop at a failed check of clang's, with the number of the check.
    used:     the values that are put to any use but to be stored outside the UB.
    """

    def __init__(self, function: Function, layout: Layout) -> None:
        self.blocks, self.layout = function.blocks, layout
        self.traps = {
            label: int(block[0].operands[0].text)
            for label, block in self.blocks.items()
            if block[0].detail == "@llvm.ubsantrap"
        }
        self.order = {label: rank for rank, label in enumerate(self._in_order())}
        self.sources: dict[str, list[str]] = defaultdict(list)
        self.in_loops: set[str] = set()
        labels = list(self.order)
        for label in labels:
            for target in self.successors(label):
                self.sources[target].append(label)
                self.in_loops.update(labels[self.order[target] : self.order[label] + 1])
        operations = [each for label in labels for each in self.blocks[label] if each.result]
        self.definitions = {each.result: each for each in operations}
        self.used = {
            operand.text
            for label in labels
            for each in self.blocks[label]
            for operand in each.operands[each.opcode == "store" and each.operands[1].type != "ubptr" :]
        }
        self._targets: dict[str, Targets] = {each.text: {ELSEWHERE: None} for each in function.parameters}
        self.doubtful = {each.text for each in function.parameters}
        while self._sweep(operations):
            pass

    def successors(self, label: str) -> list[str]:
        return [each for each in self.blocks[label][-1].labels if each not in self.traps]

    def _in_order(self) -> list[str]:
        entry = next(iter(self.blocks))
        finished, seen, path = [], {entry}, [(entry, self.successors(entry))]
        while path:
            left = path[-1][1]
            if not left:
                finished.append(path.pop()[0])
            elif (following := left.pop()) not in seen:
                seen.add(following)
                path.append((following, self.successors(following)))
        return finished[::-1]

    def _sweep(self, operations: list[Operation]) -> bool:
        """Returns whether a phi learned something new."""
        changed = False
        for each in operations:
            before = self._targets.get(each.result), each.result in self.doubtful
            if each.type == "ptr" or each.opcode in ("alloca", "ptrtoint"):
                self._targets[each.result] = _join([before[0] or {}, self._leads_to(each)])
            if self._is_doubtful(each):
                self.doubtful.add(each.result)
            now = self._targets.get(each.result), each.result in self.doubtful
            changed |= each.opcode == "phi" and (now != before or each.result not in self._targets)
            if each.opcode == "phi":
                self._targets.setdefault(each.result, {ELSEWHERE: None})
        return changed

    def _is_doubtful(self, operation: Operation) -> bool:
        if operation.opcode == "call" and not operation.detail.startswith(("@llvm.", "@vreg_narrowed_")):
            return operation.detail == "@vreg_undefined" or not operation.detail.startswith("@vreg_")
        return operation.opcode == "load" or any(each.text in self.doubtful for each in operation.operands)

    def _leads_to(self, operation: Operation) -> Targets:
        opcode, operands = operation.opcode, operation.operands
        if opcode == "alloca":
            return {operation.result: 0}
        if opcode == "getelementptr":
            constant, variable = self.layout.steps(operation)
            base = self.targets(operands[0].text)
            return {name: None if variable or at is None else at + constant for name, at in base.items()}
        if opcode in ("phi", "select", "ptrtoint"):
            return _join(self.targets(each.text) for each in operands[opcode == "select" :])
        source = self.definitions.get(operands[0].text) if opcode == "inttoptr" else None
        return {ARGUMENT if source and source.detail == "@vreg_argument" else ELSEWHERE: None}

    def targets(self, operand: str) -> Targets:
        return self._targets.get(operand, {} if operand.startswith("%") else {ELSEWHERE: None})
