"""Stopping a kernel that is still running: loops and copies spend fuel, and look up when it runs out."""

from vreg.native.functions import atomic, c_int, extern, native
from vreg.state.codes import Problem
from vreg.state.core import Core
from vreg.state.findings import fail

FUEL = 1 << 20  # loop trips; a few milliseconds


def spend(core: Core, amount: int) -> None:
    core.fuel -= amount
    if core.fuel < 0:
        poll(core)


@native
def poll(core: Core) -> None:
    core.fuel = FUEL
    if core.interruptible:
        extern("PyEval_RestoreThread", core.thread)
        if c_int(extern("PyErr_CheckSignals")):  # the exception stays set, and ctypes raises it
            atomic("xchg", core.launch, "last_block", -1)
        core.thread = extern("PyEval_SaveThread")
    if core.block > atomic("or", core.launch, "last_block", 0):
        fail(core, Problem.STOPPED, 0)
