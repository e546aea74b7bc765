"""Instructions that make, combine and rearrange masks."""

import itertools

import numpy as np
import pytest
from ub_image import (
    OUT,
    UNDEFINED,
    WORDS,
    X,
    Y,
    assert_results,
    bits_of,
    images,
    keep,
    keep_mask,
    mask_at,
    random_image,
    register_at,
    run,
    spoiled,
    values,
)

import vreg
from vreg import Reg
from vreg.dtypes import C32

PATTERNS, PARTS = tuple(Reg.MaskPattern), tuple(Reg.HighLowPart)
ONE, TWO = Reg.RegTrait
BINARY = (Reg.And, Reg.Or, Reg.Xor, Reg.Select)
FORMULAS = {
    "And": lambda x, y, on: x & y & on,
    "Or": lambda x, y, on: (x | y) & on,
    "Xor": lambda x, y, on: (x ^ y) & on,
    "Select": lambda x, y, on: np.where(on, x, y),
    "Not": lambda x, y, on: ~x & on,
    "masked Move": lambda x, y, on: x & on,
    "Move": lambda x, y, on: x,
}


def spaced(lanes):
    bits = np.zeros(256, np.uint16)
    bits[:: 256 // len(lanes)] = lanes
    return bits


def decided(formula, *masks):
    """Undefined where the result depends on what the undefined bits are."""
    guesses = itertools.product([False, True], repeat=len(masks))
    results = np.array(
        [
            formula(*(np.where(m == UNDEFINED, g, m == 1) for m, g in zip(masks, guess, strict=True)))
            for guess in guesses
        ]
    )
    return np.where(results.all(axis=0) == results.any(axis=0), results[0], UNDEFINED)


@pytest.mark.parametrize(
    ("dtype", "trait"),
    [(np.int8, ONE), (np.float16, ONE), (np.float32, ONE), (np.int64, ONE), (np.int64, TWO), (C32, TWO)],
)
def test_patterns_and_counts(dtype, trait):
    @vreg.vf
    def make(tile, numbers):
        out, count = tile + OUT, numbers[0]
        for pattern in PATTERNS:
            out = Reg.StoreAlign(out, Reg.CreateMask(dtype, pattern, trait), 32)
        for _ in range(4):
            mask, count = Reg.UpdateMask(dtype, count, trait)
            out = Reg.StoreAlign(out, mask, 32)

    lane = np.arange(256 // np.dtype(dtype).itemsize * trait.value)
    named = {
        "ALL": lane >= 0,
        "ALLF": lane < 0,
        "M3": lane % 3 == 0,
        "M4": lane % 4 == 0,
        "H": lane < lane.size / 2,
        "Q": lane < lane.size / 4,
    }
    patterns = [named[each.name] if each.name in named else lane < int(each.name[2:]) for each in PATTERNS]
    for count in (0, 1, lane.size - 1, lane.size, 2 * lane.size + 5, 2**32 - 1):
        wanted = np.concatenate(
            [spaced(each) for each in (*patterns, *(lane + turn * lane.size < count for turn in range(4)))]
        )
        assert (bits_of(run(make, next(images(0)), count)[OUT:])[: wanted.size] == wanted).all(), count


@vreg.callee
def combine(out, x, y, on, keep_result):
    result = Reg.MaskReg()
    for operation in BINARY:
        operation(result, x, y, on)
        out = keep_result(out, result)
    Reg.Not(result, x, on)
    out = keep_result(out, result)
    Reg.Move(result, x, on)
    out = keep_result(out, result)
    Reg.Move(result, x)
    return keep_result(out, result)


@vreg.callee
def repack(out, mask):
    result = Reg.MaskReg()
    for operation in (Reg.Pack, Reg.UnPack):
        for part in PARTS:
            operation(result, mask, part=part)
            out = keep_mask(out, result)
    return out


def repacked(bits):
    even = bits[::2]
    return [np.pad(even, (0, 128)), np.pad(even, (128, 0)), spaced(bits[:128]), spaced(bits[128:])]


@vreg.vf
def on_raw_bits(tile, numbers):
    x, y, low, high = mask_at(tile, X), mask_at(tile, Y), Reg.MaskReg(), Reg.MaskReg()
    out = repack(combine(tile + OUT, x, y, mask_at(tile, X + 32), keep_mask), x)
    for dtype in (np.uint8, np.float16, np.int32):
        for operation in (Reg.Interleave, Reg.DeInterleave):
            Reg.Move(low, x)
            operation(dtype, low, high, low, y)
            out = keep_mask(keep_mask(out, low), high)
    for dtype, offset in ((np.float16, 0), (np.uint16, 15), (np.float32, 31)):
        Reg.MaskGenWithRegTensor(low, register_at(tile, X, dtype), offset=offset)
        out = keep_mask(out, low)


@pytest.mark.parametrize("step", [False, True])
def test_logic_and_rearranging_are_exact_to_the_bit(step):
    for holes in (0.3,) if step else (0, 0.05, 0.3, 0.3):
        image = random_image(np.random.default_rng(int(100 * holes)), holes)
        x, y, on = (bits_of(image[at : at + 32]) for at in (X, Y, X + 32))
        wanted = {name: decided(formula, x, y, on) for name, formula in FORMULAS.items()}
        wanted["Select"] = np.where((on == UNDEFINED) & (x == 1) & (y == 1), UNDEFINED, wanted["Select"])
        wanted |= enumerate(repacked(x))
        for width in (1, 2, 4):
            lanes = x.reshape(-1, width), y.reshape(-1, width)
            wanted["in", width, 0], wanted["in", width, 1] = np.hstack(lanes).reshape(2, 256)
            wanted["de", width, 0], wanted["de", width, 1] = np.vstack(lanes)[::2], np.vstack(lanes)[1::2]
        for start, width in ((0, 2), (240, 2), (248, 4)):
            wanted["made", start] = np.repeat(bits_of(image[X + start :][: 32 // width]), width)
        with vreg.options(step=step):
            assert_results(run(on_raw_bits, image, 0), wanted)


@vreg.callee
def keep_halves(out, mask):
    ones = Reg.RegTensor(np.uint16)
    Reg.Duplicate(ones, 0x0101, mask)
    return keep(out, ones)


@vreg.vf
def on_comparisons_and_tails(tile, numbers):
    tail, every = Reg.UpdateMask(np.int16, numbers[0])[0], Reg.CreateMask(np.int16)
    x, y = Reg.MaskReg(), Reg.MaskReg()
    Reg.Compares(x, register_at(tile, X, np.int16), 0, every, mode=vreg.CMPMODE.LT)
    Reg.Compares(y, register_at(tile, Y, np.int16), 0, tail, mode=vreg.CMPMODE.LT)
    out = combine(tile + OUT, x, y, tail, keep_halves)
    for dtype in (np.uint8, np.int16, np.float32, np.int64):
        out = repack(out, Reg.UpdateMask(dtype, numbers[0])[0])


def test_masks_that_remember_how_they_were_made_give_the_same_bits():
    for count, image in zip((0, 1, 17, 31, 33, 64, 77, 128, 129, 255), images(13), strict=False):
        tail = np.arange(128) < count
        x, y = (
            np.where(spoiled(image[at:][:256], 2), UNDEFINED, values(image[at:][:256], np.int16) < 0)
            for at in (X, Y)
        )
        wanted = {
            name: np.repeat(decided(formula, x, y * tail, tail), 2) for name, formula in FORMULAS.items()
        }
        for width in WORDS:
            wanted |= {
                (width, n): bits for n, bits in enumerate(repacked(spaced(np.arange(256 // width) < count)))
            }
        assert_results(run(on_comparisons_and_tails, image, count), wanted)


@vreg.vf
def moved(out):
    keep_mask(keep_mask(out, Reg.MoveMask(np.float16)), Reg.MoveMask(np.float32))


def set_and_move(tile, numbers):
    high, low, count = numbers
    vreg.SetMaskNorm()
    vreg.SetVectorMask(np.float16, high, low)
    moved(tile + OUT)
    vreg.SetVectorMask(np.float16, count)
    moved(tile + OUT + 512)
    vreg.ResetMask()
    moved(tile + OUT + 1024)


@pytest.mark.parametrize("step", [False, True])
def test_move_mask_reads_what_set_vector_mask_wrote(step):
    for count, image in zip((1, 64, 100, 128), images(14), strict=False):
        low, high = values(image[:16], np.int64)
        wanted = {}
        for name, bits in enumerate((bits_of(image[:16]), np.arange(128) < count, np.ones(128))):
            wanted[name, 2], wanted[name, 4] = np.repeat(bits, 2), np.repeat(bits[:64], 4)
        with vreg.options(step=step):
            assert_results(run(set_and_move, image, high, low, count), wanted)
