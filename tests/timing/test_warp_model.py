"""The time of SIMT code. Expected counts come from NumPy, or are worked out in the test."""

import io
import json
from collections import Counter

import numpy as np
import pytest

import vreg
from vreg import Simt
from vreg.timing import parameters, threads

FIGURES = parameters.values({})


def profiled(kernel, *arguments, cores=64, checks=True, **figures):
    with vreg.options(chip=vreg.Chip(cores=cores), checks=checks), vreg.profile(**figures) as profile:
        kernel(*arguments)
    return profile


def line(profile, text):
    (found,) = (each for each in profile.summary.lines if text in each.source)
    return found


def units(figure, *arguments, step=1000, **keywords):
    """How many times a figure counts in the total, once it is large."""
    low, high = (profiled(*arguments, **keywords, **{figure: each * step}).cycles for each in (1, 2))
    return (high - low) / step


def ints(values):
    return np.array(values, np.int32)


@vreg.simt_vf(launch_bounds=2048)
def gather(y, x, index, n):
    first = Simt.blockIdx.x * Simt.blockDim.x + Simt.threadIdx.x
    for i in range(first, n, Simt.gridDim.x * Simt.blockDim.x):
        at = index.GetValue(i)
        if at >= 0:
            value = x.GetValue(at)
            y.SetValue(i, value)


def gathering(index, blocks=1, block=32):
    y, x = np.zeros(len(index), np.int32), np.zeros(1 << 18, np.int32)
    return gather[blocks, block], y, x, ints(index), len(y)


