"""The cache between a core's scalar pipe and GM: 64-byte lines that nothing keeps coherent.

Values go straight to GM. This file only tracks what the cache would hold, and never evicts. A line comes in
with the first GetValue or SetValue, and leaves with DataCacheCleanAndInvalid or at the kernel's end. It has
two masks: the dirty bytes, which SetValue wrote, and the stale bytes, which something else wrote in GM while
the line was held. A dirty line is written back whole.

    y.GetValue(15)         the line comes in
    DataCopy(y, tile, 16)  bytes 0..63 are stale: to read one is a fault
    y.SetValue(0, 5)       bytes 0..3 are dirty: to copy from them, or to the line, is a fault
    the kernel ends        a fault, as the stale bytes 4..63 are written back

Other cores are judged by `vreg.checks.gm`, from two records: CACHE_LINE for the bytes of a dirty line that
are not dirty, and DIRTY for bytes that are still dirty after a SyncAll. After each SyncAll, what other cores
wrote in the phase before becomes stale. Only watched tensors are tracked, since no other can change.
"""

from __future__ import annotations

from vreg.checks import bits, clocks, gm, spans
from vreg.checks.clocks import auto_synced
from vreg.checks.spans import CHUNK_BITS, allocated, chunk_end
from vreg.native.functions import extern, fill, native, trailing_zeros
from vreg.native.structs import Array, Ints, Struct, Words, embedded, size_of
from vreg.state.addresses import PLACE_BITS, PLACE_MASK
from vreg.state.codes import Incoherence, Notice, Problem, Use
from vreg.state.core import Core, SpanMap, notify
from vreg.state.findings import complain

LINE_BYTES = 64
POLLED = 1 << PLACE_BITS  # in `Line.fetched`, until the loop that brought the line in has ended
PAGE_LINES = (1 << CHUNK_BITS) // LINE_BYTES
HELD_WORDS = PAGE_LINES // 32 + 8  # a plane is read eight words at a time


class Line(Struct):
    dirty: int  # a bit for each byte
    stale: int
    fetched: int  # the place of the access that brought it in
    written: int  # of its last SetValue
    changed: int  # and of the last write that made bytes stale, under the number of that core
    changed_by: int  # the use of that write


class Lines(Array[Line]):
    item = Line


class Page(Struct):
    """The lines of 64 KiB of GM."""

    next: int  # the page that was made before this one, or 0
    start: int
    held: Words = embedded(HELD_WORDS)  # a bit for each line that is in the cache
    lines: Lines = embedded(PAGE_LINES)


def mask_of(line_start: int, start: int, end: int) -> int:
    """The bytes of [start, end) in a line that they overlap."""
    return -1 << max(start - line_start, 0) & ~(-1 << min(end - line_start, LINE_BYTES))


def first_run(mask: int) -> tuple[int, int]:
    first = trailing_zeros(mask)
    return first, trailing_zeros(~mask & -1 << first)


def page_at(core: Core, address: int) -> Page:
    return Page(core.cache_pages[address >> CHUNK_BITS])


def index_in_page(address: int) -> int:
    return address // LINE_BYTES % PAGE_LINES


def is_held(page: Page, index: int) -> bool:
    return page.address != 0 and page.held[index >> 5] >> (index & 31) & 1 != 0


@native
def report(core: Core, rule: int, site: int, use: int, line: Line, line_start: int, mask: int) -> None:
    first, last = first_run(mask)
    complain(core, Problem.INCOHERENT, site, rule, use, line.address, line_start + first, line_start + last)


@native
def add_stale(core: Core, line: Line, start: int, source: SpanMap, use: int, bound: int, own: bool) -> None:
    """Make stale what `use` wrote after `bound`, by this core's `own` record or by that of the others."""
    at, end = start, start + LINE_BYTES
    while at < end:
        span = spans.find(source, use, at, end, bound)
        if not span.address or (own and auto_synced(core, Use.S_READ, use)):
            return
        block = core.block if own else span.stamp >> PLACE_BITS
        if own or block != core.block:
            line.stale |= mask_of(start, span.start, span.end) & ~line.dirty
            line.changed, line.changed_by = block << PLACE_BITS | span.stamp & PLACE_MASK, use
        at = span.end


@native
def fetch(core: Core, address: int, site: int) -> Line:
    """The line of an address. If it comes in now, it may miss the copies to GM that are not yet over."""
    if not core.cache_pages.address:
        count = (core.launch.watched_size >> CHUNK_BITS) + 1
        core.cache_pages = Ints(allocated(core, extern("calloc", count, 8)))
    page, index = page_at(core, address), index_in_page(address)
    if not page.address:
        page = Page(allocated(core, extern("malloc", size_of(Page))))
        fill(page.held, 0, 4 * HELD_WORDS)
        page.next, page.start = core.last_cache_page, address >> CHUNK_BITS << CHUNK_BITS
        core.last_cache_page = core.cache_pages[address >> CHUNK_BITS] = page.address
    line = page.lines[index]
    if not is_held(page, index):
        page.held[index >> 5] |= 1 << (index & 31)
        line.dirty, line.stale, line.fetched = 0, 0, site
        for use in (Use.MTE3_WRITE, Use.MTE3_ATOMIC):
            bound = gm.horizon(core, Use.S_READ, use)
            if core.gm_latest[use] > bound:
                add_stale(core, line, address & -LINE_BYTES, core.gm, use, bound, True)
    return line


