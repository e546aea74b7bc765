"""The flat records that the stages of the timing model hand to each other."""

import numpy as np

from vreg.state.codes import PIPE_NAMES


def _fields(names: str, **arrays: int) -> np.dtype[np.void]:
    """A record of 32-bit integers, and of short arrays of them."""
    scalars = [(name, "i4") for name in names.split()]
    return np.dtype([*scalars, *((name, "i4", (size,)) for name, size in arrays.items())])


PIPES = PIPE_NAMES
RECORD = np.dtype([("kind", "i2"), ("small", "i2"), ("site", "i4"), ("first", "i4"), ("second", "i4")])
# The one kind of event that is no kind of record: a whole vector function.
COMPUTE = 100

# A step is one machine instruction of a call site. `forward[use]` is the time from its issue to that of a
# step that needs its result, and `uses[k]` says in which way this step needs register `reads[k]`.
ARITHMETIC, LOAD, STORE, FENCE = range(4)
BY_FAST, BY_SLOW, BY_LOAD, BY_STORE, BY_FENCE, BY_STREAM = range(6)
CONTIGUOUS, BLOCKS, BLOCK_INDEXED, INDEXED = range(4)
SOURCES = 8
UNITS = 6
STEP = _fields(
    "queue latency interval unit ports vectors masks sources targets pattern width updates awaits",
    reads=SOURCES,
    uses=SOURCES,
    writes=4,
    forward=6,
)
# A `borrowed` site is in one of the vendor's library functions, so its costs go to the caller's line.
# A site with `old` and `new` registers is no instruction: it passes a value from one to the other.
SITE = _fields("first_step steps lanes borrowed old new")

# One execution of a step. `producers` are the operations whose results it reads, or -1.
OPERATION = _fields(
    "step site address updated banks busy vectors masks readers last_reader guard "
    "position decoded pending ready issued waiter next_ready",
    producers=SOURCES,
    next_waiter=SOURCES,
)
# A loop's entry or back edge, before operation `at`.
MARK = _fields("kind at factor loop")

# What a vector function's time is put down to.
LIMITS = (
    "the compute ports",
    "slow instructions",
    "UB loads and stores",
    "loop overhead and dispatch",
    "dependent instructions and barriers",
    "register spills",
    "start-up and drain",
)
PORTS, SLOW, ACCESSES, FRONT_END, DEPENDENCES, SPILLS, START_UP = range(7)

# Totals for one call site.
TALLIES = ("count", "instructions", "lanes", "capacity", "cycles", "bursts", "short_bursts", "bytes")
TALLY = np.dtype([(name, "i8") for name in TALLIES])

# Totals for a launch: bytes from and to GM, SyncAll calls, and how many tokens a core has.
TOTALS = READ, WRITTEN, SYNC_ALLS, TOKENS = range(4)

# One piece of work, or of synchronisation, on a core's timeline. A COMPUTE's `first` is its cycles, and
# `second` its instructions. A WAIT's `site` is the pipe that it waits for.
EVENT = np.dtype([*RECORD.descr, ("start", "f8"), ("end", "f8")])
