"""What the SIMT functions of a launch keep, as flat memory. One core at a time uses it.

An access by a thread leaves a 32-bit *token* in a shadow of its element:

    31..12   the number of an `Event`, which has the core, the line and the time. Later events are higher
    11       MANY: another thread or core made such an access too, in no order with this one
    10..0    the thread

Every time in this file is the lowest token that the next event could give.
"""

from __future__ import annotations

from enum import IntEnum, auto

from vreg.native.structs import Array, Bytes, Ints, Struct, Words, embedded, size_of
from vreg.state.addresses import MAX_OBJECTS, MAX_OWNERS, MAX_TENSORS, SITE_BITS

LANES = 32
ALL_LANES = (1 << LANES) - 1
EACH_LANE = tuple(range(LANES))  # a loop over it is unrolled
MAX_THREADS, USUAL_BOUND = 2048, 1024
MAX_WARPS = MAX_THREADS // LANES
MANY, EVENT_SHIFT = MAX_THREADS, 12
MAX_EVENTS = (1 << 32 - EVENT_SHIFT) - 1
MAX_FRAME_BYTES = 1 << 16  # what a warp holds while others run
MAX_STACK_BYTES = 1 << 14  # a thread's own variables
MAX_LOCALS = 1024
FIRST_LOCAL = MAX_OBJECTS - MAX_LOCALS  # they are numbered like objects in private memory
STACKS_BYTES = MAX_THREADS * MAX_STACK_BYTES
UB_SHADOW_WORDS = 1 << 23
KIND_BITS = 4
MAX_SHARERS = 1 << 16

# The planes of a shadow. Each has a twin, `OTHERS` further on, for the second token of an element with MANY.
READS, WRITES, ATOMICS, OTHERS = range(4)


class Kind(IntEnum):
    """What an event is. Its plane is in the two low bits."""

    READ = READS
    WRITE = WRITES
    ATOMIC = ATOMICS
    FENCE = 3
    POLL = 4 + READS  # a volatile read
    FLAG = 4 + WRITES  # a write by a thread that has passed a fence
    EXCHANGE = 4 + ATOMICS  # an atomic that does not need the old value
    UPDATE = 8 + WRITES  # a write to an element that its thread or its core has read or written


class Trouble(IntEnum):
    """The first number of a `Problem.SIMT`."""

    RACE = auto()
    TOO_MANY_THREADS = auto()
    HANG = auto()
    CALLERS_VARIABLE = auto()
    TOO_MANY_EVENTS = auto()


class Event(Struct):
    block: int
    stamp: int
    kind: int
    interval: int  # the number of its stretch between barriers
    lanes: int  # of a fence: the warp's first thread, above its active lanes


class Events(Array[Event]):
    item = Event


class Shadow(Struct):
    """The tokens of a UB buffer, or of GM tensors that overlap: one for each `1 << shift` bytes."""

    start: int
    size: int
    shift: int
    in_ub: int
    planes: Ints = embedded(2 * OTHERS)  # each is null until it is needed
    # For each plane: the elements below `full_until` have two tokens from the interval `full_in`.
    full_in: Ints = embedded(OTHERS)
    full_until: Ints = embedded(OTHERS)


class Shadows(Array[Shadow]):
    item = Shadow


class View(Struct):
    """A tensor or a buffer, as the running function sees it. Offsets count from its start."""

    key: int  # the number of the call, above the tag
    origin: int  # the word of offset 0
    host: Bytes
    size: int
    writable: int  # its size again, or 0
    shadow: Shadow  # null if it is not watched
    lead: int  # the bytes of the shadow before it
    known_start: int  # a range that is known to be defined
    known_end: int
    is_contested: int  # another pipe, or the scalar cache, may still be at work on it


class Views(Array[View]):
    item = View


class Sharer(Struct):
    """The lanes of one warp that have stored to an element what another thread had stored there."""

    interval: int  # in the table; the entry is free in any other
    key: int
    lanes: int


class Sharers(Array[Sharer]):
    item = Sharer


class Threads(Struct):
    # The operands and results of the running access. Values lie end to end, whatever their size.
    words: Ints = embedded(2 * LANES)
    elements: Ints = embedded(2 * LANES)  # their indices in a shadow
    values: Bytes = embedded(16 * LANES)
    flaws: Bytes = embedded(16 * LANES)  # the undefined bits of values in threads' own variables

    runner: int  # the first core that ran a SIMT function in this launch
    call: int
    first_thread: int  # of the running warp
    again: int  # a bit for each warp that goes on in the next round
    waiting: int  # and for each that waits at a barrier
    barrier: int  # the place of that barrier
    barrier_site: int  # and its site, or -1 while no warp waits
    progress: int  # whether this round changed anything
    idle_rounds: int
    poll: int  # the place of the last volatile read or atomic
    polled: int  # and its word
    count: int
    shape: Ints = embedded(3)
    last_view: View  # that the last consecutive access reached, in this call
    no_view: Ints = embedded(size_of(View) // 8)  # an empty one
    holds_atomics: int  # the core that has `LaunchState.atomic_lock`, until the end of this round
    local_table: Words  # the start and the size of each of a thread's variables
    local_count: int
    stack_bytes: int

    now: int
    launch_start: int
    phase_start: int
    core_start: int
    call_start: int
    interval_start: int
    epoch_start: int  # the last barrier or fence
    last_fence: int
    interval: int
    block: int  # the core that `core_start` belongs to, plus one
    core_acquired: int
    lock: int  # held to change a GM shadow's planes, and by other cores to read them
    shadow_count: int
    bound_count: int
    ub_top: int
    overlap_call: int  # the last call in which buffers that overlap shared shadow 0
    sharer_count: int  # in this interval
    sharers_found: int  # how many of those are in the hash table too
    keeps_planes: int  # all of this launch's, as a program's next launch has the same memory
    spare_planes: int  # a list, kept for later launches

    resume: Words = embedded(MAX_WARPS)  # where each warp goes on
    missed: Words = embedded(MAX_WARPS)  # the lanes that were inactive at one of its barriers
    missed_sites: Words = embedded(MAX_WARPS)
    fenced: Words = embedded(MAX_WARPS)
    acquired: Words = embedded(MAX_THREADS)  # when each thread last read a flag
    indices: Words = embedded(3 * MAX_THREADS)
    tokens: Words = embedded(1 << SITE_BITS + KIND_BITS)  # the last event of each site and kind
    bound: Ints = embedded(MAX_OWNERS)  # the UB views of this call
    views: Views = embedded(MAX_OWNERS + MAX_TENSORS + 1)
    ub_shadows: Shadows = embedded(MAX_OWNERS)
    shadows: Shadows = embedded(MAX_TENSORS + 1)
    frames: Bytes = embedded(MAX_WARPS * MAX_FRAME_BYTES)
    stacks: Bytes = embedded(2 * STACKS_BYTES)  # then their undefined bits
    ub_planes: Words = embedded(UB_SHADOW_WORDS)
    events: Events = embedded(MAX_EVENTS + 1)
    sharers: Sharers = embedded(MAX_SHARERS)
    sharer_table: Sharers = embedded(2 * MAX_SHARERS)
    renumbered: Words = embedded(MAX_EVENTS + 1)
