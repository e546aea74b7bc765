"""Where undefined values come from, how they travel, and where they are reported."""

import re

import numpy as np
import pytest
from checks.support import I32, NO_PAD, VECIN, deliver, exactly, fetch, numbers, queue, raises, scratch

import vreg
from vreg import Reg

ORIGINS = {
    "never written": "bytes of `buffer` that were never written",
    "past the buffer": "read past the end of `buffer`",
    "register": "register or mask that was never written",
    "mask": "register or mask that was never written",
    "filler": "copy filler",
    "rounded down in": "rounded its count down",
    "rounded down within": "rounded its count down",
    "held tail": "left in an unaligned-store register",
    "workspace": "GM that was never written",
    "output": "GM that was never written",
    "reallocated": "before AllocTensor does not count",
}


@vreg.vf
def SpoilVF(dst, src, origin):
    v, blank, every, no_mask = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32), Reg.MaskReg()
    Reg.LoadAlign(v, src)  # never written, past the buffer, reallocated
    if origin == 2:
        Reg.Add(v, v, blank, every)
    elif origin == 3:
        Reg.Select(v, v, v, no_mask)
    if origin == 7:
        Reg.StoreUnAlign(dst, v, Reg.UnalignReg(), 12)  # held tail
    else:
        Reg.StoreAlign(dst, v, every)  # register, mask


@vreg.kernel
def spoil(y, x, work, origin, count):
    """Whatever the origin, at least element 11 of the tile is undefined."""
    inq, tile, source = queue(VECIN, 1, 64), scratch(64), scratch(8 if origin == 1 else 64)
    scratch(64)
    if origin == 4:
        vreg.DataCopyPad(source, x, exactly(11), NO_PAD)  # filler
    elif origin == 5:
        vreg.DataCopy(source, x, 12)  # rounded down in
    elif origin == 6:
        vreg.DataCopy(source, fetch(x, 64), 12)  # rounded down within
    elif origin == 8:
        deliver(work.ReinterpretCast(I32), fetch(x, 11), 11)
        vreg.DataCopy(source, work.ReinterpretCast(I32), 16)  # workspace
    elif origin == 9:
        vreg.DataCopy(source, y, 8)  # output
    elif origin == 10:
        source = inq.AllocTensor(I32)
        vreg.DataCopy(source, x, 64)
        inq.FreeTensor(source)
        source = inq.AllocTensor(I32)
    else:
        vreg.DataCopy(source, x, 8 if origin < 2 else 64)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    SpoilVF(tile, source, origin)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, tile, exactly(count))  # fault


def run_spoil(origin, count=12):
    y = np.zeros(count, I32)
    spoil[1](vreg.Out(y), numbers(64), vreg.Workspace(64), list(ORIGINS).index(origin), count)
    return y


@pytest.mark.parametrize("step", [False, True])
@pytest.mark.parametrize("origin", ORIGINS)
def test_the_report_names_the_origin_and_its_line(origin, step):
    with vreg.options(step=step), raises(vreg.UninitializedRead, ORIGINS[origin]) as caught:
        run_spoil(origin)
    assert origin in re.search(r"  origin .*  # (.*)", str(caught.value))[1].split(", ")


@pytest.mark.parametrize(
    ("origin", "count"),
    [
        ("never written", 8),
        ("past the buffer", 8),
        ("filler", 11),
        ("rounded down in", 8),
        ("held tail", 8),
        ("workspace", 11),
    ],
)
def test_only_the_lanes_that_escape_count(origin, count):
    assert np.array_equal(run_spoil(origin, count), numbers(count))
    with raises(vreg.UninitializedRead, f"`buffer` \\+ {4 * count} bytes"):
        run_spoil(origin, count + 1)


def test_without_checks_undefined_bytes_hold_the_poison_and_a_slot_keeps_its_bytes():
    with vreg.options(checks=False, chip=vreg.Chip(poison=0x7F)):
        for origin in ("never written", "filler", "rounded down in", "workspace"):
            assert run_spoil(origin)[11] == 0x7F7F7F7F
        assert run_spoil("reallocated")[11] == 12


@vreg.vf
def TravelVF(dst, src, table, route, count):
    """The first 10 lanes of `src` exist. `count` lanes are put to use."""
    v, w, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    used, _ = Reg.UpdateMask(I32, count)
    Reg.LoadAlign(v, src)
    Reg.Duplicate(w, 7)
    if route == 0:
        Reg.Select(w, v, w, used)
    elif route == 1:
        Reg.Muls(w, v, 0, used)
    elif route == 2:
        Reg.Add(w, w, v, used, mode=Reg.MaskMergeMode.MERGING)
    elif route == 3:
        Reg.Adds(w.view(np.uint8), v.view(np.uint8), 0, Reg.UpdateMask(np.uint8, 4 * count - 3)[0])
    elif route == 4:
        Reg.Reduce(w, v, used, type=Reg.ReduceType.MAX)
    elif route == 5:
        hit = Reg.MaskReg()
        Reg.Compare(hit, v, w, used)
        Reg.Select(w, w, w, hit)
    elif route == 6:
        Reg.Gather(w, table, v.view(np.uint32), used)  # address
    elif route == 7:
        Reg.Scatter(table, w, v.view(np.uint32), used)  # address
    Reg.StoreAlign(dst, w, every)  # fault


