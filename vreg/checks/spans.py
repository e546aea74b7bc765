"""Maps from ranges of GM to stamps, whose size follows the number of ranges rather than of bytes.

A map has a chunk for each use and each 64 KiB of addresses that was touched. A chunk is a sorted
array of disjoint spans. In a core's own map, one with many scattered elements may be a `Plane` instead.
"""

from __future__ import annotations

from vreg.native.functions import copy, extern, fill, native
from vreg.native.structs import Array, Bytes, Ints, Struct, embedded, size_of
from vreg.state.codes import USES, Problem
from vreg.state.core import Core, SpanMap
from vreg.state.findings import fail

CHUNK_BITS = 16
FIRST_CAPACITY = 4
CHUNK_BYTES = 1 << CHUNK_BITS
MARKS = 256
LOOK_AHEAD = 64  # bytes of a plane, past the range that is searched


class Span(Struct):
    start: int
    end: int
    stamp: int


class Spans(Array[Span]):
    item = Span


class Chunk(Struct):
    next: int  # in a map, the next used slot plus one; once detached, the next chunk
    slot: int
    count: int
    capacity: int
    spans: Spans = embedded(0)


class Plane(Struct):
    """A chunk with a mark for each byte, which numbers its stamp. A store to it moves nothing."""

    next: int
    slot: int
    count: int  # 0
    capacity: int  # -1, which tells it from a `Chunk`
    found: Span = embedded()  # the result of the last search
    last_mark: int
    stamps: Ints = embedded(MARKS)  # mark 0 has -1, which no search finds
    marks: Bytes = embedded(CHUNK_BYTES)


def slot_of(use: int, address: int) -> int:
    return (address >> CHUNK_BITS) * USES + use


def chunk_end(address: int) -> int:
    return (address | (1 << CHUNK_BITS) - 1) + 1


def allocated(core: Core, address: int) -> int:
    if not address:
        fail(core, Problem.NO_MEMORY, 0)
    return address


@native
def reserve(core: Core, spans: SpanMap, nbytes: int) -> None:
    """Make an empty map ready for addresses below `nbytes`."""
    slots = slot_of(USES, nbytes)
    if spans.capacity < slots:
        directory = allocated(core, extern("calloc", slots, 8))
        extern("free", spans.directory)
        spans.directory, spans.capacity = Ints(directory), slots


@native
def resize(core: Core, chunk: Chunk, capacity: int) -> Chunk:
    chunk = Chunk(allocated(core, extern("realloc", chunk, size_of(Chunk) + capacity * size_of(Span))))
    chunk.capacity = capacity
    return chunk


@native
def detach(spans: SpanMap) -> Chunk:
    """Empty a map, and return its chunks as a list."""
    chunks = Chunk(0)
    while spans.used:
        chunk = Chunk(spans.directory[spans.used - 1])
        spans.directory[chunk.slot] = 0
        spans.used, chunk.next = chunk.next, chunks.address
        chunks = chunk
    return chunks


@native
def discard(chunks: Chunk) -> None:
    while chunks.address:
        following = Chunk(chunks.next)
        extern("free", chunks)
        chunks = following


@native
def paint(plane: Plane, start: int, end: int, stamp: int, most: int) -> bool:
    """Stamp a range, unless that takes more than `most` marks."""
    mark = plane.last_mark
    while mark and plane.stamps[mark] != stamp:
        mark -= 1
    if not mark:
        if plane.last_mark + 1 >= most:
            return False
        mark = plane.last_mark = plane.last_mark + 1
        plane.stamps[mark] = stamp
    fill(plane.marks + start % CHUNK_BYTES, mark, end - start)
    return True


