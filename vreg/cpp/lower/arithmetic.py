"""The operations of clang's IR that only compute, with the undefined bits that each passes on.

Bitwise operations, shifts and changes of width are exact to the bit, as structs travel through them. Any
other result is undefined as a whole if a bit of an operand is. What C++ leaves undefined gets some definite
value, so that no mistake becomes undefined behaviour of the host.
"""

import re
import struct
from collections.abc import Sequence

from vreg.cpp.ir.layout import Layout
from vreg.cpp.lower.numbers import Number, either, emit, origins_of, spoiled, text_of, value_of
from vreg.dtypes import BF16, F16, F32, F64, DType
from vreg.faults import NotModelled
from vreg.native import vec
from vreg.native.syntax import Operand, Operation, unsupported
from vreg.native.vec import IRValue
from vreg.numerics.elements import element_bits
from vreg.numerics.formats import widen

FLOATS = {"half": F16, "bfloat": BF16, "float": F32, "double": F64}
INTRINSICS = re.compile(
    r"@llvm\.(fabs|sqrt|floor|ceil|trunc|rint|nearbyint|round|roundeven|copysign|minnum|maxnum|fma|is\.fpclass"
    r"|abs|[su]min|[su]max|ctpop|ctlz|cttz|bswap|bitreverse|fsh[lr]|expect)\.(b?f|i)(8|16|32|64)"
)
VECTOR = re.compile(r"<\d")
WITH_OVERFLOW = re.compile(r"@llvm\.[su](add|sub|mul)\.with\.overflow\.i(8|16|32|64)")


def compute(operation: Operation, operands: Sequence[Number], layout: Layout) -> Number:
    opcode, x, y = operation.opcode, operands[0], operands[-1]
    if opcode == "shufflevector":
        return _shuffled(operation, operands, layout)
    is_whole = opcode.endswith(("value", "element", "bitcast", "freeze"))
    if not is_whole and VECTOR.match(operation.operands[0].type):
        return _lanewise(operation, operands, layout)
    if opcode in ("bitcast", "addrspacecast", "freeze"):
        return x
    if opcode in ("trunc", "zext", "sext", "ptrtoint", "inttoptr"):
        return x.resized(layout.bits(operation.type), "sext" if opcode == "sext" else "zext")
    if opcode in ("and", "or", "xor"):
        return _bitwise(opcode, x, y)
    if opcode in ("shl", "lshr", "ashr"):
        count = emit(f"urem i{x.bits} {y.text}, {x.bits}") if y.constant is None else y.constant % x.bits
        return spoiled(x.shifted(opcode, count), y)
    if opcode == "select":
        return _select(*operands)
    if opcode.endswith(("value", "element")):
        return _part(operation, operands, layout)
    deciding = _factors(x, y) if opcode == "mul" else operands
    return spoiled(_defined_result(operation, operands, layout), *deciding)


def _factors(x: Number, y: Number) -> list[Number]:
    """A factor counts as defined if the other one is a defined 0."""

    def beside(factor: Number, other: Number) -> Number:
        if not factor.shadow:
            return factor
        is_zero = emit(f"icmp eq i{x.bits} {either(x.bits, other.text, other.shadow)}, 0")
        return factor._replace(shadow=emit(f"select i1 {is_zero}, i{x.bits} 0, i{x.bits} {factor.shadow}"))

    return [beside(x, y), beside(y, x)]


def _lanes(type_: str, vector: Number, layout: Layout) -> list[Number]:
    """A lane of bools takes a byte."""
    item = layout.part(type_, 0)[1]
    return [vector.piece(at, layout.bits(item)) for at in range(0, vector.bits, 8 * layout.size(item))]


def _vector(lanes: Sequence[Number]) -> Number:
    width = max(lanes[0].bits, 8)
    whole = Number("0", width * len(lanes))
    for index, lane in enumerate(lanes):
        whole = whole.with_piece(index * width, lane)
    return whole


def _lanewise(operation: Operation, operands: Sequence[Number], layout: Layout) -> Number:
    type_ = layout.part(operation.type, 0)[1] if VECTOR.match(operation.type) else operation.type
    items = tuple(Operand(layout.part(each.type, 0)[1], "") for each in operation.operands)
    single = operation._replace(type=type_, operands=items)
    lanes = (_lanes(x.type, each, layout) for x, each in zip(operation.operands, operands, strict=True))
    return _vector([compute(single, each, layout) for each in zip(*lanes, strict=True)])


def _shuffled(operation: Operation, operands: Sequence[Number], layout: Layout) -> Number:
    lanes = [lane for each in operands[:2] for lane in _lanes(operation.type, each, layout)]
    order = struct.iter_unpack("<i", layout.encode(operation.operands[2], int))
    return _vector([lanes[index] for (index,) in order])


