"""Arithmetic and logic. Each call has the types and the rounding of the register instruction of its name."""

from typing import Any

from vreg import Reg, dtypes
from vreg.ascendc.operands import expect
from vreg.ascendc.table import call
from vreg.ascendc.vector.forms import require_one_type, routine
from vreg.ascendc.vector.lanewise import (
    BINARY,
    EITHER_SCALAR,
    MIXED,
    UNARY,
    WITH_SCALAR,
    Shape,
    Step,
    each_element,
    lanewise,
    only_scalar,
)
from vreg.ascendc.vector.operands import Rows, in_register, load_row, require_apart, walk
from vreg.dtypes import BF16, COMPLEX, F16, F32, unsigned
from vreg.emit.operands import Int32, Local, Scalar
from vreg.emit.pointer import Pointer
from vreg.emit.table import names
from vreg.enums import (
    CastTrait,
    DivAlgo,
    DivConfig,
    DivSpecificMode,
    ExpConfig,
    ExpSpecificMode,
    LnConfig,
    LnSpecificMode,
    MaskMergeMode,
    ReciprocalConfig,
    RegLayout,
    RoundMode,
    RsqrtConfig,
    SatMode,
    SqrtAlgo,
    SqrtConfig,
    SqrtSpecificMode,
)
from vreg.faults import KernelError
from vreg.jit.vector_function import vf

_WIDEN = CastTrait(RegLayout.ZERO, SatMode.UNKNOWN, MaskMergeMode.ZEROING, RoundMode.UNKNOWN)
_KEEP_SUBNORMALS = DivSpecificMode(algo=DivAlgo.PRECISION_1ULP_FTZ_FALSE)
UNSIGNED_COUNT: dict[str, Any] = {"count_type": "uint32_t", "has_repeats": False}


def _configured(kind: type[Any], specific: Any = None) -> dict[str, Any]:
    """A call's `config`, which becomes a mode of type `specific`, or else is the mode itself."""

    def mode(config: Any) -> Any:
        config = expect(config or kind(), kind, "config")
        return specific(algo=config.algo) if specific else config

    return {"config": kind, "mode": mode}


def _in_registers(instruction: Any, by_scalar: Any = None) -> Step:
    """The step of an instruction that takes no scalars. `by_scalar` is its twin that takes one last."""

    def step(result: Any, src0: Any, src1: Any, mask: Any, **mode: Any) -> None:
        lacks_twin = by_scalar is None or (by_scalar is Reg.Muls and result.dtype == BF16)
        if lacks_twin or isinstance(src1, Reg.RegTensor):
            instruction(
                result, in_register(src0, result.dtype), in_register(src1, result.dtype), mask, **mode
            )
        else:
            by_scalar(result, src0, src1, mask)

    return step


def _accumulating(instruction: Any) -> Step:
    """The step of an instruction that reads its destination. A float destination takes half sources too."""

    def widened(operand: Any, mask: Any) -> Any:
        if not isinstance(operand, Reg.RegTensor):
            return operand
        wide = Reg.RegTensor(F32)
        Reg.Cast(wide, operand, mask, trait=_WIDEN)
        return wide

    def step(result: Any, old: Any, src0: Any, src1: Any, mask: Any) -> None:
        if (result.dtype, src0.dtype) == (F32, F16):
            src0, src1 = widened(src0, mask), widened(src1, mask)
        Reg.Move(result, old)
        instruction(result, src0, src1, mask)

    return step


def then_relu(first: Any) -> Step:
    def step(result: Any, *rest: Any) -> None:
        first(result, *rest)
        Reg.Maxs(result, result, 0, rest[-1])

    return step


_divs, _mul_dst_add = _in_registers(Reg.Div), _accumulating(Reg.MulDstAdd)


def _flushes(config: Any) -> bool:
    return config.algo.name in ("INTRINSIC", "PRECISION_1ULP_FTZ_TRUE")


def _reciprocal(result: Any, src: Any, mask: Any, mode: Any) -> None:
    _divs(result, 1, src, mask, mode=DivSpecificMode() if _flushes(mode) else _KEEP_SUBNORMALS)


