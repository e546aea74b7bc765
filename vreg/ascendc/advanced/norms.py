"""Normalisations. They compute in float32, and add in the order of `folding`."""

from collections.abc import Callable, Sequence
from typing import Any

from vreg.ascendc.advanced import row_options as options
from vreg.ascendc.advanced.families import REUSE, Variant, enter, high_level, tensors
from vreg.ascendc.advanced.folding import ADD, ROW_LANES, fold_row, power_at_most
from vreg.ascendc.advanced.tiles import (
    Count,
    Tile,
    charge,
    either,
    elementwise,
    first_lanes,
    length,
    reading,
    require_type,
    scalar,
    spoil,
    write_one,
    write_row,
    writing,
)
from vreg.ascendc.advanced.tilings import LayerNormSeparateTiling, RmsNormTiling
from vreg.dtypes import BOOL, F16, F32, F64, FLOATS, I32, U8
from vreg.emit.operands import Local, Scalar
from vreg.emit.pointer import Pointer
from vreg.native import vec
from vreg.native.vec import IRValue, const, where
from vreg.numerics import maths

WEIGHTS = "const LocalTensor<U>& gamma, const LocalTensor<U>& beta"


def _total(row: Tile, count: Count, term: Callable[[IRValue], IRValue]) -> IRValue:
    return fold_row(ADD, count, lambda start: term((row + start).get(ROW_LANES)), F32)


def _inverse_root(x: IRValue) -> IRValue:
    return (1 / vec.call("sqrt", x.astype(F64))).astype(F32)


class _Scaling:
    """(x - mean) * rstd * gamma + beta, for rows of one shape."""

    def __init__(
        self, operands: Sequence[Pointer], config: Any, rows: IRValue, count: IRValue, pitch: IRValue
    ) -> None:
        output, x, gamma, beta = operands
        require_type("inputX", [output.dtype], x)
        self.count, self.pitch, self.config = count, pitch, config
        self.source, self.result = reading(x, count, rows, pitch), writing(output, count, rows, pitch)
        used = [gamma] * (not config.isNoGamma) + [beta] * (not config.isNoBeta)
        require_type("gamma and beta", dict.fromkeys([x.dtype, F32]), *used)
        self.weights = [reading(each, count) for each in used]

    def write(self, i: IRValue, mean: IRValue, rstd: IRValue, flaw: IRValue) -> None:
        def formula(x: IRValue, *weights: IRValue) -> IRValue:
            y = (x - mean) * rstd
            if len(weights) == 2:
                return maths.fma(y, weights[0], weights[1], F32)
            return y if not weights else y + weights[0] if self.config.isNoGamma else y * weights[0]

        start = i * self.pitch
        write_row(self.result + start, [self.source + start, *self.weights], self.count, flaw, formula)


@high_level(
    f"<U, T, {REUSE}, config>(output, {tensors('float', 'outputRstd', 'inputMean', 'inputVariance')}, inputX,"
    f" {WEIGHTS}, sharedTmpBuffer, epsilon, para)",
    dtypes=FLOATS,
)
def Normalize(
    output: Local, outputRstd: Local, inputMean: Local, inputVariance: Local, inputX: Local, gamma: Local,
    beta: Local, sharedTmpBuffer: Local, epsilon: float, para: options.NormalizePara,
    *, config: options.NormalizeConfig | None = None,
) -> None:  # fmt: skip
    """For each row, rstd = 1 / sqrt(variance + epsilon) and output = (x - mean) * rstd * gamma + beta."""
    config = config or options.NormalizeConfig()
    require_type("the statistics", [F32], outputRstd, inputMean, inputVariance)
    rows, count, pitch = map(length, para if config.aLength == -1 else (config.aLength, *para[1:]))
    means, variances = (reading(each, rows, align=4) for each in (inputMean, inputVariance))
    rstds = writing(outputRstd, rows, align=4)
    scaling = _Scaling((output, inputX, gamma, beta), config, rows, count, pitch)

    def one(i: IRValue) -> None:
        rstd, flaw = _inverse_root((variances + i).get(None) + scalar(epsilon, F32)), (variances + i).flaw(1)
        scaling.write(i, (means + i).get(None), rstd, either(flaw, (means + i).flaw(1)))
        write_one(rstds + i, rstd, flaw)

    vec.repeat(rows, one)
    charge(3, 4 * rows * count)


