"""Global memory: races within a core, races between cores, and bytes that were never written.

A phase ends when every core has stopped for the others, or has finished. Accesses that no core has then
waited for also belong to the next phase, and `vreg.checks.retired` keeps those that only some have.
During a phase each core keeps a map of its own accesses, and checks its pipes against each other. At its
end the maps are merged in the order of the cores, so the verdict does not depend on how the host's threads
ran. Tensors that a kernel cannot write are not watched.
Two cores' stores to one byte are only a warning if `vreg.checks.stores` saw one value.
"""

from vreg.checks import clocks, retired, simt_shadow, spans, stores
from vreg.checks.clocks import auto_synced
from vreg.checks.definedness import origin
from vreg.checks.spans import Chunk, Span
from vreg.native.functions import native, stack, trailing_zeros
from vreg.native.structs import Ints
from vreg.state import simt
from vreg.state.addresses import PLACE_BITS, PLACE_MASK
from vreg.state.codes import MTE3, PIPES, USES, Caution, Notice, Origin, Problem, S, Use
from vreg.state.core import EVENT_IDS, MUST_BE_WRITTEN, MUTEX_IDS, Core, LaunchState, Outgoing, notify
from vreg.state.findings import complain, warn

READS = 1 << Use.S_READ | 1 << Use.MTE2_READ
WRITES = 1 << Use.S_WRITE | 1 << Use.MTE3_WRITE
ATOMICS = 1 << Use.S_ATOMIC | 1 << Use.MTE3_ATOMIC
ACCESSES = READS | WRITES | ATOMICS  # the other uses have a place for a stamp
LINES = 1 << Use.CACHE_LINE
DIRTY = 1 << Use.DIRTY
WRITTEN = Use.MTE3_WRITE  # the one use under which `LaunchState.settled` keeps all writes
COMPACT_FROM = 64
PLANE_FROM = 500  # spans of the scalar pipe in one chunk
MAX_CUTS = 512
FLAG_BYTES = 64  # of a copy that other cores may poll for


def rivals(use: int) -> int:
    """A bit for each use that conflicts with `use`."""
    if READS >> use & 1:
        return WRITES | ATOMICS | DIRTY
    if WRITES >> use & 1:
        return READS | WRITES | ATOMICS | LINES | DIRTY
    if ATOMICS >> use & 1:
        return READS | WRITES | LINES | DIRTY
    if use == Use.DIRTY:
        return READS | WRITES | ATOMICS
    return WRITES | ATOMICS if use == Use.CACHE_LINE else 0


def simt_rivals(plane: int) -> int:
    """`rivals`, for the accesses in one plane of a SIMT shadow."""
    return rivals(
        Use.MTE2_READ if plane == simt.READS else WRITTEN if plane == simt.WRITES else Use.MTE3_ATOMIC
    )


@native
def check_threads(core: Core, use: int, start: int, end: int, block: int, after: int, where: int) -> None:
    """Compare an access with those of SIMT threads: see `simt_shadow.find`."""
    threads = core.launch.simt
    for plane in range(simt.OTHERS):
        token = (
            simt_shadow.find(core, plane, start, end, block, after) if simt_rivals(plane) >> use & 1 else 0
        )
        if token and (after < 0 or not auto_synced(core, use, Use.V_WRITE)):
            event, other = simt_shadow.event_of(threads, token), Use.V_WRITE if plane else Use.V_READ
            theirs, core.block = event.block << PLACE_BITS | event.stamp & PLACE_MASK, block
            problem = Problem.CORE_RACE if after < 0 else Problem.GM_RACE
            complain(core, problem, where, use, other, theirs, threads.words[0], threads.words[1])


def horizon(core: Core, use: int, earlier_use: int) -> int:
    """`clocks.horizon`, for accesses to GM."""
    return max(core.clocks[use & 3].seen[earlier_use & 3], core.gm_barrier if earlier_use & 3 == S else 0)


def may_join(core: Core) -> bool:
    """Whether no other core can know of a time that the clocks of this one do not hold."""
    return not core.has_signalled | core.launch.observer


@native
def cuts(core: Core, pipe: int, found: Ints) -> int:
    """Every time on `pipe` that some clock or token holds; no later wait can tell others apart."""
    found[0], count = core.gm_barrier, 1
    for each in PIPES:
        found[count] = core.clocks[each].seen[pipe]
        count += 1
    for index in range(1, core.buffer_count + 1):
        if core.buffers[index].queue:
            found[count] = core.buffers[index].filled.seen[pipe]
            found[count + 1] = core.buffers[index].freed.seen[pipe]
            count += 2
    for index in range(16 * EVENT_IDS if core.flags_up else 0):
        found[count] = core.flags[index].clock.seen[pipe]
        count += core.flags[index].place != 0
    for index in range(4 * MUTEX_IDS if core.mutexes_used else 0):
        found[count] = core.mutexes[index].clock.seen[pipe]
        count += found[count] != 0
    return count


