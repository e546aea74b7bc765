"""Ordering inside a vector function, and the bookkeeping of its loads and stores.

Each load or store site marks the bytes that it touches in a plane of its own. A barrier, or the end
of the function, commits the planes to the history that is checked against the other pipes.

A register is known by one bit. A value carries the bits of the registers through which it was
loaded, and its store is ordered after all that went through those.

Most sites walk a buffer without gaps, and either only loads come to that buffer or no other site does.
Such a site keeps just a run, a range of bytes, and touches no plane until that stops being so.
"""

from vreg.checks import bits
from vreg.checks.clocks import tick
from vreg.checks.definedness import note_use, origin, origin_at
from vreg.checks.ub_races import last_stamp, touch, touch_plane
from vreg.core.addresses import ARENA_MASK, PLACE_BITS, PLACE_MASK, POSITIONS, index_of, position_of
from vreg.core.codes import Origin, Problem, Use
from vreg.core.state import MAX_WARNINGS, Access, Buffer, Core, fail, place, stamp
from vreg.dtypes import U32
from vreg.native import vec
from vreg.native.functions import bit_count, native, splat, trailing_zeros
from vreg.native.vec import Vec

REGISTER_BITS = 62  # those above LOADED
SCALAR = -(1 << 63)  # stands for a register in scalar accesses, which are ordered among themselves
LOADED = 1  # among a value's sources if it comes from any load

# What a barrier orders.
STORE_LOAD, LOAD_STORE, STORE_STORE = 1, 2, 4
EVERYTHING = STORE_LOAD | LOAD_STORE | STORE_STORE


def opened(core: Core, index: int) -> Access:
    return Access(core.open[index])


def enlist(core: Core, access: Access, use: int, site: int, register: int) -> None:
    if not access.listed:
        core.open[core.open_count] = access.address
        core.open_count += 1
        access.listed, access.use, access.site = 1, use, site
        access.register = access.sources = access.flawed_size = 0
        access.flaws.store(8, bits.prefix(0))
    access.register |= register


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
        commit(core, access)
    make_way(core, access, buffer)
    access.buffer = buffer
    core.marked_buffers |= 1 << (buffer.tag - 1 & 63)
    access.start = min(access.start, start) if access.end else start
    access.end = max(access.end, end)
    if access.use == Use.V_READ:
        buffer.loaders |= access.register
    else:
        buffer.stored_start, buffer.stored_end = min(buffer.stored_start, start), max(buffer.stored_end, end)
        note_use(buffer, start, end)


def extend_run(core: Core, access: Access, buffer: Buffer, word: int, length: int) -> bool:
    """Add `length` bytes at `word` to a site's run, or start one with them, if that can be done."""
    if access.run_word and 0 <= word - access.run_word <= access.run:
        access.run = max(access.run, word - access.run_word + length)
        return True
    has_rivals = buffer.loaders & ~LOADED or position_of(word) < buffer.fenced_end
    if access.end or buffer.stored_end or (access.use == Use.V_WRITE and has_rivals) or not length:
        return False
    cover(core, access, buffer, position_of(word), position_of(word) + 1)
    access.run_word, access.run, buffer.has_runs = word, length, 1
    return True


def end_run(core: Core, access: Access) -> None:
    if access.run_word:
        mark_run(core, access)


@native
def mark_run(core: Core, access: Access) -> None:
    """Put a run in the planes, as if its site had marked them all along."""
    buffer, start, end = access.buffer, access.start, access.start + access.run
    access.end, access.run_word, access.run_size = end, 0, 0
    bits.assign(access.plane, start, end, bits.FULL)
    if access.use == Use.V_WRITE:
        buffer.stored_end = max(buffer.stored_end, end)
        bits.assign(core.stored, start, end, bits.FULL)
        define_run(core, buffer, start, end)


def define_run(core: Core, buffer: Buffer, start: int, end: int) -> None:
    note_use(buffer, start, min(end + 1, buffer.end))  # an unaligned stream blames the block after its last
    bits.assign(core.undefined, start, end, 0)


def commit(core: Core, access: Access) -> None:
    if access.run_word:
        access.end = access.run_word = access.run_size = 0
        touch(core, access.buffer, access.use, access.start, access.run, 0, 1, stamp(core, access.site))
        if access.use == Use.V_WRITE:
            define_run(core, access.buffer, access.start, access.start + access.run)
    else:
        commit_plane(core, access)


@native
def commit_plane(core: Core, access: Access) -> None:
    plane, end, when = access.plane, access.end, stamp(core, access.site)
    access.end = access.window_size = 0
    start = bits.first_set(plane, access.start, end) if end else 0
    if start < end:
        stop = bits.first_unlike(plane, start, end, bits.FULL)
        if bits.first_set(plane, stop, end) == end:
            access.end = stop  # a fault leaves the plane to be cleared
            touch(core, access.buffer, access.use, start, stop - start, 0, 1, when)
        else:
            access.end = end
            touch_plane(core, access.buffer, access.use, plane, start, end, when)
        bits.clear_blocks(plane, start, access.end)
        access.end = 0