@high_level(
    f"<U, T, {REUSE}, config>(output, {tensors('float', 'outputMean', 'outputRstd')}, inputX,"
    f" {WEIGHTS}, epsilon, sharedTmpBuffer, para, tiling)",
    dtypes=FLOATS,
)
def LayerNorm(
    output: Local, outputMean: Local, outputRstd: Local, inputX: Local, gamma: Local, beta: Local,
    epsilon: float, sharedTmpBuffer: Local, para: options.LayerNormPara, tiling: LayerNormSeparateTiling,
    *, config: options.LayerNormConfig | None = None,
) -> None:  # fmt: skip
    """Normalize, with each row's own mean and variance."""
    config = config or options.LayerNormConfig()
    require_type("the statistics", [F32], outputMean, outputRstd)
    rows, count, pitch = map(length, (para.aLength, tiling.rLength, para.rLengthWithPadding))
    means, spreads = (writing(each, rows, align=4) for each in (outputMean, outputRstd))
    scaling = _Scaling((output, inputX, gamma, beta), config, rows, count, pitch)
    before, after = scalar(tiling.k2Rec, F32), scalar(tiling.k2RRec, F32)

    def one(i: IRValue) -> None:
        row = scaling.source + i * pitch
        mean, flaw = _total(row, count, lambda x: x * before) * after, row.flaw(count)
        variance = _total(row, count, lambda x: (x - mean) * (x - mean) * before) * after
        rstd = _inverse_root(variance + scalar(epsilon, F32))
        scaling.write(i, mean, rstd, flaw)
        write_one(means + i, mean, flaw)
        write_one(spreads + i, rstd if config.isOutputRstd else variance, flaw)

    vec.repeat(rows, one)
    charge(8, 4 * rows * count)
    spoil(sharedTmpBuffer, 4 * rows, scaling.result, rows * pitch)


@high_level(
    "<T, bool isBasicBlock = false>(dst, src, gamma, sharedTmpBuffer, epsilon, tiling)", dtypes=(F16, F32)
)
def RmsNorm(
    dst: Local, src: Local, gamma: Local, sharedTmpBuffer: Local, epsilon: Scalar, tiling: RmsNormTiling
) -> None:
    """dst = src / sqrt(mean(src * src) + epsilon) * gamma, for each row."""
    count, pitch, batch = map(length, (tiling.originalHLength, tiling.hLength, tiling.mainBsLength))
    rows = vec.minimum(batch, 2**30) * length(tiling.loopRound) + length(tiling.tailBsLength)
    rows = where((count > 0) & (pitch > 0), rows, 0)
    source, weights, result = (
        reading(src, count, rows, pitch),
        reading(gamma, count),
        writing(dst, count, rows, pitch),
    )

    def one(i: IRValue) -> None:
        row = source + i * pitch
        square = _total(row, count, lambda x: x * x) * scalar(tiling.reciprocalOfHLength, F32)
        scale = _inverse_root(square + scalar(epsilon, src.dtype))
        write_row(result + i * pitch, [row, weights], count, row.flaw(count), lambda x, g: x * scale * g)

    vec.repeat(rows, one)
    charge(6, 4 * rows * count)
    spoil(sharedTmpBuffer, 4 * vec.minimum(batch, rows), result, rows * pitch)


_STATISTICS = ("outputMean", "outputVariance", "inputMean", "inputVariance")


