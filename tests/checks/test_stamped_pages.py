"""Races are exact to the byte, whether an access covers whole pages of stamps or parts of them."""

import numpy as np
import pytest

import vreg

SIZE = 8192


@vreg.kernel
def copies_then_read(x, starts, lengths, count, fenced, probe):
    """Only the first `fenced` copies are ordered before the scalar read."""
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, SIZE)
    tile = buffer.Get(np.uint8)
    vreg.DataCopy(tile, x, SIZE)
    for index in range(count + 1):
        if index <= fenced:
            vreg.PipeBarrier(vreg.PIPE_ALL)
        else:
            vreg.PipeBarrier(vreg.PIPE_MTE2)
        if index < count:
            vreg.DataCopy(tile + starts.GetValue(index), x, lengths.GetValue(index))
    tile.GetValue(probe)


@vreg.kernel
def read_then_write(y, x, starts, lengths, count, fenced, first, length):
    """Only the first `fenced` copies out, which end anywhere, are ordered before the last copy in."""
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, SIZE)
    tile = buffer.Get(np.uint8)
    vreg.DataCopy(tile, x, SIZE)
    for index in range(count):
        if index <= fenced:
            vreg.PipeBarrier(vreg.PIPE_ALL)
        params = vreg.DataCopyExtParams(1, lengths.GetValue(index), 0, 0)
        vreg.DataCopyPad(y + SIZE * index, tile + starts.GetValue(index), params)
    if length == 1:
        tile.SetValue(first, 0)
    else:
        vreg.DataCopy(tile + first, x, length)


def ranges(rng, unit):
    """Starts, lengths, how many are fenced, and the bytes of the others."""
    count = int(rng.integers(2, 7))
    starts = rng.integers(0, SIZE, count) & -rng.choice([32, 1024], count)
    lengths = np.minimum(rng.integers(1, rng.choice([100, 4000], count)) + unit - 1 & -unit, SIZE - starts)
    fenced, touched = int(rng.integers(count)), np.zeros(SIZE, bool)
    for start, length in zip(starts[fenced:], lengths[fenced:], strict=True):
        touched[start : start + length] = True
    return starts.astype(np.int32), lengths.astype(np.int32), fenced, touched


def probes(starts, lengths):
    edges = np.concatenate([starts, starts + lengths, np.arange(0, SIZE, 1024)])
    return [int(each) for each in np.unique([edges - 1, edges]) if 0 <= each < SIZE]


def races(launch, *arguments):
    try:
        launch(*arguments)
    except vreg.Race:
        return True
    return False


@pytest.mark.parametrize("seed", range(12))
def test_a_read_races_exactly_where_an_unordered_copy_wrote(seed):
    starts, lengths, fenced, touched = ranges(np.random.default_rng(seed), 32)
    given = np.zeros(SIZE, np.uint8), starts, lengths, len(starts), fenced
    for probe in probes(starts, lengths):
        assert races(copies_then_read[1], *given, probe) == touched[probe], probe


@pytest.mark.parametrize("seed", range(12))
def test_a_write_races_exactly_if_an_unordered_copy_read_one_of_its_bytes(seed, each_tier):
    rng = np.random.default_rng(seed)
    starts, lengths, fenced, touched = ranges(rng, 1)
    given = np.zeros(6 * SIZE, np.uint8), np.zeros(SIZE, np.uint8), starts, lengths, len(starts), fenced
    for probe in probes(starts, lengths):
        assert races(read_then_write[1], *given, probe, 1) == touched[probe], probe
        first = probe & -32
        length = min(32 * int(rng.integers(1, 100)), SIZE - first)
        assert races(read_then_write[1], *given, first, length) == touched[first:][:length].any(), first
