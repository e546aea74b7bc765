"""The flat records that the stages of the timing model hand to each other."""

import numpy as np


def _fields(names: str, **arrays: int) -> np.dtype[np.void]:
    """A record of 32-bit integers, and of short arrays of them."""
    scalars = [(name, "i4") for name in names.split()]
    return np.dtype([*scalars, *((name, "i4", (size,)) for name, size in arrays.items())])


PIPES = ("S", "V", "MTE2", "MTE3")
S, V, MTE2, MTE3, ALL = range(5)

# What a profiled core writes down as it runs.
#   kind         small         first          second
#   INSTRUCTION  active lanes  UB address     the updated pointer, or a block stride
#   INDICES      -             -              -              (the next 256 bytes are an index register)
#   LOOP_NEXT    -             unroll factor  -              (closes each trip)
#   COPY         pipe          bursts         bytes in each
#   PUBLISH      pipe          token          -
#   WAIT         pipe          token          -
#   BARRIER      pipe, or ALL  -              -
RECORD = np.dtype([("kind", "i2"), ("small", "i2"), ("site", "i4"), ("first", "i4"), ("second", "i4")])
INSTRUCTION, INDICES, LOOP_ENTER, LOOP_NEXT, LOOP_EXIT, VF_BEGIN, VF_END = range(7)
COPY, PUBLISH, WAIT, BARRIER, SYNC_ALL, SCALAR_ACCESS, COMPUTE = range(7, 14)
INDEX_RECORDS = 16

# A step is one machine instruction of a call site. `forward[use]` is the time from its issue to that of a
# step that needs its result, and `uses[k]` says in which way this step needs register `reads[k]`.
ARITHMETIC, LOAD, STORE, FENCE = range(4)
BY_FAST, BY_SLOW, BY_LOAD, BY_STORE, BY_FENCE, BY_STREAM = range(6)
CONTIGUOUS, BLOCKS, BLOCK_INDEXED, INDEXED = range(4)
SOURCES = 6
UNITS = 6
STEP = _fields(
    "queue latency interval unit ports vectors masks sources targets pattern width updates awaits",
    reads=SOURCES,
    uses=SOURCES,
    writes=4,
    forward=6,
)
SITE = _fields("first_step steps")

# One execution of a step. `producers` are the operations whose results it reads, or -1.
OPERATION = _fields(
    "step site address updated banks busy vectors masks readers last_reader guard "
    "position decoded pending ready issued waiter next_ready",
    producers=SOURCES,
    next_waiter=SOURCES,
)
# A loop's entry, back edge or exit, before operation `at`.
MARK = _fields("kind at factor")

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
TALLY = np.dtype([(name, "i8") for name in ("count", "lanes", "cycles", "bursts", "short_bursts", "bytes")])

# One piece of work, or of synchronisation, on a core's timeline. A WAIT's `second` is the PUBLISH event
# that it waits for, or -1. A COMPUTE's `first` is its cycles, and `second` its instructions.
EVENT = np.dtype([*RECORD.descr, ("start", "f8"), ("end", "f8")])
