"""What the quantisation calls share: their options, and a loop over rows with scales and offsets."""

import functools
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from vreg.ascendc.advanced.tiles import (
    LANES,
    Count,
    Tile,
    charge,
    either,
    product,
    reading,
    reading_rows,
    require,
    require_apart,
    sweep,
    writing_rows,
)
from vreg.ascendc.advanced.tilings import Signed, Word
from vreg.ascendc.table import option
from vreg.dtypes import (
    BF16,
    E1M2X2,
    E2M1X2,
    E8M0,
    F16,
    F32,
    HIF8,
    I8,
    I16,
    U8,
    U16,
    U32,
    U64,
    DType,
    unsigned,
)
from vreg.emit.emitter import emitter
from vreg.emit.pointer import Pointer
from vreg.enums import RoundMode, SatMode
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, minimum, where
from vreg.numerics import conversions
from vreg.numerics.rounding import RINT, ROUND

FOUR_BITS = (E2M1X2, E1M2X2)
GROUP_UNIT = 32


@option(aliases=("DequantizePolicy", "AntiQuantizePolicy"))
class QuantizePolicy(Enum):
    """There is a scale for the whole tensor, for each column, for each row, or for each group."""

    PER_TENSOR = 0
    PER_CHANNEL = 1
    PER_TOKEN = 2
    PER_GROUP = 3


@option()
class QuantizeConfig(NamedTuple):
    """With a `kDim` of 1 a group is a piece of a row, and with 0 a piece of a column."""

    policy: QuantizePolicy = QuantizePolicy.PER_TENSOR
    hasOffset: bool = False
    roundMode: RoundMode = RINT
    kDim: Signed = 1


@option(aliases=("AntiQuantizeConfig",))
class DequantizeConfig(NamedTuple):
    """As QuantizeConfig. Dequantize takes no offset."""

    policy: QuantizePolicy = QuantizePolicy.PER_TENSOR
    hasOffset: bool = False
    kDim: Signed = 1


@option(aliases=("DequantizeParams", "AntiQuantizeParams"))
class QuantizeParams(NamedTuple):
    """`m` rows of `n` elements."""

    m: Word = 0
    n: Word = 0
    groupSize: Word = 0


@option(aliases=("AscendAntiQuantPolicy",))
class AscendQuantPolicy(Enum):
    """The calls take PER_TOKEN and PER_GROUP."""

    PER_TENSOR = 0
    PER_CHANNEL = 1
    PER_TOKEN = 2
    PER_GROUP = 3
    PER_CHANNEL_PER_GROUP = 4
    PER_TOKEN_PER_GROUP = 5


@option()
class AscendDeQuantPolicy(Enum):
    """AscendDequant takes PER_TOKEN and PER_GROUP."""

    PER_TOKEN = 0
    PER_GROUP = 1
    PER_CHANNEL_PER_GROUP = 2
    PER_TOKEN_PER_GROUP = 3


@option(cpp_name="AscendQuantFields")
class AscendQuantConfig(NamedTuple):
    """Counts other than 0 replace those of the call. The forms with a policy read the last three fields."""

    calcCount: Word = 0
    offsetCount: Word = 0
    scaleCount: Word = 0
    workLocalSize: Word = 0
    hasOffset: bool = False
    kDim: Signed = 1
    roundMode: RoundMode = RINT


@option()
class AscendDeQuantConfig(NamedTuple):
    """`hasOffset` has no effect."""

    hasOffset: bool = False
    kDim: Signed = 1


@option()
class AscendAntiQuantConfig(NamedTuple):
    """`isTranspose` exchanges the parts of rows and columns."""

    hasOffset: bool = False
    isTranspose: bool = False
    kDim: Signed = 1


@option(aliases=("AscendDeQuantParam", "AscendAntiQuantParam"))
class AscendQuantParam(NamedTuple):
    """`calCount` elements, in rows of `n`."""

    m: Word = 0
    n: Word = 0
    calCount: Word = 0
    groupSize: Word = 0


