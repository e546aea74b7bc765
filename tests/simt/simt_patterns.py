"""Small kernels for each verdict. Those that take `bug` are correct when it is 0."""

import numpy as np

import vreg
from vreg import Simt


def me():
    return Simt.blockIdx.x * Simt.blockDim.x + Simt.threadIdx.x


@vreg.simt_vf
def scatter(y, index, x):
    y.SetValue(index.GetValue(me()), x.GetValue(me()))


@vreg.simt_vf
def two_sites(y, second, bug):
    y.SetValue(me(), 5)
    if not bug:
        Simt.ThreadBarrier()
    y.SetValue(Simt.blockDim.x - 1 - me(), second)


@vreg.simt_vf
def count(y, index, bug):
    at = index.GetValue(me())
    if bug:
        y.SetValue(at, y.GetValue(at) + 1)
    else:
        Simt.AtomicAdd(y + at, 1)


@vreg.simt_vf
def mark_once(y, index):
    at = index.GetValue(me())
    if y.GetValue(at) == 0:
        Simt.AtomicExch(y + at, 1)


@vreg.simt_vf
def publish(y, flag, bug):
    """The last thread hands a value to the first warp."""
    if me() == Simt.blockDim.x - 1 and bug != 2:
        y.SetValue(32, 7)
        if not bug:
            Simt.ThreadFence()
        flag.SetValue(0, 1)
    if Simt.threadIdx.x < 32 and Simt.blockIdx.x == Simt.gridDim.x - 1:
        while Simt.asc_ldcg(flag) == 0:
            pass
        y.SetValue(Simt.threadIdx.x, y.GetValue(32))


@vreg.simt_vf
def rotate(y, bug):
    value = y.GetValue(me() + 1 & 31) if bug else Simt.asc_shfl(y.GetValue(me()), me() + 1)
    y.SetValue(me(), value)


@vreg.simt_vf
def uneven(y, n):
    for i in range(me(), n, Simt.blockDim.x):
        y.SetValue(i, i)
        Simt.ThreadBarrier()
        y.SetValue(n + i, y.GetValue(i - me()))


@vreg.simt_vf
def two_barriers(split):
    if me() < split:
        Simt.ThreadBarrier()
    else:
        Simt.ThreadBarrier()


@vreg.simt_vf
def tree(x, tile, y, bug):
    thread, half = Simt.threadIdx.x, Simt.blockDim.x // 2
    tile.SetValue(thread, x.GetValue(me()))
    while half:
        if half != bug:
            Simt.ThreadBarrier()
        if thread < half:
            tile.SetValue(thread, tile.GetValue(thread) + tile.GetValue(thread + half))
        half //= 2
    if thread == 0:
        y.SetValue(Simt.blockIdx.x, tile.GetValue(0))


@vreg.kernel
def tree_sum(x, y, threads, bug):
    pipe, tile = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(tile, 4 * 128)
    Simt.VF_CALL(tree, threads, x, tile.Get(np.int32), y, bug)


@vreg.simt_vf
def copy(y, x, shift, skew):
    y.SetValue(me(), (x.ReinterpretCast(np.uint8) + skew).ReinterpretCast(np.int32).GetValue(me() + shift))


@vreg.simt_vf
def add_one(y):
    y.SetValue(Simt.threadIdx.x, y.GetValue(Simt.threadIdx.x) + 1)


@vreg.kernel
def between_copies(y, z, bug):
    """Core 0 clears `y` with a copy, the last core's threads add to it, and core 0 copies it to `z`."""
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, 512)
    tile, is_alone, core = buffer.Get(np.int32), vreg.GetBlockNum() == 1, vreg.GetBlockIdx()
    if core == 0:
        vreg.Duplicate(tile, 0, 64)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.DataCopy(y, tile, 64)
    order(is_alone, bug != 1)
    if core == vreg.GetBlockNum() - 1:
        Simt.VF_CALL(add_one, 64, y)
    order(is_alone, bug != 2)
    if core == 0:
        vreg.DataCopy(tile + 64, y, 64)
        vreg.PipeBarrier(vreg.PIPE_ALL)
        vreg.DataCopy(z, tile + 64, 64)


def order(is_alone, wanted):
    if wanted and is_alone:
        vreg.PipeBarrier(vreg.PIPE_ALL)
    elif wanted:
        vreg.SyncAll()
