"""Loaded lanes race only if they are stored, reduced or used as an address."""

import numpy as np
import pytest
from checks.support import I32, NO_PAD, Event, deliver, exactly, fetch, numbers, raises, scratch, sync

import vreg
from vreg import Reg

U32 = np.uint32
both_modes = pytest.mark.parametrize("step", [False, True])


@vreg.vf
def LookUpVF(out, work, index, early):
    """The first eight elements of `work` are a table, and scratch follows them."""
    table, fill, chosen = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.RegTensor(I32)
    every, where = Reg.CreateMask(I32), Reg.RegTensor(U32)
    Reg.LoadAlign(table, work)
    Reg.LoadAlign(where, index)
    Reg.Duplicate(fill, -1)
    for turn in range(2):
        if turn == early:
            Reg.Gather(chosen, table, where)
            Reg.StoreAlign(out, chosen, every)
        else:
            Reg.StoreAlign(work + 8, fill, every)  # fault


@both_modes
@pytest.mark.parametrize("early", [0, 1], ids=["used before the store", "used after it"])
def test_a_store_races_with_the_lanes_that_a_lookup_picks(early, step):
    out, work, index = numbers(64), numbers(72), np.arange(64, dtype=U32) % 8
    with vreg.options(step=step):
        LookUpVF(out, work, index, early)
        assert out.tolist() == (index + 1).tolist()
        assert work.tolist() == [*range(1, 9), *[-1] * 64]
        index[5], work = 11, numbers(72)
        with raises(vreg.Race, "a store may overtake an earlier load of `work`"):
            LookUpVF(out, work, index, early)
    assert work.tolist() == numbers(72).tolist()


@vreg.vf
def ReverseVF(work, target, count):
    """Two loads make 256 lanes, of which `count` are widened and scattered to the elements after them."""
    low, high, zero = Reg.RegTensor(np.uint16), Reg.RegTensor(np.uint16), Reg.RegTensor(np.uint16)
    parts = (Reg.RegTensor(U32), Reg.RegTensor(U32), Reg.RegTensor(U32), Reg.RegTensor(U32))
    index = Reg.RegTensor(I32)
    Reg.LoadAlign(low, work)
    Reg.LoadAlign(high, work + 128)
    Reg.Duplicate(zero, 0)
    Reg.Interleave(parts[0].view(np.uint16), parts[1].view(np.uint16), low, zero)
    Reg.Interleave(parts[2].view(np.uint16), parts[3].view(np.uint16), high, zero)
    for number, part in enumerate(parts):
        mask, _ = Reg.UpdateMask(U32, max(count - 64 * number, 0))
        Reg.Arange(index, count - 64 * number - 64, order=Reg.IndexOrder.DECREASE_ORDER)
        Reg.Scatter((work + target).ReinterpretCast(U32), part, index.view(U32), mask)  # fault


def test_a_scatter_may_start_where_the_used_lanes_end():
    for count in range(32, 257, 32):
        work = np.arange(768, dtype=np.uint16)
        ReverseVF(work, count, count)
        assert work[count : 3 * count].view(U32).tolist() == list(range(count))[::-1]
    with raises(vreg.Race, "a store may overtake an earlier load"):
        ReverseVF(work, 96, 160)


@vreg.vf
def ConsumeVF(dst, src, table, count, use):
    v, index = Reg.RegTensor(I32), Reg.RegTensor(I32)
    mask, _ = Reg.UpdateMask(I32, count)
    if use == 3:
        Reg.Arange(index, 0)
        Reg.Gather(v, src, index.view(U32), Reg.CreateMask(I32))  # load
    else:
        Reg.LoadAlign(v, src)  # load
    if use == 1:
        Reg.Reduce(v, v, mask)
    elif use == 2:
        Reg.Gather(v, table, v.view(U32), mask)
    Reg.StoreAlign(dst, v, mask)


@vreg.kernel
def beside_a_copy(y, x, counts, use, copy_first):
    """Each turn loads all of `tile`, while a copy fills it from element 32."""
    vreg.TPipe()
    tile, table, result = fetch(x, 64), fetch(x, 128), scratch(64)
    for turn in range(3):
        if copy_first:
            vreg.DataCopyPad(tile + 32, x, exactly(32), NO_PAD)
        ConsumeVF(result, tile, table, counts.GetValue(3 * vreg.GetBlockIdx() + turn), use)
        ConsumeVF(result, tile, table, 16, use)  # a later load must not hide an earlier one
        if not copy_first:
            vreg.DataCopyPad(tile + 32, x, exactly(32), NO_PAD)  # copy
        vreg.PipeBarrier(vreg.PIPE_ALL)
    ConsumeVF(result, tile, table, 64, 0)  # nor are loads of these bytes at other times in doubt
    deliver(y + 64 * vreg.GetBlockIdx(), result, 64)


@pytest.mark.parametrize("copy_first", [False, True])
@pytest.mark.parametrize("use", range(4), ids=["stored", "reduced", "an address", "gathered"])
def test_only_used_lanes_race_with_another_pipe(use, copy_first):
    y, counts = numbers(4 * 64), np.full((4, 3), 32, I32)
    beside_a_copy[4](vreg.Out(y), numbers(128), counts, use, copy_first)
    assert y.tolist() == numbers(32).tolist() * 8
    counts[2, 1] = counts[3, 0] = 33
    with raises(vreg.Race, "bytes 128..255", at="load" if copy_first else "copy", core=2):
        beside_a_copy[4](vreg.Out(y), numbers(128), counts, use, copy_first)


@vreg.kernel
def add_one_in_place(x, limit):
    vreg.TPipe()
    tile = fetch(x, 64)
    assert tile.GetValue(0) < limit
    sync(Event.S_V)
    ConsumeVF(tile, tile, tile, 8, 0)
    vreg.Adds(tile, tile, 1, 8)
    vreg.DataCopyPad(tile + 32, x, exactly(32), NO_PAD)  # copy
    deliver(x, tile, 8)


@both_modes
def test_the_second_run_leaves_no_trace(step):
    x = numbers(64)
    with vreg.options(step=step):
        add_one_in_place[1](x, 2)
    assert x.tolist() == [*range(2, 10), *range(9, 65)]


def test_a_tensor_that_is_too_large_to_save_is_updated_once():
    x = numbers(1 << 19)
    add_one_in_place[1](x, 9)
    assert x[:10].tolist() == [*range(2, 10), 9, 10]
    with raises(vreg.Race, "did not repeat its first run", at="copy"):
        add_one_in_place[1](x, 3)


def test_a_profile_counts_one_run():
    def cycles(**options):
        with vreg.options(**options), vreg.profile() as profile:
            add_one_in_place[1](numbers(64), 2)
        return profile.cycles

    assert cycles() == cycles(checks=False) > 0


def test_step_mode_prints_once(capsys):
    @vreg.vf
    def noisy(out, work, index):
        print("called")
        LookUpVF(out, work, index, 0)

    with vreg.options(step=True):
        noisy(numbers(64), numbers(72), np.zeros(64, U32))
    assert capsys.readouterr().out == "called\n"
