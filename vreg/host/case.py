"""What host code is asked about, and what tiling answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from vreg.host.definition import AttributeValue
from vreg.host.names import dtype_name


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    dtype: str  # as sheets and NumPy name it: "float16", "bfloat16", "float8_e4m3fn"
    format: str = "ND"
    values: bytes | None = None  # `array.tobytes()`, for an input whose values host code reads
    origin_shape: tuple[int, ...] | None = None  # these two default to `shape` and `format`
    origin_format: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", dtype_name(self.dtype))


Operand: TypeAlias = Tensor | Sequence[Tensor] | None  # a list for a dynamic parameter, None if absent


@dataclass(frozen=True)
class Case:
    """Operands are in the definition's order; optional ones at the end may be left out. Attributes that are
    left out take their defaults."""

    inputs: Sequence[Operand]
    outputs: Sequence[Operand] = ()
    attributes: Mapping[str, AttributeValue] = field(default_factory=dict)
    cores: int = 64
    deterministic: bool = False


@dataclass(frozen=True)
class Tiling:
    key: int
    blocks: int
    data: bytes
    unwritten: bytes  # for each byte of `data`, 1 if tiling left it uninitialised; it is then 0 in `data`
    workspaces: tuple[int, ...]  # as tiling gave them: the first includes the system's 16 MiB
    local_memory: int  # 0 if it was not set
    atomic: bool
    log: str


def tensors(operand: Operand) -> Sequence[Tensor]:
    return () if operand is None else (operand,) if isinstance(operand, Tensor) else operand
