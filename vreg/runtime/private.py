"""A core's private memory, which holds the variables of C++ code; and that code's accesses to any memory.

Each variable is an *object*. A pointer's tag is the number of its object, so an access is checked against
that object alone, and no number that C++ can make leads to host memory. Each byte has a shadow byte,
`PRIVATE_BYTES` further on, with a 1 for each undefined bit.

The unit's globals come first, and then a frame for each running function:

    int table[3];                          object 0: 12 bytes
    void f() { Tiling t; g(&t.rows); }     object 1, until f returns; `&t.rows` is tag 1, offset 8
"""

from vreg.checks import definedness
from vreg.native.context import direct
from vreg.native.functions import copy, fill, native, stack
from vreg.native.structs import Bytes, Ints, Words
from vreg.runtime import buffers, scalar
from vreg.runtime.transfers import unset
from vreg.state.addresses import (
    MARGIN,
    MAX_OBJECTS,
    PRIVATE_TAG,
    TAG_SHIFT,
    is_in_gm,
    is_private,
    position_of,
    tag_of,
)
from vreg.state.codes import Origin, Problem, Use
from vreg.state.core import PRIVATE_BYTES, SHADOWED, WATCHED, Core, PrivateObject, place, tensor_of
from vreg.state.findings import complain, fail
from vreg.state.interrupts import spend

STAGING_BYTES = 64  # at the start, where a load from GM or the UB leaves its value
OBJECT_ALIGNMENT = 8


@direct
def room_for(size: int) -> int:
    return size + (OBJECT_ALIGNMENT - 1) & -OBJECT_ALIGNMENT


@direct
def object_numbered(core: Core, number: int) -> PrivateObject:
    return core.objects[number + PRIVATE_TAG]


@direct
def object_of(core: Core, word: int) -> PrivateObject:
    """An empty one for a word that leads elsewhere."""
    return core.objects[word >> TAG_SHIFT & 0xFFFF]


def add_object(core: Core, size: int, writable: int, site: int) -> None:
    if core.object_count == MAX_OBJECTS or core.private_top + size > PRIVATE_BYTES:
        fail(core, Problem.STACK_FULL, place(core, site))
    made = object_numbered(core, core.object_count)
    made.start, made.size, made.writable = core.private_top, size, writable
    core.object_count += 1
    core.private_top += room_for(size)


@native
def open_unit(core: Core, image: Bytes, sizes: Words, count: int, site: int) -> None:
    """Start again with only the globals. `sizes` has the bytes of each, and how many may be written."""
    close_frame(core, 0)
    core.private_top = STAGING_BYTES
    for number in range(count):
        add_object(core, sizes[2 * number], sizes[2 * number + 1], site)
    copy(core.private + STAGING_BYTES, image, core.private_top - STAGING_BYTES)
    fill(core.private + PRIVATE_BYTES, 0, core.private_top)


@native
def open_frame(core: Core, sizes: Words, count: int, site: int) -> int:
    """Make undefined objects, end to end. Returns the number of the first."""
    first, start = core.object_count, core.private_top
    for number in range(count):
        add_object(core, sizes[number], sizes[number], site)
    fill(core.private + PRIVATE_BYTES + start, 0xFF, core.private_top - start)
    return first


@native
def close_frame(core: Core, first: int) -> None:
    for number in range(first, core.object_count):
        object_numbered(core, number).size = object_numbered(core, number).writable = 0
    core.object_count, core.private_top = first, object_numbered(core, first).start


def reach(core: Core, word: int, nbytes: int, writes: bool, site: int) -> Bytes:
    found, offset = object_of(core, word), position_of(word)
    if offset < 0 or nbytes < 0 or nbytes > (found.writable if writes else found.size) - offset:
        fail(core, Problem.OUTSIDE_OBJECT, place(core, site), word, nbytes, found.size, writes)
    return core.private + found.start + offset


def piece_size(nbytes: int, align: int) -> int:
    """The widest scalar access that C++ allows."""
    return min(nbytes & -nbytes, align, 8)


@native
def fetch(core: Core, target: Bytes, word: int, nbytes: int, align: int, site: int) -> None:
    """Read from GM or the UB."""
    where, size = place(core, site), piece_size(nbytes, align)
    if not tag_of(word):
        fail(core, Problem.OUTSIDE_OBJECT, where, word, nbytes, 0, False)
    if is_in_gm(word):
        tensor, start = tensor_of(core, word), position_of(word)
        if not tensor.flags & WATCHED and 0 <= start <= tensor.size - nbytes and not word & size - 1:
            if tensor.flags & SHADOWED and core.checks:
                copy(target + PRIVATE_BYTES, unset.shadow_at(tensor, start), nbytes)
            return copy(target, tensor.host + start, nbytes)
    for done in range(0, nbytes, size):
        if is_in_gm(word):
            copy(target + done, scalar.reach_gm(core, word + done, size, Use.S_READ, where), size)
        elif core.holds_unset:
            unset.read_ub(core, target + done, word + MARGIN + done, size, site)
        else:
            copy(target + done, scalar.read_ub(core, word + MARGIN + done, size, site), size)


