"""The high-level calls that work on rows, against NumPy."""

import numpy as np
import pytest
from advanced.staging import run

import vreg

AR, RA = vreg.ReducePattern.AR, vreg.ReducePattern.RA


def normal(*shape):
    return np.random.default_rng(0).normal(1, 2, shape).astype(np.float32)


@pytest.mark.parametrize(
    ("wide", "narrow", "dtype"),
    [((5, 37), (5, 1), np.int8), ((3, 8), (1, 8), np.float32), ((2, 3, 4, 5, 3), (2, 1, 4, 1, 3), np.int64)],
)
def test_broadcast(wide, narrow, dtype):
    def body(dst, src, tmp):
        vreg.Broadcast(dst, src, wide, narrow, vreg.GetBroadcastTilingInfo(len(wide), wide, narrow, False))

    x = (10 * normal(*narrow)).astype(dtype)
    np.testing.assert_array_equal(run(body, x, wide), np.broadcast_to(x, wide))


def test_broadcast_refuses_shapes_that_disagree():
    with pytest.raises(vreg.KernelError, match="length of 8 from one of 4"):
        run(lambda dst, src, tmp: vreg.Broadcast(dst, src, (8,), (4,)), normal(8))


@pytest.mark.parametrize(
    ("name", "pattern", "shape", "dtype"),
    [
        ("Sum", AR, (5, 333), np.int32),
        ("Mean", AR, (3, 200), np.float32),
        ("Max", RA, (11, 80), np.float16),
        ("Min", AR, (7, 5), np.int8),
        ("Prod", RA, (3, 8), np.float32),
    ],
)
def test_reductions(name, pattern, shape, dtype):
    x, function = (10 * normal(*shape)).astype(dtype), getattr(vreg, f"Reduce{name}")
    expected = getattr(np, name.lower())(x, axis=int(pattern is AR))
    got = run(lambda dst, src, tmp: function(dst, src, shape, False, pattern=pattern), x, expected.shape)
    np.testing.assert_allclose(got, expected, 1e-6)


def column_sums(dst, src, tmp):
    vreg.ReduceSum(dst, src, tmp, (11, 16), False, pattern=RA)


def test_columns_are_added_by_folding_in_halves():
    x = normal(11, 16)
    folded = x[:8].copy()
    folded[:3] += x[8:]
    while len(folded) > 1:
        folded = np.add(*np.split(folded, 2))
    np.testing.assert_array_equal(run(column_sums, x, 16, scratch=512), folded[0])


def test_scratch_that_is_too_small():
    with pytest.raises(vreg.OutOfBounds):
        run(column_sums, normal(11, 16), 16, scratch=480)


def test_an_undefined_column_spoils_only_its_own_sum():
    assert np.isfinite(run(column_sums, normal(11, 16), 13, missing=3)).all()
    with pytest.raises(vreg.UninitializedRead):
        run(column_sums, normal(11, 16), 14, missing=3)


def test_a_reused_source_is_undefined_afterwards():
    def reading_again(reuse):
        def body(dst, src, tmp):
            vreg.ReduceSum(dst, src, tmp, (3, 8), False, pattern=RA, isReuseSource=reuse)
            vreg.Add(dst, dst, src, 8)

        return run(body, np.ones((3, 8), np.float32), 8)

    assert (reading_again(False) == 4).all()
    with pytest.raises(vreg.UninitializedRead, match="scratch"):
        reading_again(True)


@pytest.mark.parametrize("axis", [0, 1])
def test_cumsum(axis):
    x, config = normal(5, 24), vreg.CumSumConfig(isLastAxis=axis == 1)
    got = run(lambda dst, src, tmp: vreg.CumSum(dst, dst, src, tmp, vreg.CumSumInfo(5, 24), config=config), x)
    np.testing.assert_array_equal(got, np.cumsum(x, axis))


@pytest.mark.parametrize(("dtype", "descends"), [(np.float16, True), (np.int64, False)])
def test_sort_is_stable(dtype, descends):
    x, config = normal(300).astype(int).astype(dtype), vreg.SortConfig(isDescend=descends)
    got = run(lambda dst, src, tmp: vreg.Sort(src, dst, src, tmp, 300, config=config), x, dtype=np.uint32)
    np.testing.assert_array_equal(got, np.argsort(-x if descends else x, kind="stable"))


def test_records_are_sorted_and_extracted():
    def body(dst, src, tmp):
        work = tmp.ReinterpretCast(np.float32)
        vreg.Arange(dst.ReinterpretCast(np.int32), 0, 1, 96)
        vreg.Sort(
            work, vreg.Concat(src, work, 3), dst, work + vreg.GetSortLen(np.float32, 96), 3, isFullSort=True
        )
        vreg.Extract(src, dst, work, 3)

    np.testing.assert_array_equal(run(body, normal(96), dtype=np.uint32), np.argsort(-normal(96)))


