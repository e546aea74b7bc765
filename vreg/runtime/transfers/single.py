"""Copies of one burst with no padding at its sides, as most are.

They are those of `vreg.runtime.transfers.copies`, compiled again with these operands as constants, and with
the usual cases of the checks in line. Only hot code calls them, so a first result does not wait for them.
"""

from vreg.native.functions import native
from vreg.runtime.transfers import copies
from vreg.runtime.transfers.copies import INWARD, OUTWARD, Bursts
from vreg.state.core import Core


@native
def copy_in(
    core: Core, ub: int, source: int, length: int, pattern: int, itemsize: int, style: int, site: int
) -> None:
    if core.loop_modes[INWARD].inner:
        return copies.copy_in(core, ub, source, 1, length, 0, 0, 0, 0, pattern, itemsize, style, site)
    burst = Bursts(1, length, 0, 0, is_single=True)
    copies.inward(core, ub, source, burst, 0, 0, pattern, itemsize, style, site)


@native
def copy_out(core: Core, target: int, ub: int, length: int, itemsize: int, style: int, site: int) -> None:
    if core.loop_modes[OUTWARD].inner:
        return copies.copy_out(core, target, ub, 1, length, 0, 0, itemsize, style, site)
    copies.outward(core, target, ub, Bursts(1, length, 0, 0, is_single=True), itemsize, style, site)
