"""Ordering inside a vector function, and the bookkeeping of its loads and stores.

A *site* is one load or store in the function's source, with callees inlined. Its record, an `Access`,
holds the bytes that it has touched. They are a *run*, one range, while the site walks a buffer without
gaps and either only loads come to that buffer or no other site does. Otherwise they are a *plane*, which
has one bit for each byte of the UB.

A value carries its *sources*, the registers through which it was loaded. Each access is compared with
the records that no barrier has ordered before it:

- A store follows all that went through its own register or its sources. Any other store of its bytes is
  a race. Any other load of them is a suspect: a race if those lanes are used (`vreg.checks.suspects`).
- A load of stored bytes makes its lanes *tainted*: they may hold the old value or the new. Taint follows
  the data, and is reported where it is stored, reduced or used as an address (`vreg.checks.vector.flaws`).

    LoadAlign(a, p)             this site's run is p[0:64]
    Adds(b, a, 1, every)        the sources of b are {a}
    StoreAlign(p + 8, b, every) both sites change to planes; the store follows the load, as a is a source
    LoadAlign(c, p)             lanes 8 to 63 of c are tainted
    StoreAlign(q, c, eight)     fine; with a ninth lane it is a race

At a barrier, or when a site moves to another buffer, its bytes are put aside in a further record, which
says what kinds of access they are now ordered before. The end of the function commits every record to
the history that is checked against the other pipes.

Most accesses never look at the records. They test two summaries: `Core.stored`, the plane of all stores
that can taint a vector load, and `Buffer.loaders`, what a store needs among its sources to follow all else.
"""

from vreg.checks import bits, definedness, recording, suspects
from vreg.checks.ub_races import touch, touch_plane
from vreg.checks.vector import register_sets
from vreg.checks.vector.register_sets import LOADED, PATCH, SCALAR
from vreg.dtypes import U32
from vreg.native.functions import native, splat, trailing_zeros
from vreg.native.structs import Words
from vreg.native.vec import IRValue
from vreg.state.accesses import MAX_ACCESSES, MAX_RECORDS, Access, running
from vreg.state.addresses import POSITIONS, position_of
from vreg.state.codes import Caution, Problem, S, Use, V
from vreg.state.core import Buffer, Core, place, stamp
from vreg.state.findings import complain, warn

# The kinds of access that a barrier names.
VEC_LOAD, VEC_STORE, SCALAR_LOAD, SCALAR_STORE = 1, 2, 4, 8
STORES = VEC_STORE | SCALAR_STORE


def opened(core: Core, index: int) -> Access:
    return Access(running(core).open[index])


def _open(core: Core, access: Access, use: int, site: int) -> None:
    running(core).open[core.open_count] = access.address
    core.open_count += 1
    access.listed, access.use, access.site = 1, use, site
    access.sources = access.flawed_size = access.doubted_end = 0


def enlist(core: Core, access: Access, use: int, site: int, register: int) -> None:
    """Note that a site runs, and through which registers."""
    if not access.listed:
        _open(core, access, use, site)
        access.first, access.next, access.register = access, Access(0), register
        access.kind = VEC_LOAD if use == Use.V_READ else VEC_STORE
        if register == SCALAR:
            access.kind = SCALAR_LOAD if use == Use.V_READ else SCALAR_STORE
        access.foreign_turn, access.own_store = 0, -1
        access.flaws.store(0, splat(0, U32, 16))
    if register != access.register:
        access.register = register_sets.union(core, access.register, register)
    if running(core).scalar_load_waits and access.kind == SCALAR_LOAD:
        _pass_on_to_scalar_stores(core)


@native
def _pass_on_to_scalar_stores(core: Core) -> None:
    """Scalar accesses are in order, so what a scalar load has waited for is before later scalar stores."""
    running(core).scalar_load_waits = 0
    for index in range(core.open_count):
        if opened(core, index).before & SCALAR_LOAD:
            opened(core, index).before |= SCALAR_STORE


def shown(access: Access) -> int:
    """A site's `Use` in a report. To the other pipes, even its scalar accesses are the vector pipe's."""
    return access.use - V + S if access.register == SCALAR else access.use


def make_way(core: Core, access: Access, buffer: Buffer) -> None:
    """End the runs in `buffer` that `access` could conflict with."""
    if buffer.has_runs and (access.use == Use.V_WRITE or buffer.stored_end):
        buffer.has_runs = 0
        for index in range(core.open_count):
            if opened(core, index).buffer.address == buffer.address:
                end_run(core, opened(core, index))


