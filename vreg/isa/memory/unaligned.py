"""Streams at any address, which pass through a 32-byte register that holds part of a block."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vreg.checks.bits import short_prefix
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import B16_AND_B32, I64, U8
from vreg.emit import access
from vreg.emit.emitter import emitter
from vreg.emit.operands import Int32, UInt32
from vreg.emit.pointer import Pointer
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, Register, RegTensor, new_slots
from vreg.emit.shuffles import deinterleaved, interleaved
from vreg.emit.table import instruction
from vreg.enums import PostLiteral
from vreg.isa.compute.counting import take_squeezed
from vreg.isa.memory.addressing import AddrReg, Offset, displaced
from vreg.isa.memory.aligned import UPDATE, require_single
from vreg.isa.memory.masks import bytes_of_mask
from vreg.isa.memory.streams import Held, append, flush
from vreg.native import vec
from vreg.native.vec import IRValue, const
from vreg.state.codes import Use


@dataclass(frozen=True, init=False, eq=False, repr=False)
class UnalignReg(Register):
    """The state of one unaligned stream, of loads or of stores."""

    def __init__(self) -> None:
        vars(self).update(slots=new_slots(Held))


def _prime(ureg: UnalignReg, pointer: Pointer) -> None:
    block = emitter().core.ub.load(access.position(pointer) & -BLOCK_BYTES, BLOCK_BYTES)
    ureg.write(Held.idle(block))


@instruction(aliases=["DataCopyUnAlignPre"])
def LoadUnAlignPre(ureg: UnalignReg, src: Pointer) -> None:
    """Start a stream of loads: copy the block that holds `src` into `ureg`."""
    access.prime(src)
    _prime(ureg, src)


@LoadUnAlignPre.overload(aliases=["DataCopyUnAlignPre"])
def _prime_at(ureg: UnalignReg, src: Pointer, areg: AddrReg) -> None:
    """The same, at `src` plus an address register."""
    LoadUnAlignPre(ureg, displaced(src, areg))


def load_unaligned(register: Any, ureg: UnalignReg, src: Pointer, stride: IRValue | int) -> RegisterValue:
    """The 256 bytes at `src`. The stream goes on `stride` bytes later."""
    held: Held = ureg.read()
    ub, skew, at = emitter().core.ub, src.quick_word & BLOCK_BYTES - 1, access.position(src)
    value = access.load(src, REGISTER_BYTES, src.itemsize, register)
    stale = (skew != 0) & (held.block ^ ub.load(at & -BLOCK_BYTES, BLOCK_BYTES)).any()

    def stale_head() -> list[IRValue]:
        memory = vec.scratch(2 * BLOCK_BYTES)
        vec.store(memory, vec.concat(held.block, ub.load((at & -BLOCK_BYTES) + BLOCK_BYTES, BLOCK_BYTES)))
        return [vec.load(vec.offset(memory, skew), U8, BLOCK_BYTES)]

    (head,) = vec.aside([stale], stale_head, lambda: [ub.load(at, BLOCK_BYTES)])
    data = value.data()
    _prime(ureg, src.moved(stride, 1))
    blocks = (data[start : start + BLOCK_BYTES] for start in range(BLOCK_BYTES, REGISTER_BYTES, BLOCK_BYTES))
    unprimed = held.shadow.only(lambda: short_prefix(-skew & BLOCK_BYTES - 1))
    return RegisterValue(vec.concat(head, *blocks), value.shadow | unprimed)


@instruction(aliases=["DataCopyUnAlign"])
def LoadUnAlign(dst: RegTensor, ureg: UnalignReg, src: Pointer) -> None:
    """Load 256 bytes from any element. The bytes up to the next block come from `ureg`, stale or not."""
    require_single("LoadUnAlign", dst)
    dst.write(load_unaligned(dst.slot.bit, ureg, src, REGISTER_BYTES))


def _split(nbytes: IRValue) -> tuple[IRValue, IRValue]:
    """How the vendor's library shares a pair's stride between two instructions."""
    first = vec.minimum(nbytes, REGISTER_BYTES)
    return first, nbytes - first


@LoadUnAlign.overload(aliases=["DataCopyUnAlign"], options={"postMode": [UPDATE]})
def _load_and_advance(
    dst: RegTensor, ureg: UnalignReg, src: Pointer, stride: UInt32, *, postMode: PostLiteral = UPDATE
) -> Pointer:
    """The same, returning `src` advanced by `stride` elements. A RegTraitNumTwo pair takes two loads."""
    register, nbytes = dst.slots[0].bit, stride * src.itemsize
    if len(dst.slots) == 1:
        dst.write(load_unaligned(register, ureg, src, nbytes))
    else:
        first, second = _split(nbytes)
        x = load_unaligned(register, ureg, src, first)
        y = load_unaligned(register, ureg, src.moved(first, 1), second)
        for phase, slot in enumerate(dst.slots):
            slot.write(deinterleaved(x, y, dst.itemsize // 2, phase))
    return src + stride


@LoadUnAlign.overload(aliases=["DataCopyUnAlign"])
def _load_at(dst: RegTensor, ureg: UnalignReg, src: Pointer, areg: AddrReg, inc: UInt32) -> Pointer:
    """Load from `src` plus an address register, and return `src`. `inc` is not used."""
    LoadUnAlign(dst, ureg, displaced(src, areg))
    return src


@instruction()
def Load(dst: RegTensor, src: Pointer) -> None:
    """Load 256 bytes from any element, with no stream to keep."""
    require_single("Load", dst)
    dst.write(access.load(src, REGISTER_BYTES, src.itemsize, dst.slot.bit))


def _store_register(dst: Pointer, src: RegTensor, held: Held, nbytes: IRValue, register: Any) -> Held:
    values = [slot.read() for slot in src.slots]
    if len(values) == 1:
        return append(dst, values[0], register, held, nbytes)
    for half, size in enumerate(_split(nbytes)):
        held = append(dst, interleaved(values[0], values[1], src.itemsize // 2, half), register, held, size)
        dst = dst.moved(size, 1)
    return held


def _continue(dst: Pointer, src: RegTensor, ureg: UnalignReg, nbytes: IRValue) -> None:
    ureg.write(
        _store_register(dst, src, ureg.read(), nbytes, emitter().union(src.slots[0].bit, ureg.slot.bit))
    )


@instruction(aliases=["DataCopyUnAlign"], options={"postMode": [UPDATE]})
def StoreUnAlign(
    dst: Pointer, src: RegTensor, ureg: UnalignReg, count: UInt32, *, postMode: PostLiteral = UPDATE
) -> Pointer:
    """Store the first `count` lanes at any element, and return `dst + count`.

    Only whole blocks are written. The rest waits in `ureg` for the next store, or for StoreUnAlignPost.
    """
    _continue(dst, src, ureg, count * dst.itemsize)
    return dst + count


@StoreUnAlign.overload(
    family="StoreUnAlign.areg", aliases=["DataCopyUnAlign"], options={"postMode": [UPDATE]}
)
def _store_at(
    dst: Pointer, src: RegTensor, ureg: UnalignReg, areg: AddrReg, *, postMode: PostLiteral = UPDATE
) -> Pointer:
    """Store at `dst` plus an address register as many lanes as its innermost stride, at most all.

    The register moves to their end, and `dst` is returned.
    """
    require_single("StoreUnAlign", src)
    offset: Offset = areg.read()
    nbytes = vec.minimum(offset.step, REGISTER_BYTES)
    _continue(displaced(dst, areg), src, ureg, nbytes)
    areg.write(Offset(offset.nbytes + nbytes, offset.step))
    return dst


@StoreUnAlign.overload(family="StoreUnAlign.ar", aliases=["DataCopyUnAlign"])
def _store_squeezed(
    dst: Pointer, src: RegTensor, ureg: UnalignReg, *, postMode: PostLiteral = UPDATE
) -> None:
    """Store the lanes that the last Squeeze kept, so that they end AR bytes after `dst`.

    POST_MODE_NORMAL then takes their size out of AR again.
    """
    require_single("StoreUnAlign", src)
    core, nbytes = emitter().core, take_squeezed()
    start = core.ar - nbytes
    _continue(dst.moved(start, 1), src, ureg, nbytes)
    if postMode is not UPDATE:
        core.set_field("ar", start)


@StoreUnAlign.overload(family="StoreUnAlign.mask", aliases=["DataCopyUnAlign"], dtypes=B16_AND_B32)
def _store_mask(dst: Pointer, src: MaskReg, ureg: UnalignReg) -> Pointer:
    """Store one bit for each lane, 16 bytes for b16 and 8 for b32, and return `dst` moved past them."""
    size, register = BLOCK_BYTES // dst.itemsize, emitter().union(src.slot.bit, ureg.slot.bit)
    access.require_aligned(dst, size, Use.V_WRITE)
    value = bytes_of_mask(src.read(), dst.itemsize, dst)
    ureg.write(append(dst, value, register, ureg.read(), const(size, I64)))
    return dst.moved(size, 1)


@instruction(aliases=["DataCopyUnAlignPost"])
def StoreUnAlignPost(
    dst: Pointer, ureg: UnalignReg, stride: Int32, *, postMode: PostLiteral = UPDATE
) -> Pointer:
    """Write the tail that `ureg` holds, and return `dst + stride`.

    The stream ends at `dst`; with POST_MODE_NORMAL it ends at `dst + stride`, and `dst` is returned.
    """
    ureg.write(flush(dst if postMode is UPDATE else dst + stride, ureg.read()))
    return dst + stride if postMode is UPDATE else dst


@StoreUnAlignPost.overload(family="StoreUnAlignPost.areg", aliases=["DataCopyUnAlignPost"])
def _finish_at(dst: Pointer, ureg: UnalignReg, areg: AddrReg) -> Pointer:
    """Write the tail of a stream that ends at `dst` plus an address register, and return `dst`."""
    StoreUnAlignPost(displaced(dst, areg), ureg, 0)
    return dst


@StoreUnAlignPost.overload(family="StoreUnAlignPost.ar", aliases=["DataCopyUnAlignPost"])
def _finish_squeezed(dst: Pointer, ureg: UnalignReg) -> None:
    """Write the tail of a stream that ends AR bytes after `dst`."""
    StoreUnAlignPost(dst.moved(emitter().core.ar, 1), ureg, 0)


@instruction()
def Store(dst: Pointer, src: RegTensor) -> None:
    """Store 256 bytes at any element, with no stream to keep."""
    Store(dst, src, REGISTER_BYTES // dst.itemsize)


@Store.overload()
def _store_some(dst: Pointer, src: RegTensor, count: UInt32) -> None:
    """Store the first `count` lanes at any element."""
    flush(dst + count, _store_register(dst, src, Held.idle(), count * dst.itemsize, src.slots[0].bit))
