"""What the tests of several operators share."""

import linecache

import numpy as np

import vreg
from vreg.sweep import Verdict, sweep_operator

# On the small chips, arrays of a few thousand elements already need several tiles.
CHIPS = [vreg.Chip(cores=1), vreg.Chip(), vreg.Chip(ub_size=4608, cores=1), vreg.Chip(ub_size=8192, cores=5)]


def whole_numbers(shape, dtype, seed=0):
    """Their float32 sums are exact in any order, so results can be compared bit for bit."""
    return np.random.default_rng(seed).integers(-8, 9, shape).astype(dtype)


def assert_same_on_every_chip(run, expected):
    for chip in CHIPS:
        with vreg.options(chip=chip):
            result = run()
        assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
        np.testing.assert_array_equal(result.astype(np.float64), expected.astype(np.float64), str(chip))


def source_line(fault):
    return linecache.getline(fault.filename, fault.lineno)


def assert_sweep_passes(operator, cases, **fixed):
    results = sweep_operator(operator, cases=cases, seed=1, **fixed)
    assert [r for r in results if r.verdict is not Verdict.PASS or r.caught] == []
