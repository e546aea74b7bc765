"""Small kernels with no bug, each in a pattern that a naive checker would flag."""

import sys

import numpy as np
from checks.cases import Case, cases_in
from checks.support import (
    I32,
    LOAD,
    NO_PAD,
    STORE,
    VECIN,
    VECOUT,
    Event,
    deliver,
    exactly,
    fetch,
    numbers,
    queue,
    scratch,
    sync,
)

import vreg
from vreg import Reg

UB_ELEMENTS = 253952 // 4


def gives(want, auto_sync=False, **more):
    return lambda function: Case(vreg.kernel(auto_sync=auto_sync)(function), None, "", want, **more)


@vreg.vf
def DoubleVF(dst, src, count):
    v = Reg.RegTensor(I32)
    for start in range(0, count, 64):
        Reg.LoadAlign(v, src + start)
        Reg.Add(v, v, v, Reg.CreateMask(I32))
        Reg.StoreAlign(dst + start, v, Reg.UpdateMask(I32, count - start)[0])


@gives(2 * numbers(8))
def load_past_a_buffer_that_is_being_filled(y, x, work, _):
    tile, neighbour = fetch(x, 8), scratch(64)
    vreg.DataCopy(neighbour, x, 64)
    DoubleVF(tile, tile, 8)
    sync(Event.V_MTE3)
    vreg.DataCopy(y, tile, 8)


@vreg.vf
def CleanTailVF(selected, zeroed, src, count):
    v, w, fallback, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    valid, _ = Reg.UpdateMask(I32, count)
    Reg.Duplicate(fallback, -1)
    Reg.LoadAlign(v, src)
    Reg.Select(w, v, fallback, valid)
    Reg.StoreAlign(selected, w, every)
    Reg.ShiftLefts(v, v, 0, valid)
    Reg.StoreAlign(zeroed, v, every)


@gives([*2 * numbers(5), *[-1] * 59, *2 * numbers(5), *[0] * 59])
def dirty_tail_lanes_are_computed_on_and_cleaned(y, x, work, _):
    tile, result = scratch(64), scratch(128)
    vreg.DataCopyPad(tile, x, exactly(5), NO_PAD)
    sync(Event.MTE2_V)
    DoubleVF(tile, tile, 64)
    CleanTailVF(result, result + 64, tile, 5)
    sync(Event.V_MTE3)
    vreg.DataCopy(y, result, 128)


@vreg.vf
def MaskedOffVF(tile):
    v, first_block = Reg.RegTensor(I32), Reg.CreateMask(I32, Reg.MaskPattern.VL8)
    Reg.LoadAlign(v, tile, 1000, first_block, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)
    Reg.Add(v, v, v, first_block)
    Reg.StoreAlign(tile, v, 1000, first_block, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)
    Reg.StoreAlign(tile, v, first_block)
    Reg.StoreAlign(tile + 4096, v, Reg.CreateMask(I32, Reg.MaskPattern.ALLF))


@gives(2 * numbers(8))
def masked_off_blocks_lie_outside_the_ub(y, x, work, _):
    scratch(UB_ELEMENTS - 8)
    tile = fetch(x, 8)
    MaskedOffVF(tile)
    deliver(y, tile, 8)


@vreg.vf
def AddToVF(tile, other):
    a, b, total, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.LoadAlign(a, tile)
    Reg.LoadAlign(b, other)
    Reg.Add(total, a, b, every)
    Reg.StoreAlign(tile, total, every)
    Reg.LocalMemBar(STORE, LOAD)
    Reg.LoadAlign(b, tile)
    Reg.StoreAlign(other, b, every)


@gives(4 * numbers(64))
def load_compute_store_back_and_on_to_the_next_function(y, x, work, _):
    tile, other = fetch(x, 64), fetch(x, 64)
    AddToVF(tile, other)
    DoubleVF(tile, other, 64)
    deliver(y, tile, 64)


