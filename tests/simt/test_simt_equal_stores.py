"""Threads that all store one value may read it back."""

import numpy as np
import pytest
from checks.support import I32, scratch

import vreg
from vreg import Simt

ONE_DIFFERS, ONE_SKIPS, READS_FIRST, OVERWRITES, LAST_DIFFERS = range(1, 6)


@vreg.simt_vf
def read_back(y, cell, odd_one, mistake, stride, has_barrier):
    me = Simt.blockIdx.x * Simt.blockDim.x + Simt.threadIdx.x
    mine, bug = cell + stride * Simt.threadIdx.x, mistake * (me == odd_one)
    if bug == READS_FIRST:
        mine.GetValue(0)
    for value in range(6 if bug == OVERWRITES else 7, 8):
        if bug != ONE_SKIPS:
            mine.SetValue(0, 8 if bug == ONE_DIFFERS else value)
    if has_barrier:
        Simt.ThreadBarrier()
    y.SetValue(me, mine.GetValue(0))
    if bug == LAST_DIFFERS:
        mine.SetValue(0, 8)


@vreg.simt_vf
def all_lanes(y, cell, skipped):
    if Simt.threadIdx.x != skipped:
        cell.SetValue(0, 7)
    y.SetValue(Simt.threadIdx.x, cell.GetValue(0))


@vreg.kernel
def in_ub(y, skipped):
    tile = scratch(8)
    vreg.Duplicate(tile, 0, 8)
    Simt.VF_CALL(all_lanes, 96, y, tile, skipped)


def run(cores, threads, *arguments):
    y = np.zeros(cores * threads, I32)
    read_back[cores, threads](y, np.zeros(threads, I32), *arguments)
    return y


@pytest.mark.parametrize(
    ("cores", "threads", "stride", "has_barrier"),
    [(1, 96, 0, False), (3, 40, 0, False), (3, 1, 0, False), (3, 64, 1, False), (3, 64, 1, True)],
)
def test_a_thread_may_read_what_it_and_the_others_store(cores, threads, stride, has_barrier):
    assert (run(cores, threads, 0, 0, stride, has_barrier) == 7).all()
    for odd_one in (0, cores * threads // 2, cores * threads - 1):
        for mistake in range(ONE_DIFFERS, LAST_DIFFERS + 1):
            with pytest.raises(vreg.Race):
                run(cores, threads, odd_one, mistake, stride, has_barrier)


def test_after_a_barrier_the_store_of_any_thread_of_the_core_will_do():
    assert (run(3, 40, 45, ONE_SKIPS, 0, True) == 7).all()
    with pytest.raises(vreg.Race):
        run(3, 40, 45, ONE_DIFFERS, 0, True)


def test_every_lane_must_have_stored():
    y = np.zeros(96, I32)
    in_ub[1](y, -1)
    assert (y == 7).all()
    for skipped in (0, 5, 31, 50, 95):
        with pytest.raises(vreg.Race, match=f"thread {skipped} "):
            in_ub[1](y, skipped)