def test_topk():
    def body(dst, src, tmp):
        values = (tmp + 8192).ReinterpretCast(np.float32)
        vreg.TopK(values, dst, src, dst, tmp, tmp, 8, vreg.TopkTiling(), vreg.TopKInfo(3, 64, 50), False)

    x = normal(3, 64)
    np.testing.assert_array_equal(run(body, x, (3, 8), np.int32), np.argsort(x[:, :50])[:, :8])


def test_topk_marks_the_rows_that_are_finished():
    def body(dst, src, tmp):
        values, finish = (tmp + 8192).ReinterpretCast(np.float32), tmp + 4096
        vreg.Duplicate(finish.ReinterpretCast(np.int32), 0x100, 8)
        info = vreg.TopKInfo(3, 64, 50)
        vreg.TopK(values, dst, src, dst, finish, tmp, 8, vreg.TopkTiling(), info, False, isHasfinish=True)

    x = normal(3, 64)
    expected = np.argsort(x[:, :50])[:, :8]
    expected[1] = 50
    np.testing.assert_array_equal(run(body, x, (3, 8), np.int32), expected)


def test_philox_gives_the_published_answer_and_carries_into_the_counter():
    def body(dst, src, tmp):
        vreg.PhiloxRandom(dst, (2**32 - 1,) * 2, (2**32 - 1,) * 4, 4, Rounds=10)
        vreg.PhiloxRandom(dst + 8, (0, 0), (2**32 - 17,) + (2**32 - 1,) * 3, 72, Rounds=10)
        vreg.PhiloxRandom(
            dst, (2**32 - 1,) * 2, (2**32 - 1,) * 4, vreg.PhiloxRandomParams(8, 2, 4), Rounds=10
        )

    got = run(body, np.zeros(80, np.uint32)).tolist()
    assert got[:4] == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]
    assert got[-4:] == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]


def test_softmax():
    def body(dst, src, tmp):
        vreg.SoftMax(dst, src, tmp, vreg.SoftMaxTiling(), vreg.SoftMaxShapeInfo(3, 80, 3, 80))

    powers = np.exp(normal(3, 80).astype(float))
    np.testing.assert_allclose(run(body, normal(3, 80)), powers / powers.sum(1, keepdims=True), 1e-5)


def test_rms_norm():
    tiling = vreg.RmsNormTiling(1, 3, 80, 80, 1 / 80, mainBsLength=2, loopRound=1, tailBsLength=1)
    x = normal(4, 80)
    got = run(lambda dst, src, tmp: vreg.RmsNorm(dst, src, src + 240, tmp, 0.5, tiling), x, (3, 80))
    np.testing.assert_allclose(got, x[:3] / np.sqrt((x[:3] ** 2).mean(1, keepdims=True) + 0.5) * x[3], 1e-5)


def test_welford_then_normalize():
    def body(dst, src, tmp):
        mean, squares = dst, tmp.ReinterpretCast(np.float32) + 1024
        vreg.Duplicate(mean, 0, 80)
        vreg.Duplicate(squares, 0, 80)
        for i, count in enumerate((80, 80, 40)):
            para = vreg.WelfordUpdateParam(1, 80, count, 1 / (i + 1))
            vreg.WelfordUpdate(mean, squares, mean, squares, src + 80 * i, para)
        final = vreg.WelfordFinalizePara(3, 80, 3, 40, 2, 40, 1 / 80, 1 / 200)
        vreg.WelfordFinalize(squares + 80, squares + 88, mean, squares, tmp, final)
        config, shape = vreg.NormalizeConfig(isNoBeta=True, isNoGamma=True), vreg.NormalizePara(1, 200, 200)
        vreg.Normalize(dst, squares, squares + 80, squares + 88, src, src, src, 0.0, shape, config=config)

    x = normal(200)
    np.testing.assert_allclose(run(body, x), (x - x.mean()) / x.std(), atol=1e-5)


def test_without_scratch_a_call_needs_room_above_the_buffers():
    def body(dst, src, tmp):
        vreg.Sort(dst, src, 4096)

    x = normal(4096)
    np.testing.assert_array_equal(run(body, x), np.sort(x))
    with pytest.raises(vreg.OutOfBounds):
        run(body, x, scratch=200 * 1024)


def test_step_mode_gives_the_same_bits():
    with vreg.options(step=True):
        stepped = run(column_sums, normal(11, 16), 16)
    np.testing.assert_array_equal(stepped, run(column_sums, normal(11, 16), 16))
