"""What a call of a vector function is going to touch. `vreg.checks.vector.plans` explains it."""

from __future__ import annotations

from vreg.native.structs import Array, Struct, Words, embedded
from vreg.state.core import BLOCKS, Buffer

MAX_SITES = 64  # so that a set of them is one word
PLANE_WORDS = BLOCKS + 8  # vector reads and writes may pass the end


class Rows(Struct):
    """Ranges of one length, at equal distances. There is a gap between any two."""

    length: int  # 0 if there is none
    pitch: int
    count: int


class Footprint(Struct):
    """The bytes of one load or store site in one call. Its sets have a bit for each footprint of the plan."""

    word: int  # of its first byte
    use: int  # V_READ or V_WRITE
    site: int
    touched: Rows = embedded()
    needed: Rows = embedded()  # of a load, the bytes whose lanes may be used
    rivals: int  # of a store, the accesses that it does not follow; of a load, the stores that would taint it
    earlier: int  # of a load, the stores whose bytes it loads after they are stored, if at all
    later: int  # and those that only come after it
    # The rest is worked out from those.
    buffer: Buffer
    start: int  # the range that has its bytes, as far as they are in its buffer
    end: int
    plane: Words  # its bytes, if they are not those of `touched`; else null


class Footprints(Array[Footprint]):
    item = Footprint


class Plan(Struct):
    is_blocked: int  # whether this block checks each access
    is_off: int  # whether every block does; for comparing the two ways
    hits: int  # how many calls have been settled by a plan
    footprints: Footprints = embedded(MAX_SITES)  # in the order of the program
    missing: Words = embedded(PLANE_WORDS)  # the bytes that one load finds undefined
    planes: Words = embedded(MAX_SITES * PLANE_WORDS)
