"""The enumerations, configurations and parameters of the high-level calls that work on rows."""

from enum import Enum
from typing import Annotated, NamedTuple

from vreg.ascendc.table import option
from vreg.dtypes import I32, U32


@option()
class ReducePattern(Enum):
    """For each axis, R if it is reduced and A if it stays. The calls take AR and RA."""

    AR = 0
    RA = 1
    R = 2
    ARA = 3
    ARAR = 4
    ARARA = 5
    ARARAR = 6
    ARARARA = 7
    ARARARAR = 8
    ARARARARA = 9
    RAR = 10
    RARA = 11
    RARAR = 12
    RARARA = 13
    RARARAR = 14
    RARARARA = 15


@option(aliases=("MeanParams",))
class SumParams(NamedTuple):
    """`outter` rows of `n` elements, `inner` elements apart."""

    outter: Annotated[int, U32] = 1
    inner: Annotated[int, U32] = 0
    n: Annotated[int, U32] = 0


@option()
class CumSumAlgorithm(Enum):
    """vreg adds in sequence for both."""

    CUMSUM_ALGORITHM_LINEBYLINE = 0
    CUMSUM_ALGORITHM_SKLANSKY = 1


@option()
class CumSumConfig(NamedTuple):
    """For CumSum."""

    isLastAxis: bool = True
    isReuseSource: bool = False
    outputLastRow: bool = False
    algorithm: CumSumAlgorithm = CumSumAlgorithm.CUMSUM_ALGORITHM_LINEBYLINE


@option()
class CumSumInfo(NamedTuple):
    """`outter` rows of `inner` elements."""

    outter: Annotated[int, U32] = 0
    inner: Annotated[int, U32] = 0


@option()
class PhiloxRandomParams(NamedTuple):
    """`row` rows of `column` numbers, which start `stride` numbers apart in the random sequence."""

    stride: Annotated[int, U32] = 0
    row: Annotated[int, U32] = 0
    column: Annotated[int, U32] = 0


@option()
class SortType(Enum):
    """Both are stable."""

    RADIX_SORT = 0
    MERGE_SORT = 1


@option()
class SortConfig(NamedTuple):
    """For Sort."""

    type: SortType = SortType.RADIX_SORT
    isDescend: bool = False


@option()
class TopKMode(Enum):
    """TOPK_NSMALL is for rows of 32."""

    TOPK_NORMAL = 0
    TOPK_NSMALL = 1


@option()
class TopKAlgo(Enum):
    """For TopK."""

    RADIX_SELECT = 0
    MERGE_SORT = 1


@option()
class TopKOrder(Enum):
    """With UNSET, `isLargest` decides."""

    UNSET = 0
    LARGEST = 1
    SMALLEST = 2


@option()
class TopKConfig(NamedTuple):
    """For TopK."""

    algo: TopKAlgo = TopKAlgo.MERGE_SORT
    order: TopKOrder = TopKOrder.UNSET
    sorted: bool = True


@option()
class TopKInfo(NamedTuple):
    """`outter` rows of `n` elements, `inner` elements apart."""

    outter: Annotated[int, I32] = 1
    inner: Annotated[int, I32] = 0
    n: Annotated[int, I32] = 0


@option()
class LayerNormConfig(NamedTuple):
    """Without `isOutputRstd`, LayerNorm gives the variance instead."""

    isNoBeta: bool = False
    isNoGamma: bool = False
    isOnlyOutput: bool = False
    isOutputRstd: bool = True


@option()
class NormalizeConfig(NamedTuple):
    """An `aLength` other than -1 replaces that of the parameters."""

    reducePattern: ReducePattern = ReducePattern.AR
    aLength: Annotated[int, I32] = -1
    isNoBeta: bool = False
    isNoGamma: bool = False
    isOnlyOutput: bool = False


@option()
class LayerNormPara(NamedTuple):
    """`aLength` rows of `rLength` elements, `rLengthWithPadding` elements apart."""

    aLength: Annotated[int, U32] = 0
    rLength: Annotated[int, U32] = 0
    rLengthWithPadding: Annotated[int, U32] = 0


@option()
class NormalizePara(NamedTuple):
    """`aLength` rows of `rLength` elements, `rLengthWithPadding` elements apart."""

    aLength: Annotated[int, U32] = 0
    rLength: Annotated[int, U32] = 0
    rLengthWithPadding: Annotated[int, U32] = 0


@option(has_constructor=True)
class WelfordUpdateConfig(NamedTuple):
    """With `isInplace`, the elements past `abComputeLength` are copied."""

    isInplace: bool = False


@option()
class WelfordUpdateParam(NamedTuple):
    """The first `abComputeLength` of `abLength` elements get their n-th sample. `nRec` is 1 / n."""

    rnLength: Annotated[int, U32] = 0
    abLength: Annotated[int, U32] = 0
    abComputeLength: Annotated[int, U32] = 0
    nRec: float = 0.0


@option(has_constructor=True)
class WelfordFinalizeConfig(NamedTuple):
    """With `isCorrection`, the variance is scaled by `rRecWithCorrection`."""

    isCorrection: bool = False


@option()
class WelfordFinalizePara(NamedTuple):
    """The first `headCountLength` elements had `headCount` samples each, and the rest `tailCount`."""

    rnLength: Annotated[int, U32] = 0
    abLength: Annotated[int, U32] = 0
    headCount: Annotated[int, U32] = 0
    headCountLength: Annotated[int, U32] = 0
    tailCount: Annotated[int, U32] = 0
    tailCountLength: Annotated[int, U32] = 0
    abRec: float = 0.0
    rRec: float = 0.0
    rRecWithCorrection: float = 0.0


@option()
class SoftmaxMode(Enum):
    """Whether the statistics of a row each fill a block, or one element. Only SoftmaxFlashV2 reads it."""

    SOFTMAX_NORMAL = 0
    SOFTMAX_OUTPUT_WITHOUT_BRC = 1


@option(has_constructor=True)
class SoftmaxConfig(NamedTuple):
    """For SoftMax."""

    isCheckTiling: bool = True
    oriSrcM: Annotated[int, U32] = 0
    oriSrcK: Annotated[int, U32] = 0
    mode: SoftmaxMode = SoftmaxMode.SOFTMAX_NORMAL


@option()
class SoftMaxShapeInfo(NamedTuple):
    """`oriSrcM` of `srcM` rows, each of `oriSrcK` elements, `srcK` elements apart."""

    srcM: Annotated[int, U32] = 0
    srcK: Annotated[int, U32] = 0
    oriSrcM: Annotated[int, U32] = 0
    oriSrcK: Annotated[int, U32] = 0


@option()
class SoftMaxParams(NamedTuple):
    """For SoftmaxFlashV3. This is piece number `loopCnt` of each row, counted from 1."""

    srcM: Annotated[int, U32] = 0
    srcK: Annotated[int, U32] = 0
    oriSrcM: Annotated[int, U32] = 0
    oriSrcK: Annotated[int, U32] = 0
    loopCnt: Annotated[int, U32] = 1
    splitMeanCnt: Annotated[int, U32] = 8
    alpha: float = 0.9375
