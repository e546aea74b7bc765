"""The cache's folder stays within its bound, and its digests cover the source that they must."""

import ast
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from vreg.launch import library
from vreg.native import cache, functions

ENTRY = 100_000
OLD = "0" * 32


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Room for five entries."""
    monkeypatch.setenv("VREG_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", int(5.5 * ENTRY))
    monkeypatch.setattr(cache, "TRIM_EVERY", ENTRY)
    return tmp_path


def use(number, digest=""):
    data = bytes([number]) * ENTRY
    assert cache.cached(str(number), lambda: data, digest) == data


def names(folder):
    return {path.name for path in folder.glob("*/*")}


def test_the_least_recently_used_entries_go_and_so_do_old_folders(folder):
    for number in range(5):
        digest = OLD if number in (1, 2) else cache.emulator_digest()
        use(number, digest)
        os.utime(folder / digest / str(number), (number, number))
    for number in (0, 5, 6):
        use(number)
    assert names(folder) == {"0", "3", "4", "5", "6"} and not (folder / OLD).exists()


def test_files_that_are_not_entries_stay(folder):
    for path in (folder / "notes" / "a", folder / OLD / "b"):
        path.parent.mkdir()
        path.write_bytes(bytes(6 * ENTRY))
        os.utime(path, (0, 0))
    use(1)
    assert names(folder) == {"a", "b", "1"}


def test_writers_that_trim_at_once_all_get_their_results(folder):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(use, [number % 12 for number in range(300)]))
    # A writer counts the others' unfinished files too, so it may keep fewer entries than there is room for.
    for path in folder.glob("*/*"):
        os.utime(path, (0, 0))
    use(99)
    assert "99" in names(folder) and len(names(folder)) <= 5


def test_an_entry_that_is_being_made_is_waited_for(folder, monkeypatch):
    waits = threading.Event()
    monkeypatch.setattr(cache, "allow_interrupt", waits.set)
    monkeypatch.setattr(cache, "PAUSES", [0.01] * 6000)
    with ThreadPoolExecutor(1) as pool:
        others = []

        def make():
            others.append(pool.submit(cache.cached, "x", lambda: "second"))
            assert waits.wait(60) and cache.is_being_made("x")
            return "first"

        assert cache.cached("x", make) == others[0].result() == "first"
    assert names(folder) == {"x"}


def test_a_maker_that_never_ends_is_not_waited_for_without_end(folder, monkeypatch):
    monkeypatch.setattr(cache, "PAUSES", [0] * 3)
    assert cache.cached("x", lambda: cache.cached("x", lambda: 1) + 1) == 2


def test_a_maker_that_fails_leaves_nothing(folder):
    with pytest.raises(ZeroDivisionError):
        cache.cached("x", lambda: 1 // 0)
    assert not names(folder) and cache.cached("x", lambda: 1) == 1


def imports(*modules):
    """The modules of vreg that these import, at any depth and inside functions too."""
    found, waiting = set(), list(modules)
    while waiting:
        name = waiting.pop()
        path = cache.PACKAGE.parent.joinpath(*name.split("."))
        path = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if name.startswith("vreg.") and name not in found and path.exists():
            found.add(name)
            waiting.append(name.rpartition(".")[0])
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    waiting += [prefix[:-1], *(prefix + alias.name for alias in node.names)]
    return found


def test_no_digest_leaves_out_source_that_its_code_is_made_from():
    used = imports(*{function.__module__ for function in functions.REGISTRY.values()})
    assert not {name.split(".")[1] for name in used | imports(library.__name__)} & cache.NOT_IN_LIBRARY
    compilers = imports("vreg.cpp.loading", "vreg.jit.kernel", "vreg.timing", "vreg.host.build")
    assert not {name.split(".")[1] for name in compilers} & cache.NOT_COMPILED
