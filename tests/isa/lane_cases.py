"""Every lanewise instruction, with the types that the vendor lists for it."""

import functools

import ml_dtypes
import numpy as np
from lane_rig import ONE, TWO, Case, Kind, Rig

import vreg
from vreg import Reg

TYPES = {
    **{f"{sign}{8 * size}": np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)},
    "f16": np.dtype(np.float16),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    "f32": np.dtype(np.float32),
    "c32": np.dtype(ml_dtypes.complex32),
    "c64": np.dtype(np.complex64),
    "bool": np.dtype(bool),
}
KINDS = {name: Kind(dtype) for name, dtype in TYPES.items()}
KINDS |= {f"{name}x2": Kind(TYPES[name], TWO) for name in ("i64", "u64", "c32", "c64")}

WIDE = "i16 u16 i32 u32 i64 u64"
INTEGERS = f"i8 u8 {WIDE}"
REALS = f"{INTEGERS} f16 bf16 f32"
UNARY = {
    "Abs": "i8 i16 i32 i64 f16 f32",
    "Neg": "i8 i16 i32 i64 f16 f32",
    "Relu": "i32 i64 f16 f32",
    "Not": f"{INTEGERS} f16 f32",
    **dict.fromkeys(["Exp", "Ln", "Log", "Log2", "Log10", "Sqrt"], "f16 f32"),
}
BINARY = {
    **dict.fromkeys(["Add", "Sub"], f"{REALS} c32 c64"),
    **dict.fromkeys(["Max", "Min"], REALS),
    **dict.fromkeys(["And", "Or", "Xor"], f"{INTEGERS} bool"),
    **dict.fromkeys(["ShiftLeft", "ShiftRight"], INTEGERS),
    "Mul": f"{WIDE} f16 bf16 f32 c32 c64",
    "Div": f"{WIDE} f16 f32 c32 c64",
    "Prelu": "f16 f32",
    "AbsSub": "i64 f16 f32",
    "MulAddDst": f"{WIDE} f16 bf16 f32",
    "MulDstAdd": "f16 bf16 f32",
}
WITH_SCALAR = {
    **dict.fromkeys(["Maxs", "Mins"], REALS),
    **dict.fromkeys(["ShiftLefts", "ShiftRights"], INTEGERS),
    "Adds": f"{REALS} c32 c64",
    "Muls": f"{WIDE} f16 f32 c32 c64",
    "LeakyRelu": "f16 f32",
    "Axpy": "i64 u64 f16 f32",
}
ARITHMETIC = UNARY | BINARY | WITH_SCALAR
ACCUMULATING = ("Axpy", "MulAddDst", "MulDstAdd")
ZEROING, MERGING = Reg.MaskMergeMode.ZEROING, Reg.MaskMergeMode.MERGING
RELATIONS = ("EQ", "NE", "LT", "LE", "GT", "GE")
ROUNDINGS = ("CAST_NONE", "CAST_RINT", "CAST_ROUND", "CAST_FLOOR", "CAST_CEIL", "CAST_TRUNC")


def has(types, kind_name):
    return kind_name.removesuffix("x2") in types.split()


def arithmetic_step(name, mode=ZEROING):
    instruction = getattr(Reg, name)
    if name in UNARY:
        return lambda dst, x, y, s, mask, c: instruction(dst, x, mask, mode=mode)
    if name in BINARY:
        return lambda dst, x, y, s, mask, c: instruction(dst, x, y, mask, mode=mode)
    return lambda dst, x, y, s, mask, c: instruction(dst, x, s.GetValue(0), mask, mode=mode)


def keeping_subnormals(name):
    algo = getattr(vreg, f"{name}Algo").PRECISION_1ULP_FTZ_FALSE
    return arithmetic_step(name, getattr(Reg, f"{name}SpecificMode")(algo=algo))


def comparisons(mode):
    return {
        f"Compare.{mode.name}": lambda dst, x, y, s, mask, c: Reg.Compare(c, x, y, mask, mode=mode),
        f"Compares.{mode.name}": lambda dst, x, y, s, mask, c: Reg.Compares(
            c, x, s.GetValue(0), mask, mode=mode
        ),
    }


def truncation(mode):
    return lambda dst, x, y, s, mask, c: Reg.Truncate(dst, x, mask, roundMode=mode)


