"""The bytes of an output that need no value. `LaunchState.paddings` has a byte for each, 1 where it is so."""

from vreg.checks import definedness, gm, spans
from vreg.native.functions import native
from vreg.native.structs import Bytes
from vreg.state.core import Core


def marks_of(core: Core, index: int) -> Bytes:
    """Null for a tensor that has no padding."""
    return Bytes(core.launch.paddings[index] if core.launch.paddings.address else 0)


def is_padding(core: Core, index: int, offset: int) -> bool:
    return marks_of(core, index).address != 0 and marks_of(core, index)[offset] != 0


@native
def stage(core: Core, index: int) -> None:
    """In a direct call, padding that is not written keeps its values."""
    tensor, marks = core.launch.tensors[index], marks_of(core, index)
    for offset in range(tensor.size):
        if marks[offset]:
            core.ub[tensor.base + offset] = tensor.host[offset]


@native
def unstage(core: Core, index: int) -> None:
    """So does padding that has been given undefined values."""
    tensor, marks = core.launch.tensors[index], marks_of(core, index)
    for at in range(tensor.base, tensor.base + tensor.size):
        if marks[at - tensor.base] and definedness.first_undefined(core, at, at + 1) == at:
            core.ub[at] = tensor.host[at - tensor.base]
            definedness.define(core, core.buffers[index], at, at + 1)


@native
def settle(core: Core) -> None:
    """At the end of a launch, padding counts as written."""
    for index in range(1, core.launch.tensor_count + 1):
        tensor, marks, start = core.launch.tensors[index], marks_of(core, index), 0
        for offset in range(tensor.size + 1 if marks.address and core.launch.checks else 0):
            if offset == tensor.size or not marks[offset]:
                spans.insert(
                    core, core.launch.settled, gm.WRITTEN, tensor.base + start, tensor.base + offset, 0
                )
                start = offset + 1
