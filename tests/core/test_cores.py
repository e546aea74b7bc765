"""Several cores: SyncAll, workspaces, atomics, and races between them, at any number of host threads."""

import ml_dtypes
import numpy as np
import pytest
from checks.support import I32, NO_PAD, Event, deliver, exactly, fetch, numbers, raises, scratch, sync

import vreg

THREADS = [1, 2, 7]
HANGS = 507034


@vreg.kernel
def pass_round(y, work, rounds, skipper, omitted):
    """Each core hands a growing sum to the next, `rounds` times."""
    core, cores, tile = vreg.GetBlockIdx(), vreg.GetBlockNum(), scratch(8)
    slots = work.ReinterpretCast(I32)
    vreg.Duplicate(tile, core, 8)
    for turn in range(rounds):
        vreg.Adds(tile, tile, 100, 8)
        sync(Event.V_MTE3)
        vreg.DataCopy(slots + 8 * core, tile, 8)  # write
        if core == skipper and turn == rounds - 1:
            return
        if omitted == 1:
            vreg.PipeBarrier(vreg.PIPE_ALL)
        else:
            vreg.SyncAll()  # meet
        vreg.DataCopy(tile, slots + 8 * ((core + 1) % cores), 8)  # read
        if omitted == 2:
            vreg.PipeBarrier(vreg.PIPE_ALL)
        else:
            vreg.SyncAll()
    deliver(y + 8 * core, tile, 8)


def run_pass_round(cores, rounds=3, skipper=-1, omitted=0):
    y = np.zeros((cores, 8), I32)
    pass_round[cores](vreg.Out(y), vreg.Workspace(32 * cores), rounds, skipper, omitted)
    return y[:, 0]


@pytest.mark.parametrize("threads", THREADS)
def test_sync_all_with_1_to_64_cores(threads):
    with vreg.options(threads=threads):
        for cores in range(1, 65) if threads == 2 else (1, 2, 3, 63, 64):
            assert np.array_equal(run_pass_round(cores), (np.arange(cores) + 3) % cores + 300)


def same_at_any_thread_count(expected, call):
    reports = set()
    for more in [{"threads": threads} for threads in THREADS * 3] + [{"step": True}]:
        with vreg.options(**more), expected() as caught:
            call()
        reports.add(str(caught.value))
    assert len(reports) == 1


@pytest.mark.parametrize(("skipper", "waiting"), [(0, 1), (3, 0), (5, 0)])
def test_a_core_that_skips_sync_all(skipper, waiting):
    same_at_any_thread_count(
        lambda: raises(vreg.SyncFault, f"core {skipper} finished without", "meet", HANGS, waiting),
        lambda: run_pass_round(6, skipper=skipper),
    )
    assert run_pass_round(6)[0] == 303


@pytest.mark.parametrize("omitted", [1, 2])
def test_a_missing_sync_all_is_a_race_rather_than_an_undefined_read(omitted):
    same_at_any_thread_count(
        lambda: raises(vreg.Race, "cores 0 and 1 access the same bytes of `work`", "write", core=1),
        lambda: run_pass_round(6, omitted=omitted),
    )
    assert run_pass_round(6)[0] == 303


def test_sync_all_needs_a_core_for_each_block():
    with raises(vreg.SyncFault, "65 blocks and the chip 64 cores", "meet", HANGS):
        run_pass_round(65)
    with vreg.options(chip=vreg.Chip(cores=72)):
        assert run_pass_round(72)[71] == 302


def test_without_checks_sync_all_still_holds_and_still_hangs():
    with vreg.options(checks=False):
        assert run_pass_round(5).tolist() == [303, 304, 300, 301, 302]
        with raises(vreg.SyncFault, "SyncAll never ends", "meet", HANGS):
            run_pass_round(5, skipper=2)


@vreg.kernel
def wait_for_cubes():
    vreg.SyncAll(isAIVOnly=False)  # fault


def test_sync_all_that_waits_for_cube_cores():
    with raises(vreg.SyncFault, "cube cores", errcode=HANGS):
        wait_for_cubes[2]()