def clear_marks(core: Core, orders: int) -> None:
    """Forget, in each buffer that this function has touched, what a barrier makes harmless."""
    left = core.marked_buffers
    while left:
        buffer = core.buffers[trailing_zeros(left) + 1]
        left &= left - 1
        buffer.clean_end = 0
        if orders & STORE_LOAD and buffer.stored_end:
            bits.clear_blocks(core.stored, buffer.stored_start, buffer.stored_end)
            buffer.stored_start, buffer.stored_end = POSITIONS, 0
        if orders != STORE_LOAD and buffer.fenced_end:
            bits.clear_blocks(core.fenced, buffer.fenced_start, buffer.fenced_end)
            buffer.fenced_start, buffer.fenced_end, buffer.fenced_registers = POSITIONS, 0, 0
        buffer.loaders = LOADED if buffer.fenced_end else 0


def fence(core: Core, access: Access) -> None:
    """Keep an access's bytes for later stores to meet: only those that depend on a load are ordered."""
    buffer, plane, fenced = access.buffer, access.plane, core.fenced
    if access.run_word:
        access.end = access.start + access.run
        bits.assign(fenced, access.start, access.end, bits.FULL)
    else:
        for block in range(access.start >> 5, (access.end + 31) >> 5, 8):
            fenced.store(block, fenced.load(block, 8) | plane.load(block, 8))
    buffer.fenced_start = min(buffer.fenced_start, access.start)
    buffer.fenced_end = max(buffer.fenced_end, access.end)
    buffer.fenced_registers |= access.register


@native
def barrier(core: Core, orders: int) -> None:
    """LocalMemBar. One that waits for earlier stores has thereby waited for the loads that fed them."""
    if orders == STORE_STORE:  # its stores go on tainting loads, so stamps must tell which came last
        tick(core)
    fed = 0
    for index in range(core.open_count):
        fed |= opened(core, index).sources
        if orders != LOAD_STORE:
            opened(core, index).sources = 0
    for index in range(core.open_count):
        access = opened(core, index)
        is_load = access.use == Use.V_READ
        with_stores = not is_load or access.register & fed != 0
        if with_stores and not orders & STORE_LOAD:  # the stores go on tainting loads
            end_run(core, access)
        if access.end:
            if (orders & LOAD_STORE and is_load) or (orders & STORE_STORE and with_stores):
                commit(core, access)
            elif orders & STORE_LOAD and with_stores:
                fence(core, access)
                commit(core, access)
    clear_marks(core, orders)
    for index in range(core.open_count):
        access = opened(core, index)
        if access.end and access.use == Use.V_READ:
            access.buffer.loaders |= access.register


@native
def finish(core: Core, record: bool) -> None:
    """End a vector function; without `record`, one that a fault cut short."""
    for index in range(core.open_count):
        access = opened(core, index)
        if access.end and record:
            commit(core, access)
        elif access.end:
            bits.clear_blocks(access.plane, access.start, access.end)
        access.listed = access.end = access.window_size = access.run_word = access.run_size = 0
    clear_marks(core, EVERYTHING)
    core.open_count = core.marked_buffers = core.caller = 0


def _blame(core: Core, load: Access, store: Access, position: int, lanes: Vec) -> None:
    if store.register & load.register:
        load.own_store = place(core, store.site)
    else:
        if not load.foreign.load(0, 8).any():
            load.foreign_store, load.foreign_position = place(core, store.site), position + bits.lowest(lanes)
        load.foreign.store(0, load.foreign.load(0, 8) | lanes)


@native
def note_taint(core: Core, load: Access, position: int, first: int, last: int) -> None:
    """Find the stores that tainted bytes [first, last) of a load, whose byte 0 would be at `position`."""
    left = lanes = load.loaded.load(8, 8) & bits.prefix(last) & ~bits.prefix(first)
    for index in range(core.open_count):
        store = opened(core, index)
        if store.use == Use.V_WRITE and position < store.end and store.start < position + 256:
            shared = lanes & bits.read(store.plane, position)
            if shared.any():
                _blame(core, load, store, position, shared)
                left &= ~shared
    while left.any():  # a store-to-store barrier has committed their stores
        byte = bits.lowest(left)
        later = left & ~bits.prefix(byte + 1)
        where = last_stamp(core, load.buffer, Use.V_WRITE, position + byte) & PLACE_MASK
        for index in range(core.open_count):
            store = opened(core, index)
            if store.use == Use.V_WRITE and place(core, store.site) == where:
                _blame(core, load, store, position, left & ~later)
        left = later


