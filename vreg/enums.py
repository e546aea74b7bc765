"""The vendor's enumerations and option structs, under the vendor's names."""

from enum import Enum
from typing import NamedTuple


class Option(Enum):
    """A compile-time choice."""

    def __repr__(self) -> str:
        return str(self)


class CMPMODE(Option):
    LT = 0
    GT = 1
    EQ = 2
    LE = 3
    GE = 4
    NE = 5


class SELMODE(Option):
    VSEL_CMPMASK_SPR = 0
    VSEL_TENSOR_SCALAR_MODE = 1
    VSEL_TENSOR_TENSOR_MODE = 2


class RoundMode(Option):
    CAST_NONE = 0
    CAST_RINT = 1
    CAST_FLOOR = 2
    CAST_CEIL = 3
    CAST_ROUND = 4
    CAST_TRUNC = 5
    CAST_ODD = 6
    CAST_HYBRID = 7
    UNKNOWN = 255


class MaskPattern(Option):
    ALL = 0
    VL1 = 1
    VL2 = 2
    VL3 = 3
    VL4 = 4
    VL8 = 5
    VL16 = 6
    VL32 = 7
    VL64 = 8
    VL128 = 9
    M3 = 10
    M4 = 11
    H = 12
    Q = 13
    ALLF = 15


class MaskMergeMode(Option):
    UNKNOWN = 0
    MERGING = 1
    ZEROING = 2


class RegTrait(Option):
    RegTraitNumOne = 1
    RegTraitNumTwo = 2


class RegLayout(Option):
    UNKNOWN = -1
    ZERO = 0
    ONE = 1
    TWO = 2
    THREE = 3


class SatMode(Option):
    UNKNOWN = -1
    NO_SAT = 0
    SAT = 1


class LoadDist(Option):
    DIST_NORM = 0
    DIST_BRC_B8 = 1
    DIST_BRC_B16 = 2
    DIST_BRC_B32 = 3
    DIST_US_B8 = 6
    DIST_US_B16 = 7
    DIST_DS_B8 = 8
    DIST_DS_B16 = 9
    DIST_DINTLV_B8 = 11
    DIST_DINTLV_B16 = 12
    DIST_UNPACK_B8 = 13
    DIST_UNPACK_B16 = 14
    DIST_BLK = 15
    DIST_E2B_B16 = 16
    DIST_E2B_B32 = 17
    DIST_UNPACK_B32 = 18
    DIST_DINTLV_B32 = 19
    DIST_UNPACK4_B8 = 20


class StoreDist(Option):
    DIST_NORM_B8 = 0
    DIST_NORM_B16 = 1
    DIST_NORM_B32 = 2
    DIST_FIRST_ELEMENT_B8 = 3
    DIST_FIRST_ELEMENT_B16 = 4
    DIST_FIRST_ELEMENT_B32 = 5
    DIST_PACK_B16 = 6
    DIST_PACK_B32 = 7
    DIST_INTLV_B8 = 8
    DIST_INTLV_B16 = 9
    DIST_PACK_B64 = 10
    DIST_INTLV_B32 = 11
    DIST_PACK4_B32 = 12
    DIST_NORM = 16


class MaskDist(Option):
    DIST_NORM = 0
    DIST_US = 1
    DIST_DS = 2
    DIST_PACK = 3


class PostLiteral(Option):
    POST_MODE_NORMAL = 0
    POST_MODE_UPDATE = 1


class DataCopyMode(Option):
    DATA_BLOCK_COPY = 0


class MemType(Option):
    VEC_STORE = 0
    VEC_LOAD = 1
    SCALAR_STORE = 2
    SCALAR_LOAD = 3
    VEC_ALL = 4
    SCALAR_ALL = 5


class IndexOrder(Option):
    INCREASE_ORDER = 0
    DECREASE_ORDER = 1


class HighLowPart(Option):
    LOWEST = 0
    HIGHEST = 1


class GatherMaskMode(Option):
    NO_STORE_REG = 0
    STORE_REG = 1


class HistogramsBinType(Option):
    BIN0 = 0
    BIN1 = 1


class HistogramsType(Option):
    FREQUENCY = 0
    ACCUMULATE = 1


class ReduceType(Option):
    NONE = -1
    SUM = 0
    MAX = 1
    MIN = 2


class PairReduce(Option):
    SUM = 0


class SpecialPurposeReg(Option):
    AR = 0


class ExpAlgo(Option):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class LnAlgo(Option):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class LogAlgo(Option):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class Log2Algo(Option):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class Log10Algo(Option):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class SqrtAlgo(Option):
    INTRINSIC = 0
    FAST_INVERSE = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_FALSE = 3
    PRECISION_1ULP_FTZ_FALSE = 4


class DivAlgo(Option):
    INTRINSIC = 0
    DIFF_COMPENSATION = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_TRUE = 3
    PRECISION_0ULP_FTZ_FALSE = 4
    PRECISION_1ULP_FTZ_FALSE = 5


class ReciprocalAlgo(Option):
    INTRINSIC = 0
    PRECISION_1ULP_FTZ_TRUE = 1
    PRECISION_1ULP_FTZ_FALSE = 2


class RsqrtAlgo(Option):
    INTRINSIC = 0
    FAST_INVERSE = 1
    PRECISION_1ULP_FTZ_TRUE = 2
    PRECISION_0ULP_FTZ_FALSE = 3
    PRECISION_1ULP_FTZ_FALSE = 4


class TPosition(Option):
    GM = 0
    A1 = 1
    A2 = 2
    B1 = 3
    B2 = 4
    C1 = 5
    C2 = 6
    CO1 = 7
    CO2 = 8
    VECIN = 9
    VECOUT = 10
    VECCALC = 11
    SPM = 12
    TSCM = 13
    C2PIPE2GM = 14
    C2PIPE2LOCAL = 15
    MAX = 16
    LCM = VECCALC
    SHM = SPM


