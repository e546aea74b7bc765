"""Emitting the code that makes a call's plan (`vreg.checks.vector.plans`), from the notes on its checks."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from typing import NamedTuple

from llvmlite import ir

from vreg.checks import recording
from vreg.checks.vector import plans
from vreg.checks.vector.register_sets import ROW
from vreg.dtypes import BOOL, I64, U64
from vreg.emit.twins.evaluation import Evaluation, Mode, When, flag, linear, word
from vreg.emit.twins.footprints import Lengths, Shape, shape
from vreg.emit.twins.linear import TRUE, ZERO, Linear
from vreg.emit.twins.listing import Unsuitable
from vreg.emit.twins.needs import Needs, Root
from vreg.emit.twins.nest import Loop, Nest
from vreg.emit.twins.notes import Alignment, Barrier, Consumption, Note, Transfer, Trip, Word
from vreg.emit.twins.ordering import Ordering, Site
from vreg.native import vec
from vreg.native.context import Context
from vreg.native.python.lower import lower_call, until_typed
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, const, maximum, minimum, where
from vreg.state import interrupts
from vreg.state.accesses import running
from vreg.state.addresses import BIAS, MARGIN, TAG_SHIFT
from vreg.state.codes import Use
from vreg.state.plans import MAX_SITES

MAX_STRETCHES = 8  # with more sites, a call of `plans.settle` costs little beside their work


def leave_if(condition: IRValue, target: ir.Block, is_rare: bool = False) -> None:
    b = vec.builder()
    jump = b.cbranch(condition.ir, target, following := b.append_basic_block())
    if is_rare:
        jump.set_weights([1, 2000])
    b.position_at_end(following)


class Walk(NamedTuple):
    """How a site goes through memory."""

    address: Linear
    counts: dict[Loop, IRValue]
    touched: Lengths
    needed: Lengths

    def piece(self, fixed: tuple[Loop, ...], is_last: bool) -> Shape:
        """Its needed bytes in one trip of the `fixed` loops: the last of its tail's loop, or another."""
        lengths = self.needed
        if lengths.tail in fixed:
            length = where((self.counts[lengths.tail] > 1) & int(not is_last), lengths.usual, lengths.last)
            lengths = Lengths(length, length)
        return shape(self.address, lengths, {x: count for x, count in self.counts.items() if x not in fixed})


