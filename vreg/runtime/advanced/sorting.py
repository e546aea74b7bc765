"""A stable sort of values in the UB, which is a radix sort in host memory."""

from vreg.native.functions import extern, fill, native, stack
from vreg.native.structs import Ints
from vreg.state.codes import Problem
from vreg.state.core import Core
from vreg.state.findings import fail

KEY, VALUE, INDEX, FIELDS = range(4)  # an entry's words


@native
def new_entries(core: Core, count: int, site: int) -> Ints:
    """Room for `count` entries, and for sorting them. Nothing may fault until it is freed."""
    address = extern("malloc", 2 * 8 * FIELDS * count + 8)
    if not address:
        fail(core, Problem.NO_MEMORY, site)
    return Ints(address)


@native
def free_entries(entries: Ints) -> None:
    extern("free", entries)


@native
def sort_entries(entries: Ints, count: int, key_bytes: int) -> Ints:
    """Sort by the low bytes of the keys, as unsigned numbers. Returns where the sorted entries are."""
    starts, source, target = Ints(stack(8 * 256).address), 0, FIELDS * count
    for shift in range(0, 8 * key_bytes, 8):
        fill(starts, 0, 8 * 256)
        for at in range(source, source + FIELDS * count, FIELDS):
            starts[entries[at + KEY] >> shift & 255] += FIELDS
        total = target
        for digit in range(256):
            starts[digit], total = total, total + starts[digit]
        for at in range(source, source + FIELDS * count, FIELDS):
            digit = entries[at + KEY] >> shift & 255
            entries.store(starts[digit], entries.load(at, FIELDS))
            starts[digit] += FIELDS
        source, target = target, source
    return entries + source