@native
def as_plane(core: Core, chunk: Chunk) -> Chunk:
    """Replace a chunk, unless it has so many stamps that a plane would soon be full."""
    plane = Plane(allocated(core, extern("calloc", size_of(Plane), 1)))
    plane.next, plane.slot, plane.capacity, plane.stamps[0] = chunk.next, chunk.slot, -1, -1
    for index in range(chunk.count):
        span = chunk.spans[index]
        if not paint(plane, span.start, span.end, span.stamp, MARKS // 2):
            extern("free", plane)
            return chunk
    extern("free", chunk)
    return Chunk(plane.address)


@native
def find_in_plane(plane: Plane, start: int, end: int, bound: int) -> Span:
    """`find`. The span is cut to about the range, and holds until the next search."""
    base = start & -CHUNK_BYTES
    at, last = start - base, min(end - base, CHUNK_BYTES)
    while at < last and plane.stamps[plane.marks[at]] <= bound:
        at += 1
    if at == last:
        return Span(0)
    mark, stop, last = plane.marks[at], at + 1, min(last + LOOK_AHEAD, CHUNK_BYTES)
    while stop < last and plane.marks[stop] == mark:
        stop += 1
    plane.found.start, plane.found.end, plane.found.stamp = base + at, base + stop, plane.stamps[mark]
    return plane.found


@native
def as_spans(core: Core, chunk: Chunk) -> Chunk:
    """The inverse of `as_plane`, with room for two more spans."""
    if chunk.capacity >= 0:
        return chunk
    plane, count = Plane(chunk.address), 1
    for at in range(1, CHUNK_BYTES):
        count += (plane.marks[at] != plane.marks[at - 1]) & (plane.marks[at] != 0)
    chunk, at = resize(core, Chunk(0), count + 2), plane.slot // USES << CHUNK_BITS
    chunk.next, chunk.slot, chunk.count, end = plane.next, plane.slot, 0, at + CHUNK_BYTES
    while at < end and find_in_plane(plane, at, end, -1).address:
        copy(chunk.spans + chunk.count, plane.found, size_of(Span))
        chunk.count, at = chunk.count + 1, plane.found.end
    extern("free", plane)
    return chunk


def first_ending_after(chunk: Chunk, address: int) -> int:
    low, high = 0, chunk.count
    if high and chunk.spans[high - 1].end <= address:
        return high
    while low < high:
        middle = (low + high) >> 1
        if chunk.spans[middle].end <= address:
            low = middle + 1
        else:
            high = middle
    return low


@native
def find(spans: SpanMap, use: int, start: int, end: int, bound: int) -> Span:
    """The first span in [start, end) with a stamp above `bound`, or null."""
    while start < end:
        chunk = Chunk(spans.directory[slot_of(use, start)])
        if chunk.address and chunk.capacity < 0:
            if (found := find_in_plane(Plane(chunk.address), start, end, bound)).address:
                return found
        elif chunk.address:
            index = first_ending_after(chunk, start)
            while index < chunk.count and chunk.spans[index].start < end:
                if chunk.spans[index].stamp > bound:
                    return chunk.spans[index]
                index += 1
        start = chunk_end(start)
    return Span(0)


def put(chunk: Chunk, start: int, end: int, stamp: int) -> None:
    """Overwrite a range. The chunk has room for two more spans."""
    spans, count = chunk.spans, chunk.count
    first = last = first_ending_after(chunk, start)
    if first and spans[first - 1].end == start and spans[first - 1].stamp == stamp:
        first -= 1
        start = spans[first].start
    while last < count and spans[last].start < end:
        last += 1
    # The spans [first, last) go, but for what sticks out on either side.
    keeps_left = first < last and spans[first].start < start
    keeps_right = first < last and spans[last - 1].end > end
    moved = last - keeps_right
    after = first + keeps_left + 1
    if moved < count and moved != after:
        copy(spans + after, spans + moved, (count - moved) * size_of(Span))
    chunk.count = count + after - moved
    if keeps_left:
        spans[first].end = start
    if keeps_right:
        spans[after].start = end
    new = spans[after - 1]
    new.start, new.end, new.stamp = start, end, stamp


@native
def insert(core: Core, spans: SpanMap, use: int, start: int, end: int, stamp: int) -> Chunk:
    """Stamp [start, end). Returns its last chunk."""
    chunk = Chunk(0)
    while start < end:
        slot = slot_of(use, start)
        chunk = Chunk(spans.directory[slot])
        if not chunk.address:
            chunk = resize(core, chunk, FIRST_CAPACITY)
            chunk.slot, chunk.count, chunk.next = slot, 0, spans.used
            spans.used = slot + 1
        elif chunk.capacity < 0:
            if paint(Plane(chunk.address), start, min(end, chunk_end(start)), stamp, MARKS):
                start = chunk_end(start)
                continue
            chunk = as_spans(core, chunk)
        elif chunk.count + 2 > chunk.capacity:
            chunk = resize(core, chunk, 2 * chunk.capacity)
        spans.directory[slot] = chunk.address
        put(chunk, start, min(end, chunk_end(start)), stamp)
        start = chunk_end(start)
    return chunk


def fits_at_end(spans: SpanMap, use: int, start: int, end: int) -> bool:
    """Whether a range lies in one chunk, above all its spans, and leaves it room for two more."""
    if not start < end <= chunk_end(start):
        return False
    chunk = Chunk(spans.directory[slot_of(use, start)])
    if not chunk.address or not 0 < chunk.count <= chunk.capacity - 3:
        return False
    return chunk.spans[chunk.count - 1].end <= start


def append(spans: SpanMap, use: int, start: int, end: int, stamp: int) -> None:
    """`insert`, for a range that `fits_at_end`."""
    chunk = Chunk(spans.directory[slot_of(use, start)])
    last, new = chunk.spans[chunk.count - 1], chunk.spans[chunk.count]
    if last.end == start and last.stamp == stamp:
        last.end = end
    else:
        new.start, new.end, new.stamp = start, end, stamp
        chunk.count += 1
