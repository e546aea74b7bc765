"""Routines: code that is compiled apart from its caller, when it is first called.

A program lists the routines that it calls. Each call starts with an empty slot in the caller's `Link`. When
one is reached, `vreg.runtime.links` asks Python to fill it with a link of the callee's. A routine's code
is shared, but each chain of calls has its own link, and with it its own numbers for sites. So a report shows
the same callers as if everything had been inlined:

    kernel -> Process (line 9) -> Compute (line 30)     one link of Compute: sites 41 to 57
    kernel -> Process (line 9) -> Compute (line 34)     another: sites 58 to 74, and the same code
"""

from __future__ import annotations

import array
import contextvars
import ctypes
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from llvmlite import ir

from vreg.chip import Chip
from vreg.emit.emitter import Routine, Site, require_site
from vreg.faults import KernelError
from vreg.jit import program
from vreg.jit.program import Loaded, ModuleEmitter, Program
from vreg.native import engine
from vreg.native.context import Line
from vreg.native.structs import Bytes, ctype
from vreg.numerics.saturation import CTRL_BITS
from vreg.runtime.links import Link
from vreg.settings import Tier

MAX_DEPTH = 64
HEADER_WORDS = ctype(Link).callees.offset // 8
Mode = tuple[bool, bool, bool]  # checks, traces, and whether CTRL is as usual


class RoutineEmitter(ModuleEmitter):
    """Its sites and errors are numbered from what its link says. `sites` are those in vector functions."""

    def __init__(self, checks: bool, traces: bool, usual_ctrl: bool) -> None:
        super().__init__(checks, traces, usual_ctrl)
        self.outer_sites: dict[Site, int] = {}
        self.extra = self.outer_sites
        self.firsts: list[tuple[int, int, int]] = []

    @contextmanager
    def function(self, name: str, parameters: list[ir.Type]) -> Iterator[ir.Function]:
        with super().function(name, parameters) as function:
            link = Link(self.core.link)
            self.firsts.append((link.first_site, link.first_inner_site, link.first_error))
            try:
                yield function
            finally:
                self.firsts.pop()

    def number_site(self, site: Site) -> int:
        sites = self.sites if self.scope else self.outer_sites
        return self.firsts[-1][bool(self.scope)] + sites.setdefault(site, len(sites))

    def number_error(self, index: int) -> int:
        return self.firsts[-1][2] + super().number_error(index)

    def follow(self, cold: Program) -> None:
        super().follow(cold)
        self.outer_sites.update(cold.extra)


def _body(routine: Routine) -> program.Body:
    return lambda m, memory, _: routine.emit(m, Bytes(memory.address))


def emit(routine: Routine, mode: Mode) -> ModuleEmitter:
    """Only the IR, for its errors."""
    return program.emit("routine", _body(routine), lambda: RoutineEmitter(*mode))


def prepare(routine: Routine) -> Program:
    """Compile a routine into the cache, as its first call will want it under the default options."""
    mode = True, False, True
    return program.find(("routine", routine, mode), _body(routine), lambda: RoutineEmitter(*mode))


class _Node:
    """A link, and what is needed to fill its slots."""

    def __init__(self, image: Image, code: Program, header: tuple[int, ...], depth: int) -> None:
        self.image, self.callees, self.depth = weakref.proxy(image), code.callees, depth
        self.words = array.array("q", [*header, CTRL_BITS, Chip.ctrl & CTRL_BITS, _RESOLVER])
        self.words.extend([0] * (2 * len(code.callees)))
        self.address = self.words.buffer_info()[0]
        _nodes[self.address] = self


class Image:
    """A program and the routines that it has reached so far. `sites` and `errors` grow with them.

    failures: by the address of a core, why a routine that it called could not be compiled.
    """

    def __init__(
        self, root: Program, checks: bool, traces: bool, sites: list[Site] | None = None, tier: Tier = "auto"
    ) -> None:
        self.checks, self.traces, self.tier = checks, traces, tier
        self.sites, self.errors = list(root.sites) if sites is None else sites, list(root.errors)
        self.failures: dict[int, BaseException] = {}
        self.loaded: dict[tuple[Routine, bool], tuple[Loaded, int, int]] = {}
        self.nodes = [_Node(self, root, (0, 0, 0, 0), 0)]
        self.address = self.nodes[0].address

    def resolve(self, caller: _Node, slot: int, site: int) -> None:
        if caller.words[HEADER_WORDS + slot]:  # another core came first
            return
        callers, function = self.sites[site].lines, self.sites[site].function
        if caller.depth == MAX_DEPTH:
            raise KernelError(f"calls nest more than {MAX_DEPTH} deep", *callers[0] if callers else ())
        key = caller.callees[slot // 2], slot % 2 == 0
        if key not in self.loaded:
            self.loaded[key] = self._load(*key, callers)
        loaded, first_inner_site, first_error = self.loaded[key]
        extra = loaded.program.extra
        first_site = self._add(
            [x._replace(lines=x.lines + callers, function=x.function or function) for x in extra]
        )
        header = loaded.entry, first_site, first_inner_site, first_error
        self.nodes.append(_Node(self, loaded.program, header, caller.depth + 1))
        caller.words[HEADER_WORDS + slot] = self.nodes[-1].address

    def _load(self, routine: Routine, usual_ctrl: bool, callers: tuple[Line, ...]) -> tuple[Loaded, int, int]:
        mode = self.checks, self.traces, usual_ctrl
        with program.called_from(callers):
            loaded = program.load(
                ("routine", routine, mode), _body(routine), lambda: RoutineEmitter(*mode), self.tier
            )
        self.errors += loaded.program.errors
        return loaded, self._add(list(loaded.program.sites)), len(self.errors) - len(loaded.program.errors)

    def _add(self, sites: list[Site]) -> int:
        require_site(len(self.sites) + len(sites) - 1)
        self.sites += sites
        return len(self.sites) - len(sites)


_nodes: weakref.WeakValueDictionary[int, _Node] = weakref.WeakValueDictionary()


def _resolve(core: int, link: int, slot: int, site: int) -> None:
    """Called by compiled code, on any thread. The slot stays empty if the callee cannot be compiled."""
    node = _nodes[link]
    try:
        with engine.LOCK:
            contextvars.Context().run(node.image.resolve, node, slot, site)
    except BaseException as error:
        node.image.failures[core] = error


_CALLBACK: Callable[..., None] = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 4)(_resolve)
_RESOLVER = ctypes.cast(_CALLBACK, ctypes.c_void_p).value or 0  # type: ignore[arg-type]


def linked(loaded: Loaded, checks: bool, traces: bool, tier: Tier) -> Loaded:
    """A program that is ready to call its routines, if it has any."""
    if not loaded.program.callees:
        return loaded
    image = Image(loaded.program, checks, traces, tier=tier)
    return Loaded(loaded.program._replace(sites=image.sites, errors=image.errors, image=image), loaded.entry)
