"""Seeded random SIMT programs give the values and the verdicts of a slow model."""

import os
import random
from collections import Counter

import numpy as np
import pytest
from simt import simt_model

import vreg

PROGRAMS = int(os.environ.get("VREG_SIMT_PROGRAMS", "10"))


@vreg.kernel
def launch(a, b, counts, threads, p, q, wild, *, function):
    pipe, tile = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(tile, 4 * simt_model.SIZE)
    vreg.Simt.VF_CALL(function, threads, a, b, tile.Get(np.int32), counts, p, q, wild)


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_values_and_verdicts_are_the_models(seed, tmp_path):
    text, rng, path = simt_model.source(seed), random.Random(seed), tmp_path / "program.py"
    path.write_text(text.replace("BARRIER", "Simt.ThreadBarrier()"))
    scope = {"Simt": vreg.Simt, "__name__": "program"}
    exec(compile(path.read_text(), path, "exec"), scope)
    function, seen = vreg.simt_vf(scope["thread"]), Counter()
    for run in range(24):
        cores, threads = rng.randrange(1, 4), rng.choice([1, 7, 32, 40, 64, 84])
        scalars = rng.randrange(4), rng.randrange(6), rng.choice([0, 1, 3]) << rng.randrange(8) if run else 0
        arrays = [[rng.randrange(99) for _ in range(size)] for size in (simt_model.SIZE, simt_model.SIZE, 8)]
        given = [np.array(each, np.int32) for each in arrays]
        expected = simt_model.Model(text, cores, threads, *arrays, *scalars).verdicts
        try:
            with vreg.options(threads=1 + run % 3):
                launch[cores](*given, threads, *scalars, function=function)
            verdict = None
        except vreg.Fault as fault:
            verdict = type(fault).__name__
        case, certain = (text, cores, threads, scalars), expected - {"any winner", "two values", "read back"}
        if not expected:
            assert (verdict, [each.tolist() for each in given]) == (None, arrays), case
        elif "Race" in certain:  # what is read in a race may lead to any other fault first
            assert verdict == "Race" or (verdict and len(certain) > 1), case
        elif certain:  # a thread that the model stops may have gone on to a race
            assert verdict in certain or (verdict == "Race" and len(expected) > 1), case
        else:  # whether two values meet depends on the winners before; only simple reads back are followed
            assert verdict is None or (verdict == "Race" and expected & {"two values", "read back"}), case
        seen[verdict] += 1
    assert seen[None]
