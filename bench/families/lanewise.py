"""The families that work lane by lane."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import vreg
from bench.families.kit import (
    Case,
    F,
    by_lane,
    by_row,
    each_row,
    float_bits,
    four,
    from_bits,
    inlined,
    loaded,
    rows_of,
    to_half,
)
from vreg import Reg
from vreg.dtypes import BF16, F16, F32, I8, I16, I32, I64, DType
from vreg.emit.table import TABLE

COMMON = (F32, F16, BF16, I32, I16)
GT, RINT = vreg.CMPMODE.GT, vreg.RoundMode.CAST_RINT
TOLERANCES = {F32: 1e-5, F16: 2e-3, BF16: 1e-2}
SCALAR = 3


@inlined
def exp(x):
    """libm's functions would not vectorise, so these two are polynomials of about the same accuracy."""
    t = min(max(x, F(-87)), F(88))
    n = np.rint(t * F(1.442695))
    r = t - n * F(0.693359375) + n * F(2.12194440e-4)
    p = F(1 / 720)
    p = ((((p * r + F(1 / 120)) * r + F(1 / 24)) * r + F(1 / 6)) * r + F(0.5)) * r * r + r + F(1)
    return p * from_bits(np.int32(n) + 127 << 23)


@inlined
def log(x):
    exponent = np.int32(float_bits(x) - 0x3F3504F3) >> 23
    m = from_bits(float_bits(x) - (exponent << 23))
    s = (m - F(1)) / (m + F(1))
    q = s * s
    return (
        (((q * F(2 / 9) + F(2 / 7)) * q + F(2 / 5)) * q + F(2 / 3)) * q * s
        + F(2) * s
        + F(np.int32(exponent)) * F(math.log(2))
    )


@inlined
def rint(x):
    """LLVM would round a half as a half, one lane at a time."""
    return x + F(3 << 22) - F(3 << 22)


def operands(kinds: str) -> Callable[..., None]:
    """How to issue an instruction on the registers x and y, a scalar s, and with d its old destination z."""
    return {
        "x": lambda op, dst, x, y, mask: op(dst, x, mask),
        "xy": lambda op, dst, x, y, mask: op(dst, x, y, mask),
        "xs": lambda op, dst, x, y, mask: op(dst, x, SCALAR, mask),
    }[kinds.removesuffix("d")]


def formulas(dtype: DType) -> dict[str, tuple[str, Callable[..., Any]]]:
    number = dtype.type if dtype.kind == "i" else F
    s, zero, sign = number(SCALAR), number(0), number(-1 << 8 * dtype.itemsize - 1)
    divide = (
        (lambda x, y, z: number(np.float64(x) / np.float64(y)))
        if dtype.kind == "i"
        else lambda x, y, z: x / y
    )
    return {
        "Abs": ("x", lambda x, y, z: abs(x)),
        "Neg": ("x", lambda x, y, z: -x),
        "Relu": ("x", lambda x, y, z: max(x, zero)),
        "Exp": ("x", lambda x, y, z: exp(x)),
        "Ln": ("x", lambda x, y, z: log(x)),
        "Log": ("x", lambda x, y, z: log(x)),
        "Log2": ("x", lambda x, y, z: log(x) * F(1 / math.log(2))),
        "Log10": ("x", lambda x, y, z: log(x) * F(1 / math.log(10))),
        "Sqrt": ("x", lambda x, y, z: np.sqrt(x)),
        "Truncate": ("x", lambda x, y, z: rint(x)),
        "Add": ("xy", lambda x, y, z: x + y),
        "Sub": ("xy", lambda x, y, z: x - y),
        "Mul": ("xy", lambda x, y, z: x * y),
        "Div": ("xy", divide),
        "Max": ("xy", lambda x, y, z: max(x, y)),
        "Min": ("xy", lambda x, y, z: min(x, y)),
        "Prelu": ("xy", lambda x, y, z: x if x > 0 else x * y),
        "AbsSub": ("xy", lambda x, y, z: abs(x - y)),
        "Adds": ("xs", lambda x, y, z: x + s),
        "Muls": ("xs", lambda x, y, z: x * s),
        "Maxs": ("xs", lambda x, y, z: max(x, s)),
        "Mins": ("xs", lambda x, y, z: min(x, s)),
        "LeakyRelu": ("xs", lambda x, y, z: x if x > 0 else x * s),
        "Axpy": ("xsd", lambda x, y, z: x * s + z),
        "MulAddDst": ("xyd", lambda x, y, z: x * y + z),
        "MulDstAdd": ("xyd", lambda x, y, z: z * x + y),
        **({"ExpSub": ("xy", lambda x, y, z: exp(x - y))} if dtype == F32 else {}),
    } | (
        {
            "Not": ("x", lambda x, y, z: ~x),
            "And": ("xy", lambda x, y, z: x & y),
            "Or": ("xy", lambda x, y, z: x | y),
            "Xor": ("xy", lambda x, y, z: x ^ y),
            "ShiftLeft": ("xy", lambda x, y, z: number(x << (y & 7)) & ~sign | x & sign),
            "ShiftRight": ("xy", lambda x, y, z: x >> (y & 7)),
            "ShiftLefts": ("xs", lambda x, y, z: x << s),
            "ShiftRights": ("xs", lambda x, y, z: x >> s),
        }
        if dtype.kind == "i"
        else {}
    )


