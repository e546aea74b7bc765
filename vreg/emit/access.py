"""The two ways that any instruction touches the UB, with the quick halves of their checks.

A check that fails does not return, so data moves only at addresses that are in the UB.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from vreg.checks import bits as planes
from vreg.checks.vector import barriers, flaws, marks
from vreg.checks.vector.register_sets import LOADED, PATCH
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import BOOL, I64, U8, U64
from vreg.emit.address import Address
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask
from vreg.emit.register_value import RegisterValue
from vreg.emit.shadow import CLEAN, Resize, Shadow, carry
from vreg.emit.twins.notes import Alignment, Barrier, Consumption, Transfer
from vreg.native import vec
from vreg.native.vec import IRValue, const
from vreg.runtime import vector
from vreg.state.accesses import Access
from vreg.state.addresses import ARENA_MASK
from vreg.state.codes import Use

Arrange = Callable[[IRValue], IRValue] | Resize


def position(pointer: Address) -> IRValue:
    return pointer.quick_word & ARENA_MASK


def _beyond(offset: IRValue, align: int, count: Any) -> IRValue:
    """Rotating moves any misaligned bits to the top, so one comparison tests alignment and bounds."""
    return vec.call("fshr", offset.view(U64), offset.view(U64), align.bit_length() - 1) >= count.view(U64)


def outside_window(access: Access, pointer: Address, align: int) -> Iterator[IRValue]:
    yield from pointer.long_steps()
    yield _beyond(pointer.quick_word - access.window, align, access.window_size)


def _obstacles(
    access: Access, pointer: Address, align: int, extent: tuple[IRValue, IRValue], mark: Callable[[], Any]
) -> Iterator[IRValue]:
    """Try the quick ways to record an access: in its site's run, or else in the planes.

    `extent` is as from `Mask.extent`. `mark` tries the planes, and gives whether that has worked.
    """
    if not emitter().checks:
        return (yield from outside_window(access, pointer, align))
    yield from pointer.long_steps()
    (is_prefix, length), offset = extent, pointer.quick_word - access.run_word

    def extend_run() -> list[IRValue]:
        access.set_field("run", vec.maximum(offset + length, access.run))
        return [const(0, BOOL)]

    outside_run = _beyond(offset, align, access.run_size), offset > access.run, ~is_prefix
    yield from vec.branch(outside_run, lambda: [~mark()], extend_run, odds=64)


def load(
    pointer: Address,
    nbytes: int,
    align: int,
    register: Any,
    arrange: Arrange | None = None,
    wanted: IRValue | None = None,
    record: Access | None = None,
) -> RegisterValue:
    """Load up to 256 bytes through the register whose set is `register`.

    `arrange` spreads them over a register's 256; without it they are followed by zeros. `wanted` has a bit
    for each byte that is put to use; the others race with nothing and count as defined. The two halves of
    a wider access share one `record`, whose bytes then make one range.
    """
    m = emitter()
    core, access, at, site = m.core, record or m.new_access(), position(pointer), m.site
    used = planes.prefix(nbytes) if wanted is None else wanted

    def check() -> Any:
        core.transfer.store(flaws.ACTIVE, used)
        return vector.load(core, access, pointer.slow_word, nbytes, align, site, register)

    def mark() -> Any:
        if wanted is None and align == 32 and nbytes in marks.SIZES:
            return marks.WHOLE_LOADS[nbytes](core, access, pointer.quick_word)
        core.transfer.store(flaws.ACTIVE, used)
        return marks.load_in_window(core, access, pointer.quick_word, align)  # type: ignore[arg-type]

    is_whole = const(1, BOOL) if wanted is None else ~(planes.prefix(nbytes) & ~wanted).any()
    obstacles, clean = (
        _obstacles(access, pointer, align, (is_whole, const(nbytes, I64)), mark),
        const(0, BOOL),
    )
    note = Transfer(pointer, nbytes, align, site, register, None if wanted is None else lambda: used)
    (flawed,) = m.checking(lambda: vec.aside(obstacles, lambda: [check()], lambda: [clean]), clean, note=note)
    shadow = Shadow.kept(flawed, access.loaded.pointer, register | LOADED, note) if m.checks else CLEAN
    data = core.ub.load(at, nbytes)
    if arrange:
        move = arrange if isinstance(arrange, Resize) else lambda bits: arrange(bits[:nbytes])
        return RegisterValue(arrange(data), carry(move, shadow))
    if nbytes < REGISTER_BYTES:
        data = data.take(min(index, nbytes) for index in range(REGISTER_BYTES))
    return RegisterValue(data, shadow)


def store(
    pointer: Address,
    data: IRValue,
    shadow: Shadow,
    align: int,
    register: Any,
    mask: Mask | None = None,
    width: int = 1,
    arrange: Arrange | None = None,
    record: Access | None = None,
) -> None:
    """Store up to 256 bytes through the register whose set is `register`.

    With `mask`, only its active lanes of `width` bytes. `align` is 32, or without one the size of `data`.
    `shadow` must have no
    flaws but those that are stored. If `arrange` made `data` of a register, `shadow` is that register's.
    """
    m = emitter()
    core, access, site = m.core, record or m.new_access(), m.site
    data = data.view(U8)
    nbytes = data.n or 1

    # Flawed lanes are often all masked off by now, and such a store is as quick as any.
    shadow = shadow.pinned()

    def patch() -> Any:
        return 0 if mask is None else (mask.shadow.sources & LOADED) * PATCH

    def active() -> IRValue:
        return planes.prefix(nbytes) if mask is None else mask.active_bytes(width)

    def check() -> None:
        if m.checks:
            core.transfer.store(flaws.UNDEFINED, (carry(arrange, shadow) if arrange else shadow).emit_bits())
        core.transfer.store(flaws.ACTIVE, active())
        sources = shadow.source_bits | patch()
        vector.store(core, access, pointer.slow_word, nbytes, align, site, register, sources)

    def mark_all() -> list[Any]:
        if align == 32 and nbytes in marks.SIZES:
            return [
                marks.WHOLE_STORES[nbytes](core, access, pointer.quick_word, shadow.source_bits | register)
            ]
        return mark_some()

    def mark_some() -> list[Any]:
        core.transfer.store(flaws.ACTIVE, active())
        word: Any = pointer.quick_word
        return [marks.store_in_window(core, access, word, align, shadow.source_bits | register)]

    def mark() -> Any:
        return (vec.branch(~mask.covers(width, nbytes), mark_some, mark_all) if mask else mark_all())[0]

    def obstacles() -> Iterator[IRValue]:
        if m.checks:
            yield shadow.flag
            if isinstance(shadow.sources, IRValue):  # a site's first store notes them, if they cannot change
                access.set_field("sources", m.union(access.sources, shadow.sources))
        extent = (const(1, BOOL), const(nbytes, I64)) if mask is None else mask.extent(width, nbytes)
        yield from _obstacles(access, pointer, align, extent, mark)

    note = Transfer(
        pointer, nbytes, align, site, register, active if mask else None, shadow.sources, shadow.bits
    )
    m.checking(lambda: vec.aside(obstacles(), check), note=note)
    _write(pointer, data, mask, width)


def _write(pointer: Address, data: IRValue, mask: Mask | None, width: int) -> None:
    ub, nbytes = emitter().core.ub, data.n or 1
    if mask is None:
        return ub.store(position(pointer), data)

    def some_lanes() -> None:
        # Written as a select, this would become a masked move, which is slower.
        lanes = vec.opaque(mask.lanes(width)).view(U8)[:nbytes]
        at = position(pointer)  # with no active lane, it may be anything
        ub.store(at, data & lanes | ub.load(at, nbytes) & ~lanes)

    vec.branch(~mask.covers(width, nbytes), some_lanes, lambda: _write(pointer, data, None, width), rare=True)


def require_aligned(pointer: Address, align: int, use: Use) -> None:
    """For an address that `load` and `store` do not see."""
    m = emitter()
    misaligned = pointer.quick_word & align - 1 != 0

    def check() -> None:
        vector.check_alignment(m.core, pointer.word, align, use, m.site)

    m.rarely_check(misaligned, check, Alignment(pointer, align, is_in_ub=False))


def prime(pointer: Address) -> None:
    """Check the start of a stream of unaligned loads."""
    m, note = emitter(), Alignment(pointer, pointer.itemsize, is_in_ub=True)
    m.checking(lambda: vector.prime(m.core, pointer.word, pointer.itemsize, m.site), note=note)


def barrier(earlier: int, later: int) -> None:
    """Each is a set of kinds of access, as in `vreg.checks.vector.hazards`."""
    m = emitter()
    if m.checks:
        m.checking(lambda: barriers.barrier(m.core, earlier, later), note=Barrier(earlier, later))


def use(shadow: Shadow, must_be_defined: bool) -> None:
    """Report tainted lanes that an instruction consumes, and undefined ones in an address or a scalar."""
    m = emitter()

    def report() -> None:
        m.core.transfer.store(flaws.UNDEFINED, shadow.emit_bits())
        flaws.use_flawed(m.core, shadow.source_bits, must_be_defined, m.site)

    if shadow.flawed is not None:
        m.rarely_check(shadow.flawed, report, Consumption(shadow.bits))
