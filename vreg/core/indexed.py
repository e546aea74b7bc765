"""Accesses whose lanes each have an address of their own: gathers, scatters and block copies.

Beside the vectors of `vreg.core.vector`, `core.transfer` holds the register's data and an unsigned
index for each lane. No lane is branched on: an inactive one goes to the margin below the UB and
marks no bit.
"""

from typing import NamedTuple

from vreg.checks import bits, hazards
from vreg.checks.definedness import note_use
from vreg.core.addresses import position_of
from vreg.core.buffers import owner, require_aligned, require_in_ub, require_inside
from vreg.core.codes import Use
from vreg.core.state import Access, Core
from vreg.core.vector import ACTIVE, TAINTED, UNDEFINED, note_flaws
from vreg.dtypes import I64, U8, U32, signed, unsigned
from vreg.native import vec
from vreg.native.context import intrinsic
from vreg.native.functions import leading_zeros, native, splat, trailing_zeros
from vreg.native.structs import Bytes, Words
from vreg.native.vec import Vec, const

# More of `core.transfer`. ENABLED is all ones for each active lane, at the width of its index. The last
# two are worked out here: each lane's position, and its bits in the cell of a plane that covers it.
DATA, INDEX, ENABLED, PLACES, CELL_BITS = 32, 96, 160, 224, 352
GROUP = (0, 1, 2, 3, 4, 5, 6, 7)  # a loop over a tuple is unrolled
BLOCK = 32


class Form(NamedTuple):
    """The bytes that a lane takes in the register, and in the UB."""

    width: int
    size: int


FORMS = (Form(2, 1), Form(2, 2), Form(4, 4), Form(8, 8), Form(BLOCK, BLOCK))


def _indices(core: Core, form: Form) -> tuple[Vec, Vec]:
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
def _place_lanes(core: Core, form: Form, position: int, scale: int) -> None:
    """Fill PLACES and CELL_BITS. A cell is a byte of a plane, or a word for a block."""
    index, enabled = _indices(core, form)
    start, step = (each.astype(U32) for each in vec.match(position, scale))
    idle = const([lane * max(form.size, 8) for lane in range(index.n or 1)], U32)
    places = vec.where(enabled < 0, start + index.astype(U32) * step, idle)
    core.transfer.store(PLACES, places)
    if form.size == BLOCK:
        core.transfer.store(CELL_BITS, core.transfer.load(ACTIVE, 8))
    else:
        cell_bits = const((1 << form.size) - 1, U32) << (places & 7)
        core.transfer.store(CELL_BITS, cell_bits & enabled.astype(U32))


@intrinsic
def _cells(plane: Words, form: Form) -> Words | Bytes:
    return plane if form.size == BLOCK else Bytes(plane.address)


def _cell(core: Core, form: Form, lane: int) -> tuple[int, int]:
    return core.transfer[PLACES + lane] >> (5 if form.size == BLOCK else 3), core.transfer[CELL_BITS + lane]


@intrinsic
def _fetch(core: Core, form: Form, lane: int) -> None:
    source, target = core.ub + core.transfer[PLACES + lane], Bytes((core.transfer + DATA).address)
    if form.size == BLOCK:
        return target.store(lane * BLOCK, source.load(0, BLOCK))
    element = vec.load(source.pointer, unsigned(form.size))
    target.store(lane * form.width, element.astype(unsigned(form.width)))


