"""The structs of the vendor's kernel_tiling.h, which operators embed in their own tiling data."""

from typing import Annotated, NamedTuple

from vreg.ascendc.table import OPTIONS, option
from vreg.dtypes import I32, U16, U32

tiling = option(namespace="")
Word = Annotated[int, U32]
Signed = Annotated[int, I32]
Short = Annotated[int, U16]


def library_structs() -> set[str]:
    return {kind.__name__ for kind in OPTIONS if kind.__module__ == __name__}


@tiling
class SoftMaxTiling(NamedTuple):
    """Most SoftMax calls take their shape from SoftMaxShapeInfo instead."""

    srcM: Word = 0
    srcK: Word = 0
    srcSize: Word = 0
    outMaxM: Word = 0
    outMaxK: Word = 0
    outMaxSize: Word = 0
    splitM: Word = 0
    splitK: Word = 0
    splitSize: Word = 0
    reduceM: Word = 0
    reduceK: Word = 0
    reduceSize: Word = 0
    rangeM: Word = 0
    tailM: Word = 0
    tailSplitSize: Word = 0
    tailReduceSize: Word = 0


@tiling
class LogSoftMaxTiling(SoftMaxTiling):
    """LogSoftMax takes its shape from SoftMaxShapeInfo instead."""


@tiling
class LayerNormTiling(NamedTuple):
    """The LayerNorm of a [B, S, H] tensor reads the first three fields."""

    bLength: Word = 0
    sLength: Word = 0
    hLength: Word = 0
    originalHLength: Word = 0
    inputXSize: Word = 0
    meanVarSize: Word = 0
    numberOfTmpBuf: Word = 0
    meanTmpTensorPos: Word = 0
    meanTmpTensorSize: Word = 0
    varianceTmpTensorPos: Word = 0
    varianceTmpTensorSize: Word = 0
    tmpBufSize: Word = 0
    oneTmpSize: Word = 0
    firstTmpStartPos: Word = 0
    secondTmpStartPos: Word = 0
    thirdTmpStartPos: Word = 0
    loopRound: Word = 0
    inputRoundSize: Word = 0
    inputTailSize: Word = 0
    inputTailPos: Word = 0
    meanVarRoundSize: Word = 0
    meanVarTailSize: Word = 0
    meanVarTailPos: Word = 0
    bshCurLength: Word = 0
    bsCurLength: Word = 0
    lastDimValueBack: float = 0.0


@tiling
class DeepNormTiling(LayerNormTiling):
    """DeepNorm reads the first three fields."""


@tiling
class LayerNormGradTiling(NamedTuple):
    """LayerNormGrad reads B, S and H. The last two fields are the bits of the floats 1 / H and 2 / H."""

    stackBufferSize: Word = 0
    bLength: Word = 0
    sLength: Word = 0
    hLength: Word = 0
    originalHLength: Word = 0
    oneCalSize: Word = 0
    nohCalSize: Word = 0
    loopNum: Word = 0
    tailSize: Word = 0
    nohTailSize: Word = 0
    tmpTensorBSHPos: Word = 0
    tmpTensorBSHSize: Word = 0
    pdVarTensorPos: Word = 0
    pdVarTensorSize: Word = 0
    pdMeanTensorPos: Word = 0
    pdMeanTensorSize: Word = 0
    x1TensorPos: Word = 0
    x1TensorSize: Word = 0
    x2TensorPos: Word = 0
    x2TensorSize: Word = 0
    x3TensorPos: Word = 0
    x3TensorSize: Word = 0
    tmpTensorPos: Word = 0
    tmpTensorSize: Word = 0
    tmpTensor1Pos: Word = 0
    tmpTensor1Size: Word = 0
    tmpTensor2Pos: Word = 0
    tmpTensor2Size: Word = 0
    lastDimValueBack: Word = 0
    lastDimValueBackMulTwo: Word = 0


