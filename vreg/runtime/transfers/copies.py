"""Copies between GM and the UB, and within the UB. Data moves at once; the checks decide if it could have."""

from __future__ import annotations

from typing import NamedTuple

from vreg.checks import bits, definedness, gm, stores, ub_races, workspaces
from vreg.native.functions import atomic, call_address, copy, extern, native
from vreg.native.structs import Bytes
from vreg.runtime import buffers, control, sync, tensors
from vreg.runtime.transfers import fillers, unset
from vreg.runtime.transfers.fillers import repeated
from vreg.state import trace
from vreg.state.addresses import FAR, MARGIN, position_of, round_up
from vreg.state.codes import MTE2, MTE3, Caution, Limit, Origin, Problem, Use, V
from vreg.state.core import (
    PADDED,
    SCRATCH,
    SHADOWED,
    STARTS_UNDEFINED,
    WATCHED,
    Buffer,
    Core,
    LoopMode,
    TensorState,
    owner,
    stamp,
    tensor_of,
)
from vreg.state.findings import fail, warn
from vreg.state.interrupts import spend

UB_CALL = trace.assume("ub_call", 31, "start-up and drain of a fill, transpose, sort or merge")
FILL = trace.assume("fill_register", 1, "each 256 bytes of the scratch of InitOutput or InitGlobalMemory")
MAX_BURSTS = 4095
MAX_BURST_BYTES = 2**21 - 1
MAX_GM_STRIDE = 2**40 - 1
MAX_UB_STRIDE = 65535
MAX_PAD_BYTES = 32
MAX_FILL_BYTES = 65280
MAX_OUTPUT_FILL_BYTES = 8160
OUTWARD, INWARD = 0, 1  # the vendor's DataCopyMVType

# A copy's style.
COMPACT = 1
PAD_GIVEN = 2
COUNTED = 4  # from a count, which is rounded down to blocks
IN_BLOCKS = 8  # DataCopy, whose GM address must be a whole element
CONSTANT_PAD = 16  # these two are of the C interface: all padding holds SetPadValue's value,
OWN_PAD = 32  # or the burst's first element


class Bursts(NamedTuple):
    rows: int
    length: int
    gm_pitch: int
    ub_pitch: int
    is_single: bool = False  # known when compiling: see `vreg.runtime.transfers.single`


def require(core: Core, holds: bool, limit: int, value: int, site: int) -> None:
    if not holds:
        fail(core, Problem.OVER_LIMIT, site, limit, value)


def require_legal(
    core: Core, word: int, b: Bursts, least_gap: int, itemsize: int, style: int, site: int
) -> None:
    """`b` holds the gaps as the user gave them: GM's in bytes and the UB's in blocks."""
    if not style & COUNTED:
        require(core, b.rows <= MAX_BURSTS, Limit.BURST_COUNT, b.rows, site)
        require(core, b.length <= MAX_BURST_BYTES, Limit.BURST_LENGTH, b.length, site)
        require(core, b.length & (itemsize - 1) == 0, Limit.WHOLE_ELEMENTS, b.length, site)
        require(core, least_gap <= b.gm_pitch <= MAX_GM_STRIDE, Limit.GM_STRIDE, b.gm_pitch, site)
        require(
            core, style & COMPACT != 0 or 0 <= b.ub_pitch <= MAX_UB_STRIDE, Limit.UB_STRIDE, b.ub_pitch, site
        )
    if style & IN_BLOCKS and word & (itemsize - 1) and word >= 0:
        fail(core, Problem.GM_MISALIGNED, site, word, itemsize)


def repetitions(mode: LoopMode) -> int:
    return 1 if mode.inner == 0 else max(mode.inner, 0) * mode.outer


