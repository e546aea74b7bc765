"""What a copy costs the memory that all cores share: which of its bytes reach GM, and which stay in L2."""

from typing import NamedTuple

import numpy as np

from vreg.state.codes import MTE2
from vreg.timing.compiled import Array, Row, dtype_of
from vreg.timing.parameters import MemoryFigures

# The table of recent reads. A read that loses its row to another counts as a miss.
MOST_ROWS = 1 << 20


class Traffic(NamedTuple):
    """What all cores copy from and to GM, how much of each bypasses L2, and the size of the inputs."""

    read: int
    written: int
    read_past: int
    written_past: int
    inputs: int


class Read(Row):
    """The latest read from an address, and `Shares.filled` after it."""

    address: int
    filled: float


class Shares(Row):
    """The shares of cached reads and writes that reach GM, and the bytes that L2 has taken in so far."""

    fetched: float
    evicted: float
    filled: float


class Cache(NamedTuple):
    shares: Array[Shares]
    reads: Array[Read]


def new_cache(traffic: Traffic, figures: MemoryFigures) -> Cache:
    """Inputs start outside L2. If they fit in it, each byte is fetched once; otherwise `cost` follows reads.

    Writes reach GM only when later data takes their place: what is in L2 at the end never does.
    """
    read, written = traffic.read - traffic.read_past, traffic.written - traffic.written_past
    fits = traffic.inputs <= figures.l2_bytes
    fetched = min(read, traffic.inputs)
    evicted = 1 - figures.l2_bytes / max(fetched + written, figures.l2_bytes)
    shares = np.array([(fetched / max(read, 1) if fits else 1, evicted, 0)], dtype_of(Shares))
    rows = 0 if fits or read <= traffic.inputs else MOST_ROWS
    return Cache(Array.over(shares), Array.over(np.zeros(rows, dtype_of(Read))))


def cost(cache: Cache, pipe: int, address: int, nbytes: int, figures: MemoryFigures) -> float:
    """The shared memory's cycles for a copy. An `address` of 0 bypasses L2."""
    shares = cache.shares[0]
    share = 1.0 if address == 0 else shares.fetched if pipe == MTE2 else shares.evicted
    if address != 0 and cache.reads.length != 0:
        if pipe == MTE2:
            read = cache.reads[address & cache.reads.length - 1]
            if read.address == address and shares.filled - read.filled < figures.l2_bytes:
                share = 0.0
            else:
                shares.filled += nbytes
                read.address, read.filled = address, shares.filled
        else:
            shares.filled += nbytes
    if pipe != MTE2:
        return nbytes * (share / figures.gm_write_rate + (1 - share) / figures.l2_write_rate)
    return nbytes * (share / figures.gm_rate + (1 - share) / figures.l2_rate)


def cost_of_threads(cache: Cache, read: int, written: int, figures: MemoryFigures) -> float:
    """The same for the bytes of a SIMT function."""
    shares = cache.shares[0]
    shares.filled += read * shares.fetched + written
    reading = shares.fetched / figures.gm_rate + (1 - shares.fetched) / figures.l2_rate
    writing = shares.evicted / figures.simt_gm_write_rate + (1 - shares.evicted) / figures.l2_write_rate
    return read * reading + written * writing
