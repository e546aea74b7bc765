"""The disk cache of compiled code. It is disposable: whatever cannot be read back is compiled again."""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import llvmlite
import ml_dtypes
import numpy as np
import platformdirs

from vreg.native import engine

T = TypeVar("T")
PACKAGE = Path(__file__).parent.parent
DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path:
    return Path(os.environ.get("VREG_CACHE_DIR") or platformdirs.user_cache_dir("vreg"))


@functools.cache
def emulator_digest() -> str:
    """Covers vreg's source, the libraries that it compiles with, and the host CPU."""
    digest = hashlib.sha256()
    for path in sorted(PACKAGE.rglob("*.py")):
        if path.relative_to(PACKAGE).parts[0] not in ("cli", "kernels"):
            digest.update(path.read_bytes())
    versions = (sys.version, llvmlite.__version__, np.__version__, ml_dtypes.__version__)
    digest.update(repr((versions, engine.host())).encode())
    return digest.hexdigest()[:32]


def digest_of(*keys: Any) -> str:
    """A name for whatever is compiled from `keys`, whose reprs must say all there is to say of them."""
    return hashlib.sha256(repr((emulator_digest(), keys)).encode(errors="backslashreplace")).hexdigest()[:32]


def cached(name: str, make: Callable[[], T]) -> T:
    """What `make()` gave when it was last called under this name."""
    path = folder() / emulator_digest() / name
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if hashlib.sha256(stored[DIGEST_BYTES:]).digest() == stored[:DIGEST_BYTES]:
            return pickle.loads(stored[DIGEST_BYTES:])
    made = make()
    with contextlib.suppress(OSError):
        _write(path, pickle.dumps(made))
    return made


def _write(path: Path, data: bytes) -> None:
    """Other processes see the whole file or none of it. Only its owner may plant code in the folder."""
    folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(hashlib.sha256(data).digest() + data)
    os.replace(file.name, path)
