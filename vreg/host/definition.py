"""An operator's definition for the Ascend 950, from the settings that its OpDef recorded."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from vreg.host.errors import BuildError
from vreg.host.folder import CHIP
from vreg.host.names import DTYPES, FORMAT_NUMBERS, FORMATS

Kind: TypeAlias = Literal["required", "optional", "dynamic"]
AttributeValue: TypeAlias = "bool | int | float | str | Sequence[AttributeValue]"
Recorded: TypeAlias = Mapping[str, Any]  # JSON from the child process

KINDS: dict[int, Kind] = {0: "optional", 1: "optional", 2: "required", 3: "dynamic", 4: "optional"}
EMPTY: dict[str, AttributeValue] = {"Bool": False, "Int": 0, "Float": 0.0, "String": ""}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Kind  # a dynamic parameter is a list of tensors
    value_dependent: bool = False  # an input whose values host code reads
    in_place: int | None = None  # for an output that has an input's name, that input's index
    computed_shape: bool = False  # an output whose shape the kernel reports
    shape_of: int | None = None  # for an output that follows an input's shape, that input's index


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: str  # Bool, Int, Float, String, ListBool, ListInt, ListFloat or ListListInt
    required: bool
    default: "AttributeValue | None"  # None for a required attribute that has none


@dataclass(frozen=True)
class Combination:
    """A dtype and a format for each input and then each output. `initial` has each output's InitValue.

    `absent` has the positions of the parameters that a case lacks.
    """

    dtypes: tuple[str, ...]
    formats: tuple[str, ...]
    initial: tuple[float | None, ...] = ()
    absent: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Definition:
    name: str  # the operator's type, such as RmsNorm
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    attributes: tuple[Attribute, ...]
    combinations: tuple[Combination, ...]
    for_this_chip: bool  # whether it has a configuration for the Ascend 950
    kernel_file: str | None  # opFile.value
    kernel_function: str | None  # opInterface.value

    def closest(self, dtypes: Sequence[str | None]) -> Combination:
        """The first combination that agrees with the most of these dtypes. None agrees with any."""
        return max(self.combinations, key=lambda each: sum(map(str.__eq__, each.dtypes, map(str, dtypes))))


def read_definition(recorded: Recorded) -> Definition:
    chip = recorded["chips"].get(CHIP, {})
    inputs, outputs = (_merged(recorded["common"][x], chip.get(x, {})) for x in ("inputs", "outputs"))
    index = {name: i for i, name in enumerate(inputs)}
    return Definition(
        recorded["type"],
        tuple(Parameter(name, _kind(each), each.get("values", False)) for name, each in inputs.items()),
        tuple(
            Parameter(
                name,
                _kind(each),
                in_place=index.get(name),
                computed_shape=each.get("computed", False),
                shape_of=index.get(each.get("FollowShape")),
            )
            for name, each in outputs.items()
        ),
        tuple(_attribute(name, each) for name, each in recorded["attributes"].items()),
        _combinations(recorded["type"], inputs, outputs),
        CHIP in recorded["chips"],
        chip.get("opFile.value"),
        chip.get("opInterface.value"),
    )


def _merged(common: Recorded, own: Recorded) -> Recorded:
    """The chip's configuration overrides the common parameters by name, and may add others after them."""
    return {name: common.get(name, {}) | own.get(name, {}) for name in (*common, *own)}


def _kind(settings: Recorded) -> Kind:
    return KINDS[settings.get("option", 2)]


def _attribute(name: str, settings: Recorded) -> Attribute:
    kind, required = settings.get("kind", "Int"), _kind(settings) == "required"
    default = settings.get("default", None if required else EMPTY.get(kind, []))
    if kind == "Float" and default is not None:
        default = float(str(np.float32(default)))  # as it was written: 1e-05, not 9.99999974e-06
    return Attribute(name, kind, required, default)


def _combinations(operator: str, inputs: Recorded, outputs: Recorded) -> tuple[Combination, ...]:
    """`DataType` and `Format` give a column for each combination. The `List` forms multiply with them."""
    parameters = [*inputs.values(), *outputs.values()]
    columns = max([1, *(len(each.get("DataType", ())) for each in parameters)])
    free = [
        (i, what)
        for i, each in enumerate(parameters)
        for what in ("DataType", "Format")
        if f"{what}List" in each
    ]

    def number(i: int, what: str, column: int, chosen: dict[tuple[int, str], int]) -> int:
        if (leader := parameters[i].get(f"Follow{what}")) in inputs and what not in parameters[i]:
            i = list(inputs).index(leader)
        if (i, what) in chosen:
            return chosen[i, what]
        if listed := parameters[i].get(what):
            return int(listed[min(column, len(listed) - 1)])
        if what == "Format":
            return FORMAT_NUMBERS["ND"]
        raise BuildError(f"the definition of {operator} gives {[*inputs, *outputs][i]} no dtype")

    found = []
    for column in range(columns):
        initial = tuple(
            values[min(column, len(values) - 1)] if (values := each.get("initial")) else None
            for each in outputs.values()
        )
        for choice in itertools.product(*(parameters[i][f"{what}List"] for i, what in free)):
            chosen, indices = dict(zip(free, choice, strict=True)), range(len(parameters))
            dtypes = tuple(DTYPES[number(i, "DataType", column, chosen)] for i in indices)
            formats = tuple(FORMATS[number(i, "Format", column, chosen)] for i in indices)
            found.append(Combination(dtypes, formats, initial))
    return tuple(dict.fromkeys(found))
