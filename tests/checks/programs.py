"""A kernel that interprets a table of copies, vector calls, scalar accesses and synchronisation."""

from enum import IntEnum, auto
from itertools import permutations

import numpy as np
from checks.support import NO_PAD, VECIN, VECOUT, exactly, marked_lines, queue, scratch

import vreg
from vreg import Reg

U8 = np.uint8
EVENTS = tuple(vreg.HardEvent["_".join(pair)] for pair in permutations(("S", "V", "MTE2", "MTE3"), 2))
PIPES = (vreg.PIPE_S, vreg.PIPE_V, vreg.PIPE_MTE2, vreg.PIPE_MTE3)
BUFFER_BYTES = 512
FIELDS = 10


class Op(IntEnum):
    END = 0
    COPY_IN = auto()
    COPY_OUT = auto()
    ATOMIC_OUT = auto()
    COPY_WITHIN = auto()
    FILL = auto()
    STRIPES = auto()
    ADD = auto()
    MOVE = auto()
    READ_UB = auto()
    WRITE_UB = auto()
    READ_GM = auto()
    WRITE_GM = auto()
    ADD_GM = auto()
    READ_PAST_CACHE = auto()
    WRITE_PAST_CACHE = auto()
    CLEAN = auto()
    SCALAR_BARRIER = auto()
    SET = auto()
    WAIT = auto()
    BARRIER = auto()
    LOCK = auto()
    UNLOCK = auto()
    ALLOC = auto()
    ENQUE = auto()
    DEQUE = auto()
    FREE = auto()
    SYNC_ALL = auto()


@vreg.vf
def MoveVF(dst, src, count):
    v = Reg.RegTensor(U8)
    mask, _ = Reg.UpdateMask(U8, count)
    Reg.LoadAlign(v, src)
    Reg.StoreAlign(dst, v, mask)


@vreg.vf
def StripesVF(dst, value, count, pitch):
    """Every third byte of two rows."""
    v, mask = Reg.RegTensor(U8), Reg.CreateMask(U8, Reg.MaskPattern.M3)
    Reg.And(mask, mask, mask, Reg.UpdateMask(U8, count)[0])
    Reg.Duplicate(v, value)
    for row in range(2):
        Reg.StoreAlign(dst + row * pitch, v, mask)
        if value & 1:
            Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_LOAD)


@vreg.callee
def both_buffers(of):
    first, second = of.AllocTensor(U8), of.AllocTensor(U8)
    of.FreeTensor(first)
    of.FreeTensor(second)
    return first, second


