"""Queues of buffers. Each buffer has a mutex of its own, so a queue orders only its two pipes.

A buffer takes the lowest free mutex id, and its first AllocTensor waits for that id's earlier unlocks. After
TPipe.Reset the same InitBuffer calls get the same ids, so each new buffer is ordered after the old one.
"""

from __future__ import annotations

from vreg.checks import clocks, definedness
from vreg.dtypes import I64
from vreg.native.functions import native, splat
from vreg.native.structs import Ints, Struct, embedded
from vreg.runtime import buffers, sync
from vreg.state.addresses import POSITIONS
from vreg.state.codes import PIPES, Misuse
from vreg.state.core import Buffer, Buffers, Core, misuse, owner

FREE, HELD, QUEUED = range(3)
RING = 32


class Queue(Struct):
    producer: int
    consumer: int
    depth: int
    buffers: Buffers
    count: int  # 0 before InitBuffer
    generation: int
    next: int
    head: int
    size: int
    ring: Ints = embedded(RING)


def is_ready(core: Core, queue: Queue) -> bool:
    return queue.count != 0 and queue.generation == core.generation


@native
def initialise(core: Core, queue: Queue, count: int, nbytes: int, site: int) -> None:
    if is_ready(core, queue):
        misuse(core, Misuse.INITIALISED_TWICE, site, queue.buffers[0].place)
    queue.buffers = Buffers(buffers.allocate(core, count, nbytes, site).address)
    queue.count, queue.generation = count, core.generation
    queue.next = queue.head = queue.size = 0
    for slot in range(count):
        buffer = queue.buffers[slot]
        buffer.queue, buffer.state, buffer.state_place = queue.address, FREE, 0
        buffer.producer, buffer.consumer = queue.producer, queue.consumer
        buffer.freed.seen.store(0, splat(0, I64, 4))
        buffer.filled.seen.store(0, splat(0, I64, 4))
        buffer.mutex = sync.free_mutex(core, site)
        core.queue_mutexes |= 1 << buffer.mutex
        for pipe in PIPES:
            if core.mutexes_used and pipe != queue.producer:
                clocks.join(buffer.freed, sync.mutex(core, buffer.mutex, pipe).clock)
        buffer.copied_start, buffer.copied_end, buffer.copied_has_gaps = POSITIONS, 0, 0


def require_ready(core: Core, queue: Queue, site: int) -> None:
    if not is_ready(core, queue):
        misuse(core, Misuse.NO_BUFFERS, site)


def held_buffer(core: Core, queue: Queue, word: int, site: int) -> Buffer:
    require_ready(core, queue, site)
    buffer = owner(core, word)
    if core.checks and buffer.queue != queue.address:
        misuse(core, Misuse.FOREIGN_TENSOR, site, queue.buffers[0].tag, buffer.tag)
    if core.checks and buffer.state != HELD:
        rule = Misuse.ALREADY_FREE if buffer.state == FREE else Misuse.STILL_QUEUED
        misuse(core, rule, site, buffer.tag, buffer.state_place)
    return buffer


@native
def allocate(core: Core, queue: Queue, site: int) -> int:
    require_ready(core, queue, site)
    for _ in range(queue.count):
        buffer = queue.buffers[queue.next]
        queue.next = queue.next + 1 if queue.next + 1 < queue.count else 0
        if buffer.state == FREE:
            buffer.state, buffer.state_place = HELD, site
            clocks.wait(core, queue.producer, buffer.freed)
            if core.checks:
                definedness.forget_copied(core, buffer)
            return buffers.pointer_to(buffer)
    oldest = queue.buffers[queue.next]
    misuse(core, Misuse.QUEUE_EXHAUSTED, site, oldest.tag, oldest.state_place, queue.count)


@native
def enqueue(core: Core, queue: Queue, word: int, site: int) -> None:
    buffer = held_buffer(core, queue, word, site)
    if core.checks and queue.size == queue.depth and queue.depth:
        misuse(
            core, Misuse.QUEUE_FULL, site, buffer.tag, Buffer(queue.ring[queue.head]).state_place, queue.depth
        )
    queue.ring[(queue.head + queue.size) % RING] = buffer.address
    queue.size += 1
    buffer.state, buffer.state_place = QUEUED, site
    clocks.publish(core, queue.producer, buffer.filled)


@native
def dequeue(core: Core, queue: Queue, site: int) -> int:
    require_ready(core, queue, site)
    if not queue.size:
        misuse(core, Misuse.QUEUE_EMPTY, site, queue.buffers[0].tag)
    buffer = Buffer(queue.ring[queue.head])
    queue.head, queue.size = (queue.head + 1) % RING, queue.size - 1
    buffer.state, buffer.state_place = HELD, site
    clocks.wait(core, queue.consumer, buffer.filled)
    return buffers.pointer_to(buffer)


@native
def free(core: Core, queue: Queue, word: int, site: int) -> None:
    buffer = held_buffer(core, queue, word, site)
    buffer.state, buffer.state_place = FREE, site
    clocks.publish(core, queue.consumer, buffer.freed)


@native
def has_idle_buffer(core: Core, queue: Queue, site: int) -> bool:
    require_ready(core, queue, site)
    found = False
    for slot in range(queue.count):
        found |= queue.buffers[slot].state == FREE
    return found
