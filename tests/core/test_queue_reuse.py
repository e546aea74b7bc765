"""What a queue's buffer keeps across AllocTensor and TPipe.Reset, and what VECCALC orders."""

import numpy as np
import pytest
from checks.support import I32, NO_PAD, VECIN, VECOUT, Event, numbers, queue, raises, sync

import vreg


@vreg.kernel
def framed(y, x, second_rows):
    """Rows of 8 are copied between rows of 7s that are filled once."""
    inq = queue(VECIN, 1, 64)
    slot = inq.AllocTensor(I32)
    vreg.Duplicate(slot, 7, 64)
    inq.FreeTensor(slot)
    for rows in (4, second_rows):
        slot = inq.AllocTensor(I32)
        vreg.DataCopyPad(slot + 8, x, vreg.DataCopyExtParams(rows, 32, 0, 1), NO_PAD)
        inq.EnQue(slot)
        slot = inq.DeQue(I32)
        sync(Event.V_S)
        for i in range(64):
            y.SetValue(i, slot.GetValue(i))  # fault
        inq.FreeTensor(slot)


def test_a_slot_keeps_what_the_vector_pipe_filled_but_not_what_a_copy_wrote():
    y = np.zeros((4, 2, 8), I32)
    framed[1](y, numbers(32), 4)
    assert (y[:, 0] == 7).all() and np.array_equal(y[:, 1].ravel(), numbers(32))
    with raises(vreg.UninitializedRead, r"(?s)\+ 224 bytes.*before AllocTensor"):
        framed[1](y, numbers(32), 3)


@vreg.kernel
def in_stages(y, x, shifted):
    pipe = vreg.TPipe()
    for i in range(3):
        if shifted and i:  # the output queue now takes a mutex id that nothing has used
            vreg.AllocMutexID()
            vreg.AllocMutexID()
        inq, outq = queue(VECIN, 1, 64), queue(VECOUT, 1, 64)
        a = inq.AllocTensor(I32)
        vreg.DataCopy(a, x + 64 * i, 64)  # fault
        inq.EnQue(a)
        a, b = inq.DeQue(I32), outq.AllocTensor(I32)
        vreg.Muls(b, a, 2, 64)
        inq.FreeTensor(a)
        outq.EnQue(b)
        b = outq.DeQue(I32)
        vreg.DataCopy(y + 64 * i, b, 64)
        outq.FreeTensor(b)
        pipe.Reset()


@pytest.mark.parametrize("step", [False, True])
def test_queues_made_again_after_reset_are_ordered_if_they_get_the_same_mutex_ids(step):
    y = np.zeros(192, I32)
    with vreg.options(step=step):
        in_stages[1](vreg.Out(y), numbers(192), False)
        assert np.array_equal(y, 2 * numbers(192))
        with raises(vreg.Race, "V_MTE2"):
            in_stages[1](y, numbers(192), True)


@vreg.kernel
def through_veccalc(y, x, computes):
    calc = queue(vreg.TPosition.VECCALC, 1, 64)
    for i in range(2):
        a = calc.AllocTensor(I32)
        vreg.DataCopy(a, x + 64 * i, 64)
        calc.EnQue(a)
        a = calc.DeQue(I32)
        if computes:
            vreg.Adds(a, a, 1, 64)  # fault
        vreg.DataCopy(y + 64 * i, a, 64)
        calc.FreeTensor(a)


def test_a_veccalc_queue_orders_the_copy_pipes_and_not_the_vector_pipe():
    y = np.zeros(128, I32)
    through_veccalc[1](vreg.Out(y), numbers(128), False)
    assert np.array_equal(y, numbers(128))
    with raises(vreg.Race, "orders only MTE2 and MTE3"):
        through_veccalc[1](y, numbers(128), True)
