"""Queues of buffers. Each buffer has a mutex of its own, so a queue orders only its two pipes.

A buffer takes the lowest free mutex id, and its first AllocTensor waits for that id's earlier unlocks. After
TPipe.Reset the same InitBuffer calls get the same ids, so each new buffer is ordered after the old one.
"""

from __future__ import annotations

from vreg.checks import clocks, definedness
from vreg.dtypes import I64
from vreg.native.functions import native, splat, usually
from vreg.runtime import buffers, pools, sync
from vreg.state.addresses import POSITIONS, index_of
from vreg.state.codes import MTE2, PIPES, Caution, Misuse
from vreg.state.core import QUEUE_RING, Buffer, Buffers, Core, Queue, owner
from vreg.state.findings import misuse, warn

FREE, HELD, QUEUED = range(3)
USUAL = -1  # in place of a pipe: the queue's own


def queue_of(core: Core, handle: int) -> Queue:
    """Queue 0, which has no buffers, if InitBuffer did not give this handle or Reset has released it."""
    first = owner(core, handle)
    return core.queues[usually((first.queue != 0) & (first.slot == 0), index_of(handle), 0)]


@native
def initialise(
    core: Core, old: int, producer: int, consumer: int, depth: int, count: int, nbytes: int, site: int
) -> int:
    """InitBuffer. `old` is the queue's handle so far. Returns the new one."""
    if queue_of(core, old).count:
        misuse(core, Misuse.INITIALISED_TWICE, site, queue_of(core, old).buffers[0].place)
    return attach(core, buffers.allocate(core, count, nbytes, site), producer, consumer, depth, count, site)


@native
def initialise_in_pool(
    core: Core, pool: int, producer: int, consumer: int, depth: int, count: int, nbytes: int, site: int
) -> int:
    return attach(
        core, pools.allocate(core, pool, count, nbytes, site), producer, consumer, depth, count, site
    )


@native
def adopt(core: Core, word: int, producer: int, consumer: int, site: int) -> int:
    """Make a queue of the one buffer that a direct call gave an array. A copy into it is taken as done."""
    if not owner(core, word).tag:
        return 0
    handle = attach(core, owner(core, word), producer, consumer, 1, 1, site)
    if producer == MTE2:
        enqueue(core, handle, allocate(core, handle, site), MTE2, site)
    return handle


@native
def attach(core: Core, first: Buffer, producer: int, consumer: int, depth: int, count: int, site: int) -> int:
    queue = core.queues[index_of(buffers.pointer_to(first))]
    queue.producer, queue.consumer, queue.depth = producer, consumer, depth
    queue.buffers, queue.count = Buffers(first.address), count
    queue.next = queue.head = queue.size = queue.taken = 0
    for slot in range(count):
        buffer = queue.buffers[slot]
        buffer.queue, buffer.state, buffer.state_place = queue.address, FREE, 0
        buffer.producer, buffer.consumer = queue.producer, queue.consumer
        buffer.freed.seen.store(0, splat(0, I64, 4))
        buffer.filled.seen.store(0, splat(0, I64, 4))
        buffer.filler = producer
        buffer.mutex = pools.take_mutex(core, buffer.pool) if buffer.pool else sync.free_mutex(core, site)
        core.queue_mutexes |= 1 << buffer.mutex
        for pipe in PIPES:
            if core.mutexes_used and pipe != queue.producer:
                clocks.join(buffer.freed, sync.mutex(core, buffer.mutex, pipe).clock)
        buffer.copied_start, buffer.copied_end, buffer.copied_has_gaps = POSITIONS, 0, 0
    return buffers.pointer_to(first)


def ready(core: Core, handle: int, site: int) -> Queue:
    queue = queue_of(core, handle)
    if not queue.count:
        misuse(core, Misuse.NO_BUFFERS, site)
    return queue


def held_buffer(core: Core, queue: Queue, word: int, site: int) -> Buffer:
    buffer = owner(core, word)
    if core.checks and buffer.queue != queue.address:
        misuse(core, Misuse.FOREIGN_TENSOR, site, queue.buffers[0].tag, buffer.tag)
    if core.checks and buffer.state != HELD:
        rule = Misuse.ALREADY_FREE if buffer.state == FREE else Misuse.STILL_QUEUED
        misuse(core, rule, site, buffer.tag, buffer.state_place)
    return buffer


