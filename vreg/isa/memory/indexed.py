"""Loads and stores whose lanes or blocks each have an address of their own."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from vreg.checks.vector import hazards, marks
from vreg.checks.vector.flaws import ACTIVE, UNDEFINED
from vreg.checks.vector.lanes import BLOCKS, DATA, ENABLED, INDEX, PLACES, Form
from vreg.checks.vector.register_sets import LOADED
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import BOOL, ELEMENTS, I32, I64, U8, U16, U32, U64, UP_TO_32_BITS, name
from vreg.emit import access
from vreg.emit.emitter import emitter
from vreg.emit.lanewise import lane_width
from vreg.emit.masks import Mask
from vreg.emit.operands import UInt16, UInt32
from vreg.emit.pointer import Pointer
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import CLEAN, WORDS, Shadow
from vreg.emit.shuffles import alternate, moved_shadow, spaced_groups
from vreg.emit.table import instruction, names
from vreg.enums import DataCopyMode, PostLiteral
from vreg.faults import KernelError
from vreg.isa.memory.aligned import UPDATE, LoadAlign, StoreAlign, require_same_type
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, const
from vreg.runtime import indexed
from vreg.state.accesses import Access
from vreg.state.addresses import ARENA_MASK, BIAS, MARGIN
from vreg.state.codes import Use


def _hand_over(form: Form, index: IRValue, mask: Mask, width: int) -> None:
    """`width` is the mask's lane width."""
    transfer, active = emitter().core.transfer, mask.active_bytes(width)
    enabled = (active != 0).astype(I32) * -1 if form == BLOCKS else mask.lanes(width)
    transfer.store(ACTIVE, active)
    transfer.store(INDEX, index)
    transfer.store(ENABLED, enabled.astype(I32) if form.width == 8 else enabled)


def _loaded(
    data: IRValue, flawed: Any, record: Access, register: Any, mask: Mask, width: int
) -> RegisterValue:
    shadow = Shadow.kept(flawed, record.loaded.pointer, register | LOADED) if emitter().checks else CLEAN
    return RegisterValue.zeroed(data, shadow, mask, width)


def _require_in_ub(base: Pointer, form: Form, index: IRValue, mask: Mask, use: Use) -> None:
    """All that is checked of lanes when the checks are off."""
    m = emitter()
    start: Any = integer(base.word)
    position = (start & 2 * BIAS - 1) - BIAS
    reach = position + (index.reduce("umax").astype(I64) + 1) * form.size

    def check() -> None:
        _hand_over(form, index, mask, form.width)
        indexed.check_each(m.core, start, *form, use, m.site, True)

    m.rarely((start < 0) | (position < MARGIN) | (reach > m.core.ub_end), check)


def _set_places(base: Pointer, form: Form, index: IRValue, mask: Mask | None) -> None:
    """With `mask`, its inactive lanes go to the margin below the UB."""
    places = base.quick_word.astype(U32) + index.astype(U32) * form.size & ARENA_MASK
    emitter().core.transfer.store(
        PLACES, places & mask.lanes(form.width).astype(I32).view(U32) if mask else places
    )


