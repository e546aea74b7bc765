"""An operator folder as a Python function."""

import inspect
import keyword
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from vreg import host
from vreg.faults import UnwrittenOutput
from vreg.folders import elements, golden, tensors
from vreg.folders.attempt import Attempt
from vreg.folders.cases import FolderCase, Limits, Spec, flat, mapped
from vreg.folders.folder import Folder
from vreg.folders.preparing import prepare
from vreg.folders.standards import FIGURES
from vreg.host.names import snake_case
from vreg.jit.arguments import MAX_WORKSPACE_BYTES
from vreg.jit.dlpack import as_array
from vreg.operators import Case, Operator, Tolerance
from vreg.settings import fault_named, get_options, options


class _Lean(Attempt):
    """A launch with no copy of the inputs and no fill of the outputs, for a kernel that cannot tell.

    The inputs are read-only, so a kernel that writes one is stopped before it does. An output starts as
    zeros, which cost nothing, where a byte that the kernel leaves unwritten is a fault.
    """

    def launch(self) -> list[Any]:
        self.lent: list[np.ndarray] = []
        return super().launch()

    def input_memory(self, index: int, spec: Spec, array: np.ndarray) -> np.ndarray:
        is_output = index in (*self.case.in_place, *(each.in_place for each in self.output_parameters))
        if is_output or any(np.may_share_memory(array, each) for each in self.lent):
            return super().input_memory(index, spec, array)
        self.lent.append(memory := elements.packed(array, spec.dtype).view())
        memory.flags.writeable = False
        return memory

    def output_memory(self, spec: Spec, shape: tuple[int, ...], is_whole: bool) -> np.ndarray:
        if is_whole and get_options().checks:
            return elements.packed(np.zeros(shape, elements.numpy_dtype(spec.dtype)), spec.dtype)
        return super().output_memory(spec, shape, is_whole)

    def _finds_unused(self, outputs: Sequence[Any], whole: Sequence[bool]) -> bool:
        return False  # it takes the fill to tell


def as_operator(folder: Folder, deterministic: bool = False) -> Operator:
    definition = folder.definition
    inputs = {_identifier(each.name): each for each in definition.inputs}
    attributes = {_identifier(each.name): each for each in definition.attributes}
    last = max((i for i, each in enumerate(definition.inputs) if each.kind != "optional"), default=-1)
    empty, parameter = inspect.Parameter.empty, inspect.Parameter
    signature = inspect.Signature(
        [
            parameter(name, parameter.POSITIONAL_OR_KEYWORD, default=empty if i <= last else None)
            for i, name in enumerate(inputs)
        ]
        + [
            parameter(name, parameter.KEYWORD_ONLY, default=empty if each.default is None else each.default)
            for name, each in attributes.items()
            if name not in inputs
        ]
    )

    can_be_lean = True

    def begin(arguments: tuple[Any, ...], keywords: dict[str, Any], kind: type[Attempt] = Attempt) -> Attempt:
        given = signature.bind(*arguments, **keywords).arguments
        arrays = [
            mapped(as_array, x) if inputs[name].kind == "dynamic" or x is None else as_array(x)
            for name, x in ((name, given.get(name)) for name in inputs)
        ]
        specs = [mapped(lambda x: Spec(x.shape, elements.sheet_name(x.dtype)), each) for each in arrays]
        attrs = {each.name: given[name] for name, each in attributes.items() if name in given.keys() - inputs}
        operands = tuple(tuple(x) if isinstance(x, list) else x for x in specs)
        case = FolderCase("call", operands, attrs=attrs, deterministic=deterministic)
        attempt = kind(folder, tensors.fitted(definition, case), Limits(MAX_WORKSPACE_BYTES))
        attempt.take(arrays)
        return attempt

    def launch(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        """A launch that may have needed the copies or the fill is made again, with them."""
        nonlocal can_be_lean
        folder.once("prepared", lambda: prepare(folder))
        if not can_be_lean or get_options().allow or get_options().profiles:
            return _launch(begin(arguments, keywords))
        lean = begin(arguments, keywords, _Lean)
        try:
            return _launch(lean)
        except (UnwrittenOutput, ValueError) as error:
            has_one_output = isinstance(error, UnwrittenOutput) and len(definition.outputs) == 1
            if has_one_output or lean.variant is None:  # or it never began
                raise
        outputs = _launch(begin(arguments, keywords))
        can_be_lean = False
        return outputs

    def function(*arguments: Any, **keywords: Any) -> Any:
        try:
            with options(allow=[*get_options().allow, *map(fault_named, folder.config.allow)]):
                return _result(launch(arguments, keywords))
        except host.Refused as error:
            raise ValueError(str(error)) from error

    def reference(*arguments: Any, **keywords: Any) -> Any:
        attempt = begin(arguments, keywords)
        attempt.compute_golden()
        if attempt.golden_error:
            raise RuntimeError(golden.trouble("the golden", attempt.golden_error)) from attempt.golden_error
        if attempt.unchecked:
            raise ValueError(attempt.unchecked)
        return _result([each if len(each) != 1 else each[0] for each in attempt.expected])

    def tolerance(dtype: np.dtype[Any], _: object) -> Tolerance:
        figures = FIGURES.get(dtype.name)
        return Tolerance(figures.rtol, figures.atol) if figures else Tolerance()

    name = snake_case(definition.name)
    firsts = dict.fromkeys(each.dtypes[0] for each in definition.combinations)
    dtypes = [each for each in firsts if each in np.sctypeDict] or ["float32"]
    return Operator(
        _named(function, name, signature),
        _named(reference, name, signature),
        example=Case((4, 100), dtypes[0]),
        tolerance=tolerance,
        dtypes=dtypes,
    )


def _launch(attempt: Attempt) -> list[Any]:
    try:
        return attempt.launch()
    except tensors.UnknownShapes:
        attempt.compute_golden()
        return attempt.launch()


def _identifier(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _result(outputs: list[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs) if flat(outputs) else ()


def _named(function: Any, name: str, signature: inspect.Signature) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__signature__ = signature
    return function
