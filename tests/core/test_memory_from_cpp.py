"""Tensors, pools, lists and copies, as C++ spells them."""

import linecache
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from checks.support import I32, numbers

import vreg


def load(name):
    return vreg.load_cpp(Path(__file__).with_name("memory.h"), name)


@contextmanager
def at_marked_line(kind, text):
    with pytest.raises(kind, match=text) as caught:
        yield
    assert linecache.getline(caught.value.filename, caught.value.lineno).rstrip().endswith("// fault")


def test_a_padded_transpose():
    kernel, x, y = load("Transposed"), numbers(48), np.zeros((8, 8), I32)
    kernel[1](vreg.Out(y), x, 8)
    assert np.array_equal(y, np.pad(x.reshape(6, 8).T, ((0, 0), (1, 1)), "edge"))
    with at_marked_line(vreg.OutOfBounds, "leaves `queue`|leaves the queue"):
        kernel[1](vreg.Out(y), x, 9)


def test_a_list_of_tensors():
    kernel, y = load("Listed"), np.zeros(4, I32)
    tensors = [numbers(6).reshape(2, 3), 10 * numbers(20).reshape(4, 5)]
    kernel[1](y, tensors, 1)
    assert y.tolist() == [2, 2, 5, 20]
    with at_marked_line(vreg.OutOfBounds, "no tensor 2 in a list of 2"):
        kernel[1](y, tensors, 2)


def test_sizes_shapes_and_half_bytes():
    y = np.zeros(10, I32)
    load("Sizes")[1](vreg.Out(y))
    assert y.tolist() == [64, 56, 448, 9, (vreg.Chip().ub_size - 256) // 2, 0x27, 15, 128, 1, 0]


@pytest.mark.parametrize(("name", "added"), [("Overlapping", 0), ("Stepped", 1)])
def test_races_go_by_address_and_by_the_named_step(name, added):
    kernel, y = load(name), np.zeros(64, I32)
    kernel[1](vreg.Out(y), numbers(64), True)
    assert np.array_equal(y, numbers(64) + added)
    with at_marked_line(vreg.Race, "Nothing orders"):
        kernel[1](vreg.Out(y), numbers(64), False)


def test_code_for_the_cube_matters_only_if_it_runs():
    kernel, y = load("ForTheCube"), np.zeros(1, I32)
    kernel[1](y, False)
    assert y[0] == 1
    with at_marked_line(vreg.NotModelled, "TPosition.A1"):
        kernel[1](y, True)


def test_scalar_helpers():
    y = np.zeros(7, np.int64)
    load("Scalars")[1](vreg.Out(y), 7, -2.5)
    assert y.tolist() == [61, 3, 3, 2**64 // 7 + 1, 3, -2, -1]


def test_a_cross_core_flag_hands_over_a_workspace():
    kernel, y = load("HandOver"), np.zeros((4, 8), I32)
    kernel[2](vreg.Out(y), numbers(32), vreg.Workspace(128), True)
    assert np.array_equal(y, numbers(32).reshape(4, 8)[[1, 3, 0, 2]])
    with pytest.raises(vreg.Race):
        kernel[2](vreg.Out(y), numbers(32), vreg.Workspace(128), False)


def test_counts_of_half_bytes_and_a_copy_for_the_cube():
    kernel, y = load("Nibbles"), np.zeros(11, I32)
    kernel[1](vreg.Out(y), numbers(9), False)
    assert y.tolist() == [*range(2, 10), -1, -1, -1]
    with at_marked_line(vreg.NotModelled, "NZ layout"):
        kernel[1](y, numbers(9), True)