def check_store(core: Core, store: Access, position: int, active: Vec, ordered: int) -> None:
    """Fault if the store's bytes were loaded or stored through a register that is not in `ordered`."""
    buffer, where = store.buffer, place(core, store.site)
    if not buffer.loaders & ~ordered and not (bits.read(core.stored, position) & active).any():
        return
    for index in range(core.open_count):
        other = opened(core, index)
        if position < other.end and other.start < position + 256 and not other.register & ordered:
            shared = bits.read(other.plane, position) & active
            if shared.any():
                at, earlier = position + bits.lowest(shared), place(core, other.site)
                fail(core, Problem.HAZARD, where, Use.V_WRITE, other.use, earlier, buffer.tag, at)
    if buffer.fenced_end and not ordered & (LOADED | buffer.fenced_registers):
        shared = bits.read(core.fenced, position) & active
        if shared.any():
            at = position + bits.lowest(shared)
            write, read = last_stamp(core, buffer, Use.V_WRITE, at), last_stamp(core, buffer, Use.V_READ, at)
            use = Use.V_WRITE if write >> PLACE_BITS >= read >> PLACE_BITS else Use.V_READ
            earlier = write if use == Use.V_WRITE else read
            fail(core, Problem.HAZARD, where, Use.V_WRITE, use, earlier, buffer.tag, at)


@native
def culprit(core: Core, sources: int, half: int) -> Access:
    """The load that best explains the flaws in `core.transfer`; `half` is 0 if undefined, 8 if tainted."""
    lanes, best, best_score = core.transfer.load(half, 8), Access(0), -1
    for index in range(core.open_count):
        load = opened(core, index)
        flaws = load.flaws.load(half, 8)
        if load.flawed_size and load.register & sources and flaws.any():
            if not (lanes & ~flaws).any():
                return load
            score = 0
            for word in range(8):
                score += bit_count(lanes[word] & flaws[word])
            if score > best_score or (score == best_score and load.flawed_turn > best.flawed_turn):
                best, best_score = load, score
    return best


@native
def lane_origin(core: Core, load: Access, offset: int, nbytes: int, site: int) -> int:
    """Why the byte `offset` of `nbytes` is undefined, given the load that `culprit` chose."""
    if not load.address:
        return origin(Origin.REGISTER, place(core, site))
    flaws = load.flaws.load(0, 8)
    if nbytes != load.flawed_size:
        offset = offset * load.flawed_size // nbytes
    later = flaws & ~bits.prefix(offset)
    offset = bits.lowest(later if later.any() else flaws)
    word = load.flawed_word
    return origin_at(core, core.buffers[index_of(word)], position_of(word) + offset, load.site)


def pass_origins(core: Core, position: int, undefined: Vec, nbytes: int, sources: int, site: int) -> None:
    """Give an origin to each block in which a store leaves the `undefined` bytes."""
    load = culprit(core, sources, 0)
    origins = splat(lane_origin(core, load, bits.lowest(undefined), nbytes, site), U32, 8)
    if load.address and load.flawed_size == nbytes:  # the blocks line up, and may differ
        theirs = core.origins.load((load.flawed_word & ARENA_MASK) >> 5, 8)
        own = bits.prefix(core.buffers[index_of(load.flawed_word)].end - position_of(load.flawed_word))
        origins = vec.where(
            load.flaws.load(0, 8) & own != 0, vec.where(theirs != 0, theirs, origins), origins
        )
    if position & 31:
        undefined = bits.prefix((position & 31) + bits.highest(undefined) + 1)
    core.origins.store(position >> 5, vec.where(undefined != 0, origins, core.origins.load(position >> 5, 8)))


@native
def use_tainted(core: Core, sources: int, site: int) -> None:
    """The instruction at `site` uses the tainted lanes in the second half of `core.transfer`."""
    load = culprit(core, sources, 8)
    if not load.address:
        return
    where = place(core, load.site)
    foreign = load.foreign.load(0, 8)
    if foreign.any() and (core.transfer.load(8, 8) & (foreign | ~load.flaws.load(8, 8))).any():
        earlier, at, user = load.foreign_store, load.foreign_position, place(core, site)
        fail(core, Problem.HAZARD, where, Use.V_READ, Use.V_WRITE, earlier, load.buffer.tag, at, user)
    if load.register == SCALAR:
        return
    warning = load.own_store << PLACE_BITS | where
    for index in range(core.warning_count):
        if core.warnings[index] == warning:
            return
    if core.warning_count < MAX_WARNINGS:
        core.warnings[core.warning_count] = warning
        core.warning_count += 1


@native
def use_flawed(core: Core, sources: int, must_be_defined: bool, site: int) -> None:
    """The instruction at `site` uses the flawed lanes in `core.transfer`."""
    if core.transfer.load(8, 8).any():
        use_tainted(core, sources, site)
    lanes = core.transfer.load(0, 8)
    if must_be_defined and lanes.any():
        why = lane_origin(core, culprit(core, sources, 0), bits.lowest(lanes), 256, site)
        fail(core, Problem.UNDEFINED_OPERAND, place(core, site), why)