@tiling
class LayerNormGradBetaTiling(NamedTuple):
    """LayerNormGradBeta takes `bsLength` rows of `hLength`."""

    stackBufferSize: Word = 0
    bLength: Word = 0
    sLength: Word = 0
    hLength: Word = 0
    originalHLength: Word = 0
    bshLength: Word = 0
    bsLength: Word = 0
    oneCalSize: Word = 0
    numberOfTmpBuf: Word = 0
    loopRound: Word = 0
    inputTailSize: Word = 0
    inputTailPos: Word = 0
    bsTailSize: Word = 0
    bshCurLength: Word = 0
    bsCurLength: Word = 0
    gammaTempTensorPos: Word = 0
    betaTempTensorPos: Word = 0
    inputDyTmpTensorPos: Word = 0
    resForGammaTmpTensorPos: Word = 0
    reserved: Word = 0


@tiling
class LayerNormSeparateTiling(NamedTuple):
    """LayerNorm takes rows of `rLength`, and a mean is `k2RRec` times the sum of `k2Rec` times each value."""

    aLength: Word = 0
    rLength: Word = 0
    halfAddRepeatTimes: Word = 0
    rHeadLength: Word = 0
    k2Rec: float = 0.0
    k2RRec: float = 0.0
    inputXSize: Word = 0
    meanVarSize: Word = 0
    numberOfTmpBuf: Word = 0
    varianceTmpTensorPos: Word = 0
    varianceTmpTensorSize: Word = 0
    tmpBufSize: Word = 0
    oneTmpSize: Word = 0
    firstTmpStartPos: Word = 0
    secondTmpStartPos: Word = 0
    thirdTmpStartPos: Word = 0
    loopRound: Word = 0
    inputRoundSize: Word = 0
    inputTailSize: Word = 0
    inputTailPos: Word = 0
    meanVarRoundSize: Word = 0
    meanVarTailSize: Word = 0
    meanVarTailPos: Word = 0
    arCurLength: Word = 0
    aCurLength: Word = 0
    rValueBack: float = 0.0


@tiling
class RmsNormTiling(NamedTuple):
    """RmsNorm takes `loopRound` times `mainBsLength` rows, and then `tailBsLength` more."""

    bLength: Word = 0
    sLength: Word = 0
    hLength: Word = 0
    originalHLength: Word = 0
    reciprocalOfHLength: float = 0.0
    mainBshLength: Word = 0
    mainBsLength: Word = 0
    mainBsLengthAlign: Word = 0
    loopRound: Word = 0
    inputTailPos: Word = 0
    tailBshLength: Word = 0
    tailBsLength: Word = 0


@tiling
class TopkTiling(NamedTuple):
    """TopK takes its shape from TopKInfo instead."""

    tmpLocalSize: Signed = 0
    allDataSize: Signed = 0
    innerDataSize: Signed = 0
    sortRepeat: Word = 0
    mrgSortRepeat: Signed = 0
    kAlignFourBytes: Signed = 0
    kAlignTwoBytes: Signed = 0
    maskOffset: Signed = 0
    maskVreducev2FourBytes: Signed = 0
    maskVreducev2TwoBytes: Signed = 0
    mrgSortSrc1offset: Signed = 0
    mrgSortSrc2offset: Signed = 0
    mrgSortSrc3offset: Signed = 0
    mrgSortTwoQueueSrc1Offset: Signed = 0
    mrgFourQueueTailPara1: Signed = 0
    mrgFourQueueTailPara2: Signed = 0
    srcIndexOffset: Signed = 0
    copyUbToUbBlockCount: Word = 0
    topkMrgSrc1MaskSizeOffset: Signed = 0
    topkNSmallSrcIndexOffset: Signed = 0
    vreduceValMask0: Word = 0
    vreduceValMask1: Word = 0
    vreduceIdxMask0: Word = 0
    vreduceIdxMask1: Word = 0
    vreducehalfValMask0: Short = 0
    vreducehalfValMask1: Short = 0
    vreducehalfValMask2: Short = 0
    vreducehalfValMask3: Short = 0
    vreducehalfValMask4: Short = 0
    vreducehalfValMask5: Short = 0
    vreducehalfValMask6: Short = 0
    vreducehalfValMask7: Short = 0


