import linecache
import math

import numpy as np
import pytest
from ml_dtypes import bfloat16

import vreg
from vreg.kernels.arg_max_grad import (
    ArgMaxGradSelectRowsVF,
    MergeMode,
    TileAppendAddsUnalignVF,
    TileAppendUnalignVF,
    arg_max_grad,
    compute_tiling,
    reference,
)

DTYPES = [np.float32, np.float16, bfloat16, np.int32, np.int8]
LENGTHS = [1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 96, 128]
SHAPES_PER_DTYPE = 120


def values(rng, shape, dtype):
    """Any bits at all, with infinities, -0.0 and NaN made common."""
    array = np.frombuffer(rng.bytes(math.prod(shape) * np.dtype(dtype).itemsize), dtype).copy()
    if np.dtype(dtype).kind != "i":
        array[::5] = rng.choice([np.inf, -np.inf, -0.0, np.nan], array[::5].size)
    return array.reshape(shape)


def operands(rng, shape, dtype):
    outer, length, inner = shape
    indices = rng.integers(-1, length + 1, (outer, inner), np.int32)
    indices.flat[::11] = rng.choice([-(2**31), 2**31 - 1, max(length - 1, 0)], indices.flat[::11].size)
    return values(rng, shape, dtype), indices, values(rng, indices.shape, dtype)


def scattered(var, indices, updates):
    """The operator as an assignment, which shares nothing with the kernel's compare and select."""
    y = var.copy()
    outer, inner = np.nonzero((indices >= 0) & (indices < var.shape[1]))
    y[outer, indices[outer, inner], inner] = updates[outer, inner]
    return y


def assert_same_bits(actual, expected, case=None):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    bits = f"u{actual.itemsize}"
    with np.errstate(invalid="ignore"):
        same = (actual.view(bits) == expected.view(bits)) | (np.isnan(actual) & np.isnan(expected))
    assert same.all(), (case, np.argwhere(~same)[:3])


def usable_modes(shape, dtype):
    if shape[2] == 1:
        return [None, MergeMode.COMPACT_DIRECT]
    aligned = shape[2] * np.dtype(dtype).itemsize % 32 == 0
    return [None, *(MergeMode if aligned else (MergeMode.PAD, MergeMode.COMPACT_STREAM))]


def edge_shape(rng, dtype):
    outer, length, inner = (int(n) for n in rng.choice(LENGTHS, 3))
    step = int(rng.integers(-1, 2))
    match rng.integers(8):
        case 0:  # a row about as long as a chunk
            return 2, 3, compute_tiling((1, 9, 99999), dtype, 1).cols_per_chunk + step
        case 1:  # about one chunk of rows
            return 2, compute_tiling((1, 99999, inner + 1), dtype, 1).rows_per_chunk + step, inner + 1
        case 2:  # an axis about as long as a chunk
            return 3, compute_tiling((9, 99999, 1), dtype, 1).cols_per_chunk + step, 1
        case 3:
            return outer * 9, length, 1
    return outer % 20 + 1, length, inner


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_mode_equals_numpy_bit_for_bit(dtype):
    rng, seen = np.random.default_rng(DTYPES.index(dtype)), []
    for _ in range(SHAPES_PER_DTYPE):
        shape, cores = edge_shape(rng, dtype), int(rng.choice([1, 7, 64, 72]))
        var, indices, updates = operands(rng, shape, dtype)
        expected = scattered(var, indices, updates)
        assert_same_bits(reference(var, indices, updates, 1), expected)
        for mode in usable_modes(shape, dtype):
            with vreg.options(chip=vreg.Chip(cores=cores)):
                y = arg_max_grad(var, indices, updates, 1, mode)
            assert_same_bits(y, expected, (shape, cores, mode))
            seen.append(mode)
    assert len(seen) >= 300 and set(seen) == {None, *MergeMode}


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((64, 2, 32), "f4"),
        ((64, 8, 24), "f4"),
        ((64, 4, 32), "f2"),
        ((64, 8, 32), "i1"),
        ((99999, 8, 1), "f4"),
    ],
)
def test_reading_past_the_buffer_is_no_fault(shape, dtype):
    var, indices, updates = operands(np.random.default_rng(0), shape, dtype)
    assert_same_bits(arg_max_grad(var, indices, updates, 1), scattered(var, indices, updates))


