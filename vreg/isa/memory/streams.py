"""How a stream of unaligned stores reaches the UB: as whole blocks, with the last one held back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from vreg.checks import bits as planes
from vreg.checks import definedness
from vreg.checks.bits import prefix, short_prefix
from vreg.checks.vector import marks
from vreg.checks.vector.flaws import ACTIVE, UNDEFINED
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import I64, U8, U32, U64
from vreg.emit import access
from vreg.emit.emitter import emitter
from vreg.emit.masks import SHADOW_LAYOUT
from vreg.emit.pointer import Pointer
from vreg.emit.register_value import RegisterValue
from vreg.emit.shadow import CLEAN, WORDS, Shadow, undefined
from vreg.emit.shuffles import moved_shadow, permuted
from vreg.emit.twins.notes import Append, Consumption, Flush
from vreg.native import vec
from vreg.native.python.lower import inline
from vreg.native.structs import Words
from vreg.native.values import Dynamic
from vreg.native.vec import IRValue, const
from vreg.runtime import vector
from vreg.state.accesses import Access
from vreg.state.addresses import ARENA_MASK, PLACE_BITS
from vreg.state.codes import Limit, Origin, Problem, Use
from vreg.state.core import BLOCKS, Core


@dataclass
class Held:
    """A block of a stream.

    For stores, `mark` is the first byte that waits to be written, and 32 if none does. The waiting bytes
    still belong to the store that left them: `record` is its site's, and `through` has its registers.
    """

    LAYOUT = (Dynamic(U32, WORDS), Dynamic(I64), Dynamic(I64), Dynamic(I64), *SHADOW_LAYOUT)

    block: IRValue
    mark: IRValue
    record: IRValue
    through: IRValue
    shadow: Shadow = CLEAN

    @classmethod
    def idle(cls, block: IRValue | None = None, shadow: Shadow = CLEAN) -> Held:
        """With no byte waiting."""
        block = const(0, U8, BLOCK_BYTES) if block is None else block
        return cls(block, const(BLOCK_BYTES, I64), const(0, I64), const(0, I64), shadow)

    @classmethod
    def unwritten(cls, poison: IRValue) -> Held:
        return cls.idle(poison.splat(BLOCK_BYTES), undefined().only(lambda: prefix(BLOCK_BYTES)))

    @classmethod
    def from_fields(cls, fields: tuple[IRValue, ...], shadow: Shadow) -> Held:
        return cls(fields[0].view(U8), fields[1], fields[2], fields[3], shadow)

    def fields(self) -> tuple[IRValue, ...]:
        return self.block.view(U32), self.mark, self.record, self.through

    def first_before(self, skew: IRValue) -> IRValue:
        """The first byte that goes before an address `skew` bytes into its block; `skew` if none does."""
        return vec.minimum(self.mark.view(U64), skew.view(U64)).view(I64)


def _spliced(low: IRValue, high: IRValue, at: IRValue) -> IRValue:
    """A block of `at` bytes of `low`, and the rest of `high`."""
    return high ^ (high ^ low) & emitter().core.ones_then_zeros.load(REGISTER_BYTES - at, BLOCK_BYTES)


def _rotated(block: IRValue, skew: IRValue, itemsize: int) -> IRValue:
    """Each byte `skew` places up, around the end. `skew` is a multiple of `itemsize`."""
    words, order = block.view(U32), const(range(WORDS), U32) - (skew >> 2).astype(U32)
    moved = permuted(words, order & 7)
    if itemsize < 4:
        moved = vec.call("fshl", moved, permuted(words, order - 1 & 7), (skew << 3).astype(U32))
    return moved.view(U8)


def _append(dst: Pointer, data: IRValue, whole: IRValue, head: IRValue, first: IRValue) -> IRValue:
    """Write `whole` bytes from the block of `dst`, but for the `first` few, and return the next block.

    The bytes are those of `head` up to `dst`, and then `data`. Rotating in registers spares the host
    the stall of reading back a store at another alignment.
    """
    ub, skew = emitter().core.ub, dst.quick_word & BLOCK_BYTES - 1
    start = access.position(dst) & -BLOCK_BYTES
    words, count = data.view(U32), (data.n or 1) // 4  # LLVM scalarises 256 bytes that cross a branch
    pieces = [words.take(min(at + word, count) for word in range(WORDS)) for at in range(0, count, WORDS)]
    head = _spliced(ub.load(start, BLOCK_BYTES), head, first)

    def all_blocks() -> list[IRValue]:
        before = head
        for number, piece in enumerate(pieces):
            rotated = _rotated(piece, skew, dst.itemsize)
            ub.store(start + number * BLOCK_BYTES, _spliced(before, rotated, skew))
            before = rotated
        return [before]

    def some_blocks() -> list[IRValue]:
        memory, before = vec.scratch(len(pieces) * BLOCK_BYTES), vec.scratch(BLOCK_BYTES)
        vec.store(memory, vec.concat(*pieces))
        vec.store(before, head)

        def block(at: IRValue) -> IRValue:
            rotated = _rotated(vec.load(vec.offset(memory, at), U8, BLOCK_BYTES), skew, dst.itemsize)
            joined = _spliced(vec.load(before, U8, BLOCK_BYTES), rotated, skew)
            vec.store(before, rotated)
            return joined

        vec.repeat(whole >> 5, lambda number: ub.store(start + (number << 5), block(number << 5)))
        return [block(whole)]

    return vec.branch(whole == len(pieces) * BLOCK_BYTES, all_blocks, some_blocks)[0]


def _record(record: Access, start: Pointer, nbytes: IRValue, shadow: Shadow, register: Any) -> None:
    """Check and record a store of 1 to 256 bytes at any address."""
    m = emitter()
    core, site, shadow = m.core, m.site, shadow.pinned()
    sources: Any = shadow.source_bits

    def obstacles() -> Iterator[Any]:
        if not m.checks:
            yield from access.outside_window(record, start, 1)
            return
        yield from start.long_steps()
        yield shadow.flag
        record.set_field("sources", m.union(record.sources, sources))
        yield ~marks.store_span(core, record, start.quick_word, nbytes, sources | register)  # type: ignore[arg-type]

    def check() -> None:
        core.transfer.store(UNDEFINED, shadow.emit_bits())
        core.transfer.store(ACTIVE, short_prefix(nbytes))
        vector.store(core, record, start.slow_word, REGISTER_BYTES, 1, site, register, sources)

    m.checking(lambda: vec.aside(obstacles(), check), note=Consumption())  # a plan looks at the whole stream


def _part(old: Shadow, new: Shadow, skew: IRValue, start: IRValue) -> Shadow:
    """The flaws from byte `start` on, where `new` follows `skew` bytes of `old`."""

    def join(head: IRValue, rest: IRValue) -> IRValue:
        plane = Words.at(vec.scratch(12 * WORDS))
        plane.store(0, head.take(min(word, WORDS) for word in range(3 * WORDS)))
        planes.mark(plane, skew, rest, True)
        return planes.read(plane, start)

    return moved_shadow(join, old, new)


_set_origin = inline(definedness.set_origin)


def _blame(core: Core, word: IRValue, origin: Any = Origin.NEVER_WRITTEN) -> None:
    """Set the origin of the block that a stream ends in, unless it ends with a block."""
    at = word & ARENA_MASK
    block = vec.where(at & BLOCK_BYTES - 1 != 0, vec.minimum(at >> 5, BLOCKS - 1), 0)
    _set_origin(core, block << 5, origin)  # type: ignore[arg-type]


def append(dst: Pointer, value: RegisterValue, register: Any, held: Held, nbytes: IRValue) -> Held:
    """Add the first `nbytes` of `value` to a stream: write whole blocks, and hold the rest."""
    m = emitter()
    m.rarely(nbytes > REGISTER_BYTES, lambda: m.fail(Problem.OVER_LIMIT, Limit.STORE_COUNT, nbytes))
    access.require_aligned(dst, dst.itemsize, Use.V_WRITE)
    record, skew = m.new_access(), dst.quick_word & BLOCK_BYTES - 1
    first, whole = held.first_before(skew), skew + nbytes & -BLOCK_BYTES
    old = held.shadow.only(lambda: short_prefix(skew) & ~short_prefix(first))
    new = value.shadow.only(lambda: short_prefix(nbytes))
    written = _part(old, new, skew, first).only(lambda: short_prefix(whole - first))
    mark = vec.where(skew + nbytes == whole, BLOCK_BYTES, vec.where(whole == 0, first, 0))
    given = dst, REGISTER_BYTES, 1, m.site, register, lambda: short_prefix(nbytes), new.sources, new.bits

    def begin() -> None:
        """The stream's bytes are this site's, even if the flush writes them all."""
        if m.checks:
            m.rarely(record.listed == 0, lambda: vector.begin_stream(m.core, record, m.site, register))

    m.checking(begin, note=Append(*given, mark=held.mark, next_mark=mark))
    vec.branch(
        whole != 0, lambda: _record(record, dst.moved(first - skew, 1), whole - first, written, register)
    )
    tail = _append(dst, value.data(), whole, held.block, first)
    if m.checks:
        end, origin = dst.moved(nbytes, 1), m.core.caller | m.site | Origin.HELD_TAIL << PLACE_BITS
        m.checking(lambda: _blame(m.core, end.quick_word, origin), note=Consumption())
    address, through = vec.match(record.address, register)
    return Held(tail, mark, address, through, _part(old, new, skew, whole).pinned())


def flush(end: Pointer, held: Held) -> Held:
    """Write the tail of a stream that ends at `end`."""
    m = emitter()
    ub, skew = m.core.ub, end.quick_word & BLOCK_BYTES - 1
    first = held.first_before(skew)

    def write() -> None:
        shadow = _part(held.shadow.only(lambda: short_prefix(skew)), CLEAN, skew, first)
        _record(Access(held.record), end.moved(first - skew, 1), skew - first, shadow, held.through)
        at = access.position(end) & -BLOCK_BYTES
        old = ub.load(at, BLOCK_BYTES)
        ub.store(at, _spliced(_spliced(old, held.block, first), old, skew))

    note = Flush(end, held.mark, _blame)
    m.checking(lambda: _blame(m.core, end.quick_word) if m.checks else None, note=note)
    vec.branch(first < skew, write)
    return Held.idle()
