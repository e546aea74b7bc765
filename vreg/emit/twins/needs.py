"""Which bytes of each load are put to use. A load has no mask, so a tail loads bytes that nothing defined.

Each shadow that a check looks at is followed back to its loads, and the masks on the way cut it short:

    LoadAlign(a, x)                 needs 4 * min(m, n) bytes
    Adds(b, a, 1, first_m)
    StoreAlign(y, b, first_n)

If no needed byte is flawed, no check meets a flaw. A register that crosses a branch is needed whole.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import I64, U32
from vreg.emit.twins.evaluation import Evaluation
from vreg.emit.twins.footprints import Lengths
from vreg.emit.twins.induction import Mode, When
from vreg.emit.twins.listing import Unsuitable
from vreg.emit.twins.nest import Loop
from vreg.emit.twins.notes import Among, Bits, Flaws, Lanes, Masked, Stored, Transfer
from vreg.native.vec import IRValue, const, maximum, minimum, where

WHOLE = const(REGISTER_BYTES, I64)
NO_FLAWS = const(0, U32, 16).ir.get_reference()
Root = tuple[str, Bits]  # flaws that must be none, and the block that has them


def _inputs(flaws: Flaws) -> list[Bits]:
    return [flaws.rule.flaws] if isinstance(flaws.rule, Among) else list(flaws.inputs)


def _users_first(roots: Iterable[Bits]) -> list[Flaws | IRValue]:
    finished: list[Bits] = []
    seen: set[Bits] = {None}
    path: list[tuple[Bits, list[Bits]]] = [(None, list(roots))]
    while path:
        if not path[-1][1]:
            finished.append(path.pop()[0])
        elif (each := path[-1][1].pop()) not in seen:
            seen.add(each)
            path.append((each, [] if each is None or isinstance(each, IRValue) else _inputs(each)))
    return [each for each in reversed(finished) if each is not None]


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
                    roots += self._written(each)
                elif isinstance(each.rule, Stored):
                    roots += self._written(each.rule.flag)
                elif not _inputs(each) and each.rule not in self.blocks:
                    raise Unsuitable("flaws come from elsewhere than a load")

    def _written(self, value: IRValue) -> Iterator[Root]:
        """What a register may have held before a branch."""
        nest = self.nest
        for name in nest.origins(value.ir.get_reference()):
            if name in nest.region.registers and name in nest.definitions:
                yield nest.definitions[name].block, nest.region.registers[name]
            elif name != NO_FLAWS:
                raise Unsuitable("it may use a register that was never written, or choose one at run time")

    def _follow(self, chain: tuple[Loop, ...], roots: list[Bits]) -> None:
        order = [each for each in _users_first(roots) if not isinstance(each, IRValue)]
        masks = {x: self.nest.adopt(x.rule.wanted) for x in order if isinstance(x.rule, Masked)}
        masks = {x: name for x, name in masks.items() if self.evaluation.is_known(name)}
        tail = self.evaluation.tail_of(chain, masks.values())
        whens = self.evaluation.parts(tuple((loop, Mode.ALL) for loop in chain), tail)
        needs = [self._pass_back(order, roots, masks, when) for when in whens]
        usual, last = needs[0], needs[-1]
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