class Hardware(Option):
    GM = 0
    UB = 1
    L1 = 2
    L0A = 3
    L0B = 4
    L0C = 5
    BIAS = 6
    FIXBUF = 7
    MAX = 8


class Pipe(Option):
    PIPE_S = 0
    PIPE_V = 1
    PIPE_M = 2
    PIPE_MTE1 = 3
    PIPE_MTE2 = 4
    PIPE_MTE3 = 5
    PIPE_ALL = 6
    PIPE_MTE4 = 7
    PIPE_MTE5 = 8
    PIPE_V2 = 9
    PIPE_FIX = 10


class HardEvent(Option):
    MTE2_MTE1 = 0
    MTE1_MTE2 = 1
    MTE1_M = 2
    M_MTE1 = 3
    MTE2_V = 4
    V_MTE2 = 5
    MTE3_V = 6
    V_MTE3 = 7
    M_V = 8
    V_M = 9
    V_V = 10
    MTE3_MTE1 = 11
    MTE1_MTE3 = 12
    MTE1_V = 13
    MTE2_M = 14
    M_MTE2 = 15
    V_MTE1 = 16
    M_FIX = 17
    FIX_M = 18
    MTE3_MTE2 = 19
    MTE2_MTE3 = 20
    S_V = 21
    V_S = 22
    S_MTE2 = 23
    MTE2_S = 24
    S_MTE3 = 25
    MTE3_S = 26
    MTE2_FIX = 27
    FIX_MTE2 = 28
    FIX_S = 29
    M_S = 30
    FIX_MTE3 = 31
    MTE1_FIX = 32
    FIX_MTE1 = 33
    FIX_FIX = 34
    MAX = 35


class CacheMode(Option):
    CACHE_MODE_DISABLE = 0
    CACHE_MODE_NORMAL = 1
    CACHE_MODE_LAST = 2
    CACHE_MODE_PERSISTENT = 4


class CacheRwMode(Option):
    READ = 1
    WRITE = 2
    RW = 3


class DataFormat(Option):
    ND = 0
    NZ = 1
    NCHW = 2
    NC1HWC0 = 3
    NHWC = 4
    NCDHW = 5
    NDC1HWC0 = 6
    FRACTAL_Z_3D = 7


class SaturationMode(Option):
    FLOAT = 0
    FLOAT8 = 1
    INT = 2
    CAST = 3


class OverrideStrategy(Option):
    USE_API = 0
    USE_GLOBAL = 1


class MaskMode(Option):
    NORMAL = 0
    COUNTER = 1


class PaddingMode(Option):
    Normal = 0
    Compact = 1


class DataCopyMVType(Option):
    UB_TO_OUT = 0
    OUT_TO_UB = 1


class CacheLine(Option):
    SINGLE_CACHE_LINE = 0
    ENTIRE_DATA_CACHE = 1


class DcciDst(Option):
    CACHELINE_ALL = 0
    CACHELINE_UB = 1
    CACHELINE_OUT = 2
    CACHELINE_ATOMIC = 3


class MemDsbT(Option):
    ALL = 0
    DDR = 1
    UB = 2


class CastTrait(NamedTuple):
    layoutMode: RegLayout = RegLayout.UNKNOWN
    satMode: SatMode = SatMode.UNKNOWN
    mrgMode: MaskMergeMode = MaskMergeMode.UNKNOWN
    roundMode: RoundMode = RoundMode.UNKNOWN


class ExpSpecificMode(NamedTuple):
    mrgMode: MaskMergeMode = MaskMergeMode.ZEROING
    algo: ExpAlgo = ExpAlgo.INTRINSIC


class LnSpecificMode(NamedTuple):
    mrgMode: MaskMergeMode = MaskMergeMode.ZEROING
    algo: LnAlgo = LnAlgo.INTRINSIC


class LogSpecificMode(NamedTuple):
    mrgMode: MaskMergeMode = MaskMergeMode.ZEROING
    algo: LogAlgo = LogAlgo.INTRINSIC


class Log2SpecificMode(NamedTuple):
    mrgMode: MaskMergeMode = MaskMergeMode.ZEROING
    algo: Log2Algo = Log2Algo.INTRINSIC


class Log10SpecificMode(NamedTuple):
    mrgMode: MaskMergeMode = MaskMergeMode.ZEROING
    algo: Log10Algo = Log10Algo.INTRINSIC


class SqrtSpecificMode(NamedTuple):
    mrgMode: MaskMergeMode = MaskMergeMode.ZEROING
    precisionMode: bool = False
    algo: SqrtAlgo = SqrtAlgo.INTRINSIC


class DivSpecificMode(NamedTuple):
    mrgMode: MaskMergeMode = MaskMergeMode.ZEROING
    precisionMode: bool = False
    algo: DivAlgo = DivAlgo.INTRINSIC


class ExpConfig(NamedTuple):
    algo: ExpAlgo = ExpAlgo.INTRINSIC


class LnConfig(NamedTuple):
    algo: LnAlgo = LnAlgo.INTRINSIC


class SqrtConfig(NamedTuple):
    algo: SqrtAlgo = SqrtAlgo.INTRINSIC


class DivConfig(NamedTuple):
    algo: DivAlgo = DivAlgo.INTRINSIC


class ReciprocalConfig(NamedTuple):
    algo: ReciprocalAlgo = ReciprocalAlgo.INTRINSIC


class RsqrtConfig(NamedTuple):
    algo: RsqrtAlgo = RsqrtAlgo.INTRINSIC
