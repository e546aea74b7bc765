"""What the checks know of a register's bytes, which follows the data from instruction to instruction."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir

from vreg.chip import REGISTER_BYTES
from vreg.dtypes import BOOL, I8, I64, U8, U32, signed, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.twins.notes import Among, Consumption, Lanes, Masked, Rule
from vreg.native import vec
from vreg.native.vec import IRValue, const

WORDS = 8  # of 32 bits, for one bit a byte
DETAIL_BYTES = REGISTER_BYTES + 32  # then comes whether there is any


def lane_starts(width: int) -> int:
    """A word with the first bit of every group of `width`."""
    return 0xFFFFFFFF // ((1 << width) - 1)


def low_bits(count: int, width: int) -> int:
    """A word with the first `count` bits of every group of `width`."""
    return lane_starts(width) * ((1 << count) - 1)


def fill_groups(starts: IRValue, width: int) -> IRValue:
    """Copy the first bit of each group of `width` to the others, which are 0."""
    return starts if width == 1 else (starts << width) - starts


def spread_groups(words: IRValue, group: int, ratio: int) -> IRValue:
    """The groups of `group` bits in the low 32 / `ratio` bits of each word, `ratio` times as far apart."""
    for run in _runs(group, ratio):
        words = (words | words << run * (ratio - 1)) & low_bits(run, run * ratio)
    return words


def close_groups(words: IRValue, group: int, ratio: int) -> IRValue:
    """The inverse of `spread_groups`. The bits above the low 32 / `ratio` of each word are junk."""
    for run in reversed(_runs(group, ratio)):
        words &= low_bits(run, run * ratio)
        words |= words >> run * (ratio - 1)
    return words


def _runs(group: int, ratio: int) -> list[int]:
    return [run for run in (8, 4, 2, 1) if group <= run < 32 // ratio]


def expand(bits: IRValue, width: int = 1) -> IRValue:
    """A lane of `width` bytes for each group of `width` bits: all ones if the group's first bit is set."""
    words = bits.view(unsigned(width))
    count = 8 * (words.n or 1)
    chosen = const([1 << lane % 8 * width for lane in range(count)], words.dtype)
    return (words.take(lane // 8 for lane in range(count)) & chosen == chosen).astype(signed(width)) * -1


def compress(lanes: IRValue) -> IRValue:
    """The top bit of each of up to 256 bytes, zero-extended to eight words."""
    data = lanes.view(I8)
    size = data.n or 1
    bits = const(0, U32, WORDS)
    for word, start in enumerate(range(0, size, 32)):  # LLVM scalarises anything wider
        piece = data.take(min(index, size) for index in range(start, start + 32))
        bits = bits.insert(word, (piece < 0).view(U32, scalar=True))
    return bits


def twice(words: IRValue) -> IRValue:
    """Eight words, for both halves of a shadow's sixteen."""
    return words.take([*range(WORDS)] * 2)


def within(width: int) -> Lanes:
    """The rule for flaws that stay in their lanes of `width` bytes."""
    return Lanes(width, width)


class Deferred:
    """Bits that are emitted anew wherever they are needed, which is on rare paths only.

    `rule` says which bytes of the inputs can flaw which of these: see `vreg.emit.twins.needs`.
    """

    def __init__(
        self, compute: Callable[..., IRValue], *inputs: Deferred | IRValue, rule: Rule | None = None
    ) -> None:
        self.compute, self.inputs, self.rule = compute, inputs, rule


def emit(*wanted: Deferred | IRValue) -> list[IRValue]:
    """Emit several values, and what they share only once. Their chains are too long for recursion."""
    done: dict[int, IRValue] = {}
    pending = list(wanted)
    with emitter().shadow_code():
        while pending:
            top = pending[-1]
            missing = (
                [] if isinstance(top, IRValue) else [each for each in top.inputs if id(each) not in done]
            )
            if missing:
                pending += missing
            elif id(pending.pop()) not in done:
                done[id(top)] = (
                    top if isinstance(top, IRValue) else top.compute(*(done[id(x)] for x in top.inputs))
                )
    return [done[id(each)] for each in wanted]


class Shadow(NamedTuple):
    """`bits` is eight words for the undefined bytes, then eight for the tainted ones.

    `flawed` is false only if no bit is set. It is all that the usual path computes. Both are None
    where that is known when compiling. `sources` is the set of the registers through which the value
    was loaded: see `vreg.checks.vector.register_sets`.
    """

    flawed: IRValue | None = None
    bits: Deferred | IRValue | None = None
    sources: IRValue | int = 0

    @classmethod
    def kept(
        cls, flawed: IRValue, memory: ir.Value, sources: IRValue | int, rule: Rule | None = None
    ) -> Shadow:
        """A shadow whose bits are in `memory`, but only if it is flawed."""
        bits = Deferred(lambda: vec.where(flawed, vec.load(memory, U32, 2 * WORDS), 0), rule=rule)
        return cls(flawed, bits, sources)

    def __or__(self, other: Shadow) -> Shadow:
        sources = emitter().union(self.sources, other.sources)
        if self.flawed is None or self.bits is None:
            return other._replace(sources=sources)
        if other.flawed is None or other.bits is None or other.bits is self.bits:
            return self._replace(sources=sources)
        bits = Deferred(operator.or_, self.bits, other.bits, rule=within(1))
        return Shadow(self.flawed | other.flawed, bits, sources)

    def map(self, change: Callable[[IRValue], IRValue], rule: Rule | None = None) -> Shadow:
        """Change all sixteen words with an operation that keeps zero as zero. `change` is called later."""
        return self if self.bits is None else self._replace(bits=Deferred(change, self.bits, rule=rule))

    def pinned(self) -> Shadow:
        """Work out the bits now, if there may be any: the flag becomes exact, and no data need be kept."""
        if self.flawed is None:
            return self
        memory = vec.scratch(8 * WORDS)

        def work_out() -> list[IRValue]:
            emitter().note_check(Consumption())
            bits = self.emit_bits()
            vec.store(memory, bits)
            return [bits.any()]

        (flawed,) = vec.aside(self.flawed, work_out, lambda: [const(0, BOOL)])
        return Shadow.kept(flawed, memory, self.sources, Among(self.bits))

    def only(self, wanted: Callable[[], IRValue]) -> Shadow:
        """Without the flaws of the bytes that are not among the eight words that `wanted` emits."""
        return self.map(lambda bits: bits & twice(wanted()), Masked(wanted))

    def spread(self, width: int) -> Shadow:
        """A flaw in any byte of a lane is a flaw in all of them."""

        def spread(bits: IRValue) -> IRValue:
            for step in (1, 2, 4)[: width.bit_length() - 1]:
                bits = bits | bits >> step
            return fill_groups(bits & lane_starts(width), width)

        return self if width == 1 else self.map(spread, within(width))

    def extended(self, size: int, width: int, has_sign: bool) -> Shadow:
        """For integers that grow from the low `size` bytes of each lane, which have all the flaws."""
        upper = (1 << width) - (1 << size)
        return (
            self.map(lambda bits: bits | (bits >> size - 1 & lane_starts(width)) * upper, within(width))
            if has_sign
            else self
        )

    @property
    def flag(self) -> IRValue:
        return const(0, BOOL) if self.flawed is None else self.flawed

    @property
    def source_bits(self) -> Any:
        return vec.match(self.sources, dtype=I64)[0]

    @property
    def all_bits(self) -> Deferred | IRValue:
        return const(0, U32, 2 * WORDS) if self.bits is None else self.bits

    def emit_bits(self) -> IRValue:
        return emit(self.all_bits)[0]

    def fields(self) -> tuple[IRValue, IRValue, IRValue]:
        return self.flag, self.emit_bits(), self.source_bits


CLEAN = Shadow()


def undefined() -> Shadow:
    return Shadow(const(1, BOOL), const([0xFFFFFFFF] * WORDS + [0] * WORDS, U32))


def kept_detail(flawed: IRValue, memory: ir.Value) -> Deferred:
    """A register's detail (`vreg.isa.compute.bit_flaws`), which is in `memory` only if it is flawed."""

    def load() -> IRValue:
        is_there = vec.where(flawed, vec.load(vec.offset(memory, REGISTER_BYTES), BOOL), flawed)
        return vec.where(is_there, vec.load(memory, U8, REGISTER_BYTES), 0xFF)

    return Deferred(load)


def keep_detail(memory: ir.Value, detail: IRValue | None) -> None:
    vec.store(vec.offset(memory, REGISTER_BYTES), const(detail is not None, BOOL))
    if detail is not None:
        vec.store(memory, detail)


class Resize(NamedTuple):
    """Zero-extends or truncates lanes of `old` bytes to `new`. Being common, it moves its bits directly."""

    old: int
    new: int

    def __call__(self, data: IRValue) -> IRValue:
        return data.view(unsigned(self.old)).astype(unsigned(self.new)).view(U8)

    def move_bits(self, bits: IRValue) -> IRValue:
        narrow, ratio = min(self), max(self) // min(self)
        short = unsigned(4 // ratio)
        if self.old < self.new:
            bits = bits.view(short).take(half * WORDS * ratio + i for half in (0, 1) for i in range(WORDS))
            return spread_groups(bits.astype(U32), narrow, ratio)
        places = (divmod(i, WORDS * ratio) for i in range(2 * WORDS * ratio))
        order = (half * WORDS + i if i < WORDS else 2 * WORDS for half, i in places)
        return close_groups(bits, narrow, ratio).astype(short).take(order).view(U32)


def carry_bits(move: Callable[..., IRValue], *planes: IRValue) -> IRValue:
    """The sixteen words that follow from moving bytes. A loop over their two halves keeps the code short."""
    slots = [vec.scratch(8 * WORDS) for _ in range(len(planes) + 1)]
    for slot, plane in zip(slots, planes, strict=False):
        vec.store(slot, plane)

    def half(index: IRValue) -> None:
        *sources, target = (vec.offset(slot, index * (4 * WORDS)) for slot in slots)
        vec.store(target, compress(move(*(expand(vec.load(each, U32, WORDS)).view(U8) for each in sources))))

    vec.repeat(2, half)
    return vec.load(slots[-1], U32, 2 * WORDS)


def carry(move: Callable[..., IRValue] | Resize, *shadows: Shadow) -> Shadow:
    """The shadow of `move(*operands)`.

    `move` is given 256 bytes for each shadow, 0xFF where it has a flaw, and returns up to 256 such
    bytes. For an instruction that only moves data it is the very function that moves it. It is called
    later, on a rare path.
    """
    if isinstance(move, Resize):
        return derived(move.move_bits, *shadows, rule=Lanes(*move))
    return derived(functools.partial(carry_bits, move), *shadows)


def derived(compute: Callable[..., IRValue], *shadows: Shadow, rule: Rule | None = None) -> Shadow:
    """The shadow whose sixteen words `compute` makes out of those of `shadows`, later and on a rare path."""
    every = CLEAN
    for shadow in shadows:
        every |= shadow
    if every.flawed is None:
        return every
    return every._replace(bits=Deferred(compute, *(shadow.all_bits for shadow in shadows), rule=rule))
