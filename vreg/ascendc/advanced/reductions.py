"""Reductions and running sums of a matrix."""

from typing import Annotated, Any

from vreg.ascendc.advanced.families import Variant, enter, high_level
from vreg.ascendc.advanced.folding import (
    ADD,
    LARGEST,
    MULTIPLY,
    ROW_LANES,
    SMALLEST,
    Operation,
    fold,
    fold_row,
    power_at_most,
)
from vreg.ascendc.advanced.row_options import CumSumConfig, CumSumInfo, ReducePattern, SumParams
from vreg.ascendc.advanced.tiles import (
    LANES,
    Count,
    Tile,
    charge,
    either,
    length,
    reading,
    require_type,
    spoil,
    sweep,
    writing,
)
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import F16, F32, FLOATS, I32, I64, INTEGERS, U8, U32, U64, DType
from vreg.emit.operands import Items, Local, UInt32
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.vec import IRValue, maximum, where

Shape = Annotated[tuple[Any, ...], Items(UInt32, 2)]


def _working(tile: Tile) -> DType:
    return F32 if tile.dtype in FLOATS else tile.dtype


def _finished(total: IRValue, count: IRValue, is_mean: bool) -> IRValue:
    return total * (1 / count.astype(F32)) if is_mean else total


def _by_rows(
    operation: Operation,
    result: Tile,
    source: Tile,
    rows: IRValue,
    count: IRValue,
    pitch: Count,
    is_mean: bool,
) -> None:
    def one(i: IRValue) -> None:
        row = source + i * pitch
        total = fold_row(operation, count, lambda start: (row + start).get(ROW_LANES), _working(source))
        (result + i).settle(1, row.flaw(count))
        (result + i).put(_finished(total, count, is_mean))

    vec.repeat(rows, one)


def _by_columns(
    operation: Operation, result: Tile, source: Tile, rows: IRValue, count: IRValue, is_mean: bool
) -> None:
    def some(start: IRValue, left: IRValue) -> None:
        total = fold(
            operation,
            rows,
            lambda i: (source + i * count + start).get(ROW_LANES),
            ROW_LANES,
            _working(source),
        )
        (result + start).put(_finished(total, rows, is_mean), left)

    flawed_rows = where(source.flaw(rows * count) != 0, rows, 0)
    result.derive([source], where(rows > 0, count, 0))
    vec.repeat(flawed_rows, lambda i: result.inherit(source + i * count, count))
    sweep(count, some, ROW_LANES)


