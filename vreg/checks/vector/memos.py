"""Checking a call of a vector function once, and not each time that it comes again.

A kernel calls its vector functions with the same few addresses and counts for tile after tile. What the
checks of such a call do depends on just two things:

- its *key*, the arguments that decide an address, a mask or a branch. `vreg.emit.twins` finds them;
- the memory that it *watches*: its buffers' extents, which of its loaded bytes are undefined, and any index
  or C++ member that it reads to make an address. `vreg.checks.recording` finds that.

A *memo* of a call that passed has that memory as *conditions*, and the effects of its checks as *touches*,
for the other pipes, and *updates* of definedness. If a later call has the same key and meets the conditions,
the effects are applied, and the function's *bare twin* runs, which has no checks. Any other call runs every
check, so each fault is found and reported by the same code.

    call 1 of Add(y, x, 640)    checked. Its key is noted, and no more, as it may never come again
    call 2                      checked, and recorded, to learn what it watches
    call 3                      that memory is copied; then it is checked and recorded, and gives the memo
    call 4                      x[0:640] is defined, as it was: y[0:640] becomes so, and the bare twin runs
    call 5, with x undefined    checked

A memo holds for the other pipes in any state: each touch is checked against them anew. A call that a plan
can settle (`vreg.checks.vector.plans`) is recorded much later, or never.
"""

from vreg.checks import bits, definedness, journal, recording, suspects, ub_races
from vreg.checks.recording import memos, take
from vreg.dtypes import U8
from vreg.native.functions import copy, fill, native, splat
from vreg.native.structs import Bytes, Ints, Words, size_of
from vreg.state.accesses import running
from vreg.state.addresses import MAX_OWNERS, POSITIONS
from vreg.state.codes import Use
from vreg.state.core import BLOCKS, Core, stamp
from vreg.state.interrupts import spend
from vreg.state.memos import BUCKET_BITS, CHUNK, POOL_BYTES, SEEN_BITS, Call, Condition, Memo, Touch, Update

STEP = size_of(Condition)
assert STEP == size_of(Touch) == size_of(Update)
HEAD = size_of(Memo)
MAX_MEMOS = 4  # of one call
PRICE, MAX_CREDIT = 64, 8 * 64  # a call whose memos never hold is recorded only now and then
WIDE = 4 * CHUNK
# The low bits of a hash in `Memos.seen`: twice the times that it came, and whether a plan served the last.
SIGHTINGS, WAS_PLANNED = 255, 1
PATIENCE = 64  # a memo saves so little over a plan that only a call this frequent repays its recording


def begin(core: Core) -> None:
    """Start a block."""
    state = memos(core)
    for each in (state, running(core).plan):
        each.is_blocked = each.is_off | suspects.is_retrial(core)
    if state.ub_end != core.ub_end:
        state.ub_end = core.ub_end
        forget(core)


@native
def forget(core: Core) -> None:
    state = memos(core)
    for index in range(MAX_OWNERS):
        for use in (Use.V_READ, Use.V_WRITE):
            history = core.buffers[index].history[use]
            if history.journal and core.buffers[index].tag:
                journal.write_out(history, core.stamps[use])
            elif history.journal:
                journal.drop(history)
    if state.data.used:
        fill(state.buckets, 0, 8 << BUCKET_BITS)
        state.steps.used = state.data.used = 0


def _bucket(hash: int) -> int:
    return hash >> 64 - BUCKET_BITS & (1 << BUCKET_BITS) - 1


def _has_key(call: Call, key: Ints, count: int) -> bool:
    """A key's first word stands for its function, and so for its length."""
    for index in range(count):  # noqa: SIM110
        if call.key[index] != key[index]:
            return False
    return True


@native
def recall(core: Core, hash: int, count: int) -> bool:
    """Apply the effects of the call whose key is in `Memos.key`, if a memo holds. Returns whether one did."""
    state = memos(core)
    if state.is_blocked:
        return False
    call = Call(state.buckets[_bucket(hash)])
    while call.address and not (call.hash == hash and _has_key(call, state.key, count)):
        call = call.next
    if call.address:
        call.credit += 1
        memo = call.memos
        while memo.address:
            if _holds(core, memo):
                _apply(core, memo)
                return True
            memo = memo.next
    _miss(core, call, hash, count)
    return False


def _holds(core: Core, memo: Memo) -> bool:
    differences = splat(0, U8, CHUNK)
    for at in range(memo.address + HEAD, memo.touches, STEP):
        step = Condition(at)
        differences |= (step.memory.load(step.length, CHUNK) ^ step.last.load(0, CHUNK)) & step.mask.load(
            0, CHUNK
        )
        if step.length and (differences.any() or _differs(core, step)):
            return False
    return not differences.any()


def _differs(core: Core, step: Condition) -> bool:
    if step.block:
        return not definedness.are_defined(core, step.block, step.block + (step.length >> 2))
    return _are_unequal(step.memory, step.expected, step.length)


