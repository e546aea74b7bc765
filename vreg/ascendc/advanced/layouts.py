"""Pad, UnPad, and the high-level transposes."""

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from vreg.ascendc.advanced.families import high_level
from vreg.ascendc.advanced.tiles import (
    LANES,
    Count,
    Tile,
    charge,
    length,
    product,
    reading,
    reading_rows,
    require,
    rounded_up,
    spoil,
    sweep,
    words,
    writing,
)
from vreg.ascendc.advanced.tilings import ConfusionTransposeTiling, PadTiling, UnPadTiling
from vreg.ascendc.operands import lacks
from vreg.ascendc.table import option
from vreg.ascendc.vector.forms import checked, require_one_type
from vreg.ascendc.vector.transposes import TransposeType
from vreg.chip import BLOCK_BYTES, REGISTER_BYTES
from vreg.dtypes import BF16, BOOL, F16, F32, I8, I16, I32, U8, U16, U32
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Int32, Items, Local, UInt16, UInt32
from vreg.emit.pointer import Pointer
from vreg.enums import DataFormat
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.structs import Ints
from vreg.native.vec import IRValue, const, maximum, minimum, where
from vreg.numerics.elements import element_bits
from vreg.runtime.advanced.layouts import rearrange
from vreg.runtime.transfers import reordering
from vreg.state.codes import Quantity

WIDE = (I16, U16, F16, I32, U32, F32)
SIDE = 16  # of the squares that the blocked layouts are made of
Axis = tuple[Count, Count, Count]  # a length, and its strides in the destination and in the source
Extents = Annotated[tuple[Any, ...], Items(UInt32, 7)]


@option(has_constructor=True)
class PadParams(NamedTuple):
    """The elements to add on each side of a row."""

    leftPad: UInt16 = 0
    rightPad: UInt16 = 0
    padValue: Int32 = 0


@option(has_constructor=True)
class UnPadParams(NamedTuple):
    """The elements to take off each row. `leftPad` has no effect."""

    leftPad: UInt16 = 0
    rightPad: UInt16 = 0


@option()
class TransDataConfig(NamedTuple):
    """One format is NCDHW, and the other is NDC1HWC0 or FRACTAL_Z_3D."""

    srcFormat: DataFormat = DataFormat.ND
    dstFormat: DataFormat = DataFormat.ND


@option(cpp_name="TransDataShapes")
class TransDataParams(NamedTuple):
    """The two shapes. TransData reads the one that is NCDHW."""

    srcLayout: Extents = ()
    dstLayout: Extents = ()


def _copy(target: Tile, source: Tile, count: IRValue) -> None:
    target.derive([source], count)
    sweep(count, lambda at, left: (target + at).put_bits((source + at).bits(LANES), left))


def _fill(target: Tile, bits: IRValue, count: IRValue) -> None:
    target.settle(count)
    sweep(count, lambda at, left: (target + at).put_bits(bits.splat(LANES), left))


def _require_disjoint(target: Tile, written: Count, source: Tile, read: Count) -> None:
    ranges = target.word, written * target.size, source.word, read * source.size
    reordering.require_apart(emitter().core, *words(*ranges, emitter().site))