def _defined_result(operation: Operation, operands: Sequence[Number], layout: Layout) -> Number:
    opcode, x, y = operation.opcode, operands[0], operands[-1]
    if opcode in ("add", "sub", "mul"):
        return Number(emit(f"{opcode} i{x.bits} {x.text}, {y.text}"), x.bits)
    if opcode == "icmp":
        return Number(emit(f"icmp {operation.detail} i{x.bits} {x.text}, {y.text}"), 1)
    if max(x.bits, layout.bits(operation.type)) > 64:
        raise NotModelled(f"vreg does not model `{opcode}` on numbers of more than 64 bits")
    if opcode in ("sdiv", "udiv", "srem", "urem"):
        return _divide(opcode, x, y)
    if opcode in ("fadd", "fsub", "fmul", "fdiv", "frem", "fneg", "fcmp"):
        first, *others = (_real(each, operation.operands[0].type) for each in operands)
        result = emit(
            ", ".join(
                [f"{opcode} {operation.detail} {first.ir.type} {text_of(first)}", *map(text_of, others)]
            )
        )
        return (
            Number(result, 1) if opcode == "fcmp" else _rounded(value_of(result, first.dtype), operation.type)
        )
    if opcode in ("fpext", "fptrunc"):
        return _rounded(_real(x, operation.operands[0].type), operation.type)
    if opcode in ("fptosi", "fptoui"):
        real, type_ = _real(x, operation.operands[0].type), vec.ir.IntType(layout.bits(operation.type))
        return Number(
            vec.intrinsic(f"{opcode}.sat.{type_}", type_, [real.ir], 1).get_reference(), type_.width
        )
    if opcode in ("sitofp", "uitofp"):
        wide = F32 if operation.type == "float" else F64
        return _rounded(
            value_of(emit(f"{opcode} i{x.bits} {x.text} to {vec.llvm_type(wide)}"), wide), operation.type
        )
    raise unsupported(opcode)


def _float_type(type_: str) -> DType:
    if type_ not in FLOATS:
        raise NotModelled(f"vreg does not model the type that LLVM calls {type_}")
    return FLOATS[type_]


def _real(x: Number, type_: str) -> IRValue:
    """The 16-bit floats are computed on as float32."""
    dtype = _float_type(type_)
    return widen(x.value, dtype) if dtype.itemsize == 2 else x.value.view(dtype)


def _rounded(real: IRValue, type_: str) -> Number:
    dtype = _float_type(type_)
    return Number.of(element_bits(real, dtype) if dtype.itemsize == 2 else real.astype(dtype))


def _bitwise(opcode: str, x: Number, y: Number) -> Number:
    """A defined 0 decides an `and`, and a defined 1 an `or`."""
    type_, shadow = f"i{x.bits}", either(x.bits, x.shadow, y.shadow)
    for each in (x, y) if shadow and opcode != "xor" else ():
        lets_pass = each.text if opcode == "and" else emit(f"xor {type_} {each.text}, -1")
        shadow = emit(f"and {type_} {shadow}, {either(x.bits, lets_pass, each.shadow)}")
    return Number(emit(f"{opcode} {type_} {x.text}, {y.text}"), x.bits, shadow, origins_of(x, y))


def _select(condition: Number, yes: Number, no: Number) -> Number:
    def choose(first: str, second: str) -> str:
        return emit(f"select i1 {condition.text}, i{yes.bits} {first}, i{yes.bits} {second}")

    shadow = (yes.shadow or no.shadow) and choose(yes.shadow or "0", no.shadow or "0")
    return spoiled(Number(choose(yes.text, no.text), yes.bits, shadow, origins_of(yes, no)), condition)


def _divide(opcode: str, x: Number, y: Number) -> Number:
    """The divisor has been checked, unless it is undefined or checks are off. The host must not trap."""
    type_ = f"i{x.bits}"
    traps = emit(f"icmp eq {type_} {y.text}, 0")
    if opcode.startswith("s"):
        traps = emit(f"or i1 {traps}, {emit(f'icmp eq {type_} {y.text}, -1')}")
    divisor = emit(f"select i1 {traps}, {type_} 1, {type_} {y.text}")
    result = emit(f"{opcode} {type_} {x.text}, {divisor}")
    if opcode == "sdiv":
        result = emit(f"select i1 {traps}, {type_} {emit(f'sub {type_} 0, {x.text}')}, {type_} {result}")
    return Number(result, x.bits)


def _part(operation: Operation, operands: Sequence[Number], layout: Layout) -> Number:
    """Reading or replacing a field of a struct that travels as a value."""
    inserts = operation.opcode.startswith("insert")
    indices = operation.operands[1 + inserts :]
    if not all(each.text.isdigit() for each in indices):
        raise unsupported(operation.opcode)
    offset, type_ = layout.nested_part(operation.type, indices)
    whole = operands[0]
    return (
        whole.with_piece(8 * offset, operands[1]) if inserts else whole.piece(8 * offset, layout.bits(type_))
    )


def intrinsic(call: Operation, operands: Sequence[Number]) -> Number:
    """One of `INTRINSICS`."""

    def argument(operand: Operand, number: Number) -> IRValue:
        if operand.type == "i1":  # the flag of abs and the counts makes their edge cases undefined
            return Number("0", 1).value
        return _real(number, operand.type) if operand.type in FLOATS else number.value

    values = list(map(argument, call.operands, operands))
    name = call.detail.removeprefix("@llvm.").rpartition(".")[0]
    dtype = Number("0", 1).value.dtype if call.type == "i1" else values[0].dtype
    result = IRValue(vec.intrinsic(name, vec.llvm_type(dtype), [each.ir for each in values], 1), dtype)
    return spoiled(_rounded(result, call.type) if call.type in FLOATS else Number.of(result), *operands)


def with_overflow(call: Operation, x: Number, y: Number) -> tuple[Number, Number]:
    """One of `WITH_OVERFLOW`: the wrapped result, and whether it did wrap."""
    type_ = vec.ir.LiteralStructType([x.value.ir.type, vec.ir.IntType(1)])
    pair = vec.intrinsic(call.detail.removeprefix("@llvm."), type_, [x.value.ir, y.value.ir])
    result, wrapped = (vec.builder().extract_value(pair, i).get_reference() for i in range(2))
    total = spoiled(Number(result, x.bits), *(_factors(x, y) if "mul." in call.detail else (x, y)))
    return total, spoiled(Number(wrapped, 1), total)
