"""Copies in up to five dimensions, against NumPy's strided views and padding."""

import numpy as np
import pytest
from checks.support import I32, Event, deliver, fetch, numbers, raises, scratch, sync
from numpy.lib.stride_tricks import as_strided

import vreg

ROOM = 4096
Info, Params = vreg.NdDmaLoopInfo, vreg.NdDmaParams


@vreg.kernel
def gathered(y, x, info, value, *, nearest):
    tile = fetch(y, ROOM)
    vreg.DataCopy(tile + 1, x, Params(info, value), config=vreg.NdDmaConfig(nearest))
    deliver(y, tile, ROOM)


def random_loops(rng):
    """Any order of the dimensions on each side, with broadcasts, and with gaps between rows."""
    while True:
        sizes = rng.choice([1, 1, 2, 3, 5, 37], 5)
        left, right = rng.choice([0, 0, 1, 2], (2, 5)) * (rng.random() < 0.5)
        strides = []
        for extents in (sizes, left + sizes + right):
            each, span = [0] * 5, 1
            for axis in rng.permutation(5) if rng.random() < 0.6 else range(5):
                each[axis] = span = span + (rng.random() < 0.15)
                span *= extents[axis]
            strides.append(each)
            if span >= ROOM:
                break
        else:
            source = strides[0] * (rng.random(5) < 0.75)
            return Info(*(tuple(map(int, each)) for each in (source, strides[1], sizes, left, right)))


@pytest.mark.parametrize(
    ("dtype", "nearest"), [(np.uint8, False), (np.int16, True), (np.float32, False), (np.int64, False)]
)
def test_random_copies_write_their_elements_and_no_others(dtype, nearest):
    rng, size = np.random.default_rng(5), np.dtype(dtype).itemsize
    x, value = rng.integers(1, 100, ROOM).astype(dtype), 0 if size == 8 else 111
    for _ in range(150):
        info, y = random_loops(rng), np.full(ROOM, 120, dtype)
        source = as_strided(x, info.loopSize, np.multiply(info.loopSrcStride, size))
        widths = list(zip(info.loopLpSize, info.loopRpSize, strict=True))
        padded = np.pad(source, widths, "edge") if nearest else np.pad(source, widths, constant_values=value)
        expected = y.copy()
        as_strided(expected[1:], padded.shape, np.multiply(info.loopDstStride, size))[...] = padded
        gathered[1](y, x, info, value, nearest=nearest)
        assert np.array_equal(y, expected), info


@vreg.kernel
def rows_of(y, x, info, ordered):
    tile = scratch(32)
    vreg.DataCopy(tile, x, Params(info))
    if ordered:
        sync(Event.MTE2_MTE3)
    vreg.DataCopy(y, tile, 32)


@pytest.mark.parametrize(
    ("info", "ordered", "kind", "text"),
    [
        (Info((0, 1), (1, 8), (7, 4)), 1, vreg.UninitializedRead, r"\+ 28 bytes"),
        (Info((0, 2), (1, 8), (8, 4)), 1, vreg.OutOfBounds, "leaves the GM tensor `x`"),
        (Info((0, 1), (1, 9), (8, 4)), 1, vreg.OutOfBounds, "leaves `buffer`"),
        (Info((0, 1), (1, 7), (8, 4)), 1, vreg.OutOfBounds, "loops of a copy overlap"),
        (Info((0, -1), (1, 8), (8, 4)), 1, vreg.OutOfBounds, "source stride -1"),
        (Info((0, 1), (1, 8), (8, 2**20)), 1, vreg.OutOfBounds, "the most is 2..20 - 1"),
        (Info((0, 1), (1, 8), (8, 2**32 + 4)), 1, vreg.Overflow, "4294967300"),
        (Info((0, 1), (1, 8), (8, 4)), 0, vreg.Race, "MTE2_MTE3"),
    ],
)
def test_a_faulty_broadcast_and_its_twin(info, ordered, kind, text):
    y = np.zeros(32, I32)
    rows_of[1](y, numbers(4), Info((0, 1), (1, 8), (8, 4)), 1)
    assert np.array_equal(y, numbers(4).repeat(8))
    with pytest.raises(kind, match=text):
        rows_of[1](y, numbers(4), info, ordered)


@vreg.kernel
def from_workspace(y, w, step):
    """Only every other element of the workspace is ever written."""
    slots, tile = w.ReinterpretCast(I32), scratch(8)
    for i in range(8):
        vreg.WriteGmByPassDCache(slots + 2 * i, i)
    sync(Event.S_MTE2)
    vreg.DataCopy(tile, slots, Params(Info((step,), (1,), (8,))))
    sync(Event.MTE2_MTE3)
    vreg.DataCopy(y, tile, 8)  # fault


def test_only_the_elements_that_are_read_must_be_written():
    y = np.zeros(8, I32)
    from_workspace[1](y, vreg.Workspace(64), 2)
    assert y.tolist() == list(range(8))
    with raises(vreg.UninitializedRead, r"\+ 4 bytes"):
        from_workspace[1](y, vreg.Workspace(64), 1)


@vreg.kernel
def read_again(y, refreshes, meets):
    tile, params = scratch(8), Params(Info((1,), (1,), (8,)))
    for _ in range(2):
        vreg.DataCopy(tile, y, params)  # fault
        sync(Event.MTE2_V)
        vreg.Adds(tile, tile, 1, 8)
        deliver(y, tile, 8)
        if meets:
            vreg.SyncAll()
        if refreshes:
            vreg.NdDmaDci()


@pytest.mark.parametrize("meets", [0, 1])
def test_the_cache_must_be_emptied_after_a_write(meets):
    y = numbers(8)
    read_again[1](y, 1, meets)
    assert np.array_equal(y, numbers(8) + 2)
    with raises(vreg.Race, "NdDmaDci"):
        read_again[1](y, 0, meets)