@native
def _are_unequal(memory: Bytes, expected: Bytes, length: int) -> bool:
    """`length` is a multiple of CHUNK."""
    rest, whole = splat(0, U8, CHUNK), length & -WIDE
    for at in range(0, whole, WIDE):
        if (memory.load(at, WIDE) ^ expected.load(at, WIDE)).any():
            return True
    for at in range(whole, length, CHUNK):
        rest |= memory.load(at, CHUNK) ^ expected.load(at, CHUNK)
    return rest.any()  # type: ignore[return-value]


def _apply(core: Core, memo: Memo) -> None:
    for at in range(memo.touches, memo.updates, STEP):
        touch = Touch(at)
        if touch.use == Use.V_READ:
            unordered = ub_races.unordered_uses(core, touch.buffer, Use.V_READ)
        else:
            unordered = ub_races.unordered_uses(core, touch.buffer, Use.V_WRITE)
        if unordered | touch.history.rows | touch.buffer.overlaps:
            _touch_carefully(core, touch)
        else:
            journal.add(touch, stamp(core, touch.site))
    for at in range(memo.updates, memo.end, STEP):
        step = Update(at)
        if step.count | step.undefines:
            _update(core, step)
        old = core.undefined.load(step.first + step.count, 8)
        core.undefined.store(step.first + step.count, old & step.kept.load(0, 8) | step.added.load(0, 8))
    for index in range(memo.origin_count):
        core.origins[memo.origins[2 * index]] = memo.origins[2 * index + 1]
    core.epoch += memo.epochs
    memos(core).hits += 1
    spend(core, memo.fuel)


@native
def _touch_carefully(core: Core, touch: Touch) -> None:
    buffer, use, when = touch.buffer, touch.use, stamp(core, touch.site)
    if not ub_races.unordered_uses(core, buffer, use) | buffer.overlaps:
        if touch.history.rows:
            ub_races.make_room(core, buffer, use)
        journal.add(touch, when)
    elif touch.plane.address:
        ub_races.touch_plane(core, buffer, use, touch.plane, touch.start, touch.end, when)
    else:
        ub_races.touch(core, buffer, use, touch.start, touch.end - touch.start, 0, 1, when)


@native
def _update(core: Core, step: Update) -> None:
    """All but the last eight words."""
    words, pattern, count = core.undefined + step.first, step.pattern, step.count
    if step.undefines:
        definedness.doubt(core, step.first if pattern.address else step.first + count, step.first + count + 8)
    if not pattern.address:
        return definedness.define_blocks(core, step.first, step.first + count)
    for at in range(0, count, 8):
        words.store(at, words.load(at, 8) & pattern.load(2 * at, 8) | pattern.load(2 * at + 8, 8))


# Making a memo


@native
def _miss(core: Core, call: Call, hash: int, count: int) -> None:
    """Record the call that is about to be checked, if that is likely to pay."""
    state, slot = memos(core), hash >> 32 & (1 << SEEN_BITS) - 1
    if not call.address:
        seen = state.seen[slot] if state.seen[slot] | SIGHTINGS == hash | SIGHTINGS else hash & ~SIGHTINGS
        if seen & SIGHTINGS < (2 * PATIENCE if seen & WAS_PLANNED else 2):
            state.seen[slot], state.sighted = (seen & ~WAS_PLANNED) + 2, slot
            return
    if call.address and call.credit < PRICE:
        return
    if max(state.steps.used, state.data.used) > POOL_BYTES * 3 // 4:
        forget(core)
        call = Call(0)
    if not call.address:
        call = Call(take(core, state.data, size_of(Call) + 8 * count).address)
        call.next, state.buckets[_bucket(hash)] = Call(state.buckets[_bucket(hash)]), call.address
        call.hash, call.memos, call.credit = hash, Memo(0), MAX_CREDIT
        call.watched, call.watched_count = Ints(0), 0
        copy(call.key, state.key, 8 * count)
    call.credit = min(call.credit, MAX_CREDIT) - PRICE
    state.call, state.memo, state.fuel, state.epoch = call, Memo(0), core.fuel, core.epoch
    state.has_failed = state.stores_undefined = state.watched.has_grown = 0
    state.watched.count, state.complaints = call.watched_count, core.complaints
    if call.watched.address:
        copy(state.watched.bounds, call.watched, 16 * call.watched_count)
        state.memo = Memo(take(core, state.steps, HEAD).address)
        for index in range(0, 2 * call.watched_count, 2):
            _add_conditions(core, Bytes(call.watched[index]), call.watched[index + 1] - call.watched[index])
        state.memo.touches = _next_step(core)


def note_plan(core: Core) -> None:
    """A plan has served the call that no memo held for."""
    memos(core).seen[memos(core).sighted] |= WAS_PLANNED


def _next_step(core: Core) -> int:
    return (memos(core).steps.memory + memos(core).steps.used).address


