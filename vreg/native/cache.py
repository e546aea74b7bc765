"""The disk cache of compiled code. It is disposable: whatever cannot be read back is compiled again."""

import contextlib
import fcntl
import functools
import hashlib
import os
import pickle
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import ml_dtypes
import numpy as np
import platformdirs

from vreg.native import engine
from vreg.native.lock import allow_interrupt

T = TypeVar("T")
PACKAGE = Path(__file__).parent.parent
DIGEST_BYTES = hashlib.sha256().digest_size
MOST_BYTES = 2**30
TRIM_EVERY = 2**24  # bytes written, on average
DISK_BLOCK = 4096
# A process that makes an entry may have been suspended, so others wait only for about three seconds.
PAUSES = [0.002] * 25 + [0.01] * 300

# The parts of the package that no cached code is made from, and those that the runtime library is not.
NOT_COMPILED = frozenset({"cli", "folders", "kernels", "operators", "pytest_plugin", "sweep"})
NOT_IN_LIBRARY = NOT_COMPILED | {
    *[
        "Reg",
        "Simt",
        "api",
        "ascendc",
        "calls",
        "cpp",
        "emit",
        "host",
        "isa",
        "jit",
        "reports",
        "simt",
        "timing",
    ]
}


def folder() -> Path:
    return Path(os.environ.get("VREG_CACHE_DIR") or platformdirs.user_cache_dir("vreg"))


@functools.cache
def _sources() -> dict[tuple[str, ...], bytes]:
    """A digest of each module, by the parts of its name."""
    return {
        path.relative_to(PACKAGE).with_suffix("").parts: hashlib.sha256(path.read_bytes()).digest()
        for path in sorted(PACKAGE.rglob("*.py"))
    }


@functools.cache
def _digest_without(left_out: frozenset[str]) -> str:
    sources = [item for item in _sources().items() if item[0][0] not in left_out]
    versions = (sys.version, llvmlite.__version__, np.__version__, ml_dtypes.__version__)
    return hashlib.sha256(repr((sources, versions, engine.host())).encode()).hexdigest()[:32]


def emulator_digest() -> str:
    """Covers vreg's source, the libraries that it compiles with, and the host CPU."""
    return _digest_without(NOT_COMPILED)


def library_digest() -> str:
    """The same, for only the source that the runtime library is made from."""
    return _digest_without(NOT_IN_LIBRARY)


def digest_of(*keys: Any) -> str:
    """A name for whatever is compiled from `keys`, whose reprs must say all there is to say of them."""
    return hashlib.sha256(repr((emulator_digest(), keys)).encode(errors="backslashreplace")).hexdigest()[:32]


def _path(name: str, digest: str) -> Path:
    return folder() / (digest or emulator_digest()) / name


def has(name: str, digest: str = "") -> bool:
    """Whether `cached` is likely to find this entry."""
    return os.path.exists(_path(name, digest))


def is_being_made(name: str, digest: str = "") -> bool:
    """Whether `cached` is likely to wait for another process."""
    return has(f"{name}.lock", digest)


def cached(name: str, make: Callable[[], T], digest: str = "") -> T:
    """What `make()` gave when it was last called under this name and digest, by default the emulator's.

    If another process is making it, this one waits for that result.
    """
    path = _path(name, digest)
    if data := _used(path):
        return pickle.loads(data)
    with _turn(path):
        if data := _used(path):
            return pickle.loads(data)
        made = make()
        with contextlib.suppress(OSError):
            _write(path, pickle.dumps(made))
    return made


def _used(path: Path) -> bytes:
    """The entry, if there is one. It then counts as recently used."""
    data = b""
    with contextlib.suppress(OSError):
        data = _read(path)
        os.utime(path)
    return data


@contextlib.contextmanager
def _turn(path: Path) -> Iterator[None]:
    """Wait while another makes this entry. That only saves work, so it goes on where it cannot lock."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            _make_folders(path)
            lock = path.with_name(f"{path.name}.lock")
            file = stack.enter_context(open(lock, "wb", buffering=0))
            for pause in PAUSES:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    stack.callback(_unlock, file.fileno(), lock)
                    break
                allow_interrupt()
                time.sleep(pause)
        yield


def _unlock(descriptor: int, lock: Path) -> None:
    with contextlib.suppress(OSError):
        lock.unlink()
    fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing it is not enough after a fork


def _make_folders(path: Path) -> None:
    """Only its owner may plant code in the cache."""
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)


def _read(path: Path) -> bytes:
    """Empty unless the file is a whole entry."""
    stored = path.read_bytes()
    data = stored[DIGEST_BYTES:]
    return data if hashlib.sha256(data).digest() == stored[:DIGEST_BYTES] else b""


def _write(path: Path, data: bytes) -> None:
    """Other processes see the whole file or none of it."""
    _make_folders(path)
    checksum = hashlib.sha256(data).digest()
    handle, temporary = tempfile.mkstemp(dir=path.parent)
    try:
        with open(handle, "wb") as file:
            file.write(checksum + data)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
    # The checksum serves as a die, so processes share the trimming with no count or lock between them.
    if int.from_bytes(checksum) % TRIM_EVERY < len(data) + DISK_BLOCK:
        _trim()


def _trim() -> None:
    """Delete the least recently used entries, of any digest, beyond `MOST_BYTES`. Other files stay."""
    homes = [home for home in folder().iterdir() if re.fullmatch("[0-9a-f]{32}", home.name)]
    entries = []
    for path in (path for home in homes for path in home.glob("*")):
        with contextlib.suppress(OSError):  # another process may be trimming too
            status = path.lstat()
            entries.append((status.st_mtime_ns, status.st_size + DISK_BLOCK, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        with contextlib.suppress(OSError):
            if total > MOST_BYTES and path.is_file() and _read(path):
                path.unlink()
                path.parent.rmdir()  # which fails unless it is now empty
