"""TBufPools. The buffers of a pool stay usable after its Reset, until it gives out memory again."""

from vreg.checks import ub_races
from vreg.native.functions import native, trailing_zeros
from vreg.runtime import buffers, sync
from vreg.state.addresses import round_up
from vreg.state.codes import MTE2, MTE3, Limit, Misuse, Problem, V
from vreg.state.core import MAX_POOLS, MUTEX_IDS, Buffer, Core, Pool
from vreg.state.findings import fail, misuse

NONE = -1  # in place of a handle; 0 is that of a pool which has no memory yet


def record_of(core: Core, handle: int) -> Pool:
    return core.pools[handle % MAX_POOLS]


def exists(core: Core, handle: int) -> bool:
    return handle > 0 and record_of(core, handle).handle == handle


def ready(core: Core, handle: int, site: int) -> Pool:
    if not exists(core, handle):
        fail(core, Problem.OVER_LIMIT, site, Limit.POOL_MISSING)
    return record_of(core, handle)


@native
def empty(core: Core, pool: Pool) -> None:
    """End a pool's buffers, and the pools inside it."""
    for index in range(1, core.buffer_count + 1):
        buffer = core.buffers[index]
        if buffer.pool == pool.handle:
            ub_races.retire(core, buffer)
            buffers.release(core, buffer)
    for index in range(MAX_POOLS):
        inner = core.pools[index]
        if inner.handle and inner.parent == pool.handle:
            empty(core, inner)
            inner.handle = 0
    core.generation += 1
    pool.top, pool.is_reset = pool.start, 0


def take(core: Core, handle: int, nbytes: int, site: int) -> int:
    pool = ready(core, handle, site)
    if pool.is_reset:
        empty(core, pool)
    if pool.top + nbytes > pool.end:
        fail(core, Problem.OVER_LIMIT, site, Limit.POOL_LENGTH, pool.top + nbytes - pool.end)
    pool.top += nbytes
    return pool.top - nbytes


@native
def start_of(core: Core, handle: int, site: int) -> int:
    return ready(core, handle, site).start


@native
def seek(core: Core, handle: int, start: int, site: int) -> bool:
    """Choose where the next buffer goes. Returns whether a buffer of this pool can start there."""
    pool = ready(core, handle, site)
    if start < pool.start or start & 31:
        return False
    if pool.is_reset:
        empty(core, pool)
    pool.top = start
    return True


@native
def initialise(core: Core, old: int, parent: int, shared: int, ids: int, nbytes: int, site: int) -> int:
    """InitBufPool. `old` is the pool's handle so far. Returns the new one."""
    buffers.require_length(core, nbytes, site)
    size, mutexes = round_up(nbytes, 32), 0
    if shared != NONE:
        other = ready(core, shared, site)
        if size > other.end - other.start:
            fail(core, Problem.OVER_LIMIT, site, Limit.POOL_SHARED, size - (other.end - other.start))
        start, size = other.start, other.end - other.start
        mutexes = other.unused_mutexes or other.mutexes
    elif parent != NONE:
        start = take(core, parent, size, site)
        mutexes = record_of(core, parent).unused_mutexes or record_of(core, parent).mutexes
    else:
        start = buffers.reserve(core, 1, size, site)
        for _ in range(min(max(ids, 1), MUTEX_IDS)):
            mutexes |= 1 << trailing_zeros(~(core.mutexes_held | core.queue_mutexes | mutexes))
        if mutexes >> MUTEX_IDS or mutexes <= 0:
            misuse(core, Misuse.MUTEXES_EXHAUSTED, site)
        core.queue_mutexes |= mutexes
    if exists(core, old):
        empty(core, record_of(core, old))
        record_of(core, old).handle = 0
    for index in range(MAX_POOLS):
        pool = core.pools[index]
        if not pool.handle:
            core.pools_made += 1
            pool.handle, pool.parent, pool.is_reset = core.pools_made * MAX_POOLS + index, parent, 0
            pool.start, pool.top, pool.end = start, start, start + size
            pool.mutexes = pool.unused_mutexes = mutexes
            if not exists(core, parent) or parent >= pool.handle:
                pool.parent = NONE
            return pool.handle
    fail(core, Problem.OVER_LIMIT, site, Limit.POOL_COUNT, MAX_POOLS)


@native
def allocate(core: Core, handle: int, count: int, nbytes: int, site: int) -> Buffer:
    """TBufPool.InitBuffer."""
    buffers.require_length(core, nbytes, site)
    size = round_up(nbytes, 32)
    start = take(core, handle, count * size, site)
    first = buffers.free_records(core, count, site)
    buffers.lay_out(core, first, count, start, size, site)
    for index in range(first, first + count):
        core.buffers[index].pool = handle
    return core.buffers[first]


@native
def allocate_one(core: Core, handle: int, nbytes: int, site: int) -> int:
    return buffers.pointer_to(allocate(core, handle, 1, nbytes, site))


def take_mutex(core: Core, handle: int) -> int:
    """The lowest id that the pool has not given out. When none is left, it starts again."""
    pool = record_of(core, handle)
    unused = pool.unused_mutexes or pool.mutexes
    pool.unused_mutexes = unused & unused - 1
    return trailing_zeros(unused)


@native
def reset(core: Core, handle: int) -> None:
    for pipe in (MTE2, MTE3, V):
        sync.pipe_barrier(core, pipe)
    if exists(core, handle):
        record_of(core, handle).is_reset = 1
