"""The runtime library in this process, loaded in parts as code needs them; and the memory of cores."""

import contextvars
import ctypes
import functools
import importlib
import mmap
import pkgutil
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

BUSY_PARTS = 3
GUARDED = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


class _Part:
    """The `@native` functions of one module. Modules import each other in no circle, so neither do parts.

    With an empty cache a part starts cold, as programs do (`vreg.jit.program`), but both tiers have one IR.
    A part turns hot by its own work, so a short run optimises few or none. Once `BUSY_PARTS` have, the run
    is a long one, and all the others follow.
    """

    def __init__(self, name: str, is_hot: bool) -> None:
        self.name = name
        self.symbols = [symbol for symbol, each in functions.REGISTRY.items() if each.__module__ == name]
        self.starts_hot = is_hot or cache.has(name, cache.library_digest())
        self.code, self.imports = self._compiled(self.starts_hot)
        self.gauge: heat.Gauge | None = None
        self.is_linked = self.is_all_hot = False

    def link(self, is_hot: bool) -> None:
        """With `is_hot`, this part and all that it calls are hot afterwards."""
        if self.is_all_hot or (self.is_linked and not is_hot):
            return
        _load_parts(self.imports, is_hot)
        if not self.is_linked:
            loaded = engine.load_library(self.code, self.symbols)
            self.gauge = None if self.starts_hot else heat.Gauge(loaded, self.symbols, self._load_hot)
            self.is_linked = True
        if is_hot:
            self.heat_up()
        self.is_all_hot = is_hot

    def heat_up(self) -> None:
        if self.gauge and not self.gauge.hot:
            self.gauge.heat_up()

    def _load_hot(self) -> engine.Address:
        loaded = engine.load_library(self._compiled(is_hot=True)[0], self.symbols)
        _heated.add(self.name)
        if len(_heated) == BUSY_PARTS:
            for part in [each for each in _parts.values() if each.gauge and each.name not in _heated]:
                part.heat_up()
        return loaded

    def _compiled(self, is_hot: bool) -> tuple[bytes, tuple[str, ...]]:
        """The object code, and the symbols that it needs."""

        def make() -> tuple[bytes, tuple[str, ...]]:
            module, with_gil = functions.library(self.symbols), [functions.symbol(blocks.guarded)]
            text = str(module) if is_hot else heat.instrument(module, self.symbols, uncounted=with_gil)
            return engine.object_code(text, is_hot), functions.imports(module)

        return cache.cached(_entry(self.name, is_hot), make, cache.library_digest())


_parts: dict[str, _Part] = {}
_heated: set[str] = set()  # the parts that have turned hot in this process


def _entry(name: str, is_hot: bool) -> str:
    return name if is_hot else f"{name}.cold"


def _modules(symbols: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(functions.REGISTRY[symbol].__module__ for symbol in symbols))


def _load_parts(symbols: Iterable[str], is_hot: bool) -> None:
    """A part that another process is compiling comes last, so that the two share the work."""
    wanted = _modules(symbols)
    known = wanted.copy()
    while missing := [name for name in known if name not in _parts]:
        free = (x for x in missing if not cache.is_being_made(_entry(x, is_hot), cache.library_digest()))
        name = next(free, missing[0])
        _parts[name] = _Part(name, is_hot)
        known += [each for each in _modules(_parts[name].imports) if each not in known]
    for name in wanted:
        _parts[name].link(is_hot)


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
