"""Seeded random programs of flags and signals get the values and the verdicts of a slow model."""

import itertools
import os
import random
from collections import Counter

import numpy as np
import pytest
from checks.support import I32, scratch

import vreg

PROGRAMS = int(os.environ.get("VREG_POLL_PROGRAMS", "400"))
NOTHING, READ, WRITE, BARRIER, RAISE, POLL, PUT, TAKE = range(8)
CORES, STEPS, CELLS, LINE = 4, 24, 3, 16


@vreg.kernel
def interpret(seen, cells, flags, slots, table, *, is_cached):
    core, tile = vreg.GetBlockIdx(), scratch(8)
    for step in range(STEPS * core, STEPS * core + STEPS):
        op, number = table.GetValue(2 * step), table.GetValue(2 * step + 1)
        cell, flag = cells + LINE * number, flags + LINE * number
        if op == READ:
            vreg.WriteGmByPassDCache(seen + step, vreg.ReadGmByPassDCache(cell))
        elif op == WRITE:
            vreg.WriteGmByPassDCache(cell, step + 1)
        elif op == BARRIER:
            vreg.DataSyncBarrier(vreg.MemDsbT.DDR)
        elif op == RAISE and is_cached:
            flag.SetValue(0, 1)
            vreg.DataCacheCleanAndInvalid(flag)
        elif op == RAISE:
            vreg.WriteGmByPassDCache(flag, 1)
        elif op == POLL and is_cached:
            while flag.GetValue(0) == 0:
                vreg.DataCacheCleanAndInvalid(flag)
        elif op == POLL:
            while vreg.ReadGmByPassDCache(flag) == 0:
                pass
        elif op == PUT:
            vreg.IBSet(slots, tile, 0, number)
        elif op == TAKE:
            vreg.IBWait(slots, tile, 0, number)


def generate(rng):
    """A turn goes from core to core. Some steps of the handover are left out."""
    programs, core = [[] for _ in range(CORES)], rng.randrange(CORES)
    for number in range(4):
        accesses = [(rng.choice([READ, WRITE]), rng.randrange(CELLS)) for _ in range(2)]
        send, receive = rng.choice([(RAISE, POLL), (RAISE, POLL), (PUT, TAKE)])
        steps = [*accesses, (BARRIER, 0), (send, number)]
        if rng.random() < 0.15:
            rng.shuffle(steps)
        programs[core] += [each for each in steps if rng.random() > 0.02]
        core, third = rng.sample([each for each in range(CORES) if each != core], 2)
        programs[core] += [(receive, number)] * (rng.random() > 0.1)
        programs[third] += [(POLL, number)] * (receive == POLL and rng.random() < 0.3)
        programs[third] += [(READ, rng.randrange(CELLS))] * (rng.random() < 0.1)
    return programs


def model(programs, is_cached):
    """Each core keeps the set of all accesses that are over for it. Returns the faults, and what was read."""
    over, pending = [set() for _ in programs], [set() for _ in programs]
    at, sent, accesses, values = [0] * CORES, {}, [], [0] * CELLS
    seen = [0] * (CORES * STEPS)
    for _, core in itertools.product(range(CORES * STEPS), range(CORES)):
        op, number = (*programs[core], (TAKE, None))[at[core]]
        step = STEPS * core + at[core]
        if op in (POLL, TAKE) and number not in sent:
            continue
        at[core] += 1
        if op in (READ, WRITE):
            accesses.append((step, core, op, number, set(over[core])))
            (over if op == READ else pending)[core].add(step)
            seen[step], values[number] = (values[number],) * 2 if op == READ else (0, step + 1)
        if op in (BARRIER, PUT, TAKE):
            over[core] |= pending[core]
        if op in (RAISE, PUT):
            sent[number] = set(over[core])
        if op == RAISE and is_cached:
            over[core] |= pending[core]
        if op in (POLL, TAKE):
            over[core] |= sent[number]
    faults = {"SyncFault"} if at != [len(each) for each in programs] else set()
    for (step, core, op, cell, _), (_, later_core, later_op, later_cell, known) in itertools.combinations(
        accesses, 2
    ):
        if core != later_core and cell == later_cell and WRITE in (op, later_op) and step not in known:
            faults.add("Race")
    return faults, seen


@pytest.mark.parametrize("is_cached", [False, True])
def test_values_and_verdicts_are_the_models(is_cached):
    verdicts = Counter()
    for seed in range(PROGRAMS):
        programs, table = generate(random.Random(seed)), np.zeros((CORES, STEPS, 2), I32)
        for row, program in zip(table, programs, strict=True):
            row[: len(program)] = np.reshape(program, (-1, 2))
        seen, (cells, flags, slots) = np.zeros(CORES * STEPS, I32), np.zeros((3, 16 * LINE), I32)
        faults, expected = model(programs, is_cached)
        try:
            interpret[CORES](seen, cells, flags, slots, table, is_cached=is_cached)
            verdict = None
        except vreg.Fault as fault:
            verdict = type(fault).__name__
        assert verdict == min(faults, default=None), (seed, programs)
        assert verdict or seen.tolist() == expected, (seed, programs)
        verdicts[verdict] += 1
    assert min(verdicts[each] for each in (None, "Race", "SyncFault")) > PROGRAMS // 50, verdicts
