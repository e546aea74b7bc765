"""The C form of the vector interface, copies by slices, and turns between cores."""

from pathlib import Path

import numpy as np
import pytest

import vreg

HEADER = Path(__file__).with_name("interface.h")


def test_the_c_interface_computes_and_is_checked():
    kernel = vreg.load_cpp(HEADER, "round_rows")
    x = np.random.default_rng(0).uniform(-50, 50, (3, 130)).astype(np.float32)
    y = np.empty((3, 128), np.int16)
    kernel[1](vreg.Out(y), x, 768, True)
    scaled = np.where(x < 0, x * np.float32(1000), x)[:, :128]
    np.testing.assert_array_equal(y, np.floor(scaled).clip(-32768, 32767))
    with pytest.raises(vreg.Race, match="asc_loadalign"):
        kernel[1](vreg.Out(y), x, 768, False)
    with pytest.raises(vreg.UninitializedRead):
        kernel[1](vreg.Out(y), x, 512, True)


def test_a_copy_by_slices_takes_what_numpy_does():
    x, y = np.arange(300, dtype=np.float32).reshape(2, 6, 25), np.empty((2, 3, 16), np.float32)
    vreg.load_cpp(HEADER, "slices")[1](vreg.Out(y), x)
    np.testing.assert_array_equal(y, x[:, 1::2, np.r_[3:11, 14:22]])


@pytest.mark.parametrize(("name", "size", "result"), [("in_turn", 1, 123123), ("in_groups", 17, 11)])
def test_cores_that_wait_for_each_other_do_not_race(name, size, result):
    kernel, values = vreg.load_cpp(HEADER, name), np.zeros(size, np.int32)
    kernel[3](values, np.zeros(512, np.int32), True)
    assert values[-1] == result
    with pytest.raises(vreg.Race):
        kernel[3](np.zeros(size, np.int32), np.zeros(512, np.int32), False)