def gather(base: Pointer, form: Form, index: IRValue, mask: Mask, register: Any) -> RegisterValue:
    """Each active lane from its index after `base`, and 0 in the others."""
    m = emitter()
    record, flawed = m.new_access(), const(0, BOOL)

    def check() -> list[Any]:
        _hand_over(form, index, mask, form.width)
        return [indexed.GATHERS[form](m.core, record, base.word, m.site, register, True)]

    if m.checks:
        (flawed,) = m.checking(check, flawed)
    else:
        _require_in_ub(base, form, index, mask, Use.V_READ)
    _set_places(base, form, index, None)
    indexed.MOVERS[form][0](m.core)
    return _loaded(
        m.core.transfer.load(DATA, REGISTER_BYTES // 4), flawed, record, register, mask, form.width
    )


def _check_scatter(
    record: Access,
    base: Pointer,
    form: Form,
    index: IRValue,
    mask: Mask,
    width: int,
    shadow: Shadow,
    register: Any,
) -> None:
    m = emitter()
    core, site = m.core, m.site
    shadow = shadow.only(lambda: mask.active_bytes(width)) | mask.lane_shadow(width)
    if form.size < form.width:
        shadow = shadow.map(lambda bits: bits & alternate(1))
    sources: Any = shadow.source_bits
    _hand_over(form, index, mask, width)
    indexed.SCATTERS[form](core, record, base.word, site, register, sources)

    def flaws() -> None:
        core.transfer.store(UNDEFINED, shadow.emit_bits())
        indexed.scatter_flaws(core, base.word, *form, site, sources)

    if shadow.flawed is not None:
        m.rarely(shadow.pinned().flag, flaws)


def scatter(
    base: Pointer, form: Form, index: IRValue, mask: Mask, value: RegisterValue, register: Any
) -> None:
    """Each active lane to its index after `base`."""
    m = emitter()
    if m.checks:
        record = m.new_access()
        m.checking(
            lambda: _check_scatter(record, base, form, index, mask, form.width, value.shadow, register)
        )
    else:
        _require_in_ub(base, form, index, mask, Use.V_WRITE)
    _set_places(base, form, index, mask)
    m.core.transfer.store(DATA, value.data())
    indexed.MOVERS[form][1](m.core)


class Blocks:
    """Eight blocks at byte offsets from a pointer, with the quick checks for when all of them are active."""

    def __init__(self, base: Pointer, offsets: IRValue, furthest: IRValue) -> None:
        self.base, self.offsets, self.furthest, self.record = base, offsets, furthest, emitter().new_access()

    def positions(self) -> list[IRValue]:
        start = self.base.quick_word
        return [start + self.offsets[block].astype(I64) & ARENA_MASK for block in range(WORDS)]

    def obstacles(self, is_load: bool) -> Iterator[IRValue]:
        for pointer in (self.base, self.base.moved(self.furthest, 1)):
            yield from access.outside_window(self.record, pointer, BLOCK_BYTES)
        if emitter().checks:
            yield marks.is_any_block_marked(emitter().core, self.positions(), or_undefined=is_load)

    def load(self, mask: Mask, register: Any, strict: bool) -> RegisterValue:
        """`mask` enables whole blocks. Unless `strict`, one may leave its buffer, and is then undefined."""
        m = emitter()

        def obstacles() -> Iterator[IRValue]:
            yield ~mask.full(4) | (self.offsets & BLOCK_BYTES - 1).any()
            yield from self.obstacles(is_load=True)

        def check() -> list[Any]:
            _hand_over(BLOCKS, self.offsets, mask, 4)
            return [indexed.GATHERS[BLOCKS](m.core, self.record, self.base.word, m.site, register, strict)]

        def record() -> list[IRValue]:
            if m.checks:
                marks.mark_blocks(marks.of_load(self.record), self.positions())
            return [const(0, BOOL)]

        (flawed,) = m.checking(lambda: vec.aside(obstacles(), check, record), const(0, BOOL))
        data = vec.concat(*(m.core.ub.load(at, BLOCK_BYTES) for at in self.positions()))
        return _loaded(data, flawed, self.record, register, mask, 4)

    def store(self, value: RegisterValue, mask: Mask, width: int, register: Any) -> None:
        m = emitter()
        shadow = value.shadow | mask.shadow

        def obstacles() -> Iterator[IRValue]:
            yield ~mask.full(width) | shadow.flag
            yield from self.obstacles(is_load=False)
            if m.checks:
                yield self.record.buffer.loaders & ~(shadow.source_bits | register) != 0

        def check() -> None:
            _check_scatter(self.record, self.base, BLOCKS, self.offsets, mask, width, value.shadow, register)

        def mark() -> None:
            if m.checks:
                marks.mark_blocks(hazards.store_marks(m.core, self.record), self.positions())
                self.record.set_field("sources", m.union(self.record.sources, shadow.sources))

        def write(lanes: IRValue | None) -> None:
            data = value.data_under(mask, width)
            for block, at in enumerate(self.positions()):
                part = slice(BLOCK_BYTES * block, BLOCK_BYTES * (block + 1))
                new = data[part]
                if lanes is not None:
                    new = new & lanes[part] | m.core.ub.load(at, BLOCK_BYTES) & ~lanes[part]
                m.core.ub.store(at, new)

        m.checking(lambda: vec.branch(obstacles(), check, mark, rare=True))
        vec.branch(
            ~mask.full(width),
            lambda: write(vec.opaque(mask.lanes(width)).view(U8)),
            lambda: write(None),
            rare=True,
        )


def _check_base(base: Pointer, use: Use) -> None:
    m = emitter()
    off_block = base.quick_word & BLOCK_BYTES - 1 != 0
    m.rarely_check(off_block, lambda: indexed.check_base(m.core, base.word, base.itemsize, use, m.site))


def _indices(
    who: str, data: RegTensor, base: Pointer, index: RegTensor, mask: Mask
) -> tuple[Form, IRValue, Any]:
    """The form of one machine register's access, its checked indices, and their source registers."""
    wanted = {1: [U16], 2: [U16], 4: [U32], 8: [U32, U64]}[base.itemsize]
    if index.dtype not in wanted:
        raise KernelError(
            f"Reg.{who} of {name(base.dtype)} takes an index of {names(wanted)}, not {name(index.dtype)}. "
            "Reinterpret a signed one with index.view(dtype)."
        )
    if len(data.slots) == 2 and (lane_width(index) == 8 or data.itemsize != 8):
        raise KernelError(f"Reg.{who} of a RegTraitNumTwo register needs a 64-bit type and 64 indices")
    width, value = max(lane_width(data), 2), index.slots[0].read()
    shadow, lanes = value.shadow, value.data(U16 if width == 2 else U32)
    if lane_width(index) == 8:
        shadow, lanes = shadow.map(lambda bits: bits & 0x0F0F_0F0F), lanes[::2]
    elif width == 8:
        shadow, lanes = moved_shadow(lambda bits: spaced_groups(bits[: WORDS // 2], 4), shadow), lanes[:32]
    else:
        lanes = value.data_under(mask, width, lanes.dtype)
    access.use(shadow.only(lambda: mask.active_bytes(width)), must_be_defined=True)
    # A pair takes two accesses of words, at twice the index.
    return Form(width, min(width, base.itemsize)), lanes * len(data.slots), shadow.sources


@instruction(
    aliases=["DataCopyGather"],
    mixed=True,
    dtypes=[dtype for dtype in ELEMENTS if dtype.itemsize > 1],
    cpp="<T = DefaultType, W, U = DefaultType, S, V>(S& dst, __ubuf__ W* baseAddr, V& index, mask)",
)
def Gather(dst: RegTensor, baseAddr: Pointer, index: RegTensor, mask: MaskReg) -> None:
    """dst[i] = baseAddr[index[i]] in the active lanes, and 0 in the others.

    Indices are uint16 for 8- and 16-bit data, and uint32 for wider; of a uint64 only the low half counts.
    8-bit data is zero-extended to 16-bit lanes, even if it is signed. A base that is on an element but not
    on a block gives a HazardWarning.
    """
    if dst.itemsize != max(baseAddr.itemsize, 2):
        raise KernelError(
            f"Reg.Gather of {name(baseAddr.dtype)} gives {8 * max(baseAddr.itemsize, 2)}-bit lanes, "
            f"not {name(dst.dtype)}"
        )
    active = mask.read()
    _check_base(baseAddr, Use.V_READ)
    form, lanes, sources = _indices("Gather", dst, baseAddr, index, active)
    for half, slot in enumerate(dst.slots):
        value = gather(baseAddr.moved(half, 4), form, lanes, active, slot.bit)
        value.shadow |= Shadow(sources=sources)
        slot.write(value)


@instruction(
    aliases=["DataCopyScatter"],
    mixed=True,
    cpp="<T = DefaultType, U = DefaultType, S, V>(baseAddr, S& src, V& index, mask)",
)
def Scatter(baseAddr: Pointer, src: RegTensor, index: RegTensor, mask: MaskReg) -> None:
    """baseAddr[index[i]] = src[i] in the active lanes. Of equal indices one value survives: here, the last.

    Indices and the base are as for Gather. 8-bit data comes from the even lanes.
    """
    require_same_type("Scatter", src, baseAddr)
    active = mask.read()
    _check_base(baseAddr, Use.V_WRITE)
    form, lanes, sources = _indices("Scatter", src, baseAddr, index, active)
    for half, slot in enumerate(src.slots):
        base = baseAddr.moved(half, 4)
        value = slot.read()
        value = RegisterValue(value.data_under(active, form.width), value.shadow | Shadow(sources=sources))
        scatter(base, form, lanes, active, value, slot.bit)


def whole_blocks(on: IRValue, flaws: Shadow) -> Mask:
    """The mask of the blocks that are `on`. `flaws` has a nonzero word for each doubtful one."""
    return Mask(on.astype(U32) * -1, flaws.map(lambda bits: (bits != 0).astype(U32) * -1))


@instruction(
    aliases=["DataCopyGatherB"], mixed=True, cpp="<T = DefaultType, U, S>(U& dst, baseAddr, S& index, mask)"
)
def GatherB(dst: RegTensor, baseAddr: Pointer, index: RegTensor, mask: MaskReg) -> None:
    """Block j of dst is the block index[j] bytes after baseAddr, or 0 if mask bit 4j is clear."""
    require_same_type("GatherB", dst, baseAddr)
    if index.dtype != U32:
        raise KernelError(f"Reg.GatherB takes byte offsets of uint32, not {name(index.dtype)}")
    given, offsets = mask.read(), index.read()

    def by_block(bits: IRValue) -> IRValue:
        return bits.take([0] * WORDS) & const([1 << 4 * block for block in range(WORDS)], U32)

    blocks = whole_blocks(by_block(given.bits()) != 0, moved_shadow(by_block, given.shadow))
    access.require_aligned(baseAddr, BLOCK_BYTES, Use.V_READ)
    used = offsets.shadow.only(lambda: given.active_bytes(4)[:1].take([0] + [1] * (WORDS - 1)))
    access.use(used, must_be_defined=True)
    eight = offsets.data(U32)[:WORDS]
    value = Blocks(baseAddr, eight, eight.reduce("umax").astype(I64)).load(blocks, dst.slot.bit, strict=True)
    value.shadow |= Shadow(sources=used.sources)
    dst.write(value)


def _strided(base: Pointer, stride: IRValue) -> Blocks:
    offsets = const(range(0, REGISTER_BYTES, BLOCK_BYTES), U32) * stride.astype(U32)
    return Blocks(base, offsets, stride * (REGISTER_BYTES - BLOCK_BYTES))


@LoadAlign.overload(family="LoadAlign.block", aliases=["DataCopy"], dtypes=UP_TO_32_BITS)
def _load_blocks(
    dst: RegTensor, src: Pointer, dataBlockStride: UInt16, mask: MaskReg, *, dataMode: DataCopyMode
) -> None:
    """Load eight blocks, `dataBlockStride` blocks apart. One with no active lane is zeroed, not read."""
    given, width = mask.read(), dst.itemsize
    blocks = whole_blocks(given.active_bytes(width) != 0, given.lane_shadow(width))
    access.require_aligned(src, BLOCK_BYTES, Use.V_READ)
    dst.write(_strided(src, dataBlockStride).load(blocks, dst.slot.bit, strict=False))


@StoreAlign.overload(family="StoreAlign.block", aliases=["DataCopy"], dtypes=UP_TO_32_BITS)
def _store_blocks(
    dst: Pointer, src: RegTensor, dataBlockStride: UInt16, mask: MaskReg, *, dataMode: DataCopyMode
) -> None:
    """Store the active lanes of eight blocks, `dataBlockStride` blocks apart."""
    value, active = src.read(), mask.read()
    access.require_aligned(dst, BLOCK_BYTES, Use.V_WRITE)
    _strided(dst, dataBlockStride).store(value, active, src.itemsize, src.slot.bit)


def _repeat(pointer: Pointer, repeatStride: IRValue, postMode: PostLiteral) -> tuple[Pointer, Pointer]:
    """The address that is accessed, and the one that is returned."""
    if postMode is UPDATE:
        return pointer, pointer.moved(repeatStride & 0xFFFF, BLOCK_BYTES)
    return pointer.moved(repeatStride, BLOCK_BYTES), pointer


@LoadAlign.overload(family="LoadAlign.block", aliases=["DataCopy"], dtypes=UP_TO_32_BITS)
def _load_blocks_and_advance(
    dst: RegTensor,
    src: Pointer,
    dataBlockStride: UInt16,
    repeatStride: UInt32,
    mask: MaskReg,
    *,
    dataMode: DataCopyMode,
    postMode: PostLiteral = UPDATE,
) -> Pointer:
    """The same, returning `src` plus `repeatStride` blocks. POST_MODE_NORMAL loads from there instead."""
    accessed, returned = _repeat(src, repeatStride, postMode)
    LoadAlign(dst, accessed, dataBlockStride, mask, dataMode=dataMode)
    return returned


@StoreAlign.overload(family="StoreAlign.block", aliases=["DataCopy"], dtypes=UP_TO_32_BITS)
def _store_blocks_and_advance(
    dst: Pointer,
    src: RegTensor,
    dataBlockStride: UInt16,
    repeatStride: UInt32,
    mask: MaskReg,
    *,
    dataMode: DataCopyMode,
    postMode: PostLiteral = UPDATE,
) -> Pointer:
    """The same, returning `dst` plus `repeatStride` blocks. POST_MODE_NORMAL stores there instead."""
    accessed, returned = _repeat(dst, repeatStride, postMode)
    StoreAlign(accessed, src, dataBlockStride, mask, dataMode=dataMode)
    return returned
