"""How a library loop finds its lanes and its operands: by a count, or by a mask and repeats."""

from typing import Any, NamedTuple

from vreg import Reg, dtypes
from vreg.ascendc.operands import event_code, whole
from vreg.ascendc.vector.mask_register import COUNTER_BIT
from vreg.checks import overlap
from vreg.checks.bits import prefix
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import I64, U32, DType, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask
from vreg.emit.narrowing import narrowed
from vreg.emit.pointer import Pointer, Space
from vreg.emit.shuffles import repeated_bits
from vreg.enums import DataCopyMode, HardEvent, LoadDist, MaskDist, RegTrait, StoreDist
from vreg.faults import KernelError
from vreg.isa.memory.aligned import PACKS, load_active
from vreg.isa.memory.masks import with_known_bits
from vreg.native import vec
from vreg.native.context import direct
from vreg.native.scalars import integer
from vreg.numerics.conversions import NIBBLES
from vreg.runtime import sync
from vreg.state.codes import Quantity

BLOCKS = DataCopyMode.DATA_BLOCK_COPY
BROADCASTS = {1: LoadDist.DIST_BRC_B8, 2: LoadDist.DIST_BRC_B16, 4: LoadDist.DIST_BRC_B32}
# By the bytes of a lane, and of those that are stored.
PACKING = {sizes: dist for dist, sizes in PACKS.items()}


class Repeats(NamedTuple):
    """The trips of a loop. Each has the lanes of `words`, or all, until `count` lanes have passed."""

    times: Any
    count: Any
    words: tuple[Any, ...] | None = None


class Rows(NamedTuple):
    """A tensor with its strides, in blocks. With no `block`, the blocks of one repeat are adjacent."""

    tensor: Pointer
    block: Any
    repeat: Any


class First(NamedTuple):
    """A tensor whose first element serves as a scalar."""

    tensor: Pointer


@direct
def by_count(count: Any, lanes: int) -> Repeats:
    return Repeats(integer(count) + (lanes - 1) >> lanes.bit_length() - 1, count)


def is_counter_mode() -> Any:
    return emitter().core.ctrl >> COUNTER_BIT & 1 != 0


def set_vector_mask(words: Any, unless: Any) -> None:
    held: Any = emitter().core.vector_mask
    for place in (0, 1):
        held[place] = vec.where(unless, held[place], words[place])


def mask_words(mask: Any, lanes: int, is_given: Any) -> tuple[Any, tuple[Any, ...]]:
    """A mask operand, or else the vector mask: as a count, and as bits. Bits go to the vector mask too."""
    held, size = emitter().outside("a vector call").vector_mask, 4 if lanes > 128 else 2
    if is_given and not isinstance(mask, tuple):
        count = narrowed(mask, U32, Quantity.COUNT)
        bits = prefix(vec.minimum(count, lanes)).view(I64)
        return count, tuple(bits[place] for place in range(size))
    words = [whole(each, I64) for each in mask] if is_given else [held[0], held[1]]
    if len(words) < size:
        raise KernelError(f"this mask needs {size} words here; with 8-bit elements, give a number of lanes")
    if is_given:
        set_vector_mask(words, unless=is_counter_mode())
    return integer(words[0]) & 0xFFFF_FFFF, tuple(map(integer, words[:size]))


def by_mask(mask: Any, times: Any, lanes: int, is_given: Any = True) -> Repeats:
    """In counter mode the mask is a count of all the elements, and `times` is ignored."""
    (count, words), counts = mask_words(mask, lanes, is_given), is_counter_mode()
    return Repeats(
        vec.where(counts, by_count(count, lanes).times, integer(times)),
        vec.where(counts, count, integer(times) * lanes),
        tuple(vec.where(counts, -1, each) for each in words),
    )


