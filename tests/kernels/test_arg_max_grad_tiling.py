import numpy as np
import pytest

import vreg
from vreg.kernels.arg_max_grad import MergeMode, arg_max_grad, compute_tiling

# From cols_per_chunk to merge_mode, as upstream's C++ tiling gives them for axis 1.
UPSTREAM = [
    ((1000000, 2, 1), "float32", (9088, 36352, 0, 18432, 18432, 1152, 0, 1, 1, 0, 0, 1)),
    ((1000000, 8, 1), "float32", (12160, 48640, 0, 6144, 6144, 1536, 0, 1520, 1, 0, 0, 1)),
    ((65, 16, 33), "float16", (576, 1152, 2304, 2304, 1152, 96, 0, 12, 48, 0, 1, 0)),
    ((64, 512, 512), "float32", (13184, 52736, 0, 2048, 2048, 1664, 0, 25, 512, 0, 0, 1)),
    ((4096, 256, 16), "int32", (4096, 16384, 16384, 16384, 16384, 512, 0, 256, 16, 0, 0, 2)),
    ((4096, 256, 16), "float16", (4096, 8192, 16384, 16384, 8192, 512, 0, 256, 16, 0, 0, 2)),
    ((16384, 256, 3), "int8", (768, 768, 3072, 3072, 768, 96, 4608, 24, 32, 0, 3, 0)),
    ((4096, 4096, 1), "float16", (27072, 54144, 0, 256, 128, 3392, 0, 6, 1, 0, 0, 1)),
    ((1, 4, 40000), "float32", (6080, 24320, 24320, 24320, 24320, 768, 0, 1, 40000, 0, 0, 1)),
    ((64, 100, 96), "int8", (9600, 9600, 0, 512, 128, 1216, 57600, 100, 96, 0, 0, 1)),
    ((1, 4000, 5), "float32", (6080, 24320, 24320, 24320, 24320, 768, 0, 760, 8, 0, 0, 0)),
]


@pytest.mark.parametrize(("shape", "dtype", "numbers"), UPSTREAM)
def test_the_layout_equals_upstreams(shape, dtype, numbers):
    assert compute_tiling(shape, dtype, 1)[5:17] == numbers


@pytest.mark.parametrize(
    ("shape", "dimension", "folded"),
    [
        ((2, 3, 4), 2, (6, 4, 1, 24)),
        ((2, 3, 4), 1, (2, 3, 4, 24)),
        ((2, 3, 4), -2, (2, 3, 4, 24)),
        ((2, 3, 4, 5), 0, (1, 2, 60, 120)),
        ((64,), 0, (1, 64, 1, 64)),
        ((2,) * 8, 7, (128, 2, 1, 256)),
        ((4, 0, 8), 1, (4, 0, 8, 0)),
    ],
)
def test_the_shape_is_folded_round_the_axis(shape, dimension, folded):
    assert compute_tiling(shape, np.float32, dimension)[:4] == folded


@pytest.mark.parametrize(
    ("shape", "per_core", "blocks"),
    [((4, 16, 8), 8, 64), ((64, 16, 8), 128, 64), ((129, 16, 8), 264, 63), ((4, 0, 8), 0, 1)],
)
def test_cores_get_whole_blocks(shape, per_core, blocks):
    tiling = compute_tiling(shape, np.float32, 1)
    assert (tiling.elems_per_core, tiling.block_dim) == (per_core, blocks)


@pytest.mark.parametrize("buffer_num", [1, 2])
@pytest.mark.parametrize("dim_size", [2, 4, 8])
def test_a_short_axis_with_many_outers_fits_and_fills_the_ub(dim_size, buffer_num):
    t = compute_tiling((1000000, dim_size, 1), np.float32, 1, buffer_num=buffer_num)
    used = buffer_num * (2 * t.t_buf_bytes + t.idx_buf_bytes + t.upd_buf_bytes) + t.mask_buf_bytes
    assert 221184 - 2100 < used <= 221184


@pytest.mark.parametrize("mode", [MergeMode.COMPACT_FILL, 2, "fill", "Compact_Fill", "COMPACT_FILL"])
def test_a_forced_mode_gets_its_own_layout(mode):
    tiling = compute_tiling((2, 500, 64), np.float32, 1, mode)
    assert tiling.merge_mode is MergeMode.COMPACT_FILL
    assert tiling.i32_buf_bytes == tiling.idx_buf_bytes == 4 * tiling.cols_per_chunk


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (((4, 16, 8), np.uint8, 1), "dtype.*uint8"),
        (((), np.float32, 0), "rank 0"),
        (((4, 16, 8), np.float32, 3), "dimension"),
        (((4, 16, 8), np.float32, -4), "dimension"),
        (((4, 16, 8), np.float32, 1.0), "dimension"),
        (((2**31,), np.int8, 0), "int32"),
        (((4, 16, 8), np.float16, 1, "direct"), "multiple of 16"),
        (((4, 16, 5), np.float32, 1, "fill"), "multiple of 8"),
        (((4, 16), np.float32, 1, "pad"), "inner is 1"),
        (((4, 16, 8), np.float32, 1, 4), "merge_mode"),
        (((4, 16, 8), np.float32, 1, "pad", "stream_round_down"), "COMPACT_STREAM"),
        (((4, 16, 8), np.float32, 1, None, "typo"), "bug"),
    ],
)
def test_refusals_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        compute_tiling(*arguments)


@pytest.mark.parametrize(
    ("chip", "cause"),
    [({"cores": 0}, "cores"), ({"ub_size": 32768}, "cache"), ({"ub_size": 33280}, "too small")],
)
def test_a_chip_that_is_too_small_is_refused(chip, cause):
    with pytest.raises(ValueError, match=cause), vreg.options(chip=vreg.Chip(**chip)):
        compute_tiling((4, 16, 8), np.float32, 1)


@pytest.mark.parametrize(
    ("indices", "updates", "cause"),
    [
        (np.zeros((4, 8), "i4"), np.zeros((4, 8), "f2"), "updates must have var's dtype"),
        (np.zeros((4, 8), "i8"), np.zeros((4, 8), "f4"), "int32"),
        (np.zeros((4, 8), "i4"), np.zeros((4, 1, 8), "f4"), "shape of indices"),
        (np.zeros((8, 4), "i4"), np.zeros((8, 4), "f4"), r"\(4, 8\) or \(4, 1, 8\)"),
    ],
)
def test_operands_that_do_not_fit_var_are_refused(indices, updates, cause):
    with pytest.raises(ValueError, match=cause):
        arg_max_grad(np.zeros((4, 16, 8), "f4"), indices, updates, 1)
