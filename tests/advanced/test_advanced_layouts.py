"""Gates, Exp by a series, filters, padding and transposes, against NumPy."""

import math

import ml_dtypes
import numpy as np
import pytest
from advanced.staging import at, check, padded, results, run, shapes

import vreg
from vreg import DataFormat, TransposeType

F16, F32, U8, U16 = np.float16, np.float32, np.uint8, np.uint16


def test_gates():
    def body(y, x, tmp, n, *_):
        vreg.GeGLU(at(y, 0, F32), at(x, 0, F32), at(x, 1, F32), tmp, n)
        vreg.SwiGLU(at(y, 1, F32), at(x, 0, F32), at(x, 1, F32), 1.5, n)
        vreg.ReGlu(at(y, 2, F32), at(x, 0, F32), at(x, 1, F32), n)

    for rng, _, n in shapes():
        given = rng.normal(0, 2, (2, n)).astype(F32)
        x, g = given.astype(float)
        gelu = g / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (g + 0.044715 * g**3)))
        expected = [(x * each).astype(F32) for each in (gelu, g / (1 + np.exp(-1.5 * g)), np.maximum(g, 0))]
        check(body, given, expected, n, tolerance=2e-7)


def test_exp_by_a_series():
    def body(y, x, tmp, n, *_):
        vreg.Exp(at(y, 0, F32), at(x, 0, F32), n, taylorExpandLevel=2)
        vreg.Exp(at(y, 1, F32), at(x, 0, F32), tmp, n, taylorExpandLevel=200)
        vreg.Exp(at(y, 2, F32), at(x, 0, F32), tmp, n, taylorExpandLevel=0)

    x = np.random.default_rng(0).uniform(-20, 20, 77).astype(F32)
    rough, ends = np.exp(np.floor(x)) * (1 + x % 1 + (x % 1) ** 2 / 2), F32([np.inf, -np.inf, np.nan])
    expected = [np.append(each, np.exp(ends)) for each in (rough, np.exp(x), np.exp(x))]
    check(body, [np.append(x, ends)], expected, 80, tolerance=1e-6, scratch=256)
    with pytest.raises(vreg.OutOfBounds, match="taylorExpandLevel=200"):
        results(body, [x], [], 77, scratch=224)


def drop_out(y, x, tmp, m, n, pitch):
    vreg.DropOut(at(y, 0, F16), at(x, 0, F16), at(x, 1, U8), 0.7, vreg.DropOutShapeInfo(m, n, pitch))


def test_drop_out_chooses_its_mode():
    for rng, m, n in shapes(16, 400):
        x, kept = rng.uniform(0.5, 9, (m, n)).astype(F16), rng.integers(0, 2, (m, n), U8)
        bits = np.packbits(kept, 1, "little")
        for mask in (kept, padded(np.pad(kept, ((0, 0), (0, 1))), 32, 9), bits, padded(bits, 16, 9)):
            check(drop_out, [x, mask], [kept * x * F16(1 / 0.7)], m, n, mask.shape[1])


def test_only_kept_elements_need_to_be_defined():
    x, expected = np.full(29, 0.7, F16), [(np.arange(32) < 29).astype(F16)]
    check(drop_out, [x, U8([255, 255, 255, 31])], expected, 1, 32, 4, tolerance=1e-3)
    for mask in ([255, 255, 255, 63], [255, 255, 255]):
        with pytest.raises(vreg.UninitializedRead):
            results(drop_out, [x, U8(mask)], expected, 1, 32, 4)
    with pytest.raises(vreg.KernelError, match="needs 4 bytes in each row, but maskLastAxis is 2"):
        results(drop_out, [], [], 1, 32, 2)
    with pytest.raises(vreg.AlignmentFault, match="DropOut"):
        results(drop_out, [], [], 2, 32, 6)


