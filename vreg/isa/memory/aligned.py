"""Aligned loads and stores of vector registers, and the barrier that orders them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from vreg import dtypes
from vreg.checks.bits import prefix
from vreg.checks.vector import hazards
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import U8, U32, unsigned
from vreg.emit import access, tracing
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask
from vreg.emit.operands import Int32
from vreg.emit.pointer import Pointer
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import Resize, Shadow
from vreg.emit.shuffles import HALVES, alternate, deinterleaved, interleaved, unpacked_mask
from vreg.emit.table import instruction, names, require_option
from vreg.enums import LoadDist, MemType, PostLiteral, StoreDist
from vreg.faults import KernelError
from vreg.isa.compute.rearranging import require_distinct
from vreg.isa.memory.addressing import AddrReg, displaced
from vreg.native.context import direct
from vreg.native.vec import IRValue, const
from vreg.state.accesses import Access

UPDATE = PostLiteral.POST_MODE_UPDATE


class Load(NamedTuple):
    nbytes: int
    align: int
    arrange: access.Arrange | None = None


def picking(width: int, element: Callable[[int], int]) -> access.Arrange:
    """Lane i of `width` bytes takes the loaded element `element(i)`."""
    return lambda data: data.view(unsigned(width)).take(map(element, range(REGISTER_BYTES // width))).view(U8)


def widening(narrow: int, wide: int) -> Load:
    return Load(REGISTER_BYTES * narrow // wide, 32, Resize(narrow, wide))


LOADS = {
    LoadDist.DIST_NORM: Load(256, 32),
    LoadDist.DIST_BRC_B8: Load(1, 1, picking(1, lambda lane: 0)),
    LoadDist.DIST_BRC_B16: Load(2, 2, picking(2, lambda lane: 0)),
    LoadDist.DIST_BRC_B32: Load(4, 4, picking(4, lambda lane: 0)),
    LoadDist.DIST_US_B8: Load(128, 32, picking(1, lambda lane: lane // 2)),
    LoadDist.DIST_US_B16: Load(128, 32, picking(2, lambda lane: lane // 2)),
    LoadDist.DIST_UNPACK_B8: widening(1, 2),
    LoadDist.DIST_UNPACK_B16: widening(2, 4),
    LoadDist.DIST_UNPACK_B32: widening(4, 8),
    LoadDist.DIST_UNPACK4_B8: widening(1, 4),
    LoadDist.DIST_BLK: Load(32, 32, picking(8, lambda lane: lane % 4)),
    LoadDist.DIST_E2B_B16: Load(16, 16, picking(2, lambda lane: lane // 16)),
    LoadDist.DIST_E2B_B32: Load(32, 32, picking(4, lambda lane: lane // 8)),
}
# The lane width, and how many of its low bytes are kept.
PACKS = {
    StoreDist.DIST_PACK_B16: (2, 1),
    StoreDist.DIST_PACK_B32: (4, 2),
    StoreDist.DIST_PACK_B64: (8, 4),
    StoreDist.DIST_PACK4_B32: (4, 1),
}
NORMS = {StoreDist.DIST_NORM_B8: 1, StoreDist.DIST_NORM_B16: 2, StoreDist.DIST_NORM_B32: 4}
FIRSTS = {
    StoreDist.DIST_FIRST_ELEMENT_B8: 1,
    StoreDist.DIST_FIRST_ELEMENT_B16: 2,
    StoreDist.DIST_FIRST_ELEMENT_B32: 4,
}
DOWNSAMPLES = {LoadDist.DIST_DS_B8: 1, LoadDist.DIST_DS_B16: 2}
DEINTERLEAVES = {LoadDist.DIST_DINTLV_B8: 1, LoadDist.DIST_DINTLV_B16: 2, LoadDist.DIST_DINTLV_B32: 4}
INTERLEAVES = {StoreDist.DIST_INTLV_B8: 1, StoreDist.DIST_INTLV_B16: 2, StoreDist.DIST_INTLV_B32: 4}
SINGLE_LOADS = (*LOADS, *DOWNSAMPLES)
STORES = (StoreDist.DIST_NORM, *NORMS, *FIRSTS, *PACKS)


def require_same_type(name: str, register: RegTensor, pointer: Pointer) -> None:
    if register.dtype != pointer.dtype:
        raise KernelError(
            f"Reg.{name} needs a register and a pointer of one type, "
            f"not {names([register.dtype, pointer.dtype])}. "
            f"Reinterpret with r.view({dtypes.name(pointer.dtype)})."
        )


def _load_two(
    src: Pointer, register: Any, wanted: IRValue | None = None
) -> tuple[RegisterValue, RegisterValue]:
    record = emitter().new_access()
    first = access.load(src, REGISTER_BYTES, 32, register, None, wanted, record)
    first.shadow = first.shadow.pinned()  # the second load reuses the memory of its bits
    second = access.load(src.moved(1, REGISTER_BYTES), REGISTER_BYTES, 32, register, None, wanted, record)
    return first, second


def require_single(who: str, *registers: RegTensor) -> None:
    if any(len(register.slots) == 2 for register in registers):
        raise KernelError(f"this form of Reg.{who} takes no RegTraitNumTwo register")


@instruction(aliases=["DataCopy"], mixed=True, options={"dist": SINGLE_LOADS})
def LoadAlign(dst: RegTensor, src: Pointer, *, dist: LoadDist = LoadDist.DIST_NORM) -> None:
    """Load a whole register; there is no mask. `dist` broadcasts, repeats, skips or zero-extends elements.

    A RegTraitNumTwo pair loads 512 bytes.
    """
    if "UNPACK" not in dist.name:
        require_same_type("LoadAlign", dst, src)
    register = dst.slots[0].bit
    if len(dst.slots) == 2:
        require_option("LoadAlign", "dist", dist, [LoadDist.DIST_NORM])
        loaded = _load_two(src, register)
        for phase, slot in enumerate(dst.slots):
            slot.write(deinterleaved(*loaded, dst.itemsize // 2, phase))
    elif dist in DOWNSAMPLES:
        width = DOWNSAMPLES[dist]
        dst.write(deinterleaved(*_load_two(src, register, const(alternate(width), U32, 8)), width, 0))
    else:
        form = LOADS[dist]
        dst.write(access.load(src, form.nbytes, form.align, register, form.arrange))


@LoadAlign.overload(aliases=["DataCopy"], mixed=True, options={"dist": SINGLE_LOADS, "postMode": [UPDATE]})
def _load_and_advance(
    dst: RegTensor,
    src: Pointer,
    stride: Int32,
    *,
    postMode: PostLiteral = UPDATE,
    dist: LoadDist = LoadDist.DIST_NORM,
) -> Pointer:
    """Load from `src`, and return it advanced by `stride` elements."""
    LoadAlign(dst, src, dist=dist)
    return src + stride


@LoadAlign.overload(aliases=["DataCopy"], mixed=True, options={"dist": SINGLE_LOADS})
def _load_at(dst: RegTensor, src: Pointer, offset: AddrReg, *, dist: LoadDist = LoadDist.DIST_NORM) -> None:
    """Load from `src` plus an address register."""
    require_single("LoadAlign", dst)
    LoadAlign(dst, displaced(src, offset), dist=dist)


@LoadAlign.overload(family="LoadAlign.dual", aliases=["DataCopy"], options={"dist": DEINTERLEAVES})
def _load_dual(dst0: RegTensor, dst1: RegTensor, src: Pointer, *, dist: LoadDist) -> None:
    """Load 512 bytes: the even elements to dst0, and the odd to dst1."""
    require_single("LoadAlign", dst0, dst1)
    require_distinct("LoadAlign", dst0, dst1)
    loaded = _load_two(src, emitter().union(dst0.slot.bit, dst1.slot.bit))
    for phase, dst in enumerate((dst0, dst1)):
        dst.write(deinterleaved(*loaded, DEINTERLEAVES[dist], phase))


@LoadAlign.overload(
    family="LoadAlign.dual", aliases=["DataCopy"], options={"dist": DEINTERLEAVES, "postMode": [UPDATE]}
)
def _load_dual_and_advance(
    dst0: RegTensor,
    dst1: RegTensor,
    src: Pointer,
    stride: Int32,
    *,
    postMode: PostLiteral = UPDATE,
    dist: LoadDist,
) -> Pointer:
    """Load two registers from `src`, and return it advanced by `stride` elements."""
    LoadAlign(dst0, dst1, src, dist=dist)
    return src + stride


@LoadAlign.overload(family="LoadAlign.dual", aliases=["DataCopy"], options={"dist": DEINTERLEAVES})
def _load_dual_at(dst0: RegTensor, dst1: RegTensor, src: Pointer, offset: AddrReg, *, dist: LoadDist) -> None:
    """Load two registers from `src` plus an address register."""
    LoadAlign(dst0, dst1, displaced(src, offset), dist=dist)


@direct
def load_active(dst: RegTensor, src: Pointer, mask: MaskReg, width: int | None = None) -> None:
    """LoadAlign for library code, which is known to use only the lanes that `mask` enables.

    With `width`, each element is zero-extended to a lane of that many bytes, as by DIST_UNPACK.
    """
    require_same_type("LoadAlign", dst, src)
    size, active = dst.itemsize, mask.read()
    form = LOADS[LoadDist.DIST_NORM]
    if width is not None and width != size:
        form, active = widening(size, width), active.packed(width, size)

    def load(dst: RegTensor, src: Pointer) -> None:
        dst.write(access.load(src, form.nbytes, 32, dst.slot.bit, form.arrange, active.active_bytes(size)))

    tracing.emit("LoadAlign", load, {"dst": dst, "src": src})


@instruction(aliases=["DataCopy"], mixed=True, options={"dist": STORES})
def StoreAlign(dst: Pointer, src: RegTensor, mask: MaskReg, *, dist: StoreDist = StoreDist.DIST_NORM) -> None:
    """Store the active lanes, or their low parts packed together. FIRST_ELEMENT ignores the mask.

    The mask is read at the width in the name of `dist`. A RegTraitNumTwo pair stores up to 512 bytes.
    """
    if dist not in PACKS:
        require_same_type("StoreAlign", src, dst)
    active, register = mask.read(), src.slots[0].bit
    if len(src.slots) == 2:
        require_option("StoreAlign", "dist", dist, [StoreDist.DIST_NORM])
        (low, high), width = (slot.read() for slot in src.slots), src.itemsize // 2
        record = emitter().new_access()
        for half in HALVES:
            value, lanes = interleaved(low, high, width, half), unpacked_mask(active, half, width)
            _store_lanes(
                dst.moved(half, REGISTER_BYTES), value, register, lanes, 2 * width, 2 * width, record
            )
    elif dist in FIRSTS:
        value, size = src.read(), FIRSTS[dist]
        access.store(dst, value.data()[:size], value.shadow.only(lambda: prefix(size)), size, register)
    else:
        width = NORMS.get(dist, src.itemsize)
        if src.itemsize == 8 and width == 4:  # the vendor's library doubles a 64-bit mask's lanes
            width = 8
        _store_lanes(dst, src.read(), register, active, *PACKS.get(dist, (width, width)))


def _store_lanes(
    dst: Pointer,
    value: RegisterValue,
    register: Any,
    active: Mask,
    width: int,
    kept: int,
    record: Access | None = None,
) -> None:
    """Store the low `kept` bytes of each active lane of `width`."""
    data = value.data_under(active, width)
    shadow = value.shadow.only(lambda: active.active_bytes(width)) | active.lane_shadow(width)
    if kept == width:
        return access.store(dst, data, shadow, 32, register, active, width, record=record)
    pack = Resize(width, kept)
    packed = active.packed(width, kept)
    packed.shadow = Shadow(sources=active.shadow.sources)
    access.store(dst, pack(data), shadow, 32, register, packed, 1, pack)


@StoreAlign.overload(aliases=["DataCopy"], mixed=True, options={"dist": STORES, "postMode": [UPDATE]})
def _store_and_advance(
    dst: Pointer,
    src: RegTensor,
    stride: Int32,
    mask: MaskReg,
    *,
    postMode: PostLiteral = UPDATE,
    dist: StoreDist = StoreDist.DIST_NORM,
) -> Pointer:
    """Store to `dst`, and return it advanced by `stride` elements."""
    StoreAlign(dst, src, mask, dist=dist)
    return dst + stride


@StoreAlign.overload(aliases=["DataCopy"], mixed=True, options={"dist": STORES})
def _store_at(
    dst: Pointer, src: RegTensor, offset: AddrReg, mask: MaskReg, *, dist: StoreDist = StoreDist.DIST_NORM
) -> None:
    """Store to `dst` plus an address register."""
    require_single("StoreAlign", src)
    StoreAlign(displaced(dst, offset), src, mask, dist=dist)


@StoreAlign.overload(family="StoreAlign.dual", aliases=["DataCopy"], options={"dist": INTERLEAVES})
def _store_dual(dst: Pointer, src0: RegTensor, src1: RegTensor, mask: MaskReg, *, dist: StoreDist) -> None:
    """Store two registers interleaved. It always writes 512 bytes: the mask is ignored."""
    require_single("StoreAlign", src0, src1)
    m, x, y = emitter(), src0.read(), src1.read()
    register, record = m.union(src0.slot.bit, src1.slot.bit), m.new_access()
    for half in HALVES:
        value = interleaved(x, y, INTERLEAVES[dist], half)
        access.store(dst.moved(half, REGISTER_BYTES), value.data(), value.shadow, 32, register, record=record)


@StoreAlign.overload(family="StoreAlign.dual", aliases=["DataCopy"], options={"dist": INTERLEAVES})
def _store_dual_at(
    dst: Pointer, src0: RegTensor, src1: RegTensor, offset: AddrReg, mask: MaskReg, *, dist: StoreDist
) -> None:
    """Store two registers to `dst` plus an address register."""
    StoreAlign(displaced(dst, offset), src0, src1, mask, dist=dist)


KINDS = {
    MemType.VEC_STORE: hazards.VEC_STORE,
    MemType.VEC_LOAD: hazards.VEC_LOAD,
    MemType.SCALAR_STORE: hazards.SCALAR_STORE,
    MemType.SCALAR_LOAD: hazards.SCALAR_LOAD,
    MemType.VEC_ALL: hazards.VEC_STORE | hazards.VEC_LOAD,
    MemType.SCALAR_ALL: hazards.SCALAR_STORE | hazards.SCALAR_LOAD,
}
_STORES, _LOADS = (MemType.VEC_STORE, MemType.SCALAR_STORE), (MemType.VEC_LOAD, MemType.SCALAR_LOAD)
_ALL = (MemType.VEC_ALL, MemType.SCALAR_ALL)
BARRIERS = [
    (source, target)
    for sources, targets in ((_STORES, _LOADS), (_LOADS, _STORES), (_STORES, _STORES), (_ALL, _ALL))
    for source in sources
    for target in targets
    if source.name.startswith("VEC") or target.name.startswith("VEC")
]


@instruction()
def LocalMemBar(src: MemType, dst: MemType) -> None:
    """Order this function's earlier accesses of the kind `src` before its later ones of the kind `dst`."""
    require_option(
        "LocalMemBar", f"barrier from {src.name} to", dst, [to for source, to in BARRIERS if source is src]
    )
    access.barrier(KINDS[src], KINDS[dst])
