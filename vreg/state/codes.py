"""The numbers that compiled code records and that reports turn into words."""

from enum import IntEnum, auto

S, V, MTE2, MTE3 = range(4)
PIPES = (S, V, MTE2, MTE3)
PIPE_NAMES = ("S", "V", "MTE2", "MTE3")


class Use(IntEnum):
    """A way to touch memory. The pipe is in the two low bits."""

    S_READ = S
    V_READ = V
    MTE2_READ = MTE2
    MTE3_READ = MTE3
    S_WRITE = 4 + S
    V_WRITE = 4 + V
    MTE2_WRITE = 4 + MTE2
    MTE3_WRITE = 4 + MTE3
    S_ATOMIC = 8 + S
    DROPPED = 8 + V  # not an access: the GM bytes that a DataCopy rounded away
    CACHE_LINE = 8 + MTE2  # not an access: the rest of the 64-byte line of a scalar write to GM
    MTE3_ATOMIC = 8 + MTE3
    DIRTY = 12 + S  # not an access: GM bytes that the scalar cache did not write back before a SyncAll


USES = len(Use)


class Origin(IntEnum):
    """Why a byte is undefined. It is stored above a place."""

    NEVER_WRITTEN = 0  # these two hold a buffer's index where the others hold the caller
    PAST_BUFFER = auto()
    REGISTER = auto()
    FILLER = auto()
    ROUNDED_DOWN = auto()
    HELD_TAIL = auto()
    UNWRITTEN_GM = auto()
    THROUGH_WORKSPACE = auto()
    VARIABLE = auto()
    SCRATCH = auto()
    UNSET_TILING = auto()


class Problem(IntEnum):
    """What went wrong. `vreg.reports` says which numbers go with each."""

    NONE = 0
    STOPPED = auto()  # by an interrupt or by a lower core's fault
    RAISED = auto()
    NO_MEMORY = auto()
    MISALIGNED = auto()
    GM_MISALIGNED = auto()
    OUTSIDE_BUFFER = auto()
    OUTSIDE_UB = auto()
    OUTSIDE_TENSOR = auto()
    READ_ONLY = auto()
    OVER_LIMIT = auto()
    UB_FULL = auto()
    SCRATCH_OUTSIDE = auto()
    NO_BUFFER = auto()
    UNDEFINED_IN_UB = auto()
    UNDEFINED_IN_ARRAY = auto()
    UNDEFINED_IN_GM = auto()
    UNDEFINED_OPERAND = auto()
    UNWRITTEN = auto()
    UB_RACE = auto()
    GM_RACE = auto()
    CORE_RACE = auto()
    HAZARD = auto()
    SYNC = auto()
    OVERFLOW = auto()
    OVERLAP = auto()
    INCOHERENT = auto()
    NOT_WRITTEN_BACK = auto()
    REPORTED = auto()  # as RAISED, with numbers for its message
    WITH_MESSAGE = auto()  # as RAISED, with the text in `Core.message`
    NOT_LINKED = auto()
    OUTSIDE_OBJECT = auto()
    STACK_FULL = auto()
    UNDEFINED_SCALAR = auto()
    SIMT = auto()


# Sets of problems, as bits: those whose third number holds another place, and those whose first says which.
TWO_PLACES = sum(
    1 << Problem[x] for x in ("UB_RACE", "GM_RACE", "CORE_RACE", "HAZARD", "NOT_WRITTEN_BACK", "SIMT")
)
NUMBERED = sum(1 << Problem[x] for x in ("SYNC", "UNWRITTEN", "UNDEFINED_IN_ARRAY", "REPORTED"))


class Caution(IntEnum):
    """Why there is a HazardWarning."""

    SAME_REGISTER = 0  # at the load; the other place is the store
    UNALIGNED_BASE = auto()  # at a Gather or Scatter whose base is on an element but not on a block
    EQUAL_STORES = auto()  # at the higher core's store; the other place is the lower core's
    PATCHED_STORE = auto()  # at the later store; the other place is the earlier one
    DIFFERENT_BARRIERS = auto()  # of SIMT threads
    PADDING = auto()  # at a copy of one block to GM, whose last bytes are undefined
    EMPTY_BUFFER = auto()  # at an InitBuffer of 0 bytes
    EQUAL_COPIES = auto()  # at a core's later copy to GM; the other place is its earlier one
    DEQUEUED_AGAIN = auto()  # at the later DeQue; the other place is the earlier one


