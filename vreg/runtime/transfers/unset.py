"""Bytes of tiling data that the host never wrote. The shadow of a `SHADOWED` tensor follows it.

A copy makes them undefined in the UB. C++ may take them from there into a variable, where they stay so:
tiling data is often copied a word at a time, padding and all.
"""

from vreg.checks import definedness
from vreg.native.functions import copy, native
from vreg.native.structs import Bytes
from vreg.runtime import scalar
from vreg.state.addresses import PLACE_BITS, position_of
from vreg.state.codes import Origin
from vreg.state.core import PRIVATE_BYTES, SHADOWED, Core, TensorState, owner, tensor_of


def shadow_at(tensor: TensorState, offset: int) -> Bytes:
    return tensor.host + tensor.size + offset


@native
def carry(core: Core, tensor: TensorState, first: int, length: int, position: int, site: int) -> None:
    """The tensor's bytes from `first` were copied to `position`."""
    why = definedness.origin(Origin.UNSET_TILING, site)
    for index in range(length):
        if shadow_at(tensor, first)[index]:
            core.holds_unset = 1
            definedness.undefine(core, position + index, position + index + 1, why)


@native
def read_ub(core: Core, target: Bytes, word: int, size: int, site: int) -> None:
    """A scalar read into private memory, whose shadow is clear."""
    buffer, position, flaws = owner(core, word), position_of(word), 0
    is_inside = scalar.is_inside(word, size, buffer.start, buffer.end)
    if is_inside and definedness.recorded_origin(core, position) >> PLACE_BITS == Origin.UNSET_TILING:
        flaws = definedness.undefined_bytes(core, position, size)
        definedness.define(core, buffer, position, position + size)
    copy(target, scalar.read_ub(core, word, size, site), size)
    for index in range(size):
        if flaws >> index & 1:
            target[PRIVATE_BYTES + index] = 0xFF
            why = definedness.recorded_origin(core, position)
            definedness.undefine(core, position + index, position + index + 1, why)


@native
def has_any(core: Core, word: int) -> bool:
    """Whether a pointer leads to a tensor with such bytes."""
    tensor, flaws = tensor_of(core, word), 0
    for index in range(tensor.size if tensor.flags & SHADOWED else 0):
        flaws |= shadow_at(tensor, 0)[index]
    return flaws != 0
