"""Arrays of any layout, and clear refusals of what cannot be an argument."""

import ml_dtypes
import numpy as np
import pytest

import vreg
from vreg import Reg


@vreg.vf
def double(dst, src, count):
    lanes, values = vreg.lanes(src.dtype), Reg.RegTensor(src.dtype)
    for start in range(0, count, lanes):
        mask, _ = Reg.UpdateMask(src.dtype, count - start)
        Reg.LoadAlign(values, src + start)
        Reg.Add(values, values, values, mask)
        Reg.StoreAlign(dst + start, values, mask)


@vreg.kernel
def double_kernel(dst, src, count):
    for index in range(count):
        dst.SetValue(index, 2 * src.GetValue(index))


def unaligned(array):
    view = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


LAYOUTS = {
    "contiguous": np.copy,
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "big-endian": lambda array: array.astype(">f4"),
    "unaligned": unaligned,
}
calls = pytest.mark.parametrize("call", [double, double_kernel[1]], ids=["vf", "kernel"])
VALUES = np.arange(70, dtype=np.float32).reshape(7, 10)


@calls
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_every_layout_gives_the_same_result(call, layout):
    source, target, both = layout(VALUES), layout(VALUES * 0), layout(VALUES)
    call(vreg.Out(target), source, 70)
    call(both, both[...], 70)
    for array, expected in ((source, VALUES), (target, 2 * VALUES), (both, 2 * VALUES)):
        np.testing.assert_array_equal(array, expected)


@calls
def test_read_only_arrays_can_be_read_and_not_written(call):
    source, target = np.broadcast_to(np.float32(3), (70,)), np.zeros(70, np.float32)
    call(target, source, 70)
    assert (target == 6).all()
    target.flags.writeable = False
    with pytest.raises(ValueError, match="`dst`, a read-only array"):
        call(target, VALUES, 70)
    assert (target == 6).all()


@calls
def test_empty_and_zero_dimensional_arrays(call):
    call(vreg.Out(np.zeros((0, 3), np.float32)), np.zeros(0, np.float32), 0)
    target = np.zeros((), np.float32)
    call(vreg.Out(target), np.array(4, np.float32), np.int64(1))
    assert target == 8


@calls
def test_a_view_is_not_written_past_its_end(call):
    memory = np.zeros(80, np.float32)
    with pytest.raises(vreg.OutOfBounds, match="`dst`"):
        call(memory[:69], VALUES, 70)
    assert not memory[69:].any()


def test_overlapping_views_are_one_memory_in_gm():
    memory = np.ones(5, np.float32)
    double_kernel[1](memory[1:], memory[:-1], 4)
    assert memory.tolist() == [1, 2, 4, 8, 16]
    with pytest.raises(ValueError, match="overlap"):
        double_kernel[1](memory[::2], memory, 3)


@calls
@pytest.mark.parametrize(
    ("source", "error", "cause"),
    [
        (np.zeros(4), TypeError, "`src` is an array of float64"),
        (np.array(["a"], object), TypeError, "object"),
        (np.zeros(4, ml_dtypes.int4), TypeError, "int4x2_t"),
        ([1.0, 2.0], TypeError, "`src` is a list"),
        (2**70, OverflowError, "64 bits"),
    ],
)
def test_bad_arguments_are_named(call, source, error, cause):
    with pytest.raises(error, match=cause):
        call(np.zeros(4, np.float32), source, 0)


def test_arrays_larger_than_the_ub_are_refused():
    big = np.zeros(70000, np.float32)
    with pytest.raises(ValueError, match="UB holds 253952"):
        double(big, big, 1)


@pytest.mark.parametrize("shape", [0, -1, 2**20, 1.5, (1, 2**20), (1, 2, 3)])
def test_bad_launches_are_refused(shape):
    with pytest.raises((TypeError, ValueError), match=r"launch|declare"):
        double_kernel[shape](VALUES, VALUES, 0)


def test_options_nest_and_are_checked():
    with vreg.options(checks=False), vreg.options(threads=1) as inner:
        assert (inner.checks, inner.threads) == (False, 1)
    assert vreg.get_options().checks
    for bad in ({"threads": 0}, {"chip": 3}, {"checks": "no"}):
        with pytest.raises((TypeError, ValueError), match=next(iter(bad))), vreg.options(**bad):
            pass
    with pytest.raises(ValueError, match="ub_size"):
        vreg.Chip(ub_size=2**20)
