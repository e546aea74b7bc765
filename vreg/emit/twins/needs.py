"""Which bytes of each load are put to use. A load has no mask, so a tail loads bytes that nothing defined.

Each shadow that a check looks at is followed back to its loads, and the masks on the way cut it short:

    LoadAlign(a, x)                 needs 4 * min(m, n) bytes
    Adds(b, a, 1, first_m)
    StoreAlign(y, b, first_n)

If no needed byte is flawed, no check meets a flaw. A register that crosses a branch is needed whole.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import I64
from vreg.emit.twins.evaluation import Evaluation, Mode, When
from vreg.emit.twins.footprints import Lengths
from vreg.emit.twins.listing import Unsuitable, reachable
from vreg.emit.twins.nest import Loop, Merge
from vreg.emit.twins.notes import Bits, Flaws, Lanes, Masked, Pinned, Stored, Transfer
from vreg.native.vec import IRValue, const, maximum, minimum, where

WHOLE = const(REGISTER_BYTES, I64)
Root = tuple[str, Bits]  # flaws that must be none, and the block that has them


def _inputs(flaws: Flaws) -> list[Bits]:
    return [flaws.rule.flaws] if isinstance(flaws.rule, Pinned) else list(flaws.inputs)


def _users_first(roots: Iterable[Bits]) -> list[Flaws | IRValue]:
    finished, seen, path = [], set(), [(None, list(roots))]
    while path:
        if not path[-1][1]:
            finished.append(path.pop()[0])
        elif (each := path[-1][1].pop()) is not None and each not in seen:
            seen.add(each)
            path.append((each, [] if isinstance(each, IRValue) else _inputs(each)))  # type: ignore[arg-type]
    return finished[-2::-1]  # type: ignore[return-value]


class Needs:
    def __init__(self, evaluation: Evaluation, roots: list[Root], blocks: dict[Transfer, str]) -> None:
        self.evaluation, self.nest, self.blocks = evaluation, evaluation.nest, blocks
        self.found: dict[Transfer, Lengths] = {}
        self._groups: dict[tuple[Loop, ...], list[Bits]] = defaultdict(list)
        self._gather(roots)
        for chain, group in self._groups.items():
            self._follow(chain, group)

    def _gather(self, roots: list[Root]) -> None:
        """Sort the roots by their loops, and add what is stored in the registers that they read."""
        seen: set[Flaws | IRValue] = set()
        while roots:
            label, root = roots.pop()
            self._groups[self.nest.chains[label]].append(root)
            for each in _users_first([root]) if root not in seen else ():
                if each in seen:
                    continue
                seen.add(each)
                if isinstance(each, IRValue):
                    if not all(x.endswith("(i32 0)") for x in self._origins(each)):
                        raise Unsuitable("it may use a register that was never written")
                elif isinstance(each.rule, Stored):
                    roots += map(self._stored, self._origins(each.rule.flag))
                elif not _inputs(each) and each.rule not in self.blocks:
                    raise Unsuitable("flaws come from elsewhere than a load")

    def _origins(self, value: IRValue) -> list[str]:
        """What a value may be a copy of."""

        def arrivals(name: str) -> list[str]:
            made = self.nest.made_inside(name)
            return list(map(self.nest.meaning, made.arrivals.values())) if isinstance(made, Merge) else []

        return [
            x for x in reachable([self.nest.meaning(value.ir.get_reference())], arrivals) if not arrivals(x)
        ]

    def _stored(self, name: str) -> Root:
        if name not in self.nest.region.registers:
            raise Unsuitable("a register is chosen at run time")
        return self.nest.definitions[name].block, self.nest.region.registers[name]

    def _follow(self, chain: tuple[Loop, ...], roots: list[Bits]) -> None:
        order = [each for each in _users_first(roots) if not isinstance(each, IRValue)]
        masks, changing = {}, set()
        for each in order:
            if isinstance(each.rule, Masked):
                name = self.nest.adopt(each.rule.wanted)
                if (loops := self.evaluation.dependence(name)) is not None:
                    masks[each], changing = name, changing | loops
        tail = next((loop for loop in reversed(chain) if loop in changing), None)
        whens = (
            tuple((x, mode if x is tail else Mode.ALL) for x in chain) for mode in (Mode.USUAL, Mode.LAST)
        )
        usual, last = (self._pass_back(order, roots, masks, when) for when in whens)
        for each in order:
            if isinstance(load := each.rule, Transfer):
                is_own = self.nest.chains[self.blocks[load]] == chain and load not in self.found
                self.found[load] = Lengths(usual[each], last[each], tail) if is_own else Lengths(WHOLE, WHOLE)

    def _pass_back(
        self, order: list[Flaws], roots: list[Bits], masks: dict[Flaws, str], when: When
    ) -> dict[Bits, IRValue]:
        needs = dict.fromkeys(roots, WHOLE)
        for each in order:
            need, rule = needs[each], each.rule
            if each in masks:
                length, is_prefix = self.evaluation.length(masks[each], when)
                need = where(is_prefix, minimum(need, length), need)
            elif isinstance(rule, Lanes) and rule != (1, 1):
                need = minimum((need + (rule.new - 1) >> rule.new.bit_length() - 1) * rule.old, WHOLE)
            elif rule is None:
                need = WHOLE
            for source in _inputs(each):
                needs[source] = maximum(needs[source], need) if needs.get(source, need) is not need else need
        return needs
