"""The count of a thread's operations in a profiled variant, for both languages.

Each operation of the user's leaves a `work` marker. vreg's own checks leave none.
"""

import operator
from collections.abc import Iterable

from vreg.dtypes import F32
from vreg.emit.emitter import emitter
from vreg.emit.scalar_time import DIVISION, OPERATION
from vreg.native import vec
from vreg.native.values import is_constant, number
from vreg.state.trace import Operation

# The families that take no instruction, or whose own marker is recorded.
UNCOUNTED = (
    *("GetThread", "GetBlock", "GetWarpSize", "laneid"),
    *("ThreadBarrier", "ThreadFence", "Atomic", "asc_ldcg"),
)
PLAIN = {
    *("Abs", "Max", "Min", "IsNan", "IsInf", "IsFinite", "Cast", "Fma", "CopySign", "Fdim"),
    *("Floor", "Ceil", "Trunc", "Rint", "Round", "NearbyInt", "MulHi", "Clz", "Popc", "Ffs", "Brev"),
}
SPECIAL = ("Exp", "Log", "Sqrt", "Rsqrt", "Tanh", "Warp")  # how their names begin
UINT_DIV_STEPS = 3
# Beyond these angles the vendor's library reduces the range with 64-bit integers.
NEAR_ANGLES = {"Sin": 71476.0625, "Cos": 71476.0625, "Tan": 252.898206}


def count(operation: Operation) -> None:
    m = emitter()
    if m.traces and m.scope and m.scope.thread and m.lines(m.scope.first_frame):
        m.scope.thread.work(operation)


def count_python(function: object, right: object) -> None:
    """A division by a constant becomes a multiplication. Python's integers count as 32-bit ones."""
    if function not in (operator.truediv, operator.floordiv, operator.mod, divmod) or is_constant(right):
        count(Operation.PLAIN)
    elif function is operator.truediv or number(right).dtype.kind == "f":
        count(Operation.SPECIAL)
    else:
        count(Operation.DIVISION)


def count_cpp(type_: str, scalar_cost: int | None) -> None:
    """For an operation whose result has this LLVM type, and that would have this cost in scalar code."""
    if scalar_cost == OPERATION:
        count(Operation.PLAIN)
    elif scalar_cost == DIVISION:
        element = type_.strip("<>").split()[-1]
        whole = Operation.WIDE_DIVISION if element in ("i64", "i128") else Operation.DIVISION
        count(whole if element[0] == "i" else Operation.SPECIAL)


def count_call(family: str, operands: Iterable[object]) -> None:
    if not emitter().traces or family.startswith(UNCOUNTED):
        return
    if family in PLAIN or family == "UintDiv":
        for _ in range(1 if family in PLAIN else UINT_DIV_STEPS):
            count(Operation.PLAIN)
        return
    count(Operation.SPECIAL if family.startswith(SPECIAL) else Operation.LIBRARY)
    if family in NEAR_ANGLES:
        angle = number(next(iter(operands))).astype(F32)
        vec.branch(abs(angle) > NEAR_ANGLES[family], lambda: count(Operation.FAR_ANGLE))
