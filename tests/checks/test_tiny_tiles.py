"""Many tiny copies that walk through GM, which the checks record by their shortest paths."""

import warnings

import numpy as np
import pytest
from checks.support import I32, fetch, numbers, raises

import vreg

pytestmark = pytest.mark.usefixtures("each_tier")
TILES = 300


@vreg.callee
def put(y, tile, count):
    vreg.DataCopyPad(y, tile, vreg.DataCopyExtParams(1, 4 * count, 0, 0))  # fault


@vreg.kernel
def walk_then_read(y, x, start, awaited, probe):
    """A flag follows the first `awaited` copies, and is waited for only after all of them."""
    tile, back = fetch(x, 8), fetch(x, 8)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for index in range(TILES):
        if index == awaited:
            vreg.SetFlag(vreg.HardEvent.MTE3_MTE2, 0)
        put(y + start + 2 * index, tile, 2)
        vreg.SetFlag(vreg.HardEvent.V_S, 0)  # time passes
        vreg.WaitFlag(vreg.HardEvent.V_S, 0)
    vreg.WaitFlag(vreg.HardEvent.MTE3_MTE2, 0)
    padding = vreg.DataCopyPadExtParams(False, 0, 0, 0)
    vreg.DataCopyPad(back, y + start + probe, vreg.DataCopyExtParams(1, 4, 0, 0), padding)  # fault


@pytest.mark.parametrize("start", [0, 16384 - 201])
@pytest.mark.parametrize("awaited", [1, 61, 62, 63, 100, 101, 299])
def test_joined_ranges_keep_the_time_of_a_flag(start, awaited):
    y = np.zeros(start + 2 * TILES, I32)
    for probe in (0, 2 * awaited - 1):
        walk_then_read[1](y, numbers(8), start, awaited, probe)
    assert np.array_equal(y[start:], np.tile(numbers(2), TILES))
    for probe in (2 * awaited, 2 * TILES - 1):
        with raises(vreg.Race, "`y`"):
            walk_then_read[1](y, numbers(8), start, awaited, probe)


@vreg.kernel
def read_behind(y, x, lag):
    """Each trip writes two elements, and reads the two that lie `lag` before them."""
    tile, back = fetch(x, 8), fetch(x, 8)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    padding = vreg.DataCopyPadExtParams(False, 0, 0, 0)
    for index in range(1, TILES):
        vreg.PipeBarrier(vreg.PIPE_ALL)
        put(y + 2 * index, tile, 2)
        at = 2 * index - (lag if index == TILES - 9 else 2)
        vreg.DataCopyPad(back, y + at, vreg.DataCopyExtParams(1, 8, 0, 0), padding)  # fault


def test_a_walk_is_checked_against_the_other_pipe():
    y = np.zeros(2 * TILES, I32)
    read_behind[1](y, numbers(8), 2)
    with raises(vreg.Race, "`y`"):
        read_behind[1](y, numbers(8), 1)


@vreg.kernel
def walk_on_each_core(y, x, pitch):
    tile = fetch(x + 8 * vreg.GetBlockIdx(), 8)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for index in range(TILES):
        put(y + pitch * vreg.GetBlockIdx() + 2 * index, tile, 2)


@pytest.mark.parametrize("threads", [1, 2])
def test_walks_of_two_cores_that_meet_compare_their_values(threads):
    x, y = np.tile(numbers(8), 2), np.zeros(4 * TILES, I32)
    with vreg.options(threads=threads):
        with warnings.catch_warnings(action="error"):
            walk_on_each_core[2](vreg.Out(y), x, 2 * TILES)
        assert np.array_equal(y, np.tile(numbers(2), 2 * TILES))
        with pytest.warns(vreg.HazardWarning, match="same values"):
            walk_on_each_core[2](y, x, 2 * TILES - 2)
        x[9] += 1
        with raises(vreg.Race, "same bytes", core=1):
            walk_on_each_core[2](y, x, 2 * TILES - 2)


@vreg.kernel
def walk_and_poke(y, x, at):
    tile = fetch(x + 8 * vreg.GetBlockIdx(), 8)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    if vreg.GetBlockIdx() == 0:
        for index in range(TILES):
            put(y + 2 * index, tile, 2)
    else:
        put(y + at, tile, 1)


@pytest.mark.parametrize("at", [0, 2, 3, 4, 301, 2 * TILES - 1])
def test_each_byte_of_a_walk_is_compared(at):
    with vreg.options(threads=1), raises(vreg.Race, "same bytes", core=1):
        walk_and_poke[2](np.zeros(2 * TILES, I32), numbers(16), at)


@vreg.kernel
def pass_through(y, x, unordered):
    """Each trip uses the same bytes of the UB. One of them does not wait for the last copy out."""
    tile = fetch(x, 8)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for index in range(10):
        vreg.DataCopy(tile, x + 8 * index, 8)  # fault
        vreg.PipeBarrier(vreg.PIPE_ALL)
        put(y + 8 * index, tile, 8)
        if index != unordered:
            vreg.PipeBarrier(vreg.PIPE_ALL)


def test_a_copy_that_repeats_is_checked_each_time():
    y = np.zeros(80, I32)
    pass_through[1](y, numbers(80), -1)
    assert np.array_equal(y, numbers(80))
    with raises(vreg.Race):
        pass_through[1](y, numbers(80), 7)
