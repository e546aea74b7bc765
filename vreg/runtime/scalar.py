"""The scalar pipe's reads and writes. Most functions check one and return its host address."""

from vreg.checks import clocks, definedness, gm, scalar_cache, stores, ub_races
from vreg.native.functions import copy, native, stack
from vreg.native.python.lower import inline
from vreg.native.structs import Bytes, Ints
from vreg.runtime import buffers, tensors
from vreg.state import trace
from vreg.state.addresses import ARENA_MASK, BIAS, WILD, index_of, position_of, round_up, tag_of
from vreg.state.codes import Notice, Problem, S, Use
from vreg.state.core import POSTED, READ_ONLY, WATCHED, Core, TensorState, notify, stamp, tensor_of
from vreg.state.findings import fail


def reach_ub(core: Core, word: int, size: int, use: int, site: int) -> Bytes:
    trace.note(core, trace.SCALAR_ACCESS, S, site)
    start = position_of(word)
    buffers.require_aligned(core, word, size, use, site)
    buffer = buffers.require_inside(core, word, start, start + size, use, site)
    if core.checks:
        if ub_races.unordered_uses(core, buffer, use):
            ub_races.touch(core, buffer, use, start, size, 0, 1, stamp(core, site))
        elif use == Use.S_WRITE:
            ub_races.record_element(core, buffer, start, size, stamp(core, site))
        if definedness.undefined_bytes(core, start, size):
            if use == Use.S_READ:
                definedness.require_defined(core, buffer, use, start, start + size, site)
            definedness.define(core, buffer, start, start + size)
    return core.ub + start


def is_inside(word: int, size: int, start: int, end: int) -> bool:
    """Whether an element is aligned and in [start, end). A wild word is negative."""
    position = (word & 2 * BIAS - 1) - BIAS
    return (word & (size - 1 | WILD) == 0) & (position >= start) & (position <= end - size)


@inline
def read_ub_quickly(core: Core, word: int, size: int, site: int) -> Bytes:
    """`read_ub`, with its usual case in the caller's own code."""
    buffer, position = core.buffers[index_of(word)], word & ARENA_MASK
    if buffer.tag == tag_of(word) and is_inside(word, size, buffer.start, buffer.end):
        is_undefined = definedness.undefined_bytes(core, position, size)
        if not is_undefined | ub_races.unordered_uses(core, buffer, Use.S_READ):
            return core.ub + position
    return read_ub(core, word, size, site)


@inline
def read_gm_quickly(core: Core, word: int, size: int, site: int) -> Bytes:
    """`reach_gm` for a read, with that of a tensor which nothing writes in the caller's own code."""
    tensor = tensor_of(core, word)
    if is_inside(word, size, 0, tensor.size) and not tensor.flags & WATCHED:
        return tensor.host + position_of(word)
    return reach_gm(core, word, size, Use.S_READ, site)


@native
def read_ub(core: Core, word: int, size: int, site: int) -> Bytes:
    return reach_ub(core, word, size, Use.S_READ, site)


@native
def write_ub(core: Core, word: int, size: int, site: int) -> Bytes:
    return reach_ub(core, word, size, Use.S_WRITE, site)


@native
def reach_gm(core: Core, word: int, size: int, use: int, site: int, cached: bool = True) -> Bytes:
    trace.note(core, trace.SCALAR_ACCESS, S, site)
    start = position_of(word)
    if word & (size - 1) and word >= 0:
        fail(core, Problem.GM_MISALIGNED, site, word, size, 1)
    if core.launch.observer and tensor_of(core, word).flags & WATCHED:
        return reach_observed(core, word, size, use, site, cached)
    return reach_element(core, word, size, use, site, cached).host + start


def reach_element(core: Core, word: int, size: int, use: int, site: int, cached: bool) -> TensorState:
    tensor = tensors.reach(core, word, size, 0, 1, use, site, cached)
    if use != Use.S_WRITE:
        tensors.require_written(core, tensor, position_of(word), size, use, site)
    return tensor


@native
def reach_observed(core: Core, word: int, size: int, use: int, site: int, cached: bool) -> Bytes:
    """In a kernel whose cores poll: see `vreg.launch.polls`."""
    tensor, start = tensor_of(core, word), position_of(word)
    is_legal = is_inside(word, size, 0, tensor.size) and (use == Use.S_READ or not tensor.flags & READ_ONLY)
    if core.wait_depth and is_legal:
        return poll(core, tensor, start, size, use, site, cached)
    reach_element(core, word, size, use, site, cached)
    if use == Use.S_WRITE:
        clocks.tick(core)
        notify(core, Notice.STORE, site, tensor.base + start, size, Use.DIRTY if cached else use)
    elif use == Use.S_READ and tensor.flags & POSTED:
        return as_known(core, tensor, start, size, site, False)
    return tensor.host + start


def as_known(core: Core, tensor: TensorState, start: int, size: int, site: int, is_fresh: bool) -> Bytes:
    """Where the value lies that this core may know of."""
    older = notify(core, Notice.READ, site, tensor.base + start, size, is_fresh)
    return Bytes(older) if older else tensor.host + start


def poll(core: Core, tensor: TensorState, start: int, size: int, use: int, site: int, cached: bool) -> Bytes:
    """A read or an atomic operation in a loop that waits. Its record has no time, so it is not exported."""
    address, is_fresh = tensor.base + start, True
    gm.touch(core, Use.S_READ, address, size, 0, 1, site)
    if cached:
        is_fresh = scalar_cache.poll(core, address, site)
    elif core.last_cache_page:
        scalar_cache.pass_by(core, use, address, address + size, site)
    tensors.require_written(core, tensor, start, size, use, site)
    return as_known(core, tensor, start, size, site, is_fresh) if use == Use.S_READ else tensor.host + start


@native
def read_past_cache(core: Core, word: int, size: int, site: int) -> Bytes:
    return reach_gm(core, word, size, Use.S_READ, site, False)


@native
def write_gm(core: Core, word: int, size: int, bits: int, site: int, cached: bool) -> None:
    """Store the low `size` bytes of `bits`."""
    host, tensor = reach_gm(core, word, size, Use.S_WRITE, site, cached), tensor_of(core, word)
    value = stack(8)
    Ints(value.address)[0] = bits
    if tensors.is_shared(core, tensor):
        stores.move(core, tensor.base + position_of(word), host, size, value, size, size, 1)
    else:
        copy(host, value, size)


@native
def clean_line(core: Core, word: int) -> None:
    """It is no access, so the address may be anywhere."""
    tensor, start = tensor_of(core, word), position_of(word)
    if tensor.flags & WATCHED and 0 <= start < round_up(tensor.size, scalar_cache.LINE_BYTES):
        scalar_cache.clean_line(core, tensor.base + min(start, tensor.size - 1))


@native
def barrier(core: Core, for_gm: bool, for_ub: bool) -> None:
    """DataSyncBarrier: the scalar pipe issues nothing more until its accesses are over."""
    if for_gm and for_ub:
        clocks.order(core, S, S)
    elif for_gm:
        core.gm_barrier = clocks.tick(core)
    else:
        core.ub_barrier = clocks.tick(core)
