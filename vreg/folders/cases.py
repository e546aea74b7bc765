"""A case of an operator folder, as plain data, and the cases that can be made from it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, TypeVar

from vreg.host import Definition
from vreg.operators import Shape, Tolerance
from vreg.sweep.inputs import check_size
from vreg.sweep.literals import format_attribute, parse_dtype

T = TypeVar("T")
INDEX_DTYPES = ("int32", "int64")
LARGEST_AXIS = 7  # an attribute up to this is more often an axis or a mode than a length


@dataclass(frozen=True)
class Spec:
    """A tensor that has not been allocated. `limits` are its range, and then the values to mix in.

    The definition gives a dtype that is empty. An attribute gives an input's shape that is None, and the
    golden or inference gives an output's.
    """

    shape: Shape | None
    dtype: str = ""
    format: str = "ND"
    origin_shape: Shape | None = None
    origin_format: str | None = None
    limits: tuple[float | None, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape or ())


Operand: TypeAlias = Spec | tuple[Spec, ...] | None  # a tuple for a list of tensors, None if absent


@dataclass(frozen=True)
class FolderCase:
    """`sheet` and `line` say which row it is, or which row it was made from. `base` is then that row."""

    name: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...] = ()
    attrs: Mapping[str, Any] = field(default_factory=dict)
    op_name: str = ""
    tolerances: tuple[Tolerance, ...] = ()
    in_place: tuple[int | None, ...] = ()  # for each output, the input whose memory it has
    sheet: str = ""
    line: int = 0
    cores: int | None = None
    base: "FolderCase | None" = None
    deterministic: bool = False  # the framework's switch, which tiling and the kernel's build can read

    @property
    def shapes(self) -> tuple[Any, ...]:
        return tuple(mapped(lambda spec: spec.shape, each) for each in self.inputs)

    @property
    def dtypes(self) -> tuple[str | None, ...]:
        """One for each input. A list has its first tensor's."""
        return tuple(next((spec.dtype for spec in members(each)), None) for each in self.inputs)


@dataclass(frozen=True)
class Limits:
    """The most bytes in all of a case's tensors, and the most elements in one."""

    memory: int
    elements: int | None = None

    def check(self, operands: Iterable[Operand]) -> None:
        """Raises MemoryError."""
        specs = flat(operands)
        largest = max((spec.size for spec in specs), default=0)
        if self.elements is not None and largest > self.elements:
            raise MemoryError(f"a tensor has {largest:,} elements, above --max-elements ({self.elements:,})")
        check_size(sum(spec.size * parse_dtype(spec.dtype or "int8").itemsize for spec in specs), self.memory)

    def admit(self, case: FolderCase) -> bool:
        try:
            self.check(case.inputs + case.outputs)
        except MemoryError:
            return False
        return True


def members(operand: T | Sequence[T] | None) -> Sequence[T]:
    return () if operand is None else operand if isinstance(operand, tuple | list) else (operand,)


def flat(operands: Iterable[Any]) -> list[Any]:
    return [each for operand in operands for each in members(operand)]


def mapped(function: Callable[[Any], Any], operand: Any) -> Any:
    """The function of an operand's tensor, or of each in its list."""
    if isinstance(operand, tuple | list):
        return type(operand)(map(function, operand))
    return None if operand is None else function(operand)


def is_shape(value: object) -> bool:
    return isinstance(value, tuple | list) and all(type(n) is int and n >= 0 for n in value)


def blank_case(definition: Definition, shape: Shape = (4, 100)) -> FolderCase:
    """What an operator with no sheet starts from: each input that it needs, in its first dtypes."""
    first = definition.combinations[0]
    parameters = zip(definition.inputs, first.dtypes, first.formats, strict=False)
    inputs = (None if each.kind == "optional" else Spec(shape, x, y) for each, x, y in parameters)
    return FolderCase("no sheet", tuple(inputs))