def test_select():
    def body(y, x, tmp, m, n, pitch):
        info = vreg.SelectWithBytesMaskShapeInfo(m, n, pitch)
        vreg.Select(at(y, 0, F32), at(x, 0, F32), 5, at(x, 1, U16), tmp, info)
        vreg.SelectWithBytesMask(at(y, 1, F32), 5, at(x, 0, F32), at(x, 1, U16), tmp, info)

    for rng, m, n in shapes(8):
        x, mask = rng.normal(size=(m, n)).astype(F32), rng.integers(0, 2, (m, n), U16) << 9
        check(body, [x, padded(mask, 16)], [np.where(mask, 5, x), np.where(mask, x, 5)], m, n, n + -n % 16)
    check(body, [x[:0], np.ones(16, U16)], [np.full(16, 5, F32)], 1, 16, 16)
    with pytest.raises(vreg.UninitializedRead):
        results(body, [x[:0], np.eye(1, 16, dtype=U16)], [np.full(16, 5, F32)], 1, 16, 16)
    with pytest.raises(vreg.KernelError, match="needs 32 elements in each row, but has 16"):
        results(body, [], [], 1, 32, 16)


def pad(y, x, tmp, m, n, left):
    tiling = vreg.PadTiling(m, n, n if n % 8 else n - 5)
    vreg.Pad(at(y, 0, F32), at(x, 0, F32), vreg.PadParams(left, 3, -7), tiling)


def test_pad():
    for rng, m, n in shapes(8):
        x = rng.normal(size=(m, n)).astype(F32)
        check(pad, [x], [np.where(np.isin(np.arange(n), [n - 5, n - 4, n - 3]), -7, x)], m, n, 0)
        check(pad, [x[:, 5:]], [np.pad(x[:, 5:], ((0, 0), (2, 3)), constant_values=-7)], m, n - 5, 2)
    with pytest.raises(vreg.KernelError, match="2 elements on the left of rows of whole blocks"):
        results(pad, [], [], 1, 16, 2)
    with pytest.raises(vreg.KernelError, match="each end must fit in one register"):
        results(pad, [], [], 1, 63, 2)


def test_unpad_in_place():
    def body(y, x, tmp, m, n, right):
        vreg.UnPad(at(x, 0, F16), at(x, 0, F16), vreg.UnPadParams(0, right), tmp, vreg.UnPadTiling(m, n))
        vreg.Adds(at(y, 0, F16), at(x, 0, F16), 0, m * (n - right))

    for rng, m, n in shapes(16):
        x, right = rng.normal(size=(m, n)).astype(F16), rng.integers(1, 16)
        check(body, [x.ravel()[:-right]], [x[:, :-right]], m, n, right)
    with pytest.raises(vreg.UninitializedRead):
        results(body, [x.ravel()[: -right - 1]], [x[:, :-right]], m, n, right)
    with pytest.raises(vreg.KernelError, match="17 elements: a row has 16 in its last register"):
        results(body, [], [], 1, 144, 17)


def test_transposes_of_three_axes():
    def body(y, x, tmp, a, b, c):
        tiling = vreg.ConfusionTransposeTiling(a, b, c)
        vreg.Transpose(at(y, 0, U16), at(x, 0, U16), TransposeType.TRANSPOSE_ND2ND_021, tiling)
        vreg.Transpose(at(y, 1, U16), at(x, 0, U16), tmp, TransposeType.TRANSPOSE_ND2ND_102, tiling)
        vreg.ConfusionTranspose(at(y, 2, U16), at(x, 0, U16), TransposeType.TRANSPOSE_ND2ND_210, tiling)

    for rng, m, n in shapes(longest=70):
        x = rng.integers(0, 2**16, (m, n, 3), U16)
        check(body, [x], [x.transpose(order) for order in ((0, 2, 1), (1, 0, 2), (2, 1, 0))], m, n, 3)
    check(body, [x.ravel()[:-1]], [x.transpose(0, 2, 1).ravel()[:-1]], m, n, 3)
    with pytest.raises(vreg.UninitializedRead):
        results(body, [x.ravel()[:-1]], [x], m, n, 3)
    with pytest.raises(vreg.OutOfBounds):
        results(body, [], [], 2**31, 2**31, 4)
    with pytest.raises(vreg.Race, match="overlaps"):
        shape = vreg.ConfusionTransposeTiling(1, 4, 4)
        run(lambda dst, src, tmp: vreg.Transpose(src, src, TransposeType.TRANSPOSE_ND2ND_021, shape), x)


