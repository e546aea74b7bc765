"""Calls that have no register instructions take time, and the report names what that rests on."""

import json

import numpy as np
import pytest

import vreg

N = 1024
ROWS = vreg.SoftMaxShapeInfo(4, 256, 4, 256)


@vreg.kernel
def staged(y, x, *, body):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 64 * N)
    src = buffer.Get(np.float32)
    vreg.DataCopy(src, x, 2 * N)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    body(src + 2 * N, src, (src + 6 * N).ReinterpretCast(np.uint8), y, x)
    vreg.PipeBarrier(vreg.PIPE_ALL)


def profiled(body, **figures):
    with vreg.profile(**figures) as profile:
        staged[1](np.zeros(N, np.float32), np.ones(2 * N, np.float32), body=body)
    return profile


def turned_copy(dst, src, tmp, y, x):
    vreg.DataCopy(dst, x, vreg.NdDmaParams(vreg.NdDmaLoopInfo((8, 1), (1, 16), (16, 8), (0, 0), (0, 0)), 0))


def merged(dst, src, tmp, y, x):
    lists = vreg.MrgSortSrcList(src, src + 64, src + 128, src + 192)
    vreg.MrgSort(dst, lists, vreg.MrgSort4Info((32, 32, 32, 32), False, 15, 1))


@pytest.mark.parametrize(
    ("cost", "units", "body"),
    [
        ("nd_loop", 2, turned_copy),
        ("sort_group", 8, lambda d, s, t, y, x: vreg.Sort32(d, s, (s + N).ReinterpretCast(np.uint32), 8)),
        ("merge_record", 128, merged),
        ("ub_call", 1, merged),
        (
            "transpose_register",
            2,
            lambda d, s, t, y, x: vreg.Transpose(d.ReinterpretCast(np.uint16), s.ReinterpretCast(np.uint16)),
        ),
        ("fill_register", 16, lambda d, s, t, y, x: vreg.InitOutput(y, N, 9)),
        ("high_level_step", 16, lambda d, s, t, y, x: vreg.Broadcast(d, s, (4, 256), (1, 256))),
        ("high_level_step", 128, lambda d, s, t, y, x: vreg.SoftMax(d, s, t, vreg.SoftMaxTiling(), ROWS)),
        ("high_level_step", 1024, lambda d, s, t, y, x: vreg.Sort(d, s, N)),
    ],
)
def test_a_call_takes_its_assumed_cost_for_each_unit(cost, units, body):
    profile = profiled(body, **{cost: 100})
    assert f"{cost} = 100: " in str(profile)
    assert profiled(body, **{cost: 200}).cycles - profile.cycles == pytest.approx(100 * units, abs=1)


@vreg.kernel
def late_core(x, late, *, meet):
    """One core reads before they meet, and core 0 reads after."""
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 4 * N)
    tile = buffer.Get(np.int32)
    if vreg.GetBlockIdx() == late:
        vreg.DataCopy(tile + 512, x + 512, 512)
    meet(x, tile)
    if vreg.GetBlockIdx() == 0:
        vreg.DataCopy(tile + 512, x + 512, 512)


def flags(mode, pipe=vreg.PIPE_S, sender=vreg.PIPE_MTE2):
    def meet(x, tile):
        for _ in range(3):
            vreg.CrossCoreSetFlag(mode, sender, 1)
        for _ in range(3):
            vreg.CrossCoreWaitFlag(1, pipe=pipe)

    return meet


def slot_of_core_1(x, tile):
    if vreg.GetBlockIdx() == 1:
        vreg.IBSet(x, tile, 1, 0)
    elif vreg.GetBlockIdx() == 0:
        vreg.IBWait(x, tile, 1, 0)


def first_two(x, tile):
    if vreg.GetBlockIdx() < 2:
        vreg.SyncAll(x, tile, 2)


