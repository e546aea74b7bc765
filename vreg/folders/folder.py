"""An operator folder that is ready to run: its host code, its kernel's variants and its golden."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from vreg import host
from vreg.cpp.coverage import Coverage
from vreg.cpp.function import CppKernel
from vreg.cpp.source import build
from vreg.faults import KernelError, NotModelled
from vreg.folders import golden
from vreg.folders.cases import flat, mapped
from vreg.folders.config import Config
from vreg.host.names import snake_case
from vreg.host.plan import SHAPE_WORDS
from vreg.host.store import Store
from vreg.jit.arguments import Out, PartlyDefined, Workspace
from vreg.native import cache
from vreg.settings import get_options, marking

T = TypeVar("T")
RANK_MASK = 2**31 - 1


class Variant:
    """One build of the kernel. With `coverage`, it records the lines that it runs.

    Tiling declares less UB to leave room for SIMT's cache, often for all its keys at once. The vendor's
    runtime gives a variant without SIMT the whole UB, whatever is declared: such a variant `has_whole_ub`. In
    an operator that has no SIMT at all, a declared size can only be meant as a budget, so there it holds.
    """

    def __init__(self, request: build.Request, auto_sync: bool, covers: bool) -> None:
        with Store().lock(cache.digest_of(request)):  # other workers wait, and then find it in the cache
            unit = build.load(request)
        self.coverage = Coverage(unit) if covers else None
        self.kernel = CppKernel(request, auto_sync, self.coverage.unit if self.coverage else unit)
        has_threads = unit.is_pure_simt or unit.module.blocks_of_threads
        self.has_whole_ub = not has_threads and any(b"__simt_vf__" in x for x in unit.sources.values())
        self.call = _call_from(request.path, request.name.partition("<")[0])

    def launch(self, plan: host.LaunchPlan, arguments: Sequence[Any]) -> None:
        most = get_options().chip.ub_size
        if plan.blocks < 1 or (plan.ub_bytes or 0) > most:
            asked = f"{plan.ub_bytes} bytes of UB, and there are {most}" if plan.blocks else "0 blocks"
            raise host.Crashed(f"tiling asks for {asked}")
        taken = len(self.kernel.entries.parameters)
        if taken != len(arguments):
            names = ", ".join(each.name for each in plan.arguments)
            raise KernelError(f"{plan.kernel.name} takes {taken} arguments, but is launched with {names}")
        with marking(self.coverage.start() if self.coverage else 0):
            declared = None if self.has_whole_ub else plan.ub_bytes
            self.call(self.kernel[plan.blocks, declared or most], arguments)


def _call_from(path: str, name: str) -> Callable[..., None]:
    """Calls a launch as if from the kernel's first line, which is where a fault with no line is reported."""
    text = Path(path).read_text(errors="replace")
    found = re.search(rf"\bvoid\s+{name}\s*\(", text)
    line = text.count("\n", 0, found.end() if found else 0) + 1
    code = (lambda launch, arguments: launch(*arguments)).__code__
    return FunctionType(code.replace(co_name=name, co_filename=path, co_firstlineno=line), {})


class Folder:
    """Each part is built on first use, and so is each error: a build that fails is not tried again."""

    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.config = path, config
        defines = dict(each.split("=", 1) for each in config.defines)
        self._open = functools.partial(
            host.HostOperator, path, config.libraries, config.include_dirs, defines
        )
        self.host = self._open()
        self.made: dict[object, Any] = {}

    def ask(self, question: Callable[[host.HostOperator], T]) -> T:
        """The host code is built again if the cache is deleted, before the question or during it."""
        while True:
            if self.host.store.is_deleted:
                self.host = self._open()
            asked = self.host
            try:
                return question(asked)
            except (OSError, host.HostError):
                if not asked.store.is_deleted:
                    raise

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        if key not in self.made:
            try:
                self.made[key] = make()
            except (host.BuildError, KernelError, NotModelled) as error:
                if self.host.store.is_deleted:  # which may be the cause
                    raise
                self.made[key] = error
        if isinstance(self.made[key], Exception):
            raise self.made[key].with_traceback(None)
        return self.made[key]

    @property
    def definition(self) -> host.Definition:
        return self.once("definition", lambda: self.ask(lambda each: each.definition))

    @property
    def value_inputs(self) -> frozenset[int]:
        return self.once("tiling", lambda: self.ask(lambda each: each.value_inputs))

    def infer(self, case: host.Case) -> tuple[host.Operand, ...]:
        if "inference" in self.made:
            raise self.made["inference"].with_traceback(None)
        try:
            return self.ask(lambda each: each.infer(case))
        except host.BuildError as error:
            self.made["inference"] = error
            raise

    def assets(self, op_name: str) -> golden.Assets:
        names = [op_name, self.path.name, snake_case(self.definition.name)]
        return self.once(("assets", op_name), functools.partial(golden.load_assets, self.path, names))

    def variant(self, plan: host.CompilePlan, covers: bool) -> Variant:
        request = build.Request(
            str(plan.entry),
            plan.name,
            tuple(map(str, plan.include_dirs)),
            tuple(f"{name}={value}" for name, value in plan.defines.items()),
            (str(self.host.root), *self.config.libraries),
            prelude=plan.prelude,
            is_built=True,
        )
        return self.once((request, covers), functools.partial(Variant, request, plan.auto_sync, covers))


def kernel_arguments(
    plan: host.LaunchPlan, inputs: Sequence[Any], outputs: Sequence[Any], whole: Sequence[bool]
) -> tuple[list[Any], np.ndarray]:
    """The arguments of a launch, and its table of computed shapes. `whole` outputs must be wholly written."""
    arguments: list[Any] = []
    shapes = np.zeros((0, SHAPE_WORDS), np.uint64)
    for each in plan.arguments:
        if each.absent:
            arguments.append(None)
        elif each.role == "input":
            arguments.append(inputs[each.index or 0])
        elif each.role == "output":
            output, is_whole = outputs[each.index or 0], whole[each.index or 0]
            for array in flat([output]) if each.fill is not None else ():
                array[...] = each.fill
            arguments.append(mapped(Out, output) if is_whole and each.fill is None else output)
        elif each.role == "shapes":
            shapes = np.zeros(((each.size or 0) // (8 * SHAPE_WORDS), SHAPE_WORDS), np.uint64)
            arguments.append(shapes)
        elif each.role == "workspace":
            # It points past the system's part, so it is not null even if it is empty.
            arguments.append(
                Workspace(plan.workspace_bytes) if plan.workspace_bytes else np.empty(0, np.uint8)
            )
        else:
            arguments.append(PartlyDefined(plan.tiling_data, plan.tiling_unwritten))
    return arguments, shapes


def computed_shape(words: np.ndarray, name: str, room: int) -> tuple[int, ...]:
    """The shape that the kernel reports for an output of `room` elements."""
    rank = int(words[0]) & RANK_MASK
    shape = tuple(map(int, words[1 : 1 + rank]))
    if rank >= SHAPE_WORDS or math.prod(shape) > room:
        raise host.Crashed(
            f"the kernel gives {name} rank {rank} and shape {shape}, but it has {room} elements"
        )
    return shape