def offsets(core: Core, mode: LoopMode, trip: int) -> tuple[int, int]:
    """How far the source and the target have moved on a trip of SetLoopModePara's two loops."""
    if not trip:
        return 0, 0
    spend(core, 64)
    outer, inner = divmod(trip, mode.inner)
    return (
        outer * mode.outer_source + inner * mode.inner_source,
        outer * mode.outer_target + inner * mode.inner_target,
    )


@native
def set_loop_mode(
    core: Core,
    direction: int,
    inner: int,
    outer: int,
    source_1: int,
    target_1: int,
    source_2: int,
    target_2: int,
    site: int,
) -> None:
    mode = core.loop_modes[direction]
    for size in (inner, outer):
        require(core, size < 2**21, Limit.LOOP_MODE, size, site)
    for source, target in ((source_1, target_1), (source_2, target_2)):
        in_gm, in_ub = (source, target) if direction == INWARD else (target, source)
        require(core, 0 <= in_gm <= MAX_GM_STRIDE, Limit.LOOP_MODE, in_gm, site)
        require(core, 0 <= in_ub < 2**21 and in_ub % 32 == 0, Limit.LOOP_MODE, in_ub, site)
    mode.inner, mode.outer = inner or -1, outer
    mode.inner_source, mode.inner_target = source_1, target_1
    mode.outer_source, mode.outer_target = source_2, target_2


def reach_ub(
    core: Core, word: int, length: int, pitch: int, rows: int, use: int, site: int, is_single: bool = False
) -> Buffer:
    start = position_of(word)
    buffers.require_aligned(core, word, 32, use, site)
    buffer = buffers.require_inside(core, word, start, start + pitch * (rows - 1) + length, use, site)
    if core.checks:
        if is_single:
            ub_races.touch_range(core, buffer, use, start, length, stamp(core, site))
        else:
            ub_races.touch(core, buffer, use, start, length, pitch, rows, stamp(core, site))
        if use & 3 != V:
            definedness.note_copy(core, buffer, start, length, pitch, rows)
    return buffer


@native
def copy_in(
    core: Core, ub: int, source: int, rows: int, length: int, gm_gap: int, ub_gap: int,
    left: int, right: int, pattern: int, itemsize: int, style: int, site: int,
) -> None:  # fmt: skip
    """GM to UB. `left` and `right` are bytes of padding, and `pattern` its value repeated to 8 bytes."""
    given = Bursts(rows, length, gm_gap, ub_gap)
    inward(core, ub, source, given, left, right, pattern, itemsize, style, site)


def inward(
    core: Core, ub: int, source: int, given: Bursts,
    left: int, right: int, pattern: int, itemsize: int, style: int, site: int,
) -> None:  # fmt: skip
    rows, length, gm_gap, ub_gap, is_single = given
    if rows == 1:  # one burst has no gaps, whatever is given for them
        gm_gap = ub_gap = 0
    require_legal(core, source, Bursts(rows, length, gm_gap, ub_gap), -length, itemsize, style, site)
    if style & COUNTED and length & 31:
        definedness.blame(core, owner(core, ub), position_of(ub) + (length & -32), Origin.ROUNDED_DOWN, site)
        length &= -32
    if style & COMPACT:
        left = right = 0
    require(core, max(left, right) <= MAX_PAD_BYTES, Limit.PADDING, max(left, right), site)
    if style & PAD_GIVEN:
        require(core, itemsize < 8 or not pattern, Limit.WIDE_PADDING, pattern, site)
        core.pad_pattern, core.pad_is_set = pattern, 1
    ub_pitch = length if style & COMPACT else round_up(left + length + right, 32) + 32 * ub_gap
    bursts, mode = Bursts(rows, length, length + gm_gap, ub_pitch, is_single), core.loop_modes[INWARD]
    for trip in range((1 if is_single else repetitions(mode)) if rows and length else 0):
        from_offset, to_offset = offsets(core, mode, trip)
        bursts_in(core, ub + to_offset, source + from_offset, bursts, left, right, itemsize, style, site)


