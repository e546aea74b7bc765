"""Count-based calls. As on the chip, each is a library vector function: a loop over registers.

Each works on the first `count` elements of 32-byte aligned UB tensors, and has the types and the arithmetic
of the register instruction of the same name.
"""

from typing import Any, NamedTuple

from vreg import Reg, dtypes
from vreg.ascendc.operands import expect
from vreg.checks import overlap
from vreg.dtypes import BF16, COMPLEX, I32
from vreg.emit.emitter import emitter
from vreg.emit.narrowing import narrowed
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


@inline
def Duplicate(dst: Pointer, scalar: Any, count: int) -> None:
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


@inline
def CreateVecIndex(dst: Pointer, firstValue: Any, count: int) -> None:
    """dst = firstValue, firstValue + 1, and so on. Each register is the one before plus the lane count."""
    _create_index(dst, firstValue, element_count(count))


@inline
def Add(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = src0 + src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Add)


@inline
def Sub(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = src0 - src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Sub)


@inline
def Mul(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = src0 * src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Mul)


@inline
def Max(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = max(src0, src1)."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Max)


@inline
def Min(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = min(src0, src1)."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Min)


@inline
def And(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = src0 & src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.And)


@inline
def Or(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = src0 | src1."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Or)


@inline
def AbsSub(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = |src0 - src1|."""
    _each(dst, (src0, src1), element_count(count), step=Reg.AbsSub)


@inline
def Prelu(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = src0, times src1 where it is negative."""
    _each(dst, (src0, src1), element_count(count), step=Reg.Prelu)


@inline
def Div(dst: Pointer, src0: Pointer, src1: Pointer, count: int, *, config: DivConfig | None = None) -> None:
    """dst = src0 / src1."""
    _each(
        dst, (src0, src1), element_count(count), step=Reg.Div, mode=_mode(config, DivConfig, DivSpecificMode)
    )


@inline
def AddRelu(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = max(src0 + src1, 0)."""
    _each(dst, (src0, src1), element_count(count), step=_add_relu)


@inline
def SubRelu(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = max(src0 - src1, 0)."""
    _each(dst, (src0, src1), element_count(count), step=_sub_relu)


@inline
def Adds(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = src + scalar."""
    _each(dst, (src, scalar), element_count(count), step=Reg.Adds)


@inline
def Maxs(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = max(src, scalar)."""
    _each(dst, (src, scalar), element_count(count), step=Reg.Maxs)


@inline
def Mins(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = min(src, scalar)."""
    _each(dst, (src, scalar), element_count(count), step=Reg.Mins)


@inline
def LeakyRelu(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = src, times scalar where it is negative."""
    _each(dst, (src, scalar), element_count(count), step=Reg.LeakyRelu)


@inline
def Muls(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = src * scalar. Unlike Reg.Muls it takes bfloat16."""
    _each(dst, (src, scalar), element_count(count), step=_times if dst.dtype == BF16 else Reg.Muls)


@inline
def Subs(dst: Pointer, src0: Any, src1: Any, count: int) -> None:
    """dst = src0 - src1, either of which is a scalar."""
    _each(dst, (src0, src1), element_count(count), step=_subs)


@inline
def Divs(dst: Pointer, src0: Any, src1: Any, count: int) -> None:
    """dst = src0 / src1, either of which is a scalar."""
    _each(dst, (src0, src1), element_count(count), step=_divs)


@inline
def Ands(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = src & scalar."""
    _each(dst, (src, scalar), element_count(count), step=_ands)


@inline
def Ors(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = src | scalar."""
    _each(dst, (src, scalar), element_count(count), step=_ors)


@inline
def ShiftLeft(dst: Pointer, src: Pointer, bits: Any, count: int) -> None:
    """dst = src << bits, which is a scalar or a tensor."""
    _each(dst, (src, bits), element_count(count), step=_left)


@inline
def ShiftRight(dst: Pointer, src: Pointer, bits: Any, count: int) -> None:
    """dst = src >> bits, which is a scalar or a tensor."""
    _each(dst, (src, bits), element_count(count), step=_right)


@inline
def Axpy(dst: Pointer, src: Pointer, scalar: Any, count: int) -> None:
    """dst = src * scalar + dst."""
    _each(dst, (dst, src, scalar), element_count(count), step=_axpy)


@inline
def MulAddDst(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = src0 * src1 + dst."""
    _each(dst, (dst, src0, src1), element_count(count), step=_mul_add_dst)


@inline
def FusedMulAdd(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    """dst = dst * src0 + src1."""
    _each(dst, (dst, src0, src1), element_count(count), step=_mul_dst_add)


@inline
def MulAddRelu(dst: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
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


@inline
def Abs(dst: Pointer, src: Pointer, count: int) -> None:
    """dst = |src|. A complex src gives a real dst."""
    if src.dtype in COMPLEX:
        lanes, count = dtypes.lanes(src.dtype), element_count(count)
        require_apart(walk(dst, lanes, count), walk(src, lanes, count))
        _modulus(dst, src, count)
    else:
        _each(dst, (src,), element_count(count), step=Reg.Abs)


@inline
def Neg(dst: Pointer, src: Pointer, count: int) -> None:
    """dst = -src."""
    _each(dst, (src,), element_count(count), step=Reg.Neg)


@inline
def Not(dst: Pointer, src: Pointer, count: int) -> None:
    """dst = ~src."""
    _each(dst, (src,), element_count(count), step=Reg.Not)


@inline
def Relu(dst: Pointer, src: Pointer, count: int) -> None:
    """dst = max(src, 0)."""
    _each(dst, (src,), element_count(count), step=Reg.Relu)


@inline
def Exp(dst: Pointer, src: Pointer, count: int, *, config: ExpConfig | None = None) -> None:
    """dst = exp(src)."""
    _each(dst, (src,), element_count(count), step=Reg.Exp, mode=_mode(config, ExpConfig, ExpSpecificMode))


@inline
def Ln(dst: Pointer, src: Pointer, count: int, *, config: LnConfig | None = None) -> None:
    """dst = ln(src)."""
    _each(dst, (src,), element_count(count), step=Reg.Ln, mode=_mode(config, LnConfig, LnSpecificMode))


@inline
def Sqrt(dst: Pointer, src: Pointer, count: int, *, config: SqrtConfig | None = None) -> None:
    """dst = sqrt(src)."""
    _each(dst, (src,), element_count(count), step=Reg.Sqrt, mode=_mode(config, SqrtConfig, SqrtSpecificMode))


@inline
def Reciprocal(dst: Pointer, src: Pointer, count: int, *, config: ReciprocalConfig | None = None) -> None:
    """dst = 1 / src."""
    _each(dst, (src,), element_count(count), step=_reciprocal, mode=config)


@inline
def Rsqrt(dst: Pointer, src: Pointer, count: int, *, config: RsqrtConfig | None = None) -> None:
    """dst = 1 / sqrt(src), rounded at each step."""
    _each(dst, (src,), element_count(count), step=_rsqrt, mode=config)
