"""ArgMaxGrad in C++ gives the bits and the faults of the Python one."""

import linecache

import numpy as np
import pytest
from test_arg_max_grad import assert_same_bits, edge_shape, operands, scattered, usable_modes

import vreg
from vreg.kernels.arg_max_grad import OPERATOR, arg_max_grad, from_cpp

FAULTS = {
    "row_stride": (vreg.AlignmentFault, "Duplicate(assist[row * inner]"),
    "stream_round_down": (vreg.UninitializedRead, "DataCopyPad(yGm_"),
    "ub_budget": (vreg.OutOfBounds, "InitBuffer(idxQueue_"),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_every_mode_gives_the_same_bits(dtype):
    rng = np.random.default_rng(1)
    for _ in range(40):
        shape = edge_shape(rng, dtype)
        arguments = operands(rng, shape, dtype)
        for mode in usable_modes(shape, dtype):
            y = from_cpp.arg_max_grad(*arguments, 1, mode)
            assert_same_bits(y, scattered(*arguments), (shape, mode))
            assert y.tobytes() == arg_max_grad(*arguments, 1, mode).tobytes()


@pytest.mark.parametrize("bug", OPERATOR.bugs, ids=lambda bug: bug.name)
def test_the_three_faults_are_those_of_the_python_kernel(bug):
    arguments, (kind, line) = operands(np.random.default_rng(0), bug.case.shape, "f4"), FAULTS[bug.name]
    with vreg.options(chip=vreg.Chip(cores=bug.case.cores or 64)):
        with pytest.raises(kind) as python:
            arg_max_grad(*arguments, 1, bug=bug.name)
        with pytest.raises(kind) as cpp:
            from_cpp.arg_max_grad(*arguments, 1, bug=bug.name)
    assert (cpp.value.errcode, cpp.value.core) == (python.value.errcode, python.value.core)
    assert line in linecache.getline(cpp.value.filename, cpp.value.lineno)
