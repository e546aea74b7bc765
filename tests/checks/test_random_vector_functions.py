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
from vreg.launch import library
from vreg.state.accesses import memos_of

DO_LOAD, DO_STORE, DO_ADD, DO_FILL, DO_BARRIER, DO_GET, DO_SET = range(7)
GET, SET, SCALARS = Reg.MemType.SCALAR_LOAD, Reg.MemType.SCALAR_STORE, Reg.MemType.SCALAR_ALL
VECTOR_BARRIERS = ((STORE, LOAD), (LOAD, STORE), (STORE, STORE), (ALL, ALL))
BARRIERS = (
    *VECTOR_BARRIERS,
    *((STORE, GET), (STORE, SET), (LOAD, SET), (ALL, SCALARS)),
    *((SET, LOAD), (SET, STORE), (GET, STORE), (SCALARS, ALL)),
)

pytestmark = pytest.mark.usefixtures("each_tier")
KINDS = {ALL: {LOAD, STORE}, SCALARS: {GET, SET}}
ELEMENTS, LANES = 512, 64  # the elements are in two buffers, so that sites move between them
HALF, SCALAR = ELEMENTS // 2, "scalar"


@vreg.callee
def work_on(register, following, op, data, operand, mask):
    if op == DO_LOAD:
        Reg.LoadAlign(register, data)
    elif op == DO_STORE:
        Reg.StoreAlign(data, register, mask)
    elif op == DO_ADD:
        Reg.Add(register, register, following, mask)
    elif op == DO_FILL:
        Reg.Duplicate(register, operand)


@vreg.vf
def InterpretVF(low, high, table, steps):
    a, b, c = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.RegTensor(I32)
    for register in (a, b, c):
        Reg.Duplicate(register, 0)
    for row in range(0, 4 * steps, 4):
        op, which, operand = table.GetValue(row), table.GetValue(row + 1), table.GetValue(row + 2)
        mask, _ = Reg.UpdateMask(I32, table.GetValue(row + 3))
        data = low + operand if operand < HALF else high + (operand - HALF)
        if op == DO_GET:
            data.GetValue(0)
        elif op == DO_SET:
            data.SetValue(0, -operand)
        elif which == 0:
            work_on(a, b, op, data, operand, mask)
        elif which == 1:
            work_on(b, c, op, data, operand, mask)
        elif which == 2:
            work_on(c, a, op, data, operand, mask)
        for number, (first, second) in enumerate(BARRIERS):
            if op == DO_BARRIER and which == number:
                Reg.LocalMemBar(first, second)


@dataclass(eq=False)
class Access:
    kind: Reg.MemType
    register: int
    elements: set
    sources: frozenset = frozenset()
    before: set = field(default_factory=set)  # the kinds of later access that a barrier has put it before
    feeds: bool = False  # a load that barriers wait for whenever they wait for stores
    taints: dict = field(default_factory=dict)  # for each element of a load, the verdicts that using it earns
    used: set = field(default_factory=set)


@dataclass
class Register:
    values: list
    loads: list  # for each lane, the loads and elements that it was made from
    sources: frozenset = frozenset()

    @classmethod
    def of(cls, value):
        return cls([value] * LANES, [frozenset()] * LANES)


class Model:
    def __init__(self):
        self.data, self.accesses, self.program = numbers(ELEMENTS).tolist(), [], []
        self.registers = [Register.of(0) for _ in range(3)]

    def rivals(self, op, which, start, count):
        """The earlier accesses that a store does not follow, each with the elements that they share."""
        if op == DO_SET:
            elements, through = {start}, {SCALAR}
            kinds = {SET, GET}  # it follows the scalar loads of its own row of the table
        else:
            sources = self.registers[which].sources
            elements, through = set(range(start, start + count)), sources | {which}
            kinds = {STORE, LOAD} if sources else {STORE}
        return [
            (each, each.elements & elements)
            for each in self.accesses
            if each.elements & elements and each.register not in through and not each.before & kinds
        ]

    def verdict(self, op, which, start, count):
        if op == DO_GET:
            return vreg.Race if self.taint(GET, SCALAR, start) == {vreg.Race} else None
        if op not in (DO_STORE, DO_SET):
            return None
        used = frozenset().union(*self.registers[which].loads[:count]) if op == DO_STORE else ()
        for each, shared in self.rivals(op, which, start, count):
            if each.kind is not LOAD or shared & each.used or any((each, at) in used for at in shared):
                return vreg.Race
        taints = set().union(*(load.taints[at] for load, at in used))
        return vreg.Race if vreg.Race in taints else vreg.HazardWarning if taints else None

    def taint(self, kind, register, element):
        stores = [
            each
            for each in self.accesses
            if each.kind in (STORE, SET) and element in each.elements and kind not in each.before
        ]
        own = {vreg.HazardWarning for each in stores if each.register == register != SCALAR}
        return own | {vreg.Race for each in stores if each.register != register}

    def apply(self, op, which, operand, count):
        self.program.append((op, which, operand, count))
        if op in (DO_STORE, DO_SET):
            for load, shared in self.rivals(op, which, operand, count):
                for element in shared:
                    load.taints[element].add(vreg.Race)
        if op == DO_LOAD:
            elements = range(operand, operand + LANES)
            load = Access(
                LOAD, which, set(elements), taints={at: self.taint(LOAD, which, at) for at in elements}
            )
            lanes = [frozenset([(load, at)]) for at in elements]
            self.registers[which] = Register(self.data[operand : operand + LANES], lanes, frozenset([which]))
            self.accesses.append(load)
        elif op == DO_STORE:
            value = self.registers[which]
            self.data[operand : operand + count] = value.values[:count]
            self.accesses.append(Access(STORE, which, set(range(operand, operand + count)), value.sources))
            for load, element in frozenset().union(*value.loads[:count]):
                load.used.add(element)
        elif op == DO_GET:
            self.accesses.append(Access(GET, SCALAR, {operand}))
        elif op == DO_SET:
            self.data[operand] = -operand
            self.accesses.append(Access(SET, SCALAR, {operand}))
        elif op == DO_ADD:
            x, y, result = self.registers[which], self.registers[(which + 1) % 3], Register.of(0)
            for lane in range(count):
                result.values[lane] = x.values[lane] + y.values[lane]
                result.loads[lane] = x.loads[lane] | y.loads[lane]
            result.sources, self.registers[which] = x.sources | y.sources, result
        elif op == DO_FILL:
            self.registers[which] = Register.of(operand)
        else:
            self.apply_barrier(*(KINDS.get(each, {each}) for each in BARRIERS[which]))

    def apply_barrier(self, earlier, later):
        fed = set()
        for each in self.accesses:
            if each.kind in earlier:
                fed, each.sources = fed | each.sources, frozenset()
        for each in self.accesses:
            each.feeds |= each.kind is LOAD and each.register in fed
            if each.kind in earlier or (each.feeds and STORE in earlier):
                each.before |= later


