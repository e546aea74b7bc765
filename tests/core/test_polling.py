"""Cores that wait for each other by polling GM."""

from pathlib import Path

import numpy as np
import pytest
from checks.support import I32, Event, deliver, fetch, raises, scratch, sync

import vreg

HANG, LINE = 507034, 16
DDR, UB = vreg.MemDsbT.DDR, vreg.MemDsbT.UB
read, write, clean = vreg.ReadGmByPassDCache, vreg.WriteGmByPassDCache, vreg.DataCacheCleanAndInvalid
NO_BARRIER, UB_BARRIER, LATE, NO_FLAG, NO_LOOP = range(1, 6)
NO_WAIT, DIRTY_DATA, DIRTY_FLAG, CACHED_FLAG = range(6, 10)


def run(launch, *arguments, size=8, **constants):
    y = np.zeros(size, I32)
    launch(y, np.zeros(64 * LINE, I32), *arguments, **constants)
    return y.tolist()


def reports(launch, cls, *arguments):
    """The one report that any number of host threads gives."""
    texts = set()
    for threads in (1, 3):
        with vreg.options(threads=threads), pytest.raises(cls) as caught:
            run(launch, *arguments)
        texts.add(str(caught.value))
    (text,) = texts
    return text


@vreg.kernel
def past_the_cache(y, box, writer, mistake):
    core = vreg.GetBlockIdx()
    if core == writer:
        if mistake != LATE:
            write(box + 1, 7)
        if mistake == UB_BARRIER:
            vreg.DataSyncBarrier(UB)
        elif mistake != NO_BARRIER:
            vreg.DataSyncBarrier(DDR)
        if mistake != NO_FLAG:
            write(box, 6)
        if mistake == LATE:
            write(box + 1, 7)
    elif core == 1 - writer:
        if mistake == NO_LOOP:
            read(box)
        else:
            while read(box) != 6:  # fault
                pass
        write(y, 2 * read(box + 1))
        write(box, 0)


@pytest.mark.parametrize("writer", [0, 1])
def test_a_flag_orders_what_was_over_before_it(writer):
    for options in ({"threads": 1}, {"threads": 3}, {"checks": False}):
        with vreg.options(**options):
            assert run(past_the_cache[3], writer, 0)[0] == 14
    for mistake in (NO_BARRIER, UB_BARRIER, LATE):
        assert "bytes 4..7" in reports(past_the_cache[2], vreg.Race, writer, mistake)
    assert "bytes 0..3" in reports(past_the_cache[2], vreg.Race, writer, NO_LOOP)
    for checks, line in ((True, "fault"), (False, None)):
        with vreg.options(checks=checks), raises(vreg.SyncFault, "nothing changes", line, HANG, 1 - writer):
            run(past_the_cache[2], writer, NO_FLAG)


@vreg.callee
def is_set(flag, cleans):
    if cleans:
        clean(flag)
    return flag.GetValue(0) != 0  # fault


@vreg.kernel
def gather(y, box, mistake):
    """Each core copies out a tile and stores one number. Core 0 waits for all, and adds them up."""
    core, cores, tile = vreg.GetBlockIdx(), vreg.GetBlockNum(), scratch(8)
    mine = box + 3 * LINE * core
    vreg.Duplicate(tile, core, 8)
    sync(Event.V_MTE3)
    vreg.DataCopy(mine + LINE, tile, 8)
    if mistake != NO_WAIT or core == 0:
        sync(Event.MTE3_S)
    mine.SetValue(2 * LINE, 100)
    if mistake != DIRTY_DATA:
        clean(mine + 2 * LINE)
    mine.SetValue(0, 1)
    if mistake != DIRTY_FLAG:
        clean(mine)
    if core == 0:
        count, total = 0, 0
        while count < cores:
            if is_set(box + 3 * LINE * count, mistake != CACHED_FLAG):
                count += 1
        for each in range(cores):
            total += box.GetValue(3 * LINE * each + LINE) + box.GetValue(3 * LINE * each + 2 * LINE)
        y.SetValue(0, total)
    if mistake == DIRTY_FLAG:
        vreg.SyncAll()


def test_flags_in_the_scalar_cache():
    assert run(gather[8], 0)[0] == 828
    assert "MTE3" in reports(gather[3], vreg.Race, NO_WAIT)
    assert "mine.SetValue(2 * LINE" in reports(gather[3], vreg.Race, DIRTY_DATA)
    with raises(vreg.SyncFault, "(?s)stays in the scalar cache.*mine.SetValue.0", errcode=HANG):
        run(gather[3], DIRTY_FLAG)
    with raises(vreg.SyncFault, "an old value", errcode=HANG):
        run(gather[3], CACHED_FLAG)


