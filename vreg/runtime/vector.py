"""The slow halves of register loads and stores: all that falls outside a site's window or is flawed.

Vectors travel in `core.transfer`: eight words of undefined bits, eight of tainted bits, and eight
of active bytes.
"""

from typing import Any

from vreg.checks import bits, definedness, recording, suspects
from vreg.checks.vector import flaws, hazards, marks, memos, register_sets
from vreg.checks.vector.flaws import ACTIVE, TAINTED, UNDEFINED, note_flaws, note_undefined, take_turn
from vreg.checks.vector.marks import SIZES, inside_window
from vreg.checks.vector.register_sets import SCALAR
from vreg.native.context import compiling, direct
from vreg.native.functions import native, trailing_zeros
from vreg.native.python.lower import inline
from vreg.native.vec import IRValue, where
from vreg.runtime.buffers import require_aligned, require_in_ub, require_inside
from vreg.state import interrupts, trace
from vreg.state.accesses import Access
from vreg.state.addresses import ARENA_MASK, MARGIN, MAX_STEP, SITE_BITS, WILD, index_of, position_of
from vreg.state.codes import Use
from vreg.state.core import Buffer, Core, owner

FIRST_REACH = 512


@direct
def enter(core: Core, site: int) -> None:
    """Start a vector function that was called at `site`."""
    (_start if compiling.get().is_hot else start)(core, site)


@direct
def leave(core: Core) -> None:
    (_finish_if_checked if compiling.get().is_hot else finish)(core, 0)


@inline
def _start(core: Core, site: int) -> None:
    core.caller = site * 2**SITE_BITS  # a shift would give hot code an error that cold code lacks
    trace.note(core, trace.VF_BEGIN, 0, site)


@native
def start(core: Core, site: int) -> None:
    _start(core, site)


@inline
def _finish_if_checked(core: Core, unused: int) -> None:
    if core.open_count | core.recorder | recording.memos(core).call.address:
        finish(core, 0)
    else:
        core.caller = 0
        core.epoch += 1


@native
def finish(core: Core, unused: int) -> None:
    trace.note(core, trace.VF_END, 0, core.caller >> SITE_BITS)
    hazards.finish(core, True)
    if recording.is_on(core):
        memos.conclude(core)


@native
def poll(core: Core) -> None:
    """A call in which the fuel runs out is not remembered, so a bare twin never runs for long."""
    recording.give_up(core)
    interrupts.poll(core)


@direct
def stepped(word: Any, count: Any, unit: Any) -> Any:
    """A pointer's word moved by `count` units."""
    near = (count >= -MAX_STEP) & (count <= MAX_STEP)
    return word + where(near, count * unit, 0) | where(near, 0, WILD)


@native
def step(word: int, count: int, unit: int) -> int:
    return stepped(word, count, unit)


@native
def widen(core: Core, access: Access, buffer: Buffer, word: int, nbytes: int, align: int) -> None:
    """Grow a site's window around an access, geometrically, as committing it costs by its size."""
    position = position_of(word)
    low, high = MARGIN, core.ub_end
    if core.checks:
        low, high = position, position + nbytes + FIRST_REACH
        if access.end and access.buffer.address == buffer.address:
            reach = 8 * (access.end - access.start)
            low = position - reach if position < access.start else access.start
            high = position + nbytes + reach if position + nbytes > access.end else access.end
        low, high = max(low & -32, buffer.start), min(high, buffer.end)
        if low >= high:
            return
        hazards.cover(core, access, buffer, low, high)
        if access.register == SCALAR or (access.use == Use.V_READ and suspects.are_current(core)):
            access.window_size = 0  # the quick checks would not see its conflicts
            return
    access.window = word - position + low
    access.window_size = addresses_in(high - low, nbytes, align)