@vreg.vf
def AccumulateVF(total, terms, rows):
    sums, v, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    for row in range(rows):
        Reg.LoadAlign(sums, total)
        Reg.LoadAlign(v, terms + 64 * row)
        Reg.Add(sums, sums, v, every)
        Reg.StoreAlign(total, sums, every)


@gives(np.repeat(2 * numbers(256).reshape(4, 1, 64), 2, axis=1), x=256)
def queues_chain(y, x, work, _):
    """The queues also protect `side_in` and `side_out`, which are in neither."""
    inq, outq, side_in, side_out = queue(VECIN, 1, 64), queue(VECOUT, 1, 64), scratch(64), scratch(64)
    for start in range(0, 256, 64):
        tile = inq.AllocTensor(I32)
        vreg.DataCopy(tile, x + start, 64)
        vreg.DataCopy(side_in, x + start, 64)
        inq.EnQue(tile)
        tile, result = inq.DeQue(I32), outq.AllocTensor(I32)
        DoubleVF(result, tile, 64)
        DoubleVF(side_out, side_in, 64)
        outq.EnQue(result)
        inq.FreeTensor(tile)
        result = outq.DeQue(I32)
        vreg.DataCopy(y + 2 * start, result, 64)
        vreg.DataCopy(y + 2 * start + 64, side_out, 64)
        outq.FreeTensor(result)


@gives([5, 4, 6, 8, 10, 12, 14, 16], auto_sync=True)
def scalar_accesses_under_auto_sync(y, x, work, _):
    tile = scratch(8)
    vreg.DataCopy(tile, x, 8)
    tile.SetValue(0, tile.GetValue(1))
    vreg.Add(tile, tile, tile, 8)
    tile.SetValue(0, tile.GetValue(0) + 1)
    vreg.DataCopy(y, tile, 8)


@gives([1, 9, 17])
def refill_after_scalar_reads(y, x, work, _):
    tile = scratch(8)
    for row in range(3):
        vreg.DataCopy(tile, x + 8 * row, 8)
        sync(Event.MTE2_S)
        y.SetValue(row, tile.GetValue(0))


@gives(numbers(15), cores=5)
def cores_share_a_block_of_gm(y, x, work, _):
    start = 3 * vreg.GetBlockIdx()
    vreg.DataCopyPad(y + start, fetch(x + start, 3), exactly(3))


@gives([0] * 16 + [-1] * 8)
def fills_with_the_same_bytes(y, x, work, _):
    vreg.InitGlobalMemory(y.ReinterpretCast(np.float32), 8, 0.0)
    vreg.InitGlobalMemory(y + 8, 4, 0)
    vreg.InitGlobalMemory((y + 12).ReinterpretCast(np.float16), 8, 0.0)
    sync(Event.MTE3_V)
    vreg.InitGlobalMemory(y + 16, 8, -1)


@gives(np.roll(numbers(24), -8), cores=3, work_bytes=(96, 96))
def sync_all_drains(y, x, work, _):
    """Nor does the last copy need a wait."""
    core, shared = vreg.GetBlockIdx(), work.ReinterpretCast(I32)
    tile = fetch(x + 8 * core, 8)
    vreg.DataCopy(shared + 8 * core, tile, 8)
    vreg.SyncAll()
    vreg.DataCopy(tile, shared + 8 * ((core + 1) % 3), 8)
    sync(Event.MTE2_MTE3)
    vreg.DataCopy(y + 8 * core, tile, 8)


@gives(numbers(64).reshape(8, 8).sum(0), cores=4)
def atomic_adds_after_a_fill_whose_scratch_the_buffers_reuse(y, x, work, _):
    if vreg.GetBlockIdx() == 0:
        vreg.InitGlobalMemory(y, 8, 0)
    vreg.SyncAll()
    tile = fetch(x + 16 * vreg.GetBlockIdx(), 16)
    vreg.SetAtomicAdd(I32)
    vreg.DataCopy(y, tile, 8)
    vreg.DataCopy(y, tile + 8, 8)
    vreg.SetAtomicNone()


