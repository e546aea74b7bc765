"""Accesses whose lanes each have an address of their own: gathers, scatters and block copies.

Beside the vectors of `vreg.runtime.vector`, `core.transfer` holds the register's data and an unsigned
index for each lane. No lane is branched on: an inactive one goes to the margin below the UB and
marks no bit.
"""

from collections.abc import Callable

from vreg.checks import definedness, recording
from vreg.checks.vector import flaws, hazards, lanes, marks, register_sets
from vreg.checks.vector.flaws import ACTIVE, TAINTED, UNDEFINED
from vreg.checks.vector.lanes import (
    BLOCK,
    BLOCKS,
    CELL_BITS,
    ENABLED,
    FORMS,
    GROUP,
    INDEX,
    PLACES,
    Form,
    Group,
    lane_bits,
)
from vreg.checks.vector.marks import Marks
from vreg.dtypes import I64, U32, signed, unsigned
from vreg.native import vec
from vreg.native.context import F, intrinsic
from vreg.native.functions import leading_zeros, native, trailing_zeros
from vreg.native.vec import IRValue, const
from vreg.runtime.buffers import require_aligned, require_in_ub, require_inside
from vreg.runtime.vector import widen
from vreg.state import core as state
from vreg.state.accesses import Access
from vreg.state.addresses import position_of
from vreg.state.codes import Caution, Use
from vreg.state.core import Core, owner
from vreg.state.findings import warn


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


