"""The compile cache is never stale, and nothing that happens to its folder changes a result."""

import gc
import os
import shutil
import subprocess
import sys
import types
import weakref
from dataclasses import dataclass

import numpy as np
import pytest

import vreg
from vreg import Reg
from vreg.jit import program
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


IMPORTS = """
import array, collections, configparser, dataclasses, enum, fractions, functools, math, operator, os, types
from typing import NamedTuple
import numpy as np
import vreg
"""
# A set-up, in which $ is a number; an expression of that and of a run-time `n`; and how a running program
# changes $ from 1 to 2.
EDITS = {
    "global": ("X = $", "X", "X = 2"),
    "type of a global": ("X = (np.int8, np.int16)[$ - 1](100)", "X + X", "X = np.int16(100)"),
    "sign of zero": ("X = (0.0, -0.0)[$ - 1]", "math.copysign(1, X)", "X = -0.0"),
    "shadowed builtin": ("if $ == 2: min = max", "min(n, 9)", "min = max"),
    "module attribute": ("X = types.ModuleType('m'); X.a = $", "X.a", "X.a = 2"),
    "attribute of a library": ("math.vreg_test = $", "math.vreg_test", "math.vreg_test = 2"),
    "module __getattr__": (
        "D = {'a': $}; X = types.ModuleType('m'); X.__getattr__ = D.get", "X.a", "D['a'] = 2"
    ),
    "environment": ("os.environ['VREG_TEST'] = '$'", "int(os.environ['VREG_TEST'])",
                    "os.environ['VREG_TEST'] = '2'"),
    "iinfo": ("X = np.iinfo((np.int8, np.int16)[$ - 1])", "X.max", "X = np.iinfo(np.int16)"),
    "finfo": ("X = np.finfo((np.float16, np.float32)[$ - 1])", "X.tiny", "X = np.finfo(np.float32)"),
    "setting of NumPy": ("np.setbufsize(8192 * $)", "np.getbufsize()", "np.setbufsize(16384)"),
    "namespace": ("X = types.SimpleNamespace(a=$)", "X.a", "X.a = 2"),
    "computed name": ("X = types.SimpleNamespace(ab=$); A = 'a'", "getattr(X, A + 'b')", "X.ab = 2"),
    "absent attribute": ("class X: pass\nif $ == 2: X.a = 2", "getattr(X, 'a', 1)", "X.a = 2"),
    "inherited": ("class A: a = $\nclass X(A): pass", "X.a", "A.a = 2"),
    "instance over class": ("class A: a = 1\nX = A()\nif $ == 2: X.a = 2", "X.a", "X.a = 2"),
    "slot": ("class A: __slots__ = 'a'\nX = A(); X.a = $", "X.a", "X.a = 2"),
    "__getattr__": ("D = {'a': $}\nclass A:\n def __getattr__(s, n): return D[n]\nX = A()", "X.a",
                    "D['a'] = 2"),
    "__getitem__": ("D = [$]\nclass A:\n def __getitem__(s, i): return D[i]\nX = A()", "X[0]", "D[0] = 2"),
    "__bool__": ("D = [$]\nclass A:\n def __bool__(s): return D[0] > 1\nX = A()", "5 if X else 6",
                 "D[0] = 2"),
    "__index__": ("D = [$]\nclass A:\n def __index__(s): return D[0]\nX = A()", "(4, n, 6)[X]", "D[0] = 2"),
    "__mul__": ("D = [$]\nclass A:\n def __mul__(s, x): return D[0] * x\nX = A()", "X * 2 + X * n",
                "D[0] = 2"),
    "property of an array": ("class A:\n n = property(lambda s: s.x.sum())\nX = A(); X.x = np.full(3, $)",
                             "X.n", "X.x[:] = 2"),
    "fresh object": ("D = [$]\nclass A:\n p = property(lambda s: types.SimpleNamespace(a=D[0]))\nX = A()",
                     "X.p.a", "D[0] = 2"),
    "method": ("class A:\n def f(s, n): return s.a * n\nX = A(); X.a = $", "X.f(n)", "X.a = 2"),
    "class method": ("class X:\n a = $\n f = classmethod(lambda c: c.a)", "X.f()", "X.a = 2"),
    "class of an object": ("class A: pass\nclass B: pass\nX = (A, B)[$ - 1]()", "isinstance(X, A)",
                           "X.__class__ = B"),
    "identity": ("A = object(); B = (A, object())[$ - 1]", "A is B", "B = object()"),
    "enum value": ("class E(enum.IntEnum): A = $", "n + E.A", "class E(enum.IntEnum): A = 2"),
    "enum attribute": ("class E(enum.Enum): A = 1\nE.A.tile = $", "E(1).tile", "E.A.tile = 2"),
    "fraction": ("X = fractions.Fraction($, 4)", "float(X)", "X = fractions.Fraction(2, 4)"),
    "list item": ("X = [0, $]", "X[1]", "X[1] = 2"),
    "list by run-time index": ("X = [0, 0, 0, $]", "X[n]", "X[3] = 2"),
    "list length": ("X = [0] * $", "len(X)", "X.append(0)"),
    "list in a sum": ("X = [1, $]", "sum(X, n)", "X[1] = 2"),
    "list in a pure call": ("X = [3, $]", "np.prod(X)", "X[1] = 2"),
    "starred list": ("X = [0, $]", "max(-n, *X)", "X[1] = 2"),
    "list in a tuple": ("X = ([$],)", "X[0][0]", "X[0][0] = 2"),
    "list of a library call": ("X = [(np.int8, np.int16)[$ - 1]]", "vreg.lanes(*X)", "X[0] = np.int16"),
    "set": ("X = {$ + 1}", "n in X", "X.add(3)"),
    "dict by dtype": ("X = {np.float16: $}", "X[np.float16]", "X[np.float16] = 2"),
    "dict by module": ("X = {math: $}", "X[math]", "X[math] = 2"),
    "key of a dict": ("X = {$: 0}", "2 in X", "X[2] = 0"),
    "mapping proxy": ("D = {'a': $}; X = types.MappingProxyType(D)", "X['a']", "D['a'] = 2"),
    "deque": ("X = collections.deque([$])", "X[0]", "X[0] = 2"),
    "bytearray": ("X = bytearray([$])", "X[0]", "X[0] = 2"),
    "array": ("X = array.array('i', [$])", "X[0]", "X[0] = 2"),
    "record": ("D = np.full(1, $, [('a', 'i4')]); X = D[0]", "X['a']", "D['a'] = 2"),
    "configparser": ("X = configparser.ConfigParser(); X['a'] = {'t': $}", "int(X['a']['t'])",
                     "X['a']['t'] = '2'"),
    "closure": ("f = (lambda a: lambda: a)($)", "f()", "f.__closure__[0].cell_contents = 2"),
    "default": ("def f(a=$): return a", "f()", "f.__defaults__ = (2,)"),
    "keyword default": ("def f(*, a=$): return a", "f()", "f.__kwdefaults__['a'] = 2"),
    "code": ("def f(): return $", "f()", "f.__code__ = (lambda: 2).__code__"),
    "function attribute": ("def f(): pass\nf.a = $", "f.a", "f.a = 2"),
    "wrapper of a library function": ("A = $\nf = functools.wraps(vreg.AlignUp)(lambda: A)", "f()", "A = 2"),
    "field order": ("T = collections.namedtuple('T', ('a b', 'b a')[$ - 1])", "T(n, 7).a", "T.a = T.b"),
    "field default": ("class T(NamedTuple):\n a: int\n b: int = $", "T(n).b",
                      "T.__new__.__defaults__ = (2,)"),
    "tuple's property": ("class T(NamedTuple):\n a: int\n p = property(lambda s: s.a * $)", "T(n).p",
                         "T.p = property(lambda s: s.a * 2)"),
    "tuple's new operator": ("class T(NamedTuple): a: int\nif $ == 2: T.__getitem__ = lambda s, i: 9",
                             "T(n)[0]", "T.__getitem__ = lambda s, i: 9"),
    "tuple's own attribute": ("class T(collections.namedtuple('T', 'a')): pass\nX = T(0); X.b = $", "X.b",
                              "X.b = 2"),
}  # fmt: skip


