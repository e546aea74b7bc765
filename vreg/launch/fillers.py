"""Telling whether a kernel's use of a copy's filler is harmless.

A burst with no padding is filled up to 32 bytes with its own first element. A maximum or a test of equality
may take that in; a sum or a copy to GM must not. The filler has those values but counts as undefined, and
a fault that it causes is put off. The launch then runs again, with a defined filler that repeats another
element of each burst. If the results are the same, the fault becomes a warning.
"""

import warnings
from collections.abc import Callable
from typing import Any

from vreg.faults import Fault, HazardWarning
from vreg.launch.retrial import Inputs, have_changed
from vreg.reports import undefined
from vreg.runtime.transfers.fillers import HIGHER, LOWER
from vreg.state.codes import Origin


def defer(launch: Any, core: Any, fault: Fault) -> bool:
    """Whether the core may go on after the fault that it has recorded."""
    if launch.filler or undefined.cause_of(core) != Origin.FIRST_ELEMENT:
        return False
    launch.deferred.append(fault)
    return True


def _outcome(launch: Any, run: Callable[[], None], inputs: Inputs, filler: int) -> str | bool:
    """The text of the error under another filler, or else whether the results are the first run's."""
    launch.filler = filler
    try:
        with inputs.restored() as results:
            launch.run_again(run)
            return not have_changed(results)
    except Exception as error:
        return str(error)


def judge(launch: Any, run: Callable[[], None], inputs: Inputs, error: Exception | None) -> None:
    """Raise the first fault that was put off, unless the filler makes no difference.

    `error` is what ended the first run, if anything did.
    """
    faults = sorted(launch.deferred, key=lambda each: each.core)
    expected = True if error is None else str(error)
    if all(_outcome(launch, run, inputs, filler) != expected for filler in (HIGHER, LOWER)):
        raise faults[0] from None
    if error is not None:
        raise error
    for (filename, lineno), fault in {(x.filename, x.lineno): x for x in reversed(faults)}.items():
        warnings.warn_explicit(undefined.harmless_filler(fault), HazardWarning, filename, lineno)
