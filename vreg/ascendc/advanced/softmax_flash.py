"""SoftMax of long rows, a piece at a time."""

from collections.abc import Callable

from vreg.ascendc.advanced.families import REUSE, Scratch, Variant, enter, high_level, tensors
from vreg.ascendc.advanced.folding import ADD, LARGEST, ROW_LANES, by_pairs, in_turn, row_in_turn
from vreg.ascendc.advanced.row_options import SoftmaxConfig, SoftmaxMode, SoftMaxParams, SoftMaxShapeInfo
from vreg.ascendc.advanced.softmax import (
    REST,
    USUAL,
    Rows,
    Statistic,
    exp,
    over,
    pack_short_rows,
    require_statistics,
    rows_of,
    spoil_floats,
    with_statistics,
)
from vreg.ascendc.advanced.tiles import (
    LANES,
    Tile,
    either,
    length,
    reading,
    reading_rows,
    require,
    require_type,
    rounded_up,
    scalar,
    sweep,
    write_row,
    writing,
    writing_rows,
)
from vreg.ascendc.advanced.tilings import SoftMaxTiling
from vreg.ascendc.vector.forms import require_one_type
from vreg.dtypes import F16, F32
from vreg.emit.operands import Local
from vreg.emit.pointer import Pointer
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.vec import IRValue, where

PARTS = 8  # of a row in SoftmaxFlashV3


def _flash_v2(
    dst: Local, outReduceMax: Local, expSumTensor: Local, maxTensor: Local, src: Local, expMaxTensor: Local,
    inExpSumTensor: Local, inMaxTensor: Local, sharedTmpBuffer: Local, tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo, *, isUpdate: bool = False, isBasicBlock: bool = False,
    isDataFormatNZ: bool = False, config: SoftmaxConfig | None = None,
) -> None:  # fmt: skip
    """The same for SOFTMAX_OUTPUT_WITHOUT_BRC. With `isUpdate`, outReduceMax gets the maxima of src alone."""
    name, config = "SoftmaxFlashV2", config or SoftmaxConfig()
    is_single = config.mode is SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC
    if outReduceMax is not None and not is_single:
        raise KernelError(f"{name} with outReduceMax needs the mode SOFTMAX_OUTPUT_WITHOUT_BRC")
    require_one_type(name, dst, src, expMaxTensor)
    require_statistics(name, src, outReduceMax, expSumTensor, maxTensor, inExpSumTensor, inMaxTensor)
    trusted = tiling.srcK if outReduceMax is not None or not config.isCheckTiling else None
    count, rows, pitch = size = rows_of(name, shape, isDataFormatNZ, isBasicBlock, trusted)
    source, result = reading_rows(src, *size), writing_rows(dst, *size)

    def claimed(claim: Callable[..., Tile], *given: Pointer | None) -> list[Statistic]:
        return [Statistic(claim, each, rows, is_single) for each in given if each is not None]

    earlier = claimed(reading, inExpSumTensor, inMaxTensor) if isUpdate else []
    sums, tops, *others = claimed(
        writing, expSumTensor, maxTensor, *[expMaxTensor, outReduceMax] * bool(isUpdate)
    )

    def one(i: IRValue) -> None:
        row = source + i * pitch
        own = top = over(LARGEST, row, count)
        own_flaw = flaw = sum_flaw = row.flaw(count)
        if earlier:
            old_sum, old_top = (each[i].get(None) for each in earlier)
            top, flaw = LARGEST.combine(own, old_top), either(flaw, earlier[1][i].flaw(1))
            factor, sum_flaw = exp(old_top - top), either(flaw, earlier[0][i].flaw(1))
        total = over(ADD, row, count, lambda x: exp(x - top))
        write_row(result + i * pitch, [row], count, flaw, lambda x: exp(x - top))
        sums.write(i, total + factor * old_sum if earlier else total, sum_flaw)
        tops.write(i, top, flaw)
        if earlier:
            for statistic, given in zip(others, [(factor, flaw), (own, own_flaw)], strict=False):
                statistic.write(i, *given)

    vec.repeat(rows, one)
    size.charge(5)
    if not isUpdate:
        first = where(pitch == 8, 0, rows * pitch + rounded_up(rows, 8))
        spoil_floats(
            sharedTmpBuffer, first, where(pack_short_rows(size, src, isBasicBlock), 2 * rows, 0), result, size
        )


_FLASH = f"isUpdate, {REUSE}, isBasicBlock, isDataFormatNZ, config"
_RUNNING = "expSumTensor, maxTensor, src, expMaxTensor, inExpSumTensor, inMaxTensor"
enter(
    "SoftmaxFlashV2",
    Variant(
        _flash_v2,
        {"outReduceMax": None},
        "dst = exp(src - max), with each row's sum and maximum. With `isUpdate` those take in the ones given,"
        " and expMaxTensor gets exp(old max - max).",
    ),
    with_statistics(
        f"T, {_FLASH}", f"dst, {_RUNNING}", "expSumTensor", "maxTensor", "inExpSumTensor", "inMaxTensor"
    ),
    Scratch.OF_BYTES,
    dtypes=USUAL,
)
enter("SoftmaxFlashV2", _flash_v2, f"<T, {_FLASH}>(dst, outReduceMax, {_RUNNING}, {REST})", dtypes=USUAL)