@native
def cover(core: Core, access: Access, buffer: Buffer, start: int, end: int) -> None:
    """Prepare for `access` to mark bytes in [start, end) of `buffer`."""
    if access.end and access.buffer.address != buffer.address:
        end_run(core, access)
        put_aside(core, access, access.kind, 0)
    make_way(core, access, buffer)
    access.buffer = buffer
    running(core).marked_buffers |= 1 << (buffer.tag - 1 & 63)
    if not access.end:
        access.start, access.since = start, core.epoch
    access.start = min(access.start, start)
    access.end = max(access.end, end)
    if access.use == Use.V_READ:
        buffer.loaders |= register_sets.summary(access.register)
    else:
        buffer.stored_start, buffer.stored_end = min(buffer.stored_start, start), max(buffer.stored_end, end)


def extend_run(core: Core, access: Access, buffer: Buffer, word: int, length: int) -> bool:
    """Add `length` bytes at `word` to a site's run, or start one with them, if that can be done."""
    if access.run_word and 0 <= word - access.run_word <= access.run:
        access.run = max(access.run, word - access.run_word + length)
        return True
    has_rivals = buffer.loaders & ~LOADED or position_of(word) < buffer.fenced_end
    if access.end or buffer.stored_end or (access.use == Use.V_WRITE and has_rivals) or not length:
        return False
    if access.register == SCALAR and buffer.put_aside & (
        VEC_STORE | (VEC_LOAD if access.use == Use.V_WRITE else 0)
    ):
        return False
    cover(core, access, buffer, position_of(word), position_of(word) + 1)
    access.run_word, access.run, buffer.has_runs = word, length, 1
    return True


def store_marks(core: Core, access: Access) -> tuple[tuple[Words, bool], ...]:
    """What marking a store means: the planes, each with whether its bytes are set in it or cleared."""
    return (access.plane, True), (core.stored, True), (core.undefined, False)


def end_run(core: Core, access: Access) -> None:
    if access.run_word:
        mark_run(core, access)


@native
def mark_run(core: Core, access: Access) -> None:
    """Put a run in the planes, as if its site had marked them all along."""
    buffer, start, end = access.buffer, access.start, access.start + access.run
    access.end, access.run_word, access.run_size = end, 0, 0
    if access.use == Use.V_READ:
        return bits.assign(access.plane, start, end, bits.FULL)
    buffer.stored_end = max(buffer.stored_end, end)
    for plane, on in store_marks(core, access):
        bits.assign(plane, start, end, bits.FULL if on else 0)


def commit(core: Core, access: Access) -> None:
    if access.run_word:
        access.end = access.run_word = access.run_size = 0
        if recording.is_on(core):
            recording.note_touch(core, access, Words(0), access.start, access.start + access.run)
        touch(core, access.buffer, access.use, access.start, access.run, 0, 1, stamp(core, access.site))
        if access.use == Use.V_WRITE:
            definedness.define(core, access.buffer, access.start, access.start + access.run)
    else:
        commit_plane(core, access)


@native
def commit_plane(core: Core, access: Access) -> None:
    plane, end, when = access.plane, access.end, stamp(core, access.site)
    access.end = access.window_size = 0
    start = bits.first_set(plane, access.start, end) if end else 0
    if start < end:
        stop = bits.first_unlike(plane, start, end, bits.FULL)
        is_solid = bits.first_set(plane, stop, end) == end
        if recording.is_on(core):
            recording.note_touch(
                core, access, Words(0) if is_solid else plane, start, stop if is_solid else end
            )
        if is_solid:
            access.end = stop  # a fault leaves the plane to be cleared
            touch(core, access.buffer, access.use, start, stop - start, 0, 1, when)
        else:
            access.end = end
            touch_plane(core, access.buffer, access.use, plane, start, end, when)
        bits.clear_blocks(plane, start, access.end)
        access.end = 0


def _record_for(core: Core, access: Access, kind: int, before: int) -> Access:
    """A record of the same site that can take its bytes, or null if none is left."""
    first, spare = access.first, Access(0)
    record = first.next
    while record.address:
        is_alike = record.before == before and record.kind == kind and record.register == access.register
        if not record.end:
            spare = record
        elif is_alike and record.buffer.address == access.buffer.address:
            return record
        record = record.next
    if not spare.address:
        if MAX_ACCESSES + running(core).further_records == MAX_RECORDS:
            return spare
        spare = running(core).records[MAX_ACCESSES + running(core).further_records]
        running(core).further_records += 1
        _open(core, spare, access.use, access.site)
        spare.first, spare.next, first.next = first, first.next, spare
    spare.buffer, spare.register, spare.kind, spare.before = access.buffer, access.register, kind, before
    spare.start, spare.since = access.start, access.since
    return spare


