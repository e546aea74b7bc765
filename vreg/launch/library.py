"""The runtime library in this process, and the memory of the cores that run on it."""

import ctypes
import functools
import importlib
import mmap
import pkgutil
from collections.abc import Callable
from typing import Any

from vreg import checks, runtime, state
from vreg.native import cache, engine, functions
from vreg.native.structs import ctype, size_of
from vreg.runtime import blocks
from vreg.state.core import Core, LaunchState

# The `@native` functions of these packages are the library.
for _package in (state, checks, runtime):
    for _module in pkgutil.walk_packages(_package.__path__, f"{_package.__name__}."):
        importlib.import_module(_module.name)

# Stamps overflow at 2**63. A core that is this far on is replaced between launches.
LAST_SAFE_TIME = 2**61


def _compile() -> bytes:
    return engine.emit_object(engine.optimize(functions.library()))


@functools.cache
def _guarded() -> Callable[[int, int, int], int]:
    with engine.LOCK:
        engine.load_library(cache.cached("runtime", _compile, cache.library_digest()), functions.REGISTRY)
        address = engine.address_of(functions.symbol(blocks.guarded))
    return ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)(address)


def load() -> None:
    """Make the library's symbols known to code that is loaded later."""
    with engine.LOCK:
        _guarded()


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
        load()
        self.guarded = _guarded()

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
