"""Happens-before among a core's four pipes, as vector clocks.

Flags, queues, mutexes and barriers all come down to two steps: a pipe publishes its work to a
token, and a pipe waits for a token.
"""

from vreg.dtypes import I64
from vreg.native.functions import native, splat, stack
from vreg.native.vec import const, maximum, where
from vreg.state import trace
from vreg.state.addresses import LAST_TIME, PLACE_BITS, PLACE_MASK, RESTART_TIME, TICK
from vreg.state.codes import MTE2, MTE3, PIPES, Limit, Problem, S, V
from vreg.state.core import Clock, Core
from vreg.state.findings import fail

FOREVER = 2**63 - 1


def tick(core: Core) -> int:
    """A stamp above every earlier access and below every later one."""
    over = core.now | PLACE_MASK
    core.now += TICK
    if core.now > LAST_TIME:
        fail(core, Problem.OVER_LIMIT, 0, Limit.TIME, LAST_TIME - RESTART_TIME >> PLACE_BITS)
    return over


def publish(core: Core, pipe: int, token: Clock) -> None:
    """Put in `token` all that `pipe` has done or waited for."""
    trace.note_token(core, trace.PUBLISH, pipe, token)
    own = const(PIPES, I64) == splat(pipe, I64, 4)
    token.seen.store(0, where(own, splat(tick(core), I64, 4), core.clocks[pipe].seen.load(0, 4)))


def wait(core: Core, pipe: int, token: Clock) -> None:
    """Order `pipe`'s later work after `token`. The scalar pipe issues all work, so its waits hold for all."""
    trace.note_token(core, trace.WAIT, pipe, token)
    seen = token.seen.load(0, 4)
    if pipe == S:
        for each in PIPES:
            core.clocks[each].seen.store(0, maximum(core.clocks[each].seen.load(0, 4), seen))
    else:
        core.clocks[pipe].seen.store(0, maximum(core.clocks[pipe].seen.load(0, 4), seen))


def join(token: Clock, other: Clock) -> None:
    """Add to `token` all that `other` holds."""
    token.seen.store(0, maximum(token.seen.load(0, 4), other.seen.load(0, 4)))


@native
def order(core: Core, source: int, target: int) -> None:
    """A flag that is set and at once waited for."""
    token = Clock(stack(32).address)
    publish(core, source, token)
    wait(core, target, token)


@native
def drain(core: Core) -> None:
    """Order everything so far before everything to come."""
    over = splat(tick(core), I64, 4)
    for pipe in PIPES:
        core.clocks[pipe].seen.store(0, over)
    for pipe in (S, V):  # these two finish their work in order; the copy pipes do not
        core.clocks[pipe].seen[pipe] = FOREVER


def drain_copies(core: Core, pipe: int) -> None:
    if pipe in (MTE2, MTE3):
        core.clocks[pipe].seen[pipe] = tick(core)


def horizon(core: Core, use: int, earlier_use: int) -> int:
    """Accesses of `earlier_use` to the UB with stamps up to this one are over when one of `use` starts."""
    seen = core.clocks[use & 3].seen[earlier_use & 3]
    return max(seen, core.ub_barrier) if earlier_use & 3 == S and use & 3 != S else seen


def auto_synced(core: Core, use: int, earlier_use: int) -> bool:
    """Add the flag that the compiler's auto-sync would put between two unordered accesses, if any."""
    if core.launch.auto_sync and (use & 3 == S or earlier_use & 3 == S):
        order(core, earlier_use & 3, use & 3)
        return True
    return False