@native
def put_aside(core: Core, access: Access, kind: int, before: int) -> None:
    """Move a record's bytes to one that barriers take for `kind`, and that precedes the kinds in `before`."""
    record, start, end = _record_for(core, access, kind, before), access.start, access.end
    if not record.address:
        return commit(core, access)
    if access.run_word:
        end = start + access.run
        bits.assign(record.plane, start, end, bits.FULL)
        if access.use == Use.V_WRITE:
            definedness.define(core, access.buffer, start, end)
    else:
        for block in range(start >> 5, (end + 31) >> 5, 8):
            record.plane.store(block, record.plane.load(block, 8) | access.plane.load(block, 8))
            access.plane.store(block, bits.prefix(0))
    record.start, record.end = min(record.start, start), max(record.end, end)
    record.since = min(record.since, access.since)
    access.buffer.put_aside |= kind
    access.end = access.window_size = access.run_word = access.run_size = 0


def clear_summaries(core: Core, of_stores: bool, of_records: bool = False) -> None:
    """Empty the summaries of each buffer that this function has touched."""
    left = running(core).marked_buffers
    while left:
        buffer = core.buffers[trailing_zeros(left) + 1]
        left &= left - 1
        buffer.clean_end = buffer.loaders = buffer.fenced_end = 0
        if of_records:
            buffer.put_aside = 0
        if of_stores and buffer.stored_end:
            bits.clear_blocks(core.stored, buffer.stored_start, buffer.stored_end)
            buffer.stored_start, buffer.stored_end = POSITIONS, 0


def _commit_site(core: Core, access: Access) -> None:
    """Sites go in the order in which they first ran, which decides whose stamp a byte keeps."""
    while access.address:
        if access.end:
            commit(core, access)
        access = access.next


@native
def finish(core: Core, record: bool) -> None:
    """End a vector function; without `record`, one that a fault cut short."""
    for index in range(core.open_count):
        access = opened(core, index)
        if record:
            _commit_site(core, access)
        elif access.end:
            bits.clear_blocks(access.plane, access.start, access.end)
        if access.doubted_end:
            recording.watch_definedness(core, access.doubted_start, access.doubted_end)
        access.listed = access.end = access.window_size = access.run_word = access.run_size = 0
    if not record:
        recording.stop(core)
    clear_summaries(core, True, True)
    register_sets.forget(core)
    state = running(core)
    state.further_records = state.marked_buffers = state.scalar_load_waits = core.open_count = core.caller = 0
    core.epoch += 1


def follows(core: Core, store: Access, other: Access, ordered: int) -> bool:
    """Whether a store is after the bytes of `other`. `ordered` has its register and its sources.

    One that depends on a load also follows what a barrier has put before loads.
    """
    kinds = store.kind | (VEC_LOAD if ordered & LOADED else 0)
    return other.before & kinds != 0 or register_sets.meet(core, other.register, ordered)


def check_store(core: Core, store: Access, position: int, active: IRValue, ordered: int) -> None:
    """Look for earlier accesses of a store's bytes that it does not follow."""
    is_vector = store.register != SCALAR
    if (
        is_vector
        and not store.buffer.loaders & ~ordered
        and not (bits.read(core.stored, position) & active).any()
    ):
        return
    for index in range(core.open_count):
        other = opened(core, index)
        if position < other.end and other.start < position + 256 and not follows(core, store, other, ordered):
            shared = bits.read(other.plane, position) & active
            while shared.any():
                first, last = bits.first_stretch(shared)
                _conflict(core, store, other, ordered, position + first, position + last)
                shared &= ~bits.prefix(last)


def _is_patch(core: Core, other: Access, ordered: int) -> bool:
    """Whether a store's mask comes from a load, and it waits for every load that the store `other` does.

    The vendor's manual asks for a barrier between the two, but its sine has none.
    """
    is_store = other.use == Use.V_WRITE and other.register != SCALAR
    return (
        is_store
        and ordered & PATCH != 0
        and register_sets.union(core, other.first.sources, ordered) == ordered
    )


@native
def _conflict(core: Core, store: Access, other: Access, ordered: int, start: int, end: int) -> None:
    where, load = place(core, store.site), suspects.site_number(core, other.first)
    recording.give_up(core)
    if _is_patch(core, other, ordered):
        warn(core, Caution.PATCHED_STORE, where, place(core, other.site))
    elif other.use == Use.V_WRITE or not suspects.note(
        core, suspects.IN_FUNCTION, load, other.since, start, end, shown(store), False, where
    ):
        earlier = place(core, other.site)
        complain(core, Problem.HAZARD, where, shown(store), shown(other), earlier, store.buffer.tag, start)
