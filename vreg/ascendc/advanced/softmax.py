"""SoftMax and its relatives, on rows. They compute in float32, and a row's statistics each fill a block."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vreg.ascendc.advanced.families import REUSE, Scratch, Variant, enter, high_level, tensors
from vreg.ascendc.advanced.folding import ADD, LARGEST, ROW_LANES, in_turn, row_in_turn
from vreg.ascendc.advanced.row_options import SoftmaxConfig, SoftMaxShapeInfo
from vreg.ascendc.advanced.tiles import (
    LANES,
    Count,
    Tile,
    charge,
    either,
    length,
    order_pipes,
    product,
    reading,
    reading_rows,
    require,
    require_type,
    rounded_up,
    scalar,
    spoil,
    write_row,
    writing,
    writing_rows,
)
from vreg.ascendc.advanced.tilings import LogSoftMaxTiling, SoftMaxTiling
from vreg.ascendc.operands import lacks
from vreg.ascendc.vector.forms import require_one_type
from vreg.ascendc.vector.mask_register import SetVectorMask
from vreg.chip import BLOCK_BYTES
from vreg.dtypes import F16, F32, U32, unsigned
from vreg.emit.emitter import emitter
from vreg.emit.operands import Local, Scalar, UInt32
from vreg.emit.pointer import Pointer
from vreg.faults import NotModelled
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.vec import IRValue, where
from vreg.numerics import maths
from vreg.state.codes import S, V

USUAL = (F16, F32)
SHAPE = "const SoftMaxShapeInfo& shape = {}"
REST = f"sharedTmpBuffer, tiling, {SHAPE}"


class Rows(NamedTuple):
    """In the order that `reading` takes them."""

    used: IRValue  # the elements of a row
    rows: IRValue
    pitch: IRValue

    @property
    def extent(self) -> IRValue:
        return where(self.rows > 0, product(self.rows - 1, self.pitch) + self.used, 0)

    def charge(self, passes: int) -> None:
        charge(passes, 4 * self.rows * self.used)


def rows_of(
    name: str, shape: SoftMaxShapeInfo, is_nz: bool, is_basic: bool = False, pitch: Any = None
) -> Rows:
    if is_nz:
        lacks(f"{name} in the NZ format")
    height, width, rows, used = map(length, shape)
    message = f"vreg does not model {name} with the shape of its tensor; pass a SoftMaxShapeInfo"
    emitter().require((height > 0) & (width > 0), NotModelled, message)
    pitch = width if pitch is None else length(pitch)
    used = rounded_up(used, ROW_LANES) if is_basic else used
    why = f" (isBasicBlock rounds up to {ROW_LANES})" * bool(is_basic)
    require(used <= pitch, f"{name} cannot take rows of {{}} elements{why} that are {{}} apart", used, pitch)
    return Rows(used, where(used > 0, rows, 0), pitch)


class Statistic:
    """A tensor with a value for each row, which fills a block unless it `is_single`."""

    def __init__(
        self, claim: Callable[..., Tile], tensor: Pointer, rows: Count, is_single: bool = False
    ) -> None:
        self.width = 1 if is_single else BLOCK_BYTES // tensor.itemsize
        self.tile = claim(tensor, rows * self.width, align=tensor.itemsize * self.width)

    def __getitem__(self, row: IRValue) -> Tile:
        return self.tile + row * self.width

    def write(self, row: IRValue, value: IRValue, flaw: IRValue) -> None:
        self[row].put(value if self.width == 1 else value.splat(self.width))
        self[row].settle(self.width, flaw)


def require_statistics(name: str, src: Pointer, *statistics: Pointer | None) -> None:
    require_one_type(name, *statistics)
    require_type("the statistics", dict.fromkeys([src.dtype, F32]), *statistics)


def exp(x: IRValue) -> IRValue:
    return maths.exp(x, F32) if x.n else maths.exp(x.splat(4), F32)[0]


def over(
    operation: Any, row: Tile, count: IRValue, term: Callable[[IRValue], IRValue] = lambda x: x
) -> IRValue:
    return row_in_turn(operation, count, lambda start: term((row + start).get(ROW_LANES)))


def pack_short_rows(shape: Rows, src: Pointer, is_basic: bool) -> IRValue:
    """Whether the library takes several rows in one register, for which it sets the mask register."""
    is_packed = ((shape.pitch == 8) & int(src.dtype == F32) | (shape.pitch == 16)) & int(not is_basic)
    starts = where(shape.pitch == 8, 0x0101_0101_0101_0101, 0x0001_0001_0001_0001)
    vec.branch(is_packed, lambda: SetVectorMask(U32, 0, ((1 << shape.used) - 1) * starts))
    return is_packed


def spoil_floats(scratch: Pointer | None, first: Count, floats: Count, result: Tile, shape: Rows) -> None:
    """Overwrite `floats` of the scratch, from the `first`."""
    start = None if scratch is None else scratch.ReinterpretCast(F32) + integer(first)
    spoil(start, where(shape.rows > 0, 4 * integer(floats), 0), result, shape.extent)


def _softmax(
    dst: Local, sumTensor: Local, maxTensor: Local, src: Local, sharedTmpBuffer: Local, tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo, *, isReuseSource: bool = False, isBasicBlock: bool = False,
    isDataFormatNZ: bool = False, config: SoftmaxConfig | None = None, is_log: bool,
) -> None:  # fmt: skip
    """dst = exp(src - max) / sum, for each row."""
    name = "LogSoftMax" if is_log else "SoftMax"
    require_one_type(name, dst, src)
    require_statistics(name, src, sumTensor, maxTensor)
    count, rows, pitch = size = rows_of(name, shape, isDataFormatNZ, isBasicBlock)
    source, result = reading_rows(src, *size), writing_rows(dst, *size)
    statistics = [Statistic(writing, each, rows) for each in (sumTensor, maxTensor) if each is not None]
    reuses = isReuseSource and not statistics and src.dtype == F32

    def one(i: IRValue) -> None:
        row = source + i * pitch
        top, flaw = over(LARGEST, row, count), row.flaw(count)
        total = over(ADD, row, count, lambda x: exp(x - top))

        def formula(x: IRValue) -> IRValue:
            share = maths.divide(exp(x - top), x.like(total), F32)
            return maths.log(share, F32, base=10) if is_log else share

        write_row(result + i * pitch, [row], count, flaw, formula)
        for statistic, value in zip(statistics, (total, top), strict=False):
            statistic.write(i, value, flaw)
        if reuses:
            spoil(row, 4 * count, result, size.extent)

    vec.repeat(rows, one)
    size.charge(8)
    # The scratch has the sums of the rows, and after them the powers. Float sums stay in their own tensor.
    is_packed = pack_short_rows(size, src, isBasicBlock)
    sums = where(is_packed, 0, rows * statistics[0].width if statistics else rounded_up(rows, 8))
    unused = sums if statistics and sumTensor.dtype == F32 else 0
    spoil_floats(sharedTmpBuffer, unused, sums - unused + (0 if reuses else size.extent), result, size)


_BASIC = "T, isReuseSource, isBasicBlock"


def with_statistics(template: str, parameters: str, *statistics: str) -> tuple[str, str]:
    """The statistics have the type T, or they are floats where the other tensors are halves."""
    mixed = (tensors("float" if each in statistics else "half", each) for each in parameters.split(", "))
    return f"<{template}>({parameters}, {REST})", f"<{template}>({', '.join(mixed)}, {REST})"


_FULL = with_statistics(
    f"{_BASIC}, isDataFormatNZ, config", "dst, sumTensor, maxTensor, src", "sumTensor", "maxTensor"
)
enter("SoftMax", Variant(_softmax, {"is_log": False}), _FULL, dtypes=USUAL)
enter(
    "SoftMax",
    Variant(_softmax, {"sumTensor": None, "maxTensor": None, "is_log": False}),
    f"<{_BASIC}, config>(dst, src, {REST})",
    dtypes=USUAL,
)
enter(
    "LogSoftMax",
    Variant(
        _softmax,
        {"isBasicBlock": False, "config": None, "is_log": True},
        "dst = the logarithm of SoftMax, to the base 10.",
        {"tiling": LogSoftMaxTiling},
    ),
    f"<T, isReuseSource, isDataFormatNZ>(dst, sumTensor, maxTensor, src, {REST})",
    Scratch.REQUIRED,
    dtypes=USUAL,
)


@high_level(tuple(each.replace("isReuseSource", REUSE) for each in _FULL), dtypes=USUAL)
def SimpleSoftMax(
    dst: Local, sumTensor: Local, maxTensor: Local, src: Local, sharedTmpBuffer: Local, tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo, *, isBasicBlock: bool = False, isDataFormatNZ: bool = False,
    config: SoftmaxConfig | None = None,
) -> None:  # fmt: skip
    """dst = exp(src - max) / sum, with the sums and maxima given. It takes all of `srcM` rows of `srcK`."""
    require_one_type("SimpleSoftMax", dst, src)
    require_statistics("SimpleSoftMax", src, sumTensor, maxTensor)
    whole = SoftMaxShapeInfo(*shape[:2], *shape[:2])
    count, rows, pitch = size = rows_of("SimpleSoftMax", whole, isDataFormatNZ, isBasicBlock)
    sums, tops = (Statistic(reading, each, rows) for each in (sumTensor, maxTensor))
    source, result = reading_rows(src, *size), writing_rows(dst, *size)

    def one(i: IRValue) -> None:
        total, top, flaw = sums[i].get(None), tops[i].get(None), either(sums[i].flaw(1), tops[i].flaw(1))
        row = source + i * pitch
        write_row(
            result + i * pitch, [row], count, flaw, lambda x: maths.divide(exp(x - top), x.like(total), F32)
        )

    vec.repeat(rows, one)
    size.charge(3)


@high_level(
    f"<T, T2, isDataFormatNZ, uint8_t stepSizeMode = 0>(softMaxRes, {tensors('T2', 'maxTensor')}, fromBits,"
    " const T to, shape)",
    dtypes=USUAL,
)
def AdjustSoftMaxRes(
    softMaxRes: Local, maxTensor: Local, fromBits: UInt32, to: Scalar, shape: SoftMaxShapeInfo,
    *, isDataFormatNZ: bool = False, stepSizeMode: int = 0,
) -> bool:  # fmt: skip
    """Fill with `to` each row whose maximum has the bits `fromBits`, and tell whether any had.

    With a `stepSizeMode` other than 0, each maximum is one element.
    """
    require_statistics("AdjustSoftMaxRes", softMaxRes, maxTensor)
    if isDataFormatNZ:
        lacks("AdjustSoftMaxRes in the NZ format")
    count = length(shape.srcK)
    rows, real_rows = where(count > 0, length(shape.srcM), 0), length(shape.oriSrcM)
    tops, bits = Statistic(reading, maxTensor, rows, stepSizeMode != 0), unsigned(maxTensor.itemsize)
    result, filler = writing_rows(softMaxRes, count, rows, count), scalar(to, softMaxRes.dtype).splat(LANES)

    def one(i: IRValue) -> IRValue:
        tops[i].consume(where(i < real_rows, 1, 0))  # nothing writes the maxima of rows that only pad
        flaw = tops[i].flaw(1)
        is_met = (tops[i].bits(None).view(bits) == fromBits.astype(bits)) & (flaw == 0)
        write_row(result + i * count, [], where(is_met | (flaw != 0), count, 0), flaw, lambda: filler)
        return integer(is_met)

    found = in_turn(ADD, integer(0), rows, one)
    charge(1, rows * count * result.size)
    order_pipes(V, S)
    return found != 0  # type: ignore[return-value]


def _gradient(name: str, dst: Pointer, grad: Pointer, src: Pointer, size: Rows, is_front: bool) -> None:
    require_one_type(name, dst, grad, src)
    count, rows, pitch = size
    given = [reading_rows(each, *size) for each in (grad, src)]
    result = Statistic(writing, dst, rows) if is_front else writing_rows(dst, *size)

    def one(i: IRValue) -> None:
        g, y = (each + i * pitch for each in given)
        total = row_in_turn(ADD, count, lambda at: (g + at).get(ROW_LANES) * (y + at).get(ROW_LANES))
        flaw = either(g.flaw(count), y.flaw(count))
        if isinstance(result, Statistic):
            result.write(i, total, flaw)
        else:
            write_row(result + i * pitch, [g, y], count, flaw, lambda g, y: y * (g - total))

    vec.repeat(rows, one)
    size.charge(2 if is_front else 4)


@high_level(
    f"<T, {REUSE}, isDataFormatNZ>(dst, grad, src, sharedTmpBuffer, tiling, bool isFront = false, {SHAPE})",
    dtypes=USUAL,
)
def SoftmaxGrad(
    dst: Local, grad: Local, src: Local, sharedTmpBuffer: Local, tiling: SoftMaxTiling, isFront: bool,
    shape: SoftMaxShapeInfo, *, isDataFormatNZ: bool = False,
) -> None:  # fmt: skip
    """dst = (grad - sum(grad * src)) * src, for each row. With `isFront` it is SoftmaxGradFront."""
    operands = "SoftmaxGrad", dst, grad, src, rows_of("SoftmaxGrad", shape, isDataFormatNZ)
    if isinstance(isFront, int):
        return _gradient(*operands, bool(isFront))
    vec.branch(integer(isFront) != 0, lambda: _gradient(*operands, True), lambda: _gradient(*operands, False))


@high_level(f"<T, bool isBasicBlock = false, isDataFormatNZ>(dst, grad, src, {REST})", dtypes=USUAL)
def SoftmaxGradFront(
    dst: Local, grad: Local, src: Local, sharedTmpBuffer: Local, tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo, *, isDataFormatNZ: bool = False,
) -> None:  # fmt: skip
    """dst gets sum(grad * src) of each row."""
    _gradient("SoftmaxGradFront", dst, grad, src, rows_of("SoftmaxGradFront", shape, isDataFormatNZ), True)
