"""A pointer as one 64-bit word, and a source position as 26 bits.

    63      62..55       54..48   47..0
    wild    generation   index    BIAS + position

The index names a UB buffer or a GM tensor; 0 is null. A GM position is a byte offset in its tensor.
A UB position is the address plus `MARGIN`, so that a register may hang over either end of the UB.
Arithmetic that strays too far sets the wild bit for good, so it never wraps or changes the index.
"""

from vreg.chip import PHYSICAL_UB_BYTES

TAG_SHIFT = 48
INDEX_BITS = 7
MAX_OWNERS = 1 << INDEX_BITS
BIAS = 1 << 47
WILD = -(1 << 63)
FAR = 1 << 46  # the position of a wild pointer
MAX_STEP = 1 << 40  # elements
MARGIN = 1024
POSITIONS = PHYSICAL_UB_BYTES + 2 * MARGIN
# Any word, masked with this, is inside the host memory that holds the UB. Register data therefore
# moves without waiting for its checks.
ARENA_MASK = (1 << 19) - 1

# A place is a call site's number, under that of the call of the vector function that it is in.
SITE_BITS = 13
PLACE_BITS = 2 * SITE_BITS
PLACE_MASK = (1 << PLACE_BITS) - 1
# A stamp is a time above a place, so later stamps are larger.
TICK = 1 << PLACE_BITS


def word_for(tag: int, position: int) -> int:
    return (tag << TAG_SHIFT) + BIAS + position


def tag_of(word: int) -> int:
    return (word >> TAG_SHIFT) & 0x7FFF


def index_of(word: int) -> int:
    return (word >> TAG_SHIFT) & (MAX_OWNERS - 1)


def position_of(word: int) -> int:
    return FAR if word < 0 else (word & (2 * BIAS - 1)) - BIAS


def round_up(value: int, unit: int) -> int:
    """`unit` is a power of two."""
    return (value + unit - 1) & -unit
