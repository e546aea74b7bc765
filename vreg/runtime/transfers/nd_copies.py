"""Copies from GM to the UB in up to five dimensions (NDDMA).

The checks see each side as a few long ranges, so a transpose or a broadcast that fills a tile costs them
what a plain copy of it does. The data moves in tiles of the two dimensions that are innermost in the UB.
"""

from __future__ import annotations

from vreg.checks import definedness, nd_cache, ub_races, workspaces
from vreg.native.functions import native, stack
from vreg.native.structs import Array, Bytes, Ints, Struct, size_of
from vreg.runtime import buffers, tensors
from vreg.runtime.transfers import fillers, unset
from vreg.runtime.transfers.copies import MAX_GM_STRIDE, move, require
from vreg.state import trace
from vreg.state.addresses import FAR, position_of
from vreg.state.codes import MTE2, Limit, Problem, Use
from vreg.state.core import SHADOWED, STARTS_UNDEFINED, WATCHED, Core, TensorState, owner, stamp, tensor_of
from vreg.state.findings import fail
from vreg.state.interrupts import spend

ND_LOOP = trace.assume("nd_loop", 8, "each loop of a multi-dimensional copy, whose rows then cost as bursts")
DIMENSIONS = 5
MAX_SIZE = 2**20 - 1  # also of a stride in the UB


class Loop(Struct):
    """One dimension. The caller gives strides in elements; `arrange` turns them into bytes."""

    source: int
    target: int
    size: int
    left: int
    right: int


class Loops(Array[Loop]):
    item = Loop


LOOPS_BYTES = DIMENSIONS * size_of(Loop)


def extent(loop: Loop) -> int:
    return loop.left + loop.size + loop.right


def assign(loop: Loop, source: int, target: int, size: int, left: int, right: int) -> None:
    loop.source, loop.target, loop.size, loop.left, loop.right = source, target, size, left, right


@native
def arrange(given: Loops, count: int, itemsize: int, of_source: bool, loops: Loops) -> int:
    """Sort the dimensions by their stride on one side, and join those that continue each other.

    With `of_source` the result describes only what is read, as if that were the target. Returns how many
    dimensions are left; the rest of `loops` has one element each.
    """
    taken = kept = 0
    for _ in range(count):
        best, least = 0, 2**62
        for index in range(count):
            stride = given[index].source if of_source else given[index].target
            if not taken >> index & 1 and stride * (extent(given[index]) > 1) < least:
                best, least = index, stride * (extent(given[index]) > 1)
        taken |= 1 << best
        old, new, last = given[best], loops[kept], loops[max(kept - 1, 0)]
        assign(new, old.source * itemsize * (old.size > 1), least * itemsize, old.size, old.left, old.right)
        if of_source:
            assign(new, new.source, new.source, old.size if old.source else 1, 0, 0)
        continues = new.source == last.source * last.size and new.target == last.target * last.size
        if kept and continues and not new.left | new.right | last.left | last.right:
            last.size *= new.size
        elif extent(new) > 1:
            kept += 1
    for index in range(kept, DIMENSIONS):
        assign(loops[index], itemsize, itemsize, 1, 0, 0)
    return kept


def solid_part(loops: Loops, count: int, itemsize: int) -> tuple[int, int]:
    """The bytes that the first dimensions cover without a gap, and how many dimensions those are."""
    length, index = itemsize, 0
    while index < count and loops[index].target <= length:
        length += loops[index].target * (extent(loops[index]) - 1)
        index += 1
    return length, index


def trips_from(loops: Loops, first: int) -> int:
    trips = 1
    for index in range(first, DIMENSIONS):
        trips *= extent(loops[index])
    return trips


def offsets(loops: Loops, first: int, count: int, trip: int) -> tuple[int, int, bool]:
    """Where a trip of the dimensions from `first` writes; the nearest source; and whether it is padding."""
    target, source, is_padding = 0, 0, False
    for index in range(first, count):
        loop = loops[index]
        trip, at = divmod(trip, extent(loop))
        nearest = min(max(at - loop.left, 0), loop.size - 1)
        target, source = target + at * loop.target, source + nearest * loop.source
        is_padding |= nearest != at - loop.left
    return target, source, is_padding


def rows_of(loops: Loops, index: int, count: int) -> tuple[int, int]:
    return (loops[index].target, extent(loops[index])) if index < count else (0, 1)


