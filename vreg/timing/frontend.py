"""What the compiler and the decoder make of the instructions: dependences, spills, order and loops."""

from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.state import trace
from vreg.timing import records as r
from vreg.timing.compiled import Array, Int32, Table
from vreg.timing.parameters import VectorFigures

BANKS = 16
GROUPS = 8
SUB_BANK_BYTES = 8
SUB_BANKS = GROUPS * BLOCK_BYTES // SUB_BANK_BYTES
BLOCKS = REGISTER_BYTES // BLOCK_BYTES


def decode(
    records: Array[r.Record],
    caller: int,
    sites: Array[r.Site],
    steps: r.Steps,
    tallies: r.Tallies,
    work: r.Work,
    figures: VectorFigures,
) -> tuple[int, int, int]:
    """Fills in an operation for each step executed and a mark for each loop event.

    Returns how many operations, marks and instructions there were.
    """
    operations, marks, holders = work.operations, work.marks, work.holders
    for register in range(holders.length):
        holders[register] = -1
    count = marked = instructions = index = 0
    while index < records.length:
        record = records[index]
        index += 1
        if record.kind == trace.INSTRUCTION:
            site = sites[record.site]
            if site.new:
                holders[site.new] = holders[site.old]
                continue
            charged = caller if site.borrowed else record.site
            instructions += 1
            tallies[record.site].count += 1
            tallies[charged].instructions += 1
            tallies[charged].lanes += record.small
            tallies[charged].capacity += site.lanes
            for number in range(site.first_step, site.first_step + site.steps):
                _rename(operations, count, steps, number, holders)
                _locate(operations[count], steps[number], record)
                operations[count].site = charged
                count += 1
        elif record.kind == r.MOVE:
            holders[record.first] = holders[record.second]
        elif record.kind == trace.VF_BEGIN:
            caller = record.site
        elif record.kind == trace.INDICES:
            _spread(operations[count - 1], steps, records[index], work.crowding, figures)
            index += trace.INDEX_RECORDS
        elif record.kind == trace.LOOP_ENTER or record.kind == trace.LOOP_NEXT:
            marks[marked].kind, marks[marked].at, marks[marked].factor = record.kind, count, record.first
            marks[marked].loop = record.second
            marked += 1
    return count, marked, instructions


def _rename(operations: r.Operations, index: int, steps: r.Steps, number: int, holders: Array[Int32]) -> None:
    """Ties an operation to those whose results it reads."""
    operation, step = operations[index], steps[number]
    operation.step, operation.vectors, operation.masks = number, step.vectors, step.masks
    operation.readers, operation.last_reader, operation.pending = 0, index, 1
    operation.guard = operation.issued = operation.waiter = operation.position = -1
    operation.ready = 0
    for k in range(step.sources):
        producer = holders[step.reads[k]]
        operation.producers[k] = producer
        if producer >= 0:
            operations[producer].readers += 1
            operations[producer].last_reader = index
    for k in range(step.targets):
        holders[step.writes[k]] = index
    if step.queue == r.FENCE:
        # Barriers release in order, so each waits only for the accesses since the last one of its kind.
        for earlier in range(index - 1, -1, -1):
            other = steps[operations[earlier].step]
            if other.queue == r.FENCE and other.awaits & step.awaits == step.awaits:
                break
            if step.awaits >> other.queue & 1 and operations[earlier].guard < 0:
                operations[earlier].guard = index
                operation.pending += 1


