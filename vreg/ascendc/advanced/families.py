"""Entering a high-level call. Most come with and without scratch, and many differ only in a formula."""

import functools
import inspect
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Any

from vreg.ascendc.advanced.tiles import SCRATCH, long
from vreg.ascendc.table import Call
from vreg.dtypes import U8
from vreg.emit.operands import Local
from vreg.emit.pointer import Pointer
from vreg.emit.table import Overload

REUSE = "bool isReuseSource = false"
_NAME = "sharedTmpBuffer"


class Scratch(Enum):
    OPTIONAL = auto()
    REQUIRED = auto()
    OF_BYTES = auto()  # optional, and in Python only its type tells it from another overload's operand


class _WithBytes(Overload):
    def match(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any] | None:
        given = (dict(zip(self.signature.parameters, arguments, strict=False)) | keywords).get(_NAME)
        return (
            super().match(arguments, keywords) if isinstance(given, Pointer) and given.dtype == U8 else None
        )


def enter(
    name: str,
    define: Callable[..., Any],
    cpp: str | tuple[str, ...],
    scratch: Scratch = Scratch.OPTIONAL,
    **details: Any,
) -> Call:
    """Enter `define`. If it has a `sharedTmpBuffer`, a second overload lacks it and passes None."""
    entry, forms = Call("").named(name), (cpp,) if isinstance(cpp, str) else cpp
    entry.overload(cpp=tuple(each.replace(_NAME, SCRATCH) for each in forms), **details)(long(define))
    if scratch is Scratch.OF_BYTES:
        entry.overloads[-1] = _WithBytes(**vars(entry.overloads[-1]))
    if _NAME in define.__annotations__ and scratch is not Scratch.REQUIRED:
        shorter = Variant(define, fixed={_NAME: None}, doc="The same, with no scratch given.")
        entry.overload(cpp=tuple(each.replace(f" {_NAME},", "") for each in forms), **details)(shorter)
    return entry


def high_level(
    cpp: str | tuple[str, ...], name: str = "", **details: Any
) -> Callable[[Callable[..., Any]], Call]:
    """`enter` as a decorator."""
    return lambda define: enter(name or define.__name__, define, cpp, **details)


def tensors(element: str, *names: str) -> str:
    """The C++ declarations of tensors whose element type is not `T`."""
    return ", ".join(f"const LocalTensor<{element}>& {name}" for name in names)


class Variant:
    """`define` with the parameters in `fixed` filled in, and those in `kinds` annotated anew."""

    def __init__(
        self,
        define: Callable[..., None],
        fixed: Mapping[str, Any],
        doc: str = "",
        kinds: Mapping[str, Any] = {},
    ) -> None:
        self.define, self.fixed = define, fixed
        annotations = {**define.__annotations__, **kinds}
        self.__annotations__ = {
            name: Local if name == _NAME else kind for name, kind in annotations.items() if name not in fixed
        }
        self.__doc__, self.__module__ = doc or define.__doc__, define.__module__
        long(self)

    @functools.cached_property
    def __signature__(self) -> inspect.Signature:
        """Made on first use, so that importing vreg does not wait for it."""
        signature = inspect.signature(self.define)
        return signature.replace(
            parameters=[each for each in signature.parameters.values() if each.name not in self.fixed]
        )

    def __call__(self, **operands: Any) -> None:
        self.define(**operands, **self.fixed)