@native
def touch(core: Core, use: int, address: int, size: int, site: int) -> None:
    """GetValue or SetValue. In a view that starts inside an element of another, it can span two lines."""
    for start in range(address & -LINE_BYTES, address + size, LINE_BYTES):
        line, mask = fetch(core, start, site), mask_of(start, address, address + size)
        if use == Use.S_WRITE:
            line.dirty, line.stale, line.written = line.dirty | mask, line.stale & ~mask, site
        elif line.stale & mask:
            report(core, Incoherence.READS_STALE, site, use, line, start, line.stale & mask)


@native
def poll(core: Core, address: int, site: int) -> bool:
    """GetValue in a loop that waits. Returns whether the line comes in now."""
    is_fresh = not (core.cache_pages.address and is_held(page_at(core, address), index_in_page(address)))
    fetch(core, address, site | POLLED)
    return is_fresh


@native
def pass_by(core: Core, use: int, start: int, end: int, site: int) -> None:
    """An access to [start, end) that does not go through the cache, which holds some line."""
    while start < end:
        page, stop = page_at(core, start), min(end, chunk_end(start))
        last = index_in_page(stop - 1) + 1
        index = bits.first_set(page.held, index_in_page(start), last) if page.address else last
        while index < last:
            line, line_start = page.lines[index], page.start + index * LINE_BYTES
            mask = mask_of(line_start, start, stop)
            if use >= Use.S_WRITE:
                if line.dirty:
                    report(core, Incoherence.WRITES_DIRTY_LINE, site, use, line, line_start, mask)
                line.stale |= mask
                line.changed, line.changed_by = core.block << PLACE_BITS | site, use
            elif line.dirty & mask:
                report(core, Incoherence.READS_DIRTY, site, use, line, line_start, line.dirty & mask)
            index = bits.first_set(page.held, index + 1, last)
        start = stop


@native
def record(core: Core, use: int, line: Line, start: int, mask: int) -> None:
    while mask and line.dirty and core.launch.blocks > 1:
        first, last = first_run(mask)
        gm.record(core, use, start + first, start + last, line.written)
        mask &= -1 << last


@native
def postpone(core: Core, line: Line, start: int) -> None:
    """For a core that polls, the dirty bytes are written no earlier than now."""
    mask, stamp = line.dirty, core.now | line.written
    while mask:
        first, last = first_run(mask)
        spans.insert(core, core.gm, Use.S_WRITE, start + first, start + last, stamp)
        mask &= -1 << last if last < LINE_BYTES else 0
    clocks.tick(core)


def write_back(core: Core, line: Line, start: int) -> None:
    if line.dirty and line.stale:
        report(core, Incoherence.WRITES_BACK_STALE, line.written, Use.S_WRITE, line, start, line.stale)
    record(core, Use.CACHE_LINE, line, start, ~line.dirty)
    if line.dirty and core.launch.observer:
        postpone(core, line, start)
        notify(core, Notice.CLEAN, 0, start)


def catch_up(core: Core, line: Line, start: int) -> None:
    record(core, Use.DIRTY, line, start, line.dirty)
    for use in (Use.S_WRITE, Use.MTE3_WRITE, Use.S_ATOMIC, Use.MTE3_ATOMIC):
        add_stale(core, line, start, core.launch.phase, use, -1, False)


WRITE_BACK, END_PHASE, BEGIN_PHASE, END_WAIT = range(4)


@native
def for_each_line(core: Core, event: int) -> None:
    page = Page(core.last_cache_page)
    while page.address:
        index = bits.first_set(page.held, 0, PAGE_LINES)
        while index < PAGE_LINES:
            line, start = page.lines[index], page.start + index * LINE_BYTES
            if event == WRITE_BACK:
                write_back(core, line, start)
            elif event == END_PHASE:  # a dirty line can be evicted at any time
                record(core, Use.CACHE_LINE, line, start, ~line.dirty)
                if line.dirty and core.launch.observer:
                    postpone(core, line, start)
            elif event == BEGIN_PHASE:
                catch_up(core, line, start)
            elif line.fetched & POLLED:  # it came in with the value that ended the loop
                line.fetched, line.stale = line.fetched & PLACE_MASK, 0
            index = bits.first_set(page.held, index + 1, PAGE_LINES)
        page = Page(page.next)


@native
def discard(core: Core) -> None:
    """Empty the cache, and write nothing back."""
    while core.last_cache_page:
        page = Page(core.last_cache_page)
        core.last_cache_page = page.next
        extern("free", page)
    extern("free", core.cache_pages)
    core.cache_pages = Ints(0)


@native
def clean_all(core: Core) -> None:
    if core.last_cache_page:
        for_each_line(core, WRITE_BACK)
        discard(core)


def clean_line(core: Core, address: int) -> None:
    if core.last_cache_page:
        page, index = page_at(core, address), index_in_page(address)
        if is_held(page, index):
            write_back(core, page.lines[index], address & -LINE_BYTES)
            page.held[index >> 5] &= ~(1 << (index & 31))
