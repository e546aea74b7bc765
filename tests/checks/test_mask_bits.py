"""A stored mask keeps the definedness of each bit, so a kernel may compare more elements than it uses."""

import numpy as np
import pytest
from checks.support import NO_PAD, deliver, exactly, fetch, raises, round_up, scratch

import vreg

GT, CHOOSE = vreg.CMPMODE.GT, vreg.SELMODE.VSEL_TENSOR_TENSOR_MODE


@vreg.kernel
def positive(y, x, counts, calls, used, *, by_repeats):
    """For each count, y = 1 where x > 0, and else 0. The last call selects `used` elements."""
    tile, ones, zeros, out = (
        scratch(256, x.dtype),
        scratch(256, x.dtype),
        scratch(256, x.dtype),
        scratch(256, x.dtype),
    )
    bits, lanes, sizes = scratch(64, np.uint8), vreg.lanes(x.dtype), fetch(counts, calls)
    vreg.Duplicate(ones, 1, 256)
    vreg.Duplicate(zeros, 0, 256)
    for call in range(calls):
        vreg.PipeBarrier(vreg.PIPE_ALL)
        count = sizes.GetValue(call)
        wanted = used if call == calls - 1 else count
        vreg.DataCopyPad(tile, x, exactly(count, x.itemsize), NO_PAD)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.Compare(bits, tile, zeros, GT, round_up(count, lanes))
        if by_repeats:
            vreg.Select(out, bits, ones, zeros, CHOOSE, lanes, 256 // lanes, vreg.BinaryRepeatParams())
        else:
            vreg.Select(out, bits, ones, zeros, CHOOSE, wanted)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.DataCopyPad(y, out, exactly(wanted, x.itemsize))  # fault


@pytest.mark.parametrize("tier", ["cold", "hot"])
@pytest.mark.parametrize(
    ("dtype", "by_repeats"), [(np.float32, False), (np.float32, True), (np.float16, False)]
)
def test_exactly_the_compared_elements_can_be_selected(dtype, by_repeats, tier):
    rng = np.random.default_rng(5)
    x = rng.standard_normal(256).astype(dtype)
    for count in (1, 7, 13, 63, 65, 130, 255, *rng.integers(1, 255, 8).tolist()):
        # Earlier calls repeat, and leave more defined bits in the same byte.
        counts, y = np.int32([*[count | 7] * 6, *[count] * 6]), np.zeros(256, dtype)
        if count * x.itemsize % 32 == 0:
            continue  # no filler makes the earlier elements undefined again
        with vreg.options(tier=tier):
            positive[1](y, x, counts, 12, count, by_repeats=by_repeats)
            assert np.array_equal(y[:count], x[:count] > 0)
            with raises(vreg.UninitializedRead):
                positive[1](y, x, counts, 12, count + 1, by_repeats=by_repeats)


@vreg.kernel
def select_by_unwritten_bits(y, x, compares):
    tile, bits = fetch(x, 7), scratch(32, np.uint8)
    if compares:
        vreg.Compare(bits, tile, tile, GT, 64)
    vreg.Select(tile, bits, tile, tile, CHOOSE, 7)
    deliver(y, tile, 7)


def test_known_bits_do_not_outlast_their_launch():
    x, y = np.arange(7, dtype=np.int32), np.zeros(7, np.int32)
    select_by_unwritten_bits[1](y, x, True)
    assert np.array_equal(y, x)
    with raises(vreg.UninitializedRead, at=None):
        select_by_unwritten_bits[1](y, x, False)


@vreg.kernel
def outside(y, x, count, shorter):
    """y = x where it is not strictly between 0 and 9, and else 0. One comparison may lack elements."""
    tile, other, zeros = fetch(x, count), fetch(x, count - shorter), scratch(64)
    above, below, both = scratch(16, np.uint16), scratch(16, np.uint16), scratch(16, np.uint16)
    vreg.Duplicate(zeros, 0, 64)
    vreg.Compares(above.ReinterpretCast(np.uint8), tile, 0, GT, 64)
    vreg.Compares(below.ReinterpretCast(np.uint8), other, 9, vreg.CMPMODE.LT, 64)
    vreg.And(both, above, below, 4)
    vreg.Not(above, both, 4)
    vreg.Select(tile, above, tile, zeros, CHOOSE, count)
    deliver(y, tile, count)


@pytest.mark.parametrize("count", [3, 13, 62])
def test_masks_that_are_combined_keep_the_bits_that_both_have(count):
    x, y = np.arange(count, dtype=np.int32) % 11, np.zeros(count, np.int32)
    outside[1](y, x, count, 0)
    assert np.array_equal(y, np.where((x > 0) & (x < 9), 0, x))
    with raises(vreg.UninitializedRead, at=None):
        outside[1](y, x, count, 1)
