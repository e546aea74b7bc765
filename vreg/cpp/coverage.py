"""Which lines of a C++ kernel run. Each basic block sets a mark of its own as it begins."""

import copy

import numpy as np

from vreg.cpp.unit import LOADED, Unit


class Coverage:
    """`unit` is the one to compile. Launch it only inside `settings.marking(coverage.start())`."""

    def __init__(self, unit: Unit) -> None:
        module, self.unit = unit.module, copy.copy(unit)
        self.unit.digest, self.unit.marks = f"{unit.digest}+lines", {}
        self.blocks: dict[tuple[str, int], list[int]] = {}  # the marks of the blocks that have each line
        for name in module.texts:
            function = module.function(name)
            for label, block in function.blocks.items():
                places = {each.location for each in block if each.opcode != "phi"}
                lines = {frame.line for place in places for frame in module.debug.frames(place)}
                if lines and block[-1].opcode != "unreachable":
                    mark = self.unit.marks[function.name, label] = len(self.unit.marks)
                    for filename, lineno in lines:
                        self.blocks.setdefault((filename, lineno), []).append(mark)
        self.marks = np.zeros(len(self.unit.marks) + 1, np.int64)
        self.unit = LOADED.setdefault(self.unit.digest, self.unit)

    def start(self) -> int:
        """Clear the marks, and give their address."""
        self.marks[:] = 0
        return self.marks.ctypes.data

    def lines(self) -> dict[tuple[str, int], bool]:
        """For each line that has code, whether it has run since the start."""
        marks = self.marks.tolist()
        return {line: any(marks[each] for each in blocks) for line, blocks in self.blocks.items()}