def record_target(core: Core, word: int, loops: Loops, count: int, itemsize: int, site: int) -> None:
    buffer, (length, index) = owner(core, word), solid_part(loops, count, itemsize)
    pitch, rows = rows_of(loops, index, count)
    for trip in range(trips_from(loops, index + 1)):
        start = position_of(word) + offsets(loops, index + 1, count, trip)[0]
        ub_races.touch(core, buffer, Use.MTE2_WRITE, start, length, pitch, rows, stamp(core, site))
        definedness.note_copy(core, buffer, start, length, pitch, rows)
        for row in range(rows):
            definedness.define(core, buffer, start + row * pitch, start + row * pitch + length)


def record_source(core: Core, word: int, given: Loops, count: int, itemsize: int, site: int) -> bool:
    """Returns whether some of the bytes are unwritten."""
    loops, has_gaps = Loops(stack(LOOPS_BYTES).address), False
    count = arrange(given, count, itemsize, True, loops)
    length, index = solid_part(loops, count, itemsize)
    pitch, rows = rows_of(loops, index, count)
    if index == count:
        start = tensor_of(core, word).base + position_of(word)
        nd_cache.touch(core, start, start + length, stamp(core, site))
    for trip in range(trips_from(loops, index + 1)):
        first = word + offsets(loops, index + 1, count, trip)[0]
        tensor = tensors.reach(core, first, length, pitch, rows, Use.MTE2_READ, site)
        for row in range(rows if tensor.flags & STARTS_UNDEFINED else 0):
            start = tensor.base + position_of(first) + row * pitch
            has_gaps |= workspaces.defined_until(core, start, start + length) < start + length
    return has_gaps


@native
def carry_gaps(
    core: Core, ub: int, tensor: TensorState, first: int, loops: Loops, size: int, nearest: bool, site: int
) -> None:
    """Make undefined the elements that were copied from unwritten GM."""
    for trip in range(trips_from(loops, 0)):
        target, source, is_padding = offsets(loops, 0, DIMENSIONS, trip)
        if tensor.flags & SHADOWED:
            unset.carry(core, tensor, first + source, size * (nearest or not is_padding), ub + target, site)
            continue
        start = tensor.base + first + source
        end = start + size
        at = workspaces.defined_until(core, start, end) if nearest or not is_padding else end
        if at < end:
            why = workspaces.gap_at(core, at, end, site)[1]
            definedness.undefine(core, ub + target, ub + target + size, why)


def move_four(target: Bytes, source: Bytes, source_step: int, size: int) -> None:
    for index in (0, 1, 2, 3):
        target.store(index * size, source.load(index * source_step, size))


@native
def move_tile(
    target: Bytes, step: int, pitch: int, source: Bytes, source_step: int, source_pitch: int,
    length: int, rows: int, itemsize: int,
) -> None:  # fmt: skip
    """`rows` rows of `length` elements. A step is the bytes between elements, a pitch those between rows."""
    if step == itemsize and source_step == itemsize:
        return move(target, pitch, source, source_pitch, length * itemsize, rows)
    for size in (1, 2, 4, 8):
        if size == itemsize and step == size and not source_step and length * size >= 32:
            for row in range(rows):
                block, to = fillers.spread(source.load(row * source_pitch, size), size), target + row * pitch
                for offset in range(0, length * size - 32, 32):
                    to.store(offset, block)
                to.store(length * size - 32, block)
        elif size == itemsize and step == size and length >= 4:
            for row in range(rows):
                to, origin = target + row * pitch, source + row * source_pitch
                for index in range(0, length - 4, 4):
                    move_four(to + index * size, origin + index * source_step, source_step, size)
                move_four(to + (length - 4) * size, origin + (length - 4) * source_step, source_step, size)
        elif size == itemsize:
            for row in range(rows):
                to, origin = target + row * pitch, source + row * source_pitch
                for index in range(length):
                    to.store(index * step, origin.load(index * source_step, size))


def part_of(loop: Loop, part: int) -> tuple[int, int, int, int]:
    """The left padding, the data or the right padding: its length, target, source and source stride."""
    if part == 0:
        return loop.left, 0, 0, 0
    if part == 1:
        return loop.size, loop.left * loop.target, 0, loop.source
    return loop.right, (loop.left + loop.size) * loop.target, (loop.size - 1) * loop.source, 0


