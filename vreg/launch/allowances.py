"""Faults that the user has set aside. A core that could go on after a fault asks here whether it may."""

import ctypes
import re
import warnings
from collections.abc import Mapping
from typing import Any

from vreg import reports
from vreg.faults import Fault, HazardWarning
from vreg.native.context import Line
from vreg.native.structs import ctype
from vreg.reports.scene import Row, Scene
from vreg.reports.source import source_line
from vreg.state.core import Core

COMMENT = re.compile(r"(?:#|//|/\*).*\bvreg:\s*allow\s*\(([^)]*)\)")
Allowed = Mapping[tuple[object, ...], Fault]  # the first of each class at each place


class _Witness(Scene):
    """It remembers the lines that a report shows."""

    def __init__(self, core: Any, launch: Any) -> None:
        super().__init__(core, launch)
        self.shown: list[Line] = list(self.lines(self.place))

    def rows(self, *rows: Row) -> list[str]:
        self.shown += [line for _, _, place in rows for line in self.lines(place)]
        return super().rows(*rows)


def allowed_on(line: Line) -> list[str]:
    found = COMMENT.search(source_line(*line))
    return re.findall(r"\w+", found[1]) if found else []


def _may_go_on(address: int, launch: Any) -> bool:
    """Called by compiled code, on any thread, with the problem recorded in the core."""
    core: Any = ctype(Core).from_address(address)
    block = core.block  # a report may change it, and the launch then explains the problem again
    try:
        launch.update_program()
        scene = _Witness(core, launch)
        fault = reports.WRITERS[core.problem](scene, *core.details[:6])
        name = type(fault).__name__
        if type(fault) not in launch.options.allow and not any(name in allowed_on(x) for x in scene.shown):
            return False
    except BaseException:  # ctypes would print it and return any number; the launch explains it again
        return False
    finally:
        core.block = block
    key = name, *scene.lines(scene.place), core.details[0] if not scene.place else 0
    first = launch.allowed.setdefault(key, fault)
    if fault.core < first.core:
        launch.allowed[key] = fault
    return True


_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64, ctypes.py_object)(_may_go_on)
JUDGE = ctypes.cast(_CALLBACK, ctypes.c_void_p).value


def warn(allowed: Allowed) -> None:
    for fault in sorted(allowed.values(), key=lambda each: (each.filename, each.lineno, str(each))):
        text = f"allowed {type(fault).__name__}: {fault}"
        warnings.warn_explicit(text, HazardWarning, fault.filename or "", fault.lineno or 0)
