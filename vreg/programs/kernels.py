"""A program's kernels, which take their arguments as words and may reach all of device memory."""

import math
import re
from typing import NamedTuple

import numpy as np

from vreg.chip import MAX_CORES
from vreg.cpp.function import CppKernel
from vreg.cpp.lower.static_arrays import static_bytes
from vreg.cpp.source.build import Request
from vreg.emit.pointer import Space
from vreg.faults import Fault, KernelError
from vreg.jit.arguments import Arguments
from vreg.jit.dispatch import launcher
from vreg.jit.kernel import Kernel
from vreg.native.context import Line
from vreg.programs.memory import Memory, report
from vreg.settings import get_options
from vreg.state.simt import MAX_THREADS


class Shape(NamedTuple):
    """What stands between `<<<` and `>>>`. Only a SIMT kernel has `threads`."""

    blocks: tuple[int, ...]
    threads: tuple[int, ...] | None
    ub_bytes: int


def kernel_name(local: str) -> str:
    """From the name of a pointer to a type in a kernel's stub, such as `add<8u>(float*)::VregHere*`.

    The parameters stay unless it is a template, since another function may have the same name.
    """
    name, depth = local.replace("(anonymous namespace)::", "").rpartition("::")[0], 0
    for at in reversed(range(len(name)) if name.endswith(")") else ()):
        depth += {")": 1, "(": -1}.get(name[at], 0)
        if not depth:
            own = re.sub(r"^vreg_program::Shape const&(, )?", "", name[at + 1 : -1])
            is_plain = own and "(" not in own and not name[:at].endswith(">")
            return re.sub(r"^void ", "", name[:at]) + f"({own})" * bool(is_plain)
    return name


class ProgramKernel(CppKernel):
    def __init__(self, request: Request) -> None:
        super().__init__(request, auto_sync=True)  # the vendor's default for a program

    def launch(self, shape: Shape, arguments: list[bytes], memory: Memory, line: Line) -> None:
        options, blocks = get_options(), math.prod(shape.blocks)
        declared = self._declared_bytes(shape, options.chip.ub_size)
        for count, least, most, what in (
            (blocks, 1, MAX_CORES, "blocks"),
            (math.prod(shape.threads or ()), 1, MAX_THREADS, "threads in a block"),
            (declared, 0, options.chip.ub_size, "bytes of UB"),
        ):
            if not least <= count <= most:
                raise _refusal(f"a launch takes {least} to {most} {what}, not {count}", line)
        if self.entries.unit.is_pure_simt and not shape.threads:
            raise _refusal("a SIMT kernel is launched with <<<grid, block, UB bytes, stream>>>", line)
        words = [np.frombuffer(each + bytes(-len(each) % 8), np.uint64) for each in arguments]
        values: dict[str, object] = {"<sizes>": (shape.blocks, shape.threads)} if shape.threads else {}
        values |= {name: tuple(each) for name, each in zip(self.names, words, strict=True)}
        given = Arguments(values, Space.GM, options.chip.poison)
        given.tensors = [each.tensor() for each in memory.allocations]
        kernel: Kernel = self.grid_kernel if shape.threads else self
        loaded = kernel.compiled(given.shapes, {}, options)
        program = loaded.program._replace(written_tensors=frozenset(range(1, len(given.tensors) + 1)))
        try:
            launcher(options)(program, given, options, line, loaded.entry).run(
                blocks, declared, kernel.auto_sync
            )
        except (AssertionError, ZeroDivisionError) as error:  # the kernel's own, whose notes say where
            raise Fault("\n".join([str(error), *getattr(error, "__notes__", ())]), *line) from error
        for each in memory.allocations:
            each.history.written = each.history.settled

    def _declared_bytes(self, shape: Shape, whole: int) -> int:
        """A vector kernel that asks for no dynamic UB may place its tensors anywhere."""
        is_exact = shape.threads or shape.ub_bytes
        return static_bytes(self.entries.unit.module) + shape.ub_bytes if is_exact else whole


def _refusal(headline: str, line: Line) -> KernelError:
    return KernelError(report(headline, [("launch", line)]), *line)
