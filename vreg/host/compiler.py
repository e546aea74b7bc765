"""Finding a compiler for host code, and running it."""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vreg.host.errors import BuildError, Missing

SECONDS = 600  # on its first link, zig builds its C++ library
FLAGS = ("-std=gnu++17", "-O0", "-w", "-fsigned-char", "-ffp-contract=off", "-ffunction-sections")
GCC_FLAGS = ("-fpermissive", "-Wno-narrowing", "-pipe", "-fmax-errors=5", "-fno-diagnostics-show-caret")
ZIG_FLAGS = ("-Wno-c++11-narrowing", "-fno-sanitize=undefined", "-g0", "-fno-caret-diagnostics")
LINK_FLAGS = ("-Wl,--gc-sections", "-s", "-pthread")
GCC_LINK_FLAGS = ("-Wl,-z,muldefs",)  # the vendor links trees apart, so two may define one symbol
SEARCH_PATHS = ("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH")


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    flags: tuple[str, ...]
    link_flags: tuple[str, ...]
    precompiles: bool

    def identity(self) -> tuple[object, ...]:
        program = os.path.realpath(self.command[0])
        status = os.stat(program)
        return self, program, status.st_size, status.st_mtime_ns, [os.getenv(name) for name in SEARCH_PATHS]

    def run(self, arguments: Sequence[str | Path], cache: Path) -> str | None:
        """The messages of a run that failed, or None."""
        zig = dict.fromkeys(("ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"), str(cache / "zig"))
        try:
            done = subprocess.run(
                [*self.command, *self.flags, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=os.environ | zig | {"LC_ALL": "C"},
                timeout=SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise BuildError(f"the C++ compiler did not finish in {SECONDS} s") from None
        return done.stderr.decode(errors="replace") if done.returncode else None


def find_compiler() -> Compiler:
    """g++, for which operators' host code is written, or else the one of the `cpp` extra."""
    if program := shutil.which("g++"):
        return Compiler((program,), FLAGS + GCC_FLAGS, LINK_FLAGS + GCC_LINK_FLAGS, precompiles=True)
    spec = importlib.util.find_spec("ziglang")
    if spec and spec.origin:
        return Compiler(
            (str(Path(spec.origin).with_name("zig")), "c++"), FLAGS + ZIG_FLAGS, LINK_FLAGS, precompiles=False
        )
    raise Missing('host code needs a C++ compiler. Put g++ on PATH, or run `pip install ".[cpp]"` in vreg.')
