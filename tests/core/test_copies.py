"""The values and errcodes of DataCopy and DataCopyPad, against a model that moves one burst at a time."""

import itertools
import random
from typing import NamedTuple

import numpy as np
import pytest
from checks.support import I32, NO_PAD, deliver, exactly, fetch, raises, round_up, scratch

import vreg

UB_BYTES, GM_BYTES = 4096, 4096
IN, OUT = vreg.DataCopyMVType.OUT_TO_UB, vreg.DataCopyMVType.UB_TO_OUT
COMPACT = vreg.PaddingMode.Compact
PAD_IN, COMPACT_IN, BLOCKS_IN, COUNT_IN, PAD_OUT, COMPACT_OUT, BLOCKS_OUT, COUNT_OUT, BLOCKS_UB, COUNT_UB = (
    range(10)
)
UNSPECIFIED = -1


class Copy(NamedTuple):
    form: int
    rows: int = 1
    length: int = 32  # in the form's own unit: bytes, blocks or elements
    src_gap: int = 0
    dst_gap: int = 0
    ub_start: int = 0  # these two count elements
    gm_start: int = 0
    pad: vreg.DataCopyPadExtParams = NO_PAD
    preset: int = -1  # for SetPadValue, unless it is negative
    loops: vreg.LoopModeParams = vreg.LoopModeParams(-1)
    probe: int = -1  # a byte of the UB to read at the end, unless it is negative


