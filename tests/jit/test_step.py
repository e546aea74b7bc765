"""Step mode runs the user's Python."""

import sys

import numpy as np
import pytest

import vreg
from vreg import Reg


@vreg.vf
def shown(x):
    values, mask = Reg.RegTensor(x.dtype), Reg.MaskReg()
    Reg.LoadAlign(values, x)
    print(values)
    print(mask)
    mask, left = Reg.UpdateMask(x.dtype, 2)
    Reg.Adds(values, values, 1, mask)
    print(mask, left)
    breakpoint()


def test_registers_print_and_a_breakpoint_sees_them(capsys, monkeypatch):
    seen = []
    monkeypatch.setattr(sys, "breakpointhook", lambda: seen.append(repr(sys._getframe(1).f_locals["values"])))
    with vreg.options(step=True):
        shown(np.array([1.5, 2, 3], np.float32))
    loaded, unwritten, tail = capsys.readouterr().out.splitlines()
    assert loaded == f"RegTensor(float32) [1.5, 2.0, 3.0{', undefined' * 61}]"
    assert unwritten.count("?") > 256 and "undefined" in unwritten
    assert tail.startswith("MaskReg [10001000000") and tail.endswith("] 0")
    assert seen == [f"RegTensor(float32) [2.5, 3.0{', 0.0' * 62}]"]


def test_compiled_code_points_a_breakpoint_to_step_mode():
    with pytest.raises(vreg.KernelError, match="step=True"):
        shown(np.zeros(3, np.float32))


def test_a_fault_keeps_the_frames_for_a_post_mortem():
    @vreg.vf
    def overrun(x):
        offset = 64
        Reg.StoreAlign(x + offset, Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype))

    with pytest.raises(vreg.OutOfBounds) as caught, vreg.options(step=True):
        overrun(np.zeros(64, np.float32))
    assert [entry.locals["offset"] for entry in caught.traceback if entry.name == "overrun"] == [64]