@pytest.mark.parametrize(
    "route", range(8), ids=["select", "zeroing", "merging", "view", "reduce", "mask", "gather", "scatter"]
)
def test_definedness_follows_each_lane(route):
    y, table = np.zeros(64, I32), numbers(64)
    TravelVF(vreg.Out(y), numbers(10), table, route, 10)
    assert y[0] == [1, 0, 8, 1, 10, 7, 2, 7][route]
    before = y.copy()
    with raises(vreg.UninitializedRead, "past the end of `src`", at="address" if route > 5 else "fault"):
        TravelVF(y, numbers(10), table, route, 11)
    assert np.array_equal(y, before)


@vreg.vf
def FillVF(dst, count):
    v = Reg.RegTensor(I32)
    Reg.Duplicate(v, 1)
    Reg.StoreAlign(dst, v, Reg.UpdateMask(I32, count)[0])  # fault


def test_an_array_passed_to_a_vector_function_is_exact():
    y = np.zeros(5, I32)
    FillVF(y, 4)
    assert y.tolist() == [1, 1, 1, 1, 0]
    with raises(vreg.OutOfBounds, "bytes 0..23 of its 20"):
        FillVF(y, 6)
    with raises(vreg.UnwrittenOutput, "bytes 16..19, from element 4", at="launch"):
        FillVF(vreg.Out(y), 4)  # launch


@vreg.kernel
def write_some(y, x, work, how, count):
    if work.is_null:
        return
    tile = fetch(x, 64)
    if how == 0:
        vreg.DataCopy(y, tile, count)  # short
    elif how == 1:
        vreg.DataCopyPad(y, tile, vreg.DataCopyExtParams(count, 4, 0, 4))
    elif how == 2:
        y.SetValue(0, work.GetValue(count))  # fault
    else:
        vreg.SetAtomicAdd(I32)
        vreg.DataCopy(y, tile, count)  # fault


def run_write_some(how, count, work_bytes=32):
    write_some[1](vreg.Out(np.zeros(12, I32)), numbers(64), vreg.Workspace(work_bytes), how, count)  # launch


def test_an_output_whose_tail_was_rounded_away_points_at_the_copy():
    with raises(vreg.UnwrittenOutput, "(?s)16 of its 48 bytes.*rounded its count down", at="short"):
        run_write_some(0, 12)


def test_gaps_in_an_output_are_counted():
    with raises(
        vreg.UnwrittenOutput, "24 of its 48 bytes are missing. The first gap is bytes 4..7", at="launch"
    ):
        run_write_some(1, 6)


def test_a_null_workspace_is_offered_as_the_cause():
    with raises(vreg.UnwrittenOutput, "`work` has 0 bytes", at="launch"):
        run_write_some(0, 8, work_bytes=0)


def test_unwritten_gm_cannot_be_read_as_a_scalar_or_added_to():
    with raises(vreg.UninitializedRead, "a scalar read of bytes of `work`"):
        run_write_some(2, 3)
    with raises(vreg.UninitializedRead, "an atomic update of bytes of `y`"):
        run_write_some(3, 8)


@vreg.vf
def store_where_positive(out, x):
    value, positive = Reg.RegTensor(np.int32), Reg.MaskReg()
    Reg.LoadAlign(value, x)
    Reg.Compares(positive, value, 0, Reg.CreateMask(np.int32), mode=vreg.CMPMODE.GT)
    Reg.StoreAlign(out, value, positive)


@pytest.mark.parametrize("wrap", [np.asarray, vreg.Out])
@pytest.mark.parametrize("poison", [0x01, 0xCD], ids=["set", "clear"])
def test_an_undefined_mask_bit_blames_its_store_whatever_its_value(poison, wrap):
    with pytest.raises(vreg.UninitializedRead) as caught, vreg.options(chip=vreg.Chip(poison=poison)):
        store_where_positive(wrap(np.zeros(64, np.int32)), np.ones(4, np.int32))
    assert caught.value.lineno == store_where_positive.__wrapped__.__code__.co_firstlineno + 5


@pytest.mark.parametrize("poison", [0x01, 0xCD], ids=["set", "clear"])
def test_an_undefined_mask_bit_may_store_past_the_buffer(poison):
    with pytest.raises(vreg.OutOfBounds), vreg.options(chip=vreg.Chip(poison=poison)):
        store_where_positive(np.zeros(8, np.int32), np.ones(8, np.int32))


@vreg.kernel
def through_workspace(y, x, work, how, count):
    """Core 0 sends a block of which only 3 elements are defined, and core 1 uses `count` of them."""
    shared = work.ReinterpretCast(I32)
    if vreg.GetBlockIdx() == 0:
        deliver(shared, fetch(x, 3), 8)
        if how == 2:
            vreg.PipeBarrier(vreg.PIPE_ALL)
            deliver(shared + 3, fetch(x + 3, 2), 2)
    vreg.SyncAll()
    if vreg.GetBlockIdx() == 1:
        if how == 1:
            y.SetValue(0, shared.GetValue(count - 1))
        else:
            deliver(y, fetch(shared, 8), count)


@pytest.mark.parametrize(("how", "defined"), [(0, 3), (1, 3), (2, 5)])
def test_undefined_bytes_in_a_workspace_are_a_fault_only_if_they_are_used(how, defined):
    x, y = numbers(8), np.zeros(8, I32)
    through_workspace[2](y, x, vreg.Workspace(32), how, defined)
    assert y[0] == x[defined - 1] if how == 1 else np.array_equal(y[:defined], x[:defined])
    with pytest.raises(vreg.UninitializedRead, match="already undefined when it was copied to the workspace"):
        through_workspace[2](y, x, vreg.Workspace(32), how, defined + 1)