@option()
class DeQuantMode(Enum):
    """With DEQUANT_WITH_SINGLE_ROW, one row that is a multiple of `calCount` is taken as several."""

    DEQUANT_WITH_SINGLE_ROW = 0
    DEQUANT_WITH_MULTI_ROW = 1


@option()
class DequantParams(NamedTuple):
    """`m` rows of `calCount` elements, `n` elements apart."""

    m: Word = 0
    n: Word = 0
    calCount: Word = 0


@option()
class AntiQuantShapeInfo(NamedTuple):
    """AscendAntiQuant reads `offsetWidth`, as the number of scales."""

    offsetHeight: Word = 0
    offsetWidth: Word = 0
    scaleHeight: Word = 0
    scaleWidth: Word = 0


class Sharing(Enum):
    """The elements that have one scale."""

    ALL = auto()
    COLUMN = auto()
    ROW = auto()
    PIECE_OF_COLUMN = auto()
    PIECE_OF_ROW = auto()

    @staticmethod
    def of(policy: Enum, kDim: int, is_transposed: bool = False) -> "Sharing":
        if policy.name == "PER_GROUP":
            if kDim not in (0, 1):
                raise KernelError(f"kDim is 0 or 1, not {kDim}")
            return Sharing.PIECE_OF_ROW if kDim != is_transposed else Sharing.PIECE_OF_COLUMN
        if policy.name == "PER_TENSOR":
            return Sharing.ALL
        return Sharing.ROW if (policy.name == "PER_TOKEN") != is_transposed else Sharing.COLUMN


class Layout(NamedTuple):
    """Rows have no gaps, unless `pitches` has those of the destination and of the source."""

    sharing: Sharing
    rows: Count
    columns: Count
    group: Count = 0
    pitches: tuple[Count, Count] | None = None


class Number(NamedTuple):
    """A scalar, or lanes, in the carrier of `dtype`. A 4-bit value has a byte to itself."""

    bits: IRValue
    dtype: DType

    def to(self, target: DType, mode: RoundMode = RINT) -> "Number":
        """By the casts of the library. One that lacks `mode` rounds in its usual way."""
        bits, source = self
        if source == target:
            return self
        if source == U64:  # a float in its low half
            return Number(bits.astype(U32).view(F32), F32).to(target)
        if source == E8M0:
            wide = bits.astype(U16) << 7
            return Number(where(bits == 0, 0x40, where(bits == 255, 0x7FFF, wide)), BF16).to(target)
        if target not in conversions.TARGETS[source]:
            if source in FOUR_BITS or target in FOUR_BITS:
                return self.to(BF16).to(target, mode)
            if (source, target) == (F32, I8):
                return self.to(I16, mode).to(F16).to(I8)
            return self.to(F32 if source in (F16, BF16) else F16).to(target, mode)
        if mode not in conversions.choices(source, target).rounding:
            mode = ROUND if target == HIF8 else RINT
        return Number(
            conversions.convert(bits, source, target, mode, SatMode.SAT, emitter().core.ctrl), target
        )


def _packing(tensor: Pointer | Tile) -> int:
    """The shift from a count of values to one of elements."""
    return int(tensor.dtype in FOUR_BITS)


