"""Interleave, Pack, register Gather, Squeeze, Unsqueeze and Histograms."""

import numpy as np
import pytest
from ub_image import (
    OUT,
    UNDEFINED,
    WORDS,
    X,
    Y,
    Z,
    active,
    assert_results,
    bits_of,
    hide,
    images,
    keep,
    mask_at,
    padded,
    pair_at,
    planes,
    register_at,
    run,
    spoiled,
    tagged,
    values,
)

import vreg
from vreg import Reg
from vreg.dtypes import C32

PARTS = tuple(Reg.HighLowPart)


@pytest.mark.parametrize(("width", "step"), [(1, False), (2, False), (4, False), (2, True)])
def test_moving_lanes(width, step):
    word, signed = WORDS[width], np.dtype(f"i{width}")
    wide_word, wide_signed = WORDS[2 * width], np.dtype(f"i{2 * width}")

    @vreg.vf
    def move(tile, numbers):
        out, mask, y, z = tile + OUT, mask_at(tile), register_at(tile, Y, word), Reg.RegTensor(word)
        for shuffle in (Reg.Interleave, Reg.DeInterleave):
            x = register_at(tile, X, word)
            shuffle(x, z, x, y)
            out = keep(keep(out, x), z)
        for part in PARTS:
            Reg.Pack(z, y.view(wide_signed), part=part)
            out = keep(out, z)
            for narrow, wide in ((word, wide_word), (signed, wide_signed)):
                Reg.UnPack(z.view(wide), y.view(narrow), part=part)
                out = keep(out, z)
        Reg.Gather(z, y, register_at(tile, X, word))
        out = keep(out, z)
        Reg.Squeeze(z, y, mask)
        out = keep(out, z)
        Reg.Unsqueeze(z, mask)
        keep(out, z)

    for number, image in enumerate(images(15, 3 if step else 12)):
        image[number] = UNDEFINED if number > 8 else image[number]
        x, y = (image[at:][:256].reshape(-1, width) for at in (X, Y))
        wanted = dict(
            enumerate([*np.hstack([x, y]).reshape(2, 256), np.vstack([x, y])[::2], np.vstack([x, y])[1::2]])
        )
        for part, half in enumerate(np.split(y, 2)):
            wanted["Pack", part] = np.roll(padded(y[::2].ravel()), 128 * part)
            wanted["unsigned", part] = np.hstack([half, half * 0])
            signs = np.where(half[:, -1:] == UNDEFINED, UNDEFINED, 255 * (half[:, -1:] > 127))
            wanted["signed", part] = np.hstack([half, signs.repeat(width, 1)])
        wanted["Gather"] = hide(y[values(x, word).ravel().astype(int) % len(y)].ravel(), spoiled(x, width))
        bits = bits_of(image[:32])[::width]
        doubtful = np.maximum.accumulate(bits == UNDEFINED)
        settled = y[(bits == 1) & ~doubtful].ravel()
        wanted["Squeeze"] = np.pad(settled, (0, 256 - settled.size), constant_values=UNDEFINED * doubtful[-1])
        wanted["Unsqueeze"] = hide(
            tagged(np.cumsum([0, *(bits[:-1] == 1)]).astype(word)), np.append(False, doubtful[:-1])
        )
        with vreg.options(step=step):
            assert_results(run(move, image, 0), wanted)


@vreg.vf
def move_pairs(tile, numbers):
    out = tile + OUT
    for dtype in (np.int64, C32):
        for shuffle in (Reg.Interleave, Reg.DeInterleave):
            x, y = pair_at(tile, X, dtype), pair_at(tile, Z, dtype)
            shuffle(y, x, x, y)
            out = keep(keep(out, y), x)
    z = Reg.RegTensor(np.uint32)
    Reg.Pack(z, pair_at(tile, X, np.int64))
    out = keep(out, z)
    for narrow, wide in ((np.uint32, np.uint64), (np.int32, np.int64)):
        pair = Reg.RegTensor(wide, Reg.RegTraitNumTwo)
        Reg.UnPack(pair, register_at(tile, X, narrow))
        out = keep(out, pair)


