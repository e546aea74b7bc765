"""`vreg.peek`."""

import array
import operator

import numpy as np

from vreg.emit import display
from vreg.emit.pointer import Pointer
from vreg.emit.registers import MaskReg, RegTensor
from vreg.jit.step import Stepper
from vreg.native.context import NeedsInterpreter, compiling, direct, interpreter
from vreg.reports.formats import Lanes
from vreg.reports.printed import span_at, span_lanes
from vreg.runtime import printing


@direct
def peek(source: RegTensor | MaskReg | Pointer, count: int | None = None) -> Lanes:
    """In step mode, a copy of a register's lanes, or of `count` elements at a pointer.

    Those that are undefined are masked. The copy ends where the buffer or the tensor does, and that is also
    the default `count`. It is no access, so it cannot fault or race.
    """
    stepper = interpreter.get()
    if compiling.get() is not None or not isinstance(stepper, Stepper):
        raise NeedsInterpreter(
            "vreg.peek works in a kernel that runs in step mode: `with vreg.options(step=True):`"
        )
    if count is not None and operator.index(count) < 0:
        raise ValueError(f"cannot peek at {count} elements")
    if isinstance(source, RegTensor):
        return display.lanes(source.slots, source.dtype)[:count]
    if isinstance(source, MaskReg):
        return display.bits(source.slot)[:count]
    if not isinstance(source, Pointer):
        raise TypeError(f"vreg.peek takes a RegTensor, a MaskReg or a pointer, not {source!r}")
    word, left = source.word, (2**40 if count is None else int(count)) * source.itemsize
    pieces: list[Lanes] = []
    while not pieces or (left > 0 and pieces[-1].nbytes == printing.MAX_SPAN):
        request = array.array("q", [word, min(left, printing.MAX_SPAN)])
        stepper.run(printing.peek, request.buffer_info()[0])
        data, flags, _ = span_at(np.array(stepper.core.state.message))
        pieces.append(span_lanes(data, flags, source.dtype))
        word, left = word + printing.MAX_SPAN, left - printing.MAX_SPAN
    return np.ma.concatenate(pieces)