@tiling
class PadTiling(NamedTuple):
    """Pad takes `srcHeight` rows of `srcOriWidth` elements, `srcWidth` elements apart."""

    srcHeight: Word = 0
    srcWidth: Word = 0
    srcOriWidth: Word = 0
    widthWithoutLastBlock: Word = 0
    blocksPerRow: Word = 0
    heightTiling: Word = 0
    heightFractal: Word = 0
    heightFractalTail: Word = 0
    mainLoopOffset: Word = 0
    tailBlockOffset: Word = 0
    tmpBuffer1BlockNum: Word = 0
    tmpBuffer1RowNum: Word = 0
    tmpBuffer2Offset: Word = 0
    widthTiling: Word = 0
    widthFractal: Word = 0
    widthFractalTail: Word = 0
    widthFractalTailAlingned: Word = 0
    brcbTiling: Word = 0
    brcbFractal: Word = 0
    brcbFractalTail: Word = 0
    maxRepeatTimes: Word = 0
    brcbTilingRepeatTimes: Word = 0
    brcbTilingRepeatTimesTail: Word = 0
    brcbFractalTailRepeatTimes: Word = 0
    brcbFractalTailRepeatTimesTail: Word = 0
    reserved: Word = 0


@tiling
class UnPadTiling(NamedTuple):
    """UnPad takes `srcHeight` rows of `srcWidth` elements."""

    srcHeight: Word = 0
    srcWidth: Word = 0
    tmpBuffer1BlockNum: Word = 0
    tmpBuffer1RowNum: Word = 0
    tmpBuffer2Offset: Word = 0
    widthTiling: Word = 0
    widthFractal: Word = 0
    widthFractalTail: Word = 0


@tiling
class TCubeTiling(NamedTuple):
    """For the cube core, which vreg does not run."""

    usedCoreNum: Signed = 0
    M: Signed = 0
    N: Signed = 0
    Ka: Signed = 0
    Kb: Signed = 0
    singleCoreM: Signed = 0
    singleCoreN: Signed = 0
    singleCoreK: Signed = 0
    baseM: Signed = 0
    baseN: Signed = 0
    baseK: Signed = 0
    depthA1: Signed = 0
    depthB1: Signed = 0
    stepM: Signed = 0
    stepN: Signed = 0
    isBias: Signed = 0
    transLength: Signed = 0
    iterateOrder: Signed = 0
    shareMode: Signed = 0
    shareL1Size: Signed = 0
    shareL0CSize: Signed = 0
    shareUbSize: Signed = 0
    batchM: Signed = 0
    batchN: Signed = 0
    singleBatchM: Signed = 0
    singleBatchN: Signed = 0
    stepKa: Signed = 0
    stepKb: Signed = 0
    depthAL1CacheUB: Signed = 0
    depthBL1CacheUB: Signed = 0
    dbL0A: Signed = 0
    dbL0B: Signed = 0
    dbL0C: Signed = 0
    ALayoutInfoB: Signed = 0
    ALayoutInfoS: Signed = 0
    ALayoutInfoN: Signed = 0
    ALayoutInfoG: Signed = 0
    ALayoutInfoD: Signed = 0
    BLayoutInfoB: Signed = 0
    BLayoutInfoS: Signed = 0
    BLayoutInfoN: Signed = 0
    BLayoutInfoG: Signed = 0
    BLayoutInfoD: Signed = 0
    CLayoutInfoB: Signed = 0
    CLayoutInfoS1: Signed = 0
    CLayoutInfoN: Signed = 0
    CLayoutInfoG: Signed = 0
    CLayoutInfoS2: Signed = 0
    BatchNum: Signed = 0
    mxTypePara: Signed = 0


@tiling
class ConfusionTransposeTiling(NamedTuple):
    """For the high-level Transpose. What a field means depends on the TransposeType."""

    param0: Word = 0
    param1: Word = 0
    param2: Word = 0
    param3: Word = 0
    param4: Word = 0
    param5: Word = 0
    param6: Word = 0
    param7: Word = 0
    param8: Word = 0
    param9: Word = 0
    param10: Word = 0
    param11: Word = 0
    param12: Word = 0
    param13: Word = 0
    param14: Word = 0
    param15: Word = 0
    param16: Word = 0
    param17: Word = 0
