"""What can go wrong between an operator's folder and its launch."""


class HostError(Exception):
    """The base of this package's exceptions."""


class BuildError(HostError):
    """The folder is not laid out as an operator's, or its host code does not compile or link."""


class Missing(BuildError):
    """A header, a symbol or a compiler is missing. The message names it and says how to supply it."""


class BadCase(HostError, ValueError):
    """A case does not fit the operator's definition, or lacks values that tiling reads."""


class HostCodeError(HostError):
    """The operator's own code ran and gave no result. `log` is what it printed or logged as errors."""

    def __init__(self, reason: str, log: str = "") -> None:
        super().__init__(reason, log)
        self.reason = reason
        self.log = log

    def __str__(self) -> str:
        return f"{self.reason}:\n{self.log}" if self.log else self.reason


class Refused(HostCodeError):
    """Tiling or inference returned a failure: the operator does not support the case."""


class Crashed(HostCodeError):
    """Host code crashed, threw, exited or hung: a fault of the operator."""


class NoVariant(HostCodeError):
    """Tiling chose a key for which the folder builds no kernel: a fault of the operator."""
