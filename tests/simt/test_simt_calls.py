"""The values of SIMT calls, against NumPy and plain Python."""

import math
import statistics

import numpy as np
import pytest

import vreg
from vreg import Simt

LANES = np.arange(32)


@vreg.simt_vf
def where_am_i(y):
    t, b, size, grid = Simt.threadIdx, Simt.blockIdx, Simt.blockDim, Simt.gridDim
    at = ((((b.z * grid.y + b.y) * grid.x + b.x) * size.z + t.z) * size.y + t.y) * size.x + t.x
    y.SetValue(at, at * 32 + Simt.laneid())


def test_indices_in_three_dimensions():
    y = np.empty(24 * 105, np.int64)
    where_am_i[Simt.Dim3(2, 3, 4), Simt.Dim3(7, 5, 3)](vreg.Out(y))
    assert np.array_equal(y, np.arange(len(y)) * 32 + np.arange(len(y)) % 105 % 32)


@pytest.mark.parametrize("sizes", [4, (0, 32), (1, 2049), (65536, 1), (1, 2.0), (1, (1, 2, 3, 4))])
def test_a_bad_launch_is_refused(sizes):
    with pytest.raises((TypeError, ValueError), match=r"grid|block"):
        where_am_i[sizes]


@vreg.simt_vf
def warp_calls(y, step, width):
    lane = Simt.threadIdx.x
    results = (
        Simt.asc_shfl(lane, step, width),
        Simt.asc_shfl_up(lane, step, width),
        Simt.asc_shfl_down(lane, step, width),
        Simt.asc_shfl_xor(lane, step, width),
    )
    for row, result in enumerate(results):
        y.SetValue(32 * row + lane, result)
    if lane % 3 == 1:
        votes = Simt.asc_ballot(lane > step), Simt.asc_all(lane > step), Simt.asc_any(lane > 30)
        totals = Simt.asc_reduce_add(lane), Simt.asc_reduce_min(lane), Simt.asc_reduce_max(lane * -1.0)
        for row, result in enumerate((*votes, *totals)):
            y.SetValue(128 + row, result)


@pytest.mark.parametrize(("step", "width"), [(0, 32), (3, 32), (5, 8), (9, 8), (17, 16)])
def test_shuffles_votes_and_reductions(step, width):
    y, start, active = np.empty(134, np.int64), LANES // width * width, range(1, 32, 3)
    warp_calls[1, 32](vreg.Out(y), step, width)
    assert y[:128].reshape(4, 32).tolist() == [
        (start + step % width).tolist(),
        np.where(LANES - step >= start, LANES - step, LANES).tolist(),
        np.where(LANES + step < start + width, LANES + step, LANES).tolist(),
        np.where(LANES ^ step < start + width, LANES ^ step, LANES).tolist(),
    ]
    assert y[128:].tolist() == [sum(1 << i for i in active if i > step), step < 1, 1, sum(active), 1, -1]


ATOMICS = {
    Simt.AtomicAdd: lambda old, x: old + x,
    Simt.AtomicSub: lambda old, x: (old - x) % 2**32,
    Simt.AtomicMax: max,
    Simt.AtomicMin: min,
    Simt.AtomicExch: lambda old, x: x,
    Simt.AtomicAnd: lambda old, x: old & x,
    Simt.AtomicOr: lambda old, x: old | x,
    Simt.AtomicXor: lambda old, x: old ^ x,
    Simt.AtomicInc: lambda old, x: 0 if old >= x else old + 1,
    Simt.AtomicDec: lambda old, x: x if old == 0 or old > x else old - 1,
}


@vreg.simt_vf
def atomics(cells, olds, x, halves, *, calls):
    thread = Simt.threadIdx.x
    for row, call in enumerate(calls):
        olds.SetValue(40 * row + thread, call(cells + row, x.GetValue(thread)))
    Simt.AtomicCas(cells + len(calls), thread + 9, thread + 10)
    Simt.AtomicAdd(halves, 0.5)