def _each_group(core: Core, form: Form, body: Callable[[Group], None]) -> None:
    vec.repeat(256 // form.width // GROUP, lambda number: body(Group(core, form, number * GROUP)))


@intrinsic
def _mark(core: Core, form: Form, marked: Marks) -> None:
    def mark(group: Group) -> None:
        for lane in range(GROUP):
            group.mark(lane, group.place(lane), marked)

    _each_group(core, form, mark)


@intrinsic
def _fetch(core: Core, form: Form) -> None:
    """Fill DATA, a vector at a time so that reading it does not stall."""

    def fetch(group: Group) -> None:
        values = const(0, unsigned(form.size), GROUP)
        for lane in range(GROUP):
            values = values.insert(
                lane, vec.load(vec.offset(core.ub.pointer, group.place(lane)), values.dtype)
            )
        vec.store(group.data(), vec.opaque(values.astype(unsigned(form.width))))  # or LLVM splits it

    _each_group(core, form, fetch)


@intrinsic
def _put(core: Core, form: Form) -> None:
    def put(group: Group) -> None:
        for lane in range(GROUP):
            value = vec.load(group.data(lane), unsigned(form.size))
            vec.store(vec.offset(core.ub.pointer, group.place(lane)), value)

    _each_group(core, form, put)


def _index_of(core: Core, width: int, lane: int) -> int:
    if width == 2:
        return core.transfer[INDEX + (lane >> 1)] >> 16 * (lane & 1) & 0xFFFF
    return core.transfer[INDEX + lane]


def _span(position: int, marks: int) -> tuple[int, int]:
    return position + trailing_zeros(marks), position + 64 - leading_zeros(marks)


@native
def check_each(core: Core, word: int, width: int, size: int, use: int, site: int, strict: bool) -> None:
    """Fault at the first lane that is misaligned or out of bounds, if there is one."""
    for lane in range(256 // width):
        active = lane_bits(core, ACTIVE, width, size, lane)
        if active:
            offset = _index_of(core, width, lane) * scale_of(size)
            require_aligned(core, word + offset, size, use, site)
            start, end = _span(position_of(word) + offset, active)
            if strict:
                require_inside(core, word, start, end, use, site)
            require_in_ub(core, word, start, end, use, site)


def _prepare(core: Core, access: Access, form: Form, word: int, site: int, strict: bool) -> tuple[int, int]:
    """Check the addresses and place the lanes. Returns the range that they span."""
    recording.watch_buffer(core, word)
    position, buffer, scale = position_of(word), owner(core, word), scale_of(form.size)
    low, high = _extremes(core, form)
    start, end = position + low * scale, position + high * scale + form.size
    if form == BLOCKS or start < buffer.start or end > buffer.end:
        check_each(core, word, form.width, form.size, access.use, site, strict)
    _place_lanes(core, form, position)
    if form == BLOCKS:  # the window serves the quick checks of whole blocks
        widen(core, access, buffer, word, BLOCK, BLOCK)
        widen(core, access, buffer, word + high, BLOCK, BLOCK)
    is_covered = access.start <= start and end <= access.end and access.buffer.address == buffer.address
    if core.checks and not is_covered and start < buffer.end and buffer.start < end:
        hazards.cover(core, access, buffer, max(start, buffer.start), min(end, buffer.end))
    return start, end


@native
def check_base(core: Core, word: int, size: int, use: int, site: int) -> None:
    """The base of a Gather or a Scatter is not on a block. The vendor forbids that, and also ships it."""
    require_aligned(core, word, size, use, site)
    if core.checks:
        recording.give_up(core)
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
        """Check a load of each active lane from its index after `word`.

        Returns whether any is flawed. Unless `strict`, a lane may leave its buffer, and is then undefined.
        """
        if not _begin(core, access, Use.V_READ, site, register):
            return False
        start, end = _prepare(core, access, form, word, site, strict)
        if core.checks and not lanes.may_be_flawed(core, owner(core, word), form, start, end):
            _mark(core, form, marks.of_load(access))
            return False
        return core.checks != 0 and lanes.find_flaws(core, access, word, form.width, form.size)

    return _compiled_for(form, gather)


def _scatterer(form: Form) -> Callable[..., None]:
    def scatter(core: Core, access: Access, word: int, site: int, register: int, sources: int) -> None:
        """Check and mark a store of each active lane at its index after `word`, as defined bytes."""
        if not _begin(core, access, Use.V_WRITE, site, register):
            return
        start, end = _prepare(core, access, form, word, site, True)
        if not core.checks:
            return
        buffer = owner(core, word)
        if start < buffer.start or end > buffer.end:
            lanes.keep_inside(core, buffer, form.width, form.size)
        access.sources = register_sets.union(core, access.sources, sources)
        ordered = register_sets.union(core, sources, register)
        if lanes.may_race(core, access, form, ordered):
            lanes.check_order(core, access, form.width, form.size, ordered)
        if lanes.is_defined(core, form, start, end):
            _mark(core, form, hazards.store_marks(core, access)[:-1])
        else:
            _mark(core, form, hazards.store_marks(core, access))

    return _compiled_for(form, scatter)


def _movers(form: Form) -> tuple[Callable[[Core], None], ...]:
    def fetch(core: Core) -> None:
        """Move each lane from its place to DATA."""
        _fetch(core, form)

    def put(core: Core) -> None:
        """Move each lane from DATA to its place, in order."""
        _put(core, form)

    return _compiled_for(form, fetch), _compiled_for(form, put)


MOVERS = {form: _movers(form) for form in FORMS if form != BLOCKS}
GATHERS = {form: _gatherer(form) for form in FORMS}
SCATTERS = {form: _scatterer(form) for form in FORMS}


@native
def scatter_flaws(core: Core, word: int, width: int, size: int, site: int, sources: int) -> None:
    """Follow `scatter` with the flaws in `core.transfer`. A lane with a doubtful mask bit may be stored."""
    recording.give_up(core)
    if core.transfer.load(TAINTED, 8).any():
        flaws.use_tainted(core, sources, site)
    buffer, load = owner(core, word), flaws.culprit(core, sources, UNDEFINED)
    for lane in range(256 // width):
        at = position_of(word) + _index_of(core, width, lane) * scale_of(size)
        undefined = lane_bits(core, UNDEFINED, width, size, lane)
        if undefined:
            start, end = _span(at, undefined)
            require_inside(core, word, start, end, Use.V_WRITE, site)
        if buffer.start <= at < buffer.end:
            lanes.set_undefined(core, at, lane_bits(core, ACTIVE, width, size, lane), undefined)
            if undefined:
                offset = lane * width + trailing_zeros(undefined)
                definedness.set_origin(core, at, flaws.lane_origin(core, load, offset, 256, site))