@native
def load(core: Core, access: Access, word: int, nbytes: int, align: int, site: int, register: int) -> bool:
    """Check a load. Returns whether any lane is undefined or tainted."""
    if access.run_word and word == access.repeatable_word:
        take_turn(core, access)
        return True
    if align == 32 and core.checks and inside_window(access, word, 32):
        for size in SIZES:
            if nbytes <= size:
                if marks.stored_bits(core, word & ARENA_MASK, size, 32).any():
                    break
                return load_undefined(core, access, word, nbytes, size)
    return check_load(core, access, word, nbytes, align, site, register)


def load_undefined(core: Core, access: Access, word: int, nbytes: int, size: int) -> bool:
    """A load in its window that is not tainted, as each load of padded rows is."""
    position, wanted = word & ARENA_MASK, core.transfer.load(ACTIVE, 8)
    undefined = wanted & marks.undefined_bits(core, position, size, 32)
    bits.mark(access.plane, position, wanted & ~undefined, True, size, 32)
    if not undefined.any():
        return False
    recording.doubt(access, position, position + nbytes)
    access.loaded.store(UNDEFINED, undefined)
    access.loaded.store(TAINTED, bits.prefix(0))
    note_undefined(access, word, undefined, nbytes)
    take_turn(core, access)
    return True


@native
def check_load(
    core: Core, access: Access, word: int, nbytes: int, align: int, site: int, register: int
) -> bool:
    position, buffer = position_of(word), owner(core, word)
    recording.watch_buffer(core, word)
    hazards.enlist(core, access, Use.V_READ, site, register)
    is_new = not inside_window(access, word, align)
    if is_new:
        require_aligned(core, word, align, Use.V_READ, site)
        require_in_ub(core, word, position, position + nbytes, Use.V_READ, site)
        if index_of(word) and not buffer.tag:  # a load may leave its buffer, but not outlive it
            require_inside(core, word, position, position + nbytes, Use.V_READ, site)
    if not core.checks:
        widen(core, access, buffer, word, nbytes, align)
        return False
    hazards.make_way(core, access, buffer)
    wanted = core.transfer.load(ACTIVE, 8)
    is_whole, may_run = (
        not (wanted ^ bits.short_prefix(nbytes)).any(),
        is_new and not suspects.are_current(core),
    )
    if is_whole and may_run and runs_clean(core, access, buffer, word, nbytes, align):
        return False
    own = wanted & bits.prefix(buffer.end - position) & ~bits.prefix(buffer.start - position)
    known = own & ~marks.undefined_bits(core, position)
    doubtful = own if flaws.is_careful(core, access) else own & marks.stored_bits(core, position)
    undefined, length = wanted & ~known, bits.prefix_length(known)
    if not (may_run and length >= 0 and hazards.extend_run(core, access, buffer, word, length)):
        hazards.end_run(core, access)
        if is_new and not reaches_end(access, buffer, position):
            widen(core, access, buffer, word, nbytes, align)
        bits.mark(access.plane, position, known, True)
    access.loaded.store(UNDEFINED, undefined)
    access.loaded.store(TAINTED, doubtful)
    if doubtful.any():
        flaws.find_taint(core, access, position, 0, nbytes)
    access.repeatable_word = 0
    if not (undefined | access.loaded.load(TAINTED, 8)).any():
        return False
    recording.doubt(access, max(position, buffer.start), min(position + nbytes, buffer.end))
    if is_whole:
        access.repeatable_word = word
    note_flaws(core, access, word, nbytes)
    return True


def runs_clean(core: Core, access: Access, buffer: Buffer, word: int, nbytes: int, align: int) -> bool:
    """Add a whole load to its site's run if it has no flaw, and look ahead for how far the run can go."""
    position = position_of(word)
    if buffer.stored_end or position < buffer.start or position + nbytes > buffer.end:
        return False
    if access.register == SCALAR and buffer.put_aside & hazards.VEC_STORE:
        return False
    ahead = min(position + nbytes + FIRST_REACH + (8 * access.run if access.run_word else 0), buffer.end)
    clean = definedness.first_undefined(core, position, ahead)
    if clean < position + nbytes or not hazards.extend_run(core, access, buffer, word, nbytes):
        return False
    access.run_size, access.repeatable_word = addresses_in(clean - access.start, nbytes, align), 0
    return True


