"""SoftMax's relatives, and the normalisations on [B, S, H], against NumPy in float64."""

import numpy as np
import pytest
from advanced.staging import at, check, padded, results, shapes

import vreg
from vreg import SoftMaxShapeInfo as Shape

F16, F32 = np.float16, np.float32
TILING = vreg.SoftMaxTiling()
SINGLE = vreg.SoftmaxConfig(mode=vreg.SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC)


def blocks(column, dtype=F32):
    return np.repeat(column, 32 // np.dtype(dtype).itemsize, 1).astype(dtype)


def parts(x):
    """The powers of each row, their sums, and the maxima."""
    top = x.astype(float).max(1, keepdims=True)
    return np.exp(x - top), np.exp(x - top).sum(1, keepdims=True), top


def log_softmax(y, x, tmp, m, n, pitch):
    vreg.Duplicate(at(y, 0, F32), 0, m * pitch)
    outputs = at(y, 0, F32), at(y, 1, F32), at(y, 2, F32)
    vreg.LogSoftMax(*outputs, at(x, 0, F32), tmp, vreg.LogSoftMaxTiling(), Shape(m + 1, pitch, m, n))


def test_log_softmax_takes_the_original_shape_and_the_base_10():
    for rng, m, n in shapes():
        x = rng.normal(0, 3, (m, n)).astype(F32)
        powers, total, top = parts(x)
        expected = padded(np.log10(powers / total), 8).astype(F32), blocks(total), blocks(top)
        check(log_softmax, [padded(x, 8, 99)], expected, m, n, n + -n % 8, tolerance=1e-5)


@pytest.mark.parametrize(
    ("numbers", "scratch", "fault", "words"),
    [
        ((4, 24, 24), 480, vreg.OutOfBounds, "LogSoftMax"),
        ((4, 20, 20), 512, vreg.AlignmentFault, "LogSoftMax"),
        ((4, 32, 24), 512, vreg.KernelError, "rows of 32 elements that are 24 apart"),
        ((5, 24, 24), 640, vreg.UninitializedRead, "never"),
        ((4, 24, 0), 512, vreg.NotModelled, "LogSoftMax with the shape of its tensor"),
    ],
)
def test_illegal_softmax_operands(numbers, scratch, fault, words):
    x = np.ones((4, 24), F32)
    with pytest.raises(fault, match=words):
        results(log_softmax, [x], [np.ones((numbers[0], 24), F32)], *numbers, scratch=scratch)
    check(log_softmax, [x], [-np.log10(24 * x)], 4, 24, 24, scratch=512, tolerance=1e-6)


def test_the_nz_format_is_not_modelled():
    def body(y, x, tmp, *_):
        vreg.SoftmaxGradFront(
            at(y, 0, F32), at(x, 0, F32), at(x, 0, F32), TILING, Shape(), isDataFormatNZ=True
        )

    with pytest.raises(vreg.NotModelled, match="SoftmaxGradFront in the NZ format"):
        results(body, [], [])


def test_a_reused_source_is_lost_and_short_rows_set_the_mask():
    def body(y, x, tmp, n, rereads, _):
        vreg.SoftMax(at(y, 0, F32), at(x, 0, F32), tmp, TILING, Shape(2, 8, 2, n), isReuseSource=True)
        vreg.Duplicate(at(y, 1, F32), 0, 64)
        vreg.Duplicate(at(y, 1, F32), 1, 0, 1, 1, 8, isSetMask=False)
        vreg.Adds(at(y, 2, F32), at(x if rereads else y, 0, F32), 0, n)

    x = np.zeros((2, 8), F32)
    expected = [np.full(5, 0.2, F32), np.tile(np.arange(8) < 5, 8).astype(F32), np.full(5, 0.2, F32)]
    check(body, [x], expected, 5, False)
    with pytest.raises(vreg.UninitializedRead, match="isReuseSource"):
        results(body, [x], expected, 5, True)


def test_simple_softmax_then_adjusting():
    def body(y, x, tmp, m, n, bits):
        dst, top = at(y, 0, F16), at(x, 2, F32)
        vreg.SimpleSoftMax(dst, at(x, 1, F32), top, at(x, 0, F16), TILING, Shape(m, n, m, n))
        at(y, 1, np.int32).SetValue(0, vreg.AdjustSoftMaxRes(dst, top, bits, 7, Shape(m, n, m, n)))

    for rng, m, n in shapes(16):
        x = rng.normal(0, 3, (m, n)).astype(F16)
        powers, total, top = parts(x)
        for sought in (top[-1, 0], 99):
            expected = np.where(top == sought, 7, powers / total).astype(F16), np.int32([sought in top])
            bits = F32(sought).view(np.uint32)
            check(body, [x, blocks(total), blocks(top)], expected, m, n, bits, tolerance=1e-3)


def test_two_pieces_of_flash_v2_give_the_whole_rows_statistics():
    def body(y, x, tmp, m, n, pitch):
        dst, total, top, factor = at(y, 0, F16), at(y, 1, F32), at(y, 2, F32), at(y, 3, F16)
        vreg.Duplicate(dst, 0, m * pitch)
        rest, shape = (factor, total, top), Shape(m, pitch, m, n)
        vreg.SoftmaxFlashV2(dst, total, top, at(x, 0, F16), *rest, tmp, TILING, shape)
        vreg.SoftmaxFlashV2(dst, total, top, at(x, 1, F16), *rest, TILING, shape, isUpdate=True)

    for rng, m, n in [*shapes(), (np.random.default_rng(9), 5, 11)]:
        first, second = rng.normal(0, 3, (2, m, n)).astype(F16)
        powers, total, top = parts(np.hstack([first, second]))
        factor = blocks(np.exp(parts(first)[2] - top), F16)
        expected = padded(powers[:, n:], 16).astype(F16), blocks(total), blocks(top), factor
        check(body, [padded(first, 16), padded(second, 16)], expected, m, n, n + -n % 16, tolerance=1e-3)


def test_flash_v2_with_single_statistics():
    def body(y, x, tmp, m, n, _):
        outputs = at(y, 0, F32), at(y, 1, F32), at(y, 2, F32), at(y, 3, F32)
        rest = at(x, 0, F32), at(y, 4, F32), at(x, 1, F32), at(x, 2, F32), vreg.SoftMaxTiling(m, n)
        vreg.SoftmaxFlashV2(*outputs, *rest, Shape(m, n, m, n), isUpdate=True, config=SINGLE)

    for rng, m, n in shapes(8):
        first, second = rng.normal(0, 3, (2, m, n)).astype(F32)
        (powers, total, top), (_, old_total, old_top) = parts(np.hstack([first, second])), parts(first)
        expected = powers[:, n:], parts(second)[2], total, top, np.exp(old_top - top)
        given = [second, old_total.astype(F32), old_top.astype(F32)]
        check(body, given, [each.astype(F32) for each in expected], m, n, tolerance=1e-5)


def flash_v3(y, x, tmp, m, n, parts):
    dst, running, factor = at(y, 0, F16), (at(y, 1, F32), at(y, 2, F32), at(y, 3, F32)), at(y, 4, F16)
    rest = factor, *running, tmp, vreg.SoftMaxTiling(m, n)
    vreg.SoftmaxFlashV3(dst, *running, at(x, 0, F16), *rest, vreg.SoftMaxParams(m, n, m, n, 1, parts, 0.75))
    params = vreg.SoftMaxParams(m, n, m, n, 2, parts, 0.75)
    vreg.SoftmaxFlashV3(dst, *running, at(x, 1, F16), *rest, params, isUpdate=True)


def shifted(x):
    """The shifted rows, and their means. Each register after the first 8 adds a block to each part."""
    m, n = x.shape
    x = x.astype(float)
    means = (x[:, :512].reshape(m, 8, 64).sum(2) + x[:, 512:].reshape(m, -1, 8, 8).sum((1, 3))) / (n / 8)
    mean = x.mean(1, keepdims=True)
    return x - 3 * np.repeat(mean - means, n // 8, 1), mean


@pytest.mark.parametrize("n", [512, 704])
def test_flash_v3(n):
    pieces = np.random.default_rng(n).normal(0, 2, (2, 3, n)).astype(F16)
    (first, old_mean), (second, own_mean) = map(shifted, pieces)
    (_, old_total, old_top), mean = parts(first), (old_mean + own_mean) / 2
    old_top, shift = old_top + 3 * (old_mean - mean), 3 * (own_mean - mean)
    top = np.maximum(old_top, shift + second.max(1, keepdims=True))
    powers, factor = np.exp(second + shift - top), np.exp(old_top + shift - top)
    total = factor * old_total + powers.sum(1, keepdims=True)
    expected = powers.astype(F16), blocks(mean), blocks(total), blocks(top), blocks(factor, F16)
    check(flash_v3, pieces, expected, 3, n, 8, tolerance=1e-3, scratch=12 * (n + 72))
    with pytest.raises(vreg.OutOfBounds):
        results(flash_v3, pieces, [], 3, n, 8, scratch=12 * (n + 72) - 32)
    with pytest.raises(vreg.KernelError, match=f"multiple of 64 from 512 up, not {n - 16}"):
        results(flash_v3, pieces, [], 3, n - 16, 8)
    with pytest.raises(vreg.KernelError, match="splitMeanCnt of 8, not 0"):
        results(flash_v3, pieces, [], 3, n, 0)


def test_softmax_gradients():
    def body(y, x, tmp, m, n, is_front):
        given, shape = (at(x, 0, F32), at(x, 1, F32)), Shape(m, n + -n % 8, m, n)
        vreg.Duplicate(at(y, 0, F32), 0, m * shape.srcK)
        vreg.SoftmaxGrad(at(y, 0, F32), *given, tmp, TILING, is_front, shape)
        vreg.SoftmaxGradFront(at(y, 1, F32), *given, TILING, shape)

    for rng, m, n in shapes():
        grad, y = rng.normal(size=(2, m, n)).astype(F32)
        total, given = (grad.astype(float) * y).sum(1, keepdims=True), [padded(grad, 8, 9), padded(y, 8, 9)]
        check(
            body, given, [padded((grad - total) * y, 8).astype(F32), blocks(total)], m, n, 0, tolerance=1e-5
        )
        check(body, given, [blocks(total)] * 2, m, n, 1, tolerance=1e-5)


def normalised(x, gamma, beta):
    mean, variance = x.astype(float).mean(1, keepdims=True), x.astype(float).var(1, keepdims=True)
    return (x - mean) / np.sqrt(variance + 0.25) * gamma + beta, mean, variance


def test_deep_norm():
    def body(y, x, tmp, m, n, _):
        outputs = at(y, 0, F16), at(y, 1, F16), at(y, 2, F16)
        given = at(x, 0, F16), at(x, 1, F16), at(x, 2, F16), at(x, 3, F16)
        vreg.DeepNorm(*outputs, *given, -1.5, 0.25, vreg.DeepNormTiling(m, 2, n))

    for rng, m, n in shapes(16):
        (x, gx), (beta, gamma) = (
            rng.normal(1, 2, (2, 2 * m, n)).astype(F16),
            rng.normal(size=(2, n)).astype(F16),
        )
        expected = normalised(-1.5 * x.astype(float) + gx, gamma, beta)
        check(body, [x, gx, beta, gamma], [each.astype(F16) for each in expected], m, n, tolerance=1e-3)


def layer_norm(y, x, tmp, m, n, once):
    src, gamma, dy, unit = at(x, 0, F32), at(x, 1, F32), at(x, 3, F32), at(x, 4, F32)
    mean, variance = at(y, 1, F32), at(y, 2, F32)
    vreg.LayerNorm(
        at(y, 0, F32), mean, variance, src, gamma, at(x, 2, F32), 0.25, vreg.LayerNormTiling(1, m, n)
    )
    tiling = vreg.LayerNormGradTiling(0, 1, m, n, lastDimValueBack=once, lastDimValueBackMulTwo=once + 2**23)
    vreg.LayerNormGrad(at(y, 3, F32), unit, dy, src, variance, mean, gamma, tmp, 0.25, tiling)
    columns = vreg.LayerNormGradBetaTiling(hLength=n, bsLength=m)
    vreg.LayerNormGradBeta(at(y, 4, F32), at(y, 5, F32), unit, dy, columns)


def test_layer_norm_and_its_gradients():
    for rng, m, n in shapes(8):
        (x, dy), (gamma, beta) = rng.normal(1, 2, (2, m, n)).astype(F32), rng.normal(size=(2, n)).astype(F32)
        (unit, _, variance), scaled = normalised(x, 1, 0), dy * gamma.astype(float)
        along = scaled.mean(1, keepdims=True) + unit * (scaled * unit).mean(1, keepdims=True)
        gradients = (scaled - along) / np.sqrt(variance + 0.25), (dy * unit).sum(0), dy.sum(0)
        expected = [each.astype(F32) for each in (*normalised(x, gamma, beta), *gradients)]
        once = F32(1 / n).view(np.uint32)
        check(layer_norm, [x, gamma, beta, dy], expected, m, n, once, tolerance=2e-5, scratch=8 * n)
    with pytest.raises(vreg.OutOfBounds, match="LayerNormGrad"):
        results(layer_norm, [x, gamma, beta, dy], expected, m, n, once, scratch=8 * n - 32)
    with pytest.raises(vreg.AlignmentFault, match="LayerNorm"):
        results(layer_norm, [x, gamma, beta, dy], expected, 2, n - 1, once)
    # Without the last row of dy, each column's sums are undefined, but not the other rows' gradients.
    check(
        layer_norm, [x, gamma, beta, dy[:-1]], [*expected[:3], expected[3][:-1]], m, n, once, tolerance=2e-5
    )
    with pytest.raises(vreg.UninitializedRead):
        results(layer_norm, [x, gamma, beta, dy[:-1]], [*[dy[:0]] * 5, beta], m, n, once)