def run(program):
    low, high = np.split(numbers(ELEMENTS), 2)
    low, high = low.copy(), high.copy()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            InterpretVF(low, high, np.array(program, I32), len(program))
        except vreg.Race:
            return vreg.Race, None
    return caught[0].category if caught else None, [*low, *high]


def any_steps(rng):
    while True:
        op = rng.choice([DO_LOAD] * 4 + [DO_STORE] * 6 + [DO_ADD, DO_ADD, DO_FILL, DO_BARRIER, DO_BARRIER])
        start = 8 * rng.choice([rng.randrange(12), rng.randrange((HALF - LANES) // 8 + 1)])
        count = rng.choice([LANES, rng.randint(1, LANES)])
        which = rng.randrange(len(VECTOR_BARRIERS) if op == DO_BARRIER else 3)
        yield op, which, start + rng.choice([0, 0, HALF]), count


def scalar_steps(rng):
    """Scalar accesses and every barrier, among the others."""
    for step in any_steps(rng):
        op = rng.choice([DO_GET, DO_SET, DO_BARRIER, None, None])
        which = rng.randrange(len(BARRIERS)) if op == DO_BARRIER else 0
        yield step if op is None else (op, which, step[2], 1)


def streaming_steps(rng):
    """Mostly one load and one store that walk forward, which the checker tracks as runs."""
    strays, fronts, storer = any_steps(rng), {DO_LOAD: 0, DO_STORE: 0}, rng.choice([0, 0, 0, 1])
    for op in itertools.cycle(rng.choice([[DO_LOAD, DO_STORE]] * 4 + [[DO_LOAD], [DO_STORE]])):
        if rng.random() < 0.15:
            yield next(strays)
        if rng.random() < 0.9:
            start = min(max(fronts[op] + rng.choice([0] * 12 + [-64, -8, 8]), 0), HALF - LANES)
            count = LANES if op == DO_LOAD else rng.choice([LANES] * 5 + [8, 36])
            fronts[op] = start + count // 8 * 8
            yield op, storer if op == DO_STORE else 0, start, count


def grow(seed, steps, source=any_steps):
    model, verdicts = Model(), Counter()
    for step in itertools.islice(source(random.Random(seed)), steps):
        op = step[0]
        verdict = model.verdict(*step)
        if op in (DO_STORE, DO_GET, DO_SET):
            verdicts[verdict] += 1
            assert run([*model.program, step])[0] == verdict, (seed, model.program, step)
        if verdict is None:
            model.apply(*step)
    assert run(model.program) == (None, model.data)
    return verdicts


def test_random_sequences():
    verdicts = sum((grow(seed, 40) for seed in range(300)), Counter())
    assert min(verdicts[kind] for kind in (None, vreg.Race, vreg.HazardWarning)) > 100, verdicts


def test_random_sequences_with_scalar_accesses():
    verdicts = sum((grow(seed, 40, scalar_steps) for seed in range(200)), Counter())
    assert min(verdicts[None], verdicts[vreg.Race]) > 100, verdicts


@pytest.mark.parametrize("seed", range(3))
def test_random_sequences_in_step_mode(seed):
    with vreg.options(step=True):
        assert grow(seed, 30).total() > 3


def test_random_streams():
    verdicts = sum((grow(seed, 14, streaming_steps) for seed in range(600)), Counter())
    assert min(verdicts[each] for each in (None, vreg.Race, vreg.HazardWarning)) > 100


def test_random_sequences_that_are_remembered(monkeypatch):
    """Each program runs five times, and must end alike. In hot code a memo serves from the fourth."""
    core, once = library.CoreMemory(), run
    monkeypatch.setattr(library, "_idle", [core])

    def repeatedly(program):
        memos_of(core.state).ub_end = 0  # the core drops its memos, as for another chip
        first, *later = (once(program) for _ in range(5))
        assert later == [first] * 4
        return first

    monkeypatch.setitem(globals(), "run", repeatedly)
    for seed, source in enumerate([any_steps, scalar_steps, streaming_steps] * 25):
        grow(seed, 20, source)
    assert (memos_of(core.state).hits > 300) == (vreg.get_options().tier == "hot")