def between_cuts(times: Ints, count: int, stamp: int) -> tuple[int, int]:
    """The range (low, high] of the stamps that none of `times` separates from `stamp`."""
    low, high = -1, clocks.FOREVER
    for index in range(count):
        low = max(low, times[index] if times[index] < stamp else -1)
        high = min(high, times[index] if times[index] >= stamp else clocks.FOREVER)
    return low, high


@native
def compact(chunk: Chunk, times: Ints, time_count: int) -> None:
    """Join neighbouring spans of one place that none of `times` separates."""
    kept = low = high = 0
    end, stamp = chunk.spans[0].end, chunk.spans[0].stamp  # of the span that is growing
    for index in range(1, chunk.count):
        span = chunk.spans[index]
        joins = end == span.start and (stamp ^ span.stamp) & PLACE_MASK == 0
        if joins and not low < stamp <= high:
            low, high = between_cuts(times, time_count, stamp)
        if joins and low < span.stamp <= high:
            stamp = max(stamp, span.stamp)
        else:
            kept += 1
            chunk.spans[kept].start, stamp = span.start, span.stamp
        end = span.end
        chunk.spans[kept].end, chunk.spans[kept].stamp = end, stamp
    chunk.count = kept + 1


@native
def record(core: Core, use: int, start: int, end: int, stamp: int) -> None:
    core.gm_latest[use] = stamp
    chunk = spans.insert(core, core.gm, use, start, end, stamp)
    if chunk.count >= COMPACT_FROM - 2 and chunk.count + 2 > chunk.capacity:
        times = Ints(stack(8 * MAX_CUTS).address)
        if may_join(core):
            compact(chunk, times, cuts(core, use & 3, times))
        if use & 3 == S and ACCESSES >> use & 1 and chunk.count >= PLANE_FROM:
            chunk = spans.as_plane(core, chunk)
        if 2 * chunk.count > chunk.capacity > 0:
            chunk = spans.resize(core, chunk, 2 * chunk.capacity)
        core.gm.directory[chunk.slot] = chunk.address


def keeps_values(copy: Outgoing, start: int, end: int) -> bool:
    """Whether a copy leaves these bytes of its target as they are."""
    if not copy.source.address:
        return False
    row, column = divmod(start, copy.target_pitch)
    for at in range(start, end):
        if copy.target[at] != copy.source[row * copy.source_pitch + column]:
            return False
        row, column = (row + 1, 0) if column + 1 == copy.target_pitch else (row, column + 1)
    return True


@native
def check_rewritten(core: Core, start: int, at: int, end: int, where: int) -> None:
    """A copy to `start` meets unfinished ones in [at, end). Equal values need no order."""
    use = Use.MTE3_WRITE
    while at < end:
        span = spans.find(core.gm, use, at, end, horizon(core, use, use))
        if not span.address:
            return
        at, stop = max(at, span.start), min(end, span.end)
        if keeps_values(core.outgoing, at - start, stop - start):
            warn(core, Caution.EQUAL_COPIES, where, span.stamp & PLACE_MASK)
        else:
            complain(core, Problem.GM_RACE, where, use, use, span.stamp, at, stop)
        at = stop


def unordered_uses(core: Core, use: int) -> int:
    """A bit for each use that conflicts with `use`, and whose latest access may not be over."""
    found = 0
    for each in (Use.MTE2_READ, Use.S_WRITE, Use.MTE3_WRITE, Use.S_ATOMIC, Use.MTE3_ATOMIC):
        found |= (core.gm_latest[each] > horizon(core, use, each)) << each
    return found & rivals(use)


def walks_on(core: Core, use: int, others: int, start: int, end: int, stamp: int) -> bool:
    """Record an access above all those of its use in its chunk, if the uses in `others` have none there."""
    if core.gm_latest[Use.V_WRITE] | core.launch.observer or not spans.fits_at_end(core.gm, use, start, end):
        return False
    others &= ~(1 << use)
    while others:
        if core.gm.directory[spans.slot_of(trailing_zeros(others), start)]:
            return False
        others &= others - 1
    core.gm_latest[use] = stamp
    spans.append(core.gm, use, start, end, stamp)
    return True


def touch_range(core: Core, use: int, start: int, length: int, stamp: int) -> None:
    """`touch` for one range, with the usual case in the caller's own code."""
    if not walks_on(core, use, unordered_uses(core, use), start, start + length, stamp):
        touch(core, use, start, length, 0, 1, stamp)


