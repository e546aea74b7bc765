"""LayerNorm and its relatives on [B, S, H]. They compute in float32 on all H elements, padding included."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from vreg.ascendc.advanced import norms  # noqa: F401 (its forms of LayerNorm come first)
from vreg.ascendc.advanced.families import REUSE, high_level
from vreg.ascendc.advanced.folding import ADD, ROW_LANES, in_turn, row_in_turn
from vreg.ascendc.advanced.tiles import (
    LANES,
    Tile,
    charge,
    either,
    length,
    product,
    reading,
    reading_rows,
    rounded_up,
    scalar,
    spoil,
    sweep,
    write_one,
    write_row,
    writing,
    writing_rows,
)
from vreg.ascendc.advanced.tilings import (
    DeepNormTiling,
    LayerNormGradBetaTiling,
    LayerNormGradTiling,
    LayerNormTiling,
)
from vreg.ascendc.table import option
from vreg.ascendc.vector.forms import require_one_type
from vreg.dtypes import F16, F32, U32
from vreg.emit.operands import Local, Scalar
from vreg.emit.pointer import Pointer
from vreg.enums import DataFormat
from vreg.faults import KernelError
from vreg.native import vec
from vreg.native.vec import IRValue, const, where
from vreg.numerics import maths

USUAL = (F16, F32)


@option()
class LayerNormGradShapeInfo(NamedTuple):
    """LayerNormGrad takes only ND."""

    dataFormat: DataFormat = DataFormat.ND


_ND = LayerNormGradShapeInfo()


def _shape(tiling: LayerNormTiling | LayerNormGradTiling) -> tuple[IRValue, IRValue, IRValue]:
    """As `reading` takes it."""
    count = length(tiling.hLength)
    return count, where(count > 0, product(length(tiling.bLength), length(tiling.sLength)), 0), count


def _sum(rows: Sequence[Tile], count: IRValue, term: Callable[..., IRValue]) -> IRValue:
    return row_in_turn(ADD, count, lambda at: term(*((each + at).get(ROW_LANES) for each in rows)))


def _normalise(
    results: Sequence[Pointer], inputs: Sequence[Pointer], weights: Sequence[Pointer], epsilon: IRValue,
    tiling: LayerNormTiling, value: Callable[..., IRValue],
) -> None:  # fmt: skip
    """The results are the rows, their means and their variances. What is normalised is `value(*inputs)`."""
    count, rows, _ = shape = _shape(tiling)
    sources, width = [reading_rows(each, *shape) for each in inputs], count.astype(F32)
    factors = [reading(each, where(rows > 0, count, 0)) for each in weights]
    output = writing_rows(results[0], *shape)
    means, variances = (writing(each, rows, align=each.itemsize) for each in results[1:])

    def one(i: IRValue) -> None:
        row = [each + i * count for each in sources]
        mean, flaw = (
            _sum(row, count, lambda *x: value(*x) / width),
            either(*(each.flaw(count) for each in row)),
        )
        variance = _sum(row, count, lambda *x: (away := value(*x) - mean) * away / width)
        spread = vec.call("sqrt", variance + epsilon)

        def formula(gamma: IRValue, beta: IRValue, *x: IRValue) -> IRValue:
            return (value(*x) - mean) / spread * gamma + beta

        write_row(output + i * count, [*factors, *row], count, flaw, formula)
        write_one(means + i, mean, flaw)
        write_one(variances + i, variance, flaw)

    vec.repeat(rows, one)
    charge(7 + 3 * len(inputs), 4 * rows * count)


@high_level(
    f"<T, {REUSE}>(output, outputMean, outputVariance, inputX, gamma, beta, sharedTmpBuffer, const T epsilon,"
    " tiling)",
    "LayerNorm",
    dtypes=USUAL,
)
def _layer_norm(
    output: Local, outputMean: Local, outputVariance: Local, inputX: Local, gamma: Local, beta: Local,
    sharedTmpBuffer: Local, epsilon: Scalar, tiling: LayerNormTiling,
) -> None:  # fmt: skip
    """output = (x - mean) / sqrt(variance + epsilon) * gamma + beta, for each row."""
    results = output, outputMean, outputVariance
    require_one_type("LayerNorm", *results, inputX, gamma, beta)
    _normalise(results, [inputX], [gamma, beta], scalar(epsilon, output.dtype), tiling, lambda x: x)


@high_level(
    "<T, bool isReuseSrc = false, bool isBasicBlock = false>(dst, mean, rstd, src, gx, beta, gamma,"
    " sharedTmpBuffer, const T alpha, const T epsilon, tiling)",
    dtypes=USUAL,
)
def DeepNorm(
    dst: Local, mean: Local, rstd: Local, src: Local, gx: Local, beta: Local, gamma: Local,
    sharedTmpBuffer: Local, alpha: Scalar, epsilon: Scalar, tiling: DeepNormTiling,
) -> None:  # fmt: skip
    """LayerNorm of alpha * src + gx. Despite its name, `rstd` gets the variance."""
    require_one_type("DeepNorm", dst, mean, rstd, src, gx, beta, gamma)
    weight = scalar(alpha, dst.dtype)

    def value(x: IRValue, g: IRValue) -> IRValue:
        return maths.fma(x, x.like(weight), g, F32)

    _normalise((dst, mean, rstd), [src, gx], [gamma, beta], scalar(epsilon, dst.dtype), tiling, value)


@high_level(
    "<T, isReuseSource>(outputPdX, resForGamma, inputDy, inputX, inputVariance, inputMean, inputGamma,"
    " sharedTmpBuffer, T epsilon, tiling, const LayerNormGradShapeInfo& shapeInfo = {})",
    dtypes=USUAL,
)
def LayerNormGrad(
    outputPdX: Local, resForGamma: Local, inputDy: Local, inputX: Local, inputVariance: Local,
    inputMean: Local, inputGamma: Local, sharedTmpBuffer: Local, epsilon: Scalar, tiling: LayerNormGradTiling,
    shapeInfo: LayerNormGradShapeInfo = _ND, *, isReuseSource: bool = False,
) -> None:  # fmt: skip
    """The gradient of LayerNorm for x. resForGamma gets (x - mean) / sqrt(variance + epsilon)."""
    given = inputDy, inputX, inputVariance, inputMean, inputGamma
    require_one_type("LayerNormGrad", outputPdX, resForGamma, *given)
    if shapeInfo.dataFormat is not DataFormat.ND:
        raise KernelError(f"LayerNormGrad takes the format ND, not {shapeInfo.dataFormat.name}")
    count, rows, _ = shape = _shape(tiling)
    used = where(rows > 0, count, 0)
    dys, xs, gammas = reading_rows(inputDy, *shape), reading_rows(inputX, *shape), reading(inputGamma, used)
    variances, means = (reading(each, rows, align=each.itemsize) for each in (inputVariance, inputMean))
    gradients, normalised = (writing_rows(each, *shape) for each in (outputPdX, resForGamma))
    once, twice = (
        length(each).astype(U32).view(F32)
        for each in (tiling.lastDimValueBack, tiling.lastDimValueBackMulTwo)
    )

    def one(i: IRValue) -> None:
        row = dys + i * count, xs + i * count, gammas
        mean, square = (means + i).get(None), (variances + i).get(None) + scalar(epsilon, inputX.dtype)
        rstd, cubed = 1 / vec.call("sqrt", square), 1 / vec.call("sqrt", square * square * square)
        by_variance = _sum(row, count, lambda dy, x, gamma: dy * gamma * ((x - mean) * cubed) * -0.5)
        by_mean = _sum(row, count, lambda dy, x, gamma: -(dy * gamma * rstd))
        by_mean += by_variance * (_sum(row[1:2], count, lambda x: (x - mean) * -2) * once)
        given_flaw = either((means + i).flaw(1), (variances + i).flaw(1))
        flaw = either(given_flaw, *(each.flaw(count) for each in row))
        first, second = gradients + i * count, normalised + i * count
        second.derive(row[1:2], count)
        second.settle(where(given_flaw != 0, count, 0), given_flaw)
        first.settle(count, flaw)

        def trip(at: IRValue, left: IRValue) -> None:  # either result may be where a source is
            dy, x, gamma = ((each + at).get(LANES) for each in row)
            (second + at).put((x - mean) * rstd, left)
            (first + at).put(by_variance * twice * (x - mean) + by_mean * once + dy * gamma * rstd, left)

        sweep(count, trip)

    vec.repeat(rows, one)
    charge(16, 4 * rows * count)
    if not isReuseSource or inputX.dtype != F32:
        return spoil(sharedTmpBuffer, 4 * (rounded_up(used, 8) + used), gradients, rows * count)
    for each in (dys, xs):  # their first rows are the scratch
        is_result = (each.position == gradients.position) | (each.position == normalised.position)
        spoil(each, where(is_result, 0, 4 * used), each, 0)


@high_level(
    f"<T, {REUSE}>(outputPdGamma, outputPdBeta, resForGamma, inputDy, sharedTmpBuffer, tiling)", dtypes=USUAL
)
def LayerNormGradBeta(
    outputPdGamma: Local, outputPdBeta: Local, resForGamma: Local, inputDy: Local, sharedTmpBuffer: Local,
    tiling: LayerNormGradBetaTiling,
) -> None:  # fmt: skip
    """The sums over all rows of dy * resForGamma, and of dy."""
    require_one_type("LayerNormGradBeta", outputPdGamma, outputPdBeta, resForGamma, inputDy)
    count = length(tiling.hLength)
    rows = where(count > 0, length(tiling.bsLength), 0)
    dys, factors = (reading_rows(each, count, rows, count) for each in (inputDy, resForGamma))
    gammas, betas = (writing(each, count) for each in (outputPdGamma, outputPdBeta))
    for target, sources in ((gammas, (dys, factors)), (betas, (dys,))):
        _add_columns(target, sources, rows, count)
    charge(3, 4 * rows * count)


def _add_columns(target: Tile, sources: Sequence[Tile], rows: IRValue, count: IRValue) -> None:
    """target = the sum over rows of the product of the sources."""

    def term(start: IRValue) -> IRValue:
        first, *others = ((each + start).get(LANES) for each in sources)
        return first * others[0] if others else first

    def inherit(i: IRValue) -> None:
        for each in sources:
            target.inherit(each + i * count, count)

    def trip(at: IRValue, left: IRValue) -> None:
        (target + at).put(in_turn(ADD, const(0, F32, LANES), rows, lambda i: term(i * count + at)), left)

    target.derive(sources, where(rows > 0, count, 0))
    target.settle(where(rows > 0, 0, count))
    vec.repeat(rows, inherit)
    sweep(count, trip)
