"""The two ways that any instruction touches the UB, with the quick halves of their checks.

Data moves first and unconditionally, at an address that is masked into the core's own memory. If the
access then proves to be a fault, the run ends, and nobody sees what it did.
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
from vreg.dtypes import BOOL, U8, U32, U64
from vreg.isa.lanes import Lanes
from vreg.isa.machine import machine
from vreg.isa.masks import Mask
from vreg.isa.pointer import Pointer
from vreg.isa.shade import CLEAN, WORDS, Shade, carry_bits
from vreg.native import vec
from vreg.native.vec import Vec, const

Arrange = Callable[[Vec], Vec]


def position(pointer: Pointer) -> Vec:
    return pointer.word & ARENA_MASK


def _in_window(access: Access, pointer: Pointer, align: int) -> Vec:
    """Rotating moves any misaligned bits to the top, so one comparison tests alignment and bounds."""
    offset = (pointer.word - access.window).view(U64)
    return vec.call("fshr", offset, offset, align.bit_length() - 1) < vec.match(access.window_size)[0].view(
        U64
    )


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
    spread = arrange or (lambda data: data.take(min(index, nbytes) for index in range(REGISTER_BYTES)))
    quick, used = _in_window(access, pointer, align), planes.prefix(nbytes) if wanted is None else wanted

    def check() -> Any:
        core.transfer.store(vector.ACTIVE, used)
        return vector.load(core, access, pointer.word, nbytes, align, site, register)

    def flaws() -> list[Vec]:
        flawed, found = check(), core.transfer.load(vector.UNDEFINED, 2 * WORDS)
        return [flawed, carry_bits(lambda data: spread(data[:nbytes]), found) if arrange else found]

    def no_flaws() -> list[Vec]:
        planes.mark(access.plane, at, used, True, nbytes, align)
        return [const(0, BOOL), CLEAN.fields()[1]]

    shade = CLEAN
    if m.checks:
        marks = planes.read(core.undefined, at, nbytes, align) | planes.read(core.stored, at, nbytes, align)
        flawed, bits = vec.branch(~quick | (marks & used).any(), flaws, no_flaws, rare=True)
        shade = Shade(flawed, bits, register | hazards.LOADED)
    else:
        m.rarely(~quick, check)
    plain = arrange is None and nbytes == REGISTER_BYTES
    value = Lanes(lambda: core.ub.load(at, nbytes) if plain else spread(core.ub.load(at, nbytes)), shade)
    m.inside("a load").postponed.append(value)
    return value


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
    m.emit_loads()
    core, access, at, site, data = m.core, m.new_access(), position(pointer), m.site, data.view(U8)
    nbytes = data.n or 1
    _write(at, data, mask, width)
    active = planes.prefix(nbytes) if mask is None else mask.active_bytes(width)
    slow = ~_in_window(access, pointer, align)

    def check() -> None:
        if m.checks:
            found = shade.fields()[1]
            moved = carry_bits(arrange, found) if arrange and shade.bits is not None else found
            core.transfer.store(vector.UNDEFINED, moved)
        core.transfer.store(vector.ACTIVE, active)
        vector.store(core, access, pointer.word, nbytes, align, site, register, shade.fields()[2])

    def record() -> None:
        for plane, on in ((access.plane, True), (core.stored, True), (core.undefined, False)):
            planes.mark(plane, at, active, on, nbytes, align)

    if not m.checks:
        return m.rarely(slow, check)
    rivals = core.buffers[pointer.word >> TAG_SHIFT & MAX_OWNERS - 1].loaders & ~(
        shade.fields()[2] | register
    )
    slow = (
        slow
        | shade.fields()[0]
        | (rivals != 0)
        | (planes.read(core.stored, at, nbytes, align) & active).any()
    )
    vec.branch(slow, check, record, rare=True)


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
        m.core.transfer.store(vector.UNDEFINED, shade.fields()[1].view(U32))
        hazards.use_flawed(m.core, shade.fields()[2], must_be_defined, m.site)

    if shade.flawed is not None:
        m.rarely(shade.flawed, report)
