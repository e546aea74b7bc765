"""Streams at any address, which pass through a 32-byte register that holds part of a block."""

from __future__ import annotations

from dataclasses import dataclass

from vreg.checks.bits import prefix, short_prefix
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.core import vector
from vreg.core.addresses import PLACE_BITS
from vreg.core.codes import Limit, Origin, Problem
from vreg.core.state import BLOCKS
from vreg.dtypes import I64, U8, U32, U64
from vreg.enums import PostLiteral
from vreg.isa import access
from vreg.isa.aligned import UPDATE, advanced
from vreg.isa.lanes import Lanes
from vreg.isa.machine import machine
from vreg.isa.masks import SHADE_LAYOUT, Mask
from vreg.isa.pointer import Pointer
from vreg.isa.registers import Register, RegTensor, new_slots
from vreg.isa.shade import CLEAN, Shade, carry, undefined
from vreg.isa.table import Int32, UInt32, instruction
from vreg.native import vec
from vreg.native.values import Dynamic
from vreg.native.vec import Vec, const


@dataclass
class Held:
    """A block of a stream. For a load, `mark` is the block's address.

    For a store it is the first byte that waits to be written, and 32 if none does.
    """

    LAYOUT = (Dynamic(U8, BLOCK_BYTES), Dynamic(I64), *SHADE_LAYOUT)

    block: Vec
    mark: Vec
    shade: Shade = CLEAN

    @classmethod
    def unwritten(cls, poison: Vec) -> Held:
        return cls(
            poison.splat(BLOCK_BYTES), const(BLOCK_BYTES, I64), undefined().only(lambda: prefix(BLOCK_BYTES))
        )

    @classmethod
    def from_fields(cls, fields: tuple[Vec, ...], shade: Shade) -> Held:
        return cls(fields[0], fields[1], shade)

    def fields(self) -> tuple[Vec, ...]:
        return self.block, self.mark


@dataclass(frozen=True, init=False, eq=False, repr=False)
class UnalignReg(Register):
    """The state of one unaligned stream, of loads or of stores."""

    def __init__(self) -> None:
        vars(self).update(slots=new_slots(Held))


def _block_of(pointer: Pointer) -> Pointer:
    return pointer.replaced(word=pointer.word & -BLOCK_BYTES)


def _prime(ureg: UnalignReg, pointer: Pointer) -> None:
    block = _block_of(pointer)
    ureg.write(Held(machine().core.ub.load(access.position(block), BLOCK_BYTES), block.word))


def _spliced(head: Vec, rest: Vec, at: Vec, start: Vec | int, nbytes: int) -> Vec:
    """`nbytes` from `start` of the sequence: `at` bytes of the block `head`, then `rest`."""
    memory = vec.scratch(2 * BLOCK_BYTES + REGISTER_BYTES)
    vec.store(vec.offset(memory, REGISTER_BYTES), const(0, U8, 2 * BLOCK_BYTES))
    vec.store(memory, head[:BLOCK_BYTES])
    vec.store(vec.offset(memory, at), rest)
    return vec.load(vec.offset(memory, start), U8, nbytes)


@instruction(aliases=["DataCopyUnAlignPre"])
def LoadUnAlignPre(ureg: UnalignReg, src: Pointer) -> None:
    """Start a stream of loads: copy the block that holds `src` into `ureg`."""
    m = machine()
    vector.prime(m.core, src.word, src.itemsize, m.site)
    _prime(ureg, src)


def load_unaligned(register: int, ureg: UnalignReg, src: Pointer, stride: Vec | int) -> Lanes:
    """The 256 bytes at `src`. The stream goes on `stride` bytes later."""
    held: Held = ureg.read()
    ub, skew, block = machine().core.ub, src.word & BLOCK_BYTES - 1, _block_of(src)
    value = access.load(src, REGISTER_BYTES, src.itemsize, register)
    stale = (skew != 0) & (
        (held.block ^ ub.load(access.position(block), BLOCK_BYTES)).any() | (held.mark != block.word)
    )

    def with_stale_head() -> list[Vec]:
        at = access.position(block)
        head = _spliced(
            held.block, ub.load(at + BLOCK_BYTES, BLOCK_BYTES), skew.like(BLOCK_BYTES), skew, BLOCK_BYTES
        )
        return [head, *(value.shade | held.shade.only(lambda: short_prefix(BLOCK_BYTES - skew))).fields()[:2]]

    head, flawed, bits = vec.branch(
        stale,
        with_stale_head,
        lambda: [ub.load(access.position(src), BLOCK_BYTES), *value.shade.fields()[:2]],
        rare=True,
    )
    data = value.data()
    _prime(ureg, src.moved(stride, 1))
    blocks = (data[start : start + BLOCK_BYTES] for start in range(BLOCK_BYTES, REGISTER_BYTES, BLOCK_BYTES))
    return Lanes(vec.concat(head, *blocks), Shade(flawed, bits, value.shade.sources))


