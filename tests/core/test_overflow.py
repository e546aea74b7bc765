"""Counts, lengths and strides that change in a narrow parameter."""

import numpy as np
import pytest
from checks.support import I32, NO_PAD, VECIN, deliver, numbers, raises, scratch

import vreg
from vreg import Reg

INWARD = vreg.DataCopyMVType.OUT_TO_UB


@vreg.vf
def NarrowVF(tile, case, n):
    v, every = Reg.RegTensor(I32), Reg.CreateMask(I32)
    if case == 20:
        Reg.UpdateMask(I32, n)  # 20
    elif case == 21:
        Reg.CreateAddrReg(I32, n, 8)  # 21
    elif case == 22:
        Reg.CreateAddrReg(I32, 1, n)  # 22
    elif case == 23:
        Reg.LoadAlign(v, tile, n, every, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)  # 23
    elif case == 24:
        Reg.LoadAlign(v, tile, n, postMode=Reg.PostLiteral.POST_MODE_UPDATE)  # 24


@vreg.kernel
def narrow(x, case, n):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 4096)
    tile = buffer.Get(I32)
    if case == 0:
        vreg.DataCopy(tile, x, n)  # 0
    elif case == 1:
        vreg.DataCopy(tile, x, vreg.DataCopyParams(n, 1, 0, 0))  # 1
    elif case == 2:
        vreg.DataCopyPad(tile, x, vreg.DataCopyParams(1, n, 0, 0), NO_PAD)  # 2
    elif case == 3:
        vreg.DataCopy(tile, x, vreg.DataCopyParams(2, 1, n, 0))  # 3
    elif case == 4:
        vreg.DataCopy(tile, x, vreg.DataCopyParams(2, 1, 0, n))  # 4
    elif case == 5:
        vreg.DataCopyPad(tile, x, vreg.DataCopyExtParams(1, n, 0, 0), NO_PAD)  # 5
    elif case == 6:
        vreg.DataCopyPad(tile, x, vreg.DataCopyExtParams(1, 4), vreg.DataCopyPadExtParams(True, 0, n))  # 6
    elif case == 7:
        vreg.SetLoopModePara(vreg.LoopModeParams(n, 1), INWARD)  # 7
    elif case == 8:
        pipe.InitBuffer(vreg.TQue(VECIN), n, 32)  # 8
    elif case == 9:
        pipe.InitBuffer(vreg.TBuf(), n)  # 9
    elif case == 10:
        buffer.GetWithOffset(I32, 8, n)  # 10
    elif case == 11:
        vreg.Duplicate(tile, 1, n)  # 11
    elif case == 12:
        vreg.SetVectorMask(I32, n)  # 12
    elif case == 13:
        vreg.DataCopy(tile, x, vreg.DataCopyParams(1, 1, n, n))
    else:
        NarrowVF(tile, case, n)


WIDTHS = {0: 32, 1: 16, 2: 16, 3: 16, 4: 16, 5: 32, 6: 8, 7: 32, 8: 8, 9: 32, 10: 32, 11: 32, 12: 32}
WIDTHS |= {20: 32, 21: 16, 22: 32, 23: 16, 24: 32}


@pytest.mark.parametrize(("case", "width"), WIDTHS.items())
def test_each_narrow_parameter(case, width):
    x = numbers(256)
    narrow[1](x, case, 8)
    for given in (8 + 2**width, 8 - 2**width):
        with raises(vreg.Overflow, f" {given} becomes 8 in a parameter of type u?int{width}_t", str(case)):
            narrow[1](x, case, given)


def test_a_negative_count_is_not_unsigned():
    with raises(vreg.Overflow, "count -1 becomes 4294967295", "20"):
        narrow[1](numbers(8), 20, -1)


def test_a_stride_that_is_unused_or_that_steps_backward_is_fine():
    narrow[1](numbers(8), 13, 70000)
    narrow[1](numbers(8), 13, -3)
    narrow[1](numbers(8), 22, -8)


@vreg.kernel
def wrapped(y, x, nbytes, *, meant):
    tile = scratch(8)
    length = vreg.static_cast(np.uint16, nbytes) if meant else nbytes
    vreg.DataCopyPad(tile, x, vreg.DataCopyParams(1, length, 0, 0), NO_PAD)
    deliver(y, tile, 1)


@pytest.mark.parametrize("meant", [True, False], ids=["with a cast", "without checks"])
def test_the_value_wraps_as_on_the_chip(meant):
    y = np.zeros(1, I32)
    with vreg.options(checks=meant):
        wrapped[1](y, numbers(1), 65540, meant=meant)
    assert y[0] == 1


@vreg.kernel
def one_burst(y, x, gap):
    tile = scratch(8)
    vreg.DataCopyPad(tile, x, vreg.DataCopyExtParams(1, 12, gap, gap), NO_PAD)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, tile, vreg.DataCopyExtParams(1, 12, gap, gap))


@pytest.mark.parametrize("gap", [-100, 2**59 - 1])
def test_the_strides_of_one_burst_have_no_range(gap):
    y = np.zeros(3, I32)
    one_burst[1](vreg.Out(y), numbers(3), gap)
    assert np.array_equal(y, numbers(3))
