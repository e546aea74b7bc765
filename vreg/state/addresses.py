"""A pointer as one 64-bit word, and a source position as 30 bits.

    63     62..48                        47..0
    wild   tag                           BIAS + position

           0 0 generation (6) index (7)  a UB buffer; index 0 is null
           0 1 number (13)               an object in private memory
           1   number (14)               a GM tensor; number 0 is null

In GM and in private memory a position is a byte offset in its tensor or object.
A UB position is the address plus `MARGIN`, so that a register may hang over either end of the UB.
Arithmetic that strays too far sets the wild bit for good, so it never wraps or changes the tag.
"""

from vreg.chip import PHYSICAL_UB_BYTES

TAG_SHIFT = 48
INDEX_BITS = 7
MAX_OWNERS = 1 << INDEX_BITS
GENERATIONS = 64
PRIVATE_TAG, GM_TAG = 1 << 13, 1 << 14
MAX_OBJECTS = 1 << 13
MAX_TENSORS = 4095
BIAS = 1 << 47
WILD = -(1 << 63)
FAR = 1 << 46  # the position of a wild pointer
MAX_STEP = 1 << 40  # elements
MARGIN = 1024
POSITIONS = PHYSICAL_UB_BYTES + 2 * MARGIN
# Any word, masked with this, is inside the host memory that holds the UB. An access that has no
# active lane, and so no check, may therefore have any address.
ARENA_MASK = (1 << 19) - 1

# A *site* is a call in the source, with callees inlined.
# A *place* is a site's number, under that of the call of the vector function that it is in.
SITE_BITS = 15
PLACE_BITS = 2 * SITE_BITS
PLACE_MASK = (1 << PLACE_BITS) - 1
# A stamp is a time above a place, so later stamps are larger.
TICK = 1 << PLACE_BITS
# A block that starts after the first of these times starts the core's time again. None may pass the second.
RESTART_TIME, LAST_TIME = 2**60, 2**63 - 2**40


def word_for(tag: int, position: int) -> int:
    return (tag << TAG_SHIFT) + BIAS + position


def tag_of(word: int) -> int:
    return (word >> TAG_SHIFT) & 0x7FFF


def index_of(word: int) -> int:
    return (word >> TAG_SHIFT) & (MAX_OWNERS - 1)


def private_word(number: int) -> int:
    return word_for(PRIVATE_TAG + number, 0)


def is_private(word: int) -> bool:
    return tag_of(word) >> 13 == 1


def is_in_gm(word: int) -> bool:
    return tag_of(word) >= GM_TAG


def tensor_number(word: int, count: int) -> int:
    """The number of a word's tensor, among a launch's `count`; 0 if it has none."""
    number = tag_of(word) - GM_TAG
    return number * ((number >= 0) & (number <= count))


def position_of(word: int) -> int:
    return FAR if word < 0 else (word & (2 * BIAS - 1)) - BIAS


def round_up(value: int, unit: int) -> int:
    """`unit` is a power of two."""
    return (value + unit - 1) & -unit
