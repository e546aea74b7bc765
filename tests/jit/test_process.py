"""No kernel harms the process that runs it."""

import gc
import pickle
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import vreg
from vreg import Reg


@vreg.vf
def spin_vf(count):
    while count:
        count |= 1


@vreg.kernel
def spin(count, *, meet):
    if meet and vreg.GetBlockIdx() == 0:
        vreg.SyncAll()
    spin_vf(count)
    if meet and vreg.GetBlockIdx():
        vreg.SyncAll()


@pytest.mark.parametrize(
    "call",
    [
        spin_vf,
        lambda n: spin[1](n, meet=False),
        lambda n: spin[8](n, meet=False),
        lambda n: spin[8](n, meet=True),
    ],
    ids=["vf", "one core", "eight cores", "SyncAll"],
)
def test_ctrl_c_stops_an_endless_kernel(call):
    call(0)
    threads = threading.active_count()
    timer = threading.Timer(0.1, signal.pthread_kill, (threading.main_thread().ident, signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        call(1)
    timer.join()
    assert threading.active_count() <= threads
    call(0)


@vreg.vf
def fill(dst, value, offset):
    values = Reg.RegTensor(np.int32)
    Reg.Duplicate(values, value)
    Reg.StoreAlign(dst + offset, values, Reg.CreateMask(np.int32))


@vreg.kernel
def fill_rows(y, value, offset):
    buffer = vreg.TBuf()
    vreg.TPipe().InitBuffer(buffer, 256)
    tile = buffer.Get(np.int32)
    fill(tile, value + vreg.GetBlockIdx(), offset if vreg.GetBlockIdx() else 0)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.DataCopy(y + 64 * vreg.GetBlockIdx(), tile, 64)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_ten_thousand_faults_leave_no_memory_behind():
    y = np.zeros((2, 64), np.int32)

    def faults(count):
        for index in range(count):
            with pytest.raises(vreg.AlignmentFault):
                fill(y, 1, 1) if index % 2 else fill_rows[2](vreg.Out(y), 1, 1)
        gc.collect()

    faults(200)
    before = resident_bytes()
    faults(9000)
    assert resident_bytes() - before < 2_000_000
    tracemalloc.start()
    faults(1000)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 50_000


def test_threads_call_at_once_with_options_of_their_own():
    def work(value):
        checks = value % 2 == 0
        for _ in range(50):
            y, row = np.zeros((4, 64), np.int32), np.zeros(64, np.int32)
            with vreg.options(checks=checks):
                fill_rows[4](vreg.Out(y), value, 0)
                fill(vreg.Out(row), value, 0)
                with pytest.raises(vreg.AlignmentFault):
                    fill(row, value, 1)
                assert vreg.get_options().checks == checks
            assert (value + np.arange(4) == y.T).all() and (row == value).all()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_a_fault_crosses_processes_whole():
    with pytest.raises(vreg.AlignmentFault) as caught:
        fill_rows[3](np.zeros((3, 64), np.int32), 1, 1)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.errcode, copy.core) == (
        vreg.AlignmentFault,
        str(caught.value),
        340,
        1,
    )
    assert (copy.filename, copy.lineno) == (__file__, caught.value.lineno)
