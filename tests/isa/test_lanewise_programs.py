"""Random chains of instructions under changing masks, against NumPy.

Within straight-line code vreg zeroes inactive lanes only where they can be seen, which a single
instruction never exercises.
"""

import numpy as np
import pytest
from lane_reference import Reference, sample
from lane_rig import loaded

import vreg
from vreg import Reg

OPERATIONS = ("Add", "Sub", "Mul", "Max", "Min", "And", "Or", "Xor", "Compare", "Select", "Move", "Cast")
TYPES = (np.dtype(np.int32), np.dtype(np.int16))
TRAITS = tuple(Reg.CastTrait(Reg.RegLayout(place), mrgMode=Reg.MaskMergeMode.ZEROING) for place in (0, 1))


@vreg.vf
def run(data, words, halves, *, program):
    r = loaded(data), loaded(data + 64), loaded(data + 128)
    masks = Reg.UpdateMask(np.int32, words)[0], Reg.UpdateMask(np.int16, halves)[0], Reg.CreateMask(np.int16)
    for name, narrow, d, a, b, m in program:
        dst, x, y, mask = (
            r[d].view(TYPES[narrow]),
            r[a].view(TYPES[narrow]),
            r[b].view(TYPES[narrow]),
            masks[m],
        )
        if name == "Compare":
            Reg.Compare(masks[2], x, y, mask, mode=vreg.CMPMODE.LE)
        elif name == "Move":
            Reg.Move(dst, x, mask)
        elif name == "Cast":
            Reg.Cast(r[d], r[a].view(np.int16), mask, trait=TRAITS[narrow])
        else:
            getattr(Reg, name)(dst, x, y, mask)
    for i in (0, 1, 2):
        Reg.StoreAlign(data + 64 * i, r[i], Reg.CreateMask(np.int32))


def modelled(data, words, halves, program):
    r, bit = data.reshape(3, 64).copy(), np.arange(256)
    masks = [(bit % 4 == 0) & (bit < 4 * words), (bit % 2 == 0) & (bit < 2 * halves), bit % 2 == 0]
    for name, narrow, d, a, b, m in program:
        dtype = TYPES[narrow]
        (dst, x, y), on = (r[i].view(dtype) for i in (d, a, b)), masks[m][:: dtype.itemsize]
        if name == "Compare":
            masks[2] = (on & (x <= y)).repeat(dtype.itemsize) & (bit % dtype.itemsize == 0)
        elif name in ("Move", "Select"):
            dst[:] = np.where(on, x, y if name == "Select" else dst)
        elif name == "Cast":
            r[d] = np.where(masks[m][2 * narrow :: 4], r[a].view(np.int16)[narrow::2], 0)
        else:
            dst[:] = np.where(on, getattr(Reference(), name)(x, y), 0)
    return r.ravel()


@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_matches_numpy(seed):
    rng = np.random.default_rng(seed)
    program = []
    for _ in range(5):  # runs that share a type and a mask, as real code has
        narrow, mask = int(rng.integers(2)), int(rng.integers(3))
        program += [
            (str(rng.choice(OPERATIONS)), narrow, *rng.integers(3, size=3).tolist(), mask) for _ in range(3)
        ]
    for words, halves in [(64, 128), (37, 101), (50, 9), (0, 1)]:
        data = sample(np.int32, 192, seed)
        want = modelled(data, words, halves, program)
        with vreg.options(step=seed == 0):
            run(data, words, halves, program=tuple(program))
        assert np.array_equal(data, want), (words, halves, program)
