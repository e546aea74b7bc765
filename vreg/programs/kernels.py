"""A program's kernels, which take their arguments as words and may reach all of device memory."""

import math
import re
from typing import NamedTuple

import numpy as np

from vreg.chip import MAX_CORES
from vreg.cpp.function import CppKernel
from vreg.cpp.source.build import Request
from vreg.emit.pointer import Space
from vreg.faults import KernelError
from vreg.jit.arguments import Arguments
from vreg.jit.dispatch import launcher
from vreg.native.context import Line
from vreg.programs.memory import Memory, report
from vreg.settings import get_options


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
        if not 1 <= blocks <= MAX_CORES:
            raise _refusal(f"a launch takes 1 to {MAX_CORES} blocks, not {blocks}", line)
        if shape.ub_bytes > options.chip.ub_size:
            raise _refusal(
                f"a launch may ask for {options.chip.ub_size} bytes of UB, not {shape.ub_bytes}", line
            )
        words = [np.frombuffer(each + bytes(-len(each) % 8), np.uint64) for each in arguments]
        values = {name: tuple(each) for name, each in zip(self.names, words, strict=True)}
        given = Arguments(values, Space.GM, options.chip.poison)
        given.tensors = [each.tensor() for each in memory.allocations]
        loaded = self.compiled(given.shapes, {}, options)
        program = loaded.program._replace(written_tensors=frozenset(range(1, len(given.tensors) + 1)))
        launch = launcher(options)(program, given, options, line, loaded.entry)
        launch.run(blocks, options.chip.ub_size, self.auto_sync)
        for each in memory.allocations:
            each.history.written = each.history.settled


def _refusal(headline: str, line: Line) -> KernelError:
    return KernelError(report(headline, [("launch", line)]), *line)
