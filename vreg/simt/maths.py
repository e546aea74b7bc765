"""The SIMT maths library, on float32. A 16-bit float is widened, and its result rounded.

Exp, Log and Sqrt are the vector pipe's. Functions that the vendor builds from them by a plain formula have
that formula here, and its loss near zero. The others are the host's in float64, rounded once.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any

from vreg.dtypes import F32, F64, I32, I64, U32, U64, DType, carrier, unsigned
from vreg.emit.operands import Scalar, Type
from vreg.enums import RoundMode
from vreg.faults import KernelError, NotModelled
from vreg.native import vec
from vreg.native.scalars import integer
from vreg.native.values import number
from vreg.native.vec import IRValue, where
from vreg.numerics import maths
from vreg.numerics.elements import element_bits, scalar_of, static_cast
from vreg.numerics.formats import narrow
from vreg.simt.operands import type_of
from vreg.simt.table import enter, simt_call

Formula = Callable[..., IRValue]
HALF_ROOT_PI = math.sqrt(math.pi) / 2
NEWTON_STEPS = 4


def _host(name: str, dtype: DType = F64) -> Formula:
    def call(*operands: IRValue) -> IRValue:
        type_ = vec.llvm_type(dtype)
        function = vec.declare(name, type_, [type_] * len(operands))
        function.attributes.add("nobuiltin")
        return IRValue(vec.builder().call(function, [each.astype(dtype).ir for each in operands]), dtype)

    return call


def _llvm(name: str) -> Formula:
    return lambda *operands: vec.call(name, *operands)


def _exp(x: IRValue) -> IRValue:
    return maths.exp(x, F32)


def _log(x: IRValue) -> IRValue:
    return maths.log(x, F32, ftz=False)


def _sqrt(x: IRValue) -> IRValue:
    return maths.sqrt(x, F32)


def _length(*sides: IRValue) -> IRValue:
    return vec.call(
        "sqrt",
        sum((x.astype(F64) * x.astype(F64) for x in sides[1:]), sides[0].astype(F64) * sides[0].astype(F64)),
    )


def _erfcx(x: IRValue) -> IRValue:
    x = x.astype(F64)
    far = (1 - 0.5 / (x * x) + 0.75 / (x * x * x * x)) / (x * math.sqrt(math.pi))
    return where(x > 25, far, _host("exp")(x * x) * _host("erfc")(x))


def _erfcinv(q: IRValue) -> IRValue:
    """Newton's method on log(erfc(x)). That is concave, so the steps close in from above."""
    q = q.astype(F64)
    wanted = _host("log")(where(q > 1, 2 - q, q))
    x = vec.call("sqrt", abs(wanted))
    for _ in range(NEWTON_STEPS):
        tail = _host("erfc")(x)
        x += (_host("log")(tail) - wanted) * tail * _host("exp")(x * x) * HALF_ROOT_PI
    x = where(wanted == -math.inf, math.inf, x)
    return where(q > 1, -x, x)


def _erfinv(y: IRValue) -> IRValue:
    y = y.astype(F64)
    return where(abs(y) < 1e-4, y * HALF_ROOT_PI, _erfcinv(1 - y))


HOSTS = "sin cos tan asin acos atan cosh sinh asinh acosh atanh cbrt erf erfc tgamma lgamma logb j0 j1 y0 y1"
# By `Simt` name: the number of operands, the formula, and the names in C.
FUNCTIONS: dict[str, tuple[int, Formula, str]] = {
    **{
        name.title(): (1, _host(name), f"{name}f" + f" h{name}" * (name in ("sin", "cos")))
        for name in HOSTS.split()
    },
    **{name.title(): (1, _llvm(name), f"{name}f h{name}") for name in ("floor", "ceil", "trunc", "rint")},
    "Round": (1, _llvm("round"), "roundf"),
    "NearbyInt": (1, _llvm("rint"), "nearbyintf"),
    "Exp": (1, _exp, "expf hexp __expf"),
    "Exp2": (1, _host("exp2"), "exp2f hexp2"),
    "Exp10": (1, lambda x: _host("pow")(x.like(10), x), "exp10f hexp10"),
    "Expm1": (1, lambda x: _exp(x) - 1, "expm1f"),
    "Log": (1, _log, "logf hlog __logf"),
    "Log2": (1, lambda x: _log(x) / math.log(2), "log2f hlog2"),
    "Log10": (1, lambda x: _log(x) / math.log(10), "log10f hlog10"),
    "Log1p": (1, lambda x: _log(1 + x), "log1pf"),
    "Tanh": (1, lambda x: 1 - 2 / (_exp(2 * x) + 1), "tanhf htanh"),
    "Sqrt": (1, _sqrt, "sqrtf hsqrt __sqrtf"),
    "Rsqrt": (1, lambda x: 1 / _sqrt(x), "rsqrtf hrsqrt"),
    "Rcbrt": (1, lambda x: 1 / _host("cbrt")(x), "rcbrtf"),
    "Sinpi": (1, lambda x: _host("sin")(x * math.pi), "sinpif"),
    "Cospi": (1, lambda x: _host("cos")(x * math.pi), "cospif"),
    "Tanpi": (1, lambda x: _host("tan")(x * math.pi), "tanpif"),
    "Erfcx": (1, _erfcx, "erfcxf"),
    "Normcdf": (1, lambda x: 0.5 * _host("erfc")(x.astype(F64) * -math.sqrt(0.5)), "normcdff"),
    "Erfinv": (1, _erfinv, "erfinvf"),
    "Erfcinv": (1, _erfcinv, "erfcinvf"),
    "Normcdfinv": (1, lambda x: -math.sqrt(2) * _erfcinv(2 * x.astype(F64)), "normcdfinvf"),
    "Pow": (2, _host("pow"), "powf __powf"),
    "Atan2": (2, _host("atan2"), "atan2f"),
    "Mod": (2, _host("fmod"), "fmodf"),
    "Remainder": (2, _host("remainder"), "remainderf"),
    "NextAfter": (2, _host("nextafterf", F32), "nextafterf"),
    "CopySign": (2, _llvm("copysign"), "copysignf"),
    "Fdim": (2, lambda x, y: where(x <= y, 0, x - y), "fdimf"),
    "Hypot": (2, _host("hypot"), "hypotf"),
    "Rhypot": (2, lambda x, y: 1 / _host("hypot")(x, y), "rhypotf"),
    "Ldexp": (
        2,
        lambda x, n: x.astype(F64) * _host("exp2")(vec.call("maxnum", vec.minimum(n, 400), -400)),
        "ldexpf scalbnf",
    ),
    "Norm3d": (3, _length, "norm3df"),
    "Rnorm3d": (3, lambda *sides: 1 / _length(*sides), "rnorm3df"),
    "Fma": (3, lambda x, y, z: maths.fma(x, y, z, F32), "fmaf __hfma __fma"),
}