def bursts_in(
    core: Core, ub: int, source: int, b: Bursts, left: int, right: int, itemsize: int, style: int, site: int
) -> None:
    # What is written in the UB: `rows` rows of `width` bytes, of which `data` follow the left padding.
    rows, data = (1, b.rows * b.length) if style & COMPACT else (b.rows, b.length)
    width, start = round_up(left + data + right, 32), position_of(ub)
    buffer = reach_ub(core, ub, width, b.ub_pitch, rows, Use.MTE2_WRITE, site, b.is_single)
    tensor = tensors.reach(
        core, source, b.length, b.gm_pitch, b.rows, Use.MTE2_READ, site, is_single=b.is_single
    )
    target, host = core.ub + start, tensor.host + position_of(source)
    has_sides = left + right != 0
    repeats = has_sides and style & OWN_PAD != 0
    filler = repeated(core.pad_pattern if core.pad_is_set else core.poison * 0x0101010101010101)
    for block in range(3 if has_sides else int(width != data)):  # the last, the first and the last but one
        blocks = target + (0 if block == 1 else max(width - 32 - 16 * block, 0))
        if repeats:
            fillers.with_first(blocks, b.ub_pitch, host, b.gm_pitch, rows, itemsize)
        else:
            for row in range(rows):
                blocks.store(row * b.ub_pitch, filler)
    trace.note_gm_copy(core, MTE2, site, source, b.rows, b.length)
    move(target + left, b.ub_pitch, host, b.gm_pitch, b.length, b.rows)
    spend(core, b.rows + (b.rows * b.length >> 8))
    if core.checks:
        is_constant = has_sides or style & (PAD_GIVEN | CONSTANT_PAD) != 0
        low, high = (0, width) if repeats or (is_constant and core.pad_is_set) else (left, left + data)
        definedness.define_rows(core, buffer, start, b.ub_pitch, rows, width, low, high, site)
        if tensor.flags & (STARTS_UNDEFINED | SHADOWED):
            for row in range(b.rows):
                first = position_of(source) + row * b.gm_pitch
                carry_gaps(core, tensor, first, b.length, start + left + row * b.ub_pitch, site)


@native
def carry_gaps(core: Core, tensor: TensorState, first: int, length: int, position: int, site: int) -> None:
    """Make undefined the UB bytes that were copied from unwritten or undefined GM."""
    if tensor.flags & SHADOWED:
        return unset.carry(core, tensor, first, length, position, site)
    start = tensor.base + first
    at = workspaces.defined_until(core, start, start + length)
    while at < start + length:
        stop, why = workspaces.gap_at(core, at, start + length, site)
        definedness.undefine(core, position + at - start, position + stop - start, why)
        at = workspaces.defined_until(core, stop, start + length)


@native
def move(target: Bytes, target_pitch: int, source: Bytes, source_pitch: int, length: int, rows: int) -> None:
    if target_pitch == length and source_pitch == length:
        length, rows = length * rows, 1
    for size in (32, 16, 8, 4, 2, 1):  # a short row is two moves that overlap, which beats a call
        if size <= length <= 2 * size:
            for row in range(rows):
                to, origin = target + row * target_pitch, source + row * source_pitch
                head, tail = origin.load(0, size), origin.load(length - size, size)
                to.store(0, head)
                to.store(length - size, tail)
            return
    for row in range(rows):
        copy(target + row * target_pitch, source + row * source_pitch, length)


@native
def copy_out(
    core: Core,
    target: int,
    ub: int,
    rows: int,
    length: int,
    ub_gap: int,
    gm_gap: int,
    itemsize: int,
    style: int,
    site: int,
) -> None:
    """UB to GM."""
    outward(core, target, ub, Bursts(rows, length, gm_gap, ub_gap), itemsize, style, site)