class Quantity(IntEnum):
    """What a narrow parameter holds. Reports use these names."""

    COUNT = auto()
    LENGTH = auto()
    STRIDE = auto()
    OFFSET = auto()
    INDEX = auto()
    BURST_COUNT = auto()
    BURST_LENGTH = auto()
    BURST_STRIDE = auto()


class Incoherence(IntEnum):
    """How the scalar cache and GM disagree within one core."""

    READS_DIRTY = auto()
    WRITES_DIRTY_LINE = auto()
    READS_STALE = auto()
    WRITES_BACK_STALE = auto()


class Limit(IntEnum):
    """A parameter with a range."""

    BURST_COUNT = auto()
    BURST_LENGTH = auto()
    WHOLE_ELEMENTS = auto()
    GM_STRIDE = auto()
    UB_STRIDE = auto()
    PADDING = auto()
    WIDE_PADDING = auto()
    LOOP_MODE = auto()
    BUFFER_LENGTH = auto()
    BUFFER_COUNT = auto()
    TENSOR_LENGTH = auto()
    STORE_COUNT = auto()
    TIME = auto()
    ATOMIC_MODE = auto()
    ND_SIZE = auto()
    ND_SOURCE_STRIDE = auto()
    ND_TARGET_STRIDE = auto()
    ND_OVERLAP = auto()
    POOL_COUNT = auto()
    POOL_LENGTH = auto()
    POOL_SHARED = auto()
    POOL_MISSING = auto()
    STACK_EMPTY = auto()


class Stop(IntEnum):
    """Why a core stops for the others."""

    MEET = auto()
    SET_FOR_ALL = auto()
    SET_FOR_PAIR = auto()
    WAIT = auto()
    PUT = auto()
    TAKE = auto()
    POLL = auto()  # a loop waits for a store
    LEARN = auto()  # it has seen one


class Notice(IntEnum):
    """What a core tells `vreg.launch.polls`."""

    BEGIN = 0
    REPEAT = auto()
    END = auto()
    READ = auto()
    STORE = auto()
    ATOMIC = auto()
    CLEAN = auto()


class Starved(IntEnum):
    """Why a loop that polls never ends."""

    NO_STORE = auto()
    DIRTY = auto()  # the store stays in the scalar cache of its core
    CACHED = auto()  # the loop reads its own scalar cache


class Misuse(IntEnum):
    """A broken rule of synchronisation."""

    WAIT_WITHOUT_SET = auto()
    SET_TWICE = auto()
    SET_LEFT = auto()
    EVENT_ID = auto()
    EVENTS_EXHAUSTED = auto()
    EVENT_NOT_HELD = auto()
    MUTEX_ID = auto()
    MUTEXES_EXHAUSTED = auto()
    LOCKED_TWICE = auto()
    NOT_LOCKED = auto()
    LOCK_LEFT = auto()
    QUEUE_EXHAUSTED = auto()
    QUEUE_FULL = auto()
    QUEUE_EMPTY = auto()
    FOREIGN_TENSOR = auto()
    ALREADY_FREE = auto()
    STILL_QUEUED = auto()
    NO_BUFFERS = auto()
    INITIALISED_TWICE = auto()
    ATOMIC_LEFT_ON = auto()
    TOO_MANY_BLOCKS = auto()
    SKIPPED_SYNC_ALL = auto()
    SQUEEZED_TWICE = auto()
    NOT_SQUEEZED = auto()
    CORES_STUCK = auto()
    COUNTER_FULL = auto()
    USED_CORES = auto()
    SLOT_NOT_CLEARED = auto()
    STALE_ND_CACHE = auto()
    POLL_STUCK = auto()
