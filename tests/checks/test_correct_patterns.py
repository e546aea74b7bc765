"""Correct code that a naive checker would flag. Each pattern is found in kernels that ship."""

import numpy as np
import pytest
from checks import patterns
from checks.support import I32, numbers, raises

import vreg
from vreg.kernels.arg_max_grad import arg_max_grad, reference


@pytest.mark.parametrize("name", patterns.PATTERNS)
def test_runs_clean(name):
    patterns.PATTERNS[name].check_repaired()


@pytest.mark.parametrize(
    "name", ["load_past_a_buffer_that_is_being_filled", "queues_chain", "sync_all_drains"]
)
def test_runs_clean_in_step_mode(name):
    with vreg.options(step=True):
        patterns.PATTERNS[name].check_repaired()


def test_store_then_load_through_one_register_is_a_warning():
    total = np.zeros(64, I32)
    with pytest.warns(vreg.HazardWarning, match="LocalMemBar") as caught:
        patterns.AccumulateVF(total, numbers(192), 3)
    assert len(caught) == 1 and caught[0].filename == patterns.__file__
    assert np.array_equal(total, numbers(192).reshape(3, 64).sum(0))


def run_arg_max_grad(shape, dtype, index=None, **more):
    rng = np.random.default_rng(0)
    var, updates = (rng.integers(0, 99, each).astype(dtype) for each in (shape, shape[::2]))
    indices = rng.integers(0, shape[1], shape[::2], I32) if index is None else np.full(shape[::2], index, I32)
    assert np.array_equal(arg_max_grad(var, indices, updates, 1, **more), reference(var, indices, updates, 1))


@pytest.mark.parametrize("shape", [(64, 2, 32), (64, 8, 24)])
def test_arg_max_grad_may_read_past_its_buffer(shape):
    run_arg_max_grad(shape, np.float32)


@pytest.mark.parametrize("index", [-1, 0, 1, 2, None])
def test_arg_max_grads_short_copy_is_named_whatever_the_indices(index):
    origin = r"origin .* vreg\.DataCopy\(assist"
    with vreg.options(chip=vreg.Chip(cores=1)), raises(vreg.UninitializedRead, origin, at=None):
        run_arg_max_grad((1, 3, 4), np.float32, index, bug="stream_round_down")
