"""The values of every lanewise instruction, for every type, under arbitrary masks."""

import operator

import numpy as np
import pytest
from cast_cases import element_type
from cast_reference import round_to, round_whole
from lane_cases import (
    ACCUMULATING,
    ARITHMETIC,
    KINDS,
    REALS,
    RELATIONS,
    ROUNDINGS,
    UNARY,
    WITH_SCALAR,
    has,
    rig,
)
from lane_reference import Reference, fitted, sample
from lane_rig import SATURATING, WRAPPING, assert_same, random_masks

import vreg
from vreg import Reg

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
ROUNDS = 12
APPROXIMATE = ("Exp", "Ln", "Log", "Log2", "Log10")


def kinds(types):
    return pytest.mark.parametrize("kind", [name for name in KINDS if has(types, name)])


class Inputs:
    def __init__(self, kind, seed=0):
        self.dtype, self.width = KINDS[kind].dtype, KINDS[kind].width
        self.lanes, self.mask = 256 // self.width, random_masks(ROUNDS, seed)
        self.x, self.y, self.old = (sample(self.dtype, ROUNDS * self.lanes, 3 * seed + i) for i in range(3))
        self.active = self.mask[:, :: self.width].ravel()

    def zeroed(self, values):
        return np.where(self.active, values, np.zeros_like(values))

    def bits(self, flags):
        """A mask with the first bit of each active lane's group set where `flags` is."""
        bits = np.zeros_like(self.mask)
        bits[:, :: self.width] = (flags & self.active).reshape(ROUNDS, -1)
        return bits


