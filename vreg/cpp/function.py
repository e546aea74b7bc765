"""C++ functions and kernels, as Python calls them."""

from __future__ import annotations

import functools
import inspect
import keyword
import re
from collections.abc import Callable, Mapping
from enum import Enum
from types import FunctionType
from typing import Any

import numpy as np

from vreg.cpp.arguments import entry_words, fields
from vreg.cpp.lower.replay import stand_in
from vreg.cpp.lower.routines import FunctionRoutine, emit_entry, rehearse
from vreg.cpp.lower.static_arrays import static_bytes
from vreg.cpp.source import build
from vreg.cpp.source.build import FIRST_MEMBER, Request
from vreg.cpp.unit import Unit
from vreg.emit.emitter import Emitter
from vreg.emit.pointer import Space
from vreg.faults import KernelError
from vreg.jit.kernel import Kernel
from vreg.jit.program import ModuleEmitter
from vreg.jit.vector_function import VectorFunction, require_passable
from vreg.native.structs import Ints
from vreg.simt.function import GridKernel


class Default(Enum):
    """Stands for the default argument that the C++ function declares."""

    OF_CPP = 0


class EntryPoints:
    """The ways into a unit: one for each number of arguments that its function accepts."""

    def __init__(self, request: Request, unit: Unit) -> None:
        self.request, self.unit = request, unit
        self.by_count = {
            len({leaf.parameter for leaf in unit.leaves(name) if leaf.parameter < FIRST_MEMBER}): name
            for name in unit.module.entries
        }
        count, declared = max(self.by_count), unit.parameter_names()
        required = next(n for n in range(count, -1, -1) if n - 1 not in self.by_count)
        self.parameters = [
            inspect.Parameter(
                name + "_" * keyword.iskeyword(name) if name.isidentifier() else f"argument{i + 1}",
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=inspect.Parameter.empty if i < required else Default.OF_CPP,
            )
            for i, name in enumerate(declared if len(declared) == count else [""] * count)
        ]
        members = [f"vreg_member{i}" for i in range(len(request.members))]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.signature = inspect.Signature(
            [*self.parameters, *(inspect.Parameter(x, kind, default=None) for x in members)]
        )

    def python_function(self) -> Callable[..., None]:
        function: Any = FunctionType(
            stand_in(self.request.name, self.request.path).__code__, {"__name__": "cpp"}
        )
        function.__signature__ = self.signature
        return function

    def emit_call(
        self, m: Emitter, arguments: tuple[Any, ...], space: Space, sizes: tuple[Any, ...] = ()
    ) -> None:
        count = len(self.parameters)
        named = enumerate(zip((each.name for each in self.parameters), arguments, strict=False))
        given = {number: pair for number, pair in named if pair[1] is not Default.OF_CPP}
        if list(given) != list(range(len(given))):
            raise KernelError(f"{self.request.name}: as in C++, only the last arguments can be left out")
        entry = self.by_count[len(given)]
        given |= enumerate(zip(self.request.members, arguments[count:], strict=True), FIRST_MEMBER)
        words = entry_words(m, self.unit.leaves(entry), given, space) + list(sizes)
        if m.scope is not None:
            return emit_entry(m, self.unit, entry, words)
        memory = m.allocate(8 * len(words) + 8)
        for index, word in enumerate(words):
            Ints(memory.address).store(index, word)
        m.polls |= bool(self.unit.waits)
        m.calls_sync_all |= self.unit.waits_for_cores or m.polls
        m.call_routine(
            FunctionRoutine(self.unit.digest, entry, bool(sizes)), memory, not self.unit.is_vector_function
        )


class CppFunction(VectorFunction):
    """A C++ vector function, or scalar code around some. It is called like a `@vreg.vf`."""

    def __init__(self, request: Request, unit: Unit | None = None) -> None:
        self.request, self.entries = request, EntryPoints(request, unit or build.load(request))
        self.with_members: dict[tuple[str, ...], CppFunction] = {}
        super().__init__(self.entries.python_function())
        rehearse(self.entries.unit, self.entries.by_count[max(self.entries.by_count)])

    @property
    def is_interpreted(self) -> bool:
        return False

    def fingerprint(self) -> Any:
        return "cpp", self.entries.unit.digest

    def __reduce__(self) -> Any:
        return CppFunction, (self.request,)

    def __repr__(self) -> str:
        return f"<C++ function {self.request.name} of {self.request.path}>"

    def __call__(self, *arguments: Any, members: Mapping[str, Any] | None = None, **keywords: Any) -> None:
        """`members` has the values of the data members that a member function uses."""
        if not members:
            return self.call(arguments, keywords)
        names = tuple(members)
        if names not in self.with_members:
            for name in names:
                if not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*|\[\d+\])*", str(name)):
                    raise ValueError(f"members maps the name of a data member to its value, not {name!r}")
            self.with_members[names] = CppFunction(self.request._replace(members=names))
        variant = self.with_members[names]
        values = {f"vreg_member{i}": value for i, value in enumerate(members.values())}
        return variant.call(arguments, keywords | values)

    def labelled(self, values: dict[str, Any]) -> dict[str, Any]:
        names = [*(each.name for each in self.entries.parameters), *self.request.members]
        return dict(zip(names, values.values(), strict=True)) if self.request.members else values

    def emit_entry(self, m: ModuleEmitter, arguments: tuple[Any, ...], constants: dict[str, Any]) -> None:
        require_passable(self.request.name, arguments)
        self.entries.emit_call(m, arguments, Space.UB)


class CppKernel(Kernel):
    """A `__global__` function. Launch it as `kernel[cores](...)` or `kernel[cores, ub_bytes](...)`."""

    is_untyped = True

    def __init__(self, request: Request, auto_sync: bool, unit: Unit | None = None) -> None:
        self.request, self.entries = request, EntryPoints(request, unit or build.load(request))
        super().__init__(self.entries.python_function(), auto_sync)
        leaves = self.entries.unit.leaves(self.entries.by_count[max(self.entries.by_count)])
        self.by_value = {self.entries.parameters[x.parameter].name for x in leaves if not x.is_pointer}

    def bind(self, arguments: Any, keywords: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        values, constants = super().bind(arguments, keywords)
        structs = {x: fields(values[x]) for x in self.by_value if isinstance(values[x], np.void)}
        return values | structs, constants

    @property
    def is_interpreted(self) -> bool:
        return False

    def fingerprint(self) -> Any:
        return "cpp", self.entries.unit.digest

    def __reduce__(self) -> Any:
        return CppKernel, (self.request, self.auto_sync)

    def __repr__(self) -> str:
        return f"<C++ kernel {self.request.name} of {self.request.path}>"

    def __getitem__(self, shape: Any) -> Callable[..., None]:
        """A pure SIMT kernel takes `[grid, block]` or `[grid, block, ub_bytes]`."""
        has_dim3 = isinstance(shape, tuple) and any(isinstance(each, tuple) for each in shape)
        if not (has_dim3 or self.entries.unit.is_pure_simt):
            return super().__getitem__(shape)
        return self.grid_kernel.launcher(shape, static_bytes(self.entries.unit.module))

    @functools.cached_property
    def grid_kernel(self) -> GridKernel:
        return GridKernel(self, self.function, is_untyped=True)

    def emit_threads(self, m: Emitter, block: Any, grid: Any, arguments: tuple[Any, ...], _: Any) -> None:
        self.entries.emit_call(m, arguments, Space.GM, (*block, *grid))

    def emit_entry(self, m: ModuleEmitter, arguments: tuple[Any, ...], constants: dict[str, Any]) -> None:
        self.entries.emit_call(m, arguments, Space.GM)