@pytest.mark.parametrize("mode", MergeMode)
def test_single_buffering_and_a_small_ub_give_the_same(mode):
    var, indices, updates = operands(np.random.default_rng(0), (3, 700, 24), "f4")
    for buffer_num, ub_size in ((1, 253952), (2, 40960)):
        with vreg.options(chip=vreg.Chip(cores=2, ub_size=ub_size)):
            y = arg_max_grad(var, indices, updates, 1, mode, buffer_num=buffer_num)
        assert_same_bits(y, scattered(var, indices, updates))


@pytest.mark.parametrize("shape", [(9,), (3, 5), (2, 3, 4, 5), (0,), (4, 0, 8), (0, 3, 2), (2, 3, 0)])
def test_any_rank_and_axis_with_the_axis_kept_or_dropped(shape):
    rng = np.random.default_rng(0)
    var = values(rng, shape, np.int32)
    for axis in range(-len(shape), len(shape)):
        kept = list(shape)
        kept[axis] = 1
        indices, updates = rng.integers(0, shape[axis] or 1, kept, np.int32), values(rng, kept, np.int32)
        expected = var.copy()
        if var.size:
            np.put_along_axis(expected, indices, updates, axis)
        assert_same_bits(arg_max_grad(var, indices, updates, axis), expected)
        assert_same_bits(arg_max_grad(var, indices.squeeze(axis), updates.squeeze(axis), axis), expected)


def test_any_layout_of_the_inputs_gives_the_same():
    var, indices, updates = operands(np.random.default_rng(0), (5, 6, 7), np.int32)
    y = arg_max_grad(np.asfortranarray(var), indices.astype(">i4"), updates.repeat(2, 1)[:, ::2], 1)
    assert_same_bits(y, scattered(var, indices, updates))


def fault_of(bug, shape, kind, index=0, cores=1):
    var, indices = np.zeros(shape, "f4"), np.full((shape[0], shape[2]), index, "i4")
    with pytest.raises(kind) as caught, vreg.options(chip=vreg.Chip(cores=cores)):
        arg_max_grad(var, indices, np.ones(indices.shape, "f4"), 1, bug=bug)
    return caught.value, linecache.getline(caught.value.filename, caught.value.lineno)


def test_row_stride_is_errcode_340_at_the_duplicate():
    fault, line = fault_of("row_stride", (1, 4, 5), vreg.AlignmentFault)
    assert fault.errcode == 340 and "Duplicate(assist + row * inner" in line


def test_ub_budget_overflows_at_an_init_buffer():
    _, line = fault_of("ub_budget", (1000000, 2, 1), vreg.OutOfBounds, cores=64)
    assert "InitBuffer(idx_queue" in line


@pytest.mark.parametrize("index", [-1, 0, 2])
def test_stream_round_down_names_the_short_copy_whatever_the_indices(index):
    fault, _ = fault_of("stream_round_down", (1, 3, 4), vreg.UninitializedRead, index)
    assert "vreg.DataCopy(assist + start, assist, count)" in str(fault)


def test_stream_round_down_loses_the_last_row_with_checks_off():
    var, indices, updates = np.zeros((1, 3, 4), "f4"), np.int32([[0, 1, 2, 2]]), np.ones((1, 4), "f4")
    with vreg.options(chip=vreg.Chip(cores=1), checks=False):
        y = arg_max_grad(var, indices, updates, 1, bug="stream_round_down")
    assert y.tolist() == [[[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0]]]


def test_the_vector_functions_run_on_their_own():
    var, indices, updates = operands(np.random.default_rng(0), (1, 5, 72), np.float32)
    y = np.empty_like(var)
    ArgMaxGradSelectRowsVF(vreg.Out(y), var, updates, indices, 0, 0.0, 5, 72, 64, 2)
    assert_same_bits(y, scattered(var, indices, updates))

    tile = np.arange(300, dtype=np.int32)
    TileAppendUnalignVF(tile, 70, 67, 64, 2)
    TileAppendAddsUnalignVF(tile, 137, 5, 1000, 64, 1)
    assert tile.tolist() == [*range(70), *range(67), *range(1000, 1005), *range(142, 300)]
