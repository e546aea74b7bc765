"""The timeline of the pipes, against a plain simulator and times worked out by hand."""

import itertools
import json
import threading
import tracemalloc

import numpy as np
import pytest

import vreg
from vreg.emit.emitter import Site
from vreg.native.context import Line
from vreg.state import trace
from vreg.timing import recording, records
from vreg.timing.profiles import Profile

# Round figures, so that each time below can be read off.
PLAIN = {
    "launch": 1000, "issue": 1e-3, "copy_call": 10, "burst": 8, "short_burst": 4, "read_latency": 500,
    "write_latency": 200, "core_read_rate": 64, "core_write_rate": 32, "gm_rate": 256, "l2_rate": 1e9,
    "sync_all": 300, "scalar_access": 10, "scalar_operation": 0, "scalar_division": 0,
    "cold_latency": 1e-3, "l2_write_rate": 1e9, "core_signal": 100, "block_turnaround": 70,
}  # fmt: skip


@vreg.kernel
def read(x, copies, bursts, nbytes, fence):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 128 * 1024)
    for i in range(copies):
        params = vreg.DataCopyExtParams(bursts, nbytes, 0, 0)
        vreg.DataCopyPad(buffer.Get(np.uint8) + i % 2 * 65536, x, params, vreg.DataCopyPadExtParams())
        if fence:
            vreg.PipeBarrier(vreg.PIPE_MTE2)


def reading(blocks=1, copies=1, bursts=1, nbytes=6400, fence=False, size=2**22, cores=64):
    with vreg.options(chip=vreg.Chip(cores=cores)), vreg.profile(**PLAIN) as profile:
        read[blocks](np.zeros(size, np.uint8), copies, bursts, nbytes, fence)
    return profile


@pytest.mark.parametrize(
    ("case", "cycles"),
    [
        ({}, 10 + 100 + 500),
        ({"copies": 2}, 2 * 110 + 500),  # the latencies overlap
        ({"copies": 2, "fence": True}, 2 * 610),
        ({"bursts": 100, "nbytes": 128}, 10 + 800 + 500),
        ({"bursts": 100, "nbytes": 127}, 10 + 400 + 500),
        ({"blocks": 64}, 64 * 6400 / 256 + 500),  # GM is shared
        ({"blocks": 64, "size": 6400}, 610),  # but one tensor is fetched only once
        ({"blocks": 5, "cores": 2}, 3 * 610 + 2 * 70),  # blocks take turns
    ],
)
def test_copy_costs(case, cycles):
    assert reading(**case).cycles == 1000 + cycles


def test_the_summary_counts_bytes_and_bursts_and_names_the_limit():
    summary = reading(blocks=3, copies=2, bursts=1000, nbytes=24).summary
    assert (summary.bytes_read, summary.bursts, summary.short_bursts) == (144000, 6000, 6000)
    assert summary.limit == "copies from GM (MTE2)"
    assert summary.pipe_cycles["MTE2"] == 2 * 4010 + 500 == summary.lines[0].cycles / 3
    assert "short_burst" in summary.assumed and "short_burst" not in reading().summary.assumed
    assert reading(blocks=64, nbytes=64000).summary.limit == "the bandwidth of GM and L2"
    assert reading().summary.limit == "launch overhead"


@vreg.kernel
def meet(x):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 6400)
    for turn in range(2):
        if vreg.GetBlockIdx() == turn:
            vreg.DataCopy(buffer.Get(np.uint8), x, 6400)
        vreg.SyncAll()


def test_sync_all_waits_for_the_last_core():
    with vreg.profile(**PLAIN) as profile:
        meet[3](np.zeros(12800, np.uint8))
    assert profile.cycles == 1000 + 2 * (610 + 300)
    assert "sync_all" in profile.summary.assumed


@vreg.kernel
def increment(y, x, tiles, buffers):
    pipe, inward, outward = (
        vreg.TPipe(),
        vreg.TQue(vreg.TPosition.VECIN, 1),
        vreg.TQue(vreg.TPosition.VECOUT, 1),
    )
    pipe.InitBuffer(inward, buffers, 6400)
    pipe.InitBuffer(outward, buffers, 6400)
    for tile in range(vreg.GetBlockIdx(), tiles, vreg.GetBlockNum()):
        src = inward.AllocTensor(np.float32)
        vreg.DataCopy(src, x + 1600 * tile, 1600)
        inward.EnQue(src)
        src, dst = inward.DeQue(np.float32), outward.AllocTensor(np.float32)
        vreg.Adds(dst, src, 1.0, 1600)
        outward.EnQue(dst)
        inward.FreeTensor(src)
        dst = outward.DeQue(np.float32)
        vreg.DataCopy(y + 1600 * tile, dst, 1600)
        outward.FreeTensor(dst)


def incrementing(tiles, buffers, blocks=1, **figures):
    x, y = np.arange(1600 * tiles, dtype=np.float32), np.empty(1600 * tiles, np.float32)
    with vreg.profile(**PLAIN | figures) as profile:
        increment[blocks](vreg.Out(y), x, tiles, buffers)
    np.testing.assert_array_equal(y, x + 1)
    return profile


def test_queues_overlap_as_their_buffers_allow():
    compute = incrementing(1, 1).summary.pipe_cycles["V"]
    assert incrementing(1, 1).cycles == 1000 + 610 + compute + 410
    # A buffer is refilled once it has been read, so each one makes a round in a copy and a computation.
    for buffers in (1, 2):
        step = (incrementing(2000, buffers).cycles - incrementing(1000, buffers).cycles) / 1000
        assert step == pytest.approx((610 + compute) / buffers, abs=0.01)