def test_transposes_of_blocks():
    tiling = vreg.ConfusionTransposeTiling(8, 2, 3, 32, 16, 2, 256, 16, 256)

    def body(y, x, tmp, height, is_lacking, _):
        vreg.Transpose(at(y, 0, F32), at(x, 0, F32), tmp, TransposeType.TRANSPOSE_NZ2ND_0213, tiling)
        vreg.Transpose(at(y, 1, F32), at(x, 0, F32), TransposeType.TRANSPOSE_NZ2NZ_0213, tiling)
        flat = vreg.ConfusionTransposeTiling(8, height, 96)
        vreg.Transpose(at(y, 2, F32), at(x, 0, F32), TransposeType.TRANSPOSE_ND2ND_ONLY, flat)
        if is_lacking:
            vreg.Transpose(at(y, 0, F32), at(x, 0, F32), TransposeType.TRANSPOSE_NZ2ND_012_WITH_N, tiling)

    def nz(x):
        return np.stack(np.split(x, x.shape[-1] // 16, -1), -3)

    x = np.random.default_rng(0).normal(size=(2, 3, 16, 32)).astype(F32)
    expected = [x.swapaxes(1, 2), nz(x.swapaxes(1, 2)), nz(x).reshape(32, 96).T]
    check(body, [nz(x)], expected, 32, scratch=1024)
    with pytest.raises(vreg.OutOfBounds):
        results(body, [], [], 32, scratch=992)
    with pytest.raises(vreg.KernelError, match="not 24 by 96"):
        results(body, [], [], 24)
    with pytest.raises(vreg.NotModelled, match="Transpose with TRANSPOSE_NZ2ND_012_WITH_N"):
        results(body, [], [], 32, True)


@pytest.mark.parametrize("blocked", [DataFormat.NDC1HWC0, DataFormat.FRACTAL_Z_3D])
def test_trans_data_there_and_back(blocked):
    there, back = (
        vreg.TransDataConfig(DataFormat.NCDHW, blocked),
        vreg.TransDataConfig(blocked, DataFormat.NCDHW),
    )
    dtype = ml_dtypes.bfloat16

    def body(y, x, tmp, n, c, w):
        shape = (n, c, 2, 1, w)
        vreg.TransData(at(y, 0, dtype), at(x, 0, dtype), tmp, vreg.TransDataParams(shape, ()), config=there)
        vreg.TransData(at(x, 1, dtype), at(y, 0, dtype), tmp, vreg.TransDataParams((), shape), config=back)
        rows = vreg.UnPadTiling(n * c * 2, w + -w % 16)
        vreg.UnPad(at(y, 1, U16), at(x, 1, U16), vreg.UnPadParams(0, -w % 16), rows)

    for n, c, w in ((3, 19, 5), (18, 5, 7), (2, 16, 15 + (blocked is DataFormat.NDC1HWC0))):
        x = np.random.default_rng(n).integers(1, 2**16, (n, c, 2, w), U16)
        groups = padded(np.moveaxis(x, 1, -1), 16).reshape(n, 2, w, -1, 16).swapaxes(2, 3)
        if blocked is DataFormat.FRACTAL_Z_3D:
            groups = padded(np.moveaxis(groups, 0, -1), 16).swapaxes(-1, -2)
        check(body, [padded(x, 16, 7)], [groups, x], n, c, w, scratch=65536)
    with pytest.raises(vreg.OutOfBounds, match="TransData"):
        results(body, [], [], 1, 16, 16, scratch=1024)
