"""Plans for streams of unaligned stores.

A stream holds back the end of each store until the next one, or until it is flushed. Its footprint is still
that of plain stores if one site makes all of it, each store starts where the last one ended, and the flush
comes at their end:

    for row in range(rows):                 each row is one stream
        for i in range(trips):
            p = StoreUnAlign(p, a, held, n)
        StoreUnAlignPost(p, held, 0)
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from vreg.chip import BLOCK_BYTES
from vreg.dtypes import I64
from vreg.emit.twins.evaluation import Evaluation
from vreg.emit.twins.induction import When
from vreg.emit.twins.linear import Linear
from vreg.emit.twins.listing import Unsuitable
from vreg.emit.twins.nest import Loop, Merge, Nest
from vreg.emit.twins.notes import Append, Flush
from vreg.emit.twins.walks import Walk, address_of, require_in_ub
from vreg.native import vec
from vreg.native.vec import IRValue, const, where


class Ends(NamedTuple):
    """Where a flush ends its streams, in some trips of its loops."""

    when: When
    is_reached: IRValue
    address: Linear
    counts: dict[Loop, IRValue]

    def each(self, emit: Callable[[IRValue], None]) -> None:
        def nested(word: IRValue, loops: list[Loop]) -> None:
            if not loops:
                return emit(word)
            slope = self.address.slope(loops[0])
            vec.repeat(self.counts[loops[0]], lambda trip: nested(word + trip * slope, loops[1:]))

        vec.branch(self.is_reached, lambda: nested(self.address.base, list(self.counts)))


def ends_of(evaluation: Evaluation, label: str, flush: Flush) -> list[Ends]:
    name = evaluation.nest.adopt(lambda: vec.match(flush.pointer.quick_word)[0])
    tail, found = evaluation.tail_of(evaluation.nest.chains[label], [name]), []
    for when in evaluation.parts(evaluation.when(label), tail):
        address = address_of(evaluation, label, when, flush.pointer, 1)
        require_in_ub(evaluation, label, when, address, 0)
        found.append(Ends(when, evaluation.is_reached(label, when), address, evaluation.counts(when)))
    return found


def _is_idle(nest: Nest, mark: str) -> bool:
    return set(nest.origins(mark)) == {str(BLOCK_BYTES)}


def pair_up(nest: Nest, appends: dict[str, Append], flushes: dict[str, Flush]) -> dict[str, str]:
    """The block of the flush that ends each site's streams. Any other flush must have nothing to write."""
    waiting = {x: nest.meaning(flush.mark.ir.get_reference()) for x, flush in flushes.items()}
    waiting = {x: mark for x, mark in waiting.items() if not _is_idle(nest, mark)}
    pairs = {}
    for label, append in appends.items():
        flush = next((x for x, mark in waiting.items() if _is_ended_by(nest, label, append, x, mark)), None)
        if flush is None:
            raise Unsuitable("a stream has several sites, or no end")
        pairs[label] = flush
        del waiting[flush]
    if waiting:
        raise Unsuitable("a stream has several ends")
    return pairs


def _is_ended_by(nest: Nest, label: str, append: Append, flush: str, flushed: str) -> bool:
    """Follow the register's mark outward, through each loop that the site is in and the flush is not."""
    chain, outer = nest.chains[label], nest.chains[flush]
    before, after = (nest.meaning(each.ir.get_reference()) for each in (append.mark, append.next_mark))
    paths = nest.paths[label]
    for loop in reversed(chain[len(outer) :]):
        merge = nest.made_inside(before)
        if not isinstance(merge, Merge) or merge.block != loop.header:
            return False
        arrivals = {source: nest.meaning(value) for source, value in merge.arrivals.items()}
        if {arrivals.pop(each) for each in loop.latches} != {after}:
            return False
        after, (before,), paths = before, arrivals.values(), loop.entry
    is_alike = chain[: len(outer)] == outer and paths == nest.paths[flush]
    return is_alike and after == flushed and _is_idle(nest, before)


def require_unbroken(
    evaluation: Evaluation, label: str, note: Append, walk: Walk, flush: str, ends: list[Ends]
) -> None:
    """That each store starts where the last one ended, and so does the flush."""
    nest, lengths = evaluation.nest, walk.touched
    inner = nest.chains[label][len(nest.chains[flush]) :]
    if inner and lengths.tail not in (None, inner[-1]):
        raise Unsuitable("the lengths of a stream change in an outer loop")
    trips = evaluation.trips(label, evaluation.when(label))
    total, stores = lengths.last, const(1, I64)
    for loop in reversed(inner):
        count, step = walk.counts[loop], lengths.usual if loop is inner[-1] else total
        trips.require((count == 1) | (walk.address.slope(loop) == step))
        total, stores = where(count > 0, total + (count - 1) * step, 0), stores * count

    def start_of(address: Linear) -> Linear:
        return address._replace(slopes={x: slope for x, slope in address.slopes.items() if x not in inner})

    # Or else a store would end in the stream's first block, and be blamed for the bytes before the stream.
    is_aligned = trips.is_zero(start_of(walk.address)._replace(bits=BLOCK_BYTES.bit_length() - 1))
    trips.require((stores == 1) | (walk.first_length(lengths) >= BLOCK_BYTES) | is_aligned)
    for end in ends:
        start = start_of(address_of(evaluation, label, evaluation.when(label, end.when), note.pointer, 1))
        if not inner and note.active:  # its length may have a tail
            total, _ = evaluation.length(nest.adopt(note.active), end.when)
        gap, trips = end.address.joined(start, operator.sub), evaluation.trips(flush, end.when)
        trips.require(trips.is_zero(gap._replace(base=gap.base - total)))
