"""The public names of `vreg`."""

from vreg import Reg
from vreg import dtypes as _dtypes
from vreg.ascendc.atomics import (
    AtomicAdd,
    AtomicCas,
    AtomicExch,
    AtomicMax,
    AtomicMin,
    SetAtomicAdd,
    SetAtomicMax,
    SetAtomicMin,
    SetAtomicNone,
)
from vreg.ascendc.control import GetCtrlSpr, InitSocState, ResetCtrlSpr, SetCtrlSpr
from vreg.ascendc.copies import (
    DataCopy,
    DataCopyExtParams,
    DataCopyPad,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    InitGlobalMemory,
    LoopModeParams,
    ResetLoopModePara,
    SetLoopModePara,
    SetPadValue,
)
from vreg.ascendc.counted import (
    Abs,
    AbsSub,
    Add,
    AddRelu,
    Adds,
    And,
    Ands,
    Axpy,
    CreateVecIndex,
    Div,
    Divs,
    Duplicate,
    Exp,
    FusedMulAdd,
    LeakyRelu,
    Ln,
    Max,
    Maxs,
    Min,
    Mins,
    Mul,
    MulAddDst,
    MulAddRelu,
    Muls,
    Neg,
    Not,
    Or,
    Ors,
    Prelu,
    Reciprocal,
    Relu,
    Rsqrt,
    ShiftLeft,
    ShiftRight,
    Sqrt,
    Sub,
    SubRelu,
    Subs,
)
from vreg.ascendc.counted_cast import Cast
from vreg.ascendc.counted_masks import Compare, Compares, Select
from vreg.ascendc.flags import (
    AllocMutexID,
    Mutex,
    PipeBarrier,
    ReleaseMutexID,
    SetFlag,
    SyncAll,
    WaitFlag,
)
from vreg.ascendc.helpers import (
    ONE_BLK_SIZE,
    VECTOR_REG_WIDTH,
    AlignUp,
    CeilDivision,
    DivCeil,
    GetDataBlockSizeInBytes,
    ToBfloat16,
    ToFloat,
    asc_vf_call,
)
from vreg.ascendc.pipes import GetTPipePtr, TBuf, TPipe, TQue, TQueBind
from vreg.ascendc.scalar_cache import (
    DataCacheCleanAndInvalid,
    DataSyncBarrier,
    ReadGmByPassDCache,
    WriteGmByPassDCache,
)
from vreg.ascendc.system import (
    ClearSpr,
    GetBlockIdx,
    GetBlockNum,
    GetSubBlockIdx,
    GetSubBlockNum,
    GetUserWorkspace,
    GetVecLen,
    static_cast,
    unroll,
)
from vreg.ascendc.vector_mask import ResetMask, SetMaskCount, SetMaskNorm, SetVectorMask
from vreg.chip import Chip
from vreg.cpp.function import load_cpp
from vreg.dtypes import lanes
from vreg.emit.pointer import Pointer
from vreg.enums import (
    CMPMODE,
    SELMODE,
    CacheLine,
    DataCopyMVType,
    DcciDst,
    DivAlgo,
    DivConfig,
    ExpAlgo,
    ExpConfig,
    HardEvent,
    LnAlgo,
    LnConfig,
    Log2Algo,
    Log10Algo,
    LogAlgo,
    MaskMode,
    MemDsbT,
    PaddingMode,
    Pipe,
    ReciprocalAlgo,
    ReciprocalConfig,
    RoundMode,
    RsqrtAlgo,
    RsqrtConfig,
    SpecialPurposeReg,
    SqrtAlgo,
    SqrtConfig,
    TPosition,
)
from vreg.faults import (
    AlignmentFault,
    Fault,
    HazardWarning,
    KernelError,
    NotModelled,
    OutOfBounds,
    Overflow,
    Race,
    SyncFault,
    UninitializedRead,
    UnwrittenOutput,
)
from vreg.isa.compute.counting import GetSpr
from vreg.jit.arguments import Out, Workspace
from vreg.jit.kernel import callee, kernel
from vreg.jit.vector_function import vf
from vreg.settings import get_options, options
from vreg.timing import profile

PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL = Pipe
EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 = range(8)

MicroAPI = Reg
QuePosition = TPosition
GetTaskRatio = GetSubBlockNum
Ceil = DivCeil
VF_CALL = asc_vf_call
CompareScalar = Compares
Fill = InitGlobalMemory
DisableDmaAtomic = SetAtomicNone

# The element types that NumPy and ml_dtypes lack.
hifloat8_t = _dtypes.HIF8
fp4x2_e2m1_t = _dtypes.E2M1X2
fp4x2_e1m2_t = _dtypes.E1M2X2
int4x2_t = _dtypes.I4X2
