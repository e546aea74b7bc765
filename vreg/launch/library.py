"""The runtime library in this process, loaded in parts as code needs them; and the memory of cores."""

import contextvars
import ctypes
import functools
import importlib
import mmap
import pkgutil
import zlib
from collections.abc import Callable, Iterable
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

GUARDED = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class _Part:
    """The `@native` functions of one module. Modules import each other in no circle, so neither do parts.

    With an empty cache a part starts cold, as programs do (`vreg.jit.program`), but both tiers have one IR.
    """

    def __init__(self, name: str, is_hot: bool) -> None:
        self.name, self.gauge = name, None
        self.symbols = [symbol for symbol, each in functions.REGISTRY.items() if each.__module__ == name]
        self.source: tuple[bytes, tuple[str, ...]] | None = None  # the IR, compressed, and its imports
        if is_hot or cache.has(name, cache.library_digest()):
            self._load_hot()
        else:
            code, self.source = cache.cached(f"{name}.cold", self._compile_cold, cache.library_digest())
            _load_parts(self.source[1], is_hot=False)
            self.gauge = heat.Gauge(engine.load_library(code, self.symbols), self.symbols, self._load_hot)

    def _compile_cold(self) -> tuple[bytes, tuple[bytes, tuple[str, ...]]]:
        module = functions.library(self.symbols)
        source = zlib.compress(str(module).encode(), 1), functions.imports(module)
        return engine.object_code(heat.instrument(module, self.symbols, counts_calls=False), False), source

    def _compile_hot(self) -> tuple[bytes, tuple[str, ...]]:
        if self.source:
            return engine.object_code(zlib.decompress(self.source[0]).decode(), True), self.source[1]
        module = functions.library(self.symbols)
        return engine.object_code(str(module), True), functions.imports(module)

    def _load_hot(self) -> engine.Address:
        code, imports = cache.cached(self.name, self._compile_hot, cache.library_digest())
        _load_parts(imports, is_hot=True)
        return engine.load_library(code, self.symbols)


_parts: dict[str, _Part] = {}


def _load_parts(symbols: Iterable[str], is_hot: bool) -> None:
    for name in dict.fromkeys(functions.REGISTRY[symbol].__module__ for symbol in symbols):
        if name not in _parts:
            _parts[name] = _Part(name, is_hot)
        elif is_hot and (gauge := _parts[name].gauge) and not gauge.hot:
            gauge.heat_up()


def load(symbols: Iterable[str] = (), is_hot: bool = False) -> None:
    """Make these symbols known to code that is loaded later, and those that every launch needs."""
    with engine.LOCK:  # their compilation is no part of any other
        contextvars.Context().run(_load_parts, (functions.symbol(blocks.guarded), *symbols), is_hot)


@functools.cache
def address_of(function: Callable[..., Any]) -> int:
    load([functions.symbol(function)])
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
        self.guarded = GUARDED(address_of(blocks.guarded))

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
    _idle.append(core)
