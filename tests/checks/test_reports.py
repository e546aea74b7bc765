"""The text of one report of each class."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from checks import scale

import vreg

SAVED = Path(__file__).with_name("reports")
BUGS = [bug.name.lower() for bug in scale.Bug]


def caught(bug):
    with pytest.raises((vreg.Fault, vreg.HazardWarning)) as raised:
        scale.run(bug)
    return raised.value


@pytest.mark.parametrize("step", [False, True])
@pytest.mark.parametrize("bug", BUGS)
def test_saved_report(bug, step):
    with vreg.options(step=step):
        error = caught(bug)
        assert np.array_equal(scale.run(), 2 * np.arange(24))
    assert f"vreg.{type(error).__name__}: {error}\n" == (SAVED / f"{bug}.txt").read_text(encoding="utf-8")


def test_a_fault_survives_the_trip_from_a_worker_process():
    fault = caught("alignment")
    copy = pickle.loads(pickle.dumps(fault))
    assert (type(copy), str(copy), vars(copy)) == (vreg.AlignmentFault, str(fault), vars(fault))


@pytest.mark.parametrize("bug", [bug for bug in BUGS if bug not in ("alignment", "sync_fault")])
def test_without_checks_only_the_chips_own_traps_remain(bug):
    with vreg.options(checks=False):
        assert scale.run(bug)[:8].tolist() == [0, 2, 4, 6, 8, 10, 12, 14]
        assert (caught("alignment").errcode, caught("sync_fault").errcode) == (340, 507034)
