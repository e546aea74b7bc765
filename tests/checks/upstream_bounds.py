"""Upstream's fixes of accesses out of bounds and of UB budgets, each cut down to its mechanism.

A docstring gives the fix's kind and its commits in Huawei's opbase, ops-math or ops-nn.
"""

import numpy as np
from checks.cases import case
from checks.support import I32, NO_PAD, VECIN, deliver, exactly, fetch, numbers, queue, round_up, scratch

import vreg
from vreg import OutOfBounds, Race, Reg


@case(OutOfBounds, "a write leaves `buffer`", numbers(8))
def stale_tail_size(y, x, work, bug):
    """ub-oob 72bf528fa"""
    tail, tail_before_merging = 8, 40
    tile = scratch(16)
    vreg.DataCopyPad(tile, x, exactly(tail_before_merging if bug else tail), NO_PAD)  # fault
    deliver(y, tile, tail)


@case(OutOfBounds, "covers bytes 0..127 of its 96", numbers(20))
def rows_take_whole_blocks(y, x, work, bug):
    """ub-oob fe9b97c93 b4edc5f66"""
    rows, length = 4, 5
    tile = scratch(rows * (length if bug else round_up(length, 8)))
    bursts = vreg.DataCopyExtParams(rows, 4 * length, 0, 0)
    vreg.DataCopyPad(tile, x, bursts, NO_PAD)  # fault
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopyPad(y, tile, bursts)


@vreg.vf
def InPairsVF(tile, count, bug):
    v = Reg.RegTensor(I32)
    for outer in range(0, count, 128):
        for start in range(outer, outer + 128 if bug else min(outer + 128, count), 64):
            mask, _ = Reg.UpdateMask(I32, max(count - start, 0))
            Reg.LoadAlign(v, tile + start)  # fault
            Reg.Adds(v, v, 1, mask)
            Reg.StoreAlign(tile + start, v, mask)


