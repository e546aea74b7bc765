"""Requests to an operator's host code, in the form that runtime/server.cpp reads."""

import json
import math
import os
import signal
import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from vreg.host.case import Case, Operand, Tensor, tensors
from vreg.host.child import Child, ending
from vreg.host.definition import Attribute, Definition, Parameter, Recorded
from vreg.host.errors import BadCase, Crashed
from vreg.host.names import DTYPE_NUMBERS, FORMAT_NUMBERS

MOST_DIMS = 25
MOST_CORES = 1024
GRACE = 5  # seconds for the server to report that its fork ran out of time


def ask(child: Child, what: str, request: str, seconds: int, fill: int = 0) -> tuple[Recorded, str]:
    """The reply and the log. `what` names the code in errors, and fresh memory holds the byte `fill`."""
    try:
        line, log = child.ask(f"{seconds} {fill} {request}".encode(), seconds + GRACE)
    except Crashed as error:
        raise Crashed(f"{what} {error.reason} while it was loading", error.log) from None
    reply, _, status = line.rpartition(b"\t")
    code = os.waitstatus_to_exitcode(int(status))
    if code == -signal.SIGALRM:
        raise Crashed(f"{what} did not finish in {seconds} s", log)
    if code or not reply:
        raise Crashed(f"{what} {ending(code)}", log)
    return json.loads(reply.decode(errors="replace")), log


def request(verb: str, name: str, words: Sequence[object] = ()) -> str:
    return " ".join(map(str, (_bytes(verb.encode()), _bytes(name.encode()), *words)))


def completed(definition: Definition, case: Case) -> Case:
    """The case with an operand for every parameter. Raises BadCase if it does not fit the definition."""
    if not 1 <= case.cores <= MOST_CORES:
        raise BadCase(f"cores must be from 1 to {MOST_CORES}, not {case.cores}")
    if unknown := case.attributes.keys() - {each.name for each in definition.attributes}:
        known = ", ".join(each.name for each in definition.attributes) or "none"
        raise BadCase(f"{definition.name} has no attribute {min(unknown)!r}; it has {known}")
    inputs = _operands("input", definition.inputs, case.inputs)
    return replace(case, inputs=inputs, outputs=_operands("output", definition.outputs, case.outputs))


def encoded(definition: Definition, case: Case) -> list[object]:
    """The words of a completed case."""
    words: list[object] = [case.cores, int(case.deterministic)]
    for side in (case.inputs, case.outputs):
        words += [sum(len(tensors(each)) for each in side), len(side)]
        for operand in side:
            words += [len(tensors(operand)), *(word for each in tensors(operand) for word in _tensor(each))]
    words.append(len(definition.attributes))
    for attribute in definition.attributes:
        words += _attribute(attribute, case.attributes.get(attribute.name))
    return words


def _operands(side: str, parameters: Sequence[Parameter], given: Sequence[Operand]) -> list[Operand]:
    if len(given) > len(parameters):
        raise BadCase(f"the case has {len(given)} {side}s, but the definition has {len(parameters)}")
    operands = [*given, *[None] * (len(parameters) - len(given))]
    for i, parameter in enumerate(parameters):
        listed = tensors(operands[i])
        if parameter.kind == "dynamic":
            operands[i] = tuple(listed)
        elif len(listed) > 1:
            raise BadCase(f"the {side} {parameter.name} is one tensor, not a list")
        elif not listed and parameter.kind == "required":
            raise BadCase(f"the {side} {parameter.name} is required")
        else:
            operands[i] = listed[0] if listed else None
    return operands


def _tensor(tensor: Tensor) -> Iterator[object]:
    yield DTYPE_NUMBERS[tensor.dtype]
    for name in (tensor.format, tensor.origin_format or tensor.format):
        if name not in FORMAT_NUMBERS:
            raise BadCase(f"{name!r} is not a format")
        yield FORMAT_NUMBERS[name]
    for shape in (tensor.shape, tensor.shape if tensor.origin_shape is None else tensor.origin_shape):
        if len(shape) > MOST_DIMS or not all(
            isinstance(n, int | np.integer) and 0 <= n < 2**63 for n in shape
        ):
            raise BadCase(f"{shape} is not a shape of up to {MOST_DIMS} lengths")
        yield from (len(shape), *map(int, shape))
    if tensor.values is not None and tensor.dtype in np.sctypeDict:
        needed = math.prod(tensor.shape) * np.dtype(tensor.dtype).itemsize
        if len(tensor.values) != needed:
            raise BadCase(f"{tensor.dtype}{list(tensor.shape)} has {needed} bytes, not {len(tensor.values)}")
    yield _bytes(tensor.values)


def _attribute(attribute: Attribute, given: object) -> list[object]:
    value = attribute.default if given is None else given
    if value is None:
        raise BadCase(f"the attribute {attribute.name} is required")
    try:
        return _value(attribute.kind, value)
    except (TypeError, OverflowError, struct.error):
        raise BadCase(f"the attribute {attribute.name} takes {attribute.kind}, not {value!r}") from None


def _value(kind: str, value: object) -> list[object]:
    if not kind.startswith("List"):
        return [0, _bytes(_scalar(kind, value))]
    items = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if kind.startswith("ListList"):
        return [2, len(items), *(word for item in items for word in _value(kind[4:], item))]
    return [1, len(items), _bytes(b"".join(_scalar(kind[4:], item) for item in items))]


def _scalar(kind: str, value: object) -> bytes:
    if kind == "String" and isinstance(value, str):
        return value.encode()
    if kind == "String" or not isinstance(value, int | float | np.number | np.bool_):
        raise TypeError
    if kind == "Float":
        with np.errstate(over="ignore"):
            return np.float32(value).tobytes()
    if kind == "Bool":
        return struct.pack("?", value)
    if not float(value).is_integer():
        raise TypeError
    return struct.pack("<q", int(value))


def _bytes(data: bytes | None) -> str:
    return "-1" if data is None else f"{len(data)} {data.hex()}"