def test_the_result_does_not_depend_on_threads_or_checks():
    found = []
    for settings in ({"threads": 1}, {"threads": 3}, {"checks": False}):
        with vreg.options(**settings):
            found.append(incrementing(500, 2, blocks=7).as_dict())
    assert found[0] == found[1] == found[2]


def plain_simulation(events):
    """One core's time, in program order, with no limit on bandwidth."""
    free, done, tokens = [0.0] * 4, [0.0] * 4, {}
    for kind, pipe, _, first, second in events:
        if pipe == trace.ALL:
            free[0] = done[0] = max(free[0], *done)
            continue
        start = max(free[0], free[pipe])
        free[0] += 2 * (pipe != 0)
        if kind == trace.PUBLISH:
            tokens[first] = max(start, done[pipe])
        elif kind in (trace.WAIT, trace.BARRIER):
            free[pipe] = max(start, tokens.get(first, 0) if kind == trace.WAIT else done[pipe])
        else:
            copy = 10 + first * max(8, second / (64 if pipe == 2 else 32))
            free[pipe] = start + [10, 29 + first * -(-second // 256), copy, copy][pipe]
            done[pipe] = max(done[pipe], free[pipe] + [0, 0, 500, 200][pipe])
        done[0] = free[0]
    return max(done)


@pytest.mark.parametrize("seed", range(6))
def test_random_events_take_as_long_as_in_a_plain_simulation(seed):
    rng, events = np.random.default_rng(seed), []
    for pipe, kind in zip(rng.integers(0, 4, 9000).tolist(), rng.random(9000).tolist(), strict=True):
        if kind < 0.7:
            events.append(
                (trace.PUBLISH if kind < 0.4 else trace.WAIT, pipe, 0, int(rng.integers(8 << seed)), 0)
            )
        elif kind < 0.72:
            events.append((trace.BARRIER, pipe or trace.ALL, 0, 0, 0))
        else:
            work = trace.COPY if pipe else trace.SCALAR_ACCESS
            events.append((work, pipe, 0, int(rng.integers(1, 9)), int(rng.integers(128, 999))))
    profile = Profile(PLAIN | {"issue": 2, "gm_rate": 1e12, "l2_rate": 1e12})
    with profile.recording([Site()], Line("", 0), 1, 0, True) as launch:
        launch.feed(0, np.array(events, records.RECORD))
    assert profile.cycles == pytest.approx(1000 + plain_simulation(events), abs=1)


def test_memory_stays_bounded(monkeypatch):
    monkeypatch.setattr(recording, "MEMORY_BYTES", 1000)
    reading()
    tracemalloc.start()
    profile = reading(copies=10**6, nbytes=32, fence=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert profile.cycles == pytest.approx(514 * 10**6, rel=1e-5)
    assert peak < 8 * 2**20  # the events alone are 32 MB


def test_the_trace_has_a_track_for_each_pipe_with_slices_that_never_overlap(tmp_path):
    profile = incrementing(1500, 2, blocks=2)
    profile.save_trace(tmp_path / "trace.json")
    entries = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    names = {entry["tid"]: entry["args"]["name"] for entry in entries if entry["name"] == "thread_name"}
    assert list(names.values()) == ["S", "V", "MTE2", "MTE3"] * 2
    slices = [entry for entry in entries if entry["ph"] == "X" and entry["tid"] in names]
    for tid in names:
        track = [(round(1000 * s["ts"]), round(1000 * s["dur"])) for s in slices if s["tid"] == tid]
        assert all(start + length <= after for (start, length), (after, _) in itertools.pairwise(track))
    assert max(s["ts"] + s["dur"] for s in slices) == pytest.approx(profile.microseconds, abs=0.002)
    assert sum(s["args"].get("bytes", 0) for s in slices) == 2 * 1500 * 6400
    assert sum(s["args"].get("instructions", 0) for s in slices) == profile.instructions
    assert {"wait for MTE2", "vreg.Adds(dst, src, 1.0, 1600)"} <= {s["name"] for s in slices}


def test_a_profile_holds_this_threads_finished_launches_only():
    x = np.zeros(6400, np.uint8)
    with vreg.profile(**PLAIN) as outer:
        assert outer.cycles == 0 and str(outer).startswith("Nothing was profiled")
        inner = reading()
        with pytest.raises(vreg.OutOfBounds):
            read[1](x, 1, 2, 6400, False)
        other = threading.Thread(target=read[1], args=(x, 1, 1, 6400, False))
        other.start()
        other.join()
        read[1](x, 1, 1, 6400, False)
    read[1](x, 1, 1, 6400, False)
    assert (inner.cycles, outer.cycles, outer.summary.launches) == (1610, 3220, 2)
    assert str(outer).startswith("3,220 modelled cycles, 1.952 us (2 launches, 1 core)\nlimit ")


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_failure_of_the_recorder_stops_the_launch_and_reaches_the_caller(monkeypatch, error):
    def fail(*arguments):
        raise error

    with monkeypatch.context() as patch:
        patch.setattr(recording.Store, "put", fail)
        for run in (
            lambda: incrementing(9, 2, blocks=4),
            lambda: reading(copies=10**9, nbytes=32, fence=True),
        ):
            with pytest.raises(error):
                run()
    assert reading().cycles == 1610


@pytest.mark.parametrize(
    "figures", [{"latency": 1}, {"window": 0}, {"window": 1.5}, {"gm_rate": float("nan")}, {"burst": "2"}]
)
def test_bad_figures_are_refused(figures):
    with pytest.raises(ValueError, match=next(iter(figures))), vreg.profile(**figures):
        pass


def test_step_mode_says_that_it_has_no_timing():
    with vreg.options(step=True), pytest.raises(vreg.NotModelled, match="step mode has no timing"):
        reading()
