"""Undefined bits through logic, shifts and integer casts, against a model that has a flag for each bit."""

import functools
import random

import numpy as np
import pytest
from checks.support import NO_PAD, deliver, exactly, raises, scratch
from lane_cases import KINDS
from lane_rig import SATURATING, WRAPPING, Case, Kind, Rig

import vreg
from vreg import Reg

STEPS = ("And", "Or", "Xor", "Not", "ShiftLefts", "ShiftRights", "ShiftLeft", "ShiftRight", "Move")


def chain(steps, counts):
    """Each step works on dst. A constant is its other operand, or for a shift by lanes the register y."""

    def run(dst, x, y, scalar, mask, carry):
        constant = Reg.RegTensor(dst.dtype, counts.trait)
        Reg.Move(dst, x)
        for name, value in steps:
            if name == "Not":
                Reg.Not(dst, dst, mask)
            elif name == "Move":
                Reg.Move(constant, dst)
                Reg.Move(dst, constant)
            elif name in ("ShiftLefts", "ShiftRights"):
                getattr(Reg, name)(dst, dst, value, mask)
            elif name in ("ShiftLeft", "ShiftRight"):
                getattr(Reg, name)(dst, dst, y, mask)
            else:
                Reg.Duplicate(constant, value)
                getattr(Reg, name)(dst, dst, constant, mask)

    return run


def model(steps, flaws, counts):
    """`flaws` has the type of the data, so NumPy's shifts copy the flaw of a sign."""
    for name, value in steps:
        if name in ("And", "Or"):
            flaws = flaws & (value if name == "And" else ~flaws.dtype.type(value))
        elif name.startswith("Shift"):
            count = value if name.endswith("s") else counts.astype(flaws.dtype)
            flaws = flaws << count if "Left" in name else flaws >> count
    return flaws


@functools.cache
def chains(name):
    kind, rng = KINDS[name], random.Random(name)
    size, limits = np.dtype(kind.dtype).itemsize, np.iinfo(kind.dtype)
    counts, made = Kind(np.dtype(f"i{size}").type, kind.trait), {}

    def draw(step):
        value = (
            rng.randrange(1, 8) if "Shift" in step else rng.randint(limits.min, min(limits.max, 2**63 - 1))
        )
        return step, value

    for last in ("And", "Or", "ShiftRights", "ShiftLeft", "ShiftRight"):
        steps = tuple(map(draw, (rng.choice(STEPS[:2]), *rng.sample(STEPS, 3), last)))
        made[steps] = Case(chain(steps, counts), (kind, kind, counts))
    return Rig(made), counts


def spoiled_bytes(kind, flaws):
    spoiled = np.zeros((3, 256), bool)
    spoiled[: kind.trait.value] = kind.rows(flaws).reshape(-1, 256) != 0
    return spoiled


@pytest.mark.parametrize(
    ("name", "each_tier"),
    [("u8", "cold"), ("i16", "cold"), ("i16", "hot"), ("u32", "cold"), ("i64x2", "cold")],
    indirect=["each_tier"],
)
def test_chains_of_logic_and_shifts_spoil_exactly_the_bytes_that_keep_an_undefined_bit(name, each_tier):
    (rig, counts), kind, rng = chains(name), KINDS[name], np.random.default_rng(0)
    for steps in rig.names * 4:
        x = rng.integers(0, 256, 256 * kind.trait.value, np.uint8).view(kind.dtype)
        y = rng.integers(0, 8 * x.itemsize, len(x)).astype(counts.dtype)
        rows = np.zeros((1, 3, 256), np.uint8)
        rows[0, 0] = 255 * (holes := rng.random(256) < 0.3)
        spoiled = spoiled_bytes(kind, model(steps, kind.elements(rows), y))
        rig.assert_spoils(steps, x, spoiled, y=y, victim="x", holes=holes)
        for byte in rng.permutation(np.flatnonzero(spoiled))[:8]:
            shown = np.arange(spoiled.size).reshape(spoiled.shape) == byte
            assert rig.undefined(steps, x, y=y, victim="x", holes=holes, shown=shown), (steps, byte)


def test_an_undefined_count_or_mask_bit_spoils_every_bit_of_its_lane():
    kind, counts, lane = KINDS["u32"], Kind(np.int32), np.zeros((3, 256), bool)
    steps = (("ShiftLeft", 0), ("And", 0x01010101), ("ShiftRights", 0))
    rig = Rig({"chain": Case(chain(steps, counts), (kind, kind, counts))})
    lane[0, 8:12], x = True, np.ones(64, np.uint32)
    for victim in ("y", "mask"):
        rig.assert_spoils("chain", x, lane, y=0 * x, victim=victim, holes=np.arange(256) == 8)


