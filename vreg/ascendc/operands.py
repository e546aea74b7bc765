"""Checking the operands of the core's calls."""

from typing import Any, TypeVar

from vreg.dtypes import DType
from vreg.enums import HardEvent
from vreg.faults import KernelError
from vreg.native.scalars import integer
from vreg.numerics.elements import static_cast
from vreg.state.codes import PIPE_NAMES

T = TypeVar("T")


def expect(value: Any, cls: type[T], what: str) -> T:
    if not isinstance(value, cls):
        raise KernelError(f"{what} must be a vreg.{cls.__name__}, known when compiling, not {value}")
    return value


def whole(value: Any, dtype: DType) -> Any:
    """An integer operand, converted to the vendor's parameter type. For a size, use `narrowed`."""
    return static_cast(integer(value % 2**64 if isinstance(value, int) else value), dtype)


def event_code(event: Any) -> int:
    source, target = map(PIPE_NAMES.index, expect(event, HardEvent, "the event").name.split("_"))
    return 4 * source + target
