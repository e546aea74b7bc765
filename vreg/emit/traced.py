"""What the timing model is told of each register instruction when it is compiled."""

from collections.abc import Hashable
from typing import NamedTuple

from vreg.dtypes import U8, DType
from vreg.emit.costs import FREE, Cost
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask
from vreg.emit.register_value import RegisterValue
from vreg.state import trace

VECTOR, MASK, STREAM = "vector", "mask", "stream"
# The family of a record that only says that a register's value goes on under another name.
RENAME = "rename"
INDEXED = ("Gather", "GatherB", "Scatter")


class TracedRegister(NamedTuple):
    """One RegTensor, MaskReg or unaligned-access state of a vector function."""

    identity: int
    file: str = VECTOR


class Traced(NamedTuple):
    """What is known of a register instruction at compile time.

    family:  the vendor's name, with a suffix for an overload ("LoadAlign.block").
    dtype:   the element type of its source; `result` is the destination's.
    options: the names of its compile-time choices in order, such as "MERGING" or "DIST_BRC_B32".
    lanes:   how many lanes its mask can switch on, or 0 if no mask does that.
    cost:    what its table entry gives for these types and options.
    """

    family: str
    dtype: DType = U8
    reads: tuple[TracedRegister, ...] = ()
    writes: tuple[TracedRegister, ...] = ()
    options: tuple[str, ...] = ()
    result: DType = U8
    lanes: int = 0
    cost: Cost | None = None
    reaches_ub: bool = False


def traced_register(holds: type, identity: Hashable) -> TracedRegister:
    numbers = emitter().inside("a register").identities
    file = VECTOR if holds is RegisterValue else MASK if holds is Mask else STREAM
    return TracedRegister(numbers.setdefault(identity, len(numbers)), file)


def rename(holds: type, old: Hashable, new: Hashable) -> None:
    """Record that the value of one register goes on as that of another."""
    m, before, after = emitter(), traced_register(holds, old), traced_register(holds, new)
    traced = Traced(RENAME, reads=(before,), writes=(after,), cost=FREE)
    trace.append(m.core, trace.INSTRUCTION, m.site_of(traced), 0, 0)
