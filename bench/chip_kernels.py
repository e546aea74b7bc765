"""Kernels with the instructions, tiles and buffering of those that Huawei timed on the chip."""

import numpy as np

import vreg
from vreg import Reg
from vreg.kernels.tiles import LANES, copy_in, copy_out

MERGING = Reg.MaskMergeMode.MERGING
CUBIC, SLOPE = 0.044715, -1.595769


@vreg.kernel
def tiled(y, inputs, total, tile, buffers, *, compute):
    """Each core takes an equal run of tiles through `compute(dst, sources, scratch, count)`."""
    pipe, scratch, out = vreg.TPipe(), vreg.TBuf(), vreg.TQue(vreg.TPosition.VECOUT, 1)
    queues = ()
    for source in inputs:
        queues += (vreg.TQue(vreg.TPosition.VECIN, 1),)
        pipe.InitBuffer(queues[-1], buffers, tile * source.itemsize)
    pipe.InitBuffer(out, buffers, tile * y.itemsize)
    pipe.InitBuffer(scratch, 256)
    share = total // vreg.GetBlockNum()
    end = (vreg.GetBlockIdx() + 1) * share
    for start in range(end - share, end, tile):
        count, sources = min(tile, end - start), ()
        for queue, source in zip(queues, inputs, strict=True):
            copy_in(queue, source + start, count)
        for queue in queues:
            sources += (queue.DeQue(y.dtype),)
        dst = out.AllocTensor(y.dtype)
        compute(dst, sources, scratch.Get(np.float32), count)
        out.EnQue(dst)
        for queue, source in zip(queues, sources, strict=True):
            queue.FreeTensor(source)
        copy_out(out, y + start, count)


@vreg.kernel
def reading(x, total, bursts, length):
    """Each core reads its share of x, in copies of `bursts` runs of `length` elements."""
    pipe, buffer = vreg.TPipe(), vreg.TBuf()
    pipe.InitBuffer(buffer, bursts * length * x.itemsize)
    share, params = total // vreg.GetBlockNum(), vreg.DataCopyExtParams(bursts, length * x.itemsize, 0, 0)
    for start in range(0, share, bursts * length):
        source = x + (vreg.GetBlockIdx() * share + start)
        vreg.DataCopyPad(buffer.Get(x.dtype), source, params, vreg.DataCopyPadExtParams())


@vreg.callee
def add(dst, sources, scratch, count):
    vreg.Add(dst, sources[0], sources[1], count)


@vreg.callee
def gelu_steps(api, y, x, extent):
    """x / (1 + exp(SLOPE * (x + CUBIC * x^3))), through the register calls or the count-based ones."""
    api.Mul(y, x, x, extent)
    api.Mul(y, y, x, extent)
    api.Muls(y, y, CUBIC, extent)
    api.Add(y, x, y, extent)
    api.Muls(y, y, SLOPE, extent)
    api.Exp(y, y, extent)
    api.Adds(y, y, 1.0, extent)
    api.Div(y, x, y, extent)


@vreg.callee
def gelu_in_memory(dst, sources, scratch, count):
    gelu_steps(vreg, dst, sources[0], count)


def gelu_in_registers(factor):
    @vreg.vf
    def gelu(dst, sources, scratch, count):
        x, y = Reg.RegTensor(np.float32), Reg.RegTensor(np.float32)
        for start in vreg.unroll(range(0, count, LANES), factor):
            mask, _ = Reg.UpdateMask(np.float32, count - start)
            Reg.LoadAlign(x, sources[0] + start)
            gelu_steps(Reg, y, x, mask)
            Reg.StoreAlign(dst + start, y, mask)

    return gelu


# The softmax variants work on `rows` rows at once, with a register for each in a tuple.
@vreg.callee
def registers(rows, value=None):
    made = ()
    for _ in rows:
        made += (Reg.RegTensor(np.float32),)
        if value is not None:
            Reg.Duplicate(made[-1], value)
    return made


@vreg.callee
def row_maxima(x, length, rows):
    tops, values = registers(rows, -3e38), registers(rows)
    for col in range(0, length, LANES):
        mask, _ = Reg.UpdateMask(np.float32, length - col)
        for row in rows:
            Reg.LoadAlign(values[row], x + (row * length + col))
        for row in rows:
            Reg.Max(tops[row], tops[row], values[row], mask, mode=MERGING)
    every = Reg.CreateMask(np.float32)
    for top in tops:
        Reg.ReduceMax(top, top, every)
    return tops


@vreg.callee
def row_powers(y, x, tops, length, rows):
    """Stores exp(x - maximum), and returns each row's sum of them."""
    sums, values = registers(rows, 0.0), registers(rows)
    for col in range(0, length, LANES):
        mask, _ = Reg.UpdateMask(np.float32, length - col)
        for row in rows:
            Reg.LoadAlign(values[row], x + (row * length + col))
            Reg.Sub(values[row], values[row], tops[row], mask)
            Reg.Exp(values[row], values[row], mask)
            Reg.StoreAlign(y + (row * length + col), values[row], mask)
            Reg.Add(sums[row], sums[row], values[row], mask, mode=MERGING)
    every = Reg.CreateMask(np.float32)
    for total in sums:
        Reg.ReduceSum(total, total, every)
    return sums


@vreg.callee
def row_quotients(y, sums, length, rows):
    values = registers(rows)
    for col in range(0, length, LANES):
        mask, _ = Reg.UpdateMask(np.float32, length - col)
        for row in rows:
            Reg.LoadAlign(values[row], y + (row * length + col))
            Reg.Div(values[row], values[row], sums[row], mask)
            Reg.StoreAlign(y + (row * length + col), values[row], mask)


@vreg.callee
def save(scratch, results):
    stream = Reg.UnalignRegForStore()
    for result in results:
        scratch = Reg.StoreUnAlign(scratch, result, stream, 1)
    Reg.StoreUnAlignPost(scratch, stream, 0)


@vreg.callee
def restore(scratch, rows):
    results = registers(rows)
    for row in rows:
        Reg.LoadAlign(results[row], scratch + row, dist=Reg.LoadDist.DIST_BRC_B32)
    return results


@vreg.callee
def broadcast(results):
    every = Reg.CreateMask(np.float32)
    for result in results:
        Reg.Duplicate(result, result, every)
    return results


def softmax(length, at_once, merged):
    """Three vector functions that pass their results through the UB, or one with a barrier."""
    rows = tuple(range(at_once))

    @vreg.vf
    def maxima(scratch, x):
        save(scratch, row_maxima(x, length, rows))

    @vreg.vf
    def powers(y, x, scratch):
        save(scratch, row_powers(y, x, restore(scratch, rows), length, rows))

    @vreg.vf
    def quotients(y, scratch):
        row_quotients(y, restore(scratch, rows), length, rows)

    @vreg.vf
    def whole(y, x):
        sums = broadcast(row_powers(y, x, broadcast(row_maxima(x, length, rows)), length, rows))
        Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)
        row_quotients(y, sums, length, rows)

    @vreg.callee
    def compute(dst, sources, scratch, count):
        for start in range(0, count, at_once * length):
            y, x = dst + start, sources[0] + start
            if merged:
                whole(y, x)
            else:
                maxima(scratch, x)
                powers(y, x, scratch)
                quotients(y, scratch)

    return compute