def move_all(ub: Bytes, host: Bytes, loops: Loops, count: int, size: int, constant: Bytes) -> None:
    """`constant` is the padding value, or null to repeat the nearest element."""
    inner, outer = loops[0], loops[1]
    step, pitch = inner.target, outer.target
    for trip in range(trips_from(loops, 2)):
        target, source, is_padding = offsets(loops, 2, count, trip)
        for row_part in range(outer.left == 0, 3 if outer.right else 2):
            rows, row_target, row_source, source_pitch = part_of(outer, row_part)
            for part in range(inner.left == 0, 3 if inner.right else 2):
                length, to, origin, source_step = part_of(inner, part)
                tile = ub + (target + row_target + to)
                if constant.address and (is_padding or part != 1 or row_part != 1):
                    move_tile(tile, step, pitch, constant, 0, 0, length, rows, size)
                else:
                    data = host + (source + row_source + origin)
                    move_tile(tile, step, pitch, data, source_step, source_pitch, length, rows, size)


def measure(core: Core, given: Loops, count: int, site: int) -> tuple[int, int, int]:
    """Check the limits. Returns the elements that are written, and those that each side spans."""
    volume = source_span = target_span = 1
    previous, is_ascending, too_short = -1, True, -1
    for index in range(count):
        loop = given[index]
        require(core, loop.size <= MAX_SIZE, Limit.ND_SIZE, loop.size, site)
        if loop.size > 1:
            require(core, 0 <= loop.source <= MAX_GM_STRIDE, Limit.ND_SOURCE_STRIDE, loop.source, site)
            source_span += min(loop.source * (loop.size - 1), FAR)
        if extent(loop) > 1:
            require(core, loop.target <= MAX_SIZE, Limit.ND_TARGET_STRIDE, loop.target, site)
            is_ascending &= loop.target > previous
            if loop.target < target_span and too_short < 0:
                too_short = loop.target
            previous = loop.target
            target_span += loop.target * (extent(loop) - 1)
        volume = min(volume * extent(loop), 2**42)
    require(core, too_short < 0 or not is_ascending, Limit.ND_OVERLAP, too_short, site)
    require(core, volume <= target_span, Limit.ND_OVERLAP, too_short, site)
    return volume, source_span, target_span


@native
def copy_in(
    core: Core,
    ub: int,
    source: int,
    given: Loops,
    count: int,
    size: int,
    pattern: int,
    nearest: bool,
    site: int,
) -> None:
    """`pattern` is the padding value repeated to 8 bytes."""
    is_padded = False
    for index in range(count):
        if not given[index].size:
            return
        is_padded |= given[index].left + given[index].right != 0
    is_zero = not nearest and not pattern
    require(core, size < 8 or is_zero or not is_padded, Limit.WIDE_PADDING, pattern, site)
    volume, source_span, target_span = measure(core, given, count, site)
    start, first, tensor = position_of(ub), position_of(source), tensor_of(core, source)
    buffers.require_aligned(core, ub, size, Use.MTE2_WRITE, site)
    buffers.require_inside(core, ub, start, start + target_span * size, Use.MTE2_WRITE, site)
    if first < 0 or first + source_span * size > tensor.size:
        fail(core, Problem.OUTSIDE_TENSOR, site, Use.MTE2_READ, source, first, first + source_span * size)
    loops, constant = Loops(stack(LOOPS_BYTES).address), stack(8)
    Ints(constant.address)[0] = pattern
    kept = arrange(given, count, size, False, loops)
    if core.checks:
        record_target(core, ub, loops, kept, size, site)
    has_gaps = tensor.flags & WATCHED != 0 and record_source(core, source, given, count, size, site)
    if has_gaps or (tensor.flags & SHADOWED != 0 and core.checks != 0):
        carry_gaps(core, start, tensor, first, loops, size, nearest, site)
    core.nd_bytes += min(volume, source_span) * size
    burst = extent(loops[0]) if loops[0].target == size and loops[0].source <= size else 1
    trace.work(core, MTE2, site, ND_LOOP, count)
    trace.note_gm_copy(core, MTE2, site, source, volume // burst, burst * size)
    move_all(core.ub + start, tensor.host + first, loops, kept, size, Bytes(constant.address * (not nearest)))
    spend(core, 1 + (volume >> 4))