def _in_last_register(width: IRValue, dtype_size: int) -> IRValue:
    return (width - 1 & REGISTER_BYTES // dtype_size - 1) + 1


@high_level("<T>(dst, src, padParams, sharedTmpBuffer, tiling)", dtypes=WIDE)
def Pad(dst: Local, src: Local, padParams: PadParams, sharedTmpBuffer: Local, tiling: PadTiling) -> None:
    """Rows of whole blocks keep their width, and get `rightPad` values after `srcOriWidth`. Others grow."""
    require_one_type("Pad", dst, src)
    (left, right, value), lanes = checked(padParams), REGISTER_BYTES // dst.itemsize
    rows, width, used = map(length, tiling[:3])
    rows, last = where(width > 0, rows, 0), _in_last_register(width, dst.itemsize)
    grows = width * dst.itemsize & BLOCK_BYTES - 1 != 0
    require(grows | (left == 0), "Pad cannot add {} elements on the left of rows of whole blocks", left)
    fits = where(grows, used == width, (used <= width) & ((used >= width - last) | (right == 0)))
    require(fits, "Pad cannot take a srcOriWidth of {} with a srcWidth of {}", used, width)
    is_short = ~grows | (left <= lanes) & (last + right <= lanes)
    require(is_short, "Pad cannot add {} and {} elements: each end must fit in one register", left, right)
    pitch = where(grows, left + width + right, width)
    source, result = reading(src, product(rows, width)), writing(dst, product(rows, pitch))
    _require_disjoint(
        result, where(grows | (result.position != source.position), rows * pitch, 0), source, rows * width
    )
    filler = element_bits(value, dst.dtype)

    def one(i: IRValue) -> None:
        row = result + i * pitch
        _copy(row + left, source + i * width, width)
        _fill(row, filler, left)
        _fill(row + left + used, filler, minimum(right, pitch - left - used))

    vec.repeat(rows, one)
    charge(2, rows * pitch * dst.itemsize)


@high_level("<T>(dst, src, unPadParams, sharedTmpBuffer, tiling)", dtypes=WIDE)
def UnPad(
    dst: Local, src: Local, unPadParams: UnPadParams, sharedTmpBuffer: Local, tiling: UnPadTiling
) -> None:
    """Take `rightPad` elements off each row, and put the rows end to end."""
    require_one_type("UnPad", dst, src)
    (rows, width), right = map(length, tiling[:2]), checked(unPadParams).rightPad
    last = minimum(_in_last_register(width, dst.itemsize), width)
    require(
        right <= last, "UnPad cannot take off {} elements: a row has {} in its last register", right, last
    )
    kept = width - right
    rows = where(kept > 0, rows, 0)
    source, result = reading_rows(src, kept, rows, width), writing(dst, product(rows, kept))
    _require_disjoint(result, where(result.position > source.position, rows * kept, 0), source, rows * width)

    def one(i: IRValue) -> None:
        target, row = result + i * kept, source + i * width

        def element(k: IRValue) -> None:  # the two rows may overlap
            (target + k).settle(1, (row + k).flaw(1))

        vec.branch(
            row.flaw(kept) != 0, lambda: vec.repeat(kept, element), lambda: target.settle(kept), rare=True
        )
        sweep(kept, lambda at, left: (target + at).put_bits((row + at).bits(LANES), left))

    vec.repeat(rows, one)
    charge(2, rows * width * dst.itemsize)


def _operands(dst: Pointer, written: IRValue, src: Pointer, read: IRValue) -> tuple[Tile, Tile]:
    """The two tensors of a transpose. The destination is defined until `_move` finds otherwise."""
    source, result = reading(src, read), writing(dst, written)
    _require_disjoint(result, written, source, read)
    result.settle(written)
    charge(4, written * dst.itemsize)
    return result, source


def _move(target: Tile, source: Tile, axes: Sequence[Axis], run: Count = 1) -> None:
    """Move runs of `run` elements along the axes."""
    m, table = emitter(), Ints.at(vec.scratch(24 * len(axes)))
    for number, (count, *strides) in enumerate(axes):
        for place, value in enumerate((count, *(each * target.size for each in strides))):
            table.store(3 * number + place, integer(value))
    rearrange(m.core, *words(target.word, source.word, table, len(axes), run * target.size, m.site))


def _strides(shape: Sequence[Count]) -> list[IRValue]:
    return [product(*shape[axis + 1 :]) for axis in range(len(shape))]


def _permute(
    dst: Pointer, src: Pointer, shape: Sequence[Count], order: Sequence[int]
) -> tuple[Tile, IRValue]:
    """dst = src.reshape(shape).transpose(order). Returns dst and its length."""
    total, given = product(*shape), _strides(shape)
    result, source = _operands(dst, total, src, total)
    made = _strides([shape[axis] for axis in order])
    axes = [(shape[axis], stride, given[axis]) for axis, stride in zip(order, made, strict=True)]
    _move(result, source, *((axes[:-1], shape[-1]) if order[-1] == len(shape) - 1 else (axes, 1)))
    return result, total


_ORDERS = {
    TransposeType.TRANSPOSE_ND2ND_021: (0, 2, 1),
    TransposeType.TRANSPOSE_ND2ND_102: (1, 0, 2),
    TransposeType.TRANSPOSE_ND2ND_210: (2, 1, 0),
}
_BLOCKED_ORDERS = {
    TransposeType.TRANSPOSE_NZ2ND_0213: (0, 3, 1, 2, 4),
    TransposeType.TRANSPOSE_NZ2NZ_0213: (0, 3, 2, 1, 4),
}


@high_level(
    "<T>(dst, src, sharedTmpBuffer, transposeType, tiling)",
    "Transpose",
    dtypes=(I8, U8, BF16, *WIDE),
    aliases=["ConfusionTranspose"],
)
def _transpose(
    dst: Local,
    src: Local,
    sharedTmpBuffer: Local,
    transposeType: TransposeType,
    tiling: ConfusionTransposeTiling,
) -> None:
    """Exchange axes. It has the ND2ND types 021, 102, 210 and ONLY, and the two types 0213."""
    require_one_type("Transpose", dst, src)
    name, params, never = transposeType.name, [length(each) for each in tiling[:9]], const(0, BOOL)
    # The type may be known only at run time, so one that is refused must still compile.
    if transposeType in _ORDERS:
        _permute(dst, src, params[:3], _ORDERS[transposeType])
    elif "_012_" in name or transposeType is TransposeType.TRANSPOSE_ND2NZ_WITH_INTLV:
        lacks(f"Transpose with {name}")
    elif transposeType not in (*_BLOCKED_ORDERS, TransposeType.TRANSPOSE_ND2ND_ONLY):
        require(never, f"this form of Transpose has no {name}")
    elif dst.dtype not in WIDE:
        require(never, f"Transpose with {name} takes half, float and integers of 16 or 32 bits")
    elif transposeType in _BLOCKED_ORDERS:
        _, batches, heads, _, height, columns, piece, piece_rows, column = params
        shape = batches, heads, columns, height, SIDE
        result, total = _permute(dst, src, shape, _BLOCKED_ORDERS[transposeType])
        used = (SIDE - 1) * piece_rows + minimum(piece, column).quotient(SIDE)
        spoil(sharedTmpBuffer, where(total > 0, used * dst.itemsize, 0), result, total)
    else:
        height, width = params[1:3]
        is_whole = (height & SIDE - 1 == 0) & (width * dst.itemsize & BLOCK_BYTES - 1 == 0)
        require(
            is_whole, f"{name} takes 16 rows at a time, each of whole blocks, not {{}} by {{}}", height, width
        )
        _permute(dst, src, (height, width), (1, 0))


@high_level("<config, T>(dst, src, sharedTmpBuffer, params)", dtypes=(F16, BF16, I16, U16))
def TransData(
    dst: Local, src: Local, sharedTmpBuffer: Local, params: TransDataParams, *, config: TransDataConfig
) -> None:
    """Between NCDHW, where each H * W is padded to 16 elements, and a blocked format, which zeros pad."""
    require_one_type("TransData", dst, src)
    to_blocks = config.srcFormat is DataFormat.NCDHW
    (plain, blocked), shape = config if to_blocks else config[::-1], params[not to_blocks]
    if plain is not DataFormat.NCDHW or blocked not in (DataFormat.NDC1HWC0, DataFormat.FRACTAL_Z_3D):
        raise KernelError(f"TransData cannot turn {config.srcFormat.name} into {config.dstFormat.name}")
    if len(shape) < 5:
        raise KernelError(f"an NCDHW shape has 5 lengths, not {len(shape)}")
    (n, c, d, h, w), is_fractal = map(length, shape[:5]), blocked is DataFormat.FRACTAL_Z_3D
    area, wide_n, wide_c = product(h, w), rounded_up(n, SIDE), rounded_up(c, SIDE)
    padded, groups = rounded_up(area, SIDE), wide_c.quotient(SIDE)
    by_n, by_c, by_d, _ = _strides((n, c, d, padded))
    if is_fractal:
        in_d, in_group, in_area, in_n, _ = _strides(blocks := (d, groups, area, wide_n, SIDE))
    else:
        in_n, in_d, in_group, in_area, _ = _strides(blocks := (n, d, groups, area, SIDE))
    flat, whole, plane = product(n, by_n), product(*blocks), product(d, padded)
    written, read = (whole, flat) if to_blocks else (flat, whole)
    result, source = _operands(dst, written, src, read)
    # The library makes each step one TransDataTo5HD, whose count of repeats has 8 bits.
    columns = (
        [product(c, plane), product(d, area if to_blocks else padded, wide_n)] if is_fractal else [plane]
    )
    for each in columns:
        narrowed(where(flat > 0, each.quotient(SIDE), 0), U8, Quantity.COUNT)
    _fill(result, const(0, U16).view(result.bits(None).dtype), written)

    def group(k: IRValue) -> None:
        axes: list[Axis] = [
            (n, in_n, by_n),
            (d, in_d, by_d),
            (minimum(c - k * SIDE, SIDE), 1, by_c),
            (area, in_area, 1),
        ]
        if to_blocks:
            return _move(result + k * in_group, source + k * SIDE * by_c, axes)
        _move(result + k * SIDE * by_c, source + k * in_group, [(x, b, a) for x, a, b in axes])

    vec.repeat(where(flat > 0, groups, 0), group)
    if not is_fractal:
        used = plane * wide_c + (plane if to_blocks else 256)
    elif to_blocks:
        used = maximum(*columns) + wide_n * maximum(where(padded > area, c * plane, 0), wide_c * d * area)
    else:
        used = wide_n * wide_c * plane * where((n == wide_n) & (c == wide_c), 1, 2)
    spoil(sharedTmpBuffer, where(flat > 0, 2 * used, 0), result, written)
    if not is_fractal and not to_blocks:  # the padding gets what the scratch held
        planes = where((flat > 0) & (padded > area), n * c * d, 0)
        vec.repeat(planes, lambda i: spoil(result + i * padded + area, 2 * (padded - area), result, 0))
