"""SIMT calls in the table of calls. Most have two names: `Simt::AtomicAdd` and C's `asc_atomic_add`."""

from collections.abc import Callable
from typing import Any

from vreg.ascendc.table import CALLS, Call
from vreg.dtypes import ELEMENTS
from vreg.emit.table import Overload
from vreg.simt import counting

SIMT = "AscendC::Simt"
C_NAMES = "vreg::simt"  # the header opens it to all code, so its names cannot clash with those of <cmath>


class SimtCall(Call):
    __doc__ = Call.__dict__["__doc__"]

    def __repr__(self) -> str:
        return f"Simt.{self.__name__}"

    def apply(self, overload: Overload, operands: dict[str, Any]) -> Any:
        result = super().apply(overload, operands)
        counting.count_call(overload.family, operands.values())
        return result


def enter(define: Callable[..., Any], cpp: str | tuple[str, ...], *names: str, **details: Any) -> None:
    """A name that starts with a capital is in `Simt`, and any other is one of C's."""
    details = {"dtypes": (*ELEMENTS, None)} | details  # None where the operands give the type
    for name in names:
        namespace = SIMT if name[0].isupper() else C_NAMES
        entry = CALLS.setdefault((namespace, name), SimtCall(name, namespace))
        entry.overload(family=names[0], cpp=cpp, **details)(define)


def simt_call(
    cpp: str | tuple[str, ...], *aliases: str, **details: Any
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def add(define: Callable[..., Any]) -> Callable[..., Any]:
        enter(define, cpp, define.__name__, *aliases, **details)
        return define

    return add