@vreg.kernel
def touch(y, x, pitch, how, first_bad):
    """Even cores use the low digit of `how`, and odd cores the high one."""
    core, tile = vreg.GetBlockIdx(), fetch(x, 8)
    mine, kind = y + core * pitch, how // 10 if core % 2 else how % 10
    for _ in range(20000 if core == first_bad else 0):  # so that higher cores get to their fault first
        tile.GetValue(0)
    if core >= first_bad:
        tile.GetValue(8)  # beyond
    if kind == 1:
        vreg.DataCopyPad(mine, tile, exactly(2))  # copy
    elif kind == 2:
        mine.SetValue(0, core)  # scalar
    elif kind == 3:
        vreg.SetAtomicAdd(I32)
        vreg.DataCopyPad(mine, tile, exactly(2))  # atomic
        vreg.SetAtomicNone()
    elif kind == 4:
        vreg.DataCopyPad(tile, mine, exactly(2), NO_PAD)  # read
    else:
        vreg.AtomicAdd(mine, 1)


def run_touch(cores, pitch, how, first_bad=10**6):
    y = np.zeros(16 * cores, I32)
    touch[cores](y, numbers(8), pitch, how, first_bad)
    return y


@pytest.mark.parametrize(
    ("pitch", "how", "match", "line"),
    [
        (1, 11, "same bytes of `y` in no order \\(core 1, bytes 4..7", "copy"),
        (0, 22, "same bytes", "scalar"),
        (1, 41, "same bytes", "read"),
        (1, 14, "same bytes", "copy"),
        (0, 31, "same bytes", "atomic"),
        (0, 43, "same bytes", "read"),
        (15, 22, "one 64-byte cache line", "scalar"),
        (8, 12, "one 64-byte cache line", "copy"),
    ],
)
def test_races_between_cores(pitch, how, match, line):
    same_at_any_thread_count(lambda: raises(vreg.Race, match, line, core=1), lambda: run_touch(9, pitch, how))
    with vreg.options(checks=False):
        run_touch(9, pitch, how)


@pytest.mark.parametrize(
    ("pitch", "how", "total"), [(2, 11, 600), (16, 22, 19900), (0, 33, 600), (0, 44, 0), (0, 55, 200)]
)
def test_sharing_that_is_no_race(pitch, how, total):
    for threads in THREADS:
        with vreg.options(threads=threads):
            assert run_touch(200, pitch, how).sum() == total


def test_the_fault_is_the_lowest_cores_even_if_it_comes_last():
    same_at_any_thread_count(
        lambda: raises(vreg.OutOfBounds, at="beyond", core=3), lambda: run_touch(9, 2, 11, 3)
    )


@vreg.kernel
def combine(y, x, count, operation):
    tile = fetch(x + vreg.GetBlockIdx() * count, count)
    for number, set_mode in enumerate((vreg.SetAtomicAdd, vreg.SetAtomicMax, vreg.SetAtomicMin)):
        if operation == number:
            set_mode(y.dtype)
    vreg.DataCopyPad(y, tile, exactly(count, y.itemsize))
    vreg.SetAtomicNone()


@pytest.mark.parametrize("dtype", [np.int8, np.int16, I32, np.float16, ml_dtypes.bfloat16, np.float32])
def test_atomic_copies(dtype):
    rows = np.random.default_rng(0).integers(-7, 8, (17, 45))  # small, so that sums are exact in any order
    for operation, reference in enumerate((np.sum, np.max, np.min)):
        y = rows[0].astype(dtype)
        combine[16](y, rows[1:].astype(dtype), 45, operation)
        assert np.array_equal(y.astype(int), reference(rows, axis=0))


@vreg.kernel
def take_tickets(tickets, counters):
    core = vreg.GetBlockIdx()
    tickets.SetValue(16 * core, vreg.AtomicAdd(counters, 1))
    vreg.AtomicMax(counters + 1, core)
    vreg.AtomicMin(counters + 2, -core)
    tickets.SetValue(16 * core + 1, vreg.AtomicExch(counters + 3, core + 1))
    tickets.SetValue(16 * core + 2, vreg.AtomicCas(counters + 4, 0, core + 1))