@native
def read(core: Core, word: int, nbytes: int, align: int, site: int) -> Bytes:
    """The host address of a value that has its shadow beside it."""
    if is_private(word):
        return reach(core, word, nbytes, False, site)
    return stage(core, word, nbytes, align, site)


@native
def stage(core: Core, word: int, nbytes: int, align: int, site: int) -> Bytes:
    """`read` from GM or the UB."""
    fill(core.private + PRIVATE_BYTES, 0, STAGING_BYTES)
    fetch(core, core.private, word, nbytes, align, site)
    return core.private


@native
def write(core: Core, word: int, nbytes: int, align: int, bits: int, shadow: int, site: int) -> None:
    """Store up to eight bytes."""
    if is_private(word):
        host = reach(core, word, nbytes, True, site)
        for size in (8, 4, 1):
            if nbytes == size:
                return put(host, bits, shadow, size)
        return put(host, bits, shadow, nbytes)
    where, size = place(core, site), piece_size(nbytes, align)
    if not tag_of(word):
        fail(core, Problem.OUTSIDE_OBJECT, where, word, nbytes, 0, True)
    for done in range(0, nbytes, size):
        is_undefined = core.checks != 0 and (shadow >> 8 * done) << 64 - 8 * size != 0
        if is_in_gm(word) and is_undefined:
            complain(core, Problem.UNDEFINED_SCALAR, where, word + done)
        if is_in_gm(word):
            scalar.write_gm(core, word + done, size, bits >> 8 * done, where, True)
        else:
            write_ub(core, word + MARGIN + done, size, bits >> 8 * done, is_undefined, site)


def bytes_of(bits: int) -> Bytes:
    held = stack(8)
    Ints(held.address)[0] = bits
    return held


def put(host: Bytes, bits: int, shadow: int, nbytes: int) -> None:
    copy(host, bytes_of(bits), nbytes)
    copy(host + PRIVATE_BYTES, bytes_of(shadow), nbytes)


def write_ub(core: Core, word: int, size: int, bits: int, is_undefined: bool, site: int) -> None:
    copy(scalar.write_ub(core, word, size, site), bytes_of(bits), size)
    if is_undefined:
        why = definedness.origin(Origin.VARIABLE, place(core, site))
        definedness.undefine(core, position_of(word), position_of(word) + size, why)


def common_alignment(word: int, nbytes: int) -> int:
    return piece_size(word | nbytes | 8, 8)


@native
def move(core: Core, target: int, source: int, nbytes: int, site: int) -> None:
    """memmove. Padding is undefined, so outside private memory only a piece that is wholly so counts."""
    spend(core, nbytes >> 8 & 0xFFFF)
    if nbytes and is_private(target):
        host = reach(core, target, nbytes, True, site)
        if is_private(source):
            origin = reach(core, source, nbytes, False, site)
            copy(host + PRIVATE_BYTES, origin + PRIVATE_BYTES, nbytes)
            return copy(host, origin, nbytes)
        fill(host + PRIVATE_BYTES, 0, nbytes)
        return fetch(core, host, source, nbytes, common_alignment(source, nbytes), site)
    size = common_alignment(target | source, nbytes)
    for done in range(0, nbytes if nbytes >= 0 else 2**62, size):
        value = read(core, source + done, size, size, site)
        undefined = Ints((value + PRIVATE_BYTES).address)[0] | -1 << 8 * size - 1 << 1
        write(core, target + done, size, size, Ints(value.address)[0], -(undefined == -1), site)


@native
def fill_bytes(core: Core, target: int, byte: int, shadow: int, nbytes: int, site: int) -> None:
    """memset."""
    spend(core, nbytes >> 8 & 0xFFFF)
    if nbytes and is_private(target):
        host = reach(core, target, nbytes, True, site)
        fill(host + PRIVATE_BYTES, shadow, nbytes)
        return fill(host, byte, nbytes)
    size = common_alignment(target, nbytes)
    for done in range(0, nbytes if nbytes >= 0 else 2**62, size):
        write(core, target + done, size, size, byte * 0x0101010101010101, -(shadow != 0), site)


@native
def at_address(core: Core, address: int) -> int:
    """The pointer that C++ holds for a bare UB address. It stays bare if no buffer is there."""
    for index in range(core.buffer_count, 0, -1):
        buffer = core.buffers[index]
        if buffer.start <= address + MARGIN < buffer.end:
            return buffers.pointer_to(buffer) - buffer.start + address
    return address