@pytest.mark.parametrize("seed", range(4))
def test_a_warp_asks_once_for_each_sector_that_its_active_lanes_touch(seed):
    random = np.random.default_rng(seed)
    index = random.integers(-50, 40 * 8**seed, (24, 32))
    index[5] = -1
    profile = profiled(*gathering(index.ravel(), 2, 128))
    load, live = line(profile, "= x.GetValue"), [row[row >= 0] for row in index if row.max() >= 0]
    assert load.sectors == sum(len(np.unique(row * 4 // 128)) for row in live)
    assert (load.count, load.lane_use) == (len(live), sum(map(len, live)) / (32 * len(live)))
    assert line(profile, "index.GetValue").sectors == 24
    assert profile.summary.sectors == load.sectors + 24 + len(live)


def test_scattered_reads_are_slower_and_their_line_has_the_time():
    near, far = (profiled(*gathering(np.arange(2048) * each, 1, 2048)) for each in (1, 32))
    assert far.cycles > near.cycles + 1900 * FIGURES["simt_sector"]
    assert far.summary.limit == "the vector pipe: sectors of GM that warps touch"
    assert far.summary.lines[0].source == "value = x.GetValue(at)"


@pytest.mark.parametrize(("sectors", "rounds_that_miss"), [(256, 1), (2048, 2)])
def test_the_data_cache_keeps_what_fits(sectors, rounds_that_miss):
    """Each warp of indices is one more sector that is read, and one that is written."""
    index = np.tile(np.arange(sectors) * 32, 2)
    expected = rounds_that_miss * sectors + len(index) // 32
    assert units("simt_cold_sector", *gathering(index)) == pytest.approx(expected, rel=0.01)


def test_more_warps_hide_the_latency_of_dependent_loads():
    index = np.arange(512)
    assert units("simt_latency", *gathering(index, 1, 32)) == pytest.approx(2 * 16, abs=0.01)
    assert units("simt_latency", *gathering(index, 1, 512)) == pytest.approx(2, abs=0.01)
    assert "too few warps" in profiled(*gathering(index, 1, 32)).summary.limit


def test_cores_share_the_bandwidth_of_gm():
    index = np.arange(8192)
    profile = profiled(*gathering(index, 8, 1024), gm_rate=0.5)
    assert profile.cycles - FIGURES["bare_launch"] == pytest.approx(2 * 4 * 8192 / 0.5, rel=0.01)
    assert profile.summary.limit == "the bandwidth of GM and L2"


def test_blocks_start_one_after_another_and_take_turns_on_a_core():
    index = np.arange(32 * 6)
    assert units("block_dispatch", *gathering(index, 6), step=10_000) == pytest.approx(5, abs=0.01)
    assert units("block_turnaround", *gathering(index, 6), cores=2) == pytest.approx(2, abs=0.01)
    assert units("simt_call", *gathering(index, 6), cores=2) == pytest.approx(3, abs=0.01)
    profile = profiled(*gathering(index, 6), cores=2, block_turnaround=10_000)
    assert profile.summary.limit == "the start of each block"
    profile.write_trace(file := io.BytesIO())
    assert "start of block 5" in {each["name"] for each in json.loads(file.getvalue())["traceEvents"]}


def test_a_long_call_has_the_same_counts_in_pieces(monkeypatch):
    """Its records fill a core's buffer several times."""
    index = np.random.default_rng(0).integers(0, 1 << 16, 1 << 19)
    whole = profiled(*gathering(index, 2, 1024))
    assert line(whole, "= x.GetValue").sectors == sum(
        len(set(x)) for x in (index // 32).reshape(-1, 32).tolist()
    )
    monkeypatch.setattr(threads, "MOST_RECORDS", 40_000)
    cut = profiled(*gathering(index, 2, 1024))
    assert (cut.instructions, cut.summary.sectors) == (whole.instructions, whole.summary.sectors)
    assert whole.cycles < cut.cycles < 1.03 * whole.cycles


def test_checks_and_host_threads_do_not_change_the_time_and_the_lines_add_up():
    arguments = gathering(np.random.default_rng(1).integers(-9, 4000, 4096), 4, 256)
    profile = profiled(*arguments)
    with vreg.options(threads=1):
        assert profiled(*arguments, checks=False).as_dict() == profile.as_dict()
    busy = 4 * profile.summary.pipe_cycles["V"]
    assert sum(each.cycles for each in profile.summary.lines) == pytest.approx(busy, abs=10)
    assert sum(profile.summary.vector_time.values()) == pytest.approx(busy, abs=10)


@vreg.simt_vf
def arithmetic(y, x, kinds, divisor):
    me = Simt.threadIdx.x
    kind, value = kinds.GetValue(me), x.GetValue(me)
    if kind == 1:
        value = value * value + value
    elif kind == 2:
        value = np.float32(me // divisor)
    elif kind == 3:
        value = Simt.Sin(value)
    elif kind == 4:
        value = Simt.Exp(value) / value
    y.SetValue(me, value)


def computing(kinds, x=1):
    return (
        arithmetic[1, len(kinds)],
        np.zeros(len(kinds), np.float32),
        np.full(len(kinds), x, np.float32),
        ints(kinds),
        3,
    )


def test_a_divergent_warp_issues_both_arms():
    together, apart = (
        profiled(*computing(kinds)) for kinds in (np.repeat([1, 2], 128), np.tile([1, 2], 128))
    )
    arms = [line(each, "value * value") for each in (together, apart)]
    assert [(each.count, each.lane_use) for each in arms] == [(2 * 4, 1), (2 * 8, 0.5)]
    assert apart.cycles > together.cycles


def test_independent_loads_overlap():
    assert units("simt_latency", *computing([0] * 32)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("figure", "kind", "x", "count"),
    [
        ("simt_division", 2, 1, 1),
        ("simt_division", 4, 1, 0),
        ("simt_special", 4, 1, 2),
        ("simt_library", 3, 1, 1),
        ("simt_far_angle", 3, 7e4, 0),
        ("simt_far_angle", 3, -8e4, 1),
    ],
)
def test_a_costly_operation_takes_its_instructions_on_four_schedulers(figure, kind, x, count):
    assert units(figure, *computing([kind] * 512, x), simt_step=1) == pytest.approx(count * 16 / 4, abs=0.01)


def test_a_report_names_the_assumed_figures_that_it_used():
    always = {"issue", "simt_issue", "simt_ub_latency"}
    assert set(profiled(*computing([2] * 32)).summary.assumed) == always
    assert set(profiled(*computing([3, 4] * 16)).summary.assumed) == always | {"simt_library", "simt_special"}


@vreg.simt_vf
def exchange(y, tile, index, rounds):
    me = Simt.threadIdx.x
    for _ in range(rounds):
        y.SetValue(me, tile.GetValue(index.GetValue(me)))
        Simt.ThreadBarrier()


@vreg.simt_vf
def clear(tile):
    for i in range(Simt.threadIdx.x, 4096, Simt.blockDim.x):
        tile.SetValue(i, 0)


@vreg.kernel
def staged(y, index, n, rounds, has_simd):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 4 * 4096)
    tile = buffer.Get(np.int32)
    if has_simd:
        vreg.Duplicate(tile, 0, 4096)
    else:
        Simt.VF_CALL(clear, 1024, tile)
    Simt.VF_CALL(exchange, n, y, tile, index, rounds)


def staging(index, rounds=1, has_simd=0):
    return staged[1], np.zeros(len(index), np.int32), ints(index), len(index), rounds, has_simd


@pytest.mark.parametrize(("stride", "passes"), [(0, 1), (1, 1), (2, 1), (8, 4), (32, 16), (34, 1), (64, 32)])
def test_lanes_in_one_sub_bank_take_turns(stride, passes):
    assert line(profiled(*staging(np.arange(32) * stride)), "tile.GetValue").conflicts == passes - 1


def test_random_bank_conflicts_take_their_passes():
    index = np.random.default_rng(2).integers(0, 600, (8, 32))
    passes = sum(np.bincount(np.unique(row // 2) % 32).max() for row in index)
    assert profiled(*staging(index.ravel())).summary.conflicts == passes - 8
    assert units("simt_pass", *staging(index.ravel(), has_simd=1)) == pytest.approx(passes, abs=0.01)


def test_a_line_that_reaches_both_memories_has_its_conflicts_named():
    summary = profiled(*staging(np.arange(1024) * 64 % 4096, rounds=8)).summary
    assert summary.limit == "the vector pipe: warps' accesses to the UB, and their bank conflicts"


def test_a_barrier_waits_for_the_writes_before_it():
    assert units("write_latency", *staging(np.arange(64), rounds=5)) == pytest.approx(5, abs=0.01)
    assert units("write_latency", *gathering(np.arange(5 * 64), 1, 64)) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("has_simd", "figure"), [(0, "bare_launch"), (1, "launch")])
def test_only_a_launch_with_no_simd_code_is_bare(has_simd, figure):
    for each in ("bare_launch", "launch"):
        assert units(each, *staging(np.arange(32), has_simd=has_simd)) == (each == figure)


@vreg.simt_vf
def tally(bins, old, index, keeps):
    me = Simt.blockIdx.x * Simt.blockDim.x + Simt.threadIdx.x
    cell = bins + index.GetValue(me)
    if keeps:
        old.SetValue(me, Simt.AtomicAdd(cell, 1))
    else:
        Simt.AtomicAdd(cell, 2)


def tallying(index, keeps):
    return (
        tally[4, len(index) // 4],
        np.zeros(4096, np.int32),
        np.zeros(len(index), np.int32),
        ints(index),
        keeps,
    )


@pytest.mark.parametrize(("keeps", "figure"), [(1, "simt_atomic"), (0, "simt_blind_atomic")])
@pytest.mark.parametrize("bins", [1, 32, 100])
def test_the_busiest_sector_sets_the_time_of_all_cores_atomics(keeps, figure, bins):
    index, turns = np.random.default_rng(bins).integers(0, bins, (8, 32)), Counter()
    for row in index:
        lanes = np.bincount(row, minlength=128).reshape(-1, 32)
        turns.update(dict(enumerate(lanes.sum(axis=1) if keeps else lanes.max(axis=1))))
    found = units(figure, *tallying(index.ravel(), keeps), simt_atomic_spread=1)
    assert found == pytest.approx(max(turns.values()), abs=0.01)
    summary = profiled(*tallying(index.ravel(), keeps)).summary
    assert "AtomicAdd" in summary.lines[0].source and summary.lines[0].sectors == turns.total() + 8 * keeps


SOURCE = """#include "kernel_operator.h"
__global__ void mixed(uint32_t* y, uint32_t narrow, uint64_t wide, uint32_t stride)
{
    __ubuf__ uint32_t tile[2048];
    uint32_t me = threadIdx.x;
    tile[me * stride] = me;
    uint32_t sum = me / narrow;
    if (me & 1) {
        sum += me % wide;
    }
    asc_syncthreads();
    asc_atomic_add(&tile[0], 1u);
    y[me * 32] = sum + sinf(me);
}
"""


def test_cpp_has_the_same_mechanisms_on_its_lines(tmp_path):
    (path := tmp_path / "mixed.cpp").write_text(SOURCE)
    arguments = vreg.load_cpp(path, "mixed")[1, 64], np.zeros(64 * 32, np.uint32), 3, 5, 32
    profile = profiled(*arguments)
    assert profiled(*arguments, checks=False).cycles == profile.cycles
    assert line(profile, "tile[me").conflicts == 2 * 15
    assert (line(profile, "% wide").lane_use, line(profile, "/ narrow").count) == (0.5, 2)
    assert line(profile, "y[me").sectors == 64
    for figure in ("simt_division", "simt_wide_division", "simt_library"):
        assert units(figure, *arguments, simt_step=1) == pytest.approx(1, abs=0.01)
    assert units("simt_ub_atomic", *arguments) == pytest.approx(64, abs=0.01)
