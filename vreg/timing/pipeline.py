"""The vector pipe, cycle by cycle: dispatch, the out-of-order window, the compute ports and the UB."""

from typing import Annotated

from vreg.emit.costs import UNITS
from vreg.timing import records as r
from vreg.timing.compiled import Array, Int32, Row, Table, local
from vreg.timing.parameters import VectorFigures

# The calendar is a ring of this many cycles, longer than any instruction.
HORIZON = 1 << 15
VECTOR_RESULT, MASK_RESULT = 1, 2
PORT_0 = sum(1 << 2 * unit for unit in range(UNITS))


class State(Row):
    """`vectors`, `masks`, `window` and `accesses` are the room left. `waiting` operations have not issued.

    A name that ends in `free` is the cycle from which that part takes its next operation.
    """

    now: int
    finish: int
    vectors: int
    masks: int
    window: int
    accesses: int
    waiting: int
    dispatched: int
    loads_free: int
    stores_free: int
    store_starved: int
    conflicts: int
    queued: Annotated[Array[int], 4]
    in_flight: Annotated[Array[int], 2]
    unit_free: Annotated[Array[int], 2 * UNITS]


new_state = local(State)


def run(operations: r.Operations, steps: r.Steps, work: r.Work, figures: VectorFigures) -> tuple[int, int]:
    """Returns the cycle in which the last result is done, and how many loads met another in a bank."""
    order, calendar, ready = work.order, work.calendar, work.ready
    state = new_state()
    state.now = state.finish = figures.first_dispatch
    state.vectors, state.masks = figures.vector_registers - figures.held_registers, figures.mask_registers
    state.window, state.accesses = figures.window, figures.access_queue
    count = operations.length
    while state.dispatched < count or state.waiting or state.now <= state.finish + figures.register_release:
        _begin_cycle(state, operations, steps, calendar, ready)
        while state.queued[r.FENCE]:
            _issue(state, order[_take(state, ready, r.FENCE, 0)], operations, steps, calendar, figures)
        _issue_accesses(state, operations, steps, order, calendar, ready, figures)
        _issue_arithmetic(state, operations, steps, order, calendar, ready, figures)
        _dispatch(state, operations, steps, order, calendar, figures)
        state.now += 1
    return state.finish, state.conflicts


def _begin_cycle(
    state: State, operations: r.Operations, steps: r.Steps, calendar: Array[r.Day], ready: Table[Int32]
) -> None:
    """Frees what falls due now, and files the newly ready operations by age, each with its unit."""
    day = calendar[state.now & HORIZON - 1]
    state.vectors += day.vectors
    state.masks += day.masks
    for port in range(2):
        state.in_flight[port] -= (day.results[port] + 1) >> 1
        day.results[port] = 0
    index = day.ready - 1
    day.ready = day.vectors = day.masks = 0
    while index >= 0:
        operation = operations[index]
        queue, entry = steps[operation.step].queue, operation.position << 3 | steps[operation.step].unit
        slot = state.queued[queue]
        state.queued[queue] += 1
        while slot > 0 and ready[queue][slot - 1] > entry:
            ready[queue][slot] = ready[queue][slot - 1]
            slot -= 1
        ready[queue][slot] = entry
        index = operation.next_ready - 1


def _take(state: State, ready: Table[Int32], queue: int, slot: int) -> int:
    position = ready[queue][slot] >> 3
    state.queued[queue] -= 1
    for later in range(slot, state.queued[queue]):
        ready[queue][later] = ready[queue][later + 1]
    return position


def _issue_accesses(
    state: State,
    operations: r.Operations,
    steps: r.Steps,
    order: Array[Int32],
    calendar: Array[r.Day],
    ready: Table[Int32],
    figures: VectorFigures,
) -> None:
    """The UB serves two loads a cycle, or a load and a store. Loads go first, but not twice running."""
    now = state.now
    loads = state.queued[r.LOAD] if now >= state.loads_free else 0
    has_store = state.queued[r.STORE] > 0 and now >= state.stores_free
    stores = has_store and (loads < 2 or state.store_starved != 0)
    state.store_starved = has_store and not stores
    if loads > 1 and not stores:
        first, second = operations[order[ready[r.LOAD][0] >> 3]], operations[order[ready[r.LOAD][1] >> 3]]
        # A load that meets the other in a bank loses its turn, unless both read the same address.
        apart = first.banks & second.banks == 0 or first.address == second.address
        state.conflicts += not apart
        loads = 2 if apart and first.busy == 1 and second.busy == 1 else 1
    else:
        loads = min(loads, 1)
    for turn in range(loads + stores):
        queue = r.LOAD if turn < loads else r.STORE
        index = order[_take(state, ready, queue, 0)]
        if queue == r.LOAD:
            state.loads_free = now + operations[index].busy
        else:
            state.stores_free = now + operations[index].busy
            state.window += 1
        state.accesses += 1
        _issue(state, index, operations, steps, calendar, figures)


