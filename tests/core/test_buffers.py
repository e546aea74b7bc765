"""The UB's budget, TPipe.Reset, InitGlobalMemory's scratch, and scalar accesses."""

import numpy as np
import pytest
from checks.support import I32, VECIN, Event, fetch, numbers, queue, raises, scratch, sync

import vreg
from vreg import Reg

UB_BYTES = 253952


@vreg.kernel
def allocate(count, nbytes, wanted, initialised):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    for _ in range(count * initialised):
        pipe.InitBuffer(buffer, nbytes)  # fault
    buffer.Get(np.uint8, wanted)  # get


def test_buffers_are_rounded_up_to_blocks_and_must_fit_the_declared_ub():
    allocate[1](1, UB_BYTES, UB_BYTES, True)
    allocate[1, 128](2, 33, 64, True)
    with raises(vreg.OutOfBounds, "needs 253984 bytes"):
        allocate[1](1, UB_BYTES + 1, 0, True)
    with raises(vreg.OutOfBounds, "needs 128 bytes of UB, and the kernel has 127"):
        allocate[1, 127](2, 33, 0, True)
    with vreg.options(checks=False):
        allocate[1, 127](2, 33, 0, True)


def test_a_core_has_64_buffers():
    allocate[1](64, 32, 0, True)
    with raises(vreg.OutOfBounds, "65 buffers"):
        allocate[1](65, 32, 0, True)


def test_a_tensor_must_fit_its_tbuf():
    with raises(vreg.OutOfBounds, "65 bytes into a TBuf", "get"):
        allocate[1](1, 33, 65, True)
    with raises(vreg.OutOfBounds, "a TBuf has no memory", "get"):
        allocate[1](1, 33, 0, False)


@vreg.kernel
def reuse(y, x, how):
    pipe, old = vreg.TPipe(), fetch(x, 64)
    vreg.DataCopy(y, old, 64)
    if how == 1:
        pipe.Destroy()
    else:
        pipe.Reset()
    new = scratch(64)
    if how >= 2:
        sync(Event.MTE3_V)
    if how == 3:
        vreg.Adds(new, old, 1, 64)  # stale load
    elif how == 4:
        vreg.Duplicate(old, 1, 64)  # stale store
    elif how != 5:
        vreg.Duplicate(new, 7, 64)  # race
    sync(Event.V_MTE3)
    vreg.DataCopy(y + 64, new, 64)  # undefined


@pytest.mark.parametrize("how", [1, 2], ids=["destroyed", "reset and a flag"])
def test_the_ub_can_be_used_again(how):
    y = np.zeros(128, I32)
    reuse[1, 256](vreg.Out(y), numbers(64), how)
    assert y.tolist() == [*numbers(64), *[7] * 64]


@pytest.mark.parametrize(
    ("how", "fault", "match", "line"),
    [
        (0, vreg.Race, "MTE3_V", "race"),
        (3, vreg.OutOfBounds, "a load outlives its buffer", "stale load"),
        (4, vreg.OutOfBounds, "TPipe.Reset has released", "stale store"),
        (5, vreg.UninitializedRead, "never written", "undefined"),
    ],
)
def test_reset_keeps_the_work_in_flight_but_not_the_buffers(how, fault, match, line):
    with raises(fault, match, line):
        reuse[1](np.zeros(128, I32), numbers(64), how)