def fills(mode):
    return {
        f"Duplicate.{mode.name}": lambda dst, x, y, s, mask, c: Reg.Duplicate(
            dst, s.GetValue(0), mask, mode=mode
        ),
        f"Duplicate.reg.{mode.name}": lambda dst, x, y, s, mask, c: Reg.Duplicate(dst, x, mask, mode=mode),
    }


def counting(order):
    return lambda dst, x, y, s, mask, c: Reg.Arange(dst, s.GetValue(0), order=order)


def mixed_widths(layout):
    half, single = KINDS["f16"], KINDS["f32"]
    exp_sub = lambda dst, x, y, s, mask, c: Reg.ExpSub(dst, x, y, mask, layout=layout)  # noqa: E731
    muls_cast = lambda dst, x, y, s, mask, c: Reg.MulsCast(dst, x, s.GetValue(0), mask, layout=layout)  # noqa: E731
    return {
        "f16": {f"ExpSub.{layout.name}": Case(exp_sub, (single, half, half))},
        "f32": {
            f"ExpSub.{layout.name}": Case(exp_sub, (single,) * 3),
            f"MulsCast.{layout.name}": Case(muls_cast, (half, single, single)),
        },
    }


CARRIES = {
    "Add.carry": lambda dst, x, y, s, mask, c: Reg.Add(c, dst, x, y, mask),
    "Sub.carry": lambda dst, x, y, s, mask, c: Reg.Sub(c, dst, x, y, mask),
    "AddC": lambda dst, x, y, s, mask, c: Reg.AddC(c, dst, x, y, c, mask),
    "SubC": lambda dst, x, y, s, mask, c: Reg.SubC(c, dst, x, y, c, mask),
    "Mull.lo": lambda dst, x, y, s, mask, c: Reg.Mull(dst, x, x, y, mask),
    "Mull.hi": lambda dst, x, y, s, mask, c: Reg.Mull(y, dst, x, y, mask),
}
MOVES = {
    "Move": lambda dst, x, y, s, mask, c: Reg.Move(dst, x),
    "Move.masked": lambda dst, x, y, s, mask, c: Reg.Move(dst, x, mask),
}


def steps_of(kind_name):
    steps = {name: arithmetic_step(name) for name, types in ARITHMETIC.items() if has(types, kind_name)}
    steps |= {
        f"{name}.MERGING": arithmetic_step(name, MERGING) for name in ("Add", "Max", "Min") if name in steps
    }
    steps |= fills(ZEROING) | fills(MERGING)
    steps["Duplicate"] = lambda dst, x, y, s, mask, c: Reg.Duplicate(dst, s.GetValue(0))
    steps["Select"] = lambda dst, x, y, s, mask, c: Reg.Select(dst, x, y, mask)
    for mode in RELATIONS if has(REALS, kind_name) else ():
        steps |= comparisons(vreg.CMPMODE[mode])
    if has("f16 f32", kind_name):
        steps |= {
            f"{n}.subnormal": keeping_subnormals(n) for n in ("Div", "Sqrt", "Exp", "Ln", "Log2", "Log10")
        }
    if has("f16 bf16 f32", kind_name):
        steps |= {f"Truncate.{mode}": truncation(vreg.RoundMode[mode]) for mode in ROUNDINGS}
    if has("i8 i16 i32 i64 f16 f32", kind_name):
        steps |= {f"Arange.{order.name}": counting(order) for order in Reg.IndexOrder}
    return (
        steps
        | (CARRIES if has("i32 u32", kind_name) else {})
        | (MOVES if has(f"{REALS} bool", kind_name) else {})
    )


@functools.cache
def rig(kind_name):
    """All the instructions that take sources of one kind."""
    kind = KINDS[kind_name]
    counts = kind._replace(dtype=np.dtype(f"i{kind.dtype.itemsize}"))
    cases = {
        name: Case(step, (kind, kind, counts if name in ("ShiftLeft", "ShiftRight") else kind))
        for name, step in steps_of(kind_name).items()
    }
    if has("c32 c64", kind_name):
        part = Kind(np.dtype(f"f{kind.dtype.itemsize // 2}"), ONE)
        cases["Abs.complex"] = Case(arithmetic_step("Abs"), (part, kind, kind))
    for layout in (Reg.RegLayout.ZERO, Reg.RegLayout.ONE):
        cases |= mixed_widths(layout).get(kind_name, {})
    return Rig(cases)