def _get(row: Tile, at: IRValue) -> Number:
    if not _packing(row):
        return Number((row + at).bits(LANES), row.dtype)
    pairs = (row + (at >> 1)).bits(LANES // 2).astype(U16)
    return Number((pairs & 15 | pairs >> 4 << 8).view(U8), row.dtype)


def _put(row: Tile, at: IRValue, bits: IRValue, left: IRValue) -> None:
    if not _packing(row):
        return (row + at).put_bits(bits, left)
    (row + (at >> 1)).put_bits(bits[::2] & 15 | bits[1::2] << 4, left >> 1)


def scale_rows(
    dst: Pointer, src: Pointer, factors: Sequence[Pointer | Number], layout: Layout,
    formula: Callable[..., Number], src_align: int = 32,
) -> None:  # fmt: skip
    """dst = formula(src, *factors). The factors are the scale, and any offset."""
    sharing, (rows, columns, group) = layout.sharing, map(integer, layout[1:4])
    dst_pitch, src_pitch = map(integer, layout.pitches or (columns, columns))
    rows, packing = where(columns > 0, rows, 0), _packing(dst) | _packing(src)
    if isinstance(factors[0], Pointer) == (sharing is Sharing.ALL) or (
        sharing is Sharing.ALL and isinstance(factors[-1], Pointer)
    ):
        raise KernelError(
            "the scale is a scalar for PER_TENSOR, as the offset is, and a tensor for the other policies"
        )
    if sharing in (Sharing.PIECE_OF_ROW, Sharing.PIECE_OF_COLUMN):
        is_legal = (group > 0) & (group & GROUP_UNIT - 1 == 0)
        require(is_legal, f"groupSize must be a positive multiple of {GROUP_UNIT}, not {{}}", group)
    elif packing:
        raise KernelError("4-bit floats take only the policy PER_GROUP")
    require(columns & packing == 0, "a row of 4-bit floats must have an even length, not {}", columns)
    # A row is done in pieces. In each, a factor is either one value or a run of values.
    piece = group if sharing is Sharing.PIECE_OF_ROW else vec.maximum(columns, 1)
    pieces, is_run = (
        (columns + piece - 1).quotient(piece),
        sharing in (Sharing.COLUMN, Sharing.PIECE_OF_COLUMN),
    )

    def place(row: IRValue, number: Count) -> IRValue:
        if not is_run:
            return product(row, pieces) + number
        return product(row.quotient(group), columns) if sharing is Sharing.PIECE_OF_COLUMN else integer(0)

    needed = where(rows > 0, place(vec.maximum(rows - 1, 0), pieces - 1) + (columns if is_run else 1), 0)
    given = [
        reading(each, needed, align=32 if is_run else each.itemsize) if isinstance(each, Pointer) else each
        for each in factors
    ]
    source = reading_rows(src, columns >> _packing(src), rows, src_pitch >> _packing(src), src_align)
    result = writing_rows(dst, columns >> _packing(dst), rows, dst_pitch >> _packing(dst))

    def whole(tile: Tile) -> Tile:
        """In units that are whole bytes in every operand."""
        return Tile(tile.word, unsigned(tile.size << packing - _packing(tile)))

    is_dense = (dst_pitch == columns) & (src_pitch == columns)
    units, widest = where(is_dense, rows * columns >> packing, 0), max(whole(result).size, whole(source).size)
    require_apart(whole(result), whole(source), units, widest)

    def one(row: IRValue, number: IRValue) -> None:
        start, count = number * piece, minimum(piece, columns - number * piece)
        target = result + (row * dst_pitch + start >> _packing(dst))
        values = source + (row * src_pitch + start >> _packing(src))
        parts = [each + place(row, number) if isinstance(each, Tile) else each for each in given]
        tiles = [each for each in parts if isinstance(each, Tile)]
        whole(target).derive([whole(each) for each in (values, *tiles * is_run)], count >> packing)
        if tiles and not is_run:
            flaw = either(*(each.flaw(1) for each in tiles))
            whole(target).settle(where(flaw != 0, count >> packing, 0), flaw)

        def lanes(part: Tile | Number, at: IRValue) -> Number:
            if isinstance(part, Tile) and is_run:
                return _get(part, at)
            return Number((part.bits(None) if isinstance(part, Tile) else part.bits).splat(LANES), part.dtype)

        def trip(at: IRValue, left: IRValue) -> None:
            _put(target, at, formula(_get(values, at), *(lanes(each, at) for each in parts)).bits, left)

        sweep(count, trip)

    vec.repeat(rows, lambda row: vec.repeat(pieces, functools.partial(one, row)))
    charge(3 + len(factors), 4 * rows * columns)
