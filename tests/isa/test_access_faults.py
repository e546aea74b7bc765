"""Each form of load and store faults at every illegal address and at no legal one, and never crashes."""

import contextlib
from typing import Any, NamedTuple

import numpy as np
import pytest
from test_aligned import BLOCK_COPY, DUAL, DUAL_STORES, SINGLE, STORES, parsed
from ub_image import WORDS

import vreg
from vreg import Reg

BUFFER, UB = 1024, 3072  # the middle one of three buffers is used
L, S, M = Reg.LoadDist, Reg.StoreDist, Reg.MaskDist


class Form(NamedTuple):
    name: str
    align: int
    nbytes: int
    confined: bool  # to its buffer, rather than to the UB
    issue: Any  # (pointer, a register of zeros, a full mask, a number)


def load(dist):
    kind, width = parsed(dist)
    sizes = {"BRC": width, "E2B": 8 * width, "BLK": 32, "UNPACK4": 64, "US": 128, "UNPACK": 128, "DS": 512}
    size = sizes.get(kind, 256)
    return Form(
        dist.name,
        min(size, 32),
        size,
        False,
        lambda p, r, m, n: Reg.LoadAlign(Reg.RegTensor(p.dtype), p, dist=dist),
    )


def store(dist):
    kind, width = parsed(dist)
    size = {"FIRST_ELEMENT": width, "PACK": 128, "PACK4": 64}.get(kind, 256)
    return Form(dist.name, min(size, 32), size, True, lambda p, r, m, n: Reg.StoreAlign(p, r, m, dist=dist))


def dual_load(dist):
    return Form(
        dist.name,
        32,
        512,
        False,
        lambda p, r, m, n: Reg.LoadAlign(Reg.RegTensor(p.dtype), Reg.RegTensor(p.dtype), p, dist=dist),
    )


def dual_store(dist):
    return Form(dist.name, 32, 512, True, lambda p, r, m, n: Reg.StoreAlign(p, r, r, m, dist=dist))


def mask_load(dist, size):
    return Form(
        f"mask {dist.name}",
        min(size, 32),
        size,
        False,
        lambda p, r, m, n: Reg.LoadAlign(Reg.MaskReg(), p, dist=dist),
    )


def mask_store(dist, size):
    return Form(f"mask {dist.name}", size, size, True, lambda p, r, m, n: Reg.StoreAlign(p, m, dist=dist))


def pair_load(p, r, m, n):
    Reg.LoadAlign(Reg.RegTensor(np.int64, Reg.RegTraitNumTwo), p.ReinterpretCast(np.int64))


def pair_store(p, r, m, n):
    pair = Reg.RegTensor(np.int64, Reg.RegTraitNumTwo)
    Reg.Duplicate(pair, 0)
    Reg.StoreAlign(p.ReinterpretCast(np.int64), pair, m)
    Reg.LocalMemBar(Reg.MemType.VEC_STORE, Reg.MemType.VEC_STORE)


def stream_load(p, r, m, n):
    ureg = Reg.UnalignReg()
    Reg.LoadUnAlignPre(ureg, p)
    Reg.LoadUnAlign(Reg.RegTensor(p.dtype), ureg, p, n)


def stream_store(p, r, m, n):
    ureg = Reg.UnalignReg()
    Reg.StoreUnAlignPost(Reg.StoreUnAlign(p, r, ureg, 21 * n), ureg, 0)


def mask_stream_store(p, r, m, n):
    ureg = Reg.UnalignReg()
    Reg.StoreUnAlignPost(Reg.StoreUnAlign(p, m, ureg), ureg, 0)


def indices(dtype, value):
    index = Reg.RegTensor(dtype)
    Reg.Duplicate(index, value)
    return index


def gather(width):
    dtype, wide, index = WORDS[width], WORDS[max(width, 2)], WORDS[min(max(width, 2), 4)]
    return Form(
        f"Gather {width}",
        width,
        width,
        True,
        lambda p, r, m, n: Reg.Gather(
            Reg.RegTensor(wide), p.ReinterpretCast(dtype), indices(index, n - 2), m
        ),
    )


def scatter(width):
    dtype, index = WORDS[width], WORDS[min(max(width, 2), 4)]
    return Form(
        f"Scatter {width}",
        width,
        width,
        True,
        lambda p, r, m, n: Reg.Scatter(p.ReinterpretCast(dtype), r.view(dtype), indices(index, n - 2), m),
    )


