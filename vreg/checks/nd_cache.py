"""The cache through which multi-dimensional copies read GM. No write updates it; NdDmaDci empties it.

A core remembers its last few such reads of unbroken ranges, as far back as the cache's size. Reading bytes
again that were written since is a race.
"""

from vreg.checks import spans
from vreg.native.functions import native
from vreg.state.addresses import PLACE_BITS, PLACE_MASK
from vreg.state.codes import Misuse, Use
from vreg.state.core import ND_READS, CachedRead, Core, SpanMap
from vreg.state.findings import misuse

CACHE_BYTES = 32 * 1024


def is_held(core: Core, read: CachedRead) -> bool:
    return core.nd_bytes - read.bytes_before <= CACHE_BYTES


@native
def note_writes(core: Core, source: SpanMap, own: bool) -> None:
    """Look for this core's `own` writes since each read, or for the other cores' in the last phase."""
    for index in range(min(core.nd_count, ND_READS)):
        read = core.nd_reads[index]
        for use in (Use.S_WRITE, Use.MTE3_WRITE, Use.MTE3_ATOMIC):
            span = spans.find(source, use, read.start, read.end, read.stamp if own else -1)
            if span.address and (own or span.stamp >> PLACE_BITS != core.block):
                read.stale_start, read.stale_end = max(span.start, read.start), min(span.end, read.end)
                read.writer = span.stamp & PLACE_MASK


@native
def touch(core: Core, start: int, end: int, stamp: int) -> None:
    note_writes(core, core.gm, True)
    for index in range(min(core.nd_count, ND_READS)):
        read = core.nd_reads[index]
        if is_held(core, read) and read.stale_start < end and start < read.stale_end:
            misuse(core, Misuse.STALE_ND_CACHE, stamp & PLACE_MASK, read.writer, read.stamp & PLACE_MASK)
    read = core.nd_reads[core.nd_count % ND_READS]
    read.start, read.end, read.stamp, read.bytes_before = start, end, stamp, core.nd_bytes
    read.stale_start = read.stale_end = 0
    core.nd_count += 1
