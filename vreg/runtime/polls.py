"""The calls around a loop that only waits. `vreg.launch.polls` says when the core must stop in one."""

from collections.abc import Collection, Sequence
from typing import Any

from vreg.checks import clocks, scalar_cache
from vreg.dtypes import BOOL, I64, unsigned
from vreg.native.functions import c_int, extern, native, stack
from vreg.native.scalars import integer
from vreg.native.structs import Bytes, Ints
from vreg.native.vec import IRValue
from vreg.native.waits import Reading
from vreg.runtime import cores
from vreg.state.addresses import position_of
from vreg.state.codes import Misuse, Notice
from vreg.state.core import WATCHED, Clock, Core, notify, tensor_of
from vreg.state.findings import misuse

# With more blocks than cores, no block can stop for another. A loop that need not wait still ends by itself.
MOST_LONE_TRIPS = 2**20

# What such a loop may call, by the modules and names of this library.
READS = {"scalar.reach_gm", "scalar.read_ub"}
FRESH = {"scalar.read_past_cache", "scalar.clean_line", "scalar_cache.clean_all"}
ATOMIC, COUNTING = "polls.note_atomic", "polls.note_count"
WITHOUT_EFFECTS = {
    *READS,
    *FRESH,
    *(ATOMIC, COUNTING),
    *("polls.begin", "polls.repeat", "polls.end", "turns.wait", "copies.lock", "copies.unlock"),
    *("scalar.barrier", "sync.pipe_barrier", "sync.set_flag", "sync.wait_flag", "vector.step"),
    *("findings.fail", "findings.complain", "interrupts.poll", "trace.append", "trace.flush"),
    *("printing.say", "printing.add_span"),
}


def _short(natives: Collection[str]) -> set[str]:
    return {".".join(each.split(".")[-2:]) for each in natives}


def reads_memory(natives: Collection[str]) -> Reading:
    called = _short(natives)
    if COUNTING in called:
        return Reading.COUNTING
    if ATOMIC in called:
        return Reading.ATOMIC
    return Reading.NONE if called.isdisjoint({*READS, "scalar.read_past_cache"}) else Reading.PLAIN


def reads_fresh(natives: Collection[str]) -> bool:
    return not _short(natives).isdisjoint(FRESH)


def has_effects(natives: Collection[str]) -> bool:
    return not _short(natives) <= WITHOUT_EFFECTS


def digest(state: Sequence[IRValue]) -> Any:
    """One word for the run-time values of a loop's state."""
    word: Any = integer(0)
    for each in state:
        bits = each if each.dtype == BOOL else each.view(unsigned(each.dtype.itemsize))
        word = (word + bits.astype(I64)) * 0x2545F4914F6CDD1D
    return word


@native
def pause(core: Core, kind: int, site: int) -> None:
    """Stop for the other cores, unless `kind` is 0. No pipe waits, and nothing is signalled."""
    if kind:
        depth = core.wait_depth
        cores.hand_over(core, kind, 0, Clock(stack(40).address), True, site)
        core.wait_depth = depth


@native
def begin(core: Core, site: int) -> None:
    if core.launch.observer:
        core.wait_depth += 1
        notify(core, Notice.BEGIN, site)


@native
def repeat(core: Core, state: int, site: int) -> None:
    """Before each further trip. `state` is a digest of the loop's."""
    launch = core.launch
    if core.wait_depth:
        pause(core, notify(core, Notice.REPEAT, site, state + core.cycle_reads), site)
    elif launch.blocks > launch.cores:
        core.lone_trips += 1
        if core.lone_trips > MOST_LONE_TRIPS:
            misuse(core, Misuse.TOO_MANY_BLOCKS, site, launch.blocks, launch.cores, True)


@native
def end(core: Core, site: int) -> None:
    if core.wait_depth:
        core.wait_depth -= 1
        pause(core, notify(core, Notice.END, site), site)
        if not core.wait_depth:
            scalar_cache.for_each_line(core, scalar_cache.END_WAIT)


@native
def note_atomic(core: Core, word: int, size: int, old: int, site: int) -> None:
    """After a scalar atomic operation, which found the bits `old`."""
    if core.launch.observer:
        tensor, held = tensor_of(core, word), stack(8)
        Ints(held.address)[0] = old
        host: Bytes = tensor.host + position_of(word)
        address = tensor.base + position_of(word) if tensor.flags & WATCHED else -1
        before = held.address if c_int(extern("memcmp", held, host, size)) else 0
        clocks.tick(core)
        pause(core, notify(core, Notice.ATOMIC, site, address, size, before), site)


@native
def note_count(core: Core, word: int, size: int, old: int, site: int) -> None:
    """The same, under a name that tells `reads_memory` of an addition."""
    note_atomic(core, word, size, old, site)
