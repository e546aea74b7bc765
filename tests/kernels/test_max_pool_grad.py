import itertools
import linecache

import numpy as np
import pytest
from operator_checks import assert_same_on_every_chip, assert_sweep_passes, source_line, whole_numbers

import vreg
from vreg.kernels.max_pool_grad_with_argmax import OPERATOR, compute_tiling, max_pool_grad_with_argmax
from vreg.kernels.pooling import forward_argmax, pooling_axes

# x's shape, ksize, strides, pads, dilation, ceil_mode, and the pooled plane by PyTorch's formula
POOLS = [
    ((1, 1, 4, 4), (2, 2), (2, 2), (0, 0), (1, 1), False, (2, 2)),
    ((2, 3, 23, 30), (3, 3), (2, 2), (1, 1), (1, 1), True, (12, 16)),
    ((3, 40, 3, 3), (2, 2), (2, 2), (1, 1), (1, 1), True, (2, 2)),
    ((1, 2, 20, 21), (5, 3), (1, 1), (2, 0), (1, 3), False, (20, 15)),
    ((1, 1, 3, 1500), (2, 4), (1, 3), (0, 2), (1, 1), False, (2, 501)),
    ((1, 2, 40, 40), (1, 2), (9, 5), (0, 0), (1, 1), False, (5, 8)),
]


def pool_by_loops(x, grad, ksize, strides, pads, dilation):
    """argmax and the gradient, one window at a time."""
    argmax, dx = np.empty(grad.shape, np.int32), np.zeros(x.shape, np.float32)
    for n, c, *window in np.ndindex(grad.shape):
        taps = [
            [p for p in range(o * s - pad, o * s - pad + k * d, d) if 0 <= p < size]
            for o, k, s, pad, d, size in zip(window, ksize, strides, pads, dilation, x.shape[2:], strict=True)
        ]
        h, w = max(itertools.product(*taps), key=x[n, c].__getitem__)
        argmax[n, c, *window] = h * x.shape[3] + w
        dx[n, c, h, w] += grad[n, c, *window]
    return argmax, dx.astype(x.dtype)


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_both_kernels_agree_with_plain_loops(pool, dtype):
    shape, *attrs, pooled = pool
    x, grad = whole_numbers(shape, dtype), whole_numbers(shape[:2] + pooled, dtype, 2)
    argmax, dx = pool_by_loops(x, grad, *attrs[:4])
    np.testing.assert_array_equal(forward_argmax(x, *pooling_axes(shape[2:], *attrs)), argmax)
    for method in ("vector", "scalar"):
        assert_same_on_every_chip(
            lambda m=method: max_pool_grad_with_argmax(x, grad, argmax, *attrs, method=m), dx
        )
    nhwc = [np.moveaxis(a, 1, -1).copy() for a in (x, grad, argmax.astype(np.int64), dx)]
    assert_same_on_every_chip(lambda: max_pool_grad_with_argmax(*nhwc[:3], *attrs, "NHWC"), nhwc[3])


def test_windows_that_share_a_register_never_overlap():
    for width, ksize, stride in itertools.product(range(5, 30), (2, 3, 5), (1, 2, 3)):
        down, across = pooling_axes((12, width), ksize, stride, 0, 1, False)
        spacing = compute_tiling(1, down, across).spacing
        h, w = np.divmod(np.arange(down.windows * across.windows), across.windows)
        overlap = (abs(h[:, None] - h) * stride < ksize) & (abs(w[:, None] - w) * stride < ksize)
        first, second = np.nonzero(np.triu(overlap, 1))
        assert ((second - first) % spacing).all()


def one_plane(dtype, **change):
    grad, argmax = np.ones((1, 1, 2, 2), dtype), np.array([[[[0, 3], [13, 10]]]], np.int32)
    given = {"x": np.zeros((1, 1, 4, 4), dtype), "grad": grad, "argmax": argmax, "ksize": 2, "strides": 2}
    return max_pool_grad_with_argmax(**given | change)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_no_v_s_is_a_race_at_the_scalar_read(dtype):
    with pytest.raises(vreg.Race, match="V_S") as caught:
        one_plane(dtype, bug="no_v_s")
    assert "dx.GetValue(p)" in source_line(caught.value)


def test_no_s_v_is_a_race_at_the_cast_which_float32_lacks():
    with pytest.raises(vreg.Race, match="S_V") as caught:
        one_plane(np.float16, bug="no_s_v")
    assert "vreg.Cast(" in source_line(caught.value)
    assert np.flatnonzero(one_plane(np.float32, bug="no_s_v")).tolist() == [0, 3, 10, 13]


def test_no_membar_warns_at_the_gather_only_when_windows_share_a_maximum():
    x, grad = np.array([[[[0, 0, 9, 0, 0]]]], np.float32), np.array([[[[1, 2]]]], np.float32)

    def run(argmax, bug):
        return (
            max_pool_grad_with_argmax(x, grad, np.array([[[argmax]]]), (1, 3), (1, 2), bug=bug)
            .ravel()
            .tolist()
        )

    with pytest.warns(vreg.HazardWarning, match="LocalMemBar") as caught:
        run([2, 2], "no_membar")
    assert "Reg.Gather(total" in linecache.getline(caught[0].filename, caught[0].lineno)
    assert run([2, 2], None) == [0, 0, 3, 0, 0]
    assert run([1, 3], "no_membar") == [0, 1, 0, 2, 0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"argmax": np.array([[[[0, 3], [13, 5]]]])}, r"holds 5 at .*\(0, 0, 1, 1\)"),
        ({"argmax": np.array([[[[2, 3], [13, 10]]]])}, "holds 2"),
        ({"argmax": np.array([[[[2**32, 3], [13, 10]]]])}, "outside that window"),
        ({"argmax": np.array([[[[-1, 3], [13, 10]]]])}, "holds -1"),
        ({"grad": np.ones((1, 1, 2, 2), np.float16)}, "float32, not float16"),
        ({"x": np.ones((4, 4), np.float32)}, "4 dimensions"),
        ({"strides": 1}, r"grad must have shape \(1, 1, 3, 3\)"),
        ({"strides": 0}, "strides must be"),
        ({"ksize": (1, 2, 2, 1)}, "one or two integers"),
        ({"ksize": 5}, "no window"),
        ({"pads": 2}, "at most half"),
        ({"ceil_mode": "no"}, "ceil_mode"),
        ({"data_format": "NC1HWC0"}, "NCHW"),
        ({"method": "simt"}, "vector, scalar"),
        ({"method": "vector", "bug": "no_v_s"}, "with bug no_v_s"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        one_plane(np.float32, **change)


def test_edge_sweep():
    assert_sweep_passes(OPERATOR, 120)
