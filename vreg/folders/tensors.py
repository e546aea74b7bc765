"""From a case to its tensors: fitting it to the definition, drawing its inputs and sizing its outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vreg import host
from vreg.folders import elements
from vreg.folders.cases import FolderCase, Operand, Spec, changed_lengths, flat, mapped, members
from vreg.folders.folder import Folder
from vreg.settings import get_options

ALIASES = {"axis": "axes", "axes": "axis"}


class UnknownShapes(host.BadCase):
    """Nothing says what shapes the outputs have."""


def given_values(case: FolderCase, name: str) -> Any:
    """The attribute that sets the values of the input of this name, if any."""
    names = (name, f"{name}_in__", ALIASES.get(name, name))
    return next((case.attrs[each] for each in names if each in case.attrs), None)


def output_parameters(definition: host.Definition, case: FolderCase) -> list[host.Parameter]:
    """The definition's outputs, and then the inputs that the case lists as further outputs in place.

    Those are for an operator that changes its inputs and declares no output for them.
    """
    parameters = list(definition.outputs)
    if [each.kind for each in parameters] == ["dynamic"] and not any(type(x) is tuple for x in case.outputs):
        return parameters  # the case has one list's tensors, with no brackets around them
    for source in case.in_place[len(parameters) : len(case.outputs)]:
        if source is None or source >= len(definition.inputs):
            break
        parameters.append(replace(definition.inputs[source], in_place=source))
    return parameters


def fitted(definition: host.Definition, case: FolderCase) -> FolderCase:
    """The case with an operand for each parameter, a tuple for each list, and every dtype."""
    results = output_parameters(definition, case)
    for side, given, declared in (
        ("inputs", case.inputs, definition.inputs),
        ("outputs", case.outputs, results),
    ):
        if any(given[len(declared) :]) and not (len(declared) == 1 and declared[0].kind == "dynamic"):
            raise host.BadCase(f"the case has {len(given)} {side}, but the definition has {len(declared)}")
    inputs = _padded(case.inputs, definition.inputs)
    for i, parameter in enumerate(definition.inputs):
        values, spec = given_values(case, parameter.name), inputs[i]
        if values is not None and spec is None and parameter.kind == "required":
            spec = Spec(None)
        if isinstance(spec, Spec) and spec.shape is None:
            inputs[i] = replace(spec, shape=np.shape(values))
    outputs = _padded(case.outputs, results) if case.outputs else [Spec(None)] * len(results)
    operands = [*inputs, *outputs]
    closest = definition.closest([next((x.dtype or None for x in members(each)), None) for each in operands])
    longest = max((len(members(each)) for each in inputs), default=1)
    for i, parameter in enumerate((*definition.inputs, *results)):
        if i >= len(closest.dtypes):  # an input that the operator changes
            operands[i] = operands[i] and operands[parameter.in_place or 0]
            continue
        specs = tuple(replace(x, dtype=x.dtype or closest.dtypes[i]) for x in members(operands[i]))
        if parameter.kind != "dynamic" and len(specs) > 1:
            raise host.BadCase(f"{parameter.name} is one tensor, not a list")
        if parameter.kind == "dynamic" and isinstance(operands[i], Spec) and specs[0].shape is None:
            specs *= longest
        operands[i] = (specs if parameter.kind == "dynamic" else specs[0]) if specs else None
    return replace(case, inputs=tuple(operands[: len(inputs)]), outputs=tuple(operands[len(inputs) :]))


def _padded(operands: Sequence[Operand], parameters: Sequence[host.Parameter]) -> list[Operand]:
    if len(parameters) == 1 < len(operands):  # a list's tensors, with no brackets around them
        return [tuple(flat(operands))]
    return [*operands, *[None] * len(parameters)][: len(parameters)]


def drawn_inputs(definition: host.Definition, case: FolderCase, seed: int) -> list[Any]:
    """An array for each input, a list of them, or None."""
    rng = np.random.default_rng(seed)
    inputs: list[Any] = []
    for parameter, operand in zip(definition.inputs, case.inputs, strict=True):
        values = given_values(case, parameter.name)
        if isinstance(operand, Spec) and values is not None:
            inputs.append(_from_values(operand, values, parameter.name))
        else:
            arrays = [elements.drawn(spec, rng) for spec in members(operand)]
            inputs.append(arrays if isinstance(operand, tuple) else next(iter(arrays), None))
    return inputs


def _from_values(spec: Spec, values: Any, name: str) -> np.ndarray:
    try:
        array = elements.converted(values, spec.dtype)
    except (TypeError, ValueError, OverflowError):
        raise host.BadCase(f"the attribute {name} cannot be the values of a {spec.dtype} tensor") from None
    return np.resize(array, spec.shape or ()) if array.size in (1, spec.size) else array


def with_arrays(case: FolderCase, inputs: Sequence[Any]) -> tuple[FolderCase, list[Any]]:
    """The inputs in the case's dtypes, and the case in their shapes, which an input function may change."""
    operands: list[Operand] = []
    arrays: list[Any] = []
    for operand, given in zip(case.inputs, [*inputs, *[None] * len(case.inputs)], strict=False):
        pairs = list(zip(members(operand), members(given), strict=False))
        made = [elements.converted(array, spec.dtype) for spec, array in pairs]
        made = [
            x.reshape(()) if spec.shape == () and x.shape == (1,) else x
            for (spec, _), x in zip(pairs, made, strict=True)
        ]
        specs = [
            spec if spec.shape == array.shape else replace(spec, shape=array.shape, origin_shape=None)
            for (spec, _), array in zip(pairs, made, strict=True)
        ]
        is_list = isinstance(operand, tuple)
        operands.append(tuple(specs) if is_list else next(iter(specs), None))
        arrays.append(made if is_list else next(iter(made), None))
    return replace(case, inputs=tuple(operands)), arrays


