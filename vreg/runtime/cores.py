"""Synchronisation between cores. Each call stops the core until `vreg.launch.signals` lets it go on."""

from vreg.checks import clocks, gm, nd_cache, scalar_cache
from vreg.native.functions import call_address, native, stack
from vreg.native.structs import Words
from vreg.runtime import buffers, sync, tensors, turns
from vreg.state import trace
from vreg.state.addresses import position_of
from vreg.state.codes import PIPES, Misuse, Problem, S, Stop, Use
from vreg.state.core import Clock, Core, TensorState, tensor_of
from vreg.state.findings import fail, misuse

SLOT_BYTES = 32


def end_phase(core: Core, keeps_accesses: bool) -> None:
    turns.pass_on(core)
    core.wait_depth = 0
    scalar_cache.for_each_line(core, scalar_cache.END_PHASE)
    nd_cache.note_writes(core, core.gm, True)
    gm.export(core, keeps_accesses)


@native
def hand_over(core: Core, kind: int, key: int, token: Clock, keeps_accesses: bool, site: int) -> None:
    """End this core's phase, and return when it may begin another."""
    launch = core.launch
    end_phase(core, keeps_accesses)
    if call_address(launch.barrier, core.block, site, kind, key, token):
        fail(core, Problem.STOPPED, 0)
    scalar_cache.for_each_line(core, scalar_cache.BEGIN_PHASE)
    nd_cache.note_writes(core, launch.phase, False)


def note_stop(core: Core, kind: int, key: int, after: int, before: int, site: int) -> None:
    key = (key ^ key >> 32) & 0x7FFFFFFF
    if kind != Stop.WAIT and kind != Stop.TAKE:
        trace.note(core, trace.SIGNAL, S if after == sync.ALL_PIPES else after, site, key, kind)
    if kind == Stop.WAIT or kind == Stop.TAKE or kind == Stop.MEET:
        trace.note(core, trace.AWAIT, S if before == sync.ALL_PIPES else before, site, key, kind)


@native
def stop(core: Core, kind: int, key: int, after: int, before: int, site: int) -> None:
    """Signal once the pipe `after` has done its work so far, and hold back the pipe `before`."""
    launch, token = core.launch, Clock(stack(40).address)
    if launch.blocks > launch.cores or not launch.barrier:
        misuse(core, Misuse.TOO_MANY_BLOCKS, site, launch.blocks, launch.cores, True)
    if after == sync.ALL_PIPES:
        sync.pipe_barrier(core, after)
        for pipe in PIPES:
            token.seen[pipe] = clocks.tick(core)
    else:
        clocks.publish(core, after, token)
    token.seen[4] = clocks.tick(core)  # the scalar pipe's own accesses are over in any case
    is_plain = kind == Stop.MEET and key == launch.blocks and after == sync.ALL_PIPES
    if is_plain:
        trace.note(core, trace.SYNC_ALL, trace.ALL, site)
    elif core.recorder:
        note_stop(core, kind, key, after, before, site)
    core.has_signalled |= not is_plain
    hand_over(core, kind, key, token, not is_plain, site)
    if after != sync.ALL_PIPES and kind in (Stop.MEET, Stop.WAIT):
        clocks.wait(core, S if before == sync.ALL_PIPES else before, token)


@native
def sync_all(core: Core, only_vector_cores: bool, after: int, before: int, site: int) -> None:
    if not only_vector_cores:
        misuse(core, Misuse.TOO_MANY_BLOCKS, site, core.launch.blocks, core.launch.cores, False)
    if after != sync.ALL_PIPES:
        sync.pipe_barrier(core, after)
    stop(core, Stop.MEET, core.launch.blocks, after, before, site)


def require_slots(core: Core, slots: int, own: int, scratch: int, count: int, site: int) -> TensorState:
    """The vendor's code polls `count` slots of GM through the UB, and needs the slot `own` to be cleared."""
    tensor, start, nbytes = tensor_of(core, slots), position_of(slots), count * SLOT_BYTES
    if start < 0 or start + nbytes > tensor.size:
        fail(core, Problem.OUTSIDE_TENSOR, site, Use.MTE2_READ, slots, start, start + nbytes)
    buffers.require_aligned(core, scratch, 32, Use.MTE2_WRITE, site)
    first = position_of(scratch)
    buffers.require_inside(core, scratch, first, first + nbytes, Use.MTE2_WRITE, site)
    tensors.require_written(core, tensor, start + own * SLOT_BYTES, 4, Use.MTE2_READ, site)
    return tensor


@native
def meet_through_gm(core: Core, slots: int, scratch: int, count: int, site: int) -> None:
    """The SyncAll that takes workspaces, for the first `count` cores, or for all if that is 0."""
    count = count or core.launch.blocks
    if not core.block < count <= core.launch.blocks:
        misuse(core, Misuse.USED_CORES, site, count, core.launch.blocks)
    require_slots(core, slots, core.block, scratch, count, site)
    stop(core, Stop.MEET, count, sync.ALL_PIPES, S, site)


@native
def use_slot(core: Core, kind: int, slots: int, scratch: int, block: int, event: int, site: int) -> None:
    """IBSet or IBWait."""
    slot = slots + (event * core.launch.blocks + block) * SLOT_BYTES
    tensor = require_slots(core, slot, 0, scratch, 1, site)
    if Words((tensor.host + position_of(slot)).address)[0]:
        misuse(core, Misuse.SLOT_NOT_CLEARED, site, position_of(slot))
    stop(core, kind, slot, sync.ALL_PIPES, S, site)
