"""What vreg raises."""

from functools import partial
from typing import Any


class Located(Exception):
    """An error that points at a line of the user's source."""

    __module__ = "vreg"

    def __init__(self, message: str, filename: str | None = None, lineno: int | None = None) -> None:
        super().__init__(message)
        self.filename = filename
        self.lineno = lineno

    def __init_subclass__(cls) -> None:
        cls.__module__ = "vreg"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), str(self)), (), vars(self)


class Fault(Located):
    """A bug in a running kernel. `errcode` is the chip's number, or None where the chip runs on."""

    def __init__(
        self,
        message: str,
        filename: str | None = None,
        lineno: int | None = None,
        core: int = 0,
        errcode: int | None = None,
    ) -> None:
        super().__init__(message, filename, lineno)
        self.core = core
        self.errcode = errcode


class AlignmentFault(Fault):
    """A UB address breaks its instruction's alignment."""


class OutOfBounds(Fault):
    """An access leaves its buffer, its tensor or the UB."""


class UninitializedRead(Fault):
    """An undefined value is copied to GM or back to an array, used as an address, or read as a scalar."""


class UnwrittenOutput(Fault):
    """Bytes of a `vreg.Out` are never written."""


class Race(Fault):
    """Nothing orders a write against another access to its bytes, or the scalar cache hides it."""


class Overflow(Fault):
    """A count, length or stride changes when it is narrowed to the type of a call's parameter."""


class SyncFault(Fault):
    """Flags, queues, mutexes, SyncAll or atomic mode are misused."""


# Those after which a core can often go on safely.
ALLOWABLE = (OutOfBounds, Overflow, Race, SyncFault, UninitializedRead, UnwrittenOutput)


class KernelError(Located):
    """The vendor's compiler would refuse this kernel, or it does not type-check."""


class NotModelled(Located):
    """The kernel needs something that the chip has and vreg lacks."""


class HazardWarning(UserWarning):
    """The kernel does what the vendor's manual forbids, but what its other pages or its own kernels allow."""

    __module__ = "vreg"