@vreg.kernel
def fill(y, x, count, taken, second_value, then):
    if taken:
        scratch(taken // 4)
    vreg.InitGlobalMemory(y, count, 5)  # first
    vreg.InitGlobalMemory(y + count, 3, second_value)  # second
    if then == 2:
        sync(Event.MTE3_MTE2)
    if then:
        vreg.DataCopy(scratch(8), x, 8)  # reuse


def run_fill(count=8, taken=0, second_value=5, then=0, ub_bytes=UB_BYTES):
    y = np.zeros(count + 3, I32)
    fill[1, ub_bytes](vreg.Out(y), numbers(8), count, taken, second_value, then)
    return y


@pytest.mark.parametrize("count", [0, 1, 9, 16319, 16320, 16321, 100001])
def test_a_fill_writes_exactly_its_count(count):
    assert (run_fill(count) == 5).all() and (run_fill(count, taken=UB_BYTES - 32) == 5).all()


def test_fills_of_different_values_race_in_their_scratch():
    with raises(vreg.Race, "(?s)InitGlobalMemory's scratch.*MTE3_V", "second"):
        run_fill(second_value=-1)


def test_a_buffer_races_with_the_scratch_that_lay_there():
    with raises(vreg.Race, "InitGlobalMemory copies from scratch", "reuse"):
        run_fill(then=1)
    assert (run_fill(then=2) == 5).all()


def test_the_scratch_must_fit_the_declared_ub_however_small_the_fill():
    run_fill(taken=155904, ub_bytes=221184)
    with raises(vreg.OutOfBounds, "scratch leaves the kernel's UB", "first"):
        run_fill(taken=155936, ub_bytes=221184)
    with raises(vreg.OutOfBounds, "no UB is left", "first"):
        run_fill(taken=UB_BYTES)


def scalar_orders(y, x, case):
    tile = fetch(x, 8)
    if case == 0:
        tile.SetValue(0, 9)
        vreg.Adds(tile, tile, 1, 8)  # S_V
    elif case == 1:
        tile.SetValue(0, 9)
        vreg.DataCopy(tile, x, 8)  # S_MTE2
    elif case == 2:
        tile.SetValue(0, 9)
        vreg.DataCopy(y, tile, 8)  # S_MTE3
    elif case == 3:
        vreg.Adds(tile, tile, 1, 8)
        tile.GetValue(0)  # V_S
    elif case == 4:
        vreg.DataCopy(tile, x, 8)
        tile.GetValue(0)  # MTE2_S
    elif case == 5:
        vreg.DataCopy(y, tile, 8)
        tile.SetValue(0, 9)  # MTE3_S
    elif case == 6:
        vreg.DataCopy(y, tile, 8)
        y.GetValue(7)  # MTE3_S
    elif case == 7:
        y.SetValue(7, 9)
        vreg.DataCacheCleanAndInvalid(y)
        vreg.DataCopy(tile, y, 8)  # S_MTE2
    elif case == 8:
        vreg.DataCopy(tile, x, 8)
        vreg.Adds(tile, tile, 1, 8)  # MTE2_V
    elif case == 9:
        vreg.Adds(tile, tile, 1, 8)
        vreg.DataCopy(y, tile, 8)  # V_MTE3
    elif case == 10:
        vreg.DataCopy(y, tile, 8)
        vreg.AtomicAdd(y, 1)  # MTE3_S
    else:
        other = scratch(8)
        vreg.Adds(other, tile, 1, 8)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.DataCopy(y, tile, 8)
        vreg.DataCopy(y, other, 8)  # PIPE_MTE3


CURES = [
    "S_V",
    "S_MTE2",
    "S_MTE3",
    "V_S",
    "MTE2_S",
    "MTE3_S",
    "MTE3_S",
    "S_MTE2",
    "MTE2_V",
    "V_MTE3",
    "MTE3_S",
    "PIPE_MTE3",
]
BY_HAND, AUTO_SYNCED = vreg.kernel(scalar_orders), vreg.kernel(auto_sync=True)(scalar_orders)


@pytest.mark.parametrize(("case", "cure"), list(enumerate(CURES)))
def test_auto_sync_adds_the_flags_of_scalar_reads_and_writes_and_no_others(case, cure):
    for kernel in [BY_HAND] if case < 8 else [BY_HAND, AUTO_SYNCED]:
        with raises(vreg.Race, f"[.(]{cure}\\b", cure):
            kernel[1](numbers(8), numbers(8), case)
    if case < 8:
        AUTO_SYNCED[1](numbers(8), numbers(8), case)


@vreg.vf
def LoadVF(src):
    Reg.LoadAlign(Reg.RegTensor(I32), src)  # load


@vreg.kernel
def reach(y, how, offset):
    tile = queue(VECIN, 1, 8).AllocTensor(I32)
    shifted = (tile.ReinterpretCast(np.uint8) + offset).ReinterpretCast(I32)
    if how == "ub":
        shifted.SetValue(0, 1)  # ub
    elif how == "gm":
        (y.ReinterpretCast(np.uint8) + offset).ReinterpretCast(I32).SetValue(0, 1)  # gm
    elif how == "load":
        LoadVF(shifted)
    else:
        vreg.Duplicate(shifted, 1, 8)  # store


@pytest.mark.parametrize(
    ("how", "offset", "fault", "errcode"),
    [
        ("ub", 2, vreg.AlignmentFault, 263),
        ("ub", 32, vreg.OutOfBounds, None),
        ("ub", -4, vreg.OutOfBounds, 263),
        ("gm", 2, vreg.AlignmentFault, 263),
        ("gm", 32, vreg.OutOfBounds, None),
        ("load", 16, vreg.AlignmentFault, 340),
        ("load", UB_BYTES - 224, vreg.OutOfBounds, 341),
        ("load", 2**48, vreg.OutOfBounds, 341),
        ("store", 4, vreg.AlignmentFault, 340),
        ("store", 32, vreg.OutOfBounds, None),
        ("store", UB_BYTES, vreg.OutOfBounds, 341),
    ],
)
def test_scalar_and_vector_addresses(how, offset, fault, errcode):
    with raises(fault, at=how, errcode=errcode):
        reach[1](numbers(8), how, offset)


def test_a_load_may_reach_the_last_byte_of_the_ub_and_without_checks_a_store_may_leave_its_buffer():
    reach[1](numbers(8), "load", UB_BYTES - 256)
    with vreg.options(checks=False):
        reach[1](numbers(8), "store", 32)
        with raises(vreg.OutOfBounds, at="store", errcode=341):
            reach[1](numbers(8), "store", UB_BYTES)


def test_a_read_only_array_is_not_written():
    y = numbers(8)
    y.flags.writeable = False
    with pytest.raises(ValueError, match="`y`, a read-only array"):
        reach[1](y, "gm", 4)
    assert np.array_equal(y, numbers(8))


def test_a_report_does_not_name_the_queue_slots_of_an_earlier_launch():
    @vreg.kernel
    def double_buffered(x):
        vreg.TPipe().InitBuffer(vreg.TQue(vreg.TPosition.VECIN), 2, 32)

    @vreg.vf
    def fill(first, second, count):
        ones = Reg.RegTensor(second.dtype)
        Reg.Duplicate(ones, 1)
        Reg.StoreAlign(second, ones, Reg.UpdateMask(second.dtype, count)[0])

    x = np.zeros(8, np.float32)
    double_buffered[1](x)
    with pytest.raises(vreg.OutOfBounds, match="`second`") as caught:
        fill(x.copy(), x, 9)
    assert "buffer 1 of" not in str(caught.value)
    fill(x.copy(), x, 8)
    assert x.tolist() == [1] * 8


@vreg.kernel
def two_halves(y, are_one):
    pipe, first, second = vreg.TPipe(), vreg.TBuf(), vreg.TBuf()
    pipe.InitBuffer(first, 64 if are_one else 32)
    pipe.InitBuffer(second, 32)
    upper = first.Get(np.int32) + 8
    vreg.Duplicate(upper, 7, 8)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(y, upper, 8)


def test_a_run_into_the_next_buffer_names_it_and_the_repair():
    y = np.zeros(8, np.int32)
    with pytest.raises(vreg.OutOfBounds, match=r"runs into `second`\. If that is meant, make the two one"):
        two_halves[1](y, False)
    two_halves[1](y, True)
    assert y.tolist() == [7] * 8
