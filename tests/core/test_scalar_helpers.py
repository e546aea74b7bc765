"""Bit counts, casts and system queries, against Python's integers."""

import math

import numpy as np
import pytest
from checks.support import I32, Event, raises, scratch, sync

import vreg

Mode = vreg.RoundMode


@vreg.kernel
def counts(y, x):
    for i in range(x.GetSize()):
        value, row = x.GetValue(i), y + 10 * i
        row.SetValue(0, vreg.ScalarCountLeadingZero(value))
        row.SetValue(1, vreg.ScalarGetCountOfValue(0, value))
        row.SetValue(2, vreg.GetBitCount(1, value))
        row.SetValue(3, vreg.GetSFFValue(0, value))
        row.SetValue(4, vreg.GetSFFValue(1, value))
        row.SetValue(5, vreg.CountBitsCntSameAsSignBit(value))
        wide = vreg.GetUintDivMagicAndShift(np.uint64, value)
        short = vreg.GetUintDivMagicAndShift(np.uint32, value)
        row.SetValue(6, wide[0])
        row.SetValue(7, wide[1])
        row.SetValue(8, short[0])
        row.SetValue(9, short[1])


def test_bit_counts_and_division_constants():
    rng = np.random.default_rng(3)
    drawn = rng.integers(0, 2**64, 200, np.uint64) >> rng.integers(0, 64, 200, np.uint64)
    x = np.array([0, 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1, *map(int, drawn)], np.uint64)
    y = np.zeros((x.size, 10), np.int64)
    counts[1](vreg.Out(y), x)
    for value, row in zip(x.tolist(), y.tolist(), strict=True):
        text = f"{value:064b}"
        same = text[1:].find("10"[int(text[0])])
        lowest = [text[::-1].find(bit) for bit in "01"]
        assert row[:6] == [64 - value.bit_length(), text.count("0"), text.count("1"), *lowest, same]
        for width, (magic, shift) in ((64, row[6:8]), (32, row[8:])):
            divisor, magic = value % 2**width, magic % 2**width
            for n in (divisor - 1, divisor, 2**width - 1, 12345) if divisor else ():
                assert ((n * magic >> width) + n) >> shift == n // divisor


@vreg.kernel
def casts(y, halves, value):
    y.SetValue(0, vreg.ScalarCast(I32, value, Mode.CAST_RINT))
    y.SetValue(1, vreg.ScalarCast(I32, value, Mode.CAST_FLOOR))
    y.SetValue(2, vreg.ScalarCast(I32, value, Mode.CAST_CEIL))
    y.SetValue(3, vreg.ScalarCast(I32, value, Mode.CAST_ROUND))
    halves.SetValue(0, vreg.ScalarCast(np.float16, value, Mode.CAST_ODD))


@pytest.mark.parametrize(("value", "away", "odd"), [(2.5, 3, 2.5), (-0.5, -1, -0.5), (1024.25, 1024, 1025)])
def test_scalar_casts(value, away, odd):
    y, halves = np.zeros(4, I32), np.zeros(1, np.float16)
    casts[1](y, halves, value)
    assert [*y, *halves] == [round(value), math.floor(value), math.ceil(value), away, odd]


@vreg.kernel
def asks(y, w, traps):
    before = vreg.GetSystemCycle()
    vreg.SetSaturationFlag(vreg.SaturationMode.FLOAT, False)
    y.SetValue(
        0, vreg.GetCtrlSpr(startBit=48, endBit=48) + 2 * vreg.GetSaturationFlag(vreg.SaturationMode.FLOAT)
    )
    y.SetValue(1, vreg.GetSysWorkSpacePtr().GetSize())
    vreg.SetSysWorkspace(w + 8)
    y.SetValue(2, vreg.GetSysWorkSpacePtr().GetSize())
    y.SetValue(3, vreg.GetUBSizeInBytes() - vreg.GetRuntimeUBSize())
    y.SetValue(4, vreg.GetSystemCycle() > before)
    if traps:
        vreg.Trap()  # fault


def test_system_queries_and_trap():
    y = np.zeros(5, I32)
    asks[1, 4096](y, vreg.Workspace(100), 0)
    assert y.tolist() == [1, 100, 92, 244 * 1024, 1]
    with raises(vreg.Fault, "Trap"):
        asks[1](y, vreg.Workspace(100), 1)


@vreg.kernel
def filled(y, count, ordered):
    vreg.InitOutput(y, count, 9)
    if ordered:
        sync(Event.MTE3_V)
    vreg.Duplicate(scratch(8), 1, 8)  # fault


def test_init_output_fills_exactly_and_does_not_wait():
    y = np.zeros(5000, I32)
    filled[1](y, 4999, 1)
    assert (y[:-1] == 9).all() and y[-1] == 0
    with raises(vreg.Race, "InitOutput copies from scratch"):
        filled[1](y, 4999, 0)