@vreg.kernel
def stream(y, box, rounds, ahead):
    """Core 1 counts its tiles with short copies. Core 0 reads `ahead` of the count."""
    tile = scratch(8)
    for turn in range(rounds):
        if vreg.GetBlockIdx():
            vreg.Duplicate(tile, turn + 1, 8)
            deliver(box + LINE + 8 * turn, tile, 8)
            deliver(box, tile, 8)
        else:
            count = read(box)
            while count <= turn - ahead:
                count = read(box)
            write(y + turn, read(box + LINE + 8 * turn))


def test_a_counter_orders_only_as_far_as_it_was_waited_for():
    assert run(stream[2], 8, 0) == [1, 2, 3, 4, 5, 6, 7, 8]
    reports(stream[2], vreg.Race, 8, 1)


@vreg.kernel
def ping_pong(y, box, rounds, waits):
    """Core 0 stores each number in one place, once core 1 has read the last."""
    data, ready, taken = box, box + LINE, box + 2 * LINE
    for turn in range(rounds):
        if vreg.GetBlockIdx() == 0:
            while waits and read(taken) < turn:
                pass
            write(data, turn)
            vreg.DataSyncBarrier(DDR)
            write(ready, turn + 1)
        else:
            while read(ready) <= turn:
                pass
            write(y, read(y) + read(data))
            write(taken, turn + 1)


def test_a_read_is_over_before_the_next_flag_of_its_core():
    assert run(ping_pong[2], 300, True)[0] == sum(range(300))
    assert "bytes 0..3" in reports(ping_pong[2], vreg.Race, 300, False)


@vreg.kernel
def consume(y, box, mistake):
    """Core 0 works inside the loop that polls."""
    core, taken = vreg.GetBlockIdx(), 1
    if core:
        write(box + LINE + core, 10 * core)
        if mistake != NO_BARRIER:
            vreg.DataSyncBarrier(DDR)
        write(box + core, 1)
    while core == 0 and taken < vreg.GetBlockNum():
        if read(box + taken):
            write(y + taken, read(box + LINE + taken))
            taken += 1


def test_a_loop_may_work_on_some_trips_and_wait_on_others():
    assert run(consume[4], 0, size=4) == [0, 10, 20, 30]
    reports(consume[4], vreg.Race, NO_BARRIER)


@vreg.kernel
def locked(y, box, mistake):
    for _ in range(3):
        while mistake != NO_LOOP and vreg.AtomicCas(box, 0, 1) != 0:  # fault
            pass
        write(y, read(y) + vreg.GetBlockIdx())
        if mistake != NO_BARRIER:
            vreg.DataSyncBarrier(DDR)
        if mistake != NO_FLAG:
            vreg.AtomicExch(box, 0)


def test_a_lock():
    assert run(locked[5], 0)[0] == 30
    for mistake in (NO_LOOP, NO_BARRIER):
        assert "`y`" in reports(locked[2], vreg.Race, mistake)
    with raises(vreg.SyncFault, "nothing changes", errcode=HANG):
        run(locked[2], NO_FLAG)


@vreg.kernel
def rotate(y, box, missing):
    """A barrier made of a counter, after which each core reads its neighbour's number."""
    core, cores, value = vreg.GetBlockIdx(), vreg.GetBlockNum(), vreg.GetBlockIdx()
    for turn in range(3):
        numbers = box + LINE * (turn + 1)
        write(numbers + core, value)
        vreg.DataSyncBarrier(DDR)
        vreg.AtomicAdd(box, 1)
        while True:
            if read(box) >= cores * (turn + 1) - missing:
                break
        value = read(numbers + (core + 1) % cores)
    write(y + core, value)


def test_a_barrier():
    assert run(rotate[8], 0) == [3, 4, 5, 6, 7, 0, 1, 2]
    reports(rotate[4], vreg.Race, 1)
    assert "nothing changes" in reports(rotate[4], vreg.SyncFault, -1)
    with vreg.options(checks=False):
        assert run(rotate[8], 0) == [3, 4, 5, 6, 7, 0, 1, 2]
    with vreg.profile() as profile:
        run(rotate[8], 0)
    assert profile.cycles > 0
    with vreg.options(step=True), pytest.raises(vreg.NotModelled, match="step mode"):
        run(rotate[2], 0)
    with pytest.raises(vreg.SyncFault, match="1000 blocks"):
        run(rotate[1000], 0)


@vreg.kernel
def impatient(y, box, is_sent):
    if vreg.GetBlockIdx() == 0:
        for _ in range(500):
            if read(box):
                write(y, read(box + 1))
                return
        write(y, -1)
    elif is_sent:
        write(box + 1, 7)
        vreg.DataSyncBarrier(DDR)
        write(box, 1)


def test_a_loop_with_a_limit_gives_up_only_when_no_other_core_can_run():
    assert run(impatient[2], True)[0] == 7
    assert run(impatient[2], False)[0] == -1


