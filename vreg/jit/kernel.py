"""`@vreg.kernel` and `@vreg.callee`."""

import functools
import inspect
from collections.abc import Callable
from typing import overload

from vreg.chip import MAX_CORES
from vreg.emit.pointer import Space
from vreg.faults import KernelError
from vreg.jit import step
from vreg.jit.arguments import Arguments
from vreg.jit.dispatch import Dispatcher, calling_line, launcher
from vreg.jit.program import ModuleEmitter
from vreg.native.context import F, compiling, interpreter
from vreg.settings import get_options
from vreg.state.core import READ_ONLY


class Kernel(Dispatcher):
    """A `__global__` function. Launch it as `kernel[cores](...)` or `kernel[cores, ub_bytes](...)`."""

    emits = True
    is_untyped = False  # its pointers may lead to any argument, which may be of any type

    def __init__(self, function: Callable[..., None], auto_sync: bool) -> None:
        super().__init__(function)
        self.auto_sync = auto_sync

    def __call__(self, *arguments: object, **keywords: object) -> None:
        name = self.function.__name__
        raise KernelError(f"{name} is a kernel. Launch it from Python with a core count: {name}[cores](...)")

    def __getitem__(self, shape: int | tuple[int, int]) -> Callable[..., None]:
        if compiling.get() is not None or interpreter.get() is not None:
            raise KernelError("a kernel cannot launch a kernel; make this one a @vreg.callee")
        if type(shape) is int and 1 <= shape <= MAX_CORES:
            return functools.partial(self._launch, shape, None)
        sizes = shape if isinstance(shape, tuple) else (shape,)
        if len(sizes) not in (1, 2) or not all(hasattr(size, "__index__") for size in sizes):
            raise TypeError(
                f"launch a kernel as kernel[cores] or kernel[cores, ub_bytes], not kernel[{shape!r}]"
            )
        if not 1 <= sizes[0] <= MAX_CORES:
            raise ValueError(f"a launch takes 1 to {MAX_CORES} cores, not {sizes[0]}")
        return functools.partial(self._launch, int(sizes[0]), int(sizes[1]) if len(sizes) == 2 else None)

    def _launch(self, blocks: int, ub_bytes: int | None, /, *arguments: object, **keywords: object) -> None:
        options = get_options()
        declared = options.chip.ub_size if ub_bytes is None else ub_bytes
        if not 0 <= declared <= options.chip.ub_size:
            raise ValueError(f"a kernel may declare 0 to {options.chip.ub_size} bytes of UB, not {declared}")
        values, constants = self.bind(arguments, keywords)
        given = Arguments(values, Space.GM, options.chip.poison, self.is_untyped)
        if options.step and self.is_interpreted:
            launch = step.launch(self, given, constants, options, calling_line())
        else:
            loaded = self.compiled(given.shapes, constants, options)
            launch = launcher(options)(loaded.program, given, options, calling_line(), loaded.entry)
        if self.is_untyped or given.has_lists:
            writable = (number for number, each in enumerate(given.tensors, 1) if not each.flags & READ_ONLY)
            launch.program = launch.program._replace(written_tensors=frozenset(writable))
        given.prepare_launch(launch.program.written_tensors)
        try:
            launch.run(blocks, declared, self.auto_sync)
        finally:
            given.write_back()

    def emit_entry(
        self, m: ModuleEmitter, arguments: tuple[object, ...], constants: dict[str, object]
    ) -> None:
        self.inline_body(arguments, constants, "a kernel cannot; write it to an array")


@overload
def kernel(function: Callable[..., None], /) -> Kernel: ...
@overload
def kernel(*, auto_sync: bool = False) -> Callable[[Callable[..., None]], Kernel]: ...
def kernel(
    function: Callable[..., None] | None = None, /, *, auto_sync: bool = False
) -> Kernel | Callable[..., Kernel]:
    """Make a kernel (`__global__`). Arrays are GM, and keyword-only parameters are compile-time constants.

    `auto_sync` models the compiler option that adds the flags around scalar accesses.
    """
    return functools.partial(Kernel, auto_sync=auto_sync) if function is None else Kernel(function, auto_sync)


def callee(function: F) -> F:
    """Mark a function that kernels or vector functions call (`__simd_callee__`, `__aicore__ inline`).

    It is inlined at each call, so constants stay constant inside it.
    """
    if not inspect.isfunction(function):
        raise TypeError(f"expected a function, not {function!r}")
    return function
