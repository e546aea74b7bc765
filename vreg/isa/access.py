"""The two ways that any instruction touches the UB, with the quick halves of their checks.

Data moves at an address that is masked into the core's own memory, so it is safe whatever the checks
find, and need not depend on them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from vreg.checks import bits as planes
from vreg.checks import hazards
from vreg.chip import REGISTER_BYTES
from vreg.core import vector
from vreg.core.addresses import ARENA_MASK, MAX_OWNERS, TAG_SHIFT
from vreg.core.state import Access
from vreg.dtypes import BOOL, U8, U64
from vreg.isa.lanes import Lanes
from vreg.isa.machine import machine
from vreg.isa.masks import Mask
from vreg.isa.pointer import Pointer
from vreg.isa.shade import CLEAN, Shade, carry
from vreg.native import vec
from vreg.native.vec import Vec, const

Arrange = Callable[[Vec], Vec]


def position(pointer: Pointer) -> Vec:
    return pointer.quick()[0] & ARENA_MASK


def _in_window(access: Access, pointer: Pointer, align: int) -> Vec:
    """Rotating moves any misaligned bits to the top, so one comparison tests alignment and bounds."""
    word, is_right = pointer.quick()
    offset, size = (each.view(U64) for each in vec.match(word - access.window, access.window_size))
    return is_right & (vec.call("fshr", offset, offset, align.bit_length() - 1) < size)


def load(
    pointer: Pointer,
    nbytes: int,
    align: int,
    register: Any,
    arrange: Arrange | None = None,
    wanted: Vec | None = None,
) -> Lanes:
    """Load up to 256 bytes through the register whose bit is `register`.

    `arrange` spreads them over a register's 256; without it they are followed by zeros. `wanted` has a bit
    for each byte that is put to use; the others race with nothing and count as defined.
    """
    m = machine()
    core, access, at, site = m.core, m.new_access(), position(pointer), m.site
    quick, used = _in_window(access, pointer, align), planes.prefix(nbytes) if wanted is None else wanted

    def check() -> Any:
        core.transfer.store(vector.ACTIVE, used)
        return vector.load(core, access, pointer.word, nbytes, align, site, register)

    def record() -> list[Vec]:
        planes.mark(access.plane, at, used, True, nbytes, align)
        return [const(0, BOOL)]

    shade = CLEAN
    if m.checks:
        marks = planes.read(core.undefined, at, nbytes, align) | planes.read(core.stored, at, nbytes, align)
        (flawed,) = vec.aside(~quick | (marks & used).any(), lambda: [check()], record)
        shade = Shade.kept(flawed, access.loaded.pointer, register | hazards.LOADED)
    else:
        vec.aside(~quick, lambda: [check()], lambda: [const(0, BOOL)])
    data = core.ub.load(at, nbytes)
    if arrange:
        return Lanes(arrange(data), carry(lambda flaws: arrange(flaws[:nbytes]), shade))
    return Lanes(data if nbytes == REGISTER_BYTES else data.take(min(index, nbytes) for index in range(REGISTER_BYTES)), shade)


def store(
    pointer: Pointer,
    data: Vec,
    shade: Shade,
    align: int,
    register: Any,
    mask: Mask | None = None,
    width: int = 1,
    arrange: Arrange | None = None,
) -> None:
    """Store up to 256 bytes through the register whose bit is `register`.

    With `mask`, only its active lanes of `width` bytes. `shade` must have no flaws but those that are
    stored. If `arrange` made `data` out of a register, `shade` is that register's.
    """
    m = machine()
    core, access, at, site, data = m.core, m.new_access(), position(pointer), m.site, data.view(U8)
    nbytes = data.n or 1
    slow = ~_in_window(access, pointer, align)

    def active() -> Vec:
        return planes.prefix(nbytes) if mask is None else mask.active_bytes(width)

    def check() -> None:
        if m.checks:
            core.transfer.store(vector.UNDEFINED, (carry(arrange, shade) if arrange else shade).emit_bits())
        core.transfer.store(vector.ACTIVE, active())
        vector.store(core, access, pointer.word, nbytes, align, site, register, shade.source_bits)

    if m.checks:
        bits = active()
        loaders = core.buffers[pointer.quick()[0] >> TAG_SHIFT & MAX_OWNERS - 1].loaders
        slow |= shade.flag | (loaders & ~(shade.source_bits | register) != 0)
        slow |= (planes.read(core.stored, at, nbytes, align) & bits).any()

        def record() -> None:
            for plane, on in ((access.plane, True), (core.stored, True), (core.undefined, False)):
                planes.mark(plane, at, bits, on, nbytes, align)

        vec.aside(slow, check, record)
    else:
        vec.aside(slow, check)
    _write(at, data, mask, width)


def _write(at: Vec, data: Vec, mask: Mask | None, width: int) -> None:
    ub, nbytes = machine().core.ub, data.n or 1
    if mask is None:
        return ub.store(at, data)

    def some_lanes() -> None:
        # Written as a select, this would become a masked move, which is slower.
        lanes = vec.opaque(mask.lanes(width)).view(U8)[:nbytes]
        ub.store(at, data & lanes | ub.load(at, nbytes) & ~lanes)

    vec.branch(mask.covers(width, nbytes), lambda: ub.store(at, data), some_lanes)


def use(shade: Shade, must_be_defined: bool) -> None:
    """Report tainted lanes that an instruction consumes; and undefined ones, if they make an address or a scalar."""
    m = machine()

    def report() -> None:
        m.core.transfer.store(vector.UNDEFINED, shade.emit_bits())
        hazards.use_flawed(m.core, shade.source_bits, must_be_defined, m.site)

    if shade.flawed is not None:
        m.rarely(shade.flawed, report)
