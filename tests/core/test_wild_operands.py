"""No pointer, count or stride, however wrong, may crash the process or touch bytes outside the arrays."""

import random
import warnings
from collections import Counter

import numpy as np
import pytest
from checks.support import ALL, I32, VECIN, Event, deliver, fetch, numbers, queue

import vreg
from vreg import Reg

ELEMENTS, GUARD, CALLS, STEPS = 256, 4096, 33, 3
EDGES = [2**bits for bits in (5, 8, 12, 16, 21, 29, 31, 32, 38, 40, 43, 45, 46, 47, 48, 53, 55, 61, 62, 63)]
IN, OUT = vreg.DataCopyMVType.OUT_TO_UB, vreg.DataCopyMVType.UB_TO_OUT


@vreg.vf
def WildVF(call, p, q, a, b):
    v, index, ureg = Reg.RegTensor(I32), Reg.RegTensor(I32), Reg.UnalignReg()
    mask, _ = Reg.UpdateMask(I32, a)
    Reg.Arange(index, b)
    Reg.Duplicate(v, 1)
    if call == 0:
        Reg.LoadAlign(v, p)
        Reg.StoreAlign(q, v, mask)
    elif call == 1:
        Reg.LoadAlign(v, p, dist=Reg.LoadDist.DIST_BRC_B32)
        Reg.LocalMemBar(ALL, ALL)
        Reg.StoreAlign(q, v, mask, dist=Reg.StoreDist.DIST_FIRST_ELEMENT_B32)
    elif call == 2:
        Reg.LoadUnAlignPre(ureg, p)
        Reg.LoadUnAlign(v, ureg, Reg.LoadUnAlign(v, ureg, p, a))
    elif call == 3:
        Reg.StoreUnAlignPost(Reg.StoreUnAlign(p, v, ureg, a) + b, ureg, 0)
    elif call == 4:
        Reg.Gather(v, p, index.view(np.uint32), mask)
    elif call == 5:
        Reg.Scatter(p, v, index.view(np.uint32), mask)
    elif call == -1:
        Reg.LoadAlign(v, p, b, mask, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)
        Reg.StoreAlign(q, v, b, mask, dataMode=Reg.DataCopyMode.DATA_BLOCK_COPY)
    elif call == -2:
        Reg.LoadAlign(v, index, p, dist=Reg.LoadDist.DIST_DINTLV_B32)
        Reg.StoreAlign(q, v, index, mask, dist=Reg.StoreDist.DIST_INTLV_B32)
    elif call == -3:
        Reg.LoadAlign(mask, p)
        Reg.StoreAlign(q, mask)
    elif call == -4:
        Reg.Load(v, p)
        Reg.Store(q, v, a)
    elif call == -5:
        Reg.GatherB(v, p, index.view(np.uint32), mask)
    else:
        q.SetValue(a, p.GetValue(b))