def _issue_arithmetic(
    state: State,
    operations: r.Operations,
    steps: r.Steps,
    order: Array[Int32],
    calendar: Array[r.Day],
    ready: Table[Int32],
    figures: VectorFigures,
) -> None:
    """Each port takes the oldest ready operation whose unit is free and whose result meets no other."""
    now = state.now
    open_ports = (state.in_flight[0] < figures.in_flight) | (state.in_flight[1] < figures.in_flight) << 1
    free = 0  # for each unit, a bit for each port where it can start
    for unit in range(UNITS if open_ports and state.queued[r.ARITHMETIC] else 0):
        ports = (state.unit_free[2 * unit] <= now) | (state.unit_free[2 * unit + 1] <= now) << 1
        free |= (ports & open_ports) << 2 * unit
    slot = 0
    while free and slot < state.queued[r.ARITHMETIC]:
        entry = ready[r.ARITHMETIC][slot]
        ports = free >> 2 * (entry & 7) & 3
        if not ports:
            slot += 1
            continue
        index = order[entry >> 3]
        step = steps[operations[index].step]
        done = calendar[now + step.latency & HORIZON - 1]
        result = VECTOR_RESULT if step.vectors else MASK_RESULT
        ports &= ((done.results[0] & result == 0) | (done.results[1] & result == 0) << 1) & step.ports
        if not ports:
            slot += 1
            continue
        chosen = 1 - (ports & 1)
        _take(state, ready, r.ARITHMETIC, slot)
        free &= ~(PORT_0 << chosen)
        done.results[chosen] |= result
        state.unit_free[2 * step.unit + chosen] = now + step.interval
        state.in_flight[chosen] += 1
        state.window += 1
        _issue(state, index, operations, steps, calendar, figures)


def _issue(
    state: State,
    index: int,
    operations: r.Operations,
    steps: r.Steps,
    calendar: Array[r.Day],
    figures: VectorFigures,
) -> None:
    """Starts an operation: wakes those that wait for it, and frees the registers that it reads last."""
    operation = operations[index]
    step = steps[operation.step]
    # Bank conflicts count as a late start.
    operation.issued = state.now + operation.busy - step.interval
    done = operation.issued + step.latency
    state.finish = max(state.finish, done)
    state.waiting -= 1
    edge = operation.waiter
    while edge >= 0:
        waiter, k = operations[edge >> 3], edge & 7
        _wake(state, edge >> 3, waiter, _arrival(operation, step, steps[waiter.step], k), calendar)
        edge = waiter.next_waiter[k]
    if operation.guard >= 0:
        _wake(state, operation.guard, operations[operation.guard], done, calendar)
    if operation.readers == 0:
        _release(operation, calendar[done + 1 & HORIZON - 1])
    for k in range(step.sources):
        if operation.producers[k] >= 0:
            producer = operations[operation.producers[k]]
            producer.readers -= 1
            if producer.readers == 0:
                _release(producer, calendar[state.now + figures.register_release & HORIZON - 1])


def _arrival(producer: r.Operation, produced: r.Step, step: r.Step, k: int) -> int:
    """When `step` can issue, as far as its source k goes. A barrier issues when it releases."""
    hold = step.interval if step.queue == r.FENCE else 0
    return producer.issued + produced.forward[step.uses[k]] + hold


def _release(operation: r.Operation, day: r.Day) -> None:
    day.vectors += operation.vectors
    day.masks += operation.masks


def _wake(state: State, index: int, operation: r.Operation, time: int, calendar: Array[r.Day]) -> None:
    operation.ready = max(operation.ready, time)
    operation.pending -= 1
    if operation.pending == 0:
        day = calendar[max(operation.ready, state.now + 1) & HORIZON - 1]
        operation.next_ready, day.ready = day.ready, index + 1


def _dispatch(
    state: State,
    operations: r.Operations,
    steps: r.Steps,
    order: Array[Int32],
    calendar: Array[r.Day],
    figures: VectorFigures,
) -> None:
    """Moves decoded operations into the window, in order, while there is room for them."""
    first = state.dispatched
    for position in range(first, min(first + figures.dispatch_width, operations.length)):
        index = order[position]
        operation = operations[index]
        step = steps[operation.step]
        windowed = step.queue == r.ARITHMETIC or step.queue == r.STORE
        access = step.queue == r.LOAD or step.queue == r.STORE
        if operation.decoded > state.now or state.window < windowed or state.accesses < access:
            return
        short = state.vectors < operation.vectors or state.masks < operation.masks
        # With nothing left to wait for, go on: the compiler would have kept fewer values alive.
        if short and (state.waiting or state.now <= state.finish + figures.register_release):
            return
        if step.updates:
            for beside in range(first, position):
                if operations[order[beside]].updated == operation.address:
                    return
        state.vectors -= operation.vectors
        state.masks -= operation.masks
        state.window -= windowed
        state.accesses -= access
        state.waiting += 1
        state.dispatched += 1
        time = state.now + figures.dispatch_to_issue + (step.interval if step.queue == r.FENCE else 0)
        for k in range(step.sources):
            if operation.producers[k] >= 0:
                producer = operations[operation.producers[k]]
                if producer.issued >= 0:
                    time = max(time, _arrival(producer, steps[producer.step], step, k))
                else:
                    operation.next_waiter[k], producer.waiter = producer.waiter, index << 3 | k
                    operation.pending += 1
        _wake(state, index, operation, time, calendar)