@instruction(aliases=["DataCopyUnAlign"])
def LoadUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer) -> None:
    """Load 256 bytes from any element. The bytes up to the next block come from `ureg`, stale or not."""
    dst.write(load_unaligned(dst.slot.bit, ureg, src, REGISTER_BYTES))


@LoadUnAlign.overload(aliases=["DataCopyUnAlign"])
def _load_and_advance(
    dst: RegTensor, ureg: UnalignReg, src: Pointer, stride: UInt32, *, postMode: PostLiteral = UPDATE
) -> Pointer:
    """The same, returning `src` advanced by `stride` elements."""
    dst.write(load_unaligned(dst.slot.bit, ureg, src, stride * src.itemsize))
    return advanced(src, stride, postMode)


def _blame(end: Pointer, origin: Vec) -> None:
    """Set the origin of the block that a stream ends in, unless it ends with a block."""
    m = machine()
    if m.checks:
        block = vec.minimum(access.position(end) >> 5, BLOCKS - 1)
        m.core.origins.store(vec.where(end.word & BLOCK_BYTES - 1 != 0, block, 0), origin.astype(U32))


def store_unaligned(dst: Pointer, value: Lanes, register: int, ureg: UnalignReg, nbytes: Vec) -> None:
    """Add the first `nbytes` of `value` to a stream: write whole blocks, and hold the rest."""
    m = machine()
    held: Held = ureg.read()
    m.rarely(nbytes > REGISTER_BYTES, lambda: m.fail(Problem.OVER_LIMIT, Limit.STORE_COUNT, nbytes))
    skew = dst.word & BLOCK_BYTES - 1
    first, whole = vec.minimum(held.mark.view(U64), skew.view(U64)).view(I64), skew + nbytes & -BLOCK_BYTES
    active = Mask(short_prefix(whole) & ~short_prefix(first))
    data, old = value.data(), held.shade.only(lambda: short_prefix(skew) & ~short_prefix(first))
    old = old._replace(flawed=None if old.flawed is None else old.flawed & (first < skew))
    new = value.shade.only(lambda: short_prefix(nbytes))

    def written(head: Vec, rest: Vec) -> Vec:
        return _spliced(head, rest, skew, 0, REGISTER_BYTES)

    def kept(head: Vec, rest: Vec) -> Vec:
        return _spliced(head, rest, skew, whole, BLOCK_BYTES)

    access.store(
        _block_of(dst),
        written(held.block, data),
        carry(written, old, new).only(active.bits),
        32,
        register,
        active,
    )
    tail = carry(kept, old, new)
    mark = vec.where(skew + nbytes == whole, BLOCK_BYTES, vec.where(whole == 0, first, 0))
    ureg.write(Held(kept(held.block, data), mark, tail._replace(sources=tail.sources | register)))
    _blame(dst.moved(nbytes, 1), m.core.caller | m.site | Origin.HELD_TAIL << PLACE_BITS)


def flush(end: Pointer, ureg: UnalignReg) -> None:
    held: Held = ureg.read()
    skew = end.word & BLOCK_BYTES - 1
    active = Mask(short_prefix(skew) & ~short_prefix(vec.minimum(held.mark.view(U64), BLOCK_BYTES).view(I64)))
    _blame(end, const(Origin.NEVER_WRITTEN, I64))
    access.store(_block_of(end), held.block, held.shade.only(active.bits), 32, ureg.slot.bit, active)
    ureg.write(Held(held.block, const(BLOCK_BYTES, I64)))


@instruction(aliases=["DataCopyUnAlign"], options={"postMode": [UPDATE]})
def StoreUnAlign(
    dst: Pointer, src: RegTensor, ureg: UnalignReg, count: UInt32, *, postMode: PostLiteral = UPDATE
) -> Pointer:
    """Store the first `count` lanes at any element, and return `dst + count`.

    Only whole blocks are written. The rest waits in `ureg` for the next store, or for StoreUnAlignPost.
    """
    store_unaligned(dst, src.read(), src.slot.bit, ureg, count * dst.itemsize)
    return dst + count


@instruction(aliases=["DataCopyUnAlignPost"])
def StoreUnAlignPost(
    dst: Pointer, ureg: UnalignReg, stride: Int32, *, postMode: PostLiteral = UPDATE
) -> Pointer:
    """Write the tail that `ureg` holds, and return `dst + stride`.

    The stream ends at `dst`; with POST_MODE_NORMAL it ends at `dst + stride`, and `dst` is returned.
    """
    flush(dst if postMode is UPDATE else dst + stride, ureg)
    return advanced(dst, stride, postMode)