@vreg.kernel
def search(y, box, is_ordered):
    if vreg.GetBlockIdx() == 0:
        write(box + 3, 1)
    if is_ordered:
        vreg.SyncAll()
    at = 0
    while vreg.GetBlockIdx() == 1 and at < 8 and read(box + at) == 0:
        at += 1
    write(y + vreg.GetBlockIdx(), at)


def test_a_search_is_no_poll():
    assert run(search[2], True)[1] == 3
    reports(search[2], vreg.Race, False)


@vreg.kernel
def share_out(y, box, form, is_ordered):
    """Core 0 reads, in a loop with an atomic operation, a word that core 1 writes."""
    numbers, total = box + LINE, 0
    if vreg.GetBlockIdx() == 1:
        write(numbers + 3, 5)
    if is_ordered:
        vreg.SyncAll()
    if vreg.GetBlockIdx() == 0 and form == 0:
        while (ticket := vreg.AtomicAdd(box, 1)) < 8:
            total += numbers.GetValue(ticket)
    elif vreg.GetBlockIdx() == 0:
        for at in range(8):
            if numbers.GetValue(0):
                break
            total += numbers.GetValue(at)
            vreg.AtomicAdd(box, 1)
    write(y + vreg.GetBlockIdx(), total)


@pytest.mark.parametrize("form", range(2))
def test_a_loop_that_takes_tickets_or_counts_is_no_poll(form):
    for kernel in (share_out, vreg.load_cpp(Path(__file__).with_name("polling.h"), "ShareOut")):
        assert run(kernel[2], form, True)[0] == 5
        assert "polled" not in reports(kernel[2], vreg.Race, form, False)


@vreg.kernel
def follow_the_head(y, box):
    """An addition of 0 only reads, so it takes no ticket."""
    if vreg.GetBlockIdx() == 1:
        write(box + LINE, 7)
    else:
        while read(box + LINE + vreg.AtomicAdd(box, 0)) == 0:
            pass
        write(y, read(box + LINE))


def test_a_poll_may_find_its_flag_by_an_atomic_read():
    assert run(follow_the_head[2])[0] == 7


@vreg.kernel
def add_by_swapping(y, box):
    while True:
        old = vreg.AtomicAdd(y, 0)
        if vreg.AtomicCas(y, old, old + 2) == old:
            break


def test_more_blocks_than_cores_are_refused_only_if_one_must_wait():
    assert run(add_by_swapping[100])[0] == 200
    assert "100 blocks" in reports(past_the_cache[100], vreg.SyncFault, 1, 0)
    assert "more blocks than" in reports(past_the_cache[100], vreg.Race, 0, 0)


@vreg.kernel
def relay(y, box, source):
    """Core 2 waits for core `source`. Only core 1 has waited for core 0, and it takes its time."""
    core, tile, slots = vreg.GetBlockIdx(), scratch(8), box + 8 * LINE
    if core == 0:
        vreg.InitOutput(box, 8, 5)
        vreg.IBSet(slots, tile, 0, 0)
    elif core == 1:
        vreg.IBWait(slots, tile, 0, 0)
        vreg.IBSet(slots, tile, 1, 0)
    elif core == 2:
        vreg.IBWait(slots, tile, source, 0)
        deliver(y, fetch(box, 8), 8)
    else:
        vreg.IBSet(slots, tile, 3, 0)


def test_a_signal_orders_only_the_cores_that_wait_for_it_and_those_that_wait_for_them():
    assert run(relay[4], 1) == [5] * 8
    assert "cores 0 and 2" in reports(relay[4], vreg.Race, 3)


@vreg.kernel
def after_a_barrier(y, box, in_gm, *, memory):
    tile = scratch(8)
    if in_gm:
        write(box, 7)
        vreg.DataSyncBarrier(memory)
        vreg.DataCopy(tile, box, 8)  # fault
        deliver(y, tile, 8)
    else:
        for index in range(8):
            tile.SetValue(index, 7)
        vreg.DataSyncBarrier(memory)
        vreg.DataCopy(y, tile, 8)  # fault


@pytest.mark.parametrize(("in_gm", "right", "wrong"), [(True, DDR, UB), (False, UB, DDR)])
def test_a_barrier_orders_only_its_own_memory(in_gm, right, wrong):
    assert run(after_a_barrier[1], in_gm, memory=right)[0] == 7
    with raises(vreg.Race):
        run(after_a_barrier[1], in_gm, memory=wrong)


@pytest.mark.parametrize("form", range(6))
def test_the_loops_of_cpp(form):
    kernel = vreg.load_cpp(Path(__file__).with_name("polling.h"), "Collect")
    for checks in (True, False):
        with vreg.options(checks=checks):
            assert run(kernel[4], form, 0)[0] == 60
    assert "bytes" in reports(kernel[4], vreg.Race, form, 1)
    if form == 4:
        assert run(kernel[4], form, 2)[0] == -1
    else:
        assert "never ends" in reports(kernel[4], vreg.SyncFault, form, 2)