def addresses_in(length: int, nbytes: int, align: int) -> int:
    """How many aligned accesses of `nbytes` fit in `length` bytes."""
    return max((length - nbytes >> trailing_zeros(align)) + 1, 0)


def reaches_end(access: Access, buffer: Buffer, position: int) -> bool:
    """Whether a site's window is already as wide as it can be for an access that hangs over the end."""
    covered = access.end == buffer.end and access.buffer.address == buffer.address
    return covered and access.window_size != 0 and access.start <= position and position + 256 > buffer.end


@native
def store(
    core: Core, access: Access, word: int, nbytes: int, align: int, site: int, register: int, sources: int
) -> None:
    """Check and record a store. Its active bytes may have been written already."""
    position, buffer, active = position_of(word), owner(core, word), core.transfer.load(ACTIVE, 8)
    if core.checks:  # a lane whose mask bit is undefined may be stored, whatever that bit holds here
        active |= core.transfer.load(UNDEFINED, 8)
    recording.watch_buffer(core, word)
    hazards.enlist(core, access, Use.V_WRITE, site, register)
    access.sources = register_sets.union(core, access.sources, sources)
    if not inside_window(access, word, align):
        require_aligned(core, word, align, Use.V_WRITE, site)
        if active.any():
            low, high, length = position, position + nbytes, nbytes
            if (active ^ bits.short_prefix(nbytes)).any():
                low, high = position + bits.lowest(active), position + bits.highest(active) + 1
                length = bits.prefix_length(active)
            require_inside(core, word, low, high, Use.V_WRITE, site)
            is_inside = buffer.start <= low and high <= buffer.end  # unless the user allows an overrun
            is_plain = core.checks and is_inside and not core.transfer.load(UNDEFINED, 16).any()
            if is_plain and length > 0 and hazards.extend_run(core, access, buffer, word, length):
                access.run_size = addresses_in(buffer.end - access.start, nbytes, align)
                return
        elif not MARGIN <= position < core.ub_end:
            return
        hazards.end_run(core, access)
        widen(core, access, buffer, word, nbytes, align)
    if not core.checks or not access.end:
        return
    own = bits.prefix(buffer.end - position) & ~bits.prefix(buffer.start - position)
    active, undefined = active & own, core.transfer.load(UNDEFINED, 8) & own
    if core.transfer.load(TAINTED, 8).any():
        flaws.use_tainted(core, sources, site)
    hazards.check_store(core, access, position, active, register_sets.union(core, sources, register))
    if undefined.any():
        flaws.pass_origins(core, position, undefined, nbytes, sources, site)
    for size in SIZES:
        if nbytes <= size and not position & 31:
            return mark_stored(core, access, position, active, undefined, size, 32)
    mark_stored(core, access, position, active, undefined, 256, 1)


def mark_stored(
    core: Core, access: Access, position: int, active: IRValue, undefined: IRValue, nbytes: int, align: int
) -> None:
    marks.store_bits(core, access, position, active, nbytes, align)
    marks.undefine_bits(core, position, undefined, nbytes, align)


@native
def begin_stream(core: Core, access: Access, site: int, register: int) -> None:
    hazards.enlist(core, access, Use.V_WRITE, site, register)


@native
def prime(core: Core, word: int, align: int, site: int) -> None:
    """Check the start of a stream of unaligned loads. Its bytes are checked as they are loaded."""
    require_aligned(core, word, align, Use.V_READ, site)
    require_in_ub(core, word, position_of(word), position_of(word), Use.V_READ, site)


@native
def check_alignment(core: Core, word: int, align: int, use: int, site: int) -> None:
    require_aligned(core, word, align, use, site)