def mask_of(words: tuple[Any, ...], width: int, lanes: Any) -> Any:
    """Of the first `lanes`, those whose bits are set in `words`, with every bit of each lane set."""
    packed = integer(words[0]).splat(4)
    for place, word in enumerate(words[1:], 1):
        packed = packed.insert(place, integer(word))
    bits = packed.view(U32)[: 8 // width]
    bits = bits if width == 1 else repeated_bits(bits, width)
    return Reg.MaskReg.holding(Mask(bits & prefix(vec.minimum(integer(lanes) * width, REGISTER_BYTES))))


@direct
def trip_mask(repeats: Repeats, trip: Any, width: int) -> Any:
    left = repeats.count - trip * (REGISTER_BYTES // width)
    if repeats.words is None:
        return Reg.UpdateMask(unsigned(width), left)[0]
    return mask_of(repeats.words, width, left)


@direct
def row(rows: Rows, trip: Any) -> Pointer:
    return rows.tensor + trip * rows.repeat * (BLOCK_BYTES // rows.tensor.itemsize)


def _widths(dtype: DType, width: int) -> list[int]:
    """The sizes through which an element grows to fill a lane. Two 4-bit values take four bytes."""
    return [size for size in (1, 2, 4) if dtype.itemsize <= size < (4 if dtype in NIBBLES else width)]


def _packed(mask: Any, times: int) -> Any:
    for _ in range(times):
        wide, mask = mask, Reg.MaskReg()
        Reg.Pack(mask, wide)
    return mask


@direct
def load_row(rows: Rows, trip: Any, mask: Any, width: int) -> Any:
    """One repeat of a tensor, with an element in each lane of `width` bytes."""
    dtype = rows.tensor.dtype
    if rows.block is None:
        values = Reg.RegTensor(dtype)
        load_active(values, row(rows, trip), mask, width)
        return values
    sizes, bits = _widths(dtype, width), unsigned(min(dtype.itemsize, 4))
    values = Reg.RegTensor(bits)
    source = row(rows, trip).ReinterpretCast(bits)
    Reg.LoadAlign(values, source, rows.block, _packed(mask, len(sizes)), dataMode=BLOCKS)
    for size in sizes:
        narrow, values = values, Reg.RegTensor(unsigned(2 * size))
        Reg.UnPack(values, narrow)
    return values.view(dtype)


@direct
def store_row(rows: Rows, trip: Any, values: Any, mask: Any, width: int) -> None:
    if rows.block is None:
        dist = PACKING.get((width, values.itemsize), StoreDist.DIST_NORM)
        return Reg.StoreAlign(row(rows, trip), values, mask, dist=dist)
    sizes, bits = _widths(values.dtype, width), unsigned(min(values.itemsize, 4))
    for size in reversed(sizes):
        wide, values = values.view(unsigned(2 * size)), Reg.RegTensor(unsigned(size))
        Reg.Pack(values, wide)
    target = row(rows, trip).ReinterpretCast(bits)
    Reg.StoreAlign(target, values.view(bits), rows.block, _packed(mask, len(sizes)), dataMode=BLOCKS)


@direct
def broadcast(element: Pointer) -> Any:
    """A register with that element in every lane."""
    values = Reg.RegTensor(element.dtype)
    if element.itemsize < 8:
        Reg.LoadAlign(values, element, dist=BROADCASTS[element.itemsize])
    else:
        low, high = (broadcast(element.ReinterpretCast(U32) + half) for half in (0, 1))
        Reg.Interleave(values.view(U32), Reg.RegTensor(U32), low, high)
    return values


@direct
def in_register(operand: Any, dtype: DType) -> Any:
    if isinstance(operand, Reg.RegTensor):
        return operand
    values = Reg.RegTensor(dtype)
    Reg.Duplicate(values, operand)
    return values


@direct
def register_shape(tensor: Pointer) -> tuple[RegTrait, int]:
    """The registers that the library uses for a tensor's type, and their lanes."""
    trait = RegTrait(2 if tensor.itemsize == 8 else 1)
    return trait, REGISTER_BYTES * trait.value // tensor.itemsize


@direct
def load_operand(source: Any, like: Pointer, start: Any, mask: Any) -> Any:
    """A tensor's elements from `start` on, or a scalar, as a register."""
    register = Reg.RegTensor(
        source.dtype if isinstance(source, Pointer) else like.dtype, register_shape(like)[0]
    )
    if isinstance(source, First) and len(register.slots) == 2:
        for half, slot in enumerate(register.slots):
            slot.write(broadcast(source.tensor.ReinterpretCast(U32) + half).read())
    elif isinstance(source, First):
        return broadcast(source.tensor)
    elif not isinstance(source, Pointer):
        Reg.Duplicate(register, source)
    elif len(register.slots) == 2:
        Reg.LoadAlign(register, source + start)
    else:
        load_active(register, source + start, mask)
    return register


@direct
def load_bits(bits: Pointer, width: int) -> Any:
    """A mask from the UB, which has a bit for each lane of `width` bytes."""
    mask, bits = Reg.MaskReg(), bits.ReinterpretCast(dtypes.U8)
    if width < 4:
        Reg.LoadAlign(mask, bits, dist=MaskDist.DIST_NORM if width == 1 else MaskDist.DIST_US)
    elif width == 4:
        Reg.MaskGenWithRegTensor(mask, broadcast(bits.ReinterpretCast(dtypes.U64)).view(U32), offset=0)
        mask.write(with_known_bits(mask.read(), bits, 8, lambda words: repeated_bits(words, 4)))
    else:
        raise KernelError("64-bit elements have no mask-and-repeat form of this call; give a count")
    return mask


def wait_for_vector_pipe() -> None:
    """What the library does before it reads a result on the scalar pipe."""
    m, event = emitter(), event_code(HardEvent.V_S)
    number = sync.free_event(m.core, event, False, m.site)
    sync.set_flag(m.core, event, number, m.site)
    sync.wait_flag(m.core, event, number, m.site)


class Walk(NamedTuple):
    """How a call goes through an operand: the bytes from one trip of its loop to the next, and in all."""

    operand: Any
    step: int
    length: Any


@direct
def walk(operand: Any, lanes: int, count: Any, bits: int = 0) -> Walk:
    """`count` elements, `lanes` in each trip. They have `bits` bits each, if not those of their type."""
    bits = bits or 8 * getattr(operand, "itemsize", 0)
    return Walk(operand, lanes * bits // 8, count * bits + 7 >> 3)


@direct
def require_apart(dst: Walk, *sources: Walk) -> None:
    m = emitter()
    for src in sources:
        if m.checks and all(
            isinstance(each.operand, Pointer) and each.operand.space is Space.UB for each in (dst, src)
        ):
            target, source = dst.operand.word, src.operand.word
            overlap.require_apart(m.core, target, dst.step, dst.length, source, src.step, src.length, m.site)
