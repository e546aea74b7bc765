"""Settings for the calls inside a `with vreg.options(...)` block."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple, get_args

from vreg.chip import Chip
from vreg.faults import ALLOWABLE, Fault

HOST_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
Tier = Literal["auto", "cold", "hot"]


class Options(NamedTuple):
    checks: bool = True
    step: bool = False
    threads: int = HOST_CORES
    chip: Chip = Chip()
    profiles: tuple[Any, ...] = ()
    allow: tuple[type[Fault], ...] = ()
    writers: Any = None  # a `vreg.launch.writers.Writers`
    marks: int = 0  # see `vreg.cpp.coverage`
    tier: Tier = "auto"


_ALLOWABLE_NAMES = ", ".join(each.__name__ for each in ALLOWABLE)
_DEFAULTS = Options()
_current = ContextVar("options", default=_DEFAULTS)


def get_options() -> Options:
    """The settings in force in this thread."""
    return _current.get()


@contextmanager
def options(
    *,
    checks: bool | None = None,
    step: bool | None = None,
    threads: int | None = None,
    chip: Chip | None = None,
    allow: Iterable[type[Fault]] | None = None,
    tier: Tier | None = None,
) -> Iterator[Options]:
    """Change settings for this thread, like `np.errstate`. Those left out stay as they are.

    checks:  False leaves the chip's own traps, and the bounds that protect this process.
    step:    True runs kernels in the Python interpreter, for breakpoint() and vreg.peek().
    threads: how many cores run at once on the host.
    chip:    the machine.
    allow:   faults, such as vreg.Race, that become a HazardWarning wherever the run can go on safely.
    tier:    "auto" starts with code that is quick to make, and optimises what runs for long.
             "cold" never optimises a kernel, and "hot" does so before its first call.
    """
    if threads is not None and (not hasattr(threads, "__index__") or threads < 1):
        raise ValueError(f"threads must be a positive integer, not {threads!r}")
    if chip is not None and not isinstance(chip, Chip):
        raise TypeError(f"chip must be a vreg.Chip, not {chip!r}")
    if tier is not None and tier not in get_args(Tier):
        raise ValueError(f"tier must be 'auto', 'cold' or 'hot', not {tier!r}")
    for name, value in (("checks", checks), ("step", step)):
        if value not in (None, True, False):
            raise TypeError(f"{name} must be True or False, not {value!r}")
    given: dict[str, Any] = {"checks": checks, "step": step, "threads": threads, "chip": chip, "tier": tier}
    if allow is not None:
        given["allow"] = (allow,) if isinstance(allow, type | str) else tuple(allow)
        for fault in given["allow"]:
            if fault not in ALLOWABLE:
                raise ValueError(f"allow takes the classes {_ALLOWABLE_NAMES}, not {fault!r}")
    token = _current.set(
        get_options()._replace(**{name: value for name, value in given.items() if value is not None})
    )
    try:
        yield get_options()
    finally:
        _current.reset(token)


def fault_named(name: str) -> type[Fault]:
    """A class that `allow` takes."""
    for fault in ALLOWABLE:
        if fault.__name__ == name.removeprefix("vreg."):
            return fault
    raise ValueError(f"{name!r} is not a fault that can be allowed; those are {_ALLOWABLE_NAMES}")


@contextmanager
def marking(address: int) -> Iterator[None]:
    """Say where the launches in the block mark the code that they run."""
    token = _current.set(get_options()._replace(marks=address))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def noting(writers: object) -> Iterator[None]:
    """Have the launches in the block tell `writers` what they write."""
    token = _current.set(get_options()._replace(writers=writers))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def profiling(profile: Any) -> Iterator[Any]:
    """Add each launch in the block to `profile`, and to the profiles of the blocks around it."""
    token = _current.set(get_options()._replace(profiles=(*get_options().profiles, profile)))
    try:
        yield profile
    finally:
        _current.reset(token)
