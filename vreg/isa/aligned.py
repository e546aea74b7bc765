"""Aligned loads and stores of vector registers, and the barrier that orders them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from vreg import dtypes
from vreg.checks import hazards
from vreg.checks.bits import prefix
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import U8, unsigned
from vreg.enums import LoadDist, MemType, PostLiteral, StoreDist
from vreg.faults import KernelError
from vreg.isa import access, tracing
from vreg.isa.lanes import Lanes
from vreg.isa.machine import machine
from vreg.isa.pointer import Pointer
from vreg.isa.registers import MaskReg, RegTensor
from vreg.isa.shade import Resize
from vreg.isa.table import Int32, instruction, names, require_option
from vreg.native.context import direct
from vreg.native.vec import Vec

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
STORES = (StoreDist.DIST_NORM, *NORMS, *FIRSTS, *PACKS)


def require_same_type(name: str, register: RegTensor, pointer: Pointer) -> None:
    if register.dtype != pointer.dtype:
        raise KernelError(
            f"Reg.{name} needs a register and a pointer of one type, not {names([register.dtype, pointer.dtype])}. "
            f"Reinterpret with r.view({dtypes.name(pointer.dtype)})."
        )


def advanced(pointer: Pointer, stride: Vec, mode: PostLiteral) -> Pointer:
    return pointer + stride if mode is UPDATE else pointer


@instruction(aliases=["DataCopy"], mixed=True, options={"dist": LOADS})
def LoadAlign(dst: RegTensor, src: Pointer, *, dist: LoadDist = LoadDist.DIST_NORM) -> None:
    """Load a whole register; there is no mask. `dist` broadcasts, repeats or zero-extends elements."""
    if "UNPACK" not in dist.name:
        require_same_type("LoadAlign", dst, src)
    form = LOADS[dist]
    dst.write(access.load(src, form.nbytes, form.align, dst.slot.bit, form.arrange))


@LoadAlign.overload(aliases=["DataCopy"], mixed=True, options={"dist": LOADS, "postMode": [UPDATE]})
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
    """Store the active lanes, or their low parts packed together. FIRST_ELEMENT ignores the mask."""
    if dist not in PACKS:
        require_same_type("StoreAlign", src, dst)
    value: Lanes = src.read()
    active, register = mask.read(), src.slot.bit
    if dist in FIRSTS:
        size = FIRSTS[dist]
        return access.store(dst, value.data()[:size], value.shade.only(lambda: prefix(size)), size, register)
    width, kept = PACKS.get(dist) or (NORMS.get(dist, src.itemsize),) * 2
    data = value.data_under(active, width)
    shade = value.shade.only(lambda: active.active_bytes(width)) | active.lane_shade(width)
    if kept == width:
        return access.store(dst, data, shade, 32, register, active, width)
    pack = Resize(width, kept)
    access.store(dst, pack(data), shade, 32, register, active.packed(width, kept), 1, pack)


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


def _pairs(
    sources: Iterable[MemType], targets: Iterable[MemType], orders: int
) -> dict[tuple[MemType, MemType], int]:
    return {
        (source, target): orders
        for source in sources
        for target in targets
        if source.name.startswith("VEC") or target.name.startswith("VEC")
    }


_STORES, _LOADS = (MemType.VEC_STORE, MemType.SCALAR_STORE), (MemType.VEC_LOAD, MemType.SCALAR_LOAD)
_ALL = (MemType.VEC_ALL, MemType.SCALAR_ALL)
BARRIERS = (
    _pairs(_STORES, _LOADS, hazards.STORE_LOAD)
    | _pairs(_LOADS, _STORES, hazards.LOAD_STORE)
    | _pairs(_STORES, _STORES, hazards.STORE_STORE)
    | _pairs(_ALL, _ALL, hazards.EVERYTHING)
)


@instruction()
def LocalMemBar(src: MemType, dst: MemType) -> None:
    """Order this function's earlier accesses of the kind `src` before its later ones of the kind `dst`."""
    require_option(
        "LocalMemBar", f"barrier from {src.name} to", dst, [to for source, to in BARRIERS if source is src]
    )
    m = machine()
    if m.checks:
        hazards.barrier(m.core, BARRIERS[src, dst])
