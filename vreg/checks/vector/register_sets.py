"""A set of registers as one word, however many registers a vector function has.

    63      62..48   47    46     45..1      0
    SCALAR  row      MANY  PATCH  registers  LOADED

The first 45 registers that load or store have a bit each, so in most functions a union is one OR.
The others are in `row`, which is 0 for none, names one register, or names a row of bits in the core.

    registers 0 and 2       0b1010
    registers 0 and 50      0b10, and row 50
    registers 50 and 51     row 4096 or later, which has those two bits
"""

from vreg.dtypes import U32
from vreg.native.functions import c_int, extern, fill, native, splat
from vreg.native.structs import Words
from vreg.state.accesses import MAX_REGISTERS, SET_ROWS, SET_WORDS, UNIONS, running
from vreg.state.core import Core

LOADED = 1  # among a value's sources if it comes from any load
DIRECT = 45
PATCH = 1 << 46  # among a store's sources if its mask comes from a load
MANY = 1 << 47  # only in a summary, where it stands for any row
ROW_SHIFT = 48
ROW = 0x7FFF << ROW_SHIFT
SCALAR = -(1 << 63)  # stands for a register in scalar accesses, which are ordered among themselves


def only(number: int) -> int:
    """The set of one register. They are numbered from 0."""
    return 2 << number if number < DIRECT else number << ROW_SHIFT


def summary(registers: int) -> int:
    """Bits that can be joined by OR. If a set has all of them, it has all of `registers`."""
    return registers & ~ROW | (MANY if registers & ROW else 0)


def union(core: Core, a: int, b: int) -> int:
    return wide_union(core, a, b) if (a | b) & ROW else a | b


def meet(core: Core, a: int, b: int) -> bool:
    """Whether two sets have a member in common."""
    if a & b & ~ROW:
        return True
    return a & ROW != 0 and b & ROW != 0 and _rows_meet(core, _row_of(a), _row_of(b))


def _row_of(registers: int) -> int:
    return (registers & ROW) >> ROW_SHIFT


def _bits_of(core: Core, row: int) -> Words:
    return running(core).set_rows + (row - MAX_REGISTERS) * SET_WORDS


@native
def _rows_meet(core: Core, a: int, b: int) -> bool:
    low, high = min(a, b), max(a, b)
    if high < MAX_REGISTERS:
        return low == high
    if low < MAX_REGISTERS:
        return _bits_of(core, high)[low >> 5] >> (low & 31) & 1 != 0
    shared = splat(0, U32, 8)
    for word in range(0, SET_WORDS, 8):
        shared |= _bits_of(core, low).load(word, 8) & _bits_of(core, high).load(word, 8)
    return shared.any()  # type: ignore[return-value]


@native
def wide_union(core: Core, a: int, b: int) -> int:
    low, high = min(_row_of(a), _row_of(b)), max(_row_of(a), _row_of(b))
    if low and low != high:
        pair, slot = low << 16 | high, (low * 97 + high) % UNIONS
        if running(core).unions[slot] >> 16 != pair:
            running(core).unions[slot] = pair << 16 | _joined_row(core, low, high)
        high = running(core).unions[slot] & 0xFFFF
    return (a | b) & ~ROW | high << ROW_SHIFT


def _joined_row(core: Core, a: int, b: int) -> int:
    """The row of a union. Once no row is left, it is one that has every register."""
    count = running(core).set_count
    joined = running(core).set_rows + count * SET_WORDS
    fill(joined, 0xFF if count == SET_ROWS - 1 else 0, 4 * SET_WORDS)
    for row in (a, b):
        if row < MAX_REGISTERS:
            joined[row >> 5] |= 1 << (row & 31)
        else:
            for word in range(0, SET_WORDS, 8):
                joined.store(word, joined.load(word, 8) | _bits_of(core, row).load(word, 8))
    for index in range(count):
        if not c_int(extern("memcmp", joined, running(core).set_rows + index * SET_WORDS, 4 * SET_WORDS)):
            return MAX_REGISTERS + index
    running(core).set_count = min(count + 1, SET_ROWS - 1)
    return MAX_REGISTERS + count


def forget(core: Core) -> None:
    """Free the rows, as no set outlives its vector function."""
    if running(core).set_count:
        running(core).set_count = 0
        fill(running(core).unions, 0, 8 * UNIONS)
