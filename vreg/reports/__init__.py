"""Turning the numbers that compiled code recorded into exceptions and words."""

import warnings
from collections.abc import Iterable
from typing import Any

from vreg.faults import Fault, HazardWarning, Located
from vreg.reports import bounds, cautions, operands, races, scalar_cache, synchronisation, undefined
from vreg.reports.scene import Scene
from vreg.state.addresses import PLACE_BITS, PLACE_MASK
from vreg.state.codes import Origin, Problem


def _raised(scene: Scene, index: int, *_: int) -> BaseException:
    cls, arguments = scene.launch.program.errors[index]
    if issubclass(cls, Fault):
        return scene.fault(cls, " ".join(arguments), [("", "", scene.place)])
    error = cls(*arguments)
    if isinstance(error, Located):
        error.filename, error.lineno = scene.lines(scene.place)[0]
    error.add_note("\n".join([f"on core {scene.core.block}, at", *scene.rows(("", "", scene.place))]))
    return error


WRITERS: dict[int, Any] = {
    Problem.RAISED: _raised,
    Problem.NO_MEMORY: lambda *_: MemoryError("no memory is left for the record of accesses to GM"),
    Problem.SYNC: synchronisation.misuse,
    **bounds.WRITERS,
    **operands.WRITERS,
    **races.WRITERS,
    **scalar_cache.WRITERS,
    **undefined.WRITERS,
}


def explain(core: Any, launch: Any) -> BaseException:
    """The exception for the problem that `core`, a ctypes `Core`, has recorded."""
    return WRITERS[core.problem](Scene(core, launch), *core.details[:6])


def reads_unwritten_gm(core: Any) -> bool:
    copied = core.problem == Problem.UNDEFINED_IN_UB and core.details[3] >> PLACE_BITS == Origin.UNWRITTEN_GM
    return copied or core.problem == Problem.UNDEFINED_IN_GM


def warn(hazards: Iterable[int], launch: Any) -> None:
    scene = Scene(None, launch)
    for warning in sorted(hazards):
        kind, other = divmod(warning >> PLACE_BITS, 1 << PLACE_BITS)
        place = warning & PLACE_MASK
        text = cautions.WRITERS[kind](scene, place, other)
        warnings.warn_explicit(text, HazardWarning, *scene.lines(place)[0])
