"""Random loads, stores and barriers inside one vector function get the verdict of the documented rules."""

import itertools
import random
import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pytest
from checks.support import ALL, I32, LOAD, STORE, numbers

import vreg
from vreg import Reg

DO_LOAD, DO_STORE, DO_ADD, DO_FILL, DO_BARRIER = range(5)
BARRIERS = ((STORE, LOAD), (LOAD, STORE), (STORE, STORE), (ALL, ALL))
ELEMENTS, LANES = 512, 64
REPORTED, UNSETTLED = "a race or a warning", "any verdict"


@vreg.callee
def work_on(register, following, op, data, operand, mask):
    if op == DO_LOAD:
        Reg.LoadAlign(register, data + operand)
    elif op == DO_STORE:
        Reg.StoreAlign(data + operand, register, mask)
    elif op == DO_ADD:
        Reg.Add(register, register, following, mask)
    elif op == DO_FILL:
        Reg.Duplicate(register, operand)


@vreg.vf
def InterpretVF(data, table, steps):
    a, b, c = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.RegTensor(I32)
    for register in (a, b, c):
        Reg.Duplicate(register, 0)
    for row in range(0, 4 * steps, 4):
        op, which, operand = table.GetValue(row), table.GetValue(row + 1), table.GetValue(row + 2)
        mask, _ = Reg.UpdateMask(I32, table.GetValue(row + 3))
        if which == 0:
            work_on(a, b, op, data, operand, mask)
        elif which == 1:
            work_on(b, c, op, data, operand, mask)
        elif which == 2:
            work_on(c, a, op, data, operand, mask)
        for number, (first, second) in enumerate(BARRIERS):
            if op == DO_BARRIER and which == number:
                Reg.LocalMemBar(first, second)


@dataclass
class Access:
    kind: Reg.MemType
    register: int
    elements: set
    sources: frozenset = frozenset()
    taints: frozenset = frozenset()
    before: set = field(default_factory=set)  # the kinds of later access that a barrier has put it before


@dataclass
class Register:
    values: list
    taints: list  # for each lane, the verdicts that using it would earn
    sources: frozenset = frozenset()

    @classmethod
    def of(cls, value):
        return cls([value] * LANES, [frozenset()] * LANES)


class Model:
    def __init__(self):
        self.data, self.accesses, self.program = numbers(ELEMENTS).tolist(), [], []
        self.registers = [Register.of(0) for _ in range(3)]

    def verdict(self, op, which, start, count):
        if op != DO_STORE:
            return None
        value, elements = self.registers[which], set(range(start, start + count))
        taints = frozenset().union(*value.taints[:count])
        rivals = [
            each
            for each in self.accesses
            if each.elements & elements
            and each.register not in value.sources | {which}
            and STORE not in each.before
            and not (value.sources and LOAD in each.before)
        ]
        if any(LOAD not in each.before for each in rivals):
            return vreg.Race
        if taints:
            # Which load a tainted lane came from is a best guess, which matters if they differ in kind.
            kinds = frozenset().union(
                *(each.taints for each in self.accesses if each.register in value.sources)
            )
            return REPORTED if len(kinds) > 1 or rivals else min(taints)
        # A store of constants with only a store-to-load barrier before it may go unreported.
        return UNSETTLED if rivals else None

    def taint(self, register, element):
        stores = [
            each
            for each in self.accesses
            if each.kind is STORE and element in each.elements and LOAD not in each.before
        ]
        return frozenset(vreg.HazardWarning if each.register == register else vreg.Race for each in stores)

    def apply(self, op, which, operand, count):
        self.program.append((op, which, operand, count))
        if op == DO_LOAD:
            elements = range(operand, operand + LANES)
            taints = [self.taint(which, each) for each in elements]
            self.registers[which] = Register(self.data[operand : operand + LANES], taints, frozenset([which]))
            self.accesses.append(Access(LOAD, which, set(elements), taints=frozenset().union(*taints)))
        elif op == DO_STORE:
            value = self.registers[which]
            self.data[operand : operand + count] = value.values[:count]
            self.accesses.append(Access(STORE, which, set(range(operand, operand + count)), value.sources))
        elif op == DO_ADD:
            x, y, result = self.registers[which], self.registers[(which + 1) % 3], Register.of(0)
            for lane in range(count):
                result.values[lane] = x.values[lane] + y.values[lane]
                result.taints[lane] = x.taints[lane] | y.taints[lane]
            result.sources, self.registers[which] = x.sources | y.sources, result
        elif op == DO_FILL:
            self.registers[which] = Register.of(operand)
        else:
            self.apply_barrier(*BARRIERS[which])

    def apply_barrier(self, first, second):
        fed = frozenset().union(*(each.sources for each in self.accesses if not each.before))
        for each in self.accesses:
            if first in (ALL, each.kind) or (first is STORE and each.register in fed):
                each.before |= {LOAD, STORE} if second is ALL else {second}


