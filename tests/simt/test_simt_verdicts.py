"""What is a fault among SIMT threads, and what is not."""

from pathlib import Path

import numpy as np
import pytest
from simt import simt_patterns as k

import vreg
from vreg import Simt

SAVED = Path(__file__).with_name("reports")
INDEX = np.arange(128, dtype=np.int32) % 5


def ints(values):
    return np.array(values, np.int32)


def run(launch, size, *arguments):
    y = np.zeros(size, np.int32)
    launch(y, *arguments)
    return y.tolist()


def summed(bug, threads=128):
    y = np.empty(2, np.int32)
    k.tree_sum[2](np.arange(2 * threads, dtype=np.int32), vreg.Out(y), threads, bug)
    return y.tolist()


def copied(size=64, shift=0, skew=0, source=None):
    y = np.empty(size, np.int32)
    k.copy[2, 32](vreg.Out(y), source or np.arange(65, dtype=np.int32), shift, skew)
    return y.tolist()


def passed_on(cores, bug):
    y, z = np.empty((2, 64), np.int32)
    k.between_copies[cores](vreg.Out(y), vreg.Out(z), bug)
    return z.tolist()


COUNTS, SUMS, RAMP = [26, 26, 26, 25, 25], [8128, 24512], list(range(64))
# Each fault's class, the run that has it if `bug` is 1, and the result if it is 0.
FAULTS = {
    "two_sites": (vreg.Race, lambda bug: run(k.two_sites[1, 64], 64, 6, bug), [6] * 64),
    "lost_update": (vreg.Race, lambda bug: run(k.count[1, 128], 5, INDEX, bug), COUNTS),
    "between_cores": (vreg.Race, lambda bug: run(k.count[128, 1], 5, INDEX, bug), COUNTS),
    "no_fence": (vreg.Race, lambda bug: run(k.publish[1, 64], 33, ints([0]), bug), [7] * 33),
    "hang": (vreg.SyncFault, lambda bug: run(k.publish[2, 64], 33, ints([0]), 2 * bug), [7] * 33),
    "lockstep": (vreg.Race, lambda bug: run(k.rotate[1, 32], 32, bug), [0] * 32),
    "two_barriers": (vreg.HazardWarning, lambda bug: k.two_barriers[1, 64](64 - 32 * bug), None),
    "no_barrier": (vreg.Race, lambda bug: summed(16 * bug), SUMS),
    "too_many_threads": (vreg.OutOfBounds, lambda bug: k.two_barriers[1, 1024 + bug](0), None),
    "outside_buffer": (vreg.OutOfBounds, lambda bug: summed(0, 128 + bug), SUMS),
    "outside_tensor": (vreg.OutOfBounds, lambda bug: copied(shift=2 * bug), RAMP),
    "misaligned": (vreg.AlignmentFault, lambda bug: copied(skew=bug), RAMP),
    "undefined": (vreg.UninitializedRead, lambda bug: copied(source=bug and vreg.Workspace(256)), RAMP),
    "unwritten": (vreg.UnwrittenOutput, lambda bug: copied(64 + bug), RAMP),
    "after_a_copy": (vreg.Race, lambda bug: passed_on(1, bug), [1] * 64),
    "before_a_copy": (vreg.Race, lambda bug: passed_on(1, 2 * bug), [1] * 64),
    "after_another_core": (vreg.Race, lambda bug: passed_on(2, bug), [1] * 64),
    "before_another_core": (vreg.Race, lambda bug: passed_on(2, 2 * bug), [1] * 64),
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("name", FAULTS)
def test_saved_report_and_repaired_twin(name, threads):
    cls, launch, result = FAULTS[name]
    with vreg.options(threads=threads):
        with pytest.raises(cls) as raised:
            launch(1)
        assert launch(0) == result
    assert f"vreg.{cls.__name__}: {raised.value}\n" == (SAVED / f"{name}.txt").read_text(encoding="utf-8")


def test_equal_values_from_two_sites_are_fine():
    assert run(k.two_sites[1, 64], 64, 5, 1) == [5] * 64


@pytest.mark.parametrize("threads", [1, 4])
def test_of_different_values_from_one_site_the_last_thread_wins(threads):
    with vreg.options(threads=threads):
        assert run(k.scatter[4, 32], 5, INDEX, np.arange(128, dtype=np.int32)) == [125, 126, 127, 123, 124]


def test_a_plain_read_may_meet_an_atomic():
    assert run(k.mark_once[2, 64], 6, INDEX) == [1] * 5 + [0]


def test_a_thread_that_has_finished_counts_as_arrived():
    assert run(k.uneven[1, 64], 200, 100) == [*range(100), *[0] * 64, *[64] * 36]


def test_lanes_of_one_warp_at_two_barriers_get_a_warning():
    with pytest.warns(vreg.HazardWarning, match="same barrier"):
        k.two_barriers[1, 32](5)


@pytest.mark.parametrize("half", [64, 32, 16, 8, 4, 2, 1])
def test_each_barrier_of_a_tree_is_needed(half):
    with pytest.raises(vreg.UninitializedRead if half == 64 else vreg.Race):
        summed(half)


@pytest.mark.parametrize("name", [name for name, (cls, *_) in FAULTS.items() if cls is vreg.Race])
def test_a_race_may_be_allowed(name):
    allowed = [vreg.Race, *[vreg.UninitializedRead] * (name == "after_another_core")]  # it reads too early
    with vreg.options(allow=allowed), pytest.warns(vreg.HazardWarning) as caught:
        FAULTS[name][1](1)
    assert any(str(each.message).startswith("allowed Race") for each in caught)


@vreg.simt_vf
def walk(y, x, n, shift, back):
    for i in range(k.me(), n, Simt.gridDim.x * Simt.blockDim.x):
        y.SetValue(i - back * (i >= 512), x.GetValue(i + shift))


def test_whole_warps_in_a_loop_are_checked_as_closely():
    x, y = np.arange(1024, dtype=np.int32), np.zeros(1024, np.int32)
    assert run(walk[2, 64], 1024, x, 1024, 0, 0) == x.tolist()
    with pytest.raises(vreg.OutOfBounds, match="thread 63"):
        walk[2, 64](y, x, 1024, 1, 0)
    with pytest.raises(vreg.OutOfBounds, match="thread 63"):
        walk[2, 64](y[:-1], x, 1024, 0, 0)
    with pytest.raises(vreg.Race):
        walk[1, 64](y, y, 1024, 0, 32)
    with pytest.raises(vreg.UninitializedRead):
        walk[1, 64](vreg.Out(y), vreg.Out(y), 1024, 0, 0)


def test_without_checks_only_the_bounds_of_tensors_remain():
    with vreg.options(checks=False):
        assert run(k.two_sites[1, 64], 64, 6, 1)[0] == 6
        with pytest.raises(vreg.OutOfBounds):
            copied(shift=2)


def test_step_mode_runs_a_block_as_one_call():
    with vreg.options(step=True):
        assert summed(0) == SUMS


def test_a_profile_keeps_the_result_and_says_what_it_assumes():
    with vreg.profile() as profile:
        assert summed(0) == SUMS
    assert "simt_issue = 1" in str(profile)


@vreg.simt_vf
def many_intervals(y, rounds, bug):
    mine = Simt.threadIdx.x
    y.SetValue(2 + Simt.blockIdx.x, 1)
    for _ in range(rounds if Simt.blockIdx.x else 0):
        y.SetValue(mine, y.GetValue(mine) + 1)
        Simt.ThreadBarrier()
    if bug and Simt.blockIdx.x:
        y.GetValue(2)


def test_a_launch_may_have_more_events_than_a_token_can_number():
    assert run(many_intervals[2, 2], 4, 600_000, 0) == [600_000, 600_000, 1, 1]
    with pytest.raises(vreg.Race, match=r"of core 0 .*\n.*y.SetValue\(2 \+"):
        run(many_intervals[2, 2], 4, 600_000, 1)


@vreg.simt_vf
def halves(y, bug):
    y.SetValue(k.me(), -1)
    y.ReinterpretCast(np.int16).SetValue(2 * k.me() + 1 + bug & 63, 0)


def test_a_narrower_access_splits_the_shadow():
    assert run(halves[1, 32], 32, 0) == [0xFFFF] * 32
    with pytest.raises(vreg.Race):
        run(halves[1, 32], 32, 1)