@pytest.fixture
def compilations(monkeypatch):
    made, emit = [], program.emit
    monkeypatch.setattr(program, "emit", lambda *arguments: made.append(None) or emit(*arguments))
    return made


@pytest.mark.parametrize("name", EDITS)
def test_every_kind_of_edit_is_noticed(name, compilations, monkeypatch):
    setup, expression, change = EDITS[name]
    monkeypatch.setenv("VREG_TEST", "")
    monkeypatch.setattr("math.vreg_test", 0, raising=False)

    def start(number):
        """A new program, which shares nothing with an earlier one but the disk cache."""
        scope = {"__name__": "edited"}
        exec(IMPORTS + setup.replace("$", number), scope)
        exec(f"@vreg.kernel\ndef store(out, n): out.SetValue(0, {expression})", scope)
        return scope

    def result(scope):
        out = np.zeros(1, np.float32)
        scope["store"][1](out, 3)
        assert out[0] == np.float32(eval(expression, scope, {"n": 3}))
        return out[0]

    with np.errstate(all="ignore"):  # which also restores NumPy's buffer size
        scope = start("1")
        first = result(scope)
        exec(change, scope)
        second = result(scope)
        assert first != second
        assert result(start("2")) == second
        compilations.clear()
        scope = start("1")
        assert result(scope) == first
        (kept,) = scope["store"].variants.values()
        assert result(scope) == first
        assert [kept] == list(scope["store"].variants.values())
        assert not compilations or name == "dict by module"  # no other process could name its key