FORMS = (
    *map(load, SINGLE),
    *map(store, STORES),
    *map(dual_load, DUAL),
    *map(dual_store, DUAL_STORES),
    *map(mask_load, (M.DIST_NORM, M.DIST_US, M.DIST_DS), (32, 16, 64)),
    *map(mask_store, (M.DIST_NORM, M.DIST_PACK), (32, 16)),
    *map(gather, WORDS),
    *map(scatter, WORDS),
    Form("pair load", 32, 512, False, pair_load),
    Form("pair store", 32, 512, True, pair_store),
    Form(
        "block load",
        32,
        480,
        False,
        lambda p, r, m, n: Reg.LoadAlign(Reg.RegTensor(p.dtype), p, n, m, dataMode=BLOCK_COPY),
    ),
    Form("block store", 32, 480, True, lambda p, r, m, n: Reg.StoreAlign(p, r, n, m, dataMode=BLOCK_COPY)),
    Form(
        "GatherB",
        32,
        32,
        True,
        lambda p, r, m, n: Reg.GatherB(Reg.RegTensor(p.dtype), p, indices(np.uint32, n - 2), m),
    ),
    Form(
        "AddrReg",
        32,
        256,
        True,
        lambda p, r, m, n: Reg.StoreAlign(p, r, Reg.CreateAddrReg(p.dtype, n - 1, n - 2), m),
    ),
    Form(
        "tail store", 32, 6, True, lambda p, r, m, n: Reg.StoreAlign(p, r, Reg.UpdateMask(p.dtype, n + 1)[0])
    ),
    Form("LoadUnAlign", 2, 256, False, stream_load),
    Form("Load", 2, 256, False, lambda p, r, m, n: Reg.Load(Reg.RegTensor(p.dtype), p)),
    Form("StoreUnAlign", 2, 84, True, stream_store),
    Form("mask StoreUnAlign", 16, 16, True, mask_stream_store),
    Form("Store", 2, 256, True, lambda p, r, m, n: Reg.Store(p, r, 64 * n)),
)
ISSUERS = tuple(form.issue for form in FORMS)


@vreg.vf
def issue_twice(tile, which, offset, number):
    """The first access is legal. It opens the site's window, so that the second tries the quick checks."""
    zeros, every = indices(np.uint16, 0), Reg.CreateMask(np.uint8)
    for turn in range(2):
        p = (tile + offset * turn).ReinterpretCast(np.uint16)
        for place, issue in enumerate(ISSUERS):
            if which == place:
                issue(p, zeros, every, number if turn else 2)


@vreg.kernel
def in_middle_buffer(which, offset, number):
    pipe, buffers = vreg.TPipe(), (vreg.TBuf(), vreg.TBuf(), vreg.TBuf())
    for buffer in buffers:
        pipe.InitBuffer(buffer, BUFFER)
    issue_twice(buffers[1].Get(np.uint8), which, offset, number)


def outcome(*numbers):
    try:
        in_middle_buffer[1](*numbers)
    except vreg.Fault as fault:
        return type(fault), fault.errcode
    return None


def verdicts(form, offset, checks):
    """An access that is half in its buffer and half outside the UB may be reported as either."""
    if offset % form.align:
        return [(vreg.AlignmentFault, 340)]
    leaves_buffer = checks and form.confined and not 0 <= offset <= BUFFER - form.nbytes
    if not 0 <= BUFFER + offset <= UB - form.nbytes:
        return [(vreg.OutOfBounds, 341)] + [(vreg.OutOfBounds, None)] * leaves_buffer
    return [(vreg.OutOfBounds, None) if leaves_buffer else None]


@pytest.mark.filterwarnings("ignore:the base of a Gather or Scatter")
@pytest.mark.parametrize("checks", [True, False])
def test_each_form_faults_at_every_illegal_offset_and_no_legal_one(checks):
    with vreg.options(checks=checks, chip=vreg.Chip(ub_size=UB)):
        for which, form in enumerate(FORMS):
            edges = (-BUFFER, 0, BUFFER - form.nbytes, UB - BUFFER - form.nbytes)
            near = {
                edge + step for edge in edges for step in range(-33, 34) if (edge + step) % form.align == 0
            }
            for offset in sorted({*near, *range(33), *range(-BUFFER - 256, UB, 96)}):
                assert outcome(which, offset, 2) in verdicts(form, offset, checks), (form.name, offset)


@pytest.mark.parametrize("checks", [True, False])
def test_wild_pointers_fault_and_wild_strides_and_indices_never_crash(checks):
    wild = [sign << power for power in (19, 20, 31, 32, 40, 47, 48, 55, 62) for sign in (1, -1)]
    with vreg.options(checks=checks, chip=vreg.Chip(ub_size=UB)):
        for which, form in enumerate(FORMS):
            for offset in (*wild, -(2**63)):
                assert outcome(which, offset, 2) == (vreg.OutOfBounds, 341), (form.name, offset)
            for number in (0, 1, 35, 4098, 65535, -1, 2**30 + 2, 2**31 + 2, *wild):
                with contextlib.suppress(vreg.Fault):
                    in_middle_buffer[1](which, 32, number)
            assert outcome(which, 0, 2) is None
