"""One case of an operator folder, from its inputs to its verdict."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from vreg import host
from vreg.faults import Fault, NotModelled, UnwrittenOutput
from vreg.folders import elements, golden, tensors
from vreg.folders.cases import FolderCase, Limits, Spec, flat, mapped, members
from vreg.folders.folder import Folder, Variant, computed_shape, kernel_arguments
from vreg.folders.standards import judge
from vreg.host.folder import uses_cube
from vreg.launch.writers import Writers
from vreg.settings import noting
from vreg.sweep.compare import Comparison
from vreg.sweep.trial import Trial, Verdict, hazards_raised, report
from vreg.sweep.workers import announce


class Attempt:
    """Each step leaves what it learnt here, so that a case which fails half way still has it.

    unchecked: why the outputs are not compared, if they are not.
    unused:    the outputs that the kernel leaves alone, where no golden says that it must write them.
    """

    def __init__(self, folder: Folder, case: FolderCase, limits: Limits, covers: bool = False) -> None:
        self.folder, self.case, self.limits, self.covers = folder, case, limits, covers
        self.inputs: list[Any] = []
        self.expected: list[list[Any]] = []
        self.plan: host.LaunchPlan | None = None
        self.variant: Variant | None = None
        self.golden_error: BaseException | None = None
        self.lacks_inputs: BaseException | None = None
        self.unchecked = ""
        self.unused: list[str] = []

    @property
    def output_parameters(self) -> list[host.Parameter]:
        return tensors.output_parameters(self.folder.definition, self.case)

    def run(
        self,
        seed: int = 0,
        method: str | None = None,
        files: Mapping[str, np.ndarray] | None = None,
        is_drawn: bool = False,
    ) -> Trial:
        """`files` replace inputs. A case that `is_drawn` may be illegal, and is so if its golden raises."""
        try:
            with hazards_raised() as hazards, noting(writers := Writers()):
                self.prepare(seed, files or {})
                self.compute_golden()
                if is_drawn and self.golden_error:
                    raise host.BadCase(golden.trouble("the golden", self.golden_error))
                outputs = self.launch()
        except Exception as error:
            return self._stopped_by(error, is_drawn)
        arrays = tuple(flat(outputs))
        if self.golden_error:
            return Trial(Verdict.FAULT, golden.trouble("the golden", self.golden_error), None, arrays)
        announce("the comparison")
        compared = self._compare(outputs, method)
        wrong = [
            f"{name}: {each.detail}{writers.explain(each.address)}"
            for name, each in compared
            if not each.matches
        ]
        notes = [f"only checked for faults: {self.unchecked}"] if self.unchecked else []
        notes += [f"the kernel does not write {', '.join(self.unused)}"] * bool(self.unused)
        reason = "\n".join([*wrong, *notes, *dict.fromkeys(map(report, hazards))])
        verdict, comparisons = Verdict.MISMATCH if wrong else Verdict.PASS, [each for _, each in compared]
        return Trial(verdict, reason, next(iter(hazards), None), arrays, comparisons)

    def prepare(self, seed: int, files: Mapping[str, np.ndarray]) -> None:
        announce("the build of the host code")
        definition = self.folder.definition
        self.case = tensors.fitted(definition, self.case)
        self.limits.check(self.case.inputs + self.case.outputs)
        announce("the import of the golden")
        assets = self.folder.assets(self.case.op_name)
        self.inputs = tensors.drawn_inputs(definition, self.case, seed)
        golden.seed_libraries(seed)
        self.lacks_inputs = None if assets.inputs else assets.no_inputs
        if assets.inputs:
            announce("the input function")
            ranges = tuple(mapped(lambda x: x.limits or (None, None), each) for each in self.case.inputs)
            try:
                made = self._call(assets.inputs, self.inputs, input_ranges=ranges)
                if any(each is not None for each in made):
                    groups = tensors.grouped(self.case.inputs, made)
                    self.inputs = [
                        [
                            old if new is None else elements.from_golden(golden.as_array(new), spec.dtype)
                            for spec, old, new in zip(members(operand), members(x), y, strict=True)
                        ]
                        for operand, x, y in zip(self.case.inputs, self.inputs, groups, strict=True)
                    ]
            except (Exception, SystemExit) as error:
                self.lacks_inputs = error
        if self.lacks_inputs and not golden.missing_package(self.lacks_inputs):
            raise _BadInputs(golden.trouble("the input function", self.lacks_inputs))
        self.take([files.get(each.name, x) for each, x in zip(definition.inputs, self.inputs, strict=True)])

    def take(self, inputs: Sequence[Any]) -> None:
        self.case, self.inputs = tensors.with_arrays(self.case, inputs)
        self.expected = [[None] * len(members(each)) for each in self.case.outputs]

    def compute_golden(self) -> None:
        assets = self.folder.assets(self.case.op_name)
        error = None if assets.golden else assets.no_golden
        if self.lacks_inputs:
            self.unchecked = golden.trouble("the input function", self.lacks_inputs)
        elif assets.golden:
            announce("the golden")
            try:
                groups = tensors.grouped(self.case.outputs, self._call_golden(assets.golden))
                self.expected = [
                    [
                        x if x is None else elements.from_golden(golden.as_array(x), spec.dtype)
                        for spec, x in zip(members(operand), group, strict=True)
                    ]
                    for operand, group in zip(self.case.outputs, groups, strict=True)
                ]
                if all(each is None for each in flat(self.expected)):
                    self.unchecked = "the golden gives no output"
            except (Exception, SystemExit) as raised:
                error = raised
        elif not error:
            self.unchecked = "the folder has no golden"
        if error and not self.unchecked:
            self.unchecked = golden.trouble("the golden", error)
            self.golden_error = None if golden.missing_package(error) else error

    def launch(self) -> list[Any]:
        """Tile, compile and run. Returns an array for each output, a list of them, or None."""
        announce("the build of the host code")
        folder, parameters = self.folder, self.output_parameters
        self.case = case = tensors.with_output_shapes(folder, self.case, self.inputs, self.expected)
        self.limits.check(case.inputs + case.outputs)
        self.host_case = host_case = tensors.host_case(folder, case, self.inputs)
        self.plan = plan = folder.ask(lambda operator: operator.plan(host_case))
        memory = [
            _like(
                operand,
                [self.input_memory(i, *pair) for pair in zip(members(operand), members(x), strict=True)],
            )
            for i, (operand, x) in enumerate(zip(case.inputs, self.inputs, strict=True))
        ]
        shapes = [
            list(map(self._room, members(x), wanted))
            for x, wanted in zip(case.outputs, self.expected, strict=True)
        ]
        outputs, whole = [], []
        for i, (operand, parameter) in enumerate(zip(case.outputs, parameters, strict=True)):
            source = case.in_place[i] if i < len(case.in_place) else parameter.in_place
            whole.append(source is None and self._is_whole(i))
            if operand and source is not None:
                outputs.append(self._in_place(parameter.name, memory, source, operand))
            else:
                pairs = zip(members(operand), shapes[i], strict=True)
                outputs.append(_like(operand, [self.output_memory(*pair, whole[i]) for pair in pairs]))
        arguments, table = kernel_arguments(plan, memory, outputs, whole)
        if plan.blocks or any(each.size for each in flat(outputs)):
            announce("the build of the kernel")
            self.variant = folder.variant(plan.kernel, self.covers)
            announce("the kernel")
            try:
                self.variant.launch(plan, arguments)
            except UnwrittenOutput:
                if not self._finds_unused(outputs, whole):
                    raise
                return self.launch()
        reported, results = iter(table), []
        for operand, parameter, output, rooms in zip(case.outputs, parameters, outputs, shapes, strict=True):
            if parameter.computed_shape:
                words = next(reported)
                rooms = [computed_shape(words, parameter.name, math.prod(each)) for each in rooms]
            names = [spec.dtype for spec in members(operand)]
            results.append(_like(operand, list(map(_read, members(output), names, rooms))))
        return results

    def input_memory(self, index: int, spec: Spec, array: np.ndarray) -> np.ndarray:
        return elements.packed(array.copy(), spec.dtype)

    def output_memory(self, spec: Spec, shape: tuple[int, ...], is_whole: bool) -> np.ndarray:
        return _ones(spec, shape)

    def named_inputs(self) -> dict[str, np.ndarray]:
        pairs = zip(self.folder.definition.inputs, self.inputs, strict=False)
        return {
            parameter.name + f"[{k}]" * isinstance(given, list): array
            for parameter, given in pairs
            for k, array in enumerate(members(given))
        }

    def tiling_facts(self) -> dict[str, int] | None:
        if self.plan is None:
            return None
        tiling = self.plan.tiling
        sizes = {"workspace": self.plan.workspace_bytes, "bytes": len(tiling.data)}
        return {"key": tiling.key, "blocks": tiling.blocks, **sizes}

    def _call(self, function: Any, inputs: Sequence[Any], **more: Any) -> list[Any]:
        defaults = {each.name: each.default for each in self.folder.definition.attributes}
        given = [mapped(elements.for_golden, each) for each in inputs]
        return golden.call(function, given, tensors.keywords_of(self.case) | more, defaults)

    def _call_golden(self, function: Any) -> list[Any]:
        """Some goldens work only in TTK's Promote mode, in which every float has the next wider type."""
        try:
            return self._call(function, [mapped(np.copy, each) for each in self.inputs])
        except Exception as error:
            if not golden.missing_package(error):
                with suppress(Exception):
                    wide = [mapped(elements.promoted, each) for each in self.inputs]
                    return self._call(function, wide, **tensors.promoted_keywords(self.case))
            raise

    @staticmethod
    def _room(spec: Spec, wanted: np.ndarray | None) -> tuple[int, ...]:
        """As in TTK, an output has room for its golden whatever the sheet says."""
        return wanted.shape if wanted is not None and wanted.size > spec.size else spec.shape or ()

    def _in_place(self, name: str, memory: Sequence[Any], source: int, operand: Any) -> Any:
        if source >= len(memory) or len(members(memory[source])) != len(members(operand)):
            raise host.BadCase(f"the output {name} is in place of input {source}, which the case lacks")
        return _like(operand, list(members(memory[source])))

    def _is_whole(self, index: int) -> bool:
        """Whether a byte of this output that the kernel leaves unwritten is a fault."""
        parameter, wanted = self.output_parameters[index], self.expected[index]
        specs = members(self.case.outputs[index])
        if parameter.computed_shape or parameter.name in self.unused:
            return False
        if all(each is None for each in flat(self.expected)):
            # With no golden to ask, an operator that was given nothing may well have nothing to write.
            return parameter.kind != "optional" and all(each.size for each in flat(self.inputs))
        return all(x is not None and x.size >= spec.size for spec, x in zip(specs, wanted, strict=True))

    def _finds_unused(self, outputs: Sequence[Any], whole: Sequence[bool]) -> bool:
        """An attribute can switch off a required output. That shows as one left alone beside one written."""
        if self.unused or any(each is not None for each in flat(self.expected)):
            return False
        names = (each.name for each in self.output_parameters)
        alone = {
            name: all(
                x.tobytes() == _ones(spec, spec.shape or ()).tobytes()
                for spec, x in zip(members(operand), members(output), strict=True)
            )
            for name, operand, output, is_whole in zip(names, self.case.outputs, outputs, whole, strict=True)
            if is_whole
        }
        if not all(alone.values()):
            self.unused = [name for name in alone if alone[name]]
        return bool(self.unused)

    def _compare(self, outputs: Sequence[Any], method: str | None) -> list[tuple[str, Comparison]]:
        declared, tolerances = self.folder.assets(self.case.op_name).tolerance, self.case.tolerances
        compared = []
        for i, parameter in enumerate(self.output_parameters):
            operand = self.case.outputs[i]
            for k, (spec, actual) in enumerate(zip(members(operand), members(outputs[i]), strict=True)):
                name, wanted = parameter.name + f"[{k}]" * isinstance(operand, tuple), self.expected[i][k]
                if wanted is None:
                    result = Comparison(True, 0, 0, "it has no golden")
                elif actual.size < wanted.size or (parameter.computed_shape and actual.size > wanted.size):
                    detail = f"its shape is {actual.shape}, and the golden's is {wanted.shape}"
                    result = Comparison(False, actual.size, actual.size, detail)
                else:
                    got = actual.reshape(-1)[: wanted.size].reshape(wanted.shape)
                    from_sheet = tolerances[min(i, len(tolerances) - 1)] if tolerances else None
                    result = judge(
                        got, wanted, spec.dtype, declared.get(spec.dtype) or {}, from_sheet, method
                    )
                compared.append((name, result))
        return compared

    def _stopped_by(self, error: Exception, is_drawn: bool) -> Trial:
        if isinstance(error, host.Refused) or (is_drawn and isinstance(error, _BadInputs)):
            return Trial(Verdict.UNSUPPORTED, str(error), error)
        if isinstance(error, host.BuildError) and uses_cube(self.folder.path):
            return Trial.stopped_by(
                NotModelled(f"the operator uses the cube unit, which vreg does not model.\n{error}")
            )
        if isinstance(error, host.Missing):
            return Trial(Verdict.SKIPPED, str(error), error)
        if isinstance(error, host.HostError | _BadInputs) and not isinstance(error, host.BadCase):
            return Trial(Verdict.FAULT, str(error), error)
        trial = Trial.stopped_by(error)
        if isinstance(error, Fault) and self.lacks_inputs:
            cause = golden.trouble("the input function", self.lacks_inputs)
            reason = f"{cause}, so the inputs may be illegal. With random ones:\n{trial.reason}"
            return replace(trial, verdict=Verdict.SKIPPED, reason=reason)
        if isinstance(error, Fault) and self.golden_error:
            cause = golden.trouble("the golden", self.golden_error)
            return replace(trial, reason=f"{cause}, so the inputs may be illegal. With them:\n{trial.reason}")
        return trial


class _BadInputs(Exception):
    """The folder's input function raised an exception."""


def _like(operand: object, arrays: list[np.ndarray]) -> Any:
    return arrays if isinstance(operand, tuple) else next(iter(arrays), None)


def _ones(spec: Spec, shape: tuple[int, ...]) -> np.ndarray:
    return elements.packed(np.ones(shape, elements.numpy_dtype(spec.dtype)), spec.dtype)


def _read(memory: np.ndarray, dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    """An output in place has its input's memory, and so at most its size."""
    is_short = dtype not in elements.BELOW_A_BYTE and memory.size < math.prod(shape)
    return elements.unpacked(memory, dtype, memory.shape if is_short else shape)
