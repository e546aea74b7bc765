"""Which values differ between the lanes of a warp, and which are the same for all warps and all trips."""

from vreg.native.syntax import Operation
from vreg.simt.flow import Flow, Loop, marker

VARYING = ("index", "thread", "local", "reach", "shuffle")
UNIFORM = ("ballot", "reduce")
DIVISIONS = ("sdiv", "udiv", "srem", "urem")


class Uniformity:
    """varying:   the names that hold a value for each lane.
    invariant: those that are worked out once, before any warp runs.
    """

    def __init__(self, flow: Flow, parameters: list[str]) -> None:
        self.flow, self.varying, self.invariant = flow, set[str](), set(parameters)
        self._joins: set[str] = set()  # blocks that lanes may reach by different edges, or in different trips
        self._split: set[str] = set()
        self._left: set[str] = set()
        self.definitions = {x.result: x for label in flow.order for x in flow.blocks[label] if x.result}
        while self._sweep():
            pass
        for label in flow.order:
            for each in flow.blocks[label]:
                if each.result and self._is_invariant(each, label):
                    self.invariant.add(each.result)

    def _is_invariant(self, operation: Operation, label: str) -> bool:
        if any(each.text[0] == "%" and each.text not in self.invariant for each in operation.operands):
            return False
        if operation.opcode == "load":  # the compiler's own, of the core's state
            return label == self.flow.entry
        if operation.opcode == "call":
            return operation.detail.startswith("@llvm.")
        return operation.opcode not in ("phi", *DIVISIONS)

    def _sweep(self) -> bool:
        before = len(self.varying), len(self._joins)
        for label in self.flow.order:
            for each in self.flow.blocks[label]:
                varies = any(operand.text in self.varying for operand in each.operands)
                if each.opcode == "br" and varies and label not in self._split:
                    self._split.add(label)
                    self._diverge(label, [(label, target) for target in each.labels], None)
                varies |= marker(each) in VARYING or (each.opcode == "phi" and label in self._joins)
                if each.result and varies and marker(each) not in UNIFORM:
                    self.varying.add(each.result)
        return before != (len(self.varying), len(self._joins))

    def _diverge(self, start: str, edges: list[tuple[str, str]], left: Loop | None) -> None:
        """Lanes part at `edges`. Each way gets a colour, and a block where two colours meet is a join."""
        flow, colours = self.flow, {edge: edge[1] for edge in edges}
        for label in flow.order[flow.rank[start] + 1 :]:
            arriving = {colours[each, label] for each in flow.sources[label] if (each, label) in colours}
            if len(arriving) > 1:
                self._joins.add(label)
            if arriving:
                colour = label if len(arriving) > 1 else arriving.pop()
                colours |= {(label, target): colour for target in flow.successors(label)}
        for loop in flow.around(start):
            exits, again = flow.exits(loop), colours.get((loop.latch, loop.head))
            if (
                loop != left
                and loop.head not in self._left
                and any(colours.get(x, again) != again for x in exits)
            ):
                self._left.add(loop.head)
                self._joins.update(target for _, target in exits)
                self._diverge(loop.latch, exits, loop)

    def deciding(self, loop: Loop) -> list[Operation]:
        """The operations of a loop that its branches depend on."""
        inside = {each.result for label in loop.blocks for each in self.flow.blocks[label]}
        waiting = [x.text for label in loop.blocks for x in self.flow.blocks[label][-1].operands]
        found: dict[str, Operation] = {}
        while waiting:
            if (name := waiting.pop()) in inside and name not in found:
                found[name] = self.definitions[name]
                waiting += [each.text for each in found[name].operands]
        return [found[name] for name in sorted(found)]
