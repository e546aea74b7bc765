"""Tensors at fixed addresses, pools, the scratch above all buffers, queues of depth 0, and lists."""

import numpy as np
import pytest
from checks.support import I32, VECIN, VECOUT, Event, deliver, numbers, queue, raises, scratch, sync

import vreg

CALC = vreg.TPosition.VECCALC


@vreg.kernel
def sliding(y, x, ordered, copied):
    """Each trip makes two new tensors, and reads through one what it wrote through the other."""
    for i in range(200):
        vreg.DataCopy(vreg.LocalTensor(I32, CALC, 64 * i + 32, 8), x + 8 * i, 8)
        if ordered or i < 199:
            sync(Event.MTE2_MTE3)
        vreg.DataCopy(y + 8 * i, vreg.LocalTensor(I32, CALC, 64 * i, 16) + copied, 8)  # fault


def test_tensors_at_fixed_addresses_share_their_bytes():
    x, y = numbers(1600), np.zeros(1600, I32)
    sliding[1](vreg.Out(y), x, 1, 8)
    assert np.array_equal(x, y)
    with raises(vreg.Race, "MTE2_MTE3"):
        sliding[1](y, x, 0, 8)
    with raises(vreg.UninitializedRead, "the tensor at 0x0"):
        sliding[1](y, x, 1, 0)
    with raises(vreg.OutOfBounds, "leaves the tensor at 0x0"):
        sliding[1](y, x, 1, 16)


@vreg.kernel
def allocated(y, x, first):
    allocator = vreg.LocalMemAllocator()
    allocator.Alloc(I32, first)
    tile = allocator.Alloc(I32, 8)
    vreg.DataCopy(tile, x, 8)  # fault
    sync(Event.MTE2_S)
    tile.SetValue(0, allocator.GetCurAddr())
    deliver(y, tile, 8)


def test_the_allocator_does_not_round():
    y = np.zeros(8, I32)
    allocated[1](y, numbers(8), 8)
    assert y.tolist() == [64, *range(2, 9)]
    with raises(vreg.AlignmentFault, "not aligned", errcode=80):
        allocated[1](y, numbers(8), 7)


@vreg.kernel
def under_the_stack(y, x, ordered):
    vreg.DataCopy(vreg.PopStackBuffer(I32), x, 8)
    if ordered:
        sync(Event.MTE2_V)
    tile = scratch(8)
    vreg.Duplicate(tile, 5, 8)  # fault
    vreg.Duplicate(vreg.PopStackBuffer(I32), 6, 8)
    deliver(y, tile, 8)


def test_the_stack_reserves_nothing():
    y = np.zeros(8, I32)
    under_the_stack[1](y, numbers(8), 1)
    assert (y == 5).all()
    with raises(vreg.Race, "MTE2_V"):
        under_the_stack[1](y, numbers(8), 0)


@vreg.kernel
def in_turns(y, x, ordered, nbytes):
    """Two pools have the same memory. The first keeps its buffer, and the second makes one on each trip."""
    pipe, first, second = vreg.TPipe(), vreg.TBufPool(), vreg.TBufPool()
    kept, renewed = vreg.TBuf(), vreg.TBuf()
    pipe.InitBufPool(first, 32)
    pipe.InitBufPool(second, 32, first)
    first.InitBuffer(kept, 32)
    for i in range(0, 1600, 16):
        vreg.DataCopy(kept.Get(I32), x + i, 8)
        deliver(y + i, kept.Get(I32), 8)
        first.Reset()
        second.InitBuffer(renewed, nbytes)
        vreg.DataCopy(renewed.Get(I32), x + i + 8, 8)
        sync(Event.MTE2_MTE3)
        vreg.DataCopy(y + i + 8, renewed.Get(I32), 8)
        second.Reset()
        if ordered:
            sync(Event.MTE3_MTE2)


def test_pools_that_share_memory_need_a_flag():
    x, y = numbers(1600), np.zeros(1600, I32)
    in_turns[1](vreg.Out(y), x, 1, 32)
    assert np.array_equal(x, y)
    with pytest.raises(vreg.Race, match="MTE3_MTE2"):
        in_turns[1](y, x, 0, 32)
    with pytest.raises(vreg.OutOfBounds, match="TBufPool is 32 bytes too short"):
        in_turns[1](y, x, 1, 33)


@vreg.kernel
def out_of_order(y, x, dequeued):
    pair = queue(CALC, 2, 8, 0)
    a, b = pair.AllocTensor(I32), pair.AllocTensor(I32)
    vreg.DataCopy(a, x, 8)
    pair.EnQue(a)
    vreg.DataCopy(b, x + 8, 8)
    pair.EnQue(b)
    pair.DeQue(b if dequeued else a)
    vreg.DataCopy(y, b, 8)  # fault


def test_a_queue_of_depth_0_gives_the_tensor_that_is_named():
    y = np.zeros(8, I32)
    out_of_order[1](y, numbers(16), 1)
    assert np.array_equal(y, numbers(16)[8:])
    with raises(vreg.Race, "MTE2_MTE3"):
        out_of_order[1](y, numbers(16), 0)


@vreg.kernel
def by_steps(y, x):
    both, gm = vreg.TQueBind(VECIN, VECOUT), vreg.TPosition.GM
    vreg.TPipe().InitBuffer(both, 1, 32)
    for i in range(0, 16, 8):
        tile = both.AllocTensor(I32)
        vreg.DataCopy(tile, x + i, 8)
        both.EnQue(tile, gm, VECIN)
        vreg.Adds(tile, both.DeQue(I32, gm, VECIN), 1, 8)
        both.EnQue(tile, VECOUT, gm)
        vreg.DataCopy(y + i, both.DeQue(I32, VECOUT, gm), 8)
        both.FreeTensor(tile)


def test_one_queue_orders_three_pipes_by_steps():
    y = np.zeros(16, I32)
    by_steps[1](vreg.Out(y), numbers(16))
    assert np.array_equal(y, numbers(16) + 1)


@vreg.kernel
def lengths(outputs, inputs):
    sources, targets = vreg.ListTensorDesc(inputs), vreg.ListTensorDesc(outputs)
    for i in range(sources.GetSize()):
        desc = sources.GetDesc(I32, i)
        last = desc.GetShape(desc.GetDim() - 1)
        targets.GetDataPtr(I32, desc.GetIndex()).SetValue(0, last + desc.GetDataPtr().GetValue(1))  # fault


@pytest.mark.parametrize("step", [False, True])
def test_lists_of_tensors(step):
    inputs, outputs = [numbers(2 * n).reshape(2, n) for n in (3, 4, 5)], [np.zeros(1, I32) for _ in range(3)]
    with vreg.options(step=step):
        lengths[1](list(map(vreg.Out, outputs)), inputs)
        assert np.concatenate(outputs).tolist() == [5, 6, 7]
        with raises(vreg.OutOfBounds, "no tensor 2 in a list of 2"):
            lengths[1](outputs[:2], inputs)
