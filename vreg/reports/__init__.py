"""Turning the numbers that compiled code recorded into exceptions and words."""

import ctypes
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from vreg.faults import Fault, HazardWarning, Located
from vreg.reports import (
    bounds,
    cautions,
    operands,
    printed,
    races,
    scalar_cache,
    simt,
    synchronisation,
    undefined,
    variables,
)
from vreg.reports.scene import Scene
from vreg.state.addresses import PLACE_BITS, PLACE_MASK
from vreg.state.codes import Origin, Problem


def _reported(scene: Scene, index: int, *numbers: int) -> BaseException:
    cls, (message,) = scene.launch.program.errors[index]
    return _error(scene, cls, (message.format(*numbers),))


def _with_message(scene: Scene, *_: int) -> BaseException:
    cls, _is_labelled, text = printed.described(np.array(scene.core.message), scene.launch.program.errors)
    return _error(scene, cls, (text.rstrip("\n"),))


def _error(scene: Scene, cls: type[BaseException], arguments: tuple[str, ...]) -> BaseException:
    if issubclass(cls, Fault):
        return scene.fault(cls, " ".join(arguments), [("", "", scene.place)])
    if issubclass(cls, Located):
        return cls("\n".join([*arguments, *scene.rows(("", "", scene.place))]), *scene.lines(scene.place)[0])
    error = cls(*arguments)
    thread = f", thread {scene.core.simt_thread - 1}" * bool(scene.core.simt_thread)
    error.add_note("\n".join([f"on core {scene.core.block}{thread}, at", *scene.rows(("", "", scene.place))]))
    return error


WRITERS: dict[int, Any] = {
    Problem.RAISED: lambda scene, index, *_: _error(scene, *scene.launch.program.errors[index]),
    Problem.REPORTED: _reported,
    Problem.WITH_MESSAGE: _with_message,
    Problem.NOT_LINKED: lambda scene, *_: scene.launch.program.image.failures.pop(
        ctypes.addressof(scene.core)
    ),
    **variables.WRITERS,
    Problem.NO_MEMORY: lambda *_: MemoryError("no memory is left for the record of accesses to GM"),
    Problem.SYNC: synchronisation.misuse,
    **bounds.WRITERS,
    **operands.WRITERS,
    **races.WRITERS,
    **scalar_cache.WRITERS,
    **simt.WRITERS,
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
    for warning in sorted(each % 2**64 for each in hazards):  # its kind may reach the sign bit
        kind, other = divmod(warning >> PLACE_BITS, 1 << PLACE_BITS)
        place = warning & PLACE_MASK
        text = cautions.WRITERS[kind](scene, place, other)
        warnings.warn_explicit(text, HazardWarning, *scene.lines(place)[0])