@vreg.kernel
def copy(ub_image, gm, c, dump):
    tile = fetch(ub_image, UB_BYTES // gm.itemsize)
    ub, gm = tile + c.ub_start, gm + c.gm_start
    if c.preset >= 0:
        vreg.SetPadValue(gm.dtype, c.preset)
    if c.loops.loop1Size >= 0:
        vreg.SetLoopModePara(c.loops, IN)  # loops
        vreg.SetLoopModePara(c.loops, OUT)  # loops
    bursts = vreg.DataCopyExtParams(c.rows, c.length, c.src_gap, c.dst_gap)
    blocks = vreg.DataCopyParams(c.rows, c.length, c.src_gap, c.dst_gap)
    if c.form == PAD_IN:
        vreg.DataCopyPad(ub, gm, bursts, c.pad)  # fault
    elif c.form == COMPACT_IN:
        vreg.DataCopyPad(ub, gm, bursts, c.pad, mode=COMPACT)
    elif c.form == BLOCKS_IN:
        vreg.DataCopy(ub, gm, blocks)  # fault
    elif c.form == COUNT_IN:
        vreg.DataCopy(ub, gm, c.length)
    elif c.form == PAD_OUT:
        vreg.DataCopyPad(gm, ub, bursts)  # fault
    elif c.form == COMPACT_OUT:
        vreg.DataCopyPad(gm, ub, bursts, mode=COMPACT)
    elif c.form == BLOCKS_OUT:
        vreg.DataCopy(gm, ub, blocks)
    elif c.form == COUNT_OUT:
        vreg.DataCopy(gm, ub, c.length)
    elif c.form == BLOCKS_UB:
        vreg.DataCopy(ub + UB_BYTES // 2 // gm.itemsize, tile, blocks)  # fault
    else:
        vreg.DataCopy(ub + UB_BYTES // 2 // gm.itemsize, tile, c.length)
    vreg.ResetLoopModePara(IN)
    vreg.ResetLoopModePara(OUT)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    if c.probe >= 0:
        tile.ReinterpretCast(np.uint8).GetValue(c.probe)  # probe
    for at in range(0, UB_BYTES):
        if dump.GetValue(at):
            ub_image.ReinterpretCast(np.uint8).SetValue(at, tile.ReinterpretCast(np.uint8).GetValue(at))


def geometry(c, size):
    """The bursts, their length, and the gaps of the source and of the target, all in bytes."""
    if c.form in (COUNT_IN, COUNT_OUT, COUNT_UB):
        return 1, c.length * size // 32 * 32, 0, 0
    if c.form in (BLOCKS_IN, BLOCKS_OUT, BLOCKS_UB):
        return c.rows, 32 * c.length, 32 * c.src_gap, 32 * c.dst_gap
    if c.form in (PAD_IN, COMPACT_IN):
        return c.rows, c.length, c.src_gap, 32 * c.dst_gap
    return c.rows, c.length, 32 * c.src_gap, c.dst_gap


def trips(loops):
    if loops.loop1Size < 0:
        return [(0, 0)]
    return [
        (
            i * loops.loop2SrcStride + j * loops.loop1SrcStride,
            i * loops.loop2DstStride + j * loops.loop1DstStride,
        )
        for i, j in itertools.product(range(loops.loop2Size), range(loops.loop1Size))
    ]


def model_in(ub, gm, to, origin, c, dtype):
    rows, length, src_gap, dst_gap = geometry(c, dtype.itemsize)
    bursts = [gm[origin + row * (length + src_gap) :][:length] for row in range(rows if length else 0)]
    left, right = (dtype.itemsize * side * (c.form == PAD_IN) for side in c.pad[1:3])
    value = c.pad.paddingValue if c.pad.isPad else c.preset
    for burst in [np.concatenate(bursts)] if c.form == COMPACT_IN and bursts else bursts:
        width = round_up(left + len(burst) + right, 32)
        known = (c.pad.isPad and c.form in (PAD_IN, COMPACT_IN)) or (left + right and value >= 0)
        ub[to : to + width] = (
            np.full(width // dtype.itemsize, value, dtype).view(np.uint8) if known else UNSPECIFIED
        )
        ub[to + left : to + left + len(burst)] = burst
        to += width + dst_gap


def model(ub, gm, c, dtype):
    size = dtype.itemsize
    rows, length, src_gap, dst_gap = geometry(c, size)
    if c.form >= BLOCKS_UB:
        for row in range(rows):
            to = UB_BYTES // 2 + c.ub_start * size + row * (length + dst_gap)
            ub[to : to + length] = ub[row * (length + src_gap) :][:length]
        return
    for from_offset, to_offset in trips(c.loops):
        if c.form < PAD_OUT:
            model_in(ub, gm, c.ub_start * size + to_offset, c.gm_start * size + from_offset, c, dtype)
            continue
        pitch = length if c.form == COMPACT_OUT else round_up(length, 32) + src_gap
        for row in range(rows):
            to = c.gm_start * size + to_offset + row * (length + dst_gap)
            gm[to : to + length] = ub[c.ub_start * size + from_offset + row * pitch :][:length]


def draw(rng, size):
    form, rows = rng.randrange(10), rng.choice([0, 1, 1, 2, 3])
    length, src_gap, dst_gap = size * rng.randrange(96 // size + 1), rng.randrange(3), rng.randrange(3)
    if form in (BLOCKS_IN, BLOCKS_OUT, BLOCKS_UB):
        length = rng.randrange(4)
    elif form in (COUNT_IN, COUNT_OUT, COUNT_UB):
        length //= size
    elif form < PAD_OUT:
        src_gap = rng.choice([0, -length, rng.randint(-length, 50)])
    else:
        dst_gap = rng.choice([0, rng.randrange(50)])
    sides = (rng.choice([0, 0, rng.randint(0, 32 // size)]) for _ in range(2))
    pad = vreg.DataCopyPadExtParams(rng.random() < 0.6, *sides, 0 if size == 8 else rng.randrange(100))
    c = Copy(
        form, rows, length, src_gap, dst_gap, 32 // size * rng.randrange(3), rng.randrange(64 // size), pad
    )
    if rng.random() < 0.3:
        c = c._replace(loops=vreg.LoopModeParams(rng.randrange(3), rng.randrange(3), 32, 768, 96, 1568))
    return c._replace(preset=rng.choice([-1, 77]))


def run(c, dtype, ub=None, gm=None, dump=None):
    ub, gm = (np.zeros(GM_BYTES, np.uint8) if each is None else each.astype(np.uint8) for each in (ub, gm))
    copy[1](ub.view(dtype), gm.view(dtype), c, np.zeros(UB_BYTES, np.uint8) if dump is None else dump)
    return ub, gm


@pytest.mark.parametrize(
    "dtype", [np.dtype(name) for name in ("uint8", "float16", "int32", "int64")], ids=str
)
def test_random_copies(dtype):
    rng, fillers = random.Random(0), 0
    ub, gm = np.random.default_rng(0).integers(0, 256, (2, UB_BYTES))
    for _ in range(400):
        c, want_ub, want_gm = draw(rng, dtype.itemsize), ub.copy(), gm.copy()
        model(want_ub, want_gm, c, dtype)
        known = want_ub != UNSPECIFIED
        got_ub, got_gm = run(c, dtype, ub, gm, known.view(np.uint8))
        assert np.array_equal(got_ub[known], want_ub[known]) and np.array_equal(got_gm, want_gm), c
        if not known.all():
            fillers += 1
            with raises(vreg.UninitializedRead, "copy filler", at="probe"):
                run(c._replace(probe=int(rng.choice(np.flatnonzero(~known)))), dtype)
    assert fillers > 10


BAD = [
    (Copy(PAD_IN, ub_start=1), vreg.AlignmentFault, 80),
    (Copy(PAD_OUT, ub_start=4), vreg.AlignmentFault, 80),
    (Copy(BLOCKS_UB, length=1, ub_start=4), vreg.AlignmentFault, 340),
    (Copy(PAD_IN, rows=4096), vreg.OutOfBounds, 83),
    (Copy(BLOCKS_IN, rows=4096), vreg.OutOfBounds, 83),
    (Copy(BLOCKS_UB, rows=4096), vreg.OutOfBounds, 83),
    (Copy(PAD_IN, length=2**21), vreg.OutOfBounds, 84),
    (Copy(PAD_OUT, length=6), vreg.OutOfBounds, 84),
    (Copy(PAD_IN, rows=2, src_gap=-33), vreg.OutOfBounds, 78),
    (Copy(PAD_IN, rows=2, src_gap=2**40), vreg.OutOfBounds, 78),
    (Copy(PAD_OUT, rows=2, dst_gap=-32), vreg.OutOfBounds, 78),
    (Copy(PAD_IN, rows=2, dst_gap=-1), vreg.OutOfBounds, 78),
    (Copy(PAD_OUT, rows=2, src_gap=65536), vreg.OutOfBounds, 78),
    (Copy(PAD_IN, pad=vreg.DataCopyPadExtParams(True, 9, 0, 0)), vreg.OutOfBounds, 78),
    (Copy(PAD_IN, ub_start=253952 // 4), vreg.OutOfBounds, 82),
    (Copy(PAD_IN, ub_start=-8), vreg.OutOfBounds, 82),
    (Copy(PAD_OUT, ub_start=253952 // 4), vreg.OutOfBounds, 81),
    (Copy(PAD_IN, ub_start=UB_BYTES // 4), vreg.OutOfBounds, None),
    (Copy(PAD_IN, gm_start=GM_BYTES // 4 - 7), vreg.OutOfBounds, None),
    (Copy(PAD_OUT, gm_start=-1), vreg.OutOfBounds, None),
    (Copy(PAD_OUT, rows=2, dst_gap=GM_BYTES - 63), vreg.OutOfBounds, None),
]


@pytest.mark.parametrize(("c", "fault", "errcode"), BAD)
def test_errcodes(c, fault, errcode):
    with raises(fault, errcode=errcode):
        run(c, I32)


def test_without_checks_the_chips_traps_and_the_bounds_of_gm_remain():
    with vreg.options(checks=False):
        for c, fault, errcode in BAD:
            if errcode is None and c.ub_start:
                run(c, I32)
            else:
                with raises(fault, errcode=errcode):
                    run(c, I32)


def test_the_last_byte_of_gm_and_of_a_buffer_can_be_reached():
    ub = np.arange(UB_BYTES) % 251
    _, gm = run(Copy(PAD_OUT, 2, 32, UB_BYTES // 32 - 2, GM_BYTES - 64), I32, ub)
    assert np.array_equal(gm[-32:], ub[-32:])


def test_64_bit_types_are_padded_with_zero_only():
    with raises(vreg.OutOfBounds, "only be padded with 0", errcode=78):
        run(Copy(PAD_IN, pad=vreg.DataCopyPadExtParams(True, 1, 0, 5)), np.int64)


@pytest.mark.parametrize("loops", [(2**21, 1, 0, 0, 0, 0), (2, 1, 32, 16, 0, 0), (2, 1, -32, 32, 0, 0)])
def test_loop_mode_out_of_range(loops):
    with raises(vreg.OutOfBounds, "loop mode", at="loops", errcode=78):
        run(Copy(PAD_IN, loops=vreg.LoopModeParams(*loops)), I32)


@vreg.kernel
def from_odd_bytes(y, x, whole_blocks):
    tile, source = scratch(8), (x + 1).ReinterpretCast(I32)
    if whole_blocks:
        vreg.DataCopy(tile, source, 8)  # fault
    else:
        vreg.DataCopyPad(tile, source, exactly(8), NO_PAD)
    deliver(y, tile, 8)


def test_only_data_copy_needs_a_gm_address_of_whole_elements():
    x, y = np.arange(40, dtype=np.uint8), np.zeros(8, I32)
    with raises(vreg.AlignmentFault, "`x` \\+ 1 bytes", errcode=80):
        from_odd_bytes[1](y, x, True)
    from_odd_bytes[1](y, x, False)
    assert y.tobytes() == x[1:33].tobytes()


@vreg.kernel
def accumulate(work, x, offset, by_scalar):
    tile = fetch(x, 16)
    if by_scalar:
        work.SetValue(0, 1)  # scalar
    vreg.SetAtomicAdd(I32)
    vreg.DataCopy(work.ReinterpretCast(I32), tile + offset, 8)  # fault


def test_errcodes_of_atomic_copies_and_of_a_null_workspace():
    x = np.zeros(16, I32)
    with raises(vreg.AlignmentFault, errcode=79):
        accumulate[1](vreg.Workspace(32), x, 1, False)
    with raises(vreg.OutOfBounds, "an atomic update goes through a null pointer", errcode=95):
        accumulate[1](vreg.Workspace(0), x, 0, False)
    with raises(vreg.OutOfBounds, "null pointer", "scalar", errcode=264):
        accumulate[1](vreg.Workspace(0), x, 0, True)


@vreg.kernel
def padded(y, x, value, *, params):
    tile = scratch(32 // y.itemsize, y.dtype)
    vreg.DataCopyPad(tile, x, exactly(5, x.itemsize), params(True, 0, 0, value))
    deliver(y, tile, 32 // y.itemsize)


@pytest.mark.parametrize(
    ("dtype", "params", "value"),
    [
        (np.float32, vreg.DataCopyPadExtParams, -1.0),
        (np.float32, vreg.DataCopyPadParams, 0xBF800000),
        (np.float16, vreg.DataCopyPadParams, 0xBC00),
    ],
)
def test_is_pad_fills_the_block_with_a_number_or_with_raw_bits(dtype, params, value):
    y = np.zeros(32 // np.dtype(dtype).itemsize, dtype)
    padded[1](vreg.Out(y), np.ones(5, dtype), value, params=params)
    assert y.tolist() == [1] * 5 + [-1] * (y.size - 5)


def test_raw_padding_is_no_float():
    with pytest.raises(vreg.KernelError, match="raw bits"):
        padded[1](np.zeros(8, np.float32), np.ones(5, np.float32), 1.0, params=vreg.DataCopyPadParams)