def keywords_of(case: FolderCase) -> dict[str, Any]:
    """What TTK passes to a golden beside the inputs."""
    keywords = {name.removesuffix("_in__"): value for name, value in case.attrs.items()}
    for side, operands in (("input", case.inputs), ("output", case.outputs)):
        for name, read in (
            ("dtypes", lambda x: x.dtype),
            ("formats", lambda x: x.format),
            ("ori_formats", lambda x: x.origin_format or x.format),
            ("ori_shapes", lambda x: x.shape if x.origin_shape is None else x.origin_shape),
        ):
            keywords[f"{side}_{name}"] = tuple(mapped(read, each) for each in operands)
    chip = {"full_soc_version": "Ascend950PR_9589", "short_soc_version": "Ascend950"}
    return keywords | chip | {"testcase_name": case.name}


def promoted_keywords(case: FolderCase) -> dict[str, Any]:
    """The keywords that differ in TTK's Promote mode."""

    def wider(operands: Sequence[Operand]) -> tuple[Any, ...]:
        return tuple(mapped(lambda x: elements.WIDER.get(x.dtype, x.dtype), each) for each in operands)

    return {
        "golden_mode": "Promote",
        "input_dtypes": wider(case.inputs),
        "output_dtypes": wider(case.outputs),
    }


def host_case(folder: Folder, case: FolderCase, inputs: Sequence[Any]) -> host.Case:
    def tensor(spec: Spec, array: np.ndarray | None = None) -> host.Tensor:
        values = None if array is None else elements.packed(array, spec.dtype).tobytes()
        return host.Tensor(
            spec.shape or (), spec.dtype, spec.format, values, spec.origin_shape, spec.origin_format
        )

    operands = [mapped(tensor, each) for each in case.inputs]
    for i in folder.value_inputs:
        if case.inputs[i]:
            operands[i] = [*map(tensor, members(case.inputs[i]), members(inputs[i]))]
    attrs: Mapping[str, Any] = {name.removesuffix("_in__"): value for name, value in case.attrs.items()}
    known = {
        each.name: attrs[name]
        for each in folder.definition.attributes
        for name in (ALIASES.get(each.name, each.name), each.name)
        if name in attrs
    }
    outputs = [mapped(tensor, each) for each in case.outputs[: len(folder.definition.outputs)]]
    return host.Case(operands, outputs, known, get_options().chip.cores, deterministic=case.deterministic)