def cast(dst, x, y, scalar, mask, carry):
    trait = Reg.CastTrait(
        Reg.RegLayout.ZERO, Reg.SatMode.NO_SAT, Reg.MaskMergeMode.ZEROING, vreg.RoundMode.CAST_NONE
    )
    Reg.Cast(dst, x, mask, trait=trait)


def unpack(dst, x, y, scalar, mask, carry):
    Reg.UnPack(dst, x)


def pack(dst, x, y, scalar, mask, carry):
    Reg.Pack(dst, x)


@pytest.mark.parametrize(
    ("step", "source", "target", "ctrl", "holes", "spoiled"),
    [
        (cast, "u32", "u16", WRAPPING, [2, 3, 5], [5]),
        (cast, "u32", "u16", SATURATING, [3], [0, 1]),
        (cast, "i64", "i32", WRAPPING, [4, 9], [9]),
        (cast, "u16", "u32", WRAPPING, [1, 4], [1, 4]),
        (cast, "i16", "i32", WRAPPING, [0, 5], [0, 5, 6, 7]),
        (cast, "i16", "u32", WRAPPING, [1], [0, 1, 2, 3]),
        (unpack, "i16", "i32", WRAPPING, [0, 3], [0, 5, 6, 7]),
        (pack, "u32", "u16", WRAPPING, [2, 3, 5], [3]),
    ],
)
def test_a_change_of_width_keeps_bytes_apart_unless_it_clamps(step, source, target, ctrl, holes, spoiled):
    rig = Rig({"step": Case(step, (KINDS[target], KINDS[source], KINDS[source]))})
    flags = np.isin(np.arange(768), spoiled).reshape(3, 256)
    x = np.ones(256, np.uint8).view(KINDS[source].dtype)
    rig.assert_spoils("step", x, flags, ctrl=ctrl, victim="x", holes=np.isin(np.arange(256), holes))


@vreg.vf
def SwapNibblesVF(tile, low, high):
    v, moved, keep = Reg.RegTensor(np.uint16), Reg.RegTensor(np.uint16), Reg.RegTensor(np.uint16)
    every = Reg.CreateMask(np.uint16)
    Reg.LoadAlign(v, tile)
    Reg.Duplicate(keep, low)
    Reg.And(moved, v, keep, every)
    Reg.ShiftLefts(moved, moved, 4, every)
    Reg.Duplicate(keep, high)
    Reg.And(v, v, keep, every)
    Reg.ShiftRights(v, v, 4, every)
    Reg.Or(v, v, moved, every)
    Reg.StoreAlign(tile, v, every)


@vreg.kernel
def swap_nibbles(y, x, count, high):
    tile = scratch(256, np.uint8)
    for index in range(count):
        tile.SetValue(index, x.GetValue(index))
    vreg.PipeBarrier(vreg.PIPE_ALL)
    for _ in range(5):  # so that a call is remembered
        SwapNibblesVF(tile.ReinterpretCast(np.uint16), 0x0F0F, high)
    deliver(y, tile, count)


@pytest.mark.parametrize("step", [False, True])
def test_wide_lanes_may_work_on_an_odd_number_of_bytes(step, each_tier):
    x, y = np.array([0x12, 0x34, 0x56], np.uint8), np.zeros(3, np.uint8)
    with vreg.options(step=step):
        swap_nibbles[1](vreg.Out(y), x, 3, 0xF0F0)
        assert y.tolist() == [0x21, 0x43, 0x65]
        with raises(vreg.UninitializedRead, r"\+ 2 bytes", at=None):
            swap_nibbles[1](vreg.Out(y), x, 3, 0xF1F0)


@vreg.kernel
def low_halves(y, x, bits):
    """The last word has only its low half."""
    tile, counts = scratch(8, np.uint32), scratch(8)
    vreg.DataCopyPad(tile.ReinterpretCast(np.uint16), x, exactly(3, 2), NO_PAD)
    vreg.PipeBarrier(vreg.PIPE_ALL)
    vreg.Duplicate(counts, bits, 2)
    vreg.ShiftLeft(tile, tile, counts, 2)
    vreg.ShiftRight(tile, tile, 16, 2)
    deliver(y, tile, 2)


def test_calls_on_tensors_may_shift_undefined_bytes_out():
    x, y = np.array([5, 6, 7], np.uint16), np.zeros(2, np.uint32)
    low_halves[1](vreg.Out(y), x, 16)
    assert y.tolist() == [5, 7]
    with raises(vreg.UninitializedRead, "copy filler", at=None):
        low_halves[1](vreg.Out(y), x, 8)
