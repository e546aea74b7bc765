"""High-level calls on each element. They differ only in a formula, and come with and without scratch."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from vreg.ascendc.advanced.tiles import SCRATCH, long
from vreg.ascendc.table import Call
from vreg.emit.operands import Local

_NAME = "sharedTmpBuffer"


def enter(name: str, define: Callable[..., None], cpp: str | tuple[str, ...], **details: Any) -> Call:
    """Enter `define`. If it has a `sharedTmpBuffer`, a second overload lacks it and passes None."""
    entry, forms = Call("").named(name), (cpp,) if isinstance(cpp, str) else cpp
    entry.overload(cpp=tuple(each.replace(_NAME, SCRATCH) for each in forms), **details)(long(define))
    if _NAME in inspect.signature(define).parameters:
        shorter = variant(define, fixed={_NAME: None}, doc="The same, with no scratch given.")
        entry.overload(cpp=tuple(each.replace(f" {_NAME},", "") for each in forms), **details)(shorter)
    return entry


def high_level(
    cpp: str | tuple[str, ...], name: str = "", **details: Any
) -> Callable[[Callable[..., None]], Call]:
    """`enter` as a decorator."""
    return lambda define: enter(name or define.__name__, define, cpp, **details)


def variant(
    define: Callable[..., None], fixed: Mapping[str, Any], doc: str = "", kinds: Mapping[str, Any] = {}
) -> Callable[..., None]:
    """`define` with the parameters in `fixed` filled in, and those in `kinds` annotated anew."""

    def filled(**operands: Any) -> None:
        define(**operands, **fixed)

    signature = inspect.signature(define)
    kept = [each for each in signature.parameters.values() if each.name not in fixed]
    vars(filled)["__signature__"] = signature.replace(parameters=kept)
    annotations = {**define.__annotations__, _NAME: Local, **kinds}
    filled.__annotations__ = {each.name: annotations[each.name] for each in kept} | {"return": None}
    filled.__doc__ = doc or define.__doc__
    return long(filled)
