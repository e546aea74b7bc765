"""Which accesses of a vector function are ordered on every path, by `vreg.checks.vector.hazards`' rules.

The others must not share a byte, which is tested when the function is called.
"""

from __future__ import annotations

import functools
import operator
from typing import NamedTuple

from vreg.checks.vector.hazards import VEC_LOAD, VEC_STORE
from vreg.checks.vector.register_sets import LOADED, ROW
from vreg.emit.twins.listing import Line, Unsuitable, reachable
from vreg.emit.twins.nest import Loop, Merge, Nest
from vreg.emit.twins.notes import Barrier, Transfer
from vreg.native.scalars import integer


class Site(NamedTuple):
    block: str
    note: Transfer
    flush: str | None = None  # of a stream, the block that writes its last bytes

    @property
    def blocks(self) -> tuple[str, ...]:
        return (self.block, self.flush) if self.flush else (self.block,)

    @property
    def is_store(self) -> bool:
        return self.note.sources is not None


class Ordering:
    def __init__(self, nest: Nest, sites: list[Site], barriers: dict[str, Barrier]) -> None:
        self.nest, self.barriers = nest, barriers
        self._reached: dict[tuple[str, int, int, tuple[Loop, ...]], dict[str, None]] = {}
        self.sources = {x: self._sure_sources(x.note) for x in sites if x.is_store}
        self.kinds = {x: VEC_STORE if x.is_store else VEC_LOAD | VEC_STORE * self._feeds(x) for x in sites}
        for site in sites:
            if site.flush and self._meets_barrier(site.block, {site.flush}):
                raise Unsuitable("a stream holds bytes back across a barrier")

    def _sure_sources(self, store: Transfer) -> int:
        """The registers that are among a store's sources on every path."""
        nest, name = self.nest, self.nest.meaning(integer(store.sources).ir.get_reference())

        def parts(name: str) -> list[str]:
            made = nest.made_inside(name)
            if isinstance(made, Line) and made.opcode == "or":
                return [nest.meaning(each.rstrip(",")) for each in made.text.split()[-2:]]
            return list(map(nest.meaning, made.arrivals.values())) if isinstance(made, Merge) else []

        names = list(reachable([name], parts))
        sure = {x: int(x) if x.isdigit() else -1 if parts(x) else 0 for x in names}
        before = None
        while before != sure:
            before = dict(sure)
            for each in filter(parts, reversed(names)):
                join = operator.and_ if isinstance(nest.made_inside(each), Merge) else operator.or_
                sure[each] = functools.reduce(join, (sure[part] for part in parts(each)))
        return sure[name] & ~ROW

    def _feeds(self, load: Site) -> bool:
        """Whether a barrier that waits for stores waits for this load too: a store of it comes first."""
        stores = (x for x, sources in self.sources.items() if sources & load.note.register and not x.flush)
        return not self._meets_barrier(load.block, {each.block for each in stores})

    def _meets_barrier(self, start: str, stops: set[str]) -> bool:
        following = self.nest.following
        found = reachable(following(start), lambda label: [] if label in stops else following(label))
        return not self.barriers.keys().isdisjoint(found)

    def _reach(self, start: str, earlier: int, later: int, fixed: tuple[Loop, ...]) -> dict[str, None]:
        """The blocks after `start` with no such barrier between, in one trip of the `fixed` loops."""
        if (key := (start, earlier, later, fixed)) not in self._reached:
            stops = {x for x, each in self.barriers.items() if each.earlier & earlier and each.later & later}
            headers = {loop.header for loop in fixed}

            def following(label: str) -> list[str]:
                return [] if label in stops else [x for x in self.nest.following(label) if x not in headers]

            self._reached[key] = reachable(following(start), following)
        return self._reached[key]

    def shared_loops(self, x: Site, y: Site) -> tuple[Loop, ...]:
        return tuple(loop for loop in self.nest.chains[x.block] if y.block in loop.blocks)

    def may_precede(self, x: Site, y: Site, in_one_trip: bool = False) -> bool:
        return self._leads_to(x, y, 0, 0, in_one_trip)

    def may_overtake(self, x: Site, y: Site, in_one_trip: bool = False) -> bool:
        """Whether `y` may come after `x` in the program, and yet before it on the chip."""
        later = VEC_LOAD
        if y.is_store:
            if x.note.register & (self.sources[y] | y.note.register):
                return False
            later = VEC_STORE | (VEC_LOAD if self.sources[y] & LOADED else 0)
        return self._leads_to(x, y, self.kinds[x], later, in_one_trip)

    def _leads_to(self, x: Site, y: Site, earlier: int, later: int, in_one_trip: bool) -> bool:
        fixed = self.shared_loops(x, y) if in_one_trip else ()
        return any(end in self._reach(start, earlier, later, fixed) for start in x.blocks for end in y.blocks)

    def carriers(self, store: Site, load: Site) -> tuple[Loop, ...]:
        """A store's loops, from the outermost one in whose later trips a load may overtake it."""
        chain, after = self.nest.chains[store.block], self._reach(store.block, VEC_STORE, VEC_LOAD, ())
        for depth, loop in enumerate(chain):
            if loop.header in after and load.block in (
                loop.header,
                *self._reach(loop.header, VEC_STORE, VEC_LOAD, ()),
            ):
                return chain[depth:]
        return chain