def simple(
    family: str, dtype: DType, issue: Callable[..., None], formula: Any, low: float = -4, target: Any = None
) -> Case:
    """`issue(dst, x, y, z, mask)` takes pointers, and `formula(x, y, z)` is the plain loop's."""
    target = target or dtype
    inputs = rows_of(dtype, low=low), rows_of(dtype, low=1, seed=1), rows_of(dtype, seed=2)
    arrays = four(rows_of(target), *inputs)

    def step(out, x, y, z, mask):
        dst = Reg.RegTensor(target)
        issue(dst, x, y, z, mask)
        Reg.StoreAlign(out, dst, mask)

    loop = by_lane(formula, dtype, target, {"contract", "nnan", "nsz"})
    return Case(family, dtype.name, each_row(step, arrays, dtype), loop, arrays, TOLERANCES.get(target, 0))


def arithmetic(name: str, dtype: DType, kinds: str, formula: Any) -> Case:
    op, call, reads_dst, reads_y = TABLE[name], operands(kinds), "d" in kinds, "y" in kinds

    def issue(dst, x, y, z, mask):
        if reads_dst:
            Reg.LoadAlign(dst, z)
        call(op, dst, loaded(x), loaded(y) if reads_y else None, mask)

    return simple(
        name, dtype, issue, formula, 0.1 if name.startswith(("L", "Sqrt")) and "Relu" not in name else -4
    )


def compare(dst, x, y, z, mask):
    a, b, chosen = loaded(x), loaded(y), Reg.MaskReg()
    Reg.Compare(chosen, a, b, mask, mode=GT)
    Reg.Select(dst, a, b, chosen)


def compare_scalar(dst, x, y, z, mask):
    a, chosen = loaded(x), Reg.MaskReg()
    Reg.Compares(chosen, a, 0, mask, mode=GT)
    Reg.Select(dst, a, loaded(y), chosen)


def with_carry(op: Any, takes_carry: bool) -> Callable[..., None]:
    """The carry that comes out chooses between the result and z."""

    def issue(dst, x, y, z, mask):
        carry = Reg.MaskReg()
        if takes_carry:
            op(carry, dst, loaded(x), loaded(y), mask, mask)
        else:
            op(carry, dst, loaded(x), loaded(y), mask)
        Reg.Select(dst, dst, loaded(z), carry)

    return issue


@inlined
def choose(condition, yes, no):
    return yes if condition else no


def multiply_long(dst, x, y, z, mask):
    high = Reg.RegTensor(x.dtype)
    Reg.Mull(dst, high, loaded(x), loaded(y), mask)
    Reg.Xor(dst, dst, high, mask)


def carries() -> Iterator[Case]:
    u = np.uint32
    for family, op, takes_carry, formula in (
        ("Add.carry", Reg.Add, False, lambda x, y, z: choose(u(x + y) < u(x), x + y, z)),
        ("Sub.carry", Reg.Sub, False, lambda x, y, z: choose(u(x) >= u(y), x - y, z)),
        ("AddC", Reg.AddC, True, lambda x, y, z: choose(u(x + y + 1) <= u(x), x + y + 1, z)),
        ("SubC", Reg.SubC, True, lambda x, y, z: choose(u(x) >= u(y), x - y, z)),
    ):
        yield simple(family, I32, with_carry(op, takes_carry), formula)
    yield simple("Mull", I32, multiply_long, lambda x, y, z: x * y ^ x * y >> 32)


