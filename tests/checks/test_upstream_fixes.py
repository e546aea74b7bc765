"""Each bug that upstream fixed raises the right fault at the right line, and its repair runs clean."""

import csv

import pytest
from checks import upstream_bounds, upstream_order, upstream_values
from checks.cases import cases_in
from checks.support import raises

import vreg

CASES = cases_in(upstream_bounds, upstream_order, upstream_values)
STEPPED = [
    *cases_in(upstream_order),
    "counters_run_into_the_next_region",
    "pitch_of_the_narrower_type",
    "two_phases_allocated_together",
    "stale_lanes_accumulated",
    "no_rows_for_an_empty_class_axis",
    "atomic_mode_left_on",
]
NOT_FAULTS = {
    "1a24d2255": "a launch of no cores is a ValueError",
    "408fe9e06": "CTRL starts as Chip.ctrl says, whatever ran before",
}


def report_of(case):
    at = None if case.fault is vreg.UnwrittenOutput else "fault"
    with raises(case.fault, case.match, at, case.errcode, case.core) as caught:
        case.run(True)
    if at is None:
        assert caught.value.filename.endswith("cases.py")  # the launch
    return str(caught.value)


@pytest.mark.filterwarnings("ignore:InitBuffer has a length of 0")
@pytest.mark.parametrize("name", CASES)
def test_the_bug_is_caught_and_the_repair_runs_clean_straight_after(name):
    report = report_of(CASES[name])
    CASES[name].check_repaired()
    with vreg.options(threads=1):
        assert report_of(CASES[name]) == report


@pytest.mark.parametrize("name", STEPPED)
def test_step_mode_gives_the_same_report(name):
    report = report_of(CASES[name])
    with vreg.options(step=True):
        assert report_of(CASES[name]) == report
        CASES[name].check_repaired()


def test_no_cores():
    with pytest.raises(ValueError, match="1 to 65535 cores, not 0"):
        upstream_bounds.stale_tail_size.kernel[0]


def test_every_listed_fix_has_a_case_of_its_kind(shared):
    with (shared / "bugs/real-fixes.tsv").open(encoding="utf-8") as file:
        listed = {row["commit"]: row["kind"] for row in csv.DictReader(file, delimiter="\t")}
    described = (each.kernel.__doc__.split() for each in CASES.values())
    covered = {commit: kind for kind, *commits in described for commit in commits}
    assert covered == {commit: kind for commit, kind in listed.items() if commit not in NOT_FAULTS}
