"""The count of scalar operations in a profiled variant, for both languages.

The operations of one source line in one basic block share one record. Its count is raised while compiling,
so the running code adds nothing up.
"""

import operator
from collections.abc import Callable, Hashable

from llvmlite import ir

from vreg.dtypes import I64
from vreg.native import vec
from vreg.state import trace
from vreg.state.codes import S
from vreg.state.core import Core

OPERATION = trace.assume("scalar_operation", 1, "scalar arithmetic, a comparison or a branch")
DIVISION = trace.assume("scalar_division", 16, "a scalar division or remainder by a variable")
VARIABLE = trace.assume("scalar_variable", 1, "a load or store of a C++ variable in memory")

DIVIDING = (operator.floordiv, operator.truediv, operator.mod, divmod)
UNITS_OPERAND = 4  # of the call of `trace.append`, after the callee


class ScalarCounter:
    def __init__(self) -> None:
        self._records: dict[Hashable, tuple[ir.Instruction, int]] = {}

    def add(self, core: Core, line: Hashable, site: Callable[[], int], cost: int) -> None:
        block = vec.builder().block
        key = id(block), line, cost
        if key not in self._records:
            trace.append(core, trace.WORK | S << 16, site(), 0, cost)
            self._records[key] = block.instructions[-1], 0
        call, units = self._records[key]
        call.operands[UNITS_OPERAND] = vec.const(units + 1, I64).ir
        self._records[key] = call, units + 1


def cost_of_python(function: object, right: object) -> int:
    """A division by a constant becomes a shift or a multiplication."""
    return DIVISION if function in DIVIDING and not isinstance(right, int | float) else OPERATION
