"""One small kernel with a switch for each class of fault. The saved reports quote its lines."""

from enum import IntEnum, auto

import numpy as np

import vreg
from vreg import HardEvent, Reg


class Bug(IntEnum):
    ALIGNMENT = auto()
    OUT_OF_BOUNDS = auto()
    UNINITIALIZED_READ = auto()
    UNWRITTEN_OUTPUT = auto()
    RACE_BETWEEN_PIPES = auto()
    RACE_BETWEEN_CORES = auto()
    RACE_IN_A_VECTOR_FUNCTION = auto()
    SYNC_FAULT = auto()
    HAZARD_WARNING = auto()
    OVERFLOW = auto()


@vreg.vf
def ScaleVF(dst, src, count, bug):
    v, w = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
    mask, _ = Reg.UpdateMask(np.float32, count)
    Reg.LoadAlign(v, src)
    Reg.Muls(v, v, 2.0, mask)
    Reg.StoreAlign(dst, v, mask)
    if bug == Bug.RACE_IN_A_VECTOR_FUNCTION:
        Reg.LoadAlign(w, dst)
        Reg.StoreAlign(dst, w, mask)
    if bug == Bug.HAZARD_WARNING:
        Reg.LoadAlign(v, dst)
        Reg.StoreAlign(dst, v, mask)


@vreg.kernel
def scale(y, x, bug):
    count, start = 12, 12 * vreg.GetBlockIdx()
    pipe, inq, result = vreg.TPipe(), vreg.TQue(vreg.TPosition.VECIN, 1), vreg.TBuf()
    pipe.InitBuffer(inq, 1, 256)
    pipe.InitBuffer(result, 32 if bug == Bug.OUT_OF_BOUNDS else 64)
    tile, dst = inq.AllocTensor(np.float32), result.Get(np.float32)
    burst = vreg.DataCopyExtParams(1, 4 * count, 0, 0)
    if bug == Bug.UNINITIALIZED_READ:
        vreg.DataCopy(tile, x + start, count)
    else:
        vreg.DataCopyPad(tile, x + start, burst, vreg.DataCopyPadExtParams())
    if bug != Bug.RACE_BETWEEN_PIPES:
        inq.EnQue(tile)
        tile = inq.DeQue(np.float32)
    if bug == Bug.ALIGNMENT:
        dst += 1
    ScaleVF(dst, tile, count, bug)
    if bug != Bug.SYNC_FAULT:
        vreg.SetFlag(HardEvent.V_MTE3, 0)
    vreg.WaitFlag(HardEvent.V_MTE3, 0)
    if bug == Bug.RACE_BETWEEN_CORES:
        start = 8 * vreg.GetBlockIdx()
    if bug == Bug.OVERFLOW:
        vreg.DataCopyPad(y + start, dst, vreg.DataCopyParams(1, 65536 + 4 * count, 0, 0))
    elif bug == Bug.UNWRITTEN_OUTPUT:
        vreg.DataCopy(y + start, dst, count)
    else:
        vreg.DataCopyPad(y + start, dst, burst)


def run(bug=None):
    x = np.arange(24, dtype=np.float32)
    y = np.empty_like(x)
    number = Bug[bug.upper()].value if bug else 0
    scale[2](vreg.Out(y), x, number)
    return y