def outward(core: Core, target: int, ub: int, given: Bursts, itemsize: int, style: int, site: int) -> None:
    rows, length, gm_gap, ub_gap, is_single = given
    if rows == 1:
        gm_gap = ub_gap = 0
    require_legal(core, target, Bursts(rows, length, gm_gap, ub_gap), 0, itemsize, style, site)
    if style & COUNTED and length & 31:
        tensor, end = tensor_of(core, target), position_of(target) + length
        if tensor.flags & WATCHED and 0 <= end - (length & 31) < tensor.size:
            first, last = end - (length & 31), min(end, tensor.size)
            gm.record(core, Use.DROPPED, tensor.base + first, tensor.base + last, site)
        length &= -32
    ub_pitch = length if style & COMPACT else round_up(length, 32) + 32 * ub_gap
    bursts, mode = Bursts(rows, length, length + gm_gap, ub_pitch, is_single), core.loop_modes[OUTWARD]
    for trip in range((1 if is_single else repetitions(mode)) if rows and length else 0):
        from_offset, to_offset = offsets(core, mode, trip)
        bursts_out(core, target + to_offset, ub + from_offset, bursts, site)


def ends_in_padding(core: Core, position: int) -> bool:
    """Whether a block starts with defined bytes, and has only undefined ones after them."""
    defined = ~definedness.undefined_bytes(core, position & -32, 32) & bits.FULL
    return position & 31 == 0 and 0 < defined < bits.FULL and defined & defined + 1 == 0


def bursts_out(core: Core, target: int, ub: int, b: Bursts, site: int) -> None:
    kind = control.atomic_type(core.ctrl)
    start, use = position_of(ub), Use.MTE3_ATOMIC if kind else Use.MTE3_WRITE
    buffer = reach_ub(core, ub, b.length, b.ub_pitch, b.rows, Use.MTE3_READ, site, b.is_single)
    host, outgoing = tensor_of(core, target).host + position_of(target), core.outgoing
    outgoing.source, outgoing.source_pitch = core.ub + start, b.ub_pitch
    outgoing.target, outgoing.target_pitch = host, b.gm_pitch
    tensor = tensors.reach(core, target, b.length, b.gm_pitch, b.rows, use, site, is_single=b.is_single)
    outgoing.source = Bytes(0)
    if core.checks and workspaces.is_workspace(tensor):
        for row in range(b.rows):
            address = tensor.base + position_of(target) + row * b.gm_pitch
            workspaces.carry(core, start + row * b.ub_pitch, b.length, address, site)
    elif core.checks and tensor.flags & PADDED and b.length == 32:
        for row in range(b.rows):
            first = start + row * b.ub_pitch
            if ends_in_padding(core, first):
                warn(core, Caution.PADDING, site, 0)
            else:
                definedness.require_defined(core, buffer, use, first, first + b.length, site)
    elif core.checks:
        definedness.require_rows_defined(core, buffer, use, start, b.length, b.ub_pitch, b.rows, site)
    trace.note_gm_copy(core, MTE3, site, target, b.rows, b.length)
    if kind:
        is_known = kind <= len(control.ATOMIC_TYPES) and control.atomic_operation(core.ctrl) <= control.MIN
        require(core, is_known, Limit.ATOMIC_MODE, core.ctrl >> control.TYPE_BITS[0] & 31, site)
        for row in range(b.rows):
            tensors.require_written(core, tensor, position_of(target) + row * b.gm_pitch, b.length, use, site)
            lock(core)
            terms = core.ub + start + row * b.ub_pitch
            call_address(core.accumulators[kind], host + row * b.gm_pitch, terms, b.length, core.ctrl)
            unlock(core)
    else:
        store(core, tensor, position_of(target), core.ub + start, b)
    spend(core, b.rows + (b.rows * b.length >> 8))


def store(core: Core, tensor: TensorState, offset: int, source: Bytes, b: Bursts) -> None:
    host, address, page = tensor.host + offset, tensor.base + offset, stores.Page(0)
    if tensors.is_shared(core, tensor):
        if b.gm_pitch == b.length:
            page = stores.extend(core, address, b.rows * b.length)
        if not page.address:
            return stores.move(core, address, host, b.gm_pitch, source, b.ub_pitch, b.length, b.rows)
    move(host, b.gm_pitch, source, b.ub_pitch, b.length, b.rows)
    stores.unlock(page)


