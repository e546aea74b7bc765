"""The runtime library in this process, and the memory of the cores that run on it."""

import contextvars
import ctypes
import functools
import importlib
import mmap
import pkgutil
import zlib
from collections.abc import Callable
from typing import Any

from vreg import checks, runtime, state
from vreg.native import cache, engine, functions, heat
from vreg.native.structs import ctype, size_of
from vreg.runtime import blocks
from vreg.state.core import Core, LaunchState

# The `@native` functions of these packages are the library.
for _package in (state, checks, runtime):
    for _module in pkgutil.walk_packages(_package.__path__, f"{_package.__name__}."):
        importlib.import_module(_module.name)

# Stamps overflow at 2**63. A core that is this far on is replaced between launches.
LAST_SAFE_TIME = 2**61


class _Library:
    """With an empty cache it starts cold, as programs do (`vreg.jit.program`), but both tiers have one IR."""

    def __init__(self, is_hot: bool) -> None:
        self.symbols, self.gauge = list(functions.REGISTRY), None
        self.source = b""  # the IR, compressed
        if is_hot or cache.has("runtime", cache.library_digest()):
            self._load_hot()
        else:
            code, self.source = cache.cached("runtime_cold", self._compile_cold, cache.library_digest())
            self.gauge = heat.Gauge(engine.load_library(code, self.symbols), self.symbols, self._load_hot)
        address = engine.address_of(functions.symbol(blocks.guarded))
        self.guarded = ctypes.PYFUNCTYPE(*[ctypes.c_int64] * 4)(address)

    def _compile_cold(self) -> tuple[bytes, bytes]:
        module = functions.library()
        source = zlib.compress(str(module).encode(), 1)
        return engine.object_code(heat.instrument(module, self.symbols, counts_calls=False), False), source

    def _compile_hot(self) -> bytes:
        source = zlib.decompress(self.source).decode() if self.source else str(functions.library())
        return engine.object_code(source, True)

    def _load_hot(self) -> engine.Address:
        code = cache.cached("runtime", self._compile_hot, cache.library_digest())
        return engine.load_library(code, self.symbols)


_loaded: list[_Library] = []


def load(is_hot: bool = False) -> _Library:
    """Make the library's symbols known to code that is loaded later. Hot code needs the hot library."""
    with engine.LOCK:
        if not _loaded:  # its compilation is no part of any other
            _loaded.append(contextvars.Context().run(_Library, is_hot))
        library = _loaded[0]
        if is_hot and library.gauge:
            library.gauge.heat_up()
        return library


@functools.cache
def address_of(function: Callable[..., Any]) -> int:
    load()
    return engine.address_of(functions.symbol(function))


class Memory:
    """A struct in pages of its own, which cost nothing until they are touched."""

    def __init__(self, cls: type) -> None:
        self.pages = mmap.mmap(-1, size_of(cls), flags=mmap.MAP_PRIVATE)
        self.state = ctype(cls).from_buffer(self.pages)
        self.address = ctypes.addressof(self.state)


class CoreMemory(Memory):
    """A core, and a launch for when this core is the one that starts it."""

    def __init__(self) -> None:
        super().__init__(Core)
        self.launch = Memory(LaunchState)
        self.guarded = load().guarded

    def run(self, function: Callable[..., Any], argument: int = 0) -> int:
        """Run a `@native` function of a core and a number. Returns the problem that stopped it, if any."""
        return self.guarded(self.address, address_of(function), argument)


_idle: list[CoreMemory] = []


def take_core() -> CoreMemory:
    try:
        return _idle.pop()
    except IndexError:
        return CoreMemory()


def return_core(core: CoreMemory) -> None:
    if core.state.now < LAST_SAFE_TIME:
        _idle.append(core)
