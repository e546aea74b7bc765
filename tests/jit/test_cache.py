"""The compile cache is never stale, and nothing that happens to its folder changes a result."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import vreg
from vreg.native import cache

SCRIPT = """
import sys
import numpy as np
import vreg
import parts

@vreg.kernel
def store(x):
    x.SetValue(0, parts.combine(parts.Sizes.TILE) + parts.OFFSET)

x = np.zeros(1, np.int32)
store[1](x)
print(x[0], "compiled" if "numba" in sys.modules else "cached")
"""
PARTS = """
OFFSET = 1
class Sizes:
    TILE = 10
def combine(tile):
    return 2 * tile
"""


class Project:
    """A script and a module, with a cache of their own that starts with the runtime library alone."""

    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        (folder / "script.py").write_text(SCRIPT)
        (folder / "parts.py").write_text(PARTS)
        vreg.vf(lambda: None)()
        self.entries = self.cache / cache.emulator_digest()
        shutil.copytree(cache.folder() / cache.library_digest(), self.cache / cache.library_digest())

    def start(self):
        environment = os.environ | {"VREG_CACHE_DIR": str(self.cache)}
        command = [sys.executable, "-B", "script.py"]
        return subprocess.Popen(command, cwd=self.folder, env=environment, stdout=subprocess.PIPE, text=True)

    def run(self):
        return self.start().communicate()[0].strip()

    def edit(self, old, new):
        path = self.folder / "parts.py"
        path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_editing_a_callee_or_a_constant_gives_the_new_result(project):
    assert [project.run(), project.run()] == ["21 compiled", "21 cached"]
    project.edit("2 * tile", "3 * tile")
    assert project.run() == "31 compiled"
    project.edit("TILE = 10", "TILE = 20")
    assert project.run() == "61 compiled"


def test_eight_processes_share_a_cache_and_a_cut_file_is_replaced(project):
    processes = [project.start() for _ in range(8)]
    assert {process.communicate()[0].split()[0] for process in processes} == {"21"}
    (entry,) = project.entries.glob("vreg_*")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [project.run(), project.run()] == ["21 compiled", "21 cached"]


def test_a_cache_that_cannot_be_written_is_done_without(project):
    shutil.rmtree(project.cache)
    project.cache.write_text("a file, which not even root can make a folder in")
    assert project.run() == "21 compiled"


@dataclass
class Settings:
    scale: int


FACTOR, TABLE, SETTINGS = 1, {"bias": [0]}, Settings(1)


def helper(value):
    return value


def test_rebinding_in_a_running_process_gives_the_new_result(monkeypatch):
    captured = 0

    @vreg.kernel
    def store(x):
        x.SetValue(0, helper(FACTOR) * SETTINGS.scale + TABLE["bias"][-1] + captured)

    def result():
        x = np.zeros(1, np.float32)
        store[1](x)
        return x[0]

    assert result() == 1
    monkeypatch.setitem(globals(), "FACTOR", 2)
    assert result() == 2
    monkeypatch.setitem(globals(), "helper", lambda value: -value)
    assert result() == -2
    monkeypatch.setattr(SETTINGS, "scale", 10)
    assert result() == -20
    monkeypatch.setitem(TABLE, "bias", [5])
    assert result() == -15
    TABLE["bias"].append(7)
    assert result() == -13
    captured = 0.5
    assert result() == -12.5


def test_equal_constants_of_different_meaning_are_compiled_apart():
    @vreg.kernel
    def store(x, *, value):
        x.SetValue(0, value)

    x = np.ones(1, np.float32)
    for value in (0.0, -0.0, 0):
        store[1](x, value=value)
        assert np.signbit(x[0]) == np.signbit(value)
