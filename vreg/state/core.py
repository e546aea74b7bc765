"""All that a running core knows, as flat memory. Zeroed memory is a valid idle state."""

from __future__ import annotations

from vreg.native.functions import call_address, usually
from vreg.native.structs import Array, Bytes, Ints, Struct, Words, embedded
from vreg.state.addresses import (
    ARENA_MASK,
    GM_TAG,
    MARGIN,
    MAX_OWNERS,
    MAX_TENSORS,
    POSITIONS,
    index_of,
    tag_of,
)
from vreg.state.codes import USES
from vreg.state.simt import Threads

BLOCKS = POSITIONS // 32  # also the words in a plane, which has one bit for each byte of the UB
VECTOR_FUNCTION_BYTES = 160 << 20  # pages cost nothing until they are touched
MAX_SUSPECTS = 1 << 20
MAX_BUFFERS = 64
PRIVATE_BYTES = 1 << 20
MAX_POOLS = 32
ND_READS = 8
QUEUE_RING = 32
SCRATCH = MAX_OWNERS - 1  # the buffer that InitGlobalMemory borrows
EVENT_IDS = 8
MUTEX_IDS = 28
MAX_WARNINGS = 64
MAX_EXCUSED = 256
MESSAGE_BYTES = 1 << 20
SCATTERED = -1
RECORDS = 1 << 15  # of a profile, that a core holds at once; the last may run over by an index register

# Where a buffer came from: InitBuffer, a tensor at a fixed address, or PopStackBuffer.
ALLOCATED, FIXED, STACK = range(3)

# A tensor's flags.
WATCHED = 1  # the kernel may write it, so its accesses are recorded
STARTS_UNDEFINED = 2
MUST_BE_WRITTEN = 4
READ_ONLY = 8
SHADOWED = 16  # its bytes are followed by as many more, with a 1 for each undefined bit
PADDED = 32  # a program's device memory, to which a result may be copied with the rest of its block
POSTED = 64  # a scalar read may have to miss a store to it: see `vreg.launch.polls`


class Clock(Struct):
    """For each pipe, the stamp up to which its work is known to be over."""

    seen: Ints = embedded(4)


class Clocks(Array[Clock]):
    item = Clock


class History(Struct):
    """One use of one buffer. Its last access waits here, as the next one usually replaces it."""

    latest: int
    start: int
    length: int
    pitch: int  # SCATTERED if it is only some of the bytes of its one row
    rows: int  # 0 if no access is waiting
    journal: int  # the newest of the earlier accesses that wait too: see `vreg.checks.journal`
    streak: int  # scalar writes in a row that had one stamp


class Histories(Array[History]):
    item = History


class Buffer(Struct):
    tag: int  # 0 while the record is free
    start: int  # its first position
    end: int  # the position after its last byte
    place: int  # of its InitBuffer
    loaders: int  # what a store must have among its sources to follow all that `Core.stored` lacks
    stored_start: int  # the range of its bits in `Core.stored`
    stored_end: int  # 0 if that is empty
    fenced_end: int  # of the bytes that barriers have put before vector loads, but not before stores
    put_aside: int  # the kinds of access that have been
    has_runs: int  # whether a site may have a run in it
    clean_start: int  # a range that gathers found defined; it holds until a store or a barrier
    clean_end: int  # 0 if there is none
    queue: int  # the address of its queue, or 0
    producer: int  # the queue's two pipes, for reports
    consumer: int  # the one that drains it
    slot: int  # its number among the buffers of its InitBuffer
    state: int  # how far it is in its queue's cycle
    state_place: int  # of the call that put it in that state
    mutex: int  # the id that a queue's buffer takes
    copied_start: int  # the range that copies touched since AllocTensor; empty if the end is 0
    copied_end: int  # the end of that range
    copied_has_gaps: int  # if so, only the blocks marked in `Core.copied` were touched
    kind: int  # ALLOCATED, FIXED or STACK
    pool: int  # the handle of its TBufPool, if any
    overlaps: int  # a bit for each other buffer that shares bytes with it
    filler: int  # the pipe of its last EnQue
    user_tag: int  # from SetUserTag
    filled: Clock = embedded()  # what its EnQue published
    freed: Clock = embedded()  # what its FreeTensor published
    history: Histories = embedded(8)  # by use


class Buffers(Array[Buffer]):
    item = Buffer


