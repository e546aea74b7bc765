"""The vector pipe's transposes and sorts. Lists of pointers arrive as words in `core.transfer`.

A sorted record has 8 bytes: a score of `size` bytes, and an index in the upper four.
"""

from vreg.checks import moves, ub_races
from vreg.native.functions import copy, native, stack
from vreg.native.structs import Bytes, Ints, Words
from vreg.runtime import buffers
from vreg.runtime.transfers.copies import UB_CALL
from vreg.state import trace
from vreg.state.addresses import position_of
from vreg.state.codes import Problem, Use, V
from vreg.state.core import Buffer, Core, owner, place, stamp
from vreg.state.findings import fail
from vreg.state.interrupts import spend

LIST, GROUP, RECORD = 16, 32, 8
EMPTY, UNSORTED = -(1 << 40), -1
TURN = trace.assume("transpose_register", 4, "each 256 bytes of a transpose within the UB")
SORT = trace.assume("sort_group", 16, "sorting one group of 32 scores")
MERGE = trace.assume("merge_record", 1, "each record that a merge puts out")


@native
def reach(
    core: Core, word: int, align: int, length: int, pitch: int, rows: int, use: int, site: int
) -> Buffer:
    start = position_of(word)
    buffers.require_aligned(core, word, align, use, site)
    buffer = buffers.require_inside(core, word, start, start + pitch * (rows - 1) + length, use, site)
    if core.checks and length:
        ub_races.touch(core, buffer, use, start, length, pitch, rows if pitch else 1, stamp(core, site))
    return buffer


