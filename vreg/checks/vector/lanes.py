"""The checks of gathers, scatters and block copies, whose lanes each have an address of their own.

Each lane is given its position and its bits in a *cell*, the byte of a plane that covers it. Lanes are then
tested and marked without a branch: an inactive one lies in the margin below the UB and has no bits.

    a float32 lane at position 0x42c    cell 0x85 of each plane, bits 0xf0

The range that the lanes span is tried first. If it has no undefined and no stored byte, no lane has.
"""

from typing import NamedTuple

from llvmlite import ir

from vreg.checks import bits, definedness, recording, suspects
from vreg.checks.vector import flaws, hazards
from vreg.checks.vector.flaws import ACTIVE, TAINTED, UNDEFINED, note_flaws
from vreg.checks.vector.marks import Marks
from vreg.dtypes import I64, U8, U32
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.native.functions import native, splat
from vreg.native.structs import Words
from vreg.native.vec import IRValue, const
from vreg.state.accesses import Access
from vreg.state.addresses import position_of
from vreg.state.core import Buffer, Core, owner

# More of `core.transfer`. ENABLED is all ones for each active lane, at the width of its index. The last
# two are worked out from those: each lane's position, and its bits in the cell of a plane that covers it.
DATA, INDEX, ENABLED, PLACES, CELL_BITS = 32, 96, 160, 224, 352
GROUP = 8  # lanes in each trip of a loop
BLOCK = 32


class Form(NamedTuple):
    """The bytes that a lane takes in the register, and in the UB."""

    width: int
    size: int


BLOCKS = Form(BLOCK, BLOCK)
FORMS = (Form(2, 1), Form(2, 2), Form(4, 4), Form(8, 8), BLOCKS)


class Group(NamedTuple):
    """Eight lanes in a loop, addressed by constant offsets from a few pointers."""

    core: Core
    form: Form
    first: IRValue

    def _at(self, region: int, size: int, lane: int = 0) -> ir.Value:
        return vec.offset(vec.offset(self.core.transfer.pointer, self.first * size), 4 * region + lane * size)

    def data(self, lane: int = 0) -> ir.Value:
        return self._at(DATA, self.form.width, lane)

    def place(self, lane: int) -> IRValue:
        return vec.load(self._at(PLACES, 4, lane), U32).astype(I64)

    def cell_bits(self, lane: int) -> IRValue:
        return vec.load(self._at(CELL_BITS, 4, lane), U32 if self.form == BLOCKS else U8)

    def cell(self, plane: Words, place: IRValue) -> ir.Value:
        return vec.offset(plane.pointer, place >> 3)

    def mark(self, lane: int, place: IRValue, marks: Marks) -> None:
        wanted = self.cell_bits(lane)
        for plane, on in marks:
            old = vec.load(cell := self.cell(plane, place), wanted.dtype)
            vec.store(cell, old | wanted if on else old & ~wanted)


@intrinsic
def _cells(core: Core, plane: Words, first: int) -> IRValue:
    """A whole word of `plane` from the cell of each of eight lanes."""
    cells = const(0, U32, GROUP)
    for lane in range(GROUP):
        cell = vec.offset(plane.pointer, core.transfer[PLACES + first + lane] >> 3)
        cells = cells.insert(lane, vec.load(cell, U32))
    return cells


