"""Definedness for runtime code that moves elements about in the UB."""

from vreg.checks import definedness
from vreg.checks.bits import first_set
from vreg.native.functions import native
from vreg.state.core import Buffer, Core


@native
def flaw_in(core: Core, buffer: Buffer, start: int, length: int, site: int) -> int:
    """Why the first undefined byte of a range is so, or 0 if there is none."""
    at = first_set(core.undefined, start, start + length) if core.checks else start + length
    return definedness.origin_at(core, buffer, at, site) if at < start + length else 0


@native
def settle(core: Core, buffer: Buffer, start: int, length: int, flaw: int) -> None:
    """Record a write of bytes for which `flaw_in` gave `flaw`."""
    if flaw:
        definedness.undefine(core, start, start + length, flaw)
    elif core.checks:
        definedness.define(core, buffer, start, start + length)


@native
def require_known(core: Core, buffer: Buffer, use: int, start: int, length: int, site: int) -> None:
    if core.checks:
        definedness.require_defined(core, buffer, use, start, start + length, site)
