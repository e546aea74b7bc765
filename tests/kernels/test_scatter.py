import numpy as np
import pytest
from operator_checks import assert_same_on_every_chip, assert_sweep_passes, source_line, whole_numbers

import vreg
from vreg.kernels.inplace_index_add import inplace_index_add
from vreg.kernels.scatter_add import scatter_add
from vreg.kernels.scatter_nd import scatter_nd
from vreg.kernels.scatter_nd_add import scatter_nd_add
from vreg.kernels.scatter_rows import DTYPES, compute_tiling

ONES = np.ones((4, 8), np.float32)
ROWS = np.array([3, 0, 3, 1], np.int32)
CALLS = {
    "scatter_add": lambda **k: scatter_add(ONES, ROWS, ONES, **k),
    "scatter_nd": lambda **k: scatter_nd(ROWS[:, None], ONES, (4, 8), **k),
    "scatter_nd_add": lambda **k: scatter_nd_add(ONES, ROWS[:, None], ONES, **k),
    "inplace_index_add": lambda **k: inplace_index_add(ONES, ROWS, ONES, **k),
}


def added_one_by_one(var, places, updates, alpha=1):
    total = var.astype(np.int64)
    for place, update in zip(places, updates.astype(np.int64), strict=True):
        total[place] += alpha * update
    return (total if var.dtype.kind in "iub" else total.astype(np.float32)).astype(var.dtype)


def random_rows(height, count):
    return np.random.default_rng(1).integers(height, size=count)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("width", [3, 70])
def test_every_type_with_repeated_rows(dtype, width):
    var, updates = whole_numbers((6, width), dtype), whole_numbers((900, width), dtype, 2)
    rows = random_rows(5, 900)
    assert_same_on_every_chip(lambda: scatter_add(var, rows, updates), added_one_by_one(var, rows, updates))


@pytest.mark.parametrize(
    ("shape", "count"), [((30000,), 50), ((700, 2), 3000), ((3000, 9), 4), ((3, 14001), 7), ((2, 3, 5), 0)]
)
def test_tall_wide_and_sparse(shape, count):
    var, updates = whole_numbers(shape, np.float32), whole_numbers((count, *shape[1:]), np.float32, 2)
    rows = random_rows(shape[0], count)
    assert_same_on_every_chip(lambda: scatter_add(var, rows, updates), added_one_by_one(var, rows, updates))
    np.testing.assert_array_equal(var, whole_numbers(shape, np.float32))


def test_one_update_serves_for_all():
    counts = scatter_add(np.zeros(4, np.int32), ROWS.reshape(2, 2), np.int32(1))
    assert counts.tolist() == [1, 1, 0, 2]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_coordinates(depth):
    var = whole_numbers((4, 5, 6), np.float32)
    indices = np.random.default_rng(0).integers(0, var.shape[:depth], (7, 9, depth)).astype(np.int32)
    updates = whole_numbers((7, 9, *var.shape[depth:]), np.float32, 2)
    places, flat = list(map(tuple, indices.reshape(63, depth))), updates.reshape(63, *var.shape[depth:])
    assert_same_on_every_chip(
        lambda: scatter_nd_add(var, indices, updates), added_one_by_one(var, places, flat)
    )
    assert_same_on_every_chip(
        lambda: scatter_nd(indices, updates, var.shape), added_one_by_one(0 * var, places, flat)
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_any_axis_with_alpha(axis, dtype):
    var, rows = whole_numbers((4, 4, 4), dtype), random_rows(4, 40)
    slices = whole_numbers((40, 4, 4), dtype, 2)
    places = [(slice(None),) * (axis % 3) + (row,) for row in rows]
    assert_same_on_every_chip(
        lambda: inplace_index_add(var, rows, np.moveaxis(slices, 0, axis), -7, axis),
        added_one_by_one(var, places, slices, -7),
    )


def test_the_bits_do_not_depend_on_the_threads():
    updates = np.random.default_rng(0).standard_normal((4000, 40)).astype(np.float32)
    assert compute_tiling(3, 40, 4000, 4).groups > 8
    results = set()
    for threads in (1, 2, 5, 5):
        with vreg.options(threads=threads):
            results.add(scatter_add(updates[:3], random_rows(3, 4000), updates).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("name", CALLS)
def test_no_mte3_v_is_a_race_at_the_second_fill(name):
    with pytest.raises(vreg.Race, match="MTE3_V") as caught:
        CALLS[name](bug="no_mte3_v")
    assert "InitGlobalMemory(ids" in source_line(caught.value)


@pytest.mark.parametrize("name", CALLS)
def test_fill_after_init_buffer_leaves_the_declared_ub(name):
    with pytest.raises(vreg.OutOfBounds, match="221184") as caught:
        CALLS[name](bug="fill_after_init_buffer")
    assert "InitGlobalMemory(sums" in source_line(caught.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scatter_add(ONES, ROWS + 1, ONES), "holds 4"),
        (lambda: scatter_add(ONES, ROWS - 1, ONES), "holds -1"),
        (lambda: scatter_add(ONES, ROWS, ONES[:3]), r"shape \(4, 8\)"),
        (lambda: scatter_add(ONES, ROWS, ONES.astype(np.float16)), "float32, not float16"),
        (lambda: scatter_add(ONES, ONES[:, 0], ONES), "int32 or int64"),
        (lambda: scatter_add(ONES[0, 0], ROWS, ONES), "at least one dimension"),
        (lambda: scatter_add(ONES, ROWS, ONES, bug="typo"), "no_mte3_v"),
        (lambda: scatter_nd_add(ONES, ROWS, ONES), "1 to 2 coordinates"),
        (lambda: scatter_nd_add(ONES, np.array([[0, 8]]), ONES[0, :1]), "holds 8"),
        (lambda: scatter_nd(ROWS[:, None], ONES, (4, -8)), "negative"),
        (lambda: inplace_index_add(ONES, ROWS, ONES, axis=2), "axis"),
        (lambda: inplace_index_add(ONES, ROWS, ONES, axis=1), r"shape \(4, 4\)"),
        (lambda: inplace_index_add(ONES, ROWS, ONES, [1, 2]), "one number"),
        (lambda: inplace_index_add(ROWS, ROWS, ROWS, 0.5), "must be an integer"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("name", CALLS)
def test_edge_sweep(name):
    assert_sweep_passes(name, 64)