def _locate(operation: r.Operation, step: r.Step, record: r.Record) -> None:
    """Notes which banks an access needs, and for how many cycles."""
    operation.address, operation.busy = record.first, step.interval
    operation.updated = record.second if step.updates else -1
    blocks = (step.width + BLOCK_BYTES - 1) // BLOCK_BYTES
    banks = (1 << blocks) - 1 << (record.first // BLOCK_BYTES & BANKS - 1)
    operation.banks = (banks | banks >> BANKS) & (1 << BANKS) - 1
    if step.pattern == r.BLOCKS and record.second != 0:
        # A bank serves one read a cycle, and a group one write.
        ways = BANKS if step.queue == r.LOAD else GROUPS
        shared = min(record.second & -record.second, ways)
        operation.busy = max(step.interval, BLOCKS * shared // ways)


def _spread(
    operation: r.Operation, steps: r.Steps, indices: r.Record, crowding: Table[Int32], figures: VectorFigures
) -> None:
    """Slows a gather or scatter by the most distinct words that it needs from one sub-bank."""
    step = steps[operation.step]
    if step.pattern == r.BLOCK_INDEXED:
        lanes, scale = BLOCKS, 1
    else:
        lanes, scale = REGISTER_BYTES // max(step.width, 2), step.width
    narrow, wide = r.NarrowIndices(indices.base).lanes, r.WideIndices(indices.base).lanes
    for bank in range(SUB_BANKS):
        crowding[bank][0] = 0
    worst = 1
    for lane in range(lanes):
        index = narrow[lane] if lanes > REGISTER_BYTES // 4 else wide[lane]
        word = (operation.address + index * scale) // SUB_BANK_BYTES & 0x7FFFFFFF
        seen = crowding[word % SUB_BANKS]
        slot = 1
        while slot <= seen[0] and seen[slot] != word:
            slot += 1
        if slot > seen[0]:
            seen[0], seen[slot] = slot, word
            worst = max(worst, slot)
    if step.queue == r.STORE and step.width < 4:
        operation.busy += (worst - 1) * figures.scatter_conflict
    else:
        operation.busy = max(operation.busy, worst)


def allocate(
    operations: r.Operations, steps: r.Steps, live: Table[Int32], tallies: r.Tallies, figures: VectorFigures
) -> int:
    """Counts the live vectors and masks after each operation. Returns the cycles that spills add.

    Where there are more than the compiler can name, the value that lives longest moves to memory.
    """
    vectors = masks = cycles = 0
    for index in range(operations.length):
        operation = operations[index]
        for k in range(steps[operation.step].sources):
            producer = operation.producers[k]
            if producer >= 0 and operations[producer].last_reader == index:
                vectors -= operations[producer].vectors
                masks -= operations[producer].masks
                operations[producer].last_reader = -1
        if operation.readers:
            vectors += operation.vectors
            masks += operation.masks
        while vectors > figures.vector_names or masks > figures.mask_names:
            victim = operations[_longest_lived(operations, index, vectors, masks, figures)]
            vectors -= victim.vectors
            masks -= victim.masks
            victim.vectors = victim.masks = 0
            spill = figures.spill_store + victim.readers * figures.spill_reload
            tallies[victim.site].cycles += spill
            cycles += spill
        live[index][0], live[index][1] = vectors, masks
    return cycles


def _longest_lived(
    operations: r.Operations, index: int, vectors: int, masks: int, figures: VectorFigures
) -> int:
    of_vectors = vectors > figures.vector_names
    unseen, best = vectors if of_vectors else masks, -1
    for earlier in range(index, -1, -1):
        value = operations[earlier]
        held = value.vectors if of_vectors else value.masks
        if held and value.last_reader > index:
            if best < 0 or value.last_reader > operations[best].last_reader:
                best = earlier
            unseen -= held
            if unseen <= 0:
                break
    return best


def schedule(
    operations: r.Operations, marks: Array[r.Mark], steps: r.Steps, work: r.Work, figures: VectorFigures
) -> int:
    """Puts the operations in their compiled order and notes when each is decoded. Returns the last time."""
    order = work.order
    clock = figures.first_dispatch
    for index in range(operations.length):
        if operations[index].updated >= 0:
            clock += figures.pointer_setup
            break
    next_loop = clock + figures.first_loop
    placed = mark = 0
    while True:
        end = marks[mark].at if mark < marks.length else operations.length
        trips = _trips_together(marks, mark, work.live, figures)
        if trips > 1:
            end = marks[mark + trips - 1].at
            _interleave(operations, steps, marks.part(mark - 1, mark + trips), order, work.cursors)
            mark += trips - 1
        for position in range(placed, end):
            if trips <= 1:
                order[position] = position
            operation = operations[order[position]]
            operation.position = position
            operation.decoded = clock + (position - placed) // figures.decode_width
        empty = end == placed
        clock += (end - placed + figures.decode_width - 1) // figures.decode_width
        placed = end
        if mark == marks.length:
            return clock
        if marks[mark].kind == trace.LOOP_ENTER:
            clock, next_loop = max(clock, next_loop), 0
        elif _innermost(marks, mark):
            clock += empty
            next_loop = clock + figures.next_loop
        elif empty:
            # A back edge is free unless it directly follows another.
            clock += 1
            next_loop += 1
        mark += 1


def _innermost(marks: Array[r.Mark], mark: int) -> bool:
    """Whether `mark` closes a trip with no other loop in it."""
    closes = 0 < mark < marks.length and marks[mark].kind == trace.LOOP_NEXT
    return closes and marks[mark - 1].loop == marks[mark].loop


def _trips_together(marks: Array[r.Mark], mark: int, live: Table[Int32], figures: VectorFigures) -> int:
    """How many trips of an unrolled loop, from the one that `mark` closes, the compiler interleaves."""
    if not _innermost(marks, mark) or marks[mark].factor <= 1:
        return 1
    first, most = marks[mark - 1].at, marks[mark].factor
    for file in range(2):
        before = live[first - 1][file] if first else 0
        names = figures.mask_names if file else figures.vector_names
        for index in range(first, marks[mark].at):
            most = min(most, names // max(live[index][file] - before, 1))
    trips = 1
    while trips < most and _innermost(marks, mark + trips):
        trips += 1
    return trips


def _interleave(
    operations: r.Operations,
    steps: r.Steps,
    bounds: Array[r.Mark],
    order: Array[Int32],
    cursors: Array[Int32],
) -> None:
    """Takes the trips' operations in turn, as far as their dependences allow. Barriers keep the order."""
    trips = bounds.length - 1
    position, end = bounds[0].at, bounds[trips].at
    for index in range(position, end):
        if steps[operations[index].step].queue == r.FENCE:
            for same in range(position, end):
                order[same] = same
            return
    for trip in range(trips):
        cursors[trip] = bounds[trip].at
    while position < end:
        for trip in range(trips):
            index = cursors[trip]
            if index == bounds[trip + 1].at:
                continue
            operation, free = operations[index], True
            for k in range(steps[operation.step].sources):
                producer = operation.producers[k]
                free = free and (producer < 0 or operations[producer].position >= 0)
            if free:
                order[position], operation.position = index, position
                cursors[trip] += 1
                position += 1
