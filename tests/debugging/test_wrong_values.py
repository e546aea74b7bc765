"""A mismatch names the line and the core that wrote the wrong element."""

import numpy as np
import pytest

import vreg
from vreg.operators import Operator
from vreg.sweep.trial import run_trial


@vreg.kernel
def count_up(y, wrong, skipped):
    for i in range(16 * vreg.GetBlockIdx(), 16 * vreg.GetBlockIdx() + 16):
        if i == wrong:
            y.SetValue(i, -1)  # the bug
        elif i != skipped:
            y.SetValue(i, i)


def reason(*launches, step=False):
    def numbers():
        y = np.zeros(64, np.int32)
        for each in launches:
            count_up[4](y, *each)
        return y.reshape(8, 8).T

    with vreg.options(step=step):
        return run_trial(Operator(numbers, lambda: np.arange(64, dtype=np.int32).reshape(8, 8).T), {}).reason


@pytest.mark.parametrize("step", [False, True])
def test_the_last_writer_is_named(step):
    lines = reason((-1, -1), (37, -1), (-1, 37), step=step).splitlines()
    assert "at [5, 4], is -1" in lines[0]
    assert lines[1:] == [
        "Core 2 wrote that element:",
        "  test_wrong_values.py:15  y.SetValue(i, -1)  # the bug",
    ]
    assert reason((37, -1), (-1, -1), step=step) == ""


def test_an_element_that_nothing_wrote():
    assert reason((-1, 5)).endswith("\nNo core wrote that element.")


def test_a_store_of_threads_is_named():
    @vreg.simt_vf
    def number(y):
        y.SetValue(32 * vreg.Simt.GetBlockIdx() + vreg.Simt.GetThreadIdx(), vreg.Simt.GetBlockIdx())

    def numbers():
        number[2, 32](vreg.Out(y := np.empty(64, np.int32)))
        return y

    text = run_trial(Operator(numbers, lambda: np.zeros(64, np.int32)), {}).reason
    assert "Thread 0 of core 1 wrote that element:" in text and "y.SetValue(32 *" in text
