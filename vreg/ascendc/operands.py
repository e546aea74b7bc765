"""Checking the operands of the core's calls."""

from typing import Any, TypeVar

from vreg.dtypes import BOOL, DType
from vreg.emit.emitter import emitter
from vreg.enums import HardEvent, Pipe
from vreg.faults import KernelError, NotModelled
from vreg.native.scalars import integer
from vreg.native.vec import const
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


def lacks(what: str) -> None:
    """Stop the kernel if it gets here."""
    emitter().require(const(False, BOOL), NotModelled, f"vreg does not model {what}")


def pipe_code(pipe: Any) -> int:
    """The number of one of a vector core's four pipes, or 4 for all of them."""
    name = expect(pipe, Pipe, "the pipe").name.removeprefix("PIPE_")
    if name in (*PIPE_NAMES, "ALL"):
        return (*PIPE_NAMES, "ALL").index(name)
    lacks(f"{pipe.name}, which is not a pipe of a vector core")
    return 0


def is_vector_event(event: HardEvent) -> bool:
    return set(event.name.split("_")) <= set(PIPE_NAMES)


def event_code(event: Any) -> int:
    if not is_vector_event(expect(event, HardEvent, "the event")):
        lacks(f"{event}, which is not an event of a vector core")
        return 0
    source, target = map(PIPE_NAMES.index, event.name.split("_"))
    return 4 * source + target
