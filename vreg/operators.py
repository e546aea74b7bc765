"""How `vreg run`, `vreg sweep` and `vreg bugs` see an operator.

An operator is a Python function, arrays in and arrays out, with a NumPy reference::

    SCALE = Operator(scale, lambda x: x * 2)

The commands find it as `file.py:SCALE`, or by name if a package lists it as an entry point::

    [project.entry-points."vreg.operators"]
    scale = "my_package.scale:SCALE"

(Entry points are read from the installed metadata: run `pip install -e .` again after adding one.)

A `Case` from the command line, or a `Row` from a test sheet, first becomes the call's keyword
arguments, with a `Tensor` in place of each array. Only then is anything allocated. At any of these
steps, and in the operator itself, a `ValueError` means "this operator does not cover that case".
"""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from vreg.dtypes import DType

Shape = tuple[int, ...]
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Tensor:
    """An input that has not been allocated yet.

    low, high: the inclusive range of its uniform random values. None is -2 to 2 for floats and
               -100 to 100 for integers; any range is clipped to what the type holds.
    special:   values, such as inf or -0.0, that are scattered among the random ones.
    make:      replaces the random values: `make(rng, arguments)` returns the array. The arguments
               before this one are arrays already, so an input can depend on another.
    like_ttk:  draw it as TTK does, which a sheet's inputs are. None is -2 to 2 for integers too, a
               quarter of the elements are the bounds and the special values, and floats over their
               type's whole range have every magnitude.
    """

    shape: Shape
    dtype: Any
    low: float | None = None
    high: float | None = None
    special: Sequence[float] = ()
    make: Callable[["np.random.Generator", Arguments], np.ndarray] | None = None
    like_ttk: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))
        object.__setattr__(self, "dtype", np.dtype(self.dtype))

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


@dataclass(frozen=True)
class Case:
    """What `vreg run` takes: the first input's shape and type, the attributes, and the chip's cores.

    Attribute values are Python literals, so that `--attr name=value` can repeat any case.
    """

    shape: Shape
    dtype: Any = "float32"
    attrs: Mapping[str, Any] = field(default_factory=dict)
    cores: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))
        object.__setattr__(self, "dtype", np.dtype(self.dtype))


class Row(NamedTuple):
    """One case of a TTK test sheet, in the vendor's order of inputs and with its attribute names.

    An absent optional input is None. The sheet's data ranges are in the inputs. Outputs of a type
    that NumPy and ml_dtypes lack never get here, except float4_e1m2 and hifloat8, which have the
    types of `vreg.dtypes`. float4_e2m1 is ml_dtypes' float4_e2m1fn.
    """

    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor | None, ...]
    attrs: dict[str, Any]


class Tolerance(NamedTuple):
    """How far an output may be from the reference. The default is bit for bit, any NaN equal to any NaN.

    An element passes if it is within `atol + rtol * abs(reference)`, or at most `steps` representable
    values away (units in the last place; plain units for integers). An output passes if at most the
    fraction `outliers` of its elements fail.
    """

    rtol: float = 0.0
    atol: float = 0.0
    steps: int = 0
    outliers: float = 0.0


class Bug(NamedTuple):
    """A defect that the operator's `bug=name` puts back, and the smallest case that shows it."""

    name: str
    summary: str
    case: Case


@dataclass(frozen=True)
class Operator:
    """An operator, and all that the commands need to know about it.

    function:   takes its arguments by keyword, and `bug=` if it has bugs. Returns one array or a tuple.
    reference:  the same in NumPy. It is passed only the arguments that it names.
    example:    the case that `vreg run` runs when it is given no options. Its attributes are the
                defaults for `--attr`.
    arguments:  `arguments(shape, dtype, **attrs)` gives the call's arguments for a `Case`. It may consume
                attributes that only size the inputs. The default gives each positional parameter
                without a default a `Tensor(shape, dtype)`, and passes the attributes on.
    tolerance:  a `Tolerance`, or `tolerance(output's dtype, arguments)` that gives one. For floats of 8
                bits or more, a sheet's own tolerances replace it.
    tiling:     gives the NamedTuple that `vreg run` prints. It is passed the arguments that it names.
    bugs:       what `vreg bugs` runs.

    For `vreg sweep OPERATOR`:

    dtypes, ranks: what the first input's type and rank are drawn from.
    sizes:      axis lengths where the operator changes path, such as its tile. Each is drawn with its
                neighbours, beside the usual 0, 1 and multiples of a block and a register.
    choices:    the values that each attribute is drawn from.
    draw:       `draw(case, rng)` adapts a drawn case: it adds attributes that depend on the shape, or
                makes the shape legal. Use `dataclasses.replace`.

    For `vreg sweep SHEET.csv`:

    sheet_name: its `op_name` in the sheets, if that is not the function's name.
    from_row:   `from_row(row)` gives the call's arguments for a `Row`. The default passes the inputs
                in order and the attributes by name.
    """

    function: Callable[..., Any]
    reference: Callable[..., Any]
    example: Case = field(default_factory=lambda: Case((4, 100)))
    arguments: Callable[..., Arguments] | None = None
    tolerance: Tolerance | Callable[[DType, Arguments], Tolerance] = field(default_factory=Tolerance)
    tiling: Callable[..., Any] | None = None
    bugs: Sequence[Bug] = ()
    dtypes: Sequence[Any] = ("float32",)
    ranks: Sequence[int] = (1, 2, 3)
    sizes: Sequence[int] = ()
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    draw: Callable[[Case, "np.random.Generator"], Case] | None = None
    sheet_name: str | None = None
    from_row: Callable[[Row], Arguments] | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def case_arguments(self, case: Case) -> Arguments:
        """The call's arguments for a case, with a `Tensor` for each array."""
        if self.arguments:
            self._check_call(self.arguments, case.attrs, case.shape, case.dtype)
            arguments = self.arguments(case.shape, case.dtype, **case.attrs)
        else:
            required = [p.name for p in _positional(self.function) if p.default is p.empty]
            arguments = {**dict.fromkeys(required, Tensor(case.shape, case.dtype)), **case.attrs}
        self._check_call(self.function, arguments)
        return arguments

    def row_arguments(self, row: Row) -> Arguments:
        """The call's arguments for a sheet's row, with a `Tensor` for each array."""
        if self.from_row:
            arguments = self.from_row(row)
        else:
            names = [p.name for p in _positional(self.function)]
            if any(row.inputs[len(names) :]):
                raise ValueError(f"{self.name} takes at most {len(names)} inputs, not {len(row.inputs)}")
            arguments = {name: t for name, t in zip(names, row.inputs, strict=False) if t} | row.attrs
        self._check_call(self.function, arguments)
        return arguments

    def _check_call(self, function: Callable[..., Any], given: Mapping[str, Any], *first: Any) -> None:
        if unknown := sorted(given.keys() - named_by(function, given).keys()):
            raise ValueError(f"{self.name} has no attribute {unknown[0]!r}")
        try:
            inspect.signature(function).bind(*first, **given)
        except TypeError as error:
            raise ValueError(f"{self.name}: {error}") from None


def named_by(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Arguments:
    """Those of the arguments that the function takes."""
    parameters = inspect.signature(function).parameters
    if any(p.kind is p.VAR_KEYWORD for p in parameters.values()):
        return dict(arguments)
    return {name: value for name, value in arguments.items() if name in parameters}


def _positional(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return [p for p in inspect.signature(function).parameters.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
