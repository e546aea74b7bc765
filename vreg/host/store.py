"""The disk cache of native builds. Several processes may use it at once, and it can be deleted."""

import contextlib
import fcntl
import functools
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from vreg.host.errors import Missing
from vreg.host.trees import digest
from vreg.native import cache

DEPTH = 8  # how many "../" a forwarded name may begin with


class Store:
    def __init__(self) -> None:
        self.folder = cache.folder().resolve() / "host"
        self._digest = functools.cache(_digest)  # products share hundreds of standard headers
        self._mark = self.folder / "made"
        try:
            cache.folder().mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
            self._mark.open("ab").close()
        except OSError as error:
            advice = "Set VREG_CACHE_DIR to a folder that you can write to"
            raise Missing(
                f"host code cannot be built in {cache.folder()}: {error.strerror}. {advice}"
            ) from None
        self._made = self._mark.stat().st_mtime_ns

    @property
    def is_deleted(self) -> bool:
        """Whether the paths that it has given out are gone. Another process may have made a new folder."""
        try:
            return self._mark.stat().st_mtime_ns != self._made
        except FileNotFoundError:
            return True

    @contextlib.contextmanager
    def lock(self, name: str) -> Iterator[None]:
        with open(self.folder / f"{name}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # closing it is not enough after a fork

    def product(self, key: object, suffix: str, make: Callable[[Path], Iterable[str]]) -> Path:
        """A file that `make` writes to the path that it is given. It returns the paths of what it read, and
        is called again once one of those changes. The file's name stands for all that it was made from."""
        name = _name(key)
        record = self.folder / f"{name}.json"
        with self.lock(name):
            with contextlib.suppress(OSError, ValueError):
                read, size = json.loads(record.read_bytes())
                path = self._path(name, read, suffix)
                if path.stat().st_size == size and read == {each: self._digest(each) for each in read}:
                    return path
            self._digest.cache_clear()
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
                made = Path(scratch, f"product{suffix}")
                began = os.stat(scratch).st_mtime_ns
                read = {each: _digest(each) for each in make(made)}
                path = self._path(name, read, suffix)
                size = made.stat().st_size
                if any(began < os.stat(each).st_mtime_ns <= made.stat().st_mtime_ns for each in read):
                    # A file changed while it was being read, so the product is good for this once.
                    return made.replace(self.folder / f"{os.path.basename(scratch)}{suffix}")
                made.replace(path)
                record.write_text(json.dumps([read, size]))
            return path

    def count(self, key: object) -> int:
        """How often any process has called this with `key`, this call included."""
        with open(self.folder / f"{_name(key)}.count", "ab", buffering=0) as file:
            file.write(b".")
            return file.tell()

    def headers(self, targets: Mapping[str, str | None]) -> Path:
        """An include folder in which each name leads to its path, or to nothing for None."""
        root = self.folder / _name(sorted(targets.items()))
        inner = Path(*"_" * DEPTH)
        with self.lock(root.name):
            for name, target in targets.items():
                path = root / inner / name
                if Path(os.path.normpath(path)).is_relative_to(root) and not path.is_file():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (root / "new").write_bytes(os.fsencode(f'#include "{target}"\n' if target else ""))
                    (root / "new").replace(path)
            (root / inner).mkdir(parents=True, exist_ok=True)
        return root / inner

    def copies(self, paths: Iterable[Path]) -> Path:
        """A folder with copies of the files. What is built from it is shared wherever the originals lie."""
        texts = {path.name: path.read_bytes() for path in sorted(paths)}
        root = self.folder / digest(repr(texts).encode())
        with self.lock(root.name):
            root.mkdir(exist_ok=True)
            for name, text in texts.items():
                if not (root / name).is_file() or (root / name).read_bytes() != text:
                    (root / name).write_bytes(text)
        return root

    def _path(self, name: str, read: dict[str, str], suffix: str) -> Path:
        return self.folder / (digest(json.dumps([name, read]).encode()) + suffix)


def _name(key: object) -> str:
    return digest(repr(key).encode(errors="backslashreplace"))


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return digest(file.read())