@native
def allocate(core: Core, handle: int, site: int) -> int:
    queue = ready(core, handle, site)
    for _ in range(queue.count):
        buffer = queue.buffers[queue.next]
        queue.next = queue.next + 1 if queue.next + 1 < queue.count else 0
        if buffer.state == FREE:
            buffer.state, buffer.state_place = HELD, site
            clocks.wait(core, queue.producer, buffer.freed)
            if buffer.filler != queue.producer:
                clocks.wait(core, queue.producer, buffer.filled)
            if buffer.pool:  # the queues of a pool that shares its memory have the same mutexes
                sync.await_mutex(core, queue.producer, buffer.mutex)
            if core.checks:
                definedness.forget_copied(core, buffer)
            return buffers.pointer_to(buffer)
    oldest = queue.buffers[queue.next]
    misuse(core, Misuse.QUEUE_EXHAUSTED, site, oldest.tag, oldest.state_place, queue.count)


@native
def enqueue(core: Core, handle: int, word: int, pipe: int, site: int) -> None:
    queue = ready(core, handle, site)
    buffer = held_buffer(core, queue, word, site)
    if core.checks and queue.size == queue.depth and queue.depth:
        misuse(
            core, Misuse.QUEUE_FULL, site, buffer.tag, Buffer(queue.ring[queue.head]).state_place, queue.depth
        )
    queue.ring[(queue.head + queue.size) % QUEUE_RING] = buffer.address
    queue.size += 1
    buffer.state, buffer.state_place = QUEUED, site
    buffer.filler = queue.producer if pipe == USUAL else pipe
    clocks.publish(core, buffer.filler, buffer.filled)


@native
def dequeue(core: Core, handle: int, pipe: int, site: int) -> int:
    queue = ready(core, handle, site)
    if not queue.size and queue.depth == 1 and queue.taken:  # the vendor's queue still has its last tensor
        if core.checks:
            warn(core, Caution.DEQUEUED_AGAIN, site, Buffer(queue.taken).state_place)
        return buffers.pointer_to(Buffer(queue.taken))
    if not queue.size:
        misuse(core, Misuse.QUEUE_EMPTY, site, queue.buffers[0].tag)
    buffer = Buffer(queue.ring[queue.head])
    queue.taken = buffer.address
    queue.head, queue.size = (queue.head + 1) % QUEUE_RING, queue.size - 1
    buffer.state, buffer.state_place = HELD, site
    clocks.wait(core, queue.consumer if pipe == USUAL else pipe, buffer.filled)
    if pipe not in (USUAL, queue.consumer):
        clocks.wait(core, pipe, buffer.freed)
    return buffers.pointer_to(buffer)


@native
def dequeue_in_place(core: Core, handle: int, word: int, site: int) -> None:
    """DeQue of a queue of depth 0, which takes the tensor that it is given, in any order."""
    queue, buffer = ready(core, handle, site), owner(core, word)
    if buffer.queue != queue.address:
        misuse(core, Misuse.FOREIGN_TENSOR, site, queue.buffers[0].tag, buffer.tag)
    for index in range(queue.size):
        at = (queue.head + index) % QUEUE_RING
        if queue.ring[at] == buffer.address:
            queue.ring[at], queue.ring[queue.head] = queue.ring[queue.head], buffer.address
            dequeue(core, handle, USUAL, site)
            return
    misuse(core, Misuse.QUEUE_EMPTY, site, queue.buffers[0].tag)


@native
def free(core: Core, handle: int, word: int, site: int) -> None:
    queue = ready(core, handle, site)
    buffer = held_buffer(core, queue, word, site)
    buffer.state, buffer.state_place = FREE, site
    if queue.taken == buffer.address:
        queue.taken = 0
    clocks.publish(core, queue.consumer, buffer.freed)
    if buffer.pool:
        sync.leave_mutex(core, buffer)


@native
def has_idle_buffer(core: Core, handle: int, site: int) -> bool:
    queue = ready(core, handle, site)
    found = False
    for slot in range(queue.count):
        found |= queue.buffers[slot].state == FREE
    return found


@native
def waiting(core: Core, handle: int) -> int:
    return queue_of(core, handle).size
