"""The flat records that the stages of the timing model hand to each other."""

from typing import Annotated, NamedTuple

from vreg.state.codes import PIPE_NAMES
from vreg.timing.compiled import Array, Int16, Int32, Row, Table, UInt8, UInt16, UInt32, dtype_of

PIPES = PIPE_NAMES
# Kinds of event that are no kinds of record: a whole vector function or SIMT function, the start of a block,
# and what the SIMT function that follows asks of the memory that all cores share.
COMPUTE, BLOCK, THREAD_TRAFFIC, THREAD_ATOMICS = 100, 102, 103, 104
# A record that only fused functions have: the register `first` now has the value of `second`.
MOVE = 101
# Fusion keeps the shared mask and each call's result in registers of its own, after those of `steps`.
MOST_FUSED = 256
KEPT_MASK, KEPT = 4, 5
# What fusion may do with an instruction.
UNFUSED, COMPUTES, MASKS, LOADS, STORES = range(5)
# A WORK event's time is `first` cycles, and `second` of these parts of one.
PARTS = 2**30


class Record(Row):
    """See `vreg.state.trace`."""

    kind: Int16
    small: Int16
    site: Int32
    first: Int32
    second: Int32


class Event(Record):
    """One piece of work, or of synchronisation, on a core's timeline.

    A COMPUTE's `first` is its cycles, and `second` its instructions. A WAIT's `site` is the pipe that it
    waits for. An ADDRESS's `first` is a hash of it, or 0 if the copy bypasses L2. A BLOCK's `first` is its
    number, and `second` whether its core has run another. THREAD_TRAFFIC has the sectors read and the bytes
    written, and THREAD_ATOMICS the requests of other atomics and of blind ones.
    """

    start: float
    end: float


class NarrowIndices(Row):
    lanes: Annotated[Array[UInt16], 128]


class WideIndices(Row):
    lanes: Annotated[Array[UInt32], 64]


ARITHMETIC, LOAD, STORE, FENCE = range(4)
BY_FAST, BY_SLOW, BY_LOAD, BY_STORE, BY_FENCE, BY_STREAM = range(6)
CONTIGUOUS, BLOCKS, BLOCK_INDEXED, INDEXED = range(4)
SOURCES = 8


class Step(Row):
    """One machine instruction of a call site.

    `forward[use]` is the time from its issue to that of a step that needs its result, and `uses[k]` says in
    which way this step needs register `reads[k]`.
    """

    queue: Int32
    latency: Int32
    interval: Int32
    unit: Int32
    ports: Int32
    vectors: Int32
    masks: Int32
    sources: Int32
    targets: Int32
    pattern: Int32
    width: Int32
    updates: Int32
    awaits: Int32
    reads: Annotated[Array[Int32], SOURCES]
    uses: Annotated[Array[Int32], SOURCES]
    writes: Annotated[Array[Int32], 4]
    forward: Annotated[Array[Int32], 6]


class Site(Row):
    """A `borrowed` site is in one of the vendor's library functions, so its costs go to the caller's line.

    A site with `old` and `new` registers is no instruction: it passes a value from one to the other.
    """

    first_step: Int32
    steps: Int32
    lanes: Int32
    borrowed: Int32
    role: Int32
    old: Int32
    new: Int32


class Call(Row):
    """Where a call's records begin and end, and where its loop starts. Each trip has `length` of them."""

    begin: int
    end: int
    body: int
    length: int
    trips: int


class Operation(Row):
    """One execution of a step. `producers` are the operations whose results it reads, or -1."""

    step: Int32
    site: Int32
    address: Int32
    updated: Int32
    banks: Int32
    busy: Int32
    vectors: Int32
    masks: Int32
    readers: Int32
    last_reader: Int32
    guard: Int32
    position: Int32
    decoded: Int32
    pending: Int32
    ready: Int32
    issued: Int32
    waiter: Int32
    next_ready: Int32
    producers: Annotated[Array[Int32], SOURCES]
    next_waiter: Annotated[Array[Int32], SOURCES]


class Mark(Row):
    """A loop's entry or back edge, before operation `at`."""

    kind: Int32
    at: Int32
    factor: Int32
    loop: Int32


class Day(Row):
    """One cycle: the operations that become ready, the registers that are freed, and which kinds of result
    each compute port delivers."""

    ready: Int32
    vectors: Int16
    masks: Int16
    results: Annotated[Array[UInt8], 2]


class Remembered(Row):
    """`seal` is key ^ value, so that an entry which two threads write at once matches no key."""

    seal: int
    value: int


class Work(NamedTuple):
    """Scratch memory for timing one vector function. No count among the figures may pass 256."""

    operations: Array[Operation]
    marks: Array[Mark]
    holders: Array[Int32]
    crowding: Table[Int32]
    live: Table[Int32]
    order: Array[Int32]
    cursors: Array[Int32]
    calendar: Array[Day]
    ready: Table[Int32]
    memo: Array[Remembered]
    calls: Array[Call]
    fused: Array[Record]


# What a vector function's time is put down to.
LIMITS = (
    "the compute ports",
    "slow instructions",
    "UB loads and stores",
    "loop overhead and dispatch",
    "dependent instructions and barriers",
    "register spills",
    "start-up and drain",
    "instructions of warps",
    "warps' accesses to the UB, and their bank conflicts",
    "sectors of GM that warps touch",
    "atomics that take turns",
    "latency that too few warps hide",
    "writes that barriers and fences wait for",
    "warps waiting for the bandwidth of GM and L2",
)
PORTS, SLOW, ACCESSES, FRONT_END, DEPENDENCES, SPILLS, START_UP = range(7)
ISSUE, BANKS, SECTORS, ATOMICS, LATENCY, BARRIERS, BANDWIDTH = range(7, 14)


class Tally(Row):
    """Totals for one call site. `operations` are those of scalar code. The last two are of warps."""

    count: int
    instructions: int
    lanes: int
    capacity: int
    cycles: int
    bursts: int
    short_bursts: int
    bytes: int
    operations: int
    sectors: int
    conflicts: int


class Assumed(Row):
    """An assumed cost: its number in the records, the cycles of one unit, and the units so far."""

    key: int
    cycles: float
    units: int


# Totals for a launch: bytes from and to GM, those of each that bypass L2, SyncAll calls, signals and
# waits between cores, fused functions, vector functions, and how many tokens a core has.
TOTALS = READ, WRITTEN, READ_PAST, WRITTEN_PAST, SYNC_ALLS, SIGNALS, FUSED, FUNCTIONS, TOKENS = range(9)

RECORD, TALLY = dtype_of(Record), dtype_of(Tally)
Operations = Array[Operation]
Steps = Array[Step]
Tallies = Array[Tally]