class Queue(Struct):
    """A TQue. It has the index of its first buffer, whose pointer is all that a kernel holds of it."""

    producer: int  # the pipe that fills its buffers
    consumer: int  # and the one that drains them
    depth: int  # how many may wait in it
    buffers: Buffers
    count: int  # of its buffers
    next: int  # the one that AllocTensor tries first
    head: int  # of `ring`
    size: int
    taken: int  # the buffer that the last DeQue gave, until it is freed; else 0
    ring: Ints = embedded(QUEUE_RING)  # the buffers that wait


class Queues(Array[Queue]):
    item = Queue


class Pool(Struct):
    """A TBufPool."""

    handle: int  # 0 while the record is free
    parent: int
    start: int
    top: int
    end: int
    mutexes: int  # a bit for each id that its queues may take
    unused_mutexes: int
    is_reset: int  # so its next allocation starts again, and ends what it holds


class Pools(Array[Pool]):
    item = Pool


class PrivateObject(Struct):
    """A C++ variable: see `vreg.runtime.private`."""

    start: int
    size: int  # 0 once it no longer exists
    writable: int  # its size again, or 0 if it is constant
    unused: int  # makes the record's size a power of two


class PrivateObjects(Array[PrivateObject]):
    item = PrivateObject


class Stamps(Struct):
    """When one use last touched each byte: see `vreg.checks.stamps`."""

    pages: Ints = embedded(BLOCKS // 32)
    is_whole: Bytes = embedded(BLOCKS // 32)
    blocks: Ints = embedded(BLOCKS)
    covered: Words = embedded(BLOCKS)
    bytes: Ints = embedded(POSITIONS)
    waiting: Words = embedded(BLOCKS)  # the bytes of each buffer's SCATTERED access


class StampsByUse(Array[Stamps]):
    item = Stamps


class SpanMap(Struct):
    """Stamped ranges of GM; see `vreg.checks.spans`."""

    directory: Ints
    capacity: int
    used: int


class TensorState(Struct):
    host: Bytes
    size: int
    flags: int
    # In GM, where it lies in an address space in which tensors overlap only if their arrays do.
    # For an array passed straight to a vector function, its buffer's position.
    base: int


class TensorStates(Array[TensorState]):
    item = TensorState


class Progress(Struct):
    is_over: int  # the block has finished, or has reached the SyncAll that ends this phase


class Progresses(Array[Progress]):
    item = Progress


class Suspect(Struct):
    """Register loads that conflict with a write: see `vreg.checks.suspects`."""

    key: int  # its block and its clock
    since: int
    until: int
    earliest: int  # the least `since` of this and the later suspects of its key
    load: int
    start: int
    end: int
    use: int  # these three are the write's
    is_earlier: int
    place: int


class Suspects(Array[Suspect]):
    item = Suspect


class LaunchState(Struct):
    """What the cores of one launch share."""

    entry: int
    blocks: int
    checks: int
    auto_sync: int
    ub_size: int
    declared_size: int
    cores: int
    poison: int
    ctrl: int
    tensor_count: int
    watched_size: int
    barrier: int  # the function that blocks in `vreg.runtime.cores.stop`
    exports: Ints  # for each block, its GM accesses of this phase
    arguments: Ints
    next_block: int
    last_block: int  # blocks above this one stop
    atomic_lock: int
    progress: Progresses  # for each block: see `vreg.runtime.turns`
    first_running: int  # every block below this one is over
    store_pages: int  # the pages of `vreg.checks.stores`, or 0 if no two cores can store to one byte
    last_store_page: int  # the head of the list of those in use
    phase: SpanMap = embedded()  # all cores' accesses in the last phase that ended
    settled: SpanMap = embedded()
    has_undefined: int  # these two belong to `vreg.checks.workspaces`
    undefined_lock: int
    tensors: TensorStates = embedded(MAX_TENSORS + 1)
    covers: Clocks  # these two belong to `vreg.checks.retired`
    retired: int
    observer: int  # the function of `vreg.launch.polls`, or 0 if no loop waits for other cores
    workspace: int
    link: int  # of its program, if that calls routines
    judge: int  # the function that says whether a fault is allowed, and `owner` its last argument
    owner: int
    marks: Ints  # see `vreg.cpp.coverage`
    paddings: Ints  # by tensor, or null: see `vreg.runtime.arrays.padding`
    keeps_writers: int  # whether `settled` says who wrote: see `vreg.launch.writers`
    last_log: int  # the head of the list of those of `vreg.runtime.printing`
    charges: Suspects  # in a retrial, the first run's suspects; else null
    charge_count: int
    suspect_count: int
    suspects: Suspects = embedded(MAX_SUSPECTS)
    simt: Threads = embedded()


class Flag(Struct):
    place: int  # of its SetFlag, or of its lock; 0 while it is down
    clock: Clock = embedded()


class Flags(Array[Flag]):
    item = Flag


class Outgoing(Struct):
    """The copy to GM that is being checked."""

    source: Bytes  # null between copies
    source_pitch: int
    target: Bytes
    target_pitch: int


class LoopMode(Struct):
    inner: int  # 0 while the mode is off
    outer: int
    inner_source: int
    inner_target: int
    outer_source: int
    outer_target: int


class LoopModes(Array[LoopMode]):
    item = LoopMode


class CachedRead(Struct):
    """See `vreg.checks.nd_cache`."""

    start: int
    end: int
    stamp: int
    bytes_before: int  # `Core.nd_bytes` at the time
    stale_start: int
    stale_end: int
    writer: int


class CachedReads(Array[CachedRead]):
    item = CachedRead


class Core(Struct):
    ub: Bytes = embedded(ARENA_MASK + 1 + MARGIN)  # the data, by position
    undefined: Words = embedded(BLOCKS)  # a plane of the undefined bytes
    known_bits: Bytes = embedded(ARENA_MASK + 1 + MARGIN)  # see `vreg.checks.vector.mask_bits`
    known_start: int  # the range of those that may be set
    known_end: int
    doubtful_pages: Bytes = embedded(BLOCKS // 32 + 32)  # see `vreg.checks.definedness`
    stored: Words = embedded(BLOCKS)  # by this vector function, with no barrier since
    origins: Ints = embedded(BLOCKS)  # for each block, why its undefined bytes are so
    copied: Words = embedded(BLOCKS)  # a word for each block: see `Buffer.copied_has_gaps`
    transfer: Words = embedded(512)  # vector arguments and results of native functions
    ones_then_zeros: Bytes = embedded(512)  # any 256 bytes of it are the lanes of a prefix mask
    jump: Ints = embedded(64)  # the `jmp_buf` by which a fault leaves

    launch: LaunchState  # what it shares with the other cores
    block: int  # the index of the block that it runs
    checks: int  # whether the checks are on
    ub_end: int  # the position after the UB's last byte
    poison: int  # the byte that fills fresh memory
    thread: int  # Python's thread state, while the GIL is released
    interruptible: int  # whether this thread looks for Ctrl-C
    fuel: int  # loop trips until it next does
    recorder: int  # the function that takes the records of a profiled run, or 0
    recorded: int  # how many of `records` wait
    log: int  # of what this block has printed, or 0

    problem: int  # the `Problem` that stopped it
    problem_place: int  # where that happened
    simt_thread: int  # the SIMT thread that has the problem, plus one; or 0
    details: Ints = embedded(8)  # the numbers that go with the problem
    excused_count: int  # how many of `excused` are in use
    excused: Ints = embedded(2 * MAX_EXCUSED)  # the problem and the places of each allowed complaint
    complaints: int  # how many there have been, so that no call with one is remembered
    warning_count: int  # how many of `warnings` are in use
    warnings: Ints = embedded(MAX_WARNINGS)  # each is a `Caution` above another place above its place

    caller: int  # the place of the call of the running vector function
    ctrl: int  # the CTRL register
    ar: int  # the AR register
    squeezed: int  # the bytes that the last Squeeze added to AR
    squeeze_place: int  # of that Squeeze, until its store
    vector_mask: Ints = embedded(2)  # from SetVectorMask
    compare_mask: Ints = embedded(2)  # the CMPMASK register
    deq_scale: int  # the bits of a float16
    last_sums: Ints = embedded(2)  # the bits of ReduceSum's last float16 and float32 results
    merged_counts: int  # 16 bits for each list of the last MrgSort
    open_count: int  # how many records the running vector function has in use
    began: int  # `now` at the start of the block
    epoch: int  # the barriers and vector functions since then
    last_suspect: Suspect  # the one that it noted last, or null
    next_charge: Ints = embedded(2)  # in a retrial, by clock, the first suspect that is not past

    now: int  # the time part of the next stamp
    staged: int  # the time at which a direct call began
    clocks: Clocks = embedded(4)  # by pipe
    flags_up: int  # how many flags are set
    events_held: Ints = embedded(16)  # by event, a bit for each id that is allocated
    flags: Flags = embedded(16 * EVENT_IDS)  # by event and id
    mutexes_held: int  # how many are locked
    mutexes_used: int  # whether any was locked in this block
    mutexes: Flags = embedded(4 * MUTEX_IDS)  # their locks and tokens

    buffer_count: int  # no buffer has a higher index
    generation: int  # how often all buffers were released; tags hold it
    ub_top: int  # the position of the next buffer
    queue_mutexes: int  # a bit for each mutex id that a queue's buffer has taken
    fill_pattern: int  # the value of the last InitGlobalMemory
    fill_count: int  # whether there was one
    fills_output: int  # whether the last fill was InitOutput's
    retired: Ints = embedded(8)  # by use, the latest stamp of any buffer that no longer exists
    buffers: Buffers = embedded(MAX_OWNERS)  # by the index in a tag
    queues: Queues = embedded(MAX_OWNERS)  # by the index of their first buffer
    pools_made: int  # how many TBufPools this block has made
    pools: Pools = embedded(MAX_POOLS)  # by their handles

    link: int  # of the running routine: see `vreg.runtime.links`
    object_count: int  # how many C++ variables exist
    private_top: int  # the bytes of `private` that they take

    accumulators: Ints = embedded(8)  # by CTRL's atomic type, a function that the call which set it left here
    atomic_place: int  # of the call that set the atomic mode
    pad_pattern: int  # the padding value, repeated to 8 bytes
    pad_is_set: int  # whether one was given
    holds_unset: int  # whether a copy has brought in unset tiling data: see `vreg.runtime.transfers.unset`
    loop_modes: LoopModes = embedded(2)  # by the direction of a copy
    gm: SpanMap = embedded()  # its accesses to GM in this phase
    has_signalled: int  # so other cores may know of times that no clock here holds
    exported: int  # the stamp up to which the launch has the accesses in `gm`
    nd_count: int  # how many reads the NDDMA cache has seen
    nd_bytes: int  # their bytes in all
    nd_reads: CachedReads = embedded(ND_READS)  # the last few of them
    workspace: int  # the pointer that GetSysWorkSpacePtr gives
    gm_latest: Ints = embedded(USES)  # by use, the latest stamp among them
    outgoing: Outgoing = embedded()
    gm_barrier: int  # the stamp up to which DataSyncBarrier has waited for scalar accesses to GM
    ub_barrier: int  # and to the UB
    wait_depth: int  # how many loops that only wait it is in
    lone_trips: int  # of such loops in this block, if no other block can run meanwhile
    cycle_reads: int  # by GetSystemCycle, which may end such a loop
    cache_pages: Ints  # a page of `vreg.checks.scalar_cache` for each 64 KiB of GM; null if there is none
    last_cache_page: int  # the head of the list of those pages

    accesses: Bytes = embedded(VECTOR_FUNCTION_BYTES)  # see `vreg.state.accesses`
    objects: PrivateObjects = embedded(1 << 16)  # by the top 16 bits of a word
    private: Bytes = embedded(2 * PRIVATE_BYTES + 16)  # then its shadow
    message: Bytes = embedded(MESSAGE_BYTES)  # what it is printing
    stamps: StampsByUse = embedded(8)  # by use
    records: Ints = embedded(2 * RECORDS + 64)  # of a profile: see `vreg.state.trace`


def owner(core: Core, word: int) -> Buffer:
    """The buffer that a pointer came from. Buffer 0, which is empty, if that no longer exists."""
    return core.buffers[usually(core.buffers[index_of(word)].tag == tag_of(word), index_of(word), 0)]


def tensor_of(core: Core, word: int) -> TensorState:
    """The tensor that a pointer came from. Tensor 0, which is empty, if there is none."""
    number = tag_of(word) - GM_TAG
    return core.launch.tensors[usually((number >= 0) & (number <= core.launch.tensor_count), number, 0)]


def notify(core: Core, notice: int, site: int, a: int = 0, b: int = 0, c: int = 0) -> int:
    return call_address(core.launch.observer, core, notice, site, a, b, c)


def place(core: Core, site: int) -> int:
    return core.caller | site


def stamp(core: Core, site: int) -> int:
    return core.now | core.caller | site
