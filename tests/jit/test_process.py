"""No kernel harms the process that runs it."""

import ctypes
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
from vreg.native import engine
from vreg.reports.source import source_line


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


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="needs Linux")
def test_a_workspace_takes_memory_only_where_it_is_written():
    sizes = []

    class Gauge:
        def __str__(self):
            sizes.append(resident_bytes())
            return ""

    gauge = Gauge()

    @vreg.kernel
    def touch_last(work, size):
        work.SetValue(size - 1, 1)
        print(gauge)

    with vreg.options(step=True):
        for size in (32, 2**30):
            touch_last[1](vreg.Workspace(size), size)
    assert sizes[1] - sizes[0] < 2**24


def test_an_unchecked_read_of_a_workspace_gives_poison():
    @vreg.kernel
    def first(out, work):
        out.SetValue(0, work.GetValue(0))

    out = np.zeros(1, np.uint8)
    with vreg.options(checks=False):
        first[1](out, vreg.Workspace(2**30))
    assert out == vreg.Chip().poison


def code_of(text):
    with engine.LOCK:
        return engine.emit_object(engine.optimize(text))


def is_executable(address):
    for line in Path("/proc/self/maps").read_text().splitlines():
        bounds, rights = line.split()[:2]
        start, end = (int(bound, 16) for bound in bounds.split("-"))
        if start <= address < end:
            return "x" in rights
    return False


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux")
def test_code_is_unloaded_with_its_address_and_a_library_stays():
    engine.load_library(code_of("define i32 @test_seven() { ret i32 7 }"), ["test_seven"])
    code = code_of("declare i32 @test_seven() define i32 @f() { %x = call i32 @test_seven() ret i32 %x }")
    kept, dropped = engine.load(code, "f"), engine.load(code, "f")
    place = int(dropped)
    assert is_executable(place)
    del dropped
    assert not is_executable(place)
    before = resident_bytes()
    for _ in range(500):
        engine.load(code, "f")
    gc.collect()
    assert resident_bytes() - before < 2_000_000
    assert ctypes.CFUNCTYPE(ctypes.c_int32)(kept)() == 7


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "big5", "utf-8", "utf-8-sig"])
def test_a_source_line_is_found_in_any_encoding(tmp_path, encoding):
    path = tmp_path / "kernel.h"
    path.write_bytes("// 中文\r\n\f\n  Add(a, b);  // 中文\n".encode(encoding))
    assert source_line(str(path), 3).startswith("Add(a, b);  // ")
    assert source_line(str(path), 0) == source_line(str(path), 4) == source_line(str(tmp_path), 1) == ""


def test_a_report_shows_the_line_of_a_file_that_is_not_utf8(tmp_path):
    path, text, names = tmp_path / "kernel.py", "def f(x):\n    x.SetValue(9, 1)  # 中文\n", {}
    path.write_bytes(text.encode("gbk"))
    exec(compile(text, path, "exec"), names)
    with pytest.raises(vreg.OutOfBounds, match=r"kernel.py:2  x.SetValue\(9, 1\)"):
        vreg.vf(names["f"])(np.zeros(9, np.int32))
    vreg.vf(names["f"])(np.zeros(10, np.int32))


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