def interpret(table, steps, data, work, *, sync_all):
    """A row is an Op, a place in the UB, another in the UB or GM, and five numbers."""
    vreg.TPipe()
    queues = queue(VECIN, 2, BUFFER_BYTES // 4), queue(VECOUT, 2, BUFFER_BYTES // 4)
    buffers = (*both_buffers(queues[0]), *both_buffers(queues[1]))
    buffers += (scratch(BUFFER_BYTES, U8), scratch(BUFFER_BYTES, U8))
    for step in range(steps):
        row = table + (vreg.GetBlockIdx() * steps + step) * FIELDS
        op, which, other = row.GetValue(0), row.GetValue(1), row.GetValue(3)
        ub, source = buffers[which] + row.GetValue(2), buffers[other] + row.GetValue(4)
        gm = (data, work)[other & 1] + row.GetValue(4)
        n, rows, gm_gap, ub_gap = row.GetValue(5), row.GetValue(6), row.GetValue(7), row.GetValue(8)
        value = row.GetValue(9)
        if op == Op.COPY_IN:
            vreg.DataCopyPad(ub, gm, vreg.DataCopyExtParams(rows, n, gm_gap, ub_gap), NO_PAD)  # COPY_IN
        elif op == Op.COPY_OUT:
            vreg.DataCopyPad(gm, ub, vreg.DataCopyExtParams(rows, n, ub_gap, gm_gap))  # COPY_OUT
        elif op == Op.ATOMIC_OUT:
            vreg.SetAtomicAdd(np.int8)
            target, terms = gm.ReinterpretCast(np.int8), ub.ReinterpretCast(np.int8)
            vreg.DataCopyPad(target, terms, exactly(n, 1))  # ATOMIC_OUT
            vreg.SetAtomicNone()
        elif op == Op.COPY_WITHIN:
            vreg.DataCopy(ub, source, n)  # COPY_WITHIN
        elif op == Op.FILL:
            vreg.Duplicate(ub, value, n)  # FILL
        elif op == Op.STRIPES:
            StripesVF(ub, value, n, 96 * ub_gap - 32)  # STRIPES
        elif op == Op.ADD:
            vreg.Adds(ub, source, value, n)  # ADD
        elif op == Op.MOVE:
            MoveVF(ub, source, n)  # MOVE
        elif op == Op.READ_UB:
            ub.GetValue(0)  # READ_UB
        elif op == Op.WRITE_UB:
            ub.SetValue(0, value)  # WRITE_UB
        elif op == Op.READ_GM:
            gm.GetValue(0)  # READ_GM
        elif op == Op.WRITE_GM:
            gm.SetValue(0, value)  # WRITE_GM
        elif op == Op.ADD_GM:
            vreg.AtomicAdd(gm.ReinterpretCast(np.int32), 0)  # ADD_GM
        elif op == Op.READ_PAST_CACHE:
            vreg.ReadGmByPassDCache(gm)  # READ_PAST_CACHE
        elif op == Op.WRITE_PAST_CACHE:
            vreg.WriteGmByPassDCache(gm, value)  # WRITE_PAST_CACHE
        elif op == Op.CLEAN and n:
            vreg.DataCacheCleanAndInvalid(gm, entireType=vreg.CacheLine.ENTIRE_DATA_CACHE)
        elif op == Op.CLEAN:
            vreg.DataCacheCleanAndInvalid(gm)
        elif op == Op.SCALAR_BARRIER and n:
            vreg.DataSyncBarrier(vreg.MemDsbT.ALL)
        elif op == Op.SCALAR_BARRIER:
            vreg.DataSyncBarrier(vreg.MemDsbT.DDR)
        elif op == Op.ALLOC:
            queues[n].AllocTensor(U8)  # ALLOC
        elif op == Op.ENQUE:
            queues[n].EnQue(ub)  # ENQUE
        elif op == Op.DEQUE:
            queues[n].DeQue(U8)  # DEQUE
        elif op == Op.FREE:
            queues[n].FreeTensor(ub)  # FREE
        elif op == Op.SYNC_ALL:
            if sync_all:
                vreg.SyncAll()
        else:
            for number, event in enumerate(EVENTS):
                if op == Op.SET and n == number:
                    vreg.SetFlag(event, value)  # SET
                if op == Op.WAIT and n == number:
                    vreg.WaitFlag(event, value)  # WAIT
            for number, pipe in enumerate(PIPES):
                if op == Op.LOCK and n == number:
                    vreg.Mutex.Lock(pipe, value)  # LOCK
                if op == Op.UNLOCK and n == number:
                    vreg.Mutex.Unlock(pipe, value)  # UNLOCK
            for number, pipe in enumerate((vreg.PIPE_ALL, *PIPES[1:])):
                if op == Op.BARRIER and n == number:
                    vreg.PipeBarrier(pipe)


LINES = {Op[name]: line for name, line in marked_lines(interpret).items()}
kernel = vreg.kernel(interpret)


def run(programs, data, work_bytes, sync_all):
    """Run a list of rows on each core."""
    table = np.zeros((len(programs), max(map(len, programs)) + 1, FIELDS), np.int64)
    for core, program in enumerate(programs):
        table[core, : len(program)] = np.reshape(program, (-1, FIELDS))
    kernel[len(programs)](table, table.shape[1], data, vreg.Workspace(work_bytes), sync_all=sync_all)