def grouped(outputs: Sequence[Operand], results: Sequence[Any]) -> list[list[Any]]:
    """A golden's results for each output. It may give a list's tensors one by one, or omit absent outputs."""
    left, groups = list(results), []
    skips_absent = len(left) <= len(flat(outputs)) and not any(each is None for each in left)
    skips_absent &= len(left) < len(outputs)
    for operand in outputs:
        if operand is None and skips_absent:
            taken = []
        elif left and isinstance(left[0], tuple | list):
            taken = list(left.pop(0))
        else:
            count = max(len(members(operand)), 1)
            taken, left = left[:count], left[count:]
        groups.append([*taken, *[None] * len(members(operand))][: len(members(operand))])
    return groups


def with_output_shapes(
    folder: Folder, case: FolderCase, inputs: Sequence[Any], expected: Sequence[Sequence[Any]]
) -> FolderCase:
    """A shape that the case lacks is the golden's, or else inference's, or else follows the case's row."""
    if all(spec.shape is not None for spec in flat(case.outputs)):
        return case
    inferred: Sequence[Any] = [None] * len(case.outputs)
    refusal: Exception = UnknownShapes("give the outputs' shapes in a sheet: no golden or inference has them")
    try:
        inferred = folder.infer(host_case(folder, case, inputs))
    except host.BuildError as error:
        refusal = UnknownShapes(f"no sheet or golden has the outputs' shapes, and inference fails:\n{error}")
    except host.Refused as error:
        if case.base and not _refuses_row(folder, case.base, case.attrs):
            raise  # a framework would never launch it
        refusal = error
    lengths = changed_lengths(case.base, case) if case.base else {}
    before = [*(case.base.outputs if case.base else ()), *[None] * len(case.outputs)]

    def shaped(i: int, k: int, spec: Spec) -> Spec:
        if spec.shape is not None:
            return spec
        known = [x.shape for x in members(inferred[i])[k : k + 1] if min(x.shape, default=0) >= 0]
        old = [x.shape for x in members(before[i])[k : k + 1] if x.shape is not None]
        known += [tuple(lengths.get(n, n) for n in shape) for shape in old]
        wanted = expected[i][k]
        # The golden has a computed shape as it ends, and not the room that it may need.
        is_computed = folder.definition.outputs[i].computed_shape
        if wanted is not None and not (known and (is_computed or np.prod(known[0]) == wanted.size)):
            known = [wanted.shape]
        if not known:
            raise refusal
        return replace(spec, shape=known[0])

    outputs: list[Operand] = []
    for i, operand in enumerate(case.outputs):
        specs = tuple(shaped(i, k, spec) for k, spec in enumerate(members(operand)))
        outputs.append(specs if isinstance(operand, tuple) else next(iter(specs), None))
    return replace(case, outputs=tuple(outputs))


def _refuses_row(folder: Folder, row: FolderCase, attrs: Mapping[str, Any]) -> bool:
    """TTK runs no inference, so a sheet may have rows that it refuses. A refusal then says nothing."""
    if not row.sheet:
        return False
    row = fitted(folder.definition, replace(row, attrs={**attrs, **row.attrs}))
    read = tuple(each if i in folder.value_inputs else None for i, each in enumerate(row.inputs))
    try:
        folder.infer(host_case(folder, row, drawn_inputs(folder.definition, replace(row, inputs=read), 0)))
    except host.Refused:
        return True
    return False
