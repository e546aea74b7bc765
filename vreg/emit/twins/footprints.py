"""The bytes that a site touches over the trips of its loops, as rows."""

from __future__ import annotations

from typing import NamedTuple

from vreg.dtypes import BOOL, I64
from vreg.emit.twins.linear import TRUE, ZERO, Linear
from vreg.emit.twins.nest import Loop
from vreg.native.vec import IRValue, const, maximum, minimum, where
from vreg.state.plans import Rows


class Lengths(NamedTuple):
    """The bytes of one access. They may be fewer in the last trip of one loop."""

    usual: IRValue
    last: IRValue
    tail: Loop | None = None


class Shape(NamedTuple):
    """As `Rows`, from `start`."""

    start: IRValue
    length: IRValue
    pitch: IRValue = ZERO
    rows: IRValue = const(1, I64)
    is_exact: IRValue = TRUE  # whether the bytes do have this shape
    has_repeats: IRValue = const(0, BOOL)  # whether two trips share a byte

    def repeated(self, count: IRValue, slope: IRValue) -> Shape:
        """`count` copies of it, `slope` bytes apart."""
        step, is_one_row = where(count > 1, abs(slope), 0), self.rows == 1
        touches = step <= self.length
        is_outer, is_inner = step == self.pitch * self.rows, self.pitch == step * count
        length = self.length + where(touches, step * (count - 1), 0)
        pitch = where(touches | (~is_one_row & is_outer), self.pitch, step)
        rows = where(touches, self.rows, self.rows * count)
        is_solid = ~is_one_row & (length >= pitch)
        return Shape(
            self.start + minimum(slope, 0) * (count - 1),
            where(count > 0, length + where(is_solid, pitch * (rows - 1), 0), 0),
            pitch,
            where(is_solid, 1, rows),
            self.is_exact & (touches | is_one_row | is_outer | is_inner),
            self.has_repeats | ((count > 1) & (step < self.length)) | (is_solid & (length > pitch)),
        )

    def is_like(self, other: Shape) -> IRValue:
        """Whether only the lengths of their rows may differ."""
        same_rows = (self.rows == other.rows) & ((self.pitch == other.pitch) | (self.rows == 1))
        return self.is_exact & other.is_exact & (self.start == other.start) & same_rows

    def otherwise(self, other: Shape) -> Shape:
        """This one if it is exact."""
        return Shape(*(where(self.is_exact, x, y) for x, y in zip(self, other, strict=True)))

    def store(self, rows: Rows) -> None:
        for name, value in (("length", self.length), ("pitch", self.pitch), ("count", self.rows)):
            rows.set_field(name, value)


def shape(address: Linear, lengths: Lengths, counts: dict[Loop, IRValue]) -> Shape:
    """Over the loops in `counts`, outermost first. A tail must be at the end of a row."""
    found = Shape(address.base, lengths.usual)
    if lengths.tail in counts:
        count, slope = counts[lengths.tail], address.slope(lengths.tail)
        usual = where(count > 1, lengths.usual, lengths.last)
        found = found._replace(length=usual).repeated(count, slope)
        is_cut = usual != lengths.last
        cut = minimum(usual - lengths.last, slope)
        is_row = (slope >= 0) & (slope <= usual) & (usual > lengths.last)
        found = found._replace(
            length=maximum(found.length - where(is_cut, cut, 0), 0), is_exact=~is_cut | is_row
        )
    for loop in reversed(counts):
        if loop is not lengths.tail:
            found = found.repeated(counts[loop], address.slope(loop))
    return found
