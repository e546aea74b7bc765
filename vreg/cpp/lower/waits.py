"""The calls around a C++ loop that only waits."""

from collections.abc import Iterable

from vreg.cpp.ir.waits import Wait
from vreg.cpp.lower.numbers import Number
from vreg.emit.emitter import Emitter
from vreg.native.syntax import Operation


def cross(m: Emitter, wait: Wait, source: str, target: str, phis: Iterable[tuple[Operation, Number]]) -> None:
    """Emit what a jump means for one such loop. `phis` are the target's, with the values that it gives."""
    if target == wait.head and source in wait.blocks:
        m.repeat_wait([x.word() for phi, value in phis if phi.result in wait.state for x in value.pieces()])
    elif source not in wait.blocks and target in wait.blocks:
        m.begin_wait()
    elif source in wait.blocks and target not in wait.blocks:
        m.end_wait()