class Planner:
    """Making one emits the arithmetic. `settle` then emits the guards, and the call that takes the plan."""

    def __init__(self, nest: Nest) -> None:
        self.nest, self.evaluation, self.checks = nest, Evaluation(nest), nest.slice.checks
        self.core = self.evaluation.core
        self.fuel = self.epochs = ZERO
        self.sites: list[Site] = []
        self.barriers: dict[str, Barrier] = {}
        self.roots: list[Root] = []
        self.fields: list[dict[str, IRValue | int | Shape]] = []  # of each footprint
        for label in nest.order:
            self._visit(label)
        if self.checks:
            self._describe_sites()
        else:
            for site in self.sites:
                self._require_in_ub(site.block, self._address(site.block, site.note), site.note.nbytes)
        self.evaluation.finish()

    def _whens(self, label: str) -> Iterator[When]:
        """Those that cover each time that a block runs."""
        when = self.evaluation.when(label)
        yield when
        for depth, (loop, _) in enumerate(when):
            if label in loop.head:
                if depth + 1 < len(when):
                    raise Unsuitable("a loop's test has a loop")
                yield (*when[:depth], (loop, Mode.EXIT))

    def _visit(self, label: str) -> None:
        nest, evaluation = self.nest, self.evaluation
        notes = [nest.region.checks[x] for x in nest.listing.targets(label) if x in nest.region.checks]
        for note in notes:
            self._take(label, note)
        dropped = set(nest.region.bare_targets(label)) - set(nest.twin[label])
        for when in self._whens(label):
            require = evaluation.trips(label, when).require
            if dropped:  # the twin does not look for this fault
                name, on = nest.outcome(label, nest.twin[label][0])
                require(flag(evaluation.text(name, when)) == int(on))
            for line in nest.listing.lines[label]:
                if line.opcode == "call" and line in nest.slice.watched:
                    evaluation.private_address(line, when)
                elif line in nest.slice.strangers:
                    require(const(0, BOOL))

    def _take(self, label: str, note: Note | None) -> None:
        if isinstance(note, Consumption):
            return self.roots.append((label, note.flaws))
        if note is None or any(label in loop.head for loop in self.nest.chains[label]):
            raise Unsuitable("it has a check that a plan cannot make")
        if isinstance(note, Trip):
            self.fuel += self._times(label)
        elif isinstance(note, Barrier):
            self.barriers[label] = note
            self.epochs += self._times(label)
        elif isinstance(note, Alignment):
            address = self._address(label, note)
            if note.is_in_ub:
                self._require_in_ub(label, address, 0)
        else:
            is_plain = isinstance(note.register, int) and note.register > 0 and not note.register & ROW
            if self.checks and (not is_plain or len(self.sites) == MAX_SITES):
                raise Unsuitable("it has scalar accesses, or very many others")
            self.sites.append(Site(label, note))
            self.roots.append((label, note.flaws))

    def _counts(self, label: str) -> dict[Loop, IRValue]:
        when = self.evaluation.when(label)
        return {loop: self.evaluation.count(loop, when) for loop, _ in when}

    def _times(self, label: str) -> IRValue:
        """How often a block runs. A bare twin cannot be interrupted, so it must not run for long."""
        when, total = self.evaluation.when(label), const(1, I64)
        total = functools.reduce(operator.mul, self._counts(label).values(), total)
        self.evaluation.trips(label, when).require(total <= interrupts.FUEL)
        return where(self.evaluation.is_reached(label, when), total, 0)

    def _address(self, label: str, note: Transfer | Alignment) -> Linear:
        evaluation, when = self.evaluation, self.evaluation.when(label)
        trips, pointer = evaluation.trips(label, when), note.pointer
        for index in range(len(pointer.steps)):
            is_long = self.nest.adopt(lambda: pointer.long_steps()[index])  # noqa: B023
            trips.require(~flag(evaluation.text(is_long, when)))
        address = linear(evaluation.value(self.nest.adopt(lambda: integer(pointer.quick_word)), when), 64)
        trips.bounds(address)  # which limits its slopes
        if note.align > 1:
            trips.require(trips.is_zero(address._replace(bits=note.align.bit_length() - 1)))
        return address

    def _require_in_ub(self, label: str, address: Linear, nbytes: int) -> None:
        trips = self.evaluation.trips(label, self.evaluation.when(label))
        low, high = trips.bounds(address._replace(base=(address.base & 2 * BIAS - 1) - BIAS))
        for condition in (address.base >= 0, low >= MARGIN, high + nbytes <= self.core.ub_end):
            trips.require(condition)

    def _lengths(self, site: Site) -> Lengths:
        evaluation, name = self.evaluation, self.nest.adopt(site.note.active)
        loops = evaluation.dependence(name)
        if loops is None:
            raise Unsuitable("data decides which lanes are stored")
        tail = next((loop for loop in reversed(self.nest.chains[site.block]) if loop in loops), None)
        found = []
        for mode in (Mode.USUAL, Mode.LAST) if tail else (Mode.ALL,):
            when = evaluation.when(site.block, ((tail, mode),) if tail else ())
            length, is_prefix = evaluation.length(name, when)
            evaluation.trips(site.block, when).require(is_prefix & (length <= site.note.nbytes))
            found.append(length)
        return Lengths(found[0], found[-1], tail)

    def _describe_sites(self) -> None:
        evaluation, walks = self.evaluation, {}
        needs = Needs(evaluation, self.roots, {x.note: x.block for x in self.sites if not x.is_store}).found
        for site in self.sites:
            touched = needed = self._lengths(site)
            if not site.is_store and not touched.tail:
                need = needs.get(site.note, Lengths(ZERO, ZERO))
                needed = Lengths(
                    minimum(need.usual, touched.usual), minimum(need.last, touched.last), need.tail
                )
            walks[site] = Walk(
                self._address(site.block, site.note), self._counts(site.block), touched, needed
            )
        self.walks, self.ordering = walks, Ordering(self.nest, self.sites, self.barriers)
        self.fields = list(map(self._fields, self.sites))

    def _fields(self, site: Site) -> dict[str, IRValue | int | Shape]:
        walk, when, ordering = self.walks[site], self.evaluation.when(site.block), self.ordering
        touched = shape(walk.address, walk.touched, walk.counts)
        self.evaluation.trips(site.block, when).require(touched.is_exact)
        length = where(self.evaluation.is_reached(site.block, when), touched.length, 0)
        number = word(self.evaluation.text(integer(site.note.site).ir.get_reference(), when))
        fields = {"word": touched.start, "site": number, "touched": touched._replace(length=length)}
        if site.is_store:
            rivals = self._set(lambda other: ordering.may_overtake(other, site))
            return fields | {"use": Use.V_WRITE, "rivals": rivals}
        return fields | {
            "use": Use.V_READ,
            "needed": shape(walk.address, walk.needed, walk.counts).otherwise(touched),
            "writers": self._set(lambda other: other.is_store and self._may_taint(other, site)),
            "earlier": self._set(lambda other: other.is_store and self._is_earlier(other, site)),
            "later": self._set(lambda other: other.is_store and not ordering.may_precede(other, site)),
        }

    def _set(self, has: Callable[[Site], bool | IRValue]) -> IRValue:
        members = ((index, has(site)) for index, site in enumerate(self.sites))
        return sum((integer(on) << index for index, on in members if on is not False), ZERO)

    def _pieces(self, store: Site, load: Site) -> tuple[IRValue, list[tuple[IRValue, IRValue]]]:
        """Whether two sites keep step in the loops that they share; and the lengths of their rows in a trip."""
        shared, x, y = self.ordering.shared_loops(store, load), self.walks[store], self.walks[load]
        tails = {each.needed.tail for each in (x, y)}.intersection(shared)
        keeps_step, lengths = const(len(tails) < 2, BOOL), []
        for loop in shared:
            keeps_step &= x.address.slope(loop) == y.address.slope(loop)
        for is_last in (False, True) if tails else (False,):
            stored, needed = x.piece(shared, is_last), y.piece(shared, is_last)
            keeps_step &= stored.is_like(needed)
            lengths.append((stored.length, needed.length))
        return keeps_step, lengths

    def _may_taint(self, store: Site, load: Site) -> bool | IRValue:
        """Not if it works in place: each trip needs only what that trip then stores, and no other does."""
        if not self.ordering.may_overtake(store, load):
            return False
        if self.ordering.may_overtake(store, load, in_one_trip=True):
            return True
        walk, (is_in_place, lengths) = self.walks[store], self._pieces(store, load)
        carriers = self.ordering.carriers(store, load)
        touched = walk.touched
        if touched.tail and touched.tail not in carriers:
            return True
        whole = shape(walk.address, touched, {loop: walk.counts[loop] for loop in carriers})
        for stored, needed in lengths:
            is_in_place &= needed <= stored
        return ~(is_in_place & whole.is_exact & ~whole.has_repeats)

    def _is_earlier(self, store: Site, load: Site) -> bool | IRValue:
        """Also if each trip needs just what that trip has stored."""
        if not self.ordering.may_precede(load, store):
            return True
        if self.ordering.may_precede(load, store, in_one_trip=True):
            return False
        keeps_step, lengths = self._pieces(store, load)
        return functools.reduce(operator.and_, (stored == needed for stored, needed in lengths), keeps_step)

    # The branches

    def guard(self, refused: ir.Block) -> None:
        """Jump to `refused` unless the guards hold."""

        def require(conditions: list[IRValue]) -> None:
            for each in conditions:
                leave_if(~each, refused, is_rare=True)

        require([running(self.core).plan.is_blocked | recording.memos(self.core).call.address == 0])
        for is_reached, conditions in self.evaluation.guards.items():
            vec.branch(is_reached, functools.partial(require, conditions))

    def settle_stretches(self) -> IRValue:
        if not self.checks or len(self.fields) > MAX_STRETCHES:
            return const(not self.checks, BOOL)
        stretches = tuple(
            plans.Stretch(
                x["word"],
                where(x["touched"].count == 1, x["touched"].length, 0),
                x["use"],
                x["site"],
                x.get("rivals", x.get("writers")),
            )
            for x in self.fields
        )
        found: list[IRValue] = []  # in a context of its own, which adds no error or site to the program's
        until_typed(
            Context, lambda _: found.append(lower_call(plans.settle_stretches, (self.core, stretches), {}))
        )
        return integer(found[0]) != 0

    def settle(self) -> IRValue:
        if not self.checks:
            return const(0, BOOL)
        footprints = running(self.core).plan.footprints
        for index, fields in enumerate(self.fields):
            for name, value in fields.items():
                if isinstance(value, Shape):
                    value.store(getattr(footprints[index], name))
                else:
                    footprints[index].set_field(name, value)
        return integer(plans.settle(self.core, len(self.fields))) != 0

    def account(self) -> None:
        """For a call whose plan is settled: what its loops and barriers would have counted."""
        core, plan = self.core, running(self.core).plan
        plan.set_field("hits", plan.hits + 1)
        core.set_field("epoch", self.epochs + core.epoch)
        core.set_field("fuel", fuel := core.fuel - self.fuel)
        vec.branch(fuel < 0, lambda: interrupts.poll(core), rare=True)