def varied(
    definition: Definition,
    base: FolderCase,
    shapes: Sequence[Any] | None = None,
    dtypes: Sequence[str | None] | None = None,
    attrs: Mapping[str, Any] | None = None,
    cores: int | None = None,
) -> FolderCase:
    """The case with other input shapes, input dtypes or attributes. Its outputs follow."""
    case = replace(base, attrs={**base.attrs, **(attrs or {})}, cores=cores, base=base)
    if shapes is not None and tuple(shapes) != base.shapes:
        case = _reshaped(case, shapes)
    for name, old in sizing_attributes(base).items():
        if type(new := case.attrs[name]) is int and new > old:
            case = _with_indices_below(case, old, new)
    if case.shapes != base.shapes or repr(case.attrs) != repr(base.attrs):
        unknown = (mapped(lambda x: replace(x, shape=None, origin_shape=None), y) for y in base.outputs)
        case = replace(case, outputs=tuple(unknown))
    if dtypes is not None and tuple(dtypes) != case.dtypes:
        if len(dtypes) != len(case.inputs):
            raise ValueError(f"there are {len(dtypes)} dtypes for {len(case.inputs)} inputs")
        later = definition.closest(dtypes).dtypes[len(definition.inputs) :]
        outputs = (*_retyped(case.outputs, later), *case.outputs[len(later) :])
        case = replace(case, inputs=_retyped(case.inputs, dtypes), outputs=outputs)
    return case


def sizing_attributes(case: FolderCase) -> dict[str, int]:
    """Those that are a length of an output and of no input, such as a number of bins."""
    lengths = [{n for spec in flat(side) for n in spec.shape or ()} for side in (case.outputs, case.inputs)]
    own = lengths[0] - lengths[1]
    return {name: x for name, x in case.attrs.items() if type(x) is int and x > LARGEST_AXIS and x in own}


def _with_indices_below(case: FolderCase, old: int, new: int) -> FolderCase:
    """An input whose values reach the end of a length keeps doing so."""

    def follow(spec: Spec) -> Spec:
        if spec.dtype not in INDEX_DTYPES or spec.limits[1:2] != (old - 1,):
            return spec
        return replace(spec, limits=(spec.limits[0], new - 1, *spec.limits[2:]))

    return replace(case, inputs=tuple(mapped(follow, each) for each in case.inputs))


def changed_lengths(before: FolderCase, after: FolderCase) -> dict[int, int]:
    """What each length of an input has become, where it differs."""
    shapes = zip(flat(before.inputs), flat(after.inputs), strict=False)
    pairs = (pair for a, b in shapes for pair in zip(a.shape or (), b.shape or (), strict=False))
    return {old: new for old, new in pairs if old != new}


def options_of(case: FolderCase) -> list[str]:
    """The options of `vreg run` that turn the case's row into the case."""
    base, words = case.base or case, []
    if case.shapes != base.shapes or not case.sheet:
        words += ["--shapes", repr(case.shapes).replace(" ", "")]
    if case.dtypes != base.dtypes:
        words += ["--dtypes", ",".join(each or "None" for each in case.dtypes)]
    for name, value in case.attrs.items():
        if name not in base.attrs or repr(base.attrs[name]) != repr(value):
            words += ["--attr", f"{name}={format_attribute(value)}"]
    words += ["--deterministic"] * case.deterministic
    return words + (["--cores", str(case.cores)] if case.cores else [])


def _retyped(operands: Sequence[Operand], dtypes: Sequence[str | None]) -> tuple[Operand, ...]:
    return tuple(
        mapped(lambda spec, dtype=dtype: replace(spec, dtype=dtype or spec.dtype), each)  # type: ignore[misc]
        for each, dtype in zip(operands, dtypes, strict=False)
    )


def _reshaped(case: FolderCase, shapes: Sequence[Any]) -> FolderCase:
    inputs: list[Operand] = []
    for i, given in enumerate(shapes):
        old = members(case.inputs[i] if i < len(case.inputs) else None) or (Spec(None),)
        if given is None:
            inputs.append(old[0] if i < len(case.inputs) and case.inputs[i] and not old[0].shape else None)
        elif is_shape(given):
            inputs.append(replace(old[0], shape=tuple(given), origin_shape=None))
        elif isinstance(given, tuple | list) and all(map(is_shape, given)):
            like = (old[min(k, len(old) - 1)] for k in range(len(given)))
            pairs = zip(like, given, strict=True)
            inputs.append(tuple(replace(spec, shape=tuple(x), origin_shape=None) for spec, x in pairs))
        else:
            raise ValueError(f"{given!r} is neither a shape, a list of shapes nor None")
    lengths = changed_lengths(case, replace(case, inputs=tuple(inputs)))

    def inside(limit: float | None) -> float | None:
        for old, new in lengths.items():
            if limit is not None and 0 < new < old and -old <= limit < old:
                limit = min(max(limit, -new), new - 1)
        return limit

    def bounded(spec: Spec) -> Spec:
        """An input that may hold indices keeps to an axis that has become shorter."""
        is_index = spec.dtype in INDEX_DTYPES
        return replace(spec, limits=tuple(map(inside, spec.limits))) if is_index else spec

    return replace(case, inputs=tuple(mapped(bounded, each) for each in inputs))
