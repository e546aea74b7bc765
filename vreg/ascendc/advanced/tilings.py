"""The structs of the vendor's kernel_tiling.h, which operators embed in their own tiling data."""

from typing import Annotated, NamedTuple

from vreg.ascendc.table import OPTIONS, option
from vreg.dtypes import I32, U16, U32

tiling = option(namespace="")


def library_structs() -> set[str]:
    return {kind.__name__ for kind in OPTIONS if kind.__module__ == __name__}


@tiling
class SoftMaxTiling(NamedTuple):
    """SoftMax takes its shape from SoftMaxShapeInfo instead."""

    srcM: Annotated[int, U32] = 0
    srcK: Annotated[int, U32] = 0
    srcSize: Annotated[int, U32] = 0
    outMaxM: Annotated[int, U32] = 0
    outMaxK: Annotated[int, U32] = 0
    outMaxSize: Annotated[int, U32] = 0
    splitM: Annotated[int, U32] = 0
    splitK: Annotated[int, U32] = 0
    splitSize: Annotated[int, U32] = 0
    reduceM: Annotated[int, U32] = 0
    reduceK: Annotated[int, U32] = 0
    reduceSize: Annotated[int, U32] = 0
    rangeM: Annotated[int, U32] = 0
    tailM: Annotated[int, U32] = 0
    tailSplitSize: Annotated[int, U32] = 0
    tailReduceSize: Annotated[int, U32] = 0


@tiling
class LayerNormTiling(NamedTuple):
    """For the LayerNorm of a [B, S, H] tensor."""

    bLength: Annotated[int, U32] = 0
    sLength: Annotated[int, U32] = 0
    hLength: Annotated[int, U32] = 0
    originalHLength: Annotated[int, U32] = 0
    inputXSize: Annotated[int, U32] = 0
    meanVarSize: Annotated[int, U32] = 0
    numberOfTmpBuf: Annotated[int, U32] = 0
    meanTmpTensorPos: Annotated[int, U32] = 0
    meanTmpTensorSize: Annotated[int, U32] = 0
    varianceTmpTensorPos: Annotated[int, U32] = 0
    varianceTmpTensorSize: Annotated[int, U32] = 0
    tmpBufSize: Annotated[int, U32] = 0
    oneTmpSize: Annotated[int, U32] = 0
    firstTmpStartPos: Annotated[int, U32] = 0
    secondTmpStartPos: Annotated[int, U32] = 0
    thirdTmpStartPos: Annotated[int, U32] = 0
    loopRound: Annotated[int, U32] = 0
    inputRoundSize: Annotated[int, U32] = 0
    inputTailSize: Annotated[int, U32] = 0
    inputTailPos: Annotated[int, U32] = 0
    meanVarRoundSize: Annotated[int, U32] = 0
    meanVarTailSize: Annotated[int, U32] = 0
    meanVarTailPos: Annotated[int, U32] = 0
    bshCurLength: Annotated[int, U32] = 0
    bsCurLength: Annotated[int, U32] = 0
    lastDimValueBack: float = 0.0


@tiling
class LayerNormSeparateTiling(NamedTuple):
    """LayerNorm takes rows of `rLength`, and a mean is `k2RRec` times the sum of `k2Rec` times each value."""

    aLength: Annotated[int, U32] = 0
    rLength: Annotated[int, U32] = 0
    halfAddRepeatTimes: Annotated[int, U32] = 0
    rHeadLength: Annotated[int, U32] = 0
    k2Rec: float = 0.0
    k2RRec: float = 0.0
    inputXSize: Annotated[int, U32] = 0
    meanVarSize: Annotated[int, U32] = 0
    numberOfTmpBuf: Annotated[int, U32] = 0
    varianceTmpTensorPos: Annotated[int, U32] = 0
    varianceTmpTensorSize: Annotated[int, U32] = 0
    tmpBufSize: Annotated[int, U32] = 0
    oneTmpSize: Annotated[int, U32] = 0
    firstTmpStartPos: Annotated[int, U32] = 0
    secondTmpStartPos: Annotated[int, U32] = 0
    thirdTmpStartPos: Annotated[int, U32] = 0
    loopRound: Annotated[int, U32] = 0
    inputRoundSize: Annotated[int, U32] = 0
    inputTailSize: Annotated[int, U32] = 0
    inputTailPos: Annotated[int, U32] = 0
    meanVarRoundSize: Annotated[int, U32] = 0
    meanVarTailSize: Annotated[int, U32] = 0
    meanVarTailPos: Annotated[int, U32] = 0
    arCurLength: Annotated[int, U32] = 0
    aCurLength: Annotated[int, U32] = 0
    rValueBack: float = 0.0


@tiling
class RmsNormTiling(NamedTuple):
    """RmsNorm takes `loopRound` times `mainBsLength` rows, and then `tailBsLength` more."""

    bLength: Annotated[int, U32] = 0
    sLength: Annotated[int, U32] = 0
    hLength: Annotated[int, U32] = 0
    originalHLength: Annotated[int, U32] = 0
    reciprocalOfHLength: float = 0.0
    mainBshLength: Annotated[int, U32] = 0
    mainBsLength: Annotated[int, U32] = 0
    mainBsLengthAlign: Annotated[int, U32] = 0
    loopRound: Annotated[int, U32] = 0
    inputTailPos: Annotated[int, U32] = 0
    tailBshLength: Annotated[int, U32] = 0
    tailBsLength: Annotated[int, U32] = 0