def _rsqrt(result: Any, src: Any, mask: Any, mode: Any) -> None:
    algo = SqrtAlgo.INTRINSIC if _flushes(mode) else SqrtAlgo.PRECISION_1ULP_FTZ_FALSE
    Reg.Sqrt(result, src, mask, mode=SqrtSpecificMode(algo=algo))
    _divs(result, 1, result, mask)


def _abs(result: Any, src: Any, mask: Any) -> None:
    if src.dtype not in COMPLEX:
        return Reg.Abs(result, src, mask)
    packed = Reg.RegTensor(result.dtype)
    Reg.Abs(packed, src, mask)
    Reg.UnPack(result.view(unsigned(src.itemsize)), packed.view(unsigned(result.itemsize)))


lanewise("Add", "dst = src0 + src1.", Reg.Add, BINARY)
lanewise("Sub", "dst = src0 - src1.", Reg.Sub, BINARY)
lanewise("Mul", "dst = src0 * src1.", Reg.Mul, BINARY)
lanewise("Div", "dst = src0 / src1.", Reg.Div, BINARY, **_configured(DivConfig, DivSpecificMode))
lanewise("Max", "dst = max(src0, src1).", Reg.Max, BINARY)
lanewise("Min", "dst = min(src0, src1).", Reg.Min, BINARY)
lanewise("And", "dst = src0 & src1.", Reg.And, BINARY, is_bitwise=True)
lanewise("Or", "dst = src0 | src1.", Reg.Or, BINARY, is_bitwise=True)
lanewise("AddRelu", "dst = max(src0 + src1, 0).", then_relu(Reg.Add), BINARY)
lanewise("SubRelu", "dst = max(src0 - src1, 0).", then_relu(Reg.Sub), BINARY)
lanewise("Prelu", "dst = src0, times src1 where it is negative.", Reg.Prelu, BINARY, **UNSIGNED_COUNT)
lanewise("AbsSub", "dst = |src0 - src1|.", Reg.AbsSub, BINARY, aliases=["FusedAbsSub"], **UNSIGNED_COUNT)
lanewise(
    "ExpSub", "The float exp(src0 - src1).", Reg.ExpSub, MIXED, aliases=["FusedExpSub"], **UNSIGNED_COUNT
)

lanewise("MulAddDst", "dst = src0 * src1 + dst.", _accumulating(Reg.MulAddDst), MIXED, reads_dst=True)
lanewise("FusedMulAdd", "dst = dst * src0 + src1.", _mul_dst_add, BINARY, reads_dst=True)
lanewise(
    "MulAddRelu",
    "dst = max(dst * src0 + src1, 0).",
    then_relu(_mul_dst_add),
    BINARY,
    reads_dst=True,
    aliases=["FusedMulAddRelu"],
)
_AXPY = "<T, U SET>(dst, const LocalTensor<U>& src, const vreg::Exactly<U>& scalar"
lanewise(
    "Axpy",
    "dst = src * scalar + dst.",
    _accumulating(Reg.Axpy),
    Shape({"src": Local, "scalar": Scalar}, (_AXPY,), is_mixed=True),
    reads_dst=True,
)

lanewise("Adds", "dst = src + scalar.", _in_registers(Reg.Add, Reg.Adds), WITH_SCALAR)
lanewise("Muls", "dst = src * scalar. It takes bfloat16 too.", _in_registers(Reg.Mul, Reg.Muls), WITH_SCALAR)
lanewise("Maxs", "dst = max(src, scalar).", _in_registers(Reg.Max, Reg.Maxs), WITH_SCALAR)
lanewise("Mins", "dst = min(src, scalar).", _in_registers(Reg.Min, Reg.Mins), WITH_SCALAR)
lanewise("Ands", "dst = src & scalar.", _in_registers(Reg.And), WITH_SCALAR)
lanewise("Ors", "dst = src | scalar.", _in_registers(Reg.Or), WITH_SCALAR)
lanewise("Subs", "dst = src0 - src1, either of which is a scalar.", _in_registers(Reg.Sub), EITHER_SCALAR)
lanewise("Divs", "dst = src0 / src1, either of which is a scalar.", _divs, EITHER_SCALAR)
lanewise("LeakyRelu", "dst = src, times scalar where it is negative.", Reg.LeakyRelu, only_scalar("scalar"))