def _enter(name: str, count: int, formula: Formula, others: str) -> None:
    def function(*, dtype: DType | None = None, **operands: Any) -> Any:
        dtype = type_of(dtype, *operands.values())
        dtype = F32 if dtype.kind in "iub" else dtype
        reals = [number(static_cast(each, dtype)).astype(F32) for each in operands.values()]
        return static_cast(formula(*reals), dtype)

    names = "xyz"[:count]
    parameters = [inspect.Parameter(each, inspect.Parameter.POSITIONAL_OR_KEYWORD) for each in names]
    parameters.append(inspect.Parameter("dtype", inspect.Parameter.KEYWORD_ONLY, default=None))
    vars(function)["__signature__"] = inspect.Signature(parameters)
    function.__annotations__ = {**dict.fromkeys([*names, "return"], Scalar), "dtype": Type}
    function.__doc__ = f"C's `{others.split()[0]}`."
    rest = "".join(f", vreg::Exactly<T> {each}" for each in names[1:])
    enter(
        function,
        f"T <T>(T x{rest})",
        name,
        *(x for x in others.split() if (x[0] == "h" and x != "hypotf") or x == "__hfma"),
    )
    floats = [x for x in others.split() if x[-1] == "f" or x == "__fma"]
    enter(function, f"float <T = float>({', '.join(f'float {each}' for each in names)})", *floats)


for _name, _details in FUNCTIONS.items():
    _enter(_name, *_details)


def _typed(dtype: DType | None, *operands: Any) -> tuple[DType, list[IRValue]]:
    """Integers in their own type, and floats as float32."""
    dtype = type_of(dtype, *operands)
    if dtype.kind in "iub":
        return dtype, [element_bits(each, dtype) for each in operands]
    return dtype, [number(static_cast(each, dtype)).astype(F32) for each in operands]


def _result(x: IRValue, dtype: DType) -> Any:
    return static_cast(x, dtype) if x.dtype == F32 else scalar_of(x, dtype)


NO_TYPE: Any = None
ONE, TWO = "<T>(T x)", "<T>(T x, vreg::Exactly<T> y)"


@simt_call(f"T {ONE}", "__habs")
def Abs(x: Scalar, *, dtype: Type = NO_TYPE) -> Scalar:
    """The absolute value."""
    dtype, (value,) = _typed(dtype, x)
    return _result(abs(value), dtype)


@simt_call(f"T {TWO}", "__hmax")
def Max(x: Scalar, y: Scalar, *, dtype: Type = NO_TYPE) -> Scalar:
    """The larger. A NaN loses to a number."""
    dtype, (a, b) = _typed(dtype, x, y)
    return _result(where((a > b) | (b != b), a, b), dtype)


@simt_call(f"T {TWO}", "__hmin")
def Min(x: Scalar, y: Scalar, *, dtype: Type = NO_TYPE) -> Scalar:
    """The smaller. A NaN loses to a number."""
    dtype, (a, b) = _typed(dtype, x, y)
    return _result(where((a < b) | (b != b), a, b), dtype)


enter(Abs, "float <T = float>(float x)", "fabsf", "__fabsf")
enter(Max, "float <T = float>(float x, float y)", "fmaxf")
enter(Min, "float <T = float>(float x, float y)", "fminf")