def _part_means(row: Tile, count: IRValue) -> IRValue:
    """As in the library, each of the first 8 registers starts a part, and later ones add a block to each."""
    first = vec.concat(*(by_pairs(ADD, (row + k * ROW_LANES).get(ROW_LANES), PARTS) for k in range(PARTS)))
    sums = in_turn(ADD, first, (count >> 6) - PARTS, lambda k: (row + (k + PARTS) * ROW_LANES).get(ROW_LANES))
    return by_pairs(ADD, sums, PARTS) * (1 / count.quotient(PARTS).astype(F32))


@high_level(
    f"<T, U, {_FLASH}>(dst, {tensors('U', 'meanTensor', 'expSumTensor', 'maxTensor')}, src, expMaxTensor,"
    f" {tensors('U', 'inMeanTensor', 'inExpSumTensor', 'inMaxTensor')}, sharedTmpBuffer, tiling, params)",
    dtypes=[F16],
)
def SoftmaxFlashV3(
    dst: Local, meanTensor: Local, expSumTensor: Local, maxTensor: Local, src: Local, expMaxTensor: Local,
    inMeanTensor: Local, inExpSumTensor: Local, inMaxTensor: Local, sharedTmpBuffer: Local,
    tiling: SoftMaxTiling, params: SoftMaxParams, *, isUpdate: bool = False, isBasicBlock: bool = False,
    isDataFormatNZ: bool = False, config: SoftmaxConfig | None = None,
) -> None:  # fmt: skip
    """SoftmaxFlashV2 of rows whose eight parts are shifted by their means. The shape is that of `tiling`."""
    name, given = "SoftmaxFlashV3", (inMeanTensor, inExpSumTensor, inMaxTensor)
    require_one_type(name, dst, src, expMaxTensor)
    require_type("the statistics", [F32], meanTensor, expSumTensor, maxTensor, *given)
    rows, count, parts, number = map(length, (tiling.srcM, tiling.srcK, params.splitMeanCnt, params.loopCnt))
    require(parts == PARTS, f"{name} takes a splitMeanCnt of {PARTS}, not {{}}", parts)
    is_legal = (count >= PARTS * ROW_LANES) & (count & ROW_LANES - 1 == 0)
    require(is_legal, f"the srcK of {name}'s tiling must be a multiple of 64 from 512 up, not {{}}", count)
    size, alpha, pieces = Rows(count, rows, count), scalar(params.alpha, F32), number.astype(F32)
    source, result, ratio = reading(src, *size), writing(dst, *size), alpha / (1 - alpha)
    earlier = [Statistic(reading, each, rows) for each in given if isUpdate]
    written = (meanTensor, expSumTensor, maxTensor, *[expMaxTensor] * bool(isUpdate))
    statistics = [Statistic(writing, each, rows) for each in written]

    def one(i: IRValue) -> None:
        row, target = source + i * count, result + i * count
        flaw = either(row.flaw(count), *(each[i].flaw(1) for each in earlier))
        means = _part_means(row, count)
        mean = by_pairs(ADD, means) * (1 / PARTS)
        shifts = (mean - means) * ratio

        def shifted(start: IRValue, lanes: int = ROW_LANES) -> IRValue:
            places = ((start + lane).quotient(count.quotient(PARTS)) for lane in range(0, lanes, 8))
            return (row + start).get(lanes) - vec.concat(*(shifts[each].splat(8) for each in places))

        top = base = row_in_turn(LARGEST, count, shifted)
        if earlier:
            old_mean, old_sum, old_top = (each[i].get(None) for each in earlier)
            own_mean, mean = mean, (old_mean * (pieces - 1) + mean) * (1 / pieces)
            own_shift, old_top = (own_mean - mean) * ratio, old_top + (old_mean - mean) * ratio
            top = LARGEST.combine(old_top, own_shift + top)
            base = top - own_shift
        total = row_in_turn(ADD, count, lambda start: exp(shifted(start) - base))
        sweep(count, lambda at, _: (target + at).put(exp(shifted(at, LANES) - base)))
        target.settle(count, flaw)
        factors = [exp(old_top - base)] if earlier else []
        total = factors[0] * old_sum + total if earlier else total
        for statistic, value in zip(statistics, (mean, total, top, *factors), strict=True):
            statistic.write(i, value, flaw)

    vec.repeat(rows, one)
    size.charge(8)
    spoil_floats(sharedTmpBuffer, 0, rows * (ROW_LANES + count + 8 * bool(isUpdate)), result, size)
