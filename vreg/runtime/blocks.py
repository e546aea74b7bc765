"""The life of a block on a core, and the functions by which Python enters compiled code."""

from vreg.checks import (
    clocks,
    definedness,
    gm,
    retired,
    scalar_cache,
    simt_shadow,
    spans,
    stamps,
    stores,
    suspects,
    ub_races,
)
from vreg.checks.vector import hazards, mask_bits, memos
from vreg.native.functions import atomic, c_int, call_address, copy, extern, fill, native
from vreg.native.structs import Bytes
from vreg.runtime import buffers, control, cores, simt_warps, sync, turns
from vreg.runtime.arrays import outputs, padding
from vreg.state import trace
from vreg.state.addresses import MARGIN, PLACE_BITS, PLACE_MASK, RESTART_TIME, round_up
from vreg.state.codes import Origin, Problem, Use
from vreg.state.core import MUST_BE_WRITTEN, READ_ONLY, SCRATCH, STARTS_UNDEFINED, Core
from vreg.state.findings import complain, fail
from vreg.state.interrupts import FUEL


@native
def guarded(core: Core, function: int, argument: int) -> int:
    """Run `function(core, argument)` without the GIL. Returns the problem that stopped it, if any."""
    core.problem = Problem.NONE
    core.thread = extern("PyEval_SaveThread")
    if not c_int(extern("_setjmp", core.jump, returns_twice=True)):
        call_address(function, core, argument)
    extern("PyEval_RestoreThread", core.thread)
    return core.problem


@native
def begin(core: Core, block: int) -> None:
    launch = core.launch
    core.block, core.checks, core.poison, core.ctrl = block, launch.checks, launch.poison, launch.ctrl
    core.ub_end, core.fuel, core.recorded = MARGIN + launch.ub_size, FUEL, 0
    core.ar = core.pad_is_set = core.squeezed = core.squeeze_place = 0
    core.has_signalled = core.log = core.exported = core.nd_count = 0
    core.workspace = launch.workspace
    core.compare_mask[0] = core.compare_mask[1] = core.last_sums[0] = core.last_sums[1] = 0
    core.merged_counts = core.holds_unset = core.lone_trips = 0
    control.reset_modes(core)
    scalar_cache.discard(core)
    fill(core.ones_then_zeros, 0xFF, 256)
    buffers.release_all(core, False)
    core.generation = 0  # every block gets the same pointers, so that memos hold for all
    if core.now > RESTART_TIME:
        memos.forget(core)
        stamps.restart(core)
    memos.begin(core)
    mask_bits.begin(core)
    core.buffers[SCRATCH].place = 0
    sync.make_idle(core)
    suspects.begin(core)
    core.link, core.outgoing.source = launch.link, Bytes(0)
    spans.reserve(core, core.gm, launch.watched_size)


@native
def end(core: Core, unused: int) -> None:
    if core.checks:
        sync.require_idle(core)
    scalar_cache.clean_all(core)
    trace.flush(core, 0)
    cores.end_phase(core, False)


@native
def abandon(core: Core, unused: int) -> None:
    """Tidy up after a fault, and hand over the block's GM accesses so far."""
    hazards.finish(core, False)
    core.simt_thread = 0
    if core.launch.simt.holds_atomics:
        simt_warps.release_atomics(core)
    cores.end_phase(core, False)
    scalar_cache.discard(core)


@native
def run_blocks(core: Core, unused: int) -> None:
    """Take the launch's blocks in order until none is left."""
    launch = core.launch
    while launch.simt.runner in (0, core.address):  # SIMT code runs in turn, so one thread is enough
        block = atomic("add", launch, "next_block", 1)
        if block > atomic("or", launch, "last_block", 0):
            return
        run_block(core, block)


@native
def run_block(core: Core, block: int) -> None:
    begin(core, block)
    call_address(core.launch.entry, core, core.launch.arguments)
    end(core, 0)


