"""Flawed lanes, which are undefined or tainted: which load brought them in, and the verdict on their use.

A lane is *tainted* if it was loaded from bytes that a store may or may not have reached yet. A register's
shadow says which of its bytes are flawed and which registers it was loaded through, but not why. Each load
site keeps its last flawed load instead. When flawed lanes are used, the *culprit* is the site, among those
of the value's sources, whose flaws cover those lanes best.

    LoadAlign(a, p)         p[8:64] is undefined: this site keeps the address and those lanes
    LoadAlign(b, q)         clean
    Add(c, a, b, every)     lanes 8 to 63 of c are undefined, and its sources are {a, b}
    Gather(d, r, c, every)  a fault. The first load is the culprit, and the origin of p[8] says why
"""

from vreg.checks import bits, recording, suspects
from vreg.checks.definedness import origin, origin_at
from vreg.checks.vector import register_sets
from vreg.checks.vector.hazards import opened, shown
from vreg.checks.vector.register_sets import SCALAR
from vreg.dtypes import I64
from vreg.native import vec
from vreg.native.functions import bit_count, native, splat
from vreg.native.vec import IRValue
from vreg.state.accesses import Access, running
from vreg.state.addresses import ARENA_MASK, index_of, position_of
from vreg.state.codes import Caution, Origin, Problem, Use
from vreg.state.core import Core, place
from vreg.state.findings import complain, warn

UNDEFINED, TAINTED = 0, 8  # where each sort's eight words are, among the sixteen of a register's flaws
ACTIVE = 16  # in `core.transfer` they are followed by eight words of active bytes
CAUSE_SHIFT = 32  # a cause is a suspect's number, plus 1, above the position of a byte


def is_careful(core: Core, load: Access) -> bool:
    """Whether a load may be tainted at bytes that `core.stored` does not have."""
    return load.register == SCALAR or suspects.are_current(core)


def note_flaws(core: Core, access: Access, word: int, nbytes: int) -> None:
    """Keep each sort of flaw until this site loads another of that sort."""
    undefined, tainted = access.loaded.load(UNDEFINED, 8), access.loaded.load(TAINTED, 8)
    if tainted.any():
        access.flaws.store(TAINTED, tainted)
    if undefined.any() or not access.flawed_size:
        note_undefined(access, word, undefined, nbytes)
    take_turn(core, access)


def note_undefined(access: Access, word: int, undefined: IRValue, nbytes: int) -> None:
    access.flaws.store(UNDEFINED, undefined)
    access.flawed_word, access.flawed_size = word, nbytes


def take_turn(core: Core, access: Access) -> None:
    running(core).flawed_loads += 1
    access.flawed_turn = running(core).flawed_loads


def _taint_by_stores(core: Core, load: Access, position: int, lanes: IRValue) -> IRValue:
    tainted = bits.prefix(0)
    for index in range(core.open_count):
        store = opened(core, index)
        is_near = position < store.end and store.start < position + 256
        if store.use == Use.V_WRITE and is_near and not store.before & load.kind:
            shared = lanes & bits.read(store.plane, position)
            if not shared.any():
                continue
            if not register_sets.meet(core, store.register, load.register):
                if load.foreign_turn != running(core).flawed_loads + 1:  # a gather's first lane explains it
                    load.foreign_turn, load.foreign_store = (
                        running(core).flawed_loads + 1,
                        place(core, store.site),
                    )
                    load.foreign_use = shown(store)
                    load.foreign_tag, load.foreign_position = store.buffer.tag, position + bits.lowest(shared)
                tainted |= shared
            elif load.register != SCALAR and not suspects.is_retrial(core):  # the first run has warned
                load.own_store = place(core, store.site)
                tainted |= shared
    return tainted


def _taint_by_suspects(core: Core, load: Access, clock: int, position: int, lanes: IRValue) -> IRValue:
    tainted, index = bits.prefix(0), suspects.current(core, clock, 0)
    while index >= 0:
        suspect = core.launch.charges[index]
        first, last = max(suspect.start - position, 0), min(suspect.end - position, 256)
        if first < last and (not suspect.load or suspect.load == suspects.site_number(core, load)):
            shared = lanes & bits.prefix(last) & ~bits.prefix(first) & ~tainted
            tainted |= shared
            for byte in range(first, last):
                if shared[byte >> 5] >> (byte & 31) & 1:
                    load.causes[byte] = index + 1 << CAUSE_SHIFT | position + byte
                    load.charged_tag = load.buffer.tag
        index = suspects.current(core, clock, index + 1)
    return tainted


