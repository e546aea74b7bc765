"""Cross-core flags, IBSet and IBWait, and the other forms of SyncAll."""

import numpy as np
import pytest
from checks.support import I32, Event, deliver, raises, scratch, sync

import vreg

HANG = 507034
LATE, OTHER_PIPE, OLD_SIGNAL, NO_SIGNAL = range(1, 5)


@vreg.kernel
def swap(y, w, mistake, *, mode):
    """Neighbours swap their numbers, twice."""
    core, tile, boxes = vreg.GetBlockIdx(), scratch(8), w.ReinterpretCast(I32)
    if mistake == OLD_SIGNAL:
        vreg.CrossCoreSetFlag(mode, vreg.PIPE_MTE3, 1)
    for turn in range(2):
        vreg.Duplicate(tile, core + 10 * turn, 8)
        sync(Event.V_MTE3)
        if mistake == LATE:
            vreg.CrossCoreSetFlag(mode, vreg.PIPE_MTE3, 1)
        vreg.DataCopy(boxes + 8 * core, tile, 8)
        if mistake == OTHER_PIPE:
            vreg.CrossCoreSetFlag(mode, vreg.PIPE_V, 1)
        elif mistake != LATE and not (mistake == NO_SIGNAL and core == 1):
            vreg.CrossCoreSetFlag(mode, vreg.PIPE_MTE3, 17)
        vreg.CrossCoreWaitFlag(1)  # fault
        sync(Event.MTE3_MTE2)
        vreg.DataCopy(tile, boxes + 8 * (core ^ 1), 8)
        deliver(y + 8 * core, tile, 8)
        vreg.CrossCoreSetFlag(mode, vreg.PIPE_MTE2, 2)
        vreg.CrossCoreWaitFlag(2)


@pytest.mark.parametrize(("mode", "threads"), [(0, 1), (1, 3)])
def test_a_flag_orders_only_what_came_before_it_on_its_pipe(mode, threads):
    y = np.zeros((4, 8), I32)
    with vreg.options(threads=threads):
        swap[4](vreg.Out(y), vreg.Workspace(128), 0, mode=mode)
        assert (y.T == [11, 10, 13, 12]).all()
        for mistake in (LATE, OTHER_PIPE, OLD_SIGNAL):
            with pytest.raises(vreg.Race, match="core 0"):
                swap[4](y, vreg.Workspace(128), mistake, mode=mode)
        with raises(vreg.SyncFault, "flag 1 stays at 0", errcode=HANG):
            swap[4](y, vreg.Workspace(128), NO_SIGNAL, mode=mode)


@vreg.kernel
def unawaited(count):
    for _ in range(count):
        vreg.CrossCoreSetFlag(0, vreg.PIPE_V, 3)  # fault
    for _ in range(count):
        vreg.CrossCoreWaitFlag(3)


def test_a_counter_stops_at_15():
    unawaited[2](15)
    with raises(vreg.SyncFault, "flag 3 passes 15", core=1):
        unawaited[2](16)


@vreg.kernel
def downward(total, slots, waiters, event):
    """Each core appends its digit after the core above it has."""
    core, tile = vreg.GetBlockIdx(), scratch(8)
    if core < waiters:
        vreg.IBWait(slots, tile, core + 1, event)  # fault
    vreg.DataCopy(tile, total, 8)
    sync(Event.MTE2_V)
    vreg.Muls(tile, tile, 10, 8)
    vreg.Adds(tile, tile, core, 8)
    deliver(total, tile, 8)
    vreg.IBSet(slots, tile, core, 0)


def test_slots_pass_a_turn_from_core_to_core():
    total, slots = np.zeros(8, I32), np.zeros(64, I32)
    downward[4](total, slots, 3, 0)
    assert (total == 3210).all()
    with pytest.raises(vreg.Race):
        downward[4](total, slots, 2, 0)
    with raises(vreg.SyncFault, "slot stays empty", errcode=HANG):
        downward[4](total, slots, 3, 1)
    with raises(vreg.SyncFault, "does not start as 0", errcode=HANG):
        downward[4](total, slots + 1, 3, 0)
    with raises(vreg.OutOfBounds, "`slots`"):
        downward[4](total, slots, 3, 2)


@vreg.kernel
def some_meet(y, slots, used, source):
    core, tile = vreg.GetBlockIdx(), scratch(32)
    vreg.InitOutput(y + 8 * core, 8, core + 1)
    if core < 2:
        vreg.SyncAll(slots.ReinterpretCast(I32), tile, used)  # fault
    if core == 0:
        vreg.DataCopy(tile, y + 8 * source, 8)
        deliver(y, tile, 8)


def test_sync_all_for_some_cores():
    y, slots = np.zeros((3, 8), I32), np.zeros(32, I32)
    some_meet[3](vreg.Out(y), slots, 2, 1)
    assert (y.T == [2, 2, 3]).all()
    with pytest.raises(vreg.Race):
        some_meet[3](y, slots, 2, 2)
    with raises(vreg.SyncFault, "core 2 finished", errcode=HANG):
        some_meet[3](y, slots, 0, 1)
    with raises(vreg.UninitializedRead):
        some_meet[3](y, vreg.Workspace(128), 2, 1)


@vreg.kernel
def by_config(y, *, trigger):
    core, tile = vreg.GetBlockIdx(), scratch(8)
    vreg.InitOutput(y + 8 * core, 8, core + 1)
    vreg.SyncAll(config=vreg.SyncAllConfig(trigger, vreg.PIPE_MTE2))
    vreg.DataCopy(tile, y + 8 * (1 - core), 8)
    deliver(y + 16 + 8 * core, tile, 8)


def test_sync_all_waits_only_for_its_trigger():
    y = np.zeros((4, 8), I32)
    by_config[2](vreg.Out(y), trigger=vreg.PIPE_MTE3)
    assert (y.T == [1, 2, 2, 1]).all()
    with pytest.raises(vreg.Race):
        by_config[2](y, trigger=vreg.PIPE_MTE2)