def test_moving_the_lanes_of_pairs():
    for image in images(16):
        results, first = [], image[X:Y]
        for width in (8, 4):
            x, y = (image[at:][:512].reshape(-1, width) for at in (X, Z))
            for pair in (*np.hstack([x, y]).reshape(2, 512), np.vstack([x, y])[::2], np.vstack([x, y])[1::2]):
                results += [*planes(pair, width // 2)]
        signs = hide(tagged(values(first, np.int32) >> 31), spoiled(first, 4))
        results += [planes(image[X:Z], 4)[0], first, first * 0, first, signs]
        assert_results(run(move_pairs, image, 0), dict(enumerate(results)))


BINS = tuple((mode, kind) for mode in Reg.HistogramsBinType for kind in Reg.HistogramsType)


@vreg.vf
def histograms(tile, numbers):
    out = tile + OUT
    for mode, kind in BINS:
        counts = register_at(tile, Y, np.uint16)
        Reg.Histograms(counts, register_at(tile, X, np.uint8), mask_at(tile), mode=mode, type=kind)
        out = keep(out, counts)


def test_histograms_add_to_their_destination():
    for number, image in enumerate(images(17)):
        image[X:Y] = 200 if number == 3 else image[X:Y]
        counted = image[X:Y][active(image, 1)]
        counts, wanted = np.bincount(counted & 0xFF, minlength=256), {}
        for mode, kind in BINS:
            added = (counts, counts.cumsum())[kind.value].reshape(2, 128)[mode.value].astype(np.uint16)
            wanted[mode, kind] = hide(
                tagged(values(image[Y:Z], np.uint16) + added), spoiled(image[Y:Z], 2) | (UNDEFINED in counted)
            )
        assert_results(run(histograms, image, 0), wanted)


def register(dtype, trait=Reg.RegTraitNumOne):
    return Reg.RegTensor(dtype, trait)


def into_one_register(p, m):
    r = register(np.float32)
    Reg.Interleave(r, r, r, r)


TWO, HIGHEST = Reg.RegTraitNumTwo, Reg.HighLowPart.HIGHEST
REFUSED = {
    "gives int32, not int16": lambda p, m: Reg.Reduce(register(np.int16), register(np.int16), m),
    "no int8 form": lambda p, m: Reg.Reduce(register(np.int8), register(np.int8), m),
    "index of uint32, not int32": lambda p, m: Reg.Gather(register(p.dtype), p, register(np.int32), m),
    "gives 32-bit lanes": lambda p, m: Reg.Gather(register(np.float16), p, register(np.uint32), m),
    "index of uint32, not float32 and uint16": lambda p, m: Reg.Gather(
        register(p.dtype), register(p.dtype), register(np.uint16)
    ),
    "only in RegTraitNumTwo": lambda p, m: Reg.Interleave(
        register(np.int64), register(np.int64), register(np.int64), register(np.int64)
    ),
    "two different destinations": into_one_register,
    "no int32 to uint8 form": lambda p, m: Reg.Pack(register(np.uint8), register(np.int32)),
    "no part HIGHEST": lambda p, m: Reg.Pack(register(np.uint32), register(np.int64, TWO), part=HIGHEST),
    "no dist DIST_DINTLV_B32": lambda p, m: Reg.LoadAlign(
        register(p.dtype), p, dist=Reg.LoadDist.DIST_DINTLV_B32
    ),
    "no RegTraitNumTwo": lambda p, m: Reg.Load(register(np.int64, TWO), p.ReinterpretCast(np.int64)),
    "offset from 0 to 31": lambda p, m: Reg.MaskGenWithRegTensor(m, register(p.dtype), offset=32),
    "inside a vector function": lambda p, m: Reg.GetSpr(vreg.SpecialPurposeReg.AR),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_the_chip_lacks_is_refused(words):
    issue = REFUSED[words]

    @vreg.vf
    def refused(p):
        issue(p, Reg.CreateMask(p.dtype))

    with pytest.raises(vreg.KernelError, match=words):
        refused(np.zeros(64, np.float32))
