import itertools

import numpy as np
import pytest
from ml_dtypes import bfloat16
from operator_checks import assert_same_on_every_chip, assert_sweep_passes, source_line, whole_numbers

import vreg
from vreg.kernels.reduce_sum import OPERATOR, compute_tiling, reduce_sum


def exact_sum(x, axes, keep_dims=False):
    return np.asarray(x.astype(np.int64).sum(axes, keepdims=keep_dims)).astype(np.float32).astype(x.dtype)


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_every_set_of_axes(dtype):
    x = whole_numbers((5, 67, 1, 3, 18), dtype)
    for count in range(x.ndim + 1):
        for axes in itertools.combinations(range(x.ndim), count):
            keep = count % 2 == 0
            assert_same_on_every_chip(lambda a=axes, k=keep: reduce_sum(x, a, k), exact_sum(x, axes, keep))


@pytest.mark.parametrize(
    ("shape", "axis"), [((70000,), 0), ((3, 40001), 1), ((2400, 16), 0), ((2, 100, 1100), 1), ((2, 40000), 0)]
)
def test_long_axes(shape, axis):
    x = whole_numbers(shape, np.float32)
    assert_same_on_every_chip(lambda: reduce_sum(x, axis), exact_sum(x, axis))


def test_few_outputs_are_grouped_and_the_plain_path_asks_for_32_bytes():
    grouped, plain = compute_tiling(1, 2400, 16), compute_tiling(4096, 16, 1)
    assert grouped.block_dim == grouped.first.groups > 1
    assert grouped.workspace_bytes == grouped.first.groups * 16 * 4
    assert (plain.first.groups, plain.workspace_bytes) == (1, 32)


@pytest.mark.parametrize(("shape", "axes"), [((0, 3), 0), ((0, 3), 1), ((2, 0, 3, 0), (1, 3)), ((), None)])
def test_empty_arrays_and_scalars(shape, axes):
    x = whole_numbers(shape, np.float32)
    assert_same_on_every_chip(lambda: reduce_sum(x, axes), exact_sum(x, axes))


def test_16_bit_floats_are_rounded_once_even_across_launches():
    assert reduce_sum(np.ones((257, 2, 3), bfloat16), (0, 2)).tolist() == [772, 772]  # not 3 * 256


def test_int32_wraps():
    assert reduce_sum(np.array([2**31 - 1, 2], np.int32)) == -(2**31) + 1


def test_a_strided_input_is_summed_and_left_alone():
    x = whole_numbers((30, 40), np.float32)
    np.testing.assert_array_equal(reduce_sum(x.T[::2], -1), x.T[::2].sum(-1))
    np.testing.assert_array_equal(x, whole_numbers((30, 40), np.float32))


def test_empty_workspace_is_an_unwritten_output_at_the_launch():
    with pytest.raises(vreg.UnwrittenOutput, match=r"(?s)workspace.*null") as caught:
        reduce_sum(np.ones((4, 8), np.float32), 1, bug="empty_workspace")
    assert "reduce_sum_kernel[" in source_line(caught.value)


def test_empty_workspace_leaves_the_grouped_path_alone():
    assert reduce_sum(np.ones(70000, np.float32), bug="empty_workspace") == 70000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": np.ones(3)}, "not float64"),
        ({"axes": 2}, "out of range"),
        ({"axes": (1, -1)}, "twice"),
        ({"axes": 0.5}, "integer"),
        ({"keep_dims": "no"}, "keep_dims"),
        ({"bug": "typo"}, "empty_workspace"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        reduce_sum(**{"x": np.ones((2, 3), np.float32), **change})


def test_edge_sweep():
    assert_sweep_passes(OPERATOR, 120)