@native
def note_work(core: Core, nbytes: int, cost: int, unit: int, site: int) -> None:
    """The call takes the assumed `cost` for each `unit` bytes of its result."""
    trace.work(core, V, site, UB_CALL)
    trace.work(core, V, site, cost, (nbytes + unit - 1) // unit)
    spend(core, 1 + (nbytes >> 5))


@native
def require_apart(core: Core, dst: int, dst_length: int, src: int, src_length: int, site: int) -> None:
    lead = position_of(dst) - position_of(src)
    if core.checks and dst_length and src_length and -dst_length < lead < src_length:
        fail(core, Problem.OVERLAP, place(core, site), dst, dst_length, src, src_length, 0)


def _turn(target: Bytes, source: Bytes, rows: int, columns: int, size: int) -> None:
    for row in range(rows):
        for column in range(columns):
            copy(target + (column * rows + row) * size, source + (row * columns + column) * size, size)


@native
def turn(target: Bytes, source: Bytes, rows: int, columns: int, size: int) -> None:
    """Each branch has a constant size, so its copy is one move."""
    if size == 2:
        _turn(target, source, rows, columns, 2)
    elif size == 4:
        _turn(target, source, rows, columns, 4)
    else:
        _turn(target, source, rows, columns, size)


@native
def transpose_blocks(core: Core, size: int, repeats: int, dst_pitch: int, src_pitch: int, site: int) -> None:
    """From 16 source pieces to 16 target pieces, which come first. Pieces of bytes are half blocks."""
    words, piece = Ints(core.transfer.address), 16 if size == 1 else 32
    given, turned, flaws = stack(512), stack(512), Ints(stack(8 * 256).address)
    if not repeats:
        return
    for row in range(LIST):
        reach(core, words[LIST + row], piece, piece, src_pitch, repeats, Use.V_READ, site)
        reach(core, words[row], piece, piece, dst_pitch, repeats, Use.V_WRITE, site)
    note_work(core, LIST * piece * repeats, TURN, 256, site)
    columns = piece // size
    for repeat in range(repeats):
        flawed = 0
        for row in range(LIST):
            start, source = (
                position_of(words[LIST + row]) + repeat * src_pitch,
                owner(core, words[LIST + row]),
            )
            copy(given + row * piece, core.ub + start, piece)
            if moves.flaw_in(core, source, start, piece, site):
                flawed |= 1 << row
                for column in range(columns):
                    flaws[column * LIST + row] = moves.flaw_in(
                        core, source, start + column * size, size, site
                    )
        turn(turned, given, LIST, columns, size)
        for row in range(LIST):
            start, target = position_of(words[row]) + repeat * dst_pitch, owner(core, words[row])
            copy(core.ub + start, turned + row * piece, piece)
            moves.settle(core, target, start, piece, 0)
            for column in range(columns if flawed else 0):
                number = row * columns + column
                if flawed >> number % LIST & 1:
                    moves.settle(core, target, start + column * size, size, flaws[number])


@native
def transpose(
    core: Core, dst: int, src: int, planes: int, rows: int, columns: int, size: int, site: int
) -> None:
    plane, to, origin = rows * columns * size, position_of(dst), position_of(src)
    length = min(planes, 1 << 20) * min(plane, 1 << 20)  # more than this leaves any buffer
    source = reach(core, src, 32, length, 0, 1, Use.V_READ, site)
    target = reach(core, dst, 32, length, 0, 1, Use.V_WRITE, site)
    require_apart(core, dst, length, src, length, site)
    note_work(core, length, TURN, 256, site)
    is_flawed = moves.flaw_in(core, source, origin, length, site)
    moves.settle(core, target, to, length, 0)
    for start in range(0, length, max(plane, 1)):
        turn(core.ub + to + start, core.ub + origin + start, rows, columns, size)
        for number in range(rows * columns if is_flawed else 0):
            flaw = moves.flaw_in(core, source, origin + start + number * size, size, site)
            moves.settle(
                core, target, to + start + (number % columns * rows + number // columns) * size, size, flaw
            )


def _rank(record: int, size: int) -> int:
    """An integer in the order of the scores. The two zeros are equal."""
    sign = 1 << 8 * size - 1
    return -(record & sign - 1) if record & sign else record & sign - 1


@native
def sort_groups(core: Core, dst: int, scores: int, indices: int, groups: int, size: int, site: int) -> None:
    count, to, first, second = groups * GROUP, position_of(dst), position_of(scores), position_of(indices)
    moves.require_known(
        core,
        reach(core, scores, 32, count * size, 0, 1, Use.V_READ, site),
        Use.V_READ,
        first,
        count * size,
        site,
    )
    source = reach(core, indices, 32, count * 4, 0, 1, Use.V_READ, site)
    target = reach(core, dst, 32, count * RECORD, 0, 1, Use.V_WRITE, site)
    note_work(core, count * RECORD, SORT, GROUP * RECORD, site)
    records, ranks = Ints(stack(8 * GROUP).address), Ints(stack(8 * GROUP).address)
    flaws = Ints(stack(8 * GROUP).address)
    for start in range(0, count, GROUP):
        is_flawed = moves.flaw_in(core, source, second + 4 * start, 4 * GROUP, site)
        for i in range(GROUP):
            records[i] = Words((core.ub + second).address)[start + i] << 32
            copy(Bytes((records + i).address), core.ub + first + (start + i) * size, size)
            ranks[i] = _rank(records[i], size) * GROUP - i  # of equal scores, the earlier comes first
            flaws[i] = moves.flaw_in(core, source, second + 4 * (start + i), 4, site) if is_flawed else 0
        moves.settle(core, target, to + start * RECORD, GROUP * RECORD, 0)
        for i in range(GROUP):
            at = start
            for other in range(GROUP):
                at += ranks[other] > ranks[i]
            Ints((core.ub + to).address)[at] = records[i]
            if flaws[i]:
                moves.settle(core, target, to + at * RECORD + 4, 4, flaws[i])


@native
def head_rank(core: Core, word: int, size: int, site: int) -> int:
    moves.require_known(core, owner(core, word), Use.V_READ, position_of(word), size, site)
    return _rank(Ints((core.ub + position_of(word)).address)[0], size)


@native
def merge(core: Core, dst: int, lengths: int, stops: bool, size: int, site: int) -> int:
    """Merge four lists, whose lengths have 16 bits each. Returns what it took of each, or UNSORTED.

    With `stops` it ends when a list does, and touches only the records that it has used until then.
    """
    words, ranks, taken = Ints(core.transfer.address), Ints(stack(32).address), Ints(stack(32).address)
    to, end, last = position_of(dst), position_of(dst), -EMPTY
    for i in range(4):
        start, length = position_of(words[i]), RECORD * (lengths >> 16 * i & 0xFFFF)
        ranks[i], taken[i] = EMPTY, 0
        if length:
            buffers.require_aligned(core, words[i], RECORD, Use.V_READ, site)
            buffers.require_inside(core, words[i], start, start + length, Use.V_READ, site)
            reach(core, words[i], RECORD, RECORD if stops else length, 0, 1, Use.V_READ, site)
            ranks[i] = head_rank(core, words[i], size, site)
    while True:
        best = 0
        for i in range(1, 4):
            best = i if ranks[i] > ranks[best] else best
        if ranks[best] == EMPTY or ranks[best] > last:
            break
        word, last = words[best] + RECORD * taken[best], ranks[best]
        target = buffers.require_inside(core, dst, to, end + RECORD, Use.V_WRITE, site)
        flaw = moves.flaw_in(core, owner(core, word), position_of(word) + 4, 4, site)
        copy(core.ub + end, core.ub + position_of(word), RECORD)
        moves.settle(core, target, end, RECORD, 0)
        if flaw:
            moves.settle(core, target, end + 4, 4, flaw)
        end, taken[best], ranks[best] = end + RECORD, taken[best] + 1, EMPTY
        if taken[best] < lengths >> 16 * best & 0xFFFF:
            ranks[best] = head_rank(core, word + RECORD, size, site)
        elif stops:
            break
    counts = 0
    for i in range(4):
        if taken[i]:
            reach(core, words[i], RECORD, RECORD * taken[i], 0, 1, Use.V_READ, site)
            require_apart(core, dst, end - to, words[i], RECORD * taken[i], site)
        counts |= taken[i] << 16 * i
    reach(core, dst, 32, end - to, 0, 1, Use.V_WRITE, site)
    note_work(core, end - to, MERGE, RECORD, site)
    return UNSORTED if ranks[best] > last and core.checks else counts