def run(program):
    data = numbers(ELEMENTS)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            InterpretVF(data, np.array(program, I32), len(program))
        except vreg.Race:
            return vreg.Race, None
    return caught[0].category if caught else None, data.tolist()


def any_steps(rng):
    while True:
        op = rng.choice([DO_LOAD] * 4 + [DO_STORE] * 6 + [DO_ADD, DO_ADD, DO_FILL, DO_BARRIER, DO_BARRIER])
        start = 8 * rng.choice([rng.randrange(12), rng.randrange((ELEMENTS - LANES) // 8 + 1)])
        count = rng.choice([LANES, rng.randint(1, LANES)])
        yield op, rng.randrange(4 if op == DO_BARRIER else 3), start, count


def streaming_steps(rng):
    """Mostly one load and one store that walk forward, which the checker tracks as runs."""
    strays, fronts, storer = any_steps(rng), {DO_LOAD: 0, DO_STORE: 0}, rng.choice([0, 0, 0, 1])
    for op in itertools.cycle(rng.choice([[DO_LOAD, DO_STORE]] * 4 + [[DO_LOAD], [DO_STORE]])):
        if rng.random() < 0.15:
            yield next(strays)
        if rng.random() < 0.9:
            start = min(max(fronts[op] + rng.choice([0] * 12 + [-64, -8, 8]), 0), ELEMENTS - LANES)
            count = LANES if op == DO_LOAD else rng.choice([LANES] * 5 + [8, 36])
            fronts[op] = start + count // 8 * 8
            yield op, storer if op == DO_STORE else 0, start, count


def grow(seed, steps, source=any_steps):
    model, verdicts = Model(), Counter()
    for step in itertools.islice(source(random.Random(seed)), steps):
        op = step[0]
        verdict = model.verdict(*step)
        if op == DO_STORE:
            verdicts[verdict] += 1
            allowed = {REPORTED: [vreg.Race, vreg.HazardWarning], UNSETTLED: [vreg.Race, None]}
            assert run([*model.program, step])[0] in allowed.get(verdict, [verdict]), (
                seed,
                model.program,
                step,
            )
        if verdict is None:
            model.apply(*step)
    assert run(model.program) == (None, model.data)
    return verdicts


def test_random_sequences():
    verdicts = sum((grow(seed, 40) for seed in range(300)), Counter())
    assert min(verdicts[kind] for kind in (None, vreg.Race, vreg.HazardWarning)) > 100, verdicts
    assert verdicts[UNSETTLED] + verdicts[REPORTED] < verdicts.total() / 10, verdicts


@pytest.mark.parametrize("seed", range(3))
def test_random_sequences_in_step_mode(seed):
    with vreg.options(step=True):
        assert grow(seed, 20).total() > 3


def test_random_streams():
    verdicts = sum((grow(seed, 14, streaming_steps) for seed in range(600)), Counter())
    assert min(verdicts[each] for each in (None, vreg.Race, vreg.HazardWarning)) > 100