@native
def touch(core: Core, use: int, start: int, length: int, pitch: int, rows: int, stamp: int) -> None:
    """Check and record an access to `rows` ranges of `length` bytes, `pitch` bytes apart."""
    if pitch in (0, length):
        length, rows = length + pitch * (rows - 1), 1
    others = unordered_uses(core, use)
    if rows == 1 and walks_on(core, use, others, start, start + length, stamp):
        return
    for row in range(rows):
        first, left = start + row * pitch, others
        while left:
            other = trailing_zeros(left)
            left &= left - 1
            span = spans.find(core.gm, other, first, first + length, horizon(core, use, other))
            if span.address and (
                use == Use.S_ATOMIC or other == Use.S_ATOMIC or not auto_synced(core, use, other)
            ):
                at, stop = max(first, span.start), min(first + length, span.end)
                if use == Use.MTE3_WRITE and other == use:
                    check_rewritten(core, start, at, first + length, stamp & PLACE_MASK)
                else:
                    complain(core, Problem.GM_RACE, stamp & PLACE_MASK, use, other, span.stamp, at, stop)
        if core.gm_latest[Use.V_WRITE] > (after := horizon(core, use, Use.V_WRITE)):
            check_threads(core, use, first, first + length, core.block, after, stamp & PLACE_MASK)
        record(core, use, first, first + length, stamp)
    if core.launch.observer and use & 3 == MTE3 and rows == 1 and 0 < length <= FLAG_BYTES:
        clocks.tick(core)
        notify(core, Notice.STORE, stamp & PLACE_MASK, start, length, use)


@native
def written_until(core: Core, start: int, end: int, written: bool) -> int:
    """Where the bytes from `start` stop being written, or unwritten, as far as this core can know."""
    at, stop = start, end
    while at < end:
        before = at
        for use in (-1, Use.S_WRITE, Use.MTE3_WRITE):
            source = core.launch.settled if use < 0 else core.gm
            span = spans.find(source, WRITTEN if use < 0 else use, at, at + 1 if written else stop, -1)
            if span.address and written:
                at = span.end
            elif span.address:
                stop = max(span.start, at)
        if core.launch.simt.shadow_count and written:
            at = simt_shadow.written_until(core.launch.simt, at, end, True)
        elif core.launch.simt.shadow_count:
            stop = simt_shadow.written_until(core.launch.simt, at, stop, False)
        if at == before:
            break
    return min(at, end) if written else stop


def keep_later(chunk: Chunk, bound: int) -> None:
    """Drop the spans whose stamps are not above `bound`."""
    kept = 0
    for index in range(chunk.count):
        span, to = chunk.spans[index], chunk.spans[kept]
        if span.stamp > bound:
            to.start, to.end, to.stamp = span.start, span.end, span.stamp
            kept += 1
    chunk.count = kept


@native
def export(core: Core, keeps: bool) -> None:
    """Hand this core's new accesses to the launch. With `keeps`, it also keeps them for its own pipes."""
    chunk, exports = spans.detach(core.gm), core.launch.exports
    while chunk.address:
        following, use, chunk = Chunk(chunk.next), chunk.slot % USES, spans.as_spans(core, chunk)
        if ACCESSES >> use & 1:
            for index in range(chunk.count if keeps else 0):
                span = chunk.spans[index]
                spans.insert(core, core.gm, use, span.start, span.end, span.stamp)
            keep_later(chunk, max(core.exported, PLACE_MASK))  # a poll has no time
        if may_join(core) and chunk.count:
            compact(chunk, Ints(0), 0)
        chunk = spans.resize(core, chunk, chunk.count)
        chunk.next, exports[core.block] = exports[core.block], chunk.address
        chunk = following
    core.exported = clocks.tick(core)


def carry_over(core: Core, launch: LaunchState, block: int) -> bool:
    """Keep for the next phase the accesses that no core has waited for. Returns whether any is a write."""
    chunk, has_writes = Chunk(launch.exports[block]), False
    launch.exports[block] = 0
    while chunk.address:
        following, use = Chunk(chunk.next), chunk.slot % USES
        if ACCESSES >> use & 1:
            retired.keep(core, block, use, chunk)
            keep_later(chunk, retired.awaited(launch, retired.ANY, block, use))
        else:
            chunk.count = 0
        chunk.next = 0
        if chunk.count:
            chunk.next, launch.exports[block] = launch.exports[block], chunk.address
            has_writes |= WRITES >> use & 1 != 0
        else:
            spans.discard(chunk)
        chunk = following
    return has_writes or (launch.retired != 0 and retired.remaining_uses(launch, block) & WRITES != 0)


