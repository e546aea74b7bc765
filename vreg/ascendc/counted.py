"""Count-based calls. As on the chip, each is a library vector function: a loop over registers.

Each works on the first `count` elements of 32-byte aligned UB tensors, and has the types and the arithmetic
of the register instruction of the same name.
"""

from typing import Any, NamedTuple

from vreg import Reg, dtypes
from vreg.ascendc.operands import expect
from vreg.ascendc.table import call
from vreg.checks import overlap
from vreg.dtypes import BF16, COMPLEX, I32
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
from vreg.emit.operands import Local, Scalar
from vreg.emit.pointer import Pointer, Space
from vreg.enums import (
    DivAlgo,
    DivConfig,
    DivSpecificMode,
    ExpConfig,
    ExpSpecificMode,
    LnConfig,
    LnSpecificMode,
    ReciprocalConfig,
    RsqrtConfig,
    SqrtAlgo,
    SqrtConfig,
    SqrtSpecificMode,
)
from vreg.isa.memory.aligned import load_active
from vreg.jit.vector_function import vf
from vreg.native.context import direct
from vreg.native.lower import inline
from vreg.state.codes import Quantity

WITH_SCALAR = "<T, bool isSetMask = true>(dst, src, const vreg::Exactly<T>& scalar, count)"
EITHER_SCALAR = (
    "<T, bool isSetMask = true>(dst, src0, const vreg::Exactly<T>& src1, count)",
    "<T, bool isSetMask = true>(dst, const vreg::Exactly<T>& src0, src1, count)",
)
SHIFTS = (
    "<T, bool isSetMask = true>(dst, src, const vreg::Exactly<T>& bits, count)",
    "<T, U>(dst, src, const LocalTensor<U>& bits, count)",
)


@direct
def element_count(count: Any) -> Any:
    return narrowed(count, I32, Quantity.COUNT)


class Walk(NamedTuple):
    """How a call goes through an operand: the bytes from one trip of its loop to the next, and in all."""

    operand: Any
    step: int
    length: Any


