"""How one load or store site goes through memory: its addresses, its lengths and its loops' trip counts."""

from __future__ import annotations

from typing import NamedTuple

from vreg.dtypes import I64, U64
from vreg.emit.twins.evaluation import Evaluation
from vreg.emit.twins.footprints import Lengths, Shape, shape
from vreg.emit.twins.induction import When, flag, linear
from vreg.emit.twins.linear import Linear
from vreg.emit.twins.listing import Unsuitable
from vreg.emit.twins.nest import Loop
from vreg.emit.twins.notes import Transfer, Word
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, const, where
from vreg.state.addresses import BIAS, MARGIN


class Walk(NamedTuple):
    address: Linear
    counts: dict[Loop, IRValue]
    touched: Lengths
    needed: Lengths

    def piece(self, fixed: tuple[Loop, ...], is_last: bool) -> Shape:
        """Its needed bytes in one trip of the `fixed` loops: the last of its tail's loop, or another."""
        lengths = self.needed
        if lengths.tail and lengths.tail in fixed:
            length = lengths.last if is_last else self.first_length(lengths)
            lengths = Lengths(length, length)
        return shape(self.address, lengths, {x: count for x, count in self.counts.items() if x not in fixed})

    def first_length(self, lengths: Lengths) -> IRValue:
        return (
            where(self.counts[lengths.tail] > 1, lengths.usual, lengths.last)
            if lengths.tail
            else lengths.last
        )


def address_of(evaluation: Evaluation, label: str, when: When, pointer: Word, align: int) -> Linear:
    """A pointer's word. It is required to be aligned, and to have no wild step."""
    trips, adopt = evaluation.trips(label, when), evaluation.nest.adopt
    for index in range(len(pointer.steps)):
        trips.require(~flag(evaluation.text(adopt(lambda: pointer.long_steps()[index]), when)))  # noqa: B023
    address = linear(evaluation.value(adopt(lambda: integer(pointer.quick_word)), when), 64)
    trips.bounds(address)  # which limits its slopes
    if align > 1:
        trips.require(trips.is_zero(address._replace(bits=align.bit_length() - 1)))
    return address


def require_in_ub(evaluation: Evaluation, label: str, when: When, address: Linear, nbytes: int) -> None:
    trips = evaluation.trips(label, when)
    low, high = trips.bounds(address._replace(base=(address.base & 2 * BIAS - 1) - BIAS))
    for condition in (address.base >= 0, low >= MARGIN, high + nbytes <= evaluation.core.ub_end):
        trips.require(condition)


def walk_of(evaluation: Evaluation, label: str, note: Transfer) -> Walk:
    """As if all of its bytes were needed."""
    when, lengths = evaluation.when(label), _lengths(evaluation, label, note)
    address = address_of(evaluation, label, when, note.pointer, note.align)
    walk = Walk(address, evaluation.counts(when), lengths, lengths)
    if note.active and note.sources is None:  # the bytes that a load leaves out must still exist
        require_in_ub(evaluation, label, when, address, note.nbytes)
        evaluation.trips(label, when).require(walk.first_length(lengths) > 0)
    return walk


def _lengths(evaluation: Evaluation, label: str, note: Transfer) -> Lengths:
    if not note.active:
        return Lengths(whole := const(note.nbytes, I64), whole)
    name = evaluation.nest.adopt(note.active)
    if not evaluation.is_known(name):
        raise Unsuitable("data decides which lanes are stored")
    tail, found = evaluation.tail_of(evaluation.nest.chains[label], [name]), []
    for when in evaluation.parts(evaluation.when(label), tail):
        length, is_prefix = evaluation.length(name, when)
        evaluation.trips(label, when).require(is_prefix & (length.view(U64) <= note.nbytes))
        found.append(length)
    return Lengths(found[0], found[-1], tail)
