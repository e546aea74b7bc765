"""The defined bits of a stored mask's bytes, where a byte is only partly defined.

Kernels often compare whole registers, and then select only the elements that they have:

    Compare(m, x, y, 64 floats)     x has 13, so bits 13..63 are undefined: bytes 1..7 of m
    Select(z, m, a, b, 13 floats)   takes bits 8..12 from byte 1, where `Core.known_bits` has 0b00011111

An entry counts only while its byte is undefined. It stays until another flawed mask is stored there.
The count-based And, Or and Not pass entries on, since that is how kernels combine such masks.
"""

from vreg.checks import definedness, recording
from vreg.native.functions import copy, fill, native
from vreg.native.structs import Bytes
from vreg.state.addresses import ARENA_MASK, POSITIONS
from vreg.state.core import Core


def begin(core: Core) -> None:
    if core.known_end:
        fill(core.known_bits + core.known_start, 0, core.known_end - core.known_start)
    core.known_end = 0


def _set(core: Core, at: int, defined: int) -> None:
    known = 0 if defined == 0xFF else defined
    if core.known_bits[at] != known:
        core.known_bits[at] = known
        core.known_start = min(core.known_start, at) if core.known_end else at
        core.known_end = max(core.known_end, at + 1)
        if recording.is_on(core):
            recording.give_up(core)


@native
def note(core: Core, position: int, nbytes: int, undefined: Bytes) -> None:
    """A mask is stored, with these undefined bits."""
    recording.watch(core, (core.known_bits + position).address, nbytes)
    for index in range(nbytes):
        _set(core, position + index, ~undefined[index] & 0xFF)


def _defined(core: Core, at: int) -> int:
    return core.known_bits[at] if definedness.undefined_bytes(core, at, 1) else 0xFF


@native
def combine(core: Core, dst: int, src0: int, src1: int, nbytes: int) -> None:
    """Before a call that works bit by bit on these pointers, which are yet to be checked."""
    to, first, second = dst & ARENA_MASK, src0 & ARENA_MASK, src1 & ARENA_MASK
    count, meets = min(nbytes, POSITIONS - max(to, first, second)), False
    for start in (to, first, second):
        meets |= start < core.known_end and core.known_start < start + count
    for index in range(count if meets else 0):
        _set(core, to + index, _defined(core, first + index) & _defined(core, second + index))


@native
def read(core: Core, position: int, nbytes: int, known: Bytes) -> None:
    recording.watch(core, (core.known_bits + position).address, nbytes)
    copy(known, core.known_bits + position, nbytes)
