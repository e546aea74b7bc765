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
from vreg.dtypes import BOOL, I64
from vreg.emit.twins import streams
from vreg.emit.twins.evaluation import Evaluation
from vreg.emit.twins.footprints import Lengths, Shape, shape
from vreg.emit.twins.induction import Mode, When, flag, word
from vreg.emit.twins.linear import TRUE, ZERO
from vreg.emit.twins.listing import Unsuitable
from vreg.emit.twins.needs import Needs, Root
from vreg.emit.twins.nest import Nest
from vreg.emit.twins.notes import Alignment, Append, Barrier, Consumption, Flush, Note, Transfer, Trip
from vreg.emit.twins.ordering import Ordering, Site
from vreg.emit.twins.walks import address_of, require_in_ub, walk_of
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, const, minimum, where
from vreg.state import interrupts
from vreg.state.accesses import running
from vreg.state.codes import Use
from vreg.state.plans import MAX_SITES

Members = dict[int, IRValue]  # a set of sites: those that may be in it, each with whether it is


class Fields(NamedTuple):
    """Of a `Footprint`."""

    word: IRValue
    use: int
    site: IRValue
    touched: Shape
    rivals: Members
    needed: Shape | None = None
    earlier: Members | None = None
    later: Members | None = None


def leave_if(condition: IRValue, target: ir.Block, is_rare: bool = False) -> None:
    b = vec.builder()
    jump = b.cbranch(condition.ir, target, following := b.append_basic_block())
    if is_rare:
        jump.set_weights([1, 2000])
    b.position_at_end(following)


