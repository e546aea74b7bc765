"""`@vreg.vf`."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from vreg.emit.pointer import Pointer, Space
from vreg.faults import KernelError
from vreg.jit import step
from vreg.jit.arguments import Arguments
from vreg.jit.dispatch import Dispatcher, calling_line, constant_shape, launcher
from vreg.jit.program import ModuleEmitter
from vreg.launch.tensor_table import lay_out_ub
from vreg.native import vec
from vreg.native.context import compiling, interpreter
from vreg.native.scalars import integer
from vreg.native.structs import Reference
from vreg.native.values import Kind, build, is_constant, kind_of, part_kinds, parts
from vreg.native.vec import IRValue
from vreg.runtime import vector
from vreg.settings import get_options


class VectorFunction(Dispatcher):
    """A `__simd_vf__` function. Call it from a kernel with UB pointers, or from Python with arrays."""

    emits = True

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        self.call(arguments, keywords)

    def labelled(self, values: dict[str, object]) -> dict[str, object]:
        """The arguments under the names that reports give them."""
        return values

    def call(self, arguments: tuple[object, ...], keywords: dict[str, object]) -> None:
        m = compiling.get()
        if m is not None:
            values, constants = self.bind(arguments, keywords)
            return self.emit_entry(m, self.positional(list(values.values())), constants)
        stepper = interpreter.get()
        if stepper is not None:
            return step.call_vector_function(stepper, self, arguments, keywords)
        values, constants = self.bind(arguments, keywords)
        options = get_options()
        given = Arguments(self.labelled(values), Space.UB, options.chip.poison)
        lay_out_ub(given.tensors, options.chip.ub_size)
        given.prepare_direct_call()
        for place, number in given.pointers:
            given.words[place] += given.tensors[number - 1].base
        if options.step:
            step.launch(self, given, constants, options, calling_line(3)).run_direct()
        else:
            loaded = self.compiled(given.shapes, constants, options)
            launcher(options)(loaded.program, given, options, calling_line(3), loaded.entry).run_direct()
        given.write_back()

    def emit_entry(
        self, m: ModuleEmitter, arguments: tuple[object, ...], constants: dict[str, object]
    ) -> None:
        """Emit a call. Inside another vector function this one is just inlined."""
        name = self.function.__name__
        for keyword, value in constants.items():
            if not is_constant(value):
                raise KernelError(f"`{keyword}` is keyword-only, so {name} needs a compile-time constant")
        if m.scope is not None:
            return self.emit_body(m, arguments, constants)
        for argument in arguments:
            require_passable(name, argument)
        kind = kind_of(arguments, lifted=True)
        key = self, kind, constant_shape(tuple(constants.values()))
        if key not in m.vector_functions:
            m.vector_functions[key] = self._define(m, kind, constants)
        vector.enter(m.core, m.site)
        vec.builder().call(
            m.vector_functions[key],
            [integer(m.core.address).ir, *(each.ir for each in parts(arguments, kind))],
        )
        vector.leave(m.core)

    def emit_body(
        self, m: ModuleEmitter, arguments: tuple[object, ...], constants: dict[str, object]
    ) -> None:
        self.inline_body(arguments, constants, "a vector function cannot; store it in the UB")

    def _define(self, m: ModuleEmitter, kind: Kind, constants: dict[str, object]) -> ir.Function:
        layout = part_kinds(kind)
        name = m.module.get_unique_name("vf")
        with m.function(name, [vec.llvm_type(*part) for part in layout]) as function:
            m.public.append(name)
            function.attributes.add("noinline")
            words = (IRValue(word, *part) for word, part in zip(function.args[1:], layout, strict=True))
            with m.vector_function():
                self.emit_body(m, build(kind, words), constants)
        return function


def require_passable(name: str, argument: object) -> None:
    if isinstance(argument, tuple):
        for item in argument:
            require_passable(name, item)
    elif isinstance(argument, Pointer):
        if argument.space is Space.GM:
            raise KernelError(
                f"{name} is a vector function, and cannot reach GM. Copy the data to the UB first."
            )
    elif any(isinstance(field, Reference) for field in getattr(argument, "__dict__", {}).values()):
        raise KernelError(f"{name} is a vector function; it takes UB pointers and scalars, not {argument}")


def vf(function: Callable[..., None]) -> VectorFunction:
    """Make a vector function (`__simd_vf__`). Keyword-only parameters are compile-time constants."""
    return VectorFunction(function)
