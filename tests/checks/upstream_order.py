"""Upstream's fixes of synchronisation and of queues, each cut down to its mechanism."""

import numpy as np
from checks.cases import case
from checks.support import I32, VECIN, VECOUT, Event, numbers, queue, scratch, sync

import vreg
from vreg import Race, SyncFault


@case(Race, "This queue orders only MTE2 and V", numbers(64))
def copy_out_of_an_input_queue(y, x, work, bug):
    """sync 6d86f3857"""
    inq = queue(VECIN, 1, 32)
    for start in range(0, 64, 32):
        tile = inq.AllocTensor(I32)
        vreg.DataCopy(tile, x + start, 32)  # fault
        sync(Event.MTE2_MTE3)
        vreg.DataCopy(y + start, tile, 32)
        inq.FreeTensor(tile)
        if not bug:
            sync(Event.MTE3_MTE2)


@case(Race, "if FreeTensor and AllocTensor came in between", numbers(64) + 1)
def held_buffer_refilled(y, x, work, bug):
    """sync 1a303c365"""
    inq, result = queue(VECIN, 1, 32), scratch(64)
    tile = inq.AllocTensor(I32)
    for start in range(0, 64, 32):
        vreg.DataCopy(tile, x + start, 32)  # fault
        inq.EnQue(tile)
        tile = inq.DeQue(I32)
        vreg.Adds(result + start, tile, 1, 32)
        if not bug:
            inq.FreeTensor(tile)
            tile = inq.AllocTensor(I32)
    sync(Event.V_MTE3)
    vreg.DataCopy(y, result, 64)


@case(Race, "HardEvent.MTE2_V", -numbers(64))
def negated_before_it_arrives(y, x, work, bug):
    """sync 74d43ef3a"""
    tile = scratch(32)
    for start in range(0, 64, 32):
        vreg.DataCopy(tile, x + start, 32)
        if not bug:
            sync(Event.MTE2_V)
        vreg.Muls(tile, tile, -1, 32)  # fault
        sync(Event.V_MTE3)
        vreg.DataCopy(y + start, tile, 32)
        sync(Event.MTE3_MTE2)


@case(Race, "HardEvent.V_S", np.repeat([11, 12], 8))
def scalar_loop_reuses_the_weights(y, x, work, bug):
    """sync 9d6252205"""
    weights, result = scratch(8), scratch(16)
    for sample in range(2):
        for i in range(8):
            weights.SetValue(i, x.GetValue(sample))  # fault
        sync(Event.S_V)
        vreg.Adds(result + 8 * sample, weights, 10, 8)
        if not bug:
            sync(Event.V_S)
    sync(Event.V_MTE3)
    vreg.DataCopy(y, result, 16)


@case(Race, "HardEvent.MTE2_S", [3], x=[0] * 8)
def indices_read_as_scalars_after_deque(y, x, work, bug):
    """sync a4dff7159"""
    inq = queue(VECIN, 1, 8)
    indices = inq.AllocTensor(I32)
    vreg.DataCopy(indices, x, 8)
    inq.EnQue(indices)
    indices = inq.DeQue(I32)
    if not bug:
        sync(Event.MTE2_S)
    y.SetValue(indices.GetValue(0), 3)  # fault


@case(Race, "HardEvent.MTE3_V", np.repeat([0, 1], 8))
def copy_barrier_does_not_hold_the_vector_pipe(y, x, work, bug):
    """sync bd0f726cb"""
    tile = scratch(8)
    for row in range(2):
        vreg.Duplicate(tile, row, 8)  # fault
        sync(Event.V_MTE3)
        vreg.DataCopy(y + 8 * row, tile, 8)
        if bug:
            vreg.PipeBarrier(vreg.PIPE_MTE3)
        else:
            sync(Event.MTE3_V)


@case(SyncFault, "is still in its queue", np.repeat([0, 1], 8))
def enqueued_once_for_each_row(y, x, work, bug):
    """queue-flag aa85969bd"""
    outq = queue(VECOUT, 1, 16)
    tile = outq.AllocTensor(I32)
    for row in range(2):
        vreg.Duplicate(tile + 8 * row, row, 8)
        if bug or row == 1:
            outq.EnQue(tile)  # fault
    vreg.DataCopy(y, outq.DeQue(I32), 16)


@vreg.callee
def add_one_and_free(result, inq, tile):
    vreg.Adds(result, tile, 1, 8)
    inq.FreeTensor(tile)


@case(SyncFault, "is already free", numbers(16) + 1)
def freed_by_callee_and_caller(y, x, work, bug):
    """queue-flag 9bbcd24a7"""
    inq, result = queue(VECIN, 1, 8), scratch(16)
    for start in range(0, 16, 8):
        tile = inq.AllocTensor(I32)
        vreg.DataCopy(tile, x + start, 8)
        inq.EnQue(tile)
        add_one_and_free(result + start, inq, inq.DeQue(I32))
        if bug:
            inq.FreeTensor(tile)  # fault
    sync(Event.V_MTE3)
    vreg.DataCopy(y, result, 16)