@native
def find_taint(core: Core, load: Access, position: int, first: int, last: int) -> None:
    """Of a load's bytes [first, last) that `load.loaded` has as tainted, keep those that are.

    The load's byte 0 would be at `position`.
    """
    doubtful, part = load.loaded.load(TAINTED, 8), bits.prefix(last) & ~bits.prefix(first)
    tainted = _taint_by_stores(core, load, position, doubtful & part)
    if suspects.is_retrial(core):
        for byte in range(first, last):
            if tainted[byte >> 5] >> (byte & 31) & 1:
                load.causes[byte] = 0
        known = doubtful & part & ~load.loaded.load(UNDEFINED, 8)
        for clock in suspects.CLOCKS:
            tainted |= _taint_by_suspects(core, load, clock, position, known & ~tainted)
    load.loaded.store(TAINTED, doubtful & ~part | tainted)


@native
def culprit(core: Core, sources: int, half: int) -> Access:
    """The load that best explains the flaws in `core.transfer`; `half` is UNDEFINED or TAINTED."""
    lanes, best, best_score = core.transfer.load(half, 8), Access(0), -1
    for index in range(core.open_count):
        load = opened(core, index)
        flaws = load.flaws.load(half, 8)
        if load.flawed_size and flaws.any() and register_sets.meet(core, load.register, sources):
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
    flaws = load.flaws.load(UNDEFINED, 8)
    if nbytes != load.flawed_size:
        offset = offset * load.flawed_size // nbytes
    later = flaws & ~bits.prefix(offset)
    offset = bits.lowest(later if later.any() else flaws)
    word = load.flawed_word
    return origin_at(core, core.buffers[index_of(word)], position_of(word) + offset, load.site)


def pass_origins(core: Core, position: int, undefined: IRValue, nbytes: int, sources: int, site: int) -> None:
    """Give an origin to each block in which a store leaves the `undefined` bytes."""
    load = culprit(core, sources, UNDEFINED)
    origins = splat(lane_origin(core, load, bits.lowest(undefined), nbytes, site), I64, 8)
    if load.address and load.flawed_size == nbytes:  # the blocks line up, and may differ
        theirs = core.origins.load((load.flawed_word & ARENA_MASK) >> 5, 8)
        own = bits.prefix(core.buffers[index_of(load.flawed_word)].end - position_of(load.flawed_word))
        origins = vec.where(
            load.flaws.load(UNDEFINED, 8) & own != 0, vec.where(theirs != 0, theirs, origins), origins
        )
    if position & 31:
        undefined = bits.prefix((position & 31) + bits.highest(undefined) + 1)
    if recording.is_on(core):
        recording.memos(core).stores_undefined = 1
        for word in range(8):
            if undefined[word]:
                recording.note_origin(core, (position >> 5) + word)
    core.origins.store(position >> 5, vec.where(undefined != 0, origins, core.origins.load(position >> 5, 8)))


@native
def use_tainted(core: Core, sources: int, site: int) -> None:
    """The instruction at `site` uses the tainted lanes in `core.transfer`."""
    load, user = culprit(core, sources, TAINTED), place(core, site)
    recording.give_up(core)
    if not load.address:
        return
    if not suspects.is_retrial(core) and _only_warns(core, load, sources):
        return
    where, tainted = place(core, load.site), load.flaws.load(TAINTED, 8)
    if suspects.is_retrial(core):
        used = tainted & core.transfer.load(TAINTED, 8)
        cause = load.causes[bits.lowest(used if used.any() else tainted)]
        if cause:
            suspect, at = core.launch.charges[(cause >> CAUSE_SHIFT) - 1], cause & (1 << CAUSE_SHIFT) - 1
            return suspects.convict(core, suspect, where, shown(load), load.charged_tag, at, user)
    earlier, tag, at = load.foreign_store, load.foreign_tag, load.foreign_position
    complain(core, Problem.HAZARD, where, shown(load), load.foreign_use, earlier, tag, at, user)


def _only_warns(core: Core, likely: Access, sources: int) -> bool:
    """Warn if the taint may come through a load's own register. If it may also not, a retrial decides."""
    own, has_foreign = likely, False
    for index in range(core.open_count):
        load = opened(core, index)
        if load.flawed_size and register_sets.meet(core, load.register, sources):
            has_foreign |= load.foreign_turn != 0
            if load.own_store >= 0 and own.own_store < 0:
                own = load
    if own.own_store < 0 or (
        has_foreign
        and not suspects.note(core, suspects.UNDECIDED, 0, 0, 0, 0, Use.V_WRITE, True, own.own_store)
    ):
        return False
    warn(core, Caution.SAME_REGISTER, place(core, own.site), own.own_store)
    return True


@native
def use_flawed(core: Core, sources: int, must_be_defined: bool, site: int) -> None:
    """The instruction at `site` uses the flawed lanes in `core.transfer`."""
    if core.transfer.load(TAINTED, 8).any():
        use_tainted(core, sources, site)
    lanes = core.transfer.load(UNDEFINED, 8)
    if must_be_defined and lanes.any():
        why = lane_origin(core, culprit(core, sources, UNDEFINED), bits.lowest(lanes), 256, site)
        complain(core, Problem.UNDEFINED_OPERAND, place(core, site), why)
