"""Two copies of one core to the same bytes of GM, with nothing to order them."""

import numpy as np
import pytest
from checks.support import I32, fetch, numbers, raises

import vreg


@vreg.kernel
def copy_twice(y, x, ordered):
    """Rows of 8 go to y at 0 and 12, and then rows of 6 at 2 and 14."""
    first, second = fetch(x, 16), fetch(x + 16, 16)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, first, vreg.DataCopyExtParams(2, 32, 0, 16))
    if ordered:
        vreg.PipeBarrier(vreg.PIPE_MTE3)
    vreg.DataCopyPad(y + 2, second, vreg.DataCopyExtParams(2, 24, 0, 24))  # fault


def agreeing():
    x = numbers(32)
    x[16:22], x[24:30] = x[2:8], x[10:16]
    return x


def test_equal_values_are_only_a_warning():
    y = np.zeros(20, I32)
    with pytest.warns(vreg.HazardWarning, match="two copies of one core write the same values"):
        copy_twice[1](y, agreeing(), False)
    assert np.array_equal(y, [*numbers(8), 0, 0, 0, 0, *numbers(16)[8:]])


@pytest.mark.filterwarnings("ignore:two copies of one core")
@pytest.mark.parametrize("index", [16, 21, 24, 29])
def test_one_value_that_differs_is_a_race(index):
    x, y = agreeing(), np.zeros(20, I32)
    x[index] += 1 << 24
    with raises(vreg.Race, "may overwrite `y`"):
        copy_twice[1](y, x, False)
    copy_twice[1](y, x, True)
    assert x[index] in y
