"""Accesses whose lanes each have an address of their own: gathers, scatters and block copies.

Beside the vectors of `vreg.runtime.vector`, `core.transfer` holds the register's data and an unsigned
index for each lane. No lane is branched on: an inactive one goes to the margin below the UB and
marks no bit.
"""

from collections.abc import Callable
from typing import NamedTuple

from llvmlite import ir

from vreg.checks import bits, flaws, hazards, register_sets, suspects
from vreg.checks.flaws import TAINTED, UNDEFINED
from vreg.dtypes import I64, U8, U32, signed, unsigned
from vreg.native import vec
from vreg.native.context import F, intrinsic
from vreg.native.functions import leading_zeros, native, splat, trailing_zeros
from vreg.native.structs import Words
from vreg.native.vec import IRValue, const
from vreg.runtime.buffers import require_aligned, require_in_ub, require_inside
from vreg.runtime.vector import ACTIVE, note_flaws, widen
from vreg.state import core as state
from vreg.state.addresses import position_of
from vreg.state.codes import Caution, Use
from vreg.state.core import Access, Buffer, Core, owner, warn

# More of `core.transfer`. ENABLED is all ones for each active lane, at the width of its index. The last
# two are worked out here: each lane's position, and its bits in the cell of a plane that covers it.
DATA, INDEX, ENABLED, PLACES, CELL_BITS = 32, 96, 160, 224, 352
GROUP = 8  # lanes in each trip of a loop
BLOCK = 32


class Form(NamedTuple):
    """The bytes that a lane takes in the register, and in the UB."""

    width: int
    size: int


BLOCKS = Form(BLOCK, BLOCK)
FORMS = (Form(2, 1), Form(2, 2), Form(4, 4), Form(8, 8), BLOCKS)


def scale_of(size: int) -> int:
    """Indices count elements, but the offsets of blocks count bytes."""
    return 1 if size == BLOCK else size


def _indices(core: Core, form: Form) -> tuple[IRValue, IRValue]:
    width, count = min(form.width, 4), 256 // form.width
    index = vec.load((core.transfer + INDEX).pointer, unsigned(width), count)
    return index, vec.load((core.transfer + ENABLED).pointer, signed(width), count)


@intrinsic
def _extremes(core: Core, form: Form) -> tuple[int, int]:
    """The lowest and the highest active index."""
    index, enabled = _indices(core, form)
    on = enabled.view(index.dtype)
    return (index | ~on).reduce("umin").astype(I64), (index & on).reduce("umax").astype(I64)  # type: ignore[return-value]


@intrinsic
def _place_lanes(core: Core, form: Form, position: int) -> None:
    """Fill PLACES and CELL_BITS. A cell is a byte of a plane, or a word for a block."""
    index, enabled = _indices(core, form)
    start = vec.match(position)[0].astype(U32)
    idle = const([lane * max(form.size, 8) for lane in range(index.n or 1)], U32)
    places = vec.where(enabled < 0, start + index.astype(U32) * scale_of(form.size), idle)
    core.transfer.store(PLACES, places)
    if form.size == BLOCK:
        core.transfer.store(CELL_BITS, core.transfer.load(ACTIVE, 8))
    else:
        cell_bits = const((1 << form.size) - 1, U32) << (places & 7)
        core.transfer.store(CELL_BITS, cell_bits & enabled.astype(U32))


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

    def mark(
        self, lane: int, place: IRValue, set_in: tuple[Words, ...], cleared_in: tuple[Words, ...] = ()
    ) -> None:
        wanted = self.cell_bits(lane)
        for plane in (*set_in, *cleared_in):
            old = vec.load(cell := self.cell(plane, place), wanted.dtype)
            vec.store(cell, old | wanted if any(plane is each for each in set_in) else old & ~wanted)


