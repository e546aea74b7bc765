"""The memory that the cores share: its queue, the L2 cache and a core's first reads."""

import numpy as np
import pytest

import vreg

TILE, TILES = 4096, 256
SIZE = TILE * TILES
# Only GM takes time: a cycle a byte to read, and two to write.
GM_ONLY = {
    "launch": 1, "gm_rate": 1, "gm_write_rate": 0.5, "l2_rate": 1e9, "l2_write_rate": 1e9, "cold_latency": 1,
    "read_latency": 1, "write_latency": 1, "copy_call": 1, "core_read_rate": 1e9, "core_write_rate": 1e9,
}  # fmt: skip


@vreg.kernel
def rereading(x, span, times):
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, TILE)
    for first in range(0, TILES, span):
        for step in range(times * span):
            vreg.DataCopy(buffer.Get(np.uint8), x + (first + step % span) * TILE, TILE)
            vreg.PipeBarrier(vreg.PIPE_MTE2)


@pytest.mark.parametrize(("span", "fetches"), [(TILES, 3), (TILES // 2, 3), (TILES // 4, 1)])
def test_a_read_finds_what_is_still_in_l2(span, fetches):
    with vreg.profile(**GM_ONLY, l2_bytes=SIZE // 3) as profile:
        rereading[1](np.zeros(SIZE, np.uint8), span, 3)
    assert profile.cycles == pytest.approx(fetches * SIZE, rel=0.02)


def test_only_the_first_reads_of_a_core_are_cold():
    with vreg.profile(**GM_ONLY | {"cold_latency": SIZE, "cold_reads": 5}) as profile:
        rereading[1](np.zeros(SIZE, np.uint8), 1, 1)
    assert profile.cycles == pytest.approx(6 * SIZE, rel=0.001)


@vreg.kernel
def copying(y, x, rest, *, reads, writes):
    x.SetL2CacheHint(reads)
    y.SetL2CacheHint(writes)
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 2 * TILE)
    tile = buffer.Get(np.uint8)
    for number in range(vreg.GetBlockIdx(), TILES, vreg.GetBlockNum()):
        vreg.DataCopy(tile, x + number * TILE, TILE)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        for _ in range(rest):
            tile.SetValue(TILE, 0)
        vreg.DataCopy(y + number * TILE, tile, TILE)
        vreg.PipeBarrier(vreg.PIPE_ALL)


KEEP, BYPASS = vreg.CacheMode.CACHE_MODE_NORMAL, vreg.CacheMode.CACHE_MODE_DISABLE


def copied(blocks=1, rest=0, reads=KEEP, writes=KEEP, **figures):
    x = np.zeros(SIZE, np.uint8)
    with vreg.profile(**GM_ONLY | figures) as profile:
        copying[blocks](vreg.Out(np.empty_like(x)), x, rest, reads=reads, writes=writes)
    return profile.cycles / SIZE


@pytest.mark.parametrize(
    ("reads", "writes", "room", "evicted"),
    [(KEEP, KEEP, 2, 0), (KEEP, KEEP, 1, 0.5), (BYPASS, KEEP, 1, 0), (KEEP, BYPASS, 2, 1)],
)
def test_writes_reach_gm_when_they_lose_their_place_or_bypass_l2(reads, writes, room, evicted):
    assert copied(reads=reads, writes=writes, l2_bytes=room * SIZE) == pytest.approx(
        1 + 2 * evicted, abs=0.01
    )


def test_a_hint_in_cpp_holds_for_its_direction(tmp_path):
    (tmp_path / "hint.cpp").write_text("""
        #include "kernel_operator.h"
        using namespace AscendC;
        extern "C" __global__ __aicore__ void kernel(GM_ADDR y, int64_t writes) {
            GlobalTensor<float> out;
            out.SetGlobalBuffer((__gm__ float*)y);
            if (writes) out.SetL2CacheHint<CacheRwMode::WRITE>(CacheMode::CACHE_MODE_DISABLE);
            else out.SetL2CacheHint<CacheRwMode::READ>(CacheMode::CACHE_MODE_DISABLE);
            TPipe pipe;
            InitOutput(out, 1024, 0.0f);
        }""")
    kernel, cycles = vreg.load_cpp(tmp_path / "hint.cpp", "kernel"), []
    for writes in (0, 1):
        with vreg.profile(**GM_ONLY) as profile:
            kernel[1](np.zeros(1024, np.float32), writes)
        cycles.append(profile.cycles)
    assert cycles[1] - cycles[0] == pytest.approx(2 * 4096, abs=20)


def test_cores_with_one_buffer_fall_out_of_step_and_keep_the_memory_busy():
    """Each core rests for half as long as a round of all cores' copies takes."""
    resting = {"blocks": 16, "rest": 1, "scalar_access": 8 * TILE}
    assert copied(**resting, memory_streams=16) == pytest.approx(1.5, abs=0.02)
    assert copied(**resting, memory_streams=2) == pytest.approx(1, abs=0.05)
