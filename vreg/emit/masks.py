"""A mask's value: 256 bits, of which a lane of `width` bytes reads the first of its own.

A mask remembers how it was made, since that gives the quickest way to each form that is asked of
it. Every method emits its code anew, so it may be called inside a branch.
"""

from __future__ import annotations

from vreg.checks import bits as planes
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import BOOL, I64, U8, U32, signed, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.shadow import (
    CLEAN,
    WORDS,
    Shadow,
    compress,
    derived,
    expand,
    fill_groups,
    lane_starts,
    twice,
    undefined,
    within,
)
from vreg.native import vec
from vreg.native.values import Dynamic
from vreg.native.vec import IRValue, const

SHADOW_LAYOUT = (Dynamic(BOOL), Dynamic(U32, 2 * WORDS), Dynamic(I64))


class Mask:
    """Any 256 bits."""

    LAYOUT = (Dynamic(U32, WORDS), *SHADOW_LAYOUT)

    def __init__(self, bits: IRValue, shadow: Shadow = CLEAN) -> None:
        self._bits, self.shadow = bits, shadow

    @classmethod
    def unwritten(cls, poison: IRValue) -> Mask:
        return Mask(poison.splat(4 * WORDS).view(U32), undefined())

    @classmethod
    def from_fields(cls, fields: tuple[IRValue, ...], shadow: Shadow) -> Mask:
        return Mask(fields[0], shadow)

    def fields(self) -> tuple[IRValue, ...]:
        return (self.bits(),)

    def bits(self) -> IRValue:
        """The raw bits, as eight words."""
        return self._bits

    def active_bytes(self, width: int) -> IRValue:
        """A bit for each byte of each active lane."""
        return fill_groups(self.bits() & lane_starts(width), width)

    def full(self, width: int) -> IRValue:
        """Whether every lane is active."""
        return self.covers(width, REGISTER_BYTES)

    def covers(self, width: int, nbytes: int) -> IRValue:
        """Whether every lane in the first `nbytes` is active."""
        return ~(~self.bits() & planes.prefix(nbytes) & lane_starts(width)).any()

    def extent(self, width: int, nbytes: int) -> tuple[IRValue, IRValue]:
        """Whether the active lanes are known to be the first ones of `nbytes`, and if so their bytes."""
        return self.covers(width, nbytes), const(nbytes, I64)

    def lanes(self, width: int) -> IRValue:
        """A signed integer for each lane: all ones if it is active, else 0."""
        # The choice lets LLVM drop the masking of a constant full mask, which `opaque` would hide.
        return vec.where(self.full(width), -1, vec.opaque(expand(self.bits(), width)))

    def lanes_under(self, outer: Mask, width: int) -> IRValue:
        """`lanes`, but right only in the lanes that `outer` enables."""
        return self.lanes(width)

    def lane_shadow(self, width: int) -> Shadow:
        """The flaws that the mask's own give to the lanes that it governs."""
        return self.shadow.map(lambda bits: fill_groups(bits & lane_starts(width), width), within(width))

    def chosen(self, width: int, yes: Shadow, no: Shadow) -> Shadow:
        """The flaws of taking `yes` in the active lanes and `no` in the others."""
        active = yes.only(lambda: self.active_bytes(width))
        return active | no.only(lambda: ~self.active_bytes(width)) | self.lane_shadow(width)

    def shifted(self, nbytes: int) -> Mask:
        """The mask whose lanes read the bit `nbytes` after their first."""
        if not nbytes:
            return self
        return Mask(self.bits() >> nbytes, self.shadow.map(lambda bits: bits >> nbytes))

    def packed(self, width: int, kept: int) -> Mask:
        """The mask of the bytes that remain when each lane keeps its low `kept` bytes. It has no flaws."""
        (bits,) = vec.branch(
            self.full(width),
            lambda: [planes.prefix(REGISTER_BYTES * kept // width)],
            lambda: [compress(self.lanes(width).astype(signed(kept)))],
        )
        return Mask(bits)


class PrefixMask(Mask):
    """The lanes of `width` bytes that make up the first `nbytes`."""

    def __init__(self, nbytes: IRValue, width: int) -> None:
        self.nbytes, self.width, self.shadow = nbytes, width, CLEAN

    def _reach(self, width: int) -> IRValue:
        return self.nbytes if width == self.width else self.nbytes + (width - 1) & -width

    def bits(self) -> IRValue:
        return self.active_bytes(self.width) & lane_starts(self.width)

    def active_bytes(self, width: int) -> IRValue:
        return super().active_bytes(width) if width < self.width else planes.short_prefix(self._reach(width))

    def covers(self, width: int, nbytes: int) -> IRValue:
        return const(0, BOOL) if width < self.width else self._reach(width) >= nbytes

    def extent(self, width: int, nbytes: int) -> tuple[IRValue, IRValue]:
        return const(width >= self.width, BOOL), vec.minimum(self._reach(width), nbytes)

    def lanes(self, width: int) -> IRValue:
        start = REGISTER_BYTES - self._reach(max(width, self.width))
        lanes = emitter().core.ones_then_zeros.load(start, REGISTER_BYTES).view(signed(width))
        if width >= self.width:
            return lanes
        return lanes & const([-(lane * width % self.width == 0) for lane in range(lanes.n or 1)], lanes.dtype)

    def shifted(self, nbytes: int) -> Mask:
        if not nbytes or nbytes % self.width:
            return super().shifted(nbytes)
        return PrefixMask(vec.maximum(self.nbytes - nbytes, 0), self.width)

    def packed(self, width: int, kept: int) -> Mask:
        if width < self.width:
            return super().packed(width, kept)
        return PrefixMask(self._reach(width) >> (width // kept).bit_length() - 1, 1)


class LaneMask(Mask):
    """The result of a comparison: the lanes where `condition` holds, among those that `outer` enables."""

    def __init__(self, condition: IRValue, outer: Mask, shadow: Shadow) -> None:
        self.width = width = REGISTER_BYTES // (condition.n or 1)
        self.raw, self.outer = vec.opaque(condition.astype(signed(width)) * -1), outer
        flaws = shadow.only(lambda: outer.active_bytes(width)) | outer.shadow
        self.shadow = flaws.map(lambda bits: bits & lane_starts(width), within(1))

    def bits(self) -> IRValue:
        return compress(self.raw) & self.outer.bits() & lane_starts(self.width)

    def lanes(self, width: int) -> IRValue:
        return self.raw & self.outer.lanes(width) if width == self.width else super().lanes(width)

    def chosen(self, width: int, yes: Shadow, no: Shadow) -> Shadow:
        """The comparison is looked at only if it matters, as that keeps the call from being remembered."""

        def choose(yes: IRValue, no: IRValue, own: IRValue) -> IRValue:
            def by_lane() -> list[IRValue]:
                active = twice(self.active_bytes(width))
                return [yes & active | no & ~active]

            matters = ((yes ^ no) & ~own & twice(self.outer.active_bytes(width))).any()
            return vec.branch(matters, by_lane, lambda: [no])[0] | own

        return derived(choose, yes, no, self.lane_shadow(width), rule=within(1))

    def lanes_under(self, outer: Mask, width: int) -> IRValue:
        return self.raw if outer is self.outer and width == self.width else self.lanes(width)


def blend(lanes: IRValue, yes: IRValue, no: IRValue) -> IRValue:
    """`yes` where `lanes`, from `Mask.lanes`, is all ones; else `no`."""
    shape = unsigned(lanes.dtype.itemsize)
    return vec.where(lanes < 0, yes.view(shape), no.view(shape)).view(U8).view(yes.dtype)
