"""Loads and stores of masks. Memory holds eight bits to a byte, the lowest first."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from vreg.checks.vector import mask_bits
from vreg.dtypes import U8, U32
from vreg.emit import access
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask
from vreg.emit.operands import Int32
from vreg.emit.pointer import Pointer
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg
from vreg.emit.shadow import WORDS, compress, expand, within
from vreg.emit.shuffles import even_groups, moved_shadow, repeated_bits
from vreg.emit.twins.notes import Consumption
from vreg.enums import MaskDist, PostLiteral
from vreg.isa.compute.counting import lane_bits
from vreg.isa.memory.addressing import AddrReg, displaced
from vreg.isa.memory.aligned import UPDATE, LoadAlign, StoreAlign
from vreg.native import vec
from vreg.native.structs import Bytes
from vreg.native.vec import IRValue

NORM = MaskDist.DIST_NORM
# The bytes that are read, and how their words become a mask's eight.
LOADS: dict[MaskDist, tuple[int, Callable[[IRValue], IRValue]]] = {
    NORM: (32, lambda words: words),
    MaskDist.DIST_US: (16, lambda words: repeated_bits(words, 2)),
    MaskDist.DIST_DS: (64, even_groups),
}
STORES = {NORM: 1, MaskDist.DIST_PACK: 2}  # one bit in so many is stored


def mask_from_bytes(
    value: RegisterValue, start: int, nbytes: int, arrange: Callable[[IRValue], IRValue]
) -> Mask:
    """The mask that `arrange` makes of some bytes of a register. A flawed byte has eight flawed bits."""

    def words(data: IRValue) -> IRValue:
        return arrange(data.view(U8)[start : start + nbytes].view(U32))

    return Mask(words(value.data()), moved_shadow(lambda bits: words(expand(bits)), value.shadow))


def with_known_bits(mask: Mask, src: Pointer, nbytes: int, arrange: Callable[[IRValue], IRValue]) -> Mask:
    """A mask that `arrange` made of bytes at `src`, without the flaws of the bits that are defined there."""
    if mask.shadow.flawed is None:
        return mask
    m, memory = emitter(), vec.scratch(nbytes)
    at: Any = access.position(src)
    m.rarely_check(
        mask.shadow.flawed, lambda: mask_bits.read(m.core, at, nbytes, Bytes.at(memory)), Consumption()
    )

    def narrow(bits: IRValue) -> IRValue:
        known = arrange(vec.load(memory, U32, nbytes // 4))
        return bits & ~vec.concat(known, known.like(0))

    return Mask(mask.bits(), mask.shadow.map(narrow, within(1)))


def bytes_of_mask(mask: Mask, width: int, dst: Pointer) -> RegisterValue:
    """For a store to `dst`, one bit for each lane of `width` bytes. A byte with a flawed bit is flawed."""
    m = emitter()

    def flawed_bytes(bits: IRValue) -> IRValue:
        return compress((lane_bits(bits, width).view(U8) != 0).astype(U8) << 7)

    def note() -> None:
        at: Any = access.position(dst)
        memory = vec.scratch(32)
        vec.store(memory, lane_bits(mask.shadow.emit_bits()[:WORDS], width))
        mask_bits.note(m.core, at, 32 // width, Bytes.at(memory))

    if m.checks and mask.shadow.flawed is not None:
        m.rarely_check(mask.shadow.flawed, note, Consumption(mask.shadow.bits))
    return RegisterValue(lane_bits(mask.bits(), width), moved_shadow(flawed_bytes, mask.shadow))


@LoadAlign.overload(family="LoadAlign.mask", aliases=["DataCopy"], options={"dist": LOADS})
def _load(dst: MaskReg, src: Pointer, *, dist: MaskDist = NORM) -> None:
    """Load a mask from 32 bytes; from 16 with each bit twice (US); or from every second bit of 64 (DS)."""
    nbytes, arrange = LOADS[dist]
    mask = mask_from_bytes(access.load(src, nbytes, min(nbytes, 32), dst.slot.bit), 0, nbytes, arrange)
    dst.write(with_known_bits(mask, src, nbytes, arrange))


@LoadAlign.overload(
    family="LoadAlign.mask", aliases=["DataCopy"], options={"dist": LOADS, "postMode": [UPDATE]}
)
def _load_and_advance(
    dst: MaskReg, src: Pointer, offset: Int32, *, postMode: PostLiteral = UPDATE, dist: MaskDist = NORM
) -> Pointer:
    """Load a mask from `src`, and return it advanced by `offset` bytes."""
    LoadAlign(dst, src, dist=dist)
    return src.moved(offset, 1)


@LoadAlign.overload(family="LoadAlign.mask", aliases=["DataCopy"], options={"dist": LOADS})
def _load_at(dst: MaskReg, src: Pointer, offset: AddrReg, *, dist: MaskDist = NORM) -> None:
    """Load a mask from `src` plus an address register."""
    LoadAlign(dst, displaced(src, offset), dist=dist)


@StoreAlign.overload(family="StoreAlign.mask", aliases=["DataCopy"], options={"dist": STORES})
def _store(dst: Pointer, src: MaskReg, *, dist: MaskDist = NORM) -> None:
    """Store a mask as 32 bytes, or its even bits as 16 (PACK)."""
    value = bytes_of_mask(src.read(), STORES[dist], dst)
    access.store(dst, value.data(), value.shadow, 32 // STORES[dist], src.slot.bit)


@StoreAlign.overload(
    family="StoreAlign.mask", aliases=["DataCopy"], options={"dist": STORES, "postMode": [UPDATE]}
)
def _store_and_advance(
    dst: Pointer, src: MaskReg, offset: Int32, *, postMode: PostLiteral = UPDATE, dist: MaskDist = NORM
) -> Pointer:
    """Store a mask to `dst`, and return it advanced by `offset` bytes."""
    StoreAlign(dst, src, dist=dist)
    return dst.moved(offset, 1)


@StoreAlign.overload(family="StoreAlign.mask", aliases=["DataCopy"], options={"dist": STORES})
def _store_at(dst: Pointer, src: MaskReg, offset: AddrReg, *, dist: MaskDist = NORM) -> None:
    """Store a mask to `dst` plus an address register."""
    StoreAlign(displaced(dst, offset), src, dist=dist)
