"""The maths functions and the activations, on the first `count` elements of half or float tensors.

But for Exp by a series, the results are within 1 ulp, which is closer than the vendor's. Few of the vendor's
use their scratch on this chip, and only those overwrite it here.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from vreg.ascendc.advanced import maths_options as options
from vreg.ascendc.advanced.families import REUSE, Variant, enter, high_level
from vreg.ascendc.advanced.tiles import elementwise, order_pipes, scalar, spoil
from vreg.ascendc.helpers import DivCeil
from vreg.ascendc.table import Call
from vreg.ascendc.vector import arithmetic  # noqa: F401 (its forms of Exp come first)
from vreg.ascendc.vector.forms import require_one_type
from vreg.chip import REGISTER_BYTES
from vreg.dtypes import BF16, F16, F32, F64, I64, INTEGERS
from vreg.emit.operands import Local, Scalar, UInt32
from vreg.emit.pointer import Pointer
from vreg.faults import KernelError
from vreg.native.loops import piecewise
from vreg.native.vec import IRValue, call, minimum, where
from vreg.numerics import maths
from vreg.numerics.functions import elementary, special
from vreg.state.codes import S, V

Formula = Callable[..., Any]
USUAL = (F16, F32)
SERIES_PASSES = 16  # what the profile assumes for a function that takes a series
TERMS_THAT_COUNT = 12  # of the series for exp; a later one is too small to change a float32 sum


def _in_doubles(formula: Formula) -> Formula:
    return lambda *operands: formula(*(each.astype(F64) for each in operands))


def _unary(
    dst: Local, src: Local, sharedTmpBuffer: Local, count: UInt32, *, config: Any = None,
    formula: Formula, passes: int, uses_scratch: bool,
) -> None:  # fmt: skip
    (result,) = elementwise(formula, [dst], [src], count, passes)
    if uses_scratch or (config and getattr(config[0], "name", "") == "RADIAN_REDUCTION"):
        spoil(sharedTmpBuffer, minimum(4 * count, 32), result, count)  # any size serves, in more trips


def _enter_unary(
    name: str, formula: Formula, doc: str = "", config: Any = None, template: str = "", **details: Any
) -> None:
    fixed = {
        "passes": details.pop("passes", SERIES_PASSES),
        "uses_scratch": details.pop("uses_scratch", False),
    }
    fixed |= {"formula": formula} | ({} if config else {"config": None})
    define = Variant(
        _unary, fixed, f"dst = {doc or name.lower() + '(src)'}.", {"config": config and config | None}
    )
    template = template or f"T, {REUSE}" + ", config" * bool(config)
    details.setdefault("dtypes", USUAL)
    enter(name, define, f"<{template}>(dst, src, sharedTmpBuffer, count)", **details)


def _gelu(x: IRValue) -> IRValue:
    return x * elementary.sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x))


def _sign(x: IRValue) -> IRValue:
    return where(x > 0, 1, where(x < 0, -1, x.like(0)))


for _name in (
    "Acos",
    "Acosh",
    "Asin",
    "Asinh",
    "Atanh",
    "Cosh",
    "Sinh",
    "Tan",
    "Log",
    "Log2",
    "Log10",
    "Sigmoid",
):
    _enter_unary(_name, _in_doubles(getattr(elementary, _name.lower())))
for _name in ("Atan", "Cos", "Sin", "Tanh"):
    _enter_unary(
        _name, _in_doubles(getattr(elementary, _name.lower())), config=getattr(options, f"{_name}Config")
    )
for _name, _operation in {"Floor": "floor", "Ceil": "ceil", "Trunc": "trunc", "Round": "rint"}.items():
    _enter_unary(_name, functools.partial(call, _operation), f"{_operation}(src)", passes=1)
_enter_unary("Rint", functools.partial(call, "rint"), "", options.ClampConfig, "config, T", passes=1)
_enter_unary("Frac", lambda x: x - call("trunc", x), "src - trunc(src)", passes=2)
_enter_unary("Sign", _sign, "1, -1, or 0 for a zero or a NaN", passes=4, dtypes=(*USUAL, I64))
_enter_unary("Erf", _in_doubles(special.erf), config=options.ErfConfig)
_enter_unary("Erfc", _in_doubles(special.erfc))
_enter_unary("Lgamma", _in_doubles(special.lgamma), uses_scratch=True)
_enter_unary("Digamma", _in_doubles(special.digamma), uses_scratch=True)
_GELU = "T, bool highPrecision = false, bool highPerformance = false"
_enter_unary("Gelu", _in_doubles(_gelu), "GELU in its approximation by tanh", template=_GELU)
_enter_unary(
    "FasterGelu",
    _in_doubles(lambda x: x * elementary.sigmoid(1.702 * x)),
    "src * sigmoid(1.702 src)",
    template=_GELU,
)


def _swish(x: IRValue, beta: IRValue) -> IRValue:
    return x * elementary.sigmoid(beta * x)


@high_level(f"<T, {REUSE}>(dst, src, count, scalarValue)", dtypes=USUAL, mixed=False)
def Swish(dst: Local, src: Local, count: UInt32, scalarValue: Scalar) -> None:
    """dst = src * sigmoid(scalarValue * src)."""
    elementwise(_in_doubles(_swish), [dst], [src, scalar(scalarValue, src.dtype)], count, 4)


@high_level(f"<T, {REUSE}>(dst, src, count)", dtypes=USUAL, mixed=False)
def Silu(dst: Local, src: Local, count: UInt32) -> None:
    """dst = src * sigmoid(src)."""
    Swish(dst, src, count, 1)


_GATED = f"<T, {REUSE}>(dst, src0, src1, sharedTmpBuffer, count)"


def _gate(
    name: str, formula: Formula, dst: Pointer, *sources: Pointer | IRValue, count: IRValue, passes: int
) -> None:
    require_one_type(name, dst, *sources)
    elementwise(formula, [dst], sources, count, passes)


@high_level(_GATED, dtypes=USUAL)
def GeGLU(dst: Local, src0: Local, src1: Local, sharedTmpBuffer: Local, count: UInt32) -> None:
    """dst = src0 * Gelu(src1)."""
    _gate("GeGLU", _in_doubles(lambda x, y: x * _gelu(y)), dst, src0, src1, count=count, passes=8)


@high_level(_GATED.replace("src1,", "src1, const float& scalarValue,"), dtypes=USUAL)
def SwiGLU(
    dst: Local, src0: Local, src1: Local, scalarValue: float, sharedTmpBuffer: Local, count: UInt32
) -> None:
    """dst = src0 * src1 * sigmoid(scalarValue * src1)."""
    formula = _in_doubles(lambda x, y, beta: x * _swish(y, beta))
    _gate("SwiGLU", formula, dst, src0, src1, scalar(scalarValue, F32), count=count, passes=5)


@high_level(_GATED, dtypes=(*USUAL, BF16))
def ReGlu(dst: Local, src0: Local, src1: Local, sharedTmpBuffer: Local, count: UInt32) -> None:
    """dst = src0 * max(src1, 0)."""
    _gate("ReGlu", lambda x, y: x * where(y <= 0, 0, y), dst, src0, src1, count=count, passes=2)


@high_level(f"<T, uint8_t taylorExpandLevel, {REUSE}>(dst, src, sharedTmpBuffer, count)", "Exp", dtypes=USUAL)
def _exp_by_series(
    dst: Local, src: Local, sharedTmpBuffer: Local, count: UInt32, *, taylorExpandLevel: int
) -> None:
    """dst = exp(floor(src)) times a Taylor series of that degree for the rest. Level 0 is the plain Exp."""
    if not isinstance(taylorExpandLevel, int) or not 0 <= taylorExpandLevel <= 255:
        raise KernelError("taylorExpandLevel must be from 0 to 255, and known when compiling")
    require_one_type("Exp", dst, src)
    if not taylorExpandLevel:
        return Call("").named("Exp")(dst, src, count)

    def formula(x: IRValue) -> IRValue:
        whole = call("floor", x)
        term = rest = x - whole
        total = rest + 1
        for number in range(2, min(taylorExpandLevel, TERMS_THAT_COUNT) + 1):
            term = term * rest * (1 / number)
            total += term
        return where(abs(x) == math.inf, where(x > 0, x, 0), maths.exp(whole, F32) * total)

    (result,) = elementwise(formula, [dst], [src], count, 5 + 3 * taylorExpandLevel)
    spoil(sharedTmpBuffer, REGISTER_BYTES, result, count)


@high_level("<config, T>(dst0, dst1, src, sharedTmpBuffer, count)", dtypes=USUAL)
def SinCos(
    dst0: Local, dst1: Local, src: Local, sharedTmpBuffer: Local, count: UInt32,
    *, config: options.ClampConfig | None = None,
) -> None:  # fmt: skip
    """dst0 = sin(src) and dst1 = cos(src)."""
    elementwise(_in_doubles(elementary.sincos), [dst0, dst1], [src], count, SERIES_PASSES)


def _whole_power(x: IRValue, y: IRValue) -> IRValue:
    """It wraps. A negative exponent gives 0, unless the base is 1 or -1."""
    product, square = x.like(1), x
    for bit in range(8 * x.dtype.itemsize):
        product, square = where(y >> bit & 1 != 0, product * square, product), square * square
    return where((y < 0) & (abs(x) != 1), 0, product)


@high_level(
    tuple(
        f"<T, {REUSE}, config>(dst, {operands}, sharedTmpBuffer, count)"
        for operands in ("src0, src1", "src0, const T& src1", "const T& src0, src1")
    ),
    dtypes=(*USUAL, BF16, *(each for each in INTEGERS if each.itemsize < 8)),
)
def Power(
    dst: Local, src0: Local | Scalar, src1: Local | Scalar, sharedTmpBuffer: Local, count: UInt32,
    *, config: options.PowerConfig | None = None,
) -> None:  # fmt: skip
    """dst = src0 to the power of src1, either of which may be a scalar."""
    sources = [each if isinstance(each, Pointer) else scalar(each, dst.dtype) for each in (src0, src1)]
    formula = _whole_power if dst.dtype in INTEGERS else _in_doubles(elementary.power)
    if dst.dtype in INTEGERS and isinstance(src1, Pointer):  # the library reads the largest exponent
        for first, second in ((V, S), (S, V))[dst.itemsize == 1 :]:
            order_pipes(first, second)
    (result,) = elementwise(formula, [dst], sources, count, SERIES_PASSES)
    if dst.dtype not in INTEGERS and config and config.algo is options.PowerAlgo.DOUBLE_FLOAT_TECH:
        spoil(sharedTmpBuffer, minimum(4 * count, 32), result, count)


@high_level(f"<T, {REUSE}, config>(dst, src0, src1, sharedTmpBuffer, count)", dtypes=USUAL)
def Fmod(
    dst: Local, src0: Local, src1: Local, sharedTmpBuffer: Local, count: UInt32,
    *, config: options.FmodConfig | None = None,
) -> None:  # fmt: skip
    """dst = the exact remainder of src0 / src1, with the sign of src0."""
    elementwise(functools.partial(piecewise, IRValue.remainder, width=None), [dst], [src0, src1], count, 4)


@high_level(f"<T, {REUSE}>(dst, src0, src1, sharedTmpBuffer, count)", dtypes=(*USUAL, BF16))
def Hypot(dst: Local, src0: Local, src1: Local, sharedTmpBuffer: Local, count: UInt32) -> None:
    """dst = sqrt(src0 * src0 + src1 * src1), with no overflow on the way."""
    elementwise(_in_doubles(elementary.hypot), [dst], [src0, src1], count, SERIES_PASSES)


@high_level("<config, T>(dst, src0, src1, src2, sharedTmpBuffer, count)", dtypes=USUAL)
def Fma(
    dst: Local, src0: Local, src1: Local, src2: Local, sharedTmpBuffer: Local, count: UInt32,
    *, config: options.ClampConfig | None = None,
) -> None:  # fmt: skip
    """dst = src0 * src1 + src2, fused in float32."""
    elementwise(functools.partial(maths.fma, dtype=F32), [dst], [src0, src1, src2], count)


_CEIL = Call("").named("Ceil")


def either_ceil(*operands: Any) -> Any:
    """`Ceil(n, unit)` is DivCeil. `Ceil(dst, src, count)` rounds up the elements of a tensor."""
    return DivCeil(*operands) if len(operands) == 2 else _CEIL(*operands)