def test_scalar_atomics_return_the_old_value():
    tickets, counters = np.zeros((100, 16), I32), np.zeros(5, I32)
    take_tickets[100](tickets, counters)
    assert counters[:3].tolist() == [100, 99, -99] and sorted(tickets[:, 0]) == list(range(100))
    assert sorted([*tickets[:, 1], counters[3]]) == list(range(101))
    assert sorted(tickets[:, 2]) == [0] + [counters[4]] * 99


@vreg.kernel
def by_ticket(y, counter):
    total = 0
    for i in range(5000 * (vreg.GetBlockNum() - vreg.GetBlockIdx())):  # higher cores get there first
        total = total * 3 + i
    y.SetValue(16 * vreg.AtomicAdd(counter, 1), total)  # fault


def test_tickets_go_in_the_order_of_the_cores():
    for threads in THREADS * 5:
        with vreg.options(threads=threads), raises(vreg.OutOfBounds, core=15):
            by_ticket[16](np.zeros(15 * 16, I32), np.zeros(1, I32))
    by_ticket[16](np.zeros(16 * 16, I32), np.zeros(1, I32))


@vreg.kernel
def tickets_in_phases(y, counter):
    for phase in range(3):
        if (vreg.GetBlockIdx() + phase) % 2:
            y.SetValue(16 * vreg.GetBlockIdx() + phase, vreg.AtomicAdd(counter, 1))
        vreg.SyncAll()


@pytest.mark.parametrize("threads", THREADS)
def test_tickets_keep_that_order_in_each_phase(threads):
    y = np.full((8, 16), -1, I32)
    with vreg.options(threads=threads):
        tickets_in_phases[8](y, np.zeros(1, I32))
    assert y.T[y.T >= 0].tolist() == list(range(12))


@vreg.kernel
def overlapping(y, x, count, pitch):
    """Each core copies its own row of `x`, and the rows overlap in `y`."""
    core = vreg.GetBlockIdx()
    tile = fetch(x + core * count, count)
    vreg.DataCopyPad(y + core * pitch, tile, exactly(count))  # fault


@pytest.mark.parametrize(("count", "pitch"), [(3, 0), (21, 13), (30000, 20001)])
def test_cores_that_store_equal_bytes_earn_a_warning_and_one_other_bit_is_a_race(count, pitch):
    want = numbers(5 * pitch + count)
    x = np.stack([want[core * pitch :][:count] for core in range(6)])
    for threads in THREADS * 3:
        y = np.zeros_like(want)
        with vreg.options(threads=threads), pytest.warns(vreg.HazardWarning, match="same values") as caught:
            overlapping[6](vreg.Out(y), x, count, pitch)
        assert len(caught) == 1 and np.array_equal(y, want)
    x[4, 2] ^= 1 << 30
    same_at_any_thread_count(
        lambda: raises(vreg.Race, "same bytes", core=4 if pitch else 1),
        lambda: overlapping[6](y, x, count, pitch),
    )


@vreg.kernel
def raise_flag(flag, also, reads):
    if not reads or flag.GetValue(0) == 0:
        flag.SetValue(0, 1)
    if vreg.GetBlockIdx() == also:
        flag.SetValue(1, 1)
    vreg.DataCacheCleanAndInvalid(flag)


def test_cores_that_set_one_flag():
    flag = np.zeros(2, I32)
    with pytest.warns(vreg.HazardWarning, match="same values"):
        raise_flag[4](flag, -1, False)
    assert flag.tolist() == [1, 0]
    with raises(vreg.Race, "64-byte cache line", at=None, core=2):
        raise_flag[4](flag, 2, False)
    with raises(vreg.Race, "same bytes", at=None, core=1), vreg.options(threads=1):
        raise_flag[4](np.zeros(2, I32), -1, True)


@vreg.kernel
def shift(y, x):
    start = 8 * vreg.GetBlockIdx()
    deliver(y + start, fetch(x + start, 8), 8)


def test_views_of_one_array_share_their_bytes():
    memory = numbers(40)
    shift[2](memory[:16], memory[16:])
    shift[5](memory, memory)
    assert np.array_equal(memory[:16], numbers(32)[16:])
    with raises(vreg.Race, "cores 0 and 1", at=None, core=1):
        shift[2](memory[8:], memory)