@native
def lock(core: Core) -> None:
    """Keep other threads' atomic operations out."""
    while atomic("xchg", core.launch, "atomic_lock", 1):
        extern("sched_yield")


@native
def unlock(core: Core) -> None:
    atomic("xchg", core.launch, "atomic_lock", 0)


@native
def copy_within(
    core: Core, target: int, source: int, rows: int, length: int, source_gap: int, target_gap: int, site: int
) -> None:
    """UB to UB, on the vector pipe. The gaps are in blocks."""
    require(core, rows <= MAX_BURSTS, Limit.BURST_COUNT, rows, site)
    to, origin = position_of(target), position_of(source)
    if length & 31:
        definedness.blame(core, owner(core, target), to + (length & -32), Origin.ROUNDED_DOWN, site)
        length &= -32
    if not rows or not length:
        buffers.require_aligned(core, source, 32, Use.V_READ, site)
        buffers.require_aligned(core, target, 32, Use.V_WRITE, site)
        return
    to_pitch, from_pitch = length + 32 * target_gap, length + 32 * source_gap
    read = reach_ub(core, source, length, from_pitch, rows, Use.V_READ, site)
    reach_ub(core, target, length, to_pitch, rows, Use.V_WRITE, site)
    trace.note(core, trace.COPY, V, site, rows, length)
    move(core.ub + to, to_pitch, core.ub + origin, from_pitch, length, rows)
    spend(core, rows + (rows * length >> 8))
    if core.checks:
        for row in range(rows):
            definedness.copy_blocks(
                core, read, to + row * to_pitch >> 5, origin + row * from_pitch >> 5, length >> 5, site
            )


@native
def fill_gm(
    core: Core, target: int, count: int, pattern: int, itemsize: int, is_output: bool, site: int
) -> None:
    """InitGlobalMemory or InitOutput: fill scratch above the buffers, whatever `count` is, and copy it."""
    start, nbytes = core.ub_top, (count if 0 <= count < FAR else FAR) * itemsize
    size = min(core.ub_end - start, MAX_OUTPUT_FILL_BYTES if is_output else MAX_FILL_BYTES)
    core.fills_output = is_output
    if not size or (core.checks and start + size > MARGIN + core.launch.declared_size):
        fail(core, Problem.SCRATCH_OUTSIDE, site, start - MARGIN, size, core.launch.declared_size)
    scratch = buffers.create(core, SCRATCH, start, start + size, site)
    for offset in range(start, start + size, 32):
        core.ub.store(offset, repeated(pattern))
    if core.checks:
        # Under the same pattern, the earlier copies read the same bytes either way.
        if core.fill_count and core.fill_pattern == pattern:
            scratch.history[Use.MTE3_READ].latest = 0
        ub_races.touch(core, scratch, Use.V_WRITE, start, size, 0, 1, stamp(core, site))
        definedness.define(core, scratch, start, start + size)
    core.fill_count, core.fill_pattern = 1, pattern
    trace.work(core, V, site, UB_CALL)
    trace.work(core, V, site, FILL, min(size, nbytes) + 255 >> 8)
    event = 4 * V + MTE3
    number = sync.free_event(core, event, False, site)
    sync.set_flag(core, event, number, site)
    sync.wait_flag(core, event, number, site)
    for done in range(0, nbytes if repetitions(core.loop_modes[OUTWARD]) else 0, size):
        length = min(size, nbytes - done)
        copy_out(core, target + done, buffers.pointer_to(scratch), 1, length, 0, 0, itemsize, 0, site)
    if not is_output:
        sync.pipe_barrier(core, MTE3)
    ub_races.retire(core, scratch)
