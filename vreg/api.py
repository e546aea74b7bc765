"""The public names of `vreg`."""

from vreg import Reg, Simt
from vreg import dtypes as _dtypes
from vreg.ascendc.advanced.maths import either_ceil as _ceil
from vreg.ascendc.debugging import ascendc_assert, printf
from vreg.ascendc.flags import Mutex, TQueSync
from vreg.ascendc.helpers import (
    ONE_BLK_SIZE,
    VECTOR_REG_WIDTH,
    AlignUp,
    CeilDivision,
    DivCeil,
    GetDataBlockSizeInBytes,
    GetUBSizeInBytes,
    ToBfloat16,
    ToFloat,
    asc_vf_call,
)
from vreg.ascendc.memory.lists import ListTensorDesc, TensorDesc
from vreg.ascendc.memory.placed import LocalMemAllocator, LocalTensor, PopStackBuffer
from vreg.ascendc.pipes import GetTPipePtr, TBuf, TBufPool, TPipe, TQue, TQueBind
from vreg.ascendc.system import GetVecLen, static_cast, unroll
from vreg.calls import *  # noqa: F403
from vreg.chip import Chip
from vreg.cpp.loading import load_cpp
from vreg.dtypes import lanes
from vreg.emit.pointer import Pointer
from vreg.enums import Pipe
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
from vreg.folders.loading import load_operator
from vreg.isa.compute.counting import GetSpr
from vreg.jit.arguments import At, Out, Workspace
from vreg.jit.kernel import callee, kernel
from vreg.jit.peeking import peek
from vreg.jit.vector_function import vf
from vreg.settings import get_options, options
from vreg.simt.function import simt_vf
from vreg.timing import profile

PIPE_S, PIPE_V, PIPE_ALL = Pipe.PIPE_S, Pipe.PIPE_V, Pipe.PIPE_ALL
PIPE_MTE2, PIPE_MTE3 = Pipe.PIPE_MTE2, Pipe.PIPE_MTE3
EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 = range(8)

MicroAPI = Reg
Ceil = _ceil  # type: ignore[assignment]
PRINTF = printf
VF_CALL = asc_vf_call

# The element types that NumPy and ml_dtypes lack.
hifloat8_t = _dtypes.HIF8
fp4x2_e2m1_t = _dtypes.E2M1X2
fp4x2_e1m2_t = _dtypes.E1M2X2
int4x2_t = _dtypes.I4X2