@native
def merge_phase(core: Core, unused: int) -> None:
    gm.merge_phase(core, core.launch.blocks, False)
    turns.restart(core.launch)


@native
def merge_last_phase(core: Core, blocks: int) -> None:
    gm.merge_phase(core, blocks, True)


@native
def prepare(core: Core, unused: int) -> None:
    spans.reserve(core, core.gm, core.launch.watched_size)
    spans.reserve(core, core.launch.settled, core.launch.watched_size)
    spans.reserve(core, core.launch.phase, core.launch.watched_size)
    stores.prepare(core, core.launch)


@native
def check_outputs(core: Core, unused: int) -> None:
    if core.launch.paddings.address:
        padding.settle(core)
    gm.require_written(core, core.launch)


@native
def clean_up(core: Core, unused: int) -> None:
    launch = core.launch
    for block in range(launch.blocks):
        spans.discard(spans.Chunk(launch.exports[block]))
        launch.exports[block] = 0
    spans.discard(spans.detach(launch.phase))
    spans.discard(spans.detach(launch.settled))
    launch.has_undefined = launch.undefined_lock = 0
    stores.discard(launch)
    retired.discard(launch)
    launch.observer = 0
    simt_shadow.end_launch(launch.simt)


@native
def stage(core: Core, unused: int) -> None:
    """Give each array of a direct call of a vector function a buffer of its own."""
    launch = core.launch
    begin(core, 0)
    core.staged = core.now
    for index in range(1, launch.tensor_count + 1):
        tensor = launch.tensors[index]
        buffer = buffers.create(core, index, tensor.base, tensor.base + tensor.size, 0)
        core.ub_top = round_up(buffer.end, 32)
        if tensor.size and not tensor.flags & STARTS_UNDEFINED:
            copy(core.ub + tensor.base, tensor.host, tensor.size)
            definedness.define(core, buffer, buffer.start, buffer.end)
        elif padding.marks_of(core, index).address:
            padding.stage(core, index)


@native
def unstage(core: Core, unused: int) -> None:
    """Copy back the arrays that changed, unless one would receive an undefined byte."""
    trace.flush(core, 0)
    if suspects.awaits_retrial(core):
        return
    launch, changed = core.launch, 0
    for index in range(1, launch.tensor_count + 1):
        tensor = launch.tensors[index]
        if core.checks and tensor.size:
            if padding.marks_of(core, index).address:
                padding.unstage(core, index)
            require_defined(core, index)
            outputs.require_rewritten(core, index)
        if c_int(extern("memcmp", core.ub + tensor.base, tensor.host, tensor.size)):
            changed |= 1 << index - 1
            if tensor.flags & READ_ONLY:
                fail(core, Problem.READ_ONLY, 0, index)
    for index in range(1, launch.tensor_count + 1):
        if changed >> index - 1 & 1:
            copy(launch.tensors[index].host, core.ub + launch.tensors[index].base, launch.tensors[index].size)


def require_defined(core: Core, index: int) -> None:
    buffer = core.buffers[index]
    at = definedness.first_undefined(core, buffer.start, buffer.end)
    if at < buffer.end:
        write = ub_races.last_stamp(core, buffer, Use.V_WRITE, at)
        stop, why = definedness.first_defined(core, at, buffer.end), definedness.recorded_origin(core, at)
        if why >> PLACE_BITS == Origin.VARIABLE:
            write = why
        elif write <= clocks.horizon(core, Use.MTE3_READ, Use.V_WRITE):  # a stamp of an earlier call
            write = 0
            if core.launch.tensors[index].flags & MUST_BE_WRITTEN:
                return complain(core, Problem.UNWRITTEN, 0, index, at, stop, 0, why)
        complain(core, Problem.UNDEFINED_IN_ARRAY, write & PLACE_MASK, index, at, why)


@native
def run_direct(core: Core, unused: int) -> None:
    stage(core, 0)
    call_address(core.launch.entry, core, core.launch.arguments)
    unstage(core, 0)
