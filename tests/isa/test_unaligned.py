"""Unaligned streams against a byte-by-byte model of their 32-byte registers."""

import numpy as np
import pytest
from ub_image import (
    OUT,
    UNDEFINED,
    WORDS,
    X,
    Y,
    active,
    assert_results,
    assert_same,
    bits_of,
    bytes_of,
    images,
    keep,
    mask_at,
    pair_at,
    planes,
    register_at,
    run,
)

import vreg
from vreg import Reg
from vreg.dtypes import C32

STORE_REG, AR = Reg.GatherMaskMode.STORE_REG, vreg.SpecialPurposeReg.AR


class StoreStream:
    def __init__(self, image):
        self.image, self.held = image, {}

    def store(self, at, data):
        self.post(at, write=False)
        self.held |= {at + offset: byte for offset, byte in enumerate(data)}
        for address in [address for address in self.held if address < (at + len(data)) // 32 * 32]:
            self.image[address] = self.held.pop(address)
        return at + len(data)

    def post(self, at, write=True):
        """The held bytes move to the block of `at`, wherever they were meant for."""
        self.held = {at - at % 32 + old % 32: byte for old, byte in self.held.items() if old % 32 < at % 32}
        while write and self.held:
            address, byte = self.held.popitem()
            self.image[address] = byte


@vreg.vf
def store_stream(tile, numbers):
    start, first, second, third, jump, posts = numbers
    ureg, x, p = Reg.UnalignRegForStore(), Reg.RegTensor(np.uint8), tile + start
    for turn in range(3):
        Reg.LoadAlign(x, tile + X + 256 * turn)
        p = Reg.StoreUnAlign(p, x, ureg, first if turn == 0 else second if turn == 1 else third)
        if posts >> turn & 1:
            Reg.StoreUnAlignPost(p, ureg, 0)
        if turn == 1:
            p += jump


@pytest.mark.parametrize(("step", "checks"), [(False, True), (False, False), (True, True)])
def test_random_store_streams(step, checks):
    """With and without each Post. A jump without one plants the held bytes before the new address."""
    rng = np.random.default_rng(0)
    for image in images(6, 6 if step else 300):
        image = image if checks else image & 0xFF
        counts = [rng.choice([0, 1, 256, rng.integers(32), rng.integers(257)]) for _ in range(3)]
        start, posts = OUT + rng.choice([0, rng.integers(64)]), rng.integers(8)
        jump = rng.integers(300) if posts & 2 else 32 * rng.integers(3)
        stream, at = StoreStream(image.copy()), start
        for turn, count in enumerate(counts):
            at = stream.store(at, image[X + 256 * turn :][:count])
            if posts >> turn & 1:
                stream.post(at)
            at += jump * (turn == 1)
        with vreg.options(step=step, checks=checks):
            numbers = start, *counts, jump, posts
            assert_same(run(store_stream, image, *numbers), stream.image, numbers)


@vreg.vf
def load_streams(tile, numbers):
    start, stride, jump = numbers
    out, src = tile + OUT, (tile + X).ReinterpretCast(np.int16) + start
    ureg, x, p = Reg.UnalignRegForLoad(), Reg.RegTensor(np.int16), src
    Reg.LoadUnAlignPre(ureg, p)
    for _ in range(3):
        p = Reg.LoadUnAlign(x, ureg, p, stride)
        out = keep(out, x)
    for turn in range(2):
        Reg.LoadUnAlign(x, ureg, p + jump + 128 * turn)
        out = keep(out, x)
    areg = Reg.CreateAddrReg(np.int16, 3, stride)
    Reg.LoadUnAlignPre(ureg, src, areg)
    Reg.LoadUnAlign(x, ureg, src, areg, 0)
    out = keep(out, x)
    Reg.Load(x, src)
    out = keep(out, x)
    for dtype in (np.uint64, C32):
        pair, wide = Reg.RegTensor(dtype, Reg.RegTraitNumTwo), (tile + X).ReinterpretCast(dtype) + start
        Reg.LoadUnAlignPre(ureg, wide)
        Reg.LoadUnAlign(pair, ureg, wide, 2 * vreg.lanes(dtype))
        out = keep(out, pair)


def test_random_load_streams():
    """After a jump with no Pre, the first bytes come from the block that the stream had reached."""
    rng = np.random.default_rng(1)
    for image in images(7, 90):
        start, stride = rng.integers(40), rng.choice([128, 0, rng.integers(129)])
        jump = 0 if UNDEFINED in image else rng.integers(100)
        rows = [image[X + 2 * (start + turn * stride) :] for turn in range(4)]
        reached, at = X + 2 * (start + 3 * stride), X + 2 * (start + 3 * stride + jump)
        jumped = image[at : at + 256].copy()
        jumped[: -at % 32] = image[reached // 32 * 32 + at % 32 :][: -at % 32]
        wanted = dict(
            enumerate(row[:256] for row in (*rows[:3], jumped, image[at + 256 :], rows[3], rows[0]))
        )
        for width in (8, 4):
            wanted[width, 0], wanted[width, 1] = planes(image[X + width * start :][:512], width // 2)
        assert_results(run(load_streams, image, start, stride, jump), wanted)


def test_a_stream_that_was_never_started_has_undefined_first_lanes():
    @vreg.vf
    def unprimed(y, x, start):
        register = Reg.RegTensor(x.dtype)
        Reg.LoadUnAlign(register, Reg.UnalignRegForLoad(), x + start)
        Reg.StoreAlign(y, register, Reg.CreateMask(x.dtype))

    x, y = np.arange(80, dtype=np.float32), np.zeros(64, np.float32)
    unprimed(y, x, 8)
    assert (y == x[8:72]).all()
    with pytest.raises(vreg.UninitializedRead):
        unprimed(y, x, 7)


@vreg.vf
def other_stores(tile, numbers):
    start, count = numbers
    ureg, x, mask = Reg.UnalignRegForStore(), register_at(tile, X, np.float32), mask_at(tile)
    out = (tile + OUT).ReinterpretCast(np.float32) + start
    Reg.Store(out, x)
    Reg.Store(out + 128, x, count)
    areg = Reg.AddrReg()
    for turn in range(3):
        areg = Reg.CreateAddrReg(np.float32, turn, count)
        Reg.StoreUnAlign(out + 256, x, ureg, areg)
    Reg.StoreUnAlignPost(out + 256, ureg, areg)
    Reg.StoreUnAlign(out + 512, x, ureg, count)
    Reg.StoreUnAlignPost(out + 512, ureg, count, postMode=Reg.PostLiteral.POST_MODE_NORMAL)
    wide = (tile + OUT + 3072).ReinterpretCast(np.int64) + start
    Reg.StoreUnAlignPost(Reg.StoreUnAlign(wide, pair_at(tile, X, np.int64), ureg, count), ureg, 0)
    for offset, dtype in ((4096, np.uint16), (5120, np.float32)):
        p = (tile + OUT + offset + 16 * start).ReinterpretCast(dtype)
        for _ in range(3):
            p = Reg.StoreUnAlign(p, mask, ureg)
        Reg.StoreUnAlignPost(p, ureg, 0)


def test_the_other_forms_of_unaligned_store():
    for number, image in enumerate(images(8, 33)):
        image[5] = UNDEFINED if number % 5 == 0 else image[5]
        start, count, wanted, bits = (
            number % 11,
            min(2 * number + number % 2, 64),
            image.copy(),
            bits_of(image[:32]),
        )
        some = image[X:][: 4 * count]
        for at, data in (
            (4 * start, image[X:Y]),
            (512 + 4 * start, some),
            (1024 + 4 * start, np.tile(some, 3)),
            (2048 + 4 * start, some),
            (3072 + 8 * start, image[X:][: 8 * count]),
            (4096 + 16 * start, np.tile(bytes_of(bits[::2]), 3)),
            (5120 + 16 * start, np.tile(bytes_of(bits[::4]), 3)),
        ):
            wanted[OUT + at :][: data.size] = data
        assert_same(run(other_stores, image, start, count), wanted, number)


@pytest.mark.parametrize(("width", "step"), [(1, False), (2, False), (4, False), (4, True)])
def test_squeezed_lanes_are_stored_end_to_end_and_counted_in_ar(width, step):
    dtype = WORDS[width]

    @vreg.vf
    def compact(tile, start):
        ureg, out = Reg.UnalignRegForStore(), (tile + OUT + 32).ReinterpretCast(dtype) + start
        Reg.ClearSpr(AR)
        for turn in range(4):
            x = register_at(tile, X + 256 * turn, dtype)
            Reg.Squeeze(x, x, mask_at(tile, 32 * turn), store=STORE_REG)
            Reg.StoreUnAlign(out, x, ureg)
        Reg.StoreUnAlignPost(out, ureg)

    def body(tile, numbers):
        compact(tile, numbers[0])
        (tile + OUT).ReinterpretCast(np.int64).SetValue(0, Reg.GetSpr(AR))

    for start, image in enumerate(images(9, 2 if step else 12)):
        on = np.concatenate([active(image, width, turn) for turn in range(4)])
        kept, wanted = image[X : X + 1024].reshape(-1, width)[on].ravel(), image.copy()
        wanted[OUT : OUT + 8] = np.array([kept.size]).view(np.uint8)
        wanted[OUT + 32 + start * width :][: kept.size] = kept
        with vreg.options(step=step):
            assert_same(run(body, image, start), wanted)


@pytest.mark.parametrize("step", [False, True])
def test_ar_adds_up_over_vector_functions_until_the_kernel_clears_it(step):
    @vreg.vf
    def squeeze_eight(p):
        ureg, x = Reg.UnalignRegForStore(), Reg.RegTensor(p.dtype)
        Reg.Arange(x, 0)
        Reg.Squeeze(x, x, Reg.CreateMask(p.dtype, Reg.MaskPattern.VL8), store=STORE_REG)
        Reg.StoreUnAlign(p, x, ureg)
        Reg.StoreUnAlignPost(p, ureg)

    @vreg.kernel
    def count(out):
        buffer = vreg.TBuf()
        vreg.TPipe().InitBuffer(buffer, 512)
        for turn in range(3):
            if turn != 1:
                vreg.ClearSpr(AR)
            squeeze_eight(buffer.Get(np.int32))
            out.SetValue(turn * vreg.GetTaskRatio() + vreg.GetSubBlockIdx(), vreg.GetSpr(AR))

    out = np.zeros(3, np.int64)
    with vreg.options(step=step):
        count[1](vreg.Out(out))
    assert out.tolist() == [32, 64, 32]


def test_squeezes_and_their_stores_must_alternate():
    @vreg.vf
    def uneven(x, squeezes, stores):
        ureg, register = Reg.UnalignRegForStore(), Reg.RegTensor(x.dtype)
        Reg.LoadAlign(register, x)
        for _ in range(squeezes):
            Reg.Squeeze(register, register, Reg.CreateMask(x.dtype, Reg.MaskPattern.M3), store=STORE_REG)
        for _ in range(stores):
            Reg.StoreUnAlign(x, register, ureg)
        Reg.StoreUnAlignPost(x, ureg)

    x = np.arange(64, dtype=np.int32)
    for numbers, words in (
        ((2, 1), "no StoreUnAlign between"),
        ((1, 2), "no Squeeze"),
        ((0, 1), "no Squeeze"),
    ):
        with pytest.raises(vreg.SyncFault, match=words):
            uneven(x.copy(), *numbers)
    uneven(x, 1, 1)
    assert x.tolist() == [*range(0, 64, 3), *range(22, 64)]
