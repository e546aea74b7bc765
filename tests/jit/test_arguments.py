"""Arrays of any layout, and clear refusals of what cannot be an argument."""

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import vreg
from vreg import Reg
from vreg.jit import views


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


@vreg.vf
def mark(first, second):
    first.SetValue(0, 1)
    second.SetValue(0, 2)


@pytest.mark.parametrize("second", [np.s_[2:], np.s_[2::2], np.s_[::-1]])
def test_a_direct_call_refuses_to_write_overlapping_views(second):
    memory = np.zeros(8, np.float32)
    for first in (memory[:4], vreg.Out(memory[:4])):
        with pytest.raises(ValueError, match="`first` is written and overlaps `second`"):
            mark(first, memory[second])
    assert not memory.any()


def test_a_direct_call_may_read_overlapping_views_and_write_interleaved_ones():
    @vreg.vf
    def difference(dst, a, b):
        dst.SetValue(0, a.GetValue(0) - b.GetValue(0))

    memory = np.float32([5, 8, 0, 0, 0])
    difference(vreg.Out(memory[4:]), memory[1:4], memory[:3])
    mark(memory[::2], memory[1::2])
    assert memory.tolist() == [1, 2, 0, 0, 3]


@calls
def test_an_output_never_loses_to_a_strided_input(call):
    memory = np.ones(140, np.float32)
    with pytest.raises(ValueError, match="overlaps `src`"):
        call(vreg.Out(memory[:70]), memory[::2], 70)
    call(vreg.Out(memory[1::2]), memory[::2], 70)
    assert memory.tolist() == [1, 2] * 70


@calls
@pytest.mark.parametrize("wrap", [vreg.Out, np.asarray])
@pytest.mark.parametrize("strides", [(0, 0), (0, 4), (4, 4), (40, 2)])
def test_elements_that_share_memory_are_read_but_not_written(call, wrap, strides):
    memory, target = np.zeros(70, np.float32), np.ones(70, np.float32)
    view = as_strided(memory, (7, 10), strides)
    with pytest.raises(ValueError, match="`dst` is written, but its elements overlap"):
        call(wrap(view), VALUES, 70)
    call(wrap(target), view, 70)
    assert not memory.any() and not target.any()


def test_overlap_within_an_array_agrees_with_a_count_of_its_bytes():
    rng, memory = np.random.default_rng(0), np.zeros(1000, np.int16)
    for _ in range(1000):
        shape, strides = rng.integers(0, 4, 3), rng.integers(-12, 13, 3)
        used = [strides @ index + byte for index in np.ndindex(*shape) for byte in (0, 1)]
        assert views.overlaps_itself(as_strided(memory[500:], shape, strides)) == (len({*used}) < len(used))


@calls
@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("hard", [False, True])
def test_a_masked_array_is_written_under_its_mask_which_stays(call, step, hard):
    array = np.ma.array(np.zeros(70 * step, np.float32), mask=True, hard_mask=hard)
    call(vreg.Out(array[::step]), VALUES, 70)
    assert (array.data[::step] == 2 * VALUES.ravel()).all() and array.mask.all()


def test_only_the_written_elements_of_a_strided_array_are_written_back(capsys):
    memory = np.zeros(4, np.float32)

    class Meddler:  # as another thread might, while the call runs
        def __str__(self):
            memory[2] = 9
            return ""

    meddler = Meddler()

    @vreg.kernel
    def write_first(dst):
        print(meddler)
        dst.SetValue(0, 1)

    with vreg.options(step=True):
        write_first[1](memory[::2])
    assert memory.tolist() == [1, 0, 9, 0]


@calls
@pytest.mark.parametrize("layout", ["contiguous", "strided"])
@pytest.mark.parametrize("count", [0, 8, 64, 69])
def test_an_output_that_is_also_an_input_is_defined_and_must_be_written(call, layout, count):
    array = LAYOUTS[layout](VALUES)
    call(vreg.Out(array), array, 70)
    np.testing.assert_array_equal(array, 2 * VALUES)
    with pytest.raises(vreg.UnwrittenOutput, match=f"bytes {4 * count}..279, from element {count}"):
        call(vreg.Out(array), array, count)
    with vreg.options(checks=False):
        call(vreg.Out(array), array, count)


def test_an_output_in_place_may_be_updated_atomically_but_not_left_alone():
    @vreg.kernel
    def increment(src, dst, *, writes):
        if writes:
            vreg.AtomicAdd(dst, 1)

    array = np.int32([4])
    increment[3](array, vreg.Out(array), writes=True)
    assert array == 7
    with pytest.raises(vreg.UnwrittenOutput):
        increment[3](array, vreg.Out(array), writes=False)


def test_a_read_only_view_does_not_stop_writes_to_the_same_array():
    @vreg.kernel
    def increment(src, dst):
        dst.SetValue(0, src.GetValue(0) + 1)

    memory = np.zeros(4, np.float32)
    frozen = memory[::2]
    frozen.flags.writeable = False
    increment[1](frozen, memory[::2])
    assert memory.tolist() == [1, 0, 0, 0]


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