@case(OutOfBounds, "a load leaves the UB", numbers(192) + 1, x=192, errcode=341)
def surplus_loads_at_the_end_of_the_ub(y, x, work, bug):
    """ub-oob 208e15ede 7703a84c0"""
    scratch(253952 // 4 - 192)
    tile = fetch(x, 192)
    InPairsVF(tile, 192, bug)
    deliver(y, tile, 192)


@case(OutOfBounds, "a store leaves", [1] * 100)
def buffer_not_rounded_like_the_work(y, x, work, bug):
    """ub-oob 4cf9f3bfa"""
    tile = queue(VECIN, 1, 100 if bug else 128).AllocTensor(I32)
    vreg.Duplicate(tile, 1, round_up(100, 128))  # fault
    deliver(y, tile, 100)


@case(OutOfBounds, "covers bytes 32..35 of its 32", [8], x=[7] * 8)
def cursor_past_the_indices(y, x, work, bug):
    """ub-oob 6feeae0a8"""
    indices, run = fetch(x, 8), 1
    while (bug or run < 8) and indices.GetValue(run) == indices.GetValue(0):  # fault
        run += 1
    y.SetValue(0, run)


@vreg.vf
def KeepRowVF(cache, slot, value):
    v = Reg.RegTensor(I32)
    Reg.Duplicate(v, value)
    Reg.StoreAlign(cache + slot, v, Reg.CreateMask(I32), dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)  # fault


@case(OutOfBounds, "covers bytes 32..35", np.arange(24))
def global_row_in_a_small_cache(y, x, work, bug):
    """ub-oob ab52a1c2e"""
    cache = scratch(8)
    scratch(64)  # whose bytes the stray stores would land in
    for row in range(24):
        KeepRowVF(cache, row if bug else row % 8, row)
        if row % 8 == 7:
            deliver(y + row - 7, cache, 8)


@vreg.vf
def InterleaveVF(dst, count):
    even, odd = Reg.RegTensor(I32), Reg.RegTensor(I32)
    mask, _ = Reg.UpdateMask(I32, count)
    Reg.Duplicate(even, 0)
    Reg.Duplicate(odd, 1)
    Reg.StoreAlign(dst, even, odd, mask, dist=Reg.StoreDist.DIST_INTLV_B32)  # fault


@case(OutOfBounds, "a store leaves", [0, 1] * 8)
def interleaving_store_ignores_its_mask(y, x, work, bug):
    """ub-oob 30359cdf3"""
    tile = scratch(16 if bug else 128)
    InterleaveVF(tile, 8)
    deliver(y, tile, 16)


@vreg.vf
def ScalesVF(scales):
    v = Reg.RegTensor(I32)
    Reg.Arange(v, 1)
    Reg.StoreAlign(scales, v, Reg.CreateMask(I32))  # fault


@case(OutOfBounds, "give the buffer at least 256 bytes", numbers(10))
def whole_register_into_an_exact_buffer(y, x, work, bug):
    """ub-oob 23f79abc8"""
    scales = scratch(10 if bug else 64)
    ScalesVF(scales)
    deliver(y, scales, 10)


@vreg.vf
def NumberRowsVF(tmp, rows, length, pitch):
    v = Reg.RegTensor(I32)
    mask, _ = Reg.UpdateMask(I32, length)
    for row in range(rows):
        Reg.Duplicate(v, row)
        Reg.StoreAlign(tmp + row * pitch, v, mask)  # fault


@case(OutOfBounds, "covers bytes 64..95 of its 64", [0] * 8 + [1] * 8)
def pitch_of_the_narrower_type(y, x, work, bug):
    """ub-oob e13f48ea9"""
    tmp = scratch(2 * 8)
    NumberRowsVF(tmp, 2, 8, round_up(8, 16) if bug else 8)
    deliver(y, tmp, 16)


@case(OutOfBounds, "a read leaves the GM tensor `x`", numbers(24), x=24, cores=2, core=1)
def tail_core_runs_the_full_loop(y, x, work, bug):
    """gm-oob e3fa6d944"""
    tile, core = scratch(8), vreg.GetBlockIdx()
    for trip in range(2 if bug or core == 0 else 1):
        vreg.DataCopy(tile, x + 16 * core + 8 * trip, 8)  # fault
        deliver(y + 16 * core + 8 * trip, tile, 8)


@case(OutOfBounds, "the GM tensor `work`", numbers(8), work_bytes=(128, 128))
def workspace_rounded_in_elements(y, x, work, bug):
    """gm-oob b714a91c8 a1ac1638b"""
    first_region = round_up(10, 32) * 8 if bug else round_up(10 * 8, 32)
    second, tile = (work + first_region).ReinterpretCast(I32), fetch(x, 8)
    vreg.DataCopy(second, tile, 8)  # fault
    vreg.PipeBarrier(vreg.PIPE_ALL)
    deliver(y, fetch(second, 8), 8)


@case(OutOfBounds, "bytes 64..99 of its 96", numbers(9), work_bytes=(2 * round_up(36, 32), round_up(72, 32)))
def sum_rounded_instead_of_each_half(y, x, work, bug):
    """gm-oob b480d6735"""
    tile = fetch(x, 9)
    for half in range(2):
        vreg.DataCopyPad((work + half * round_up(36, 32)).ReinterpretCast(I32), tile, exactly(9))  # fault
    deliver(y, tile, 9)


@case(OutOfBounds, "a write leaves the GM tensor `y`", np.repeat(range(5), 8), cores=3, core=2)
def last_round_past_the_rows(y, x, work, bug):
    """gm-oob e603eaf67"""
    tile = scratch(8)
    for row in range(vreg.GetBlockIdx(), round_up(5, 3), 3):
        if bug or row < 5:
            vreg.Duplicate(tile, row, 8)
            vreg.PipeBarrier(vreg.PIPE_ALL)
            vreg.DataCopy(y + 8 * row, tile, 8)  # fault
            vreg.PipeBarrier(vreg.PIPE_ALL)


@case(OutOfBounds, "rather than a length rounded up", numbers(13), x=13)
def read_rounded_up_to_a_block(y, x, work, bug):
    """gm-oob f90f38c05 88776dc04"""
    tile = scratch(16)
    if bug:
        vreg.DataCopy(tile, x, round_up(13, 8))  # fault
    else:
        vreg.DataCopyPad(tile, x, exactly(13), NO_PAD)
    deliver(y, tile, 13)


@case(OutOfBounds, "bytes 36000..36003 of its 8", [1, 1], x=[1, 9000, 0])
def index_with_no_upper_bound(y, x, work, bug):
    """gm-oob a1cc187b9"""
    indices = fetch(x, 3)
    for i in range(3):
        if bug or indices.GetValue(i) < 2:
            vreg.DataCopyPad(y + indices.GetValue(i), indices, exactly(1))  # fault


@case(OutOfBounds, "the tensor has 2 elements", [2, 0], x=[1, 2, 0])
def index_equal_to_the_size(y, x, work, bug):
    """gm-oob 0123f2720"""
    for i in range(3):
        if x.GetValue(i) <= 2 if bug else x.GetValue(i) < 2:
            y.SetValue(x.GetValue(i), i)  # fault


@case(OutOfBounds, "bytes 16..51 of its 48", numbers(12)[4:], x=12)
def exclusive_end_taken_as_inclusive(y, x, work, bug):
    """gm-oob 648dd5a5b"""
    tile, start, end = scratch(16), 4, 12
    vreg.DataCopyPad(tile, x + start, exactly(end - start + bug), NO_PAD)  # fault
    deliver(y, tile, end - start)


@case(OutOfBounds, "a write leaves the GM tensor `y`", [7] * 16, cores=3, core=2)
def idle_core_test_off_by_one(y, x, work, bug):
    """gm-oob 84893b2f7"""
    if vreg.GetBlockIdx() > 2 if bug else vreg.GetBlockIdx() >= 2:
        return
    tile = scratch(8)
    vreg.Duplicate(tile, 7, 8)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(y + 8 * vreg.GetBlockIdx(), tile, 8)  # fault


@case(Race, "cores 0 and 4 .* `work`", numbers(40), cores=5, work_bytes=(320, 320), core=4)
def counters_run_into_the_next_region(y, x, work, bug):
    """gm-oob 81d93ef30"""
    core, counters = vreg.GetBlockIdx(), work.ReinterpretCast(I32)
    masks, tile = counters + 8 * (4 if bug else vreg.GetBlockNum()), fetch(x + 8 * core, 8)
    vreg.DataCopy(counters + 8 * core, tile, 8)  # fault
    vreg.DataCopy(masks + 8 * core, tile, 8)
    deliver(y + 8 * core, tile, 8)


@case(OutOfBounds, "needs 1984 bytes of UB, and the kernel has 1024", numbers(8), x=256, ub_bytes=1024)
def budget_counts_k_for_a_whole_tile(y, x, work, bug):
    """ub-budget fdee8dede d6691626b 172e2308e"""
    pipe, best, k = vreg.TPipe(), vreg.TBuf(), 8
    tile = 256 - k if bug else 256 // 2
    values = fetch(x, tile)
    pipe.InitBuffer(best, 4 * tile)  # fault
    vreg.DataCopy(best.Get(I32), values, tile)
    deliver(y, best.Get(I32), k)


@case(OutOfBounds, "needs 512 bytes", [*numbers(64), *[5] * 64], ub_bytes=256)
def two_phases_allocated_together(y, x, work, bug):
    """ub-budget f54994845"""
    pipe, second = vreg.TPipe(), vreg.TBuf()
    deliver(y, fetch(x, 64), 64)
    if not bug:
        pipe.Reset()
    pipe.InitBuffer(second, 256)  # fault
    vreg.Duplicate(second.Get(I32), 5, 64)
    deliver(y + 64, second.Get(I32), 64)


@case(OutOfBounds, "after 256 in 1 buffer: `first` 256", [0] * 32 + [1] * 32, ub_bytes=256)
def budget_for_one_output_of_two(y, x, work, bug):
    """ub-budget 39a50f125"""
    pipe, first, second = vreg.TPipe(), vreg.TBuf(), vreg.TBuf()
    tile = 256 // (4 if bug else 8)
    pipe.InitBuffer(first, 4 * tile)
    pipe.InitBuffer(second, 4 * tile)  # fault
    for number, buffer in enumerate((first, second)):
        vreg.Duplicate(buffer.Get(I32), number, 32)
        deliver(y + 32 * number, buffer.Get(I32), 32)