@pytest.mark.parametrize(
    ("meet", "awaited"),
    [
        (flags(0), [1, 3]),
        (flags(1), [1]),
        (flags(0, vreg.PIPE_MTE2), [1, 3]),
        (flags(0, sender=vreg.PIPE_MTE3), []),
        (slot_of_core_1, [1]),
        (first_two, [1]),
    ],
)
def test_a_core_waits_for_those_that_signal_it(meet, awaited, tmp_path):
    for late in (1, 3):
        with vreg.profile(launch=1, read_latency=100_000, core_signal=10_000) as profile:
            late_core[4](np.zeros(N, np.int32), late, meet=meet)
        assert profile.cycles == pytest.approx(100_000 * (1 + (late in awaited)) + 10_000, abs=3000)
    assert "core_signal = 10000" in str(profile)
    profile.save_trace(tmp_path / "trace.json")
    entries = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert any(each.get("cat") == "wait" and each["args"]["cycles"] > 9000 for each in entries)


@vreg.kernel
def queue_at_a_slot(x):
    """Two cores fill one slot in turn, so counting pairs the second wait with no signal."""
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 32)
    for _ in range(1 + (vreg.GetBlockIdx() == 0)):
        if vreg.GetBlockIdx() == 0:
            vreg.IBWait(x, buffer.Get(np.int32), 0, 0)
        else:
            vreg.IBSet(x, buffer.Get(np.int32), 0, 0)
    if vreg.GetBlockIdx() == 0:
        vreg.DataCopy(buffer.Get(np.int32), x + 64, 8)


def test_the_timeline_ends_when_several_cores_share_a_slot():
    with vreg.profile(read_latency=100_000) as profile:
        queue_at_a_slot[3](np.zeros(N, np.int32))
    assert profile.cycles > 100_000


def chain(dst, src, tmp, y, x):
    vreg.Muls(dst, src, 2.0, 2 * N)
    vreg.Adds(dst, dst, 1.0, 2 * N)
    vreg.PipeBarrier(vreg.PIPE_V)
    vreg.Abs(dst, dst, 2 * N)


def two_results(dst, src, tmp, y, x):
    vreg.Muls(dst, src, 2.0, N)
    vreg.Add(dst + N, dst, src, N)


@pytest.mark.parametrize(
    ("body", "trips", "apart", "fused"),
    [(chain, 32, 12, 6), (two_results, 16, 9, 7)],  # a mask, the loads, the operations and the stores
)
def test_neighbouring_calls_share_a_loop_and_their_registers(body, trips, apart, fused):
    together, separate = profiled(body).summary, profiled(body, fused_calls=1).summary
    assert (separate.instructions, together.instructions) == (apart * trips, fused * trips)
    assert together.pipe_cycles["V"] < separate.pipe_cycles["V"]
    assert "fused_calls" in together.assumed and "fused_calls" not in separate.assumed
    calls = [line for line in together.lines if line.lane_use]
    assert len(calls) == apart // 4 and all(line.count == 1 and line.cycles for line in calls)


def shifted(dst, src, tmp, y, x):
    vreg.Muls(dst, src, 2.0, N)
    vreg.Muls(dst + 2 * N, dst + 64, 2.0, N)


def shorter(dst, src, tmp, y, x):
    vreg.Muls(dst, src, 2.0, N)
    vreg.Adds(dst, dst, 1.0, N // 2)


def looped(dst, src, tmp, y, x):
    for row in range(vreg.GetBlockNum() + 1):
        vreg.Muls(dst + row * N, src, 2.0, N)


def drained(dst, src, tmp, y, x):
    vreg.Muls(dst, src, 2.0, N)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.Adds(dst, dst, 1.0, N)


@pytest.mark.parametrize("body", [shifted, shorter, looped, drained])
def test_calls_that_cannot_share_a_loop_are_not_fused(body):
    assert profiled(body).as_dict() == profiled(body, fused_calls=1).as_dict()


def test_fusion_does_not_depend_on_where_the_records_are_cut():
    def repeated(dst, src, tmp, y, x):
        for _ in range(200):
            chain(dst, src, tmp, y, x)

    assert profiled(repeated).instructions == 200 * 32 * 6