@gives(numbers(200).astype(np.float16).view(I32), x=numbers(200).astype(np.float32).view(I32))
def narrowing_cast_in_place(y, x, work, _):
    tile = fetch(x, 200)
    vreg.Cast(
        tile.ReinterpretCast(np.float16), tile.ReinterpretCast(np.float32), vreg.RoundMode.CAST_RINT, 200
    )
    deliver(y, tile, 100)


@gives(2 * numbers(8), work_bytes=(32, 32))
def unused_pointers_and_idle_barriers(y, x, work, _):
    tile, far = fetch(x, 8), work + 2**24
    if far.is_null:
        return
    DoubleVF(tile, tile + 2**30 - 2**30, 8)
    vreg.PipeBarrier(vreg.PIPE_V)
    deliver(y, tile, 8)


@gives(2 * numbers(320), x=320)
def double_buffering_by_hand(y, x, work, _):
    sources, results = scratch(128), scratch(128)
    for trip in range(5):
        side = trip % 2
        if trip >= 2:
            vreg.WaitFlag(Event.V_MTE2, side)
        vreg.DataCopy(sources + 64 * side, x + 64 * trip, 64)
        sync(Event.MTE2_V)
        if trip >= 2:
            vreg.WaitFlag(Event.MTE3_V, side)
        DoubleVF(results + 64 * side, sources + 64 * side, 64)
        if trip < 3:
            vreg.SetFlag(Event.V_MTE2, side)
        sync(Event.V_MTE3)
        vreg.DataCopy(y + 64 * trip, results + 64 * side, 64)
        if trip < 3:
            vreg.SetFlag(Event.MTE3_V, side)


@gives(2 * numbers(192), x=192)
def one_mutex_for_three_pipes(y, x, work, _):
    tile, mutex = scratch(64), vreg.AllocMutexID()
    for start in range(0, 192, 64):
        vreg.Mutex.Lock(vreg.PIPE_MTE2, mutex)
        vreg.DataCopy(tile, x + start, 64)
        vreg.Mutex.Unlock(vreg.PIPE_MTE2, mutex)
        vreg.Mutex.Lock(vreg.PIPE_V, mutex)
        DoubleVF(tile, tile, 64)
        vreg.Mutex.Unlock(vreg.PIPE_V, mutex)
        vreg.Mutex.Lock(vreg.PIPE_MTE3, mutex)
        vreg.DataCopy(y + start, tile, 64)
        vreg.Mutex.Unlock(vreg.PIPE_MTE3, mutex)
    vreg.ReleaseMutexID(mutex)


@gives([1, 2, 3, 4, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 3, 4, 5, 6, 7, 8])
def overlapping_copies_with_barriers(y, x, work, _):
    tile = scratch(16)
    vreg.DataCopy(tile, x, 16)
    vreg.PipeBarrier(vreg.PIPE_MTE2)
    vreg.DataCopy(tile + 8, x, 8)
    sync(Event.MTE2_MTE3)
    vreg.DataCopy(y, tile, 16)
    vreg.PipeBarrier(vreg.PIPE_MTE3)
    vreg.DataCopy(y + 4, tile, 16)


@gives(numbers(96), x=96)
def bound_queue_from_gm_to_gm(y, x, work, _):
    bound = vreg.TQueBind(VECIN, VECOUT, 1)
    vreg.TPipe().InitBuffer(bound, 2, 96)
    for start in range(0, 96, 24):
        tile = bound.AllocTensor(I32)
        vreg.DataCopy(tile, x + start, 24)
        bound.EnQue(tile)
        tile = bound.DeQue(I32)
        vreg.DataCopy(y + start, tile, 24)
        bound.FreeTensor(tile)


PATTERNS = cases_in(sys.modules[__name__])
