"""Ctrl-C and fork during a compile. Each case has a process of its own, which a failure may abort."""

import os
import shutil
import subprocess
import sys

import pytest

from vreg.launch import library
from vreg.native import cache

PRELUDE = """
import gc, itertools, linecache, multiprocessing, os, signal, sys, threading, time
import numpy as np, vreg
from vreg.native import engine

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
numbers, kept = itertools.count(), []

def fresh():
    value = os.getpid() % 1000 * 1000 + next(numbers)
    @vreg.vf
    def store(out):
        out.SetValue(0, value)
    out = np.zeros(1, np.int32)
    kept.append(store)
    store(out)
    assert out[0] == value

def is_interrupted(action):
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return False

def in_child(action):
    child = multiprocessing.get_context("fork").Process(target=action)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
"""


@pytest.fixture
def run(tmp_path):
    library.load()
    shutil.copytree(cache.folder() / cache.library_digest(), tmp_path / cache.library_digest())

    def run_script(text):
        (script := tmp_path / "script.py").write_text(PRELUDE + text)
        command = [sys.executable, "-W", "ignore::DeprecationWarning", script]
        environment = os.environ | {"VREG_CACHE_DIR": str(tmp_path)}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=200)
        assert (done.returncode, done.stderr) == (0, "")

    return run_script


def test_ctrl_c_at_any_line_of_a_compile_is_raised_and_leaves_no_trace(run):
    run("""
import random

def trace(chosen):
    '''Note each line that runs in a compile, and send SIGINT just before the chosen one.'''
    def local(frame, event, _):
        if event == "line":
            place = frame.f_code.co_qualname, frame.f_lineno
            places.add(place)
            if place == chosen:
                sys.settrace(None)
                signal.raise_signal(signal.SIGINT)
        return local
    parts = "llvmlite/binding", "vreg/native/lower", "vreg/native/engine"
    sys.settrace(lambda frame, *_: local if any(part in frame.f_code.co_filename for part in parts) else None)

fresh()
places = set()
trace(None)
assert not is_interrupted(fresh)
fragile = [each for each in places if each[0].endswith((".close", "__del__", "until_typed"))]
assert len(fragile) > 10
for place in fragile + random.Random(0).sample(sorted(places), 15):
    trace(place)
    assert is_interrupted(fresh), place
gc.collect()
thread = threading.Thread(target=fresh)  # it would wait for a lock that was left held
thread.start()
thread.join()
fresh()
""")


def test_ctrl_c_ends_a_long_compile_and_a_wait_for_another_thread(run):
    run("""
from vreg.native.context import direct

reached = []

@direct
def note(number):
    reached.append(number)
    signal.raise_signal(signal.SIGINT)

@vreg.vf
def long(out):
    note(1)
    out.SetValue(0, 1)
    note(2)

assert is_interrupted(lambda: long(np.zeros(1, np.int32))) and reached == [1]

def hold():
    with engine.LOCK:
        held.set()
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        done.wait()

held, done = threading.Event(), threading.Event()
threading.Thread(target=hold, daemon=True).start()
assert is_interrupted(lambda: (held.wait(), fresh()))
done.set()
fresh()
""")


def test_a_fork_waits_for_other_threads_to_import_and_to_compile(run):
    run("""
@vreg.kernel
def number(out):
    out.SetValue(16 * vreg.GetBlockIdx(), 1)

def work():
    fresh()
    out = np.zeros((4, 16), np.int32)
    with vreg.options(threads=4):
        number[4](out)
    assert out.sum() == 4

def jit():
    import numba
    assert numba.njit(lambda x: x + 1)(1) == 2

def busy(action):
    while not stop:
        action()

for action, started in ((work, lambda: "numba" in sys.modules), (work, lambda: True), (jit, lambda: True)):
    stop = False
    thread = threading.Thread(target=busy, args=(action,), daemon=True)
    thread.start()
    time.sleep(0.05)
    while not started():
        time.sleep(0.001)
    in_child(action)
    stop = True
    thread.join()
""")