@native
def _meets(core: Core, width: int, plane: Words) -> bool:
    """Whether any active byte is set in `plane`."""
    shared = splat(0, U32, GROUP)
    for first in range(0, 256 // width, GROUP):
        shared |= _cells(core, plane, first) & core.transfer.load(CELL_BITS + first, GROUP)
    return shared.any()  # type: ignore[return-value]


def is_defined(core: Core, form: Form, start: int, end: int) -> bool:
    """Whether a range is found to have no undefined byte, faster than its lanes could be tested."""
    if end - start <= 256 * (256 // form.width):
        return definedness.first_undefined(core, start, end) == end
    return definedness.are_defined(core, start >> 5, end + 31 >> 5)


def lane_bits(core: Core, half: int, width: int, size: int, lane: int) -> int:
    """One lane's bits of a vector in `core.transfer`."""
    return core.transfer[half + (lane * width >> 5)] >> (lane * width & 31) & (1 << size) - 1


def _inside(buffer: Buffer, at: int, size: int, wanted: int) -> int:
    """Those of a lane's bits whose bytes are in `buffer`."""
    return wanted & (1 << min(max(buffer.end - at, 0), size)) - 1 if at >= buffer.start else 0


def may_be_flawed(core: Core, buffer: Buffer, form: Form, start: int, end: int) -> bool:
    if start < buffer.start or end > buffer.end or suspects.are_current(core):
        return True
    if buffer.stored_end:
        return _meets(core, form.width, core.stored) or _meets(core, form.width, core.undefined)
    if start < buffer.clean_start or end > buffer.clean_end:
        if buffer.clean_end:
            start, end = min(start, buffer.clean_start), max(end, buffer.clean_end)
        if not is_defined(core, form, start, end):
            return _meets(core, form.width, core.undefined)
        buffer.clean_start, buffer.clean_end = start, end
    return False


@native
def find_flaws(core: Core, access: Access, word: int, width: int, size: int) -> bool:
    """Mark a load's lanes one by one, and put their flaws in `access.loaded`."""
    buffer, first_undefined, is_careful = owner(core, word), -1, flaws.is_careful(core, access)
    access.loaded.store(UNDEFINED, splat(0, U32, 16))
    for lane in range(256 // width):
        at, wanted = core.transfer[PLACES + lane], lane_bits(core, ACTIVE, width, size, lane)
        own = _inside(buffer, at, size, wanted)
        known = own & ~(core.undefined[at >> 5] >> (at & 31))
        doubtful = own if is_careful else own & core.stored[at >> 5] >> (at & 31)
        if own:
            recording.doubt(access, at, at + size)
        access.plane[at >> 5] |= known << (at & 31)
        access.loaded[UNDEFINED + (lane * width >> 5)] |= (wanted & ~known) << (lane * width & 31)
        access.loaded[TAINTED + (lane * width >> 5)] |= doubtful << (lane * width & 31)
        if wanted & ~known and first_undefined < 0:
            first_undefined = lane
        if doubtful:
            flaws.find_taint(core, access, at - lane * width, lane * width, lane * width + size)
    if not access.loaded.load(UNDEFINED, 16).any():
        return False
    # The first undefined lane explains them all: it is kept as if a contiguous load had made it.
    lane = max(first_undefined, 0)
    note_flaws(core, access, word - position_of(word) + core.transfer[PLACES + lane] - lane * width, 256)
    if first_undefined >= 0:
        access.flaws.store(UNDEFINED, access.loaded.load(UNDEFINED, 8) & bits.prefix((lane + 1) * width))
    return True


@native
def keep_inside(core: Core, buffer: Buffer, width: int, size: int) -> None:
    """Leave unmarked what an allowed overrun stores outside its buffer, as nothing would clear the marks."""
    for lane in range(256 // width):
        at, wanted = core.transfer[PLACES + lane], lane_bits(core, ACTIVE, width, size, lane)
        own = _inside(buffer, at, size, wanted)
        core.transfer[ACTIVE + (lane * width >> 5)] ^= (wanted ^ own) << (lane * width & 31)
        core.transfer[CELL_BITS + lane] = own << (at & 7)


def may_race(core: Core, store: Access, form: Form, ordered: int) -> bool:
    for index in range(core.open_count):
        other = hazards.opened(core, index)
        overlaps = store.start < other.end and other.start < store.end
        if (
            overlaps
            and not hazards.follows(core, store, other, ordered)
            and _meets(core, form.width, other.plane)
        ):
            return True
    return False


@native
def check_order(core: Core, access: Access, width: int, size: int, ordered: int) -> None:
    for lane in range(256 // width):
        active = splat(lane_bits(core, ACTIVE, width, size, lane), U32, 8) & bits.prefix(32)
        hazards.check_store(core, access, core.transfer[PLACES + lane], active, ordered)


def set_undefined(core: Core, position: int, written: int, undefined: int) -> None:
    """A lane wrote the bytes `written` from `position`, and left the bytes `undefined` so."""
    definedness.doubt(core, position >> 5, (position >> 5) + 1)
    others = core.undefined[position >> 5] & ~(written << (position & 31))
    core.undefined[position >> 5] = others | undefined << (position & 31)