def _each_group(core: Core, form: Form, body: Callable[[Group], None]) -> None:
    vec.repeat(256 // form.width // GROUP, lambda number: body(Group(core, form, number * GROUP)))


@intrinsic
def _fetch(core: Core, form: Form, set_in: tuple[Words, ...]) -> None:
    """Fill DATA, a vector at a time so that reading it does not stall. Blocks are left to the caller."""

    def fetch(group: Group) -> None:
        lanes = const(0, unsigned(min(form.size, 8)), GROUP)
        for lane in range(GROUP):
            place = group.place(lane)
            lanes = lanes.insert(lane, vec.load(vec.offset(core.ub.pointer, place), lanes.dtype))
            group.mark(lane, place, set_in)
        if form != BLOCKS:
            vec.store(group.data(), vec.opaque(lanes.astype(unsigned(form.width))))  # or LLVM splits it

    _each_group(core, form, fetch)


@intrinsic
def _put(core: Core, form: Form, set_in: tuple[Words, ...], cleared_in: tuple[Words, ...]) -> None:
    def put(group: Group) -> None:
        for lane in range(GROUP):
            place = group.place(lane)
            target = vec.offset(core.ub.pointer, place)
            if form == BLOCKS:
                old, new = vec.load(target, U8, BLOCK), vec.load(group.data(lane), U8, BLOCK)
                vec.store(target, old ^ (old ^ new) & _bytes_of(group.cell_bits(lane)))
            else:
                vec.store(target, vec.load(group.data(lane), unsigned(form.size)))
            group.mark(lane, place, set_in, cleared_in)

    _each_group(core, form, put)


def _bytes_of(word: IRValue) -> IRValue:
    """All ones for each of 32 bits that is set."""
    copies = word.splat(8).view(U8).take(byte // 8 for byte in range(BLOCK))
    return vec.opaque((copies & const([1 << byte % 8 for byte in range(BLOCK)], U8) != 0).astype(U8) * 0xFF)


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


def _is_clear(form: Form, plane: Words, start: int, end: int) -> bool:
    """Whether a range is short enough to scan faster than the lanes can be tested, and has no bit set."""
    return end - start <= 256 * (256 // form.width) and bits.first_set(plane, start, end) == end


def _index_of(core: Core, width: int, lane: int) -> int:
    if width == 2:
        return core.transfer[INDEX + (lane >> 1)] >> 16 * (lane & 1) & 0xFFFF
    return core.transfer[INDEX + lane]


def _lane_bits(core: Core, half: int, width: int, size: int, lane: int) -> int:
    """One lane's bits of a vector in `core.transfer`."""
    return core.transfer[half + (lane * width >> 5)] >> (lane * width & 31) & (1 << size) - 1


def _span(position: int, marks: int) -> tuple[int, int]:
    return position + trailing_zeros(marks), position + 64 - leading_zeros(marks)


@native
def _check_each(core: Core, word: int, width: int, size: int, use: int, site: int, strict: bool) -> None:
    """Fault at the first lane that is misaligned or out of bounds, if there is one."""
    for lane in range(256 // width):
        active = _lane_bits(core, ACTIVE, width, size, lane)
        if active:
            offset = _index_of(core, width, lane) * scale_of(size)
            require_aligned(core, word + offset, size, use, site)
            start, end = _span(position_of(word) + offset, active)
            if strict:
                require_inside(core, word, start, end, use, site)
            require_in_ub(core, word, start, end, use, site)


def _prepare(core: Core, access: Access, form: Form, word: int, site: int, strict: bool) -> tuple[int, int]:
    """Check the addresses and place the lanes. Returns the range that they span."""
    position, buffer, scale = position_of(word), owner(core, word), scale_of(form.size)
    low, high = _extremes(core, form)
    start, end = position + low * scale, position + high * scale + form.size
    if form == BLOCKS or start < buffer.start or end > buffer.end:
        _check_each(core, word, form.width, form.size, access.use, site, strict)
    _place_lanes(core, form, position)
    if form == BLOCKS:  # the window serves the quick checks of whole blocks
        widen(core, access, buffer, word, BLOCK, BLOCK)
        widen(core, access, buffer, word + high, BLOCK, BLOCK)
    is_covered = access.start <= start and end <= access.end and access.buffer.address == buffer.address
    if core.checks and not is_covered and start < buffer.end and buffer.start < end:
        hazards.cover(core, access, buffer, max(start, buffer.start), min(end, buffer.end))
    return start, end


def _may_be_flawed(core: Core, buffer: Buffer, form: Form, start: int, end: int) -> bool:
    if start < buffer.start or end > buffer.end or suspects.are_current(core):
        return True
    if buffer.stored_end:
        return _meets(core, form.width, core.stored) or _meets(core, form.width, core.undefined)
    if start < buffer.clean_start or end > buffer.clean_end:
        if buffer.clean_end:
            start, end = min(start, buffer.clean_start), max(end, buffer.clean_end)
        if not _is_clear(form, core.undefined, start, end):
            return _meets(core, form.width, core.undefined)
        buffer.clean_start, buffer.clean_end = start, end
    return False


@native
def _find_flaws(core: Core, access: Access, word: int, width: int, size: int) -> bool:
    """Mark a load's lanes one by one, and put their flaws in `access.loaded`."""
    buffer, first_undefined, is_careful = owner(core, word), -1, flaws.is_careful(core, access)
    access.loaded.store(UNDEFINED, splat(0, U32, 16))
    for lane in range(256 // width):
        at, wanted = core.transfer[PLACES + lane], _lane_bits(core, ACTIVE, width, size, lane)
        own = wanted & (1 << min(max(buffer.end - at, 0), size)) - 1 if at >= buffer.start else 0
        known = own & ~(core.undefined[at >> 5] >> (at & 31))
        doubtful = own if is_careful else own & core.stored[at >> 5] >> (at & 31)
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
def check_base(core: Core, word: int, size: int, use: int, site: int) -> None:
    """The base of a Gather or a Scatter is not on a block. The vendor forbids that, and also ships it."""
    require_aligned(core, word, size, use, site)
    if core.checks:
        warn(core, Caution.UNALIGNED_BASE, state.place(core, site), 0)


def _begin(core: Core, access: Access, use: int, site: int, register: int) -> bool:
    """Returns whether any lane is active."""
    hazards.enlist(core, access, use, site, register)
    return core.transfer.load(ACTIVE, 8).any()  # type: ignore[return-value]


def _compiled_for(form: Form, function: F) -> F:
    function.__name__ += f"_{form.size}_of_{form.width}"
    return native(function)


def _gatherer(form: Form) -> Callable[..., bool]:
    def gather(core: Core, access: Access, word: int, site: int, register: int, strict: bool) -> bool:
        """Load each active lane from its index after `word`. Returns whether any is flawed.

        Unless `strict`, a lane may leave its buffer, and is then undefined.
        """
        if not _begin(core, access, Use.V_READ, site, register):
            return False
        start, end = _prepare(core, access, form, word, site, strict)
        if core.checks and not _may_be_flawed(core, owner(core, word), form, start, end):
            _fetch(core, form, (access.plane,))
            return False
        _fetch(core, form, ())
        return core.checks != 0 and _find_flaws(core, access, word, form.width, form.size)

    return _compiled_for(form, gather)


def _may_race(core: Core, store: Access, form: Form, ordered: int) -> bool:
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
def _check_order(core: Core, access: Access, width: int, size: int, ordered: int) -> None:
    for lane in range(256 // width):
        active = splat(_lane_bits(core, ACTIVE, width, size, lane), U32, 8) & bits.prefix(32)
        hazards.check_store(core, access, core.transfer[PLACES + lane], active, ordered)


def _scatterer(form: Form) -> Callable[..., None]:
    def scatter(core: Core, access: Access, word: int, site: int, register: int, sources: int) -> None:
        """Store each active lane at its index after `word`, in order, as defined bytes."""
        if not _begin(core, access, Use.V_WRITE, site, register):
            return
        start, end = _prepare(core, access, form, word, site, True)
        if not core.checks:
            _put(core, form, (), ())
            return
        access.sources = register_sets.union(core, access.sources, sources)
        ordered = register_sets.union(core, sources, register)
        if _may_race(core, access, form, ordered):
            _check_order(core, access, form.width, form.size, ordered)
        if _is_clear(form, core.undefined, start, end):
            _put(core, form, (access.plane, core.stored), ())
        else:
            _put(core, form, (access.plane, core.stored), (core.undefined,))

    return _compiled_for(form, scatter)


GATHERS = {form: _gatherer(form) for form in FORMS}
SCATTERS = {form: _scatterer(form) for form in FORMS}


@native
def scatter_flaws(core: Core, word: int, width: int, size: int, site: int, sources: int) -> None:
    """Follow `scatter` with the flaws in `core.transfer`. A lane with a doubtful mask bit may be stored."""
    if core.transfer.load(TAINTED, 8).any():
        flaws.use_tainted(core, sources, site)
    buffer, load = owner(core, word), flaws.culprit(core, sources, UNDEFINED)
    for lane in range(256 // width):
        at = position_of(word) + _index_of(core, width, lane) * scale_of(size)
        undefined = _lane_bits(core, UNDEFINED, width, size, lane)
        if undefined:
            start, end = _span(at, undefined)
            require_inside(core, word, start, end, Use.V_WRITE, site)
        if buffer.start <= at < buffer.end:
            written = _lane_bits(core, ACTIVE, width, size, lane)
            others = core.undefined[at >> 5] & ~(written << (at & 31))
            core.undefined[at >> 5] = others | undefined << (at & 31)
            if undefined:
                offset = lane * width + trailing_zeros(undefined)
                core.origins[at >> 5] = flaws.lane_origin(core, load, offset, 256, site)
