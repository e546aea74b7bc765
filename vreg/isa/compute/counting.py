"""Instructions that count active lanes: Squeeze with its AR register, Unsqueeze and Histograms."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from vreg.checks.bits import prefix
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import F16, F32, I8, I16, I32, I64, U8, U16, U32, U64, name, unsigned
from vreg.emit import access
from vreg.emit.costs import CROSS_LANE, FREE, Cost
from vreg.emit.emitter import emitter
from vreg.emit.masks import Mask, PrefixMask
from vreg.emit.register_value import RegisterValue
from vreg.emit.registers import MaskReg, RegTensor
from vreg.emit.shadow import WORDS, Shadow, carry
from vreg.emit.shuffles import even_groups, moved_shadow, permuted
from vreg.emit.table import instruction
from vreg.enums import GatherMaskMode, HistogramsBinType, HistogramsType, SpecialPurposeReg
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.vec import IRValue, const
from vreg.state.codes import Misuse, Problem
from vreg.state.core import Core

NARROW_INTEGERS = (I8, U8, I16, U16, I32, U32)
GROUP = 8  # lanes, whose mask is one byte
BINS = 128
# For each byte of a mask: the lanes that it enables, in order; and how many it enables before each lane.
_ENABLED = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_ORDERS = np.argsort(1 - _ENABLED, axis=1, kind="stable").astype(np.uint8)
_COUNTS_BEFORE = (_ENABLED.cumsum(axis=1) - _ENABLED).astype(np.uint8)


def lane_bits(bits: IRValue, width: int) -> IRValue:
    """One bit for each lane."""
    for _ in range(width.bit_length() - 1):
        bits = even_groups(bits)
    return bits


def _each_group(
    mask: Mask, width: int, table: np.ndarray, emit: Callable[[IRValue, IRValue, IRValue], None]
) -> IRValue:
    """Loop over `emit(group, its row of table, active lanes before it)`. Returns the active count."""
    enabled, before = vec.scratch(32), vec.scratch(8)
    vec.store(enabled, lane_bits(mask.bits(), width))
    vec.store(before, const(0, I64))

    def step(group: IRValue) -> None:
        byte, count = vec.load(vec.offset(enabled, group), U8).astype(I64), vec.load(before, I64)
        emit(group, vec.load(vec.offset(vec.table(table), byte * GROUP), U8, GROUP), count)
        vec.store(before, count + vec.call("ctpop", byte))

    vec.repeat(REGISTER_BYTES // width // GROUP, step)
    return vec.load(before, I64)


def _squeezed(data: IRValue, mask: Mask, width: int) -> tuple[IRValue, IRValue]:
    """The active lanes followed by junk, and how many bytes they take."""
    word, source, target = unsigned(width), vec.scratch(REGISTER_BYTES), vec.scratch(REGISTER_BYTES)
    vec.store(source, data)
    vec.store(target, const(0, U8, REGISTER_BYTES))

    def emit(group: IRValue, order: IRValue, before: IRValue) -> None:
        lanes = vec.load(vec.offset(source, group * (GROUP * width)), word, GROUP)
        vec.store(
            vec.offset(target, before * width), permuted(lanes.astype(U32), order.astype(U32)).astype(word)
        )

    count = _each_group(mask, width, _ORDERS, emit)
    return vec.load(target, U8, REGISTER_BYTES), count * width


def _from_first(bits: IRValue, skip: Any = 0) -> IRValue:
    """Every bit from `skip` after the first that is set, if any is."""
    first = vec.where(bits != 0, vec.count_zeros(bits, leading=False) + const(range(0, 256, 32), U32), 1024)
    return ~prefix(first.reduce("umin").astype(I64) + skip)


@instruction(dtypes=(*NARROW_INTEGERS, F16, F32), aliases=["GatherMask"], cost=Cost(18, 5, CROSS_LANE))
def Squeeze(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, store: GatherMaskMode = GatherMaskMode.NO_STORE_REG
) -> None:
    """The active lanes of src packed at the start of dst, then zeros.

    With STORE_REG their size in bytes is added to AR, and a StoreUnAlign without a count must follow.
    """
    value, active, width = src.read(), mask.read(), src.itemsize
    data, nbytes = _squeezed(value.data_under(active, width), active, width)
    doubts = active.lane_shadow(width)
    if store is GatherMaskMode.STORE_REG:
        access.use(doubts, must_be_defined=True)
        _announce(nbytes)
    flaws = carry(lambda marks: _squeezed(marks, active, width)[0], value.shadow).only(lambda: prefix(nbytes))

    def after_doubt(bits: IRValue) -> IRValue:
        """Lanes that come before the first doubtful mask bit land where they would anyway."""
        settled = vec.call("ctpop", active.active_bytes(width) & ~_from_first(bits)).reduce("add")
        return vec.where(bits.any(), ~prefix(settled.astype(I64)), 0)

    kept = RegisterValue.zeroed(data, Shadow(), PrefixMask(nbytes, 1), 1)
    dst.write(RegisterValue(kept.data(), (flaws | moved_shadow(after_doubt, doubts)).pinned()))


def _announce(nbytes: IRValue) -> None:
    m = emitter()
    if m.checks:
        waiting = m.core.squeeze_place
        m.rarely(waiting != 0, lambda: m.fail(Problem.SYNC, Misuse.SQUEEZED_TWICE, waiting))
        m.core.set_field("squeeze_place", m.core.caller | m.site)
    m.core.set_field("squeezed", nbytes)
    m.core.set_field("ar", m.core.ar + nbytes)


def take_squeezed() -> Any:
    """The bytes of the Squeeze that waits for its store."""
    m = emitter()
    if m.checks:
        m.rarely(m.core.squeeze_place == 0, lambda: m.fail(Problem.SYNC, Misuse.NOT_SQUEEZED))
        m.core.set_field("squeeze_place", 0)
    return m.core.squeezed


def clear_ar(core: Core) -> None:
    for field in ("ar", "squeezed", "squeeze_place"):
        core.set_field(field, 0)


@instruction(cost=FREE)
def ClearSpr(spr: SpecialPurposeReg) -> None:
    """Set AR to 0."""
    clear_ar(emitter().core)


@instruction(outside=True, cost=FREE)
def GetSpr(spr: SpecialPurposeReg) -> IRValue:
    """AR: the bytes that Squeeze has counted since ClearSpr. Call it outside the vector function."""
    return vec.match(emitter().core.ar)[0]


@instruction(dtypes=NARROW_INTEGERS, aliases=["PrefixSum"], cost=Cost(15, 4, CROSS_LANE))
def Unsqueeze(dst: RegTensor, mask: MaskReg) -> None:
    """dst[i] = the number of active lanes before lane i."""
    active, width, word = mask.read(), dst.itemsize, unsigned(dst.itemsize)
    target = vec.scratch(REGISTER_BYTES)

    def emit(group: IRValue, counts: IRValue, before: IRValue) -> None:
        vec.store(vec.offset(target, group * (GROUP * width)), counts.astype(word) + before.astype(word))

    _each_group(active, width, _COUNTS_BEFORE, emit)
    shadow = moved_shadow(lambda bits: _from_first(bits, width), active.lane_shadow(width))
    dst.write(RegisterValue(vec.load(target, U8, REGISTER_BYTES), shadow))


def _frequencies(values: IRValue, enabled: IRValue) -> IRValue:
    """How often each of the 256 values occurs. An inactive lane counts in a bin of its own, after those."""
    bins, counts = vec.scratch(2 * REGISTER_BYTES), vec.scratch(4 * REGISTER_BYTES)
    vec.store(bins, values.astype(U16) | (~enabled).view(U8).astype(U16) << 1 & 256)
    vec.store(counts, const(0, U16, 2 * REGISTER_BYTES))

    def step(group: IRValue) -> None:
        for lane in range(GROUP):
            number = vec.load(vec.offset(bins, group * (2 * GROUP) + 2 * lane), U16).astype(I64)
            vec.store(vec.offset(counts, 2 * number), vec.load(vec.offset(counts, 2 * number), U16) + 1)

    vec.repeat(REGISTER_BYTES // GROUP, step)
    return vec.load(counts, U16, REGISTER_BYTES)


def _running_totals(counts: IRValue) -> IRValue:
    """Each count plus all before it. One multiplication does that for the four counts of a 64-bit word."""
    memory, total, spread = vec.scratch(2 * BINS), vec.scratch(8), 0x0001_0001_0001_0001
    vec.store(memory, counts)
    vec.store(total, const(0, U64))

    def step(index: IRValue) -> None:
        at, before = vec.offset(memory, 8 * index), vec.load(total, U64)
        four = vec.load(at, U64) * spread
        vec.store(at, four + before * spread)
        vec.store(total, before + (four >> 48))

    vec.repeat(BINS // 4, step)
    return vec.load(memory, U16, BINS)


@instruction(
    dtypes=[U16],
    mixed=True,
    cpp="<T = DefaultType, U = DefaultType, mode, type, S, V>(V& dst, S& src, mask)",
    cost=Cost(15, 4, CROSS_LANE),
)
def Histograms(
    dst: RegTensor, src: RegTensor, mask: MaskReg, *, mode: HistogramsBinType, type: HistogramsType
) -> None:
    """Add to dst[n] the number of active uint8 lanes that equal n (BIN0) or 128 + n (BIN1).

    ACCUMULATE counts the lanes that are at most that value.
    """
    if src.dtype != U8:
        raise KernelError(f"Reg.Histograms counts uint8, not {name(src.dtype)}")
    value, active, old = src.read(), mask.read(), dst.read()
    flaws = value.shadow.only(lambda: active.active_bytes(1)) | active.lane_shadow(1)
    access.use(flaws, must_be_defined=False)
    every = _frequencies(value.data_under(active, 1), active.lanes(1))
    counts = every[BINS * mode.value : BINS * (mode.value + 1)]
    if type is HistogramsType.ACCUMULATE:
        counts = _running_totals(counts) + every[:BINS].reduce("add") * mode.value
    spoiled = const([0xFFFF_FFFF] * WORDS + [0] * WORDS, U32)
    shadow = flaws.map(lambda bits: vec.where(bits[:WORDS].any(), spoiled, 0)) | old.shadow.spread(2)
    dst.write(RegisterValue(old.data(U16) + counts, shadow))