def _add_conditions(core: Core, memory: Bytes, length: int) -> None:
    """Defined blocks at the start, as a tile has before its tail, need no copy."""
    block, zeros = memory.address - core.undefined.address >> 2, 0
    while 0 <= block < BLOCKS and zeros + CHUNK < length and not memory.load(zeros, CHUNK).any():
        zeros += CHUNK
    if zeros < WIDE:
        _add_condition(core, memory, length, 0)
    elif zeros + CHUNK >= length:
        _add_condition(core, memory, length, block)
    else:
        _add_condition(core, memory, zeros, block)
        _add_condition(core, memory + zeros, length - zeros, 0)


@native
def _add_condition(core: Core, memory: Bytes, length: int, block: int) -> None:
    state, whole = memos(core), length - 1 & -CHUNK
    step = Condition(take(core, state.steps, STEP).address)
    expected = take(core, state.data, 0 if block else whole)
    if not state.has_failed:
        step.memory, step.length, step.expected, step.block = memory, whole, expected, block
        copy(expected, memory, 0 if block else whole)
        step.last.store(0, memory.load(whole, CHUNK))
        step.mask.store(0, core.ones_then_zeros.load(256 - (length - whole), CHUNK))


@native
def conclude(core: Core) -> None:
    """The recorded call has passed its checks."""
    state = memos(core)
    call, memo, watched = state.call, state.memo, state.watched
    _review_watched(core)
    if core.complaints != state.complaints:
        recording.give_up(core)
    if watched.has_grown or not memo.address:
        saved = take(core, state.data, 16 * watched.count)
        if saved.address:
            copy(saved, watched.bounds, 16 * watched.count)
            call.watched, call.watched_count = Ints(saved.address), watched.count
    elif not state.has_failed:
        memo.updates = _next_step(core)
        ranges = state.written_blocks
        for index in range(0, 2 * ranges.count, 2):
            _add_updates(core, ranges.bounds[index], ranges.bounds[index + 1])
        memo.end, memo.fuel, memo.epochs = (
            _next_step(core),
            state.fuel - core.fuel,
            core.epoch - state.epoch - 1,
        )
        _add_origins(core, memo)
        if not state.has_failed:
            _keep(call, memo)
    recording.stop(core)


def _review_watched(core: Core) -> None:
    """Undefined lanes take their origins along. And data that is watched must not have been stored to."""
    state = memos(core)
    for index in range(0, 2 * state.watched.count, 2):
        start, end = state.watched.bounds[index], state.watched.bounds[index + 1]
        block, position = start - core.undefined.address >> 2, start - core.ub.address
        if state.stores_undefined and 0 <= block < BLOCKS:
            recording.watch(core, (core.origins + block).address, 2 * (end - start))
        stop = min(position + end - start, POSITIONS)
        if 0 <= position < stop and bits.first_set(state.written, position, stop) < stop:
            recording.give_up(core)


def _is_filled(core: Core, block: int) -> bool:
    """Whether the recorded call has made a whole block defined."""
    return memos(core).written[block] == bits.FULL and not core.undefined[block]


def _add_updates(core: Core, first: int, last: int) -> None:
    if last - first > 16 and not _is_filled(core, first) and _is_filled(core, first + 1):
        _add_update(core, first, first + 8)
        first += 8
    _add_update(core, first, last)


@native
def _add_update(core: Core, first: int, last: int) -> None:
    state, count, filled = memos(core), max(last - first - 8, 0), 0
    while filled < count and _is_filled(core, first + filled):
        filled += 1
    step = Update(take(core, state.steps, STEP).address)
    pattern = Words(take(core, state.data, 8 * (count + 7)).address if filled < count else 0)
    if not state.has_failed:
        step.first, step.count, step.pattern, step.undefines = first, count, pattern, state.stores_undefined
        for at in range(0, count if pattern.address else 0, 8):
            _describe(core, first + at, pattern + 2 * at, pattern + (2 * at + 8))
        _describe(core, first + count, step.kept, step.added)


def _describe(core: Core, block: int, kept: Words, added: Words) -> None:
    written = memos(core).written.load(block, 8)
    kept.store(0, ~written)
    added.store(0, core.undefined.load(block, 8) & written)


def _add_origins(core: Core, memo: Memo) -> None:
    state = memos(core)
    memo.origins, memo.origin_count = Ints(take(core, state.data, 0).address), 0
    for block in range(state.first_blamed, state.end_of_blamed):
        if state.blamed[block] and not _is_filled(core, block):
            if memo.origin_count % (CHUNK // 16) == 0 and not take(core, state.data, CHUNK).address:
                return
            memo.origins[2 * memo.origin_count] = block
            memo.origins[2 * memo.origin_count + 1] = core.origins[block]
            memo.origin_count += 1


def _keep(call: Call, memo: Memo) -> None:
    memo.next, call.memos = call.memos, memo
    for _ in range(MAX_MEMOS - 1):
        if memo.next.address:
            memo = memo.next
    memo.next = Memo(0)
