"""An operator folder as a Python function."""

import inspect
import keyword
from collections.abc import Callable
from typing import Any

import numpy as np

from vreg import host
from vreg.folders import elements, golden, tensors
from vreg.folders.attempt import Attempt
from vreg.folders.cases import FolderCase, Limits, Spec, flat, mapped
from vreg.folders.folder import Folder
from vreg.folders.standards import FIGURES
from vreg.host.names import snake_case
from vreg.jit.arguments import MAX_WORKSPACE_BYTES
from vreg.jit.dlpack import as_array
from vreg.operators import Case, Operator, Tolerance
from vreg.settings import fault_named, get_options, options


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

    def begin(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Attempt:
        given = signature.bind(*arguments, **keywords).arguments
        arrays = [
            mapped(as_array, x) if inputs[name].kind == "dynamic" or x is None else as_array(x)
            for name, x in ((name, given.get(name)) for name in inputs)
        ]
        specs = [mapped(lambda x: Spec(x.shape, elements.sheet_name(x.dtype)), each) for each in arrays]
        attrs = {each.name: given[name] for name, each in attributes.items() if name in given.keys() - inputs}
        operands = tuple(tuple(x) if isinstance(x, list) else x for x in specs)
        case = FolderCase("call", operands, attrs=attrs, deterministic=deterministic)
        attempt = Attempt(folder, tensors.fitted(definition, case), Limits(MAX_WORKSPACE_BYTES))
        attempt.take(arrays)
        return attempt

    def function(*arguments: Any, **keywords: Any) -> Any:
        attempt = begin(arguments, keywords)
        try:
            with options(allow=[*get_options().allow, *map(fault_named, folder.config.allow)]):
                try:
                    return _result(attempt.launch())
                except tensors.UnknownShapes:
                    attempt.compute_golden()
                    return _result(attempt.launch())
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


def _identifier(name: str) -> str:
    return name + "_" * keyword.iskeyword(name)


def _result(outputs: list[Any]) -> Any:
    return outputs[0] if len(outputs) == 1 else tuple(outputs) if flat(outputs) else ()


def _named(function: Any, name: str, signature: inspect.Signature) -> Callable[..., Any]:
    function.__name__ = function.__qualname__ = name
    function.__signature__ = signature
    return function