@tiling
class TopkTiling(NamedTuple):
    """TopK takes its shape from TopKInfo instead."""

    tmpLocalSize: Annotated[int, I32] = 0
    allDataSize: Annotated[int, I32] = 0
    innerDataSize: Annotated[int, I32] = 0
    sortRepeat: Annotated[int, U32] = 0
    mrgSortRepeat: Annotated[int, I32] = 0
    kAlignFourBytes: Annotated[int, I32] = 0
    kAlignTwoBytes: Annotated[int, I32] = 0
    maskOffset: Annotated[int, I32] = 0
    maskVreducev2FourBytes: Annotated[int, I32] = 0
    maskVreducev2TwoBytes: Annotated[int, I32] = 0
    mrgSortSrc1offset: Annotated[int, I32] = 0
    mrgSortSrc2offset: Annotated[int, I32] = 0
    mrgSortSrc3offset: Annotated[int, I32] = 0
    mrgSortTwoQueueSrc1Offset: Annotated[int, I32] = 0
    mrgFourQueueTailPara1: Annotated[int, I32] = 0
    mrgFourQueueTailPara2: Annotated[int, I32] = 0
    srcIndexOffset: Annotated[int, I32] = 0
    copyUbToUbBlockCount: Annotated[int, U32] = 0
    topkMrgSrc1MaskSizeOffset: Annotated[int, I32] = 0
    topkNSmallSrcIndexOffset: Annotated[int, I32] = 0
    vreduceValMask0: Annotated[int, U32] = 0
    vreduceValMask1: Annotated[int, U32] = 0
    vreduceIdxMask0: Annotated[int, U32] = 0
    vreduceIdxMask1: Annotated[int, U32] = 0
    vreducehalfValMask0: Annotated[int, U16] = 0
    vreducehalfValMask1: Annotated[int, U16] = 0
    vreducehalfValMask2: Annotated[int, U16] = 0
    vreducehalfValMask3: Annotated[int, U16] = 0
    vreducehalfValMask4: Annotated[int, U16] = 0
    vreducehalfValMask5: Annotated[int, U16] = 0
    vreducehalfValMask6: Annotated[int, U16] = 0
    vreducehalfValMask7: Annotated[int, U16] = 0


@tiling
class TCubeTiling(NamedTuple):
    """For the cube core, which vreg does not run."""

    usedCoreNum: Annotated[int, I32] = 0
    M: Annotated[int, I32] = 0
    N: Annotated[int, I32] = 0
    Ka: Annotated[int, I32] = 0
    Kb: Annotated[int, I32] = 0
    singleCoreM: Annotated[int, I32] = 0
    singleCoreN: Annotated[int, I32] = 0
    singleCoreK: Annotated[int, I32] = 0
    baseM: Annotated[int, I32] = 0
    baseN: Annotated[int, I32] = 0
    baseK: Annotated[int, I32] = 0
    depthA1: Annotated[int, I32] = 0
    depthB1: Annotated[int, I32] = 0
    stepM: Annotated[int, I32] = 0
    stepN: Annotated[int, I32] = 0
    isBias: Annotated[int, I32] = 0
    transLength: Annotated[int, I32] = 0
    iterateOrder: Annotated[int, I32] = 0
    shareMode: Annotated[int, I32] = 0
    shareL1Size: Annotated[int, I32] = 0
    shareL0CSize: Annotated[int, I32] = 0
    shareUbSize: Annotated[int, I32] = 0
    batchM: Annotated[int, I32] = 0
    batchN: Annotated[int, I32] = 0
    singleBatchM: Annotated[int, I32] = 0
    singleBatchN: Annotated[int, I32] = 0
    stepKa: Annotated[int, I32] = 0
    stepKb: Annotated[int, I32] = 0
    depthAL1CacheUB: Annotated[int, I32] = 0
    depthBL1CacheUB: Annotated[int, I32] = 0
    dbL0A: Annotated[int, I32] = 0
    dbL0B: Annotated[int, I32] = 0
    dbL0C: Annotated[int, I32] = 0
    ALayoutInfoB: Annotated[int, I32] = 0
    ALayoutInfoS: Annotated[int, I32] = 0
    ALayoutInfoN: Annotated[int, I32] = 0
    ALayoutInfoG: Annotated[int, I32] = 0
    ALayoutInfoD: Annotated[int, I32] = 0
    BLayoutInfoB: Annotated[int, I32] = 0
    BLayoutInfoS: Annotated[int, I32] = 0
    BLayoutInfoN: Annotated[int, I32] = 0
    BLayoutInfoG: Annotated[int, I32] = 0
    BLayoutInfoD: Annotated[int, I32] = 0
    CLayoutInfoB: Annotated[int, I32] = 0
    CLayoutInfoS1: Annotated[int, I32] = 0
    CLayoutInfoN: Annotated[int, I32] = 0
    CLayoutInfoG: Annotated[int, I32] = 0
    CLayoutInfoS2: Annotated[int, I32] = 0
    BatchNum: Annotated[int, I32] = 0
    mxTypePara: Annotated[int, I32] = 0


@tiling
class ConfusionTransposeTiling(NamedTuple):
    """For a call that vreg lacks."""

    param0: Annotated[int, U32] = 0
    param1: Annotated[int, U32] = 0
    param2: Annotated[int, U32] = 0
    param3: Annotated[int, U32] = 0
    param4: Annotated[int, U32] = 0
    param5: Annotated[int, U32] = 0
    param6: Annotated[int, U32] = 0
    param7: Annotated[int, U32] = 0
    param8: Annotated[int, U32] = 0
    param9: Annotated[int, U32] = 0
    param10: Annotated[int, U32] = 0
    param11: Annotated[int, U32] = 0
    param12: Annotated[int, U32] = 0
    param13: Annotated[int, U32] = 0
    param14: Annotated[int, U32] = 0
    param15: Annotated[int, U32] = 0
    param16: Annotated[int, U32] = 0
    param17: Annotated[int, U32] = 0