@simt_call(f"bool {ONE}", "isnan", "__hisnan", "__isnan")
def IsNan(x: Scalar) -> bool:
    """Whether `x` is NaN."""
    return number(x) != number(x)  # type: ignore[return-value]


@simt_call(f"bool {ONE}", "isinf", "__hisinf", "__isinf")
def IsInf(x: Scalar) -> bool:
    """Whether `x` is infinite."""
    return abs(number(x).astype(F64)) == math.inf  # type: ignore[return-value]


@simt_call(f"bool {ONE}", "isfinite", "__isfinite")
def IsFinite(x: Scalar) -> bool:
    """Whether `x` is neither infinite nor NaN."""
    return abs(number(x).astype(F64)) < math.inf  # type: ignore[return-value]


ROUNDINGS = {
    RoundMode.CAST_RINT: "rint",
    RoundMode.CAST_FLOOR: "floor",
    RoundMode.CAST_CEIL: "ceil",
    RoundMode.CAST_ROUND: "round",
    RoundMode.CAST_TRUNC: "trunc",
}


@simt_call("T <T, U, RoundMode mode, auto saturation = 0>(U x)")
def Cast(dtype: Type, x: Scalar, *, mode: RoundMode = RoundMode.CAST_RINT) -> Scalar:
    """`x` in another type, rounded by `mode`. An integer result saturates, and NaN gives 0."""
    value = number(x)
    if value.dtype.kind != "f":
        if mode not in (RoundMode.CAST_NONE, RoundMode.CAST_RINT) and dtype.kind not in "iu":
            raise NotModelled(f"vreg does not model Simt.Cast from an integer with {mode.name}")
        return static_cast(x, dtype)
    mode, value = RoundMode.CAST_RINT if mode is RoundMode.CAST_NONE else mode, value.astype(F32)
    if dtype.kind not in "iu":
        return scalar_of(narrow(value, dtype, mode), dtype)
    if mode not in ROUNDINGS:
        raise KernelError(f"Simt.Cast to an integer has no {mode.name}")
    type_, sign = vec.llvm_type(dtype), "s" if dtype.kind == "i" else "u"
    whole = vec.intrinsic(f"fpto{sign}i.sat.{type_}", type_, [vec.call(ROUNDINGS[mode], value).ir], 1)
    return scalar_of(IRValue(whole, dtype), dtype)


# Integers. In Python `dtype` gives their width.


def _high_half(x: IRValue, y: IRValue) -> IRValue:
    if x.dtype.itemsize < 8:
        wide = I64 if x.dtype.kind == "i" else U64
        return (x.astype(wide) * y.astype(wide) >> 8 * x.dtype.itemsize).astype(x.dtype)
    (a, b), (c, d) = ((each.view(U64) >> 32, each.view(U64) & 0xFFFFFFFF) for each in (x, y))
    middle = a * d + (b * d >> 32)
    high = (a * c + (middle >> 32) + (b * c + (middle & 0xFFFFFFFF) >> 32)).view(x.dtype)
    return high - where(x < 0, y, 0) - where(y < 0, x, 0)


@simt_call(f"T {TWO}")
def MulHi(dtype: Type, x: Scalar, y: Scalar) -> Scalar:
    """The high half of the product."""
    return scalar_of(_high_half(element_bits(x, dtype), element_bits(y, dtype)), dtype)


@simt_call("T <T>(T dividend, T magic, T shift)", dtypes=(U32, U64))
def UintDiv(dtype: Type, dividend: Scalar, magic: Scalar, shift: Scalar) -> Scalar:
    """`(MulHi(dividend, magic) + dividend) >> shift`, where the sum wraps: a prepared division."""
    x, factor, count = (element_bits(each, dtype) for each in (dividend, magic, shift))
    return scalar_of(_high_half(x, factor) + x >> (count & 8 * dtype.itemsize - 1), dtype)


def _bits(x: Any, dtype: DType) -> IRValue:
    return element_bits(x, dtype).view(unsigned(dtype.itemsize))


@simt_call(f"int32_t {ONE}", "__clz")
def Clz(dtype: Type, x: Scalar) -> Scalar:
    """The zero bits at the top."""
    return integer(vec.count_zeros(_bits(x, dtype), leading=True))


@simt_call(f"int32_t {ONE}", "__popc")
def Popc(dtype: Type, x: Scalar) -> Scalar:
    """The bits that are 1."""
    return integer(vec.call("ctpop", _bits(x, dtype)))


@simt_call(f"int32_t {ONE}", "__ffs")
def Ffs(dtype: Type, x: Scalar) -> Scalar:
    """The place of the lowest 1, counted from 1; or 0."""
    bits = _bits(x, dtype)
    return where(bits == 0, 0, vec.count_zeros(bits, leading=False).astype(I32) + 1).astype(I64)


@simt_call(f"T {ONE}", "__brev")
def Brev(dtype: Type, x: Scalar) -> Scalar:
    """The bits in reverse order."""
    return scalar_of(vec.call("bitreverse", _bits(x, dtype)).view(carrier(dtype)), dtype)
