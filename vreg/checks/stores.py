"""Whether all stores of a phase to a byte of GM had one value, whichever cores made them.

The cores share a record of the bytes stored in this phase. A store to such a byte first compares its value
with the one in memory, and marks the byte if they differ. A page of 64 KiB is locked meanwhile, so the
stores to a byte form a sequence, and it has a change exactly if it has two values. The marks therefore do
not depend on the host's threads: the stores 7, 7, 7 leave none in any order, and 7, 7, 8 leave one.

Most pages are filled from one end. Such a page keeps only that run of bytes, and no plane of bits.
"""

from __future__ import annotations

from typing import Any

from vreg.checks import bits
from vreg.checks.spans import CHUNK_BITS, allocated, chunk_end
from vreg.dtypes import U32
from vreg.native.context import intrinsic
from vreg.native.functions import atomic, copy, extern, native, release
from vreg.native.scalars import integer
from vreg.native.structs import Array, Bytes, Struct, Words, size_of
from vreg.state.codes import Problem
from vreg.state.core import Core, LaunchState
from vreg.state.findings import fail

PAGE_BYTES = 1 << CHUNK_BITS
PLANE_BYTES = PAGE_BYTES // 8 + 64  # a plane is read eight words at a time


class Page(Struct):
    lock: int
    next: int  # the page that came into use before this one, or 0
    start: int  # the run of stored bytes, until there is a plane; `end` is 0 in an unused page
    end: int
    stored: Words
    differing: Words


class Pages(Array[Page]):
    item = Page


def page_at(launch: LaunchState, address: int) -> Page:
    return Pages(launch.store_pages)[address >> CHUNK_BITS]


def prepare(core: Core, launch: LaunchState) -> None:
    if launch.blocks > 1 and launch.watched_size:
        count = (launch.watched_size >> CHUNK_BITS) + 1
        launch.store_pages = allocated(core, extern("calloc", count, size_of(Page)))


@native
def forget(launch: LaunchState) -> None:
    """Start a new phase."""
    while launch.last_store_page:
        page = Page(launch.last_store_page)
        launch.last_store_page = page.next
        extern("free", page.stored)
        extern("free", page.differing)
        page.stored, page.differing, page.end = Words(0), Words(0), 0


def discard(launch: LaunchState) -> None:
    forget(launch)
    extern("free", launch.store_pages)
    launch.store_pages = 0


def lock(page: Page) -> None:
    while atomic("xchg", page, "lock", 1):
        extern("sched_yield")


def unlock(page: Page) -> None:
    if page.address:
        release(page, "lock")


@native
def new_plane(core: Core, page: Page) -> Words:
    plane = Words(extern("calloc", PLANE_BYTES, 1))
    if not plane.address:
        unlock(page)
        fail(core, Problem.NO_MEMORY, 0)
    return plane


@intrinsic
def _unequal(old: Bytes, new: Bytes) -> Any:
    """A bit for each of 32 bytes."""
    return integer((old.load(0, 32) != new.load(0, 32)).view(U32, scalar=True))


@native
def compare(core: Core, page: Page, at: int, end: int, old: Bytes, new: Bytes) -> None:
    """Mark the bytes of [at, end) that were stored before and now change. `old` and `new` are at offset 0."""
    if not page.differing.address:
        page.differing = new_plane(core, page)
    while at < end:
        if at & 31 == 0 and at + 32 <= end:
            page.differing[at >> 5] |= _unequal(old + at, new + at) & page.stored[at >> 5]
            at += 32
        else:
            page.differing[at >> 5] |= (old[at] != new[at]) << (at & 31) & page.stored[at >> 5]
            at += 1


def note(core: Core, page: Page, start: int, end: int, old: Bytes, new: Bytes) -> None:
    if not page.end:
        page.next = atomic("xchg", core.launch, "last_store_page", page.address)
        page.start, page.end = start, end
    elif start == page.end and not page.stored.address:
        page.end = end
    else:
        if not page.stored.address:
            page.stored = new_plane(core, page)
            bits.assign(page.stored, page.start, page.end, bits.FULL)
        at = bits.first_set(page.stored, start, end)
        if at < end:
            compare(core, page, at, end, old + -start, new + -start)
        bits.assign(page.stored, start, end, bits.FULL)


def extend(core: Core, address: int, nbytes: int) -> Page:
    """Add bytes to the run that they follow, and return its page, locked until they are stored; or null."""
    page, start = page_at(core.launch, address), address % PAGE_BYTES
    if start and start + nbytes <= PAGE_BYTES:
        lock(page)
        if start == page.end and not page.stored.address:
            page.end = start + nbytes
            return page
        unlock(page)
    return Page(0)


@native
def move(
    core: Core,
    address: int,
    host: Bytes,
    pitch: int,
    source: Bytes,
    source_pitch: int,
    length: int,
    rows: int,
) -> None:
    """Store rows at `host`, which is `address` among the watched tensors."""
    if pitch == length and source_pitch == length:
        length, rows = length * rows, 1
    locked = Page(0)
    for row in range(rows):
        first = at = address + row * pitch
        while at < first + length:
            page, count = page_at(core.launch, at), min(first + length, chunk_end(at)) - at
            if page.address != locked.address:
                unlock(locked)
                lock(page)
                locked = page
            old, new = host + (at - address), source + (row * source_pitch + at - first)
            note(core, page, at % PAGE_BYTES, at % PAGE_BYTES + count, old, new)
            copy(old, new, count)
            at += count
    unlock(locked)


def differ(launch: LaunchState, start: int, end: int) -> bool:
    """Whether a byte of [start, end), which is in one page, was stored with two values."""
    plane, first = page_at(launch, start).differing, start % PAGE_BYTES
    last = first + end - start
    return plane.address != 0 and bits.first_set(plane, first, last) < last
