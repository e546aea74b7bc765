"""One call of an operator, beside its reference."""

import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from vreg.faults import HazardWarning, Located, NotModelled
from vreg.launch.writers import Writers
from vreg.operators import Arguments, Operator, Tolerance, named_by
from vreg.settings import noting
from vreg.sweep.catalog import describe
from vreg.sweep.compare import Comparison, compare
from vreg.sweep.inputs import is_float


class Verdict(StrEnum):
    PASS = "pass"
    MISMATCH = "mismatch"
    FAULT = "fault"
    UNSUPPORTED = "unsupported"
    SKIPPED = "skipped"

    @property
    def failed(self) -> bool:
        return self in (Verdict.MISMATCH, Verdict.FAULT)


@dataclass
class Trial:
    """What a call gave. `error` is what it raised, or else the first HazardWarning of a call that ended."""

    verdict: Verdict
    reason: str
    error: Exception | None = None
    outputs: tuple[np.ndarray, ...] = ()
    comparisons: list[Comparison] = field(default_factory=list)

    @classmethod
    def stopped_by(cls, error: Exception) -> "Trial":
        if isinstance(error, MemoryError):
            return cls(Verdict.SKIPPED, str(error) or "the host ran out of memory", error)
        if isinstance(error, ValueError | NotModelled):
            return cls(Verdict.UNSUPPORTED, str(error), error)
        return cls(Verdict.FAULT, report(error), error)


def report(error: Exception) -> str:
    if where := [note for note in getattr(error, "__notes__", ()) if note.startswith("on core ")]:
        return "\n".join([f"{type(error).__name__}: {error}", *where])  # the kernel's own exception
    own = isinstance(error, Located | HazardWarning)
    return f"vreg.{type(error).__name__}: {error}" if own else describe(error)


def check_bug(operator: Operator, bug: str | None) -> None:
    names = [known.name for known in operator.bugs]
    if bug is not None and bug not in names:
        raise ValueError(f"{operator.name} has no bug {bug!r}; it has {', '.join(names) or 'none'}")


def run_trial(
    operator: Operator, arguments: Arguments, bug: str | None = None, tolerances: Sequence[Tolerance] = ()
) -> Trial:
    """Call the operator on these arrays, and compare. `tolerances` are a sheet's, one for each output."""
    # The operator gets copies, so that one that works in place cannot change what the reference sees.
    given = {name: x.copy("K") if isinstance(x, np.ndarray) else x for name, x in arguments.items()}
    try:
        with hazards_raised() as hazards, noting(writers := Writers()):
            outputs = _arrays(operator.function, given | ({"bug": bug} if bug else {}))
    except Exception as error:
        return Trial.stopped_by(error)
    del given
    try:
        with np.errstate(all="ignore"):
            expected = _arrays(operator.reference, named_by(operator.reference, arguments))
    except Exception as error:
        return Trial(Verdict.FAULT, f"the reference raised {describe(error)}", error, outputs)
    if len(outputs) != len(expected):
        reason = f"the operator gave {len(outputs)} outputs, and the reference {len(expected)}"
        return Trial(Verdict.MISMATCH, reason, None, outputs)

    comparisons = []
    for i, (output, wanted) in enumerate(zip(outputs, expected, strict=True)):
        from_sheet = tolerances[i : i + 1] or tolerances[-1:]
        comparisons.append(compare(output, wanted, _tolerance(operator, output, arguments, from_sheet)))
    hazard = hazards[0] if hazards else None
    wrong = [
        f"output {i}: {c.detail}{writers.explain(c.address)}"
        for i, c in enumerate(comparisons)
        if not c.matches
    ]
    reason = "\n".join([*wrong, *dict.fromkeys(map(report, hazards))])
    return Trial(Verdict.MISMATCH if wrong else Verdict.PASS, reason, hazard, outputs, comparisons)


def _arrays(function: Callable[..., Any], arguments: Arguments) -> tuple[np.ndarray, ...]:
    result = function(**arguments)
    arrays = tuple(map(np.asarray, result if isinstance(result, tuple) else (result,)))
    if not arrays or any(array.dtype.kind in "OSU" for array in arrays):
        raise TypeError(f"{function.__name__} must return an array or a tuple of arrays, not {result!r:.60}")
    return arrays


def _tolerance(
    operator: Operator, output: np.ndarray, arguments: Arguments, from_sheet: Sequence[Tolerance]
) -> Tolerance:
    # Like the vendor's tool, apply a sheet's tolerance to floats of 8 bits or more only.
    if from_sheet and is_float(output.dtype) and "float4" not in output.dtype.name:
        return from_sheet[0]
    own = operator.tolerance
    return own if isinstance(own, Tolerance) else own(output.dtype, arguments)


@contextmanager
def hazards_raised() -> Iterator[list[Exception]]:
    """Collect HazardWarnings. Only the main thread may: the warning filters belong to the whole process."""
    found: list[Exception] = []
    if threading.current_thread() is not threading.main_thread():
        yield found
        return
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", HazardWarning)
        yield found
    for warning in caught:
        if isinstance(warning.message, HazardWarning):
            found.append(warning.message)
        else:
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