class Planner:
    """Making one emits the arithmetic. The public methods then emit the parts of the gate."""

    def __init__(self, nest: Nest) -> None:
        self.nest, self.evaluation, self.checks = nest, Evaluation(nest), nest.slice.checks
        self.core = self.evaluation.core
        self.fuel = self.epochs = ZERO
        self.transfers: dict[str, Transfer] = {}  # these four go by block, in the order of the program
        self.barriers: dict[str, Barrier] = {}
        self.flushes: dict[str, Flush] = {}
        self.ends: dict[str, list[streams.Ends]] = {}
        self.roots: list[Root] = []
        self.fields: list[Fields] = []
        for label in nest.order:
            self._visit(label)
        if self.checks:
            self._describe_sites()
        else:
            for label, note in self.transfers.items():
                self._require_in_ub(label, note, note.nbytes)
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
            if dropped:  # the twin does not look for this fault
                name, on = nest.outcome(label, nest.twin[label][0])
                for part in evaluation.parts(when, evaluation.tail_of(nest.chains[label], [name])):
                    evaluation.trips(label, part).require(flag(evaluation.text(name, part)) == int(on))
            for line in nest.listing.lines[label]:
                if line.opcode == "call" and line in nest.slice.watched:
                    evaluation.private_address(line, when)
                elif line in nest.slice.strangers:
                    evaluation.trips(label, when).require(const(0, BOOL))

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
            self._require_in_ub(label, note, 0 if note.is_in_ub else None)
        elif isinstance(note, Flush):
            self.flushes[label], self.ends[label] = note, streams.ends_of(self.evaluation, label, note)
        else:
            is_plain = isinstance(note.register, int) and note.register > 0 and not note.register & ROW
            if self.checks and (not is_plain or len(self.transfers) == MAX_SITES):
                raise Unsuitable("it has scalar accesses, or very many others")
            self.transfers[label] = note
            self.roots.append((label, note.flaws))

    def _times(self, label: str) -> IRValue:
        """How often a block runs. A bare twin cannot be interrupted, so it must not run for long."""
        when = self.evaluation.when(label)
        total = functools.reduce(operator.mul, self.evaluation.counts(when).values(), const(1, I64))
        self.evaluation.trips(label, when).require(total <= interrupts.FUEL)
        return where(self.evaluation.is_reached(label, when), total, 0)

    def _require_in_ub(self, label: str, note: Transfer | Alignment, nbytes: int | None) -> None:
        """Without `nbytes`, only its alignment."""
        when = self.evaluation.when(label)
        address = address_of(self.evaluation, label, when, note.pointer, note.align)
        if nbytes is not None:
            require_in_ub(self.evaluation, label, when, address, nbytes)

    def _describe_sites(self) -> None:
        evaluation, transfers = self.evaluation, self.transfers
        appends = {label: note for label, note in transfers.items() if isinstance(note, Append)}
        flushes = streams.pair_up(self.nest, appends, self.flushes)
        self.sites = [Site(label, note, flushes.get(label)) for label, note in transfers.items()]
        needs = Needs(evaluation, self.roots, {x.note: x.block for x in self.sites if not x.is_store}).found
        self.walks = {site: walk_of(evaluation, site.block, site.note) for site in self.sites}
        for site, walk in self.walks.items():
            if site.flush:
                ends = self.ends[site.flush]
                streams.require_unbroken(evaluation, site.block, appends[site.block], walk, site.flush, ends)
            elif not site.is_store and not walk.touched.tail:
                usual, last, tail = needs.get(site.note, Lengths(ZERO, ZERO))
                needed = Lengths(minimum(usual, walk.touched.last), minimum(last, walk.touched.last), tail)
                self.walks[site] = walk._replace(needed=needed)
        self.ordering = Ordering(self.nest, self.sites, self.barriers)
        self.fields = list(map(self._fields, self.sites))

    def _fields(self, site: Site) -> Fields:
        walk, when, ordering = self.walks[site], self.evaluation.when(site.block), self.ordering
        whole = shape(walk.address, walk.touched, walk.counts)
        self.evaluation.trips(site.block, when).require(whole.is_exact)
        touched = whole._replace(length=where(self.evaluation.is_reached(site.block, when), whole.length, 0))
        number = word(self.evaluation.text(integer(site.note.site).ir.get_reference(), when))
        if site.is_store:
            rivals = self._set(lambda other: ordering.may_overtake(other, site))
            return Fields(whole.start, Use.V_WRITE, number, touched, rivals)
        return Fields(
            *(whole.start, Use.V_READ, number, touched),
            rivals=self._set(lambda other: other.is_store and self._may_taint(other, site)),
            needed=shape(walk.address, walk.needed, walk.counts).otherwise(whole),
            earlier=self._set(lambda other: other.is_store and self._is_earlier(other, site)),
            later=self._set(lambda other: other.is_store and not ordering.may_precede(other, site)),
        )

    def _set(self, has: Callable[[Site], bool | IRValue]) -> Members:
        members = ((index, has(site)) for index, site in enumerate(self.sites))
        return {index: TRUE if on is True else on for index, on in members if on is not False}

    def _pieces(self, store: Site, load: Site) -> tuple[IRValue, list[tuple[IRValue, IRValue]]]:
        """Whether two sites keep step in the loops that they share; and their rows' lengths in a trip."""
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
        if store.flush or self.ordering.may_overtake(store, load, in_one_trip=True):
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
        if store.flush or self.ordering.may_precede(load, store, in_one_trip=True):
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

    def settle_plainly(self, settled: ir.Block) -> None:
        """Jump to `settled` if each footprint is one row with nothing unusual about it."""
        b, unusual = vec.builder(), vec.builder().append_basic_block()
        rows = [(x, (self.core, x.word, x.touched.length)) for x in self.fields]
        for site, _ in rows:
            leave_if(site.touched.rows != 1, unusual)
        for index, other in enumerate(self.fields):
            for site in self.fields:
                if (is_rival := site.rivals.get(index)) is not None:
                    lead = site.word - other.word
                    leave_if(
                        is_rival & (lead > -site.touched.length) & (lead < other.touched.length), unusual
                    )
        for site, row in rows:
            is_plain: Callable[..., object] = plans.is_plain_load if site.needed else plans.is_plain_store
            leave_if(integer(is_plain(*row)) == 0, unusual)
        for site, row in rows:
            commit: Callable[..., None] = plans.commit_load if site.needed else plans.commit_store
            commit(*row, site.site)
        b.branch(settled)
        b.position_at_end(unusual)

    def settle(self) -> IRValue:
        if not self.checks:
            return const(0, BOOL)
        footprints = running(self.core).plan.footprints
        for index, fields in enumerate(self.fields):
            for name, value in fields._asdict().items():
                if isinstance(value, Shape):
                    value.store(getattr(footprints[index], name))
                elif isinstance(value, dict):
                    footprints[index].set_field(
                        name, sum((integer(on) << x for x, on in value.items()), ZERO)
                    )
                elif value is not None:
                    footprints[index].set_field(name, value)
        return integer(plans.settle(self.core, len(self.fields))) != 0

    def account(self) -> None:
        """For a call whose plan is settled: what its loops, barriers and flushes would have done."""
        for label, flush in self.flushes.items() if self.checks else ():
            for ends in self.ends[label]:
                ends.each(functools.partial(flush.blame, self.core))
        core, plan = self.core, running(self.core).plan
        plan.set_field("hits", plan.hits + 1)
        core.set_field("epoch", self.epochs + core.epoch)
        core.set_field("fuel", fuel := core.fuel - self.fuel)
        vec.branch(fuel < 0, lambda: interrupts.poll(core), rare=True)