@intrinsic
def _put(core: Core, form: Form, lane: int) -> None:
    """Of a block, only the active bytes."""
    source = Bytes((core.transfer + DATA).address) + lane * form.width
    target = core.ub + core.transfer[PLACES + lane]
    if form.size != BLOCK:
        return target.store(0, vec.load(source.pointer, unsigned(form.size)))
    word = core.transfer.load(ACTIVE + lane, None).splat(8).view(U8).take(byte // 8 for byte in range(BLOCK))
    chosen = vec.opaque((word & const([1 << byte % 8 for byte in range(BLOCK)], U8) != 0).astype(U8) * 0xFF)
    target.store(0, source.load(0, BLOCK) & chosen | target.load(0, BLOCK) & ~chosen)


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
def _check_each(
    core: Core, word: int, width: int, size: int, scale: int, use: int, site: int, strict: bool
) -> None:
    """Fault at the first lane that is misaligned or out of bounds, if there is one."""
    for lane in range(256 // width):
        active = _lane_bits(core, ACTIVE, width, size, lane)
        if active:
            offset = _index_of(core, width, lane) * scale
            require_aligned(core, word + offset, size, use, site)
            start, end = _span(position_of(word) + offset, active)
            if strict:
                require_inside(core, word, start, end, use, site)
            require_in_ub(core, word, start, end, use, site)


def _prepare(
    core: Core, access: Access, form: Form, word: int, scale: int, use: int, site: int, strict: bool
) -> bool:
    """Check the addresses and place the lanes. Returns whether all of them lie in the pointer's buffer."""
    position, buffer = position_of(word), owner(core, word)
    low, high = _extremes(core, form)
    start, end = position + low * scale, position + high * scale + form.size
    inside = buffer.start <= start and end <= buffer.end
    if not inside or (
        form.size == BLOCK and (core.transfer.load(INDEX, 8) & core.transfer.load(ENABLED, 8) & 31).any()
    ):
        _check_each(core, word, form.width, form.size, scale, use, site, strict)
    _place_lanes(core, form, position, scale)
    if core.checks and start < buffer.end and buffer.start < end:
        hazards.cover(core, access, buffer, max(start, buffer.start), min(end, buffer.end))
    return inside


def _gather(core: Core, access: Access, form: Form, word: int, scale: int, site: int, strict: bool) -> bool:
    inside = _prepare(core, access, form, word, scale, Use.V_READ, site, strict)
    if not core.checks or not inside:
        for group in range(0, 256 // form.width, 8):
            for offset in GROUP:
                _fetch(core, form, group + offset)
        return core.checks != 0
    undefined, stored, plane = (
        _cells(core.undefined, form),
        _cells(core.stored, form),
        _cells(access.plane, form),
    )
    flaws = 0
    for group in range(0, 256 // form.width, 8):
        for offset in GROUP:
            cell, wanted = _cell(core, form, group + offset)
            _fetch(core, form, group + offset)
            unknown = undefined[cell]
            flaws |= (unknown | stored[cell]) & wanted
            plane[cell] |= wanted & ~unknown
    return flaws != 0


@native
def _find_flaws(core: Core, access: Access, word: int, width: int, size: int) -> bool:
    """Mark a load's lanes one by one, and put their flaws in `access.loaded`."""
    buffer, first_undefined = owner(core, word), -1
    access.loaded.store(UNDEFINED, splat(0, U32, 16))
    for lane in range(256 // width):
        at, wanted = core.transfer[PLACES + lane], _lane_bits(core, ACTIVE, width, size, lane)
        own = wanted & (1 << min(max(buffer.end - at, 0), size)) - 1 if at >= buffer.start else 0
        known = own & ~(core.undefined[at >> 5] >> (at & 31))
        tainted = own & core.stored[at >> 5] >> (at & 31)
        access.plane[at >> 5] |= known << (at & 31)
        access.loaded[UNDEFINED + (lane * width >> 5)] |= (wanted & ~known) << (lane * width & 31)
        access.loaded[TAINTED + (lane * width >> 5)] |= tainted << (lane * width & 31)
        if wanted & ~known and first_undefined < 0:
            first_undefined = lane
    if not access.loaded.load(UNDEFINED, 16).any():
        return False
    # The first undefined lane explains them all: it is kept as if a contiguous load had made it.
    lane = max(first_undefined, 0)
    note_flaws(core, access, word - position_of(word) + core.transfer[PLACES + lane] - lane * width, 256)
    if first_undefined >= 0:
        access.flaws.store(UNDEFINED, access.loaded.load(UNDEFINED, 8) & bits.prefix((lane + 1) * width))
    for lane in range(256 // width):
        if access.loaded[TAINTED + (lane * width >> 5)] >> (lane * width & 31) & (1 << size) - 1:
            byte = lane * width
            hazards.note_taint(core, access, core.transfer[PLACES + lane] - byte, byte, byte + size)
    return True


def _begin(core: Core, access: Access, use: int, site: int, register: int) -> bool:
    """Returns whether any lane is active."""
    hazards.enlist(core, access, use, site, register)
    return core.transfer.load(ACTIVE, 8).any()  # type: ignore[return-value]


@native
def gather(
    core: Core, access: Access, word: int, kind: int, scale: int, site: int, register: int, strict: bool
) -> bool:
    """Load each active lane from `scale * index` bytes after `word`. Returns whether any is flawed.

    `kind` is a place in FORMS. Unless `strict`, a lane may leave its buffer, and is then undefined.
    """
    if _begin(core, access, Use.V_READ, site, register):
        for number, form in enumerate(FORMS):
            if kind == number and _gather(core, access, form, word, scale, site, strict):
                return _find_flaws(core, access, word, form.width, form.size)
    return False


def _meets(core: Core, form: Form, plane: Words) -> bool:
    cells, shared = _cells(plane, form), 0
    for group in range(0, 256 // form.width, 8):
        for offset in GROUP:
            cell, wanted = _cell(core, form, group + offset)
            shared |= cells[cell] & wanted
    return shared != 0


def _may_race(core: Core, store: Access, form: Form, ordered: int) -> bool:
    for index in range(core.open_count):
        other = hazards.opened(core, index)
        overlaps = store.start < other.end and other.start < store.end
        if overlaps and not other.register & ordered and _meets(core, form, other.plane):
            return True
    buffer = store.buffer
    return buffer.fenced_end != 0 and not ordered & (hazards.LOADED | buffer.fenced_registers)


@native
def _check_order(core: Core, access: Access, width: int, size: int, ordered: int) -> None:
    for lane in range(256 // width):
        active = splat(_lane_bits(core, ACTIVE, width, size, lane), U32, 8) & bits.prefix(32)
        hazards.check_store(core, access, core.transfer[PLACES + lane], active, ordered)


def _scatter(core: Core, access: Access, form: Form, word: int, scale: int, site: int, ordered: int) -> None:
    _prepare(core, access, form, word, scale, Use.V_WRITE, site, True)
    if not core.checks:
        for group in range(0, 256 // form.width, 8):
            for offset in GROUP:
                _put(core, form, group + offset)
        return
    if _may_race(core, access, form, ordered):
        _check_order(core, access, form.width, form.size, ordered)
    undefined, stored, plane = (
        _cells(core.undefined, form),
        _cells(core.stored, form),
        _cells(access.plane, form),
    )
    for group in range(0, 256 // form.width, 8):
        for offset in GROUP:
            cell, wanted = _cell(core, form, group + offset)
            _put(core, form, group + offset)
            undefined[cell] &= ~wanted
            stored[cell] |= wanted
            plane[cell] |= wanted


@native
def scatter(
    core: Core, access: Access, word: int, kind: int, scale: int, site: int, register: int, sources: int
) -> None:
    """Store each active lane `scale * index` bytes after `word`, in order, as defined bytes."""
    if _begin(core, access, Use.V_WRITE, site, register):
        access.sources |= sources
        for number, form in enumerate(FORMS):
            if kind == number:
                _scatter(core, access, form, word, scale, site, sources | register)


@native
def scatter_flaws(core: Core, word: int, width: int, size: int, scale: int, site: int, sources: int) -> None:
    """Follow `scatter` with the flaws in `core.transfer`. A doubtful mask bit spoils even an idle lane."""
    if core.transfer.load(TAINTED, 8).any():
        hazards.use_tainted(core, sources, site)
    buffer, load = owner(core, word), hazards.culprit(core, sources, UNDEFINED)
    for lane in range(256 // width):
        at = position_of(word) + _index_of(core, width, lane) * scale
        if buffer.start <= at < buffer.end:
            undefined = _lane_bits(core, UNDEFINED, width, size, lane) & (1 << min(buffer.end - at, size)) - 1
            written = _lane_bits(core, ACTIVE, width, size, lane)
            core.undefined[at >> 5] = core.undefined[at >> 5] & ~(written << (at & 31)) | undefined << (
                at & 31
            )
            if undefined:
                note_use(buffer, at, at + 1)
                offset = lane * width + trailing_zeros(undefined)
                core.origins[at >> 5] = hazards.lane_origin(core, load, offset, 256, site)