def clamp_to(target):
    info = np.iinfo(target)

    @vreg.vf
    def clamp(x):
        v, mask = Reg.RegTensor(np.int32), Reg.CreateMask(np.int32)
        Reg.LoadAlign(v, x)
        Reg.Mins(v, v, info.max, mask)
        Reg.StoreAlign(x, v, mask)

    return clamp


@pytest.mark.parametrize("step", [False, True], ids=["compiled", "step"])
def test_closures_and_constants_that_differ_only_inside_an_object(step):
    @vreg.kernel
    def top(out, *, info):
        out.SetValue(0, info.max)

    for target, limit in ((np.int8, 127), (np.int16, 32767)):
        x, out = np.full(64, 10**6, np.int32), np.zeros(1, np.int64)
        with vreg.options(step=step):
            clamp_to(target)(x)
            top[1](out, info=np.iinfo(target))
        assert x[0] == out[0] == limit


def test_a_kernels_own_defaults_may_change():
    def store(out, a=1, *, b=10):
        out.SetValue(0, a + b)

    kernel, out = vreg.kernel(store), np.zeros(1, np.int32)
    kernel[1](out)
    store.__defaults__, store.__kwdefaults__["b"] = (2,), 20
    kernel[1](out)
    assert out[0] == 22


def test_an_object_that_the_library_would_look_into_is_refused():
    class Holder:
        dtype = np.dtype(np.float16)

    settings = types.SimpleNamespace(holder=Holder)
    with pytest.raises(vreg.KernelError, match="takes numbers, dtypes and tuples"):
        vreg.vf(lambda x: x.SetValue(0, vreg.lanes(settings.holder)))(np.zeros(1, np.int32))


def test_compiled_code_lives_no_longer_than_its_function():
    function = vreg.vf(lambda x: x.SetValue(0, 12345))
    function(np.zeros(1, np.int32))
    ((_, loaded),) = function.variants.values()
    watched = weakref.ref(loaded)
    del function, loaded
    gc.collect()
    assert watched() is None