lanewise("ShiftLeft", "dst = src << bits.", Reg.ShiftLefts, only_scalar("bits"))
lanewise(
    "ShiftRight", "dst = src >> bits.", Reg.ShiftRights, only_scalar("bits"), last=", bool roundEn = false"
)

lanewise("Neg", "dst = -src.", Reg.Neg, UNARY, **UNSIGNED_COUNT)
lanewise("Not", "dst = ~src.", Reg.Not, UNARY, is_bitwise=True)
lanewise("Relu", "dst = max(src, 0).", Reg.Relu, UNARY)
lanewise("Exp", "dst = exp(src).", Reg.Exp, UNARY, **_configured(ExpConfig, ExpSpecificMode))
lanewise("Ln", "dst = ln(src).", Reg.Ln, UNARY, **_configured(LnConfig, LnSpecificMode))
lanewise("Sqrt", "dst = sqrt(src).", Reg.Sqrt, UNARY, **_configured(SqrtConfig, SqrtSpecificMode))
lanewise("Reciprocal", "dst = 1 / src.", _reciprocal, UNARY, **_configured(ReciprocalConfig))
lanewise("Rsqrt", "dst = 1 / sqrt(src), rounded at each step.", _rsqrt, UNARY, **_configured(RsqrtConfig))
lanewise(
    "Abs",
    "dst = |src|. A complex src gives a real dst.",
    _abs,
    Shape(UNARY.sources, ("<T SET>(dst, src", "<T, U SET>(dst, const LocalTensor<U>& src"), is_mixed=True),
)

_BY_TENSOR = "<T, U>(dst, src, const LocalTensor<U>& bits, const int32_t& count)"


def _shift(dst: Pointer, src: Pointer, bits: Pointer, count: Any, instruction: Any) -> None:
    if bits.itemsize != dst.itemsize or src.dtype != dst.dtype:
        raise KernelError(
            f"a shift needs tensors of one width, not {names([dst.dtype, src.dtype, bits.dtype])}"
        )
    each_element(dst, (src, bits), count, instruction)


@call(cpp=_BY_TENSOR)
@routine
def ShiftLeft(dst: Local, src: Local, bits: Local, count: Int32) -> None:
    """Each element by its own number of bits."""
    _shift(dst, src, bits, count, Reg.ShiftLeft)


@call(cpp=_BY_TENSOR)
@routine
def ShiftRight(dst: Local, src: Local, bits: Local, count: Int32) -> None:
    """Each element by its own number of bits."""
    _shift(dst, src, bits, count, Reg.ShiftRight)


@vf
def _multiply_long(dst0: Pointer, dst1: Pointer, src0: Pointer, src1: Pointer, count: int) -> None:
    low, high = Reg.RegTensor(dst0.dtype), Reg.RegTensor(dst1.dtype)
    for start in range(0, count, dtypes.lanes(dst0.dtype)):
        mask, _ = Reg.UpdateMask(dst0.dtype, count - start)
        x = load_row(Rows(src0 + start, None, 0), 0, mask, src0.itemsize)
        Reg.Mull(low, high, x, load_row(Rows(src1 + start, None, 0), 0, mask, src1.itemsize), mask)
        Reg.StoreAlign(dst0 + start, low, mask)
        Reg.StoreAlign(dst1 + start, high, mask)


@call(cpp="<T>(dst0, dst1, src0, src1, uint32_t count)")
@routine
def Mull(dst0: Local, dst1: Local, src0: Local, src1: Local, count: Int32) -> None:
    """The low halves of the products go to dst0, and the high halves to dst1."""
    require_one_type("Mull", dst0, dst1, src0, src1)
    lanes = dtypes.lanes(dst0.dtype)
    for dst in (dst0, dst1):
        require_apart(*(walk(each, lanes, count) for each in (dst, src0, src1)))
    _multiply_long(dst0, dst1, src0, src1, count)