def check_arithmetic(kind, case, given, saturate):
    name, _, variant = case.partition(".")
    x, y, scalar = given.x, given.y, given.y[0]
    if name.startswith("Shift"):
        y = (y.view(f"i{y.itemsize}") if name not in WITH_SCALAR else y % 70).copy()
        y[1::2] %= 8 * y.itemsize + 2
        scalar = y[len(x) // 2 + saturate]
    operands = [x] if name in UNARY else [x, np.full_like(y, scalar) if name in WITH_SCALAR else y]
    operands += [given.old] * (name in ACCUMULATING)
    want = getattr(Reference(saturate, ftz=variant != "subnormal"), name)(*operands)
    want = np.where(given.active, want, given.old) if variant == "MERGING" else given.zeroed(want)
    got = rig(kind).run(
        case, x, y, given.old, given.mask, scalar=scalar, ctrl=SATURATING if saturate else WRAPPING
    )
    assert_same(got.dst, want, *operands, ulps=name in APPROXIMATE, label=case)


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_arithmetic_logic_and_shifts(kind, saturate):
    cases = [case for case in rig(kind).names if has(ARITHMETIC.get(case.partition(".")[0], ""), kind)]
    cases = [case for case in cases if not case.endswith("carry")]
    assert cases
    for seed in range(3):
        given = Inputs(kind, seed)
        for case in cases:
            check_arithmetic(kind, case, given, saturate)


@kinds(REALS)
def test_comparisons_set_only_the_first_bit_of_active_lanes(kind):
    given = Inputs(kind)
    x, y = given.x, np.where(np.arange(len(given.x)) % 5, given.y, given.x)
    for mode in RELATIONS:
        relation = getattr(operator, mode.lower())
        got = rig(kind).run(f"Compare.{mode}", x, y, mask=given.mask, carry=True)
        assert np.array_equal(got.carry, given.bits(relation(x, y))), mode
        for scalar in (*x[:4], x.dtype.type(0)):
            got = rig(kind).run(f"Compares.{mode}", x, mask=given.mask, scalar=scalar)
            assert np.array_equal(got.carry, given.bits(relation(x, scalar))), (mode, scalar)


@pytest.mark.parametrize("kind", KINDS)
def test_select_move_and_duplicate_copy_bits(kind):
    given = Inputs(kind)
    x, y, old = (each.view(f"u{each.itemsize}") for each in (given.x, given.y, given.old))
    same, first = np.full_like(x, y[0]), x[:: given.lanes].repeat(given.lanes)
    expected = {
        "Select": np.where(given.active, x, y),
        "Duplicate": same,
        "Duplicate.ZEROING": given.zeroed(same),
        "Duplicate.MERGING": np.where(given.active, same, old),
        "Duplicate.reg.ZEROING": given.zeroed(first),
        "Duplicate.reg.MERGING": np.where(given.active, first, old),
    }
    if has(f"{REALS} bool", kind):
        expected |= {"Move": x, "Move.masked": np.where(given.active, x, old)}
    for case, want in expected.items():
        got = rig(kind).run(case, x, y, old, given.mask, scalar=y[0], ctrl=SATURATING)
        assert_same(got.dst.view(want.dtype), want, label=case)


@kinds("i8 i16 i32 i64 f16 f32")
def test_arange_wraps_and_ends_at_the_scalar_when_decreasing(kind):
    given = Inputs(kind)
    for start in given.x[:24]:
        if given.dtype.kind == "i":
            want = fitted([int(start) + lane for lane in range(given.lanes)], given.dtype)
        else:
            want = (float(start) + np.arange(given.lanes)).astype(given.dtype)
        for order, step in (("INCREASE_ORDER", 1), ("DECREASE_ORDER", -1)):
            got = rig(kind).run(f"Arange.{order}", given.x[: given.lanes], mask=False, scalar=start)
            assert_same(got.dst, want[::step].copy(), label=f"{order} from {start}")


@kinds("f16 bf16 f32")
def test_truncate_rounds_to_even_by_default(kind):
    given = Inputs(kind)
    given.x[:40] = np.arange(-10, 10, 0.5)
    given.x[40:44] = [0.5 - 2.0**-25, 2.0**23 - 0.5, 2.0**23 + 1, -0.25]
    for mode in ROUNDINGS:
        want = round_whole(given.x.astype(np.float64), mode.replace("NONE", "RINT")).astype(given.dtype)
        got = rig(kind).run(f"Truncate.{mode}", given.x, mask=given.mask, ctrl=SATURATING)
        assert_same(got.dst, given.zeroed(want), given.x, label=mode)


@kinds("i32 u32")
def test_carries_and_long_products(kind):
    given, carry = Inputs(kind), np.random.default_rng(9).random((ROUNDS, 256)) < 0.5
    x, y = (each.view(np.uint32).astype(np.int64) for each in (given.x, given.y))
    incoming, inverted = carry[:, ::4].ravel(), 2**32 - 1 - y
    sums = {
        "Add.carry": x + y,
        "Sub.carry": x + inverted + 1,
        "AddC": x + y + incoming,
        "SubC": x + inverted + incoming,
    }
    for case, total in sums.items():
        got = rig(kind).run(case, given.x, given.y, mask=given.mask, carry=carry, ctrl=SATURATING)
        assert_same(got.dst, given.zeroed(total.astype(given.dtype)), x, y, label=case)
        assert np.array_equal(got.carry, given.bits(total >= 2**32)), case
    product = given.x.astype(object) * given.y.astype(object)
    for case, half in (("Mull.lo", product), ("Mull.hi", product >> 32)):
        got = rig(kind).run(case, given.x, given.y, mask=given.mask, ctrl=SATURATING)
        assert_same(got.dst, given.zeroed(fitted(half, given.dtype)), x, y, label=case)


@kinds("c32 c64")
def test_the_modulus_is_packed_into_the_first_lanes(kind):
    given = Inputs(kind)
    want = given.zeroed(Reference().Abs(given.x)).reshape(ROUNDS, -1)
    got = rig(kind).run("Abs.complex", given.x, mask=given.mask).dst.reshape(ROUNDS, -1)
    assert_same(got[:, : given.lanes].ravel(), want.ravel(), given.x)
    assert not got[:, given.lanes :].any()


def test_complex_products_and_quotients_are_close_to_numpys():
    x, y = np.random.default_rng(0).normal(size=(2, 256)).astype(np.float32).view(np.complex64)
    for case, want in (("Mul", x.astype(complex) * y), ("Div", x.astype(complex) / y)):
        np.testing.assert_allclose(rig("c64").run(case, x, y).dst, want, rtol=4e-7)


@pytest.mark.parametrize("place, layout", list(enumerate(["ZERO", "ONE"])))
@kinds("f16 f32")
def test_exp_sub_works_in_float_on_every_other_half(kind, place, layout):
    given = Inputs(kind)
    taken = slice(place, None, 2) if kind == "f16" else slice(None)
    x, y = (each[taken].astype(np.float32) for each in (given.x, given.y))
    want = np.where(given.active[taken], Reference().Exp(x - y), np.float32(0))
    assert_same(rig(kind).run(f"ExpSub.{layout}", given.x, given.y, mask=given.mask).dst, want, x, y, ulps=1)


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("place, layout", list(enumerate(["ZERO", "ONE"])))
def test_muls_cast_breaks_ties_away_from_zero(place, layout, saturate):
    given = Inputs("f32")
    given.x[:2] = 1024.5, -1024.5
    want = np.zeros(2 * len(given.x), np.float16)
    want[place::2] = given.zeroed(round_to((given.x * 2).astype(np.float64), "half", "CAST_ROUND", saturate))
    ctrl = SATURATING if saturate else WRAPPING
    got = rig("f32").run(f"MulsCast.{layout}", given.x, mask=given.mask, scalar=np.float32(2), ctrl=ctrl)
    assert_same(got.dst, want)
    assert got.dst[place:4:2].tolist() == [2050, -2050]


def test_the_vendors_shift_examples():
    x = np.full(128, 0xAAAA, np.uint16)
    for kind, case, count, want in [
        ("u16", "ShiftLefts", 1, 0x5554),
        ("u16", "ShiftRights", 1, 0x5555),
        ("i16", "ShiftRights", 3, 0xF555),
    ]:
        assert rig(kind).run(case, x, scalar=np.int16(count)).dst.view(np.uint16)[0] == want


@pytest.mark.parametrize(
    "kind, dtype, value, count, want",
    [
        ("i32", np.int32, 1, 31, -(2**31)),
        ("i32", np.int32, -2, 31, 0),
        ("i64", np.int64, -(2**63), 1, 0),
        ("i16", np.int16, 200, 8, -14336),
    ],
)
def test_a_signed_shift_left_moves_bits_through_the_sign(kind, dtype, value, count, want):
    """The vendor's page keeps the sign bit, but its library and its device tests need a plain shift."""
    x = np.full(vreg.lanes(dtype), value, dtype)
    assert rig(kind).run("ShiftLefts", x, scalar=dtype(count)).dst.view(dtype)[0] == want
    assert rig(kind).run("ShiftLeft", x, np.full_like(x, count)).dst.view(dtype)[0] == want


@vreg.vf
def broadcast_both_ways(out, x):
    register, mask = Reg.RegTensor(x.dtype), Reg.CreateMask(x.dtype, Reg.MaskPattern.VL3)
    Reg.LoadAlign(register, x)
    Reg.Duplicate(register, register, Reg.CreateMask(x.dtype))
    Reg.Duplicate(register, x.GetValue(1), mask, mode=Reg.MaskMergeMode.MERGING)
    Reg.StoreAlign(out, register, Reg.CreateMask(x.dtype))


@pytest.mark.parametrize(
    "name", ["hifloat8_t", "fp8_e4m3fn_t", "fp8_e5m2_t", "fp8_e8m0_t", "fp4x2_e2m1_t", "fp4x2_e1m2_t"]
)
def test_duplicate_takes_the_byte_sized_floats(name):
    x = np.uint8([0x7D, 0xFF]).view(element_type(name))
    out = np.empty(256, x.dtype)
    broadcast_both_ways(vreg.Out(out), x)
    assert out.view(np.uint8).tolist() == [0xFF] * 3 + [0x7D] * 253