def _reduce(
    dst: Local, src: Local, sharedTmpBuffer: Local, srcShape: Shape, srcInnerPad: bool,
    *, pattern: ReducePattern, isReuseSource: bool = False, operation: Operation, is_mean: bool,
) -> None:  # fmt: skip
    if pattern not in (ReducePattern.AR, ReducePattern.RA) or len(srcShape) != 2:
        raise KernelError("a reduction takes a shape of two lengths, and the pattern AR or RA")
    require_type("the source", [dst.dtype], src)
    (rows, columns), size, is_by_rows = map(length, srcShape), src.itemsize, pattern is ReducePattern.AR
    is_aligned = columns * size & 31 == 0
    align = where(is_aligned, 32, vec.const(size, I64))
    kept, reduced = (rows, columns) if is_by_rows else (columns, rows)
    source = reading(src, columns, rows, columns, align)
    result = writing(dst, kept, align=size if is_by_rows else align)
    if is_by_rows:
        _by_rows(operation, result, source, rows, columns, columns, is_mean)
    else:
        _by_columns(operation, result, source, rows, columns, is_mean)
    charge(1, rows * columns * size)

    # The library folds into src if it may, and else into the scratch. What fits in registers needs neither.
    main, lanes = power_at_most(reduced), max(REGISTER_BYTES // size, 64) if is_by_rows else 1
    folds = (reduced > lanes) & is_aligned & (kept > 0)
    if not isReuseSource:
        folded = (
            lanes
            if is_by_rows and operation in (LARGEST, SMALLEST)
            else where(reduced > main, main, main >> 1)
        )
        return spoil(sharedTmpBuffer, where(folds, folded * kept * size, 0), result, kept)
    changed = where(folds, maximum(reduced - main, where(main >= 16 * lanes, lanes, main.like(0))), 0) * size
    if is_by_rows:
        vec.repeat(where(changed > 0, rows, 0), lambda i: spoil(source + i * columns, changed, result, kept))
    else:
        spoil(source, changed * columns, result, kept)


for _name, _operation, _types, _what in (
    ("Sum", ADD, (F32, I32, U32, I64, U64), "sum"),
    ("Mean", ADD, (F32,), "mean"),
    ("Prod", MULTIPLY, (F32,), "product"),
    ("Max", LARGEST, (*INTEGERS, *FLOATS), "maximum"),
    ("Min", SMALLEST, (*INTEGERS, *FLOATS), "minimum"),
    ("Any", LARGEST, (U8, F32), "logical or"),
    ("All", SMALLEST, (U8, F32), "logical and"),
):
    _doc = f"The {_what} of each row (AR) or column (RA). The rows have no gaps, whatever `srcInnerPad` is."
    enter(
        f"Reduce{_name}",
        Variant(_reduce, {"operation": _operation, "is_mean": _name == "Mean"}, _doc),
        "<T, pattern, isReuseSource>(dst, src, sharedTmpBuffer, srcShape, srcInnerPad)",
        dtypes=_types,
    )


def _sum(dst: Local, src: Local, sharedTmpBuffer: Local, params: SumParams, *, is_mean: bool) -> None:
    rows, pitch, count = map(length, params)
    source, result = reading(src, count, rows, pitch), writing(dst, rows)
    _by_rows(ADD, result, source, rows, count, pitch, is_mean)
    charge(1, rows * count * src.itemsize)
    registers = count * src.itemsize + (REGISTER_BYTES - 1) >> 8
    spoil(sharedTmpBuffer, where((registers > 1) & (rows > 0), registers * src.itemsize, 0), result, rows)


_FLAGS = "bool isReuseSource = false, bool isBasicBlock = false"
for _name, _template in (
    ("Sum", f"int32_t reduceDim = -1, {_FLAGS}"),
    ("Mean", f"accType = T, {_FLAGS}, int32_t reduceDim = -1"),
):
    _define = Variant(
        _sum, {"is_mean": _name == "Mean"}, f"The {_name.lower()} of each row, added in float32."
    )
    enter(_name, _define, f"<T, {_template}>(dst, src, sharedTmpBuffer, params)", dtypes=(F16, F32))


@high_level(
    "<T, const CumSumConfig& config>(dst, lastRow, src, sharedTmpBuffer, info)",
    dtypes=(F16, F32),
)
def CumSum(
    dst: Local,
    lastRow: Local,
    src: Local,
    sharedTmpBuffer: Local,
    info: CumSumInfo,
    *,
    config: CumSumConfig | None = None,
) -> None:
    """Running sums in float32, along the rows or down the columns. `lastRow` may get the last row of dst."""
    config = config or CumSumConfig(outputLastRow=True)
    rows, columns = map(length, info)
    source, result = reading(src, columns, rows, columns), writing(dst, columns, rows, columns)
    rows, running = where(columns > 0, rows, 0), vec.scratch(4 * LANES)

    def accumulate(
        first: IRValue, step: Count, count: IRValue, lanes: int | None, left: Count | None
    ) -> None:
        def add(i: IRValue) -> None:
            vec.store(
                running, total := vec.load(running, F32, lanes) + (source + first + i * step).get(lanes)
            )
            (result + first + i * step).put(total, left)

        vec.store(running, vec.const(-0.0, F32, lanes))
        vec.repeat(count, add)

    def spread_along(i: IRValue) -> None:
        row = result + i * columns
        vec.repeat(
            columns - 1, lambda k: (row + k + 1).settle(1, either((row + k).flaw(1), (row + k + 1).flaw(1)))
        )

    result.derive([source], rows * columns)
    flawed_rows = where(result.flaw(rows * columns) != 0, rows, 0)
    if config.isLastAxis:
        vec.repeat(rows, lambda i: accumulate(i * columns, 1, columns, None, None))
        vec.repeat(flawed_rows, spread_along)
    else:
        sweep(where(rows > 0, columns, 0), lambda start, left: accumulate(start, columns, rows, LANES, left))
        vec.repeat(
            flawed_rows - 1, lambda i: (result + (i + 1) * columns).inherit(result + i * columns, columns)
        )
    if config.outputLastRow:
        width, last = where(rows > 0, columns, 0), result + (rows - 1) * columns
        copy = writing(lastRow, width)
        copy.derive([last], width)
        sweep(width, lambda start, left: (copy + start).put((last + start).get(LANES), left))
    charge(3, rows * columns * src.itemsize)
    if config.isLastAxis or src.dtype == F16:
        spoil(sharedTmpBuffer, rows * columns * src.itemsize, result, rows * columns)
