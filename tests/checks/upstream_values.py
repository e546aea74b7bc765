"""Upstream's fixes of tails, work splits, integer widths and API state, each cut down to its mechanism."""

import numpy as np
from checks.cases import case
from checks.support import I32, deliver, exactly, fetch, numbers, round_up, scratch

import vreg
from vreg import OutOfBounds, Reg, SyncFault, UninitializedRead, UnwrittenOutput


@vreg.callee
def store_sum(dst, terms, mask):
    Reg.Reduce(terms, terms, mask, type=Reg.ReduceType.SUM)
    Reg.StoreAlign(dst, terms, mask, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)


@vreg.vf
def FoldVF(total, sums, bug):
    low, high, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.LoadAlign(low, sums)
    Reg.LoadAlign(high, sums + 64)
    if not bug:
        Reg.ShiftLefts(high, high, 0, Reg.UpdateMask(I32, 8)[0])
    Reg.Add(low, low, high, every)
    store_sum(total, low, every)


@case(UninitializedRead, "read past the end", [numbers(72).sum()], x=72)
def partial_sums_added_under_a_full_mask(y, x, work, bug):
    """mask-tail 93f6d5b05"""
    total = scratch(8)
    FoldVF(total, fetch(x, 72), bug)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, total, exactly(1))  # fault


@vreg.vf
def AccumulateVF(total, terms, count, bug):
    sums, v, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.Duplicate(sums, 0)
    for start in range(0, count, 64):
        Reg.LoadAlign(v, terms + start)
        if bug:
            Reg.Add(sums, sums, v, every)
        else:
            Reg.Add(sums, sums, v, Reg.UpdateMask(I32, count - start)[0], mode=Reg.MaskMergeMode.MERGING)
    store_sum(total, sums, every)


@case(UninitializedRead, "never written", [numbers(72).sum()], x=72)
def stale_lanes_accumulated(y, x, work, bug):
    """mask-tail aaa3d8e69"""
    total, terms = scratch(8), scratch(128)
    vreg.DataCopy(terms, x, 72)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    AccumulateVF(total, terms, 72, bug)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, total, exactly(1))  # fault


@vreg.vf
def TreeVF(total, slots, terms, count, bug):
    v, every = Reg.RegTensor(I32), Reg.CreateMask(I32)
    for slot in range(count // 64):
        Reg.LoadAlign(v, terms + 64 * slot)
        store_sum(slots + slot, v, every)
    Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)
    Reg.LoadAlign(v, slots)
    store_sum(total, v, Reg.UpdateMask(I32, count // 64 + (bug or count % 64 != 0))[0])


@case(UninitializedRead, "a scalar read of an undefined value", [numbers(128).sum()], x=128)
def empty_tail_takes_a_slot(y, x, work, bug):
    """mask-tail 375bb7d07"""
    total = scratch(8)
    TreeVF(total, scratch(64), fetch(x, 128), 128, bug)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    y.SetValue(0, total.GetValue(0))  # fault


@vreg.vf
def UnrolledMaxVF(top, values, count, bug):
    best, v, every = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.CreateMask(I32)
    Reg.Duplicate(best, 0)
    unrolled = (round_up(count, 64) if bug else count) // 256 * 256
    for start in range(0, unrolled, 256):
        for offset in (0, 64, 128, 192):
            Reg.LoadAlign(v, values + start + offset)
            Reg.Max(best, best, v, every)
    for start in range(unrolled, count, 64):
        Reg.LoadAlign(v, values + start)
        Reg.Max(best, best, v, Reg.UpdateMask(I32, count - start)[0], mode=Reg.MaskMergeMode.MERGING)
    Reg.Reduce(best, best, every, type=Reg.ReduceType.MAX)
    Reg.StoreAlign(top, best, every, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)


@case(UninitializedRead, "copy filler", [253], x=253)
def partial_register_unrolled_as_a_full_one(y, x, work, bug):
    """mask-tail 0af1c2bfe"""
    top = scratch(8)
    UnrolledMaxVF(top, fetch(x, 253), 253, bug)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, top, exactly(1))  # fault


@case(OutOfBounds, "bytes 0..31 of its 0", numbers(8))
def tile_shrunk_to_no_rows(y, x, work, bug):
    """work-split 1532f915a"""
    pipe, buffer, rows = vreg.TPipe(), vreg.TBuf(), 1 - bug
    while rows * 32 > 1024:
        rows -= 1
    pipe.InitBuffer(buffer, rows * 32)
    vreg.DataCopy(buffer.Get(I32), x, 8)  # fault
    deliver(y, buffer.Get(I32), 8)


@case(UnwrittenOutput, "12 of its 12 bytes are missing", [0, 0, 0], x=0)
def no_rows_for_an_empty_class_axis(y, x, work, bug):
    """work-split 3b45e0376"""
    batch, classes = 3, 0
    for row in range(batch * classes // max(classes, 1) if bug else batch):
        y.SetValue(row, 0)


@case(UnwrittenOutput, "from element 24", np.repeat([0, 1, 3, 4], 8), x=[1, 1, 0, 1, 1], cores=2)
def empty_group_skips_the_cursor(y, x, work, bug):
    """work-split 79ab329a9"""
    tile, mine, row = scratch(8), vreg.GetBlockIdx(), 0
    for group in range(5):
        if bug and x.GetValue(group) == 0:
            continue
        if group == mine:
            mine += 2
            if x.GetValue(group):
                vreg.Duplicate(tile, group, 8)
                deliver(y + 8 * row, tile, 8)
        row += x.GetValue(group)


@case(OutOfBounds, "a read leaves `buffer`", [0], x=[-1] * 8)
def count_of_zero_less_one(y, x, work, bug):
    """int-width 921ec8387 5f417025b e14380208"""
    indices, kept, steps = fetch(x, 8), 0, 0
    for i in range(8):
        kept += indices.GetValue(i) >= 0
    for i in range(vreg.static_cast(np.uint32, kept - 1) if bug else kept - 1):
        steps += indices.GetValue(i + 1) != indices.GetValue(i)  # fault
    y.SetValue(0, steps)


@case(SyncFault, "atomic mode is still on", 3 * numbers(8))
def atomic_mode_left_on(y, x, work, bug):
    """api-state 2cc30d578"""
    tile = fetch(x, 8)
    deliver(y, tile, 8)
    vreg.SetAtomicAdd(I32)  # fault
    vreg.DataCopy(y, tile, 8)
    vreg.DataCopy(y, tile, 8)
    if not bug:
        vreg.SetAtomicNone()


@vreg.callee
def stream(dst, src, loads, stores):
    v = Reg.RegTensor(I32)
    Reg.LoadUnAlignPre(loads, src)
    for _ in range(3):
        src = Reg.LoadUnAlign(v, loads, src, 10)
        dst = Reg.StoreUnAlign(dst, v, stores, 10)
    Reg.StoreUnAlignPost(dst, stores, 0)


@vreg.vf
def StreamVF(dst, src, bug):
    first, second = Reg.UnalignReg(), Reg.UnalignReg()
    if bug:
        stream(dst, src, first, first)
    else:
        stream(dst, src, first, second)


@case(UninitializedRead, "left in an unaligned-store register", numbers(30), x=128)
def one_register_for_two_streams(y, x, work, bug):
    """api-state d64cb435f"""
    tile = scratch(32)
    StreamVF(tile, fetch(x, 128), bug)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, tile, exactly(30))  # fault