def by_first_lane(family: str, dtype: DType, issue: Callable[..., None], body: Any) -> Case:
    return simple(family, dtype, issue, lambda x, y, z: x)._replace(loop=by_row(body))


def fills(dtype: DType) -> Iterator[Case]:
    lanes, narrow = vreg.lanes(dtype), to_half if dtype == F16 else inlined(lambda x: x)
    number = np.int32 if dtype.kind == "i" else F

    def spread(out, x, y, z, row):
        first = x[row, 0]
        for i in range(lanes):
            out[row, i] = first

    def count(out, x, y, z, row):
        for i in range(lanes):
            out[row, i] = narrow(number(np.int32(i + SCALAR)))

    yield simple(
        "Duplicate",
        dtype,
        lambda dst, x, y, z, mask: Reg.Duplicate(dst, SCALAR, mask),
        lambda x, y, z: number(SCALAR),
    )
    yield by_first_lane(
        "Duplicate.reg", dtype, lambda dst, x, y, z, mask: Reg.Duplicate(dst, loaded(x), mask), spread
    )
    yield simple("Move", dtype, lambda dst, x, y, z, mask: Reg.Move(dst, loaded(x)), lambda x, y, z: x)
    yield by_first_lane("Arange", dtype, lambda dst, x, y, z, mask: Reg.Arange(dst, SCALAR), count)


def cast(family: str, source: DType, target: DType, formula: Any) -> Case:
    """With the unpacking load or the packing store that goes with it."""
    lanes, ratio = min(vreg.lanes(source), vreg.lanes(target)), source.itemsize / target.itemsize
    trait = Reg.CastTrait(Reg.RegLayout.ZERO, Reg.SatMode.NO_SAT, Reg.MaskMergeMode.ZEROING, RINT)
    load = Reg.LoadDist[f"DIST_UNPACK_B{8 * source.itemsize}" if ratio < 1 else "DIST_NORM"]
    store = Reg.StoreDist[f"DIST_PACK_B{8 * source.itemsize}" if ratio > 1 else "DIST_NORM"]
    arrays = rows_of(target, lanes), *[rows_of(source, lanes, -100, 100)] * 3

    def step(out, x, y, z, mask):
        src, dst = Reg.RegTensor(source), Reg.RegTensor(target)
        Reg.LoadAlign(src, x, dist=load)
        if family == "Cast":
            Reg.Cast(dst, src, mask, trait=trait)
        else:
            Reg.MulsCast(dst, src, SCALAR, mask)
        Reg.StoreAlign(out, dst, mask, dist=store)

    function = each_row(step, arrays, max(source, target, key=lambda dtype: dtype.itemsize))
    return Case(
        family,
        f"{source} to {target}",
        function,
        by_lane(formula, source, target),
        arrays,
        TOLERANCES.get(target, 0),
    )


def cases() -> Iterator[Case]:
    for dtype in (*COMMON, I64):
        for name, (kinds, formula) in formulas(dtype).items():
            takes = [overload.dtypes for overload in TABLE[name].overloads if overload.family == name]
            if dtype in takes[0] and (dtype != I64 or name in ("Add", "Mul", "Max")):
                yield arithmetic(name, dtype, kinds, formula)
    for dtype in COMMON:
        yield simple("Compare", dtype, compare, lambda x, y, z: x if x > y else y)
        yield simple("Compares", dtype, compare_scalar, lambda x, y, z: x if x > 0 else y)
    for dtype in (F32, F16, I32):
        yield from fills(dtype)
    yield from carries()
    for source, target in ((F16, F32), (BF16, F32), (F32, F16), (F32, BF16), (I32, I16), (I16, I32)):
        yield cast("Cast", source, target, lambda x, y, z: x)
    for source, target in ((I32, F32), (I8, F16)):
        yield cast("Cast", source, target, lambda x, y, z: F(x))
    for source, target in ((F32, I32), (F16, I8)):
        yield cast("Cast", source, target, lambda x, y, z: np.int32(rint(x)))
    yield cast("MulsCast", F32, F16, lambda x, y, z: x * F(SCALAR))
