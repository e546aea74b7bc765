"""Building a program and running it."""

import os
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from vreg.cpp.loading import StrPath, define
from vreg.cpp.source.build import Request
from vreg.faults import Located
from vreg.host.child import ending
from vreg.host.errors import Crashed
from vreg.programs.build import ProgramBuilder
from vreg.programs.device import Device, Launched
from vreg.programs.memory import report
from vreg.settings import get_options


@dataclass(frozen=True)
class Program:
    """One of the `sources` has `main`. The other fields are those of `vreg.load_cpp`."""

    sources: Sequence[StrPath]
    include_dirs: Sequence[StrPath] = ()
    defines: Mapping[str, object] = field(default_factory=dict)
    libraries: Sequence[StrPath] = ()


class Outcome(NamedTuple):
    """`status` is what `main` returned, or None if `error` ended the program."""

    status: int | None
    launches: list[Launched]
    error: Located | Crashed | None


def run_program(program: Program, arguments: Sequence[str] = (), stdout: int | None = None) -> Outcome:
    """Runs it in the present folder, under the options and profiles in force. `stdout` is a descriptor for
    the host code's output. Raises BuildError if that code does not build."""
    sources, include_dirs, libraries = (
        [Path(each).resolve() for each in dict.fromkeys(paths)]
        for paths in (program.sources, program.include_dirs, program.libraries)
    )
    defines = {name: 1 if value is None else value for name, value in program.defines.items()}
    shared = (
        tuple(map(str, include_dirs)),
        tuple(define(*x) for x in defines.items()),
        tuple(map(str, libraries)),
    )
    units = [Request(str(each), "", *shared, is_built=True, is_program=True) for each in sources]
    executable = ProgramBuilder(sources, include_dirs, libraries, defines).executable()
    ours, theirs = socket.socketpair()
    settings = {"VREG_PROGRAM_CHANNEL": theirs.fileno(), "VREG_PROGRAM_CORES": get_options().chip.cores}
    with ours:
        with theirs:
            child = subprocess.Popen(
                [sources[0].stem, *arguments],
                executable=executable,
                stdout=stdout,
                pass_fds=[theirs.fileno()],
                env=os.environ | {name: str(value) for name, value in settings.items()},
            )
        device = Device(ours, units)
        try:
            device.serve()
            ours.close()
            status = child.wait()
        except Located as error:
            return Outcome(None, device.launches, error)
        finally:
            child.kill()
            child.wait()
    if status < 0:
        return Outcome(None, device.launches, _crash(status, device))
    return Outcome(status, device.launches, None)


def _crash(status: int, device: Device) -> Crashed:
    rows = [("after", device.line)]
    if status == -signal.SIGUSR2:
        headline = "the host memory of a copy is not all there"
        return Crashed(report(headline, [("copy", device.line)], "Check the host pointer and the count."))
    notes = ["Host code cannot read or write through a device pointer."] * (
        status in (-signal.SIGSEGV, -signal.SIGBUS) and bool(device.memory.allocations)
    )
    return Crashed(report(f"the host code {ending(status)}", rows, *notes))