def test_atomics_return_the_old_value():
    x, cells = np.random.default_rng(0).integers(0, 20, 40, np.uint32), np.full(11, 9, np.uint32)
    olds, halves = np.empty((10, 40), np.uint32), np.ones(1, np.float16)
    atomics[1, 40](cells, vreg.Out(olds), x, halves, calls=tuple(ATOMICS))
    for row, update in enumerate(ATOMICS.values()):
        after = [*olds[row, 1:].tolist(), cells[row]]
        assert after == list(map(update, olds[row].tolist(), x.tolist()))
    assert (set(olds[:, 0]), cells[10], halves[0]) == ({9}, 49, 21)


MATHS = {
    Simt.expf: math.exp,
    Simt.Log2: math.log2,
    Simt.Tanh: math.tanh,
    Simt.Rsqrt: lambda x: x**-0.5,
    Simt.erfcf: math.erfc,
    Simt.Cos: math.cos,
    Simt.Round: lambda x: math.floor(x + 0.5),
}


@vreg.simt_vf
def maths(y, x, *, calls):
    for row, call in enumerate(calls):
        y.SetValue(50 * row + Simt.threadIdx.x, call(x.GetValue(Simt.threadIdx.x)))


def test_maths():
    x, y = np.linspace(0.3, 7, 50, dtype=np.float32), np.empty((len(MATHS), 50), np.float32)
    maths[1, 50](vreg.Out(y), x, calls=tuple(MATHS))
    assert np.allclose(y, [list(map(each, x.tolist())) for each in MATHS.values()], rtol=1e-6, atol=0)


def test_inverse_error_functions():
    tails = 10.0 ** -np.array([1, 2, 3, 4.5, 7, 15, 30, 44])
    x = np.float32([*np.linspace(0.01, 0.99, 35), 1 - 2**-24, *tails, 1.5, 1.9999, -0.5, 0, 1, 2])
    y = np.empty((3, 50), np.float32)
    maths[1, 50](vreg.Out(y), x, calls=(Simt.Normcdfinv, Simt.Erfcinv, Simt.Erfinv))
    inside, quantile = x[:44].tolist(), statistics.NormalDist().inv_cdf
    np.testing.assert_allclose(y[0, :44], list(map(quantile, inside)), 1e-6, 1e-12)
    np.testing.assert_allclose(y[1, :46], [-quantile(q / 2) / 2**0.5 for q in x[:46].tolist()], 1e-6)
    np.testing.assert_allclose(list(map(math.erf, y[2, :44].tolist())), inside, 1e-6, 3e-45)
    np.testing.assert_array_equal(y[1, 46:], [np.nan, np.inf, 0, -np.inf])
    np.testing.assert_array_equal(y[2, 46:], [np.float32(-0.47693628), 0, np.inf, np.nan])


@vreg.simt_vf
def integers(y, x, divisor, magic, shift):
    thread = Simt.threadIdx.x
    value = x.GetValue(thread)
    results = (
        value // divisor,
        value % divisor,
        Simt.MulHi(np.int64, value, magic),
        Simt.UintDiv(np.uint64, abs(value), magic, shift),
    )
    for row, result in enumerate(results):
        y.SetValue(64 * row + thread, result)


@pytest.mark.parametrize("divisor", [3, 77, 2**31 + 5, 2**55 + 1])
def test_wide_division(divisor):
    rng, shift = np.random.default_rng(1), (divisor - 1).bit_length()
    x = np.concatenate([rng.integers(0, 2**52, 32), rng.integers(-(2**62), 2**62, 32)])
    magic, y = 2**64 * (2**shift - divisor) // divisor + 1, np.empty((4, 64), np.int64)
    magic -= 2**64 * (magic >= 2**63)
    integers[1, 64](vreg.Out(y), x, divisor, magic, shift)
    expected = [[*divmod(each, divisor), each * magic >> 64, abs(each) // divisor] for each in x.tolist()]
    assert y.T.tolist() == expected


@vreg.simt_vf
def uses_a_barrier_of_pipes():
    vreg.PipeBarrier(vreg.PIPE_ALL)


@vreg.kernel
def asks_for_its_thread():
    Simt.GetThreadIdx()


def test_calls_keep_to_their_side():
    with pytest.raises(vreg.KernelError, match="cannot"):
        uses_a_barrier_of_pipes[1, 1]()
    with pytest.raises(vreg.KernelError, match="only be used inside a SIMT function"):
        asks_for_its_thread[1]()
