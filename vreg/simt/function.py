"""`@vreg.simt_vf`, and the launch of pure SIMT kernels."""

from __future__ import annotations

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, overload

from vreg.chip import MAX_CORES
from vreg.faults import KernelError
from vreg.jit.dispatch import Dispatcher
from vreg.jit.kernel import Kernel
from vreg.jit.program import ModuleEmitter
from vreg.native.context import compiling, direct, interpret
from vreg.native.values import build, is_constant, is_number, kind_of, parts
from vreg.native.vec import IRValue
from vreg.simt.thread import Thread, Triple, run_block
from vreg.state.simt import MAX_THREADS, USUAL_BOUND


class Dim3(NamedTuple):
    """The threads of a block, or the blocks of a grid. x varies fastest."""

    x: int = 1
    y: int = 1
    z: int = 1


def triple(size: Any, what: str) -> tuple[Any, ...]:
    sizes = size if isinstance(size, tuple) else (size,)
    if not 1 <= len(sizes) <= 3 or not all(is_number(each) and not isinstance(each, float) for each in sizes):
        raise TypeError(f"{what} is an integer or a Simt.Dim3, not {size!r}")
    return (*sizes, 1, 1)[:3]


class GridKernel(Kernel):
    """A pure SIMT kernel. Its first two arguments are the grid and the block."""

    def __init__(self, target: Any, function: Callable[..., None], is_untyped: bool) -> None:
        super().__init__(function, auto_sync=False)
        self.target, self.is_untyped = target, is_untyped

    @property
    def is_interpreted(self) -> bool:
        return False

    def fingerprint(self) -> Any:
        return "grid", self.target

    def bind(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, Any]:
        values, constants = self.target.bind(arguments[1:], keywords)
        return {"<sizes>": arguments[0], **values}, constants

    def emit_entry(self, m: ModuleEmitter, arguments: tuple[Any, ...], constants: dict[str, Any]) -> None:
        (grid, block), *given = arguments
        self.target.emit_threads(m, block, grid, tuple(given), constants)

    def positional(self, values: list[Any]) -> tuple[Any, ...]:
        return values[0], *super().positional(values[1:])

    def launcher(self, sizes: Any, static_bytes: int = 0) -> Callable[..., None]:
        if not isinstance(sizes, tuple) or isinstance(sizes, Dim3) or len(sizes) not in (2, 3):
            raise TypeError("launch a SIMT kernel as kernel[grid, block] or kernel[grid, block, ub_bytes]")
        grid, block = (
            tuple(map(operator.index, triple(size, what)))
            for size, what in zip(sizes, ("a grid", "a block"), strict=False)
        )
        for shape, most, what in ((grid, MAX_CORES, "grid"), (block, MAX_THREADS, "block")):
            if min(shape) < 1 or math.prod(shape) > most:
                raise ValueError(f"a {what} has 1 to {most} members, not {' x '.join(map(str, shape))}")
        declared = static_bytes + (operator.index(sizes[2]) if sizes[2:] else 0)
        return functools.partial(self[math.prod(grid), declared], (grid, block))


class SimtFunction(Dispatcher):
    """A `__simt_vf__` function. A kernel calls it with `Simt.VF_CALL(f, threads, ...)`.

    From Python, `f[grid, block](...)` launches it as a pure SIMT kernel.
    """

    emits = True

    def __init__(self, function: Callable[..., None], launch_bounds: int) -> None:
        super().__init__(function)
        if not isinstance(launch_bounds, int) or not 1 <= launch_bounds <= MAX_THREADS:
            raise ValueError(f"launch_bounds is 1 to {MAX_THREADS} threads, not {launch_bounds!r}")
        self.launch_bounds, self.grid_kernel = launch_bounds, GridKernel(self, function, False)

    def fingerprint(self) -> Any:
        return "simt", self.function, self.launch_bounds

    def __getitem__(self, sizes: Any) -> Callable[..., None]:
        return self.grid_kernel.launcher(sizes)

    def __call__(self, threads: Any, /, *arguments: Any, **keywords: Any) -> None:
        m = compiling.get()
        if m is None:
            return interpret(self, (threads, *arguments), keywords)
        shape = triple(threads, f"the thread count of {self.function.__name__}")
        values, constants = self.bind(arguments, keywords)
        return self.emit_threads(m, shape, None, self.positional(list(values.values())), constants)

    def emit_threads(
        self,
        m: ModuleEmitter,
        shape: Triple,
        grid: Triple | None,
        arguments: tuple[Any, ...],
        constants: dict[str, Any],
    ) -> None:
        for keyword, value in constants.items():
            if not is_constant(value):
                name = self.function.__name__
                raise KernelError(f"`{keyword}` is keyword-only, so {name} needs a compile-time constant")
        kind = kind_of(arguments, lifted=True)

        def body(thread: Thread, words: list[IRValue]) -> None:
            thread.bound = self.launch_bounds
            self.inline_body(build(kind, iter(words)), constants, "a SIMT function cannot; store it")

        run_block(m, shape, grid, parts(arguments, kind), body)


@overload
def simt_vf(function: Callable[..., None], /) -> SimtFunction: ...
@overload
def simt_vf(*, launch_bounds: int = USUAL_BOUND) -> Callable[[Callable[..., None]], SimtFunction]: ...
def simt_vf(function: Any = None, /, *, launch_bounds: int = USUAL_BOUND) -> Any:
    """Make a SIMT function (`__simt_vf__`), of which a block of at most `launch_bounds` threads runs."""
    make = functools.partial(SimtFunction, launch_bounds=launch_bounds)
    return make if function is None else make(function)


@direct
def VF_CALL(function: SimtFunction, threads: Any, /, *arguments: Any, **constants: Any) -> None:
    """Run one block of a SIMT function on this core's vector pipe."""
    if not isinstance(function, SimtFunction):
        name = function.__name__ if inspect.isfunction(function) else function
        raise KernelError(f"Simt.VF_CALL takes a @vreg.simt_vf function, not {name}")
    function(threads, *arguments, **constants)
