"""Undefined bytes follow the data through every lanewise instruction, and go no further."""

import numpy as np
import pytest
from lane_cases import ACCUMULATING, BINARY, KINDS, rig

import vreg
from vreg import Reg

BYTEWISE = ("And", "Or", "Xor", "Not", "Select", "Move")
OWN_TESTS = ("Shift", "Duplicate.reg", "ExpSub", "MulsCast", "Abs.complex")
PATTERN = np.full(512, 0x11, np.uint8)


def marks(*places, rows=(0,)):
    flags = np.zeros((3, 256), bool)
    flags[np.ix_(rows, places)] = True
    return flags


def reads(case):
    """The register operands that reach an active lane."""
    name = case.partition(".")[0]
    if name in ("Duplicate", "Arange"):
        return ()
    second = name in (*BINARY, "Compare", "AddC", "SubC", "Mull")
    return ("x", *["y"] * second, *["old"] * (name in ACCUMULATING))


def spoiled_by(case, kind, lane, operand):
    """The result bytes that depend on the last byte of a lane of the operand's first register."""
    name, width = case.partition(".")[0], KINDS[kind].width
    start, flags = lane * width, marks()
    if name in BYTEWISE and operand != "mask":
        return marks(start + width - 1)
    if name.startswith("Compare") or name in ("AddC", "SubC") or case.endswith("carry"):
        flags |= marks(start, rows=[2])
    if not name.startswith("Compare"):
        flags |= marks(*range(start, start + width), rows=range(KINDS[kind].trait.value))
    return flags


def cases_of(kind):
    return [case for case in rig(kind).names if not case.startswith(OWN_TESTS)]


def operands_for(kind):
    values = PATTERN[: 256 * KINDS[kind].trait.value]
    return {"x": values, "y": values, "old": values}


@pytest.mark.parametrize("kind", KINDS)
def test_an_undefined_operand_spoils_its_own_lane_if_that_is_active(kind):
    width = KINDS[kind].width
    holes, mask = marks(4 * width - 1, 6 * width - 1)[0], ~marks(5 * width)[0]
    for case in cases_of(kind):
        for victim in ("x", "y", "old"):
            spoiled = spoiled_by(case, kind, 3, victim) if victim in reads(case) else marks()
            kept = "y" if case == "Select" else "old" if case.endswith(("MERGING", "masked")) else None
            if victim == kept or (case, victim) == ("Move", "x"):
                spoiled |= marks(6 * width - 1)
            if victim == "old" and case.startswith("Compare"):  # which leaves the rig's dst alone
                continue
            rig(kind).assert_spoils(
                case, spoiled=spoiled, victim=victim, holes=holes, mask=mask, **operands_for(kind)
            )


@pytest.mark.parametrize("kind", KINDS)
def test_an_undefined_mask_bit_spoils_the_lane_that_reads_it(kind):
    width = KINDS[kind].width
    holes = marks(3 * width, *range(5 * width + 1, 6 * width))[0]
    for case in cases_of(kind) + [each for each in rig(kind).names if each.startswith("Shift")]:
        unmasked = case in ("Move", "Duplicate") or case.startswith("Arange")
        spoiled = marks() if unmasked else spoiled_by(case, kind, 3, "mask")
        rig(kind).assert_spoils(case, spoiled=spoiled, victim="mask", holes=holes, **operands_for(kind))


def spoils(kind, case, holes, spoiled, victim="x", **operands):
    operands = operands_for(kind) | operands
    rig(kind).assert_spoils(case, spoiled=spoiled, victim=victim, holes=marks(*holes)[0], **operands)


def test_a_defined_zero_or_all_ones_byte_hides_an_undefined_one():
    low_half = np.full(64, 0x0000FFFF, np.uint32)
    spoils("u32", "And", [1, 2, 3], marks(1), y=low_half)
    spoils("u32", "Or", [1, 2, 3], marks(2, 3), y=low_half)
    spoils("u32", "And", [1, 2, 3], marks(1), victim="y", x=low_half)


@pytest.mark.parametrize(
    "kind, case, count, holes, spoiled",
    [
        ("u32", "ShiftLefts", 16, [2, 3, 5], [7]),
        ("u32", "ShiftLefts", 4, [0, 7], [0, 1, 7]),
        ("u32", "ShiftRights", 16, [0, 1, 7], [5]),
        ("u32", "ShiftRights", 40, [0, 1, 2, 3], []),
        ("u32", "ShiftRights", -8, [0, 3], [1]),
        ("i32", "ShiftRights", 16, [0, 1, 7], [5, 6, 7]),
        ("i32", "ShiftLefts", 16, [2, 5, 7], [7]),
        ("i32", "ShiftLefts", 16, [3, 7], []),
        ("u8", "ShiftLefts", 3, [5], [5]),
        ("u64", "ShiftLefts", 32, [4, 5, 6, 7, 8], [12]),
    ],
)
def test_a_scalar_shift_moves_undefined_bytes_and_drops_those_shifted_out(kind, case, count, holes, spoiled):
    spoils(kind, case, holes, marks(*spoiled), scalar=np.int64(count))


def test_duplicate_takes_only_lane_zeros_flaws():
    spoils("f32", "Duplicate.reg.ZEROING", range(4, 256), marks())
    spoils("f32", "Duplicate.reg.ZEROING", [1], marks(*range(1, 40, 4)), mask=np.arange(256) < 40)


def test_instructions_that_change_width_keep_track_of_lanes():
    spoils("f16", "ExpSub.ONE", [0, 1, 7], marks(4, 5, 6, 7))
    spoils("f32", "ExpSub.ONE", [7], marks(4, 5, 6, 7), victim="y")
    spoils("f32", "MulsCast.ONE", [4], marks(6, 7))
    spoils("c64", "Abs.complex", [23], marks(8, 9, 10, 11))
    spoils("c32x2", "Abs.complex", [5], marks(4, 5), old=None)
    spoils("u32", "AddC", [4, 9], marks(4, 5, 6, 7) | marks(4, rows=[2]), victim="carry")


@vreg.vf
def cleared(dst):
    junk, mask = Reg.RegTensor(dst.dtype), Reg.CreateMask(dst.dtype)
    Reg.Xor(junk, junk, junk, mask)
    Reg.StoreAlign(dst, junk, mask)


def test_xor_with_itself_clears_an_unwritten_register():
    out = np.ones(64, np.int32)
    cleared(vreg.Out(out))
    assert not out.any()
