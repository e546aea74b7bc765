"""Scalar atomic operations run in the order of the cores, whatever the host's threads do.

A core's first one in a phase waits until every lower core has finished or has reached SyncAll. So if each
core takes a ticket with AtomicAdd, core 5 always gets ticket 5, and a fault that follows from the ticket is
always on the same core. Blocks start in order, so the cores that are waited for are running.
"""

from vreg.native.functions import atomic, extern, native
from vreg.state.codes import Problem
from vreg.state.core import Core, LaunchState
from vreg.state.findings import fail
from vreg.state.interrupts import poll

EAGER_TRIES = 64
NAP_MICROSECONDS = 100


@native
def wait(core: Core) -> None:
    launch, tries = core.launch, 0
    while (first := atomic("or", launch, "first_running", 0)) < core.block:
        if atomic("or", launch.progress[first], "is_over", 0):
            atomic("max", launch, "first_running", first + 1)
        elif atomic("or", launch, "last_block", 0) < core.block:
            fail(core, Problem.STOPPED, 0)
        elif (tries := tries + 1) < EAGER_TRIES:
            extern("sched_yield")
        else:
            extern("usleep", NAP_MICROSECONDS)
            poll(core)


def pass_on(core: Core) -> None:
    """This core does nothing more in this phase."""
    if core.block < core.launch.blocks:  # a core that is stopped before its first block has an old number
        atomic("xchg", core.launch.progress[core.block], "is_over", 1)


def restart(launch: LaunchState) -> None:
    launch.first_running = 0
    for block in range(launch.blocks):
        launch.progress[block].is_over = 0