@high_level(
    f"<T, U, {REUSE}, config>({tensors('U', *_STATISTICS)}, inputX, sharedTmpBuffer, para)",
    dtypes=[F32],
)
def WelfordUpdate(
    outputMean: Local, outputVariance: Local, inputMean: Local, inputVariance: Local, inputX: Local,
    sharedTmpBuffer: Local, para: options.WelfordUpdateParam,
    *, config: options.WelfordUpdateConfig | None = None,
) -> None:  # fmt: skip
    """Add one sample to each running mean, and to each running sum of squared deviations."""
    require_type("the statistics", [F32], outputVariance, inputMean, inputVariance)
    require_type("inputX", FLOATS, inputX)
    count = length(para.abComputeLength)

    def update(mean: IRValue, squares: IRValue, x: IRValue) -> tuple[IRValue, IRValue]:
        moved = (x - mean) * scalar(para.nRec, F32) + mean
        return moved, (x - mean) * (x - moved) + squares

    elementwise(update, [outputMean, outputVariance], [inputMean, inputVariance, inputX], count, 6)
    if config and config.isInplace:
        rest = vec.maximum(length(para.abLength) - count, 0)
        for new, old in ((outputMean, inputMean), (outputVariance, inputVariance)):
            source, target = reading(old + count, rest, align=4), writing(new + count, rest, align=4)
            write_row(target, [source], rest, rest.like(0), lambda x: x)


def _finalize(
    outputMean: Local, outputVariance: Local, inputMean: Local, inputVariance: Local, counts: Local,
    sharedTmpBuffer: Local, para: options.WelfordFinalizePara,
    *, config: options.WelfordFinalizeConfig | None = None,
) -> None:  # fmt: skip
    """Merge running statistics into one mean and one variance. `counts` has the samples of each."""
    if (
        counts is not None and counts.dtype == U8
    ):  # in Python, only its type tells the scratch from the counts
        counts, sharedTmpBuffer = sharedTmpBuffer, counts
    require_type("the statistics", [F32], outputVariance, inputMean, inputVariance)
    require_type("the counts", [I32], counts)
    head, tail = length(para.headCountLength), length(para.tailCountLength)
    is_even = (length(para.tailCount) == 0) | (tail == 0) if counts is None else const(0, BOOL)
    count = where(is_even, head, length(para.abLength)) if counts is None else head + tail
    means, squares = reading(inputMean, count), reading(inputVariance, count)
    samples = None if counts is None else reading(counts, count)
    whole = (2 * power_at_most(count)).astype(F32)  # terms are scaled down by this, so that no sum overflows

    def weights(start: IRValue) -> IRValue:
        if samples:
            return (samples + start).get(ROW_LANES).astype(F32)
        first, second, even = (length(x).astype(F32) for x in (para.headCount, para.tailCount, para.rnLength))
        return where(
            first_lanes(vec.maximum(head - start, 0), ROW_LANES), where(is_even, even, first), second
        )

    def weighted(start: IRValue) -> IRValue:
        return (means + start).get(ROW_LANES) * where(is_even, 1, weights(start)) * (1 / whole)

    def deviations(start: IRValue) -> IRValue:
        distance = (means + start).get(ROW_LANES) - mean
        return (distance * distance * weights(start) + (squares + start).get(ROW_LANES)) * (1 / whole)

    mean = fold_row(ADD, count, weighted, F32) * (
        where(is_even, scalar(para.abRec, F32), scalar(para.rRec, F32)) * whole
    )
    scale = scalar(para.rRecWithCorrection if config and config.isCorrection else para.rRec, F32)
    variance = fold_row(ADD, count, deviations, F32) * (scale * whole)
    flaw = either(*(each.flaw(count) for each in (means, samples) if each))
    flaws = flaw, either(flaw, squares.flaw(count))
    results = [writing(each, 1, align=4) for each in (outputMean, outputVariance)]
    spoil(sharedTmpBuffer, 4 * count, results[0], 1)
    for result, value, each in zip(results, (mean, variance), flaws, strict=True):
        write_one(result, value, each)
    charge(8, 4 * count)


_FINALIZE = f"<{REUSE}, config>({tensors('float', *_STATISTICS)},{{}} sharedTmpBuffer, para)"
enter("WelfordFinalize", _finalize, _FINALIZE.format(" const LocalTensor<int32_t>& counts,"), dtypes=[F32])
enter("WelfordFinalize", Variant(_finalize, {"counts": None}), _FINALIZE.format(""), dtypes=[F32])