@direct
def walk(operand: Any, lanes: int, count: Any, bits: int = 0) -> Walk:
    """`count` elements, `lanes` in each trip. They have `bits` bits each, if not those of their type."""
    bits = bits or 8 * getattr(operand, "itemsize", 0)
    return Walk(operand, lanes * bits // 8, count * bits + 7 >> 3)


@direct
def require_apart(dst: Walk, *sources: Walk) -> None:
    m = emitter()
    for src in sources:
        if m.checks and all(
            isinstance(each.operand, Pointer) and each.operand.space is Space.UB for each in (dst, src)
        ):
            target, source = dst.operand.word, src.operand.word
            overlap.require_apart(m.core, target, dst.step, dst.length, source, src.step, src.length, m.site)


@direct
def _loaded(sources: tuple[Any, ...], start: Any, mask: Any) -> tuple[Any, ...]:
    """Each tensor as a register, and each scalar as it is."""
    operands = [Reg.RegTensor(each.dtype) if isinstance(each, Pointer) else each for each in sources]
    for operand, source in zip(operands, sources, strict=True):
        if isinstance(source, Pointer):
            load_active(operand, source + start, mask)
    return tuple(operands)


@direct
def _each(dst: Pointer, sources: tuple[Any, ...], count: int, *, step: Any, mode: Any = None) -> None:
    lanes = dtypes.lanes(expect(dst, Pointer, "the destination").dtype)
    require_apart(walk(dst, lanes, count), *(walk(each, lanes, count) for each in sources if each is not dst))
    _loop(dst, sources, count, step=step, mode=mode)


@vf
def _loop(dst: Pointer, sources: tuple[Any, ...], count: int, *, step: Any, mode: Any = None) -> None:
    """`step(result, *operands, mask)` is an instruction, or a few of them."""
    result = Reg.RegTensor(dst.dtype)
    for start in range(0, count, dtypes.lanes(dst.dtype)):
        mask, _ = Reg.UpdateMask(dst.dtype, count - start)
        _apply(step, result, _loaded(sources, start, mask), mask, mode)
        Reg.StoreAlign(dst + start, result, mask)


@direct
def _apply(step: Any, result: Any, operands: tuple[Any, ...], mask: Any, mode: Any) -> None:
    step(result, *operands, mask, **({} if mode is None else {"mode": mode}))


@direct
def _mode(config: Any, kind: type[Any], specific: Any) -> Any:
    """The register instruction's mode for a call's `config`."""
    return specific(algo=expect(config or kind(), kind, "config").algo)


def _in_registers(instruction: Any) -> Any:
    """The step of an instruction that takes no scalars, for operands that may be."""

    def step(result: Any, *rest: Any, **mode: Any) -> None:
        operands = list(rest)
        for place, operand in enumerate(rest[:-1]):
            if not isinstance(operand, Reg.RegTensor):
                operands[place] = Reg.RegTensor(result.dtype)
                Reg.Duplicate(operands[place], operand)
        instruction(result, *operands, **mode)

    return step


def _accumulating(instruction: Any) -> Any:
    """The step of an instruction that reads its destination, which comes as the first operand."""

    def step(result: Any, old: Any, *rest: Any) -> None:
        Reg.Move(result, old)
        instruction(result, *rest)

    return step


def _then_relu(first: Any) -> Any:
    def step(result: Any, *rest: Any) -> None:
        first(result, *rest)
        Reg.Maxs(result, result, 0, rest[-1])

    return step


def _shifting(by_lanes: Any, by_scalar: Any) -> Any:
    def step(result: Any, src: Any, bits: Any, mask: Any) -> None:
        (by_lanes if isinstance(bits, Reg.RegTensor) else by_scalar)(result, src, bits, mask)

    return step


_subs, _divs, _ands, _ors, _times = map(_in_registers, (Reg.Sub, Reg.Div, Reg.And, Reg.Or, Reg.Mul))
_axpy, _mul_add_dst, _mul_dst_add = map(_accumulating, (Reg.Axpy, Reg.MulAddDst, Reg.MulDstAdd))
_add_relu, _sub_relu, _mul_add_relu = map(_then_relu, (Reg.Add, Reg.Sub, _mul_dst_add))
_left, _right = _shifting(Reg.ShiftLeft, Reg.ShiftLefts), _shifting(Reg.ShiftRight, Reg.ShiftRights)
_KEEP_SUBNORMALS = DivSpecificMode(algo=DivAlgo.PRECISION_1ULP_FTZ_FALSE)


def _flushes(config: Any, kind: type[Any]) -> bool:
    return expect(config or kind(), kind, "config").algo.name in ("INTRINSIC", "PRECISION_1ULP_FTZ_TRUE")


def _reciprocal(result: Any, src: Any, mask: Any, mode: Any = None) -> None:
    flushes = _flushes(mode, ReciprocalConfig)
    _divs(result, 1, src, mask, mode=DivSpecificMode() if flushes else _KEEP_SUBNORMALS)


def _rsqrt(result: Any, src: Any, mask: Any, mode: Any = None) -> None:
    algo = SqrtAlgo.INTRINSIC if _flushes(mode, RsqrtConfig) else SqrtAlgo.PRECISION_1ULP_FTZ_FALSE
    Reg.Sqrt(result, src, mask, mode=SqrtSpecificMode(algo=algo))
    _divs(result, 1, result, mask)


@vf
def _duplicate(dst: Pointer, scalar: Any, count: int) -> None:
    values = Reg.RegTensor(dst.dtype)
    Reg.Duplicate(values, scalar)
    for start in range(0, count, dtypes.lanes(dst.dtype)):
        mask, _ = Reg.UpdateMask(dst.dtype, count - start)
        Reg.StoreAlign(dst + start, values, mask)


@call(cpp="<T, bool isSetMask = true>(dst, const vreg::Exactly<T>& scalar, count)")
@inline
def Duplicate(dst: Local, scalar: Scalar, count: int) -> None:
    """dst = scalar."""
    _duplicate(dst, scalar, element_count(count))


@vf
def _create_index(dst: Pointer, first: Any, count: int) -> None:
    lanes, values = dtypes.lanes(dst.dtype), Reg.RegTensor(dst.dtype)
    Reg.Arange(values, first)
    for start in range(0, count, lanes):
        mask, _ = Reg.UpdateMask(dst.dtype, count - start)
        Reg.StoreAlign(dst + start, values, mask)
        Reg.Adds(values, values, lanes, mask)


@call()
@inline
def CreateVecIndex(dst: Local, firstValue: Scalar, count: int) -> None:
    """dst = firstValue, firstValue + 1, and so on. Each register is the one before plus the lane count."""
    _create_index(dst, firstValue, element_count(count))


@call()
@inline
def Add(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = src0 + src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Add)


@call()
@inline
def Sub(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = src0 - src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Sub)


@call()
@inline
def Mul(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = src0 * src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Mul)


@call()
@inline
def Max(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = max(src0, src1)."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Max)


@call()
@inline
def Min(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = min(src0, src1)."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Min)


@call()
@inline
def And(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = src0 & src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.And)


@call()
@inline
def Or(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = src0 | src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Or)


@call()
@inline
def AbsSub(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = |src0 - src1|."""
    _each(dst, (src0, src1), element_count(count), step=Reg.AbsSub)


@call()
@inline
def Prelu(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = src0, times src1 where it is negative."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Prelu)


@call()
@inline
def Div(dst: Local, src0: Local, src1: Local, count: int, *, config: DivConfig | None = None) -> None:
    """dst = src0 / src1."""
    _each(
        dst, (src0, src1), element_count(count), step=Reg.Div, mode=_mode(config, DivConfig, DivSpecificMode)
    )


@call()
@inline
def AddRelu(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = max(src0 + src1, 0)."""
    _each(dst, (src0, src1), element_count(count), step=_add_relu)


@call()
@inline
def SubRelu(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = max(src0 - src1, 0)."""
    _each(dst, (src0, src1), element_count(count), step=_sub_relu)


@call(cpp=WITH_SCALAR)
@inline
def Adds(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = src + scalar."""
    _each(dst, (src, scalar), element_count(count), step=Reg.Adds)


@call(cpp=WITH_SCALAR)
@inline
def Maxs(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = max(src, scalar)."""
    _each(dst, (src, scalar), element_count(count), step=Reg.Maxs)


@call(cpp=WITH_SCALAR)
@inline
def Mins(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = min(src, scalar)."""
    _each(dst, (src, scalar), element_count(count), step=Reg.Mins)


@call(cpp=WITH_SCALAR)
@inline
def LeakyRelu(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = src, times scalar where it is negative."""
    _each(dst, (src, scalar), element_count(count), step=Reg.LeakyRelu)


@call(cpp=WITH_SCALAR)
@inline
def Muls(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = src * scalar. Unlike Reg.Muls it takes bfloat16."""
    _each(dst, (src, scalar), element_count(count), step=_times if dst.dtype == BF16 else Reg.Muls)


@call(cpp=EITHER_SCALAR)
@inline
def Subs(dst: Local, src0: Local | Scalar, src1: Local | Scalar, count: int) -> None:
    """dst = src0 - src1, either of which is a scalar."""
    _each(dst, (src0, src1), element_count(count), step=_subs)


@call(cpp=EITHER_SCALAR)
@inline
def Divs(dst: Local, src0: Local | Scalar, src1: Local | Scalar, count: int) -> None:
    """dst = src0 / src1, either of which is a scalar."""
    _each(dst, (src0, src1), element_count(count), step=_divs)


@call(cpp=WITH_SCALAR)
@inline
def Ands(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = src & scalar."""
    _each(dst, (src, scalar), element_count(count), step=_ands)


@call(cpp=WITH_SCALAR)
@inline
def Ors(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = src | scalar."""
    _each(dst, (src, scalar), element_count(count), step=_ors)


@call(cpp=SHIFTS)
@inline
def ShiftLeft(dst: Local, src: Local, bits: Local | Scalar, count: int) -> None:
    """dst = src << bits, which is a scalar or a tensor."""
    _each(dst, (src, bits), element_count(count), step=_left)


@call(cpp=SHIFTS)
@inline
def ShiftRight(dst: Local, src: Local, bits: Local | Scalar, count: int) -> None:
    """dst = src >> bits, which is a scalar or a tensor."""
    _each(dst, (src, bits), element_count(count), step=_right)


@call(cpp=WITH_SCALAR)
@inline
def Axpy(dst: Local, src: Local, scalar: Scalar, count: int) -> None:
    """dst = src * scalar + dst."""
    _each(dst, (dst, src, scalar), element_count(count), step=_axpy)


@call()
@inline
def MulAddDst(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = src0 * src1 + dst."""
    _each(dst, (dst, src0, src1), element_count(count), step=_mul_add_dst)


@call()
@inline
def FusedMulAdd(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = dst * src0 + src1."""
    _each(dst, (dst, src0, src1), element_count(count), step=_mul_dst_add)


@call()
@inline
def MulAddRelu(dst: Local, src0: Local, src1: Local, count: int) -> None:
    """dst = max(dst * src0 + src1, 0)."""
    _each(dst, (dst, src0, src1), element_count(count), step=_mul_add_relu)


@vf
def _modulus(dst: Pointer, src: Pointer, count: int) -> None:
    lanes, result = dtypes.lanes(src.dtype), Reg.RegTensor(dst.dtype)
    for start in range(0, count, lanes):
        active = min(count - start, lanes)
        mask, _ = Reg.UpdateMask(src.dtype, active)
        _apply(Reg.Abs, result, _loaded((src,), start, mask), mask, None)
        Reg.StoreAlign(dst + start, result, Reg.UpdateMask(dst.dtype, active)[0])


@call()
@inline
def Abs(dst: Local, src: Local, count: int) -> None:
    """dst = |src|. A complex src gives a real dst."""
    if src.dtype in COMPLEX:
        lanes, count = dtypes.lanes(src.dtype), element_count(count)
        require_apart(walk(dst, lanes, count), walk(src, lanes, count))
        _modulus(dst, src, count)
    else:
        _each(dst, (src,), element_count(count), step=Reg.Abs)


@call()
@inline
def Neg(dst: Local, src: Local, count: int) -> None:
    """dst = -src."""
    _each(dst, (src,), element_count(count), step=Reg.Neg)


@call()
@inline
def Not(dst: Local, src: Local, count: int) -> None:
    """dst = ~src."""
    _each(dst, (src,), element_count(count), step=Reg.Not)


@call()
@inline
def Relu(dst: Local, src: Local, count: int) -> None:
    """dst = max(src, 0)."""
    _each(dst, (src,), element_count(count), step=Reg.Relu)


@call()
@inline
def Exp(dst: Local, src: Local, count: int, *, config: ExpConfig | None = None) -> None:
    """dst = exp(src)."""
    _each(dst, (src,), element_count(count), step=Reg.Exp, mode=_mode(config, ExpConfig, ExpSpecificMode))


@call()
@inline
def Ln(dst: Local, src: Local, count: int, *, config: LnConfig | None = None) -> None:
    """dst = ln(src)."""
    _each(dst, (src,), element_count(count), step=Reg.Ln, mode=_mode(config, LnConfig, LnSpecificMode))


@call()
@inline
def Sqrt(dst: Local, src: Local, count: int, *, config: SqrtConfig | None = None) -> None:
    """dst = sqrt(src)."""
    _each(dst, (src,), element_count(count), step=Reg.Sqrt, mode=_mode(config, SqrtConfig, SqrtSpecificMode))


@call()
@inline
def Reciprocal(dst: Local, src: Local, count: int, *, config: ReciprocalConfig | None = None) -> None:
    """dst = 1 / src."""
    _each(dst, (src,), element_count(count), step=_reciprocal, mode=config)


@call()
@inline
def Rsqrt(dst: Local, src: Local, count: int, *, config: RsqrtConfig | None = None) -> None:
    """dst = 1 / sqrt(src), rounded at each step."""
    _each(dst, (src,), element_count(count), step=_rsqrt, mode=config)