@vreg.kernel
def wild(y, x, work, table):
    pipe, spare, other = vreg.TPipe(), vreg.TBuf(), vreg.TQue(VECIN, 1)
    inq, tile = queue(VECIN, 2, ELEMENTS), fetch(x, ELEMENTS)
    held = inq.AllocTensor(I32)
    for row in range(0, 8 * STEPS, 8):
        call, a, b = table.GetValue(row), table.GetValue(row + 1), table.GetValue(row + 2)
        c, d, e = table.GetValue(row + 3), table.GetValue(row + 4), table.GetValue(row + 5)
        ub = (tile, held)[e & 1] + table.GetValue(row + 6)
        gm = (y, y, x, work.ReinterpretCast(I32))[e >> 1 & 3] + table.GetValue(row + 7)
        bursts, blocks = vreg.DataCopyExtParams(a, b, c, d), vreg.DataCopyParams(a, b, c, d)
        if call < 7:
            WildVF(call, ub, tile + c, a, b)
        elif call == 7:
            vreg.DataCopyPad(ub, gm, bursts, vreg.DataCopyPadExtParams(e > 8, e, d, a))
        elif call == 8:
            vreg.DataCopyPad(ub, gm, bursts, vreg.DataCopyPadExtParams(), mode=vreg.PaddingMode.Compact)
        elif call == 9:
            vreg.DataCopyPad(gm, ub, bursts)
        elif call == 10:
            vreg.DataCopyPad(gm, ub, bursts, mode=vreg.PaddingMode.Compact)
        elif 11 <= call <= 13:
            for number, (dst, src) in enumerate(((ub, gm), (gm, ub), (ub, tile + e))):
                if call == 11 + number and e & 8:
                    vreg.DataCopy(dst, src, blocks)
                elif call == 11 + number:
                    vreg.DataCopy(dst, src, a)
        elif call == 14:
            vreg.SetLoopModePara(vreg.LoopModeParams(a & ~0x1FFFC0, b & ~0x1FFFC0, c, d, e, c), IN)
        elif call == 15:
            vreg.SetLoopModePara(vreg.LoopModeParams(a & ~0x1FFFC0 or 1, b & ~0x1FFFC0 or 1, c, d, e, c), OUT)
        elif call == 16:
            vreg.InitGlobalMemory(gm, a, b)
        elif call == 17:
            vreg.SetAtomicAdd(I32)
        elif call == 18:
            ub.SetValue(a, gm.GetValue(b))
        elif call == 19:
            gm.SetValue(a, ub.GetValue(b))
        elif call == 20:
            vreg.AtomicAdd(gm + a, b)
        elif call == 21:
            vreg.Adds(ub, tile + b, 1, a)
        elif call == 22:
            vreg.Duplicate(ub, 1, a)
        elif call == 23:
            pipe.InitBuffer(spare, a)
            held = spare.GetWithOffset(I32, b, c)
        elif call == 24:
            pipe.InitBuffer(other, a, b)
        elif call == 25:
            held = (inq, other)[a & 1].AllocTensor(I32)
        elif call == 26:
            inq.EnQue(ub)
            held = inq.DeQue(I32)
        elif call == 27:
            inq.FreeTensor(ub)
        elif call == 28:
            pipe.Reset()
        elif call == 29:
            vreg.SetFlag(Event.MTE3_MTE2, a)
            vreg.WaitFlag(Event.MTE3_MTE2, b)
        elif call == 30:
            vreg.Mutex.Lock(vreg.PIPE_MTE3, a)
            vreg.Mutex.Unlock(vreg.PIPE_MTE3, b)
        elif call == 31:
            vreg.ReleaseMutexID(a)
        else:
            pipe.ReleaseEventID(Event.MTE3_MTE2, a)
        vreg.PipeBarrier(vreg.PIPE_ALL)


@vreg.kernel
def tame(y, x):
    tile = fetch(x, ELEMENTS)
    vreg.Adds(tile, tile, 1, ELEMENTS)
    deliver(y, tile, ELEMENTS)


def operand(rng, wildness):
    if rng.random() > wildness:
        return rng.choice([0, 0, 0, 1, 2, 8, 32, 64])
    edge = rng.choice([*EDGES, ELEMENTS, 253952, 253952 // 4, 253952 // 4 - 3 * ELEMENTS, 2**19 // 4])
    value = rng.choice([1, 1, -1]) * edge + rng.choice([0, 0, -1, 1, -8, 8, -64, rng.randrange(-300, 300)])
    return (value + 2**63) % 2**64 - 2**63


def fuzz(seed, launches):
    rng, outcomes = random.Random(seed), Counter()
    memory = np.full(3 * GUARD + 2 * ELEMENTS, 0x5A5A5A5A, I32)
    inside = np.zeros(memory.size, bool)
    places = [slice(start, start + ELEMENTS) for start in (GUARD, 2 * GUARD + ELEMENTS)]
    y, x = (memory[place] for place in places)
    inside[places[0]] = inside[places[1]] = True
    for _ in range(launches):
        wildness = rng.choice([0.05, 0.15, 0.4])
        table = [
            [rng.randrange(-5, CALLS), *(operand(rng, wildness) for _ in range(7))] for _ in range(STEPS)
        ]
        try:
            wild[1](y, x, vreg.Workspace(rng.choice([0, 100])), np.array(table, np.int64))
            outcomes[None] += 1
        except vreg.Fault as fault:
            assert fault.filename == __file__, str(fault)
            outcomes[type(fault)] += 1
        assert (memory[~inside] == 0x5A5A5A5A).all(), table
        if rng.random() < 0.1:
            with vreg.options(checks=True):
                tame[1](vreg.Out(y), numbers(ELEMENTS))
            assert np.array_equal(y, numbers(ELEMENTS) + 1), table
    return outcomes


@pytest.mark.parametrize("checks", [True, False])
def test_wild_operands(checks):
    with vreg.options(checks=checks), warnings.catch_warnings(action="ignore", category=vreg.HazardWarning):
        outcomes = fuzz(0, 4000)
    assert min(outcomes[each] for each in (None, vreg.OutOfBounds, vreg.AlignmentFault, vreg.SyncFault)) > 100