@native
def check_span(core: Core, block: int, use: int, mine: Span, other: int, owner: int, all_ran: bool) -> None:
    """Compare it with the retired accesses of the core `owner`; if that is -1, with those of this phase.

    Unless `all_ran`, some core has a fault, and values may have come from cores that were then stopped.
    """
    launch, at, where = core.launch, mine.start, mine.stamp & PLACE_MASK
    source = launch.phase if owner < 0 else retired.of(launch, owner).accesses
    bound = -1 if owner < 0 else retired.awaited(launch, retired.EACH + block, owner, other)
    while at < mine.end:
        theirs = spans.find(source, other, at, mine.end, bound)
        if not theirs.address:
            return
        at, stop = max(at, theirs.start), min(mine.end, theirs.end)
        if not WRITES >> use & WRITES >> other & 1 or (all_ran and stores.differ(launch, at, stop)):
            core.block = block
            problem = Problem.NOT_WRITTEN_BACK if Use.DIRTY in (use, other) else Problem.CORE_RACE
            who = theirs.stamp if owner < 0 else owner << PLACE_BITS | theirs.stamp & PLACE_MASK
            complain(core, problem, where, use, other, who, at, stop)
        else:
            warn(core, Caution.EQUAL_STORES, where, theirs.stamp & PLACE_MASK)
        at = stop


def check_block(core: Core, launch: LaunchState, block: int, all_ran: bool) -> None:
    chunk = Chunk(launch.exports[block])
    while chunk.address:
        use = chunk.slot % USES
        for index in range(chunk.count if launch.simt.shadow_count else 0):
            span = chunk.spans[index]
            check_threads(core, use, span.start, span.end, block, -1, span.stamp & PLACE_MASK)
        others, slots = rivals(use), chunk.slot - use
        while others:
            other = trailing_zeros(others)
            others &= others - 1
            for index in range(chunk.count if launch.phase.directory[slots + other] else 0):
                check_span(core, block, use, chunk.spans[index], other, -1, all_ran)
            for owner in range(launch.blocks if launch.retired else 0):
                own, row = retired.of(launch, owner), retired.EACH + block
                if owner != block and own.latest[other] > retired.awaited(launch, row, owner, other):
                    for index in range(chunk.count if own.accesses.directory[slots + other] else 0):
                        check_span(core, block, use, chunk.spans[index], other, owner, all_ran)
        chunk = Chunk(chunk.next)


@native
def merge_phase(core: Core, blocks: int, is_last: bool) -> None:
    """Check the first `blocks` cores' accesses against each other, and settle what they wrote."""
    launch, has_writes = core.launch, False
    spans.discard(spans.detach(launch.phase))
    for block in range(blocks):
        check_block(core, launch, block, blocks == launch.blocks)
        chunk = Chunk(launch.exports[block])
        while chunk.address:
            use = chunk.slot % USES
            for index in range(chunk.count):
                span = chunk.spans[index]
                where = span.stamp & PLACE_MASK
                if use == Use.DROPPED:
                    spans.insert(core, launch.settled, use, span.start, span.end, where)
                elif block + 1 < blocks or not is_last:
                    spans.insert(core, launch.phase, use, span.start, span.end, block << PLACE_BITS | where)
                if (WRITES | ATOMICS) >> use & 1:
                    writer = (block + 1 << PLACE_BITS | where) * launch.keeps_writers
                    spans.insert(core, launch.settled, WRITTEN, span.start, span.end, writer)
            chunk = Chunk(chunk.next)
    for block in range(0 if is_last else blocks):
        has_writes |= carry_over(core, launch, block)
    if not has_writes:
        stores.forget(launch)
    simt_shadow.end_phase(launch.simt)


@native
def require_written(core: Core, launch: LaunchState) -> None:
    """Fault on the first output that has a byte which no core wrote."""
    for index in range(1, launch.tensor_count + 1):
        tensor = launch.tensors[index]
        end = tensor.base + tensor.size
        at = written_until(core, tensor.base, end, True) if tensor.flags & MUST_BE_WRITTEN else end
        if at < end:
            stop = written_until(core, at, end, False)
            missing, gap = 0, at
            while gap < end:
                gap_end = written_until(core, gap, end, False)
                missing += gap_end - gap
                gap = written_until(core, gap_end, end, True)
            dropped = spans.find(launch.settled, Use.DROPPED, at, at + 1, -1)
            why = origin(Origin.ROUNDED_DOWN, dropped.stamp) if dropped.address else 0
            complain(core, Problem.UNWRITTEN, 0, index, at, stop, missing, why)
